// Variable elimination for the asked node, a step at a time.

import { carryOut, schedule } from "../engine/elimination.js";
import { observe } from "../engine/evidence.js";
import { cells, multiply, normalised } from "../engine/factor.js";
import { Graph } from "../engine/graph.js";
import { factorsOf } from "../engine/model.js";
import { button, field, hint, html, menu, table } from "../view/dom.js";
import { count } from "../view/format.js";
import { chosenNetwork, networkMenu } from "./parts.js";
import { factorSheet, showSheet } from "./tables.js";

/** @typedef {import("../view/view.js").View} View */
/** @typedef {NonNullable<ReturnType<typeof plan>>} Plan */

/** The planned order, without the nodes that cannot matter. @param {View} view */
function plan(view) {
  const model = view.page.models[view.model];
  const network = chosenNetwork(view, model);
  const observations = observe(model, view.evidence);
  const kept = network.names.indexOf(view.asked);
  if (kept < 0 || observations.states.has(view.asked) || !view.posteriors[view.model]) return null;
  const graph = new Graph(network);
  const { states, numbers } = observations;
  const needed = graph.ancestry([view.asked, ...states.keys(), ...numbers.keys()]);
  const owners = [
    ...network.blocks.map(({ nodes, softmaxes }) => [
      ...nodes.map(({ name }) => name).filter((name) => numbers.has(name)),
      ...softmaxes.map(({ name }) => name).filter((name) => needed.has(name)),
    ]),
    ...network.factors.map(({ node }) => (needed.has(node) ? [node] : [])),
  ];
  const factors = factorsOf(model, network, observations).factors.filter(
    (_, at) => owners[at].length,
  );
  const sources = owners.filter((names) => names.length);
  const scopes = factors.map(({ scope }) => scope);
  const order = network.order.filter((variable) => variable !== kept);
  return { model, network, graph, kept, needed, factors, sources, ...schedule(scopes, order) };
}

/** @type {Tab} */
export const stepsTab = {
  name: "Steps",
  render(view) {
    const { models } = view.page;
    const options = models.map(({ name }, place) => [String(place), name]);
    const choose = (/** @type {string} */ model) => view.set({ model: Number(model), step: 0 });
    const planned = plan(view);
    return [
      html("h2", {}, `Variable elimination for ${view.title(view.asked)}`),
      models.length > 1 && field("Model", menu("Model", options, String(view.model), choose)),
      networkMenu(view, models[view.model]),
      ...(planned
        ? [pager(view, planned), ...stepContent(view, planned), overview(view, planned)]
        : [hint("This needs an unobserved node with states to ask about, and possible evidence.")]),
    ];
  },
  marks(view, model) {
    const planned = model === view.page.models[view.model] && plan(view);
    if (!planned) return null;
    const { network, steps, needed } = planned;
    const names = (/** @type {number[]} */ scope) => new Set(scope.map((v) => network.names[v]));
    const gone = names(steps.slice(0, Math.max(view.step - 1, 0)).map(({ variable }) => variable));
    const step = steps[view.step - 1];
    const joined = names(step?.scope ?? []);
    const isGone = (/** @type {string} */ name) => gone.has(name) || !needed.has(name);
    return {
      node(name) {
        if (step && name === network.names[step.variable]) return "leaving";
        return joined.has(name) ? "joined" : isGone(name) ? "faded" : "";
      },
      arc: ({ parent, child }) => (isGone(parent) || isGone(child) ? "faded" : ""),
    };
  },
};

/** @param {View} view @param {Plan} planned */
function pager(view, { steps }) {
  const last = steps.length + 1;
  const go = (/** @type {number} */ by) =>
    view.set({ step: Math.min(Math.max(view.step + by, 0), last) });
  const where =
    view.step === 0
      ? "The start"
      : view.step === last
        ? "The answer"
        : `Step ${view.step} of ${steps.length}`;
  return html(
    "div",
    { class: "pager" },
    button("← Back", () => go(-1), { "aria-disabled": String(view.step === 0) }),
    html("b", { "aria-live": "polite" }, where),
    button("Next →", () => go(1), {
      class: "primary",
      "aria-disabled": String(view.step === last),
    }),
  );
}

/** @param {View} view @param {Plan} planned @returns {Child[]} */
function stepContent(view, planned) {
  const { network, graph, kept, needed, factors, sources, steps, remaining } = planned;
  const { names, sizes } = network;
  const { all } = carryOut(factors, steps.slice(0, view.step), sizes);
  const titles = (/** @type {string[]} */ nodes) =>
    nodes.map((node) => view.title(node)).join(", ");
  const nameOf = (/** @type {number} */ place) => {
    const own = sources[place];
    if (!own)
      return `f${place - factors.length + 1}(${titles(all[place].scope.map((v) => names[v]))})`;
    const given = [...new Set(own.flatMap((node) => graph.parents(node)))].filter(
      (p) => !own.includes(p),
    );
    return `P(${titles(own)}${given.length ? ` | ${titles(given)}` : ""})`;
  };
  const sheetOf = (/** @type {number} */ place) =>
    factorTable(planned, all[place].scope, all[place].values.map(Math.exp));
  const factorLine = (/** @type {number} */ place, open = false) => {
    const size = html("small", {}, count(all[place].values.length, "cell"));
    const details = html(
      "details",
      { open },
      html("summary", {}, nameOf(place), size),
      open && sheetOf(place),
    );
    if (!open)
      details.addEventListener("toggle", () => details.append(sheetOf(place)), { once: true });
    return details;
  };
  const say = (/** @type {string} */ words) => html("p", {}, words);

  if (view.step === 0) {
    const dropped = network.nodes.length - needed.size;
    return [
      say("Each node gives a factor, cut down to the states that are observed."),
      dropped > 0 &&
        hint(`Left out: ${count(dropped, "node")} with no finding or question at or below.`),
      ...factors.map((_, place) => factorLine(place)),
    ];
  }
  const step = steps[view.step - 1];
  if (step) {
    const size = count(cells(step.scope, sizes), "cell");
    return [
      say(`Multiply the factors that hold ${view.title(names[step.variable])}:`),
      ...step.inputs.map((place) => factorLine(place)),
      say(
        `The product has ${size}. Sum ${view.title(names[step.variable])} out of it, which leaves:`,
      ),
      factorLine(all.length - 1, true),
    ];
  }
  const product = multiply(
    remaining.map((place) => all[place]),
    [kept],
    sizes,
  );
  return [
    say("Multiply what is left:"),
    ...remaining.map((place) => factorLine(place)),
    say("Scale the product to sum to 1:"),
    factorTable(planned, [kept], normalised([...product.values])),
  ];
}

/** @param {Plan} planned @param {number[]} scope @param {ArrayLike<number>} values */
function factorTable({ model, network }, scope, values) {
  const sheet = factorSheet(model, network, scope, values);
  const last = network.names[scope[scope.length - 1]];
  return showSheet({
    ...sheet,
    columns: sheet.columns.map((state) => state && `${last} = ${state}`),
  });
}

/** @param {View} view @param {Plan} planned */
function overview(view, { network: { names, sizes }, steps }) {
  const rows = steps.map(({ variable, scope, leaves }, place) => {
    const go = () => view.set({ step: place + 1 });
    return html(
      "tr",
      { class: place + 1 === view.step && "applies" },
      html(
        "th",
        { scope: "row" },
        button(`${place + 1}. ${view.title(names[variable])}`, go, { class: "link" }),
      ),
      ...[scope, leaves].map((part) => html("td", {}, cells(part, sizes).toLocaleString("en"))),
    );
  });
  const header = ["Summed out", "Cells multiplied", "Cells left"];
  return (
    rows.length > 0 && html("div", {}, html("h4", {}, "The plan"), table(header, rows, "numbers"))
  );
}

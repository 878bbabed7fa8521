// The question, each model's answer to it, and the evidence so far.

import { observe, variableOf } from "../engine/evidence.js";
import { expectedUtility } from "../engine/model.js";
import { button, hint, html, menu, table } from "./dom.js";
import { chance, heading, likeliest, percent, spread, worth } from "./format.js";

const FEW_STATES = 8;
const MOST_STATES = 300;

/** @typedef {import("./view.js").View} View */

/** @param {View} view */
export function question(view) {
  const options = view.page.nodes.map(({ name, title }) => [name, title]);
  options.sort((one, other) => one[1].localeCompare(other[1]));
  return menu("The node to ask about", options, view.asked, (asked) => view.set({ asked }));
}

/** The answers of the models that have the asked node. @param {View} view */
export function answers(view) {
  return view.page.models.flatMap((model, place) => {
    const posterior = view.posteriors[place]?.get(view.asked);
    const variable = variableOf(model, view.asked);
    const [states, labels] = [variable?.states ?? [], variable?.labels ?? []];
    return posterior
      ? { model, states, labels, ...posterior, best: states[likeliest(posterior.shares)] }
      : [];
  });
}

/** A row for each state and a column for each model. @param {View} view @returns {Child[]} */
export function answer(view) {
  const { models } = view.page;
  /** @type {Map<string, number[]>} The models that give the asked node the same states. */
  const groups = new Map();
  models.forEach((model, place) => {
    const variable = variableOf(model, view.asked);
    const key = JSON.stringify(variable?.states?.toSorted());
    if (variable) groups.set(key, [...(groups.get(key) ?? []), place]);
  });
  const differ = groups.size === 1 && new Set(answers(view).map(({ best }) => best)).size > 1;
  return [
    ...[...groups.values()].map((places) => answerTable(view, places)),
    ...models.map(({ networks: [{ advice }] }) => advice && hint(advice)),
    models.length > 1 && html("p", { class: "differ" }, differ && "≠ The models disagree."),
  ];
}

/** @param {View} view @param {number[]} places Of some models. */
function answerTable(view, places) {
  const { models } = view.page;
  const columns = places.map((place) => ({
    states: variableOf(models[place], view.asked)?.states ?? [],
    posterior: view.posteriors[place]?.get(view.asked),
  }));
  const [{ states, posterior: first }] = columns;
  const { labels, cuts } = /** @type {Variable} */ (variableOf(models[places[0]], view.asked));
  const row = (/** @type {string} */ name, /** @type {Child[]} */ cells, kind = "") =>
    html(
      "tr",
      { class: kind },
      html("th", { scope: "row", title: name }, name),
      ...cells.map((cell) => html("td", {}, cell)),
    );
  const order = [...states.keys()];
  if (first && !cuts && states.length > FEW_STATES) {
    order.sort((a, b) => first.shares[b] - first.shares[a]);
  }
  const rows = order.slice(0, MOST_STATES).map((state) => {
    const cells = columns.map(({ states: own, posterior }) => {
      const at = own.indexOf(states[state]);
      if (!posterior) return meter("", "–", 0);
      const { shares, utilities } = posterior;
      if (utilities) return meter(`worth ${worth(utilities[at])}`, percent(shares[at]), shares[at]);
      return meter("", percent(shares[at]), shares[at], at === likeliest(shares));
    });
    return row(labels?.[state] ?? "", cells);
  });
  if (!states.length) {
    const figures = columns.map(({ posterior }) =>
      posterior ? spread(posterior.components) : "–",
    );
    rows.push(row("Mean ± deviation", figures));
  }
  const element = table(
    ["", ...places.map((place) => models[place].name).map(heading)],
    rows,
    "answers",
  );
  element.classList.toggle("alone", models.length === 1);
  const chances = places.map((place) => evidenceChance(view, place));
  const worths = places.map((place) =>
    worth(expectedUtility(models[place], view.posteriors[place])),
  );
  const isDiagram = places.some((place) => models[place].networks[0].diagram);
  element.firstElementChild?.append(
    html("tfoot", {}, isDiagram && row("Expected utility", worths), row("P(evidence)", chances)),
  );
  return element;
}

/** @param {View} view @param {number} place Which model. */
function evidenceChance(view, place) {
  const model = view.page.models[place];
  if (model.variables.some(({ power }) => power !== 1)) {
    return html("span", { title: "Weighted factors are not probabilities." }, "none");
  }
  if (view.premature(model)) return "–";
  const isDensity = observe(model, view.evidence).numbers.size > 0;
  const figure = chance(view.logProbabilities[place]);
  return html("span", {}, figure, isDensity && html("small", {}, " density"));
}

/**
 * A name and a figure over a bar.
 * @param {Child} name @param {string} figure @param {number} share @param {boolean} strong
 */
export function meter(name, figure, share, strong = false) {
  const attributes = {
    class: strong ? "meter strong" : "meter",
    style: `--share: ${100 * share}%`,
  };
  return html("div", attributes, html("span", {}, name), html("span", {}, figure));
}

/** Those that clash come first. @param {View} view @returns {Child[]} */
export function findings(view) {
  if (!view.evidence.size) {
    return [
      html("span", { class: "hint" }, "No evidence yet. Press a bar or a curve to observe it."),
    ];
  }
  const clashing = new Set(view.clashes.flat());
  return [...new Set([...clashing, ...view.evidence.keys()])].map((name) => {
    const words = view.finding(name);
    const kind = clashing.has(name) ? "chip clashing" : "chip";
    const attributes = { class: kind, "aria-label": `Take back ${words}` };
    return button(words, () => view.observe(name, null), attributes);
  });
}

// Each finding's part in each model's answer.

import { logOdds, parts, posteriorMean } from "../engine/questions.js";
import { answers } from "../view/answer.js";
import { hint, html, later, table } from "../view/dom.js";
import { heading, likeliest, signed } from "../view/format.js";

/** @typedef {import("../view/view.js").View} View */

/** @type {Tab} */
export const whyTab = {
  name: "Why",
  render(view) {
    if (!view.evidence.size) return welcome(view);
    if (view.evidence.has(view.asked)) {
      return [
        hint(`${view.title(view.asked)} is observed. Ask about another node, or take it back.`),
      ];
    }
    return answers(view).length ? [later(explain(view), view.isLarge)] : [];
  },
};

/** @param {View} view */
function welcome({ page }) {
  const key = (/** @type {string} */ name) => html("kbd", {}, name);
  const item = (/** @type {Child[]} */ ...words) => html("li", {}, ...words);
  return [
    html("h2", {}, "Set a value, and watch the others move"),
    html(
      "ul",
      { class: "welcome" },
      item("Press a bar to observe that state, and again to take it back."),
      item("Press a node’s name to type a number or read its table."),
      page.rows && item("Open Rows to try the table’s own cases."),
      item(
        `Drag to move about. To zoom, pinch or scroll${window.parent === window ? "" : " with Ctrl held"}.`,
      ),
      item(
        "In the graph, the arrow keys go from node to node, ",
        key("1"),
        " to ",
        key("9"),
        " set a state, and ",
        key("Enter"),
        " opens the node.",
      ),
    ),
    hint("Each finding’s part in the answer will show here."),
    ...page.models.map(
      ({ name, notes }) => notes.length > 0 && hint(html("b", {}, name), ": ", notes.join(" ")),
    ),
  ];
}

/** @param {View} view @returns {Generator<unknown, Child[]>} */
function* explain(view) {
  const { asked, evidence } = view;
  const all = answers(view);
  const { states } = all[0];
  const found = all.filter(
    (other) => String(other.states.toSorted()) === String(states.toSorted()),
  );
  const [best, rival] = contest(view, found);
  /** @type {{prior: number, byNode: Map<string, number>, total: number}[]} */
  const columns = [];
  for (const { model } of found) {
    const measure = states.length
      ? logOdds(model, asked, best, rival)
      : posteriorMean(model, asked);
    columns.push(yield* parts(model, evidence, measure));
  }
  const lines = [...evidence.keys()].map((name) => ({
    label: view.finding(name),
    values: columns.map(({ byNode }) => byNode.get(name) ?? 0),
  }));
  const size = (/** @type {number[]} */ values) => Math.max(...values.map(Math.abs));
  lines.sort((one, other) => size(other.values) - size(one.values));
  const longest = size([1e-9, ...lines.flatMap(({ values }) => values).filter(Number.isFinite)]);
  const row = (/** @type {string} */ label, /** @type {HTMLElement[]} */ cells, kind = "") =>
    html("tr", { class: kind }, html("th", { scope: "row" }, label), ...cells);
  const plain = (/** @type {number} */ value) => html("td", {}, signed(value));
  const rows = [
    row(
      "Prior",
      columns.map(({ prior }) => plain(prior)),
      "total",
    ),
    ...lines.map(({ label, values }) =>
      row(
        label,
        values.map((value) => pull(value, longest)),
      ),
    ),
    row(
      "Now",
      columns.map(({ total }) => plain(total)),
      "total",
    ),
  ];
  const [ours, theirs] = [best, rival].map((state) => all[0].labels[states.indexOf(state)]);
  const names = found.map(({ model }) => model.name).map(heading);
  const parted = table(["", ...names], rows, names.length > 2 ? "parts many" : "parts");
  parted.style.setProperty("--models", String(names.length));
  return [
    html(
      "h2",
      {},
      states.length ? `${ours} against ${theirs}` : `The mean of ${view.title(asked)}`,
    ),
    parted,
    hint(
      states.length > 0 && `Log-odds, in nats: + speaks for ${ours}, and − for ${theirs}. `,
      "Findings are added parents first, so one that repeats its parent gets little credit.",
    ),
  ];
}

/**
 * The two states to weigh: those that the models disagree on, or else a classifier's first two. In
 * a network the likeliest is often just "absent", so it is the one that gained most that leads.
 * @param {View} view @param {ReturnType<typeof answers>} found
 */
function contest(view, found) {
  const [{ model, states, shares, best }] = found;
  const other = found.find((answer) => answer.best !== best);
  if (other) return [best, other.best];
  const before = view.priors[view.page.models.indexOf(model)]?.get(view.asked)?.shares ?? shares;
  const gained = likeliest(shares.map((share, state) => share - before[state]));
  const first = model.target === view.asked ? states.indexOf(best) : gained;
  return [states[first], states[likeliest(shares.map((share, at) => (at === first ? -1 : share)))]];
}

/** A figure beside a bar that goes left or right. @param {number} value @param {number} longest */
export function pull(value, longest) {
  const style = `--size: ${Math.min(Math.abs(value) / longest, 1) || 0}`;
  return html(
    "td",
    { class: value < 0 ? "pull against" : "pull", style },
    html("span", {}, signed(value)),
  );
}

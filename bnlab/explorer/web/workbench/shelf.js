// The list of all that the work holds.

import { html } from "../view/dom.js";
import { count } from "../view/format.js";

/** @type {[string, ...Item["kind"][]][]} */
const GROUPS = [
  ["Tables", "table"],
  ["Comparisons", "comparison"],
  ["Models", "model", "network"],
  ["Graphs", "graph"],
  ["Predictions", "predictions"],
];

/** @param {Bench} bench @returns {Child[]} */
export function shelf(bench) {
  return GROUPS.flatMap(([title, ...kinds]) => {
    const entries = bench.items(...kinds).map((item) => entry(bench, item));
    return [html("h2", {}, title), ...entries, !entries.length && html("small", {}, "None yet")];
  });
}

/** @param {Bench} bench @param {Item} item */
function entry(bench, item) {
  const attributes = {
    type: "button",
    class: item.stale && "stale",
    "data-key": item.id,
    "aria-current": bench.place.endsWith(item.id) && "page",
    onclick: () => bench.go(item.id),
  };
  const size = item.kind === "table" && (item.rows ? count(item.rows, "row") : "not read");
  const about = item.stale ? `Out of date, ${item.origin}` : size || item.origin;
  return html("button", attributes, html("span", {}, item.name), html("small", {}, about));
}

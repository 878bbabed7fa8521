// The tables of nodes and of factors.

import { variableOf } from "../engine/evidence.js";
import { cells, statesAt } from "../engine/factor.js";
import { button, html, table } from "../view/dom.js";
import { count, figure } from "../view/format.js";

const ROWS_AT_ONCE = 100;

/** @typedef {Omit<Table, "rows"> & {length: number, row(place: number): Table["rows"][0]}} Sheet */

/**
 * Values over a scope, with a column for each state of its last variable.
 * @param {Model} model @param {Network} network @param {number[]} scope
 * @param {ArrayLike<number>} values
 * @returns {Sheet}
 */
export function factorSheet(model, { names, sizes }, scope, values) {
  const label = (/** @type {number} */ variable, /** @type {number} */ state) =>
    variableOf(model, names[variable])?.labels?.[state] ?? String(state);
  const [given, last] = [scope.slice(0, -1), scope.at(-1)];
  const width = last === undefined ? 1 : sizes[last];
  return {
    given: given.map((variable) => names[variable]),
    columns: Array.from({ length: width }, (_, at) => (last === undefined ? "" : label(last, at))),
    length: cells(given, sizes),
    row: (place) => ({
      states: statesAt(given, sizes, place).map((state, axis) => label(given[axis], state)),
      values: Array.from({ length: width }, (_, state) => values[place * width + state]),
    }),
  };
}

/** @param {Model} model @param {Network} network @param {string} name @returns {Sheet | undefined} */
export function nodeSheet(model, network, name) {
  const own = network.nodes.find((node) => node.name === name)?.table;
  const label = (/** @type {string} */ state, /** @type {number} */ axis) => {
    const { states, labels } = variableOf(model, own?.given[axis] ?? "") ?? {};
    return labels?.[states?.indexOf(state) ?? -1] ?? state;
  };
  if (own) {
    const rows = own.rows.map(({ states, values }) => ({ states: states.map(label), values }));
    return { ...own, length: rows.length, row: (place) => rows[place] };
  }
  const factor = network.factors.find(({ node }) => node === name);
  return factor && factorSheet(model, network, factor.scope, factor.values);
}

/**
 * @param {Sheet} sheet
 * @param {(states: string[]) => boolean} applies Whether a row is the one that the evidence picks.
 */
export function showSheet(sheet, applies = () => false) {
  const element = table([...sheet.given, ...sheet.columns], [], "numbers");
  const more = button("", extend);
  let shown = 0;
  function extend() {
    for (const end = Math.min(shown + ROWS_AT_ONCE, sheet.length); shown < end; shown++) {
      const { states, values } = sheet.row(shown);
      const row = html(
        "tr",
        { class: applies(states) && "applies" },
        ...states.map((state) => html("th", { scope: "row" }, state)),
        ...values.map((value) => html("td", {}, typeof value === "number" ? figure(value) : value)),
      );
      element.querySelector("tbody")?.append(row);
    }
    more.textContent = `Show more of the ${count(sheet.length, "row")}`;
    more.hidden = shown === sheet.length;
  }
  extend();
  return html("div", {}, element, more);
}

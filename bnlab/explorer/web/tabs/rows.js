// Rows of a table to try, led by those on which the models disagree.

import { button, hint, html, table } from "../view/dom.js";
import { count, heading, percent } from "../view/format.js";

/** @typedef {import("../view/view.js").View} View */

/** @type {Tab} */
export const rowsTab = {
  name: "Rows",
  render(view) {
    const { rows, models } = view.page;
    if (!rows) return [];
    const { total, disagreements, shown } = rows;
    const verb = models.length > 1 ? "The models disagree on" : "The model gets wrong";
    const hasTruth = shown.some(({ truth }) => truth !== null);
    const header = [
      "Row",
      ...(hasTruth ? ["Truth"] : []),
      ...models.map(({ name }) => name).map(heading),
    ];
    return [
      (hasTruth || models.length > 1) &&
        html("h2", {}, `${verb} ${disagreements.toLocaleString("en")} of ${count(total, "row")}`),
      hint(
        "Press a row to make it the evidence, then see Why. ",
        shown.length < total && `The page holds the ${shown.length} that differ most.`,
      ),
      table(
        header,
        shown.map((row) => line(view, rows.columns, row, hasTruth)),
        "rows",
      ),
    ];
  },
};

/** @param {View} view @param {string[]} columns @param {Row} row @param {boolean} hasTruth */
function line(view, columns, { number, values, truth, answers }, hasTruth) {
  const evidence = new Map(columns.map((name, place) => [name, values[place]]));
  const current = [...evidence].every(([name, value]) => view.evidence.get(name) === value);
  const cells = answers.map(({ state, share }) => {
    const wrong = truth !== null && state !== truth;
    return html(
      "td",
      { class: wrong && "wrong" },
      wrong && "✗ ",
      state,
      html("small", {}, percent(share)),
    );
  });
  const choose = () => view.set({ evidence, asked: view.page.asked });
  return html(
    "tr",
    { class: current && "applies", onclick: choose },
    html(
      "th",
      { scope: "row" },
      button(String(number), () => {}, { class: "link" }),
    ),
    hasTruth && html("td", {}, truth ?? "–"),
    ...cells,
  );
}

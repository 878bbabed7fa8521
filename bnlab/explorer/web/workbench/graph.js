// Learning what a table shows of its graph, and exploring that.

import { button, field, hint, html, menu } from "../view/dom.js";
import { explorerOf } from "./looking.js";
import { dropdown, heading } from "./parts.js";

/** @type {Record<string, string>} An empty choice is the default. */
const chosen = {};

/** @param {Bench} bench @param {TableItem} table @returns {Child[]} */
export function learningPage(bench, table) {
  const { searching } = bench.work;
  const labels = table.columns.filter(({ kind }) => kind === "categorical").map(({ name }) => name);
  if (!labels.includes(chosen.interventions)) chosen.interventions = "";
  /** @param {string} label @param {string} key @param {string} usual @param {string[]} names */
  const choice = (label, key, usual, names = searching[key]) =>
    field(
      label,
      menu(label, [["", usual], ...names], chosen[key] ?? "", (value) => {
        chosen[key] = value;
      }),
    );
  const learn = () => {
    const { resamples, ...options } = chosen;
    bench.act("learn_graph", {
      table: table.id,
      options: Object.fromEntries(Object.entries(options).filter(([, value]) => value)),
      resamples: Number(resamples ?? 0),
    });
  };
  const line = (/** @type {Child[]} */ ...parts) =>
    html("div", { class: "heading last" }, ...parts);
  return [
    html(
      "div",
      { class: "paper" },
      html("h1", {}, `What depends on what in ${table.name}?`),
      hint("An edge gets an arrowhead only where the rows show its direction."),
      line(
        choice("Search", "method", "the default"),
        choice("Score", "score", "the default"),
        choice("Test of pc and mmhc", "test", "the default"),
      ),
      line(
        choice("Numbers", "numeric", "Gaussian"),
        choice("The node that was set is in", "interventions", "no column", labels),
      ),
      hint("Resamples take longer, and show how often each edge comes out again."),
      line(
        choice("Resamples", "resamples", "none", ["20", "100", "500"]),
        button("Learn it", learn, { class: "primary" }),
      ),
    ),
  ];
}

/** @param {Bench} bench @param {GraphItem} item @returns {Promise<Child[]>} */
export async function graphPage(bench, item) {
  /** @type {Shown} */
  const { page, problem } = await bench.ask("/shown", { item: item.id });
  const save = (/** @type {string} */ format) => () => bench.save([item.id], format);
  const canFit = item.sources.length && !item.options.interventions && !item.options.numeric;
  const head = heading(
    bench,
    item,
    Boolean(canFit) &&
      button("Make it a network", () => bench.act("fit_graph", { item: item.id }), {
        title: "Give each edge a direction and learn the tables, to ask questions and to edit",
      }),
    dropdown("Save", [
      ...["svg", "png", "pdf"].map((f) => /** @type {Entry} */ ([`Picture (.${f})`, save(f)])),
      ["Page that works offline (.html)", save("html")],
    ]),
  );
  return [head, page ? explorerOf(bench, item, page).element : hint(problem)];
}

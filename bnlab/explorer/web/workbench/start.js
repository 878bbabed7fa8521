// The pages that are no item's: where to begin, and the Python that repeats the work.

import { button, hint, html } from "../view/dom.js";
import { opener } from "./parts.js";

const LEARNERS = [
  ["nb:numeric=mdl,smoothing=auto", "Naive Bayes, to add arcs to"],
  ["tan", "Learn a tree of arcs (TAN)"],
  ["kdb", "Learn two parents each (KDB)"],
  ["ban", "Search for arcs between columns (BAN)"],
  ["bn", "Search for any graph"],
];

/** The ways to start a network on a table. @param {Bench} bench @param {TableItem} table @returns {Entry[]} */
export function startsOn(bench, { id, target }) {
  const ways = [
    ...(target ? LEARNERS : [["search", "Search for a graph"]]),
    ["", "Its columns, with no arcs"],
  ];
  return ways.map(([learner, words]) => [
    words,
    () => bench.act("start_network", { table: id, learner }),
  ]);
}

/** From nothing, or on the table that is at hand. @param {Bench} bench @returns {Entry[]} */
export function networkStarts(bench) {
  const here = bench.item(bench.place);
  const tables = bench.items("table").filter(({ rows }) => rows);
  const table =
    tables.find(({ id }) => id === here?.id || here?.sources.includes(id)) ?? tables.at(-1);
  /** @type {Entry} */
  const blank = ["An empty canvas", () => bench.act("start_network")];
  return table ? [blank, [`Learned from ${table.name}`], ...startsOn(bench, table)] : [blank];
}

/** @param {Bench} bench @returns {Child[]} */
export function startPage(bench) {
  const way = (
    /** @type {string} */ title,
    /** @type {string} */ about,
    /** @type {Child[]} */ ...controls
  ) =>
    html(
      "section",
      {},
      html("h2", {}, title),
      hint(about),
      html("div", { class: "choices" }, ...controls),
    );
  const builtIn = bench.work.builtIn.map((name) =>
    button(name, () => bench.act("open_built_in", { name })),
  );
  const ways = [
    way(
      "From a table to predictions",
      "Open a CSV, Excel, ARFF or Parquet file, or drop it here. Check its columns, compare models, and apply the advised one to new rows.",
      ...opener("Open a table…", (file) => bench.open(file), "primary"),
    ),
    way(
      "Build a network",
      "Draw nodes and arcs and type their tables, or open a network of GeNIe, Netica, Hugin or Weka.",
      button("An empty canvas", () => bench.act("start_network"), { class: "primary" }),
    ),
    way("Try a built-in table", "Each is small, and ready to compare models on.", ...builtIn),
    way(
      "Your work is kept",
      "It stays on this computer, and is there when you start the workbench in this folder again. To move it, save the work and open that file.",
      button("Remove everything", () => bench.act("start_afresh"), {
        disabled: !bench.work.items.length,
      }),
    ),
  ];
  return [
    html(
      "div",
      { class: "paper" },
      html("h1", {}, "Where to begin"),
      html("div", { class: "ways" }, ...ways),
    ),
  ];
}

/** @param {Bench} bench @returns {Promise<Child[]>} */
export async function scriptPage(bench) {
  const script = await bench.ask("/script");
  const copy = button("Copy", () =>
    navigator.clipboard.writeText(script).then(
      () => copy.replaceChildren("Copied"),
      (error) => bench.tell(error),
    ),
  );
  const title = html(
    "div",
    { class: "heading" },
    html("h1", {}, "The Python that repeats this work"),
    copy,
  );
  return [html("div", { class: "paper" }, title, html("pre", { tabindex: 0 }, script))];
}

// A table's page: correcting how it was understood, and what can be made from it.

import { button, field, html, menu, table } from "../view/dom.js";
import { count } from "../view/format.js";
import { dropdown, heading, textField } from "./parts.js";
import { startsOn } from "./start.js";

const KINDS = [
  ["categorical", "categories"],
  ["numeric", "numbers"],
  ["text", "text"],
  ["ignore", "left out"],
];
const GUESS = ["", "as guessed"];

/** @param {Bench} bench @param {TableItem} item @returns {Child[]} */
export function tablePage(bench, item) {
  const { id, target, rows, columns, problem, head } = item;
  const kept = columns.filter(({ kind }) => kind !== "ignore").map(({ name }) => name);
  const models = bench.items("model", "network").filter((model) => model.target && !model.stale);
  /** @type {Entry[]} */
  const predictors = models.map((model) => [
    `${model.name}, ${model.origin}`,
    () => bench.act("predict", { model: model.id, table: id }),
  ]);
  /** @type {Entry[]} */
  const fits = bench.work.models.map(([spec, words]) => [
    words,
    () => bench.act("fit", { table: id, spec }),
  ]);
  // A table that lacks the class of a model, and has its other columns, is new rows for it.
  const isNew = models.some(
    (model) =>
      model.kind === "model" &&
      !kept.includes(model.target) &&
      model.attributes.every((name) => kept.includes(name)),
  );
  const commands = [
    button("Compare models…", () => bench.go(`compare ${id}`), {
      class: !isNew && "primary",
      disabled: !target,
    }),
    dropdown("Fit one", target ? fits : []),
    button("Learn a graph…", () => bench.go(`learn ${id}`), { disabled: !rows }),
    dropdown("Build a network", rows ? startsOn(bench, item) : []),
    dropdown("Predict with", predictors, isNew ? "primary" : ""),
  ];
  const chooser = menu("The class to predict", [["", "None"], ...kept], target ?? "", (column) =>
    bench.act("choose_class", { item: id, column: column || null }),
  );
  const size = html(
    "span",
    { class: "hint" },
    `${count(rows, "row")} and ${count(kept.length, "column")}`,
  );
  const firstRows = head.map((cells) =>
    html("tr", {}, ...cells.map((cell) => html("td", {}, cell ?? "–"))),
  );
  const understood = [
    html("div", { class: "heading" }, field("The class to predict", chooser), size),
    table(
      ["Column", "Taken as", "Missing", "Values"],
      columns.map((column) => columnRow(bench, item, column)),
    ),
    html("h2", {}, "The first rows"),
    table(kept, firstRows, "numbers"),
  ];
  return [
    heading(bench, item, ...commands),
    html(
      "div",
      { class: "paper", "data-key": `table ${id}` },
      problem && html("p", { class: "problem" }, problem),
      item.file && reading(bench, item),
      ...(rows ? understood : []),
    ),
  ];
}

/** @param {Bench} bench @param {TableItem} item @param {TableItem["columns"][0]} column */
function columnRow(bench, { id, target }, { name, kind, missing, values }) {
  const kinds = menu(`Take ${name} as`, KINDS, kind, (chosen) =>
    bench.act("take_as", { item: id, column: name, kind: chosen }),
  );
  return html(
    "tr",
    { class: name === target ? "applies" : kind === "ignore" && "hint" },
    html("th", { scope: "row" }, name, name === target && html("small", {}, " the class")),
    html("td", {}, kinds),
    html("td", {}, missing?.toLocaleString("en")),
    html("td", {}, values),
  );
}

/** Each option takes effect as it is changed. @param {Bench} bench @param {TableItem} item */
function reading(bench, { id, options }) {
  /** @param {string} option @param {(text: string) => unknown} read */
  const setting = (option, read) => (/** @type {string} */ text) =>
    bench.act("read_again", { item: id, options: { [option]: text ? read(text) : null } });
  /** @param {string} label @param {string} option @param {string[][]} choices @param {(text: string) => unknown} read */
  const choice = (label, option, choices, read = String) =>
    field(label, menu(label, choices, String(options[option] ?? ""), setting(option, read)));
  /** @param {string} label @param {string} option @param {string} placeholder @param {(text: string) => unknown} read */
  const typed = (label, option, placeholder, read = String) =>
    field(
      label,
      textField(label, [options[option] ?? []].flat().join(", "), setting(option, read), {
        placeholder,
      }),
    );
  const separators = Object.entries({
    ",": "comma",
    ";": "semicolon",
    "\t": "tab",
    "|": "bar",
    " ": "space",
  });
  return html(
    "fieldset",
    { class: "options" },
    html("legend", {}, "How the file is read"),
    typed("Also missing", "missing_values", "such as -999, n/a", (text) =>
      text.split(",").flatMap((value) => value.trim() || []),
    ),
    choice("Separator", "separator", [GUESS, ...separators]),
    choice("Decimal mark", "decimal", [GUESS, [".", "point"], [",", "comma"]]),
    choice("First row", "header", [GUESS, ["true", "names"], ["false", "data"]], JSON.parse),
    typed("Lines above the table", "skip_rows", "as guessed", (text) =>
      /^\s*\d+\s*$/.test(text) ? Number(text) : text,
    ),
    choice("Quotes", "quote", [GUESS, ['"', "double"], ["'", "single"], ["none", "none"]]),
    choice(
      "Keep spellings apart",
      "keep_spellings",
      [
        ["", "no"],
        ["true", "yes"],
      ],
      JSON.parse,
    ),
    typed("Encoding", "encoding", "as guessed"),
    typed("Sheet", "sheet", "the first"),
  );
}

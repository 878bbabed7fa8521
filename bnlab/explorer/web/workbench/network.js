// A drawn network's page: the canvas, and what each edit did to its score and accuracy.

import { button, field, focusOn, hint, html, menu, refill, table } from "../view/dom.js";
import { percent, signed } from "../view/format.js";
import { addNode, canvas, freeCorner } from "./canvas.js";
import { Editor } from "./editor.js";
import { editTab } from "./inspector.js";
import { explorerOf } from "./looking.js";
import { dropdown, heading, predictMenu, saveMenu } from "./parts.js";
import { json } from "./server.js";
import { drawer } from "./sheet.js";

/** @type {Map<string, Editor>} */
const editors = new Map();

/** @param {Bench} bench @param {NetworkItem} item @returns {Promise<Child[]>} */
export async function networkPage(bench, item) {
  /** @type {Shown} */
  const { page, problem, nodes } = await bench.ask("/shown", { item: item.id });
  const editor = editors.get(item.id) ?? new Editor(bench, item.id);
  editors.set(item.id, editor);
  const head = heading(
    bench,
    item,
    ...settings(bench, item, editor, nodes),
    ...predictMenu(bench, item),
    saveMenu(bench, item, page?.nodes.length ? [item] : []),
  );
  if (!page) return [head, html("div", { class: "empty" }, hint(problem))];

  editor.catchUp(page);
  const openSheet = (/** @type {string} */ node) => drawer.open(editor, node);
  const [figures, history] = [
    html("div", { class: "measures" }),
    html("div", {}, hint("Working…")),
  ];
  const tabs = [
    editTab(editor, item, nodes, openSheet),
    { name: "History", render: () => [history] },
  ];
  const options = { tabs, follow: editor.follow, selected: [...editor.nodes].at(-1) };
  const { element, view, stage, keepPlace } = explorerOf(bench, item, page, options);
  canvas(editor, view, stage, Object.keys(item.unfinished));
  if (editor.naming) view.set({ tab: "Edit" });

  const add = (column = "") =>
    addNode(editor, stage, freeCorner(stage.camera.seen, page.nodes), column);
  const [source] = bench.items("table").filter(({ id }) => item.sources.includes(id));
  /** @type {Entry[]} */
  const spare = (source?.columns ?? []).flatMap(({ name, kind }) =>
    Object.hasOwn(nodes, name) || kind === "ignore" || kind === "text"
      ? []
      : [[name, () => add(name)]],
  );
  const tidy = async () => {
    editor.isTidied = await editor.send("tidy");
  };
  stage.tools.prepend(
    button("Add a node", () => add()),
    spare.length ? dropdown("Add a column", spare) : "",
    button("Tidy", tidy, { disabled: page.nodes.length < 2, title: "Lay the graph out afresh" }),
  );
  if (!page.nodes.length)
    stage.element.append(html("p", { class: "invitation" }, "Double-click to add a node"));
  element.querySelector("[role=search]")?.before(figures);
  head.addEventListener("shown", () => {
    keepPlace();
    if (editor.isTidied) stage.camera.open(view.places.get(view.selected) ?? stage.camera.whole);
    if (editor.nodes.has(editor.naming)) focusOn(element, "Name", [0, editor.naming.length]);
    drawer.reveal = (node) => lift(stage.camera, view.places.get(node));
    drawer.lower = (by) =>
      stage.camera.move(stage.camera.x, stage.camera.y + by, stage.camera.scale);
    drawer.node = editor.follow(drawer.node);
    editor.shown(Object.keys(nodes));
    json("/measures", { item: item.id }).then(
      (edits) => {
        refill(figures, () => latest(edits));
        refill(history, () => listed(edits));
      },
      (error) => refill(history, () => [hint(error.message)]),
    );
  });
  return [head, element];
}

/** @param {Bench} bench @param {NetworkItem} item @param {Editor} editor @param {Shown["nodes"]} nodes */
function settings(bench, item, editor, nodes) {
  const tables = bench.items("table").filter(({ rows }) => rows);
  const sources = [["", "no table"], ...tables.map(({ id, name }) => [id, name])];
  const discrete = Object.keys(nodes).filter((name) => nodes[name].kind !== "gaussian");
  const classes = menu(
    "Class",
    [["", "none"], ...discrete.map((name) => [name, name])],
    item.target ?? "",
    (node) => editor.send("set_class", { node }),
  );
  classes.disabled = tables.some(
    ({ id, target }) => item.sources.includes(id) && target && target === item.target,
  );
  const learning = menu("Learns from", sources, item.sources[0] ?? "", (table) =>
    bench.act("learn_from", { item: item.id, table }),
  );
  const decides = Object.values(nodes).some(({ kind }) => ["decision", "utility"].includes(kind));
  return [field("Learns from", learning), !decides && field("Class", classes)];
}

/** @param {keyof Measures} measure @param {number | null} value */
function figure(measure, value) {
  if (value === null) return measure === "score" ? "−∞" : "–";
  return measure === "score" ? signed(value, 1) : percent(value);
}

/** The last edit's figures, and their change where like can be compared with like. @param {Edit[]} edits */
function latest(edits) {
  const [now, before] = [edits.at(-1)?.measures, edits.at(-2)?.measures];
  /** @param {keyof Measures} measure @param {string} words @param {number} scale */
  const part = (measure, words, scale) => {
    if (!now || (measure === "accuracy" && now.accuracy.value === null)) return null;
    const { value, basis } = now[measure];
    const was = before?.[measure].basis === basis ? before[measure].value : null;
    const by = scale * ((value ?? NaN) - (was ?? NaN));
    const change =
      Math.abs(by) >= 0.05 &&
      html(
        "small",
        { class: by > 0 ? "better" : "worse" },
        `${by > 0 ? "▲" : "▼"} ${signed(by, 1)}`,
      );
    return html("span", {}, words, html("b", {}, figure(measure, value)), change);
  };
  return [part("score", "Score (BIC)", 1), part("accuracy", "Cross-validated accuracy", 100)];
}

/** @param {Edit[]} edits @returns {Child[]} */
function listed(edits) {
  const basis = edits.at(-1)?.measures?.score.basis;
  const row = (/** @type {Edit} */ { words, measures }) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, words),
      html(
        "td",
        {},
        measures &&
          (measures.score.basis === basis ? figure("score", measures.score.value) : "other data"),
      ),
      html("td", {}, measures && figure("accuracy", measures.accuracy.value)),
    );
  return [
    table(["Edit", "Score", "Accuracy"], edits.toReversed().map(row)),
    hint(
      basis
        ? "Each of ten folds learns its own arcs, bins and tables, and then gets your edits. Edits that you chose with these rows in view flatter the accuracy."
        : "A network that learns from a table has a score and an accuracy here.",
    ),
  ];
}

/**
 * Raise the graph until a card is above the drawer, and say by how much.
 * @param {import("../view/camera.js").Camera} camera @param {Box | undefined} card
 */
function lift(camera, card) {
  const { seen, scale } = camera;
  const hidden = card ? scale * Math.max(0, card.y + card.height + 20 - seen.y - seen.height) : 0;
  if (hidden) camera.move(camera.x, camera.y - hidden, scale);
  return hidden;
}

// The Edit tab: what is selected on the canvas, and all that can be changed about it.

import { button, field, hint, html, menu } from "../view/dom.js";
import { count } from "../view/format.js";
import { textField } from "./parts.js";

/** @typedef {import("../view/view.js").View} View */
/** @typedef {import("./editor.js").Editor} Editor */

const KINDS = [
  ["table", "Table"],
  ["noisy", "Noisy-OR or noisy-MAX"],
  ["deterministic", "Deterministic"],
  ["softmax", "Softmax (logistic)"],
  ["gaussian", "Gaussian number"],
  ["decision", "Decision"],
  ["utility", "Utility"],
];
const MOST_STATES = 60;
const GESTURES = [
  ["Add", "Double-click on the canvas."],
  ["Move", "Drag a node."],
  ["Join", "Drag a node, or the dot under it, onto another."],
  ["Table", "Double-click a node’s name."],
  ["Select", "Press a name or an arc. With Shift, press more, or drag round them."],
  ["Delete", "Select, and press Delete. Ctrl+Z undoes."],
  ["Observe", "Press a bar, and again to take it back."],
];

/**
 * @param {Editor} editor @param {NetworkItem} item @param {Shown["nodes"]} nodes
 * @param {(node: string) => void} openSheet
 * @returns {Tab}
 */
export function editTab(editor, item, nodes, openSheet) {
  return {
    name: "Edit",
    followsSelection: true,
    render(view) {
      const [first, ...others] = editor.nodes;
      const remove = button("Delete", () => editor.removeSelected());
      const title = (/** @type {string} */ words) =>
        html("div", { class: "heading" }, html("h2", {}, words), remove);
      if (editor.arc)
        return [
          title(editor.arc.map((name) => view.title(name)).join(" → ")),
          ...(isReversible(view, editor.arc) ? arcParts(editor, editor.arc) : []),
        ];
      if (others.length)
        return [title(count(editor.nodes.size, "node")), hint("Drag one to move them all.")];
      if (first === undefined) {
        const lines = GESTURES.flatMap(([what, how]) => [
          html("dt", {}, what),
          html("dd", {}, how),
        ]);
        return [html("dl", { class: "gestures" }, ...lines)];
      }
      return [
        title(view.title(first)),
        ...nodeParts(editor, view, item, first, nodes[first], openSheet),
      ];
    },
  };
}

/** @param {View} view @param {string[]} arc */
function isReversible(view, arc) {
  return arc.every((name) => !view.variables(name)[0]?.role);
}

/** @param {Editor} editor @param {string[]} arc @returns {Child[]} */
function arcParts(editor, [parent, child]) {
  return [
    button("Reverse it", () => editor.send("reverse_arc", { parent, child })),
    hint("Reversing keeps the distribution, by Bayes’ rule. Each node gains the other’s parents."),
  ];
}

/**
 * @param {Editor} editor @param {View} view @param {NetworkItem} item @param {string} node
 * @param {NodeRecord} record @param {(node: string) => void} openSheet
 * @returns {Child[]}
 */
function nodeParts(
  editor,
  view,
  item,
  node,
  { kind, title, isColumn, canLearn, levels },
  openSheet,
) {
  const send = (/** @type {string} */ change, values = {}) =>
    editor.send(change, { node, ...values });
  const isLearned = item.learned.includes(node);
  const kinds = KINDS.some(([known]) => known === kind) ? KINDS : [...KINDS, kind];
  const comment = view.places.get(node)?.comment ?? "";
  return [
    field(
      "Name",
      textField("Name", node, (name) => editor.rename(node, name)),
    ),
    field(
      "Kind",
      menu("Kind", kinds, kind, (chosen) => send("set_kind", { kind: chosen })),
    ),
    levels.length > 0 &&
      field(
        "If no cause",
        menu("Its state if no cause acts", levels, levels[0], (lowest) =>
          send("set_levels", { lowest }),
        ),
      ),
    levels.length > 2 && hint(`The highest level prevails: ${levels.join(" < ")}.`),
    html(
      "div",
      { class: "choices" },
      kind !== "decision" && button("Open its table", () => openSheet(node), { class: "primary" }),
      canLearn && !isLearned && button("Learn it again", () => send("learn")),
      item.sources.length > 0 &&
        html("small", {}, isLearned ? "Learned from the rows" : "As typed"),
    ),
    Object.hasOwn(item.unfinished, node) &&
      html("p", { class: "problem" }, "Some rows of its table are unfinished, and not yet in use."),
    ...(isColumn || kind === "utility" ? [] : states(editor, view, node)),
    ...arcs(editor, view, node),
    html("h4", {}, "Notes"),
    field(
      "Title",
      textField("Title", title, (text) => send("annotate", { title: text }), {
        placeholder: "shown for its name",
      }),
    ),
    field(
      "Comment",
      textField("Comment", comment, (text) => send("annotate", { comment: text }), { lines: 3 }),
    ),
  ];
}

/** @param {Editor} editor @param {View} view @param {string} node @returns {Child[]} */
function states(editor, view, node) {
  const [{ states: all, cuts }] = view.variables(node);
  if (!all || cuts || all.length > MOST_STATES) return [];
  const lines = all.map((first, place) => {
    let state = first; // It follows a new name before the screen does.
    const rename = (/** @type {string} */ name) => {
      editor.send("rename_state", { node, state, name });
      if (name.trim() && !all.includes(name.trim())) state = name.trim();
    };
    const control = (
      /** @type {string} */ sign,
      /** @type {string} */ change,
      /** @type {string} */ words,
      disabled = false,
    ) =>
      button(sign, () => editor.send(change, { node, state }), {
        "aria-label": words,
        title: words,
        disabled,
        "data-key": `${change} ${place}`,
      });
    return {
      name: textField(`State ${place + 1}`, state, rename),
      controls: [
        control("↑", "raise_state", `Move ${state} up`, !place),
        control("×", "remove_state", `Remove the state ${state}`, all.length < 3),
      ],
    };
  });
  const add = button("Add a state", () => editor.send("add_state", { node }), { class: "link" });
  // The names come first, so that Tab goes from one to the next.
  const names = html("div", {}, ...lines.map(({ name }) => name), add);
  const controls = html("div", {}, ...lines.flatMap((line) => line.controls));
  return [html("h4", {}, "States"), html("div", { class: "states" }, names, controls)];
}

/** @param {Editor} editor @param {View} view @param {string} node @returns {Child[]} */
function arcs(editor, view, node) {
  const [graph] = view.graphs;
  const [parents, children] = [graph.parents(node), graph.children(node)];
  const line = (/** @type {string} */ parent, /** @type {string} */ child) => {
    const words = `${view.title(parent)} → ${view.title(child)}`;
    const control = (
      /** @type {string} */ sign,
      /** @type {string} */ verb,
      /** @type {() => unknown} */ act,
    ) =>
      button(sign, act, {
        "aria-label": `${verb} ${words}`,
        title: verb,
        "data-key": `${verb} ${words}`,
      });
    return html(
      "li",
      {},
      html("span", {}, parent === node ? `to ${view.title(child)}` : `from ${view.title(parent)}`),
      isReversible(view, [parent, child]) &&
        control("⇄", "Reverse", () => editor.send("reverse_arc", { parent, child })),
      control("×", "Remove", () => editor.send("remove", { nodes: [], arcs: [[parent, child]] })),
    );
  };
  const joined = new Set([node, ...parents, ...children]);
  const free = view.page.nodes
    .filter(({ name }) => !joined.has(name))
    .map(({ name, title }) => [name, title]);
  const chooser = (/** @type {string} */ label, /** @type {"parent" | "child"} */ end) =>
    menu(label, [["", `${label}…`], ...free], "", (name) =>
      editor.send("add_arc", { parent: node, child: node, [end]: name }),
    );
  return [
    html("h4", {}, "Arcs"),
    html(
      "ul",
      { class: "lines" },
      ...parents.map((name) => line(name, node)),
      ...children.map((name) => line(node, name)),
    ),
    free.length > 0 &&
      html(
        "div",
        { class: "pair" },
        chooser("Add a parent", "parent"),
        chooser("Add a child", "child"),
      ),
  ];
}

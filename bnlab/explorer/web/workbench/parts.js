// Pieces that the pages of several kinds of item share.

import { button, hint, html } from "../view/dom.js";

const NETWORKS = { xdsl: "GeNIe", dne: "Netica", net: "Hugin", bif: "BIF", xml: "Weka" };
const PICTURES = ["svg", "png", "pdf"];

/** A button that opens a list of commands. @param {string} label @param {Entry[]} entries */
export function dropdown(label, entries, kind = "") {
  const show = (/** @type {boolean} */ open) => {
    list.hidden = !open;
    head.ariaExpanded = String(open);
    list.classList.toggle("leftwards", head.getBoundingClientRect().left > innerWidth - 300);
  };
  const lines = entries.flatMap((entry) => {
    if (!entry) return [];
    const [words, action] = entry;
    const choose = () => {
      show(false);
      action?.();
    };
    return action ? button(words, choose, { role: "menuitem" }) : html("small", {}, words);
  });
  const list = html("div", { class: "entries", role: "menu", hidden: true }, ...lines);
  const attributes = { class: kind, "aria-haspopup": "menu", disabled: !lines.length };
  const head = button(
    label,
    () => {
      head.focus();
      show(Boolean(list.hidden));
    },
    attributes,
  );
  const element = html("div", { class: "dropdown" }, head, list);
  list.addEventListener("mousedown", (event) => event.preventDefault());
  element.addEventListener("focusout", ({ relatedTarget }) => {
    if (!element.contains(/** @type {Node} */ (relatedTarget))) show(false);
  });
  element.addEventListener("keydown", (event) => {
    const controls = [...element.querySelectorAll("button")];
    const by = Number(event.key === "ArrowDown") - Number(event.key === "ArrowUp");
    if (!by && event.key !== "Escape") return;
    show(Boolean(by));
    controls
      .at(
        by &&
          (controls.indexOf(/** @type {HTMLButtonElement} */ (event.target)) + by) %
            controls.length,
      )
      ?.focus();
    event.preventDefault();
  });
  return element;
}

/** A hidden field, and a function that has it ask for files. @param {(file: File) => unknown} take */
export function filePicker(take, label = "The file to open") {
  const input = html("input", { type: "file", hidden: true, multiple: true, "aria-label": label });
  input.addEventListener("change", () => {
    for (const file of input.files ?? []) take(file);
    input.value = "";
  });
  return input;
}

/** @param {string} label @param {(file: File) => unknown} take */
export function opener(label, take, kind = "") {
  const input = filePicker(take, label);
  return [input, button(label, () => input.click(), { class: kind })];
}

/**
 * A field whose text is sent when it is left, or on Enter.
 * @param {string} label @param {string} value @param {(text: string) => unknown} send
 */
export function textField(label, value, send, { lines = 1, placeholder = "" } = {}) {
  const attributes = { "aria-label": label, "data-key": label, placeholder, autocomplete: "off" };
  const field =
    lines > 1 ? html("textarea", { ...attributes, rows: lines }) : html("input", attributes);
  field.defaultValue = value;
  field.addEventListener("change", () => send(field.value));
  field.addEventListener("keydown", (event) => {
    if (/** @type {KeyboardEvent} */ (event).key !== "Escape") return;
    field.value = value;
    field.blur();
  });
  return field;
}

/** An item's name and source, and its commands. @param {Bench} bench @param {Item} item @param {...Child} commands */
export function heading(bench, item, ...commands) {
  const rename = (/** @type {string} */ name) => bench.act("rename", { item: item.id, name });
  const name = textField("Its name in the work", item.name, rename);
  const remove = button("Remove", () => bench.act("remove", { item: item.id }), {
    title: `Take ${item.name} out of the work`,
  });
  const title = html("div", { class: "title" }, name, html("small", {}, item.origin));
  return html("div", { class: "item-heading" }, title, ...commands, remove);
}

/** @param {Bench} bench @param {Item} item @returns {Child[]} */
export function stalePage(bench, item) {
  const values = { item: item.id };
  const choices = [
    item.sources.every((id) => bench.item(id)) &&
      button("Bring it up to date", () => bench.act("bring_up_to_date", values), {
        class: "primary",
      }),
    item.kind === "network" &&
      button("Keep it as it is, and stop learning", () => bench.act("learn_from", values)),
  ];
  return [
    heading(bench, item),
    html(
      "div",
      { class: "empty" },
      html("h1", {}, "Out of date"),
      html("p", {}, `${item.name} is not shown or saved, because ${item.stale}.`),
      html("div", { class: "choices" }, ...choices),
      hint("Or undo the change, and it is current again."),
    ),
  ];
}

/**
 * @param {Bench} bench @param {ModelItem | NetworkItem} item
 * @param {(ModelItem | NetworkItem)[]} drawn Those on the screen.
 */
export function saveMenu(bench, item, drawn) {
  const [ids, rows] = [drawn.map(({ id }) => id), drawn.some((each) => each.holds_rows)];
  const save =
    (/** @type {string[]} */ which, /** @type {string} */ format, withRows = false) =>
    () =>
      bench.save(which, format, withRows);
  const isNetwork = item.kind === "network" || item.is_network;
  const others = isNetwork ? Object.entries(NETWORKS) : [];
  const own = `bnlab model${item.holds_rows ? ", with rows" : ""} (.json)`;
  /** @type {Entry[]} */
  const pictures = [
    [drawn.length > 1 ? `All ${drawn.length} models, side by side` : "To show and to send"],
    ...PICTURES.map((f) => /** @type {Entry} */ ([`Picture (.${f})`, save(ids, f)])),
    !rows && ["Page that works offline (.html)", save(ids, "html")],
    ["Page with rows of the table (.html)", save(ids, "html", true)],
  ];
  return dropdown("Save", [
    [item.name],
    Boolean(item.file) && [own, save([item.id], "json", item.holds_rows)],
    ...others.map(([f, words]) => /** @type {Entry} */ ([`${words} (.${f})`, save([item.id], f)])),
    !item.file && ["As work, with its table (.bnlab)", save([item.id], "bnlab")],
    ...(drawn.length ? pictures : []),
  ]);
}

/** @param {Bench} bench @param {Item} model @returns {Child[]} */
export function predictMenu(bench, model) {
  const picker = filePicker((file) => bench.open(file, model.id), "The file of new rows");
  /** @type {Entry[]} */
  const tables = bench
    .items("table")
    .map(({ id, name }) => [name, () => bench.act("predict", { model: model.id, table: id })]);
  const entries = [
    ["A file of new rows…", () => picker.click()],
    tables.length > 0 && ["In the work"],
  ];
  return [picker, dropdown("Predict", [.../** @type {Entry[]} */ (entries), ...tables], "primary")];
}

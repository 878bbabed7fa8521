// The workbench: a bar of commands, the list of the work, and the page of one item.

import { button, html, refill } from "../view/dom.js";
import { Bench } from "./bench.js";
import { comparingPage, comparisonPage } from "./compare.js";
import { graphPage, learningPage } from "./graph.js";
import { modelPage } from "./model.js";
import { networkPage } from "./network.js";
import { dropdown, opener, stalePage } from "./parts.js";
import { predictionsPage } from "./predictions.js";
import { ChangedElsewhere, json } from "./server.js";
import { drawer } from "./sheet.js";
import { shelf } from "./shelf.js";
import { networkStarts, scriptPage, startPage } from "./start.js";
import { tablePage } from "./table.js";

const limits = JSON.parse(document.getElementById("content")?.textContent ?? "");
const root = /** @type {HTMLElement} */ (document.querySelector("main"));
const bar = html("header", { class: "commands" });
const list = html("nav", { "aria-label": "The work" });
const content = html("div", { class: "content" });

const status = await json("/status");
export const bench = new Bench(await json("/work"), limits.upload, draw);
let drawings = 0;
let isPressed = false;

/** @returns {Child[] | Promise<Child[]>} */
function page() {
  const [name, id] = bench.place.split(" ");
  const item = bench.item(id ?? name);
  if (name === "python") return scriptPage(bench);
  if (!item) return startPage(bench);
  if (item.stale) return stalePage(bench, item);
  if (item.kind === "table" && name === "learn") return learningPage(bench, item);
  if (item.kind === "graph") return graphPage(bench, item);
  if (item.kind === "table") return (name === "compare" ? comparingPage : tablePage)(bench, item);
  if (item.kind === "model") return modelPage(bench, item);
  if (item.kind === "network") return networkPage(bench, item);
  return item.kind === "comparison" ? comparisonPage(bench, item) : predictionsPage(bench, item);
}

/** The field that holds typing which has not been sent, if any does. */
function typedIn() {
  const field = document.activeElement;
  const isText = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
  return isText && field.hasAttribute("data-typed") ? field : null;
}

/** Nothing is replaced under a press, in an open menu, or while it is being typed in. */
async function untouched() {
  while (
    isPressed ||
    content.contains(typedIn()) ||
    document.querySelector(".entries:not([hidden])")
  ) {
    await new Promise((wake) => setTimeout(wake, 30));
  }
}

async function draw() {
  const drawing = ++drawings;
  const isOutrun = () => drawing !== drawings || (bench.waiting > 0 && !bench.isRunning);
  try {
    await untouched();
    if (isOutrun()) return;
    if (bench.isBehind) {
      const parts = await page();
      await untouched();
      if (isOutrun()) return;
      bench.isBehind = false;
      if (drawer.editor?.item !== bench.place) drawer.close();
      refill(content, () => parts);
      content.firstElementChild?.dispatchEvent(new Event("shown"));
      await drawer.refresh(bench);
    }
  } catch (error) {
    if (isOutrun()) return;
    if (!(error instanceof ChangedElsewhere)) throw error;
    bench.inTurn(() => bench.refresh());
  } finally {
    if (!isOutrun()) {
      refill(bar, commands);
      refill(list, () => shelf(bench));
      document.body.ariaBusy = String(bench.waiting > 0);
    }
  }
}

/** @returns {Child[]} */
function commands() {
  const { undo, redo, items } = bench.work;
  const fold = () => root.classList.toggle("folded");
  return [
    button("☰", fold, { "aria-label": "Show or hide the list" }),
    button("bnlab", () => bench.go("start"), { class: "brand", title: "The first page" }),
    ...opener("Open…", (file) => bench.open(file)),
    dropdown("New network", networkStarts(bench)),
    button("↶ Undo", () => bench.act("undo"), { disabled: !undo, title: `${undo} (Ctrl+Z)` }),
    button("↷ Redo", () => bench.act("redo"), { disabled: !redo, title: `${redo} (Ctrl+Y)` }),
    html("span", {}, undo),
    button("Python", () => bench.go("python"), { title: "The Python that repeats this work" }),
    button("Save the work", saveWork, {
      disabled: !items.length,
      title: "With its tables (Ctrl+S)",
    }),
  ];
}

function saveWork() {
  bench.save([], "bnlab");
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
  const key = event.key.toLowerCase();
  if (key === "s") {
    typedIn()?.blur();
    saveWork();
  } else if ((key === "z" || key === "y") && !typedIn()) {
    bench.act(key === "y" || event.shiftKey ? "redo" : "undo");
  } else return;
  event.preventDefault();
}

/** What was typed is sent before the press does anything else. @param {PointerEvent} event */
function press({ target }) {
  isPressed = !(target instanceof Element && target.closest("select, input, textarea"));
  if (target !== typedIn()) typedIn()?.blur();
}

/** The second press of a double click would land on whatever took the first one's place. @param {MouseEvent} event */
function once(event) {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("button")) {
    event.stopPropagation();
    event.preventDefault();
  }
}

root.classList.add("workbench");
root.append(list, html("div", { class: "desk" }, content, drawer.element, bench.messages));
root.before(bar, bench.running);
addEventListener("keydown", shortcut);
addEventListener("pointerdown", press, true);
addEventListener("click", once, true);
for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(
    type,
    () =>
      setTimeout(() => {
        isPressed = false;
      }),
    type !== "blur",
  );
}
for (const type of ["input", "change", "focusout"]) {
  addEventListener(
    type,
    ({ target }) =>
      target instanceof Element && target.toggleAttribute("data-typed", type === "input"),
    true,
  );
}
addEventListener("beforeunload", (event) => {
  const isBusy = bench.waiting > 1; // One request outlives the page, and a line of them cannot.
  typedIn()?.blur();
  if (isBusy) event.preventDefault();
});
addEventListener("popstate", () => bench.inTurn(() => bench.refresh()));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  const files = event.dataTransfer?.files ?? [];
  if (files.length) event.preventDefault();
  for (const file of files) bench.open(file);
});
history.replaceState({ place: bench.place }, "");
await draw().catch((error) => bench.tell(error));
if (status.job) bench.inTurn(() => bench.follow(status));

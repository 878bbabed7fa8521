// Making elements. Text goes in only as text, so no name from a file can become markup.

/** @typedef {Record<string, string | number | boolean | null | ((event: any) => unknown)>} Attributes */

const SLICE_MS = 8;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {...Child} children
 */
export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {...Child} children
 */
export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} Made
 * @param {Made} element @param {Attributes} attributes @param {Child[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== null) element.setAttribute(name, String(value));
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * Replace an element's content. The keyboard's focus, and how far a part is scrolled, pass to
 * what has the same data-key.
 * @param {Element} element @param {() => Child[]} make
 */
export function refill(element, make) {
  const active = document.activeElement;
  const key = element.contains(active) && active?.getAttribute("data-key");
  const isText = active instanceof HTMLInputElement && active.type === "text";
  const caret = isText && [active.selectionStart, active.selectionEnd];
  const scrolled = [...element.querySelectorAll("div[data-key]")].flatMap((part) =>
    part.scrollTop ? { key: part.getAttribute("data-key"), top: part.scrollTop } : [],
  );
  const children = make();
  element.replaceChildren();
  filled(element, {}, children);
  for (const { key, top } of scrolled) keyed(element, key ?? "")?.scrollTo(0, top);
  if (key) focusOn(element, key, caret);
}

/** @param {Element} element @param {string} key */
function keyed(element, key) {
  return element.querySelector(`[data-key="${CSS.escape(key)}"]`);
}

/** @param {Element} element @param {string} key @param {(number | null)[] | false} caret */
export function focusOn(element, key, caret = false) {
  const control = keyed(element, key);
  if (!(control instanceof HTMLElement || control instanceof SVGElement)) return;
  control.focus({ preventScroll: true });
  if (control instanceof HTMLInputElement && caret) control.setSelectionRange(caret[0], caret[1]);
}

/** @param {string} text @param {(event: MouseEvent) => unknown} onclick @param {Attributes} attributes */
export function button(text, onclick, attributes = {}) {
  return html("button", { type: "button", "data-key": text, onclick, ...attributes }, text);
}

/**
 * A labelled drop-down list. An option is its value, or its value and its text.
 * @param {string} label @param {(string | string[])[]} options @param {string} chosen
 * @param {(value: string) => unknown} choose
 */
export function menu(label, options, chosen, choose = () => {}) {
  const items = options.map((option) => {
    const [value, text] = typeof option === "string" ? [option, option] : option;
    return html("option", { value, selected: value === chosen }, text);
  });
  const select = html("select", { "aria-label": label, "data-key": label }, ...items);
  select.addEventListener("change", () => choose(select.value));
  return select;
}

/** @param {string} text @param {Child} control */
export function field(text, control) {
  return html("label", { class: "field" }, html("span", {}, text), control);
}

/** @param {...Child} words */
export function hint(...words) {
  return html("p", { class: "hint" }, ...words);
}

/** @param {Child[]} header @param {HTMLElement[]} rows @param {string} kind */
export function table(header, rows, kind = "") {
  const head = html("tr", {}, ...header.map((text) => html("th", { scope: "col" }, text)));
  const whole = html("table", {}, html("thead", {}, head), html("tbody", {}, ...rows));
  return html("div", { class: `table ${kind}`, tabindex: 0 }, whole);
}

/**
 * Do slow work a slice at a time, for as long as it is wanted. The first slice is done at once.
 * @template Result
 * @param {Generator<unknown, Result>} work @param {(result: Result) => void} finish
 * @param {() => boolean} wanted
 */
export function inSlices(work, finish, wanted) {
  const until = performance.now() + SLICE_MS;
  let step = work.next();
  while (!step.done && performance.now() < until) step = work.next();
  if (step.done) finish(step.value);
  else setTimeout(() => wanted() && inSlices(work, finish, wanted));
}

/**
 * An element that fills itself when slow work ends. The work stops if it leaves the page first.
 * @param {Generator<unknown, Child[]>} work @param {boolean} waits Whether to let the page be
 * painted before any of it.
 */
export function later(work, waits = false) {
  const element = html("div", { "aria-busy": "true" }, hint("Working…"));
  const finish = (/** @type {Child[]} */ content) => {
    element.removeAttribute("aria-busy");
    refill(element, () => content);
  };
  const begin = () => inSlices(work, finish, () => element.isConnected);
  if (waits)
    requestAnimationFrame(() => setTimeout(() => element.isConnected && begin(), SLICE_MS));
  else begin();
  return element;
}

/** Setting a text lays it out again even if it is the same. @param {Element} element @param {string} words */
export function write(element, words) {
  if (element.textContent !== words) element.textContent = words;
}

/** Likewise, setting an attribute restyles. @param {Element} element @param {string} name @param {string | number} value */
export function assign(element, name, value) {
  if (element.getAttribute(name) !== String(value)) element.setAttribute(name, String(value));
}

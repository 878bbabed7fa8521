// The whole view: findings and search above, the graphs, and beside them the answer and the tabs.

import { edgesTab } from "../tabs/edges.js";
import { nextTab } from "../tabs/next.js";
import { nodeTab } from "../tabs/node.js";
import { pathsTab } from "../tabs/paths.js";
import { rowsTab } from "../tabs/rows.js";
import { stepsTab } from "../tabs/steps.js";
import { whyTab } from "../tabs/why.js";
import { answer, findings, question } from "./answer.js";
import { button, focusOn, hint, html, refill } from "./dom.js";
import { stage } from "./stage.js";
import { View } from "./view.js";

/**
 * Show a page in an element of the document.
 * @param {HTMLElement} root @param {Page} page
 * @param {{tabs?: Tab[], before?: Partial<View>}} options More tabs, and a view to carry on from.
 */
export function explore(root, page, { tabs: extra = [], before } = {}) {
  const questions = [whyTab, ...(page.rows ? [rowsTab] : []), nodeTab, nextTab, pathsTab, stepsTab];
  // The other questions take each table as fixed, and a policy changes with the evidence.
  const decides = page.models.some(({ variables }) => variables.some(({ role }) => role));
  const tabs = [...extra, ...(page.isBare ? [edgesTab] : decides ? [nodeTab] : questions)];
  const view = new View(page, redraw);
  const open = () => tabs.find(({ name }) => name === view.tab) ?? tabs[0];
  const graphs = stage(view, pick);
  const asking = question(view);
  const chips = html("div", { class: "findings" });
  const clear = button("Clear", () => view.set({ evidence: new Map() }));
  const unfold = button("", () => fold(chips.classList.contains("unfolded")), {
    "data-key": "all",
  });
  const answers = html("div", { "aria-live": "polite" });
  const tabList = html("div", { role: "tablist", onkeydown: turnTab });
  const panel = html("div", { role: "tabpanel", "data-key": "panel" });

  function redraw() {
    graphs.update(open());
    asking.value = view.asked;
    refill(chips, () => (page.isBare ? [hint("Press a node to see its edges.")] : findings(view)));
    clear.hidden = !view.evidence.size;
    unfold.hidden = view.evidence.size < 2;
    fold(unfold.hidden || !chips.classList.contains("unfolded"));
    refill(answers, () => answer(view));
    refill(tabList, () => tabs.map(tabButton));
    panel.setAttribute("aria-label", open().name);
    refill(panel, () => open().render(view));
  }

  /** One line cannot hold many findings. @param {boolean} folded */
  function fold(folded) {
    chips.classList.toggle("unfolded", !folded);
    unfold.textContent = `${view.evidence.size} findings ${folded ? "▾" : "▴"}`;
    unfold.setAttribute("aria-expanded", String(!folded));
  }

  /** @param {string} selected @param {boolean} typing Whether to move on to its controls. */
  function pick(selected, typing = false) {
    view.set({ selected, tab: open().followsSelection && !typing ? open().name : nodeTab.name });
    if (typing) focusOn(panel, "value");
  }

  /** @param {Tab} tab */
  function tabButton(tab) {
    const chosen = tab === open();
    const attributes = { role: "tab", "aria-selected": String(chosen), tabindex: chosen ? 0 : -1 };
    return button(tab.name, () => view.set({ tab: tab.name }), attributes);
  }

  /** @param {KeyboardEvent} event */
  function turnTab({ key }) {
    const by = Number(key === "ArrowRight") - Number(key === "ArrowLeft");
    if (!by) return;
    view.set({ tab: tabs[(tabs.indexOf(open()) + by + tabs.length) % tabs.length].name });
    focusOn(tabList, view.tab);
  }

  const finder = search(page, (name) => {
    pick(name);
    graphs.reveal();
  });
  const heading = html("label", { class: "question" }, html("span", {}, "Ask about"), asking);
  root.classList.add("explorer");
  root.replaceChildren(
    html(
      "header",
      {},
      page.title && html("h1", {}, page.title),
      clear,
      unfold,
      html("div", { class: "room" }, chips),
      finder,
    ),
    graphs.element,
    html(
      "aside",
      {},
      !page.isBare && html("section", { class: "answer" }, heading, answers),
      tabList,
      panel,
    ),
  );
  window.onhashchange = () => view.readAddress();
  view.tab = before?.tab ?? "";
  view.readAddress();
  view.set({
    selected: view.places.has(before?.selected ?? "") ? before?.selected : view.asked,
    focused: before?.focused ?? view.isLarge,
  });
  return { view, stage: graphs };
}

/** @param {Page} page @param {(name: string) => void} go */
function search({ nodes }, go) {
  const label = "Find a node";
  const input = html("input", {
    type: "search",
    list: "nodes",
    placeholder: label,
    "aria-label": label,
  });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const typed = input.value.trim().toLowerCase();
    const names = (/** @type {Place} */ { name, title }) =>
      [name, title].map((n) => n.toLowerCase());
    const found =
      nodes.find((node) => names(node).includes(typed)) ??
      nodes.find((node) => names(node).some((name) => name.includes(typed)));
    input.setCustomValidity(found ? "" : "No node has that in its name.");
    if (found && typed) go(found.name);
    else input.reportValidity();
  };
  input.addEventListener("keydown", (event) => event.key === "Enter" && submit(event));
  input.addEventListener("input", (event) => {
    input.setCustomValidity("");
    const fromList = !(event instanceof InputEvent) || event.inputType === "insertReplacementText";
    if (fromList && input.value) submit(event);
  });
  const options = nodes.map(({ title }) => html("option", { value: title }));
  return html("div", { role: "search" }, input, html("datalist", { id: "nodes" }, ...options));
}

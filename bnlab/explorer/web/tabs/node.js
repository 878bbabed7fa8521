// One node: setting it, its Markov blanket and its table.

import { asNumber, variableOf } from "../engine/evidence.js";
import { button, field, hint, html } from "../view/dom.js";
import { percent } from "../view/format.js";
import { chosenNetwork, modelHeading, networkMenu, nodeLink } from "./parts.js";
import { nodeSheet, showSheet } from "./tables.js";

/** @typedef {import("../view/view.js").View} View */

const MOST_BUTTONS = 300;

/** @type {Tab} */
export const nodeTab = {
  name: "Node",
  followsSelection: true,
  render(view) {
    const { selected } = view;
    const place = view.places.get(selected);
    const ask = button("Ask about it", () => view.set({ asked: selected }));
    return [
      html(
        "div",
        { class: "heading" },
        html("h2", {}, view.title(selected)),
        selected !== view.asked && ask,
      ),
      place?.title !== selected && hint(`Its name is ${selected}.`),
      place?.hidden && hint("It is hidden: no column holds it."),
      place?.comment && html("p", { class: "comment" }, place.comment),
      ...controls(view),
      ...view.page.models.flatMap((model) => inModel(view, model)),
    ];
  },
  marks(view, model) {
    const { selected } = view;
    const { parents, children, spouses } = view.graph(model).blanket(selected);
    const blanket = new Set([selected, ...parents, ...children, ...spouses]);
    return {
      node: (name) => (blanket.has(name) ? "" : "faded"),
      arc({ parent, child }) {
        if (parent === selected || child === selected) return "lit";
        return children.includes(child) ? "" : "faded";
      },
    };
  },
};

/** @param {View} view @returns {Child[]} */
function controls(view) {
  const { selected: name } = view;
  const variables = view.variables(name);
  const numeric = variables.some(({ states, cuts }) => !states || cuts);
  const number = view.page.models.findIndex((model) => variableOf(model, name)?.states);
  const discrete = variables.find(({ states }) => states);
  const shares = view.posteriors[number]?.get(name)?.shares;
  const buttons = (discrete?.labels ?? []).slice(0, MOST_BUTTONS).map((label, place) => {
    const variable = /** @type {Variable} */ (discrete);
    const attributes = {
      type: "button",
      title: variable.states?.[place] ?? null,
      "aria-pressed": String(view.stateOf(variable) === place),
      "data-key": place || numeric ? `state ${place}` : "value",
      onclick: () => view.toggle(variable, place),
    };
    const share = variables.length === 1 && shares && html("small", {}, percent(shares[place]));
    return html("button", attributes, label, share);
  });
  const typed = numeric || (discrete?.states?.length ?? 0) > MOST_BUTTONS;
  return [typed && valueField(view, name, numeric), html("div", { class: "choices" }, ...buttons)];
}

/** @param {View} view @param {string} name @param {boolean} numeric */
function valueField(view, name, numeric) {
  // The field that is being typed in is kept, with its caret and its half-typed number.
  const active = document.activeElement;
  const value = view.evidence.get(name) ?? "";
  if (active instanceof HTMLInputElement && active.name === `value of ${name}`) {
    if ((active.validity.valid ? active.value.trim() : "") === value) return field("Value", active);
  }
  const input = html("input", {
    name: `value of ${name}`,
    value: numeric && Number.isNaN(asNumber(value)) ? "" : value,
    placeholder: "not observed",
    autocomplete: "off",
    "data-key": "value",
  });
  input.addEventListener("input", () => {
    const text = input.value.trim();
    const wrong = numeric && text !== "" && Number.isNaN(asNumber(text));
    input.setCustomValidity(wrong ? "Type a number, with a point for decimals: 2.5" : "");
    view.observe(name, text && !wrong ? text : null);
  });
  input.addEventListener("keydown", ({ key }) => key === "Enter" && input.reportValidity());
  return field("Value", input);
}

/** @param {View} view @param {Model} model @returns {Child[]} */
function inModel(view, model) {
  const { selected } = view;
  const variable = variableOf(model, selected);
  if (!variable) return [modelHeading(view, model), hint("It does not use this node.")];
  const sheet = nodeSheet(model, chosenNetwork(view, model), selected);
  const observed = (sheet?.given ?? []).map((parent) => {
    const above = variableOf(model, parent);
    return above?.labels?.[view.stateOf(above)];
  });
  const applies = (/** @type {string[]} */ states) =>
    observed.some((state) => state !== undefined) &&
    states.every((state, axis) => state === (observed[axis] ?? state));
  const { parents, children, spouses } = view.graph(model).blanket(selected);
  const parts = Object.entries({
    Parents: parents,
    Children: children,
    "Their other parents": spouses,
  });
  const lines = parts.flatMap(([part, names]) =>
    names.length
      ? [html("dt", {}, part), html("dd", {}, ...names.map((n) => nodeLink(view, n)))]
      : [],
  );
  return [
    modelHeading(view, model),
    variable.unused && hint("It is unused, since it has only one bin or value."),
    variable.power !== 1 && hint(`Its factor is raised to the power ${variable.power.toFixed(2)}.`),
    variable.role === "decision" && hint("Each option's expected utility, with no evidence:"),
    networkMenu(view, model),
    sheet && showSheet(sheet, applies),
    html("h4", { title: "Given these, no other node says anything about it." }, "Markov blanket"),
    lines.length ? html("dl", {}, ...lines) : hint("It has no arcs."),
  ];
}

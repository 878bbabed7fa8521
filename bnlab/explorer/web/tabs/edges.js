// A graph with no probabilities: the selected node's edges, and what the picture means.

import { hint, html } from "../view/dom.js";
import { modelHeading } from "./parts.js";

/** @type {Tab} */
export const edgesTab = {
  name: "Edges",
  followsSelection: true,
  render(view) {
    const { selected } = view;
    const parts = view.page.models.flatMap((model) => {
      const own = model.arcs
        .filter(({ parent, child }) => parent === selected || child === selected)
        .toSorted((one, other) => other.width - one.width);
      return [
        modelHeading(view, model),
        ...own.map(({ tooltip }) => html("p", {}, tooltip)),
        !own.length && html("p", {}, "It is joined to no other node."),
        hint(model.notes.join(" ")),
      ];
    });
    return [html("h2", {}, view.title(selected)), ...parts];
  },
};

// What is worth observing next.

import { valueOfInformation } from "../engine/questions.js";
import { answers, meter } from "../view/answer.js";
import { hint, html, later } from "../view/dom.js";
import { modelHeading, nodeLink } from "./parts.js";

const MOST_SHOWN = 12;
const NOTHING = 1e-9;

/** @type {Tab} */
export const nextTab = {
  name: "Next",
  render: (view) => [
    html("h2", {}, `What would tell most about ${view.title(view.asked)}`),
    later(rank(view), view.isLarge),
  ],
};

/** @param {import("../view/view.js").View} view @returns {Generator<unknown, Child[]>} */
function* rank(view) {
  const found = answers(view).filter(({ states }) => states.length);
  if (!found.length)
    return [hint("This needs a node with states to ask about, and possible evidence.")];
  /** @type {Child[]} */
  const content = [];
  for (const { model } of found) {
    const values = yield* valueOfInformation(model, view.evidence, view.asked);
    const telling = values.filter(
      ({ name, nats }) => nats > NOTHING && !view.places.get(name)?.hidden,
    );
    const bars = telling.map(({ name, nats }) =>
      meter(nodeLink(view, name), nats < 5e-4 ? "<0.001" : nats.toFixed(3), nats / telling[0].nats),
    );
    const rest = bars.slice(MOST_SHOWN);
    content.push(
      modelHeading(view, model),
      ...bars.slice(0, MOST_SHOWN),
      rest.length > 0 && html("details", {}, html("summary", {}, `${rest.length} more`), ...rest),
      !bars.length && hint("Nothing left would move it."),
    );
  }
  const numeric = found.some(({ model }) => model.variables.some(({ states }) => !states));
  const method = numeric && " For a number it is approximate, being summed on a grid.";
  return [...content, hint("The information expected from each node, in nats.", method)];
}

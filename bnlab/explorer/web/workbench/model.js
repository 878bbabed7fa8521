// A fitted model's page: exploring it, alone or beside others, and putting it to use.

import { button, hint, html } from "../view/dom.js";
import { count } from "../view/format.js";
import { explorerOf } from "./looking.js";
import { dropdown, heading, predictMenu, saveMenu } from "./parts.js";

/** @param {Bench} bench @param {ModelItem} item @returns {Promise<Child[]>} */
export async function modelPage(bench, item) {
  const others = bench.items("model", "network").filter((m) => m !== item && m.file && !m.stale);
  const wanted = bench.work.views[item.id]?.beside ?? [];
  const beside = wanted.flatMap((id) => others.find((model) => model.id === id) ?? []);
  const putBeside = (/** @type {Item[]} */ models) => () => {
    bench.isBehind = true;
    bench.look(item.id, { beside: models.map(({ id }) => id) });
  };
  /** @type {Shown} */
  const { page, problem } = await bench.ask("/shown", {
    item: [item, ...beside].map(({ id }) => id),
  });
  /** @type {Entry[]} */
  const offers = others.map((model) =>
    beside.includes(model)
      ? [`✓ ${model.name}, ${model.origin}`, putBeside(beside.filter((other) => other !== model))]
      : [`${model.name}, ${model.origin}`, putBeside([...beside, model])],
  );
  const head = heading(
    bench,
    item,
    ...predictMenu(bench, item),
    (page || beside.length > 0) && dropdown("Side by side", offers),
    page &&
      item.is_network &&
      button("Edit a copy", () => bench.act("edit_a_copy", { item: item.id })),
    saveMenu(bench, item, page ? [item, ...beside] : []),
  );
  if (page) return [head, explorerOf(bench, item, page).element];
  const reads = `It predicts ${item.target} from ${count(item.attributes.length, "column")}.`;
  const next = beside.length
    ? button("Show it alone", putBeside([]))
    : hint("Choose Predict to apply it to rows, and to see its reasons for each.");
  return [
    head,
    html(
      "div",
      { class: "empty" },
      html("h1", {}, "Ready to predict"),
      html("p", {}, reads),
      next,
      hint(problem),
    ),
  ];
}

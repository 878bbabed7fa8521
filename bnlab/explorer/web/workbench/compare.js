// Comparing models by cross-validation, reading the report, and taking a model from it.

import { button, field, hint, html, menu } from "../view/dom.js";
import { dropdown, heading } from "./parts.js";
import { address } from "./server.js";

const choices = { folds: "10", metric: "accuracy" };
const ticked = new Set(["majority", "nb", "nb:numeric=mdl,smoothing=auto", "tan", "kdb"]);
const ROWS = "with rows";

/** @param {Bench} bench @param {TableItem} table @returns {Child[]} */
export function comparingPage(bench, table) {
  const { models, rivals, metrics } = bench.work;
  const networks = bench
    .items("network")
    .filter(({ sources, stale, target }) => sources.includes(table.id) && !stale && target);
  const box = (/** @type {string[]} */ [name, words]) => {
    const onchange = () => ticked.delete(name) || ticked.add(name);
    return html(
      "label",
      {},
      html("input", { type: "checkbox", checked: ticked.has(name), onchange }),
      words,
    );
  };
  const group = (/** @type {string} */ title, /** @type {string[][]} */ entries) =>
    entries.length > 0 &&
    html("fieldset", { class: "ticks" }, html("legend", {}, title), ...entries.map(box));
  const choice = (
    /** @type {string} */ label,
    /** @type {"folds" | "metric"} */ key,
    /** @type {string[]} */ names,
  ) => {
    const options = names.map((name) => [name, name.replace("_", " ")]);
    return field(
      label,
      menu(label, options, choices[key], (value) => Object.assign(choices, { [key]: value })),
    );
  };
  const compare = () =>
    bench.act("compare_models", {
      table: table.id,
      specs: models.map(([spec]) => spec).filter((spec) => ticked.has(spec)),
      networks: networks.map(({ id }) => id).filter((id) => ticked.has(id)),
      folds: Number(choices.folds),
      metric: choices.metric,
      include_rows: ticked.has(ROWS),
    });
  return [
    html(
      "div",
      { class: "paper" },
      html("h1", {}, `Which model predicts ${table.target} best?`),
      hint(`Each is fitted on most of the rows of ${table.name} and scored on the rest, in turn.`),
      group(
        "Your networks",
        networks.map(({ id, name }) => [id, name]),
      ),
      group(
        "Bayesian networks",
        models.filter(([spec]) => !rivals.includes(spec)),
      ),
      group(
        "Others",
        models.filter(([spec]) => rivals.includes(spec)),
      ),
      group("The report", [[ROWS, "Put in it rows on which the models disagree"]]),
      html(
        "div",
        { class: "heading last" },
        choice("Folds", "folds", ["2", "3", "5", "10"]),
        choice("Judge by", "metric", metrics),
        button("Compare them", compare, { class: "primary" }),
      ),
    ),
  ];
}

/** @param {Bench} bench @param {ComparisonItem} item @returns {Child[]} */
export function comparisonPage(bench, item) {
  const { specs, scores, advised } = item;
  const [table, ...networks] = item.sources;
  const use = (/** @type {number} */ place) => () =>
    place < specs.length
      ? bench.act("fit", { table, spec: specs[place] })
      : bench.go(networks[place - specs.length]);
  /** @type {Entry[]} */
  const others = scores.map(
    ([name, score], place) => place !== advised && [`${name}: ${score}`, use(place)],
  );
  const takers = [
    button(`Use ${scores[advised][0]}`, use(advised), {
      class: "primary",
      title: "The model that the verdict advises",
    }),
    dropdown("Use another", others),
  ];
  const save = button("Save the report", () => bench.save([item.id], "html"));
  const src = address("/report", { item: item.id, version: item.version });
  return [
    heading(bench, item, ...(table ? takers : []), save),
    html("iframe", { title: "The report", src }),
  ];
}

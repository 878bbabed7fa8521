// The page of a table's predictions: each row's class, probability and reasons.

import { pull } from "../tabs/why.js";
import { meter } from "../view/answer.js";
import { button, field, hint, html, menu, refill, table } from "../view/dom.js";
import { count, percent, signed } from "../view/format.js";
import { heading } from "./parts.js";

const ROWS_A_PAGE = 100;
const MOST_CLASSES = 8;

const looking = { version: "", order: "", start: 0 };

/** @param {Bench} bench @param {PredictionsItem} item @returns {Promise<Child[]>} */
export async function predictionsPage(bench, item) {
  const { classes, counts, columns, labelled, version } = item;
  if (looking.version !== version) Object.assign(looking, { version, order: "", start: 0 });
  const { order, start } = looking;
  /** @type {Predicted[]} */
  const rows = await bench.ask("/predicted", { item: item.id, order, start });
  const total = counts.reduce((a, b) => a + b);
  const turn = (/** @type {Partial<typeof looking>} */ to) =>
    bench.inTurn(async () => Object.assign(looking, to));
  const orders = [
    ["", "As in the file"],
    ["unsure", "Least sure first"],
    ...(labelled ? [["mistakes", "Mistakes first"]] : []),
    ...classes.slice(0, 50).map((label, code) => [`class ${code}`, `Most likely ${label} first`]),
  ];
  const controls = html(
    "div",
    { class: "heading" },
    field(
      "Order",
      menu("Order", orders, order, (chosen) => turn({ order: chosen, start: 0 })),
    ),
    html(
      "span",
      { class: "hint" },
      `${start + 1} to ${start + rows.length} of ${count(total, "row")}`,
    ),
    button("←", () => turn({ start: start - ROWS_A_PAGE }), {
      disabled: !start,
      "aria-label": "Earlier rows",
    }),
    button("→", () => turn({ start: start + ROWS_A_PAGE }), {
      disabled: start + rows.length >= total,
      "aria-label": "Later rows",
    }),
  );
  const detail = html("aside", { "aria-label": "The reasons" });
  const choose = (/** @type {number} */ place) => {
    for (const [at, line] of lines.entries()) line.classList.toggle("applies", at === place);
    refill(detail, () => reasons(item, rows[place]));
  };
  const lines = rows.map((row, place) => line(item, row, () => choose(place)));
  choose(0);
  const save = button("Download (.csv)", () => bench.save([item.id], "csv"), {
    class: "primary",
  });
  const listing = table(
    ["Row", `Predicted ${item.target}`, "Probability", "Main reason", ...columns],
    lines,
    "numbers",
  );
  return [
    heading(bench, item, save),
    html(
      "div",
      { class: "predicted" },
      html("section", {}, summary(bench, item, total), controls, listing),
      detail,
    ),
  ];
}

/** @param {Bench} bench @param {PredictionsItem} item @param {number} total */
function summary(bench, { classes, counts, labelled, right, sources }, total) {
  const commonest = [...counts.keys()]
    .sort((a, b) => counts[b] - counts[a])
    .filter((code) => counts[code]);
  const meters = commonest
    .slice(0, MOST_CLASSES)
    .map((code) => meter(classes[code], counts[code].toLocaleString("en"), counts[code] / total));
  const more = commonest.length - meters.length;
  const isTraining = bench.item(sources[0])?.sources.includes(sources[1]);
  return html(
    "div",
    {},
    html("div", { class: "tally" }, ...meters, more > 0 && html("small", {}, `and ${more} more`)),
    labelled > 0 &&
      hint(
        `${right.toLocaleString("en")} of ${count(labelled, "prediction")} (${percent(right / labelled)}) match the class in the file.`,
        isTraining && " The model was fitted on these rows, so that flatters it.",
      ),
  );
}

/** @param {PredictionsItem} item @param {Predicted} row @param {() => void} onclick */
function line({ classes }, { number, best, truth, chances, reasons, cells }, onclick) {
  const isWrong = truth >= 0 && truth !== best;
  return html(
    "tr",
    { onclick },
    html(
      "th",
      { scope: "row" },
      button(String(number), () => {}, { class: "link" }),
    ),
    html("td", { class: isWrong && "wrong" }, html("b", {}, isWrong && "✗ ", classes[best])),
    html("td", {}, meter("", percent(chances[best]), chances[best])),
    html("td", {}, reasons[0] || "the prior"),
    ...cells.map((cell) => html("td", { class: "hint" }, cell ?? "")),
  );
}

/** @param {PredictionsItem} item @param {Predicted} row @returns {Child[]} */
function reasons({ classes }, { number, best, rival, chances, findings: said, weights }) {
  const likeliest = [...chances.keys()]
    .sort((a, b) => chances[b] - chances[a])
    .slice(0, MOST_CLASSES);
  const [prior, ...findings] = weights.map((nats, place) => ({
    words: said[place - 1] ?? "Prior",
    nats: Math.abs(nats) < 1e300 ? nats : nats * Infinity,
  }));
  findings.sort((one, other) => Math.abs(other.nats) - Math.abs(one.nats));
  const sizes = [prior, ...findings].map(({ nats }) => Math.abs(nats)).filter(Number.isFinite);
  const total = findings.reduce((sum, { nats }) => sum + nats, prior.nats);
  const lines = [prior, ...findings].map(({ words, nats }) =>
    html("tr", {}, html("th", { scope: "row" }, words), pull(nats, Math.max(1e-9, ...sizes))),
  );
  const sum = html(
    "tr",
    { class: "total" },
    html("th", { scope: "row" }, "In all"),
    html("td", {}, signed(total)),
  );
  return [
    html("h2", {}, `Row ${number}: ${classes[best]}`),
    ...likeliest.map((code) =>
      meter(classes[code], percent(chances[code]), chances[code], code === best),
    ),
    html("h3", {}, `Why not ${classes[rival]}`),
    table(["", "Log-odds"], [...lines, sum], "parts"),
    hint(`In nats: + speaks for ${classes[best]}, and − for ${classes[rival]}.`),
  ];
}

// Saving models, pictures and pages, and the Python that repeats the work.

import { button, hint, html, table } from "../view/dom.js";
import { wordsFor, YOURS } from "./names.js";
import { request, saveAs } from "./server.js";

const MODELS = { json: "bnlab", bif: "BIF", xdsl: "GeNIe", net: "Hugin", xml: "Weka" };
const PICTURES = { svg: "SVG", png: "PNG", pdf: "PDF" };

/** @type {Section} */
export const saveSection = {
  name: "Save",
  advice: () => "The work lasts until the workbench is stopped, so save what you want to keep.",
  render(bench) {
    const { shown, shownTable, madeOfRows, draft, compared, script } = bench.work;
    /** @param {string} path @param {Record<string, string>} query @param {string} name */
    const fetchAs = (path, query, name) => () =>
      request(path, query)
        .then(async (response) => {
          saveAs(await response.blob(), name);
          bench.tell("", JSON.parse(response.headers.get("X-Notices") ?? "[]"));
        })
        .catch(bench.tell);
    /** @param {string} model @param {Record<string, string>} formats */
    const buttons = (model, formats, extra = {}) =>
      Object.entries(formats).map(([format, words]) => {
        const stem = model.replace(/^.*[\\/]|\..*$/g, "") || "models";
        const save = fetchAs("/download", { model, format, ...extra }, `${stem}.${format}`);
        return button(words, save, { "aria-label": `Save ${model || "all"} as ${words}` });
      });
    const cell = (/** @type {Child[]} */ content) =>
      html("td", {}, html("div", { class: "choices" }, ...content));
    const line = (/** @type {string} */ model) => {
      const needsRows = model ? madeOfRows.includes(model) : madeOfRows.length > 0;
      const files = needsRows
        ? buttons(model, { json: "bnlab, with rows" }, { rows: "" })
        : buttons(model, MODELS);
      return html(
        "tr",
        {},
        html("th", { scope: "row" }, wordsFor(model) || "Side by side"),
        cell(model ? files : []),
        cell(buttons(model, PICTURES)),
        cell([
          ...(needsRows ? [] : buttons(model, { html: "Page" })),
          ...(needsRows || (!model && shownTable !== null)
            ? buttons(model, { html: "Page with rows" }, { rows: "" })
            : []),
        ]),
      );
    };
    const names = [
      ...new Set([...(draft ? [YOURS] : []), ...shown]),
      ...(shown.length > 1 ? [""] : []),
    ];
    const copy = button("Copy", () =>
      navigator.clipboard.writeText(script).then(() => copy.replaceChildren("Copied"), bench.tell),
    );
    return [
      html(
        "div",
        { class: "sheet" },
        html("h1", {}, "Save"),
        names.length > 0 && table(["", "Model", "Picture", "To send"], names.map(line)),
        hint(
          "A page is one file that works offline. It holds rows of your table only if you ask for them.",
        ),
        compared &&
          button(`Save the report on ${compared.table}`, fetchAs("/report", {}, "report.html")),
        html(
          "div",
          { class: "heading" },
          html("h2", {}, "The Python that repeats this work"),
          copy,
        ),
        html("pre", { tabindex: 0 }, script),
      ),
    ];
  },
};

// Numbers as people type and paste them.

import { asNumber } from "../engine/evidence.js";

/**
 * 0.3, 0,3, 30% and 3/10 are all one number. Anything else is refused, with the reason.
 * @param {string} text @param {boolean} mayBeLarge Whether 1,000 could mean a thousand.
 */
export function typedNumber(text, mayBeLarge) {
  const bare = text.trim().replaceAll("−", "-");
  if (mayBeLarge && /^[-+]?[1-9]\d{0,2},\d{3}$/.test(bare)) {
    throw new Error(
      `“${bare}” could be ${bare.replace(",", ".")} or ${bare.replace(",", "")}. Type either.`,
    );
  }
  const [above, below = "1", ...more] = bare
    .replace(/\s*%$/, "")
    .split("/")
    .map((part) => part.replace(",", "."));
  const ratio = more.length ? NaN : asNumber(above) / asNumber(below);
  if (!Number.isFinite(ratio))
    throw new Error(`“${bare}” is no number. Type one such as 0.3, 30% or 1/3.`);
  // Dividing by 100 would turn 0.7% into 0.006999999999999999.
  return bare.endsWith("%") ? Number((ratio / 100).toPrecision(15)) : ratio;
}

/** The cells of a block from a spreadsheet, or of plain text. @param {string} text */
export function pastedCells(text) {
  const lines = text.split(/\r\n|\r|\n/).filter((line) => line.trim());
  if (text.includes("\t")) return lines.map((line) => line.split("\t"));
  const commasPart = text.includes(".") || /,[^,\s;]*,/.test(text);
  return lines.map((line) =>
    line
      .replace(/\s+%/g, "%")
      .trim()
      .split(commasPart ? /[\s,;]+/ : /,?\s+|;\s*/),
  );
}

// Numbers and names as people read them.

import { moments } from "../engine/numbers.js";

/** It reads 0% or 100% only if it is that, but for rounding. @param {number} share */
export function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share >= 0.9995) return share < 1 - 1e-14 ? ">99.9%" : "100%";
  return share ? `${(100 * share).toFixed(1)}%` : "0%";
}

/** @param {number} value */
export function figure(value, digits = 4) {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size && (size < 1e-4 || size >= 1e9) ? rounded.toExponential() : String(rounded);
}

/** An expected utility. Rounding error is not shown. @param {number} value */
export function worth(value) {
  return Number.isNaN(value) ? "–" : figure(Math.abs(value) < 1e-12 ? 0 : value, 5);
}

/** From its natural logarithm, so that it does not underflow. @param {number} log */
export function chance(log) {
  if (Math.abs(log) < 9 || log === -Infinity) return figure(Math.exp(log), 3);
  const power = Math.floor(log / Math.LN10 + 0.002);
  return `${Math.exp(log - power * Math.LN10).toFixed(1)}e${power}`.replace("-", "−");
}

/** @param {number} value */
export function signed(value, digits = 2) {
  if (Number.isNaN(value)) return "–";
  const size = Number.isFinite(value) ? Math.abs(value).toFixed(digits) : "∞";
  return Number(size) === 0 ? size : `${value > 0 ? "+" : "−"}${size}`;
}

/** @param {Component[]} mixture */
export function spread(mixture) {
  const { mean, deviation } = moments(mixture);
  return deviation ? `${figure(mean)} ± ${figure(deviation, 3)}` : `= ${mean}`;
}

/** @param {number} number @param {string} thing */
export function count(number, thing) {
  return `${number.toLocaleString("en")} ${thing}${number === 1 ? "" : "s"}`;
}

/** The middle goes, since long names tend to differ at their ends. @param {string} text */
export function shortened(text, most = 18) {
  const letters = [...text];
  if (letters.length <= most) return text;
  return `${letters.slice(0, most / 2).join("")}…${letters.slice(1 - most / 2).join("")}`;
}

/** As a narrow column's heading, which can wrap only between words. @param {string} name @param {number} _place @param {unknown[]} all */
export function heading(name, _place, all) {
  const short = all.length > 3 && /\((\w+)\)$/.exec(name);
  return short ? short[1] : name.replace(/[^\s-]{13,}/gu, (word) => shortened(word, 12));
}

/** The place of the largest. Rounding error breaks no tie. @param {number[]} values */
export function likeliest(values) {
  return values.reduce((best, value, place) => (value > values[best] + 1e-12 ? place : best), 0);
}

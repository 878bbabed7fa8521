// Softmax nodes, with the Gaussian nodes above them integrated out. bnlab/statistics/tilts.py says
// why an even grid round the mode is enough.

import { logSum } from "./factor.js";
import { addScaled, dot } from "./vectors.js";

const RADIUS = 6.75;
const WIDEST_STEP = [1, 0.15, 0.35]; // By dimension. These keep a drawn density smooth.
const BINS = 32;
const SHRINK = 0.95;

/**
 * One score of a softmax, measured from that of its state: offset + loading · noise.
 * @typedef {{offset: number, loading: Float64Array}} Score
 */

/**
 * The log probability of the softmax nodes' states, and each Gaussian node's posterior given them.
 * @param {Softmax[]} softmaxes @param {Map<number, number>} states
 * @param {number[]} means @param {Float64Array[]} loadings
 * @param {number} mostPoints Past this, evenly spread draws stand in for the grid.
 */
export function tilt(softmaxes, states, means, loadings, mostPoints) {
  const whole = softmaxes.map((node) => scoresOf(node, states, means, loadings));
  const basis = basisOf(whole.flat().map(({ loading }) => loading));
  const along = (/** @type {Float64Array} */ vector) =>
    Float64Array.from(basis, (axis) => dot(axis, vector));
  const scores = whole.map((own) => own.map((one) => ({ ...one, loading: along(one.loading) })));
  const logDensity = (/** @type {Float64Array} */ z) =>
    scores.reduce(
      (sum, own) => sum - logSum(own.map(({ offset, loading }) => offset + dot(loading, z))),
      -(dot(z, z) + z.length * Math.log(2 * Math.PI)) / 2,
    );
  const steps = basis.map((_, axis) => {
    const ranges = scores.map((own) => span(own.map(({ loading }) => loading[axis])));
    const step = 1 / Math.sqrt(1.1 + 0.75 * Math.hypot(...ranges) ** 2);
    return Math.min(step, WIDEST_STEP[basis.length] ?? 1);
  });
  const mode = modeOf(logDensity, basis.length);
  const fits = steps.reduce((count, step) => (count * 2 * RADIUS) / step, 1) <= mostPoints;
  const points = fits ? grid(steps) : draws(basis.length, mostPoints);
  for (const { z } of points) addScaled(z, mode, 1);
  const logs = points.map(({ z, logWeight }) => logWeight + logDensity(z));
  const logMass = logSum(logs);
  const shares = logs.map((log) => Math.exp(log - logMass));
  const mixtures = loadings.map((loading, place) => {
    const own = along(loading);
    const values = points.map(({ z }) => means[place] + dot(own, z));
    return smoothed(values, shares, dot(own, own), dot(loading, loading));
  });
  return { logMass, mixtures };
}

/**
 * @param {Softmax} node @param {Map<number, number>} states
 * @param {number[]} means @param {Float64Array[]} loadings
 * @returns {Score[]}
 */
function scoresOf(node, states, means, loadings) {
  const chosen = states.get(node.variable) ?? 0;
  return node.intercept.map((_, state) => {
    const gap = (/** @type {number[]} */ byState) => byState[state] - byState[chosen];
    const loading = new Float64Array(loadings.length);
    let offset = gap(node.intercept);
    node.inputs.forEach((input, slot) => {
      offset += gap(node.slopes[slot]) * means[input];
      addScaled(loading, loadings[input], gap(node.slopes[slot]));
    });
    node.scope.forEach((parent, slot) => {
      offset += gap(node.effects[slot][states.get(parent) ?? 0]);
    });
    return { offset, loading };
  });
}

/** Unit vectors at right angles that span these, the longest first. @param {Float64Array[]} all */
function basisOf(all) {
  const [left, basis] = [all.map((vector) => vector.slice()), /** @type {Float64Array[]} */ ([])];
  for (;;) {
    const longest = left.reduce((one, other) => (dot(other, other) > dot(one, one) ? other : one));
    const length = Math.sqrt(dot(longest, longest));
    if (!(length > 1e-7) || basis.length === longest.length) return basis;
    const axis = longest.map((value) => value / length);
    for (const vector of left) addScaled(vector, axis, -dot(vector, axis));
    basis.push(axis);
  }
}

/**
 * Near enough, by steps along each axis that grow while they gain and shrink when they do not.
 * @param {(z: Float64Array) => number} logDensity @param {number} size
 */
function modeOf(logDensity, size) {
  const z = new Float64Array(size);
  let best = logDensity(z);
  for (let step = 1, turn = 0; step > 0.02 && turn < 200; turn++) {
    const before = best;
    for (let move = 0; move < 2 * size; move++) {
      const change = move % 2 ? step : -step;
      z[move >> 1] += change;
      const found = logDensity(z);
      if (found > best) best = found;
      else z[move >> 1] -= change;
    }
    step *= best > before ? 1.5 : 0.5;
  }
  return z;
}

/** The points of an even grid that are within the radius. @param {number[]} steps */
function grid(steps) {
  let points = [new Float64Array(steps.length)];
  steps.forEach((step, axis) => {
    points = points.flatMap((z) => {
      const most = Math.floor(Math.sqrt(Math.max(RADIUS ** 2 - dot(z, z), 0)) / step);
      return Array.from({ length: 2 * most + 1 }, (_, at) =>
        z.map((value, own) => (own === axis ? (at - most) * step : value)),
      );
    });
  });
  const logWeight = steps.reduce((sum, step) => sum + Math.log(step), 0);
  return points.map((z) => ({ z, logWeight }));
}

/** Standard Gaussian points from a lattice, by Box and Muller. @param {number} size @param {number} n */
function draws(size, n) {
  const roots = /** @type {number[]} */ ([]);
  for (let whole = 2; roots.length <= size; whole++) {
    if (roots.every((root) => whole % Math.round(root ** 2))) roots.push(Math.sqrt(whole));
  }
  return Array.from({ length: n }, (_, point) => {
    const level = (/** @type {number} */ axis) => (0.5 + point * roots[axis]) % 1;
    const z = Float64Array.from({ length: size }, (_, axis) => {
      const angle = 2 * Math.PI * level(axis | 1) + ((axis & 1) * Math.PI) / 2;
      return Math.sqrt(-2 * Math.log(level(axis & ~1))) * Math.cos(angle);
    });
    return { z, logWeight: (dot(z, z) + size * Math.log(2 * Math.PI)) / 2 - Math.log(n) };
  });
}

/**
 * A few Gaussians with the mean and variance of the points, and of the noise that they leave out.
 * @param {number[]} values @param {number[]} shares
 * @param {number} tilted The part of the variance before the tilt that the points stand for.
 * @param {number} variance
 * @returns {Component[]}
 */
function smoothed(values, shares, tilted, variance) {
  const mean = values.reduce((sum, value, at) => sum + shares[at] * (value - values[0]), values[0]);
  const spread = values.reduce((sum, value, at) => sum + shares[at] * (value - mean) ** 2, 0);
  const rest = Math.max(variance - tilted, 0);
  if (spread <= rest / 100) return [{ weight: 1, mean, deviation: Math.sqrt(spread + rest) }];
  const bins = Array.from({ length: BINS }, () => ({ weight: 0, sum: 0 }));
  values.forEach((value, at) => {
    const place = Math.floor(BINS * (0.5 + (value - mean) / Math.sqrt(spread) / 8));
    const bin = bins[Math.min(Math.max(place, 0), BINS - 1)];
    bin.weight += shares[at];
    bin.sum += shares[at] * SHRINK * (value - mean);
  });
  const used = bins.filter(({ weight }) => weight > 1e-100);
  const between = used.reduce((total, { weight, sum }) => total + sum ** 2 / weight, 0);
  const deviation = Math.sqrt(spread - between + rest);
  return used.map(({ weight, sum }) => ({ weight, mean: mean + sum / weight, deviation }));
}

/** @param {number[]} values */
function span(values) {
  return Math.max(...values) - Math.min(...values);
}

// Numeric nodes. Elimination sees a block of them as one factor over their discrete parents
// and their softmax children.

import { cellOf, cells, statesAt } from "./factor.js";
import { tilt } from "./softmax.js";
import { addScaled, dot } from "./vectors.js";

const LOG_TAU = Math.log(2 * Math.PI);

/** @typedef {{logDensity: number, mixtures: Component[][]}} Conditioned A mixture for each node. */

/**
 * The block's factor, and for each of its cells the posterior of each node.
 * @param {Block} block @param {number[]} sizes @param {Map<number, number>} observed
 * @param {Map<string, number>} numbers
 */
export function conditionBlock(
  { scope: parents, nodes, softmaxes, points },
  sizes,
  observed,
  numbers,
) {
  const scope = parents.filter((variable) => !observed.has(variable));
  const states = new Map(observed);
  const byCell = Array.from({ length: cells(scope, sizes) }, (_, cell) => {
    for (const [axis, state] of statesAt(scope, sizes, cell).entries()) {
      states.set(scope[axis], state);
    }
    const lines = nodes.map((node) => cellOf(node.scope, sizes, states));
    if (nodes[0].form === "kernel") {
      return conditionKernel(nodes[0], lines[0], numbers.get(nodes[0].name));
    }
    const gaussians = /** @type {Gaussian[]} */ (nodes);
    const { logDensity, means, loadings } = conditionGaussians(gaussians, lines, numbers);
    if (softmaxes.length) {
      const share = Math.floor((points * cells(parents, sizes)) / cells(scope, sizes));
      const { logMass, mixtures } = tilt(softmaxes, states, means, loadings, share);
      return { logDensity: logDensity + logMass, mixtures };
    }
    const mixtures = loadings.map((own, place) => [
      { weight: 1, mean: means[place], deviation: Math.sqrt(dot(own, own)) },
    ]);
    return { logDensity, mixtures };
  });
  const values = Float64Array.from(byCell, (found) => found.logDensity);
  return { factor: { scope, values }, mixtures: byCell.map((found) => found.mixtures) };
}

/**
 * Each node is its mean plus a loading on each node's own noise. An observation takes its
 * direction out of the other loadings, which is more exact than updating a covariance.
 * @param {Gaussian[]} nodes @param {number[]} lines @param {Map<string, number>} numbers
 */
function conditionGaussians(nodes, lines, numbers) {
  const means = nodes.map((node, place) => node.intercept[lines[place]]);
  const loadings = nodes.map(() => new Float64Array(nodes.length));
  let logDensity = 0;
  nodes.forEach((node, place) => {
    const own = loadings[place];
    own[place] = Math.sqrt(node.variance[lines[place]]);
    node.inputs.forEach((input, slot) => {
      const slope = node.slopes[lines[place]][slot];
      means[place] += slope * means[input];
      addScaled(own, loadings[input], slope);
    });
    const value = numbers.get(node.name);
    if (value === undefined) return;
    const variance = dot(own, own);
    const surprise = value - means[place];
    // A number that an intervention set has one value, as a state would.
    if (variance === 0) {
      logDensity += surprise === 0 ? 0 : -Infinity;
      return;
    }
    logDensity -= (LOG_TAU + Math.log(variance) + surprise ** 2 / variance) / 2;
    for (let earlier = 0; earlier < place; earlier++) {
      const gain = dot(loadings[earlier], own) / variance;
      means[earlier] += gain * surprise;
      addScaled(loadings[earlier], own, -gain);
    }
    means[place] = value;
    own.fill(0);
  });
  return { logDensity, means, loadings };
}

/**
 * The log density is interpolated between knots, as the model's own is.
 * @param {Kernel} node @param {number} line @param {number | undefined} value
 * @returns {Conditioned}
 */
function conditionKernel(node, line, value) {
  const deviation = node.bandwidth[line];
  if (value === undefined) {
    const all = node.centres.map((mean, at) => ({
      weight: node.weights[line][at],
      mean,
      deviation,
    }));
    return { logDensity: 0, mixtures: [all.filter(({ weight }) => weight > 0)] };
  }
  const [knots, heights] = [node.knots[line], node.heights[line]];
  const within = Math.min(Math.max(value, knots[0]), knots[knots.length - 1]);
  const next = knots.findIndex((knot, place) => place > 0 && knot >= within);
  const share = (within - knots[next - 1]) / (knots[next] - knots[next - 1]);
  const height = heights[next - 1] + share * (heights[next] - heights[next - 1]);
  const beyond = Math.abs(value - within) / deviation;
  return {
    logDensity: height - beyond * (node.reach + beyond / 2),
    mixtures: [[{ weight: 1, mean: value, deviation: 0 }]],
  };
}

/** @param {Component[]} mixture */
export function moments(mixture) {
  const origin = mixture[0].mean;
  const mean = mixture.reduce((sum, part) => sum + part.weight * (part.mean - origin), origin);
  const variance = mixture.reduce(
    (sum, part) => sum + part.weight * (part.deviation ** 2 + (part.mean - mean) ** 2),
    0,
  );
  return { mean, deviation: Math.sqrt(variance) };
}

/** @param {Component[]} mixture @param {number} value */
export function density(mixture, value) {
  let sum = 0;
  for (const { weight, mean, deviation } of mixture) {
    sum += (weight * Math.exp(-(LOG_TAU + ((value - mean) / deviation) ** 2) / 2)) / deviation;
  }
  return sum;
}

// Carrying out an order of elimination that Python planned.

import { marginals, multiply, sumOutLast } from "./factor.js";

/**
 * One step multiplies its inputs over `scope` and sums `variable` out. Inputs are numbers of
 * factors: first the given ones, then the one that each step leaves.
 * @typedef {{variable: number, inputs: number[], scope: number[], leaves: number[]}} Step
 */

/**
 * The steps that an order makes of some factors, and the factors that no step takes.
 * @param {number[][]} scopes @param {number[]} order
 */
export function schedule(scopes, order) {
  const turn = new Map(order.map((variable, place) => [variable, place]));
  /** @type {number[][]} The last bucket holds what is left over. */
  const buckets = Array.from({ length: order.length + 1 }, () => []);
  /** @type {number[][]} */
  const all = [];
  const put = (/** @type {number[]} */ scope) => {
    const first = Math.min(order.length, ...scope.map((v) => turn.get(v) ?? order.length));
    buckets[first].push(all.push(scope) - 1);
  };
  scopes.forEach(put);
  /** @type {Step[]} */
  const steps = [];
  order.forEach((variable, place) => {
    const inputs = buckets[place];
    if (!inputs.length) return;
    const leaves = [...new Set(inputs.flatMap((input) => all[input]))].filter(
      (v) => v !== variable,
    );
    steps.push({ variable, inputs, scope: [...leaves, variable], leaves });
    put(leaves);
  });
  return { steps, remaining: buckets[order.length] };
}

/**
 * `all` has the given factors, and then the one that each step leaves. A step's conditional is the
 * probability of its variable given the rest of its scope.
 * @param {Factor[]} factors @param {Step[]} steps @param {number[]} sizes
 */
export function carryOut(factors, steps, sizes) {
  const all = [...factors];
  const conditionals = steps.map(({ inputs, scope }) => {
    const taken = inputs.map((input) => all[input]);
    const product = multiply(taken, scope, sizes);
    all.push(sumOutLast(product, sizes));
    return product;
  });
  return { all, conditionals };
}

/**
 * Sum every variable out.
 * @param {Factor[]} factors @param {number[]} order @param {number[]} sizes
 */
export function eliminate(factors, order, sizes) {
  const scopes = factors.map((factor) => factor.scope);
  const { steps, remaining } = schedule(scopes, order);
  const { all, conditionals } = carryOut(factors, steps, sizes);
  const logTotal = remaining.reduce((sum, left) => sum + all[left].values[0], 0);
  return { steps, all, conditionals, logTotal };
}

/**
 * Go back over an elimination by the chain rule, for the posterior of each variable and of the
 * first `nWanted` factors' scopes. These are probabilities, so they need no logarithms.
 * @param {ReturnType<typeof eliminate>} done @param {number} nWanted @param {number[]} sizes
 */
export function spreadBack({ steps, all, conditionals }, nWanted, sizes) {
  const nGiven = all.length - steps.length;
  /** @type {Map<number, number[]>} */
  const posteriors = new Map();
  /** @type {Map<Factor, Float64Array>} The posterior of a factor's scope, unless that is empty. */
  const beliefs = new Map();
  const belief = (/** @type {Factor} */ factor) => beliefs.get(factor) ?? Float64Array.of(1);
  for (let place = steps.length - 1; place >= 0; place--) {
    const { variable, inputs } = steps[place];
    const joint = conditionals[place];
    posteriors.set(variable, weighRows(joint.values, belief(all[nGiven + place])));
    const wanted = inputs.flatMap((input) =>
      input < nWanted || input >= nGiven ? all[input] : [],
    );
    marginals(joint, wanted, sizes, beliefs);
  }
  return { marginals: posteriors, families: all.slice(0, nWanted).map(belief) };
}

/**
 * Turn a conditional into a joint, and give the marginal of its own variable.
 * @param {Float64Array} values @param {Float64Array} weights One for each row.
 */
function weighRows(values, weights) {
  const shares = new Float64Array(values.length / weights.length);
  for (let row = 0, cell = 0; row < weights.length; row++) {
    const weight = weights[row];
    for (let state = 0; state < shares.length; state++, cell++) {
      values[cell] *= weight;
      shares[state] += values[cell];
    }
  }
  const total = shares.reduce((a, b) => a + b); // So that what is certain is exactly 1.
  return Array.from(shares, (share) => share / total);
}

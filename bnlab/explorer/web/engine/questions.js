// Questions that take many passes. Each yields between them, so that the page stays alive.

import { observedNodes, variableOf } from "./evidence.js";
import { logProbability, posteriors } from "./model.js";
import { density, moments } from "./numbers.js";

const GRID_POINTS = 400;
const MOST_TRIES = 200;

/**
 * Of impossible evidence, findings that cannot all hold and of which none can be spared. As in
 * Python, it is the smallest such set, unless that would take too many tries.
 * @param {Model} model @param {Evidence} evidence
 */
export function* clash(model, evidence) {
  const all = [...evidence.keys()];
  const possible = (/** @type {string[]} */ names) =>
    logProbability(model, new Map([...evidence].filter(([n]) => names.includes(n)))) > -Infinity;
  let found = all;
  for (const name of all) {
    const rest = found.filter((other) => other !== name);
    if (!possible(rest)) found = rest;
    yield;
  }
  const needed = found.filter((name) => possible(all.filter((other) => other !== name)));
  const others = all.filter((name) => !needed.includes(name));
  const tries = [{ names: needed, next: 0 }];
  for (const { names, next } of tries) {
    if (names.length >= found.length) break;
    if (!possible(names)) return all.filter((name) => names.includes(name));
    for (let at = next; at < others.length && tries.length < MOST_TRIES; at++) {
      tries.push({ names: [...names, others[at]], next: at + 1 });
    }
    yield;
  }
  return found;
}

/**
 * Reveal the findings one by one, parents first. Each one's part is the change that it makes to
 * `measure`, so the prior and the parts add up to the answer.
 * @param {Model} model @param {Evidence} evidence @param {(known: Evidence) => number} measure
 */
export function* parts(model, evidence, measure) {
  /** @type {Evidence} */
  const known = new Map();
  /** @type {Map<string, number>} */
  const byNode = new Map();
  const prior = measure(known);
  let total = prior;
  for (const { name } of model.variables) {
    const value = evidence.get(name);
    if (value === undefined) continue;
    yield;
    const after = measure(known.set(name, value));
    byNode.set(name, after === total ? 0 : after - total);
    total = after;
  }
  return { prior, byNode, total };
}

/**
 * @param {Model} model @param {string} node @param {string} state @param {string} rival
 * @returns {(known: Evidence) => number}
 */
export function logOdds(model, node, state, rival) {
  return (known) =>
    logProbability(model, new Map(known).set(node, state)) -
    logProbability(model, new Map(known).set(node, rival));
}

/** @param {Model} model @param {string} node @returns {(known: Evidence) => number} */
export function posteriorMean(model, node) {
  return (known) => {
    const found = posteriors(model, known)?.get(node);
    return found ? moments(found.components).mean : NaN;
  };
}

/**
 * The nats that each unobserved node would tell about a discrete one, largest first.
 * @param {Model} model @param {Evidence} evidence @param {string} asked
 */
export function* valueOfInformation(model, evidence, asked) {
  const now = posteriors(model, evidence);
  /** @type {{share: number, given: Posteriors}[]} */
  const cases = [];
  for (const [place, state] of (variableOf(model, asked)?.states ?? []).entries()) {
    yield;
    const share = now?.get(asked)?.shares[place];
    const given = share && posteriors(model, new Map(evidence).set(asked, state));
    if (share && given) cases.push({ share, given });
  }
  const observed = observedNodes(model, evidence).add(asked);
  const values = [];
  for (const { name } of model.variables) {
    const before = now?.get(name);
    if (!before || observed.has(name)) continue;
    yield;
    let nats = 0;
    for (const { share, given } of cases) {
      nats += share * divergence(given.get(name) ?? before, before);
    }
    values.push({ name, nats: Math.max(nats, 0) });
  }
  return values.sort((one, other) => other.nats - one.nats);
}

/** Kullback and Leibler's. For a number, a sum on a grid. @param {Posterior} p @param {Posterior} q */
function divergence(p, q) {
  if (p.shares.length)
    return p.shares.reduce((sum, share, at) => sum + term(share, q.shares[at]), 0);
  const { mean, deviation } = moments(p.components);
  const step = (16 * deviation) / GRID_POINTS;
  let sum = 0;
  for (let point = -GRID_POINTS / 2; point <= GRID_POINTS / 2; point++) {
    const value = mean + point * step;
    sum += step * term(density(p.components, value), density(q.components, value));
  }
  return sum;
}

/** @param {number} p @param {number} q */
function term(p, q) {
  return p > 0 && q > 0 ? p * Math.log(p / q) : 0;
}

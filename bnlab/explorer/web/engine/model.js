// The posteriors of a model, which is a weighted mean of networks.

import { premature, solve } from "./decisions.js";
import { eliminate, spreadBack } from "./elimination.js";
import { observe } from "./evidence.js";
import { logSum, normalised, restrict } from "./factor.js";
import { conditionBlock } from "./numbers.js";

/** @typedef {import("./evidence.js").Observations} Observations */

/** @type {WeakMap<Network, Factor[]>} */
const logTables = new WeakMap();

/**
 * A network's factors with the evidence put in: one for each block, then the tables.
 * @param {Model} model @param {Network} network @param {Observations} observations
 */
export function factorsOf(model, network, { states, numbers }) {
  const { names, sizes } = network;
  /** @type {Map<number, number>} */
  const observed = new Map();
  names.forEach((name, variable) => {
    const state = states.get(name);
    if (state !== undefined) observed.set(variable, state);
  });
  const tables =
    logTables.get(network) ??
    network.factors.map(({ scope, values }) => ({
      scope,
      values: Float64Array.from(values, Math.log),
    }));
  logTables.set(network, tables);
  const blocks = network.blocks.map((block) => conditionBlock(block, sizes, observed, numbers));
  const factors = [
    ...blocks.map((block) => block.factor),
    ...tables.map((table) => restrict(table, observed, sizes)),
  ];
  const owners = [
    ...network.blocks.map((block) => block.nodes[0].name),
    ...network.factors.map((factor) => factor.node),
  ];
  for (const { name, power } of model.variables) {
    if (power === 1 || !(states.has(name) || numbers.has(name))) continue;
    const place = owners.indexOf(name);
    const { scope, values } = factors[place];
    factors[place] = { scope, values: values.map((log) => (power ? power * log : 0)) };
  }
  return { factors, blocks, observed };
}

/** log P(evidence). @param {Model} model @param {Evidence} evidence */
export function logProbability(model, evidence) {
  const observations = observe(model, evidence);
  const logs = model.networks.map((network) => {
    const { factors } = factorsOf(model, network, observations);
    return Math.log(network.weight) + eliminate(factors, network.order, network.sizes).logTotal;
  });
  return logSum(logs);
}

/** @param {Model} model @param {Evidence} evidence */
export function posteriors(model, evidence) {
  return infer(model, evidence)?.posteriors ?? null;
}

/**
 * Every node's posterior and log P(evidence), or null if the evidence is impossible.
 * @param {Model} model @param {Evidence} evidence
 */
export function infer(model, evidence) {
  const observations = observe(model, evidence);
  if (premature(model.networks[0], observations.states)) return null;
  const members = model.networks.flatMap((network) => answer(model, network, observations) ?? []);
  if (!members.length) return null;
  const logWeights = members.map((member) => member.logWeight);
  const weights = normalised(logWeights);
  /** @type {Posteriors} */
  const mean = new Map();
  members.forEach((member, place) => {
    for (const [name, { shares, components }] of member.found) {
      const sum = mean.get(name) ?? { shares: [], components: [] };
      mean.set(name, {
        shares: shares.map((share, state) => (sum.shares[state] ?? 0) + weights[place] * share),
        components: sum.components.concat(scaled(components, weights[place])),
      });
    }
  });
  for (const [name, utilities] of optionUtilities(model, observations))
    Object.assign(mean.get(name) ?? {}, { utilities });
  return { posteriors: mean, logProbability: logSum(logWeights) };
}

/**
 * By decision, what each option would give if it were taken whatever else happens.
 * @param {Model} model @param {Observations} observations
 * @returns {[string, number[]][]}
 */
function optionUtilities(model, { states, ...rest }) {
  const [network] = model.networks;
  const { diagram, names, sizes } = network;
  if (!diagram) return [];
  return diagram.decisions.map((variable) => {
    const name = names[variable];
    const isPast = premature(network, new Map([...states].filter(([other]) => other !== name)));
    const utilities = Array.from({ length: sizes[variable] }, (_, option) => {
      if (isPast && option !== states.get(name)) return NaN;
      const taken = { ...rest, states: new Map(states).set(name, option) };
      const { factors, observed } = factorsOf(model, network, taken);
      return solve(network, diagram, factors, observed).expected;
    });
    return [name, utilities];
  });
}

/** Of a solved diagram, or else NaN. @param {Model} model @param {Posteriors | null} found */
export function expectedUtility({ networks: [{ diagram, names }] }, found) {
  if (!diagram || !found) return NaN;
  const terms = diagram.utilities.flatMap(([variable, values]) =>
    values.map((value, state) => value * (found.get(names[variable])?.shares[state] ?? 0)),
  );
  return terms.reduce((sum, term) => sum + term, 0);
}

/** @param {Model} model @param {Network} network @param {Observations} observations */
function answer(model, network, observations) {
  const { names, sizes, order, diagram } = network;
  const { factors: given, blocks, observed } = factorsOf(model, network, observations);
  const factors = diagram ? solve(network, diagram, given, observed).factors : given;
  const done = eliminate(factors, order, sizes);
  if (!(done.logTotal > -Infinity)) return null;
  const { marginals, families } = spreadBack(done, blocks.length, sizes);
  /** @type {Posteriors} */
  const found = new Map();
  names.forEach((name, variable) => {
    const shares =
      marginals.get(variable) ??
      Array.from({ length: sizes[variable] }, (_, state) => +(state === observed.get(variable)));
    found.set(name, { shares, components: [] });
  });
  network.blocks.forEach(({ nodes }, block) => {
    nodes.forEach(({ name }, place) => {
      const components = blocks[block].mixtures.flatMap((mixtures, cell) =>
        scaled(mixtures[place], families[block][cell]),
      );
      found.set(name, { shares: [], components });
    });
  });
  return { found, logWeight: Math.log(network.weight) + done.logTotal };
}

/** @param {Component[]} components @param {number} by */
function scaled(components, by) {
  return by > 0 ? components.map((part) => ({ ...part, weight: part.weight * by })) : [];
}

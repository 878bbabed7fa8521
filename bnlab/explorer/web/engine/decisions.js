// Solving an influence diagram, in the order that Python planned.

import { schedule } from "./elimination.js";
import { cells, multiply, sumOutLast } from "./factor.js";
import { Graph } from "./graph.js";

const TIE = 1e-14;

/**
 * The expected utility, which is NaN if the evidence is impossible, and the factors with each
 * decision following its best policy.
 * @param {Network} network @param {Diagram} diagram
 * @param {Factor[]} given The network's factors, with the evidence put in.
 * @param {Map<number, number>} observed
 */
export function solve({ names, sizes, order, factors: tables }, diagram, given, observed) {
  const values = new Map(diagram.utilities);
  const places = new Map(tables.map(({ node }, place) => [names.indexOf(node), place]));
  const factors = [...given];
  for (const decision of diagram.decisions) {
    const scope = observed.has(decision) ? [] : [decision];
    factors[places.get(decision) ?? 0] = { scope, values: new Float64Array(cells(scope, sizes)) };
  }
  const scopes = factors.map(({ scope }) => scope);
  const { steps, remaining } = schedule(scopes, order);
  const logs = [...factors];
  /** @type {Factor[]} */
  const gains = factors.map(() => ({ scope: [], values: Float64Array.of(0) }));
  for (const { variable, inputs, scope, leaves } of steps) {
    // Utilities add, just as logarithms do.
    const [weights, worths] = [logs, gains].map((all) =>
      multiply(
        inputs.map((input) => all[input]),
        scope,
        sizes,
      ),
    );
    const width = sizes[variable];
    if (diagram.decisions.includes(variable)) {
      const policy = best(worths, width);
      factors[places.get(variable) ?? 0] = policy;
      weights.values = weights.values.map((log, cell) => log + policy.values[cell]);
    }
    logs.push(sumOutLast(weights, sizes));
    const means = new Float64Array(worths.values.length / width);
    const own = values.get(variable);
    worths.values.forEach((worth, cell) => {
      means[Math.floor(cell / width)] +=
        weights.values[cell] * (worth + (own?.[cell % width] ?? 0));
    });
    gains.push({ scope: leaves, values: means });
  }
  let expected = 0;
  for (const left of remaining)
    expected += logs[left].values[0] > -Infinity ? gains[left].values[0] : NaN;
  return { factors, expected };
}

/**
 * A log table that takes the first of the best options in each row.
 * @param {Factor} worths @param {number} width @returns {Factor}
 */
function best({ scope, values }, width) {
  const policy = new Float64Array(values.length).fill(-Infinity);
  for (let first = 0; first < values.length; first += width) {
    const row = values.subarray(first, first + width);
    const most = row.reduce((one, other) => Math.max(one, other));
    const least = most - TIE * Math.abs(most);
    policy[first + row.findIndex((value) => value >= least)] = 0;
  }
  return { scope, values: policy };
}

/**
 * An open decision that some of the evidence follows from, with that evidence's node.
 * @param {Network} network @param {Map<string, number>} states
 * @returns {{decision: string, node: string} | undefined}
 */
export function premature(network, states) {
  const decisions = network.diagram?.decisions.map((variable) => network.names[variable]) ?? [];
  if (!decisions.length) return undefined;
  const nodes = network.nodes.map((own) =>
    decisions.includes(own.name) ? { ...own, parents: [] } : own,
  );
  const graph = new Graph({ ...network, nodes });
  for (const node of states.keys()) {
    const above = graph.ancestry([node]);
    const decision = decisions.find((name) => above.has(name) && !states.has(name));
    if (decision !== undefined) return { decision, node };
  }
  return undefined;
}

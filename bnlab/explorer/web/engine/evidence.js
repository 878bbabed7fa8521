// How each model reads the evidence that all of them share.

/** An empty cell. It leaves a node unobserved, unless the model counts that as a state. */
export const MISSING = "(missing)";

const LARGEST = 1e100;

/** The number that a text spells, or NaN. @param {string} text */
export function asNumber(text) {
  const number = /^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$/i.test(text) ? Number(text) : NaN;
  return Math.abs(number) <= LARGEST ? number : NaN;
}

/** @param {Model} model @param {string} name */
export function variableOf(model, name) {
  return model.variables.find((variable) => variable.name === name);
}

/**
 * The state that a value names, exactly or else by number or letter case; -1 if none.
 * @param {Variable} variable @param {string} value
 */
export function findState({ states, cuts }, value) {
  if (!states) return -1;
  if (states.includes(value)) return states.indexOf(value);
  const number = asNumber(value);
  if (cuts) return Number.isNaN(number) ? -1 : cuts.filter((cut) => cut < number).length;
  const fitting = states.filter(
    (state) => asNumber(state) === number || state.toLowerCase() === value.toLowerCase(),
  );
  return fitting.length === 1 ? states.indexOf(fitting[0]) : -1;
}

/**
 * The observed states and numbers by node, and the nodes whose values the model does not know.
 * @param {Model} model @param {Evidence} evidence
 */
export function observe(model, evidence) {
  /** @type {Map<string, number>} */
  const states = new Map();
  /** @type {Map<string, number>} */
  const numbers = new Map();
  /** @type {string[]} */
  const ignored = [];
  for (const variable of model.variables) {
    const { name, flags } = variable;
    const value = evidence.get(name);
    if (flags !== null && evidence.has(flags)) {
      states.set(name, Number(evidence.get(flags) === MISSING));
      if (value !== undefined && findState(variable, value) !== states.get(name))
        ignored.push(name);
    } else if (value !== undefined && variable.role === "utility") {
      ignored.push(name);
    } else if (value !== undefined) {
      const found = variable.states ? findState(variable, value) : asNumber(value);
      if (variable.states && found >= 0) states.set(name, found);
      else if (!variable.states && !Number.isNaN(found)) numbers.set(name, found);
      else if (value !== MISSING) ignored.push(name);
    }
  }
  return { states, numbers, ignored };
}

/** @typedef {ReturnType<typeof observe>} Observations */

/** @param {Model} model @param {Evidence} evidence */
export function observedNodes(model, evidence) {
  const { states, numbers } = observe(model, evidence);
  return new Set([...states.keys(), ...numbers.keys()]);
}

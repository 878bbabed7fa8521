// The arithmetic of factors, in logarithms so that nothing underflows.

/** @param {number[]} scope @param {number[]} sizes */
export function cells(scope, sizes) {
  return scope.reduce((count, variable) => count * sizes[variable], 1);
}

/**
 * The states of a scope's variables at one of its cells.
 * @param {number[]} scope @param {number[]} sizes @param {number} cell
 */
export function statesAt(scope, sizes, cell) {
  return scope.map(
    (variable, axis) => Math.floor(cell / cells(scope.slice(axis + 1), sizes)) % sizes[variable],
  );
}

/**
 * The cell of a scope at which its variables have these states. Any other is at its first.
 * @param {number[]} scope @param {number[]} sizes @param {Map<number, number>} states
 */
export function cellOf(scope, sizes, states) {
  return scope.reduce((cell, variable) => cell * sizes[variable] + (states.get(variable) ?? 0), 0);
}

const RUN = 256;

/**
 * Where each cell of `scope` is in a factor over `other`: at one of `starts`, plus one of `run`.
 * Two short lists are far quicker to make than one long one.
 * @param {number[]} scope @param {number[]} other @param {number[]} sizes
 */
function matching(scope, other, sizes) {
  const [starts, run] = [[0], [0]];
  for (let place = scope.length - 1; place >= 0; place--) {
    const axis = other.indexOf(scope[place]);
    let stride = axis < 0 ? 0 : 1;
    for (let later = axis + 1; later < other.length; later++) stride *= sizes[other[later]];
    const found = run.length < RUN ? run : starts;
    const more = found.length * (sizes[scope[place]] - 1);
    for (let cell = 0; cell < more; cell++) found.push(found[cell] + stride);
  }
  return { starts, run };
}

/**
 * Add to each cell the value that matches it.
 * @param {Float64Array} total @param {Float64Array} values @param {ReturnType<typeof matching>} at
 */
function addMatching(total, values, { starts, run }) {
  for (let block = 0, cell = 0; block < starts.length; block++) {
    const start = starts[block];
    for (let step = 0; step < run.length; step++) total[cell++] += values[start + run[step]];
  }
}

/**
 * The part of a factor that agrees with what is observed.
 * @param {Factor} factor @param {Map<number, number>} observed @param {number[]} sizes
 * @returns {Factor}
 */
export function restrict(factor, observed, sizes) {
  const scope = factor.scope.filter((variable) => !observed.has(variable));
  if (scope.length === factor.scope.length) return factor;
  const values = factor.values.subarray(cellOf(factor.scope, sizes, observed));
  return multiply([{ scope: factor.scope, values }], scope, sizes);
}

/**
 * @param {Factor[]} factors @param {number[]} scope @param {number[]} sizes
 * @returns {Factor}
 */
export function multiply(factors, scope, sizes) {
  const values = new Float64Array(cells(scope, sizes));
  for (const group of grouped(factors, scope, sizes)) {
    const part =
      group.members.length > 1 ? multiply(group.members, group.scope, sizes) : group.members[0];
    addMatching(values, part.values, matching(scope, part.scope, sizes));
  }
  return { scope, values };
}

/**
 * Factors in groups whose scopes together are far smaller than the whole, so that a group costs
 * one pass over the whole, and not one for each member.
 * @param {Factor[]} factors @param {number[]} whole @param {number[]} sizes
 */
function grouped(factors, whole, sizes) {
  const most = cells(whole, sizes) / 6;
  /** @type {{scope: number[], members: Factor[]}[]} */
  const groups = [];
  for (const factor of factors) {
    const both = (/** @type {number[]} */ scope) => [...new Set([...scope, ...factor.scope])];
    const group = most > RUN && groups.find(({ scope }) => cells(both(scope), sizes) <= most);
    if (group)
      Object.assign(group, { scope: both(group.scope), members: [...group.members, factor] });
    else groups.push({ scope: factor.scope, members: [factor] });
  }
  return groups;
}

/**
 * Sum out a factor's last variable. Its values become that variable's plain probabilities, given
 * the others.
 * @param {Factor} factor @param {number[]} sizes
 * @returns {Factor}
 */
export function sumOutLast({ scope, values }, sizes) {
  const width = sizes[scope[scope.length - 1]];
  const sums = new Float64Array(values.length / width);
  for (let row = 0, first = 0; row < sums.length; row++, first += width) {
    const end = first + width;
    let largest = -Infinity;
    let sum = 0;
    for (let cell = first; cell < end; cell++) if (values[cell] > largest) largest = values[cell];
    for (let cell = first; cell < end; cell++) {
      const log = values[cell];
      values[cell] = log === -Infinity ? 0 : log === largest ? 1 : Math.exp(log - largest);
      sum += values[cell];
    }
    sums[row] = sum > 1 ? largest + Math.log(sum) : largest;
    if (sum > 1) for (let cell = first; cell < end; cell++) values[cell] /= sum;
  }
  return { scope: scope.slice(0, -1), values: sums };
}

/**
 * Of plain probabilities, the marginal over each of some factors' scopes.
 * @param {Factor} joint @param {Factor[]} factors @param {number[]} sizes
 * @param {Map<Factor, Float64Array>} found Where to put them.
 */
export function marginals(joint, factors, sizes, found) {
  for (const { scope, members } of grouped(factors, joint.scope, sizes)) {
    const values = marginal(joint, scope, sizes);
    if (members.length > 1) marginals({ scope, values }, members, sizes, found);
    else found.set(members[0], values);
  }
}

/**
 * @param {Factor} joint @param {number[]} scope @param {number[]} sizes
 */
function marginal({ scope: whole, values }, scope, sizes) {
  const { starts, run } = matching(whole, scope, sizes);
  const sums = new Float64Array(cells(scope, sizes));
  for (let block = 0, cell = 0; block < starts.length; block++) {
    const start = starts[block];
    for (let step = 0; step < run.length; step++) sums[start + run[step]] += values[cell++];
  }
  return sums;
}

/** @param {number[]} values */
export function logSum(values) {
  return sumOutLast({ scope: [0], values: Float64Array.from(values) }, [values.length]).values[0];
}

/** Logarithms as shares of their total. @param {number[]} logs */
export function normalised(logs) {
  const largest = logs.reduce((a, b) => Math.max(a, b));
  const odds = logs.map((log) => Math.exp(log - largest));
  const total = odds.reduce((a, b) => a + b);
  return odds.map((share) => share / total);
}

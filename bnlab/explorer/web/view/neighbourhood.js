// One node's Markov blanket, drawn together however far apart its nodes are in the whole graph.

const GAP = 22;
const TIER_GAP = 64;

/**
 * Parents above, children below, and the children's other parents beside the node.
 * @param {import("./view.js").View} view
 * @returns {Map<string, Place>}
 */
export function neighbourhood({ graphs, places, selected }) {
  const blankets = graphs.map((graph) => graph.blanket(selected));
  const taken = new Set([selected]);
  const [parents, children, spouses] = /** @type {const} */ ([
    "parents",
    "children",
    "spouses",
  ]).map((part) =>
    blankets
      .flatMap((blanket) => blanket[part])
      .filter((name) => !taken.has(name) && taken.add(name)),
  );
  const longest = Math.max(graphs.length > 1 ? 3 : 5, Math.ceil(Math.sqrt(taken.size)));
  const beside = spouses.slice(0, longest - 1);
  const middle = beside.toSpliced(beside.length >> 1, 0, selected);
  const placed = new Map();
  let top = 0;
  for (const tier of [[...spouses.slice(longest - 1), ...parents], middle, children]) {
    for (let first = 0; first < tier.length; first += longest) {
      const row = tier.slice(first, first + longest).flatMap((name) => places.get(name) ?? []);
      let left = -row.reduce((sum, { width }) => sum + width + GAP, 0) / 2;
      for (const place of row) {
        placed.set(place.name, { ...place, x: left, y: top });
        left += place.width + GAP;
      }
      top += Math.max(...row.map(({ height }) => height)) + GAP;
    }
    top += TIER_GAP - GAP;
  }
  return placed;
}

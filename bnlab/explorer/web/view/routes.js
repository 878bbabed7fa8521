// The way of an arc between two cards: straight, or bowed round the cards that are in between.

const ARROW = 9;
const BOWS = [0, 40, -40, 80, -80, 130, -130, 190, -190];
const STEP = 12;
const CLEARANCE = 5;

/** @param {Box} box @returns {Point} */
export function middle({ x, y, width, height }) {
  return { x: x + width / 2, y: y + height / 2 };
}

/** @param {Box} box @param {Point} point */
export function holds(box, { x, y }, margin = 0) {
  const centre = middle(box);
  return (
    Math.abs(x - centre.x) <= box.width / 2 + margin &&
    Math.abs(y - centre.y) <= box.height / 2 + margin
  );
}

/** @param {Box} one @param {Box} other */
export function overlap(one, other, margin = 0) {
  const [a, b] = [middle(one), middle(other)];
  return (
    Math.abs(a.x - b.x) < (one.width + other.width) / 2 + margin &&
    Math.abs(a.y - b.y) < (one.height + other.height) / 2 + margin
  );
}

/** The least box that holds them all. @param {Box[]} boxes @returns {Box} */
export function around(boxes) {
  if (!boxes.length) return { x: 0, y: 0, width: 1, height: 1 };
  const [x, y] = [Math.min(...boxes.map((box) => box.x)), Math.min(...boxes.map((box) => box.y))];
  const right = Math.max(...boxes.map((box) => box.x + box.width));
  return { x, y, width: right - x, height: Math.max(...boxes.map((b) => b.y + b.height)) - y };
}

/** @param {Box} from @param {Box} to @param {Box[]} cards @returns {Route} */
export function route(from, to, cards = [], hasHead = true) {
  const [start, end] = [middle(from), middle(to)];
  const length = Math.hypot(end.x - start.x, end.y - start.y) || 1;
  const span = around([from, to]);
  const near = cards.filter((card) => card !== from && card !== to && overlap(card, span, 100));
  let best = { cost: Infinity, points: [start, start, end] };
  for (const bow of BOWS) {
    if (best.cost <= Math.abs(bow)) break;
    const bend = {
      x: (start.x + end.x) / 2 + (bow * (end.y - start.y)) / length,
      y: (start.y + end.y) / 2 - (bow * (end.x - start.x)) / length,
    };
    const points = [border(from, bend), bend, border(to, bend)];
    let cost = Math.abs(bow);
    for (let gone = STEP / 2; gone < length && cost < best.cost; gone += STEP) {
      const point = along(points, gone / length);
      if (near.some((card) => holds(card, point, CLEARANCE))) cost += 4 * STEP;
    }
    if (cost < best.cost) best = { cost, points: bow ? points : straight(from, to) };
  }
  const [tail, bend, tip] = best.points.map(({ x, y }) => `${x} ${y}`);
  return hasHead ? drawn(best.points) : { line: `M${tail}Q${bend} ${tip}`, head: "" };
}

/** @param {Box} from @param {Box} to */
function straight(from, to) {
  const [tail, tip] = [border(from, middle(to)), border(to, middle(from))];
  return [tail, tail, tip];
}

/** Where the line from a box's middle towards a point leaves it. @param {Box} box @param {Point} to */
function border(box, to) {
  const { x, y } = middle(box);
  const [dx, dy] = [to.x - x, to.y - y];
  const share = Math.min(box.width / Math.abs(dx), box.height / Math.abs(dy)) / 2;
  return Number.isFinite(share) ? { x: x + share * dx, y: y + share * dy } : { x, y };
}

/** On a quadratic curve. @param {Point[]} points @param {number} t */
function along([a, b, c], t) {
  const [first, second, third] = [(1 - t) ** 2, 2 * t * (1 - t), t ** 2];
  return {
    x: first * a.x + second * b.x + third * c.x,
    y: first * a.y + second * b.y + third * c.y,
  };
}

/** @param {Point[]} points @returns {Route} */
function drawn([tail, bend, tip]) {
  const length = Math.hypot(tip.x - bend.x, tip.y - bend.y) || 1;
  const [dx, dy] = [(ARROW * (tip.x - bend.x)) / length, (ARROW * (tip.y - bend.y)) / length];
  const [x, y] = [tip.x - dx, tip.y - dy];
  return {
    line: `M${tail.x} ${tail.y}Q${bend.x} ${bend.y} ${x} ${y}`,
    head: `M${tip.x} ${tip.y}L${x + 0.4 * dy} ${y - 0.4 * dx}L${x - 0.4 * dy} ${y + 0.4 * dx}z`,
  };
}

// Zooming and panning, the same in every pane.

const CLOSEST = 3;
const CLOSEST_FIT = 1.45;
const MARGIN = 18;
const FAR = 0.52; // Below this scale a card's rows cannot be read, so it shows less.
export const READABLE = 0.8;
const NEARLY = 0.72; // A graph that fits whole at this scale is shown whole.
export const DRAG_PIXELS = 5;

export class Camera {
  /** @param {() => void} moved */
  constructor(moved) {
    this.x = 0;
    this.y = 0;
    this.scale = 1;
    this.moved = moved;
    /** Whether the last press became a drag. */
    this.hasPanned = false;
    /** @type {"opening" | "whole" | "own"} What it goes on showing as the window changes. */
    this.showing = "opening";
    /** @type {Box} */
    this.whole = { x: 0, y: 0, width: 1, height: 1 };
    /** @type {{pane: SVGSVGElement, world: SVGGElement}[]} */
    this.panes = [];
  }

  /** That of a pane that is shown. They all have one size. */
  get frame() {
    const frames = this.panes.map(({ pane }) => pane.getBoundingClientRect());
    return frames.find(({ width }) => width) ?? frames[0];
  }

  /** The part of the graph that is in sight. @returns {Box} */
  get seen() {
    const { frame, x, y, scale } = this;
    return {
      x: -x / scale,
      y: -y / scale,
      width: frame.width / scale,
      height: frame.height / scale,
    };
  }

  /** The point of the graph under the pointer. @param {MouseEvent} event @returns {Point} */
  pointed({ clientX, clientY }) {
    const { frame, x, y, scale } = this;
    return { x: (clientX - frame.left - x) / scale, y: (clientY - frame.top - y) / scale };
  }

  get fittingScale() {
    const { frame, whole } = this;
    const across = (frame.width - 2 * MARGIN) / whole.width;
    return Math.max(
      0.01,
      Math.min(across, (frame.height - 2 * MARGIN) / whole.height, CLOSEST_FIT),
    );
  }

  fit() {
    this.centre(this.whole, this.fittingScale);
    this.showing = "whole";
  }

  /** The whole graph if it can then be read, or else as much as can be round a box. @param {Box} box */
  open(box) {
    if (this.fittingScale >= NEARLY) this.fit();
    else {
      const { frame, whole } = this;
      /** @param {"x" | "y"} at @param {"width" | "height"} size */
      const within = (at, size) => {
        const spare = Math.max(0, whole[size] - (frame[size] - 2 * MARGIN) / READABLE) / 2;
        const centre = whole[at] + whole[size] / 2;
        return Math.min(Math.max(box[at] + box[size] / 2, centre - spare), centre + spare);
      };
      const [x, y] = [within("x", "width"), within("y", "height")];
      this.centre({ x, y, width: 0, height: 0 }, READABLE);
    }
    this.showing = "opening";
  }

  /** Bring a box into sight, near enough to read. @param {Box} box */
  reveal(box) {
    const { frame, scale } = this;
    const [left, top] = [this.x + scale * box.x, this.y + scale * box.y];
    const room = Math.min(
      frame.width - left - scale * box.width,
      frame.height - top - scale * box.height,
    );
    if (scale < FAR || Math.min(left, top, room) < 0) this.centre(box, Math.max(scale, 0.9));
  }

  /** @param {Box} box @param {number} scale */
  centre(box, scale) {
    const { width, height } = this.frame;
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    this.move(width / 2 - scale * x, height / 2 - scale * y, scale);
  }

  /** Zoom about a point of the pane, by default its middle. @param {number} by */
  zoom(by, x = this.frame.width / 2, y = this.frame.height / 2) {
    const scale = Math.min(
      Math.max(this.scale * by, Math.min(this.fittingScale / 2, 0.3)),
      CLOSEST,
    );
    const ratio = scale / this.scale;
    this.move(x - ratio * (x - this.x), y - ratio * (y - this.y), scale);
  }

  /** @param {number} x @param {number} y @param {number} scale */
  move(x, y, scale) {
    Object.assign(this, { x, y, scale, showing: "own" });
    for (const { pane, world } of this.panes) {
      world.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
      pane.classList.toggle("far", scale < FAR);
    }
    this.moved();
  }

  /** @param {SVGSVGElement} pane @param {SVGGElement} world */
  attach(pane, world) {
    this.panes.push({ pane, world });
    /** @type {Map<number, {x: number, y: number}>} */
    const fingers = new Map();
    const within = (/** @type {MouseEvent} */ event) => {
      const { left, top } = pane.getBoundingClientRect();
      return { x: event.clientX - left, y: event.clientY - top };
    };
    pane.addEventListener("wheel", (event) => {
      // Inside another page the wheel scrolls that page, unless Ctrl is held.
      if (window.parent !== window && !event.ctrlKey) return;
      event.preventDefault();
      const { x, y } = within(event);
      this.zoom(Math.exp(-Math.max(-60, Math.min(event.deltaY, 60)) / 250), x, y);
    });
    pane.addEventListener("pointerdown", (event) => {
      fingers.set(event.pointerId, within(event));
      this.hasPanned = false;
    });
    pane.addEventListener("pointermove", (event) => {
      const [before, now] = [fingers.get(event.pointerId), within(event)];
      if (!before) return;
      const [dx, dy] = [now.x - before.x, now.y - before.y];
      if (!pane.hasPointerCapture(event.pointerId) && Math.hypot(dx, dy) < DRAG_PIXELS) return;
      pane.setPointerCapture(event.pointerId);
      this.hasPanned = true;
      fingers.set(event.pointerId, now);
      const other = [...fingers.values()].find((finger) => finger !== now);
      if (other) {
        const gap = (/** @type {typeof now} */ to) => Math.hypot(to.x - other.x, to.y - other.y);
        this.zoom(gap(now) / gap(before), other.x, other.y);
      } else {
        this.move(this.x + dx, this.y + dy, this.scale);
      }
    });
    for (const type of /** @type {const} */ (["pointerup", "pointercancel", "pointerleave"])) {
      pane.addEventListener(type, (event) => fingers.delete(event.pointerId));
    }
  }
}

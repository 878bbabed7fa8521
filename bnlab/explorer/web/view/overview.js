// A small map of the whole graph, while only a part of it is in sight. Pressing it goes there.

import { svg } from "./dom.js";
import { around } from "./routes.js";

const LARGEST = 110;

/** @param {import("./camera.js").Camera} camera */
export function overview(camera) {
  const cards = svg("path", { class: "cards" });
  const sight = svg("rect", { class: "sight" });
  const element = svg("svg", { class: "overview", "aria-hidden": "true" }, cards, sight);
  const go = (/** @type {PointerEvent} */ event) => {
    if (!event.buttons) return;
    element.setPointerCapture(event.pointerId);
    const screen = new DOMPoint(event.clientX, event.clientY);
    const { x, y } = screen.matrixTransform(element.getScreenCTM()?.inverse());
    camera.centre({ x, y, width: 0, height: 0 }, camera.scale);
  };
  element.addEventListener("pointerdown", go);
  element.addEventListener("pointermove", go);
  return {
    element,

    /** @param {Box[]} boxes */
    arrange(boxes) {
      const { x, y, width, height } = camera.whole;
      const scale = LARGEST / Math.max(width, height);
      element.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
      Object.assign(element.style, { width: `${scale * width}px`, height: `${scale * height}px` });
      const outlines = boxes.map((b) => `M${b.x} ${b.y}h${b.width}v${b.height}h${-b.width}z`);
      cards.setAttribute("d", outlines.join(""));
    },

    update() {
      const { seen, whole } = camera;
      const both = around([seen, whole]);
      const isWhole = both.width + both.height < seen.width + seen.height + 1;
      element.style.display = isWhole ? "none" : "";
      for (const [side, value] of Object.entries(seen)) sight.setAttribute(side, String(value));
    },
  };
}

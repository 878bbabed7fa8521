// A node in the graph: its name over a bar for each state, or over the curve of a number.

import { density, moments } from "../engine/numbers.js";
import { svg } from "./dom.js";
import { likeliest, percent, shortened, spread } from "./format.js";

// bnlab/explorer/layout.py sizes the cards by these.
const HEAD = 24;
const ROW = 18;
const PAD = 4;
const MOST_ROWS = 8;

const CURVE_POINTS = 60;

const ruler = /** @type {CanvasRenderingContext2D} */ (
  document.createElement("canvas").getContext("2d")
);

/** @typedef {import("./view.js").View} View */
/** @typedef {{shapes: SVGElement[], show(posterior: Posterior | undefined): void}} Body */

/**
 * @param {View} view @param {Place} place @param {Variable} variable
 * @param {Posterior | undefined} prior @param {(typing?: boolean) => void} pick
 */
export function card(view, place, variable, prior, pick) {
  const { width, height } = place;
  const body = variable.states
    ? bars(view, place, variable, variable.states)
    : curve(view, place, prior?.components ?? [], pick);
  const style = `--large: ${fitting(place.label, width)}px`;
  const element = svg(
    "g",
    { role: "button", "data-node": place.name },
    svg("title", {}, [place.title, place.comment].filter(Boolean).join("\n")),
    svg("rect", { class: "frame", width, height, rx: 7, onclick: () => pick() }),
    svg("path", { class: "head", d: `M0 ${HEAD - 2}V7q0-7 7-7H${width - 7}q7 0 7 7V${HEAD - 2}z` }),
    svg("text", { class: "name", x: width / 2, y: HEAD / 2, style }, place.label),
    svg("g", { class: "body" }, ...body.shapes),
    svg("rect", {
      class: "outline",
      width,
      height,
      rx: 7,
      "stroke-dasharray": place.hidden && "5 3",
    }),
    svg("path", { class: "tick", d: "M-8 0a8 8 0 1 0 16 0a8 8 0 1 0-16 0M-4 0l3 3 5-6" }),
  );
  /** @type {Posterior | undefined | null} */
  let shown = null;
  return {
    element,
    /** @param {Posterior | undefined} posterior */
    show(posterior) {
      if (posterior === shown) return;
      shown = posterior;
      body.show(posterior);
      const words = posterior ? inBrief(variable, posterior) : "";
      element.setAttribute("aria-label", `${place.title}: ${words}`);
    },
  };
}

/** Setting a text lays it out again even if it is the same. @param {Element} element @param {string} words */
function write(element, words) {
  if (element.textContent !== words) element.textContent = words;
}

/** The size of a name seen from afar. @param {string} words @param {number} width */
function fitting(words, width) {
  ruler.font = "bold 10px Arial, 'Liberation Sans', sans-serif";
  return Math.min(HEAD - 2, (10 * (width - PAD)) / ruler.measureText(words).width);
}

/** @param {Variable} variable @param {Posterior} posterior */
function inBrief({ states }, { shares, components }) {
  if (!states) return spread(components);
  const best = likeliest(shares);
  return `${states[best]} ${percent(shares[best])}`;
}

/**
 * @param {View} view @param {Place} place @param {Variable} variable @param {string[]} states
 * @returns {Body}
 */
function bars(view, { width }, variable, states) {
  const inner = width - 2 * PAD;
  let listed = states.map((_, state) => state);
  const rows = states.slice(0, MOST_ROWS).map((_, row) => {
    const bar = svg("rect", { class: "bar", width: inner, height: ROW - 2, rx: 2 });
    const name = svg("text", { x: 4, y: 12 });
    const share = svg("text", { class: "share", x: inner - 4, y: 12 });
    const onclick = () =>
      row < listed.length
        ? view.toggle(variable, listed[row])
        : view.set({ selected: variable.name, tab: "Node" });
    const track = svg("rect", { class: "track", width: inner, height: ROW - 2, rx: 2 });
    const transform = `translate(${PAD} ${HEAD + row * ROW})`;
    return {
      bar,
      name,
      share,
      element: svg("g", { class: "state", transform, onclick }, track, bar, name, share),
    };
  });
  return {
    shapes: rows.map((row) => row.element),
    show(posterior) {
      const shares = posterior?.shares ?? states.map(() => 0);
      if (states.length > MOST_ROWS) {
        const ranked = [...shares.keys()].sort((a, b) => shares[b] - shares[a]);
        listed = ranked.slice(0, MOST_ROWS - 1).sort((a, b) => a - b);
      }
      const rest = shares.reduce(
        (sum, part, state) => sum + (listed.includes(state) ? 0 : part),
        0,
      );
      const observed = view.stateOf(variable);
      rows.forEach(({ element, bar, name, share }, row) => {
        const state = listed[row];
        const part = shares[state] ?? rest;
        element.classList.toggle("chosen", state === observed);
        bar.style.transform = `scaleX(${part})`;
        write(name, shortened(states[state] ?? `${states.length - listed.length} others`));
        write(share, posterior ? percent(part) : "–");
      });
    },
  };
}

/**
 * Pressing or dragging on the curve sets the number, and pressing the figures lets it be typed.
 * @param {View} view @param {Place} place @param {Component[]} prior
 * @param {(typing: boolean) => void} pick
 * @returns {Body}
 */
function curve(view, { name, width, height }, prior, pick) {
  const { mean, deviation } = moments(prior);
  const reach = 3 * deviation || 1; // A number that an intervention set has no spread.
  const [low, range] = [mean - reach, 2 * reach];
  const [inner, floor] = [width - 2 * PAD, height - ROW - PAD];
  const outline = (/** @type {Component[]} */ mixture) => {
    if (!deviation) return "";
    const heights = Array.from({ length: CURVE_POINTS + 1 }, (_, point) =>
      density(mixture, low + (range * point) / CURVE_POINTS),
    );
    const scale = (floor - HEAD - 2) / Math.max(...heights, 1e-3 / range);
    const points = heights.map(
      (y, at) => `${PAD + (inner * at) / CURVE_POINTS} ${floor - scale * y}`,
    );
    return `M${PAD} ${floor}L${points.join(" ")}V${floor}z`;
  };
  const area = svg("path", { class: "curve" });
  const pointer = svg("path", { class: "pointer" });
  const words = svg("text", { class: "figures", x: width / 2, y: floor + 14 });
  const slider = svg("rect", {
    class: "slider",
    x: PAD,
    y: HEAD,
    width: inner,
    height: floor - HEAD,
  });
  const slide = (/** @type {PointerEvent} */ event) => {
    const box = slider.getBoundingClientRect();
    const value = low + range * Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1);
    const decimals = Math.min(Math.max(2 - Math.round(Math.log10(range)), 0), 100);
    if (value.toFixed(decimals) !== view.evidence.get(name))
      view.observe(name, value.toFixed(decimals));
  };
  slider.addEventListener("pointerdown", (event) => {
    event.stopPropagation();
    slider.setPointerCapture(event.pointerId);
    view.dragging = true;
    slide(event);
  });
  slider.addEventListener("lostpointercapture", () => {
    view.dragging = false;
    view.writeAddress();
  });
  slider.addEventListener("pointermove", (event) => {
    if (slider.hasPointerCapture(event.pointerId)) slide(event);
  });
  const typing = svg("rect", {
    class: "typing",
    y: floor,
    width,
    height: ROW,
    onclick: () => pick(true),
  });
  return {
    shapes: [
      svg("path", { class: "prior", d: outline(prior) }),
      area,
      pointer,
      words,
      slider,
      typing,
    ],
    show(posterior) {
      const now = posterior && moments(posterior.components);
      const x = now && PAD + inner * Math.min(Math.max((now.mean - low) / range, 0), 1);
      area.setAttribute("d", posterior && now?.deviation ? outline(posterior.components) : "");
      pointer.setAttribute("d", now && !now.deviation ? `M${x} ${HEAD + 3}V${floor}` : "");
      words.textContent = posterior ? spread(posterior.components) : "–";
    },
  };
}

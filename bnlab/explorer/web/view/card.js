// A node in the graph: its name over a bar for each state, a histogram, or the curve of a number.

import { density, moments } from "../engine/numbers.js";
import { assign, svg, write } from "./dom.js";
import { likeliest, percent, shortened, spread, worth } from "./format.js";

// bnlab/explorer/layout.py sizes the cards by these.
const HEAD = 24;
const ROW = 18;
const PAD = 4;
const MOST_ROWS = 8;

const CURVE_POINTS = 60;
/** @type {Map<Variable["role"], string>} */
const ROLES = new Map([
  ["decision", "M6 7h9v9h-9z"],
  ["utility", "M4.5 11.5l6-6 6 6-6 6z"],
]);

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
  const { shares = [], components = [] } = prior ?? {};
  const filled = () =>
    variable.labels
      ? (variable.edges ? histogram : bars)(view, place, variable, shares)
      : curve(view, place, components, pick);
  /** @type {Body} */
  const body = view.page.isBare ? { shapes: [], show() {} } : filled();
  const style = `--large: ${fitting(place.label, width)}px`;
  const element = svg(
    "g",
    {
      role: "button",
      "data-node": place.name,
      "data-key": `card ${place.name}`,
      "data-role": variable.role ?? null,
    },
    svg("title", {}, [place.title, place.comment].filter(Boolean).join("\n")),
    svg("rect", { class: "frame", width, height, rx: 7, onclick: () => pick() }),
    svg("path", { class: "head", d: `M0 ${HEAD - 2}V7q0-7 7-7H${width - 7}q7 0 7 7V${HEAD - 2}z` }),
    svg("text", { class: "name", x: width / 2, y: HEAD / 2, style }, place.label),
    svg("path", { class: "role", d: ROLES.get(variable.role) ?? "" }),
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
      if (posterior && posterior === shown) return;
      shown = posterior;
      body.show(posterior);
      const words = posterior && !view.page.isBare ? inBrief(variable, posterior) : "";
      assign(element, "aria-label", `${place.title}: ${words}`);
    },
  };
}

/** The size of a name seen from afar. @param {string} words @param {number} width */
function fitting(words, width) {
  ruler.font = "bold 10px Arial, 'Liberation Sans', sans-serif";
  return Math.min(HEAD - 2, (10 * (width - PAD)) / ruler.measureText(words).width);
}

/** @param {Variable} variable @param {Posterior} posterior */
function inBrief({ labels }, { shares, components }) {
  if (!labels) return spread(components);
  const best = likeliest(shares);
  return `${labels[best]} ${percent(shares[best])}`;
}

/**
 * Of many states, those that are likeliest at the start keep a row each, so that none ever moves.
 * The last row is for the others, or for the one of them that is observed.
 * @param {View} view @param {Place} place @param {Variable} variable @param {number[]} prior
 * @returns {Body}
 */
function bars(view, { width }, variable, prior) {
  const [inner, labels] = [width - 2 * PAD, variable.labels ?? []];
  const ranked = [...labels.keys()].sort((a, b) => prior[b] - prior[a]);
  const others = labels.length > MOST_ROWS ? ranked.splice(MOST_ROWS - 1) : [];
  const listed = ranked.sort((a, b) => a - b);
  const stateIn = (/** @type {number} */ row) =>
    listed[row] ?? others.find((state) => state === view.stateOf(variable));
  const rows = labels.slice(0, MOST_ROWS).map((_, row) => {
    const bar = svg("rect", { class: "bar", height: ROW - 2 });
    const name = svg("text", { x: 4, y: 12 });
    const share = svg("text", { class: "share", x: inner - 4, y: 12 });
    const onclick = () =>
      stateIn(row) === undefined
        ? view.set({ selected: variable.name, tab: "Node" })
        : view.toggle(variable, stateIn(row));
    const track = svg("rect", { class: "track", width: inner, height: ROW - 2 });
    const transform = `translate(${PAD} ${HEAD + row * ROW})`;
    const element = svg("g", { class: "state", transform, onclick }, track, bar, name, share);
    return { bar, name, share, element };
  });
  return {
    shapes: rows.map((row) => row.element),
    show(posterior) {
      const shares = posterior?.shares ?? labels.map(() => 0);
      const observed = view.stateOf(variable);
      rows.forEach(({ element, bar, name, share }, row) => {
        const state = stateIn(row);
        const part = shares[state] ?? others.reduce((sum, other) => sum + shares[other], 0);
        element.classList.toggle("chosen", state === observed);
        assign(bar, "width", (inner * (posterior ? part : +(state === observed))).toFixed(1));
        write(name, shortened(labels[state] ?? `${others.length} others…`));
        const utility = posterior?.utilities?.[state];
        write(share, posterior ? (utility === undefined ? percent(part) : worth(utility)) : "–");
      });
    },
  };
}

/**
 * A column for each interval, in order, over the prior's. The figures are of the one under the
 * pointer, or else of the likeliest.
 * @param {View} view @param {Place} place @param {Variable} variable @param {number[]} prior
 * @returns {Body}
 */
function histogram(view, { width, height }, variable, prior) {
  const [labels, edges] = [variable.labels ?? [], variable.edges ?? []];
  const [top, floor] = [HEAD + ROW - 2, height - 15];
  const step = (width - 2 * PAD) / labels.length;
  const name = svg("text", { x: PAD + 1, y: HEAD + 11 });
  const share = svg("text", { class: "share", x: width - PAD - 1, y: HEAD + 11 });
  const [behind, front] = [svg("path", { class: "prior" }), svg("path", { class: "columns" })];
  /** @type {number[] | undefined} */
  let shares = prior;
  let pointed = -1;
  const caption = () => {
    const observed = view.stateOf(variable);
    const state = [pointed, observed].find((at) => at >= 0) ?? likeliest(shares ?? prior);
    write(name, labels[state]);
    name.style.fontSize = labels[state].length > 14 ? `${150 / labels[state].length}px` : "";
    write(share, shares ? percent(shares[state]) : "–");
  };
  const point = (/** @type {number} */ state) => () => {
    pointed = state;
    caption();
  };
  const columns = labels.map((_, state) => {
    const box = { x: PAD + state * step, y: top, width: step, height: floor - top };
    const events = { onpointerenter: point(state), onpointerleave: point(-1) };
    const onclick = () => view.toggle(variable, state);
    return svg("rect", { class: "state column", ...box, ...events, onclick });
  });
  const ends = [0, edges.length - 1];
  const marked = edges.length > 4 && edges.every((edge) => edge.length < 8) ? [ends[1] >> 1] : [];
  const axis = [...ends, ...marked].flatMap((at, which) => {
    const x = PAD + (at + 1) * step;
    const [anchor, from] = [
      ["start", PAD],
      ["end", width - PAD],
      ["middle", x],
    ][which];
    const words = { class: "edge", x: from, y: height - 4, "text-anchor": anchor };
    return [svg("path", { class: "axis", d: `M${x} ${floor}v3` }), svg("text", words, edges[at])];
  });
  const base = svg("path", { class: "axis", d: `M${PAD} ${floor}H${width - PAD}` });
  return {
    shapes: [behind, front, base, ...axis, name, share, ...columns],
    show(posterior) {
      shares = posterior?.shares;
      const [gap, observed] = [Math.min(1, step / 5), view.stateOf(variable)];
      const drawn = observed < 0 ? (shares ?? []) : labels.map((_, state) => +(state === observed));
      const outline = (/** @type {number[]} */ parts, /** @type {number} */ highest) =>
        parts.map((part, at) => {
          const rise = (((floor - top) * part) / highest).toFixed(1);
          return `M${PAD + at * step} ${floor}v-${rise}h${step - gap}V${floor}z`;
        });
      const highest = Math.max(...prior, ...(observed < 0 ? drawn : []));
      assign(behind, "d", outline(prior, highest).join(""));
      assign(front, "d", outline(drawn, observed < 0 ? highest : 1).join(""));
      caption();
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

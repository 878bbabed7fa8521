// The models' graphs side by side, with the controls and the keys that move about them.

import { variableOf } from "../engine/evidence.js";
import { Camera, READABLE } from "./camera.js";
import { button, html, refill, svg } from "./dom.js";
import { count, heading } from "./format.js";
import { neighbourhood } from "./neighbourhood.js";
import { overview } from "./overview.js";
import { pane } from "./pane.js";
import { around } from "./routes.js";

const ZOOM = 1.35;
const MOST_GLIDING = 50; // Past this many cards, moving their bars smoothly would hold the answer up.
export const WAYS = new Map([
  ["ArrowLeft", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["ArrowUp", [0, -1]],
  ["ArrowDown", [0, 1]],
]);
const MEANINGS = { own: "not in every model", reversed: "reversed in another" };

/**
 * @param {import("./view.js").View} view @param {(name: string, typing?: boolean) => void} pick
 */
export function stage(view, pick) {
  const { models } = view.page;
  const camera = new Camera(() => map.update());
  const map = overview(camera);
  const panes = models.map((_, number) => pane(view, number, pick));
  let places = view.places;
  /** @type {string | null | undefined} The node whose neighbourhood is shown; null for all. */
  let centre;

  /** @param {KeyboardEvent} event @param {number} number */
  function press(event, number) {
    const target = /** @type {Element} */ (event.target);
    const variable = variableOf(models[number], target.getAttribute("data-node") ?? "");
    const here = variable && places.get(variable.name);
    if (!variable || !here || event.ctrlKey || event.metaKey || event.altKey) return;
    const { key } = event;
    const way = WAYS.get(key);
    if (way) {
      const own = [...places.values()].filter(({ name }) => variableOf(models[number], name));
      view.set({ selected: nearest(here, own, way).name });
      camera.reveal(places.get(view.selected) ?? here);
    } else if (variable.states?.[Number(key) - 1] !== undefined)
      view.toggle(variable, Number(key) - 1);
    else if (key === "Delete" || key === "Backspace") view.observe(here.name, null);
    else if (key === "Enter" || key === " ") pick(here.name, true);
    else if (key === "+" || key === "=") camera.zoom(ZOOM);
    else if (key === "-") camera.zoom(1 / ZOOM);
    else if (key === "0") camera.fit();
    else if (key === "f") view.set({ selected: here.name, focused: !view.focused });
    else return;
    if (way || key === "f") panes[number].focus(view.selected);
    event.preventDefault();
  }

  const figures = panes.map(({ element, world }, number) => {
    camera.attach(element, world);
    element.addEventListener("keydown", (event) => press(event, number));
    return html("figure", {}, caption(models[number]), element);
  });
  const focusing = button("Neighbourhood", () => view.set({ focused: !view.focused }), {
    title: "Show only the selected node and its Markov blanket (F)",
  });
  const extent = html("span", { class: "hint" });
  const tools = html(
    "div",
    { class: "tools" },
    legend(models),
    extent,
    focusing,
    button("−", () => camera.zoom(1 / ZOOM), { "aria-label": "Zoom out" }),
    button("+", () => camera.zoom(ZOOM), { "aria-label": "Zoom in" }),
    button("Fit", () => camera.fit(), { title: "Show the whole graph (0)" }),
  );
  const nCards = models.length * view.places.size;
  const grid = html(
    "div",
    { class: nCards <= MOST_GLIDING ? "panes gliding" : "panes" },
    ...figures,
  );

  const choices = html("div", {
    class: "graph-choices",
    role: "group",
    "aria-label": "Graphs shown",
  });
  const problems = html("div", { class: "problems" });
  let isChosen = false;

  /** The columns of panes that show the graph largest, and its scale then. @param {number} nPanes */
  function tiling(nPanes) {
    const { width, height } = grid.getBoundingClientRect();
    const tilings = Array.from({ length: nPanes }, (_, place) => {
      const columns = place + 1;
      const tall = (height / Math.ceil(nPanes / columns) - 40) / camera.whole.height;
      return { columns, scale: Math.min(width / columns / camera.whole.width, tall) };
    });
    return tilings.reduce((a, b) => (b.scale > 0.85 * a.scale ? b : a));
  }

  function tile() {
    if (!grid.clientWidth) return;
    if (!isChosen && models.length > 2) {
      // Where so many graphs could not all be read, one is shown and the others are a press away.
      const fit = tiling(models.length).scale >= READABLE;
      for (const [number, figure] of figures.entries()) figure.hidden = number > 0 && !fit;
      offerGraphs();
    }
    const { columns } = tiling(figures.filter(({ hidden }) => !hidden).length);
    grid.style.gridTemplateColumns = `repeat(${columns}, minmax(0, 1fr))`;
    if (camera.showing === "whole") camera.fit();
    else if (camera.showing === "own") map.update();
    else camera.open(places.get(view.selected) ?? camera.whole);
  }
  new ResizeObserver(tile).observe(grid);

  function offerGraphs() {
    const only = (/** @type {number} */ chosen) => (/** @type {MouseEvent} */ event) => {
      const adds = event.shiftKey || event.ctrlKey || event.metaKey;
      for (const [number, figure] of figures.entries()) {
        figure.hidden = number !== chosen && chosen >= 0 && (figure.hidden || !adds);
      }
      isChosen = true;
      offerGraphs();
      tile();
    };
    const each = models.map(({ name }, number) =>
      button(heading(name, number, models), only(number), {
        "aria-pressed": String(!figures[number].hidden),
        title: `${name}. Hold Shift to put it beside those that are shown.`,
      }),
    );
    refill(choices, () => [
      html("span", { class: "hint" }, "Graph"),
      ...each,
      button("All", only(-1)),
    ]);
  }

  /** Take note of where the cards now are. */
  function measure() {
    camera.whole = around([...places.values()]);
    map.arrange([...places.values()]);
  }

  return {
    element: html(
      "section",
      { class: "stage" },
      models.length > 2 && choices,
      html("div", { class: "sights" }, grid, map.element, problems),
      tools,
    ),
    camera,
    panes,
    measure,
    tile,
    tools,

    /** @param {Tab} tab */
    update(tab) {
      const wanted = view.focused ? view.selected : null;
      if (wanted !== centre) {
        centre = wanted;
        places = view.focused ? neighbourhood(view) : view.places;
        for (const { arrange } of panes) arrange(places);
        measure();
        camera.showing = "opening";
        tile();
      }
      const alert = (/** @type {string} */ words) =>
        html("p", { class: "problem", role: "alert" }, words);
      refill(problems, () => view.problems().map(alert));
      const part = `${places.size} of ${count(view.places.size, "node")}`;
      extent.textContent = view.focused ? part : "";
      focusing.setAttribute("aria-pressed", String(view.focused));
      for (const [number, { update }] of panes.entries()) update(tab.marks?.(view, models[number]));
    },

    reveal() {
      const place = places.get(view.selected);
      if (place && !view.focused) camera.reveal(place);
    },
  };
}

/** @param {Model} model */
function caption({ name, variables, arcs, notes }) {
  const size = `${count(variables.length, "node")}, ${count(arcs.length, "arc")}.`;
  const words = [size, ...notes].join(" ");
  return html("figcaption", { title: words }, html("b", {}, name), " ", words);
}

/** @param {Model[]} models */
function legend(models) {
  const used = new Set(models.flatMap(({ arcs }) => arcs.map((arc) => String(arc.mark))));
  const entries = Object.entries(MEANINGS).map(([mark, meaning]) => {
    const line = svg("path", { class: "line", d: "M0 5H28", "stroke-width": 2 });
    const sample = svg("svg", { class: `arc ${mark}`, width: 28, height: 10 }, line);
    return used.has(mark) && html("span", {}, sample, meaning);
  });
  return html("div", { class: "legend" }, ...entries);
}

/** The next card in a direction. @param {Place} here @param {Place[]} places @param {number[]} way */
function nearest(here, places, [right, down]) {
  const distance = (/** @type {Place} */ { x, y, width, height }) => {
    const [dx, dy] = [
      x - here.x + (width - here.width) / 2,
      y - here.y + (height - here.height) / 2,
    ];
    const ahead = dx * right + dy * down;
    return ahead > 1 ? ahead + 2 * Math.abs(dx * down + dy * right) : Infinity;
  };
  return places.reduce((best, place) => (distance(place) < distance(best) ? place : best), here);
}

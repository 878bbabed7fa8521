// One model's graph.

import { observedNodes } from "../engine/evidence.js";
import { card } from "./card.js";
import { assign, svg } from "./dom.js";
import { route } from "./routes.js";

const FEW_CARDS = 10; // Among more, the class's many arcs are left to pass behind.

/**
 * @param {import("./view.js").View} view @param {number} number Which model.
 * @param {(name: string, typing?: boolean) => void} pick
 */
export function pane(view, number, pick) {
  const model = view.page.models[number];
  const cards = model.variables.flatMap((variable) => {
    const { name } = variable;
    const place = view.places.get(name);
    const prior = view.priors[number]?.get(name);
    if (!place) return [];
    return { variable, ...card(view, place, variable, prior, (typing) => pick(name, typing)) };
  });
  const arcs = model.arcs.map((arc) => {
    const line = svg("path", { class: "line", "stroke-width": arc.width });
    const head = svg("path", { class: "arrow" });
    return { arc, line, head, element: svg("g", {}, svg("title", {}, arc.tooltip), line, head) };
  });
  const world = svg("g");
  const element = svg(
    "svg",
    { role: "group", "aria-label": `The graph of ${model.name}`, "data-key": "graph" },
    world,
  );

  /** Among many arcs, those of the card under the pointer stand out. @param {string | null} name */
  function trace(name) {
    for (const { arc, element } of arcs) {
      element.toggleAttribute("data-traced", arc.parent === name || arc.child === name);
    }
  }
  for (const { variable, element } of cards) {
    element.addEventListener("pointerenter", () => trace(variable.name));
    element.addEventListener("pointerleave", () => trace(null));
  }

  /** @param {Map<string, Place>} places @param {(name: string) => boolean} hasMoved */
  function move(places, hasMoved) {
    const boxes = cards.flatMap(({ variable }) => places.get(variable.name) ?? []);
    for (const { arc, element, head } of arcs) {
      const [from, to] = [places.get(arc.parent), places.get(arc.child)];
      if (!from || !to || !(hasMoved(arc.parent) || hasMoved(arc.child))) continue;
      const planned = places === view.places && arc.route;
      const avoided = arc.mark === "muted" && boxes.length > FEW_CARDS ? [] : boxes;
      const found = planned || route(from, to, avoided, !arc.undirected);
      for (const line of element.querySelectorAll(".line")) line.setAttribute("d", found.line);
      head.setAttribute("d", found.head);
    }
    for (const { variable, element } of cards) {
      const place = places.get(variable.name);
      if (place) assign(element, "transform", `translate(${place.x} ${place.y})`);
    }
  }

  return {
    element,
    world,
    arcs,
    cards,
    move,

    /** Show the nodes that have a place. @param {Map<string, Place>} places */
    arrange(places) {
      move(places, () => true);
      const shown = [
        ...arcs.filter(({ arc }) => places.has(arc.parent) && places.has(arc.child)),
        ...cards.filter(({ variable }) => places.has(variable.name)),
      ];
      world.replaceChildren(...shown.map(({ element }) => element));
    },

    /** @param {Marks | null | undefined} marks */
    update(marks) {
      const observed = observedNodes(model, view.evidence);
      const hasSelected = cards.some(({ variable }) => variable.name === view.selected);
      cards.forEach(({ variable: { name, unused }, element, show }, place) => {
        const flags = {
          observed: observed.has(name),
          asked: name === view.asked && !view.page.isBare,
          selected: name === view.selected,
          clashing: view.clashes[number]?.includes(name),
          unused,
        };
        const classes = Object.entries(flags).flatMap(([flag, on]) => (on ? flag : []));
        setClass(element, ["card", ...classes, marks?.node(name) ?? ""]);
        assign(element, "tabindex", (hasSelected ? flags.selected : place === 0) ? 0 : -1);
        show(view.posteriors[number]?.get(name));
      });
      for (const { arc, element } of arcs) {
        const aside = view.focused && ![arc.parent, arc.child].includes(view.selected) && "aside";
        setClass(element, ["arc", arc.mark, aside || "", marks?.arc(arc) ?? ""]);
      }
    },

    /** @param {string} name */
    focus(name) {
      cards.find(({ variable }) => variable.name === name)?.element.focus({ preventScroll: true });
    },
  };
}

/** @param {Element} element @param {string[]} names */
function setClass(element, names) {
  assign(element, "class", names.filter(Boolean).join(" "));
}

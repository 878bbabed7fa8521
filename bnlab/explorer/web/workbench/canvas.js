// The gestures that build a network, laid over the explorer's graph.

import { DRAG_PIXELS } from "../view/camera.js";
import { svg } from "../view/dom.js";
import { around, holds, overlap, route } from "../view/routes.js";
import { WAYS } from "../view/stage.js";
import { textField } from "./parts.js";
import { drawer } from "./sheet.js";

const NEW_CARD = { width: 104, height: 62 };
const NUDGE = 10;

/**
 * @param {import("./editor.js").Editor} editor @param {import("../view/view.js").View} view
 * @param {ReturnType<typeof import("../view/stage.js").stage>} stage
 * @param {string[]} unfinished The nodes that have rows which are not yet in use.
 */
export function canvas(editor, view, stage, unfinished) {
  const {
    camera,
    panes: [pane],
  } = stage;
  const { element, world } = pane;
  const { places } = view;
  const [line, head] = [svg("path", { class: "line" }), svg("path", { class: "arrow" })];
  const band = svg("rect", { class: "band" });
  const sketch = svg("g", { class: "arc sketched" }, line, head, band);
  element.classList.add("canvas");
  element.tabIndex = -1;

  for (const { variable, element: card } of pane.cards) {
    const { width, height } = /** @type {Place} */ (places.get(variable.name));
    const tip = svg("title", {}, "Drag to another node, to make an arc");
    card.append(svg("circle", { class: "port", cx: width / 2, cy: height, r: 7 }, tip));
  }
  for (const { arc, element: group, line: shown } of pane.arcs) {
    group.append(svg("path", { class: "line grip", d: shown.getAttribute("d") }));
    Object.assign(group.dataset, { parent: arc.parent, child: arc.child });
    group.addEventListener("click", () => select([], [arc.parent, arc.child]));
  }

  const { redraw } = view;
  let last = view.selected;
  view.redraw = () => {
    // The search, a link or an arrow key may have gone to a node.
    if (view.selected !== last && !editor.nodes.has(view.selected)) editor.select([view.selected]);
    last = view.selected;
    redraw();
    for (const { variable, element } of pane.cards) {
      element.toggleAttribute("data-chosen", editor.nodes.has(variable.name));
      element.toggleAttribute("data-unfinished", unfinished.includes(variable.name));
    }
    for (const { arc, element } of pane.arcs) {
      element.toggleAttribute(
        "data-chosen",
        editor.arc?.[0] === arc.parent && editor.arc[1] === arc.child,
      );
    }
  };
  view.redraw();

  /** @param {Iterable<string>} nodes @param {string[] | null} arc */
  function select(nodes, arc = null) {
    editor.select(nodes, arc);
    if (editor.nodes.size === 1) drawer.turnTo([...editor.nodes][0]);
    view.set({ selected: [...editor.nodes].at(-1) ?? view.selected, ...(arc && { tab: "Edit" }) });
    if (!element.contains(document.activeElement)) element.focus({ preventScroll: true });
  }

  /** @param {Event} event */
  function nodeOf({ target }) {
    return (
      /** @type {Element} */ (target).closest("[data-node]")?.getAttribute("data-node") ?? null
    );
  }

  /**
   * Follow a press once it has become a drag. Escape takes the drag back.
   * @param {PointerEvent} start @param {(at: Point) => void} move @param {(done: boolean) => void} end
   */
  function drag(start, move, end) {
    const listening = new AbortController();
    const { signal } = listening;
    let isDrag = false;
    const stop = (/** @type {boolean} */ done) => {
      listening.abort();
      for (const shape of [line, head]) shape.removeAttribute("d");
      band.removeAttribute("width");
      sketch.remove();
      if (!isDrag) return;
      // The click that ends a drag must not also press a bar.
      const brief = { capture: true, signal: AbortSignal.timeout(0) };
      addEventListener("click", (click) => click.stopPropagation(), brief);
      end(done);
    };
    const follow = (/** @type {PointerEvent} */ event) => {
      isDrag ||=
        Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) >= DRAG_PIXELS;
      if (!isDrag) return;
      if (!sketch.isConnected) world.append(sketch);
      move(camera.pointed(event));
    };
    start.stopPropagation();
    addEventListener("pointermove", follow, { signal });
    addEventListener("pointerup", () => stop(true), { signal });
    addEventListener("pointercancel", () => stop(false), { signal });
    addEventListener("keydown", ({ key }) => key === "Escape" && stop(false), { signal });
  }

  /** A card that is dropped on another goes back, and an arc joins them. @param {PointerEvent} event @param {string} name @param {boolean} joins */
  function dragCard(event, name, joins) {
    const origin = camera.pointed(event);
    const names = editor.nodes.has(name) && !joins ? [...editor.nodes] : [name];
    const moving = names.flatMap((each) => places.get(each) ?? []);
    const homes = moving.map(({ x, y }) => ({ x, y }));
    /** @type {Place | undefined} */
    let child;
    const shift = (/** @type {number} */ dx, /** @type {number} */ dy) => {
      for (const [at, place] of moving.entries()) {
        Object.assign(place, { x: Math.round(homes[at].x + dx), y: Math.round(homes[at].y + dy) });
      }
      pane.move(places, (each) => names.includes(each));
    };
    const move = (/** @type {Point} */ at) => {
      // Two cards that overlap already must be able to be pulled apart.
      const isUnder = (/** @type {Place} */ place) => holds(place, at) && !holds(place, origin);
      child =
        moving.length > 1
          ? undefined
          : [...places.values()].findLast((place) => place.name !== name && isUnder(place));
      const isArc = joins || child;
      shift(isArc ? 0 : at.x - origin.x, isArc ? 0 : at.y - origin.y);
      const arc = isArc && route(moving[0], child ?? { ...at, width: 0, height: 0 }, []);
      line.setAttribute("d", arc ? arc.line : "");
      head.setAttribute("d", arc ? arc.head : "");
    };
    drag(event, move, (done) => {
      if (!done) return shift(0, 0);
      if (child) {
        select([child.name]);
        editor.send("add_arc", { parent: name, child: child.name });
      } else if (!joins) {
        select(names);
        sendMove(moving);
      }
    });
  }

  /** @param {Place[]} moved */
  function sendMove(moved) {
    pane.move(places, () => true);
    stage.measure();
    const [nodes, corners] = [moved.map(({ name }) => name), moved.map(({ x, y }) => [x, y])];
    editor.send("move", { nodes, corners }, { draws: false });
  }

  /** @param {PointerEvent} event */
  function dragBand(event) {
    const corner = { ...camera.pointed(event), width: 0, height: 0 };
    let box = corner;
    const move = (/** @type {Point} */ at) => {
      box = around([corner, { ...corner, ...at }]);
      for (const [side, value] of Object.entries(box)) band.setAttribute(side, String(value));
    };
    const caught = () =>
      [...places.values()].filter((place) => overlap(place, box)).map(({ name }) => name);
    drag(event, move, (done) => done && select([...editor.nodes, ...caught()]));
  }

  /** @param {KeyboardEvent} event */
  function press(event) {
    const { key, shiftKey } = event;
    const [way, focused] = [WAYS.get(key), nodeOf(event)];
    if (key === "Delete" || key === "Backspace") editor.removeSelected();
    else if (key === "Escape") select([]);
    else if (key === "a" && (event.ctrlKey || event.metaKey)) select(places.keys());
    else if (key === "Enter" && focused) {
      select([focused]);
      drawer.open(editor, focused);
    } else if (way && shiftKey && editor.nodes.size && !view.focused) {
      const moved = [...editor.nodes].flatMap((name) => places.get(name) ?? []);
      for (const place of moved) {
        Object.assign(place, { x: place.x + NUDGE * way[0], y: place.y + NUDGE * way[1] });
      }
      sendMove(moved);
    } else return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  const isOn = (/** @type {Event} */ { target }, /** @type {string} */ selector) =>
    /** @type {Element} */ (target).closest(selector) !== null;
  const first = { capture: true };
  element.addEventListener("keydown", press, first);
  element.addEventListener(
    "pointerdown",
    (event) => {
      const name = nodeOf(event);
      if (view.focused || event.button || isOn(event, ".slider")) return;
      if (name !== null) dragCard(event, name, isOn(event, ".port"));
      else if (event.shiftKey) dragBand(event);
    },
    first,
  );
  element.addEventListener(
    "click",
    (event) => {
      const name = nodeOf(event);
      if (name === null) return void (!isOn(event, ".arc") && !camera.hasPanned && select([]));
      if (isOn(event, ".state, .slider, .typing") && !event.shiftKey) return;
      event.stopPropagation();
      const others = [...editor.nodes].filter((other) => other !== name);
      select(!event.shiftKey ? [name] : editor.nodes.has(name) ? others : [...others, name]);
    },
    first,
  );
  element.addEventListener("dblclick", (event) => {
    const [name, { x, y }] = [nodeOf(event), camera.pointed(event)];
    if (name !== null && !isOn(event, ".state, .slider")) drawer.open(editor, name);
    else if (name === null && !view.focused) {
      addNode(editor, stage, { x: x - NEW_CARD.width / 2, y: y - NEW_CARD.height / 2 });
    }
  });
}

/** The corner of a free place for a new card, near the middle of what is in sight. @param {Box} seen @param {Place[]} places */
export function freeCorner(seen, places) {
  for (let turn = 0; ; turn++) {
    const [reach, angle] = [30 * Math.sqrt(turn), 2.4 * turn];
    const x = seen.x + (seen.width - NEW_CARD.width) / 2 + reach * Math.cos(angle);
    const y = seen.y + (seen.height - NEW_CARD.height) / 2 + reach * Math.sin(angle);
    if (!places.some((place) => overlap(place, { x, y, ...NEW_CARD }, 30))) return { x, y };
  }
}

/**
 * Its name can be typed at once, where the card is about to be.
 * @param {import("./editor.js").Editor} editor
 * @param {ReturnType<typeof import("../view/stage.js").stage>} stage
 * @param {Point} corner @param {string} column
 */
export function addNode(editor, { camera, element }, corner, column = "") {
  const node = editor.addNode(corner, column);
  if (column) return;
  const field = textField("The new node’s name", node, (name) => editor.rename(node, name));
  const [left, top] = [camera.x + camera.scale * corner.x, camera.y + camera.scale * corner.y];
  Object.assign(field.style, { left: `${left}px`, top: `${top}px` });
  field.className = "naming";
  element.append(field);
  field.focus({ preventScroll: true });
  field.select();
}

// An item's explorer, which carries on from how the item was last looked at.

import { html } from "../view/dom.js";
import { explore } from "../view/explorer.js";

const SETTLE_MS = 300;

/** @typedef {import("../view/view.js").View} View */

/** @type {Map<string, View>} */
const views = new Map();

/**
 * @param {Bench} bench @param {Item} item @param {Page} page
 * @param {{tabs?: Tab[], selected?: string, follow?: (name: string) => string}} options
 * `follow` gives the present name of a node that may have been renamed.
 */
export function explorerOf(bench, item, page, { tabs = [], selected, follow = String } = {}) {
  const element = html("div");
  const before = views.get(item.id);
  const isAlone = page.models.length === 1;
  const isCanvas = item.kind === "network" && isAlone;
  const carried = {
    tab: before?.tab,
    selected: selected ?? follow(before?.selected ?? ""),
    focused: before?.focused ?? (isCanvas ? false : undefined),
  };
  const { view, stage } = explore(element, page, { tabs, before: carried });
  // The items share one address, and an edit may have taken away what a finding names.
  const findings = [...(before?.evidence ?? [])].map(([name, value]) => {
    const [old, now] = [
      before?.variables(name)[0]?.states,
      view.variables(follow(name))[0]?.states,
    ];
    const isRenamed = old && now?.length === old.length && !now.includes(value);
    return /** @type {const} */ ([follow(name), (isRenamed && now[old.indexOf(value)]) || value]);
  });
  const asked = follow(before?.asked ?? "");
  view.set({
    evidence: new Map(findings.filter(([name, value]) => view.takes(name, value))),
    asked: view.places.has(asked) && before?.asked !== before?.page.asked ? asked : page.asked,
  });
  views.set(item.id, view);
  const { camera } = stage;
  const keepPlace = () => {
    const saved =
      isCanvas && !view.focused && (cameras.get(item.id) ?? bench.work.views[item.id]?.camera);
    if (saved) camera.move(...saved);
    else if (!page.nodes.length) camera.move(0, 0, 1);
    else stage.tile();
    if (isCanvas) keepCamera(bench, item, view, camera);
  };
  return { element, view, stage, keepPlace };
}

/** @type {Map<string, Look["camera"]>} Where each camera is, before the server has been told. */
const cameras = new Map();

/** @param {Bench} bench @param {Item} item @param {View} view @param {import("../view/camera.js").Camera} camera */
function keepCamera(bench, { id }, view, camera) {
  const { moved } = camera;
  let timer = 0;
  camera.moved = () => {
    moved();
    if (view.focused) return;
    camera.showing = "own";
    /** @type {Look["camera"]} */
    const now = [camera.x, camera.y, camera.scale];
    cameras.set(id, now);
    clearTimeout(timer);
    if (String(now) === String(bench.work.views[id]?.camera)) return;
    timer = setTimeout(() => bench.look(id, { camera: now }), SETTLE_MS);
  };
  camera.moved();
}

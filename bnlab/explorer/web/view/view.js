// What the user has set, and the posteriors that follow. The evidence lives in the address.

import { premature } from "../engine/decisions.js";
import { findState, MISSING, observe, variableOf } from "../engine/evidence.js";
import { Graph } from "../engine/graph.js";
import { infer } from "../engine/model.js";
import { clash } from "../engine/questions.js";
import { inSlices } from "./dom.js";

const GIVEN = "given.";
const MANY_NODES = 120;

export class View {
  /** @param {Page} page @param {() => void} redraw */
  constructor(page, redraw) {
    this.page = page;
    this.redraw = redraw;
    this.places = new Map(page.nodes.map((place) => [place.name, place]));
    this.graphs = page.models.map((model) => new Graph(model.networks[0]));
    this.priors = page.models.map((model) => infer(model, new Map())?.posteriors ?? null);
    /** By model; null where the evidence is impossible. */
    this.posteriors = this.priors;
    /** Of the evidence, by model. */
    this.logProbabilities = page.models.map(() => 0);
    /** @type {string[][]} By model, the findings that cannot all hold. */
    this.clashes = [];
    /** @type {Evidence} */
    this.evidence = new Map();
    /** @type {string[]} What the address gives that no model has. */
    this.strays = [];
    this.asked = page.asked;
    this.selected = page.asked;
    /** The address waits for a drag to end, since browsers limit how often it may change. */
    this.dragging = false;
    this.focused = false;
    this.tab = "";
    /** The model and its network that tabs about one network show, and the step shown. */
    this.model = 0;
    this.member = 0;
    this.step = 0;
  }

  /** Whether slow answers had better wait until the bars have been painted. */
  get isLarge() {
    return this.places.size > MANY_NODES;
  }

  /** @param {Partial<View>} changes */
  set(changes) {
    Object.assign(this, changes);
    if (changes.evidence) this.answer();
    if (changes.evidence || changes.asked !== undefined) {
      this.step = 0;
      this.strays = changes.strays ?? [];
      this.writeAddress();
    }
    this.redraw();
  }

  answer() {
    const { evidence } = this;
    const { models } = this.page;
    const found = models.map((model, place) =>
      evidence.size
        ? infer(model, evidence)
        : { posteriors: this.priors[place], logProbability: 0 },
    );
    this.posteriors = found.map((each) => each?.posteriors ?? null);
    this.logProbabilities = found.map((each) => each?.logProbability ?? -Infinity);
    this.clashes = models.map(() => []);
    models.forEach((model, place) => {
      if (found[place] || this.premature(model)) return;
      const mark = (/** @type {string[]} */ names) =>
        this.set({ clashes: this.clashes.with(place, names) });
      inSlices(clash(model, evidence), mark, () => this.evidence === evidence);
    });
  }

  /**
   * Set a node, or with null unset it. A number and its "is missing" are one finding.
   * @param {string} name @param {string | null} value
   */
  observe(name, value) {
    if (this.page.isBare) return;
    if (value !== null && this.variables(name).some(({ role }) => role === "utility")) return;
    const evidence = new Map(this.evidence);
    for (const { name: flag, flags } of this.page.models.flatMap((model) => model.variables)) {
      if (flags !== null && (flags === name || flag === name)) {
        evidence.delete(flags === name ? flag : flags);
      }
    }
    if (value === null) evidence.delete(name);
    else evidence.set(name, value);
    this.set({ evidence });
  }

  /** Set a state, or unset it if it is set. @param {Variable} variable @param {number} state */
  toggle(variable, state) {
    const { name } = variable;
    this.observe(name, this.stateOf(variable) === state ? null : this.valueFor(variable, state));
  }

  /** Whether some model knows this value of this node. @param {string} name @param {string} value */
  takes(name, value) {
    const evidence = new Map([[name, value]]);
    const knows = (/** @type {Model} */ model) =>
      variableOf(model, name) && !observe(model, evidence).ignored.length;
    return this.page.models.some(knows);
  }

  /** A finding in words. @param {string} name */
  finding(name) {
    const value = this.evidence.get(name) ?? "";
    const variable = this.variables(name).find(({ states }) => states?.includes(value));
    const label = variable?.labels?.[findState(variable, value)] ?? value;
    return `${this.title(name)} ${label !== value && /^[≤>]/.test(label) ? "" : "= "}${label}`;
  }

  /** The observed state, or -1. @param {Variable} variable */
  stateOf(variable) {
    const number = variable.flags === null ? undefined : this.evidence.get(variable.flags);
    if (number !== undefined) return Number(number === MISSING);
    const value = this.evidence.get(variable.name);
    return value === undefined ? -1 : findState(variable, value);
  }

  /**
   * A state's name; but for an interval that another model lacks, a number inside it.
   * @param {Variable} variable @param {number} state
   */
  valueFor({ name, states, cuts }, state) {
    const value = states?.[state] ?? MISSING;
    const shared = this.variables(name).every((other) => String(other.cuts) === String(cuts));
    if (!cuts?.length || shared || value === MISSING) return value;
    const [first, last] = [cuts[0], cuts[cuts.length - 1]];
    const gap = (last - first) / (cuts.length - 1) || Math.abs(first) / 5 || 1;
    const [low, high] = [cuts[state - 1] ?? first - gap, cuts[state] ?? last + gap];
    const middles = [2, 3, 4, 6, 17].map((digits) =>
      Number(((low + high) / 2).toPrecision(digits)),
    );
    return String(middles.find((middle) => low < middle && middle < high) ?? high);
  }

  /** The node in each model that has it. @param {string} name */
  variables(name) {
    return this.page.models.flatMap((model) => variableOf(model, name) ?? []);
  }

  /** @param {string} name */
  title(name) {
    return this.places.get(name)?.title ?? name;
  }

  /** @param {Model} model */
  graph(model) {
    return this.graphs[this.page.models.indexOf(model)];
  }

  /** @param {Model} model */
  premature(model) {
    return premature(model.networks[0], observe(model, this.evidence).states);
  }

  /** Sentences on evidence that is impossible or was not used. */
  problems() {
    const sentences = this.strays.map((name) => `There is no node “${name}”, so it is ignored.`);
    this.page.models.forEach((model, place) => {
      const early = this.premature(model);
      if (early) {
        const [node, decision] = [early.node, early.decision].map((name) => this.title(name));
        sentences.push(`${node} follows from ${decision}, which is open. Press its option too.`);
      } else if (!this.posteriors[place]) {
        const found = this.clashes[place].map((name) => this.finding(name));
        const cause = found.length > 1 ? "These cannot all hold" : "This cannot hold";
        const named = found.length ? ` ${cause}: ${found.join(", ")}.` : "";
        sentences.push(`This evidence is impossible in ${model.name}.${named}`);
      }
      for (const name of observe(model, this.evidence).ignored) {
        const value = this.evidence.get(name);
        sentences.push(`${model.name} knows no value “${value}” of ${name}, and ignores it.`);
      }
    });
    return sentences;
  }

  readAddress() {
    const entries = new URLSearchParams(location.hash.slice(1));
    const given = [...entries]
      .filter(([key]) => key.startsWith(GIVEN))
      .map(([key, value]) => /** @type {const} */ ([key.slice(GIVEN.length), value]));
    const asked = entries.get("ask") ?? "";
    this.set({
      evidence: new Map(given.filter(([name]) => this.places.has(name))),
      strays: given.map(([name]) => name).filter((name) => !this.places.has(name)),
      asked: this.places.has(asked) ? asked : this.page.asked,
    });
  }

  writeAddress() {
    if (this.dragging) return;
    if (location.protocol === "about:") return; // A frame in a notebook or a report has none.
    const entries = new URLSearchParams([...this.evidence].map(([n, value]) => [GIVEN + n, value]));
    if (this.asked !== this.page.asked) entries.set("ask", this.asked);
    history.replaceState(history.state, "", `#${entries}`);
  }
}

// This tab's view of the work, and its requests, which go to the server one after another.

import { button, html } from "../view/dom.js";
import { ChangedElsewhere, json, request, saveAs } from "./server.js";

const POLL_MS = 150;

export class Bench {
  /** @param {Work} work @param {number} limit Of an upload, in bytes. @param {() => Promise<void>} draw */
  constructor(work, limit, draw) {
    this.work = work;
    this.limit = limit;
    this.draw = draw;
    /** @type {Promise<unknown>} */
    this.queue = Promise.resolve();
    this.waiting = 0;
    /** It counts the changes that came from elsewhere. What was asked before one is not done. */
    this.surprises = 0;
    this.said = html("div");
    const dismiss = button("×", () => this.said.replaceChildren(), { "aria-label": "Dismiss" });
    this.messages = html("div", { class: "messages", role: "status" }, this.said, dismiss);
    this.meter = html("progress", { "aria-label": "Progress" });
    this.steps = html("span");
    const cancel = button("Cancel", () => json("/cancel", {}, "").catch((e) => this.tell(e)));
    this.running = html("div", { class: "running", hidden: true }, this.steps, this.meter, cancel);
  }

  /** The id of the item on the screen, or the name of a page that is no item. @returns {string} */
  get place() {
    return history.state?.place ?? this.work.focus;
  }

  /** Whether a long job is under way. The rest of the work can be looked at meanwhile. */
  get isRunning() {
    return !this.running.hidden;
  }

  /** @param {string} id */
  item(id) {
    return this.work.items.find((item) => item.id === id);
  }

  /** @template {Item["kind"]} Kind @param {...Kind} kinds */
  items(...kinds) {
    const found = this.work.items.filter(({ kind }) => kinds.some((wanted) => wanted === kind));
    return /** @type {Extract<Item, {kind: Kind}>[]} */ (found);
  }

  /** @param {string} place */
  go(place) {
    if (this.isRunning) {
      history.pushState({ place }, "");
      this.isBehind = true;
      return this.draw().catch((error) => this.tell(error));
    }
    return this.inTurn(async () => {
      history.pushState({ place }, "");
      await this.refresh();
    });
  }

  /**
   * Run an action of bnlab/workbench/actions.py, and say whether it succeeded.
   * @param {string} action @param {object | (() => object)} values A function gives them in its turn.
   */
  act(action, values = {}, { draws = true } = {}) {
    const body = () => JSON.stringify(typeof values === "function" ? values() : values);
    return this.inTurn(() => this.follow(this.ask(`/do/${action}`, {}, body()), draws), draws);
  }

  /** @param {File} file @param {string} model One to apply to it. */
  open(file, model = "") {
    if (file.size <= this.limit) {
      return this.inTurn(() => this.follow(this.ask("/upload", { name: file.name, model }, file)));
    }
    this.tell(`The limit is ${this.limit / 1e6} MB. For a larger file, run bnlab explore FILE.`);
  }

  /** @param {string[]} item @param {string} format @param {boolean} rows */
  save(item, format, rows = false) {
    return this.inTurn(async () => {
      const query = { item, format, revision: this.work.revision, ...(rows && { rows: "" }) };
      const response = await request("/download", query);
      const stem = this.item(item[0])?.name.replace(/\.[a-z]+(\.gz)?$/i, "") ?? "work";
      saveAs(await response.blob(), `${stem}.${format}`);
      this.tell("", JSON.parse(response.headers.get("X-Notices") ?? "[]"));
    }, false);
  }

  /** Keep how an item is looked at. @param {string} item @param {Look} look */
  look(item, look) {
    this.work.views[item] = { ...this.work.views[item], ...look };
    return this.inTurn(() => json("/look", { item }, JSON.stringify(look)), false, true);
  }

  /** A request about the work as this tab has it. @param {Parameters<typeof json>} parts */
  ask(...[path, query, body]) {
    return json(path, { ...query, revision: this.work.revision }, body);
  }

  /** Add to the messages, which stay until the user does something else. @param {unknown} error @param {string[]} notices */
  tell(error, notices = []) {
    const words = error instanceof Error ? error.message : String(error);
    const said = [...this.said.children].map((line) => line.textContent);
    for (const line of [words, ...notices].filter((line) => line && !said.includes(line))) {
      this.said.append(html("p", line === words ? { class: "problem", role: "alert" } : {}, line));
    }
  }

  /**
   * Do something after all that was asked before it. The last in the line draws the screen.
   * @param {() => Promise<unknown>} task @param {boolean} draws Whether it may change the item shown.
   * @param {boolean} isQuiet Whether it leaves the messages there.
   */
  inTurn(task, draws = true, isQuiet = false) {
    const { surprises } = this;
    if (this.waiting++ === 0 && !isQuiet) this.said.replaceChildren();
    this.isBehind ||= draws;
    document.body.ariaBusy = "true";
    const turn = this.queue.then(async () => {
      let succeeded = false;
      try {
        if (surprises === this.surprises) succeeded = (await task()) !== false;
      } catch (error) {
        this.tell(error);
        if (error instanceof ChangedElsewhere) await this.refresh().catch(() => {});
      }
      this.running.hidden = true;
      this.isBehind ||= !succeeded;
      if (--this.waiting === 0) this.draw().catch((error) => this.tell(error));
      return succeeded;
    });
    this.queue = turn;
    return turn;
  }

  /** Whether the item on the screen must be drawn again. */
  isBehind = true;

  async refresh() {
    const { revision } = this.work;
    this.work = await json("/work");
    if (this.work.revision === revision) return;
    this.surprises++;
    this.isBehind = true;
  }

  /** Watch a job to its end, and go to what it made. @param {Promise<Status>} started */
  async follow(started, goes = true) {
    let status = await started;
    while (status.job) {
      const { done, total } = status.job;
      this.running.hidden = false;
      this.steps.textContent = total && done < total ? `Step ${done + 1} of ${total}` : "Working";
      if (total && done < total) Object.assign(this.meter, { max: total, value: done });
      else this.meter.removeAttribute("value");
      await new Promise((wake) => setTimeout(wake, POLL_MS));
      status = await json("/status");
    }
    this.tell(status.error, status.notices);
    const before = this.work;
    this.work = await json("/work");
    this.isBehind ||= goes;
    if (status.error) return false;
    // Undoing stays with the item that it changes back, if that is still there.
    const isUndone = this.work.redo && this.work.redo === before.undo && this.item(before.focus);
    const place = isUndone ? before.focus : this.work.focus;
    const hasActed = this.work.revision !== before.revision || !status.notices.length;
    if (goes && hasActed && place !== history.state?.place) history.pushState({ place }, "");
    return true;
  }
}

// A node's table as a spreadsheet, in a drawer under the canvas. Each cell is sent as it is left.

import { button, html, refill, table } from "../view/dom.js";
import { count, figure } from "../view/format.js";
import { WAYS } from "../view/stage.js";
import { pastedCells, typedNumber } from "./numbers.js";

const ROUNDING = 1e-9; // bnlab/workbench/sheets.py takes the rows by this too.
const ADVICE = new Map([
  ["table", "Type or paste numbers such as 0.3, 30% or 1/3. Each row sums to 1."],
  ["noisy", "Each row is where the node would be if that cause alone acted."],
  ["deterministic", "Press the state that each row gives, or type 1 there."],
  ["softmax", "A state's score is the sum of its terms. Its probability grows as exp(score)."],
  ["gaussian", "Its mean and deviation. A Gaussian parent adds its value times a slope."],
  ["utility", "What each outcome is worth. A cost is negative, and utilities add up."],
]);

/** @typedef {import("./editor.js").Editor} Editor */
/** @typedef {[row: number, column: number]} Cell */

class Drawer {
  element = html("section", { class: "drawer", "aria-label": "The table", hidden: true });
  /** @type {Editor | null} */
  editor = null;
  node = "";
  /** @type {Grid | null} */
  grid = null;
  /** The canvas's ways to raise a node above the drawer, and to go back by as much. */
  reveal = (/** @type {string} */ _node) => 0;
  lower = (/** @type {number} */ _by) => {};
  raised = 0;

  constructor() {
    new ResizeObserver(() => this.makeRoom()).observe(this.element);
  }

  makeRoom() {
    const height = this.element.classList.contains("large") ? 0 : this.element.offsetHeight;
    this.element.parentElement?.style.setProperty("--drawer", `${height}px`);
  }

  /** @param {Editor} editor @param {string} node */
  open(editor, node, takesFocus = true) {
    return editor.bench.inTurn(async () => {
      Object.assign(this, { editor, node: editor.follow(node), grid: null });
      await this.load(editor).catch((error) => {
        this.close();
        throw error;
      });
      if (!takesFocus) return;
      this.makeRoom();
      this.raised += this.reveal(this.node);
      this.grid?.focus();
    }, false);
  }

  /** While it is open, it follows the selected node. @param {string} node */
  turnTo(node) {
    if (this.editor && node !== this.node) this.open(this.editor, node, false);
  }

  close() {
    if (this.raised) this.lower(this.raised);
    Object.assign(this, { editor: null, grid: null, raised: 0 });
    this.element.classList.remove("large");
    this.element.hidden = true;
    this.element.replaceChildren();
    this.makeRoom();
  }

  /** Show the table as the server now has it. @param {Bench} bench */
  async refresh(bench) {
    const { editor } = this;
    if (!editor) return;
    const isThere = bench.item(editor.item) && !bench.item(editor.item)?.stale;
    if (isThere && editor.known.has(this.node)) await this.load(editor).catch(() => this.close());
    else this.close();
  }

  /** @param {Editor} editor */
  async load(editor) {
    const { node, grid } = this;
    const { bench } = editor;
    /** @type {SheetRecord} */
    const record = await bench.ask("/sheet", { item: editor.item, node }).catch((error) => {
      if (grid && bench.waiting) return null; // An edit has overtaken it.
      throw error;
    });
    if (!record || this.grid !== grid || this.editor !== editor || (grid && bench.waiting)) return;
    if (grid?.suits(node, record)) return grid.show(record.values);
    const made = new Grid(editor, node, record, () => this.close());
    this.grid = made;
    this.element.hidden = false;
    refill(this.element, () => made.parts);
  }
}

class Grid {
  /** @param {Editor} editor @param {string} node @param {SheetRecord} record @param {() => void} close */
  constructor(editor, node, record, close) {
    const { kind, given, rows, columns, values } = record;
    this.editor = editor;
    this.node = node;
    this.record = record;
    this.values = values;
    this.hasSums = !["gaussian", "softmax", "utility"].includes(kind);
    /** @type {Cell} */
    this.active = [0, 0];
    /** @type {Cell} The other corner of what is selected. */
    this.anchor = [0, 0];
    /** Whether the arrow keys move the caret, and not from cell to cell. */
    this.isEditing = false;
    this.input = html("input", { autocomplete: "off", inputmode: "decimal" });
    this.cells = rows.map((_, row) =>
      columns.map((_, column) => html("td", { "data-cell": `${row} ${column}` }, html("span"))),
    );
    this.sums = rows.map(() => html("td", { class: "sum" }));
    const lines = rows.map((states, row) =>
      html(
        "tr",
        {},
        ...states.map((state) => html("th", { scope: "row" }, state)),
        ...this.cells[row],
        this.sums[row],
      ),
    );
    const sheet = table(
      [...given, ...columns, this.hasSums ? "Sum" : ""],
      lines,
      `spreadsheet ${kind}`,
    );
    sheet.removeAttribute("tabindex");
    for (const heading of [...sheet.querySelectorAll("thead th")].slice(0, given.length))
      heading.className = "given";
    this.state = html("span", { role: "status" });
    this.discard = button("Discard those rows", () => editor.send("discard_cells", { node }));
    const isFree = this.hasSums && kind !== "deterministic";
    const commands = [
      this.discard,
      isFree &&
        button("Normalise", () => this.normalise(), { title: "Scale each row to sum to 1" }),
      isFree &&
        button("Fill in the rest", () => this.complete(), {
          title: "Give this cell what its row lacks",
        }),
      button("⤢", () => sheet.parentElement?.classList.toggle("large"), {
        "aria-label": "Larger or smaller",
        title: "Larger or smaller",
      }),
      button("Close", close),
    ];
    this.parts = [
      html("div", { class: "heading" }, html("h2", {}, node), ...commands),
      this.state,
      sheet,
    ];
    this.listen(sheet, close);
    this.show(values);
    this.goTo(this.active, false, false);
  }

  /** @param {HTMLElement} sheet @param {() => void} close */
  listen(sheet, close) {
    const { input } = this;
    const cellOf = (/** @type {Event} */ { target }) => {
      const place = /** @type {Element} */ (target).closest("td")?.dataset.cell;
      return place === undefined ? null : /** @type {Cell} */ (place.split(" ").map(Number));
    };
    sheet.addEventListener("mousedown", (event) => {
      const cell = cellOf(event);
      if (!cell) return;
      if (event.target === input && (this.isEditing || this.isTyped || event.detail > 1)) {
        this.isEditing = true;
      } else {
        event.preventDefault();
        this.goTo(cell, event.shiftKey);
      }
      if (this.record.kind === "deterministic") this.put([[...cell, 1]]);
    });
    sheet.addEventListener("mouseover", (event) => {
      const cell = cellOf(event);
      if (cell && event.buttons === 1 && String(cell) !== String(this.active))
        this.goTo(cell, true);
    });
    input.addEventListener("keydown", (event) => this.press(event, close));
    input.addEventListener("blur", () => this.commit() || this.revert());
    input.addEventListener("copy", (event) => {
      if (this.selected().flat().length === 1) return;
      const lines = this.selected().map((line) =>
        line.map(([row, column]) => this.values[row][column]),
      );
      event.clipboardData?.setData("text/plain", lines.map((line) => line.join("\t")).join("\n"));
      event.preventDefault();
    });
    input.addEventListener("paste", (event) => {
      const block = pastedCells(event.clipboardData?.getData("text/plain") ?? "");
      if (this.isEditing && block.flat().length < 2) return;
      event.preventDefault();
      this.trying(() => this.paste(block));
    });
  }

  /** @param {string} node @param {SheetRecord} record */
  suits(node, record) {
    const labels = (/** @type {SheetRecord} */ each) => JSON.stringify({ ...each, values: null });
    return node === this.node && labels(record) === labels(this.record);
  }

  /** @param {number[][]} values @param {Iterable<number>} rows Those that may have changed. */
  show(values, rows = values.keys()) {
    const isTyped = this.isTyped;
    this.values = values;
    for (const row of rows) {
      for (const [column, cell] of this.cells[row].entries()) {
        const value = values[row][column];
        const words =
          this.record.kind === "deterministic" && [0, 1].includes(value)
            ? "○●"[value]
            : figure(value, 6);
        const [span] = cell.children;
        if (span.textContent !== words) span.textContent = words;
      }
      const total = sum(values[row]);
      this.sums[row].textContent = this.hasSums
        ? figure(total, Math.abs(total - 1) < 1e-5 ? 10 : 6)
        : "";
      this.sums[row].parentElement?.classList.toggle("unfinished", !this.isFinished(values[row]));
    }
    const waiting = values.filter((row) => !this.isFinished(row)).length;
    const need = this.hasSums
      ? "until they sum to 1, with none below 0"
      : "until their deviation is above 0";
    this.state.textContent = waiting
      ? `Not in use ${need}: ${count(waiting, "row")}.`
      : (ADVICE.get(this.record.kind) ?? "");
    this.state.className = waiting ? "worse" : "hint";
    this.discard.hidden = !waiting;
    if (!isTyped) this.revert();
  }

  /** @param {number[]} row */
  isFinished(row) {
    if (!this.hasSums) return this.record.kind !== "gaussian" || row[row.length - 1] > 1e-100;
    return Math.min(...row) >= 0 && Math.abs(sum(row) - 1) <= ROUNDING;
  }

  get isTyped() {
    return this.input.value !== this.input.defaultValue;
  }

  /** Put every digit of the active cell into the field. */
  revert() {
    const { input } = this;
    const digits = String(this.values[this.active[0]][this.active[1]]);
    if (input.value === digits && !this.isTyped) return;
    Object.assign(input, { defaultValue: digits, value: digits });
    input.removeAttribute("data-typed");
    if (document.activeElement === input) input.select();
  }

  focus() {
    this.input.focus();
    this.input.select();
  }

  /** @returns {Cell[][]} */
  selected() {
    const [rows, columns] = [0, 1].map((axis) => {
      const [one, other] = [this.active[axis], this.anchor[axis]];
      return Array.from(
        { length: Math.abs(one - other) + 1 },
        (_, step) => Math.min(one, other) + step,
      );
    });
    return rows.map((row) => columns.map((column) => /** @type {Cell} */ ([row, column])));
  }

  /** @param {Cell} cell @param {boolean} extending */
  goTo([row, column], extending = false, takesFocus = true) {
    if (!this.commit()) return;
    const mark = (/** @type {boolean} */ on) => {
      for (const [r, c] of this.selected().flat()) this.cells[r][c].classList.toggle("marked", on);
    };
    const within = (/** @type {number} */ at, /** @type {number} */ length) =>
      Math.min(Math.max(at, 0), length - 1);
    const { rows, columns } = this.record;
    mark(false);
    this.active = [within(row, rows.length), within(column, columns.length)];
    if (!extending) this.anchor = this.active;
    this.isEditing = false;
    mark(true);
    this.revert();
    this.input.ariaLabel = [columns[this.active[1]], ...rows[this.active[0]]].join(", given ");
    this.cells[this.active[0]][this.active[1]].append(this.input);
    if (!takesFocus) return;
    this.focus();
    this.input.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** @param {KeyboardEvent} event @param {() => void} close */
  press(event, close) {
    const { key, shiftKey } = event;
    const [[row, column], width] = [this.active, this.record.columns.length];
    const [way, back, isCommand] = [
      WAYS.get(key),
      shiftKey ? -1 : 1,
      event.ctrlKey || event.metaKey,
    ];
    const next = row * width + column + back;
    if (way && !(this.isEditing && way[0])) {
      const reach = isCommand ? Number.MAX_SAFE_INTEGER : 1;
      this.goTo([row + reach * way[1], column + reach * way[0]], shiftKey);
    } else if (key === "Enter") this.goTo([row + back, column]);
    else if (key === "Tab" && next >= 0 && next < width * this.values.length) {
      this.goTo([Math.floor(next / width), next % width]);
    } else if (key === "F2") {
      this.isEditing = true;
      this.input.selectionStart = this.input.value.length;
    } else if (key === "Escape") this.isTyped ? this.revert() : close();
    else if (key === "Delete" && !this.isEditing && !this.isTyped) {
      this.put(
        this.selected()
          .flat()
          .map((cell) => [...cell, 0]),
      );
    } else if (key === "a" && isCommand && !this.isEditing && !this.isTyped) {
      this.anchor = [0, 0];
      this.goTo([Infinity, Infinity], true);
    } else return;
    event.preventDefault();
  }

  /** Send what is typed, and say whether it was a number. */
  commit() {
    if (!this.isTyped) return true;
    return this.trying(() => {
      const [[row, column], value] = [this.active, typedNumber(this.input.value, !this.hasSums)];
      const old = this.values[row];
      // Of two states, one probability says what the other is.
      const completes =
        this.hasSums && old.length === 2 && this.isFinished(old) && value >= 0 && value <= 1;
      this.put([[row, column, value], ...(completes ? [[row, 1 - column, rest([value])]] : [])]);
    });
  }

  /** One value fills all that is selected. @param {string[][]} block */
  paste(block) {
    const selected = this.selected().flat();
    const [top, left] = selected[0];
    const { rows, columns } = this.record;
    const widest = Math.max(...block.map((line) => line.length));
    if (top + block.length > rows.length || left + widest > columns.length) {
      const room = `${rows.length - top} by ${columns.length - left}`;
      throw new Error(
        `That is ${block.length} by ${widest} cells, and there is room for ${room} from here.`,
      );
    }
    const read = (/** @type {string} */ text) => typedNumber(text, !this.hasSums);
    this.put(
      block.flat().length === 1
        ? selected.map((cell) => [...cell, read(block[0][0])])
        : block.flatMap((line, down) =>
            line.flatMap((text, across) =>
              text.trim() ? [[top + down, left + across, read(text)]] : [],
            ),
          ),
    );
  }

  normalise() {
    const cells = this.values.flatMap((line, row) => {
      const total = sum(line);
      const scales = !this.isFinished(line) && total > 0 && Math.min(...line) >= 0;
      return scales ? line.map((value, column) => [row, column, value / total]) : [];
    });
    this.put(cells);
    this.focus();
  }

  complete() {
    const [, column] = this.active;
    const rows = this.selected().map(([[row]]) => row);
    this.put(rows.map((row) => [row, column, rest(this.values[row].toSpliced(column, 1))]));
    this.focus();
  }

  /** @param {number[][]} cells Each a row, a column and a value. */
  put(cells) {
    const { kind, columns } = this.record;
    const all =
      kind === "deterministic"
        ? cells.flatMap(([row, chosen, value]) =>
            value === 1 ? columns.map((_, column) => [row, column, +(column === chosen)]) : [],
          )
        : cells;
    const changed = all.filter(([row, column, value]) => this.values[row][column] !== value);
    for (const [row, column, value] of changed) this.values[row][column] = value;
    this.input.value = this.input.defaultValue;
    this.show(this.values, new Set(changed.map(([row]) => row)));
    this.input.removeAttribute("data-typed");
    if (changed.length) this.editor.send("set_cells", { node: this.node, cells: changed });
  }

  /** @param {() => void} change */
  trying(change) {
    try {
      change();
      return true;
    } catch (error) {
      this.editor.bench.tell(error);
      return false;
    }
  }
}

/** @param {number[]} values */
function sum(values) {
  return values.reduce((a, b) => a + b, 0);
}

/** What some probabilities lack of 1, without the noise of the subtraction. @param {number[]} values */
function rest(values) {
  return Number((1 - sum(values)).toFixed(15));
}

export const drawer = new Drawer();

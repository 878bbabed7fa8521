// What the workbench's server answers. bnlab/workbench/work.py describes the items' fields.

interface Status {
  job: { done: number; total: number } | null;
  error: string;
  notices: string[];
}

interface Work {
  revision: number;
  items: Item[];
  /** The item that was last acted on. */
  focus: string;
  views: Record<string, Look | undefined>;
  /** In words, the step that each would take back or take again. */
  undo: string;
  redo: string;
  builtIn: string[];
  /** Each model that can be fitted, and its name in words. */
  models: [spec: string, words: string][];
  rivals: string[];
  metrics: string[];
  /** By option of a search, the names that it may have. */
  searching: Record<string, string[]>;
}

/** How an item was last looked at. */
interface Look {
  camera?: [x: number, y: number, scale: number];
  beside?: string[];
}

type Item = TableItem | ModelItem | NetworkItem | ComparisonItem | GraphItem | PredictionsItem;

interface AnyItem {
  id: string;
  name: string;
  file: string;
  version: string;
  sources: string[];
  origin: string;
  /** Why it is out of date, if it is. */
  stale: string;
}

interface TableItem extends AnyItem {
  kind: "table";
  options: Reading;
  target: string | null;
  rows: number;
  columns: { name: string; kind: string; missing: number | null; values: string }[];
  head: (string | null)[][];
  problem: string;
}

/** Options of read_table. */
type Reading = Record<string, string | number | boolean | string[] | null>;

interface ModelItem extends AnyItem {
  kind: "model";
  target: string;
  attributes: string[];
  holds_rows: boolean;
  is_network: boolean;
}

interface NetworkItem extends AnyItem {
  kind: "network";
  target: string | null;
  holds_rows: boolean;
  learned: string[];
  unfinished: Record<string, object>;
}

interface ComparisonItem extends AnyItem {
  kind: "comparison";
  specs: string[];
  metric: string;
  scores: [name: string, score: string][];
  advised: number;
}

interface GraphItem extends AnyItem {
  kind: "graph";
  options: Record<string, string>;
}

interface PredictionsItem extends AnyItem {
  kind: "predictions";
  target: string;
  classes: string[];
  counts: number[];
  columns: string[];
  labelled: number;
  right: number;
}

/** The page of some models, or why they cannot be drawn. */
interface Shown {
  page: Page | null;
  problem: string;
  nodes: Record<string, NodeRecord>;
}

interface NodeRecord {
  kind: string;
  title: string;
  isColumn: boolean;
  canLearn: boolean;
  /** A noisy node's states, from the lowest. */
  levels: string[];
}

interface SheetRecord {
  kind: string;
  given: string[];
  rows: string[][];
  columns: string[];
  values: number[][];
}

/** Two figures can be compared only if they have one basis. */
type Measures = Record<"score" | "accuracy", { value: number | null; basis: string }>;

interface Edit {
  words: string;
  measures: Measures | null;
}

/** Classes are places in the item's `classes`. */
interface Predicted {
  number: number;
  cells: (string | null)[];
  chances: number[];
  best: number;
  rival: number;
  /** It is −1 if the row has no class. */
  truth: number;
  reasons: string[];
  findings: string[];
  /** In nats: the prior's, and then each finding's. */
  weights: number[];
}

/** A menu's entry. With no action it is a heading. */
type Entry = [words: string, action?: () => unknown] | false;

type Bench = import("./bench.js").Bench;

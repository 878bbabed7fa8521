// What the workbench's server answers. bnlab/workbench/bench.py writes these.

interface Status {
  revision: number;
  job: { done: number; total: number } | null;
  error: string;
  notices: string[];
}

interface Work {
  builtIn: string[];
  classifiers: string[];
  rivals: string[];
  metrics: string[];
  table: TableRecord | null;
  opened: string[];
  /** The opened models whose nodes are all columns of the table. */
  fitting: string[];
  shown: string[];
  shownTable: string | null;
  madeOfRows: string[];
  /** Whether the table or the draft has changed since the shown models were made. */
  behind: boolean;
  compared: { table: string; models: string[] } | null;
  draft: Draft | null;
  script: string;
}

interface TableRecord {
  name: string;
  rows: number;
  columns: { name: string; kind: string; missing: number | null; values: string }[];
  options: Reading;
  target: string | null;
  problem: string;
  head: (string | null)[][];
}

/** Options of read_table. */
type Reading = Record<string, string | number | boolean | string[] | null>;

interface Draft {
  table: string | null;
  spare: string[];
  byHand: string[];
  history: { words: string; measures: Measures | null }[];
  canRedo: boolean;
}

interface Measures {
  score: number | null;
  accuracy: number | null;
}

/** What a section may do to the workbench around it. */
interface Bench {
  work: Work;
  /** The limit on uploads, in words. */
  limit: string;
  /** The file that last failed to open, to be tried with other options. */
  refused: File | null;
  /** Run an action of bnlab/workbench/actions.py, and say whether it succeeded. */
  act(action: string, values?: object): Promise<boolean>;
  open(file: File, options?: Reading): Promise<void>;
  go(section: string): void;
  tell(error: unknown, notices?: string[]): void;
  /** Show a page of the server's, carrying on from the view before it. */
  explorer(which: string, tabs?: Tab[]): Promise<HTMLElement>;
}

interface Section {
  name: string;
  /** What to do next. */
  advice(work: Work): string;
  render(bench: Bench): Child[] | Promise<Child[]>;
}

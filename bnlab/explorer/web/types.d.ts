// What Python hands the front end. bnlab/explorer/page.py writes a Page.

/** A page: models on one layout, and perhaps rows of a table. */
interface Page {
  title: string;
  nodes: Place[];
  models: Model[];
  asked: string;
  rows: Rows | null;
  /** Whether its models are only graphs, with no probabilities. */
  isBare?: boolean;
}

/** By its top left corner. */
interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

interface Point {
  x: number;
  y: number;
}

/** Where a node's card is. */
interface Place extends Box {
  name: string;
  title: string;
  comment: string;
  hidden: boolean;
  label: string;
}

/** The weighted mean of one or more networks. */
interface Model {
  name: string;
  target: string | null;
  notes: string[];
  variables: Variable[];
  networks: Network[];
  arcs: Arc[];
}

/** It is numeric if it has no states. With cuts it has states, but also takes numbers. */
interface Variable {
  name: string;
  states: string[] | null;
  /** The states as they are shown, with cut points rounded. */
  labels: string[] | null;
  /** The rounded cut points, if it is drawn as a histogram. */
  edges: string[] | null;
  cuts: number[] | null;
  missingIsState: boolean;
  flags: string | null;
  power: number;
  unused: boolean;
  role?: "decision" | "utility";
}

interface Arc {
  parent: string;
  child: string;
  mark: "" | "muted" | "own" | "reversed";
  width: number;
  tooltip: string;
  undirected: boolean;
  /** Without one, the page finds its way between the cards. */
  route: Route | null;
}

/** The paths of an arc's line and of its arrowhead. */
interface Route {
  line: string;
  head: string;
}

/** Scopes and the order of elimination hold numbers of discrete variables, as in `names`. */
interface Network {
  weight: number;
  nodes: Family[];
  names: string[];
  sizes: number[];
  factors: { node: string; scope: number[]; values: number[] }[];
  blocks: Block[];
  order: number[];
  diagram?: Diagram;
  /** Of a diagram: its policy with no evidence, or why it is not solved. */
  advice?: string;
}

/** A utility is a discrete variable, given here with the value of each of its states. */
interface Diagram {
  decisions: number[];
  utilities: [number, number[]][];
}

/** Parents come first. A node with no `table` of its own is shown by its one factor. */
interface Family {
  name: string;
  parents: string[];
  table: Table | null;
}

interface Table {
  given: string[];
  columns: string[];
  rows: { states: string[]; values: (number | string)[] }[];
}

/** Numeric nodes that arcs join, parents first; their softmax children; and all the discrete nodes in
 * those families. `points` is how many the integral of each cell of `scope` may take. */
interface Block {
  scope: number[];
  nodes: Gaussian[] | [Kernel];
  softmaxes: Softmax[];
  points: number;
}

/** The last axis of each array is by state. `scope` has the discrete parents, as `effects` has. */
interface Softmax {
  name: string;
  variable: number;
  scope: number[];
  inputs: number[];
  intercept: number[];
  slopes: number[][];
  effects: number[][][];
}

/** Each array has an entry for each configuration of `scope`. `inputs` are places in the block. */
interface Gaussian {
  form: "gaussian";
  name: string;
  scope: number[];
  inputs: number[];
  intercept: number[];
  slopes: number[][];
  variance: number[];
}

interface Kernel {
  form: "kernel";
  name: string;
  scope: number[];
  centres: number[];
  weights: number[][];
  bandwidth: number[];
  knots: number[][];
  heights: number[][];
  reach: number;
}

/** Those on which the models differ most come first. */
interface Rows {
  total: number;
  disagreements: number;
  columns: string[];
  shown: Row[];
}

interface Row {
  number: number;
  values: string[];
  truth: string | null;
  answers: { state: string; share: number }[];
}

// What the page works out.

/** By node: a state's name or a number, as typed. */
type Evidence = Map<string, string>;

/** Logarithms, with the last variable of the scope varying fastest. */
interface Factor {
  scope: number[];
  values: Float64Array;
}

interface Component {
  weight: number;
  mean: number;
  deviation: number;
}

/** A discrete node has shares and a numeric one components; the other list is empty. */
interface Posterior {
  shares: number[];
  components: Component[];
  /** Of a decision: the expected utility of each option, or NaN where it can no longer be taken. */
  utilities?: number[];
}

type Posteriors = Map<string, Posterior>;

// What the view is made of.

type Child = Node | string | false | null | undefined;

/** Class names for the graph's nodes and arcs. */
interface Marks {
  node(name: string): string;
  arc(arc: Arc): string;
}

interface Tab {
  name: string;
  /** Whether it is about the selected node, and so stays open when one is picked. */
  followsSelection?: boolean;
  render(view: import("./view/view.js").View): Child[];
  marks?(view: import("./view/view.js").View, model: Model): Marks | null;
}

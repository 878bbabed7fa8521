// What is selected on the canvas, and the edits that are sent for it.

/** @typedef {{node?: string, parent?: string, child?: string, nodes?: string[], arcs?: string[][]}} Named */

export class Editor {
  /** @param {Bench} bench @param {string} item */
  constructor(bench, item) {
    this.bench = bench;
    this.item = item;
    /** @type {Set<string>} */
    this.nodes = new Set();
    /** @type {string[] | null} A parent and a child. */
    this.arc = null;
    /** @type {Map<string, string>} New names for old, until the screen has caught up with them. */
    this.renamed = new Map();
    /** A node that has been added, and whose name the next screen asks for. */
    this.naming = "";
    this.isTidied = false;
    /** @type {Set<string>} The nodes on the screen, and those on their way there. */
    this.known = new Set();
  }

  /** The screen has caught up. @param {string[]} nodes */
  shown(nodes) {
    Object.assign(this, { known: new Set(nodes), naming: "", isTidied: false });
    this.renamed.clear();
  }

  /** @param {string} name */
  follow = (name) => this.renamed.get(name) ?? name;

  /**
   * An edit of bnlab/workbench/drafts.py.
   * @param {string} change @param {Named & Record<string, unknown>} values
   */
  send(change, values = {}, options = { draws: true }) {
    const { follow, item } = this;
    const inItsTurn = () => {
      const { node, parent, child, nodes, arcs } = values;
      const named = {
        node: node && follow(node),
        parent: parent && follow(parent),
        child: child && follow(child),
        nodes: nodes?.map(follow),
        arcs: arcs?.map((arc) => arc.map(follow)),
      };
      return { item, change, ...values, ...named };
    };
    return this.bench.act("edit", inItsTurn, options);
  }

  /** @param {string} node @param {string} name */
  async rename(node, name) {
    if (node === this.naming) this.naming = "";
    if (await this.send("rename", { node, name })) {
      this.renamed.set(node, name.trim());
      this.known.add(name.trim());
    }
  }

  /** Add a column's node, or one under the next free name. @param {Point} corner */
  addNode({ x, y }, column = "") {
    let number = 1;
    while (this.known.has(`Node ${number}`)) number++;
    const name = column || `Node ${number}`;
    this.known.add(name);
    this.select([name]);
    this.naming = column ? "" : name;
    this.send("add_node", { x: Math.round(x), y: Math.round(y), name });
    return name;
  }

  removeSelected() {
    const [nodes, arcs] = [[...this.nodes], this.arc ? [this.arc] : []];
    this.select([]);
    if (nodes.length || arcs.length) this.send("remove", { nodes, arcs });
  }

  /** @param {Iterable<string>} nodes @param {string[] | null} arc */
  select(nodes, arc = null) {
    Object.assign(this, { nodes: new Set(nodes), arc });
  }

  /** Bring the selection into line with a new page. @param {Page} page */
  catchUp({ nodes, models }) {
    const [parent, child] = this.arc?.map(this.follow) ?? [];
    const arc = models[0].arcs.find((a) =>
      [a.parent, a.child].every((end) => end === parent || end === child),
    );
    const left = [...this.nodes]
      .map(this.follow)
      .filter((name) => nodes.some((node) => node.name === name));
    this.select(left, arc ? [arc.parent, arc.child] : null);
  }
}

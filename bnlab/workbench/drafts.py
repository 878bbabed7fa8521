"""A drawn network in hand, and the edits that the canvas makes. Each gives a new draft."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any

from bnlab.classifiers.models.given_graph import NetworkClassifier
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, Variable
from bnlab.decisions.diagram import as_meant, is_diagram
from bnlab.distributions.base import Distribution
from bnlab.distributions.decisions import UtilityNode, childless
from bnlab.distributions.noisy import NoisyMaxNode
from bnlab.errors import BnlabError, listing, unknown, warn
from bnlab.explorer.layout import card_size, lay_out
from bnlab.explorer.models import PageModel
from bnlab.network.edits import typed_node
from bnlab.network.evidence import find_discrete, find_node, find_state
from bnlab.network.inference.queries import prior_joint
from bnlab.network.network import Network
from bnlab.network.records import networks_record
from bnlab.text import counted
from bnlab.workbench import learning, sheets
from bnlab.workbench.store import Store
from bnlab.workbench.tables import Rows
from bnlab.workbench.work import Drawn, Table, Work, digest, versions

KINDS = ("table", "noisy", "deterministic", "softmax", "gaussian", "decision", "utility")
_FIRST_STATES = ("yes", "no")
_EDITS_LISTED = 100


@dataclass(frozen=True, eq=False)
class Draft:
    """``rows`` are those of the table that it learns from, and ``words`` say what was last done."""

    item: Drawn
    network: Network
    store: Store
    rows: Rows | None = None
    words: str = ""

    @classmethod
    def of(cls, work: Work, item: Drawn) -> Draft:
        table = work.table_of(item)
        rows = None if table is None else Rows.of(table, work.store)
        return cls(item, work.store.load_model(item.file), work.store, rows)

    def saved(self) -> Drawn:
        """The item, with its network put into the store."""
        network = self.network
        record = networks_record(network.variables.values(), [network])
        item = replace(
            self.item,
            file=self.store.save_model(network),
            distributions=digest([record["variables"], record["nodes"]]),
            holds_rows=network.holds_rows(),
        )
        is_new = not item.edits or item.edits[-1][1] != item.version
        edits = [*item.edits, [self.words, item.version]] if is_new else item.edits
        return replace(item, edits=edits[-_EDITS_LISTED:])

    def placed(self) -> Network:
        """The network, with each node's position where the middle of its card is."""
        notes = dict(self.network.annotations)
        for name, (x, y) in self.item.corners.items():
            size = card_size(notes[name].title or name, [self.network.variables[name]])
            notes[name] = replace(notes[name], position=(x + size.real / 2, y + size.imag / 2))
        nodes = self.network.distributions.values()
        return self.network._edited(nodes, notes, self.network._annotation)

    def finished(self) -> Any:
        """What to save or predict with: a classifier if it has a class, or else the network."""
        if self.item.unfinished:
            raise BnlabError(
                f"Some rows in the table of {listing(self.item.unfinished)} are unfinished. "
                "Open it, and complete or discard them."
            )
        if self.item.target is None or len(self.network.nodes) < 2:
            return as_meant(self.placed())
        return NetworkClassifier.from_network(self.placed(), self.item.target)

    # The graph

    def add_node(self, x: float, y: float, name: str = "") -> Draft:
        names = (f"Node {number}" for number in count(1))
        name = self._free(name or next(name for name in names if name not in self.network.dag))
        corners = self.item.corners | {name: [float(x), float(y)]}
        is_number = (
            self._is_column(name)
            and self.rows
            and not self.rows.target
            and self.rows.holds_numbers(name)
        )
        network = self.network.with_node(name, None if is_number else _FIRST_STATES)
        return self._changed(f"Added {name}", network, corners=corners)

    def add_arc(self, parent: str, child: str) -> Draft:
        return self._changed(f"Added {parent} → {child}", self.network.with_arc(parent, child))

    def reverse_arc(self, parent: str, child: str) -> Draft:
        """Nothing is learned again, since smoothing would move the distribution a little."""
        network, pair = self.network.with_arc_reversed(parent, child), [parent, child]
        if more := [
            f"{a} → {b}"
            for a, b in network.arcs
            if a not in pair and (a, b) not in self.network.arcs
        ]:
            warn(f"To keep the distribution as it was, this also added {', '.join(more)}.")
        typed = self.item.typed + pair * (not set(pair) <= set(self.item.learned))
        return self._changed(f"Reversed {parent} → {child}", network, pair, typed=typed)

    def remove(self, nodes: Sequence[str], arcs: Sequence[Sequence[str]]) -> Draft:
        network, gone = self.network, {find_node(self.network.variables, n).name for n in nodes}
        cut = [(a, b) for a, b in arcs] + [arc for arc in network.arcs if arc[0] in gone]
        for parent, child in dict.fromkeys(arc for arc in cut if arc[1] not in gone):
            node = network._ends(parent, child)[1]
            if isinstance(node, NoisyMaxNode):
                network = network._replacing([sheets.without_cause(node, parent)])
            else:
                network = network.without_arc(parent, child)
        flags = [n for n, v in network.variables.items() if getattr(v, "flags", None) in gone]
        names = [*nodes, *(f"{parent} → {child}" for parent, child in arcs)]
        words = f"Removed {names[0] if len(names) == 1 else counted(len(names), 'thing')}"
        return self._changed(words, network._replacing([], without={*gone, *flags}))

    def move(self, nodes: Sequence[str], corners: Sequence[Sequence[float]]) -> Draft:
        moved = {
            find_node(self.network.variables, name).name: [float(x), float(y)]
            for name, (x, y) in zip(nodes, corners, strict=True)
        }
        words = f"Moved {nodes[0] if len(nodes) == 1 else counted(len(nodes), 'node')}"
        return replace(
            self, words=words, item=replace(self.item, corners=self.item.corners | moved)
        )

    def tidy(self, *, afresh: bool = True) -> Draft:
        """Lay the graph out. Unless ``afresh``, the positions that its file gave are followed."""
        network = Network(
            self.network.distributions.values(),
            {
                name: replace(note, position=None if afresh else note.position)
                for name, note in self.network.annotations.items()
            },
        )
        places = lay_out([PageModel(network)], self.item.target)[0] if network.nodes else []
        corners = {place["name"]: [place["x"], place["y"]] for place in places}
        return replace(self, words="Tidied the layout", item=replace(self.item, corners=corners))

    # A node

    def rename(self, node: str, name: str) -> Draft:
        item, name = self.item, self._free(name)

        def new(old: Any) -> Any:
            return name if old == node else old

        if self._is_column(node):
            warn(
                f"{name!r} is no column of the table, so its table and its children's are no "
                "longer learned. To show a column under another name, give it a “Title” instead."
            )
        renamed = replace(
            item,
            target=new(item.target),
            typed=list(map(new, item.typed)),
            corners={new(old): corner for old, corner in item.corners.items()},
            unfinished={new(old): rows for old, rows in item.unfinished.items()},
        )
        network = self.network.renamed({node: name})
        draft = replace(self, item=renamed, network=network)
        joins = self._is_column(name)
        return draft._changed(
            f"Renamed {node} to {name}",
            network,
            [] if joins else network.nodes,
            afresh=[name] * joins,
        )

    def annotate(self, node: str | None, **texts: str) -> Draft:
        words = f"Set the {' and '.join(texts)} of {node or 'the network'}"
        network = self.network.annotated(
            node, title=texts.get("title"), comment=texts.get("comment")
        )
        return replace(self, words=words, network=network)

    def add_state(self, node: str) -> Draft:
        states = self._own_states(node).states
        name = next(
            name for name in (f"state {n}" for n in count(len(states) + 1)) if name not in states
        )
        return self._changed(
            f"Added a state to {node}", self.network.with_states(node, [*states, name])
        )

    def remove_state(self, node: str, state: str) -> Draft:
        variable, network = self._own_states(node), self.network
        code = find_state(variable, state)
        if variable.n_states < 3:
            raise BnlabError("A node needs two states. Add another before you remove this one.")
        if isinstance(old := network.distributions[node], NoisyMaxNode):
            network = network._replacing([sheets.without_level(old, code)])
        left = [other for place, other in enumerate(variable.states) if place != code]
        return self._changed(f"Removed {state} from {node}", network.with_states(node, left))

    def raise_state(self, node: str, state: str) -> Draft:
        variable = self._own_states(node)
        states, code = list(variable.states), find_state(variable, state)
        states.insert(max(code - 1, 0), states.pop(code))
        return self._changed(f"Moved {state} up in {node}", self.network.with_states(node, states))

    def rename_state(self, node: str, state: str, name: str) -> Draft:
        self._own_states(node)
        if not name.strip():
            raise BnlabError("A state needs a name.")
        network = self.network.renamed(states={node: {state: name.strip()}})
        return replace(self, network=network, words=f"Renamed {state} to {name} in {node}")

    def set_kind(self, node: str, kind: str) -> Draft:
        if kind not in KINDS:
            raise unknown("kind of node", kind, KINDS)
        draft, numbers = self, self.network._distribution(node).inputs
        if numbers and kind not in ("softmax", "gaussian"):
            raise BnlabError(
                f"{node!r} has the numeric parent {numbers[0]!r}, so it must be softmax or "
                "Gaussian. For another kind, first remove that arc."
            )
        old = self.network._distribution(node)
        if kind == "utility" or (kind == "gaussian" and isinstance(old, UtilityNode)):
            return self._as_number(old, kind)
        if self._is_number(node) or kind == "gaussian":
            is_number = kind == "gaussian"
            draft = self._with_variable(
                ContinuousVariable(node) if is_number else DiscreteVariable(node, _FIRST_STATES)
            )
        if kind != "gaussian" and kind != sheets.kind_of(old := draft.network.distributions[node]):
            network = draft.network._replacing([sheets.as_kind(old, kind)])
            draft = draft._changed("", network, [node], typed=[*draft.item.typed, node])
        return replace(draft, words=f"Made {node} {'a table' if kind == 'table' else kind}")

    def set_levels(self, node: str, lowest: str) -> Draft:
        """The state that a noisy node has when no cause acts. The others rise away from it."""
        old = self.network._distribution(node)
        if not isinstance(old, NoisyMaxNode):
            raise BnlabError(f"{node!r} is not noisy, so its states have no levels.")
        order = sheets.levels_from(old.node, find_state(old.node, lowest))
        return self._changed(
            f"Set the levels of {node}", self.network._replacing([sheets.with_levels(old, order)])
        )

    def set_cells(self, node: str, cells: Sequence[Sequence[float]]) -> Draft:
        old, item = self.network._distribution(node), self.item
        new, waiting = sheets.with_cells(old, item.unfinished.get(node, {}), cells)
        unfinished = {
            name: rows for name, rows in (item.unfinished | {node: waiting}).items() if rows
        }
        network, typed = self.network._replacing([new]), [*item.typed, node]
        return self._changed(f"Typed in {node}", network, typed=typed, unfinished=unfinished)

    def discard_cells(self, node: str) -> Draft:
        unfinished = {name: rows for name, rows in self.item.unfinished.items() if name != node}
        return self._changed(f"Discarded rows of {node}", self.network, unfinished=unfinished)

    def learn(self, node: str) -> Draft:
        if self.rows is None or node not in learning.learnable(
            learning.parents_in(self.network.dag), self.rows
        ):
            raise BnlabError(f"To be learned, {node!r} and its parents must be columns of a table.")
        draft, typed = self.discard_cells(node), [name for name in self.item.typed if name != node]
        return draft._changed(f"Learned {node}", self.network, [node], afresh=[node], typed=typed)

    # The whole

    def set_class(self, node: str | None) -> Draft:
        if self.rows is not None and self.rows.target in self.network.dag:
            raise BnlabError("Its class is that of the table that it learns from.")
        if node and is_diagram(self.network):
            raise BnlabError("A network with a decision or a utility has no class.")
        target = node and find_discrete(self.network.variables, node).name
        return replace(self, words="Set the class", item=replace(self.item, target=target))

    def tied(self, table: Table) -> Draft:
        """Learning from the table as it now is. A learner chooses its arcs again."""
        rows, item, network = Rows.of(table, self.store), self.item, self.network
        is_new = table.id not in item.sources
        if not is_new and (gone := [name for name in item.columns if name not in rows.columns]):
            warn(f"The table no longer has {listing(gone)}, so nor has the network.")
            network = replace(self, rows=None).remove(gone, []).network
        if not any(name in network.dag for name in rows.columns):
            raise BnlabError(
                f"No node is named as a column of {table.name} is: {listing(rows.columns)}."
            )
        graph = learning.parents_in(network.dag)
        if not is_new and item.learner and (rows.target or item.learner == "search"):
            chosen = learning.chosen_graph(item.learner, rows, self.store)
            graph = learning.edited_alike(item, network.dag, chosen)
            item = replace(item, learned_arcs=list(map(list, chosen.arcs)))
        found = learning.relearned(network, graph, rows, item.typed)
        learned = set(learning.learnable(graph, rows)) - set(item.typed)
        if lost := [
            n for n in graph if n not in learned and _states(found, n) != _states(network, n)
        ]:
            warn(
                f"The table has other states for {listing(lost)}, or for a parent, so the numbers "
                "that were there are replaced. Undo brings them back."
            )
            item = replace(item, typed=[name for name in item.typed if name not in lost])
            found = learning.relearned(network, graph, rows, item.typed)
        item = replace(item, sources=versions(table), fitted_on=table.version)
        draft = replace(self, item=item, rows=rows)._settled(f"Learned from {table.name}", found)
        if is_new and (others := [name for name in graph if name not in draft.item.learned]):
            warn(
                f"{len(graph) - len(others)} of the {len(graph)} nodes are learned from "
                f"{table.name}. The others were typed, or are no columns, or have such a parent: "
                f"{listing(others)}."
            )
        return draft

    def untied(self, origin: str) -> Draft:
        item = replace(self.item, sources={}, fitted_on="", learned=[], columns=[], origin=origin)
        return replace(self, item=item, rows=None, words="Stopped learning")

    def _changed(
        self,
        words: str,
        network: Network,
        as_given: Collection[str] = (),
        afresh: Collection[str] = (),
        **changes: Any,
    ) -> Draft:
        """After an edit. A learned node whose family has changed is learned again, and a rule stays
        a rule, unless the node is to stand ``as_given``.
        """
        draft, old = replace(self, item=replace(self.item, **changes)), self.network.distributions
        changed = [
            n
            for n, node in network.distributions.items()
            if node is not old.get(n) and n not in as_given
        ]
        rules = [
            n
            for n in changed
            if n in old
            and sheets.kind_of(old[n]) == "deterministic"
            and network.distributions[n].tables
            and not network.distributions[n].inputs
        ]
        network = network._replacing(
            sheets.as_kind(network.distributions[n], "deterministic") for n in rules
        )
        stale = {*changed, *afresh}
        typed = [name for name in draft.item.typed if name not in afresh]
        if self.rows is not None and (stale - set(typed)) & set(self.rows.columns):
            graph = learning.parents_in(network.dag)
            network = learning.relearned(network, graph, self.rows, typed, graph.keys() - stale)
        return replace(draft, item=replace(draft.item, typed=typed))._settled(words, network)

    def _settled(self, words: str, network: Network) -> Draft:
        """With all that the item says about nodes brought into line with the network."""
        item, rows = self.item, self.rows
        unfinished = {name: typed for name, typed in item.unfinished.items() if name in network.dag}
        for name in unfinished:
            if sheets.shape_of(network.distributions[name]) != sheets.shape_of(
                self.network.distributions[name]
            ):
                raise BnlabError(
                    f"That would change the table of {name!r}, in which some rows are unfinished. "
                    "Open it, and complete or discard them first."
                )
        able = learning.learnable(learning.parents_in(network.dag), rows) if rows else []
        target = rows.target if rows and rows.target in network.dag else item.target
        target = None if is_diagram(network) else target
        item = replace(
            item,
            target=target
            if isinstance(network.variables.get(target or ""), DiscreteVariable)
            else None,
            corners={name: at for name, at in item.corners.items() if name in network.dag},
            typed=[name for name in network.nodes if name in item.typed],
            columns=list(filter(self._is_column, network.nodes)),
            learned=[name for name in able if name not in item.typed],
            unfinished=unfinished,
        )
        return replace(self, item=item, network=network, words=words)

    def _as_number(self, old: Distribution, kind: str) -> Draft:
        """A node becomes a utility, or a utility a Gaussian. Neither has children."""
        if sheets.kind_of(old) == kind:
            return self
        if children := self.network.dag.children(old.name):
            raise childless(old.name, children[0])
        new: Distribution = UtilityNode.of(old.name, old.family.parents)
        new = new if kind == "utility" else typed_node(new.family.node, new.family.parents, None)
        network, typed = self.network._replacing([new]), [*self.item.typed, old.name]
        return self._changed(f"Made {old.name} {kind}", network, [old.name], typed=typed)

    def _with_variable(self, new: Variable) -> Draft:
        """A discrete node becomes a Gaussian, or the reverse."""
        dag, name, is_number = self.network.dag, new.name, isinstance(new, ContinuousVariable)
        if is_number and self.rows and self._is_column(name) and not self.rows.holds_numbers(name):
            raise BnlabError(
                f"The column {name!r} is not taken as numbers, so it cannot be Gaussian."
            )
        variables = {**self.network.variables, name: new}
        joint = partial(prior_joint, self.network.inference)
        nodes = [
            learning.adapted(
                self.network.distributions[n],
                variables[n],
                [variables[p] for p in dag.parents(n)],
                joint,
            )
            for n in (name, *dag.children(name))
        ]
        return self._changed("", self.network._replacing(nodes), afresh=[name])

    def _own_states(self, node: str) -> DiscreteVariable:
        if self._is_column(node):
            raise BnlabError(
                f"The states of {node!r} are its column's, while the network learns from a table."
            )
        return find_discrete(self.network.variables, node)

    def _free(self, name: str) -> str:
        if not (name := name.strip()) or name in self.network.dag:
            raise BnlabError(
                f"There is a node {name!r} already." if name else "A node needs a name."
            )
        return name

    def _is_column(self, name: str) -> bool:
        return self.rows is not None and name in self.rows.columns

    def _is_number(self, name: str) -> bool:
        return isinstance(find_node(self.network.variables, name), ContinuousVariable)


def _states(network: Network, node: str) -> list[set[Any]]:
    """Those of a node and of each parent. A number has none."""
    names = sorted(network.distributions[node].family.names)
    return [set(getattr(network.variables[name], "states", ())) for name in names]


EDITS = {
    edit.__name__: edit
    for edit in (
        *(Draft.add_node, Draft.add_arc, Draft.reverse_arc, Draft.remove, Draft.move, Draft.tidy),
        *(Draft.rename, Draft.annotate, Draft.set_kind, Draft.set_levels, Draft.set_class),
        *(Draft.add_state, Draft.remove_state, Draft.raise_state, Draft.rename_state),
        *(Draft.set_cells, Draft.discard_cells, Draft.learn),
    )
}

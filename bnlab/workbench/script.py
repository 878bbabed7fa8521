"""The Python that repeats the work."""

from typing import Any

import numpy as np

from bnlab.data.reading import reading_of
from bnlab.decisions.diagram import as_meant, is_diagram
from bnlab.distributions.base import Distribution
from bnlab.distributions.noisy import NoisyMaxNode
from bnlab.distributions.softmax import SoftmaxNode
from bnlab.workbench import graphs, learning, sheets
from bnlab.workbench.drafts import KINDS, Draft
from bnlab.workbench.tables import Rows
from bnlab.workbench.work import Drawn, Item, LearnedGraph, Model, Predictions, Report, Table, Work


def script(work: Work) -> str:
    """It leaves the dictionaries ``models``, ``comparisons`` and ``predictions``, by name."""
    lines, last = ["import bnlab", "", "models, comparisons, predictions = {}, {}, {}"], None
    made = [item for item in work.items.values() if not isinstance(item, Table)]
    left_out: set[str] = set()
    for item in made:
        is_orphan = not (item.sources or item.opened or isinstance(item, Drawn))
        if work.staleness(item) or is_orphan or not left_out.isdisjoint(item.sources):
            left_out.add(item.id)
            why = "is out of date" if work.staleness(item) else "comes from what has been removed"
            lines += ["", f"# {item.name!r} {why}, so it is left out."]
            continue
        table = work.table_of(item)
        if table is not None and table is not last and not isinstance(item, Predictions):
            lines, last = [*lines, "", *_reading(table, Rows.of(table, work.store))], table
        lines += ["", *_making(work, item)]
    for unused in work.items.values():
        if isinstance(unused, Table) and not any(unused.id in item.sources for item in made):
            lines += ["", _opening(unused)]
    return "\n".join(lines) + "\n"


def _key(work: Work, item: Item) -> str:
    is_alone = sum(other.name == item.name for other in work.items.values()) == 1
    return repr(item.name if is_alone else f"{item.name} {work.origin(item)}")


def _opening(table: Table) -> str:
    options = "".join(f", {option}={value!r}" for option, value in table.options.items())
    return f"table = bnlab.open_table({table.opened!r}{options})"


def _reading(table: Table, rows: Rows) -> list[str]:
    lines, target, weights = [_opening(table)], table.target, rows.frame.attrs.get("weights")
    if target is not None and not rows.labelled.kept.all():
        counted = f" & (table[{weights!r}] > 0)" if weights else ""
        lines.append(f"table = table[table[{target!r}].notna(){counted}]")
    if target is not None:
        spare = [target, weights] if weights else [target]
        lines.append(f"X, y = table.drop(columns={spare!r}), table[{target!r}]")
    return [*lines, f"weights = table[{weights!r}]" if weights else "weights = None"]


def _making(work: Work, item: Item) -> list[str]:
    key, sources = _key(work, item), [work.items[source] for source in item.sources]
    if isinstance(item, Drawn):
        return [*_network(Draft.of(work, item)), f"models[{key}] = network"]
    if isinstance(item, Model):
        return [f"models[{key}] = {_fitting(work, item)}"]
    if isinstance(item, LearnedGraph):
        whole = _opening(work.get(sources[0].id, Table)).replace("table", "rows", 1)
        return [whole, f"models[{key}] = {graphs.code(item.options, item.resamples)}"]
    if isinstance(item, Report):
        return _comparing(work, item, key)
    source: Any = sources[0]
    table, model = work.get(sources[1].id, Table), f"models[{_key(work, source)}]"
    kept = {k: v for k, v in table.options.items() if k not in ("categorical", "numeric", "text")}
    if isinstance(source, Drawn):  # Written out, it would not remember how its table was read.
        kept = reading_of(work.store.load_model(source.file)).record() | kept
    options = "".join(f", {option}={value!r}" for option, value in kept.items())
    like = model if source.file else "X"
    rows = (
        f"bnlab.read_table({table.opened!r}{options}, like={like})"
        if table.file
        else f"bnlab.open_table({table.opened!r})"
    )
    again = (
        []
        if source.file
        else _reading(own := work.get(next(iter(source.sources)), Table), Rows.of(own, work.store))
    )
    if isinstance(source, Drawn):
        return [f"predictions[{key}] = {model}.predict_proba({rows}, {source.target!r})"]
    aligned = "" if source.file else ".reindex(columns=X.columns)"
    return [*again, f"predictions[{key}] = {model}.predict_proba({rows}{aligned})"]


def _fitting(work: Work, item: Model) -> str:
    if item.opened:
        return f"bnlab.load_classifier({item.opened!r})"
    if not item.file:
        return f"bnlab.compare(table, {item.target!r}, [{item.spec!r}]).fitted({item.spec!r})"
    seed = ", random_state=0" * ("random_state" in work.store.load_model(item.file).get_params())
    return f"bnlab.make_classifier({item.spec!r}{seed}).fit(X, y, weights)"


def _comparing(work: Work, item: Report, key: str) -> list[str]:
    table, *drawn = item.sources
    written = [*map(repr, item.specs)]
    written += [f"bnlab.NetworkClassifier(models[{_key(work, work.items[k])}])" for k in drawn]
    listed = ", ".join(
        f"{name!r}: {code}" for (name, _), code in zip(item.scores, written, strict=True)
    )
    target = work.get(table, Table).target
    options = f"folds={item.folds}, metric={item.metric!r}"
    return [
        *["# A drawn network is compared here by its arcs alone, without what was typed."]
        * bool(drawn),
        f"chosen = {{{listed}}}",
        f"comparisons[{key}] = bnlab.compare(table, {target!r}, chosen, {options})",
        f"print(comparisons[{key}].verdict)",
    ]


def _network(draft: Draft) -> list[str]:
    """As it now stands: each table is learned, or else written out."""
    item, network, rows = draft.item, draft.network, draft.rows
    nodes, graph = network.distributions, learning.parents_in(network.dag)
    model = as_meant(network)
    kind, roles = type(model).__name__, []
    if is_diagram(network):
        roles = [f"    decisions={[*model.decisions]!r},", f"    utilities={[*model.utilities]!r},"]
    if item.opened and len(item.edits) == 1 and rows is None:
        return [f"network = bnlab.{kind}.load({item.opened!r})"]
    if any(sheets.kind_of(node) not in KINDS for node in nodes.values()):
        return [
            "# Save it from the workbench first.",
            f"network = bnlab.{kind}.load({item.name + '.json'!r})",
        ]
    lines, learned = [], set()
    if rows is not None and item.learned:
        part, numeric = learning.recipe(network, graph, rows, item.typed)
        found = learning.fitted(part, numeric, rows)
        learned = {name for name in item.learned if _alike(found.distributions[name], nodes[name])}
        fitting = f"bnlab.NetworkClassifier(graph, numeric={numeric!r}).fit(X, y, weights).network_"
        if rows.target is None or len(part) == 1:
            fitting = f"bnlab.Network.fit(graph, table, numeric={numeric!r}, sample_weight=weights)"
        lines = [f"graph = {part!r}", f"learned = {fitting}"]
        if learned == set(part) == set(graph):
            return [*lines, "network = learned"]
    states = {
        n: list(v.states) if hasattr(v, "states") else None for n, v in network.variables.items()
    }
    tables = {
        n: f"learned.table({n!r})" if n in learned else _written(node) for n, node in nodes.items()
    }
    entries = [f"        {name!r}: {table}," for name, table in tables.items()]
    return [
        *lines,
        f"network = bnlab.{kind}.from_tables(",
        f"    {graph!r},",
        f"    {states!r},",
        "    {",
        *entries,
        "    },",
        *roles,
        ")",
    ]


def _alike(one: Distribution, other: Distribution) -> bool:
    return one.family == other.family and np.array_equal(one.to_frame(), other.to_frame())


def _written(node: Distribution) -> str:
    if node.family.form == "decision":
        return "None"
    if isinstance(node, SoftmaxNode):
        return f"bnlab.{node.written()!r}"
    if not isinstance(node, NoisyMaxNode):
        return repr(node.to_frame().to_numpy().tolist())
    levels = [node.node.states[code] for code in node.order]
    causes = {
        axis.name: {
            state: dict(zip(levels, row, strict=True))
            for state, row in zip(axis.states, link.tolist(), strict=True)
        }
        for axis, link in zip(node.axes, node.links, strict=True)
    }
    leak = dict(zip(levels, node.leak.tolist(), strict=True))
    return f"bnlab.NoisyMax({causes!r}, {leak!r}, order={levels!r})"

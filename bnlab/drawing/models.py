"""Sketching one model: a graph, a network, or a classifier of one network or many."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bnlab.decisions.diagram import unwrapped
from bnlab.drawing.classes import is_class, sketch_class
from bnlab.drawing.sketch import MAX_LABELLED_ARCS, Arc, Node, Pair, Sketch
from bnlab.drawing.style import GREEN, GREY, MIST, NAVY, ORANGE, PURPLE, SLATE, percent, tint
from bnlab.dynamic.slices import split_lag
from bnlab.errors import BnlabError, unknown
from bnlab.graph.dag import DAG
from bnlab.text import shortened

MAX_MERGED_ARCS = 2_000
_ARCS_PER_NODE = 1.2
_FEW_ARCS = 5
_PALE = tint(GREY, 0.8)
_LONGEST_NOTE = 700


def graphs_of(model: Any) -> list[DAG]:
    if isinstance(model, DAG):
        return [model]
    if isinstance(getattr(model, "dag", None), DAG):
        return [model.dag]
    if hasattr(model, "graphs_"):
        return list(model.graphs_)
    if hasattr(model, "networks_"):
        return [network.dag for network in model.networks_]
    if hasattr(model, "draw") and hasattr(model, "fit"):
        raise BnlabError(f"This {type(model).__name__} has no graph yet. Call fit before draw.")
    raise BnlabError(
        f"Cannot draw a {type(model).__name__}. Pass a DAG, a CPDAG, a Network or a fitted "
        "bnlab classifier, or a list or a mapping of them."
    )


def sketch_model(
    model: Any, *, target: str | None = None, min_frequency: float | None = None
) -> Sketch:
    if is_class(model):
        return sketch_class(model, target, min_frequency)
    graphs = graphs_of(model)
    names = list(dict.fromkeys(name for graph in graphs for name in graph))
    if target is not None and target not in names:
        raise unknown("target", target, names)
    target = getattr(model, "target_", None) if target is None else target
    sketch = _sketch_graphs(graphs, names, target, min_frequency)
    if len(graphs) == 1:
        sketch = _with_strengths(
            _with_hidden(sketch, hidden_in(model, names)), getattr(model, "arc_strengths_", {})
        )
    sketch = replace(sketch, notes=(*notes_of(model), *sketch.notes))
    annotated = getattr(model, "network_", model) if len(graphs) == 1 else model
    sketch = _annotated(sketch, getattr(annotated, "annotations", {}))
    sketch = _with_roles(sketch, getattr(unwrapped(model), "distributions", {}))
    return _with_unused(_with_interventions(_with_lags(sketch, model), model), unused_in(model))


def _with_roles(sketch: Sketch, nodes: Mapping[str, Any]) -> Sketch:
    """An arc into a decision says only what is known then, so it is dashed."""
    if not (
        roles := {name: node.family.form for name, node in nodes.items() if not node.is_chance}
    ):
        return sketch
    colours = {"decision": GREEN, "utility": PURPLE}
    marked = (
        replace(n, role=roles[n.name], colour=colours[roles[n.name]]) if n.name in roles else n
        for n in sketch.nodes
    )
    arcs = (replace(arc, dashed=roles.get(arc.child) == "decision") for arc in sketch.arcs)
    return replace(sketch, nodes=tuple(marked), arcs=tuple(arcs))


def _with_lags(sketch: Sketch, model: Any) -> Sketch:
    """A node of an earlier step is dashed, as are its arcs."""
    earlier, static = (
        {n.name for n in sketch.nodes if split_lag(n.name)[1]},
        getattr(model, "static", ()),
    )
    nodes = (
        replace(n, hidden=True, colour=ORANGE)
        if n.name in earlier
        else replace(n, colour=NAVY)
        if n.name in static
        else n
        for n in sketch.nodes
    )
    arcs = (
        replace(a, colour=ORANGE, dashed=True) if a.parent in earlier else a for a in sketch.arcs
    )
    key = {
        colour: words
        for colour, words, own in (
            (ORANGE, "from an earlier step", earlier),
            (NAVY, "the same at every step", static),
        )
        if own
    }
    return (
        replace(sketch, nodes=tuple(nodes), arcs=tuple(arcs), key={**sketch.key, **key})
        if key
        else sketch
    )


def _with_interventions(sketch: Sketch, model: Any) -> Sketch:
    names = {n for n, node in getattr(model, "distributions", {}).items() if node.is_intervention}
    if not names:
        return sketch
    nodes = (replace(n, is_set=True, colour=GREEN) if n.name in names else n for n in sketch.nodes)
    return replace(sketch, nodes=tuple(nodes), key={**sketch.key, GREEN: "set by intervention"})


def _annotated(sketch: Sketch, annotations: Mapping[str, Any]) -> Sketch:
    def annotated(node: Node) -> Node:
        if (own := annotations.get(node.name)) is None:
            return node
        position = None if own.position is None else complex(*own.position)
        return replace(node, title=own.title, comment=own.comment, position=position)

    return replace(sketch, nodes=tuple(map(annotated, sketch.nodes)))


def unused_in(model: Any) -> Collection[str]:
    """The attributes that cannot change an answer. A network's are those with one state."""
    variables = getattr(model, "variables", {})
    alike = [name for name, variable in variables.items() if getattr(variable, "n_states", 0) == 1]
    return getattr(model, "unused_attributes_", alike)


def hidden_in(model: Any, names: Sequence[str]) -> set[str]:
    """A classifier's nodes that are neither its class nor read from a column."""
    if not hasattr(model, "variables_"):
        return set()
    return set(names) - {model.target_, *model.variables_}


def _with_hidden(sketch: Sketch, hidden: Collection[str]) -> Sketch:
    """A hidden node with no parent but the class is drawn beside it, with arcs as pale."""
    if not hidden:
        return sketch
    heads = set(hidden) - {arc.child for arc in sketch.main_arcs}
    return replace(
        sketch,
        nodes=tuple(replace(node, hidden=node.name in hidden) for node in sketch.nodes),
        arcs=tuple(
            Arc(*a.pair, _PALE, muted=True) if a.parent in heads else a for a in sketch.arcs
        ),
        notes=("A dashed node is hidden: no column holds it.",),
    )


def notes_of(model: Any) -> list[str]:
    """What a classifier has to say of itself, such as how its graph was chosen."""
    return [shortened(note, _LONGEST_NOTE) for note in getattr(model, "notes", list)()]


def _with_unused(sketch: Sketch, unused: Collection[str]) -> Sketch:
    nodes = tuple(replace(node, unused=node.name in unused) for node in sketch.nodes)
    if not any(node.unused for node in nodes):
        return sketch
    note = "Grey attributes are unused: each has one bin or value, or no path to the class."
    return replace(sketch, nodes=nodes, notes=(*sketch.notes, note))


def _sketch_graphs(
    graphs: list[DAG], names: list[str], target: str | None, min_frequency: float | None
) -> Sketch:
    nodes = tuple(map(Node, names))
    if len(graphs) == 1:
        return Sketch(nodes, _plain_arcs(graphs[0], target), target)
    sketch = Sketch(nodes, (), target, merged=True)
    if min_frequency is None and (hubs := _super_parents(graphs, target)):
        # Laid over each other, AODE's networks join every pair, which shows nothing.
        return replace(
            sketch,
            nodes=tuple(Node(name, SLATE if name == hubs[0] else None) for name in names),
            arcs=_plain_arcs(graphs[0], target),
            subtitle=f"the first of {len(graphs)} networks",
            notes=(f"{len(hubs)} attributes take turns as the second parent, one to a network.",),
        )
    return _with_frequencies(sketch, graphs, min_frequency)


def _super_parents(graphs: list[DAG], target: str | None) -> list[str]:
    """Each graph's one parent besides the class, if they all have a different one."""
    parents = [{parent for parent, _ in graph.arcs} - {target} for graph in graphs]
    hubs = [hub for names in parents if len(names) == 1 for hub in names]
    return hubs if len(set(hubs)) == len(graphs) else []


def _plain_arcs(graph: DAG, target: str | None) -> tuple[Arc, ...]:
    pairs = graph.arcs
    # The class's arcs are palest where they pass behind many others.
    crowded = sum(parent != target for parent, _ in pairs) > _FEW_ARCS
    pale = MIST if crowded else _PALE
    return tuple(
        Arc(*pair, pale, muted=True) if pair[0] == target else Arc(*pair) for pair in pairs
    )


def neighbourhood(sketch: Sketch, centres: Sequence[str]) -> Sketch:
    """Only these nodes and their Markov blankets: parents, children and children's parents."""
    names = [node.name for node in sketch.nodes]
    for name in centres:
        if name not in names:
            raise unknown("node", name, names)
    pairs = [arc.pair for arc in sketch.arcs]
    pairs += [arc.pair[::-1] for arc in sketch.arcs if arc.both_ways]
    family = {*centres, *(child for parent, child in pairs if parent in centres)}
    kept = family | {parent for parent, child in pairs if child in family}
    note = f"{len(kept):,} of {len(names):,} nodes: the Markov blanket of {', '.join(centres)}."
    return replace(
        sketch,
        nodes=tuple(
            replace(node, colour=NAVY) if node.name in centres else node
            for node in sketch.nodes
            if node.name in kept
        ),
        arcs=tuple(arc for arc in sketch.arcs if kept.issuperset(arc.pair)),
        target=sketch.target if sketch.target in kept else None,
        notes=(*sketch.notes, note),
    )


def _with_strengths(sketch: Sketch, strengths: Mapping[Pair, float]) -> Sketch:
    known = {
        arc.pair: max(float(strengths[arc.pair]), 0.0)
        for arc in sketch.main_arcs
        if arc.pair in strengths
    }
    if not known:
        return sketch
    strongest, labelled = max(known.values()) or 1.0, len(known) <= MAX_LABELLED_ARCS
    digits = 2 if strongest >= 0.1 else 3
    arcs = tuple(
        replace(
            arc,
            weight=known[arc.pair] / strongest,
            label=f"{known[arc.pair]:.{digits}f}" if labelled else "",
            remark=f"{known[arc.pair]:.3f} nats",
        )
        if arc.pair in known
        else arc
        for arc in sketch.arcs
    )
    note = "Arcs show the dependence given the class, in nats."
    return replace(sketch, arcs=arcs, notes=(*sketch.notes, note))


def _with_frequencies(sketch: Sketch, graphs: list[DAG], least: float | None) -> Sketch:
    """One picture of many networks, in which an arc and its reverse are one line."""
    counts, total = Counter(pair for graph in graphs for pair in graph.arcs), len(graphs)
    class_arcs = [
        Arc(*pair, MIST, muted=True, remark=f"in {count} of {total} networks")
        for pair, count in counts.items()
        if pair[0] == sketch.target
    ]
    links: Counter[Pair] = Counter()
    for pair, count in counts.most_common():
        if pair[0] != sketch.target:
            links[pair[::-1] if pair[::-1] in links else pair] += count
    ranked = links.most_common()
    if not ranked:
        return replace(sketch, arcs=tuple(class_arcs), subtitle=f"{total} networks")
    if least is None:
        least = ranked[min(len(ranked), round(_ARCS_PER_NODE * len(sketch.nodes))) - 1][1] / total
    shown = [(pair, count) for pair, count in ranked if count / total >= least][:MAX_MERGED_ARCS]
    alike = len({count for _, count in shown}) == 1 and len(shown) > len(sketch.nodes)
    labelled = len(shown) <= MAX_LABELLED_ARCS and not alike
    palest = 0.45 if len(shown) < 200 else 0.28
    arcs = [
        Arc(
            *pair,
            colour=tint(SLATE, palest + (1 - palest) * count / total),
            weight=0.0 if alike else 0.8 * (count / total) ** 2,
            label=percent(count / total) if labelled else "",
            remark=f"in {count} of {total} networks",
            both_ways=pair[::-1] in counts and pair[1] != sketch.target,
        )
        for pair, count in shown
    ]
    notes = ["Arcs show the share of the networks that have them, in either direction."]
    if alike:
        notes = [f"Each line between attributes is an arc in {shown[0][1]} of {total} networks."]
    if len(shown) < len(ranked):
        notes.append(f"The commonest {len(shown):,} of {len(ranked):,} are shown.")
    return replace(
        sketch, arcs=(*class_arcs, *arcs), subtitle=f"{total} networks", notes=tuple(notes)
    )

"""Sketching what is known of a graph: a CPDAG or a bootstrap, alone or against the truth."""

import math
from dataclasses import replace
from typing import Any

from bnlab.drawing.sketch import MAX_LABELLED_ARCS, Arc, Node, Sketch
from bnlab.drawing.style import BLUE, ORANGE, PURPLE, SLATE, percent
from bnlab.errors import unknown
from bnlab.graph.equivalence import CPDAG, as_class, compare_arcs

_COLOURS = {"found": SLATE, "open": SLATE, "reversed": PURPLE, "missing": BLUE, "extra": ORANGE}
_WIDTHS = {
    "nats": "Width shows what the score would lose without the edge.",
    "share": "Width shows the share of resamples that join the pair.",
}


def is_class(model: Any) -> bool:
    return isinstance(model, CPDAG) or hasattr(model, "to_cpdag")


def class_of(model: Any, least_share: float | None) -> CPDAG:
    is_cut = least_share is not None and hasattr(model, "to_cpdag")
    return as_class(model.to_cpdag(least_share or 1e-9) if is_cut else model)


def sketch_class(model: Any, target: str | None, least_share: float | None) -> Sketch:
    graph = class_of(model, least_share)
    if target is not None and target not in graph.nodes:
        raise unknown("target", target, graph.nodes)
    member, strongest = set(graph.to_dag().arcs), max(graph.strengths.values(), default=0.0)

    def arc(pair: tuple[str, str], *, undirected: bool) -> Arc:
        plain = Arc(
            *(pair[::-1] if undirected and pair not in member else pair), undirected=undirected
        )
        if (strength := graph.strengths.get(pair)) is None:
            return plain
        if graph.unit == "share":
            label = percent(strength) * (len(graph.strengths) <= MAX_LABELLED_ARCS)
            remark = f"in {percent(strength)} of the resamples"
            return replace(plain, weight=0.8 * strength**3, label=label, remark=remark)
        # Gains differ by orders of magnitude.
        weight = (math.log1p(max(strength, 0)) / math.log1p(max(strongest, 20))) ** 2
        return replace(plain, weight=0.8 * weight, remark=f"gains {strength:,.1f} nats")

    arcs = [arc(pair, undirected=False) for pair in graph.arcs]
    arcs += [arc(pair, undirected=True) for pair in graph.edges]
    notes = ["A line with no arrowhead could go either way."] * bool(graph.edges)
    notes += [_WIDTHS[graph.unit]] if graph.strengths else []
    if graph.strengths and graph.arcs:
        notes.append("An arrow is a cause only if no common cause is missing from the table.")
    return Sketch(tuple(map(Node, graph.nodes)), tuple(arcs), target, notes=tuple(notes))


def sketch_against_truth(model: Any, truth: Any, least_share: float | None) -> Sketch:
    """The learned edges as they were learned, and the missing arcs as they truly are."""
    graph = class_of(model, least_share)
    sketch, outcomes = sketch_class(graph, None, None), compare_arcs(graph, truth)
    outcome_of = {frozenset(pair): outcome for outcome, pairs in outcomes.items() for pair in pairs}
    arcs = [*sketch.arcs, *(Arc(*pair, dashed=True) for pair in outcomes["missing"])]
    counts = {outcome: f"{outcome} ({len(pairs):,})" for outcome, pairs in outcomes.items()}
    key = {_COLOURS[outcome]: counts[outcome] for outcome in ("reversed", "missing", "extra")}
    key = {SLATE: f"{counts['found']}, direction {counts['open']}"} | key

    def marked(arc: Arc) -> Arc:
        outcome = outcome_of[frozenset(arc.pair)]
        remark = ", ".join(filter(None, [outcome, arc.remark]))
        return replace(arc, colour=_COLOURS[outcome], remark=remark, label="")

    return replace(sketch, arcs=tuple(map(marked, arcs)), key=key, merged=True)

"""The graphs of a comparison: their pictures, their arcs' frequencies and their nodes' tables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from bnlab.classifiers.explaining.summary import summarise_nodes
from bnlab.drawing.differences import pick_out_differences
from bnlab.drawing.drawing import Drawing
from bnlab.drawing.models import graphs_of, sketch_model
from bnlab.drawing.sketch import MAX_LABELLED_ARCS, Sketch
from bnlab.drawing.style import percent
from bnlab.errors import BnlabError
from bnlab.experiments.comparison import Comparison
from bnlab.experiments.models.controls import worth_drawing
from bnlab.experiments.report.blocks import HtmlTable, Picture
from bnlab.experiments.verdict import choices_note

MAX_LISTED_ARCS = 150
MAX_NODE_TABLE = (60, 40)
# A page with more cells than this in its nodes' tables is slow to open, so each table shrinks.
MAX_NODE_CELLS = 150_000


@dataclass(frozen=True)
class Sheet:
    """What a click on a node opens: its table in each model that has this graph."""

    anchor: str
    node: str
    tables: list[HtmlTable]


@dataclass(frozen=True)
class Panel:
    """One graph. If it cannot be drawn, ``problem`` says why."""

    models: list[str]
    sketch: Sketch
    picture: Picture | None
    problem: str
    arcs: HtmlTable | None
    sheets: list[Sheet]
    unused: tuple[str, ...]


def graph_panels(result: Comparison) -> tuple[list[Panel], list[str]]:
    """A panel for each different graph, and why any model has none."""
    sketches: list[Sketch] = []
    owners: list[list[str]] = []
    problems, places = [], {}
    for name in worth_drawing({name: each.model for name, each in result.evaluations.items()}):
        try:
            sketch = _with_fold_frequencies(sketch_model(result.fitted(name)), result, name)
        except BnlabError as error:
            problems.append(f"{name} could not be fitted on all the rows: {error}")
            continue
        frequencies = result.evaluations[name].arc_frequencies
        looks = (sketch.nodes, sketch.arcs, frozenset(frequencies.items()))
        if looks not in places:
            places[looks] = len(sketches)
            sketches.append(sketch)
            owners.append([])
        owners[places[looks]].append(name)
    marked = pick_out_differences(sketches)
    cells = MAX_NODE_CELLS // max(sum(len(s.nodes) for s in sketches), 1)
    panels = [
        _panel(result, number, sketch, models, cells)
        for number, (sketch, models) in enumerate(zip(marked, owners, strict=True))
    ]
    return panels, problems


def _with_fold_frequencies(sketch: Sketch, result: Comparison, model: str) -> Sketch:
    if sketch.merged:
        return sketch
    frequencies = result.evaluations[model].arc_frequencies
    labelled, arcs = len(sketch.main_arcs) <= MAX_LABELLED_ARCS, []
    for arc in sketch.arcs:
        share = percent(frequencies.get(arc.pair, 0) + frequencies.get(arc.pair[::-1], 0))
        remark = ", ".join(filter(None, [arc.remark, f"in {share} of the folds"]))
        arcs.append(replace(arc, label=share if labelled and not arc.muted else "", remark=remark))
    return replace(sketch, arcs=tuple(arcs), notes=())


def _panel(result: Comparison, number: int, sketch: Sketch, models: list[str], cells: int) -> Panel:
    anchors = {node.name: f"node-{number}-{place}" for place, node in enumerate(sketch.nodes)}
    sheets = {name: Sheet(anchor, name, []) for name, anchor in anchors.items()}
    for model in models:
        for name, table in _node_tables(result, model, set(anchors), cells):
            sheets[name].tables.append(table)
    linked = tuple(replace(node, link=f"#{anchors[node.name]}") for node in sketch.nodes)
    try:
        picture = Picture.of(Drawing([replace(sketch, nodes=linked, key={}, notes=())]).svg)
        problem = ""
    except BnlabError as error:
        picture, problem = None, str(error)
    arcs = _arcs_table(result, sketch, models[0])
    unused = result.fitted(models[0]).unused_attributes_
    return Panel(models, sketch, picture, problem, arcs, list(sheets.values()), unused)


def choice_sections(
    result: Comparison, panels: list[Panel]
) -> dict[str, tuple[list[str], HtmlTable | None]]:
    """For each model that chooses its own family: what it chose, and what else it tried."""
    sections = {}
    for name in (name for panel in panels for name in panel.models):
        if choices := result.evaluations[name].fold_choices:
            fitted, table = result.fitted(name), None
            if (tried := getattr(fitted, "tried_", None)) is not None:
                cells = tried.map(lambda value: "-" if pd.isna(value) else _number(value))
                table = HtmlTable.of(cells, "The families tried on all the rows")
            sections[name] = [*fitted.notes(), choices_note(name, choices)], table
    return sections


def _node_tables(
    result: Comparison, model: str, names: set[str], cells: int
) -> Iterator[tuple[str, HtmlTable]]:
    """Each node's table in the first of the model's networks that has the node."""
    networks, wanted = result.fitted(model).networks_, set(names)
    for number, network in enumerate(networks, start=1):
        if wanted.isdisjoint(network.nodes):
            continue
        source = model if len(networks) == 1 else f"network {number} of {model}"
        tables = summarise_nodes([], network.distributions.values()).tables.items()
        for name, (title, frame) in zip(network.distributions, tables, strict=True):
            if name in wanted:
                wanted.remove(name)
                yield name, _node_table(frame, f"{title}, in {source}", cells)


def _node_table(frame: pd.DataFrame, caption: str, cells: int) -> HtmlTable:
    n_columns = min(frame.shape[1], MAX_NODE_TABLE[1])
    n_rows = min(MAX_NODE_TABLE[0], max(cells // (n_columns + frame.index.nlevels), 4))
    shown = frame.iloc[:n_rows, :n_columns].map(_number)
    return HtmlTable.of(shown, caption, whole=frame.shape)


def _number(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if value.is_integer() or 1e3 <= abs(value) < 1e9 else f"{value:.4g}"


def _arcs_table(result: Comparison, sketch: Sketch, model: str) -> HtmlTable | None:
    """Every arc of any fold, leaving out the class's where they never vary."""
    fitted, frequencies = result.fitted(model), result.evaluations[model].arc_frequencies
    final = {pair for graph in graphs_of(fitted) for pair in graph.arcs}
    frequencies = dict.fromkeys((arc.pair for arc in sketch.main_arcs), 0.0) | frequencies
    pairs = [p for p, share in frequencies.items() if p[0] != sketch.target or share < 1 - 1e-9]
    if not pairs:
        return None
    pairs.sort(key=lambda pair: -round(frequencies[pair], 9))
    shown, strengths = pairs[:MAX_LISTED_ARCS], fitted.arc_strengths_
    columns = {
        "of the networks, over the folds" if sketch.merged else "of the folds": [
            percent(frequencies[pair]) for pair in shown
        ],
        "reversed": [percent(frequencies.get(pair[::-1], 0)) for pair in shown],
        "nats": [f"{strengths[pair]:.3f}" if pair in strengths else "-" for pair in shown],
        "on all rows": ["yes" if pair in final else "no" for pair in shown],
    }
    frame = pd.DataFrame(columns, pd.MultiIndex.from_tuples(shown, names=["from", "to"]))
    return HtmlTable.of(frame, whole=(len(pairs), len(columns)))

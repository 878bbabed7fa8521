"""The HTML report of a comparison."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes

from bnlab.classifiers.models.baselines import MajorityClass
from bnlab.classifiers.training import conditional_dependence
from bnlab.data.survey import describe_columns
from bnlab.drawing import heat_maps
from bnlab.drawing.heat_maps import heat_map_inches
from bnlab.errors import BnlabError, by_message, warn
from bnlab.experiments import text_tables
from bnlab.experiments.comparison import Comparison
from bnlab.experiments.metrics.standard import headline_metrics
from bnlab.experiments.models.controls import worth_drawing
from bnlab.experiments.report import curves, scores, trends
from bnlab.experiments.report.blocks import (
    Chart,
    HtmlTable,
    html_table,
    notebook_cell,
    picture,
    save_charts,
    without_repeated_notices,
    write_page,
)
from bnlab.experiments.report.graph_section import Panel, choice_sections, graph_panels
from bnlab.experiments.report.lines import model_styles
from bnlab.explorer.page import explorable, explore
from bnlab.output import OutputFolder
from bnlab.text import in_words
from bnlab.types import FilePath

MAX_LISTED = 200
MAX_DRAWN_CLASSES = 100
MAX_EXPLORED_NUMBERS = 300_000


_PAIRS = 10


@dataclass(frozen=True)
class DependenceSection:
    reading: str
    chart: Chart | None = None
    pairs: HtmlTable | None = None


def dependence_section(result: Comparison) -> DependenceSection:
    task = result.task
    try:
        matrix = conditional_dependence(task.X, task.y, task.weights, beyond_chance=True)
    except BnlabError as error:
        return DependenceSection(f"The dependence between attributes was not measured. {error}")
    if len(matrix) < 2:
        return DependenceSection(
            "Dependence is measured between attributes that vary and are not text, and this "
            "table has fewer than two."
        )
    firsts, seconds = np.triu_indices(len(matrix), 1)
    nats = matrix.to_numpy()[firsts, seconds]
    top = np.argsort(-nats, kind="stable")[:_PAIRS]
    names = [matrix.index[firsts[top]], matrix.index[seconds[top]]]
    pairs = pd.DataFrame(
        {"nats": [f"{value:.3f}" for value in nats[top]]},
        pd.MultiIndex.from_arrays(names, names=["attribute", "with"]),
    )
    sentences = [
        f"Here the most redundant pair is {names[0][0]} and {names[1][0]}, at {nats.max():.3f} "
        f"nats; the median pair has {np.median(nats):.3f}.",
        *_what_arcs_bring(result),
    ]
    if len(matrix) > heat_maps.MAX_ATTRIBUTES:
        sentences.append(
            f"The map shows the {heat_maps.MAX_ATTRIBUTES} most dependent of {len(matrix):,} "
            "attributes."
        )
    side = heat_maps.heat_map_inches(matrix.index[: heat_maps.MAX_ATTRIBUTES])
    chart = Chart(lambda ax: heat_maps.dependence(matrix, ax=ax), (side + 0.8, side))
    return DependenceSection(
        " ".join(sentences), chart, HtmlTable.of(pairs, "The most redundant pairs")
    )


def _what_arcs_bring(result: Comparison) -> list[str]:
    effects, metric = result.graph_effects.values(), result.task.metrics[result.metric].label
    sentences = []
    if better := [effect.model for effect in effects if effect.outcome == "better"]:
        sentences.append(
            f"Modelling the dependence pays: under equal options, naive Bayes is beaten on "
            f"{metric} by {in_words(better)}."
        )
    if worse := [effect.model for effect in effects if effect.outcome == "worse"]:
        sentences.append(
            f"Arcs also cost parameters: under equal options, naive Bayes beats {in_words(worse)}."
        )
    if effects and not sentences:
        sentences.append(
            f"Under equal options, no richer graph differs from naive Bayes in {metric} by more "
            "than noise."
        )
    return sentences


def write_comparison_report(result: Comparison, path: FilePath, include_rows: bool) -> None:
    """Write one page that needs no other file and no network."""
    task, shown = result.task, _shown(result)
    metric, headline = task.metrics[result.metric], headline_metrics(task.metrics, result.metric)
    families = {
        "Each model": result.tests,
        "The graph alone": result.graph_effects,
        "Time alone": result.time_effects,
    }
    with without_repeated_notices():
        panels, unfitted = graph_panels(result)
        dependence = dependence_section(result)
        charts = _charts(result, dependence)
        write_page(
            path,
            "comparison.html",
            title=f"Classifiers compared on {task.name}",
            lead=text_tables.describe_task(result).removeprefix(f"{task.name}: "),
            result=result,
            metric=metric.label,
            charts={n: picture(n, c, legend=n == "bias-variance") for n, c in charts.items()},
            scores=_scores(result, headline),
            more_scores=_scores(result, [name for name in task.metrics if name not in headline]),
            tests=[
                html_table(text_tables.tests_table(tests, metric, caption))
                for caption, tests in families.items()
                if tests
            ],
            costs=None if task.costs is None else _costs(result),
            panels=panels,
            unfitted=unfitted,
            choices=choice_sections(result, panels),
            arc_key={c: text for panel in panels for c, text in panel.sketch.key.items()},
            explorer=_explorer(result, panels, include_rows),
            dependence=dependence,
            styles={name: style for name, style in model_styles(result).items() if name in shown},
            all_styles=model_styles(result),
            mistakes={n: _mistakes(result, n) for n in shown if f"confusion-{n}" not in charts},
            per_class={name: _per_class(result, name) for name in shown},
            classes=_classes(result),
            attributes=_attributes(task.X),
            notes=_notes(result),
            settings=result.settings,
        )


def save_comparison_figures(result: Comparison, folder: FilePath, kind: str) -> list[Path]:
    with without_repeated_notices():
        dependence = dependence_section(result)
    output, graphs = OutputFolder(folder), f"graphs.{kind}"
    output.check([graphs])
    paths = save_charts(_charts(result, dependence, alone=True), output, kind)
    if worth_drawing({name: each.model for name, each in result.evaluations.items()}):
        try:
            with without_repeated_notices(), output.replacing(graphs) as draft:
                result.draw(draft)
            paths.append(output.path / graphs)
        except BnlabError as error:
            warn(f"The graphs were not drawn. {error}")
    return paths


def _shown(result: Comparison) -> list[str]:
    """A constant prediction has no curves or confusions worth their room."""
    varying = [n for n, e in result.evaluations.items() if not isinstance(e.model, MajorityClass)]
    return varying or list(result.evaluations)


def _charts(
    result: Comparison, dependence: DependenceSection, *, alone: bool = False
) -> dict[str, Chart]:
    """By name. One that stands ``alone`` is larger, for its legend, and has a title."""
    shown, square = _shown(result), (4.6, 4.6) if alone else (3.7, 3.8)

    def chart(plot: Callable[..., Axes], inches: tuple[float, float], **options: Any) -> Chart:
        return Chart(lambda ax: plot(result, ax=ax, **options), inches)

    charts = {"intervals": chart(scores.intervals, (6.6, 0.7 + 0.3 * len(result.evaluations)))}
    plots = [curves.cost_by_threshold] if result.task.costs is not None else []
    if result.evaluations[result.baseline].predictions[0].ranked_classes:
        plots += [curves.cumulative_gain, curves.lift] if plots or alone else []
        plots += [curves.roc, curves.precision_recall, curves.calibration]
    plots = plots if any(result.evaluations[name].has_probabilities for name in shown) else []
    charts |= {plot.__name__.replace("_", "-"): chart(plot, square, models=shown) for plot in plots}
    traced = list(dict.fromkeys([result.metric, "accuracy", "log_loss"]))[:2]
    for key in traced if result.learning_curves is not None else ():
        options = {"metric": key}
        charts[f"learning-curves-{key}"] = chart(trends.learning_curves, (5.4, 3.6), **options)
    if (parts := result.bias_variance) is not None:
        charts["bias-variance"] = chart(trends.bias_variance, trends.bars_inches(parts))
    for name in shown:
        if len(classes := result.confusion(name).index) <= MAX_DRAWN_CLASSES:
            plot = scores.confusion if alone else _untitled_confusion
            side = heat_map_inches(classes)
            charts[f"confusion-{name}"] = chart(plot, (side, side), model=name)
    return charts | ({"dependence": dependence.chart} if dependence.chart else {})


def _untitled_confusion(result: Comparison, model: str, ax: Axes) -> Axes:
    scores.confusion(result, model, ax=ax).set_title("", loc="left")
    return ax


def _explorer(
    result: Comparison, panels: list[Panel], include_rows: bool
) -> tuple[Markup, dict[str, str]] | None:
    """The models that a page can run exactly, in a frame, and why it cannot run the others."""
    names = [name for panel in panels for name in panel.models]
    fitted = {name: result.fitted(name) for name in result.evaluations if name in names}
    taken, refused = explorable(fitted, most_numbers=MAX_EXPLORED_NUMBERS)
    for name in [name for name, model in taken.items() if model.holds_rows() and not include_rows]:
        refused[name] = "It is made of its training rows, and a report holds none."
        del taken[name]
    if not taken:
        return None
    task = result.task
    rows = task.X.assign(**{task.target: task.y}) if include_rows else None
    try:
        return Markup(explore(taken, rows=rows, include_rows=include_rows).frame()), refused
    except BnlabError as error:  # Together they may be too large to lay out.
        return Markup(), dict.fromkeys(fitted, str(error))


def _costs(result: Comparison) -> HtmlTable:
    table = text_tables.costs_table(result)
    caption = "The cost of each prediction, by true class"
    return HtmlTable.of(table.iloc[:20, :20], caption, whole=table.shape)


def _per_class(result: Comparison, model: str) -> HtmlTable:
    table = text_tables.per_class_table(result, model)
    return HtmlTable.of(table.head(MAX_LISTED), model, whole=table.shape)


def _scores(result: Comparison, names: Iterable[str]) -> HtmlTable:
    metrics = {name: result.task.metrics[name] for name in names}
    strong, below = set(), {}
    for key, metric in metrics.items():
        merits = (result.summary[key] * metric.sign).round(12)
        if merits.nunique() > 1:
            strong |= {(name, metric.label) for name in merits.index[merits == merits.max()]}
        for name, evaluation in result.evaluations.items():
            if not np.isnan(interval := evaluation.interval(key)).any():
                below[name, metric.label] = " to ".join(map(metric.format, interval))
    return HtmlTable.of(
        text_tables.scores_table(result, metrics.values()), strong=strong, below=below
    )


def _mistakes(result: Comparison, name: str) -> HtmlTable:
    confusion = result.confusion(name)
    classes = confusion.index
    counts = confusion.to_numpy(copy=True)
    np.fill_diagonal(counts, 0)
    cells = np.argsort(-counts, axis=None, kind="stable")[: min(15, np.count_nonzero(counts))]
    true, predicted = np.unravel_index(cells, counts.shape)
    pairs = pd.MultiIndex.from_arrays(
        [classes[true], classes[predicted]], names=["true", "predicted"]
    )
    frame = pd.DataFrame({"rows": [f"{count:,.4g}" for count in counts[true, predicted]]}, pairs)
    return HtmlTable.of(frame, f"The commonest mistakes of {name}")


def _classes(result: Comparison) -> HtmlTable:
    task = result.task
    weights = np.bincount(task.truth, task.row_weights, len(task.classes))
    columns = {
        "rows": [f"{count:,}" for count in np.bincount(task.truth, minlength=len(weights))],
        "share" if task.weights is None else "share of the weight": [
            f"{share:.1%}" for share in weights / weights.sum()
        ],
    }
    frame = pd.DataFrame(columns, pd.Index(task.classes, name=task.target))
    return HtmlTable.of(frame.head(MAX_LISTED), whole=frame.shape)


def _attributes(X: pd.DataFrame) -> HtmlTable:
    rows = describe_columns(X.iloc[:, :MAX_LISTED])
    frame = pd.DataFrame(rows, columns=["attribute", "kind", "missing", "values"])
    frame["missing"] = frame["missing"].map("{:,}".format)
    return HtmlTable.of(frame.set_index("attribute"), whole=(X.shape[1], 3))


def _notes(result: Comparison) -> list[str]:
    left_out = result.task.left_out
    owners = by_message({name: each.notes for name, each in result.evaluations.items()})
    notes = [f"The column {name!r} was left out: {why}." for name, why in left_out.items()]
    return [*notes, *(f"{', '.join(names)}: {note}" for note, names in owners.items())][:MAX_LISTED]


def comparison_cell(result: Comparison) -> str:
    """For a notebook: the verdict, the scores and their intervals."""
    shown = map(result.task.metric, headline_metrics(result.task.metrics, result.metric))
    cells, metric = text_tables.scores_table(result, shown), result.task.metric(result.metric)
    tables = [text_tables.TextTable(text_tables.describe_task(result), cells)]
    if result.tests:
        tables.append(text_tables.tests_table(result.tests, metric, "Each model"))
    inches = (6.6, 0.7 + 0.3 * len(result.evaluations))
    charts = {
        "Scores and their intervals": Chart(lambda ax: scores.intervals(result, ax=ax), inches)
    }
    return notebook_cell(result.verdict, tables, charts, result.details)

"""The HTML report of a study."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from bnlab.errors import by_message
from bnlab.experiments.report import ranks, trends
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
from bnlab.experiments.significance.ranking import Ranking
from bnlab.experiments.significance.tests import ALPHA, quote_p
from bnlab.experiments.study import paper_tables
from bnlab.experiments.study.result import StudyResult
from bnlab.experiments.sweeps import SWEEPS
from bnlab.output import OutputFolder
from bnlab.text import counted
from bnlab.types import FilePath


def write_study_report(result: StudyResult, path: FilePath) -> None:
    """Write one page that needs no other file, no script and no network."""
    ranking, learners = result.ranking, result.structures["learner"].nunique()
    with without_repeated_notices():
        charts = {name: picture(name, chart) for name, chart in _charts(result).items()}
    methods = [
        counted(n, what) for what, n in (("model", len(result.models)), ("learner", learners)) if n
    ]
    failures = pd.DataFrame(
        [(*cell, cause) for cell, cause in result.failures.items()],
        columns=["table", "model", "cause"],
    )
    write_page(
        path,
        "study.html",
        title=result.title,
        lead=f"{' and '.join(methods)} on {counted(len(result.tables), 'table')}.",
        result=result,
        metric=result.metrics[result.metric].label,
        charts=charts,
        further={n: html_table(t) for n, t in paper_tables.further_tables(result).items()},
        sweeps=list(SWEEPS),
        summary=html_table(paper_tables.summary_table(result)),
        tests=html_table(paper_tables.tests_table(result)),
        pairs=_pairs(ranking) if ranking else None,
        scores=html_table(paper_tables.scores_table(result, result.metric)),
        other_scores={
            metric.label: html_table(paper_tables.scores_table(result, key))
            for key, metric in result.metrics.items()
            if key != result.metric
        },
        failures=HtmlTable.of(failures.set_index(["table", "model"])) if len(failures) else None,
        tables=HtmlTable.of(result.tables.map(lambda v: f"{v:,}" if isinstance(v, int) else v)),
        notes=_notes(result),
        settings=result.settings,
    )


def save_study_figures(result: StudyResult, folder: FilePath, kind: str) -> list[Path]:
    return save_charts(_charts(result), OutputFolder(folder), kind)


def study_cell(result: StudyResult) -> str:
    """For a notebook: the verdict, the first chart and the main tables."""
    charts = dict(list(_charts(result).items())[:1])
    return notebook_cell(
        result.verdict, paper_tables.main_tables(result).values(), charts, result.details
    )


def _charts(result: StudyResult) -> dict[str, Chart]:
    plots, scores, further = {}, result.scores(), paper_tables.further_tables(result)
    if result.ranking is not None:
        height = ranks.ranking_inches(result.ranking)
        plots["critical-difference"] = partial(ranks.critical_difference), (7.2, height)
    if result.models and not ranks.differences(scores, result.baseline).empty:
        plots["gains"] = partial(ranks.gains), (7.2, ranks.gains_inches(scores))
    if result.ranking is not None and result.baseline in result.ranked_scores:
        rival = result.ranking.mean_ranks.index.drop(result.baseline)[0]
        plots["scatter"] = partial(ranks.scatter, x=result.baseline, y=rival), ranks.SCATTER_INCHES
    for name in filter(further.__contains__, SWEEPS):
        plots[f"sweep-{name}"] = partial(trends.sweep, name=name), (5.4, 3.6)
    if "bias_variance" in further:
        inches = trends.bars_inches(further["bias_variance"].cells)
        plots["bias-variance"] = partial(trends.bias_variance), inches
    for measure in ("shd", "kl") if "structures" in further else ():
        inches = (7.2, 1.3 + 0.3 * result.structures["table"].nunique())
        plots[f"recovery-{measure}"] = partial(trends.recovery, measure=measure), inches
    return {
        name: Chart(partial(_on_axes, plot, result), inches)
        for name, (plot, inches) in plots.items()
    }


def _on_axes(plot: Callable[..., Axes], result: StudyResult, ax: Axes) -> Axes:
    return plot(result, ax=ax)


def _pairs(ranking: Ranking) -> HtmlTable:
    models, below, clear = ranking.mean_ranks.index, {}, set()
    cells = pd.DataFrame("", models.rename(None), models)
    for pair, record in ranking.pairs.iterrows():
        cells.loc[pair] = f"{record.wins:.0f}–{record.ties:.0f}–{record.losses:.0f}"
        below[pair] = quote_p(record.p_value)
        if record.p_value < ALPHA and record.wins > record.losses:
            clear.add(pair)
    caption = (
        "Wins, ties and losses of the row against the column, with Wilcoxon's p after Holm's "
        "adjustment over all pairs; bold where the row's lead is more than noise"
    )
    return HtmlTable.of(cells, caption, strong=clear, below=below)


def _notes(result: StudyResult) -> list[str]:
    sources = by_message(result.table_notes | result.cell_notes)
    return [f"{', '.join(names)}: {note}" for note, names in sources.items()]

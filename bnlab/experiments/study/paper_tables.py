"""A study as tables of text, for the terminal, Markdown, LaTeX and the report."""

import pandas as pd

from bnlab.data.labelled import free_name
from bnlab.experiments.metrics.standard import METRICS
from bnlab.experiments.recovery import MEASURES
from bnlab.experiments.significance.tests import format_p
from bnlab.experiments.study.result import TRUE_NETWORK, StudyResult
from bnlab.experiments.sweeps import SWEEPS
from bnlab.experiments.text_tables import TextTable, formatted, parts_of_error
from bnlab.text import capitalised, counted

RECORD = "W / L"  # The label of a last row that counts the marks.

_MARKS = {"better": " W", "worse": " L", "unclear": ""}


def scores_table(result: StudyResult, metric_key: str) -> TextTable:
    metric, scores = result.metrics[metric_key], result.scores(metric_key)
    merits = (scores[list(result.models)] * metric.sign).round(12)
    is_best = merits.eq(merits.max(axis=1), axis=0).stack()
    cells, errors = scores.map(metric.format), result.standard_errors(metric_key)
    spreads = errors.map(lambda error: f" ± {metric.format(error).removesuffix('%')}")
    cells += spreads.where(errors.notna(), "")
    outcomes = result.tests(metric_key)["outcome"]
    marks = outcomes.map(_MARKS).unstack().reindex_like(cells).astype(object).fillna("")
    cells += marks if len(outcomes) else ""
    for table, model in result.failures.keys() & result.outcomes:
        cells.loc[table, model] = "failed"
    label = capitalised(metric.label) if metric.name in (*METRICS, "cost") else metric.label
    caption = f"{label} on each table"
    caption += ", ± its standard error" if errors.notna().to_numpy().any() else ""
    if len(outcomes):
        caption += (
            f"; W and L mark a win or a loss against {result.baseline} that is more than noise"
        )
        tested = outcomes.index.unique("model")
        record = {
            model: f"{(marks[model] == ' W').sum()} / {(marks[model] == ' L').sum()}"
            for model in tested
        }
        last = pd.DataFrame(record, pd.Index([free_name(RECORD, cells.index)], name="table"))
        cells = pd.concat([cells, last.reindex(columns=cells.columns, fill_value="")])
    decided_by = ("cost",) if "cost" in result.metrics else ("accuracy", "error_rate")
    if TRUE_NETWORK in scores and metric_key in (*decided_by, "log_loss", "brier"):
        caption += "; no classifier can beat the true network in expectation"
    return TextTable(caption, cells, frozenset(is_best.index[is_best]))


def summary_table(result: StudyResult) -> TextTable:
    summary = result.summary
    shown = dict.fromkeys([result.metric, "accuracy", "error_rate", "log_loss", "brier"])
    cells = formatted(summary, (result.metrics[key] for key in shown))
    if result.ranking is not None:
        cells["mean rank"] = summary["mean_rank"].map("{:.2f}".format)
    return TextTable(f"Means over {counted(len(result.ranked_scores), 'table')}", cells)


def tests_table(result: StudyResult) -> TextTable | None:
    """Each model against the baseline, if there are statistics across tables."""
    if "wins" not in result.summary:
        return None
    metric, pairs = result.metrics[result.metric], result.summary.drop(result.baseline)
    cells = pairs[["wins", "ties", "losses"]].map("{:.0f}".format)
    cells["difference"] = pairs["difference"].map(metric.format_difference)
    cells["p"] = pairs["p_value"].map(format_p)
    for chance in ("better", "equivalent", "worse"):
        cells[f"P({chance})"] = pairs[f"p_{chance}"].map("{:.2f}".format)
    rope = f"{100 * result.rope:g}%" if metric.percentage else f"{result.rope:g}"
    caption = (
        f"Against {result.baseline}, on {metric.label}: Wilcoxon's p with Holm's adjustment over "
        f"these tests, and the Bayesian signed-rank test with differences up to {rope} as "
        "equivalent"
    )
    return TextTable(caption, cells)


def sweep_means(
    result: StudyResult, sweep: str, metric: str, table: str | None = None
) -> tuple[pd.DataFrame, int]:
    """By model and value: the mean over the tables that have every point, and their number."""
    wide = _complete_points(result, sweep, metric, table)
    models = [name for name in result.models if name in wide.columns.get_level_values("model")]
    return (wide.mean().unstack().loc[models] if wide.size else pd.DataFrame()), len(wide)


def sweep_bands(
    result: StudyResult, sweep: str, metric: str, table: str | None = None
) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """The ends of the 95% interval of each of `sweep_means`. Tables are independent."""
    if f"{metric}_low" not in result.sweeps:
        return None
    scores = _complete_points(result, sweep, metric, table)
    ends = []
    for end, sign in ("low", -1), ("high", 1):
        reach = _points(result, sweep, f"{metric}_{end}", table).reindex_like(scores) - scores
        reach = (reach**2).sum(skipna=False) ** 0.5 / len(scores)
        ends.append((scores.mean() + sign * reach).unstack())
    return ends[0], ends[1]


def _points(result: StudyResult, sweep: str, column: str, table: str | None) -> pd.DataFrame:
    points = result.sweeps[result.sweeps["sweep"] == sweep]
    points = points if table is None else points[points["table"] == table]
    return points.pivot(index="table", columns=["model", "value"], values=column)


def _complete_points(
    result: StudyResult, sweep: str, metric: str, table: str | None
) -> pd.DataFrame:
    return _points(result, sweep, metric, table).dropna(axis=1, how="all").dropna()


def sweep_table(result: StudyResult, sweep: str) -> TextTable:
    metric, (means, count) = (
        result.metrics[result.metric],
        sweep_means(result, sweep, result.metric),
    )
    caption = f"Mean {metric.label} over {counted(count, 'table')}, by {SWEEPS[sweep].label}"
    return TextTable(caption, means.map(metric.format).rename(columns=SWEEPS[sweep].format))


def bias_variance_means(result: StudyResult) -> tuple[pd.DataFrame, int]:
    """By model, and by size if there are several: means over the tables that have every point."""
    parts = result.bias_variance
    parts = parts.set_index("rows", append=True) if parts.index.has_duplicates else parts
    points = parts.groupby("table")["error"].transform("size")
    parts = parts.loc[points == points.max(), ["error", "bias", "variance"]]
    means = parts.groupby(parts.index.names[1:], sort=False).mean()
    return means, len(parts.index.unique("table"))


def bias_variance_table(result: StudyResult) -> TextTable:
    means, count = bias_variance_means(result)
    caption = f"Error rate, bias and variance (Kohavi and Wolpert) over {counted(count, 'table')}"
    return TextTable(caption, parts_of_error(means))


def structure_table(result: StudyResult) -> TextTable:
    found = result.structures
    names = pd.Index(
        [f"{t}: {m}" for t, m in found[["table", "learner"]].to_numpy()], name="learner"
    )
    cells = found[list(MEASURES)].map("{:.3f}".format, na_action="ignore").fillna("-")
    cells["shd"] = cells["shd"].str.removesuffix(".000") if len(cells) else ""
    headings = {
        "shd": "SHD",
        "kl": "KL",
        "edge_precision": "edge precision",
        "edge_recall": "edge recall",
    }
    caption = (
        "Structure learners against the true network: structural Hamming distance, precision and "
        "recall of arcs and of undirected edges, and KL divergence in nats"
    )
    return TextTable(caption, cells.rename(columns=headings).set_axis(names))


def further_tables(result: StudyResult) -> dict[str, TextTable]:
    """Those of the sweeps, bias and variance, and learners that the study has, by a short name."""
    tables = {sweep: sweep_table(result, sweep) for sweep in result.sweeps["sweep"].unique()}
    if len(result.bias_variance):
        tables["bias_variance"] = bias_variance_table(result)
    if len(result.structures):
        tables["structures"] = structure_table(result)
    return {name: table for name, table in tables.items() if not table.cells.empty}


def main_tables(result: StudyResult) -> dict[str, TextTable]:
    """By a short name, which is a metric's for its scores."""
    tables = {
        result.metric: scores_table(result, result.metric),
        "means": summary_table(result),
        "tests": tests_table(result),
    }
    filled = {name: each for name, each in tables.items() if each and not each.cells.empty}
    return filled | further_tables(result)


def all_tables(result: StudyResult) -> dict[str, TextTable]:
    tables = main_tables(result)
    for metric in (name for name in result.metrics if result.models and name != result.metric):
        tables[free_name(metric, list(tables))] = scores_table(result, metric)
    return tables

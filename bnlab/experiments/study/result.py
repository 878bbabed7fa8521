"""The result of a study: a score for each table and model, and the statistics across tables."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.docstrings import documented
from bnlab.errors import listing, unknown
from bnlab.experiments.comparison import versions
from bnlab.experiments.metrics.standard import METRICS, Metric, find_metric, headline_metrics
from bnlab.experiments.recovery import MEASURES
from bnlab.experiments.significance.paired import Contrast, Pair, Score, contrast_scores
from bnlab.experiments.significance.ranking import Ranking, rank_models
from bnlab.experiments.study.conclusions import tied_for_first, word_advice, word_tests
from bnlab.experiments.sweeps import SWEEPS, interval_columns
from bnlab.experiments.verdict import encoding_note
from bnlab.text import in_words
from bnlab.types import FilePath, Record

TRUE_NETWORK = "true network"
SCORES, BIAS_VARIANCE, STRUCTURE = "scores", "bias and variance", "structure"


class Place(NamedTuple):
    """Where a cell belongs. ``part`` is a sweep or one of the three above; ``value`` its point."""

    table: str
    method: str
    part: str = SCORES
    value: Any = None

    @property
    def setting(self) -> str:
        return self.table if self.part == STRUCTURE else f"{self.table} ({self.part} {self.value})"


@dataclass(frozen=True)
class Outcome:
    """One model on one table: pooled and per-fold scores by metric, or else the ``error``.

    If some tested rows have a copy in training, ``without_copies`` has the scores on the others.
    For some metrics, ``noise`` has the record of a `Score` and then any of it without copies, and
    ``intervals`` the ends of the score's 95% interval.
    """

    scores: dict[str, float] = field(default_factory=dict)
    fold_scores: dict[str, list[float]] = field(default_factory=dict)
    parameters: float = np.nan
    seconds: float = np.nan
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    encoded: bool = False
    without_copies: dict[str, float] = field(default_factory=dict)
    noise: dict[str, list[Record]] = field(default_factory=dict)
    intervals: dict[str, list[float]] = field(default_factory=dict)


@documented
@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    """What `run_study` found. Print it for the verdict and the means.

    Attributes
    ----------
    title : str
        The study's title.
    source : str
        The text of the study file.
    metric : str
        The metric that models are ranked by.
    baseline : str
        The model that the others are tested against.
    rope : float
        The region of practical equivalence: a difference that does not matter.
    random_state : int
        The seed.
    tables : DataFrame
        By table: its target, rows, attributes, classes, folds and repeats.
    models : dict
        Each estimator's description, by name.
    outcomes : dict
        The scores by ``(table, model)``. A table sampled from a network also has those of the "true
        network", which is shown but never ranked.
    table_notes : dict
        The notices from reading each table.
    metrics : dict
        The metrics that were measured, by name.
    reused : int
        How many cells an earlier run had stored.
    """

    title: str
    source: str
    metric: str
    baseline: str
    rope: float
    random_state: int
    tables: pd.DataFrame
    models: dict[str, str]
    outcomes: dict[tuple[str, str], Outcome]
    table_notes: dict[str, list[str]] = field(default_factory=dict)
    reused: int = 0
    metrics: dict[str, Metric] = field(default_factory=METRICS.copy)
    further: dict[Place, Outcome] = field(default_factory=dict)  # Of sweeps and learners.
    titles: dict[str, str] = field(default_factory=dict)  # The models in words.
    controls: dict[str, str] = field(default_factory=dict)  # NB with each graph's options.

    @cached_property
    def results(self) -> pd.DataFrame:
        """Tidy: a row per table and model, with the metrics, parameters, seconds and error."""
        places = {Place(*cell): outcome for cell, outcome in self.outcomes.items()}
        return _tidy(places, self.metrics, table="table", method="model")

    @cached_property
    def sweeps(self) -> pd.DataFrame:
        """Tidy: a row per table, model, ``sweep`` and ``value``, with the metrics.

        Columns such as ``accuracy_low`` and ``accuracy_high`` are the ends of a 95% interval.
        """
        labels = {"table": "table", "method": "model", "part": "sweep", "value": "value"}
        points = self._further(*SWEEPS)
        bands = pd.DataFrame([interval_columns(each.intervals) for each in points.values()])
        return _tidy(points, self.metrics, **labels).join(bands)

    @cached_property
    def bias_variance(self) -> pd.DataFrame:
        """By table and model: the training ``rows``, and the error rate with its two parts."""
        index, parts = ["table", "model"], ["error", "bias", "variance"]
        found = [
            (place.table, place.method, place.value, *map(outcome.scores.get, parts))
            for place, outcome in self._further(BIAS_VARIANCE).items()
            if outcome.error is None
        ]
        return pd.DataFrame(found, columns=[*index, "rows", *parts]).set_index(index)

    @cached_property
    def structures(self) -> pd.DataFrame:
        """Tidy: a row per sampled table and learner, with what `score_recovery` gives."""
        labels = {"table": "table", "method": "learner", "value": "rows"}
        return _tidy(self._further(STRUCTURE), MEASURES, **labels)

    @cached_property
    def fold_scores(self) -> pd.DataFrame:
        """Tidy: a row per table, model, repeat and fold, and a column per metric."""
        n_folds = self.tables.get("folds")
        rows = [
            (table, model, *divmod(split, int(n_folds[table])), *values)
            for (table, model), outcome in self.outcomes.items()
            if outcome.error is None
            for split, values in enumerate(
                zip(*(outcome.fold_scores[metric] for metric in self.metrics), strict=True)
            )
        ]
        return pd.DataFrame(rows, columns=["table", "model", "repeat", "fold", *self.metrics])

    @property
    def failures(self) -> dict[tuple[str, str], str]:
        """The cause of each failed cell, by (table, model)."""
        return {cell: outcome.error for cell, outcome in self._cells.items() if outcome.error}

    @property
    def cell_notes(self) -> dict[str, list[str]]:
        """The notices that each cell raised, under a name for the cell."""
        return {f"{model} on {table}": each.notes for (table, model), each in self._cells.items()}

    @property
    def encoded(self) -> list[str]:
        """The models that were given any table as numbers, and not as it is."""
        return list(dict.fromkeys(cell[1] for cell, each in self._cells.items() if each.encoded))

    def scores(self, metric: str | None = None) -> pd.DataFrame:
        """One metric on every table.

        Parameters
        ----------
        metric : str
            By default it is that of the study.

        Returns
        -------
        DataFrame
            A row for each table and a column for each model, then one for the true network if there
            is any.
        """
        wide = self.results.pivot(index="table", columns="model", values=self._name_of(metric))
        floor = [TRUE_NETWORK] if TRUE_NETWORK in wide else []
        return wide.reindex(index=self.tables.index, columns=[*self.models, *floor])

    def standard_errors(self, metric: str | None = None) -> pd.DataFrame:
        """The standard error of each of `scores`, which the tables show after ±.

        Parameters
        ----------
        metric : str
            One that the study names, or else accuracy, error rate, log loss, Brier score, kappa or
            AUC. By default it is that of the study.

        Returns
        -------
        DataFrame
            A row for each table and a column for each model. For any other metric it is all NaN.
        """
        errors = self.scores(metric) * np.nan
        for cell, (score, *_) in self._with_noise(metric).items():
            errors.loc[cell] = score.standard_error
        return errors

    def tests(self, metric: str | None = None, *, against: str | None = None) -> pd.DataFrame:
        """Test each model against the baseline on each table alone, as `compare` would.

        Parameters
        ----------
        metric : str
            As for `standard_errors`.
        against : str
            Another model to take as the baseline.

        Returns
        -------
        DataFrame
            By table and model: the ``difference``, its 95% interval from ``low`` to ``high``, the
            ``p_value`` with Holm's adjustment within the table, and the ``outcome``, which is
            "better", "worse" or "unclear".
        """
        baseline, found, rows = against or self.baseline, self._with_noise(metric), []
        if against is not None and against not in self.models:
            raise unknown("model in this study", against, self.models)
        for table in self.tables.index:
            own = {model: found[table, model] for model in self.models if (table, model) in found}
            pairs = [(model, baseline) for model in own if model != baseline and baseline in own]
            tests = _contrasts(own, pairs)
            rows += [{"table": table, **asdict(test)} for test in tests.values()]
        columns = ["table", *(each.name for each in fields(Contrast))]
        return pd.DataFrame(rows, columns=columns).set_index(["table", "model"])

    @cached_property
    def ranked_scores(self) -> pd.DataFrame:
        """The scores that are ranked: of models that ran at all, on tables where they all did."""
        return self.scores()[list(self.models)].dropna(axis=1, how="all").dropna()

    @cached_property
    def ranking(self) -> Ranking | None:
        """The statistics across tables, given at least two tables and two models."""
        return self._rank(self.ranked_scores) if min(self.ranked_scores.shape) > 1 else None

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per ranked model: its mean scores, mean rank and record against the baseline."""
        ranked = self.ranked_scores
        summary = pd.DataFrame(
            {
                metric: self.scores(metric).loc[ranked.index, ranked.columns].mean(skipna=False)
                for metric in self.metrics
            }
        )
        if self.ranking is None:
            return summary
        summary["mean_rank"] = self.ranking.mean_ranks
        if self.baseline in ranked:
            summary = summary.join(self.ranking.against(self.baseline))
        return summary.sort_values("mean_rank", kind="stable")

    @cached_property
    def verdict(self) -> str:
        """Plain sentences: which model to use, by how much it wins, and whether by its graph."""
        sentences = []
        if self.ranking is not None:
            names = (self.baseline, self.titles, self.controls)
            tables, on_others = self._without_copies()
            sentences += [word_advice(self.ranking, self.metrics[self.metric], *names, on_others)]
            if tables:
                copies = "tested rows have copies among the training rows"
                sentences += [f"In {listing(tables, 3)}, {copies}."]
        elif self.models:
            sentences += ["Statistics across tables need results for two tables and two models."]
        distances = self.structures.pivot(index="table", columns="learner", values="shd").dropna()
        if distances.size:
            closest = tied_for_first(distances.mean())
            sentences.append(
                f"{in_words(closest)} {'come' if closest[1:] else 'comes'} closest to the true "
                f"graphs on these samples, with {distances.mean().min():.1f} pairs of nodes joined "
                "wrongly on average."
            )
        if self.failures:
            ranked = len(self.ranked_scores) if self.ranked_scores.size else 0
            cover = f"; means and ranks cover {ranked} of {len(self.tables)} tables"
            failed = f"{len(self.failures)} of {len(self._cells)} cells failed"
            sentences.append(f"{failed}{cover if self.models else ''}.")
        return " ".join(sentences)

    @property
    def details(self) -> str:
        """The tests and p-values behind the verdict, and who was encoded."""
        tests = "" if self.ranking is None else word_tests(self.ranking, self.baseline)
        return f"{tests} {encoding_note(self.encoded)}".strip()

    @property
    def settings(self) -> dict[str, Any]:
        """The options and the versions behind this result."""
        return {
            "metric": self.metric,
            "baseline": self.baseline,
            "rope": self.rope,
            "seed": self.random_state,
            "estimators": self.models,
            "versions": versions(),
        }

    def report(self, path: FilePath) -> None:
        """Write one self-contained HTML page.

        Parameters
        ----------
        path : str or path-like
            The file.
        """
        from bnlab.experiments.report.study_page import write_study_report

        write_study_report(self, path)

    def save_figures(self, folder: FilePath, format: str = "pdf") -> list[Path]:
        """Write each chart of the report to a file of its own.

        Parameters
        ----------
        folder : str or path-like
            It is made if need be.
        format : {"pdf", "svg", "png"}
            The files' format.

        Returns
        -------
        list of Path
            The files.
        """
        from bnlab.experiments.report.study_page import save_study_figures

        return save_study_figures(self, folder, format)

    def __repr__(self) -> str:
        hidden = self.metrics.keys() - headline_metrics(self.metrics, self.metric)
        shown = self.summary.drop(columns=hidden) if self.models else self.structures
        table = shown.to_string(float_format="{:.3f}".format, na_rep="-")
        return f"{self.verdict}\n\n{table}\n\n{self.details}".rstrip()

    def _repr_html_(self) -> str:
        from bnlab.experiments.report.study_page import study_cell

        return study_cell(self)

    def _name_of(self, metric: str | None) -> str:
        metric = metric or self.metric
        return metric if metric in self.metrics else find_metric(metric).name

    def _with_noise(self, metric: str | None) -> dict[tuple[str, str], list[Score]]:
        name = self._name_of(metric)
        measured = ((cell, each.noise.get(name)) for cell, each in self.outcomes.items())
        return {cell: [Score(**own) for own in records] for cell, records in measured if records}

    def _rank(self, scores: pd.DataFrame) -> Ranking:
        higher = self.metrics[self.metric].higher_is_better
        return rank_models(
            scores, higher_is_better=higher, rope=self.rope, random_state=self.random_state
        )

    def _without_copies(self) -> tuple[list[str], Ranking | None]:
        """The tables that have copies, and the ranking on their other rows."""
        scores, tables = self.ranked_scores.copy(), list[str]()
        for (table, model), outcome in self.outcomes.items():
            if outcome.without_copies and table in scores.index and model in scores:
                scores.loc[table, model] = outcome.without_copies[self.metric]
                tables += [table] * (table not in tables)
        # A table with no other rows shows no difference.
        scores.loc[scores.isna().any(axis=1)] = 0.0
        return tables, self._rank(scores) if tables else None

    @property
    def _cells(self) -> dict[tuple[str, str], Outcome]:
        return self.outcomes | {(at.setting, at.method): each for at, each in self.further.items()}

    def _further(self, *parts: str) -> dict[Place, Outcome]:
        return {place: outcome for place, outcome in self.further.items() if place.part in parts}


def _contrasts(scores: Mapping[str, list[Score]], pairs: list[Pair]) -> dict[str, Contrast]:
    """Each model has its score, and then any without copies."""
    whole = {model: own[0] for model, own in scores.items()}
    return contrast_scores(whole, pairs, lambda pair: [s for m in pair for s in scores[m][1:]])


def _tidy(cells: Mapping[Place, Outcome], measures: Iterable[str], **labels: str) -> pd.DataFrame:
    """A row per cell. ``labels`` names the column for each field of its place."""
    rows = [
        (
            *(getattr(place, name) for name in labels),
            *(outcome.scores.get(measure, np.nan) for measure in measures),
            *(outcome.parameters, outcome.seconds, outcome.error),
        )
        for place, outcome in cells.items()
    ]
    return pd.DataFrame(
        rows, columns=[*labels.values(), *measures, "parameters", "seconds", "error"]
    )

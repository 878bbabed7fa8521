"""The result of comparing models on one table."""

import platform
from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

import bnlab
from bnlab.classifiers.sequences import SequenceClassifier
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, unknown
from bnlab.experiments.evaluation import Evaluation, contrast, name_test
from bnlab.experiments.metrics.standard import headline_metrics
from bnlab.experiments.models.candidates import describe_model
from bnlab.experiments.models.controls import find_controls, worth_drawing
from bnlab.experiments.models.estimators import class_positions, fit_copy, is_network_classifier
from bnlab.experiments.models.twins import find_twins
from bnlab.experiments.significance.paired import Contrast
from bnlab.experiments.task import Task
from bnlab.experiments.verdict import Conclusions, choices_note, draw_conclusions, encoding_note
from bnlab.text import as_json
from bnlab.types import FilePath

PER_CLASS_METRICS = ("precision", "recall", "f1", "auc")

_LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "numba")


@documented
@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` found. Start with `verdict`, `summary` and `report`.

    Parameters
    ----------
    task : object
        The table and its splits: ``X``, ``y``, ``classes``, each row's ``folds``, and ``splits()``.
    evaluations : dict
        Each model's out-of-fold predictions, with its ``score(metric)`` and 95%
        ``interval(metric)``, its ``arc_frequencies`` over the folds, and its ``notes``.
    metric : str
        What the tests and the verdict are about.
    baseline : str
        The model that the others were tested against.
    random_state : int
        The seed.
    learning_curves : DataFrame
        If they were asked for: a row for each model and training size, with the columns ``model``,
        ``rows`` and one for each metric. Those such as ``accuracy_low`` and ``accuracy_high`` are
        the ends of a 95% interval.
    bias_variance : DataFrame
        If it was asked for: what `bnlab.bias_variance` gives.
    """

    task: Task
    evaluations: dict[str, Evaluation]
    metric: str
    baseline: str
    random_state: int
    learning_curves: pd.DataFrame | None = None
    bias_variance: pd.DataFrame | None = None
    _fitted: dict[str, Any] = field(default_factory=dict, init=False)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per model: its scores, size and time, and its test against the baseline."""
        rows = []
        for name, evaluation in self.evaluations.items():
            test = self.tests.get(name)
            rows.append(
                {metric: evaluation.score(metric) for metric in self.task.metrics}
                | {
                    "parameters": evaluation.n_parameters,
                    "seconds": evaluation.fit_seconds + evaluation.predict_seconds,
                    "difference": test.difference if test else np.nan,
                    "p_value": test.p_value if test else np.nan,
                }
            )
        return pd.DataFrame(rows, index=pd.Index(list(self.evaluations), name="model"))

    @cached_property
    def tests(self) -> dict[str, Contrast]:
        """Each other model against the baseline, on the chosen metric.

        By model: the ``difference``, its interval from ``low`` to ``high``, the ``p_value`` and the
        ``outcome``, which is "better", "worse" or "unclear".
        """
        pairs = [(name, self.baseline) for name in self.evaluations if name != self.baseline]
        return contrast(self.evaluations, pairs, self.metric)

    @cached_property
    def graph_effects(self) -> dict[str, Contrast]:
        """Each richer graph against naive Bayes under the same options, where both were run."""
        controls = find_controls(self._models, self.task.has_numbers)
        return contrast(self.evaluations, list(controls.items()), self.metric)

    @cached_property
    def time_effects(self) -> dict[str, Contrast]:
        """Each `SequenceClassifier` against the same model without time."""
        found = contrast(self.evaluations, list(find_twins(self._models).items()), self.metric)
        # One pair is never given two p-values.
        return {n: self.tests[n] if t.against == self.baseline else t for n, t in found.items()}

    @property
    def best(self) -> str:
        """The model with the best pooled score. The baseline wins a tie."""
        return str(self._ranked.index[0])

    @property
    def advised(self) -> str:
        """The model that the verdict says to use: a simpler one, if the lead could be noise."""
        return self._findings.advised

    @property
    def verdict(self) -> str:
        """Plain sentences: which model to use, by how much it wins, and whether by its graph."""
        return self._findings.verdict()

    @property
    def test_name(self) -> str:
        """The test of significance, which follows from how the rows were split."""
        return name_test(self.task, self.metric)

    @property
    def details(self) -> str:
        """The tests and p-values behind the verdict, and who was encoded."""
        sentences = [self._findings.details(self.test_name), encoding_note(self.encoded)]
        sentences += [choices_note(name, e.fold_choices) for name, e in self.evaluations.items()]
        return " ".join(filter(None, sentences))

    @property
    def encoded(self) -> list[str]:
        """The models that were given the table as numbers, and not as it is."""
        return [name for name, each in self.evaluations.items() if each.encoded]

    @cached_property
    def fold_scores(self) -> pd.DataFrame:
        """A row per model, repeat and fold, and a column per metric."""
        index = pd.MultiIndex.from_product(
            [list(self.evaluations), range(self.task.repeats), range(self.task.n_folds)],
            names=["model", "repeat", "fold"],
        )
        scores = {
            metric: np.concatenate([each.fold_scores(metric) for each in self.evaluations.values()])
            for metric in self.task.metrics
        }
        return pd.DataFrame(scores, index=index)

    @property
    def settings(self) -> dict[str, Any]:
        """The table, the options and the versions behind this result."""
        task, labels = self.task, self.task.classes.tolist()
        return {
            "table": task.name,
            "target": task.target,
            "rows": len(task.X),
            "attributes": task.X.shape[1],
            "classes": labels,
            "positive": None if task.positive is None else labels[task.positive],
            "weighted": task.weights is not None,
            "folds": task.n_folds,
            "folds_from": task.resampling.source,
            "repeats": task.repeats,
            "evaluation": task.resampling.description,
            "significance_test": self.test_name,
            "costs": self._costs,
            "seed": self.random_state,
            "metric": self.metric,
            "baseline": self.baseline,
            "encoded": self.encoded,
            "estimators": {
                name: describe_model(evaluation.model)
                for name, evaluation in self.evaluations.items()
            },
            "versions": versions(),
        }

    def probabilities(self, model: str, *, repeat: int = 0) -> pd.DataFrame:
        """Give each row's class probabilities, from the fold in which it was held out.

        Parameters
        ----------
        model : str
            The name of one of the models.
        repeat : int
            Which repeat of the folds, from 0.

        Returns
        -------
        DataFrame
            A row for each tested row, and a column for each class.
        """
        said = self._evaluation(model).predictions[repeat]
        return pd.DataFrame(said.probabilities, said.table.index[said.rows], self.task.classes)

    def predictions(self, model: str, *, repeat: int = 0) -> pd.Series:
        """Give each row's predicted class, from the fold in which it was held out.

        Parameters
        ----------
        model : str
            The name of one of the models.
        repeat : int
            Which repeat of the folds, from 0.

        Returns
        -------
        Series
            An entry for each tested row.
        """
        said = self._evaluation(model).predictions[repeat]
        return pd.Series(said.classes[said.predicted], said.table.index[said.rows], name=model)

    def per_class(self, model: str) -> pd.DataFrame:
        """Score each class against the others.

        Parameters
        ----------
        model : str
            The name of one of the models.

        Returns
        -------
        DataFrame
            A row for each class of `confusion`, with its rows, precision, recall, F1 and AUC.
        """
        evaluation, sizes = self._evaluation(model), self.confusion(model).sum(axis=1)
        table = pd.DataFrame({"rows": sizes}).rename_axis("class")
        places = pd.Index(self.task.classes).get_indexer(sizes.index)
        views = [evaluation.about(at) for at in places]
        for name in PER_CLASS_METRICS:
            table[name] = [view.score(name) for view in views]
        return table

    def confusion(self, model: str) -> pd.DataFrame:
        """Count the rows by true and predicted class.

        Parameters
        ----------
        model : str
            The name of one of the models.

        Returns
        -------
        DataFrame
            Weighted, and averaged over the repeats. A class that is only declared is left out,
            unless the model predicted it.
        """
        counts = self._evaluation(model).confusion
        used = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))
        return pd.DataFrame(
            counts[np.ix_(used, used)],
            index=pd.Index(self.task.classes[used], name="true"),
            columns=pd.Index(self.task.classes[used], name="predicted"),
        )

    def fitted(self, model: str) -> Any:
        """Fit a model on all the rows, the first time that it is asked for.

        Parameters
        ----------
        model : str
            The name of one of the models.

        Returns
        -------
        estimator
            One of bnlab's takes the costs of the comparison with it.
        """
        if model not in self._fitted:
            task, found = self.task, self._evaluation(model)
            unfitted = found.model
            if self._costs and is_network_classifier(unfitted):
                unfitted = clone(unfitted).set_params(costs=self._costs)
            elif self._costs and isinstance(unfitted, SequenceClassifier):
                unfitted = clone(unfitted).set_params(estimator__costs=self._costs)
            X = task.tables_for(unfitted)[0]
            self._fitted[model] = fitted = fit_copy(
                unfitted, X, task.y, task.weights, found.encoded
            )
            if isinstance(fitted, SequenceClassifier) and task.order and not task.order.has_times:
                fitted.set_params(time=None, interval=None)
        return self._fitted[model]

    def report(self, path: FilePath, *, include_rows: bool = False) -> None:
        """Write one self-contained HTML page.

        Parameters
        ----------
        path : str or path-like
            The file.
        include_rows : bool
            Whether its explorer may hold rows of the table: up to 200 on which the models
            disagree, and the models that are made of their rows.
        """
        from bnlab.experiments.report.comparison_page import write_comparison_report

        write_comparison_report(self, path, include_rows)

    def save_figures(self, folder: FilePath, format: str = "pdf") -> list[Path]:
        """Write each chart of the report to a file of its own.

        Parameters
        ----------
        folder : str or path-like
            Where to. It is made if need be.
        format : {"pdf", "svg", "png"}
            The kind of file.

        Returns
        -------
        list of Path
            The files.
        """
        from bnlab.experiments.report.comparison_page import save_comparison_figures

        return save_comparison_figures(self, folder, format)

    def draw(self, path: FilePath) -> None:
        """Draw the compared graphs side by side, each fitted on all the rows and shown once."""
        from bnlab.drawing.drawing import draw
        from bnlab.drawing.models import sketch_model

        owners: dict[object, list[str]] = {}
        for name in [*worth_drawing(self._models), *find_twins(self._models)]:
            sketch = sketch_model(self.fitted(name))
            owners.setdefault((sketch.nodes, sketch.arcs), []).append(name)
        if not owners:
            raise BnlabError("None of these models has a graph to draw. Add one, such as 'tan'.")
        draw({"\nand ".join(names): self.fitted(names[0]) for names in owners.values()}, path)

    def to_json(self) -> str:
        """Write out the scores, tests, verdict and settings.

        Returns
        -------
        str
            JSON, in which an undefined number is null.
        """
        record = {
            "models": [self._model_record(name) for name in self.evaluations],
            "best": self.best,
            "verdict": self.verdict,
            "details": self.details,
            **self.settings,
        }
        if self.learning_curves is not None:
            record["learning_curves"] = self.learning_curves.to_dict("records")
        if self.bias_variance is not None:
            record["bias_variance"] = self.bias_variance.reset_index().to_dict("records")
        if self.task.costs is not None:
            record["costs"] = self.task.costs.tolist()
        return as_json(record)

    def __repr__(self) -> str:
        table = self._overview.to_string(float_format="{:.3f}".format, na_rep="-")
        return f"{self.verdict}\n\n{table}\n\n{self.details}".rstrip()

    def _repr_html_(self) -> str:
        from bnlab.experiments.report.comparison_page import comparison_cell

        return comparison_cell(self)

    @property
    def _overview(self) -> pd.DataFrame:
        shown = headline_metrics(self.task.metrics, self.metric)
        return self.summary.drop(columns=self.task.metrics.keys() - shown)

    @property
    def _models(self) -> dict[str, Any]:
        return {name: evaluation.model for name, evaluation in self.evaluations.items()}

    @property
    def _costs(self) -> dict[Any, dict[Any, float]] | None:
        """Of the classes that the models were trained on."""
        if self.task.costs is None:
            return None
        known = self.task.y.cat.categories
        places = class_positions(known, self.task.classes)
        rows = self.task.costs[np.ix_(places, places)].tolist()
        return dict(zip(known, (dict(zip(known, row, strict=True)) for row in rows), strict=True))

    @cached_property
    def _ranked(self) -> pd.Series:
        names = dict.fromkeys([self.baseline, *self.evaluations])
        scores = pd.Series({name: self.evaluations[name].score(self.metric) for name in names})
        sign = self.task.metrics[self.metric].sign
        return scores.sort_values(key=lambda each: -(sign * each).round(12), kind="stable")

    @cached_property
    def _findings(self) -> Conclusions:
        tests = (self.tests, self.graph_effects, self.time_effects)
        return draw_conclusions(self.evaluations, self._ranked, self.metric, self.baseline, *tests)

    def _evaluation(self, model: str) -> Evaluation:
        if model not in self.evaluations:
            raise unknown("model in this comparison", model, self.evaluations)
        return self.evaluations[model]

    def _model_record(self, name: str) -> dict[str, Any]:
        evaluation = self.evaluations[name]
        test, graph_effect = self.tests.get(name), self.graph_effects.get(name)
        return {
            "name": name,
            **self.summary.loc[name].to_dict(),
            "intervals": {metric: evaluation.interval(metric) for metric in self.task.metrics},
            "test": asdict(test) if test else None,
            "graph_effect": asdict(graph_effect) if graph_effect else None,
            **(
                {"time_effect": asdict(self.time_effects[name])}
                if name in self.time_effects
                else {}
            ),
            "confusion": evaluation.confusion.tolist(),
            "per_class": self.per_class(name).reset_index().to_dict("records"),
            "fold_scores": {
                metric: evaluation.fold_scores(metric).tolist() for metric in self.task.metrics
            },
        }


def versions() -> dict[str, str]:
    own = {"bnlab": bnlab.__version__, "python": platform.python_version()}
    return own | {library: version(library) for library in _LIBRARIES}

"""Fitting and testing a model, fold by fold."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, count, pairwise
from typing import Any

import numpy as np
import pandas as pd

from bnlab.classifiers.graph_classifier import GraphClassifier
from bnlab.classifiers.sequences import SequenceClassifier
from bnlab.errors import BnlabError, noting_warnings
from bnlab.experiments.evaluation import Evaluation
from bnlab.experiments.models import estimators
from bnlab.experiments.models.candidates import Candidate
from bnlab.experiments.splits.resampling import Split
from bnlab.experiments.task import Task
from bnlab.kernels.compiler import working_seconds
from bnlab.types import Floats, Progress

_TrainingSet = tuple[Any, pd.Series, Floats | None]
_Parts = Iterator[tuple[_TrainingSet, Any]]


class ModelFailure(BnlabError):
    """A model raised an error, which is this one's ``__cause__``."""


def counting(progress: Progress | None, total: int) -> Callable[[], None]:
    """What to call after each fit. A model that has to be encoded may take more than its share."""
    done = count(1)
    return lambda: progress(min(next(done), total), total) if progress else None


def _nothing() -> None:
    pass


def cross_validate(
    task: Task, candidate: Candidate, after_fit: Callable[[], None] = _nothing
) -> Evaluation:
    """Evaluate a model on the task's splits.

    A model of which it is not known whether it can take the table is first given it as it is.
    """
    encode = candidate.needs_encoding(task.X)
    try:
        return _evaluate(task, candidate, bool(encode), after_fit)
    except ModelFailure as failure:
        if encode is not None:
            raise
        evaluation = _evaluate(task, candidate, True, after_fit)
        cause = str(failure.__cause__).strip().partition("\n")[0]
        evaluation.notes.append(f"It was encoded, as it failed on the table as it is: {cause}")
        return evaluation


def _evaluate(
    task: Task, candidate: Candidate, encoded: bool, after_fit: Callable[[], None]
) -> Evaluation:
    model = candidate.estimator
    found = Evaluation.blank(task, model, encoded)
    found.again = partial(_evaluate, candidate=candidate, encoded=encoded, after_fit=_nothing)
    as_usual = estimators.answers_as_usual(model) and not encoded
    coded = task.coded if as_usual and model.text is None and model.categorical is None else None
    if coded and _only_counted(task, model):
        parts = _sliced(task, coded[0])
    else:
        parts = _copied(task, *(coded or task.tables_for(model)))
    for number, (split, part) in enumerate(zip(task.resampling.splits, parts, strict=True)):
        try:
            with noting_warnings(found.notes):
                # A fold often lacks a rare class, which troubles only scikit-learn's scorers.
                warnings.filterwarnings("ignore", "No row has the declared class")
                _run_fold(found, split, *part)
        except MemoryError:
            raise
        except Exception as error:  # A user's classifier may raise anything.
            fold = f"fold {number % task.n_folds + 1} of {task.n_folds}"
            cause = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
            raise ModelFailure(f"The model {candidate.name!r} failed on {fold}: {cause}") from error
        after_fit()
    return found


def _run_fold(found: Evaluation, split: Split, training: _TrainingSet, held_out: Any) -> None:
    classes, place, n_tested = found.task.classes, (split.repeat, split.test), len(split.test)
    started = working_seconds()
    fitted = estimators.fit_copy(found.model, *training, found.encoded)
    trained = working_seconds()
    answers = estimators.log_posteriors(fitted, held_out, classes)
    found.fit_seconds += trained - started
    found.predict_seconds += working_seconds() - trained
    costs = found.task.costs
    among = costs is None or pd.Index(classes).isin(training[1].unique())
    decided = estimators.decisions(fitted, held_out, answers, classes, costs, among)
    found.log_probabilities[place], found.predicted[place] = answers[:n_tested], decided[:n_tested]
    found.has_probabilities = hasattr(fitted, "predict_proba")
    found.are_flat.append(len(answers) > 1 and bool((answers == answers[0]).all()))
    if isinstance(fitted, SequenceClassifier):
        found.fold_sizes.append(fitted.n_parameters_)
    elif estimators.is_network_classifier(fitted):
        found.fold_arcs.append(estimators.arc_shares(fitted))
        found.fold_sizes.append(fitted.n_parameters_)
        found.fold_choices += [fitted.choice_] if hasattr(fitted, "choice_") else []


def _only_counted(task: Task, model: Any) -> bool:
    """Whether the model learns from counts of states, which the order of rows cannot change."""
    return (
        task.weights is None
        and task.tested.X is task.X
        and task.folds.min() >= 0
        and task.resampling.design == "folds"
        and all(split.train is None for split in task.resampling.splits)
        and isinstance(model, GraphClassifier)
        and model.depends_on != "rows"
        and all(isinstance(dtype, pd.CategoricalDtype) for dtype in task.X.dtypes)
    )


def _copied(task: Task, X: Any, tested: Any) -> _Parts:
    for split in task.resampling.splits:
        train = split.training_rows(len(task.X))
        weights = None if task.weights is None else task.weights[train]
        yield (X.take(train), task.y.take(train), weights), tested.take(split.held_out)


def _sliced(task: Task, coded: Any) -> _Parts:
    """With the folds laid end to end twice, the rows after any fold are its training set."""
    for repeat in range(task.repeats):
        tests = [split.test for split in task.resampling.splits if split.repeat == repeat]
        rows = np.concatenate(tests + tests[:-1])
        X, y = coded.take(rows), task.y.take(rows)
        for start, stop in pairwise(accumulate(map(len, tests), initial=0)):
            others = slice(stop, start + len(task.truth))
            yield (X.take(others), y.iloc[others], None), X.take(slice(start, stop))

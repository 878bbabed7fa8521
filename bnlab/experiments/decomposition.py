"""Kohavi and Wolpert's (1996) decomposition of the error rate into bias and variance."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.checks import check_whole
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, pass_on
from bnlab.experiments.cross_validation import counting, cross_validate
from bnlab.experiments.models.candidates import Candidate, Encode, Models, resolve_models
from bnlab.experiments.preparation import make_task
from bnlab.experiments.splits.resampling import MAX_REPEATS, Resampling, Split
from bnlab.experiments.task import Task
from bnlab.types import Progress

DRAWS = 50


@documented
def bias_variance(
    data: Any,
    target: str | None = None,
    models: Models | None = None,
    *,
    rows: int | Iterable[int] | None = None,
    repeats: int = DRAWS,
    test: Any = None,
    weights: str | None = None,
    encode: Encode = None,
    random_state: int = 0,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Split each model's error rate into bias and variance (Kohavi and Wolpert 1996).

    Variance is the error that comes of which rows the model happened to be trained on, and bias is
    the rest, the table's own noise included. Naive Bayes has little variance and much bias, so it
    wins on small tables and loses on large ones.

    As in Weka's ``BVDecompose``, a pool of twice ``rows`` is set aside. Each model is trained on
    random halves of it, and tested on the other rows.

    Parameters
    ----------
    data : DataFrame, str or path-like
        The table, its file, or the name of a built-in table.
    target : str
        The class column. By default it is the last.
    models : list or mapping
        The models, as for `compare`.
    rows : int or list of int
        The size of each training set. By default it is a quarter of the table, or half with
        ``test``.
    repeats : int
        How many training sets to draw.
    test : DataFrame, str or path-like
        A table to test on, in place of the other rows.
    weights : str
        A column of row weights.
    encode : bool or list of str
        Which models get the table as numbers, as for `compare`.
    random_state : int
        The seed of the draws.

    Returns
    -------
    DataFrame
        The columns error, bias and variance, with a row for each model, or for each model and size.

    Notes
    -----
    Weka's ``-T 100`` is ``rows=50``. On the same draws the error and the bias are Weka's. The
    variance is Weka's times repeats / (repeats − 1), which makes it unbiased and the two parts add
    up to the error.

    Examples
    --------
    >>> list(bias_variance("iris", models=["nb", "tan"], repeats=5))
    ['error', 'bias', 'variance']
    """
    candidates = resolve_models(models, random_state, encode)
    task = make_task(
        data,
        target=target,
        weights=weights,
        test=test,
        folds=2 if test is None else None,
        random_state=random_state,
    )
    sizes = sorted(set(rows)) if isinstance(rows, Iterable) else [rows]
    tasks = {size: on_halves_of_a_pool(task, size, repeats) for size in sizes}
    if not tasks:
        raise BnlabError("The list of rows is empty. Give at least one size.")
    after_fit = counting(progress, len(tasks) * len(candidates) * repeats)
    found = {size: decompose_all(each, candidates, after_fit) for size, each in tasks.items()}
    if not isinstance(rows, Iterable):
        return found[rows]
    return pd.concat(found, names=["rows"]).swaplevel().loc[list(candidates)]


def pool_sizes(task: Task) -> tuple[int, int]:
    """The usual size of a training set, which is half the pool, and the largest."""
    n_rows = len(task.X)
    if task.tested.X is not task.X:
        return n_rows // 2, n_rows // 2
    return max(1, n_rows // 4), (n_rows - 1) // 2


def on_halves_of_a_pool(task: Task, rows: int | None = None, repeats: int = DRAWS) -> Task:
    """The task with many training sets, all of which are tested on the same rows."""
    if task.order:
        raise BnlabError(
            "Bias and variance are measured on rows drawn at random, not on sequences."
        )
    n_rows, has_test_table = len(task.X), task.tested.X is not task.X
    usual, most = pool_sizes(task)
    rows = usual if rows is None else rows
    check_whole(f"With {n_rows:,} rows, the size of a training set", rows, 1, most)
    check_whole("The number of repeats", repeats, 2, MAX_REPEATS)
    random = np.random.default_rng(task.random_state)
    pool, others = np.split(random.permutation(n_rows), [2 * rows])
    test = np.arange(len(task.truth)) if has_test_table else np.sort(others)
    halves = (np.sort(random.choice(pool, rows, replace=False)) for _ in range(repeats))
    splits = [Split(repeat, test, half) for repeat, half in enumerate(halves)]
    description = f"{repeats} training sets of {rows:,} rows"
    return replace(task, resampling=Resampling(splits, description, "the seed"), costs=None)


class Decomposition(NamedTuple):
    """The error rate and its two ``parts``, with the model's notices and whether it was encoded."""

    parts: dict[str, float]
    notes: list[str]
    encoded: bool


def decompose_all(
    task: Task, candidates: Mapping[str, Candidate], after_fit: Callable[[], None]
) -> pd.DataFrame:
    found = {name: decompose(task, each, after_fit) for name, each in candidates.items()}
    pass_on({name: each.notes for name, each in found.items()})
    parts = [each.parts for each in found.values()]
    return pd.DataFrame(parts, pd.Index(list(found), name="model"))


def decompose(
    task: Task, candidate: Candidate, after_fit: Callable[[], None] = lambda: None
) -> Decomposition:
    """Of repeats that test the same rows. Both parts are unbiased, and they add up to the error."""
    splits, notes = task.resampling.splits, []
    rows, count = splits[0].test, len(splits)
    votes = np.zeros((len(rows), len(task.classes)))
    for split in splits:  # One at a time, since only the votes are needed of each.
        alone = replace(task.resampling, splits=[split._replace(repeat=0)])
        found = cross_validate(replace(task, resampling=alone), candidate, after_fit)
        votes[np.arange(len(rows)), found.predicted[0, rows]] += 1
        notes += found.notes
        candidate = replace(candidate, encode=found.encoded or candidate.encode)
    votes /= count
    mean = partial(np.average, weights=task.row_weights[rows])
    error = float(mean(1 - votes[np.arange(len(rows)), task.truth[rows]]))
    variance = float(mean(1 - np.einsum("ij,ij->i", votes, votes))) / 2 * count / (count - 1)
    parts = {"error": error, "bias": error - variance, "variance": variance}
    return Decomposition(parts, list(dict.fromkeys(notes)), found.encoded)

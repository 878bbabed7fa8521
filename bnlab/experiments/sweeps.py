"""Harder versions of a task: with fewer training rows, missing values or wrong labels."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.checks import check_whole
from bnlab.errors import BnlabError
from bnlab.experiments.task import Task
from bnlab.types import Integers

_POINTS = 7
_FEWEST_ROWS = 10


def training_sizes(task: Task, wanted: bool | Iterable[int]) -> list[int]:
    """The sizes asked for or, for True, a geometric series up to a whole training set."""
    if wanted is False:
        return []
    most = most_training_rows(task)
    if wanted is True:
        fewest = min(max(_FEWEST_ROWS, 2 * len(task.class_sizes)), max(most // 2, 1))
        return sorted({round(size) for size in np.geomspace(fewest, most, _POINTS)})
    if not isinstance(wanted, Iterable):
        raise BnlabError(f"learning_curves takes True or a list of row counts, not {wanted!r}.")
    sizes = set(wanted)
    for size in sizes:
        check_whole("A learning curve's row count", size, 1, most)
    return sorted(sizes)


def most_training_rows(task: Task) -> int:
    """The size of the smallest training set."""
    return min(split.n_training_rows(len(task.X)) for split in task.resampling.splits)


def with_fewer_rows(task: Task, size: int) -> Task:
    """The same tests, after training on stratified subsets that nest by size.

    Each split draws its own, so that a point of a curve does not hang on one lucky subset.
    """
    labels, splits = task.y.cat.codes.to_numpy(), []
    for number, split in enumerate(task.resampling.splits):
        random = np.random.default_rng([task.random_state, 3, number])
        train = split.training_rows(len(labels))
        if task.order:
            splits.append(split._replace(train=np.sort(task.order.shuffled(train, random)[:size])))
            continue
        train = train[shuffled_by_class(labels[train], random)]
        # When each row joins the training set, from 0 to 1: one row of each class first, and then
        # every class evenly spread.
        counts = np.bincount(labels[train])
        turns = [(np.arange(n) + random.random()) / n - (np.arange(n) == 0) for n in counts if n]
        kept = train[np.argsort(np.concatenate(turns), kind="stable")[:size]]
        splits.append(split._replace(train=np.sort(kept)))
    return replace(task, resampling=replace(task.resampling, splits=splits))


def with_share_of_rows(task: Task, share: float) -> Task:
    size = len(task.X) if share == 1 else max(1, round(share * most_training_rows(task)))
    return with_fewer_rows(task, size)


def with_missing(task: Task, share: float) -> Task:
    """Each cell of the attributes is emptied with this chance, in training and in testing."""
    random = np.random.default_rng([task.random_state, 1])

    def emptied(X: pd.DataFrame) -> pd.DataFrame:
        return X.mask(random.random(X.shape) < share)

    X = emptied(task.X)
    tested = X if task.tested.X is task.X else emptied(task.tested.X)
    return replace(task, X=X, tested=task.tested._replace(X=tested))


def with_label_noise(task: Task, share: float) -> Task:
    """Each training label becomes another class with this chance. Tests keep the true labels."""
    random = np.random.default_rng([task.random_state, 2])
    present, labels = np.unique(task.y.cat.codes, return_inverse=True)
    flipped = random.random(len(labels)) < share
    labels = (labels + flipped * random.integers(1, len(present), len(labels))) % len(present)
    noisy = pd.Categorical.from_codes(present[labels], dtype=task.y.dtype)
    return replace(task, y=pd.Series(noisy, task.y.index, name=task.y.name))


class Sweep(NamedTuple):
    """One way to vary a task, and what its values are called on an axis."""

    vary: Callable[[Task, Any], Task]
    label: str
    is_share: bool = True

    def format(self, value: float) -> str:
        return f"{100 * value:g}%" if self.is_share else f"{value:,.0f}"


SWEEPS = {
    "rows": Sweep(with_fewer_rows, "training rows", is_share=False),
    "training_share": Sweep(with_share_of_rows, "share of the training rows"),
    "holes": Sweep(with_missing, "share of cells emptied"),
    "noise": Sweep(with_label_noise, "share of wrong training labels"),
}


def interval_columns(intervals: Mapping[str, Sequence[float]]) -> dict[str, float]:
    """A point's 95% intervals by metric, as ``accuracy_low``, ``accuracy_high`` and so on."""
    return {
        f"{metric}_{end}": value
        for metric, interval in intervals.items()
        for end, value in zip(("low", "high"), interval, strict=True)
    }


def check_sweep_value(sweep: str, value: Any) -> None:
    if not SWEEPS[sweep].is_share:
        check_whole("A number of rows", value, 1)
    elif isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise BnlabError(f"Expected a share from 0 to 1, such as 0.2, not {value!r}.")


def shuffled_by_class(truth: Integers, random: np.random.Generator) -> Integers:
    """The rows of the first class in random order, then those of the second, and so on."""
    shuffled = random.permutation(len(truth))
    narrow = truth.astype(np.min_scalar_type(truth.max()))  # Small integers sort by radix.
    return shuffled[np.argsort(narrow[shuffled], kind="stable")]

"""Which rows a model is trained and tested on, and what that implies for testing a difference."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import cycle, groupby, islice, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from bnlab.errors import BnlabError
from bnlab.experiments.predictions import Integers

MAX_SPLITS = 100_000

_NO_ROWS = np.zeros(0, np.intp)

Design = Literal["folds", "leave-one-out", "one split", "time order"]


class Split(NamedTuple):
    """One fit. ``train`` is None where it is all the rows but those tested and their ``partners``.

    Partners are rows of the other classes, held out with tested rows that are all of one class.
    """

    repeat: int
    test: Integers
    train: Integers | None = None
    partners: Integers = _NO_ROWS

    @property
    def held_out(self) -> Integers:
        return np.append(self.test, self.partners) if len(self.partners) else self.test

    def training_rows(self, n_rows: int) -> Integers:
        return np.delete(np.arange(n_rows), self.held_out) if self.train is None else self.train

    def n_training_rows(self, n_rows: int) -> int:
        return n_rows - len(self.held_out) if self.train is None else len(self.train)


@dataclass(frozen=True, eq=False)
class Resampling:
    """The splits of a table, repeat after repeat. No row is tested twice in a repeat.

    The ``design`` decides how noise is measured. ``units`` numbers the tested rows, alike for those
    that may depend on each other, or is None where each row is independent. ``overlap`` is the
    ratio of tested to training rows, for the design "folds".
    """

    splits: list[Split]
    description: str
    source: str
    design: Design = "folds"
    overlap: float = 0.0
    units: Integers | None = None
    unit_name: str = "rows"

    @property
    def repeats(self) -> int:
        return self.splits[-1].repeat + 1

    @property
    def n_folds(self) -> int:
        return len(self.splits) // self.repeats


def cross_validation(folds: Integers, source: str, kind: str = "cross-validation") -> Resampling:
    """From each row's fold in each repeat."""
    n_folds, splits = int(folds.max()) + 1, []
    for repeat, assignment in enumerate(folds):
        narrow = assignment.astype(np.min_scalar_type(n_folds))  # Small integers sort by radix.
        ends = np.bincount(assignment).cumsum()[:-1]
        splits += [Split(repeat, test) for test in np.split(narrow.argsort(kind="stable"), ends)]
    repeated = f", repeated {len(folds)} times" if len(folds) > 1 else ""
    description = f"{n_folds}-fold {kind}{repeated}"
    return Resampling(splits, description, source, overlap=1 / (n_folds - 1))


def leave_one_out(n_rows: int) -> Resampling:
    if n_rows > MAX_SPLITS:
        raise BnlabError(f"Leave-one-out takes at most {MAX_SPLITS:,} rows. Use ten folds.")
    splits = [Split(0, row) for row in np.arange(n_rows)[:, None]]
    return Resampling(splits, "leave-one-out", "the rows", "leave-one-out")


def rebalanced(found: Resampling, truth: Integers, random_state: int) -> Resampling:
    """Where each fold is of one class, hold out with it a fold of each other class too.

    Otherwise every training set would be short of just the class that it is tested on, and even
    the majority class could score 0 (Austin, Pe'er and Korem, arXiv:2406.01652). A class that has
    a single fold stays in the other training sets.
    """
    if found.design not in ("folds", "leave-one-out") or any(
        split.train is not None or np.ptp(truth[split.test]) for split in found.splits
    ):
        return found
    random, splits = np.random.default_rng(random_state), []
    for _, in_repeat in groupby(found.splits, lambda split: split.repeat):
        folds = list(in_repeat)
        labels = truth[[split.test[0] for split in folds]]
        # Each class's folds take turns as partners, so that all are used about equally.
        turns = {
            label: cycle(random.permutation(np.flatnonzero(labels == label)))
            for label in np.flatnonzero(np.bincount(labels) > 1)
        }
        for split, own in zip(folds, labels, strict=True):
            others = [folds[next(turn)].test for label, turn in turns.items() if label != own]
            splits.append(split._replace(partners=np.concatenate([_NO_ROWS, *others])))
    if not any(len(split.partners) for split in splits):
        return found
    description = f"{found.description}, with the classes rebalanced"
    return replace(found, splits=splits, description=description, design="leave-one-out")


def on_test_table(n_training: int, n_tested: int, name: str) -> Resampling:
    split = Split(0, np.arange(n_tested), np.arange(n_training))
    return Resampling([split], f"tested on {n_tested:,} other rows", name, "one split")


def in_time_order(times: Integers, n_folds: int, source: str) -> Resampling:
    """Test each of the later periods after training on all before it. A moment is never split."""
    order = np.argsort(times, kind="stable")
    periods = _periods(times[order], n_folds + 1)
    starts = np.flatnonzero(np.diff(periods)) + 1
    if not len(starts):
        raise BnlabError(f"All rows have the same time in {source}, so none comes later.")
    splits = [Split(0, order[a:b], order[:a]) for a, b in pairwise([*starts, len(order)])]
    later = f"{len(splits)} periods in time order, each" if len(splits) > 1 else "the last period"
    description = f"{later} tested after training on the earlier rows"
    return _in_blocks_of_time(Resampling(splits, description, source), times)


def from_pairs(
    pairs: Iterable[Any],
    n_rows: int,
    name: str,
) -> Resampling:
    """From a splitter's (train, test) positions. Their pattern tells which test is valid."""
    splits = [_checked(pair, n_rows, name) for pair in islice(pairs, MAX_SPLITS + 1)]
    if not 0 < len(splits) <= MAX_SPLITS:
        raise BnlabError(f"{name} must make from 1 to {MAX_SPLITS:,} splits.")
    splits, rows = _in_repeats(splits, n_rows), np.arange(n_rows)
    tested = sum(len(split.test) for split in splits)
    trained = sum(split.n_training_rows(n_rows) for split in splits)
    description = f"{len(splits):,} split{'s' * (len(splits) > 1)} by {name}"
    found = Resampling(splits, description, name, overlap=tested / trained)
    if len(splits) == 1:
        return replace(found, design="one split")
    if found.repeats == 1 and all(s.training_rows(n_rows).max() < s.test.min() for s in splits):
        return _in_blocks_of_time(found, rows)
    if found.repeats == 1 and tested == len(splits):
        return replace(found, design="leave-one-out")
    return found


def _checked(pair: Any, n_rows: int, name: str) -> Split:
    try:
        train, test = (np.arange(n_rows)[np.asarray(part)] for part in pair)
    except (IndexError, TypeError, ValueError) as error:
        raise BnlabError(f"{name} must give (train, test) positions of rows: {error}.") from error
    if not len(train) or not len(test) or np.isin(test, train).any():
        raise BnlabError(f"{name} made a split with no rows on one side, or a row on both.")
    split = Split(0, test)
    is_the_rest = np.array_equal(train, split.training_rows(n_rows))
    return split if is_the_rest else split._replace(train=train)


def _in_repeats(splits: list[Split], n_rows: int) -> list[Split]:
    """A repeat ends where a row would be tested again. If they come out uneven, each is one."""
    repeats, tested_in = [0], np.full(n_rows, -1)
    for split in splits:
        repeats.append(repeats[-1] + int((tested_in[split.test] == repeats[-1]).any()))
        tested_in[split.test] = repeats[-1]
    numbers = range(len(splits)) if np.ptp(np.bincount(repeats[1:])) else repeats[1:]
    return [split._replace(repeat=number) for split, number in zip(splits, numbers, strict=True)]


def _periods(times: Integers, count: int) -> Integers:
    """For rising times, their period among this many of about equal size."""
    return np.asarray(times.searchsorted(times) * count // len(times))


def _in_blocks_of_time(found: Resampling, times: Integers) -> Resampling:
    """Neighbours in time are alike, so n tested rows count as only about ∛n independent blocks."""
    tested = np.concatenate([split.test for split in found.splits])
    tested = tested[np.argsort(times[tested], kind="stable")]
    blocks = np.zeros(len(times), np.intp)
    blocks[tested] = _periods(times[tested], math.ceil(len(tested) ** (1 / 3)))
    return replace(found, design="time order", units=blocks, unit_name="blocks of time")

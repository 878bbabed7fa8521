"""From the options ``folds``, ``repeats``, ``groups`` and ``time`` to the splits of a table."""

import copy
import math
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, groupby, islice, pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.checks import check_whole
from bnlab.classifiers.specs import split_spec
from bnlab.data.labelled import Labelled
from bnlab.data.times import read_times
from bnlab.errors import BnlabError, unknown, warn
from bnlab.formats.opening import read_text
from bnlab.statistics.held_out import deal
from bnlab.types import FilePath, Integers

MAX_SPLITS = 100_000

_NO_ROWS = np.zeros(0, np.intp)

Design = Literal["folds", "leave-one-out", "one split", "time order"]

DEFAULT_FOLDS = 10
MAX_REPEATS = 1_000
MAX_SEED = 2**32 - 1
MAX_FOLDS_BYTES = 2**30

LEAVE_ONE_OUT = ("loo", "leave-one-out")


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


def from_pairs(pairs: Iterable[Any], n_rows: int, name: str) -> Resampling:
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


class Splitter(Protocol):
    def split(self, X: Any, y: Any, groups: Any) -> Iterable[tuple[Any, Any]]: ...


Folds = int | FilePath | Splitter | Iterable[Any] | None


def assign_folds(
    folds: Folds, repeats: int, truth: Integers, kept: NDArray[np.bool_], random_state: int
) -> Integers:
    """The fold of each row in each repeat. ``kept`` marks the table's rows that are in use."""
    if isinstance(folds, str | os.PathLike):
        return _check_given(read_folds(folds), f"The folds file {folds}", repeats, kept)
    if folds is None or np.isscalar(folds):
        return stratified_folds(truth, fold_count(folds, len(truth)), repeats, random_state)
    return _check_given(np.asarray(folds), "The list of folds", repeats, kept)


def describe_folds(folds: Folds) -> str:
    if isinstance(folds, str | os.PathLike):
        return Path(folds).name
    return "the seed, stratified" if folds is None or np.isscalar(folds) else "a given list"


def stratified_folds(truth: Integers, n_folds: int, repeats: int, random_state: int) -> Integers:
    """``[repeat, row]``: the folds of the rows, shuffled afresh for each repeat."""
    random = np.random.default_rng(random_state)
    folds = np.empty((repeats, len(truth)), dtype=np.intp)
    for assignment in folds:
        order = random.permutation(len(truth))
        assignment[order] = deal(truth[order], n_folds)
    return folds


def grouped_folds(
    truth: Integers, groups: Integers, n_folds: int, repeats: int, random_state: int
) -> Integers:
    """Keep each group whole. Large ones go first, each to the fold with least of its classes."""
    shares = np.zeros((groups.max() + 1, truth.max() + 1))
    np.add.at(shares, (groups, truth), 1 / np.bincount(truth)[truth])
    sizes, random = np.bincount(groups), np.random.default_rng(random_state)
    fold_of = np.empty((repeats, len(sizes)), dtype=np.intp)
    for assignment in fold_of:
        held = np.zeros((n_folds, shares.shape[1]))
        # Sizes are jittered, so that each repeat deals groups of about one size in its own order.
        for turn, group in enumerate(np.argsort(-sizes * random.uniform(1, 2, len(sizes)))):
            fold = turn if turn < n_folds else (held @ shares[group]).argmin()
            assignment[group] = fold
            held[fold] += shares[group]
    return fold_of[:, groups]


def read_folds(path: FilePath) -> NDArray[np.float64]:
    """Read a line per row, with a fold number for each repeat. A heading is allowed."""
    text = read_text(path, MAX_FOLDS_BYTES, "a folds file")
    rows: list[list[float]] = []
    for number, line in enumerate(text.splitlines(), start=1):
        try:
            row = [float(cell) for cell in re.findall(r'[^\s,;"]+', line)]
        except ValueError:
            if number == 1:
                continue
            raise BnlabError(
                f"Line {number} of the folds file {path} is {line[:40]!r}, not a fold number."
            ) from None
        if row and rows and len(row) != len(rows[0]):
            raise BnlabError(
                f"Line {number} of the folds file {path} has {len(row)} numbers, "
                f"but the lines above it have {len(rows[0])}."
            )
        if row:
            rows.append(row)
    return np.array(rows)


def fold_count(folds: Any, most: int, units: str = "rows", least: int = 2) -> int:
    """The number asked for, or the default, given ``most`` units to deal out."""
    if folds is None:
        if most < DEFAULT_FOLDS:
            warn(f"The table has only {most} {units}, so each is a fold of its own.")
        return min(DEFAULT_FOLDS, most)
    check_whole("The number of folds", folds, least)
    if folds > most:
        raise BnlabError(f"{most:,} {units} cannot make {folds:,} folds. Use at most {most:,}.")
    return int(folds)


def _check_given(
    given: NDArray[Any], source: str, repeats: int, kept: NDArray[np.bool_]
) -> Integers:
    if repeats != 1:
        raise BnlabError(f"{source} fixes the repeats, one for each column. Leave out repeats.")
    numbers = given.dtype.kind in "iuf" and np.isfinite(given).all()
    if given.ndim not in (1, 2) or not numbers or (given % 1).any():
        raise BnlabError(f"{source} must hold a whole number for each row: its fold.")
    if len(given) == len(kept):
        given = given[kept]
    elif len(given) != kept.sum():
        raise BnlabError(
            f"{source} gives the fold of {len(given):,} rows, but the table has {len(kept):,}."
        )
    columns = given.reshape(len(given), -1).T
    folds = np.stack([np.unique(column, return_inverse=True)[1] for column in columns])
    counts = folds.max(axis=1) + 1
    if counts.min() < 2:
        raise BnlabError(f"{source} puts every row in one fold, which leaves none to train on.")
    if counts.min() != counts.max():
        raise BnlabError(
            f"{source} has {counts.min()} folds in one column and {counts.max()} in another. "
            "Each column is a repeat, and all need the same number of folds."
        )
    return folds


def choose_splits(
    rows: Labelled,
    truth: Integers,
    folds: Folds,
    repeats: int,
    groups: pd.Series | None,
    times: pd.Series | None,
    random_state: int,
) -> Resampling:
    """``groups`` and ``times`` have a value for each of the rows."""
    check_whole("The number of repeats", repeats, 1, MAX_REPEATS)
    folds = _named_splitter(folds) or folds
    if times is not None:
        if groups is not None or repeats > 1 or not _is_count(folds):
            raise BnlabError("Time order takes a number of folds, and no groups or repeats.")
        n_folds = fold_count(folds, len(truth) - 1, least=1)
        return in_time_order(_time_ranks(times), n_folds, str(times.name))
    if groups is not None:
        groups = pd.Series(pd.factorize(_complete(groups))[0], name=groups.name)
    found = _held_out_in_turn(rows, truth, folds, repeats, groups, random_state)
    if groups is not None and found.units is None:
        found = replace(found, units=groups.to_numpy(), unit_name="groups")
    return rebalanced(found, truth, random_state)


def _held_out_in_turn(
    rows: Labelled,
    truth: Integers,
    folds: Folds,
    repeats: int,
    groups: pd.Series | None,
    random_state: int,
) -> Resampling:
    numbered = None if groups is None else groups.to_numpy()
    is_loo = isinstance(folds, str) and folds.casefold() in LEAVE_ONE_OUT
    if is_loo or _is_splitter(folds):
        if repeats > 1:
            raise BnlabError("These splits are the same every time. Leave out repeats.")
        if not is_loo:
            return _by_splitter(folds, rows, truth, numbered, random_state)
        if numbered is None:
            return leave_one_out(len(truth))
        folds = int(numbered.max()) + 1
    if groups is None or numbered is None:
        assignment = assign_folds(folds, repeats, truth, rows.kept, random_state)
        return cross_validation(assignment, describe_folds(folds))
    if not _is_count(folds):
        raise BnlabError("Give each row's fold or its group, not both.")
    if not numbered.any():
        raise BnlabError(f"All rows are in one group of {groups.name!r}, so none can be held out.")
    n_folds = fold_count(folds, int(numbered.max()) + 1, "groups")
    assignment = grouped_folds(truth, numbered, n_folds, repeats, random_state)
    kind = f"cross-validation by groups of {groups.name}"
    return cross_validation(assignment, "the seed, by groups", kind)


def _is_count(folds: Folds) -> bool:
    return folds is None or (np.isscalar(folds) and not isinstance(folds, str))


def names_a_method(folds: Any) -> bool:
    """Whether it is text that names a way to split, and not a file."""
    is_text = isinstance(folds, str)
    return is_text and (folds.casefold() in LEAVE_ONE_OUT or folds.startswith("sklearn."))


def _is_splitter(folds: Any) -> bool:
    """Whether it is a scikit-learn splitter, or the (train, test) pairs that one makes."""
    if isinstance(folds, str | os.PathLike):
        return False
    is_listed = isinstance(folds, Sequence) and len(folds) > 0 and isinstance(folds[0], Sequence)
    has_pairs = is_listed and np.ndim(folds[0][0]) == 1
    return has_pairs or hasattr(folds, "split") or hasattr(folds, "__next__")


def _named_splitter(folds: Any) -> Any:
    """The splitter for ``sklearn.ShuffleSplit:n_splits=20``, from scikit-learn's own list."""
    if not names_a_method(folds) or folds.casefold() in LEAVE_ONE_OUT:
        return None
    from sklearn import model_selection

    path, options = split_spec(folds)
    name = path.rpartition(".")[2]
    known = {n: kind for n, kind in vars(model_selection).items() if hasattr(kind, "get_n_splits")}
    if name not in known:
        raise unknown("scikit-learn splitter", name, known)
    try:
        return known[name](**options)
    except (TypeError, ValueError) as error:
        raise BnlabError(f"In {folds!r}: {error}") from error


def _by_splitter(
    splitter: Any, rows: Labelled, truth: Integers, groups: Integers | None, random_state: int
) -> Resampling:
    if not hasattr(splitter, "split"):
        if not rows.kept.all():
            raise BnlabError("Some rows were left out, so given positions no longer fit them.")
        return from_pairs(splitter, len(truth), "a given list")
    name, splitter = type(splitter).__name__, copy.deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter.random_state = random_state
    try:
        return from_pairs(splitter.split(rows.X, truth, groups), len(truth), name)
    except (TypeError, ValueError) as error:
        raise BnlabError(f"{name} cannot split this table: {error}") from error


def _complete(column: pd.Series) -> pd.Series:
    if missing := int(column.isna().sum()):
        raise BnlabError(f"{missing:,} row(s) have no value in {column.name!r}. Each needs one.")
    return column


def _time_ranks(column: pd.Series) -> Integers:
    """Each row's place among the times."""
    return np.asarray(pd.factorize(read_times(_complete(column)).to_numpy(), sort=True)[0])

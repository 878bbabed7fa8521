"""Holding rows out: one at a time by taking them from the counts, or fold by fold."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.kernels.compiler import read_only
from bnlab.kernels.counting import count_by_scatter
from bnlab.statistics.tallies import NO_WEIGHTS, table_starts
from bnlab.types import Array

_SAMPLE_ROWS, _SAMPLE_CELLS, _LEAST_SAMPLE = 2**15, 2**19, 2**11
_CHANCE_OF_A_TWIN = 0.01
_HEAVIEST = 50  # Times the median row.
_MOST_WEIGHT = 2.0**40  # Beyond, taking a row from a count would round the smoothing away.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Instances:
    """``codes[column, row]``, with each row's class and weight. The last slot is "missing".

    For query rows, the weight is each one's own part in the counts, which is left out.
    """

    codes: Array
    slots: Array  # By column.
    classes: Array
    n_classes: int
    weights: Array

    @classmethod
    def of(cls, data: Dataset, target: str) -> Instances:
        weights = data.row_weights
        n_classes = data.discrete[data.column[target]].n_states
        return cls(data.codes, data.slots, data.states(target), n_classes, weights)

    def as_queries(self, codes: Array) -> Instances:
        """New rows of the same columns, which have no part in the counts."""
        nothing = np.zeros(codes.shape[1], np.uint16)
        return replace(self, codes=codes, classes=nothing, weights=nothing * 0.0)

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, rows: Array | slice) -> Instances:
        codes = np.ascontiguousarray(self.codes[:, rows])
        return Instances(codes, self.slots, self.classes[rows], self.n_classes, self.weights[rows])

    def class_totals(self) -> Array:
        return np.bincount(self.classes, self.weights, self.n_classes)

    def totals_without(self, queries: Instances) -> Array:
        """``[queries row, class]``: the class totals once that row is left out."""
        own = (queries.classes[:, None] == np.arange(self.n_classes)) * queries.weights[:, None]
        return np.asarray(np.maximum(self.class_totals() - own, 0))

    def arrays(self) -> tuple[Array, Array, Array]:
        """The three arrays as kernels take them."""
        codes, classes, weights = (
            read_only(np.ascontiguousarray(array))
            for array in (self.codes, self.classes.astype(np.uint16, copy=False), self.weights)
        )
        return codes, classes, weights

    def with_class_column(self, slots: int) -> Instances:
        """The same rows with the class as a last column, of so many slots."""
        codes = np.vstack([self.codes, self.classes.astype(np.min_scalar_type(slots))])
        return replace(self, codes=codes, slots=np.append(self.slots, slots))

    def count(self, families: Array) -> Array:
        """The flat tables of ``families[family, column]``, one after another."""
        starts = table_starts(self.slots, families)
        counts, (codes, _, weights) = np.zeros(starts[-1]), self.arrays()
        weights = NO_WEIGHTS if (weights == 1).all() else weights
        count_by_scatter(codes, weights, self.slots, families, starts, counts)
        return counts

    def merged_on(self, columns: Array) -> Instances:
        """Those columns alone, with a row for each of their configurations that a class has."""
        slots = self.slots[columns]
        rows = replace(self, codes=self.codes[columns], slots=slots).with_class_column(
            self.n_classes
        )
        counts = rows.count(np.arange(len(rows.slots))[None])
        *codes, classes = np.unravel_index(np.flatnonzero(counts), rows.slots)
        weights = counts[counts != 0]
        return Instances(np.array(codes, rows.codes.dtype), slots, classes, self.n_classes, weights)


def sample_size(n_classes: int) -> int:
    """How many rows are enough to choose between models on, within a bound on memory."""
    return int(np.clip(_SAMPLE_CELLS // n_classes, _LEAST_SAMPLE, _SAMPLE_ROWS))


def deal(classes: Array, n_folds: int, cases: Array | None = None) -> Array:
    """Stratified folds: deal the rows out in their order like cards, one class after another.

    Folds then differ by at most one row in size and in each class, however rare the class. Gives
    each row's fold. If a row stands for several ``cases``, they go to that fold and the next ones.
    """
    narrow = classes.astype(np.min_scalar_type(classes.max()))  # Small integers sort by radix.
    order, folds = np.argsort(narrow, kind="stable"), np.empty(len(classes), np.intp)
    before = np.arange(len(order)) if cases is None else cases[order].cumsum() - cases[order]
    folds[order] = before % n_folds
    return folds


def held_out(
    rows: Dataset, case_weights: Array, target: str, n_folds: int, enough: int
) -> Iterator[tuple[Dataset, Dataset, Array]]:
    """Stratified folds of the cases of `merge_equal_rows`, until ``enough`` rows have been held.

    Each is the kept rows, the held rows, and the weight and number of each held row's held cases.
    """
    order = np.argsort(rows.states(target), kind="stable")
    data, judged = rows.take(order), 0
    weights = data.row_weights
    cases = np.ceil(np.minimum(weights / case_weights[order], 2**40) - 1e-9).astype(np.int64)
    first = deal(data.states(target), n_folds, cases)
    for number in range(n_folds):
        dealt = (cases + n_folds - 1 - (number - first) % n_folds) // n_folds
        held_weights = weights * dealt / cases
        kept, held = np.flatnonzero(dealt < cases), np.flatnonzero(dealt)
        if len(kept) and len(held) and judged < enough:
            sizes = np.array([held_weights[held], dealt[held]])
            yield data.weighted(weights - held_weights).take(kept), data.take(held), sizes
            judged += len(held)


def merge_equal_rows(data: Dataset, seed: int = 0) -> tuple[Dataset, Array]:
    """The distinct rows, weighted and shuffled, and the weight to leave out of each.

    The result depends on neither the rows' order nor the columns' units, and a row of weight two
    is the same as two rows.

    Equal rows are to be expected in a narrow table, and there one of them is left out. Where
    chance cannot explain them they are copies of one case, as oversampling makes, and go together:
    a copy that stayed would give the class away.
    """
    weights = data.row_weights
    weights = weights * min(1, _MOST_WEIGHT / float(weights.sum()))
    keys, log_chance = _fingerprints(data, weights, seed)
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    merged = np.bincount(inverse, weights)
    if merged.max() > (most := _HEAVIEST * np.median(merged)):
        # A very heavy row would make its own values look common, and its copies look like chance.
        log_chance = _fingerprints(data, weights * (most / np.maximum(merged, most))[inverse], 0)[1]
    # Scaling all the weights up makes no more cases, so the lightest row counts as one.
    n_cases = weights.sum() / max(merged.min(), 1)
    copied = n_cases * np.exp(log_chance[first]) < _CHANCE_OF_A_TWIN
    return data.take(first).weighted(merged), np.where(copied, merged, np.minimum(merged, 1))


def _fingerprints(data: Dataset, weights: Array, seed: int) -> tuple[Array, Array]:
    """Each row's hash, and the log of its chance if the columns were independent."""
    total = weights.sum()
    keys, log_chance = np.full(data.n_rows, seed, np.uint64), np.zeros(data.n_rows)
    for ranks in _ranked_columns(data):
        shares = np.bincount(ranks, weights) / total
        if np.count_nonzero(shares) > 1:
            keys = _scramble(keys * _GOLDEN + ranks.astype(np.uint64))
            log_chance += np.log(np.maximum(shares, 1e-300))[ranks]
    for words in data.words.values():
        by_word = _scramble(np.arange(words.counts.shape[1], dtype=np.uint64))
        entries = _scramble(by_word[words.counts.indices] + words.counts.data.view(np.uint64))
        running = np.append(np.uint64(0), np.cumsum(entries * (words.counts.data != 0)))
        documents = np.diff(running[words.counts.indptr]) + words.present
        keys = _scramble(keys * _GOLDEN + documents)
        ranks = np.unique(documents, return_inverse=True)[1]
        log_chance += np.log(np.bincount(ranks, weights) / total)[ranks]
    return keys, log_chance


def _ranked_columns(data: Dataset) -> Iterator[Array]:
    yield from data.codes
    for values in data.numbers.values():
        yield np.unique(values, return_inverse=True)[1]


def _scramble(keys: Array) -> Array:
    """The mixing step of SplitMix64 (Steele, Lea and Flood 2014)."""
    keys = keys + _GOLDEN
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(keys ^ keys >> np.uint64(31))

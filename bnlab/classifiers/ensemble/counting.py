"""The statistics behind a random classifier: cuts, information, and the class's parents.

These run once for each member of an ensemble, so they take bare arrays and no named variables.
"""

import numpy as np

from bnlab.kernels.compiler import read_only
from bnlab.kernels.contexts import choose_class_parents, new_index
from bnlab.kernels.information import pair_information
from bnlab.kernels.random_cuts import MOST_CUTS, draw_cuts
from bnlab.kernels.threads import blocks
from bnlab.statistics.held_out import Instances
from bnlab.statistics.tallies import table_starts
from bnlab.types import Array

_BATCH_CELLS = 2**21


def class_counts(rows: Instances) -> tuple[Array, Array]:
    """``counts[starts[column] + state, class]`` for every column, and ``starts``."""
    slots = rows.slots
    families = np.column_stack([np.arange(len(slots)), np.full(len(slots), len(slots))])
    counts = rows.with_class_column(rows.n_classes).count(families)
    return counts.reshape(-1, rows.n_classes), np.cumsum(slots) - slots


def random_cuts(rows: Instances, n_bins: Array, random: np.random.Generator) -> Array:
    """``[column, bin]``: whether a cut falls below the bin, among a column's ``n_bins``."""
    is_cut = np.zeros((len(n_bins), n_bins.max(initial=0) + 1), bool)
    if n_bins.any():
        counts, starts = class_counts(rows)
        draw_cuts(counts, starts, n_bins, random.random((len(n_bins), MOST_CUTS)), is_cut)
    return is_cut


def relevance(rows: Instances) -> tuple[Array, Array]:
    """By column: its information about the class, in nats over all rows, and its states seen."""
    counts, starts = class_counts(rows)
    counts[starts + rows.slots - 1] = 0
    by_state, by_class = counts.sum(axis=1), np.add.reduceat(counts, starts)
    nats = (
        np.add.reduceat(_times_log(counts).sum(axis=1) - _times_log(by_state), starts)
        - _times_log(by_class).sum(axis=1)
        + _times_log(by_class.sum(axis=1))
    )
    return np.maximum(nats, 0), np.add.reduceat((by_state > 0).astype(np.int64), starts)


def dependence(rows: Instances, pairs: Array) -> Array:
    """For each pair of columns, their information given the class, in nats over all rows."""
    rows = rows.with_class_column(rows.n_classes + 1)
    slots = rows.slots
    families = np.column_stack([np.full(len(pairs), len(slots) - 1), pairs])
    nats, seen = np.empty(len(pairs)), np.empty(len(pairs))
    largest = slots[families].prod(axis=1).max(initial=1)
    for batch in blocks(len(pairs), max(1, _BATCH_CELLS // largest)):
        some = families[batch]
        counts = rows.count(some)
        pair_information(counts, table_starts(slots, some), slots[some], nats[batch], seen[batch])
    return nats * seen


def greedy_class_parents(
    rows: Instances, own: Array, offers: Array, n_offered: int, m: float
) -> Array:
    """Columns that jointly predict the class, chosen greedily by leave-one-out likelihood."""
    counts = rows.class_totals() + 1.0
    likelihood = (counts[rows.classes] - own) / (counts.sum() - own)
    parents = np.empty(len(offers), np.int64)
    count = choose_class_parents(
        *rows.arrays(), own, read_only(rows.slots), offers, n_offered, m, likelihood,
        new_index(len(rows)), np.zeros((len(rows) + 1, rows.n_classes + 1)), parents,
    )  # fmt: skip
    return parents[:count]


def _times_log(counts: Array) -> Array:
    return np.asarray(counts * np.log(np.where(counts > 0, counts, 1)))

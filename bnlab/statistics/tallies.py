"""Counting many flat tables at once, each by the fastest means: bitsets, or a pass over rows."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.kernels.compiler import is_ready, read_only
from bnlab.kernels.counting import count_by_bitsets, count_by_scatter, pack_states
from bnlab.kernels.threads import blocks, in_threads, thread_count
from bnlab.types import Array

NO_WEIGHTS = read_only(np.empty(0))

_BITSET_CELLS = 128  # With more cells than this, a pass over the rows beats a pass a cell.
_BITSET_ROWS, _BITSET_ROWS_IF_READY = 4096, 256
_BLOCK_WORDS = 512
_FAMILY_BLOCK = 16_384
_JOINT_CELLS = 4096  # A table of this size stays in the first cache.
_JOINT_ROWS = 50_000
_JOINT_BATCH = 256
_WORK_WORTH_THREADS = 400_000


def table_starts(slots: Array, families: Array) -> Array:
    """Where each family's table begins in the flat counts, and where the last one ends."""
    sizes = np.append(slots, 1)[np.ascontiguousarray(families.T)].prod(axis=0)
    return np.concatenate([[0], np.cumsum(sizes)])


def count_flat(data: Dataset, families: Array) -> Array:
    """Count many tables into one array. A row of ``families`` lists columns, padded with -1."""
    starts = table_starts(data.slots, families)
    counts = np.zeros(starts[-1])
    by_bitsets = np.zeros(len(families), bool)
    least_rows = _BITSET_ROWS_IF_READY if is_ready(pack_states, count_by_bitsets) else _BITSET_ROWS
    if data.weights is None and data.n_rows >= least_rows:
        live = np.append(data.slots - 1 + data.has_missing, 1)
        by_bitsets = live[families].prod(axis=1) <= _BITSET_CELLS
    if by_bitsets.any():
        _count_by_bitsets(data, families[by_bitsets], starts[:-1][by_bitsets], counts)
    if not by_bitsets.all():
        count = _count_jointly if data.n_rows >= _JOINT_ROWS else _count_by_scatter
        count(data, families[~by_bitsets], starts[:-1][~by_bitsets], counts)
    return counts


def pack_bitsets(data: Dataset, n_sets: Array, rows: slice) -> tuple[Array, Array]:
    """Bitsets of some rows for each column's first ``n_sets`` codes, and each column's first."""
    first_set = np.cumsum(n_sets) - n_sets
    bitsets = np.zeros((n_sets.sum(), -(-(rows.stop - rows.start) // 64)), np.uint64)
    pack_states(data.codes, rows.start, rows.stop, first_set, n_sets, bitsets.view(np.uint8))
    return bitsets, first_set


def padded(families: Sequence[Sequence[int]]) -> Array:
    columns = np.full((len(families), max(map(len, families), default=1)), -1)
    for place, family in enumerate(families):
        columns[place, : len(family)] = family
    return columns


def _count_by_scatter(data: Dataset, families: Array, starts: Array, counts: Array) -> None:
    weights = NO_WEIGHTS if data.weights is None else data.weights
    # Threads share out the families, not the rows, so weights are always added in one order.
    n_shares = 2 * thread_count() if len(families) * data.n_rows >= _WORK_WORTH_THREADS else 1
    in_threads(
        lambda share: count_by_scatter(
            data.codes, weights, data.slots, families[share], starts[share], counts
        ),
        blocks(len(families), -(-len(families) // n_shares)),
    )


def _count_jointly(data: Dataset, families: Array, starts: Array, counts: Array) -> None:
    """One pass over the rows for several small families: each is a marginal of their joint."""
    slots = data.slots.tolist()
    groups: list[tuple[list[int], list[tuple[list[int], int]]]] = []
    for listed, start in zip(families.tolist(), starts.tolist(), strict=True):
        family = [column for column in listed if column >= 0]
        if not groups or math.prod(slots[c] for c in {*groups[-1][0], *family}) > _JOINT_CELLS:
            groups.append(([], []))
        joined, members = groups[-1]
        joined += [column for column in dict.fromkeys(family) if column not in joined]
        members.append((family, start))
    if len(groups) == len(families):
        _count_by_scatter(data, families, starts, counts)
        return
    for batch in blocks(len(groups), _JOINT_BATCH):
        columns = padded([joined for joined, _ in groups[batch]])
        bounds = table_starts(data.slots, columns)
        _count_by_scatter(data, columns, bounds[:-1], joints := np.zeros(bounds[-1]))
        for (joined, members), flat in zip(
            groups[batch], np.split(joints, bounds[1:-1]), strict=True
        ):
            joint = flat.reshape([slots[column] for column in joined])
            for family, start in members:
                _write_marginal(joint, [joined.index(column) for column in family], counts[start:])


def _write_marginal(joint: Array, axes: list[int], counts: Array) -> None:
    shape, distinct = [joint.shape[axis] for axis in axes], list(dict.fromkeys(axes))
    # A column that comes twice, as for its entropy, has counts on the diagonal alone.
    cells = np.einsum(counts[: math.prod(shape)].reshape(shape), axes, distinct)
    cells[...] = np.einsum(joint, range(joint.ndim), distinct)


def _count_by_bitsets(data: Dataset, families: Array, starts: Array, counts: Array) -> None:
    n_sets = np.zeros_like(data.slots)
    used = np.flatnonzero(np.bincount(families[families >= 0]))
    n_sets[used] = (data.slots - 1 + data.has_missing)[used]
    parts = blocks(data.n_rows, 64 * _BLOCK_WORDS)
    n_shares = min(thread_count(), len(parts))

    def count_share(share: int) -> Array:
        subtotal = np.zeros(len(counts)) if share else counts
        for rows in parts[share::n_shares]:
            bitsets, first_set = pack_bitsets(data, n_sets, rows)
            sets = (bitsets, rows.stop - rows.start, first_set, n_sets, data.slots)
            # With too few rows to share out, the threads share the families.
            in_threads(partial(count_some, sets, subtotal), blocks(len(families), _FAMILY_BLOCK))
        return subtotal

    def count_some(sets: tuple[Array, int, Array, Array, Array], total: Array, some: slice) -> None:
        count_by_bitsets(*sets, families[some], starts[some], total)

    # Whole numbers add exactly, so the number of shares does not show in the result.
    for subtotal in in_threads(count_share, range(n_shares))[1:]:
        counts += subtotal

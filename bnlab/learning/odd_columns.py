"""Columns that mislead a search: copies, exact functions of others and swamped ones."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.errors import listing, warn
from bnlab.learning.scorer import (
    Graph,
    complete_rows,
    node_names,
)
from bnlab.statistics.regressions import RegressionCounter
from bnlab.types import Array

_FIRST_ROWS = 64  # Nearly every pair is ruled out on these alone.
_FEWEST_ROWS = 10
_MOST_NAMED = 8
_ROUNDING = 1e-9  # Of a variance.


def copies(data: Dataset) -> dict[int, int]:
    """By column that only relabels or rescales an earlier one: the first such."""
    first, names = len(data.discrete), node_names(data)
    found: dict[int, int] = {}
    if data.n_rows < _FEWEST_ROWS:
        return found
    alike: dict[bytes, list[int]] = {}
    for node, repeats in enumerate(data.codes[:, 1:] == data.codes[:, :-1]):
        if not repeats.all():
            alike.setdefault(np.packbits(repeats).tobytes(), []).append(node)
    pairs = [
        (one, other) for nodes in alike.values() for other in nodes for one in nodes if one < other
    ]
    pairs += numbers_in_step(data)
    for one, other in pairs:
        if other in found or one in found or data.interventions.keys() & {names[one], names[other]}:
            continue
        if one >= first:
            is_copy = _is_linear(data, other, (one,))
        else:
            is_copy = is_function(data, one, other) and is_function(data, other, one)
        if is_copy:
            found[other] = one
    return found


def relations(data: Dataset, graph: Graph) -> Iterator[str]:
    """In words, each exact relation between nodes that the graph joins."""
    first, names = len(data.discrete), node_names(data)
    in_step, may_be_linear = set(numbers_in_step(data)), _may_be_linear(data)
    for child, parents in enumerate(graph):
        inputs = tuple(parent for parent in parents if parent >= first)
        said = False
        for parent in parents:
            if min(parent, child) >= first:
                forth = back = (min(parent, child), max(parent, child)) in in_step
            else:
                forth, back = is_function(data, parent, child), is_function(data, child, parent)
            if forth and back:
                yield f"{names[child]!r} and {names[parent]!r} determine each other"
            elif forth or back:
                value, argument = (child, parent) if forth else (parent, child)
                yield f"{names[value]!r} is a function of {names[argument]!r}"
            said |= forth or back
        if (
            may_be_linear
            and child >= first
            and inputs
            and not said
            and _is_linear(data, child, inputs)
        ):
            listed = " and ".join(repr(names[node]) for node in inputs)
            yield f"{names[child]!r} is a linear function of {listed}"


def is_function(data: Dataset, argument: int, value: int) -> bool:
    """Whether one node determines another. One is a category, and a number acts by intervals."""
    is_label = argument < len(data.discrete)
    for x, y in _growing_samples(data, argument, value):
        order = np.lexsort((y, x))
        moves, changes = np.diff(x[order]) != 0, np.diff(y[order]) != 0
        if changes[~moves].any() or (not is_label and changes.sum() >= max(len(np.unique(y)), 1)):
            return False
    if is_label and 2 * moves.sum() >= len(x):
        return False  # Labels that seldom repeat determine anything.
    return len(x) >= _FEWEST_ROWS and bool(changes.any())


def numbers_in_step(data: Dataset) -> list[tuple[int, int]]:
    """The pairs of numbers of which one is a monotone function of the other, maybe rounded."""
    first = len(data.discrete)
    if len(data.numbers) < 2 or data.n_rows < 3 * _FEWEST_ROWS:
        return []
    # From one row to the next, such a pair mostly moves together, and always the same way round.
    steps = np.diff([x[: 8 * _FIRST_ROWS] for x in data.numbers.values()])
    steps = (steps > 0).astype(np.float32) - (steps < 0)
    agreement, both_move = abs(steps @ steps.T), abs(steps) @ abs(steps.T)
    is_close = 2 * both_move > both_move.diagonal()
    pairs = np.argwhere(np.triu((agreement == both_move) & is_close & is_close.T, 1)) + first
    return [
        (one, other)
        for one, other in pairs.tolist()
        if all(
            any((np.diff(each[np.lexsort((each, x))]) >= 0).all() for each in (y, -y))
            for x, y in _growing_samples(data, one, other)
        )
    ]


def _growing_samples(data: Dataset, *nodes: int) -> Iterator[Array]:
    """The nodes' values, with none missing: in a few rows, in more, and in all."""
    first, numbers = len(data.discrete), list(data.numbers.values())
    for size in dict.fromkeys(
        min(n, data.n_rows) for n in (_FIRST_ROWS, _FIRST_ROWS**2, data.n_rows)
    ):
        values = np.array(
            [numbers[n - first][:size] if n >= first else data.codes[n, :size] for n in nodes],
            float,
        )
        missing = [[data.slots[n] - 1 if n < first else np.inf] for n in nodes]
        yield values[:, (values < missing).all(axis=0)]


def _may_be_linear(data: Dataset) -> bool:
    """False only if no numeric column is a linear function of all the others."""
    if len(data.numbers) < 2 or data.n_rows < _FEWEST_ROWS:
        return False
    values = np.array([x[: 2 * len(data.numbers) + _FIRST_ROWS] for x in data.numbers.values()])
    with np.errstate(all="ignore"):
        correlations = np.corrcoef(values)
    return not (np.isfinite(correlations).all() and np.linalg.eigvalsh(correlations)[0] > _ROUNDING)


def _is_linear(data: Dataset, node: int, inputs: tuple[int, ...]) -> bool:
    nodes = sorted((node, *inputs))
    rows = complete_rows(data, nodes)
    if rows.n_rows < _FEWEST_ROWS + len(inputs):
        return False
    others = [nodes.index(each) for each in inputs]
    fits = RegressionCounter(rows).with_numeric(nodes.index(node), (), others, np.empty(0, int))
    return bool(fits.residual[0, 0] < _ROUNDING * rows.total_weight)


def warn_of_columns(data: Dataset, graph: Graph) -> None:
    if swamped := _with_extremes(data):
        warn(
            f"A few extreme values hold nearly all the variance of {listing(swamped)}, so arcs may "
            "be missed. Mark any that mean missing, take logarithms, or use numeric='quantile'."
        )
    if found := list(relations(data, graph)):
        more = [f"and {len(found) - _MOST_NAMED:,} more"] * (len(found) > _MOST_NAMED)
        warn(
            f"In these rows, {'; '.join(found[:_MOST_NAMED] + more)}. The rows cannot tell which "
            "of such columns an arc belongs to."
        )


def _with_extremes(data: Dataset) -> list[str]:
    """The numeric columns whose deviation is over four times the span of their middle 80%."""
    swamped = []
    for name, values in data.numbers.items():
        seen = np.sort(values)[: len(values) - np.count_nonzero(np.isnan(values))]
        if len(seen) and (span := seen[-1 - len(seen) // 10] - seen[len(seen) // 10]):
            swamped += [name] * bool(seen[-1] - seen[0] > 8 * span and seen.std() > 4 * span)
    return swamped

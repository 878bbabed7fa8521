"""Statistics of a table with holes: whole rows are counted once, and the others expected by EM."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from bnlab.data.dataset import Dataset, Source
from bnlab.distributions.base import Distribution
from bnlab.distributions.smoothing import Smoothing
from bnlab.elimination.workspace import TooCostlyError
from bnlab.errors import warn
from bnlab.kernels.compiler import Array
from bnlab.network.expectation import expect
from bnlab.statistics.families import Statistic, take_statistics

_MOST_STEPS = 500


def expected_statistics(
    source: Source,
    start: Sequence[Distribution],
    priors: Mapping[str, Statistic | None],
    smoothings: Mapping[str, Smoothing],
    tolerance: float,
) -> tuple[dict[str, Statistic], Sequence[Distribution]]:
    """Each learning node's statistic, with its prior if it has one; and EM's last distributions.

    ``start`` comes parents first, and the nodes named in ``smoothings`` learn. EM stops when a
    step changes the mean log likelihood of the rows with holes by less than ``tolerance``.
    """
    n_holed, *counted = source.total(partial(_count_whole_rows, nodes=start))
    known = {
        node.name: own if priors.get(node.name) is None else priors[node.name] + own
        for node, own in zip(start, counted, strict=True)
        if node.name in smoothings
    }
    if not n_holed:
        return known, start
    if isinstance(source, Dataset):
        source = merged_rows(source.take(_has_holes(source, start)))
    nodes, last = start, -math.inf
    for _ in range(_MOST_STEPS):
        score, n_impossible, *parts = source.total(partial(_expect_other_rows, nodes=nodes))
        expected = {node.name: part for node, part in zip(nodes, parts, strict=True)}
        totals = {name: whole + expected[name] for name, whole in known.items()}
        if abs(score - last) < tolerance * n_holed:
            break
        last = score
        nodes = [
            n.maximised(totals[n.name], smoothings[n.name]).floored(first.floor)
            if n.name in totals
            else n
            for n, first in zip(nodes, start, strict=True)
        ]
    else:
        warn(f"EM had not converged after {_MOST_STEPS} iterations: the rows say little of a node.")
    if n_impossible:
        warn("Some rows with holes contradict a deterministic node, and were left out.")
    return totals, nodes


def merged_rows(data: Dataset) -> Dataset:
    """Each distinct row once, weighted and sorted: less work, and the rows' order cannot matter."""
    ranks = [np.unique(values, return_inverse=True)[1] for values in data.numbers.values()]
    keys = [*data.codes, *ranks]
    if data.words or not keys or not data.n_rows:
        return data
    order, is_new = np.lexsort(keys), np.arange(data.n_rows) == 0
    for key in keys:
        is_new[1:] |= key[order[1:]] != key[order[:-1]]
    weights = np.ones(data.n_rows) if data.weights is None else data.weights[order]
    return data.take(order[is_new]).weighted(np.add.reduceat(weights, np.flatnonzero(is_new)))


def _has_holes(data: Dataset, nodes: Sequence[Distribution]) -> Array:
    """By row: whether a parent is missing. A missing leaf says nothing, and counting skips it."""
    lacking = np.zeros(data.n_rows, bool)
    for name in {parent.name for node in nodes for parent in node.family.parents}:
        lacking |= (
            np.isnan(data.numbers[name])
            if name in data.numbers
            else data.states(name) == data.slots[data.column[name]] - 1
        )
    return lacking


def _count_whole_rows(data: Dataset, nodes: Sequence[Distribution]) -> list[Any]:
    holed = _has_holes(data, nodes)
    counted = take_statistics(data.take(~holed), [node.family for node in nodes])
    return [data.take(holed).total_weight, *counted]


def _expect_other_rows(data: Dataset, nodes: Sequence[Distribution]) -> list[Any]:
    """Their log likelihood, how many are impossible, and each node's statistic."""
    rows = merged_rows(data.take(_has_holes(data, nodes)))
    if not rows.n_rows:
        return [0.0, 0, *take_statistics(rows, [node.family for node in nodes])]
    try:
        expected = expect(nodes, rows)
    except TooCostlyError as error:
        raise TooCostlyError(
            f"Some row lacks too many values for EM to fill in. {error} Or leave such rows out."
        ) from None
    possible = expected.log_evidence > -math.inf
    score = np.average(np.where(possible, expected.log_evidence, 0), weights=rows.weights)
    statistics = (expected.statistics[node.name] for node in nodes)
    return [float(score) * rows.total_weight, np.count_nonzero(~possible), *statistics]

"""EM's E-step: the statistics that the complete table would be expected to have."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.distributions.base import Distribution
from bnlab.distributions.density import Density, DensityGroup, connected, group_of
from bnlab.elimination.workspace import TooCostlyError
from bnlab.network.inference.base import Inference, InferenceMethod, completed, completions
from bnlab.network.inference.exact import ExactInference
from bnlab.network.inference.queries import ESTIMATE_IT
from bnlab.statistics.counts import Axes
from bnlab.statistics.families import take_statistics
from bnlab.types import Array

_FEW_COMPLETIONS = 64  # Up to here, enumerating completions is faster than a backward pass a row.
_MOST_COMPLETIONS = 4096


@dataclass
class Expected:
    log_evidence: Array  # by row
    statistics: dict[str, Any] = field(default_factory=dict)  # by node

    def add(self, name: str, statistic: Any) -> None:
        so_far = self.statistics.get(name)
        self.statistics[name] = statistic if so_far is None else so_far + statistic


def expect(
    nodes: Sequence[Distribution], data: Dataset, method: InferenceMethod = ExactInference
) -> Expected:
    """``nodes`` come parents first, and ``data`` has a column for each, even a hidden one.

    A missing value in a node with no children says nothing, so the counting core just skips it.
    """
    inference, expected = method(nodes), Expected(np.zeros(data.n_rows))
    densities: list[Density] = []
    for group in connected(inference.densities):
        inputs = (name for node in group for name in node.family.continuous_parents)
        if any(np.isnan(data.numbers[name]).any() for name in inputs):
            _add_block(
                inference,
                data,
                group_of(inference.densities, [node.name for node in group]),
                expected,
            )
        else:
            densities += group

    discrete = [node for node in nodes if node.tables]
    parents = dict.fromkeys(axis for node in nodes for axis in node.axes)
    uncertain = tuple(axis for axis in parents if data.has_missing[data.column[axis.name]])
    if math.prod(axis.n_states for axis in uncertain) <= _FEW_COMPLETIONS:
        _count_completions(inference, data, uncertain, [*discrete, *densities], expected)
        return expected
    for axes in dict.fromkeys(node.axes for node in densities):
        _count_completions(
            inference, data, axes, [n for n in densities if n.axes == axes], expected
        )
    for table in (table for table in inference.tables if table.trie):
        # The backward pass does not cover this family.
        axes = tuple(axis for axis in table.family.discrete if axis in uncertain)
        for lacking, rows in _by_pattern(data, axes):
            _count_completions(inference, rows, lacking, [table], expected)
    try:
        log_evidence, families = inference.family_beliefs(data)
    except TooCostlyError as error:
        raise TooCostlyError(f"{error} {ESTIMATE_IT}") from None
    counts = dict(zip(inference.number, families, strict=True))
    for node in (node for node in discrete if not node.tables[-1].trie):
        expected.add(node.name, node.expected([counts[table.name] for table in node.tables]))
    return replace(expected, log_evidence=log_evidence)


def _by_pattern(data: Dataset, axes: Axes) -> Iterator[tuple[Axes, Dataset]]:
    """The rows, and the variables to complete: if those are many, only those that a row lacks."""
    if math.prod(axis.n_states for axis in axes) <= _MOST_COMPLETIONS:
        yield axes, data
        return
    missing = np.array([data.states(axis.name) == axis.n_states for axis in axes], bool)
    patterns, groups = np.unique(missing.T, axis=0, return_inverse=True)
    for group, pattern in enumerate(patterns):
        yield tuple(compress(axes, pattern)), data.take(groups.ravel() == group)


def _count_completions(
    inference: Inference, data: Dataset, axes: Axes, nodes: Sequence[Distribution], into: Expected
) -> None:
    for entries in completions(inference, data, axes, len(data.variables)):
        into.log_evidence[entries.block] = entries.log_evidence
        counted = take_statistics(completed(data, axes, entries), [node.family for node in nodes])
        for node, statistic in zip(nodes, counted, strict=True):
            into.add(node.name, statistic)


def _add_block(inference: Inference, data: Dataset, block: DensityGroup, into: Expected) -> None:
    cells_per_entry = len(block.members) ** 2 + len(data.variables)
    for entries in completions(inference, data, block.axes, cells_per_entry):
        statistics = block.expected_statistics(completed(data, block.axes, entries))
        for node, statistic in zip(block.members, statistics, strict=True):
            into.add(node.name, statistic)


def lacks_a_parent(data: Dataset, nodes: Sequence[Distribution]) -> Array:
    """By row: whether a parent is missing. A missing leaf says nothing, and counting skips it."""
    lacking = np.zeros(data.n_rows, bool)
    for name in {parent.name for node in nodes for parent in node.family.parents}:
        if name in data.variables:
            lacking |= data.is_missing(name)
    return lacking

"""EM's E-step: the statistics that the complete table would be expected to have."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bnlab.data.dataset import Dataset, by_pattern, with_numbers
from bnlab.distributions.base import Distribution
from bnlab.distributions.density import Density, DensityGroup, connected, group_of
from bnlab.distributions.tilted import GOOD_ENOUGH_TO_LEARN, TiltedGroup
from bnlab.network.inference.base import Inference, InferenceMethod, completed, completions
from bnlab.network.inference.exact import ExactInference
from bnlab.network.inference.queries import advising
from bnlab.statistics.counts import Axes
from bnlab.statistics.families import take_statistics
from bnlab.types import Array

_FEW_COMPLETIONS = 64  # Up to here, enumerating completions is faster than a backward pass a row.
_MOST_COMPLETIONS = 4096
_DRAWS_IN_ALL, _FEWEST_DRAWS, _MOST_DRAWS = 100_000, 32, 512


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
    if not inference._softmaxes:
        return _expect(inference, data, inference.densities, expected)
    inference = inference._integrating(GOOD_ENOUGH_TO_LEARN)
    n_draws = int(np.clip(_DRAWS_IN_ALL / max(data.n_rows, 1), _FEWEST_DRAWS, _MOST_DRAWS))
    for places in inference._alike(data):
        part, drawn = data.take(places), set[str]()
        for group in inference._tilted(part, (), None):
            if group.children:
                _add_tilted(inference, part, group, n_draws, expected)
                drawn.update(node.name for node in group.nodes)
        own = Expected(np.zeros(part.n_rows), expected.statistics)
        densities = [node for node in inference.densities if node.name not in drawn]
        expected.log_evidence[places] = _expect(inference, part, densities, own).log_evidence
    return expected


def _expect(
    inference: Inference, data: Dataset, wanted: Sequence[Density], expected: Expected
) -> Expected:
    """For the ``wanted`` densities, and the discrete nodes that have tables of their own."""
    densities: list[Density] = []
    for group in connected(inference.densities):
        own = [node for node in group if node in wanted]
        if any(np.isnan(data.numbers[name]).any() for node in own for name in node.inputs):
            block = group_of(inference.densities, [node.name for node in group])
            _add_block(inference, data, block, own, expected)
        else:
            densities += own

    nodes = [node for node in inference.nodes if node not in inference._softmaxes]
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
    with advising():
        log_evidence, families = inference.family_beliefs(data)
    counts = dict(zip(inference.number, families, strict=True))
    for node in (node for node in discrete if not node.tables[-1].trie):
        expected.add(node.name, node.expected([counts[table.name] for table in node.tables]))
    return replace(expected, log_evidence=log_evidence)


def _by_pattern(data: Dataset, axes: Axes) -> Iterator[tuple[Axes, Dataset]]:
    """The rows, and the variables to complete: if those are many, only those that a row lacks."""
    if math.prod(axis.n_states for axis in axes) <= _MOST_COMPLETIONS:
        yield axes, data
        return
    for rows in map(data.take, by_pattern(data, [axis.name for axis in axes])):
        yield tuple(axis for axis in axes if rows.is_missing(axis.name).any()), rows


def _count_completions(
    inference: Inference, data: Dataset, axes: Axes, nodes: Sequence[Distribution], into: Expected
) -> None:
    for entries in completions(inference, data, axes, len(data.variables)):
        into.log_evidence[entries.block] = entries.log_evidence
        counted = take_statistics(completed(data, axes, entries), [node.family for node in nodes])
        for node, statistic in zip(nodes, counted, strict=True):
            into.add(node.name, statistic)


def _add_block(
    inference: Inference,
    data: Dataset,
    block: DensityGroup,
    wanted: Sequence[Density],
    into: Expected,
) -> None:
    cells_per_entry = len(block.members) ** 2 + len(data.variables)
    for entries in completions(inference, data, block.axes, cells_per_entry):
        statistics = block.expected_statistics(completed(data, block.axes, entries))
        for node, statistic in zip(block.members, statistics, strict=True):
            if node in wanted:
                into.add(node.name, statistic)


def _add_tilted(
    inference: Inference, data: Dataset, group: TiltedGroup, n_draws: int, into: Expected
) -> None:
    """A row that lacks some of the group's numbers is shared out among draws of them."""
    families = [node.family for node in group.nodes]
    others = data.variables.keys() - {name for family in families for name in family.names}
    for entries in completions(inference, data, group.axes, n_draws * len(families)):
        rows = completed(data, group.axes, entries).without(others)
        lacking = np.any([np.zeros(rows.n_rows), *map(rows.is_missing, group.unknown)], axis=0)
        parts = [rows.take(~lacking)]
        if (rows := rows.take(lacking)).n_rows:
            states = {axis.name: rows.states(axis.name) for axis in group.axes}
            # The same draws at each step, so that EM can settle.
            numbers, shares = group.draws(rows, states, n_draws, np.random.default_rng(0))
            copies = rows.take(np.arange(rows.n_rows).repeat(shares.shape[1]))
            copies = copies.weighted(copies.row_weights * shares.ravel())
            parts.append(with_numbers(copies, {n: drawn.ravel() for n, drawn in numbers.items()}))
        for part in parts:
            for node, statistic in zip(group.nodes, take_statistics(part, families), strict=True):
                into.add(node.name, statistic)


def lacks_a_parent(data: Dataset, nodes: Sequence[Distribution]) -> Array:
    """By row: whether a parent is missing. A missing leaf says nothing, and counting skips it."""
    lacking = np.zeros(data.n_rows, bool)
    for name in {parent.name for node in nodes for parent in node.family.parents}:
        if name in data.variables:
            lacking |= data.is_missing(name)
    return lacking

"""Entries of smoothed tables, counted on demand: at every depth, and leaving one out.

They equal the entries of `bnlab.distributions.tables`, without the tables being built.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.smoothing import (
    Backoff,
    MEstimate,
    Smoothing,
    fixed_m,
    proportions,
    pseudo_counts_of,
    smoothed,
)
from bnlab.kernels.compiler import read_only
from bnlab.kernels.contexts import (
    FACTORS_PER_PRODUCT,
    multiply_likelihoods,
    new_index,
    refine_posteriors,
)
from bnlab.kernels.gather import gather_rows
from bnlab.kernels.threads import blocks
from bnlab.statistics.counts import count_tables
from bnlab.statistics.held_out import Instances
from bnlab.statistics.tallies import padded
from bnlab.types import Array

_ROWS_WORTH_LOOKUPS, _ROWS_A_CONFIGURATION, _LOOKUP_CELLS = 4096, 2, 2**20

Variables = Sequence[DiscreteVariable | None]  # By column, for a smoothing's given priors.


def held_out_log_likelihoods(
    data: Dataset, queries: Instances, families: Sequence[Sequence[str]], smoothing: Smoothing
) -> Iterator[Array]:
    """`log_likelihoods` of families given by name: the class, a node, and its other parents."""
    if callable(smoothing):
        yield from (_by_function(data, queries, family, smoothing) for family in families)
    elif families:
        columns = padded([[data.column[name] for name in family[1:]] for family in families])
        counted = Instances.of(data, families[0][0])
        yield from log_likelihoods(counted, queries, columns, smoothing, data.discrete)


def log_likelihoods(
    counted: Instances,
    queries: Instances,
    families: Array,
    smoothing: Smoothing,
    variables: Variables,
    together: int = 1,
) -> Iterator[Array]:
    """``[depth, row, class]``: log P(node | class, the first ``depth`` parents), by family.

    A row of ``families`` is a column and its parents, padded with -1. Each answer is the sum over
    ``together`` families, which saves logarithms.
    """
    index, rows = new_index(len(queries)), (*counted.arrays(), *queries.arrays())
    backs_off, slots = isinstance(smoothing, Backoff), read_only(counted.slots)
    for batch in blocks(len(families), together):
        some = np.array(families[batch], np.int64)
        prior, strength = _priors(counted, some, smoothing, variables)
        product = np.ones((families.shape[1], len(queries), counted.n_classes))
        multiply_likelihoods(*rows, slots, some, backs_off, prior, strength, index, product)
        yield np.log(product, out=product)


def summed_log_likelihoods(
    counted: Instances,
    queries: Instances,
    families: Array,
    smoothing: Smoothing,
    variables: Variables,
) -> Array:
    """The sum of `log_likelihoods` over the families.

    For many query rows, a small family answers each of its configurations once, and the rows
    look their answers up.
    """
    n_depths, n_classes = families.shape[1], queries.n_classes
    sizes = np.append(counted.slots, 1.0)[families].prod(axis=1)
    most = min(len(queries) / _ROWS_A_CONFIGURATION, _LOOKUP_CELLS / (n_depths * n_classes))
    is_small = (sizes <= most) & (len(queries) >= _ROWS_WORTH_LOOKUPS) & ~queries.weights.any()
    sums, small = np.zeros((len(queries), n_depths * n_classes)), families[is_small]
    for batch in blocks(len(small), 4):
        tables = [_every_answer(counted, family, smoothing, variables) for family in small[batch]]
        _look_up(tables, small[batch], queries, sums)
    total = sums.reshape(len(queries), n_depths, n_classes).transpose(1, 0, 2).copy()
    for part in log_likelihoods(
        counted, queries, families[~is_small], smoothing, variables, FACTORS_PER_PRODUCT
    ):
        total += part
    return total


def _every_answer(
    counted: Instances, family: Array, smoothing: Smoothing, variables: Variables
) -> Array:
    """``[configuration of the family's columns, depth, class]``, with "missing" as a state."""
    columns = family[family >= 0]
    merged = counted.merged_on(columns)
    codes = np.indices(tuple(merged.slots), counted.codes.dtype).reshape(len(columns), -1)
    places = np.where(family >= 0, np.arange(len(family)), -1)
    own = [variables[column] for column in columns]
    (answers,) = log_likelihoods(merged, merged.as_queries(codes), places[None], smoothing, own)
    return answers.transpose(1, 0, 2)


def _look_up(tables: list[Array], families: Array, queries: Instances, sums: Array) -> None:
    """Add to ``sums[query]`` that query's entries in up to four tables."""
    columns = np.full((4, families.shape[1]), -1)
    columns[: len(families)] = families
    slots = np.append(queries.slots, 1)[columns]
    sizes = slots.prod(axis=1) * sums.shape[1]
    values = np.concatenate([*(table.ravel() for table in tables), np.zeros(3 * sums.shape[1])])
    strides = np.where(columns < 0, -1, sizes[:, None] // slots.cumprod(axis=1))
    offsets = np.append(0, sizes.cumsum())
    gather_rows(queries.arrays()[0], 0, columns, strides, offsets, values, sums)


def _by_function(
    data: Dataset, queries: Instances, family: Sequence[str], smoothing: Smoothing
) -> Array:
    """One family's log likelihoods under a smoothing function, which needs whole tables.

    Rows of one state are left out of their CPT rows all at once, and a part of a row as a whole
    one. That is exact for a function that treats each CPT row alone.
    """
    (target, node, *parents), own = family, np.ceil(queries.weights)
    factors = np.ones((len(parents) + 1, len(queries), queries.n_classes))
    for depth in range(len(factors)):
        names, variable = [*parents[:depth], node], data.variables[node]
        counts = count_tables(data, [[target, *names]])[0].observed
        columns = [data.column[name] for name in names]
        rows = np.flatnonzero((counts.shape[1:] > queries.codes[columns].T).all(axis=1))
        cells = np.vstack([queries.classes, queries.codes[columns]])[:, rows]
        factors[depth:, rows] = smoothed(counts, smoothing, variable)[:, *cells[1:]].T
        for state, weight in set(zip(cells[-1].tolist(), own[rows].tolist(), strict=True)):
            alike = (cells[-1] == state) & (own[rows] == weight)
            fewer, left_out = counts.copy(), tuple(cells[:, alike])
            fewer[left_out] = np.maximum(counts[left_out] - weight, 0)
            found = smoothed(fewer, smoothing, variable)[left_out]
            factors[depth:, rows[alike], left_out[0]] = found
    return np.asarray(np.log(np.maximum(factors, np.finfo(float).tiny)))


def class_posteriors(counted: Instances, queries: Instances, parents: Array, m: float) -> Array:
    """``[row, class]``: P(class | parents) by back-off, where the class is the child."""
    posterior = proportions(counted.totals_without(queries) + 1)
    rows = *counted.arrays(), *queries.arrays(), read_only(counted.slots)
    refine_posteriors(*rows, np.array(parents, np.int64), m, new_index(len(queries)), posterior)
    return posterior


def for_densities(smoothing: Smoothing) -> Smoothing:
    """The smoothing of text and numbers alone. An m-estimate's priors name the nodes of tables."""
    return MEstimate(smoothing.m) if isinstance(smoothing, MEstimate) else smoothing


def _priors(
    rows: Instances, families: Array, smoothing: Smoothing, variables: Variables
) -> tuple[Array, Array]:
    """Each family's prior distribution, and its strength in rows at each depth."""
    prior, strength = np.zeros((len(families), rows.slots.max())), np.zeros(families.shape)
    if isinstance(smoothing, Backoff):
        return prior, strength + fixed_m(smoothing)
    for place, (node, *parents) in enumerate(families):
        n_states, n_contexts = int(rows.slots[node]) - 1, rows.n_classes
        for depth, parent in enumerate([*parents, -1]):
            pseudo_counts = pseudo_counts_of(smoothing, n_states, n_contexts, variables[node])
            strength[place, depth] = pseudo_counts.sum()
            n_contexts *= int(rows.slots[parent]) - 1
        prior[place, :n_states] = proportions(pseudo_counts)
    return prior, strength

"""Discrete nodes, and what conditional probability tables share however they are stored."""

from __future__ import annotations

import itertools
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.dataset import Dataset, code_type
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import (
    ROWS_WORTH_THREADS,
    Columns,
    Configuration,
    CumulativeRows,
    Distribution,
    Parameters,
    check_table_size,
    context_index,
    places_in,
)
from bnlab.distributions.smoothing import (
    SUM_TOLERANCE,
    Backoff,
    Smoothing,
    log_dirichlet_prior,
    proportions,
    tilted,
)
from bnlab.elimination.factors import Trie
from bnlab.elimination.normalising import safe_log
from bnlab.errors import BnlabError
from bnlab.kernels.compiler import read_only
from bnlab.kernels.threads import in_threads
from bnlab.statistics.counts import Counts, SparseCounts, count_sparse, count_tables, slot_shape
from bnlab.statistics.families import DENSE_SLOTS, Family, widened_counts, widened_sparse
from bnlab.types import Array


class Discrete(Distribution):
    """A node with states."""

    variable_type = DiscreteVariable
    can_be_parent = True

    def __init__(self, family: Family, statistic: Any = None) -> None:
        super().__init__(family, statistic)
        self.node = family.discrete[-1]

    @abstractmethod
    def dense(self) -> Array: ...

    def with_states(self, node: DiscreteVariable) -> Distribution:
        table = np.insert(self.dense(), self.node.n_states, 0, axis=-1)
        family = Family(node, self.family.parents, "table")
        return family.kind(family, proportions(table.take(places_in(self.node, node), axis=-1)))

    def to_frame(self) -> pd.DataFrame:
        cpt_rows = self.dense().reshape(-1, self.node.n_states)
        return pd.DataFrame(cpt_rows, context_index(self.axes), self.node.labels, copy=True)


class Categorical(Discrete):
    """A discrete node with a table. The last axis of ``probabilities`` runs over its states."""

    saved_arrays = ("probabilities",)

    trie: Trie | None = None

    def __init__(
        self, family: Family, probabilities: Array, statistic: Counts | SparseCounts | None = None
    ) -> None:
        super().__init__(family, statistic)
        self.probabilities = read_only(probabilities)

    @classmethod
    def check(cls, family: Family, smoothing: Smoothing) -> None:
        if not isinstance(smoothing, Backoff):
            advice = (
                "Give it fewer parents, or use back-off smoothing, which keeps only what is seen."
            )
            check_table_size(family, family.discrete[-1].n_states, advice)

    @classmethod
    def check_em(cls, family: Family) -> None:
        if not family.is_dense_table:
            raise BnlabError(
                f"The table of {family.node.name!r} passes EM's limit of {DENSE_SLOTS:,} cells. "
                "Give it fewer parents, or fewer states."
            )

    @classmethod
    def take_statistics(cls, data: Dataset, families: Sequence[Family]) -> list[Any]:
        dense = iter(count_tables(data, [f.names for f in families if f.is_dense_table]))
        sparse = iter(
            in_threads(
                lambda family: count_sparse(data, family.names),
                [family for family in families if not family.is_dense_table],
                worthwhile=data.n_rows >= ROWS_WORTH_THREADS,
            )
        )
        return [next(dense if family.is_dense_table else sparse) for family in families]

    @classmethod
    def widened(cls, statistic: Any, family: Family) -> Counts | SparseCounts:
        if isinstance(statistic, Counts):
            if family.is_dense_table:
                return widened_counts(statistic, family.discrete)
            statistic = statistic.sparse()
        return widened_sparse(statistic, family.discrete)

    def log_prior(self, smoothing: Smoothing) -> float:
        return log_dirichlet_prior(self.probabilities, smoothing, self.n_contexts, self.node)

    @property
    def support(self) -> Array:
        return np.zeros(0) if self.statistic is None else self.by_cell(self.statistic).ravel()

    def by_cell(self, counts: Any) -> Array:
        """The counts of rows that observe the whole family, shaped like ``probabilities``."""
        return np.asarray(counts.observed)

    def shifted(self, step: Array) -> tuple[Distribution, Callable[[Any], Array]]:
        cpt_rows, gradient = tilted(self.probabilities, step)
        return self.with_probabilities(cpt_rows), lambda counts: gradient(self.by_cell(counts))

    def with_probabilities(self, probabilities: Array) -> Categorical:
        """A table stored in the same way, with no statistic."""
        return type(self)(self.family, probabilities)

    @property
    def tables(self) -> Sequence[Categorical]:
        return (self,)

    def sample(self, columns: Columns, size: int, rng: np.random.Generator) -> Array:
        codes = self._cumulative.sample(self.configurations(columns, size), rng)
        return codes.astype(code_type([self.node]))

    def log_likelihood(self, case: Dataset, columns: Columns, size: int) -> Array:
        column = self.probabilities.reshape(-1, self.node.n_states)[:, case.states(self.name)[0]]
        return np.asarray(safe_log(column)[self.configurations(columns, size)])

    def expected(self, counts: Sequence[Array]) -> Counts | SparseCounts:
        axes = self.family.discrete
        slots = np.zeros(slot_shape(axes))
        slots[(slice(-1),) * len(axes)] = counts[0]
        return Counts(axes, slots) if self.family.is_dense_table else Counts(axes, slots).sparse()

    def prior_statistic(self, rows: float | Array) -> Counts | SparseCounts:
        return self.expected([self.dense() * rows])

    @property
    def experience(self) -> Array:
        """Each parent configuration's total count, pseudo-counts included."""
        return np.asarray(full_counts(self.statistic).sum(axis=-1) + self.pseudo_total)

    def remembered_statistic(self) -> Counts | SparseCounts:
        return self.prior_statistic(self.experience[..., None])

    def parameter_rows(self) -> Parameters | None:
        cpt_rows = self.dense().reshape(-1, self.node.n_states)
        names = [a.name for a in self.axes]
        states = itertools.product(*(a.states for a in self.axes))
        given = [Configuration(zip(names, own, strict=True)) for own in states]
        return Parameters(given, self.node.states, cpt_rows)

    def mapped(self, family: Family, move: Callable[[Array], Array]) -> Categorical:
        table = move(self.dense().reshape(-1, self.node.n_states))
        family = Family(family.node, family.parents, "table")
        shape = [axis.n_states for axis in family.discrete]
        return family.kind(family, table.reshape(shape))  # type: ignore[return-value]

    def reordered(self, family: Family) -> Distribution:
        table = self.dense()[np.ix_(*map(places_in, self.family.discrete, family.discrete))]
        # A large table's counts are sparse, and only its trie can hold them.
        is_kept = self.statistic is not None and family.is_dense_table
        statistic = self.widened(self.statistic, family) if is_kept else None
        return family.kind(family, table).with_history_of(self, statistic)

    @property
    def n_parameters(self) -> int:
        return self.probabilities.size // self.node.n_states * (self.node.n_states - 1)

    @cached_property
    def _cumulative(self) -> CumulativeRows:
        return CumulativeRows(self.probabilities)


def observed_cells(counts: SparseCounts) -> tuple[Array, Array]:
    whole = (counts.cells < np.array([[axis.n_states] for axis in counts.axes])).all(axis=0)
    return counts.cells[:, whole].astype(np.int64), counts.values[whole]


def full_counts(counts: Counts | SparseCounts) -> Array:
    """The counts of rows with no missing value in the family, with an axis for each member."""
    if isinstance(counts, Counts):
        return counts.observed
    *parents, node = counts.axes
    check_table_size(Family(node, tuple(parents), "table"), node.n_states)
    cells, values = observed_cells(counts)
    full = np.zeros([axis.n_states for axis in counts.axes])
    full[tuple(cells)] = values
    return full


def checked_cpt(name: str, cpt_rows: Array, parents: Sequence[DiscreteVariable] = ()) -> Array:
    """Refuse CPT rows that are not distributions, and renormalise those that were rounded."""
    totals = cpt_rows.sum(axis=1)
    valid = (cpt_rows >= 0).all(axis=1) & (np.abs(totals - 1) <= SUM_TOLERANCE)
    if not valid.all():
        cpt_row = int(np.argmin(valid))
        codes = (
            np.unravel_index(cpt_row, [parent.n_states for parent in parents]) if parents else ()
        )
        given = ", ".join(f"{p.name}={p.states[c]}" for p, c in zip(parents, codes, strict=True))
        raise BnlabError(
            f"In the table of {name!r}, the row {cpt_rows[cpt_row, :12].tolist()}"
            f"{given and f' for {given}'} sums to {totals[cpt_row]:g}. "
            "Probabilities must be zero or more, and sum to 1."
        )
    # CPT rows that are right to rounding error are left alone, so that files reload bit for bit.
    return np.asarray(cpt_rows / np.where(np.abs(totals - 1) < 1e-12, 1, totals)[:, None])

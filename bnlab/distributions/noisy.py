"""Noisy-OR and noisy-MAX (Pearl 1988; Díez 1993): each cause acts alone, and the worst prevails."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.dataset import Dataset, code_type
from bnlab.data.variables import DiscreteVariable, Variable
from bnlab.distributions.base import (
    Columns,
    Configuration,
    CumulativeRows,
    Distribution,
    Parameters,
    averaging,
    check_table_size,
    places_in,
)
from bnlab.distributions.categorical import Discrete, checked_cpt, observed_cells
from bnlab.distributions.noisy_fitting import LinkCounts, LinkSearch, best_links
from bnlab.distributions.smoothing import Smoothing, pseudo_counts_of
from bnlab.distributions.stored import Stored, flat_list, statistic_record
from bnlab.distributions.tables import DenseTable, read_sparse_counts
from bnlab.elimination.normalising import safe_log
from bnlab.errors import BnlabError
from bnlab.kernels.compiler import read_only
from bnlab.registry import register
from bnlab.statistics.counts import Axes, SparseCounts, count_sparse
from bnlab.statistics.families import Family, widened_sparse
from bnlab.types import Array, Record, State

NOISY_FORMS = ("noisy-or", "noisy-max")


@register("noisy-or")
@register("noisy-max")
class NoisyMaxNode(Discrete):
    """``links[cause][its state, level]``: where that cause alone would put the node.

    ``order`` has the codes of the node's states from the lowest level up, and ``leak`` is the CPT
    row of all causes outside the network. A CPT row that is sure of the lowest level is *inactive*.
    """

    def __init__(
        self,
        family: Family,
        order: Array,
        links: Sequence[Array],
        leak: Array,
        counts: LinkCounts | None = None,
    ) -> None:
        super().__init__(family, counts)
        self.check(family, 0)
        self.order = np.array(order, np.int64)
        self._level = np.argsort(self.order)
        self._cpt_rows = read_only(checked_cpt(self.name, np.vstack([*links, leak]).astype(float)))
        self._starts = np.cumsum([0, *(axis.n_states for axis in self.axes)])
        *self.links, (self.leak,) = np.split(self._cpt_rows, self._starts[1:])

    @classmethod
    def check(cls, family: Family, smoothing: Smoothing) -> None:
        if family.form == "noisy-or" and family.discrete[-1].n_states != 2:
            raise BnlabError(
                f"The noisy-OR {family.node.name!r} needs two states. Use a noisy-MAX."
            )

    @classmethod
    def take_statistics(cls, data: Dataset, families: Sequence[Family]) -> list[LinkCounts]:
        return [LinkCounts(count_sparse(data, f.names), _no_links(f.discrete)) for f in families]

    @classmethod
    def widened(cls, statistic: LinkCounts, family: Family) -> LinkCounts:
        return LinkCounts(
            widened_sparse(statistic.rows, family.discrete), _no_links(family.discrete)
        )

    @classmethod
    def estimate(cls, family: Family, counts: LinkCounts, smoothing: Smoothing) -> NoisyMaxNode:
        order, inactive = LinkSearch(counts.rows).best()
        cpt_rows = _no_links(family.discrete) + np.eye(1, len(order))
        return cls._of_cpt_rows(family, np.array(order), cpt_rows)._fitted(
            counts, smoothing, inactive
        )

    def maximised(self, expected: LinkCounts, smoothing: Smoothing) -> NoisyMaxNode:
        """A cause with no active state is new, so the rows say which of its states is inactive."""
        new = [place for place, link in enumerate(self.links) if (link[:, 0] == 1).all()]
        found = LinkSearch(expected.rows).inactive(tuple(self.order))[0] if new else {}
        return self._fitted(expected, smoothing, {place: found[place] for place in new})

    def _fitted(
        self, counts: LinkCounts, smoothing: Smoothing, inactive: Mapping[int, int]
    ) -> NoisyMaxNode:
        (*states, codes), weights = observed_cells(counts.rows)
        free = np.append(self._cpt_rows[:-1, 0] < 1, True)
        for place, state in inactive.items():
            start, end = self._starts[place : place + 2]
            free[start:end] = np.arange(end - start) != state
        pseudo_counts = self._pseudo_counts(smoothing)
        chosen = self._chosen_cpt_rows(states, len(codes))
        cpt_rows, _ = best_links(
            self._cpt_rows, free, counts.links + pseudo_counts, chosen, self._level[codes], weights
        )
        node = self._of_cpt_rows(self.family, self.order, cpt_rows, counts)
        node.pseudo_total = float(pseudo_counts[0].sum())
        return node

    def log_prior(self, smoothing: Smoothing) -> float:
        pseudo_counts = self._pseudo_counts(smoothing) * (self._cpt_rows[:, :1] < 1)
        return float(pseudo_counts[pseudo_counts > 0] @ safe_log(self._cpt_rows[pseudo_counts > 0]))

    def expected(self, counts: Sequence[Array]) -> LinkCounts:
        by_cell = [
            np.divide(count, table.dense(), out=np.zeros_like(count), where=table.dense() > 0)
            for count, table in zip(counts, self.tables, strict=True)
        ]
        return self._only_links(self._cpt_rows * self._by_level(by_cell))

    def prior_statistic(self, rows: float) -> LinkCounts:
        return self._only_links(rows * self._cpt_rows)

    @cached_property
    def tables(self) -> Sequence[DenseTable]:
        """A chain that takes in one cause at a time, so that no table grows with their number."""
        n_levels, tables = self.node.n_states, list[DenseTable]()
        for taken, cpt_rows in enumerate([self.leak, *self.links]):
            table = np.einsum("xz,pzy->pxy", cpt_rows, self._maximum) if taken else cpt_rows
            parents = (tables[-1].node, self.axes[taken - 1]) if taken else ()
            # The invisible word joiner keeps this name apart from any that a user would type.
            name = f"{self.name} (after {taken} causes)\N{WORD JOINER}"
            so_far = DiscreteVariable(name, tuple(range(n_levels)))
            if taken == len(self.axes):
                so_far, table = self.node, table[..., self._level]
            tables.append(DenseTable(Family(so_far, parents, "table"), np.ascontiguousarray(table)))
        return tables

    @property
    def lowest(self) -> int:
        """The code of the state that the node has if no cause acts."""
        return int(self.order[0])

    @cached_property
    def chances(self) -> tuple[list[Array], Array]:
        """The links and the leak, with the last axes ``[state, 3]``.

        Those are the chances that the node is left below that state, at it, and at most at it.
        """
        at_most = self._cpt_rows.cumsum(axis=1)
        below = np.pad(at_most[:, :-1], [(0, 0), (1, 0)])
        chances = np.stack([below, self._cpt_rows, at_most], axis=-1)[:, self._level]
        *links, leak = np.split(chances, self._starts[1:])
        return links, leak[0]

    def dense(self) -> Array:
        advice = "Its parameters are in `table`, and XDSL and JSON files keep it in that form."
        check_table_size(self.family, self.node.n_states, advice)
        table = self.tables[0].dense()
        for link in self.tables[1:]:
            table = np.einsum("...p,pxy->...xy", table, link.dense())
        return table

    def sample(self, columns: Columns, size: int, rng: np.random.Generator) -> Array:
        cpt_rows = CumulativeRows(self._cpt_rows)
        level = np.zeros(size, np.int64)
        for chosen in self._chosen_cpt_rows([columns[axis.name] for axis in self.axes], size):
            np.maximum(level, cpt_rows.sample(chosen, rng), out=level)
        return self.order[level].astype(code_type([self.node]))

    def log_likelihood(self, case: Dataset, columns: Columns, size: int) -> Array:
        level = self._level[case.states(self.name)[0]]
        bounds = np.column_stack([self._cpt_rows[:, :n].sum(axis=1) for n in (level, level + 1)])
        both = np.ones((size, 2))
        for chosen in self._chosen_cpt_rows([columns[axis.name] for axis in self.axes], size):
            both *= bounds[chosen]
        return safe_log(np.maximum(both[:, 1] - both[:, 0], 0))

    def with_parents(
        self, parents: Sequence[Variable], joint: Callable[[Axes], Array]
    ) -> NoisyMaxNode:
        """A new cause is inactive, and one that goes joins the leak."""
        family, leak = Family(self.node, tuple(parents), self.family.form), self.leak
        old = {axis.name: (axis, link) for axis, link in zip(self.axes, self.links, strict=True)}
        links = []
        for parent in family.discrete_parents:
            if parent.name in old:
                axis, link = old.pop(parent.name)
                links.append(averaging((axis,), (parent,), joint)(link))
            else:
                links.append(np.tile(np.eye(1, self.node.n_states), (parent.n_states, 1)))
        for axis, link in old.values():
            leak = np.einsum("p,z,pzy->y", leak, joint((axis,)) @ link, self._maximum)
        return NoisyMaxNode(family, self.order, links, leak)

    def with_states(self, node: DiscreteVariable) -> Distribution:
        """A new state is a level above the others, which no cause reaches yet.

        Only a table can share out the probability of a level that is reached.
        """
        code = {state: code for code, state in enumerate(node.states)}
        stays = np.array([self.node.states[own] in code for own in self.order])
        if self._cpt_rows[:, ~stays].any():
            return super().with_states(node)
        order = [code.pop(self.node.states[own]) for own in self.order[stays]]
        family = Family(
            node, self.family.parents, "noisy-or" if node.n_states == 2 else "noisy-max"
        )
        cpt_rows = np.pad(self._cpt_rows[:, stays], [(0, 0), (0, len(code))])
        return self._of_cpt_rows(family, np.array([*order, *code.values()]), cpt_rows)

    def reordered(self, family: Family) -> Distribution:
        *causes, own = map(places_in, self.family.discrete, family.discrete)
        rows = np.concatenate([*map(np.add, self._starts, causes), self._starts[-1:]])
        node = self._of_cpt_rows(family, np.argsort(own)[self.order], self._cpt_rows[rows])
        counts = self.statistic
        moved = counts and LinkCounts(
            widened_sparse(counts.rows, family.discrete), counts.links[rows]
        )
        return node.with_history_of(self, moved)

    def parameter_rows(self) -> Parameters:
        """The highest level comes first, so that a noisy-OR shows the probabilities as typed."""
        causes = [Configuration({a.name: state}) for a in self.axes for state in a.states]
        states = [self.node.states[code] for code in self.order[::-1]]
        return Parameters([*causes, Configuration()], states, self._cpt_rows[:, ::-1])

    def parameter_name(self, given: Configuration, state: State) -> str:
        return (
            f"link from {given} to {self.name}={state}" if given else f"leak to {self.name}={state}"
        )

    def parameter_gradient(self, by_cell: Sequence[Array]) -> Array:
        return self._by_level(by_cell)[:, ::-1]

    @property
    def n_parameters(self) -> int:
        return (1 + int((self._cpt_rows[:-1, 0] < 1).sum())) * (self.node.n_states - 1)

    def to_frame(self) -> pd.DataFrame:
        """A row for each state of each cause, acting alone, and one for the leak."""
        causes = [(axis.name, state) for axis in self.axes for state in axis.states]
        index = pd.MultiIndex.from_tuples([*causes, ("(leak)", "")], names=["cause", "state"])
        return pd.DataFrame(self._cpt_rows[:, self._level], index, self.node.labels)

    def with_parameters(self, values: Any) -> NoisyMaxNode | None:
        frame = self.to_frame()
        if not isinstance(values, pd.DataFrame) or values.index.names != frame.index.names:
            return None
        if values.shape != frame.shape or not values.notna().reindex_like(frame).eq(True).all(
            axis=None
        ):
            raise BnlabError(f"Give {self.name!r} a frame with the labels of its `table`.")
        cpt_rows = values.reindex_like(frame).to_numpy(float)[:, self.order]
        return self._of_cpt_rows(self.family, self.order, cpt_rows)

    def record(self) -> Record:
        record = {"order": flat_list(self.order), "links": flat_list(self._cpt_rows)}
        if self.statistic is not None:
            record["statistic"] = statistic_record(self.statistic) | statistic_record(
                self.statistic.rows
            )
        return record

    @classmethod
    def read(cls, family: Family, stored: Stored) -> NoisyMaxNode:
        shape, counted = _no_links(family.discrete).shape, stored.part("statistic")
        order = stored.array("order", shape[1])
        stored.require(sorted(order) == list(range(shape[1])), "order")
        counts = counted and LinkCounts(
            read_sparse_counts(counted, family.discrete), counted.array("links", *shape, least=0)
        )
        return cls._of_cpt_rows(family, order, stored.array("links", *shape), counts)

    @classmethod
    def _of_cpt_rows(
        cls, family: Family, order: Array, cpt_rows: Array, counts: LinkCounts | None = None
    ) -> NoisyMaxNode:
        *links, leak = np.split(cpt_rows, np.cumsum([a.n_states for a in family.discrete_parents]))
        return cls(family, order, links, leak[0], counts)

    def _pseudo_counts(self, smoothing: Smoothing) -> Array:
        # A function smooths a table, which this node lacks.
        amount = 0 if callable(smoothing) else smoothing
        cpt_row = pseudo_counts_of(amount, self.node.n_states, len(self._cpt_rows), self.node)
        return np.tile(cpt_row[self.order], (len(self._cpt_rows), 1))

    def _chosen_cpt_rows(self, states: Sequence[Array], size: int) -> list[Array]:
        """For each cause and then the leak, each row's CPT row."""
        own = [
            start + codes.astype(np.int64)
            for start, codes in zip(self._starts, states, strict=False)
        ]
        return [*own, np.full(size, self._starts[-1])]

    def _by_level(self, by_cell: Sequence[Array]) -> Array:
        """The chain rule, from a derivative by each cell of the tables to one by each link."""
        leak, *causes = [*by_cell[:-1], by_cell[-1][..., self.order]]
        return np.vstack([*(np.einsum("pxy,pzy->xz", c, self._maximum) for c in causes), leak])

    def _only_links(self, links: Array) -> LinkCounts:
        axes = self.family.discrete
        return LinkCounts(
            SparseCounts(axes, np.zeros((len(axes), 0), np.uint16), np.zeros(0)), links
        )

    @cached_property
    def _maximum(self) -> Array:
        """``[p, z, y]``: whether y is the greater of p and z."""
        levels = np.arange(self.node.n_states)
        return np.asarray(np.maximum.outer(levels, levels)[..., None] == levels, float)


def _no_links(axes: Axes) -> Array:
    return np.zeros((sum(axis.n_states for axis in axes[:-1]) + 1, axes[-1].n_states))

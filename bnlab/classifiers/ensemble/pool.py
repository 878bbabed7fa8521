"""The fitted pool: its members, the terms that they give a row, and the terms' weights.

A term is a member's log posterior, or a pool of them, less the log prior. The pool's log posterior
is the log prior plus the weighted terms, so a row that says nothing gets the prior.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bnlab.classifiers.ensemble.discrete import DEPTH, Draw
from bnlab.classifiers.ensemble.fixed import SHRINKAGE, FixedMembers, log_ratio
from bnlab.classifiers.ensemble.grid import Grid
from bnlab.data.dataset import Dataset
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.smoothing import Smoothing
from bnlab.elimination.normalising import softmax
from bnlab.kernels.codes import distinct_rows
from bnlab.kernels.threads import blocks, in_threads, thread_count
from bnlab.network.network import Network
from bnlab.statistics.held_out import Instances
from bnlab.types import Array

ROWS_PER_MEMBER = 2**17  # Beyond this, members count different rows, which bounds the time.
WORK_WORTH_THREADS = 20_000

_CELLS_PER_BLOCK = 2**19


@dataclass(frozen=True, eq=False)
class RandomMembers:
    """The draws, and the rows from which their tables are counted on demand."""

    grid: Grid
    rows: Instances
    draws: tuple[Draw, ...]
    smoothing: Smoothing
    n_shares: int
    temperature: float = 3.0  # Softens members before their probabilities are averaged.
    shrinkage: float = SHRINKAGE

    def share(self, number: int) -> slice:
        """The rows that a draw counts. The two draws of a pair count the same ones."""
        return slice(number // 2 % self.n_shares, None, self.n_shares)

    def counted(self, number: int) -> Instances:
        return self.rows[self.share(number)]

    def terms(self, queries: Instances, prior: Array, votes: Array | None = None) -> Array:
        """``[term, row, class]``, summed over the members.

        With ``votes[draw, row]`` the queries are the first training rows, and the answers are out
        of bag: a row gets those of only the members whose graphs were chosen without it.
        """
        n_classes, log_prior = len(prior), np.log(prior)

        def answer(number: int) -> tuple[Array | slice, Array]:
            voters: Array | slice = slice(None)
            rows = queries
            if votes is not None:
                voters, among_counted = np.flatnonzero(votes[number]), np.zeros(len(queries))
                among_counted[self.share(number)] = 1
                rows = replace(queries, weights=queries.weights * among_counted)[voters]
            by_depth, table = self.draws[number].answers(self.counted(number), rows, self.smoothing)
            softened = softmax(by_depth[-1:] / self.temperature + log_prior)
            parts = np.concatenate([by_depth, np.log(table)[None], softened, table[None]])
            return voters, parts if votes is None else parts * votes[number, voters, None]

        total = np.zeros((DEPTH + 4, len(queries), n_classes))
        work = (len(queries) + len(self.rows)) * len(self.grid.slots)
        for batch in blocks(len(self.draws), 2 * thread_count()):
            numbers = range(batch.start, batch.stop)
            for voters, parts in in_threads(answer, numbers, worthwhile=work > WORK_WORTH_THREADS):
                total[:, voters] += parts
        total /= len(self.draws) if votes is None else votes.sum(axis=0)[:, None]
        total[: DEPTH + 1] -= total[: DEPTH + 1].mean(axis=2, keepdims=True)
        total[-3] -= log_prior
        total[-2:] = log_ratio(total[-2:], prior, self.shrinkage)
        return total

    @property
    def columns(self) -> Array:
        """The grid's columns that some draw uses."""
        return np.unique(np.concatenate([draw.view.columns for draw in self.draws]))

    def prior_term(self, fine: Array, prior: Array) -> Array:
        """``[1, row, class]``. It corrects the members' bias, so it fades with what they see."""
        columns = self.columns
        observed = (fine[columns] < self.grid.slots[columns, None] - 1).sum(axis=0)
        return np.outer(observed / max(len(columns), 1), np.log(prior))[None]

    @staticmethod
    def term_names() -> list[str]:
        return [
            *(f"k-dependence, k={depth}: mean log posterior" for depth in range(DEPTH + 1)),
            "class tables: mean log posterior",
            f"k-dependence, k={DEPTH}: mean softened posterior",
            "class tables: mean posterior",
        ]


@dataclass(frozen=True, eq=False)
class Pool:
    target: DiscreteVariable  # Its states are the classes that occur.
    discrete: RandomMembers
    fixed: FixedMembers
    prior: Array
    weights: Array

    @property
    def term_names(self) -> list[str]:
        return ["prior, once more", *self.discrete.term_names(), *self.fixed.term_names()]

    @property
    def attributes(self) -> set[str]:
        """The variables that some member reads."""
        names = {self.discrete.grid.variables[column].name for column in self.discrete.columns}
        names.update(self.fixed.naive.nodes if self.fixed.naive else ())
        names.update(*(entry.member.names for entry in self.fixed.entries))
        return names - {self.target.name}

    @property
    def n_networks(self) -> int:
        return 2 * len(self.discrete.draws) + len(self.fixed.term_names())

    @property
    def n_parameters(self) -> int:
        sizes = len(self.discrete.rows), self.target.n_states
        fixed = (*(entry.member for entry in self.fixed.entries), self.fixed.naive)
        drawn = sum(draw.most_parameters(*sizes) for draw in self.discrete.draws)
        return drawn + sum(member.n_parameters for member in fixed if member) + len(self.weights)

    def terms(self, data: Dataset) -> Array:
        """``[term, row, class]``, each up to a constant a row."""
        fine, prior = self.discrete.grid.codes(data), self.prior
        pooled = self.discrete.terms(self.discrete.rows.as_queries(fine), prior)
        fixed = self.fixed.terms(data, fine, self.target.name, prior)
        return np.concatenate([self.discrete.prior_term(fine, prior), pooled, fixed])

    def log_likelihood(self, data: Dataset) -> Array:
        """``[row, class]``: what the pool adds to the log prior."""
        places: Array | slice = slice(None)
        if not data.numbers and not data.words:
            distinct, places = distinct_rows(data.codes, data.n_rows)
            data = data.take(distinct)
        answer = np.empty((data.n_rows, self.target.n_states))
        for rows in blocks(data.n_rows, max(_CELLS_PER_BLOCK // self.target.n_states, 256)):
            answer[rows] = np.einsum("t,trc->rc", self.weights, self.terms(data.take(rows)))
        return np.asarray(answer[places])

    def networks(self) -> Iterator[Network]:
        discrete = self.discrete
        for number, draw in enumerate(discrete.draws):
            yield draw.dependence_network(discrete.counted(number), self.target, discrete.smoothing)
        for number, draw in enumerate(discrete.draws):
            yield draw.table_network(discrete.counted(number), self.target)
        yield from self.fixed.networks(self.target, self.prior)

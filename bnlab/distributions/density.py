"""Nodes that are not discrete. Elimination sees only their likelihood over discrete parents."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.data.variables import ContinuousVariable, Variable
from bnlab.distributions.base import ROWS_WORTH_THREADS, Columns, Distribution
from bnlab.errors import BnlabError
from bnlab.kernels.threads import in_threads
from bnlab.statistics.counts import Axes
from bnlab.statistics.families import Family
from bnlab.types import Array

Node = TypeVar("Node", bound=Distribution)


class Components(NamedTuple):
    """A mixture for each of some rows. Each array has an entry for each component."""

    rows: Array
    shares: Array
    means: Array
    deviations: Array


class DensityGroup(Protocol):
    """Densities that are joined by arcs, and so are integrated together. A lone one is its own.

    Below, ``states`` holds each row's discrete parents, and rows of ``data`` have NaN for a missing
    value.
    """

    @property
    def members(self) -> Sequence[Density]: ...

    @property
    def axes(self) -> Axes: ...

    @property
    def n_contexts(self) -> int: ...

    def add_log_likelihood(self, data: Dataset, rows: slice, total: Array) -> None: ...

    def components(self, name: str, data: Dataset, states: Columns) -> Components:
        """The posterior of a member that the rows lack."""

    def filled(
        self, data: Dataset, states: Columns, rng: np.random.Generator | None = None
    ) -> Columns:
        """The members' columns, with each missing value drawn or, with no ``rng``, at its mean."""

    def expected_statistics(self, data: Dataset) -> list[Any]:
        """Each member's, from weighted rows in which the discrete parents are observed."""


class Density(Distribution):
    """A numeric node or a text."""

    variable_type: ClassVar[type[Variable]] = ContinuousVariable
    is_gaussian_mixture: ClassVar[bool] = True  # Whether its `components` are Gaussians.

    @classmethod
    @abstractmethod
    def take_statistic(cls, data: Dataset, family: Family) -> Any:
        """One family's part of `take_statistics`."""

    @classmethod
    def take_statistics(cls, data: Dataset, families: Sequence[Family]) -> list[Any]:
        return in_threads(
            lambda family: cls.take_statistic(data, family),
            families,
            worthwhile=data.n_rows >= ROWS_WORTH_THREADS,
        )

    @abstractmethod
    def add_log_likelihood(self, data: Dataset, rows: slice, total: Array) -> None:
        """Add to ``total[configuration, row]``. A row that lacks the node's value adds nothing."""

    def moments(self) -> tuple[Array, Array]:
        """Each configuration's mean and variance, with any numeric parents at zero."""
        raise BnlabError(f"{self.name!r} is text, which can be evidence but not a target.")

    @classmethod
    def group(cls, members: Sequence[Any]) -> DensityGroup:
        """The block of nodes of this kind, given parents first, that numeric arcs join."""
        (alone,) = members
        return alone  # type: ignore[no-any-return]

    @property
    def densities(self) -> Sequence[Density]:
        return (self,)

    members = densities

    def log_likelihood(self, case: Dataset, columns: Columns, size: int) -> Array:
        by_context = np.zeros((self.n_contexts, 1))
        self.add_log_likelihood(case, slice(0, 1), by_context)
        return np.asarray(by_context[self.configurations(columns, size), 0])

    def components(self, name: str, data: Dataset, states: Columns) -> Components:
        (mean, variance), configurations = self.moments(), self.configurations(states, data.n_rows)
        rows = np.arange(data.n_rows)
        return Components(
            rows, np.ones(data.n_rows), mean[configurations], np.sqrt(variance[configurations])
        )

    def filled(
        self, data: Dataset, states: Columns, rng: np.random.Generator | None = None
    ) -> Columns:
        size = data.n_rows
        guess = (
            self.sample(states, size, rng)
            if rng
            else self.moments()[0][self.configurations(states, size)]
        )
        seen = data.numbers.get(self.name)
        return {self.name: guess if seen is None else np.where(np.isnan(seen), guess, seen)}

    def expected_statistics(self, data: Dataset) -> list[Any]:
        return [self.take_statistic(data, self.family)]


def connected(densities: Sequence[Node]) -> list[list[Node]]:
    """Nodes given parents first, grouped where arcs from numeric nodes join them."""
    label: dict[str, int] = {}
    for place, node in enumerate(densities):
        joined = {label[parent] for parent in node.family.continuous_parents}
        if joined:
            label = {name: place if old in joined else old for name, old in label.items()}
        label[node.name] = place
    groups: dict[int, list[Node]] = {}
    for node in densities:
        groups.setdefault(label[node.name], []).append(node)
    return list(groups.values())


def group_of(densities: Sequence[Density], names: Iterable[str]) -> DensityGroup:
    """The group of the densities with these names, which arcs join, and their numeric ancestors."""
    needed = set(names)
    for node in reversed(densities):
        if node.name in needed:
            needed.update(node.family.continuous_parents)
    members = [node for node in densities if node.name in needed]
    return members[0].group(members)

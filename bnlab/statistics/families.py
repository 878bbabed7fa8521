"""One statistic for each node and its parents: all that fitting a given graph needs of the rows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bnlab import registry
from bnlab.data.dataset import Dataset, not_set
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, Variable
from bnlab.statistics.counts import Axes, Counts, SparseCounts, slot_shape
from bnlab.types import Array

if TYPE_CHECKING:
    from bnlab.distributions.base import Distribution

Statistic = Any  # Whatever a kind of node takes from the rows. Statistics add.

DENSE_SLOTS = 2**18  # Larger tables are counted, and kept, sparsely.


@dataclass(frozen=True)
class Family:
    """A node, its parents, and the form of its distribution."""

    node: Variable
    parents: tuple[Variable, ...]
    form: str  # The registered name of a kind of node, such as "table" or "gaussian".

    # These follow from the three above. They are asked for so often that they are worked out once.
    names: tuple[str, ...] = field(init=False, repr=False, compare=False)
    discrete_parents: Axes = field(init=False, repr=False, compare=False)
    continuous_parents: tuple[str, ...] = field(init=False, repr=False, compare=False)
    discrete: Axes = field(init=False, repr=False, compare=False)  # With the node, if it is.
    is_dense_table: bool = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        node, parents = self.node, self.parents
        axes = tuple([parent for parent in parents if isinstance(parent, DiscreteVariable)])
        own = (node,) if isinstance(node, DiscreteVariable) else ()
        self.__dict__.update(
            names=(*[parent.name for parent in parents], node.name),
            discrete_parents=axes,
            continuous_parents=tuple(
                [p.name for p in parents if isinstance(p, ContinuousVariable)]
            ),
            discrete=axes + own,
            is_dense_table=bool(own) and math.prod(slot_shape(axes + own)) <= DENSE_SLOTS,
        )

    @cached_property
    def kind(self) -> type[Distribution]:
        # Kept once found, so that it travels with the family to workers that lack the plugin.
        return registry.find("node", self.form)  # type: ignore[no-any-return]


def take_statistics(data: Dataset, families: Sequence[Family]) -> list[Statistic]:
    """Each kind takes its families together, so that tables share their passes over the rows."""
    keys = [(f.kind, *data.interventions.keys() & {f.node.name}) for f in families]
    together: dict[tuple[Any, ...], list[Family]] = {}
    for key, family in zip(keys, families, strict=True):
        together.setdefault(key, []).append(family)
    taken = {
        (kind, *was_set): iter(kind.take_statistics(not_set(data, *was_set), own))
        for (kind, *was_set), own in together.items()
    }
    return [next(taken[key]) for key in keys]


def widened(statistic: Statistic, family: Family) -> Statistic:
    """A statistic laid out for a family whose variables have gained states or words."""
    return family.kind.widened(statistic, family)


def widened_sparse(counts: SparseCounts, axes: Axes) -> SparseCounts:
    moves = map(_moves, counts.axes, axes)
    cells = np.array([move[row] for move, row in zip(moves, counts.cells, strict=True)])
    return SparseCounts.of(axes, cells, counts.values)


def widened_counts(counts: Counts, axes: Axes) -> Counts:
    return Counts(
        axes, spread_slots(counts.axes, axes, counts.values.ravel()).reshape(slot_shape(axes))
    )


def spread_slots(old: Axes, new: Axes, array: Array) -> Array:
    """Move an array whose first axis runs over the flattened slots of ``old``."""
    if old == new:
        return array
    places = np.ravel_multi_index(np.ix_(*map(_moves, old, new)), slot_shape(new)).ravel()
    wider = np.zeros((math.prod(slot_shape(new)), *array.shape[1:]))
    np.add.at(wider, places, array)
    return wider


def _moves(old: DiscreteVariable, new: DiscreteVariable) -> Array:
    """Where each old slot goes. Once "missing" is a state, the missing values' slot joins it."""
    missing_code = new.n_states - (new.missing_is_state and not old.missing_is_state)
    found = [new.find(state) for state in old.states]
    return np.array([*(missing_code if code is None else code for code in found), missing_code])


def default_family(node: Variable, parents: Iterable[Variable], form: str) -> Family:
    """The family in this form, except that a table with a numeric parent becomes a softmax."""
    family = Family(node, tuple(parents), form)
    is_softmax = form == "table" and family.continuous_parents
    return Family(node, family.parents, "softmax") if is_softmax else family

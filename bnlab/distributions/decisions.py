"""The two kinds of node that make a network an influence diagram. Neither is learned from rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from bnlab.data.dataset import Dataset
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, Variable
from bnlab.distributions.base import (
    Columns,
    Distribution,
    check_parents,
    check_table_size,
    context_index,
)
from bnlab.distributions.density import Density
from bnlab.distributions.deterministic import DeterministicNode
from bnlab.distributions.labelled import typed_array
from bnlab.distributions.stored import Stored
from bnlab.distributions.tables import DenseTable
from bnlab.errors import BnlabError
from bnlab.registry import register
from bnlab.statistics.families import Family
from bnlab.types import Array, Record

MAX_OBSERVED = 60  # numpy allows an array 64 axes.
MAX_UTILITY = 1e100
MAX_OUTCOME_CELLS = 4_000_000


def _unlearned(*_: Any, **__: Any) -> NoReturn:
    raise BnlabError("Decisions and utilities are written by hand, not learned from rows.")


@register("decision")
class DecisionNode(DenseTable):
    """Its parents are known when it is made. Edits that need a table take it as made at random."""

    is_chance = False
    check = _unlearned

    @classmethod
    def of(cls, node: Variable, parents: Sequence[Variable]) -> DecisionNode:
        if not isinstance(node, DiscreteVariable):
            raise BnlabError(f"The decision {node.name!r} needs its options, as a list of states.")
        check_parents(family := Family(node, tuple(parents), "decision"))
        shape = [axis.n_states for axis in family.discrete]
        if len(parents) > MAX_OBSERVED or math.prod(shape) > 2**56:
            raise BnlabError(
                f"The decision {node.name!r} has {len(parents)} parents. The limit is "
                f"{MAX_OBSERVED}, with 2^56 configurations."
            )
        return cls(family, np.broadcast_to(1 / node.n_states, shape))

    @classmethod
    def read(cls, family: Family, stored: Stored) -> DecisionNode:
        return cls.of(family.node, family.parents)

    def record(self) -> Record:
        return {}

    def with_parents(
        self, parents: Sequence[Variable], joint: Callable[..., Array]
    ) -> DecisionNode:
        return self.of(self.node, parents)

    def reordered(self, family: Family) -> DecisionNode:
        return self.of(family.node, family.parents)

    def with_states(self, node: DiscreteVariable) -> DecisionNode:
        return self.of(node, self.family.parents)

    def with_parameters(self, values: Any) -> NoReturn:
        self.to_frame()

    def to_frame(self) -> NoReturn:
        raise BnlabError(
            f"{self.name!r} is a decision, so it has no table. Solving gives its policy."
        )

    @property
    def n_parameters(self) -> int:
        return 0


@register("utility")
class UtilityNode(Density):
    """A number for each configuration of its parents. It is never observed, and has no child."""

    is_chance = False
    saved_arrays = ("utilities",)
    check = take_statistic = widened = estimate = _unlearned

    def __init__(self, family: Family, utilities: Array) -> None:
        super().__init__(family)
        self.utilities = utilities

    @classmethod
    def of(cls, name: str, parents: Sequence[Variable], values: Any = None) -> UtilityNode:
        """The values are nested by parent, flat, or labelled. None is zero throughout."""
        check_parents(family := Family(ContinuousVariable(name), tuple(parents), "utility"))
        check_table_size(family, 1)
        axes, what = family.discrete_parents, f"The utilities of {name!r}"
        size = math.prod(axis.n_states for axis in axes)
        if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
            values = values.iloc[:, 0] if axes else values.to_numpy()
        if values is None:
            values = np.zeros(size)
        elif not _is_flat(values, size):
            values = typed_array(values, axes, f"The table of {name!r}")
        utilities = np.array(values, float).ravel()
        if not (np.abs(utilities) <= MAX_UTILITY).all():
            raise BnlabError(f"{what} must be numbers within ±{MAX_UTILITY:g}.")
        return cls(family, utilities)

    @classmethod
    def read(cls, family: Family, stored: Stored) -> UtilityNode:
        return cls.of(family.node.name, family.parents, stored.record["utilities"])

    def check_child(self, child: str) -> NoReturn:
        raise childless(self.name, child)

    def with_parameters(self, values: Any) -> UtilityNode:
        return self.of(self.name, self.family.parents, values)

    def as_outcomes(self) -> Distribution:
        """A deterministic node whose states are the utilities, so that their risk can be seen."""
        values, codes = np.unique(self.utilities + 0.0, return_inverse=True)
        if len(values) * len(codes) > MAX_OUTCOME_CELLS:
            raise BnlabError(f"The utility {self.name!r} has too many values to make states of.")
        states = (int(v) if v.is_integer() and abs(v) < 2**53 else v for v in values.tolist())
        node = DiscreteVariable(self.name, tuple(states))
        return DeterministicNode.of(replace(self.family, node=node, form="deterministic"), codes)

    def add_log_likelihood(self, data: Dataset, rows: slice, total: Array) -> NoReturn:
        raise BnlabError(f"{self.name!r} is a utility, so it cannot be evidence.")

    def sample(self, columns: Columns, size: int, rng: np.random.Generator) -> Array:
        return np.asarray(self.utilities[self.configurations(columns, size)])

    @property
    def n_parameters(self) -> int:
        return self.n_contexts

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({"utility": self.utilities}, context_index(self.axes), copy=True)


def childless(utility: str, child: str) -> BnlabError:
    return BnlabError(
        f"The utility {utility!r} has the child {child!r}, and a utility can have none. Remove "
        "that arc. Several utilities add up by themselves."
    )


def _is_flat(values: Any, size: int) -> bool:
    """Whether it is one number for each configuration, with no labels and no nesting."""
    if isinstance(values, pd.Series | pd.DataFrame):
        return False
    try:
        shape = np.array(values, float).shape
        return shape == (size,) or (shape[-1:] == (1,) and math.prod(shape) == size)
    except (TypeError, ValueError):
        return False

"""A node that its parents fix."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.spelling import find_name
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import Distribution, Parameters, check_table_size
from bnlab.distributions.labelled import state_code, typed_array
from bnlab.distributions.smoothing import Smoothing
from bnlab.distributions.tables import DenseTable
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, listing, warn
from bnlab.registry import register
from bnlab.statistics.families import Family
from bnlab.types import Array


@documented
@dataclass(frozen=True)
class Deterministic:
    """In place of a table: the node's state is a function of its parents' states.

    Parameters
    ----------
    outcome : callable or mapping
        A function, or a mapping from each configuration (a state, or a tuple of states) to the
        node's state. A function whose arguments are named for the parents takes them by name, and
        any other in the order of the parents.

    Examples
    --------
    >>> either = Deterministic(lambda lung, tub: "yes" if "yes" in (lung, tub) else "no")
    """

    outcome: Callable[..., Any] | Mapping[Any, Any]

    def _build(self, node: DiscreteVariable, parents: Sequence[DiscreteVariable]) -> DenseTable:
        family, what = Family(node, tuple(parents), "deterministic"), f"The rule of {node.name!r}"
        check_table_size(family, node.n_states)
        if callable(self.outcome):
            rule = _by_position(self.outcome, family.names[:-1], what)
            configurations = itertools.product(*(parent.states for parent in parents))
            codes = [state_code(node, rule(*states), what) for states in configurations]
            return DeterministicNode.of(family, np.array(codes))
        coded: Any = {given: state_code(node, state, what) for given, state in self.outcome.items()}
        if isinstance(self.outcome, pd.Series):  # Its index may name the parents.
            coded = self.outcome.map(lambda state: state_code(node, state, what))
        return DeterministicNode.of(family, typed_array(coded, parents, what).astype(int))


def _by_position(rule: Callable[..., Any], parents: Sequence[str], what: str) -> Callable[..., Any]:
    """The rule as a function of the parents' states in their order."""
    try:
        arguments = inspect.signature(rule).parameters.values()
    except ValueError:  # Some built-in functions, such as max, name no arguments.
        return rule
    places = {
        argument.name: parents.index(parent)
        for argument in arguments
        if argument.kind in (argument.POSITIONAL_OR_KEYWORD, argument.KEYWORD_ONLY)
        if (parent := find_name(argument.name, parents)) is not None
    }
    others = [argument.kind for argument in arguments if argument.name not in places]
    if len({*places.values()}) == len(parents) or others == [inspect.Parameter.VAR_KEYWORD]:
        names = dict(enumerate(parents)) | {place: name for name, place in places.items()}
        return lambda *states: rule(**dict(zip(names.values(), states, strict=True)))
    if any(places.get(argument.name, place) != place for place, argument in enumerate(arguments)):
        raise BnlabError(
            f"{what} names {listing(places)}, but out of the parents' order, and not the others. "
            f"Name its arguments {listing(parents)}."
        )
    return rule


@register("deterministic")
class DeterministicNode(DenseTable):
    """A table of ones and zeros. Being a definition, it is left alone by EM and by new rows."""

    @classmethod
    def of(cls, family: Family, outcomes: Array, counts: Any = None) -> DeterministicNode:
        """From the code of the node's state in each configuration of its parents."""
        shape = [axis.n_states for axis in family.discrete]
        table = np.arange(shape[-1]) == np.reshape(outcomes, (*shape[:-1], 1))
        return cls(family, table.astype(float), counts)

    @property
    def outcomes(self) -> Array:
        return np.asarray(self.probabilities.argmax(axis=-1).ravel())

    @classmethod
    def check(cls, family: Family, smoothing: Smoothing) -> None:
        if not family.is_dense_table:
            raise BnlabError(f"{family.node.name!r} has too many parents to learn a rule for each.")

    @classmethod
    def estimate(cls, family: Family, counts: Any, smoothing: Smoothing) -> DeterministicNode:
        """Each configuration's commonest state."""
        seen = counts.observed
        if unclear := np.count_nonzero(np.count_nonzero(seen, axis=-1) != 1):
            warn(
                f"For {unclear:,} configuration(s) of its parents, the rows give "
                f"{family.node.name!r} several states or none. Each takes the commonest."
            )
        return cls.of(family, seen.argmax(axis=-1), counts)

    def maximised(self, expected: Any, smoothing: Smoothing) -> DeterministicNode:
        return self

    @property
    def support(self) -> Array:
        return np.zeros(0)

    def log_prior(self, smoothing: Smoothing) -> float:
        return 0.0

    def mapped(self, family: Family, move: Callable[[Array], Array]) -> Any:
        return self._if_certain(super().mapped(family, move))

    def with_states(self, node: DiscreteVariable) -> Distribution:
        return self._if_certain(super().with_states(node))

    def _if_certain(self, table: Distribution) -> Distribution:
        if (table.dense().max(axis=-1) < 1).any():
            return table
        return self.of(replace(table.family, form=self.family.form), table.dense().argmax(-1))

    def parameter_rows(self) -> Parameters | None:
        return None

    @property
    def n_parameters(self) -> int:
        return 0

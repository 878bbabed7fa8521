"""Noisy-OR and noisy-MAX as a modeller writes them, in place of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import numpy as np

from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.labelled import state_code
from bnlab.distributions.noisy import NoisyMaxNode
from bnlab.distributions.noisy_fitting import absent_state
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, listing
from bnlab.statistics.families import Family
from bnlab.types import Array, State


@documented
@dataclass(frozen=True)
class NoisyOr:
    """In place of a table: each cause that is on turns the node on, with its own probability.

    So P(off) = (1 − leak) × the product of (1 − probability) over the causes that are on.

    Parameters
    ----------
    causes : mapping
        By parent: that probability, or one for each of its states that acts.
    leak : float
        The probability with no cause on.
    on : hashable or mapping
        The state that is on, or that of each node. It may be left out where the other state has a
        name such as "no" or "absent".

    Examples
    --------
    >>> fever = NoisyOr({"flu": 0.8, "cold": 0.4}, leak=0.01, on="yes")
    """

    causes: Mapping[Any, Any]
    leak: float = 0.0
    on: Any = None

    def _build(self, node: DiscreteVariable, parents: Sequence[DiscreteVariable]) -> NoisyMaxNode:
        family, what = Family(node, tuple(parents), "noisy-or"), f"The noisy-OR {node.name!r}"
        NoisyMaxNode.check(family, 0)
        on, links = self._on(node, what), []
        for parent, given in zip(parents, _by_parent(self.causes, parents, what), strict=True):
            by_state = (
                given if hasattr(given, "items") else {parent.states[self._on(parent, what)]: given}
            )
            cpt_rows = {state: _off_and_on(chance, what) for state, chance in by_state.items()}
            links.append(_link(parent, cpt_rows, 2, what))
        return NoisyMaxNode(family, np.array([1 - on, on]), links, _off_and_on(self.leak, what))

    def _on(self, variable: DiscreteVariable, what: str) -> int:
        on = _named(self.on).get(variable.name) if hasattr(self.on, "items") else self.on
        if on is not None:
            return state_code(variable, on, what)
        off = absent_state(variable)
        if off is None or variable.n_states != 2:
            raise BnlabError(
                f"{what} needs on= to say which state of {variable.name!r} is on: "
                f"one of {listing(variable.states)}."
            )
        return 1 - off


@documented
@dataclass(frozen=True)
class NoisyMax:
    """In place of a table: each cause alone would give some level, and the highest prevails.

    Parameters
    ----------
    causes : mapping
        ``{parent: {its state: {level: probability}}}``. The lowest level takes what is left over,
        and a parent's state that is left out does nothing.
    leak : mapping
        ``{level: probability}`` with no cause acting.
    order : list
        The node's states, from the lowest level up.

    Examples
    --------
    >>> fever = NoisyMax(
    ...     {"flu": {"yes": {"mild": 0.3, "high": 0.6}}},
    ...     leak={"mild": 0.01},
    ...     order=["none", "mild", "high"],
    ... )
    """

    causes: Mapping[Any, Mapping[State, Mapping[State, float]]]
    leak: Mapping[State, float] | None = None
    _: KW_ONLY
    order: Sequence[State]

    def _build(self, node: DiscreteVariable, parents: Sequence[DiscreteVariable]) -> NoisyMaxNode:
        what = f"The noisy-MAX {node.name!r}"
        order = np.array([state_code(node, state, what) for state in self.order])
        if sorted(order) != list(range(node.n_states)):
            raise BnlabError(f"{what} needs each of {listing(node.states)} once in its order.")

        def cpt_row(given: Any) -> Array:
            chances = np.full(node.n_states, np.nan)
            for state, chance in _entries(given, "{level: probability}", what):
                chances[state_code(node, state, what)] = _probability(chance, what)
            rest = max(1 - np.nansum(chances), 0) * np.eye(1, node.n_states)[0]
            return np.asarray(np.where(np.isnan(chances[order]), rest, chances[order]))

        links = []
        for parent, given in zip(parents, _by_parent(self.causes, parents, what), strict=True):
            entries = _entries(given, "{state of the cause: {level: probability}}", what)
            links.append(
                _link(parent, {s: cpt_row(own) for s, own in entries}, node.n_states, what)
            )
        leak = cpt_row({} if self.leak is None else self.leak)
        return NoisyMaxNode(Family(node, tuple(parents), "noisy-max"), order, links, leak)


def _by_parent(causes: Any, parents: Sequence[DiscreteVariable], what: str) -> list[Any]:
    named = _named(dict(_entries(causes, "{cause: ...}", what)))
    if odd := sorted(set(named).symmetric_difference(parent.name for parent in parents)):
        raise BnlabError(f"{what} and the graph disagree about the cause(s) {listing(odd)}.")
    return [named[parent.name] for parent in parents]


def _link(
    parent: DiscreteVariable, cpt_rows: Mapping[State, Array], n_levels: int, what: str
) -> Array:
    link = np.tile(np.eye(1, n_levels), (parent.n_states, 1))
    for state, cpt_row in cpt_rows.items():
        link[state_code(parent, state, what)] = cpt_row
    return link


def _named(by_node: Any) -> dict[str, Any]:
    return {str(node): value for node, value in by_node.items()}


def _entries(given: Any, form: str, what: str) -> Any:
    if not hasattr(given, "items"):
        raise BnlabError(f"{what} takes {form}; got {given!r}.")
    return given.items()


def _off_and_on(chance: Any, what: str) -> Array:
    return np.array([1 - _probability(chance, what), chance], float)


def _probability(chance: Any, what: str) -> float:
    if not isinstance(chance, Real) or not 0 <= float(chance) <= 1:
        raise BnlabError(f"{what} takes probabilities, from 0 to 1; got {chance!r}.")
    return float(chance)

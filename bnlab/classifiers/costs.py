"""What each error costs, and the decision that costs least."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab.checks import as_number
from bnlab.data.variables import DiscreteVariable, as_state
from bnlab.errors import BnlabError, listing, unknown
from bnlab.kernels.gather import TIE
from bnlab.types import Array, State

Costs = Any  # {true class: {predicted class: cost}}, a DataFrame, a square array, or text.

_ENTRY = re.compile(r"(.+?)=\s*([-+]?(?:[\d.]+(?:e[-+]?\d+)?|nan|inf))\s*(?:[,+]|$)", re.IGNORECASE)


def cost_matrix(costs: Costs, classes: Sequence[State]) -> Array:
    """``[true, predicted]``, in the order of ``classes``. Unless given, an error costs 1.

    ``costs`` maps a true class to the cost of each prediction. It may also be a DataFrame with a
    row for each true class, a square array in the order of ``classes``, or text such as
    ``"bad:good=5,good:bad=1"``.
    """
    variable = DiscreteVariable("class", tuple(map(as_state, classes)))
    matrix, given = 1 - np.eye(variable.n_states), set()
    for true, predicted, cost in _entries(costs, variable):
        cell, number = (_place(variable, true), _place(variable, predicted)), as_number(cost)
        what = f"The cost of predicting {predicted!r} for the class {true!r}"
        if number is None or number < 0:
            raise BnlabError(f"{what} must be a finite number, zero or more; got {cost}.")
        if cell in given:
            raise BnlabError(f"{what} is given twice.")
        matrix[cell] = number
        given.add(cell)
    return matrix


def least_cost(probabilities: Array, matrix: Array, among: Any = True) -> Array:
    """For each row of probabilities, the place of the class of least expected cost.

    A tie goes to the first. ``among`` is a mask of the classes that may be predicted.
    """
    expected = np.where(among, np.einsum("rt,tp->rp", probabilities, matrix), np.inf)
    return np.asarray((expected <= expected.min(axis=1, keepdims=True) * (1 + TIE)).argmax(axis=1))


def _entries(costs: Costs, classes: DiscreteVariable) -> Iterator[tuple[Any, Any, Any]]:
    if isinstance(costs, str):
        yield from _written_entries(costs, classes)
        return
    if isinstance(costs, pd.DataFrame):
        rows = list(costs.iterrows())
    elif isinstance(costs, Mapping):
        rows = list(costs.items())
    elif np.asarray(costs, object).shape == (classes.n_states,) * 2:
        by_true_class = (dict(zip(classes.states, own, strict=True)) for own in costs)
        rows = list(zip(classes.states, by_true_class, strict=True))
    else:
        rows = [(None, None)]
    for true, row in rows:
        if not isinstance(row, Mapping | pd.Series):
            raise BnlabError(
                "Give costs as {true class: {predicted class: cost}}, or as a square table over "
                f"{listing(classes.states)}; got {costs!r:.80}."
            )
        _place(classes, true)
        yield from ((true, predicted, cost) for predicted, cost in row.items())


def _written_entries(text: str, classes: DiscreteVariable) -> Iterator[tuple[str, str, str]]:
    entries = _ENTRY.findall(text)
    if not entries or _ENTRY.sub("", text).strip() or not all(":" in pair for pair, _ in entries):
        raise BnlabError(f"Write costs as TRUE:PREDICTED=COST, such as bad:good=5; got {text!r}.")
    for pair, cost in entries:
        # A class may have a colon of its own, so each colon is tried as the one between the two.
        halves = [(pair[: at.start()], pair[at.end() :]) for at in re.finditer(":", pair)]
        true, predicted = min(halves, key=lambda two: [*map(classes.find, two)].count(None))
        yield true.strip(), predicted.strip(), cost


def _place(classes: DiscreteVariable, label: Any) -> int:
    place = classes.find(label)
    if place is None:
        error = unknown("class in the costs", label, classes.states)
        if classes.states != tuple(range(classes.n_states)):
            raise error
        raise BnlabError(
            f"{error} A wrapper such as VotingClassifier numbers the classes, in sorted order. "
            "Inside one, give the costs as a square array in that order."
        )
    return place

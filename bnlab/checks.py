"""Checks of the values that users pass as options."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from bnlab.errors import BnlabError
from bnlab.types import RandomState


def check_whole(option: str, value: object, least: int, most: int | None = None) -> None:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or not least <= value <= (value if most is None else most):  # type: ignore[operator]
        bounds = f"{least} or more" if most is None else f"from {least} to {most:,}"
        raise BnlabError(f"{option} must be a whole number, {bounds}; got {value!r}.")


def as_number(value: Any) -> float | None:
    """The finite number that a value is or spells."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and "_" not in str(value) else None


def generator(random_state: RandomState) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if isinstance(random_state, Integral) or not (
        random_state is None or isinstance(random_state, np.random.Generator)
    ):
        check_whole("The seed (random_state)", random_state, 0)
    return np.random.default_rng(random_state)


def as_mapping(what: str, given: Any) -> Mapping[str, Any]:
    if given is None or isinstance(given, Mapping):
        return given or {}
    if isinstance(given, pd.Series):
        if given.index.has_duplicates:
            raise BnlabError(f"{what} gives {given.index[given.index.duplicated()][0]!r} twice.")
        return dict(given.items())
    raise BnlabError(f"{what} is given as {{node: value}}, not as a {type(given).__name__}.")


def checked_alpha(alpha: object) -> float:
    if not 0 < (level := as_number(alpha) or 0) < 1:
        raise BnlabError(f"alpha must be between 0 and 1, such as 0.01; got {alpha!r}.")
    return level


def check_amount(what: str, amount: Any) -> None:
    if not isinstance(amount, Real) or not 0 <= float(amount) < math.inf:
        raise BnlabError(f"{what} must be a number, zero or more; got {amount!r}.")

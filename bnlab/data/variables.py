"""What a node stands for: its states, and how a label finds its state, sorts and is saved."""

import datetime
import math
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bnlab.checks import as_number
from bnlab.errors import BnlabError, listing, warn
from bnlab.types import State as State

_PLAIN = (str, int, bool, type(None))
# The types that JSON lacks, by their name in a file: what is written, and what reads it back.
_WRITTEN: dict[str, tuple[type, Callable[[Any], Iterable[Any]], Callable[..., State]]] = {
    "tuple": (tuple, list, lambda *items: items),
    "interval": (pd.Interval, lambda span: (span.left, span.right, span.closed), pd.Interval),
    "period": (pd.Period, lambda period: (str(period), period.freqstr), pd.Period),
    "timestamp": (pd.Timestamp, lambda moment: [moment.isoformat()], pd.Timestamp),
    "duration": (pd.Timedelta, lambda duration: [duration.isoformat()], pd.Timedelta),
    "date": (datetime.date, lambda date: [date.isoformat()], datetime.date.fromisoformat),
    "time": (datetime.time, lambda time: [time.isoformat()], datetime.time.fromisoformat),
    "bytes": (bytes, lambda content: [content.hex()], bytes.fromhex),
    "decimal": (Decimal, lambda number: [str(number)], Decimal),
    "float": (float, lambda number: [str(number)], float),
}

MISSING_STATE = "(missing)"
MAX_STATES = 65_534  # Codes take two bytes at most, and one code means "missing".
_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])[\s_.-]+(?=[^\W_])")


def as_state(value: Any) -> State:
    """A label as it was given, but for numpy's scalars. What cannot be hashed becomes text."""
    if type(value) is str:
        return value
    if isinstance(value, np.datetime64 | datetime.datetime):
        return pd.Timestamp(value)
    if isinstance(value, np.timedelta64 | datetime.timedelta):
        return pd.Timedelta(value)
    if isinstance(value, np.generic):
        return value.item()
    return value if isinstance(value, Hashable) else str(value)


def sorted_states(states: Iterable[State]) -> tuple[State, ...]:
    """Numbers first and words last, each type in its own order if it has one."""

    def group(state: State) -> tuple[bool, str]:
        return isinstance(state, str), "" if isinstance(state, Real) else type(state).__name__

    states = list(states)
    try:
        return tuple(sorted(states, key=lambda state: (group(state), state)))
    except TypeError:
        return tuple(sorted(states, key=lambda state: (group(state), str(state))))


def label_array(labels: Sequence[State]) -> np.ndarray:
    """An array whose items equal the labels, of a plain type if they all share one."""
    if {type(label) for label in labels} in ({bool}, {int}, {float}, {pd.Timestamp}):
        return np.array(pd.Index(labels).to_numpy())
    return np.fromiter(labels, object, len(labels))


def has_record(value: Any) -> bool:
    """Whether `label_record` keeps a value as it is."""
    value = as_state(value) if isinstance(value, Hashable) else value
    return type(value) in _PLAIN or isinstance(value, tuple(kind for kind, *_ in _WRITTEN.values()))


def label_record(label: Any) -> Any:
    """A label as a JSON value: itself, or ``{type: parts}``."""
    label = as_state(label)
    if type(label) in _PLAIN or (type(label) is float and math.isfinite(label)):
        return label
    for name, (kind, parts, _) in _WRITTEN.items():
        if isinstance(label, kind):
            return {name: [label_record(part) for part in parts(label)]}
    warn(f"A file cannot hold a {type(label).__name__}, so {label!r} is saved as text.")
    return str(label)


def read_label(record: Any) -> State:
    """The reverse of `label_record`. A record that is none raises what a wrong entry would."""
    if record is None or isinstance(record, str | int | float):
        return record
    ((name, parts),) = record.items()
    return _WRITTEN[name][2](*map(read_label, parts))


@dataclass(frozen=True)
class DiscreteVariable:
    """A variable with named states.

    With ``cuts`` it takes numbers: state i holds those above cut i - 1 and up to cut i. With
    ``missing_is_state`` an empty cell is its last state. With ``flags`` it has no column of its
    own, and says whether that other column is empty. A number outside ``bounds`` is in no state.
    """

    name: str
    states: tuple[State, ...]
    cuts: tuple[float, ...] | None = None
    missing_is_state: bool = False
    flags: str | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)

    def __post_init__(self) -> None:
        check_state_count(self.name, len(self.states))
        if not self.states or len(set(self.states)) < len(self.states):
            raise BnlabError(
                f"{self.name!r} needs one or more states, all different; "
                f"it has {listing(self.states) or 'none'}."
            )
        if self.cuts is not None:
            rising = all(low < high for low, high in pairwise((-math.inf, *self.cuts, math.inf)))
            if not rising or len(self.cuts) + 1 + self.missing_is_state != len(self.states):
                raise BnlabError(f"The cut points of {self.name!r} do not fit its states.")

    @classmethod
    def binned(cls, name: str, cuts: Iterable[float]) -> "DiscreteVariable":
        cuts = tuple(map(float, cuts))
        return cls(name, _interval_names(cuts), cuts)

    def with_missing_state(self) -> "DiscreteVariable":
        if self.missing_is_state or self.states == (MISSING_STATE,):
            return self
        return replace(self, states=(*self.states, MISSING_STATE), missing_is_state=True)

    @property
    def n_states(self) -> int:
        return len(self.states)

    @property
    def missing_code(self) -> int:
        return len(self.states) - self.missing_is_state

    @cached_property
    def labels(self) -> pd.Index:
        """The states as an index for answers."""
        return pd.Index(self.states, name=self.name, tupleize_cols=False)

    def find(self, value: Any) -> int | None:
        """The state a value names: exactly or, if just one fits, by number or by letter case."""
        exact = self._exact.get(as_state(value))
        if exact is not None:
            return exact
        if self.cuts is not None:
            number = as_number(value)
            is_inside = number is not None and self.bounds[0] <= number <= self.bounds[1]
            return bisect_left(self.cuts, number or 0) if is_inside else None
        fitting = self._loose.get(loose_key(value), [])
        if len(fitting) > 1:
            fitting = [code for code in fitting if str(self.states[code]) == str(value)]
        return fitting[0] if len(fitting) == 1 else None

    @cached_property
    def _exact(self) -> dict[Hashable, int]:
        return {state: code for code, state in enumerate(self.states)}

    @cached_property
    def _loose(self) -> dict[str | float, list[int]]:
        codes: dict[str | float, list[int]] = {}
        for code, state in enumerate(self.states):
            codes.setdefault(loose_key(state), []).append(code)
        return codes


@dataclass(frozen=True)
class ContinuousVariable:
    name: str


@dataclass(frozen=True)
class TextVariable:
    """A bag of words. One made from a matrix of counts has its column numbers as words."""

    name: str
    vocabulary: tuple[str, ...] | range


Variable = DiscreteVariable | ContinuousVariable | TextVariable


def check_state_count(name: str, count: int) -> None:
    if count > MAX_STATES:
        raise BnlabError(
            f"Column {name!r} has {count:,} different values, and the limit is {MAX_STATES:,} "
            "states. If it identifies rows, leave it out; if it is prose, mark it as text."
        )


def loose_key(value: Any) -> str | float:
    """Equal for ``1``, ``1.0`` and ``"1"``, and across case, outer spaces and Unicode forms."""
    number = None if isinstance(value, bool | np.bool_) else as_number(value)
    if number is not None and abs(number) < 2**53:
        return number
    return unicodedata.normalize("NFC", str(value)).strip().casefold()


def name_key(name: Any) -> str | float:
    """Equal for two spellings of one column or node, such as ``Wind Speed`` and ``wind_speed``."""
    key = loose_key(name)
    return _BETWEEN_WORDS.sub(" ", key) if isinstance(key, str) else key


def _interval_names(cuts: tuple[float, ...]) -> tuple[str, ...]:
    if not cuts:
        return ("any",)
    edges = [repr(cut).removesuffix(".0") for cut in cuts]  # A rounded name would be untrue.
    inner = (f"({low}, {high}]" for low, high in pairwise(edges))
    return (f"<= {edges[0]}", *inner, f"> {edges[-1]}")

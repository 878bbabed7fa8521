"""One case, typed as {node: value}."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, combinations, islice
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bnlab.checks import as_mapping, as_number
from bnlab.data.columns import MAX_MAGNITUDE
from bnlab.data.dataset import Dataset, code_type
from bnlab.data.variables import DiscreteVariable, TextVariable, Variable, name_key
from bnlab.data.words import Words
from bnlab.distributions.base import Distribution
from bnlab.distributions.intervals import interval_holding
from bnlab.distributions.tilted import Ranges
from bnlab.elimination.normalising import safe_log
from bnlab.elimination.workspace import TooCostlyError
from bnlab.errors import BnlabError, listing, unknown
from bnlab.statistics.counts import Axes
from bnlab.types import Array

Given = Mapping[str, Any] | None
Targets = str | Iterable[str]

_SEVERAL = (Mapping, pd.Series, list, tuple, set, frozenset, pd.Interval, pd.Index, range)

MOST_TRIES = 20_000


class ImpossibleEvidenceError(BnlabError):
    """The evidence has probability zero.

    Attributes
    ----------
    findings : mapping
        A smallest part of the evidence that clashes. The message says so if, after 20,000 tries, a
        smaller one may remain.
    """

    findings: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class SoftEvidence:
    """How likely a report is under each configuration of some nodes: Pearl's virtual evidence."""

    axes: Axes
    log_values: Array
    ranges: Ranges = field(default_factory=dict)  # The number whose range it stands for, if any.

    @classmethod
    def among(cls, variable: DiscreteVariable, codes: Sequence[int]) -> SoftEvidence:
        """That the node is in one of these states."""
        log_values = np.full(variable.n_states, -math.inf)
        log_values[list(codes)] = 0
        return cls((variable,), log_values)

    @property
    def n_contexts(self) -> int:
        return len(self.log_values)

    def add_log_likelihood(self, data: Dataset, rows: slice, total: Array) -> None:
        total += self.log_values[:, None]


@dataclass(frozen=True, eq=False)
class Case:
    """The evidence of one query: as typed, and split into observations, likelihoods and ranges."""

    given: Mapping[str, Any]
    data: Dataset
    soft: list[SoftEvidence]
    ranges: Ranges
    variables: Mapping[str, Variable]
    log_probability: Callable[[Given], float] | None = None  # Of any evidence, to find a clash by.

    @classmethod
    def of(
        cls,
        variables: Mapping[str, Variable],
        evidence: Given,
        log_probability: Callable[[Given], float] | None = None,
    ) -> Case:
        given = as_mapping("The evidence", evidence)
        hard, soft, ranges = {}, [], {}
        for name, value in given.items():
            if type(value) is str or not isinstance(value, _SEVERAL):
                hard[name] = value
                continue
            variable = find_node(variables, name)
            if not isinstance(variable, DiscreteVariable):
                ranges[variable.name] = _range(variable, value)
            elif isinstance(value, Mapping | pd.Series):
                soft.append(_soft_evidence(variable, value))
            elif isinstance(value, Hashable) and variable.find(value) is not None:
                hard[name] = value
            else:
                soft.append(SoftEvidence.among(variable, _possible_codes(variable, value)))
        for flag in variables.values() if ranges else ():
            if getattr(flag, "flags", None) in ranges:
                hard.setdefault(flag.name, False)
        return cls(given, encode_case(variables, hard), soft, ranges, variables, log_probability)

    @property
    def findings(self) -> dict[str, Any]:
        """The entries that say something, by their nodes' own names."""
        named = {find_node(self.variables, name).name: value for name, value in self.given.items()}
        said = {getattr(v, "flags", None) or name for name, v in self.data.variables.items()}
        return {n: value for n, value in named.items() if n in said or pd.isna(value) is not True}

    def bearing_on(
        self, nodes: Sequence[Distribution], targets: Iterable[str] = ()
    ) -> list[Distribution]:
        """Of nodes given parents first: the evidence, the targets and their ancestors."""
        names = {*targets, *self.data.variables, *self.ranges}
        names.update(axis.name for soft in self.soft for axis in soft.axes)
        for node in reversed(nodes):
            if node.name in names:
                names.update(node.family.names)
        return [node for node in nodes if node.name in names]

    def impossible(self) -> BnlabError:
        findings, log_probability = self.findings, self.log_probability
        if log_probability is None:
            return impossible(findings)
        try:
            names, is_smallest = smallest_clash(
                list(findings),
                lambda some: log_probability({n: findings[n] for n in some}) > -math.inf,
            )
        except TooCostlyError:
            return impossible(findings)
        remark = "" if len(names) == len(findings) else ", whatever the other findings"
        if not is_smallest:
            remark += " (each of these is needed, but a smaller clash may exist)"
        return impossible({name: findings[name] for name in names}, remark)


def find_node(variables: Mapping[str, Variable], name: Any) -> Variable:
    """The node with this name or, if just one fits, with it in another letter case."""
    if str(name) in variables:
        return variables[str(name)]
    fitting = [v for known, v in variables.items() if name_key(known) == name_key(name)]
    if len(fitting) != 1:
        raise unknown("node", name, variables)
    return fitting[0]


def find_nodes(variables: Mapping[str, Variable], names: Targets) -> list[Variable]:
    if isinstance(names, str) or not isinstance(names, Iterable) or _is_name(variables, names):
        return [find_node(variables, names)]
    listed = sorted(names, key=str) if isinstance(names, set | frozenset) else names
    found = [find_node(variables, name) for name in listed]
    if not found or len({variable.name for variable in found}) < len(found):
        named = listing(variable.name for variable in found) or "none"
        raise BnlabError(f"Name one or more nodes, each once; got {named}.")
    return found


def _is_name(variables: Mapping[str, Variable], names: Any) -> bool:
    return isinstance(names, tuple) and str(names) in variables


def find_discrete(
    variables: Mapping[str, Variable], name: Any, advice: str = ""
) -> DiscreteVariable:
    return only_discrete([find_node(variables, name)], advice)[0]


def only_discrete(variables: Iterable[Variable], advice: str = "") -> Axes:
    """``advice`` says what else the caller could do about a numeric node."""
    checked = []
    for variable in variables:
        if isinstance(variable, TextVariable):
            raise BnlabError(
                f"{variable.name!r} is text, not a discrete node, so it has no states."
            )
        if not isinstance(variable, DiscreteVariable):
            raise BnlabError(
                f"{variable.name!r} is not a discrete node, so it has no states. {advice}"
                f"{advice and ' '}To give it states, cut it into bins (numeric='quantile') or "
                "mark it as categorical."
            )
        checked.append(variable)
    return tuple(checked)


def find_state(variable: DiscreteVariable, value: Any) -> int:
    code = variable.find(value)
    if code is None and variable.cuts is None and (number := as_number(value)) is not None:
        code = interval_holding(variable.states, number)
    if code is None:
        raise unknown(f"state of {variable.name!r}", value, variable.states)
    return code


def find_number(variable: Variable, value: Any) -> float:
    number = as_number(value)
    if number is None or abs(number) > MAX_MAGNITUDE:
        raise BnlabError(
            f"{variable.name!r} is numeric, but is given as {value!r}. "
            f"Give a number within ±{MAX_MAGNITUDE:g}."
        )
    return number


def encode_case(variables: Mapping[str, Variable], case: Mapping[str, Any]) -> Dataset:
    """A dataset of one row. Unlike in a table, a name or a state that is unknown is an error."""
    observed: dict[str, Variable] = {}
    codes, numbers, words = [], {}, {}
    for variable, value in _observations(variables, case):
        if variable.name in observed:
            raise BnlabError(f"The evidence gives {variable.name!r} twice.")
        observed[variable.name] = variable
        if isinstance(variable, DiscreteVariable):
            codes.append(find_state(variable, value))
        elif isinstance(variable, TextVariable):
            words[variable.name] = Words.from_texts([value]).spelled_as(variable)
        else:
            numbers[variable.name] = np.array([find_number(variable, value)])
    matrix = np.array(codes, code_type(observed.values())).reshape(-1, 1)
    return Dataset(observed.values(), matrix, numbers, words)


def spelled(findings: Mapping[str, Any]) -> str:
    """Findings as ``smoke=yes, xray=no``."""
    shown = (dict(value) if isinstance(value, pd.Series) else value for value in findings.values())
    return ", ".join(f"{name}={value}" for name, value in zip(findings, shown, strict=True))


def impossible(findings: Mapping[str, Any], remark: str = "") -> BnlabError:
    error = ImpossibleEvidenceError(
        f"The evidence {spelled(findings)} is impossible: the network gives it probability "
        f"zero{remark}. Check it, or fit with smoothing."
    )
    error.findings = findings
    return error


def _observations(
    variables: Mapping[str, Variable], case: Mapping[str, Any]
) -> list[tuple[Variable, Any]]:
    """What the case says. None means unobserved, except where "missing" is itself modelled."""
    said, numeric = [], {}
    for name, value in case.items():
        variable = find_node(variables, name)
        is_empty = not isinstance(value, str) and pd.isna(value) is True
        if not is_empty:
            said.append((variable, value))
        if not isinstance(variable, DiscreteVariable):
            numeric[variable.name] = is_empty
        elif is_empty and variable.missing_is_state:
            said.append((variable, variable.states[-1]))
    for flag in variables.values() if numeric else ():
        if isinstance(flag, DiscreteVariable) and flag.flags in numeric and flag.name not in case:
            said.append((flag, numeric[flag.flags]))
    return said


def _soft_evidence(variable: DiscreteVariable, given: Mapping[Any, Any]) -> SoftEvidence:
    values = np.full(variable.n_states, math.nan)
    for state, value in given.items():
        code, number = find_state(variable, state), as_number(value)
        if number is None or number < 0 or not math.isnan(values[code]):
            raise BnlabError(
                f"Give {variable.name}={state} one likelihood, zero or more; got {value!r}."
            )
        values[code] = number
    if lacking := [variable.states[code] for code in np.flatnonzero(np.isnan(values))]:
        raise BnlabError(
            f"The likelihoods of {variable.name!r} lack {listing(lacking)}. Give every state one."
        )
    return SoftEvidence((variable,), safe_log(values))


def _possible_codes(variable: DiscreteVariable, given: Any) -> list[int]:
    """The states that a collection names, or that lie in a range."""
    if not is_range(given):
        if not len(given):
            raise BnlabError(f"Give {variable.name!r} one or more states.")
        return [find_state(variable, state) for state in given]
    if variable.cuts is None:
        numbers = [as_number(state) for state in variable.states[: variable.missing_code]]
        if None in numbers:
            raise BnlabError(
                f"The states of {variable.name!r} are not numbers, so it has no range. For one of "
                "several states, give a list."
            )
        span = pd.Interval(*_range(variable, given), getattr(given, "closed", "both"))
        return [code for code, number in enumerate(numbers) if number in span]
    edges = np.array([-math.inf, *variable.cuts, math.inf])
    low, high = _range(variable, given)
    least, most = variable.bounds
    ends = [-math.inf if low <= least else low, math.inf if high >= most else high]
    places = [np.flatnonzero(np.isclose(edges, end, 1e-6, 1e-300)) for end in ends]
    if not all(map(len, places)):
        raise BnlabError(
            f"{variable.name!r} is cut into intervals, so a range must end at its cut points: "
            f"{listing(variable.cuts, 20)}."
        )
    return list(range(places[0][0], places[1][0]))


def is_range(value: Any) -> bool:
    """Whether evidence is an interval, or a tuple of two ends that are numbers or None."""
    if not isinstance(value, tuple) or len(value) != 2:
        return isinstance(value, pd.Interval)
    return all(
        end is None or (isinstance(end, Real) and not isinstance(end, bool)) for end in value
    )


def _range(variable: Variable, given: Any) -> tuple[float, float]:
    ends = (given.left, given.right) if isinstance(given, pd.Interval) else given
    if isinstance(ends, tuple) and len(ends) == 2 and not isinstance(variable, TextVariable):
        low, high = (
            far if end is None else end
            for end, far in zip(ends, (-math.inf, math.inf), strict=True)
        )
        if isinstance(low, Real) and isinstance(high, Real) and low < high:
            return float(low), float(high)
    raise BnlabError(
        f"{variable.name!r} is given as {given!r}. Give one value, or for a number a range as the "
        "tuple (low, high), with low below high and None for an open end."
    )


def smallest_clash(
    findings: Sequence[str], is_possible: Callable[[Sequence[str]], bool]
) -> tuple[list[str], bool]:
    """Findings that cannot all hold, of which none can be spared; and whether no set is smaller.

    Every clash holds each finding without which the rest is possible, so the search is over the
    others alone.
    """

    def minimal(names: Sequence[str]) -> list[str]:
        clash = list(names)
        for name in names:
            if not is_possible(rest := [other for other in clash if other != name]):
                clash = rest
        return clash

    best = minimal(findings)
    needed = [name for name in best if is_possible([n for n in findings if n != name])]
    others = [name for name in findings if name not in needed]
    smaller = chain.from_iterable(combinations(others, n) for n in range(len(best) - len(needed)))
    for more in islice(smaller, MOST_TRIES):
        if not is_possible([*needed, *more]):
            return [name for name in findings if name in needed or name in more], True
    return best, next(smaller, None) is None

"""Rows to fit on and rows to be judged on, and what a candidate gives once it is fitted on them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np

from bnlab.classifiers.fitting.hidden import hidden_variable
from bnlab.classifiers.training import Training, class_information
from bnlab.data.dataset import Dataset, code_type
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import Distribution
from bnlab.distributions.smoothing import proportions
from bnlab.distributions.tables import DenseTable
from bnlab.elimination.normalising import log_sum
from bnlab.network.fitting.schema import Schema
from bnlab.statistics.counts import Axes
from bnlab.statistics.cuts import (
    DISTINCT_VALUES,
    FindCuts,
    cuts_from,
    mdl_cuts,
    quantile_cuts,
    roundest,
)
from bnlab.statistics.families import Family
from bnlab.statistics.histogram import Histogram, take_histogram
from bnlab.types import Arc, Array

Prepared = TypeVar("Prepared")

_FEW_COLUMNS, _ROWS_A_COLUMN = 100, 8
_FEW_VALUES, _ROWS_A_VALUE = 4, 25
_LEAST_RANGE = 1e-100  # The square of anything much less is zero.
_FARTHEST = 1e4  # Standard deviations. Anything further is as good as there.

# A fit's scores are divided by one of these, which calibrates it. A tie goes to the earlier.
TEMPERATURES = tuple(2**power for power in (0, 1, 0.5, -0.5, -1, 1.5))


@dataclass(frozen=True, eq=False)
class Fold:
    """Whatever is learned, cut points included, is learned from ``rows``, never from ``held``."""

    whole: Training
    rows: Dataset
    held: Dataset
    cuttable: Collection[str]  # The numeric columns for which the user chose no treatment.
    bins: int
    _prepared: dict[Any, Any] = field(default_factory=dict, init=False)

    @property
    def classes(self) -> DiscreteVariable:
        return self.whole.class_variable

    @property
    def truth(self) -> Array:
        return self.rows.states(self.whole.target).astype(np.intp)

    @property
    def weights(self) -> Array:
        assert self.rows.weights is not None
        return self.rows.weights

    @cached_property
    def class_weights(self) -> Array:
        return np.bincount(self.truth, self.weights, self.classes.n_states)

    @cached_property
    def class_shares(self) -> Array:
        """With half a row more in each class, so that none is impossible."""
        return proportions(self.class_weights + 0.5)

    @cached_property
    def training(self) -> Training:
        """The rows as a graph classifier takes them."""
        variables, forms = self.rows.variables, self.whole.schema.forms
        forms = {name: "table" if name in self.rows.column else forms[name] for name in variables}
        return replace(self.whole, schema=Schema(variables, forms))._part(self.rows)

    def attributes(self, form: str) -> list[str]:
        forms = self.training.schema.forms
        return [name for name in self.training.attributes if forms[name] == form]

    def shared(self, prepare: Callable[[Fold], Prepared]) -> Prepared:
        """``prepare(self)``, computed once for all the candidates that need it."""
        if prepare not in self._prepared:
            self._prepared[prepare] = prepare(self)
        return self._prepared[prepare]  # type: ignore[no-any-return]

    def counted(self, names: Sequence[str]) -> tuple[list[Distribution], Array, Array]:
        """Naive Bayes nodes, and their log likelihood ``[row, class]`` of each part of the rows."""
        if not names:
            fitted, held = (
                np.zeros((p.n_rows, self.classes.n_states)) for p in (self.rows, self.held)
            )
            return [], fitted, held
        star = self.training.augmented(attributes=names)
        (network,), target = self.training.networks([star]), self.whole.target
        log_prior = np.log(np.maximum(network.distributions[target].dense(), 1e-300))
        fitted, held = (
            np.maximum(network.inference.log_joint(part, [target]), -1e30) - log_prior
            for part in (self.rows, self.held)
        )
        nodes = [node for node in network.distributions.values() if node.name != target]
        return nodes, fitted - fitted.max(axis=1)[:, None], held - held.max(axis=1)[:, None]

    def most_informative(self, names: Sequence[str], count: int) -> list[str]:
        """In the table's order, those of some columns that tell most of the class, each alone."""
        if len(names) <= count:
            return list(names)
        discrete = [name for name in names if name in self.rows.column]
        numeric = [name for name in names if name in self.units]
        nats = dict(zip(discrete, class_information(self.training, discrete), strict=True))
        sums = np.zeros((self.classes.n_states, len(numeric)))
        values = np.nan_to_num(self.standardised(self.rows, numeric))
        np.add.at(sums, self.truth, values * self.weights[:, None])
        # Half the between-class share of the variance approximates the mutual information.
        between = (sums**2 / (self.class_weights[:, None] + 1)).sum(axis=0) / self.weights.sum()
        nats |= zip(numeric, between / 2, strict=True)
        best = set(sorted(nats, key=nats.__getitem__, reverse=True)[:count])
        return [name for name in names if name in best]

    def screened(self) -> Fold:
        """The fold with no more columns than its rows can weigh. Text is always kept."""
        names = [*self.attributes("table"), *self.attributes("gaussian")]
        count = max(_FEW_COLUMNS, self.rows.n_rows // _ROWS_A_COLUMN)
        idle = set(names) - set(self.most_informative(names, count))
        return replace(self, rows=self.rows.without(idle), held=self.held.without(idle))

    # The three ways to read numbers.

    @cached_property
    def coarse(self) -> Fold:
        """Numbers cut only where the class changes, as counting needs."""
        return self._cut(self._mdl_cuts)

    @cached_property
    def fine(self) -> Fold:
        """Numbers cut there and at quantiles too, for fits that keep neighbouring bins alike."""
        quantiles = self._cuts(quantile_cuts)
        values, cuts = {h.name: h.centres for h in self._histograms}, {}
        for name, needed in self._mdl_cuts.items():
            cuts[name] = sorted({*needed, *_beside(needed, quantiles[name], values[name])})
        return self._cut(cuts)

    @cached_property
    def uncut(self) -> Fold:
        """Numbers as they are, less those that never vary. One of a few values is no Gaussian."""
        idle = set(self.attributes("gaussian")) - set(self.units)
        most = min(_FEW_VALUES, self.rows.n_rows / _ROWS_A_VALUE)
        few = {h.name: h.centres for h in self._histograms if 1 < len(h.centres) <= most}
        cuts = {n: _in_their_gaps(((v[1:] + v[:-1]) / 2).tolist(), v) for n, v in few.items()}
        view = self._cut({name: cuts[name] for name in cuts if name not in idle})
        return self._with(view.rows.without(idle), view.held.without(idle))

    @cached_property
    def unmarked(self) -> Fold:
        """With every missing value summed out, and none a state."""
        rows, held = (unmarked(part, marks(self.rows)) for part in (self.rows, self.held))
        return replace(self, rows=rows, held=held)

    @cached_property
    def units(self) -> dict[str, tuple[float, float]]:
        """The mean and deviation of each Gaussian column that varies."""
        units = {}
        for name in self.attributes("gaussian"):
            present = ~np.isnan(self.rows.numbers[name])
            values, weights = self.rows.numbers[name][present], self.weights[present]
            if len(values) and np.ptp(values) > _LEAST_RANGE:
                mean = float(np.average(values, weights=weights))
                units[name] = mean, float(np.average((values - mean) ** 2, weights=weights)) ** 0.5
        return units

    def standardised(self, data: Dataset, names: Iterable[str]) -> Array:
        """``[row, column]`` in standard units, with NaN for a missing value."""
        columns = [(data.numbers[n] - self.units[n][0]) / self.units[n][1] for n in names]
        return np.clip(np.reshape(columns, (len(columns), data.n_rows)).T, -_FARTHEST, _FARTHEST)

    @cached_property
    def _histograms(self) -> list[Histogram]:
        names = (name for name in self.rows.numbers if name in self.cuttable)
        return [take_histogram(self.rows, (self.classes,), n, DISTINCT_VALUES) for n in names]

    @cached_property
    def _mdl_cuts(self) -> dict[str, tuple[float, ...]]:
        found = self._cuts(mdl_cuts)
        return {h.name: _in_their_gaps(found[h.name], h.centres) for h in self._histograms}

    def _cuts(self, find: FindCuts) -> dict[str, tuple[float, ...]]:
        return {h.name: cuts_from(h, find, self.bins) for h in self._histograms}

    def _cut(self, cuts: Mapping[str, Iterable[float]]) -> Fold:
        flagged = {variable.flags for variable in self.rows.discrete}
        binned = {name: DiscreteVariable.binned(name, points) for name, points in cuts.items()}
        binned = {n: v.with_missing_state() if n in flagged else v for n, v in binned.items()}
        return self._with(_binned(self.rows, binned), _binned(self.held, binned))

    def _with(self, rows: Dataset, held: Dataset) -> Fold:
        """The fold with other rows, less the discrete attributes that never vary."""
        lowest, highest = rows.codes.min(axis=1), rows.codes.max(axis=1)
        constant = {name for name, place in rows.column.items() if lowest[place] == highest[place]}
        constant -= {self.whole.target}
        return replace(self, rows=rows.without(constant), held=held.without(constant))


def _binned(data: Dataset, binned: Mapping[str, DiscreteVariable]) -> Dataset:
    """The rows with some numbers cut. A state for "missing" takes the place of their flags."""
    data = data.without([v.name for v in data.discrete if v.flags in binned])
    variables = {**data.variables, **binned}
    discrete = [v for v in variables.values() if isinstance(v, DiscreteVariable)]
    codes = np.empty((len(discrete), data.n_rows), code_type(discrete))
    for column, variable in zip(codes, discrete, strict=True):
        if variable.name in binned:
            values = data.numbers[variable.name]
            column[:] = np.searchsorted(variable.cuts or (), values)
            column[np.isnan(values)] = variable.n_states - variable.missing_is_state
        else:
            column[:] = data.states(variable.name)
    numbers = {name: values for name, values in data.numbers.items() if name not in binned}
    return Dataset(variables.values(), codes, numbers, data.words, data.weights)


def marks(data: Dataset) -> list[DiscreteVariable]:
    """The variables that have a state or are a flag for "missing"."""
    return [variable for variable in data.discrete if variable.flags or variable.missing_is_state]


def unmarked(data: Dataset, marked: Sequence[DiscreteVariable]) -> Dataset:
    """The rows without these variables' states and flags for "missing"."""
    data = data.without([variable.name for variable in marked if variable.flags])
    # The code of the last state is that of a missing value, once the state is gone.
    plain = {
        variable.name: replace(variable, states=variable.states[:-1], missing_is_state=False)
        for variable in marked
        if variable.missing_is_state
    }
    variables = (data.variables | plain).values()
    return Dataset(variables, data.codes, data.numbers, data.words, data.weights)


def _in_their_gaps(cuts: Sequence[float], values: Array) -> tuple[float, ...]:
    """Each cut as the roundest number in the middle half of its gap between the rows' values."""
    places = np.searchsorted(values, cuts, "right").clip(1, len(values) - 1)
    gaps = (values[places] - values[places - 1]).tolist()
    return tuple(roundest(cut, gap / 4) for cut, gap in zip(cuts, gaps, strict=True))


def _beside(needed: Sequence[float], quantiles: Sequence[float], values: Array) -> list[float]:
    """Quantiles, each moved a little to a round number, less those that part no new values."""
    gaps = np.diff([values[0], *quantiles, values[-1]]) if len(quantiles) else np.zeros(1)
    moved = map(roundest, quantiles, (np.minimum(gaps[:-1], gaps[1:]) / 4).tolist())
    by_place = {int(values.searchsorted(cut, "right")): cut for cut in (*moved, *needed)}
    return list(by_place.values())


class Fitted(Protocol):
    def held_posteriors(self, temperatures: Sequence[float] = ...) -> Array:
        """``[temperature, row, class]`` for the held rows. By default, the first `TEMPERATURES`."""


@runtime_checkable
class FittedNetwork(Fitted, Protocol):
    def nodes(self, temperature: float) -> list[Distribution]:
        """The network that gives those posteriors."""

    def arc_strengths(self) -> dict[Arc, float]:
        """For each arc between attributes, their mutual information given the class."""


def class_posteriors(log_joint: Array, offsets: Array) -> Array:
    """``[..., row, class]`` from ``log_joint[..., row, group]`` and ``offsets[row, class]``."""
    n_subclasses = log_joint.shape[-1] // offsets.shape[1]
    log_joint = log_joint + offsets.repeat(n_subclasses, axis=1)
    odds = np.exp((log_joint - log_joint.max(axis=-1, keepdims=True)).astype(np.float32))
    by_class = sum(odds[..., first::n_subclasses] for first in range(n_subclasses))
    return np.asarray(by_class / np.sum(by_class, axis=-1, keepdims=True))


def group_priors(fold: Fold, log_prior: Array) -> tuple[Axes, list[Distribution]]:
    """The class and, if there are more groups than classes, a subclass: as variables and nodes."""
    by_group = log_prior.reshape(fold.classes.n_states, -1)
    by_class = log_sum(by_group)
    root = DenseTable(Family(fold.classes, (), "table"), np.exp(by_class - log_sum(by_class)))
    if by_group.shape[1] == 1:
        return (fold.classes,), [root]
    hidden = hidden_variable(fold.whole, by_group.shape[1])
    family = Family(hidden, (fold.classes,), "table")
    return (fold.classes, hidden), [root, DenseTable(family, np.exp(by_group - by_class[:, None]))]

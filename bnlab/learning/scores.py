"""How well a family fits the rows. Logarithms are natural, and higher is better."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from bnlab import registry
from bnlab.checks import as_number
from bnlab.data.dataset import Dataset
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, listing
from bnlab.registry import find, register
from bnlab.statistics.counts import count_tables, group_rows
from bnlab.statistics.extensions import ExtensionCounter, Extensions
from bnlab.statistics.regressions import NO_SPREAD, Fits
from bnlab.types import Array

MAX_FUNCTION_CELLS = 10_000_000

_TINY = 1e-300  # Makes 0 log 0 zero.

# What bnlearn and pgmpy call them. Here the columns' types choose the Gaussian form.
_OTHER_NAMES = {"log-likelihood": "loglik", "bde": "bdeu"} | {
    f"{name}-{kind}": name for name in ("loglik", "aic", "bic") for kind in ("d", "g", "cg")
}


@documented
class Score:
    """A decomposable score for structure learning.

    A subclass that sets a penalty for each parameter (`price`), or a `pseudo_count` for each cell,
    is searched as fast as bnlab's own. With no pseudo-count a family scores its maximised
    log-likelihood, and with one its log marginal likelihood, less the penalty in both cases. To
    score numeric nodes in a way of its own, a subclass writes `numeric_family` or
    `gaussian_families`, and a prior over graphs is its `arc_penalty`. Any other score of discrete
    nodes is simply a function of ``counts[parent configuration, state]``.

    Examples
    --------
    >>> import math, bnlab
    >>> class HannanQuinn(bnlab.Score):
    ...     def price(self, n_rows):
    ...         return math.log(math.log(n_rows))
    >>> len(bnlab.learn_structure(bnlab.load_dataset("iris"), score=HannanQuinn()))
    5
    """

    _registered_as: ClassVar[str] = "score"
    # Whether an arc from a number to a category pays for as many parameters as its reverse has.
    _doubts_softmaxes: ClassVar[bool] = False

    def price(self, n_rows: float) -> float:
        """Give the penalty for one free parameter.

        Parameters
        ----------
        n_rows : float
            The total weight of the rows.

        Returns
        -------
        float
            In nats: 1 for AIC, ½ log(rows) for BIC, and 0 by default.
        """
        return 0.0

    def arc_penalty(self, n_nodes: int) -> float:
        """Give the penalty for each arc, whatever its parameters.

        Parameters
        ----------
        n_nodes : int
            The number of nodes in the graph.

        Returns
        -------
        float
            In nats: the log of the prior odds against an arc, and 0 by default.
        """
        return 0.0

    def pseudo_count(self, n_cells: Array) -> Array:
        """Give the Dirichlet prior's count for each cell of a table.

        Parameters
        ----------
        n_cells : ndarray
            The sizes of some tables.

        Returns
        -------
        ndarray or float
            For each of them: 1 for K2, ``size / n_cells`` for BDeu, and 0 by default.
        """
        return np.zeros_like(n_cells)

    def numeric_family(self, values: Array, inputs: Array, groups: Array, weights: Array) -> float:
        """Score a numeric node, with its own penalty.

        Unless a subclass writes this, a penalised likelihood fits a linear Gaussian in each group,
        and any other score refuses numeric columns.

        Parameters
        ----------
        values : ndarray of shape (rows,)
            The node's values. None is missing.
        inputs : ndarray of shape (rows, numeric parents)
            Those of its numeric parents.
        groups : ndarray of shape (rows,)
            Each row's configuration of the discrete parents, numbered among those that occur.
        weights : ndarray of shape (rows,)
            The rows' weights.

        Returns
        -------
        float
            The family's score. Higher is better.
        """
        raise NotImplementedError

    def gaussian_families(self, scatter: Array, n_rows: float) -> Array:
        """Score many numeric families at once, from their sums of products alone.

        This is far faster than `numeric_family`. A score that writes it takes no categories.

        Parameters
        ----------
        scatter : ndarray of shape (families, parents + 1, parents + 1)
            The sums of products about the means, with the child last.
        n_rows : float
            The total weight of the rows.

        Returns
        -------
        ndarray of shape (families,)
            Each family's score, with its own penalty. Higher is better.
        """
        raise NotImplementedError

    @property
    def _name(self) -> str:
        return registry.title_of(type(self))

    def _pseudo_counts(self, n_cells: Array) -> Array:
        """`pseudo_count`, which may give one number for all sizes."""
        return np.asarray(self.pseudo_count(n_cells) + np.zeros(np.shape(n_cells)))

    @property
    def _is_sum_over_cells(self) -> bool:
        """Whether `price` and `pseudo_count` say all that there is to its discrete families."""
        return type(self)._discrete_families is Score._discrete_families

    @cached_property
    def _has_pseudo_counts(self) -> bool:
        return bool(self._pseudo_counts(np.ones(1)).any())

    @property
    def _has_own_numeric_family(self) -> bool:
        return type(self).numeric_family is not Score.numeric_family or self._takes_only_numbers

    @property
    def _takes_only_numbers(self) -> bool:
        return type(self).gaussian_families is not Score.gaussian_families

    @property
    def _penalises_gaussians(self) -> bool:
        """Whether a numeric family scores its log-likelihood, less a `price` a parameter."""
        return self._is_likelihood

    @property
    def _is_likelihood(self) -> bool:
        """Whether it is a penalised likelihood, which EM can maximise over missing values."""
        return self._is_sum_over_cells and not (
            self._has_pseudo_counts or self._has_own_numeric_family
        )

    def _discrete_families(
        self, counter: ExtensionCounter, child: int, parents: Sequence[int], candidates: Array
    ) -> tuple[float, Array]:
        """A discrete family's score, and the same with each candidate as one more parent."""
        n_contexts, n_states = counter.n_contexts(parents), int(counter.n_states[child])
        penalty = self.price(counter.total_weight) * n_contexts * (n_states - 1)
        scores = np.empty(len(candidates))
        for places, counts in counter.count(child, parents, candidates):
            batch = self._fit(counts, n_contexts, n_states) - counts.widths * penalty
            scores[places] = batch[1:]
        return float(batch[0]), scores

    def _numeric_families(
        self, counter: ExtensionCounter, child: int, parents: Sequence[int], candidates: Array
    ) -> tuple[float, Array]:
        """The same for a numeric child. Nodes are numbered with the discrete ones first."""
        if self._takes_only_numbers:
            scatter, n_rows = counter.regressions.scatter, counter.total_weight
            family = np.array([*parents, child])
            wider = np.column_stack([candidates, np.tile(family, (len(candidates), 1))])
            own, scores = (
                self.gaussian_families(scatter[each[:, :, None], each[:, None]], n_rows)
                for each in (family[None], wider)
            )
            return self._checked(own[0], repr(list(counter.data.numbers)[child])), scores
        if self._has_own_numeric_family:
            return one_by_one(
                partial(self._own_numeric_family, counter, child), parents, candidates
            )
        first, regressions = len(counter.n_states), counter.regressions
        given = tuple(parent for parent in parents if parent < first)
        inputs = [parent - first for parent in parents if parent >= first]
        discrete, numeric = candidates[candidates < first], candidates[candidates >= first] - first
        deviation = regressions.deviations[child - first]
        penalty = self.price(counter.total_weight) * counter.n_contexts(given)

        fits = regressions.with_numeric(child - first, given, inputs, numeric)
        n_inputs = len(inputs) + (np.arange(len(numeric) + 1) > 0)
        scores = gaussian_log_likelihood(fits, n_inputs, deviation)[0]
        scores -= penalty * (n_inputs + 2)
        if not len(discrete):
            return float(scores[0]), scores[1:]
        fits = regressions.with_discrete(child - first, given, inputs, discrete)
        split = gaussian_log_likelihood(fits, len(inputs), deviation)
        split -= penalty * (len(inputs) + 2) * counter.n_states[discrete]
        return float(scores[0]), np.concatenate([split, scores[1:]])

    def _own_numeric_family(
        self, counter: ExtensionCounter, child: int, parents: Sequence[int]
    ) -> float:
        data, first = counter.data, len(counter.n_states)
        names = list(data.numbers)
        values = np.column_stack(
            [data.numbers[names[n - first]] for n in (child, *parents) if n >= first]
        )
        groups = group_rows(data.codes, data.slots, [n for n in parents if n < first])[1]
        value = self.numeric_family(values[:, 0], values[:, 1:], groups, data.row_weights)
        return self._checked(value, repr(names[child - first]))

    def _checked(self, value: Any, family: str, advice: str = "") -> float:
        if np.ndim(value) or (score := as_number(value)) is None:
            raise BnlabError(
                f"The score {self._name!r} must give one finite number, but gave {value!r} for "
                f"{family}.{advice}"
            )
        return score

    def _fit(self, counts: Extensions, n_contexts: float, n_states: int) -> Array:
        if self._has_pseudo_counts:
            priors = self._pseudo_counts(counts.widths * (n_contexts * n_states))
            priors = np.repeat(priors, np.diff(counts.starts, append=counts.cells.shape[1]))
            terms = _log_rising(counts.cells, priors)
            terms -= _log_rising(counts.contexts, priors * n_states)
        else:
            terms = _n_log_n(counts.cells) - _n_log_n(counts.contexts)
        return np.add.reduceat(terms, counts.starts)


class FunctionScore(Score):
    """A function of each family's full table of counts."""

    def __init__(self, function: Callable[[Array], float]) -> None:
        self._function = function

    @property
    def _name(self) -> str:
        return registry.title_of(self._function)

    def _discrete_families(
        self, counter: ExtensionCounter, child: int, parents: Sequence[int], candidates: Array
    ) -> tuple[float, Array]:
        return one_by_one(
            lambda above: self._family(counter.data, [*above, child]), parents, candidates
        )

    def _family(self, data: Dataset, columns: list[int]) -> float:
        names = [data.discrete[column].name for column in columns]
        if (n_cells := math.prod(data.slots[columns].tolist())) > MAX_FUNCTION_CELLS:
            raise BnlabError(
                f"The score {self._name!r} would be given a table of {n_cells:,} cells, for "
                f"{listing(names)}; the limit is {MAX_FUNCTION_CELLS:,}. Set max_parents lower, "
                "or leave out columns with many states."
            )
        counts = count_tables(data, [names])[0].observed
        value = self._function(counts.reshape(-1, counts.shape[-1]))
        family = f"{names[-1]!r} given {listing(names[:-1]) or 'no parent'}"
        return self._checked(value, family, " Its counts may hold zeros, and whole rows of them.")


def one_by_one(
    score: Callable[[Sequence[int]], float], parents: Sequence[int], candidates: Array
) -> tuple[float, Array]:
    own = score(parents)
    return own, np.array([score(sorted((*parents, added))) for added in candidates.tolist()])


def _n_log_n(counts: Array) -> Array:
    terms = counts + _TINY
    np.log(terms, out=terms)
    terms *= counts
    return np.asarray(np.add.reduce(terms))


def _log_rising(counts: Array, priors: Array) -> Array:
    from scipy.special import gammaln

    return np.asarray(np.add.reduce(gammaln(counts + priors) - gammaln(priors)))


ScoreLike = str | Score | type[Score] | Callable[[Array], float]


@register("loglik")
class LogLikelihood(Score):
    """No arc ever lowers it, so a search under it needs a limit on parents."""


@register("aic")
class AIC(Score):
    """The log-likelihood less the number of parameters (Akaike 1974). It aims at prediction."""

    def price(self, n_rows: float) -> float:
        return 1.0


@register("bic")
class BIC(Score):
    """The log-likelihood less ½ log(rows) a parameter (Schwarz 1978). It aims at the true graph."""

    def price(self, n_rows: float) -> float:
        return math.log(max(n_rows, 1)) / 2


@register("k2")
class K2(Score):
    """The marginal likelihood with one pseudo-count a cell (Cooper and Herskovits 1992)."""

    def pseudo_count(self, n_cells: Array) -> Array:
        return np.ones_like(n_cells)


@register("bdeu")
@dataclass
class BDeuScore(Score):
    """The marginal likelihood with pseudo-counts spread evenly over each table (Buntine 1991)."""

    equivalent_sample_size: float = 1.0

    def pseudo_count(self, n_cells: Array) -> Array:
        return self.equivalent_sample_size / n_cells


def make_score(spec: ScoreLike, equivalent_sample_size: float | None = None) -> Score:
    """The score for a name such as ``"bdeu(10)"``, a function, a class or an object."""
    score: object = spec
    size: object = equivalent_sample_size
    if isinstance(spec, str):
        name = spec.strip().lower()
        if written := re.fullmatch(r"bdeu?\s*\((.*)\)", name):
            if size is not None:
                raise BnlabError(f"The equivalent sample size is given twice: {spec!r} and {size}.")
            name, size = "bdeu", written[1]
        score = find("score", _OTHER_NAMES.get(name, name))
    if size is not None:
        if score is not BDeuScore:
            raise BnlabError(f"Only the score 'bdeu' has an equivalent sample size, not {spec!r}.")
        if not 1e-9 <= (number := as_number(size) or 0) <= 1e9:
            raise BnlabError(f"The equivalent sample size must be from 1e-9 to 1e9; got {size!r}.")
        return BDeuScore(number)
    score = score() if isinstance(score, type) else score
    if callable(score):
        return FunctionScore(score)
    if not isinstance(score, Score):
        raise BnlabError(
            "A score is a name such as 'bic', a function of counts[parent configuration, state], "
            f"or a bnlab.Score; got {spec!r}."
        )
    return score


def gaussian_log_likelihood(fits: Fits, n_inputs: Array | int, deviation: float) -> Array:
    """By family, for a child that was divided by ``deviation``, with unbiased variances.

    An exact fit would be infinitely likely, so it gets the least variance that can be told from
    rounding. Where only some groups fit exactly, that is put down to ties, and they get the whole
    column's variance over n². A group with no more rows than coefficients gets that variance whole.
    """
    weight, residual, starts = fits
    freedom = weight - (n_inputs + 1)
    too_few = freedom <= 1e-9
    variance = residual / np.where(too_few, np.inf, freedom)
    has_spread = variance > NO_SPREAD
    is_noisy = np.logical_or.reduceat(has_spread, starts) | (deviation == 0)
    tied = ~has_spread & is_noisy.repeat(np.diff(starts, append=len(weight)), axis=0)
    variance = np.where(tied, np.maximum(weight, 1) ** -2.0, variance)
    variance = np.where(too_few, 1, np.maximum(variance, NO_SPREAD))
    misfit = np.where(too_few, weight, freedom * ~tied)
    log_variance = np.log(variance) + 2 * math.log(deviation or 1)
    return np.add.reduceat(weight * (math.log(math.tau) + log_variance) + misfit, starts) / -2

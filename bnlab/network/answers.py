"""Answers: posteriors as Series, and those that are more than a Series."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from bnlab.distributions.base import context_index
from bnlab.docstrings import documented
from bnlab.elimination.normalising import safe_log
from bnlab.elimination.workspace import MAX_PLAN_BYTES
from bnlab.errors import BnlabError, listing
from bnlab.statistics.counts import Axes
from bnlab.types import Array, State

# The log density and the cdf, each from numbers to ``[component, number]``.
Functions = tuple[Callable[[Array], Array], Callable[[Array], Array]]


@documented
@dataclass(frozen=True, eq=False)
class Mixture:
    """The posterior of a numeric node.

    Parameters
    ----------
    name : str
        The node.
    components : DataFrame
        The columns weight, mean and deviation, with a row for each configuration of the unobserved
        discrete nodes that bear on it. An observed node has a deviation of zero.
    standard_error : float
        At most that of the mean, if the weights are estimates.
    """

    name: str
    components: pd.DataFrame
    _functions: Functions | None = None
    standard_error: float = 0.0

    @property
    def mean(self) -> float:
        """The posterior mean."""
        weights, means, _ = self._arrays
        return float(means[0] + weights @ (means - means[0]))

    @property
    def variance(self) -> float:
        """The posterior variance, within the components and between them."""
        weights, means, deviations = self._arrays
        return float(weights @ (deviations**2 + (means - self.mean) ** 2))

    @property
    def deviation(self) -> float:
        """The posterior standard deviation."""
        return math.sqrt(self.variance)

    def pdf(self, x: Any) -> Any:
        """Compute the density, or the probability of a count.

        Parameters
        ----------
        x : float or array-like
            The values.

        Returns
        -------
        float or ndarray
            In the shape of ``x``.
        """
        return self._mixed(self._densities(np.asarray(x, float).ravel()), x)

    def cdf(self, x: Any) -> Any:
        """Compute the probability of a value no greater than ``x``.

        Parameters
        ----------
        x : float or array-like
            The values.

        Returns
        -------
        float or ndarray
            In the shape of ``x``.
        """
        return np.clip(self._mixed(self._cdfs(np.asarray(x, float).ravel()), x), 0, 1)

    def _densities(self, numbers: Array) -> Array:
        """``[component, number]``."""
        return np.asarray(np.exp(self._known_functions[0](numbers)))

    def _cdfs(self, numbers: Array) -> Array:
        return self._known_functions[1](numbers)

    @property
    def _known_functions(self) -> Functions:
        if self._functions is None:
            raise BnlabError(f"Only the mean and deviation of {self.name!r} were estimated.")
        return self._functions

    @staticmethod
    def _pooled(runs: Sequence[Mixture], errors: Array) -> Mixture:
        """The mean of some estimates, with the standard error of its mean."""
        components = pd.concat([run.components for run in runs])
        components["weight"] /= len(runs)
        functions = (
            lambda numbers: safe_log(np.vstack([run._densities(numbers) for run in runs])),
            lambda numbers: np.vstack([run._cdfs(numbers) for run in runs]),
        )
        return Mixture(runs[0].name, components, functions, float(errors[0]))

    def _mixed(self, by_component: Array, x: Any) -> Any:
        return (self._arrays[0] @ by_component).reshape(np.shape(x))[()]

    @property
    def _arrays(self) -> Array:
        return np.asarray(self.components.to_numpy().T)

    def __repr__(self) -> str:
        heading = f"{self.name}: mean {self.mean:.6g}, deviation {self.deviation:.6g}"
        return heading if len(self.components) == 1 else f"{heading}\n{self.components}"


@documented
class GaussianMixture(Mixture):
    """A `Mixture` whose components are Gaussians."""

    def _densities(self, numbers: Array) -> Array:
        _, means, deviations = self._arrays[..., None]
        if not deviations.any():
            raise BnlabError(f"{self.name!r} is observed or set, so it has no density.")
        squares = ((numbers - means) / deviations) ** 2
        return np.asarray(np.exp(-squares / 2) / (deviations * math.sqrt(math.tau)))

    def _cdfs(self, numbers: Array) -> Array:
        from scipy.special import ndtr

        _, means, deviations = self._arrays[..., None]
        return np.asarray(
            ndtr((numbers - means) / deviations) if deviations.any() else numbers >= means
        )


@documented
@dataclass(frozen=True, eq=False)
class JointMixture:
    """The joint posterior of several numeric nodes.

    Parameters
    ----------
    weights : Series
        The probability of each configuration of the unobserved discrete nodes that bear on them.
    means : DataFrame
        A row for each configuration, and a column for each node.
    covariances : ndarray of shape (configurations, nodes, nodes)
        Within each configuration.
    standard_error : Series
        At most that of each `mean`, if the answer is an estimate.
    """

    weights: pd.Series
    means: pd.DataFrame
    covariances: Array
    _density: Callable[[Array], Array]  # From ``[point, node]`` to ``[configuration, point]``.
    standard_error: pd.Series | None = None

    @property
    def mean(self) -> pd.Series:
        """The posterior mean of each node."""
        first = self.means.iloc[0].rename("mean")
        return first + self.weights.to_numpy() @ (self.means - first).to_numpy()

    @property
    def covariance(self) -> pd.DataFrame:
        """The posterior covariances, within the configurations and between them."""
        gaps, names = (self.means - self.mean).to_numpy(), self.means.columns
        each = self.covariances + gaps[:, :, None] * gaps[:, None]
        return pd.DataFrame(np.einsum("c,cij->ij", self.weights.to_numpy(), each), names, names)

    @property
    def deviation(self) -> pd.Series:
        """The posterior standard deviation of each node."""
        return pd.Series(np.sqrt(np.diag(self.covariance)), self.means.columns, name="deviation")

    @property
    def correlation(self) -> pd.DataFrame:
        """The posterior correlations. Those of an observed node are NaN."""
        return self.covariance / np.outer(self.deviation, self.deviation)

    def pdf(self, x: Any) -> Any:
        """Compute the joint density.

        Parameters
        ----------
        x : array-like, mapping or DataFrame
            A value for each node: by name, or in their order along the last axis.

        Returns
        -------
        float or ndarray
            One for each point.
        """
        names = list(self.means.columns)
        if hasattr(x, "keys") and {*names} <= {*x.keys()}:
            x = np.stack(np.broadcast_arrays(*(x[name] for name in names)), axis=-1)
        if hasattr(x, "keys") or np.shape(x)[-1:] != (len(names),):
            raise BnlabError(f"Give each point a value for each of {listing(names)}.")
        by_configuration = self._density(np.asarray(x, float).reshape(-1, len(names)))
        return (self.weights.to_numpy() @ by_configuration).reshape(np.shape(x)[:-1])[()]

    @staticmethod
    def _pooled(runs: Sequence[JointMixture], errors: Array) -> JointMixture:
        """The mean of some estimates, with the standard errors of its means."""
        return JointMixture(
            pd.concat([run.weights for run in runs]) / len(runs),
            pd.concat([run.means for run in runs]),
            np.concatenate([run.covariances for run in runs]),
            lambda points: np.vstack([run._density(points) for run in runs]),
            pd.Series(errors, runs[0].means.columns),
        )

    def __repr__(self) -> str:
        correlations = self.correlation.add_prefix("correlation with ")
        return str(pd.concat([self.mean, self.deviation, correlations], axis=1))


@documented
@dataclass(frozen=True, eq=False)
class Assignment(Mapping[str, State]):
    """The jointly most probable states, as a mapping from each node to its state.

    Parameters
    ----------
    states : dict
        The states by node. Of numeric nodes, they are the posterior's mode.
    log_probability : float
        Of these states together, given the evidence. Of numbers, it is a log density.
    """

    states: dict[str, State]
    log_probability: float

    @property
    def probability(self) -> float:
        """Of these states together, given the evidence."""
        return math.exp(self.log_probability)

    def __getitem__(self, node: str) -> State:
        return self.states[node]

    def __iter__(self) -> Iterator[str]:
        return iter(self.states)

    def __len__(self) -> int:
        return len(self.states)

    def __repr__(self) -> str:
        return f"Assignment({self.states}, probability={self.probability:.6g})"


@documented
@dataclass(frozen=True, eq=False)
class Estimate:
    """A posterior from weighted samples.

    Parameters
    ----------
    posterior : Series
        The probability of each state, or a numeric node's mean and deviation.
    standard_error : Series
        Of each entry of ``posterior``.
    effective_sample_size : float
        How many unweighted samples would be as precise.
    n_samples : int
        How many were drawn.
    """

    posterior: pd.Series
    standard_error: pd.Series
    effective_sample_size: float
    n_samples: int

    @property
    def caption(self) -> str:
        """A sentence on the method and how far to trust it."""
        return (
            f"Likelihood weighting: {self.n_samples:,} samples, "
            f"effective sample size {self.effective_sample_size:,.0f}."
        )

    def __repr__(self) -> str:
        table = pd.DataFrame({"estimate": self.posterior, "standard error": self.standard_error})
        return f"{table}\n{self.caption}"


@documented
@dataclass(frozen=True, eq=False)
class EliminationPlan:
    """How a query would be answered.

    A query too wide even to plan has no steps, and its sizes are the least that it would need.

    Parameters
    ----------
    steps : DataFrame
        A row for each node that is summed out: the nodes of the factor that it leaves, and the
        cells of the product that it is summed out of. A noisy node has a step for each cause.
    largest : int
        The cells of the largest table.
    n_bytes : int
        The memory that the plan needs.
    """

    steps: pd.DataFrame
    largest: int
    n_bytes: int

    @property
    def order(self) -> tuple[str, ...]:
        """The nodes, in the order in which they are summed out."""
        return tuple(self.steps["node"])

    @property
    def cost(self) -> int:
        """The cells of all the products, which is about the number of additions."""
        return sum(map(int, self.steps["cells"])) or (0 if self.fits else self.largest)

    @property
    def fits(self) -> bool:
        """Whether it is within the memory limit."""
        return self.n_bytes <= MAX_PLAN_BYTES

    @property
    def caption(self) -> str:
        """The plan's size in words."""
        if self.steps.empty and not self.fits:
            return (
                f"The query needs a table of at least {self.largest:,} cells, which is past the "
                f"limit of {MAX_PLAN_BYTES:,} bytes."
            )
        return (
            f"{len(self.steps):,} step(s) over {self.cost:,} cells. The largest table has "
            f"{self.largest:,} cells, and the plan needs {self.n_bytes:,} bytes"
            f"{'' if self.fits else f', which is past the limit of {MAX_PLAN_BYTES:,}'}."
        )

    def __repr__(self) -> str:
        shown = self.steps.assign(leaves=self.steps["leaves"].map(", ".join))
        return f"{shown.to_string()}\n{self.caption}" if len(shown) else self.caption


def labelled(axes: Axes, values: Array) -> pd.Series:
    """A flat array of floats as a Series over the configurations of some variables."""
    name = axes[0].name if len(axes) == 1 else ", ".join(axis.name for axis in axes)
    return series_maker()(values, context_index(axes), name)


class _Errors(pd.Series):
    """A Series that can be in ``attrs``, which pandas copies at each step and compares with ==."""

    def __eq__(self, other: object) -> Any:
        return self.equals(other) if isinstance(other, _Errors) else super().__eq__(other)

    def __deepcopy__(self, memo: object = None) -> Any:
        return self

    __hash__ = None  # type: ignore[assignment]


def estimated(answer: pd.Series, errors: Array, method: str) -> pd.Series:
    """Note on a posterior how it was estimated, and how well."""
    answer.attrs.update(
        standard_error=_Errors(errors, answer.index, name=answer.name), method=method
    )
    return answer


def estimated_mixture(answer: Mixture, by_error: Mixture, *, is_known: bool) -> Mixture:
    """Give a mixture the error of its mean, from one whose weights are those weights' errors.

    How the errors go together is not known, so this takes the worst case.
    """
    errors, means, _ = by_error._arrays
    configuration, _ = pd.factorize(by_error.components.index)
    shifts = np.bincount(configuration, errors * (means - answer.mean))
    return replace(answer, standard_error=float(np.abs(shifts).sum()) if is_known else math.nan)


def _checked(values: Array, index: pd.Index, name: str) -> pd.Series:
    return pd.Series(values, index, name=name, copy=False)


@cache
def series_maker() -> Callable[[Array, pd.Index, str], pd.Series]:
    """From floats, an index and a name. It skips pandas' checks, if that gives the same Series."""
    sample = np.ones(1), pd.Index(["state"]), "node"
    expected = _checked(*sample)
    try:
        manager, block = type(expected._mgr), type(expected._mgr.blocks[0])
        places = type(expected._mgr.blocks[0].mgr_locs)
        placed = cache(lambda length: places(slice(0, length)))

        def unchecked(values: Array, index: pd.Index, name: str) -> pd.Series:
            series = pd.Series._from_mgr(manager(block(values, placed(len(values)), 1), index), [])
            object.__setattr__(series, "_name", name)
            return series

        made = unchecked(*sample)
        return unchecked if made.equals(expected) and made.name == expected.name else _checked
    except (AttributeError, TypeError):
        return _checked

"""Clustering: naive Bayes with a class that nobody has observed."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import field
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin

from bnlab.checks import check_whole, generator
from bnlab.classifiers.estimator import TableEstimator
from bnlab.classifiers.explaining.summary import Summary
from bnlab.data.columns import ColumnChoice, as_table, is_dask, is_sparse
from bnlab.data.dataset import Dataset, merged_rows
from bnlab.data.encoding import by_chunk
from bnlab.data.header import Header
from bnlab.data.labelled import free_name
from bnlab.data.table import Table
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, TextVariable
from bnlab.distributions.base import Distribution
from bnlab.distributions.smoothing import Smoothing, checked_smoothing
from bnlab.drawable import Drawable
from bnlab.elimination.normalising import normalise, safe_log
from bnlab.errors import BnlabError, warn
from bnlab.network.fit_em import network_of, refuse_parts, warn_if_unfinished
from bnlab.network.fitting.em import EMRun, EMSettings, best_run
from bnlab.network.fitting.schema import (
    ColumnOptions,
    Numeric,
    Schema,
    settle_schema,
    warn_of_codes,
)
from bnlab.network.inference.rows import warn_of_impossible_rows
from bnlab.network.network import Network
from bnlab.types import Array, FilePath, RandomState

MAX_CLUSTERS = 1000

_PATIENCE = 2  # The search for a number of clusters ends this far past the best so far.
_MANY_STATES = 20

_TRAITS = 4
_WORDS = 8
_ABOVE_THE_FLOOR = 1.5
# In nats: a column that differs less from the whole table is not mentioned.
_LEAST_DIVERGENCE = 0.02


class LatentClass(ClusterMixin, Drawable, TableEstimator):
    """Clustering by naive Bayes with a hidden class, fitted by EM.

    Columns may be categories, numbers or text, and may have missing values. They are taken as
    independent within a cluster, so correlated columns bring extra clusters. Variances have a
    floor, so that no cluster shrinks round one row or one repeated value.

    Parameters
    ----------
    n_clusters : int
        How many clusters. By default it tries 1, 2 and so on, and stops two past the best BIC.
    max_clusters : int
        The most that are tried.
    smoothing : float, str, MEstimate, BDeu or callable
        As for `BayesClassifier`, but not back-off.
    numeric : str, callable, list or mapping
        As for `BayesClassifier`, but not "kernel" or "mdl".
    text_model : {"multinomial", "bernoulli"}
        The model of a text column: word counts, or the presence of words.

    Attributes
    ----------
    labels_ : ndarray
        Each row's cluster. Cluster 0 is the largest.
    n_clusters_ : int
        How many there are.
    weights_ : ndarray
        Their shares of the rows.
    profiles_ : DataFrame
        Each column's distribution in each cluster.
    bic_ : Series
        The score of each number of clusters that was tried. Higher is better.
    network_ : Network
        The model, in which the node ``target_`` is the cluster.

    Examples
    --------
    >>> from bnlab import load_dataset
    >>> LatentClass(3).fit(load_dataset("iris").iloc[:, :4]).n_clusters_
    3
    """

    n_clusters: int | None = field(default=None, kw_only=False)
    max_clusters: int = 10
    restarts: int = 10
    max_iter: int = 500
    tol: float = 1e-6
    smoothing: Smoothing | str = 1.0
    numeric: Numeric = "gaussian"
    bins: int = 10
    missing: str = "skip"
    categorical: ColumnChoice = None
    text: ColumnChoice = None
    text_model: str = "multinomial"
    random_state: RandomState = 0

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : DataFrame or array
            The rows.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted model.
        """
        settings = EMSettings(
            checked_smoothing(self.smoothing), self.restarts, self.max_iter, self.tol
        )
        options = ColumnOptions(self.numeric, self.bins, self.missing, self.text_model)
        refuse_parts(X)
        if is_sparse(X):
            raise BnlabError("LatentClass takes no sparse matrix. Pass the texts as a text column.")
        X = as_table(X)
        header = Header.of(X)
        table = Table.of(X, categorical=self.categorical, text=self.text, weights=sample_weight)
        header.require_columns(table.n_rows)
        schema = settle_schema(table, table.survey(), options)
        data = table.encoded(schema.variables.values())
        warn_of_codes(table, schema, self.numeric)
        _warn_of_identifiers(data)
        target = free_name("cluster", [*schema.variables, *header.names])
        best, scores = self._search(data, schema, target, settings)
        warn_if_unfinished(best)

        self.target_ = target
        self._adopt_columns(header, schema.variables)
        self.network_ = _largest_first(network_of(best, [target, *schema.variables]), target)
        self.networks_ = (self.network_,)
        self.weights_ = self.network_.table(target).to_numpy()[0]
        self.n_clusters_, self.n_iter_ = len(self.weights_), len(best.objectives) - 1
        self.log_likelihood_, self.converged_ = float(best.log_likelihoods[-1]), best.converged
        self.bic_ = pd.Series(scores, name="BIC").rename_axis("clusters")
        self.profiles_ = profile_table(self._columns(), self.weights_)
        self.labels_ = self.predict(X)
        return self

    def predict_proba(self, X: Any) -> Any:
        """Compute each row's posterior over the clusters.

        Returns
        -------
        ndarray of shape (rows, clusters)
            It is lazy for a Dask DataFrame.
        """
        if is_dask(X):
            return self._lazily(X, "predict_proba", range(self._fitted().n_clusters_), float)
        posterior = self._log_joint(X, by_cluster=True)
        if len(impossible := normalise(posterior)):
            posterior[impossible] = self.weights_
            warn_of_impossible_rows(impossible.tolist())
        return posterior

    def predict(self, X: Any) -> Any:
        """Find each row's most probable cluster.

        Returns
        -------
        ndarray of shape (rows,)
            It is lazy for a Dask DataFrame.
        """
        if is_dask(X):
            return self._lazily(X, "predict", "cluster", int)
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def score_samples(self, X: Any) -> Any:
        """Compute each row's log-likelihood. A low one marks an outlier.

        Returns
        -------
        ndarray of shape (rows,)
            It is lazy for a Dask DataFrame.
        """
        if is_dask(X):
            return self._lazily(X, "score_samples", "log_likelihood", float)
        return self._log_joint(X, by_cluster=False)[:, 0]

    def score(self, X: Any, y: Any = None) -> float:
        """Compute the mean log-likelihood of the rows.

        Parameters
        ----------
        y : None
            Ignored.

        Returns
        -------
        float
            In nats.
        """
        return float(np.asarray(self.score_samples(X)).mean())

    def summary(self) -> Summary:
        """Describe each cluster in words, and then give the profiles and the scores.

        Returns
        -------
        Summary
            Print it, or read its ``tables``.
        """
        lines = describe_clusters(self._fitted()._columns(), self.weights_)
        heading = (
            f"{self.n_clusters_} cluster(s){', chosen by BIC' if len(self.bic_) > 1 else ''}: "
            f"log likelihood {self.log_likelihood_:,.1f}, BIC {self.bic_[self.n_clusters_]:,.1f}."
        )
        tables = {"Profiles": self.profiles_}
        if len(self.bic_) > 1:
            tables["Scores (higher is better)"] = self.bic_.map("{:,.1f}".format).to_frame()
        return Summary([heading, *lines], tables)

    def save(self, path: FilePath) -> None:
        """Write the network, for `Network.load`. Its ``predict_proba`` gives the clusters."""
        self._fitted().network_.save(path)

    def _search(
        self, data: Dataset, schema: Schema, target: str, settings: EMSettings
    ) -> tuple[EMRun, dict[int, float]]:
        rows, fits, scores = merged_rows(data), {}, dict[int, float]()
        for count in self._counts(data):
            cluster = DiscreteVariable(target, tuple(range(count)))
            star = Schema({target: cluster} | schema.variables, {target: "table"} | schema.forms)
            families = [star.family(n, [target] * (n != target)) for n in star.variables]
            fits[count] = run = best_run(rows, families, settings, generator(self.random_state))
            size = sum(node.n_parameters for node in run.nodes)
            scores[count] = run.log_likelihoods[-1] - size * math.log(max(data.total_weight, 2)) / 2
            best = max(scores, key=scores.__getitem__)
            if count - best >= _PATIENCE:
                break
        if self.n_clusters is None and best == self.max_clusters > 1:
            warn(f"BIC was still rising at {best} clusters, the most that were allowed.")
        return fits[best], scores

    def _counts(self, data: Dataset) -> range:
        n_rows = max(data.n_rows, int(data.total_weight))
        if self.n_clusters is None:
            check_whole("max_clusters", self.max_clusters, 1, MAX_CLUSTERS)
            return range(1, min(self.max_clusters, n_rows) + 1)
        check_whole("The number of clusters", self.n_clusters, 1, MAX_CLUSTERS)
        if self.n_clusters > n_rows:
            raise BnlabError(f"{n_rows} sample(s) cannot fill {self.n_clusters} clusters.")
        return range(self.n_clusters, self.n_clusters + 1)

    def _columns(self) -> list[Distribution]:
        return [node for name, node in self.network_.distributions.items() if name != self.target_]

    def _log_joint(self, X: Any, *, by_cluster: bool) -> Array:
        def of_rows(rows: Any) -> Array:
            data = self.encode(rows)
            return self.network_.inference.log_joint(data, [self.target_] if by_cluster else [])

        return by_chunk(of_rows, X)

    def _repr_html_(self) -> str | None:
        return self._repr_svg_()  # In place of scikit-learn's box.


def _largest_first(network: Network, target: str) -> Network:
    order = np.argsort(-network.table(target).to_numpy()[0], kind="stable")
    names = {int(old): new for new, old in enumerate(order)}
    return network.with_states(target, list(names)).renamed(states={target: names})


def _warn_of_identifiers(data: Dataset) -> None:
    for variable in data.discrete:
        if variable.n_states > max(_MANY_STATES, data.n_rows / 2):
            warn(
                f"Column {variable.name!r} has a different value in most rows, which makes BIC "
                "favour few clusters. If it identifies rows, leave it out."
            )


class _Trait(NamedTuple):
    divergence: float
    words: str


def profile_table(columns: list[Distribution], shares: Array) -> pd.DataFrame:
    """A row for each state's probability, mean and deviation; a column a cluster, then all."""
    lines: dict[tuple[str, object], list[float]] = {("(share of rows)", ""): [*shares, 1.0]}
    for node in columns:
        for label, by_cluster, overall in _lines(node, shares):
            lines[node.name, label] = [*by_cluster, overall]
    index = pd.MultiIndex.from_tuples(list(lines), names=["column", "value"])
    return pd.DataFrame(list(lines.values()), index, [*range(len(shares)), "all"])


def describe_clusters(columns: list[Distribution], shares: Array) -> list[str]:
    lines = []
    for cluster, share in enumerate(shares):
        traits = sorted((_trait(node, shares, cluster) for node in columns), key=lambda t: -t[0])
        informative = [
            trait.words for trait in traits[:_TRAITS] if trait.divergence > _LEAST_DIVERGENCE
        ]
        lines += ["", f"Cluster {cluster}: {share:.1%} of the rows"]
        lines += [f"  {words}" for words in informative or ["much like the whole table"]]
    return lines


def _lines(node: Distribution, shares: Array) -> Iterator[tuple[object, Array, float]]:
    variable = node.family.node
    if isinstance(variable, DiscreteVariable):
        yield from zip(variable.states, node.dense().T, shares @ node.dense(), strict=True)
    elif isinstance(variable, ContinuousVariable):
        means, variances, mean, variance = _moments(node, shares)
        yield "mean", means, mean
        yield "deviation", np.sqrt(variances), variance**0.5


def _trait(node: Any, shares: Array, cluster: int) -> _Trait:
    """How far a column in this cluster is from the same column overall, and in what way."""
    variable = node.family.node
    if isinstance(variable, ContinuousVariable):
        means, variances, mean, variance = _moments(node, shares)
        own, ratio = means[cluster], variances[cluster] / variance
        return _Trait(
            ((own - mean) ** 2 / variance + ratio - 1 - np.log(ratio)) / 2,
            f"{node.name} is {_measured(own, variances[cluster])} "
            f"(overall {_measured(mean, variance)})",
        )
    own, usual = node.probabilities[cluster], shares @ node.probabilities
    surprise = own * safe_log(np.divide(own, usual, out=np.ones_like(own), where=own * usual > 0))
    if isinstance(variable, TextVariable):
        # Smoothing gives every word that the cluster never used its least probability.
        typical = np.flatnonzero((surprise > 0) & (own > _ABOVE_THE_FLOOR * own.min()))
        typical = typical[np.argsort(-surprise[typical], kind="stable")[:_WORDS]]
        words = ", ".join(str(variable.vocabulary[at]) for at in typical)
        return _Trait(surprise.sum() * bool(words), f"{node.name} often has {words}")
    code = int(surprise.argmax())
    return _Trait(
        surprise.sum(),
        f"{node.name} is {variable.states[code]} in {own[code]:.0%} (overall {usual[code]:.0%})",
    )


def _moments(node: Distribution, shares: Array) -> tuple[Array, Array, float, float]:
    """The means and variances by cluster, and then over all."""
    means, variances = node.densities[0].moments()
    variances = np.maximum(variances, np.finfo(float).tiny)
    mean = float(shares @ means)
    return means, variances, mean, float(shares @ (variances + (means - mean) ** 2))


def _measured(mean: float, variance: float) -> str:
    """Mean ± deviation, to the deviation's second digit."""
    decimals = max(0, 1 - int(np.floor(np.log10(variance) / 2)))
    return f"{mean:.{decimals}f} ± {variance**0.5:.{decimals}f}"

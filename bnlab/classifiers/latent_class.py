"""Clustering: naive Bayes with a class that nobody has observed."""

from __future__ import annotations

import math
from dataclasses import field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin

from bnlab.classifiers.cluster_profiles import describe_clusters, profile_table
from bnlab.classifiers.estimator import NetworkEstimator
from bnlab.classifiers.summary import Summary
from bnlab.data.columns import ColumnChoice, as_table, is_dask, is_sparse
from bnlab.data.dataset import Dataset
from bnlab.data.encoding import by_chunk
from bnlab.data.header import Header
from bnlab.data.labelled import free_name
from bnlab.data.table import Table
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import Distribution
from bnlab.distributions.smoothing import Smoothing, checked_smoothing
from bnlab.elimination.normalising import normalise
from bnlab.errors import BnlabError, warn
from bnlab.kernels.compiler import Array
from bnlab.network.em import EMResult, refuse_parts
from bnlab.network.em_loop import Settings, best_climb
from bnlab.network.holes import merged_rows
from bnlab.network.network import Network
from bnlab.network.rows import warn_of_impossible_rows
from bnlab.network.sampling import RandomState, generator
from bnlab.network.schema import (
    ColumnOptions,
    Numeric,
    Schema,
    check_whole,
    settle_schema,
    warn_of_codes,
)
from bnlab.output import FilePath

MAX_CLUSTERS = 1000

_PATIENCE = 2  # The search for a number of clusters ends this far past the best so far.
_MANY_STATES = 20


class LatentClass(ClusterMixin, NetworkEstimator):
    """A mixture in which the columns are independent within each cluster, fitted by EM.

    Columns may be categories, numbers or text, and may have holes.

    Parameters
    ----------
    n_clusters
        How many clusters, or None to choose by BIC, from 1 up to ``max_clusters``.
    restarts
        How many starting points are tried for each number of clusters.
    max_iter, tol
        EM stops after this many iterations, or when one gains less than ``tol`` for each row.
    smoothing, numeric, bins, missing, categorical, text, text_model
        As for the classifiers, but without back-off, kernels, MDL or complement weighting.

    Attributes
    ----------
    labels_, n_clusters_, weights_
        Each row's cluster, how many there are, and their shares. Cluster 0 is the largest.
    profiles_
        Each column's distribution in each cluster.
    bic_
        The score of each number of clusters tried. Higher is better.
    network_
        The model, in which the node ``target_`` is the cluster.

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
        """Find the clusters. ``y`` is ignored."""
        settings = Settings(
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
        best.warn_if_unfinished()

        self.target_ = target
        self._adopt_columns(header, schema.variables)
        self.network_ = _largest_first(best.network, target)
        self.networks_ = (self.network_,)
        self.weights_ = self.network_.table(target).to_numpy()[0]
        self.n_clusters_, self.n_iter_ = len(self.weights_), best.n_iter
        self.log_likelihood_, self.converged_ = float(best.log_likelihoods[-1]), best.converged
        self.bic_ = pd.Series(scores, name="BIC").rename_axis("clusters")
        self.profiles_ = profile_table(self._columns(), self.weights_)
        self.labels_ = self.predict(X)
        return self

    def predict_proba(self, X: Any) -> Any:
        """Each row's posterior over the clusters, of shape (rows, clusters)."""
        if is_dask(X):
            return self._lazily(X, "predict_proba", range(self.fitted().n_clusters_), float)
        posterior = self._log_joint(X, by_cluster=True)
        if len(vetoed := normalise(posterior)):
            posterior[vetoed] = self.weights_
            warn_of_impossible_rows(vetoed.tolist())
        return posterior

    def predict(self, X: Any) -> Any:
        """Each row's most probable cluster."""
        if is_dask(X):
            return self._lazily(X, "predict", "cluster", int)
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def score_samples(self, X: Any) -> Any:
        """Each row's log likelihood. A low one marks an outlier."""
        if is_dask(X):
            return self._lazily(X, "score_samples", "log_likelihood", float)
        return self._log_joint(X, by_cluster=False)[:, 0]

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log likelihood of the rows."""
        return float(np.asarray(self.score_samples(X)).mean())

    def summary(self) -> Summary:
        """Each cluster in words, then the profiles and the scores. Print it."""
        lines = describe_clusters(self.fitted()._columns(), self.weights_)
        heading = (
            f"{self.n_clusters_} cluster(s){', chosen by BIC' if len(self.bic_) > 1 else ''}: "
            f"log likelihood {self.log_likelihood_:,.1f}, BIC {self.bic_[self.n_clusters_]:,.1f}."
        )
        tables = {"Profiles": self.profiles_}
        if len(self.bic_) > 1:
            tables["Scores (higher is better)"] = self.bic_.map("{:,.1f}".format).to_frame()
        return Summary([heading, *lines], tables)

    def save(self, path: FilePath) -> None:
        """Write the network, for `Network.load`. Its `predict_proba` gives rows their clusters."""
        self.fitted().network_.save(path)

    def _search(
        self, data: Dataset, schema: Schema, target: str, settings: Settings
    ) -> tuple[EMResult, dict[int, float]]:
        rows, fits, scores = merged_rows(data), {}, dict[int, float]()
        for count in self._counts(data):
            cluster = DiscreteVariable(target, tuple(range(count)))
            star = Schema({target: cluster} | schema.variables, {target: "table"} | schema.forms)
            families = [star.family(n, [target] * (n != target)) for n in star.variables]
            climb = best_climb(rows, families, settings, generator(self.random_state))
            fit = EMResult.of(climb, star.variables)
            fits[count] = replace(fit, network=fit.network.replacing(climb.remembering()))
            penalty = fit.network.n_parameters * math.log(max(data.total_weight, 2)) / 2
            scores[count] = float(fit.log_likelihoods[-1]) - penalty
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

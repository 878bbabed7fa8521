"""The estimator over the pool."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnlab.classifiers.base import BayesClassifier
from bnlab.classifiers.ensemble.explaining import explain_pool, with_training_rows
from bnlab.classifiers.ensemble.record import over_all, pool_record, read_pool
from bnlab.classifiers.ensemble.training import fit_pool
from bnlab.classifiers.explanation import Explanation
from bnlab.classifiers.importance import drawn_rows
from bnlab.classifiers.options import Options
from bnlab.classifiers.summary import Summary
from bnlab.classifiers.training import Training
from bnlab.classifiers.training_set import given_prior
from bnlab.data.columns import chosen_columns
from bnlab.data.dataset import Dataset
from bnlab.data.encoding import column_name
from bnlab.data.variables import TextVariable
from bnlab.distributions.smoothing import checked_smoothing, with_fixed_m
from bnlab.distributions.tables import DenseTable
from bnlab.elimination.normalising import log_sum, safe_log
from bnlab.errors import BnlabError
from bnlab.graph.dag import DAG
from bnlab.kernels.compiler import Array
from bnlab.network.network import Network
from bnlab.network.schema import check_whole
from bnlab.registry import register
from bnlab.statistics.blas import one_blas_thread
from bnlab.statistics.families import Family

MAX_MEMBERS = 1000

_ARCS_SHOWN = 15


@register("ensemble")
class NetworkEnsemble(BayesClassifier):
    """A weighted pool of Bayesian networks, for when accuracy matters most. It needs no tuning.

    The members are random k-dependence networks, tables of the class given the attributes that
    jointly decide it, Gaussian networks, a kernel density, and naive Bayes with and without a
    hidden node. Their weights minimise the log loss on rows that each member has not seen. It
    builds on ESKDB (Zhang, Petitjean and Buntine 2020) and WANBIA (Zaidi and others 2013).

    Parameters
    ----------
    n_members
        How many k-dependence networks to draw, and as many class tables. By default it is 60
        for a small table, and falls to 20 for a large one.
    numeric
        "auto" lets each member cut numeric columns in its own way, and adds Gaussian members.
        The other choices, like the other options, are `BayesClassifier`'s, but for a smoothing
        function, which is refused.
    random_state
        The seed of the draws.

    Examples
    --------
    >>> import bnlab
    >>> wine = bnlab.load_dataset("wine")
    >>> pool = bnlab.NetworkEnsemble(n_members=4).fit(wine, "cultivar")
    >>> len(pool.graphs_), pool.score(wine, wine["cultivar"]) > 0.95
    (4, True)
    """

    n_members: int | None = None
    random_state: Any = 0
    smoothing = "backoff"
    numeric = "auto"
    missing = "category"

    def arithmetic(self, case: Dataset) -> Explanation:
        """Internal: the prior, and the factor by which each attribute moves each class."""
        return explain_pool(self, self._pool, case)

    def typical_rows(self, n_rows: int, rng: np.random.Generator) -> Dataset:
        """Internal: training rows, with numbers at the middles of their bins."""
        pool = self._pool
        prior = DenseTable(Family(pool.target, (), "table"), pool.prior)
        network = over_all(pool.fixed.naive or Network([prior]), self._read)
        return with_training_rows(pool, drawn_rows([network], n_rows, rng), rng)

    def overview(self) -> Summary:
        """Internal: the weights, and the arcs that members draw most often."""
        pool = self.fitted()._pool
        lines = [
            f"{type(self).__name__} for {self.target_}: {len(self.classes_)} classes, "
            f"{len(pool.attributes)} attribute(s) in use.",
            f"It is a weighted pool of {pool.n_networks} networks, not one network.",
            "Its log posterior is the log prior plus the weighted terms below.",
        ]
        tables = {"Weights": self.weights_.to_frame()}
        if arcs := list(self.arc_frequencies_.items())[:_ARCS_SHOWN]:
            index = pd.MultiIndex.from_tuples([arc for arc, _ in arcs], names=["parent", "child"])
            title = "Commonest arcs of the k-dependence networks"
            tables[title] = pd.DataFrame({"share": [share for _, share in arcs]}, index)
        return Summary(lines, tables)

    @property
    def weights_(self) -> pd.Series:
        """The weight of each term of the pool, by its title."""
        pool = self.fitted()._pool
        return pd.Series(pool.weights, pd.Index(pool.term_names, name="term"), name="weight")

    @property
    def graphs_(self) -> tuple[DAG, ...]:
        """The graphs of the k-dependence members. No table is counted for them."""
        return tuple(draw.graph(self.target_) for draw in self.fitted()._pool.discrete.draws)

    @property
    def arc_frequencies_(self) -> dict[tuple[str, str], float]:
        """For each arc between attributes, the share of the k-dependence graphs that have it."""
        draws = self.fitted()._pool.discrete.draws
        counts = Counter(arc for draw in draws for arc in draw.arcs())
        return {arc: count / len(draws) for arc, count in counts.most_common()}

    @cached_property  # type: ignore[misc]
    def networks_(self) -> tuple[Network, ...]:  # type: ignore[override]
        """The k-dependence networks, the class tables, and the rest as in ``weights_``."""
        return tuple(self.fitted()._pool.networks())

    @property
    def network_(self) -> Network:
        """Not there: a pool is no one network."""
        raise AttributeError(f"A {type(self).__name__} has several networks: see networks_.")

    @property
    def unused_attributes_(self) -> tuple[str, ...]:
        """The columns that no member reads."""
        used = {column_name(self._read[name]) for name in self.fitted()._pool.attributes}
        return tuple(name for name in self.header_.names if name not in used)

    @property
    def n_parameters_(self) -> int:
        """An upper bound: a table has at most one line for each training row."""
        return self.fitted()._pool.n_parameters

    def settled_options(self) -> Options:
        if self.n_members is not None:
            check_whole("n_members", self.n_members, 2, MAX_MEMBERS)
        if not isinstance(self.random_state, np.random.RandomState | np.random.Generator | None):
            check_whole("random_state", self.random_state, 0)
        smoothing = with_fixed_m(checked_smoothing(self.smoothing))
        if callable(smoothing):
            raise BnlabError(
                "The ensemble never builds its deep tables, so it has none to give a smoothing "
                "function. Use a number, MEstimate, BDeu or Backoff, or a model such as skdb."
            )
        numeric = {} if self.numeric == "auto" else self.numeric
        return Options.of(self, numeric=numeric, smoothing=smoothing)

    def learn(self, training: Training) -> None:
        data, forms = training.in_memory(type(self).__name__), training.schema.forms
        named = list(data.numbers) if self.numeric != "auto" else []
        if isinstance(self.numeric, Mapping):
            named = chosen_columns(self.numeric, training.survey.variables)
        densities = {
            name: forms[name]
            for name, variable in data.variables.items()
            if isinstance(variable, TextVariable) or (name in data.numbers and name in named)
        }
        seed = np.random.default_rng(self.random_state).integers(2**62)
        with one_blas_thread():
            self._pool = fit_pool(
                data,
                training.target,
                densities,
                n_members=self.n_members,
                smoothing=training.smoothing,
                random=np.random.default_rng(seed),
            )
        self._read = data.variables
        self.__dict__.pop("networks_", None)

    def log_joint(self, data: Dataset, *, proportional: bool = False) -> Array:
        """The log posterior: a pool has no joint distribution."""
        prior = self._pool.prior
        if self.class_prior is not None:
            prior = given_prior(self.class_variable_, self.class_prior)
        with one_blas_thread():
            scores = self._pool.log_likelihood(data) + safe_log(prior)
        return scores if proportional else scores - log_sum(scores)[:, None]

    def holds_rows(self) -> bool:
        """True: its members count their tables from the rows, when they are asked."""
        return True

    def learned(self) -> dict[str, Any]:
        return pool_record(self._pool)

    def saved_networks(self) -> tuple[Network, ...]:
        naive = self._pool.fixed.naive
        return (over_all(naive, self._read),) if naive else ()

    def restore(self, networks: tuple[Network, ...], learned: dict[str, Any]) -> None:
        self._read = {**self.variables_, self.target_: self.class_variable_}
        smoothing = checked_smoothing(self.smoothing)
        self._pool = read_pool(learned, self._read, self.class_variable_, smoothing, networks)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "networks_"}

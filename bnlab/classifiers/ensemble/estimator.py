"""The estimator over the pool."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnlab.checks import check_whole
from bnlab.classifiers.base import BayesClassifier
from bnlab.classifiers.ensemble.pool import Pool
from bnlab.classifiers.ensemble.record import over_all, pool_record, read_pool
from bnlab.classifiers.ensemble.training import fit_pool
from bnlab.classifiers.explaining.contributions import contributing_columns
from bnlab.classifiers.explaining.explanation import Explanation, completed, one_row, shown_value
from bnlab.classifiers.explaining.importance import drawn_rows
from bnlab.classifiers.explaining.shapley import Revealing, random_ranks
from bnlab.classifiers.explaining.summary import Summary, completed_summary
from bnlab.classifiers.options import Options
from bnlab.classifiers.training import Training
from bnlab.data.columns import chosen_columns
from bnlab.data.dataset import Dataset
from bnlab.data.encoding import column_name
from bnlab.data.variables import TextVariable
from bnlab.distributions.smoothing import checked_smoothing, proportions, with_fixed_m
from bnlab.distributions.tables import DenseTable
from bnlab.elimination.normalising import log_sum, safe_log
from bnlab.errors import BnlabError
from bnlab.graph.dag import DAG
from bnlab.kernels.threads import one_blas_thread
from bnlab.network.network import Network
from bnlab.registry import register
from bnlab.statistics.families import Family
from bnlab.types import Array

MAX_MEMBERS = 1000

_ARCS_SHOWN = 15

_MOST_ORDERS = 32
_ROWS_TO_SPEND = 1024


@register("ensemble")
class NetworkEnsemble(BayesClassifier):
    """A weighted pool of Bayesian networks, for when accuracy matters most. It needs no tuning.

    The members are random k-dependence networks, tables of the class given the attributes that
    jointly decide it, Gaussian networks, a kernel density, and naive Bayes with and without a
    hidden node. Their weights minimise the log loss on rows that each member has not seen. It
    builds on ESKDB (Zhang, Petitjean and Buntine 2020) and WANBIA (Zaidi and others 2013).

    Parameters
    ----------
    n_members : int
        How many k-dependence networks to draw, and as many class tables. By default it is 60 for a
        small table, and falls to 20 for a large one.
    numeric : str, callable, list or mapping
        "auto" lets each member cut numeric columns in its own way, and adds Gaussian members. The
        other choices are those of `BayesClassifier`.
    smoothing : float, str, MEstimate, BDeu or Backoff
        As for `BayesClassifier`. The deep tables are never built, so a function is refused, and
        "auto" is back-off with m = 3.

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

    def explain(self, row: Any) -> Explanation:
        """Show the prior, and the factor by which each attribute moves each class."""
        case = one_row(self._fitted(), row)
        return completed(explain_pool(self, self._pool, case), self, case)

    def _typical_rows(self, n_rows: int, rng: np.random.Generator) -> Dataset:
        """Training rows, with numbers at the middles of their bins."""
        pool = self._pool
        prior = DenseTable(Family(pool.target, (), "table"), pool.prior)
        network = over_all(pool.fixed.naive or Network([prior]), self._read)
        return with_training_rows(pool, drawn_rows([network], n_rows, rng), rng)

    def _revealing_orders(self) -> list[list[str]]:
        names, ranks = _drawn_ranks(self)
        by_column = ([names[place] for place in order] for order in ranks.argsort(axis=1))
        nodes = self.variables_.items()
        return [[n for c in order for n, v in nodes if column_name(v) == c] for order in by_column]

    def summary(self) -> Summary:
        """Show the weights, and the arcs that members draw most often."""
        pool = self._fitted()._pool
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
        return completed_summary(self, Summary(lines, tables))

    @property
    def weights_(self) -> pd.Series:
        """The weight of each term of the pool, by its title."""
        pool = self._fitted()._pool
        return pd.Series(pool.weights, pd.Index(pool.term_names, name="term"), name="weight")

    @property
    def graphs_(self) -> tuple[DAG, ...]:
        """The graphs of the k-dependence members. No table is counted for them."""
        return tuple(draw.graph(self.target_) for draw in self._fitted()._pool.discrete.draws)

    @property
    def arc_frequencies_(self) -> dict[tuple[str, str], float]:
        """For each arc between attributes, the share of the k-dependence graphs that have it."""
        draws = self._fitted()._pool.discrete.draws
        counts = Counter(arc for draw in draws for arc in draw.arcs())
        return {arc: count / len(draws) for arc, count in counts.most_common()}

    @cached_property  # type: ignore[misc]
    def networks_(self) -> tuple[Network, ...]:  # type: ignore[override]
        """The k-dependence networks, the class tables, and the rest as in ``weights_``."""
        return tuple(self._fitted()._pool.networks())

    @property
    def network_(self) -> Network:
        """Not there: a pool is no one network."""
        raise AttributeError(f"A {type(self).__name__} has several networks: see networks_.")

    @property
    def unused_attributes_(self) -> tuple[str, ...]:
        """The columns that no member reads."""
        used = {column_name(self._read[name]) for name in self._fitted()._pool.attributes}
        return tuple(name for name in self.header_.names if name not in used)

    @property
    def n_parameters_(self) -> int:
        """An upper bound: a table has at most one row for each training row."""
        return self._fitted()._pool.n_parameters

    def _checked_options(self) -> Options:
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
        data, forms = training.encoded, training.schema.forms
        named = list(data.numbers) if self.numeric != "auto" else []
        if isinstance(self.numeric, Mapping):
            named = chosen_columns(self.numeric, training._survey.variables)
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

    def log_joint(self, rows: Dataset) -> Array:
        """Compute the log posterior, since a pool has no joint distribution."""
        prior = self._pool.prior
        if self.class_prior is not None:
            prior = self._given_prior()
        with one_blas_thread():
            scores = self._pool.log_likelihood(rows) + safe_log(prior)
        return np.asarray(scores - log_sum(scores)[:, None])

    def holds_rows(self) -> bool:
        """Tell that it does: its members count their tables from the rows when they are asked."""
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


def explain_pool(model: BayesClassifier, pool: Pool, case: Dataset) -> Explanation:
    """Reveal the attributes one by one; a factor is the change in the posterior that one makes.

    Attributes that repeat each other would give all the credit to whichever comes first, so the
    log factors are averaged over random orders and their reverses. That estimates their Shapley
    values, and they still add up exactly.
    """
    labels, columns = model.class_variable_.labels, contributing_columns(model)
    names, ranks = _drawn_ranks(model)
    running = Revealing(model, case, names).along(0, ranks)
    before, after = running[:, :-1], running[:, 1:]
    changes = np.subtract(after, before, np.zeros_like(after), where=before > -np.inf)
    changes = np.take_along_axis(changes, ranks[:, :, None], axis=1).mean(axis=0)

    naive = pool.fixed.naive.distributions.values() if pool.fixed.naive else ()
    texts = [node.word_terms(case) for node in naive if node.name in case.words]
    words = [terms * pool.weights[-1] for terms in texts if terms is not None]
    return Explanation(
        model.target_,
        {name: shown_value(case, name) for name in columns},
        pd.Series(running[0, 0], labels, name="prior"),
        pd.DataFrame(changes, names, labels).reindex(columns, fill_value=0.0),
        pd.concat(words) if words else None,
    )


def _drawn_ranks(model: BayesClassifier) -> tuple[list[str], Array]:
    """The columns that are used, and ``[order, column]`` the turn of each."""
    unused = model.unused_attributes_
    names = [name for name in contributing_columns(model) if name not in unused]
    n_orders = int(np.clip(_ROWS_TO_SPEND // (len(names) + 1), 2, _MOST_ORDERS)) // 2 * 2
    return names, random_ranks(n_orders, len(names), np.random.default_rng(0))


def with_training_rows(pool: Pool, drawn: Dataset, rng: np.random.Generator) -> Dataset:
    """Drawn rows, each with the grid's columns taken from a training row of its class."""
    grid, rows = pool.discrete.grid, pool.discrete.rows
    classes, chosen = drawn.states(pool.target.name), np.empty(drawn.n_rows, np.int64)
    for label in np.unique(classes):
        chances = proportions(rows.weights * (rows.classes == label))
        chosen[classes == label] = rng.choice(len(rows), np.sum(classes == label), p=chances)
    codes, numbers = drawn.codes.copy(), dict(drawn.numbers)
    flags = {variable.flags: place for place, variable in enumerate(drawn.discrete)}
    for variable, states in zip(grid.variables, rows.codes[:, chosen], strict=True):
        if variable.name in drawn.column:
            codes[drawn.column[variable.name]] = states
            continue
        cuts = np.array(variable.cuts or [0.0])
        middles = [cuts[0], *(cuts[:-1] / 2 + cuts[1:] / 2), np.nextafter(cuts[-1], np.inf)]
        is_bin = states <= len(variable.cuts or ())
        numbers[variable.name] = np.where(is_bin, np.take(middles, states * is_bin), np.nan)
        if variable.name in flags:
            codes[flags[variable.name]] = ~is_bin
    return Dataset(drawn.variables.values(), codes, numbers, drawn.words)

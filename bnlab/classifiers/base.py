"""What all classifiers share: the steps of a fit, the predictions, and the saved record."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from bnlab.classifiers.costs import Costs, cost_matrix, least_cost
from bnlab.classifiers.estimator import TableEstimator
from bnlab.classifiers.explaining.contributions import contribute, contributing_columns
from bnlab.classifiers.explaining.explanation import (
    Explanation,
    completed,
    explain_case,
    one_row,
    revealing_order,
)
from bnlab.classifiers.explaining.importance import drawn_rows, importances
from bnlab.classifiers.explaining.summary import Summary, completed_summary, summarise
from bnlab.classifiers.options import ClassPrior, Options, is_counted
from bnlab.classifiers.records import read_value, stand_in, value_record, with_columns
from bnlab.classifiers.training import Training, given_prior
from bnlab.data.columns import ColumnChoice, by_row_labels, is_dask
from bnlab.data.dataset import Dataset
from bnlab.data.encoding import by_chunk, column_name
from bnlab.data.header import Header
from bnlab.data.labelled import Labelled, class_column
from bnlab.data.survey import Survey
from bnlab.data.table import TableLike, as_weights
from bnlab.data.variables import DiscreteVariable, Variable, label_array, sorted_states
from bnlab.distributions.smoothing import Smoothing, proportions
from bnlab.distributions.tilted import Integration
from bnlab.drawable import Drawable
from bnlab.elimination.normalising import log_sum, normalise, safe_log, softmax
from bnlab.errors import BnlabError, listing, warn
from bnlab.graph.dag import DAG
from bnlab.kernels.gather import level_ties
from bnlab.network.evidence import encode_case, find_discrete, find_state
from bnlab.network.fitting.schema import Numeric, settle_schema
from bnlab.network.inference.base import checked_logs
from bnlab.network.inference.queries import prior_joint
from bnlab.network.inference.rows import warn_of_impossible_rows
from bnlab.network.network import Network
from bnlab.output import check_no_rows
from bnlab.types import Array, FilePath, Record, State

# The fitted attributes that every record holds, and scikit-learn's own settings.
_SOFTMAX_INTEGRALS = Integration(work=1e6, seed=0)
_RECORDED = {"header_", "variables_", "target_", "class_variable_", "classes_", "_class_order"}
_RECORDED |= {"networks_", "arc_strengths_", "_encoder", "_importances", "_metadata_request"}
_RECORDED |= {"_all_classes", "_keeps_rows", "_class_counts"}


class BayesClassifier(ClassifierMixin, Drawable, TableEstimator, ABC):
    """The base of every classifier that is made of Bayesian networks.

    It is a scikit-learn estimator that needs no encoder or imputer in front. To write your own,
    subclass `GraphClassifier` if it is a choice of graph, or else write the hooks `learn` and
    `log_joint`. An annotated default in the class body is an option.

    Parameters
    ----------
    numeric : str, callable, list or mapping
        How to treat numeric columns. "gaussian" and "kernel" are densities, and "shared-variance"
        is a Gaussian with one variance for all classes. "mdl" cuts a column into intervals where
        the class changes, "quantile" into intervals of equal counts, and "uniform" into intervals
        of equal width. It may also be a registered name, a function ``(values, classes)`` that
        gives cut points, the cut points themselves, or a mapping of these by column.
    class_prior : {"counted", "uniform"} or mapping
        The classes' probabilities: their plain shares of the rows, equal shares, or
        ``{class: probability}``. By default their counts are smoothed, as all others are.
    unseen_classes : {"keep", "drop"}
        A class that is declared, as a category, but that no row has is never predicted. "keep"
        leaves it in ``classes_`` with probability zero. "drop", which scikit-learn's scorers need,
        leaves it out.
    costs : mapping, DataFrame, square array or str
        The cost of each error, as ``{true class: {predicted class: cost}}`` or "bad:good=5". Other
        errors cost 1. `predict` then takes the class of least expected cost, and the probabilities
        stay as they are.

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted. Tables, explanations and the class node have them in this order too.
    networks_ : tuple of Network
        The fitted networks. Where there is just one, it is also ``network_``.
    target_ : str
        The name of the class node.
    variables_ : dict
        The variable of each attribute that the model reads, with its ``states`` and any ``cuts``.
    arc_strengths_ : dict
        For each arc between attributes, their mutual information given the class, in nats.

    Notes
    -----
    A subclass that sets ``weighs_attributes = True`` promises that its `log_joint` is that of its
    network with each attribute's factor raised to the power in ``attribute_weights_``. The explorer
    can follow that one rule, besides the usual.

    Costs may have a row for each true class as a DataFrame, or be a square array in the order of
    ``classes_``. An unknown class, a negative cost or a NaN is refused. scikit-learn's ``Pipeline``
    and ``GridSearchCV`` keep to costs in any form. A ``VotingClassifier`` with hard votes numbers
    the classes in sorted order, so it needs the array. Soft votes, calibration, bagging and
    stacking decide from `predict_proba`, so apply the costs to their probabilities.

    With ``missing="category"``, a Gaussian or kernel column gets a companion node that says whether
    it is empty. A class in which a Gaussian column does not vary takes the other classes' pooled
    variance, divided by its number of rows. Where a Gaussian column has at most 20 whole numbers,
    with five rows or more to each, a warning names ``categorical``.
    """

    _registered_as: ClassVar[str] = "classifier"
    _transient: ClassVar[tuple[str, ...]] = ()  # Fitted attributes that no answer depends on.
    _importances: Array | None = None
    _class_counts: Mapping[State, float] | None = None  # Kept only for a counted prior.
    _keeps_rows = False  # Whether a subclass may have stored training rows. See `holds_rows`.
    weighs_attributes: ClassVar[bool] = False

    smoothing: Smoothing | str = "auto"
    numeric: Numeric = "mdl"
    bins: int = 10
    missing: str = "skip"
    class_prior: ClassPrior = None
    categorical: ColumnChoice = None
    text: ColumnChoice = None
    text_model: str = "multinomial"
    kinds: Mapping[str, str] | None = None
    unseen_classes: str = "keep"
    costs: Costs = None

    if TYPE_CHECKING:
        networks_: tuple[Network, ...] = ()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # An override does not inherit this trait.
        if {"log_joint", "predict_proba"} & vars(cls).keys():
            cls.weighs_attributes = vars(cls).get("weighs_attributes", False)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from labelled rows.

        Classes and weights go by position. A Series that has the row labels of ``X`` in another
        order is refused.

        Parameters
        ----------
        X : DataFrame, array, sparse matrix, Dask DataFrame or Chunks
            The rows. A sparse matrix holds word counts.

        Returns
        -------
        self
            The fitted classifier.

        Notes
        -----
        Classes and states may be of any hashable type, such as intervals, dates or tuples, and come
        back as they went in. For a Series in another order, pass ``y.loc[X.index]`` to go by label,
        or ``y.to_numpy()`` to go by position.

        Weights that total more than 1 are counts; if they leave under half the rows, and fewer than
        50, a warning says so. Weights that total 1 to within 1%, as in boosting, are shares, and
        are scaled to total the number of rows. So are smaller ones, with a warning.
        """
        options, labelled = self._checked_options(), Labelled.of(X, y, sample_weight)
        header = labelled.header()
        target, only = self._columns(labelled, header)
        table = labelled._replace(target=target).table(options.categorical, options.text, only)
        survey = table.survey()
        with self._all_or_nothing():
            self._fit_table(table, survey, header, target, options)
            self._cost_matrix()
        if unseen := self.classes_[~self._has_rows()].tolist():
            warn(
                f"No row has the declared class(es) {listing(unseen)}. They stay in classes_ with "
                "probability zero, which scikit-learn's scorers may refuse. To leave them out, "
                "pass unseen_classes='drop'."
            )
        self._warn_of_idle_fit()
        return self

    def predict(self, X: Any) -> Any:
        """Predict each row's most probable class or, with costs, that of least expected cost.

        Returns
        -------
        ndarray of shape (rows,)
            A tie goes to the first in ``classes_``. It is lazy for a Dask DataFrame.
        """
        if is_dask(X):
            return self._lazily(X, "predict", "prediction", self._fitted().classes_.dtype)
        if (costs := self._fitted()._cost_matrix()) is not None:
            return self.classes_[least_cost(self.predict_proba(X), costs, self._has_rows())]
        return self.classes_[self._class_log_joint(X).argmax(axis=1)]

    def predict_proba(self, X: Any) -> Any:
        """Compute each row's posterior over the classes.

        An absent column or an unseen state is taken as missing, with a warning. A row that every
        class rules out gets the prior, with a warning.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of ``classes_``. It is lazy for a Dask DataFrame.

        Notes
        -----
        Columns of a DataFrame are matched by name, forgiving order, letter case and extras. A near
        miss for an absent column, such as "colds" for "cold", is refused. A lazy answer is that of
        the model as it was when asked, even if it is refitted before ``compute``.
        """
        if is_dask(X):
            return self._lazily(X, "predict_proba", self._fitted().classes_, float)
        posterior = self._class_log_joint(X, check=False)
        if len(impossible := normalise(posterior)):
            posterior[impossible] = np.exp(self._log_prior_for(impossible))
        return posterior

    def predict_log_proba(self, X: Any) -> Any:
        """Compute the logarithm of `predict_proba`, exactly even where that rounds to 0.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of ``classes_``.
        """
        if is_dask(X):
            return self._lazily(X, "predict_log_proba", self._fitted().classes_, float)
        log_joint = self._class_log_joint(X)
        log_joint -= log_joint.max(axis=1, keepdims=True)
        return log_joint - log_sum(log_joint)[:, None]

    def log_odds(self, X: Any, label: Any) -> Any:
        """Compute the log-odds of one class, which ranks even rows whose probabilities round to 1.

        Parameters
        ----------
        label : hashable
            The class.

        Returns
        -------
        ndarray of shape (rows,)
            log P(label) − log P(any other class).
        """
        place = find_state(self._fitted()._all_classes, label)
        if is_dask(X):
            return self._lazily(X, "log_odds", "log_odds", float, label=label)
        log_joint = self._class_log_joint(X)
        return np.asarray(log_joint[:, place] - log_sum(np.delete(log_joint, place, axis=1)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the accuracy on labelled rows.

        Returns
        -------
        float
            The weighted share of the rows whose class is predicted.
        """
        return self._accuracy(self.predict(X), X, y, sample_weight)

    def explain(self, row: Any) -> Explanation:
        """Show the arithmetic of one prediction.

        Parameters
        ----------
        row : mapping, Series or a table of one row
            Its values. A mapping may leave attributes out.

        Returns
        -------
        Explanation
            The prior, a factor for each attribute, and the posterior. Print it.

        Examples
        --------
        >>> import bnlab
        >>> model = bnlab.NaiveBayes().fit(bnlab.load_dataset("weather"), "play")
        >>> model.explain({"outlook": "overcast"}).factors.loc["outlook"].round(3).to_dict()
        {'no': 0.125, 'yes': 0.417}
        """
        case = one_row(self._fitted(), row)
        return completed(explain_case(self, case), self, case)

    def contributions(self, X: Any, label: Any = None, against: Any = None) -> Any:
        """Split each row's move from prior to posterior among its attributes.

        A value is the attribute's weight of evidence, as in ``explain(row).weights_of_evidence()``:
        what it adds to the log-odds of one class against another. A missing attribute adds 0.

        Parameters
        ----------
        label : hashable
            The class. By default it is each row's prediction.
        against : hashable
            The other class. By default it is each row's most probable other class.

        Returns
        -------
        DataFrame
            In nats, with a row for each row and a column for each attribute. A row sums to the
            posterior log-odds less the prior log-odds. It is lazy for a Dask DataFrame.

        Examples
        --------
        >>> import bnlab
        >>> weather = bnlab.load_dataset("weather")
        >>> model = bnlab.NaiveBayes().fit(weather, "play")
        >>> model.contributions(weather, "yes").head(2).round(2)
           outlook  temperature  humidity  windy
        0    -0.69        -0.41     -0.68   0.40
        1    -0.69        -0.41     -0.68  -0.45
        """
        columns = contributing_columns(self._fitted())
        if is_dask(X):
            return self._lazily(X, "contributions", columns, float, label=label, against=against)
        weights = by_chunk(lambda rows: contribute(self, self.encode(rows), label, against), X)
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(weights, index, columns, copy=False)

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of what the columns together tell about the class. They sum to 1.

        It is the column's Shapley value of the mutual information with the class. Two copies of a
        column share its credit, and columns that tell only together both get some. It is estimated
        with a fixed seed on up to 2,048 rows drawn from the model, so it needs no table; on fewer,
        down to 256, where a parent has more than 256 states. For a sparse matrix, it is each word's
        part of what one token tells.
        """
        if self._fitted()._importances is None:
            self._importances = importances(self, self._typical_rows)
        return np.array(self._importances)

    @property
    def network_(self) -> Network:
        """The fitted network, where there is just one."""
        if len(self._fitted().networks_) > 1:
            raise AttributeError(f"This {type(self).__name__} has several networks: see networks_.")
        return self.networks_[0]

    @property
    def n_parameters_(self) -> int:
        """How many numbers were free to vary."""
        nodes = (node for net in self._fitted().networks_ for node in net.distributions.values())
        return sum(node.n_parameters for node in dict.fromkeys(nodes))

    @property
    def arc_frequencies_(self) -> dict[tuple[str, str], float]:
        """For each arc that does not leave the class, the share of the graphs that have it."""
        graphs = [network.dag for network in self._fitted().networks_]
        counts = Counter(arc for dag in graphs for arc in dag.arcs if arc[0] != self.target_)
        return {arc: count / len(graphs) for arc, count in counts.most_common()}

    @property
    def unused_attributes_(self) -> tuple[str, ...]:
        """The columns that cannot change an answer.

        They were left out, have no path to the class, or have no values or only one state, as
        where no cut point was worth making.
        """
        variables = self._fitted().variables_
        linked = variables.keys() if self._has_own_log_joint() else self._linked_to_class()
        connected = (variables[name] for name in variables.keys() & linked)
        used = {column_name(v) for v in connected if getattr(v, "n_states", 2) > 1}
        used.difference_update(self.header_.blank)
        return tuple(name for name in self.header_.names if name not in used)

    def summary(self) -> Summary:
        """Describe the model in words and tables.

        Returns
        -------
        Summary
            Print it, or read its ``tables``.
        """
        return completed_summary(self, summarise(self._fitted()))

    def save(self, path: FilePath, *, include_rows: bool = False) -> None:
        """Write the model as JSON, for `load_classifier`. Its class must be registered.

        Parameters
        ----------
        path : str or path-like
            The file, ending in .json or .json.gz.
        """
        from bnlab.formats.saved import save_classifier

        check_no_rows(self._fitted(), include_rows)
        save_classifier(self, path)

    def to_sql(
        self, table: str | Sequence[str], *, dialect: str = "duckdb", keep: str | Sequence[str] = ()
    ) -> str:
        """Write one SELECT that gives each row's class and probabilities inside a database.

        Cut points, missing values, unseen states and costs are as in `predict`. It takes any model
        that is one network of discrete and Gaussian nodes, and refuses the others.

        Parameters
        ----------
        table : str or sequence of str
            The name of a table or a view, or its parts, as in ``("schema", "table")``. It needs a
            column for each attribute that the model uses.
        dialect : {"duckdb", "postgresql", "sqlite"}
            The database.
        keep : str or sequence of str
            Columns to put in front of the answers, such as an ID.

        Returns
        -------
        str
            A SELECT of ``prediction``, and of a column ``P(class)`` for each class.

        Examples
        --------
        >>> import sqlite3
        >>> import bnlab
        >>> weather, database = bnlab.load_dataset("weather"), sqlite3.connect(":memory:")
        >>> _ = weather.to_sql("days", database)
        >>> query = bnlab.TAN().fit(weather, "play").to_sql("days", dialect="sqlite")
        >>> database.execute(query).fetchone()[0]
        'no'
        >>> database.close()
        """
        from bnlab.formats.sql.query import to_sql

        return to_sql(self._fitted(), table, dialect, keep)

    # The hooks of a subclass.

    def holds_rows(self) -> bool:
        """Tell whether training rows could be read back from the model, once it is fitted.

        By default that is so for kernel densities. To be safe, it is also so for a subclass that
        reads single rows and then stores more than two values for each column or, if it only
        chooses graphs, more than half as many as the table has. One that stores only parameters can
        override this to say no.

        Returns
        -------
        bool
            If True, `save` needs ``include_rows``.
        """
        if hasattr(self, "classes_"):
            return self._keeps_rows or any(net.holds_rows() for net in self.saved_networks())
        return self._checked_options().columns.hold_rows()

    def check_options(self) -> None:
        """Raise a `BnlabError`, before any fit, if one of a subclass's own options is wrong."""

    @abstractmethod
    def learn(self, training: Training) -> None:
        """Fit the model. This hook sets ``networks_``, and whatever else `log_joint` needs.

        Parameters
        ----------
        training : Training
            The rows, with numbers already cut, and the means to count them.
        """

    def log_joint(self, rows: Dataset) -> Array:
        """Compute log P(class, row). Every prediction and explanation derives from this hook.

        By default it is that of the mean of ``networks_``, weighted by ``network_weights_`` if the
        model has those. A subclass's answer may be off by a constant for each row. bnlab applies
        ``class_prior`` and ``costs`` to it; ``smoothing`` is for the subclass to use.

        Parameters
        ----------
        rows : Dataset
            The rows, encoded as the training rows were. Any value may be missing, and any column
            absent.

        Returns
        -------
        ndarray of shape (rows, classes)
            The classes are in the order of ``training.states(training.target)``, which is
            ``class_variable_.states``.
        """
        return self._mean_log_joint(rows, proportional=False)

    def notes(self) -> list[str]:
        """Say what was learned, for `summary`, `explain` and `draw`.

        Returns
        -------
        list of str
            Full sentences.
        """
        is_own = self._has_own_rule() and "networks_" in vars(self)
        return ["Its posteriors follow a rule of its own, not its tables alone."] * is_own

    def learned(self) -> Record:
        """Give what a saved file needs beyond the networks and the options.

        Returns
        -------
        dict
            JSON values. By default they are every attribute that a subclass has added.
        """

        def refuse(value: Any) -> None:
            raise BnlabError(
                f"This {type(self).__name__} holds a {type(value).__name__}, which a file cannot. "
                "Override learned and restore, to turn it into plain values and back."
            )

        # A subclass's own __init__ may hand on shared options without listing them.
        return {
            n: value_record(v, stand_in if n in self._declared else refuse)
            for n, v in self._own_attributes().items()
        }

    def restore(self, networks: tuple[Network, ...], learned: Record) -> None:
        """Take back what was saved. The options, the classes and ``variables_`` are already set.

        Parameters
        ----------
        networks : tuple of Network
            What `saved_networks` gave.
        learned : dict
            What `learned` gave.
        """
        self.networks_ = networks
        if type(self).learned is BayesClassifier.learned:
            plain = (name for name in learned if not callable(getattr(self, name, None)))
            self.__dict__.update({name: read_value(learned[name]) for name in plain})

    def saved_networks(self) -> tuple[Network, ...]:
        """Choose the networks that a file holds, for a model that can rebuild the others.

        Returns
        -------
        tuple of Network
            By default, all of ``networks_``.
        """
        return self.networks_

    # The shared steps.

    def _accuracy(self, predicted: Any, X: Any, y: Any, sample_weight: Any) -> float:
        find = self.class_variable_.find
        y, sample_weight = (X[v] if isinstance(v, str) else v for v in (y, sample_weight))
        if is_dask(X):
            import dask

            predicted, y, sample_weight = dask.compute(predicted, y, sample_weight)
            X = predicted.to_frame()
        truth = class_column(by_row_labels(y, X, "classes"))
        if len(truth) != len(predicted):
            raise BnlabError(f"There are {len(predicted):,} rows but {len(truth):,} class labels.")
        weights = as_weights(by_row_labels(sample_weight, X, "weights"), len(truth))
        known = truth.notna().to_numpy()
        right = [find(a) == find(b) for a, b in zip(truth, predicted, strict=True)]
        return float(np.average(right, weights=known if weights is None else known * weights))

    def _checked_options(self) -> Options:
        """The shared options, checked, as one value."""
        self.check_options()
        return Options.of(self)

    def _typical_rows(self, n_rows: int, rng: np.random.Generator) -> Dataset:
        """Rows such as the model expects to meet."""
        return drawn_rows(self.saved_networks(), n_rows, rng, self._network_shares())

    def _revealing_orders(self) -> list[list[str]]:
        """The orders of the attributes over which an explanation is averaged."""
        return [revealing_order(self)[1]]

    def _columns(self, labelled: Labelled, header: Header) -> tuple[str, Sequence[str] | None]:
        """The class node's name, and the columns to read, or None for all."""
        return labelled.target, None

    def _saved_options(self) -> dict[str, Any]:
        return dict(self.get_params(deep=False))

    def _fit_table(
        self, table: TableLike, survey: Survey, header: Header, target: str, options: Options
    ) -> None:
        declared = options.declared_classes(survey, target)
        survey = survey.with_settled_classes(target)
        schema = settle_schema(table, survey, options.columns, target)
        training = Training(
            schema,
            target,
            options.smoothing,
            options.class_prior,
            table,
            survey,
            type(self).__name__,
        )
        self._settle_prior(training, {})
        self.arc_strengths_: dict[tuple[str, str], float] = {}
        self.learn(training)
        self._check_networks()
        # A rule of its own may use any column, whatever the networks hold.
        nodes = {n: v for network in self.saved_networks() for n, v in network.variables.items()}
        used = schema.variables | nodes
        if nodes and not self._has_own_log_joint():
            used = {name: variable for name, variable in used.items() if name in nodes}
        self._keeps_rows = "encoded" in vars(training) and self._stores_much(training.encoded)
        header = replace(header, blank=tuple(name for name in header.names if name in survey.blank))
        self._adopt(header, target, with_columns(used, header, target), declared)

    def _settle_prior(self, training: Training, earlier: Mapping[State, float]) -> None:
        """Check ``class_prior``, and turn "counted" into shares, with any ``earlier`` counts."""
        self._class_counts = None
        if is_counted(training.class_prior):
            states = training.class_variable.states
            counts = training.counts(training.target) + [earlier.get(s, 0) for s in states]
            self._class_counts = dict(zip(states, counts.tolist(), strict=True))
            training.class_prior = dict(zip(states, proportions(counts).tolist(), strict=True))
        if training.class_prior is not None:
            given_prior(training.class_variable, training.class_prior)

    def _given_prior(self) -> Array:
        """What ``class_prior`` stands for, in the order of the class node's states."""
        if not is_counted(self.class_prior):
            return given_prior(self.class_variable_, self.class_prior)
        return proportions(
            np.array([self._counts_so_far()[s] for s in self.class_variable_.states])
        )

    def _counts_so_far(self) -> Mapping[State, float]:
        if self._class_counts is None:
            raise BnlabError("class_prior='counted' was set after the fit. Fit the model again.")
        return self._class_counts

    def _stores_much(self, rows: Dataset) -> bool:
        """Whether a subclass that has read these rows stores enough to hold some of them."""
        n_values, n_columns = _n_values(self._own_attributes()), len(rows.variables)
        if self._has_own_rule():
            return n_values > 2 * n_columns
        # A choice of graph has no use for rows, but by default all that it stores is saved.
        saves_all = type(self).learned is BayesClassifier.learned
        return saves_all and n_values > max(2, rows.n_rows / 2) * n_columns

    def _check_networks(self) -> None:
        if isinstance(getattr(type(self), "networks_", None), property | cached_property):
            return  # They are built when they are asked for.
        found = getattr(self, "networks_", None)
        if not (
            found and isinstance(found, tuple | list) and all(isinstance(n, Network) for n in found)
        ):
            raise BnlabError(
                f"The learn method of {type(self).__name__} must set networks_ to a tuple of one "
                "or more, as in self.networks_ = training.networks([training.augmented()])."
            )

    def _warn_of_idle_fit(self) -> None:
        if self.header_.names and self.unused_attributes_ == self.header_.names:
            warn(
                f"This {type(self).__name__} has learned nothing from the attributes, and gives "
                "every row the same answer. None has both a use in the graph and two states: for "
                "numbers, try numeric='quantile' or 'gaussian', or more rows."
            )

    def _mean_log_joint(self, rows: Dataset, *, proportional: bool) -> Array:
        first, *others = self.networks_
        inference = first.inference
        if inference._softmaxes:  # Every row must get a class, however many numbers it lacks.
            inference = inference._integrating(_SOFTMAX_INTEGRALS)
        total = inference.log_joint(rows, [self.target_], proportional=proportional and not others)
        if others:
            logs = safe_log(self._network_shares())
            total += logs[0]
            for network, log_weight in zip(others, logs[1:], strict=True):
                own = network.inference.log_joint(rows, [self.target_])
                np.logaddexp(total, np.add(own, log_weight, out=own), out=total)
        if self._exchanges_prior():
            total += self._log_prior_ratio(prior_joint(inference, (self.class_variable_,)))
        return total

    def _log_scores(self, rows: Dataset, *, proportional: bool = True) -> Array:
        """`log_joint`, checked. If ``proportional``, it may lack a constant for each row."""
        if not self._has_own_log_joint():
            return self._mean_log_joint(rows, proportional=proportional)
        scores = self._own_log_joint(rows)
        if self.class_prior is not None:
            # Exchange the rule's own prior for the given one, unless it has already done so.
            own = softmax(self._own_log_joint(encode_case({}, {})))[0]
            if not np.allclose(own, self._given_prior(), 1e-6, 0):
                scores = scores + self._log_prior_ratio(own)
        return scores

    def _own_log_joint(self, rows: Dataset) -> Array:
        shape = rows.n_rows, self.class_variable_.n_states
        return checked_logs(self.log_joint(rows), shape, self) if rows.n_rows else np.empty(shape)

    def _log_prior_ratio(self, learned: Array) -> Array:
        """What a log joint gains when ``class_prior`` takes the place of the ``learned`` prior."""
        return safe_log(self._given_prior() / np.maximum(learned, np.finfo(float).tiny))

    def _has_own_log_joint(self) -> bool:
        return type(self).log_joint is not BayesClassifier.log_joint

    def _has_own_rule(self) -> bool:
        """Whether the class does more than ask its networks."""
        return (
            self._has_own_log_joint()
            or type(self).predict_proba is not BayesClassifier.predict_proba
        )

    def _is_its_network(self) -> bool:
        """Whether ``network_`` alone gives the classifier's posteriors."""
        return not self._has_own_rule() and len(self.networks_) == 1 and not self._exchanges_prior()

    def _own_attributes(self) -> dict[str, Any]:
        """Those that a subclass has added."""
        known = {*_RECORDED, *self._transient, *self.get_params(deep=False)}
        return {name: value for name, value in vars(self).items() if name not in known}

    def _repr_html_(self) -> str | None:
        return self._repr_svg_()  # In place of scikit-learn's box.

    def _cost_matrix(self) -> Array | None:
        """``[true, predicted]`` in the order of ``classes_``, if there are costs."""
        if self.costs is None:
            return None
        return cost_matrix(self.costs, self._all_classes.states)

    def _has_rows(self) -> Array:
        """A mask of the ``classes_`` that had rows, which the class node has."""
        return np.less(self._class_order, self.class_variable_.n_states)

    def _network_shares(self) -> Array:
        """Each network's share of the mean. They are equal, or ``network_weights_``."""
        weights = getattr(self, "network_weights_", np.ones(len(self.saved_networks())))
        return np.asarray(np.divide(weights, np.sum(weights)))

    def _linked_to_class(self) -> set[str]:
        neighbours: dict[str, set[str]] = {}
        for parent, child in {arc for network in self.networks_ for arc in network.dag.arcs}:
            neighbours.setdefault(parent, set()).add(child)
            neighbours.setdefault(child, set()).add(parent)
        found, frontier = set[str](), {self.target_}
        while frontier:
            found |= frontier
            frontier = {far for near in frontier for far in neighbours.get(near, ())} - found
        return found

    def _adopt(
        self,
        header: Header,
        target: str,
        variables: Mapping[str, Variable],
        declared: Iterable[State],
    ) -> None:
        """The ``declared`` classes that had no rows are in ``classes_``, but in no network."""
        self.target_ = target
        self.class_variable_: DiscreteVariable = find_discrete(variables, target)
        codes = {state: code for code, state in enumerate(self.class_variable_.states)}
        labels = sorted_states(dict.fromkeys([*codes, *declared]))
        self._all_classes, self.classes_ = DiscreteVariable(target, labels), label_array(labels)
        self._class_order = [codes.get(label, len(codes)) for label in labels]
        self._importances = None
        for network in vars(self).get("networks_", ()):
            network._reading = header.reading
        self._adopt_columns(header, {n: v for n, v in variables.items() if n != target})

    def _exchanges_prior(self) -> bool:
        # A class with parents has no table of its own to replace, so its marginal is exchanged.
        return self.class_prior is not None and bool(self.networks_[0].dag.parents(self.target_))

    def _class_log_joint(self, X: Any, *, check: bool = True) -> Array:
        """In the order of ``classes_``. With ``check``, an impossible row gets the prior."""

        def of_rows(rows: Any) -> Array:
            return self._by_class(self._log_scores(self.encode(rows)))

        level_ties(log_joint := by_chunk(of_rows, X))
        if check and log_joint.min(initial=0) == -np.inf:
            impossible = np.flatnonzero(log_joint.max(axis=1) == -np.inf)
            if len(impossible):
                log_joint[impossible] = self._log_prior_for(impossible)
        return log_joint

    def _by_class(self, log_joint: Array) -> Array:
        """From the order of the class node's states to that of ``classes_``."""
        if self._class_order == list(range(log_joint.shape[1])):
            return log_joint
        padded = np.column_stack([log_joint, np.full(len(log_joint), -np.inf)])
        return np.take(padded, self._class_order, axis=1)

    def _log_prior_for(self, impossible: Array) -> Array:
        warn_of_impossible_rows(impossible.tolist())
        log_prior = self._by_class(self._log_scores(encode_case({}, {})))[0]
        return np.asarray(log_prior - log_sum(log_prior))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _n_values(stored: Any) -> float:
    """How many plain values something holds. An object of an unknown type may hold any number."""
    if isinstance(stored, Mapping | list | tuple | set | frozenset):
        return sum(map(_n_values, stored.values() if isinstance(stored, Mapping) else stored))
    if stored is None or np.isscalar(stored) or isinstance(stored, DAG | Network):
        return 1
    return float(getattr(stored, "size", np.inf))

"""Classifiers that are a choice of graphs, with tables counted from the rows."""

from __future__ import annotations

import copy
import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import pandas as pd

from bnlab.checks import check_whole
from bnlab.classifiers.base import BayesClassifier
from bnlab.classifiers.fitting.batches import Watch, further_training, read_batch
from bnlab.classifiers.fitting.conditional import fit_conditionally
from bnlab.classifiers.fitting.hidden import MAX_HIDDEN_STATES, fit_with_hidden_node
from bnlab.classifiers.options import Options, is_counted
from bnlab.classifiers.training import Training, arc_strengths
from bnlab.data.columns import as_categories
from bnlab.data.labelled import Labelled
from bnlab.data.survey import Survey
from bnlab.data.table import ROUNDING, Table
from bnlab.distributions.word_model import TEXT_MODELS
from bnlab.errors import BnlabError, listing, unknown, warn
from bnlab.graph.dag import DAG
from bnlab.network.fitting.schema import warn_of_codes
from bnlab.network.network import Network

MAX_HELD_CELLS = 1_000_000

_ROWS_TO_SETTLE = 1000  # Up to this many are held, in case a column of 0 and 1 is one to cut.
_IN_PAIRS = {"table", *TEXT_MODELS}  # The kinds of node that let a graph be renewed from counts.


class GraphClassifier(BayesClassifier):
    """A classifier that is one graph, or the mean of several. A subclass writes `graphs`.

    It then takes missing values, weights and streams, and can be explained and drawn. `register`
    gives it a name for commands, studies and saved files.

    Parameters
    ----------
    parameters : {"counted", "conditional"}
        With "conditional", the counted tables are then moved to predict the class best (Greiner and
        Zhou 2002). It needs the rows in memory. A classifier that has a `log_joint` of its own,
        such as "wanbia", "hnb" or "aodesr", takes neither this nor ``hidden``.
    hidden : int
        The number of states of a hidden node under the class, which is fitted by EM. By default
        there is none.

    Attributes
    ----------
    depends_on : {"columns", "pairs", "counts", "rows"}
        A subclass may set this to say what its graphs follow from: the "columns" alone, the counts
        of "pairs" of attributes with the class, any "counts", or by default the "rows" themselves.
        With the first two, `partial_fit` keeps no rows. With the first three, the order of the
        rows cannot matter, and cross-validation is faster.

    Examples
    --------
    >>> from itertools import pairwise
    >>> import bnlab
    >>> class Chain(bnlab.GraphClassifier):
    ...     step: int = 1
    ...     def graphs(self, training):
    ...         links = pairwise(training.attributes[:: self.step])
    ...         return [training.augmented({child: [parent] for parent, child in links})]
    >>> Chain(step=2, smoothing=1).fit(bnlab.load_dataset("weather"), "play").arc_frequencies_
    {('outlook', 'humidity'): 1.0}
    """

    parameters: str = "counted"
    hidden: int | None = None

    depends_on: ClassVar[str] = "rows"
    _transient = ("_pairs", "_held", "_watch")

    _pairs = None  # The counts of pairs, where they let `partial_fit` renew the graphs.
    _held = None  # The rows and classes so far, where counts alone cannot refit the model.
    _watch = None  # Tests whether fixed cut points and graphs still suit new batches.

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if {"graphs", "learn"} & vars(cls).keys():  # An override does not inherit this trait.
            cls.depends_on = vars(cls).get("depends_on", "rows")

    @abstractmethod
    def graphs(self, training: Training) -> Sequence[DAG]:
        """Choose the graph. This is the one hook that a subclass must write.

        Parameters
        ----------
        training : Training
            The rows, with numbers already cut, and the means to count them.

        Returns
        -------
        list of DAG
            One graph over the class and some attributes, or several whose joint probabilities are
            averaged. `Training.augmented` makes them, and a mapping of nodes to parents will do
            too.
        """

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows. New states, words and classes are taken in as they come.

        Batches give what one `fit` gives. Where counts alone cannot, as for cut points and searched
        graphs, the rows are held, up to a million cells, and each batch fits them afresh. Past
        that, and after `fit` or loading, those parts stay as they are, with a warning.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The batch.
        classes : array-like
            Classes that later batches may bring.
        sample_weight : array-like or str
            Each row's weight, or the name of a column of weights. Those of a later batch are always
            counts.

        Returns
        -------
        self
            The classifier.

        Notes
        -----
        A batch is refused, and the model left unchanged, if cut points or a graph that can no
        longer be renewed do not suit it: if it brings a class that had few rows when they were
        learned, or if a model learned afresh from half of the latest rows gets clearly more of the
        other half right.

        So shuffle the batches, or give `Chunks` to `fit`, which takes rows in any order. Naive
        Bayes and a given graph keep only counts, and so do TAN, FAN and AODE, if there are no cut
        points to learn. A column has no kind until it has a value, and one of 0 and 1 becomes a
        number when other numbers come.
        """
        options, is_first = self._checked_options(), not self.__sklearn_is_fitted__()
        if not is_first:
            X = X if isinstance(y, str) else self.header_.aligned(X, type(self).__name__)
            X = self.header_.reading.blanked(X)
        labelled = Labelled.of(X, y, sample_weight)
        header = labelled.header() if is_first else self.header_
        promised = Survey.of({})
        with self._all_or_nothing():
            if is_first:
                target, only = self._columns(labelled, header)
                table = labelled._replace(target=target).table(
                    options.categorical, options.text, only
                )
            elif self._held:
                (held, promised), target = self._held, self.target_
                table = held + read_batch(
                    self, labelled, Survey.of(held.columns).variables, options
                )
            else:
                target, table = self.target_, read_batch(self, labelled, self.variables_, options)
            if classes is not None:
                promised += Survey.of({target: as_categories(target, pd.Series(classes).array)})
            if is_first or self._held:
                self._fit_table(table, table.survey() + promised, header, target, options)
                self._hold(table, promised, options)
            else:
                self._add_counts(table, promised, options)
        return self

    def _checked_options(self) -> Options:
        """The shared options, checked, as one value."""
        if self.parameters not in ("counted", "conditional"):
            raise unknown("way to fit parameters", self.parameters, ["counted", "conditional"])
        if self.hidden is not None:
            check_whole("hidden", self.hidden, 2, MAX_HIDDEN_STATES)
        if not self._is_counted() and self._has_own_log_joint():
            raise BnlabError(
                f"{type(self).__name__} combines counted tables by a rule of its own, so it takes "
                "neither hidden nor parameters='conditional'. Try them on nb, tan or kdb."
            )
        return super()._checked_options()

    def notes(self) -> list[str]:
        """Sentences on what was learned, for `summary`, `explain` and `draw`."""
        hidden = self.networks_[0].variables.keys() - {*self.variables_, self.target_}
        notes = [f"The node {name!r} is hidden, and is summed out." for name in sorted(hidden)]
        notes += super().notes()
        if self.parameters == "conditional":
            notes.append("The tables were tuned to predict the class, and are not frequencies.")
        return notes

    def learn(self, training: Training) -> None:
        """Choose the graphs, and fit their tables."""
        warn_of_codes(training._table, training.schema, self.numeric)
        if self.depends_on == "pairs":
            training._count_pairs()
        graphs = _checked(self.graphs(training), training)
        self.networks_ = self._counted(training, graphs)
        if self.parameters == "conditional":
            self.networks_ = fit_conditionally(training, graphs, self.networks_, self._counted)
        self.arc_strengths_ = arc_strengths(training, graphs)
        only_counts = self._is_counted() and {*training.schema.forms.values()} <= _IN_PAIRS
        self._pairs = training._pairs if self.depends_on == "pairs" and only_counts else None
        self._held = self._watch = None

    def _counted(self, training: Training, graphs: Sequence[DAG]) -> tuple[Network, ...]:
        if self.hidden:
            return tuple(fit_with_hidden_node(training, g, self.hidden) for g in graphs)
        return training.networks(graphs)

    def _is_counted(self) -> bool:
        return self.parameters == "counted" and self.hidden is None

    def _hold(self, table: Any, promised: Survey, options: Options) -> None:
        if not isinstance(table, Table):
            return
        may_be_shares = table.weights is not None and table.total_weight <= 1 + ROUNDING
        may_be_numbers = table.n_rows < _ROWS_TO_SETTLE and table.survey().binary
        if math.prod(table.shape) <= MAX_HELD_CELLS:
            if (
                self._beyond_counts(options)
                or self.header_.blank
                or may_be_shares
                or may_be_numbers
            ):
                self._held = copy.deepcopy(table), promised
        elif may_be_shares:
            raise BnlabError(
                "The weights so far total one row or less, so they could be shares or the start of "
                "counts, and the rows are too many to hold until that shows. Scale them to counts."
            )

    def _learned_cuts(self, options: Options) -> list[str]:
        cut = [name for name, v in self.variables_.items() if getattr(v, "cuts", None) is not None]
        return [name for name in cut if options.columns.learns_cuts(name, self.header_.names)]

    def _beyond_counts(self, options: Options) -> list[str]:
        """The parts of the model that adding to its counts cannot bring up to date."""
        cut = self._learned_cuts(options)
        renewed = (self.depends_on == "columns" and self._is_counted()) or self._pairs
        return [f"the cut points of {listing(cut)}"] * bool(cut) + ["the graph"] * (not renewed)

    def _add_counts(self, table: Any, promised: Survey, options: Options) -> None:
        if not self._is_counted():
            raise BnlabError(
                "A hidden node and conditional parameters need all the rows, and the earlier ones "
                "are gone. Fit on all of them at once, or give every batch to partial_fit, up to "
                f"{MAX_HELD_CELLS:,} cells."
            )
        if not table.n_rows:
            return
        table, watch = replace(table, is_part=True), self._watch or Watch.over(self)
        survey = table.survey() + promised
        declared = *self._all_classes.states, *options.declared_classes(survey, self.target_)
        survey = survey.with_settled_classes(self.target_)
        training = further_training(self, table, survey, options)
        self._settle_prior(training, self._counts_so_far() if is_counted(self.class_prior) else {})
        new = [name for name in training.attributes if name not in self.variables_]
        blank = tuple(name for name in self.header_.blank if name in training._survey.blank)
        same_nodes = not new and blank == self.header_.blank
        if self._pairs and same_nodes and (pairs := training._count_pairs()):
            training._pairs = self._pairs.widened(training.schema.variables) + pairs
            self.learn(training)
        else:
            star = {name: [self.target_] for name in new}
            graphs = [{n: net.dag.parents(n) for n in net.dag} | star for net in self.networks_]
            self.networks_, self._pairs = self._counted(training, list(map(DAG, graphs))), None
        header = replace(self.header_, blank=blank)
        self._adopt(header, self.target_, training.schema.variables, declared)
        if fixed := " and ".join(self._beyond_counts(options)):
            if self._learned_cuts(options) or self.unused_attributes_:
                watch.check_classes(self, fixed)
            self._watch = watch.with_batch(self, training, fixed)
            warn(
                f"The batch was added to the counts, but {fixed} could not be renewed, so one fit "
                "of all the rows may differ. partial_fit renews everything only if it was given "
                f"every batch, and up to {MAX_HELD_CELLS:,} cells."
            )


def _checked(graphs: Any, training: Training) -> list[DAG]:
    listed = [graphs] if isinstance(graphs, DAG | Mapping) else graphs
    if not isinstance(listed, Iterable) or not (listed := list(listed)):
        raise BnlabError(f"graphs must return a list of one or more graphs; got {graphs!r}.")
    dags = [graph if isinstance(graph, DAG) else DAG(graph) for graph in listed]
    nodes = set(dags[0])
    for node in dags[0]:
        if node not in training.schema.variables:
            raise unknown("attribute in a graph", node, training.attributes)
    if training.target not in nodes or any(set(dag) != nodes for dag in dags):
        raise BnlabError(
            f"Each graph must hold the class {training.target!r}, and all the same attributes, "
            "or their joints could not be averaged. training.augmented makes such graphs."
        )
    return dags

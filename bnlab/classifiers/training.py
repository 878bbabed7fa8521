"""What a classifier learns from: the training rows, their counts and their mutual information."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.dataset import Dataset, NeedsRowsError, Source, Total
from bnlab.data.labelled import Labelled
from bnlab.data.survey import Survey
from bnlab.data.table import TableLike
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, TextVariable, Variable
from bnlab.distributions.base import Distribution, check_table_size
from bnlab.distributions.smoothing import Smoothing, given_probabilities, proportions
from bnlab.distributions.tables import DenseTable
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, unknown
from bnlab.graph.dag import DAG, graph_of
from bnlab.network.evidence import find_node, find_state
from bnlab.network.fitting.counting import count_families, fit_families
from bnlab.network.fitting.graph import fit_incomplete, has_incomplete_parent
from bnlab.network.fitting.schema import ColumnOptions, Schema, settle_schema
from bnlab.network.network import Network
from bnlab.statistics.counts import Counts, count_tables
from bnlab.statistics.families import Family, Statistic, widened
from bnlab.statistics.information import PairCounts, discrete_information, information_matrices
from bnlab.statistics.moments import mean_log_deviation
from bnlab.types import Arc, Array, State


def given_prior(classes: DiscreteVariable, class_prior: Any) -> Array:
    """The prior of these classes. Any others that it names have no rows, and lose their share."""
    if isinstance(class_prior, Mapping | pd.Series):
        given = dict(class_prior.items())
        others = [label for label in given if classes.find(label) is None]
        prior = given_probabilities(
            DiscreteVariable(classes.name, (*classes.states, *others)), given
        )
        if not prior[: classes.n_states].any():
            raise BnlabError("class_prior gives probability zero to every class that has rows.")
        return proportions(prior[: classes.n_states])
    if isinstance(class_prior, str) and class_prior == "uniform":
        return np.full(classes.n_states, 1 / classes.n_states)
    raise BnlabError(
        "class_prior must be None, 'counted', 'uniform' or {class: probability}; "
        f"got {class_prior!r}."
    )


@documented
@dataclass(eq=False)
class Training:
    """The training rows of one fit, once the options have made each column a node.

    Numbers are already cut into intervals, unless ``numeric`` names a density. All but `rows`,
    `weights` and `encoded` work on streams and Dask frames too.

    Parameters
    ----------
    schema : object
        Each node's variable and kind. ``schema.is_discrete(name)`` tells whether it has states.
    target : str
        The name of the class node.
    smoothing : float, MEstimate, BDeu, Backoff or callable
        The classifier's option, with any name looked up.
    class_prior : str, mapping or None
        The classifier's option, with "counted" turned into each class's share.

    Examples
    --------
    >>> import bnlab
    >>> class Best(bnlab.GraphClassifier):
    ...     def graphs(self, training):
    ...         best = training.class_information().nlargest(2).index
    ...         return [training.augmented(attributes=best)]
    >>> list(Best().fit(bnlab.load_dataset("weather"), "play").variables_)
    ['outlook', 'humidity']
    """

    schema: Schema
    target: str
    smoothing: Smoothing
    class_prior: Any
    _table: TableLike  # As it came, before numbers were cut into intervals.
    _survey: Survey
    _model: str  # The classifier's name, for messages.
    _pairs: PairCounts | None = None  # Once counted. They include earlier batches.
    _earlier: Mapping[tuple[str, ...], Statistic] = field(default_factory=dict)

    @property
    def attributes(self) -> list[str]:
        """The names of the nodes other than the class, in the order of the columns."""
        return [name for name in self.schema.variables if name != self.target]

    @property
    def linkable(self) -> list[str]:
        """The attributes that can have arcs with others: not text, nor those that never vary."""
        return [name for name in self.attributes if can_link(self, name)]

    @property
    def class_variable(self) -> DiscreteVariable:
        """The variable of the class node, whose ``states`` are the classes that have rows."""
        variable = self.schema.variables[self.target]
        assert isinstance(variable, DiscreteVariable)
        return variable

    def states(self, name: str) -> tuple[State, ...]:
        """List the states of a discrete attribute or of the class.

        Parameters
        ----------
        name : str
            The node.

        Returns
        -------
        tuple
            In the order of `counts`.
        """
        return self._discrete(name).states

    def counts(self, *names: str) -> Array:
        """Count the rows by some discrete nodes. Rows that lack any of them are left out.

        Parameters
        ----------
        *names : str
            The nodes.

        Returns
        -------
        ndarray
            Weighted counts, with an axis for each name.
        """
        *parents, node = map(self._discrete, names)
        family = Family(node, tuple(parents), "table")
        if self._pairs and (known := self._pairs.table(family.names)):
            return known.observed
        check_table_size(family, node.n_states, "Count fewer nodes at once.")
        (table,) = self._source.total(partial(count_tables, families=[family.names]))
        return table.observed

    def mutual_information(self, first: str, second: str, *, given_class: bool = False) -> float:
        """Compute the mutual information of two nodes. A density counts as Gaussian.

        Parameters
        ----------
        first : str
            One node.
        second : str
            The other.
        given_class : bool
            Whether to condition on the class.

        Returns
        -------
        float
            In nats.
        """
        names = (find_node(self.schema.variables, name).name for name in (first, second))
        parent, child = sorted(names, key=lambda name: not self.schema.is_discrete(name))
        if given_class and self.target in (parent, child):
            return 0.0
        return float(arc_information(self, [(parent, child)], given_class=given_class)[0][0])

    def class_information(self) -> pd.Series:
        """Compute each attribute's mutual information with the class.

        Returns
        -------
        Series
            In nats. It is 0 for those that are not `linkable`.
        """
        nats = pd.Series(class_information(self, self.linkable), self.linkable, float)
        return nats.reindex(self.attributes, fill_value=0.0)

    def conditional_information(self) -> pd.DataFrame:
        """Compute the mutual information of each pair of attributes, given the class.

        Returns
        -------
        DataFrame
            In nats, with 0 on the diagonal.
        """
        dependence = Dependence.of(self)
        nats = np.maximum(np.maximum(dependence.nats, dependence.nats.T), 0)
        frame = pd.DataFrame(nats, dependence.names, dependence.names)
        return frame.reindex(index=self.attributes, columns=self.attributes, fill_value=0.0)

    @cached_property
    def encoded(self) -> Dataset:
        """The rows as a `Dataset`, with the class. It needs the table in memory."""
        if not isinstance(self._source, Dataset):
            raise NeedsRowsError(
                f"{self._model} looks at single rows, so it needs the whole table in memory. "
                "Fit it on a sample, or use naive Bayes, TAN, FAN, KDB or AODE."
            )
        return self._source

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The attributes but text, and the class, as a DataFrame. It needs the table in memory."""
        return self.encoded.to_frame()

    @property
    def weights(self) -> Array:
        """How many rows each of `rows` counts for."""
        return self.encoded.row_weights

    def augmented(
        self,
        parents: Mapping[str, Sequence[str]] | None = None,
        attributes: Iterable[str] | None = None,
    ) -> DAG:
        """Make the star of naive Bayes, with further parents for some attributes.

        Parameters
        ----------
        parents : mapping
            An attribute's parents besides the class, the most informative first.
        attributes : iterable of str
            The attributes to keep. By default all are kept.

        Returns
        -------
        DAG
            A graph for `GraphClassifier.graphs` to give.
        """
        graph = {
            name: [self.target] for name in (self.attributes if attributes is None else attributes)
        }
        for child, above in (parents or {}).items():
            if child not in self.schema.variables:
                raise unknown("attribute", child, self.attributes)
            graph.get(child, []).extend([above] if isinstance(above, str) else above)
        return DAG({self.target: [], **graph})

    def networks(self, graphs: Sequence[DAG]) -> tuple[Network, ...]:
        """Fit some graphs to the rows, under the classifier's options.

        Parameters
        ----------
        graphs : sequence of DAG
            The graphs. A family that several share is counted once.

        Returns
        -------
        tuple of Network
            One for each graph.
        """
        graphs = list(map(graph_of, [graphs] if isinstance(graphs, DAG | Mapping) else graphs))
        families = {family.names: family for dag in graphs for family in self.schema.families(dag)}
        fitted = fit_families(self._source, list(families.values()), self.smoothing, self._count)
        by_family = dict(zip(families, map(self._with_class_prior, fitted), strict=True))
        return tuple(
            Network(self._by_em(dag) or (by_family[(*dag.parents(node), node)] for node in dag))
            for dag in graphs
        )

    def of_class(self, label: State) -> Training:
        """Narrow the rows to those of one class, with the same nodes and cut points.

        Parameters
        ----------
        label : hashable
            The class.

        Returns
        -------
        Training
            Its counts and mutual information are of that class's rows alone.
        """
        source, target, code = self._source, self.target, find_state(self.class_variable, label)

        def chosen(rows: Dataset) -> Dataset:
            return rows.take(np.flatnonzero(rows.states(target) == code))

        is_whole = isinstance(source, Dataset)
        return self._part(source.total(chosen) if is_whole else _OfClass(source, chosen))

    @cached_property
    def _source(self) -> Source:
        """The encoded rows, in memory or in parts."""
        return self._table.encoded(self.schema.variables.values())

    def _count_pairs(self) -> PairCounts | None:
        """The counts of all pairs with the class, unless they are too many."""
        if self._pairs is None:
            self._pairs = PairCounts.of(self._source, self.target)
        return self._pairs

    def _by_em(self, dag: DAG) -> list[Distribution] | None:
        """Missingness often follows the class. That biases counting only in its parents."""
        family = self.schema.family(self.target, dag.parents(self.target))
        if self._earlier or not has_incomplete_parent(family, self._survey):
            return None
        return fit_incomplete(self._source, dag, self.schema.families(dag), self.smoothing)

    def _count(self, source: Source, families: Sequence[Family]) -> list[Statistic]:
        known: dict[tuple[str, ...], Statistic] = {}
        for family in families:
            if (
                self._pairs
                and family.form == "table"
                and (table := self._pairs.table(family.names))
            ):
                known[family.names] = table if family.is_dense_table else table.sparse()
        rest = [family for family in families if family.names not in known]
        for family, statistic in zip(rest, count_families(source, rest), strict=True):
            if family.names in self._earlier:
                statistic = widened(self._earlier[family.names], family) + statistic
            known[family.names] = statistic
        return [known[family.names] for family in families]

    def _part(self, rows: Source) -> Training:
        """The same with some of the encoded rows, and the class prior that those give."""
        part = replace(self, class_prior=None, _pairs=None)
        part._source = rows
        return part

    def _with_class_prior(self, node: Distribution) -> Distribution:
        """The node, or the given prior in its place if it is the class's."""
        if node.name != self.target or node.family.parents or self.class_prior is None:
            return node
        assert isinstance(node.statistic, Counts)
        return DenseTable(
            node.family, given_prior(self.class_variable, self.class_prior), node.statistic
        )

    def _discrete(self, name: str) -> DiscreteVariable:
        variable = find_node(self.schema.variables, name)
        if not isinstance(variable, DiscreteVariable):
            raise BnlabError(
                f"{variable.name!r} is a {self.schema.forms[variable.name]} node, so it has no "
                "states to count. Numbers have intervals under numeric='mdl' or 'quantile', and "
                "training.rows and training.mutual_information take them uncut."
            )
        return variable


@dataclass(frozen=True, eq=False)
class _OfClass:
    """The rows of one class, from a table in parts."""

    source: Source
    chosen: Callable[[Dataset], Dataset]

    @property
    def variables(self) -> Mapping[str, Variable]:
        return self.source.variables

    def total(self, statistic: Callable[[Dataset], Total]) -> Total:
        return self.source.total(lambda part: statistic(self.chosen(part)))


@dataclass(frozen=True, eq=False)
class Dependence:
    """Matrices ``[parent, child]`` over the attributes that can take part in an arc.

    ``nats`` is the mutual information given the class, or -inf for an arc that is not possible.
    ``rows`` is the weight of the rows in which both are present.
    """

    names: list[str]
    nats: Array
    rows: Array

    @classmethod
    def of(cls, training: Training) -> Dependence:
        is_discrete, forms = training.schema.is_discrete, training.schema.forms
        names = [name for name in training.attributes if can_link(training, name)]
        discrete = [place for place, name in enumerate(names) if is_discrete(name)]
        among = _among_discrete(training, [names[place] for place in discrete])
        if len(discrete) == len(names):
            np.fill_diagonal(among[0], -np.inf)
            return cls(names, *among)
        nats, rows = np.full((len(names), len(names)), -np.inf), np.zeros((len(names), len(names)))
        block = np.ix_(discrete, discrete)
        nats[block], rows[block] = among
        places = [
            (parent, child)
            for child, name in enumerate(names)
            if not is_discrete(name)
            for parent, other in enumerate(names)
            if is_discrete(other) or (parent < child and training.schema.can_have_arc(other, name))
        ]
        if places:
            parents, children = np.transpose(places)
            found = arc_information(training, [(names[i], names[j]) for i, j in places])
            nats[parents, children], rows[parents, children] = found
            kinds = np.array([forms[name] for name in names])
            either_way = kinds[parents] == kinds[children]
            for matrix, values in zip((nats, rows), found, strict=True):
                matrix[children[either_way], parents[either_way]] = values[either_way]
        np.fill_diagonal(nats, -np.inf)
        return cls(names, nats, rows)


def _among_discrete(training: Training, names: Sequence[str]) -> tuple[Array, Array]:
    pairs = training._count_pairs()
    if not pairs:
        return information_matrices(training._source, names, training.target)
    counted = {variable.name: place for place, variable in enumerate(pairs.variables)}
    chosen = [counted[name] for name in names]
    nats, rows = (matrix.take(chosen, 0).take(chosen, 1) for matrix in pairs.information)
    return nats, rows


def can_link(training: Training, name: str) -> bool:
    """Text, and a column with one state or no values, get no arcs to or from other attributes."""
    variable = training.schema.variables[name]
    if isinstance(variable, DiscreteVariable):
        return variable.n_states > 1
    return isinstance(variable, ContinuousVariable) and name not in training._survey.blank


def arc_information(
    training: Training, arcs: Sequence[Arc], *, given_class: bool = True
) -> tuple[Array, Array]:
    """Each arc's mutual information in nats, and its rows. Numeric children count as Gaussian."""
    variables = training.schema.variables
    is_discrete = np.array(
        [isinstance(variables[child], DiscreteVariable) for _, child in arcs], bool
    )
    nats, rows = np.zeros(len(arcs)), np.zeros(len(arcs))
    discrete = [arcs[place] for place in np.flatnonzero(is_discrete).tolist()]
    given = training.target if given_class else None
    nats[is_discrete], rows[is_discrete] = discrete_information(training._source, discrete, given)

    numeric = np.flatnonzero(~is_discrete).tolist()
    above = (training.class_variable,) if given_class else ()
    families = {}
    for parent, child in (arcs[place] for place in numeric):
        families[parent, child] = Family(variables[child], (*above, variables[parent]), "gaussian")
        families[child, child] = Family(variables[child], above, "gaussian")
    statistics = count_families(training._source, list(families.values()))
    spread = dict(zip(families, map(mean_log_deviation, statistics), strict=True))
    for place in numeric:
        (with_parent, rows[place]), child = spread[arcs[place]], arcs[place][1]
        nats[place] = max(spread[child, child][0] - with_parent, 0) if rows[place] else 0
    return nats, rows


def class_information(training: Training, names: Sequence[str]) -> Array:
    """Each attribute's mutual information with the class, in nats."""
    tables = [training._pairs and training._pairs.table([name, training.target]) for name in names]
    if tables and all(tables):
        return np.array([table.information() for table in tables if table])
    return arc_information(training, [(training.target, n) for n in names], given_class=False)[0]


def arc_strengths(training: Training, graphs: Sequence[DAG]) -> dict[Arc, float]:
    """For each arc between attributes, their mutual information given the class."""
    variables = training.schema.variables
    arcs = [
        arc
        for arc in dict.fromkeys(arc for dag in graphs for arc in dag.arcs)
        if training.target not in arc and not isinstance(variables[arc[1]], TextVariable)
    ]
    strengths = dict.fromkeys(arcs, 0.0)
    if training._pairs and arcs:
        place = {variable.name: i for i, variable in enumerate(training._pairs.variables)}
        nats = training._pairs.information[0]
        strengths |= {(a, b): float(nats[place[a], place[b]]) for a, b in arcs if b in place}
        arcs = [arc for arc in arcs if arc[1] not in place]
    if arcs:
        strengths |= zip(arcs, arc_information(training, arcs)[0].tolist(), strict=True)
    return strengths


@documented
def conditional_dependence(
    X: Any, y: Any, sample_weight: Any = None, *, beyond_chance: bool = False
) -> pd.DataFrame:
    """Measure how much each pair of attributes depends on each other, given the class.

    Parameters
    ----------
    beyond_chance : bool
        Whether to take off what independent attributes with as many states would show on these rows
        (Miller and Madow's correction).

    Returns
    -------
    DataFrame
        The conditional mutual information in nats, as TAN sees it, with 0 on the diagonal.
    """
    labelled = Labelled.of(X, y, sample_weight)
    table = labelled.table()
    survey = table.survey()
    schema = settle_schema(table, survey, ColumnOptions("mdl"), labelled.target)
    training = Training(schema, labelled.target, 0.0, None, table, survey, "conditional_dependence")
    found = Dependence.of(training)
    nats = found.nats
    if beyond_chance and found.names:
        families = [schema.family(name, [labelled.target]) for name in found.names]
        counted = count_families(training._source, families)
        free = np.array([np.count_nonzero(each.observed, axis=-1) for each in counted]).clip(1) - 1
        nats = nats - free @ free.T / (2 * np.maximum(found.rows, 1))
    return pd.DataFrame(np.maximum(nats, 0), found.names, found.names)

"""Encoded rows with a class: what a classifier learns its graphs and tables from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.dataset import Dataset, NeedsRowsError, Source
from bnlab.data.survey import Survey
from bnlab.data.table import TableLike
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import Distribution
from bnlab.distributions.smoothing import Smoothing, given_probabilities, proportions
from bnlab.distributions.tables import DenseTable
from bnlab.errors import BnlabError, unknown
from bnlab.graph.dag import DAG
from bnlab.kernels.compiler import Array
from bnlab.network.fitting import (
    count_families,
    fit_families,
    fit_with_holes,
    has_parent_with_holes,
)
from bnlab.network.network import Network
from bnlab.network.schema import Schema
from bnlab.statistics.counts import Counts
from bnlab.statistics.families import Family, Statistic, widened
from bnlab.statistics.pairs import PairCounts


@dataclass(eq=False)
class TrainingSet:
    """The rows of one fit with their schema, and the counting of tables from them."""

    table: TableLike  # As it came, before numbers were cut into intervals.
    survey: Survey
    schema: Schema
    target: str
    smoothing: Smoothing
    class_prior: Any
    pairs: PairCounts | None = None  # Once counted; they include earlier batches.
    earlier: Mapping[tuple[str, ...], Statistic] = field(default_factory=dict)

    @cached_property
    def source(self) -> Source:
        """Internal: the encoded rows, in memory or in parts."""
        return self.table.encoded(self.schema.variables.values())

    @property
    def attributes(self) -> list[str]:
        """The names of the nodes other than the class, in the order of the columns."""
        return [name for name in self.schema.variables if name != self.target]

    @property
    def classes(self) -> DiscreteVariable:
        """Internal: the variable of the class."""
        variable = self.schema.variables[self.target]
        assert isinstance(variable, DiscreteVariable)
        return variable

    def in_memory(self, model: str) -> Dataset:
        """Internal: the encoded rows, or an error that names the ``model`` that needs them."""
        if not isinstance(self.source, Dataset):
            raise NeedsRowsError(
                f"{model} looks at single rows, so it needs the whole table in memory. "
                "Fit it on a sample, or use naive Bayes, TAN, FAN, KDB or AODE."
            )
        return self.source

    def count_pairs(self) -> PairCounts | None:
        """Internal: the counts of all pairs with the class, unless they are too many."""
        if self.pairs is None:
            self.pairs = PairCounts.of(self.source, self.target)
        return self.pairs

    def augmented(
        self,
        parents: Mapping[str, Sequence[str]] | None = None,
        attributes: Iterable[str] | None = None,
    ) -> DAG:
        """The star of naive Bayes, with further parents for some attributes after the class.

        ``parents`` maps an attribute to its other parents, the most telling first. ``attributes``
        are those to keep, by default all.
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
        """Internal: fit the graphs. A family that several share is counted once."""
        families = {family.names: family for dag in graphs for family in self.schema.families(dag)}
        fitted = fit_families(self.source, list(families.values()), self.smoothing, self._count)
        by_family = dict(zip(families, map(self.with_class_prior, fitted), strict=True))
        return tuple(
            Network(self._by_em(dag) or (by_family[(*dag.parents(node), node)] for node in dag))
            for dag in graphs
        )

    def _by_em(self, dag: DAG) -> list[Distribution] | None:
        """Holes often follow the class. That biases counting only where they are in its parents."""
        family = self.schema.family(self.target, dag.parents(self.target))
        if self.earlier or not has_parent_with_holes(family, self.survey):
            return None
        return fit_with_holes(self.source, dag, self.schema.families(dag), self.smoothing)

    def _count(self, source: Source, families: Sequence[Family]) -> list[Statistic]:
        known: dict[tuple[str, ...], Statistic] = {}
        for family in families:
            if self.pairs and family.form == "table" and (table := self.pairs.table(family.names)):
                known[family.names] = table if family.is_dense_table else table.sparse()
        rest = [family for family in families if family.names not in known]
        for family, statistic in zip(rest, count_families(source, rest), strict=True):
            if family.names in self.earlier:
                statistic = widened(self.earlier[family.names], family) + statistic
            known[family.names] = statistic
        return [known[family.names] for family in families]

    def with_class_prior(self, node: Distribution) -> Distribution:
        """Internal: the node, or the given prior in its place if it is the class's."""
        if node.name != self.target or node.family.parents or self.class_prior is None:
            return node
        assert isinstance(node.statistic, Counts)
        return DenseTable(node.family, given_prior(self.classes, self.class_prior), node.statistic)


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
        f"class_prior must be None, 'uniform' or {{class: probability}}; got {class_prior!r}."
    )

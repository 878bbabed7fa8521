"""What a classifier is given to choose its graphs from."""

from functools import cached_property, partial

import numpy as np
import pandas as pd

from bnlab.classifiers.dependence import Dependence, arc_information, can_link, class_information
from bnlab.classifiers.training_set import TrainingSet
from bnlab.data.labels import State
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import check_table_size
from bnlab.errors import BnlabError
from bnlab.kernels.compiler import Array
from bnlab.network.evidence import find_node
from bnlab.statistics.counts import count_tables
from bnlab.statistics.families import Family


class Training(TrainingSet):
    """The training rows of one fit, once the options have made each column a node.

    Numbers are already cut into intervals, unless ``numeric`` names a density. ``target`` is the
    name of the class node. All but `rows` and `weights` work on streams and Dask frames too.

    >>> import bnlab
    >>> class Best(bnlab.GraphClassifier):
    ...     def graphs(self, training):
    ...         best = training.class_information().nlargest(2).index
    ...         return [training.augmented(attributes=best)]
    >>> list(Best().fit(bnlab.load_dataset("weather"), "play").variables_)
    ['outlook', 'humidity']
    """

    @property
    def linkable(self) -> list[str]:
        """The attributes that can have arcs with others: not text, nor those that never vary."""
        return [name for name in self.attributes if can_link(self, name)]

    def states(self, name: str) -> tuple[State, ...]:
        """The states of a discrete attribute or of the class, in the order of `counts`."""
        return self._discrete(name).states

    def counts(self, *names: str) -> Array:
        """The weighted counts of discrete nodes, with an axis for each name.

        Rows with a hole in any of them are left out.
        """
        *parents, node = map(self._discrete, names)
        family = Family(node, tuple(parents), "table")
        if self.pairs and (known := self.pairs.table(family.names)):
            return known.observed
        check_table_size(family, node.n_states, "Count fewer nodes at once.")
        (table,) = self.source.total(partial(count_tables, families=[family.names]))
        return table.observed

    def mutual_information(self, first: str, second: str, *, given_class: bool = False) -> float:
        """I(first; second) in nats, or that given the class. A density counts as Gaussian."""
        names = (find_node(self.schema.variables, name).name for name in (first, second))
        parent, child = sorted(names, key=lambda name: not self.schema.is_discrete(name))
        if given_class and self.target in (parent, child):
            return 0.0
        return float(arc_information(self, [(parent, child)], given_class=given_class)[0][0])

    def class_information(self) -> pd.Series:
        """I(attribute; class) in nats, for each attribute. It is 0 for those not `linkable`."""
        nats = pd.Series(class_information(self, self.linkable), self.linkable, float)
        return nats.reindex(self.attributes, fill_value=0.0)

    def conditional_information(self) -> pd.DataFrame:
        """I(a; b | class) in nats for each pair of attributes, with 0 on the diagonal."""
        dependence = Dependence.of(self)
        nats = np.maximum(np.maximum(dependence.nats, dependence.nats.T), 0)
        frame = pd.DataFrame(nats, dependence.names, dependence.names)
        return frame.reindex(index=self.attributes, columns=self.attributes, fill_value=0.0)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The attributes but text, and the class: categories and floats, with NaN for a hole."""
        data = self.in_memory("A classifier that reads training.rows")
        columns = data.numbers | {v.name: data.categories(v.name) for v in data.discrete}
        return pd.DataFrame({name: columns[name] for name in data.variables if name in columns})

    @property
    def weights(self) -> Array:
        """How many rows each of `rows` counts for."""
        data = self.in_memory("A classifier that reads training.weights")
        return np.ones(data.n_rows) if data.weights is None else data.weights

    def _discrete(self, name: str) -> DiscreteVariable:
        variable = find_node(self.schema.variables, name)
        if not isinstance(variable, DiscreteVariable):
            raise BnlabError(
                f"{variable.name!r} is a {self.schema.forms[variable.name]} node, so it has no "
                "states to count. Numbers have intervals under numeric='mdl' or 'quantile', and "
                "training.rows and training.mutual_information take them uncut."
            )
        return variable

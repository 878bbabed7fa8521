"""A Chow-Liu tree for each class (Chow and Liu 1968; Friedman, Geiger and Goldszmidt 1997)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab.classifiers.explaining.summary import Summary, completed_summary, summarise_nodes
from bnlab.classifiers.graph_classifier import GraphClassifier
from bnlab.classifiers.models.tan import heaviest_forest
from bnlab.classifiers.training import Dependence, Training
from bnlab.data.dataset import Dataset, code_type
from bnlab.distributions.base import Distribution
from bnlab.distributions.tables import DenseTable
from bnlab.elimination.normalising import safe_log
from bnlab.errors import BnlabError
from bnlab.graph.dag import DAG
from bnlab.network.network import Network
from bnlab.registry import register
from bnlab.types import Array, State


@register("multinet")
class Multinet(GraphClassifier):
    """The Chow-Liu multinet: TAN with a tree of its own for each class.

    Each tree is the most likely one for the rows of its class (Chow and Liu 1968; Friedman, Geiger
    and Goldszmidt 1997). The model is a mixture of networks, each of which is certain of its class.

    Attributes
    ----------
    network_weights_ : list of float
        The prior of each class that had rows, which is the weight of its network.

    Notes
    -----
    A shared variance is pooled within each table, so it differs between trees that give a number
    different parents.

    Examples
    --------
    >>> import bnlab
    >>> model = bnlab.Multinet().fit(bnlab.load_dataset("weather"), "play")
    >>> {label: tree.parents("windy") for label, tree in model.trees_.items()}
    {'no': ('play', 'outlook'), 'yes': ('play', 'outlook')}
    """

    depends_on = "counts"

    @property
    def trees_(self) -> dict[State, DAG]:
        """Each class's graph."""
        graphs = (network.dag for network in self._fitted().networks_)
        return dict(zip(self.class_variable_.states, graphs, strict=True))

    @property
    def n_parameters_(self) -> int:
        """How many numbers were free to vary. A network's tables count only for its own class."""
        nodes = (node for net in self._fitted().networks_ for node in net.distributions.values())
        return sum(node.n_parameters for node in nodes) // len(self.networks_)

    def check_options(self) -> None:
        if not self._is_counted():
            raise BnlabError(
                "Multinet counts a tree for each class, so it takes neither hidden nor "
                "parameters='conditional'. Try them on nb, tan or kdb."
            )

    def graphs(self, training: Training) -> list[DAG]:
        by_class = (Dependence.of(training.of_class(c)) for c in training.class_variable.states)
        return [heaviest_forest(training, own.names, own.nats, []) for own in by_class]

    def summary(self) -> Summary:
        """Show the prior, and each table for the classes whose trees have it."""
        users: dict[Distribution, list[State]] = {}
        by_family = {
            n.family.names: n for net in self.networks_ for n in net.distributions.values()
        }
        for label, tree in self.trees_.items():
            for name in self.variables_:
                users.setdefault(by_family[*tree.parents(name), name], []).append(label)
        root = by_family[self.target_,]
        prior = _with_prior(root, np.array(self.network_weights_))
        lines = [
            f"Multinet for {self.target_}: {len(self.classes_)} classes, each with a tree of its "
            f"own; {len(self.variables_)} attribute(s), {self.n_parameters_:,} parameters."
        ]
        found = summarise_nodes(lines, [prior, *users])
        for title, labels in zip(list(found.tables)[1:], users.values(), strict=True):
            for tables in (found.tables, found.worked):
                if title in tables and tables[title].index.names[0] == self.target_:
                    tables[title] = _of_classes(tables[title], labels)
        return completed_summary(self, found)

    def _counted(self, training: Training, graphs: Sequence[DAG]) -> tuple[Network, ...]:
        classes = training.class_variable.states
        if training._earlier:  # The trees stay, and a class that comes late gets the first.
            known = dict(zip(self.class_variable_.states, graphs, strict=True))
            graphs = [known.get(label, graphs[0]) for label in classes]
        fitted = training.networks(graphs)
        root = fitted[0].distributions[training.target]
        self.network_weights_: list[float] = root.dense().tolist()
        return tuple(
            Network({**own.distributions, root.name: _with_prior(root, certain)}.values())
            for own, certain in zip(fitted, np.eye(len(classes)), strict=True)
        )

    def _mean_log_joint(self, rows: Dataset, *, proportional: bool) -> Array:
        """Each network rules out all classes but one, so it is asked about that one alone."""
        rows = rows.without([self.target_])
        variables = [*rows.variables.values(), self.class_variable_]
        codes = np.empty((len(rows.codes) + 1, rows.n_rows), code_type(variables))
        codes[:-1], joint = rows.codes, np.empty((rows.n_rows, len(self.networks_)))
        for code, network in enumerate(self.networks_):
            codes[-1] = code
            own = Dataset(variables, codes, rows.numbers, rows.words)
            joint[:, code] = network.inference.log_joint(own)[:, 0]
        joint += safe_log(self._network_shares())
        return joint


def _with_prior(root: Distribution, prior: Array) -> Distribution:
    return DenseTable(root.family, prior).with_history_of(root, root.statistic)


def _of_classes(table: pd.DataFrame, labels: Any) -> pd.DataFrame:
    return table[table.index.get_level_values(0).isin(labels)]

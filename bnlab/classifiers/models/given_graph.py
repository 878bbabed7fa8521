"""Classifying with a graph that the user supplies."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from typing import Any, Self

from bnlab.classifiers.graph_classifier import GraphClassifier
from bnlab.classifiers.training import Training
from bnlab.data.encoding import column_name
from bnlab.data.header import Header
from bnlab.data.labelled import Labelled
from bnlab.data.reading import reading_of
from bnlab.data.spelling import match_columns
from bnlab.errors import BnlabError, listing
from bnlab.graph.dag import DAG
from bnlab.network.evidence import find_discrete, find_node
from bnlab.network.fitting.graph import with_companions
from bnlab.network.network import Network
from bnlab.registry import register


@register("network")
class NetworkClassifier(GraphClassifier):
    """A classifier with a graph of your own.

    The class is the node named like ``y``, or else the one node that is no column of ``X``. Columns
    that are not in the graph are ignored.

    Parameters
    ----------
    structure : DAG, mapping, networkx graph, str or path-like
        The graph: each node's parents, bnlearn's model string, or a graph or network file. By
        default it is the star.

    Examples
    --------
    >>> import bnlab
    >>> weather = bnlab.load_dataset("weather")
    >>> model = bnlab.NetworkClassifier("[play][outlook|play]").fit(weather, "play")
    >>> model.unused_attributes_
    ('temperature', 'humidity', 'windy')
    """

    depends_on = "columns"

    structure: Any = field(default=None, kw_only=False)

    @classmethod
    def from_network(cls, network: Network, target: str, hidden: Iterable[str] = ()) -> Self:
        """Make a fitted classifier of a network, with its tables as they are.

        Parameters
        ----------
        network : Network
            Written by hand, edited or read from a file.
        target : str
            The discrete node to predict.
        hidden : list of str
            The nodes that no column will hold. All the others are attributes.

        Returns
        -------
        NetworkClassifier
            It predicts, explains and saves as any classifier does.
        """
        target = find_discrete(network.variables, target).name
        unread = {find_node(network.variables, name).name for name in hidden} - {target}
        variables = {name: v for name, v in network.variables.items() if name not in unread}
        names = tuple(dict.fromkeys(column_name(v) for n, v in variables.items() if n != target))
        model = cls(network.dag)
        model.networks_, model.arc_strengths_ = (network,), {}
        model._adopt(
            Header(names, len(names), True, (), reading_of(network)), target, variables, ()
        )
        return model

    def _columns(self, labelled: Labelled, header: Header) -> tuple[str, Sequence[str] | None]:
        if self.structure is None:
            return labelled.target, None
        nodes = as_dag(self.structure).nodes
        columns = match_columns({name: name for name in header.names}, nodes)
        others = [node for node in nodes if node not in columns]
        if len(others) > 1:
            absent = [node for node in others if node != labelled.target]
            raise BnlabError(
                f"The graph has the node(s) {listing(absent)}, for which the table has no column. "
                f"Its columns are {listing(header.names, 20)}."
            )
        if not others:
            raise BnlabError(f"The graph has no node for the class {labelled.target!r}. Add one.")
        if labelled.names_its_class and not match_columns({labelled.target: 0}, others):
            raise BnlabError(
                f"The graph's node {others[0]!r} is no column of the table, and the class "
                f"{labelled.target!r} is no node of the graph. Make the names agree."
            )
        return others[0], list(columns.values())

    def _saved_options(self) -> dict[str, Any]:
        # A file that the option names may be gone by the time that the model is loaded.
        structure = None if self.structure is None else self.network_.dag
        return super()._saved_options() | {"structure": structure}

    def graphs(self, training: Training) -> list[DAG]:
        if self.structure is None:
            return [training.augmented()]
        dag, target = as_dag(self.structure), training.target
        column = match_columns({name: name for name in training.schema.variables}, dag.nodes)
        parents = {
            # Back-off takes in the class first, however the graph was typed.
            column[node]: sorted((column[p] for p in dag.parents(node)), key=lambda p: p != target)
            for node in dag
        }
        return [with_companions(DAG(parents), training.schema)]


def as_dag(structure: Any) -> DAG:
    if isinstance(structure, DAG):
        return structure
    if isinstance(structure, Network):
        return structure.dag
    if isinstance(structure, Mapping):
        return DAG(structure)
    if isinstance(structure, str) and structure.startswith("[") and structure.endswith("]"):
        return DAG.from_model_string(structure)
    if isinstance(structure, str | os.PathLike):
        return DAG.load(structure)
    if hasattr(structure, "is_directed"):
        return DAG.from_networkx(structure)
    raise BnlabError(f"structure must be a DAG, a mapping of parents or a file; got {structure!r}.")

"""Hidden naive Bayes (Jiang, Zhang and Cai 2009)."""

import numpy as np

from bnlab.classifiers.graph_classifier import GraphClassifier
from bnlab.classifiers.models.aode import check_size
from bnlab.classifiers.training import Training
from bnlab.data.dataset import Dataset
from bnlab.distributions.base import Distribution
from bnlab.elimination.normalising import safe_log
from bnlab.graph.dag import DAG
from bnlab.graph.spanning import TIE_DECIMALS
from bnlab.registry import register
from bnlab.types import Array


@register("hnb")
class HiddenNaiveBayes(GraphClassifier):
    """Hidden naive Bayes: each attribute's parent is a blend of all the others.

    An attribute's factor is the mean of P(attribute | class, other), weighted by their mutual
    information given the class (Jiang, Zhang and Cai 2009). For another that is missing,
    P(attribute | class) stands in. Text and densities depend on the class alone. The blends make
    cycles, so the model is no one network: ``networks_`` only holds the tables.

    Notes
    -----
    With ``smoothing="m-estimate"`` it gives the posteriors of Weka's HNB.

    Examples
    --------
    >>> import bnlab
    >>> model = bnlab.HiddenNaiveBayes().fit(bnlab.load_dataset("weather"), "play")
    >>> model.predict([["overcast", "mild", "normal", "false"]])
    array(['yes'], dtype=object)
    """

    depends_on = "pairs"

    def graphs(self, training: Training) -> list[DAG]:
        """A graph for each discrete attribute, in which it is a parent of the others."""
        names = [name for name in training.linkable if training.schema.is_discrete(name)]
        check_size(training, names)
        graphs = [
            training.augmented({n: [parent] for n in names if n != parent}) for parent in names
        ]
        return graphs or [training.augmented()]

    def log_joint(self, rows: Dataset) -> Array:
        """Add the logarithm of each blend to the naive part's log joint."""
        nats: dict[str, dict[str, float]] = {}
        for (other, name), strength in self.arc_strengths_.items():
            nats.setdefault(name, {})[other] = round(strength, TIE_DECIMALS)
        total = self.networks_[0].inference.log_joint(rows.without(nats), [self.target_])
        nodes = (node for network in self.networks_ for node in network.distributions.values())
        by_family = {node.family.names[1:]: node for node in nodes}
        for name in (name for name in nats if name in rows.column):
            total += _log_blend(rows, name, nats[name], by_family)
        return total

    def notes(self) -> list[str]:
        """How the tables are used."""
        return ["Each attribute's factor is a weighted mean of its tables in all the networks."]


def _log_blend(
    data: Dataset, name: str, nats: dict[str, float], nodes: dict[tuple[str, ...], Distribution]
) -> Array:
    """``[row, class]``: the naive factor, moved by each other attribute that the row has."""
    states, naive, total = data.states(name), nodes[name,].dense().T, sum(nats.values())
    blend = np.vstack([naive, np.ones(naive.shape[1])])[states]
    for other in (other for other in nats if nats[other] and other in data.column):
        change = nodes[other, name].dense().transpose(1, 2, 0) - naive
        with_missing = np.zeros(np.add(change.shape, (1, 1, 0)))
        with_missing[:-1, :-1] = change * nats[other] / total
        blend += with_missing[data.states(other), states]
    return safe_log(np.maximum(blend, 0))

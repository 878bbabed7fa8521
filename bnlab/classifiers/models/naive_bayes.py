"""Naive Bayes: the star."""

from bnlab.classifiers.graph_classifier import GraphClassifier
from bnlab.classifiers.training import Training
from bnlab.graph.dag import DAG
from bnlab.registry import register


@register("nb")
class NaiveBayes(GraphClassifier):
    """Naive Bayes: the class is the one parent of every attribute.

    Examples
    --------
    >>> import bnlab
    >>> model = bnlab.NaiveBayes().fit(bnlab.load_dataset("weather"), "play")
    >>> model.predict([["overcast", "mild", "normal", "false"]])
    array(['yes'], dtype=object)
    """

    depends_on = "columns"

    smoothing = 1.0
    numeric = "gaussian"

    def graphs(self, training: Training) -> list[DAG]:
        return [training.augmented()]

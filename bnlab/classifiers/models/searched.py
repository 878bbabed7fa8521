"""Classifiers whose graph is found by a search on a score (Cheng and Greiner 1999)."""

import numpy as np

from bnlab.checks import check_whole
from bnlab.classifiers.graph_classifier import GraphClassifier
from bnlab.classifiers.training import Training, arc_information
from bnlab.graph.dag import DAG
from bnlab.graph.spanning import TIE_DECIMALS
from bnlab.learning.problem import SearchMethod
from bnlab.learning.scores import ScoreLike, make_score
from bnlab.learning.structure import DEFAULT_METHOD, find_search, search_dataset
from bnlab.registry import register


class _Searched(GraphClassifier):
    """A classifier whose graph is found by `learn_structure`.

    Parameters
    ----------
    method : str or callable
        The search, as for `learn_structure`.
    criterion : str, callable or Score
        The score, as for `learn_structure`.
    max_parents : int
        The most parents of a node. In `BAN` the class does not count.
    random_state : int or None
        The seed of the search.
    """

    method: str | SearchMethod = DEFAULT_METHOD
    criterion: ScoreLike = "bic"
    max_parents: int = 3
    random_state: int | None = 0

    def check_options(self) -> None:
        check_whole("max_parents", self.max_parents, 0)
        find_search(self.method)
        make_score(self.criterion, None)

    def _search(self, training: Training, *, class_first: bool) -> dict[str, list[str]]:
        """Each searched node's parents: the class first, then the strongest dependence."""
        schema, target = training.schema, training.target
        names = list(filter(schema.can_be_parent, training.linkable))
        data = training.encoded
        dag = search_dataset(
            data.without({*training.attributes} - {*names}),
            method=self.method,
            score=self.criterion,
            required=[(target, name) for name in names] if class_first else [],
            max_parents=self.max_parents + class_first,
            random_state=self.random_state,
            softmaxes=False,  # So that any row with missing values has an exact answer.
        )
        arcs = [arc for arc in dag.arcs if target not in arc]
        nats = dict(zip(arcs, arc_information(training, arcs)[0].round(TIE_DECIMALS), strict=True))
        return {
            node: [
                p
                for _, _, p in sorted(
                    (-nats.get((p, node), np.inf), place, p)
                    for place, p in enumerate(dag.parents(node))
                )
            ]
            for node in dag
        }


@register("ban")
class BAN(_Searched):
    """Network-augmented naive Bayes: the class is a parent of all, and a search adds the rest."""

    depends_on = "counts"

    def graphs(self, training: Training) -> list[DAG]:
        found = self._search(training, class_first=True)
        return [training.augmented({node: parents[1:] for node, parents in found.items()})]


@register("bn")
class UnrestrictedNetwork(_Searched):
    """A network that is learned with no regard to which node is the class.

    On complete rows only the class's Markov blanket counts. It often comes out small, and the model
    then loses to naive Bayes. The summary gives its size.
    """

    depends_on = "counts"

    def graphs(self, training: Training) -> list[DAG]:
        star = training.augmented()
        found = self._search(training, class_first=False)
        return [DAG({node: found.get(node, star.parents(node)) for node in star})]

"""Naive Bayes augmented with a tree or a forest (Friedman, Geiger and Goldszmidt 1997)."""

from dataclasses import field

import numpy as np

from bnlab.classifiers.graph_classifier import GraphClassifier
from bnlab.classifiers.training import Dependence, Training
from bnlab.data.columns import chosen_columns
from bnlab.errors import unknown
from bnlab.graph.dag import DAG
from bnlab.graph.spanning import TIE_DECIMALS, maximum_spanning_forest
from bnlab.registry import register
from bnlab.types import Array


@register("tan")
class TAN(GraphClassifier):
    """Tree-augmented naive Bayes: each attribute may depend on one other, besides the class.

    The tree is the one of greatest mutual information given the class, which makes it the most
    likely (Friedman, Geiger and Goldszmidt 1997).

    Parameters
    ----------
    root : str or int
        The attribute that the tree grows from. By default it is the first.

    Examples
    --------
    >>> import bnlab
    >>> model = bnlab.TAN().fit(bnlab.load_dataset("weather"), "play")
    >>> model.network_.dag.parents("temperature")
    ('play', 'outlook')
    """

    depends_on = "pairs"

    root: str | int | None = field(default=None, kw_only=False)

    def graphs(self, training: Training) -> list[DAG]:
        roots = chosen_columns(self.root, training.attributes)
        dependence = Dependence.of(training)
        return [heaviest_forest(training, dependence.names, dependence.nats, roots)]


@register("fan")
class FAN(GraphClassifier):
    """Forest-augmented naive Bayes: TAN with only the arcs that pay for their parameters.

    Parameters
    ----------
    criterion : {"bic", "aic"}
        The penalty that an arc's gain in log-likelihood must exceed.
    """

    depends_on = "pairs"

    criterion: str = field(default="bic", kw_only=False)

    def check_options(self) -> None:
        if self.criterion not in ("bic", "aic"):
            raise unknown("criterion", self.criterion, ["bic", "aic"])

    def graphs(self, training: Training) -> list[DAG]:
        dependence = Dependence.of(training)
        rows = np.maximum(dependence.rows, 1)
        penalty = np.log(rows) / 2 if self.criterion == "bic" else 1
        gain = rows * dependence.nats - penalty * _added_parameters(training, dependence.names)
        worthwhile = np.where(gain > 0, gain / rows.max(initial=1), -np.inf)
        return [heaviest_forest(training, dependence.names, worthwhile, [])]


def _added_parameters(training: Training, names: list[str]) -> Array:
    """``[parent, child]``: how many parameters the arc adds."""
    n_states = np.array([getattr(training.schema.variables[n], "n_states", 0) for n in names])
    each_context = np.where(n_states > 0, n_states - 1, 2)  # A Gaussian's mean and variance.
    by_parent = np.where(n_states[:, None] > 0, np.outer(n_states - 1, each_context), 1)
    return np.asarray(training.class_variable.n_states * by_parent)


def heaviest_forest(training: Training, names: list[str], weights: Array, roots: list[str]) -> DAG:
    """The best choice of at most one parent each, from ``weights[parent, child]``.

    A number cannot be the parent of a category, so the problem falls in two: a forest over the
    discrete attributes, and one over the numeric ones with all the discrete as a single root.
    """
    is_discrete = np.array(list(map(training.schema.is_discrete, names)), bool)
    parent = np.full(len(names), -1)
    discrete, numeric = np.flatnonzero(is_discrete), np.flatnonzero(~is_discrete)

    def grow(members: Array, matrix: Array, first: list[int]) -> Array:
        wanted = [at for at, member in enumerate(members.tolist()) if names[member] in roots]
        return maximum_spanning_forest(matrix, first + wanted)

    if len(discrete):
        above = grow(discrete, weights[discrete][:, discrete], [])
        parent[discrete] = np.where(above >= 0, discrete[above], -1)
    if len(numeric):
        matrix = np.full((len(numeric) + 1, len(numeric) + 1), -np.inf)
        matrix[:-1, :-1] = weights[np.ix_(numeric, numeric)]
        best_discrete = np.full(len(numeric), -1)
        if len(discrete):
            from_discrete = weights[np.ix_(discrete, numeric)].round(TIE_DECIMALS)
            best_discrete, matrix[:-1, -1] = discrete[from_discrete.argmax(0)], from_discrete.max(0)
        above = grow(numeric, matrix, [len(numeric)])[:-1]
        within = np.append(numeric, -1)[above]
        parent[numeric] = np.where(above == len(numeric), best_discrete, within)
    chosen = zip(names, parent.tolist(), strict=True)
    return training.augmented({name: [names[place]] for name, place in chosen if place >= 0})

"""What a graph's score would gain by a change, on the rows that observe the nodes concerned."""

import math

import numpy as np

from bnlab.data.dataset import Dataset, code_type
from bnlab.data.variables import DiscreteVariable
from bnlab.learning.bayesian_scores import SparseDirichlet
from bnlab.learning.problem import SearchProblem, parents_first
from bnlab.learning.scorer import Graph, Parents, Scorer, with_parent, without_parent
from bnlab.learning.scoring import scorer_of

_FIRM = 3.0  # In nats: odds of twenty to one.
_BINS = 4


def is_firm_arc(problem: SearchProblem, graph: Graph, parent: int, child: int) -> bool:
    """Whether the rows speak clearly against reversing an arc, alone or with its collider."""
    kept, turned = without_parent(graph[child], parent), with_parent(graph[parent], child)
    rivals = [{child: kept, parent: turned}]
    rivals += [
        {child: without_parent(kept, other), parent: with_parent(turned, other)}
        for other in kept
        if other not in turned and parent not in graph[other]
    ]
    for rival in rivals:
        if len(parents_first([rival.get(*family) for family in enumerate(graph)])) == len(graph):
            # A skewed number fits better as a mixture, under a category, whichever is the cause.
            in_bins = parent < len(problem.data.discrete) <= max(rival[parent])
            in_bins |= not problem._scorer.possible[list(rival[parent]), parent].all()
            gain = gain_of(problem, graph, rival, in_bins=in_bins)
            # A collider claims an independence, which the numbers show better than their bins.
            if (
                in_bins
                and len(rivals) > 1
                and problem._scorer.possible[rival[parent], parent].all()
            ):
                gain = min(gain, gain_of(problem, graph, rival))
            if gain > -_FIRM:
                return False
    return True


def gain_of(
    problem: SearchProblem, graph: Graph, changed: dict[int, Parents], *, in_bins: bool = False
) -> float:
    """``changed`` has some nodes' new parents. With numbers ``in_bins``, any arc can be scored."""
    nodes = sorted({n for child in changed for n in (child, *graph[child], *changed[child])})
    scorer = scorer_of(problem.data, problem.score, nodes, problem._forms)
    if scorer is None:
        return 0.0
    if in_bins:
        scorer = Scorer(_in_bins(scorer.data), SparseDirichlet())
    return math.fsum(
        sign * scorer.family(nodes.index(child), tuple(map(nodes.index, parents)))
        for child in changed
        for sign, parents in ((1, changed[child]), (-1, graph[child]))
    )


def _in_bins(data: Dataset) -> Dataset:
    levels = np.arange(1, _BINS) / _BINS
    binned = [np.quantile(x, levels).searchsorted(x) for x in data.numbers.values()]
    variables = [*data.discrete, *(DiscreteVariable(n, tuple(range(_BINS))) for n in data.numbers)]
    codes = np.vstack([data.codes, *binned]).astype(code_type(variables))
    return Dataset(variables, codes, weights=data.weights, interventions=data.interventions)

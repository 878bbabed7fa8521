from collections import defaultdict
from itertools import combinations

import pytest

from bnlab import DAG, BnlabError, cpdag, structural_hamming_distance
from bnlab.graph.equivalence import PartialGraph
from tests.learning.oracles import all_dags


def equivalence_classes():
    classes = defaultdict(list)
    for dag in all_dags():
        edges = frozenset(map(frozenset, dag.arcs))
        pairs = [(frozenset(p), node) for node in dag for p in combinations(dag.parents(node), 2)]
        classes[edges, frozenset(pair for pair in pairs if pair[0] not in edges)].append(dag)
    return list(classes.values())


def test_a_cpdag_has_the_arcs_that_its_whole_class_shares():
    assert len({cpdag(dag) for dag in all_dags()}) == len(equivalence_classes()) == 185
    for members in equivalence_classes():
        shared = set.intersection(*(set(dag.arcs) for dag in members))
        for dag in members:
            assert set(cpdag(dag).arcs) == shared
            assert len(cpdag(dag).edges) == len(dag.arcs) - len(shared)
            assert structural_hamming_distance(dag, members[0]) == 0


def test_a_cpdag_extends_to_a_member_of_its_class():
    for members in equivalence_classes():
        pattern, nodes = cpdag(members[0]), members[0].nodes
        graph = PartialGraph(4, (tuple(map(nodes.index, arc)) for arc in members[0].arcs))
        for arc in pattern.arcs:
            graph.orient(*map(nodes.index, arc))
        parents = zip(nodes, graph.extension(), strict=True)
        assert DAG({node: [nodes[p] for p in above] for node, above in parents}) in members


def test_distance_counts_each_pair_once():
    collider = DAG({"c": ["a", "b"]})
    assert structural_hamming_distance(collider, DAG({"c": ["a"], "b": ["c"]})) == 2
    assert structural_hamming_distance(collider, DAG({"c": ["a", "b"], "b": ["a"]})) == 3
    assert structural_hamming_distance(cpdag(collider), DAG({"a": [], "b": [], "c": []})) == 2
    with pytest.raises(BnlabError, match="only one has 'b'"):
        structural_hamming_distance(collider, DAG({"c": ["a"]}))

"""A learned graph with no more directions than the rows show, and the strength of each edge."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

from bnlab.docstrings import documented
from bnlab.graph.dag import DAG
from bnlab.graph.equivalence import CPDAG, PartialGraph, named_class
from bnlab.learning.changes import gain_of, is_firm_arc
from bnlab.learning.scorer import without_parent
from bnlab.learning.structure import search_table


@documented
def learn_cpdag(data: Any, **options: Any) -> CPDAG:
    """Learn a graph as `learn_structure` does, and keep only the directions that the rows show.

    Those are its `cpdag`'s, with any interventions and rules, but for one thing: a collider counts
    only if the score falls by more than 3 nats when either of its arcs is reversed. Where that
    makes a number the parent of a category, its quartiles are tried too.

    Parameters
    ----------
    **options
        The options of `learn_structure`.

    Returns
    -------
    CPDAG
        A strength is what the score would lose without that arc. Its `CPDAG.to_dag` is the graph
        of `learn_structure`.

    Examples
    --------
    >>> import bnlab
    >>> bnlab.learn_cpdag(bnlab.load_dataset("iris")[["species", "petal_width"]]).edges
    (('species', 'petal_width'),)
    """
    search = search_table(data, **options)
    problem, names, graph = search.problem, search.problem.names, search.run_and_warn()
    is_firm = cache(partial(is_firm_arc, problem, graph))
    numbered = DAG(
        {names[child]: [names[p] for p in parents] for child, parents in enumerate(graph)}
    )
    found = named_class(numbered, PartialGraph.of_class(graph, search.known_arcs(graph), is_firm))
    gains = {
        frozenset((names[parent], names[child])): -gain_of(
            problem, graph, {child: without_parent(parents, parent)}
        )
        for child, parents in enumerate(graph)
        for parent in parents
    }
    dag = search.named(graph)
    place = {name: node for node, name in enumerate(dag)}
    edges = tuple((a, b) if place[a] < place[b] else (b, a) for a, b in found.edges)
    strengths = {pair: gains[frozenset(pair)] for pair in (*found.arcs, *edges)}
    return replace(found, nodes=dag.nodes, edges=edges, strengths=strengths, _member=dag)

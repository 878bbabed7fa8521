"""What to adjust for, so that an association measures a causal effect."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from bnlab.docstrings import documented
from bnlab.errors import BnlabError, listing, warn
from bnlab.graph.dag import DAG, GraphLike, graph_of, node_set
from bnlab.graph.separation import Nodes

MAX_ADJUSTMENT_SETS = 1_000

Neighbours = dict[str, set[str]]


@documented
class AdjustmentSets(list[frozenset[str]]):
    """A list of sets of nodes, smallest first, that prints as a plain answer.

    Parameters
    ----------
    sets : iterable of frozenset
        The sets.
    verdict : str
        The answer in words.
    """

    def __init__(self, sets: Iterable[frozenset[str]], verdict: str) -> None:
        super().__init__(sets)
        self.verdict = verdict

    def __repr__(self) -> str:
        return "\n".join([self.verdict, *(f"  {', '.join(sorted(s))}" for s in self if s)])


@documented
def adjustment_sets(
    dag: GraphLike, cause: Nodes, effect: Nodes, *, unobserved: Nodes = ()
) -> AdjustmentSets:
    """Find the minimal sets Z such that P(effect | do(cause)) is the mean of P(effect | cause, Z).

    The arcs are taken as causes. Such a set blocks every path from the cause to the effect but the
    causal ones, and holds nothing that is on or below those (Shpitser, VanderWeele and Robins
    2010).

    Parameters
    ----------
    cause : str or list of str
        The node or nodes that would be set.
    effect : str or list of str
        The node or nodes that would respond.
    unobserved : str or list of str
        Nodes that no set may hold.

    Returns
    -------
    AdjustmentSets
        It is empty if no set will do, and holds just the empty set if none is needed.

    Examples
    --------
    >>> dag = DAG({"drug": ["age"], "recovery": ["age", "drug"]})
    >>> adjustment_sets(dag, "drug", "recovery") == [{"age"}]
    True
    >>> adjustment_sets(dag, "drug", "recovery", unobserved="age")
    No set of observed nodes will do, so adjustment cannot give the effect of drug on recovery.
    """
    dag = graph_of(dag)
    causes, effects, hidden = (node_set(dag, nodes) for nodes in (cause, effect, unobserved))
    if not causes or not effects or causes & effects:
        raise BnlabError("Name a cause and an effect, with no node in both.")
    if unseen := hidden & (causes | effects):
        raise BnlabError(f"The cause and the effect must be observed: {listing(sorted(unseen))}.")

    on_causal_paths = _reach(causes, dag.children) & _reach(effects, dag.parents, causes)
    barred = _reach(on_causal_paths, dag.children, causes) | causes | effects | hidden
    back_doors = DAG.from_arcs(
        [(p, c) for p, c in dag.arcs if not (p in causes and c in on_causal_paths)], dag
    )
    neighbours = _moral_graph(back_doors, causes | effects)
    found = _minimal_separators(neighbours, causes, effects, barred)
    sets = sorted(islice(found, MAX_ADJUSTMENT_SETS), key=lambda s: (len(s), sorted(s)))
    if next(found, None) is not None:
        warn(f"There are more minimal sets than the {MAX_ADJUSTMENT_SETS:,} that are given.")

    what = f"the effect of {', '.join(sorted(causes))} on {', '.join(sorted(effects))}"
    if not sets:
        verdict = f"No set of observed nodes will do, so adjustment cannot give {what}."
    elif not sets[0]:
        verdict = f"Nothing confounds {what}, so no adjustment is needed."
    else:
        verdict = f"For {what}, adjust for{' any one of these sets' if sets[1:] else ''}:"
    if not on_causal_paths:
        verdict = f"No causal path joins them, so the graph says that there is no effect. {verdict}"
    return AdjustmentSets(sets, verdict)


def _reach(
    start: Iterable[str], step: Callable[[str], Iterable[str]], walls: Iterable[str] = ()
) -> set[str]:
    """The start, and all that steps lead to from it without entering the walls."""
    reached, walls = set(start), set(walls)
    frontier = list(reached)
    while frontier:
        new = set(step(frontier.pop())) - reached - walls
        reached |= new
        frontier += new
    return reached


def _moral_graph(dag: DAG, nodes: set[str]) -> Neighbours:
    """Among the nodes' ancestors, d-separation is plain separation in this graph."""
    neighbours: Neighbours = {node: set() for node in _reach(nodes, dag.parents)}
    for child in neighbours:
        family = {child, *dag.parents(child)}
        for member in family:
            neighbours[member] |= family - {member}
    return neighbours


def _minimal_separators(
    neighbours: Neighbours, sources: set[str], sinks: set[str], barred: set[str]
) -> Iterator[frozenset[str]]:
    """Each is found from another, by moving one of its nodes to the sources' side.

    After Kloks and Kratsch (1998). A barred node cannot separate, so it joins the side it touches.
    """

    def grown(side: set[str]) -> set[str]:
        return _reach(side, lambda node: neighbours[node] & barred)

    def border(side: set[str]) -> set[str]:
        return set().union(*(neighbours[node] for node in side)) - side

    sinks_side = grown(sinks)
    sides, seen = [grown(sources)], set()
    for side in sides:
        if side & sinks_side:
            continue
        separator = frozenset(border(_reach(sinks, neighbours.__getitem__, border(side))))
        if separator not in seen:
            seen.add(separator)
            yield separator
            near = _reach(sources, neighbours.__getitem__, separator)
            sides += [grown(near | {node}) for node in sorted(separator)]

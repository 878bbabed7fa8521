"""What a graph says about independence."""

from collections.abc import Hashable, Iterable, Iterator

from bnlab.docstrings import documented
from bnlab.errors import BnlabError, listing
from bnlab.graph.dag import DAG, graph_of, node_set

Nodes = Hashable | Iterable[Hashable]


@documented
def markov_blanket(dag: DAG, node: Hashable) -> tuple[str, ...]:
    """Find a node's parents, children and children's other parents.

    Given these, no other node says anything about it (Pearl 1988).

    Returns
    -------
    tuple of str
        In the graph's order.

    Examples
    --------
    >>> markov_blanket(DAG({"rain": [], "hose": [], "wet": ["rain", "hose"]}), "rain")
    ('hose', 'wet')
    """
    dag = graph_of(dag)
    blanket = {*dag.parents(node), *dag.children(node)}
    blanket.update(parent for child in dag.children(node) for parent in dag.parents(child))
    return tuple(other for other in dag if other in blanket and other != str(node))


@documented
def d_separated(dag: DAG, first: Nodes, second: Nodes, *, given: Nodes = ()) -> bool:
    """Tell whether every network on a graph makes two nodes independent, given some others.

    A path is blocked at a given node that it runs through or forks at, and at a collider (a -> c <-
    b) unless that or one of its descendants is given. All paths must be blocked.

    Parameters
    ----------
    first : str or list of str
        A node, or several.
    second : str or list of str
        Another, or several.
    given : str or list of str
        The nodes that are conditioned on.

    Returns
    -------
    bool
        Whether they are d-separated.

    Examples
    --------
    >>> dag = DAG({"wet": ["rain", "hose"]})
    >>> d_separated(dag, "rain", "hose"), d_separated(dag, "rain", "hose", given="wet")
    (True, False)
    """
    import networkx

    dag = graph_of(dag)
    one, other, known = (node_set(dag, nodes) for nodes in (first, second, given))
    if repeated := (one & other) | (one & known) | (other & known):
        raise BnlabError(
            f"The two sides and the given nodes must not overlap; {listing(sorted(repeated))} "
            "is in more than one."
        )
    return bool(networkx.is_d_separator(dag.to_networkx(), one, other, known))


def implied_independences(dag: DAG) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """For each pair with no arc: the earlier node, the later one, and the later one's parents.

    Given those parents the two are independent (the local Markov property).
    """
    order = dag.topological_order
    for place, node in enumerate(order):
        parents = dag.parents(node)
        yield from ((earlier, node, parents) for earlier in order[:place] if earlier not in parents)

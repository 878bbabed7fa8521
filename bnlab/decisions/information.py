"""What the graph of a diagram says: the order of its decisions, and what each needs to know."""

from collections.abc import Collection, Iterable, Mapping

from bnlab.errors import BnlabError, listing
from bnlab.graph.dag import DAG

Links = Mapping[str, Collection[str]]


def reached(links: Links, starts: Iterable[str]) -> set[str]:
    found = set(starts)
    waiting = list(found)
    while waiting:
        for name in links[waiting.pop()]:
            if name not in found:
                found.add(name)
                waiting.append(name)
    return found


def remembered(dag: DAG, decisions: set[str], taken: Collection[str]) -> dict[str, set[str]]:
    """The open decisions in order, each with its parents, the earlier ones and all they knew."""
    before: dict[str, set[str]] = {}
    known, found, last = set[str](), {}, None
    for name in dag.topological_order:
        parents = dag.parents(name)
        before[name] = decisions.intersection(parents).union(*map(before.__getitem__, parents))
        if name in decisions and name not in taken:
            if last is not None and last not in before[name]:
                raise BnlabError(
                    f"The order of the decisions {last!r} and {name!r} is unclear. Add an arc from "
                    "the earlier one to the later."
                )
            known = known.union(parents, *map(dag.parents, before[name].intersection(taken)))
            found[name], known, last = known, known | {name}, name
    return found


def requisites(
    parents: dict[str, Collection[str]],
    known: Mapping[str, set[str]],
    utilities: Collection[str],
    seen: set[str],
    hinted: Collection[str],
) -> dict[str, set[str]]:
    """Of all that each decision knows, what can matter to it (Lauritzen and Nilsson 2001).

    In ``parents``, decisions have none, and are given these. ``seen`` nodes are observed, and
    ``hinted`` ones have soft evidence.
    """
    children = children_of(parents)
    for decision in reversed([*known]):
        given = known[decision] | seen | {decision}
        # Shachter's Bayes ball, from the utilities that the decision can change.
        rising = [*reached(children, [decision]).intersection(utilities)]
        risen, fallen, falling, met = set[str](), set[str](), list[str](), set[str]()
        while rising or falling:
            is_falling = not rising
            name = falling.pop() if is_falling else rising.pop()
            if name in given:
                met.add(name)
            elif name not in fallen:
                fallen.add(name)
                falling += children[name]
            goes_up = is_falling if name in given else not is_falling or name in hinted
            if goes_up and name not in risen:
                risen.add(name)
                rising += parents[name]
        parents[decision] = met & known[decision] - seen
        for name in parents[decision]:
            children[name].append(decision)
    return {decision: set(parents[decision]) for decision in known}


def check_evidence(parents: Links, decisions: Iterable[str], said: Collection[str]) -> None:
    """Evidence is known before every open decision, so it cannot follow from one."""
    above = reached(parents, said)
    for decision in (name for name in decisions if name in above):
        later = [name for name in said if decision in reached(parents, [name])]
        raise BnlabError(
            f"The evidence on {listing(later)} follows from the decision {decision!r}, which is "
            f"still open. Give the option that was taken for {decision!r} too."
        )


def children_of(parents: Links) -> dict[str, list[str]]:
    children: dict[str, list[str]] = {name: [] for name in parents}
    for name, above in parents.items():
        for parent in above:
            children[parent].append(name)
    return children

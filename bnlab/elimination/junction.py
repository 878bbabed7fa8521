"""A junction tree: one elimination of every variable, as plain data that suits any evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bnlab.elimination.factors import Scope, pack
from bnlab.elimination.workspace import Workspace, check_cost
from bnlab.kernels.packed import KEPT, WANTED

_MERGED_CELLS = 512  # Up to here, one larger table is quicker than two and a message.
_MERGED_AXES = 16


@dataclass(frozen=True)
class JunctionTree:
    """Cliques of variables, children before their parents.

    Every scope lists its variables in reverse order of elimination, so a clique begins with its
    separator, the variables that it shares with its parent.
    """

    order: Scope  # of elimination
    cliques: tuple[Scope, ...]
    separators: tuple[Scope, ...]  # by clique
    parents: tuple[int, ...]  # by clique, or -1 for a root
    homes: tuple[int, ...]  # by scope that was planned for: a clique that holds it
    owners: tuple[int, ...]  # by variable: the clique that sums it out
    cells: int  # of all cliques


def first_plan(
    n_states: Sequence[int], scopes: Sequence[Scope], names: Sequence[str] = (), kept: Scope = ()
) -> Workspace:
    """The planner's quickest order for eliminating all but ``kept``. It may be too wide."""
    alone = [(variable,) for variable in range(len(n_states))]
    workspace = Workspace(pack(n_states, [], [*scopes, *alone]), names)
    workspace.plan.role[:] = WANTED
    workspace.plan.role[list(kept)] = KEPT
    workspace.make_plan(kept)
    return workspace


def junction_tree(
    n_states: Sequence[int], scopes: Sequence[Scope], names: Sequence[str] = ()
) -> JunctionTree:
    """Plan from shapes alone, for factors over ``scopes``. A tree past the limit is refused.

    ``names`` are the variables', for that refusal.
    """

    def cells(scope: Sequence[int]) -> int:
        return math.prod(n_states[variable] for variable in scope)

    def check(largest: Sequence[int], others: int) -> None:
        check_cost(8 * (cells(largest) + others), cells(largest), largest, names)

    n_given = sum(map(cells, scopes))
    check(max(scopes, key=cells, default=()), n_given)
    workspace = first_plan(n_states, scopes, names)
    workspace.try_other_orders()
    steps = workspace.steps()
    position = {step.variable: place for place, step in enumerate(steps)}

    # A step's clique is absorbed by a child that holds all of it, and absorbs small children.
    members = [{step.variable, *step.result} for step in steps]
    children: list[list[int]] = [[] for _ in steps]
    merged_into = list(range(len(steps)))
    for place, step in enumerate(steps):
        for child in sorted(children[place], key=lambda child: -len(steps[child].result)):
            both = members[place] | members[child]
            is_small = len(both) <= _MERGED_AXES and cells(list(both)) <= _MERGED_CELLS
            if is_small or len(both) == len(members[child]):
                members[place], merged_into[child] = both, place
        if step.result:
            children[min(position[variable] for variable in step.result)].append(place)
    for place in reversed(range(len(steps))):
        merged_into[place] = merged_into[merged_into[place]]
    number = {place: clique for clique, place in enumerate(sorted(set(merged_into)))}

    def home(scope: Scope) -> int:
        return number[merged_into[min((position[variable] for variable in scope), default=0)]]

    def ordered(scope: set[int] | Scope) -> Scope:
        return tuple(sorted(scope, key=position.__getitem__, reverse=True))

    cliques = tuple(ordered(members[place]) for place in number)
    separators = tuple(ordered(steps[place].result) for place in number)
    # Each separator carries a message either way, and a clique is only ever held one at a time.
    check(max(cliques, key=cells, default=()), n_given + 3 * sum(map(cells, separators)))
    return JunctionTree(
        order=tuple(position),
        cliques=cliques,
        separators=separators,
        parents=tuple(home(separator) if separator else -1 for separator in separators),
        homes=tuple(map(home, scopes)),
        owners=tuple(home((variable,)) for variable in range(len(n_states))),
        cells=sum(map(cells, cliques)),
    )

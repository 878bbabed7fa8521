"""Planning one step of a recursion: from a message, through some factors, to the next message."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bnlab.elimination.junction import first_plan
from bnlab.elimination.workspace import TooCostlyError
from bnlab.errors import listing
from bnlab.types import Array

MAX_STEP_CELLS = 2**24

Names = tuple[str, ...]


class Operation(NamedTuple):
    """As `bnlab.kernels.recursion` runs it. ``layout`` is the order of the factor's axes."""

    factor: int | None  # With None, it only sums and reorders.
    layout: Names
    width: int
    n_outputs: int
    reads: Array
    writes: Array


def plan_step(
    n_states: Mapping[str, int],
    inputs: Names,
    scopes: Sequence[Names],
    outputs: Names,
    most_cells: int,
) -> list[Operation]:
    """The factors come in as the planner sums out their variables, those of the message first."""
    names = list(dict.fromkeys(name for scope in (inputs, *scopes, outputs) for name in scope))

    def cells(scope: Sequence[str]) -> int:
        return math.prod(n_states[name] for name in scope)

    def checked(scope: Sequence[str]) -> None:
        if cells(scope) > most_cells:
            raise TooCostlyError(
                f"An exact step needs a table of {cells(scope):,} cells over {listing(scope)}, "
                f"which are unknown together; the limit is {most_cells:,}. Observe more of them, "
                "or drop some arcs from earlier steps."
            )

    checked(max(inputs, outputs, key=cells))
    numbered = [tuple(map(names.index, scope)) for scope in (inputs, *scopes, outputs)]
    steps = first_plan([n_states[name] for name in names], numbered, names).steps() if names else []
    order = [names[step.variable] for step in steps if names[step.variable] not in outputs]
    left, sequence = set(range(len(scopes))), list[int | None]()
    for name in [*sorted(order, key=lambda name: name not in inputs), None]:
        own = [factor for factor in left if name is None or name in scopes[factor]]
        sequence += sorted(own, key=lambda factor: (cells(scopes[factor]), factor))
        left.difference_update(own)

    operations, running = list[Operation](), inputs
    while running != outputs or sequence or not operations:
        factor = sequence.pop(0) if sequence else None
        scope = () if factor is None else scopes[factor]
        needed = set(outputs).union(*(scopes[later] for later in sequence if later is not None))
        new = tuple(name for name in scope if name not in running)
        kept = tuple(name for name in running if name in needed) if sequence or new else outputs
        layout = (*(name for name in scope if name in running), *new)
        checked((*running, *new))
        reads, writes = (_offsets(n_states, running, axes) for axes in (layout, (*kept, *new)))
        running = (*kept, *new)
        operations.append(Operation(factor, layout, cells(new), cells(running), reads, writes))
    return operations


def _offsets(n_states: Mapping[str, int], cells_of: Names, within: Names) -> Array:
    """For each cell of one table, where its states are in another. Other variables are at 0."""
    offsets = np.zeros(1, np.uint64)
    for name in cells_of:
        after = within[within.index(name) + 1 :] if name in within else None
        stride = 0 if after is None else math.prod(n_states[other] for other in after)
        offsets = (offsets[:, None] + np.arange(n_states[name], dtype=np.uint64) * stride).ravel()
    return offsets


def labels_of(n_states: Mapping[str, int], outputs: Names, asked: Names) -> Array:
    """For each cell of a message, the configuration of the variables that are asked about."""
    return _offsets(n_states, outputs, asked)

"""Moving a node's parameters to other parents, or to parents with other states."""

from collections.abc import Callable

import numpy as np

from bnlab.data.variables import DiscreteVariable
from bnlab.kernels.compiler import Array
from bnlab.statistics.counts import Axes

_UNREACHED = 1e-100  # Configurations that cannot occur are averaged evenly.


def places_in(old: DiscreteVariable, new: DiscreteVariable) -> list[int]:
    """The old code of each of the new states, or -1."""
    code = {state: code for code, state in enumerate(old.states)}
    return [code.get(state, -1) for state in new.states]


def averaging(old: Axes, new: Axes, joint: Callable[[Axes], Array]) -> Callable[[Array], Array]:
    """A function from an array by old configuration to one by new configuration.

    A new parent repeats the lines. A parent that goes is averaged out, by its probability given
    the others, and a parent's new state takes that same average.
    """
    after = {axis.name: axis for axis in new}
    only_repeats = all(
        axis.name in after and {*after[axis.name].states} <= {*axis.states} for axis in old
    )
    shape = [axis.n_states for axis in old]
    weights = np.ones(shape) if only_repeats else joint(old) + _UNREACHED

    def summed(array: Array) -> Array:
        for place, axis in enumerate(old):
            total = array.sum(axis=place, keepdims=True)
            if axis.name in after:
                codes = places_in(axis, after[axis.name])
                total = np.concatenate([array, total], axis=place).take(codes, axis=place)
            array = total
        places = {axis.name: place for place, axis in enumerate(old)}
        kept = [places[axis.name] for axis in new if axis.name in places]
        array = np.moveaxis(array, kept, range(len(kept)))
        sizes = [axis.n_states if axis.name in places else 1 for axis in new]
        full = [axis.n_states for axis in new]
        return np.broadcast_to(array.reshape(*sizes, -1), (*full, array.shape[-1]))

    def move(lines: Array) -> Array:
        if not lines.size:
            return np.zeros((int(np.prod([axis.n_states for axis in new])), *lines.shape[1:]))
        means = summed(lines.reshape(*shape, -1) * weights[..., None]) / summed(weights[..., None])
        return np.asarray(means.reshape(-1, *lines.shape[1:]))

    return move

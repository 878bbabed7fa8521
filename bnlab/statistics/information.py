"""Mutual information between pairs of variables, and the counts of all pairs with the class."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np

from bnlab.data.dataset import Source
from bnlab.data.variables import DiscreteVariable, Variable
from bnlab.errors import BnlabError
from bnlab.kernels.compiler import read_only
from bnlab.kernels.information import pair_information
from bnlab.statistics.counts import Axes, Counts, slot_shape
from bnlab.statistics.families import widened_counts
from bnlab.statistics.tallies import count_flat, table_starts
from bnlab.types import Array

MAX_PAIR_CELLS = 50_000_000
BATCH_CELLS = 2**23


def discrete_information(
    source: Source, pairs: Sequence[tuple[str, str]], given: str | None = None
) -> tuple[Array, Array]:
    """I(A; B | given) in nats for each pair, unsmoothed, and the weight of rows behind it.

    A pair is counted on the rows in which it is observed. Tables are counted in batches of
    bounded size.
    """
    names = [name for pair in pairs for name in pair]
    return _pair_information(source, names, np.arange(len(names)).reshape(-1, 2), given)


def information_matrices(
    source: Source, names: Sequence[str], given: str | None = None
) -> tuple[Array, Array]:
    """`discrete_information` of every pair of the variables, as symmetric matrices."""
    pairs = np.column_stack(np.triu_indices(len(names), 1))
    nats, rows = _pair_information(source, names, pairs, given)
    return symmetric(nats, len(names)), symmetric(rows, len(names))


def symmetric(by_pair: Array, size: int) -> Array:
    """A matrix from the values above its diagonal."""
    matrix = np.zeros((size, size))
    matrix[np.triu_indices(size, 1)] = by_pair
    return np.asarray(matrix + matrix.T)


def _pair_information(
    source: Source, names: Sequence[str], pairs: Array, given: str | None
) -> tuple[Array, Array]:
    discrete = [v for v in source.variables.values() if isinstance(v, DiscreteVariable)]
    column = {variable.name: place for place, variable in enumerate(discrete)}
    slots = np.array([variable.n_states + 1 for variable in discrete], np.int64)
    families = np.array([column[name] for name in names], np.int64)[pairs]
    if given is not None:
        families = np.column_stack([np.full(len(families), column[given]), families])
    starts = table_starts(slots, families)
    if len(pairs) and np.diff(starts).max() > MAX_PAIR_CELLS:
        first, second = (names[place] for place in pairs[np.diff(starts).argmax()])
        raise BnlabError(
            f"Columns {first!r} and {second!r} have so many states that their joint table takes "
            f"{np.diff(starts).max():,} cells; the limit is {MAX_PAIR_CELLS:,}. "
            "Leave one out, or merge its rare states."
        )
    shapes = slots[families]
    if given is None:
        shapes = np.column_stack([np.full(len(families), 2), shapes])

    nats, rows = np.empty(len(pairs)), np.empty(len(pairs))
    first_pair = 0
    while first_pair < len(pairs):
        fitting = int(np.searchsorted(starts, starts[first_pair] + BATCH_CELLS, "right")) - 1
        batch = slice(first_pair, max(fitting, first_pair + 1))
        counts = source.total(partial(count_flat, families=families[batch]))
        offsets = starts[batch] - starts[first_pair]
        pair_information(counts, offsets, shapes[batch], nats[batch], rows[batch])
        first_pair = batch.stop
    return nats, rows


@dataclass(frozen=True, eq=False)
class PairCounts:
    """Flat tables over (class, a, b), for a before b. The class is the last of ``variables``.

    They hold all that TAN and AODE need, graph and tables alike, and they add. So these models can
    take rows batch after batch, and end as if they had seen them all at once.
    """

    variables: Axes
    counts: Array

    @classmethod
    def of(cls, source: Source, target: str) -> PairCounts | None:
        """None if there is no pair, or if the tables are too large to keep."""
        discrete = [v for v in source.variables.values() if isinstance(v, DiscreteVariable)]
        order = sorted(range(len(discrete)), key=lambda column: discrete[column].name == target)
        variables = tuple(discrete[column] for column in order)
        *slots, class_slots = slot_shape(variables)
        cells = class_slots * (sum(slots) ** 2 - sum(size**2 for size in slots)) // 2
        if not 0 < cells <= BATCH_CELLS:
            return None
        families = np.array(order)[_triples(len(variables))]
        return cls(variables, source.total(partial(count_flat, families=families)))

    def __add__(self, other: PairCounts) -> PairCounts:
        return PairCounts(self.variables, self.counts + other.counts)

    @cached_property
    def information(self) -> tuple[Array, Array]:
        """I(a; b | class) and the weight of rows behind it, as matrices over the attributes."""
        triples = _triples(len(self.variables))
        by_pair = np.empty((2, len(triples)))
        shapes = np.array(self._slots)[triples]
        pair_information(self.counts, self._starts[:-1], shapes, by_pair[0], by_pair[1])
        matrices = np.zeros((2, *[len(self.variables) - 1] * 2))
        _, first, second = triples.T
        matrices[:, first, second] = matrices[:, second, first] = by_pair
        return matrices[0], matrices[1]

    def table(self, names: Sequence[str]) -> Counts | None:
        """The counts of a family of the class and up to two attributes, or None for any other."""
        target, axes = len(self.variables) - 1, [self._place.get(name, -1) for name in names]
        places = sorted(set(axes) - {target})
        if -1 in places or len(places) > 2:
            return None
        first, second = places if len(places) == 2 else sorted([*places, *{0, 1} - {*places}][:2])
        pair = first * (2 * target - first - 1) // 2 + second - first - 1
        held, slots, starts = [target, first, second], self._slots, self._starts
        flat = self.counts[starts[pair] : starts[pair + 1]]
        values, kept = flat.reshape(slots[target], slots[first], -1), list(map(held.index, axes))
        values = values.transpose(kept) if len({*kept}) == 3 else np.einsum(values, [0, 1, 2], kept)
        return Counts(tuple(map(self.variables.__getitem__, axes)), values)

    def widened(self, variables: Mapping[str, Variable]) -> PairCounts:
        """The same counts over variables that may have gained states."""
        wider = tuple(
            new
            for old in self.variables
            if isinstance(new := variables[old.name], DiscreteVariable)
        )
        if wider == self.variables:
            return self
        tables = [
            widened_counts(self._pair(pair, triple), tuple(wider[place] for place in triple))
            for pair, triple in enumerate(_triples(len(wider)).tolist())
        ]
        return PairCounts(wider, np.concatenate([table.values.ravel() for table in tables]))

    def _pair(self, pair: int, places: Sequence[int]) -> Counts:
        axes = tuple(self.variables[place] for place in places)
        flat = self.counts[self._starts[pair] : self._starts[pair + 1]]
        return Counts(axes, flat.reshape(slot_shape(axes)))

    @cached_property
    def _place(self) -> dict[str, int]:
        return {variable.name: place for place, variable in enumerate(self.variables)}

    @cached_property
    def _slots(self) -> tuple[int, ...]:
        return slot_shape(self.variables)

    @cached_property
    def _starts(self) -> Array:
        return table_starts(np.array(self._slots), _triples(len(self.variables)))


@lru_cache(maxsize=1)
def _triples(n_variables: int) -> Array:
    first, second = np.triu_indices(n_variables - 1, 1)
    return read_only(np.column_stack([np.full(len(first), n_variables - 1), first, second]))

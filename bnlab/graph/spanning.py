"""Maximum spanning forests, the heart of Chow and Liu's (1968) method."""

from collections.abc import Iterable

import numpy as np

from bnlab.types import Array

# Weights that agree to this many decimals tie, so that the order of summing cannot decide.
TIE_DECIMALS = 12


def maximum_spanning_forest(weights: Array, roots: Iterable[int] = ()) -> Array:
    """Each node's parent, or -1, in the heaviest forest of a symmetric matrix.

    An edge of weight -inf is never used, and ties go to the lower-numbered nodes. Each tree
    grows from its first node in ``roots``, or else from its lowest-numbered node.
    """
    size = len(weights)
    first, second = np.nonzero(np.triu(weights > -np.inf, 1))
    heaviest = np.argsort(-weights[first, second].round(TIE_DECIMALS), kind="stable")
    first, second, unusable = first[heaviest], second[heaviest], len(first)
    ranks = np.full((size, size), unusable)
    ranks[first, second] = ranks[second, first] = np.arange(unusable)
    # Prim's method. Ranks never tie, so the forest does not depend on where it starts.
    parents, placed, nearest = np.full(size, -1), np.zeros(size, bool), np.full(size, unusable)
    for node in [*roots, *range(size)]:
        while not placed[node]:
            placed[node], nearest[node], ranks[:, node] = True, unusable, unusable
            closest = int(np.minimum(nearest, ranks[node], out=nearest).argmin())
            if (edge := nearest[closest]) < unusable:
                parents[closest], node = first[edge] + second[edge] - closest, closest
    return parents

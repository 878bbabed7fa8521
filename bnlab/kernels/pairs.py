"""A 2 × 2 matrix applied along one axis of a large table."""

from bnlab.kernels.compiler import lean_kernel, unless_small
from bnlab.types import Array


def _in_numpy(values: Array, inner: int, a: float, b: float, c: float, d: float) -> None:
    pairs = values.reshape(-1, 2, inner)
    first, second = pairs[:, 0], pairs[:, 1]
    first[...], second[...] = a * first + b * second, c * first + d * second


@unless_small(lambda values, *_: 8e-6 + 4e-9 * len(values), _in_numpy)
@lean_kernel
def mix_pairs(values: Array, inner: int, a: float, b: float, c: float, d: float) -> None:
    """Turn each pair (x, y) of cells, ``inner`` apart, into (ax + by, cx + dy)."""
    for start in range(0, len(values), 2 * inner):
        first, second = values[start : start + inner], values[start + inner : start + 2 * inner]
        for k in range(inner):
            x, y = first[k], second[k]
            first[k], second[k] = a * x + b * y, c * x + d * y

"""Type aliases that every layer uses."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Array = NDArray[Any]
    Floats = NDArray[np.float64]
    Integers = NDArray[np.intp]
    RandomState = int | np.random.Generator | np.random.RandomState | None
else:  # So that `bnlab --help` and commands on bare graphs do not wait for numpy.
    Array = Floats = Integers = RandomState = Any

State = Any  # A state of a discrete node: any hashable label.
Arc = tuple[str, str]  # (parent, child)
Record = dict[str, Any]  # What JSON can hold.
FilePath = str | os.PathLike[str]
Progress = Callable[[int, int], None]  # Called with the steps done, and their total.

"""Arrays as JSON values. Kernels trust their input, so shapes and ranges are checked on reading."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, final

import numpy as np

from bnlab.errors import BnlabError
from bnlab.types import Array, Record


@final
@dataclass(frozen=True)
class Stored:
    """The record of one node, or a part of it."""

    record: Record
    node: str

    def part(self, key: str) -> Stored | None:
        return Stored(self.record[key], self.node) if key in self.record else None

    def array(
        self, key: str, *shape: int, least: float = -math.inf, most: float = math.inf
    ) -> Array:
        """An entry in this shape, in which -1 stands for any length."""
        values = np.array(self.record[key], np.float64)
        self.require(values.ndim == 1 and (-1 in shape or values.size == math.prod(shape)), key)
        self.require(np.all(np.isfinite(values) & (least <= values) & (values <= most)), key)
        return values.reshape(shape)

    def require(self, holds: Any, key: str) -> None:
        if not holds:
            raise BnlabError(f"the entry {key!r} of node {self.node!r} does not fit.")


def statistic_record(statistic: object) -> Record:
    """Its arrays and numbers. Its variables are the family's, so they need no saving."""
    fields = vars(statistic).items()
    return {
        key: flat_list(value)
        for key, value in fields
        if isinstance(value, np.ndarray | int | float)
    }


def flat_list(array: Any) -> Any:
    """Of integers where that loses nothing, since counts mostly are."""
    flat = np.ravel(array)
    whole = np.all(np.abs(flat) < 2**53) and np.all(flat == np.round(flat))
    return (flat.astype(np.int64) if whole else flat).tolist()

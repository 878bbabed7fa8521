"""Which nodes were set in each row of an experiment."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.spelling import find_name, split_names
from bnlab.errors import BnlabError, unknown
from bnlab.types import Array


def rows_set(cells: Any, names: Collection[str]) -> dict[str, Array]:
    """By node that was ever set: the mask of its rows.

    A cell is empty, or names one node, or several with commas between them or in a list.
    """
    if isinstance(cells, str | dict | pd.DataFrame) or not isinstance(cells, Iterable):
        raise BnlabError(
            "interventions names the node that was set in each row or experiment, as in "
            f"['rain', None, 'rain, wind']; got {cells!r:.60}."
        )
    listed = [tuple(cell) if isinstance(cell, list | set | np.ndarray) else cell for cell in cells]
    codes, kinds = pd.factorize(pd.Series(listed, dtype=object))
    masks: dict[str, Array] = {}
    for code, cell in enumerate(kinds):
        for name in _named(cell, names):
            masks[name] = masks.get(name, False) | (codes == code)
    return {name: masks[name] for name in names if name in masks}


def set_apart(masks: Mapping[str, Array], one: str, other: str) -> bool:
    """Whether some row has just one of two nodes set, which shows the direction of their arc."""
    return (one in masks or other in masks) and bool(
        np.any(masks.get(one, False) != masks.get(other, False))
    )


def _named(cell: Any, names: Collection[str]) -> list[str]:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)  # Empty cells turn a column of whole numbers into floats.
    parts = cell if isinstance(cell, tuple) else split_names(str(cell), names)
    found = []
    for part in filter(str.strip, map(str, parts)):
        if (name := find_name(part, names)) is None:
            raise BnlabError(
                f"{unknown('node in the interventions', part.strip(), names)} Leave a cell empty "
                "where nothing was set, and put commas between several nodes."
            )
        found.append(name)
    return found

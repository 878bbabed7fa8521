"""Tables as people write them. Whatever has labels is read by its labels, and the rest by place."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.variables import DiscreteVariable, as_state
from bnlab.distributions.intervals import named_states
from bnlab.errors import BnlabError, listing, unknown
from bnlab.types import Array


def typed_variable(name: str, states: Any) -> DiscreteVariable:
    """A variable from a list of states, whose order its tables follow. Intervals take numbers."""
    if (isinstance(states, set | frozenset) and len(states) > 1) or not isinstance(
        states, Iterable
    ):
        raise BnlabError(f"Give the states of {name!r} as a list, in order; got {states!r}.")
    return named_states(name, tuple(map(as_state, states)))


def typed_parameters(
    values: Any, axes: Sequence[DiscreteVariable], names: Iterable[str], node: str
) -> Array:
    """``[configuration, parameter]`` of a numeric node."""
    columns = DiscreteVariable("parameter", tuple(names))
    array = typed_array(values, (*axes, columns), f"The table of {node!r}")
    if not np.isfinite(array).all():
        raise BnlabError(f"The table of {node!r} must hold finite numbers.")
    return array.reshape(-1, columns.n_states)


def typed_array(values: Any, axes: Sequence[DiscreteVariable], what: str) -> Array:
    """An array with an axis for each variable.

    ``values`` is nested by variable, or has a row for each configuration of all but the last.
    Each level is a list, a mapping or a Series; a tuple of states or a MultiIndex spans several.
    """
    if isinstance(values, pd.DataFrame):
        values = _frame_rows(values, axes)
    if isinstance(values, pd.Series) and axes:
        values = _series_entries(values, axes, what)
    if isinstance(values, Mapping | _Entries) and axes:
        return _by_labels(values, axes, what)
    shape = tuple(axis.n_states for axis in axes)
    n_cpt_rows = math.prod(shape[:-1])
    if isinstance(values, list | tuple) and _holds_labels(values):
        if len(values) == n_cpt_rows and (len(axes) < 3 or not _is_nested(values[0])):
            return np.reshape([typed_array(cpt_row, axes[-1:], what) for cpt_row in values], shape)
        if len(values) == shape[0]:
            return np.array([typed_array(part, axes[1:], what) for part in values])
    try:
        table = np.array(values, np.float64)
    except (TypeError, ValueError) as error:
        wanted = f"{n_cpt_rows} row(s) of {shape[-1]} numbers" if axes else "a number in each cell"
        raise BnlabError(f"{what} must be {wanted}.") from error
    if table.shape not in (shape, (n_cpt_rows, *shape[-1:])):
        raise BnlabError(
            f"{what} has shape {table.shape}, but needs {n_cpt_rows} row(s), one for each "
            f"configuration of its parents, of {shape[-1] if axes else 1} numbers."
        )
    return table.reshape(shape)


class _Entries(list[tuple[Any, Any]]):
    """Labels and values, which unlike a mapping's may repeat."""

    def items(self) -> list[tuple[Any, Any]]:
        return self


def _by_labels(
    values: Mapping[Any, Any] | _Entries, axes: Sequence[DiscreteVariable], what: str
) -> Array:
    table = np.zeros([axis.n_states for axis in axes])
    given = np.zeros(table.shape, bool)
    for key, value in values.items():
        is_several = isinstance(key, tuple) and axes[0].find(key) is None and len(key) <= len(axes)
        cell = tuple(map(state_code, axes, key if is_several else (key,), [what] * len(axes)))
        if given[cell].any():
            raise BnlabError(f"{what} gives {key!r} twice.")
        table[cell], given[cell] = typed_array(value, axes[len(cell) :], what), True
    if not given.all():
        first = np.argwhere(~given)[0]
        depth = next(n for n in range(len(axes) + 1) if not given[tuple(first[:n])].any())
        lacking = zip(axes, first[: max(depth, 1)], strict=False)
        cells = ", ".join(f"{axis.name}={axis.states[code]}" for axis, code in lacking)
        raise BnlabError(f"{what} lacks an entry for {cells}.")
    return table


def state_code(axis: DiscreteVariable, label: Any, what: str) -> int:
    code = axis.find(label)
    if code is None:
        cause = unknown(f"state of {axis.name!r}", label, axis.states)
        raise BnlabError(f"{what} has a label that does not fit. {cause}")
    return code


def _frame_rows(frame: pd.DataFrame, axes: Sequence[DiscreteVariable]) -> Any:
    """A frame's rows are the parents' configurations, unless its names or its shape say not."""
    own = axes[-1].name if axes else None
    if (frame.index.name == own != frame.columns.name) or (len(axes) == 1 < len(frame)):
        frame = frame.T
    rows = [row for _, row in frame.iterrows()]
    if len(axes) == 1:
        return rows
    by_label = pd.Series(index=frame.index, dtype=object)
    for place, row in enumerate(rows):
        by_label.iat[place] = row
    return by_label


def _series_entries(series: pd.Series, axes: Sequence[DiscreteVariable], what: str) -> Any:
    index, wanted = series.index, [axis.name for axis in axes[: series.index.nlevels]]
    if index.names == [None] and isinstance(index, pd.RangeIndex) and not _counts(axes[0], index):
        return series.tolist()  # pandas numbered them; the user gave no labels.
    names = list(map(str, index.names))
    if index.nlevels > 1 and sorted(names) == sorted(wanted):
        index = index.reorder_levels([names.index(name) for name in wanted])
    elif any(n != w and n in (a.name for a in axes) for n, w in zip(names, wanted, strict=False)):
        raise BnlabError(f"{what} is labelled by {listing(names)}, not by {listing(wanted)}.")
    return _Entries(zip(index, series, strict=True))


def _counts(axis: DiscreteVariable, index: pd.Index) -> bool:
    """Whether the states are just these whole numbers, so that a plain index does name them."""
    return len(index) == axis.n_states and all(type(s) is int and s in index for s in axis.states)


def _holds_labels(values: Any) -> bool:
    if isinstance(values, list | tuple):
        return any(map(_holds_labels, values))
    return isinstance(values, Mapping | pd.Series | pd.DataFrame)


def _is_nested(cpt_row: Any) -> bool:
    cells = cpt_row.values() if isinstance(cpt_row, Mapping) else cpt_row
    return isinstance(cpt_row, pd.DataFrame) or not all(map(np.isscalar, cells))

"""From what users pass (frames, arrays, sparse matrices) to named columns of three kinds."""

import weakref
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnlab.checks import as_number
from bnlab.data.variables import as_state, check_state_count, sorted_states
from bnlab.data.words import Words
from bnlab.errors import BnlabError, listing, unknown
from bnlab.types import Array, State

Column = Any  # A pandas Categorical, an array of floats, or Words.
ColumnChoice = str | int | Iterable[str | int] | None

MATRIX_COLUMN = "words"
MAX_MAGNITUDE = 1e100  # Squares and their sums stay finite.
_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal"}
_STATES: dict[int, tuple[State, ...]] = {}  # By the identity of a categorical dtype.
_LAST_LABELS: list[tuple[Any, tuple[Any, ...]]] = [(None, ())]


def is_sparse(table: Any) -> bool:
    return hasattr(type(table), "tocsr")


def is_dask(table: Any) -> bool:
    return hasattr(type(table), "map_partitions")


def as_table(table: Any) -> Any:
    """Records, a mapping of columns and other libraries' frames become a DataFrame."""
    if isinstance(table, pd.DataFrame) or is_sparse(table) or is_dask(table):
        return table
    if isinstance(table, Mapping):
        return pd.DataFrame([table] if all(map(pd.api.types.is_scalar, table.values())) else table)
    if isinstance(table, list) and table and isinstance(table[0], Mapping):
        return pd.DataFrame(table)
    return table.to_pandas() if hasattr(table, "to_pandas") else table


def by_row_labels(values: Any, table: Any, what: str) -> Any:
    """A value for each row, by position. The rows' own labels in another order are refused."""
    if not isinstance(table, pd.DataFrame) or not isinstance(values, pd.Series | pd.DataFrame):
        return values
    ours, theirs = values.index, table.index
    if ours.equals(theirs) or len(ours) != len(theirs) or not (ours.is_unique and theirs.is_unique):
        return values
    if ours.get_indexer(theirs).min() >= 0:
        raise BnlabError(
            f"The {what} have the rows' labels in another order, so they could go by label or by "
            "position. To go by label, pass their .loc[X.index]; by position, their .to_numpy()."
        )
    return values


def named_columns(table: Any) -> dict[str, Any]:
    """Each column by name, unconverted. An array's columns are called x0, x1 and so on."""
    table = as_table(table)
    if is_dask(table):
        raise BnlabError("This takes rows in memory, not a Dask frame. Pass frame.compute().")
    if is_sparse(table):
        return {MATRIX_COLUMN: Words.from_matrix(table)}
    if not isinstance(table, pd.DataFrame) and hasattr(table, "columns"):
        return dict(table.columns)
    if not isinstance(table, pd.DataFrame):
        return {f"x{place}": column for place, column in enumerate(as_matrix(table).T)}
    columns = dict(zip(map(str, column_labels(table.columns)), _column_arrays(table), strict=True))
    if len(columns) < table.shape[1]:
        repeated = [name for name, n in Counter(map(str, table.columns)).items() if n > 1]
        raise BnlabError(f"More than one column is named {listing(repeated)}. Rename them.")
    return columns


def row_count(columns: Mapping[str, Any], table: Any) -> int:
    return len(next(iter(columns.values()))) if columns else len(table)


def column_labels(columns: Any) -> tuple[Any, ...]:
    """A table's column labels. Slices of a frame share theirs, so the last ones are kept."""
    if not isinstance(columns, pd.Index):
        return tuple(columns)
    last, labels = _LAST_LABELS[0]
    if not columns.is_(last):
        _LAST_LABELS[0] = columns, (labels := tuple(columns.tolist()))
    return labels


def as_matrix(table: Any) -> Array:
    # Rows typed as lists may mix words and numbers, which numpy would turn into all words.
    matrix = np.asarray(table, dtype=object if isinstance(table, list | tuple) else None)
    if matrix.ndim != 2:
        raise BnlabError(
            f"Expected a table of rows and columns, got {matrix.ndim} dimension(s). "
            "Reshape your data, or pass a DataFrame."
        )
    return matrix


def chosen_columns(choice: ColumnChoice, names: Iterable[str]) -> list[str]:
    """The columns that an option lists, by name or by position."""
    names = list(names)
    listed = [choice] if isinstance(choice, str | int) else [] if choice is None else list(choice)
    chosen = []
    for entry in listed:
        if str(entry) in names:
            chosen.append(str(entry))
        elif isinstance(entry, int | np.integer) and -len(names) <= entry < len(names):
            chosen.append(names[entry])
        else:
            raise unknown("column", entry, names)
    return chosen


def understand(name: str, values: Any) -> Column:
    """Integers and floats are numeric; strings, booleans and categories are categorical."""
    if isinstance(values, Words | pd.Categorical):
        return values
    kind = values.dtype.kind
    if kind in "Mm":
        raise BnlabError(
            f"Column {name!r} holds dates or times. Leave it out, or derive a number or a "
            "category from it, such as the month."
        )
    if kind in "iufc" or _holds_numbers(values):
        return as_numbers(name, values)
    return as_categories(name, values)


def as_categories(name: str, values: Any) -> pd.Categorical:
    """Declared categories are kept, used or not; other values become sorted states."""
    if isinstance(values, pd.Categorical):
        return values
    if _is_object(values) and pd.api.types.infer_dtype(np.asarray(values)).startswith("mixed"):
        values = np.fromiter(map(as_state, values), object, len(values))
    codes, distinct = _factorize(values)
    check_state_count(name, len(distinct))
    found = [as_state(value) for value in distinct]
    states = sorted_states(dict.fromkeys(found))
    place = {state: code for code, state in enumerate(states)}
    renumber = np.array([*(place[state] for state in found), -1], np.min_scalar_type(~len(states)))
    return pd.Categorical.from_codes(
        renumber.take(codes), pd.Index(states, dtype=object, tupleize_cols=False), validate=False
    )


def category_states(values: pd.Categorical) -> tuple[State, ...]:
    """The categories as states. Slices of a frame share its dtypes, so each is spelled out once."""
    dtype = values.dtype
    states = _STATES.get(id(dtype))
    if states is None:
        states = _STATES[id(dtype)] = tuple(map(as_state, np.asarray(dtype.categories, object)))
        weakref.finalize(dtype, _STATES.pop, id(dtype), None)
    return states


def as_numbers(name: str, values: Any) -> Array:
    if values.dtype.kind == "c":
        raise BnlabError(f"Complex data not supported: column {name!r} must hold real numbers.")
    if (
        isinstance(values, np.ndarray | pd.arrays.NumpyExtensionArray)
        and values.dtype.kind in "iufb"
    ):
        numbers = np.asarray(values, np.float64)
    elif values.dtype.kind in "iufb":
        numbers = pd.array(values).to_numpy(np.float64, na_value=np.nan)
    else:
        numbers = _spelled_numbers(name, values)
    largest = max(np.fmax.reduce(numbers, initial=0), -np.fmin.reduce(numbers, initial=0))
    if largest > MAX_MAGNITUDE:
        row = int(np.argmax(np.abs(numbers) > MAX_MAGNITUDE))
        raise BnlabError(
            f"Column {name!r} holds {numbers[row]} at position {row}. Numbers must be finite and "
            f"within ±{MAX_MAGNITUDE:g}: correct it, or make it missing."
        )
    return numbers


def as_words(values: Any) -> Words:
    return values if isinstance(values, Words) else Words.from_texts(values)


def _column_arrays(frame: pd.DataFrame) -> Iterable[Any]:
    # pandas' own shortcut makes no Series of each column, which is most of the time for few rows.
    quick = getattr(frame, "_iter_column_arrays", None)
    return quick() if quick else (series.array for _, series in frame.items())


def _spelled_numbers(name: str, values: Any) -> Array:
    codes, distinct = _factorize(values)
    numbers = [as_number(value) for value in distinct]
    if None in numbers:
        stray = numbers.index(None)
        raise BnlabError(
            f"Column {name!r} is numeric, but holds {distinct[stray]!r} at position "
            f"{int(np.argmax(codes == stray))}. Correct it, or make it missing."
        )
    return np.asarray(np.array([*numbers, np.nan], np.float64)[codes])


def _factorize(values: Any) -> Any:
    # pandas 2 warns about its own wrapper of a numpy array.
    is_wrapped = type(values) is pd.arrays.NumpyExtensionArray
    return pd.factorize(np.asarray(values) if is_wrapped else values)


def _is_object(values: Any) -> bool:
    return str(values.dtype) == "object"


def _holds_numbers(values: Any) -> bool:
    return _is_object(values) and pd.api.types.infer_dtype(np.asarray(values)) in _NUMBER_KINDS

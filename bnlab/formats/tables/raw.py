"""What each file format hands over: cells as they were written, and what the file declares."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from bnlab.data.reading import Reading
from bnlab.errors import BnlabError
from bnlab.formats.tables.cells import spelled

MAX_CELLS = 500_000_000
MAX_COLUMNS = 100_000
CHUNK_CELLS = 1_000_000


class Kind(StrEnum):
    CATEGORICAL = "categorical"
    NUMERIC = "numeric"
    TEXT = "text"
    DATE = "date"
    IDENTIFIER = "identifier"
    NESTED = "nested"
    IGNORED = "ignored"


class Declared(NamedTuple):
    """A column's kind, and perhaps its states, as a file or a fitted model gives them."""

    kind: Kind
    states: tuple[str, ...] = ()
    needed: bool = True  # Whether the model's answers depend on it.
    reading: Reading = Reading()  # How the model's own table was read.


class Coded(NamedTuple):
    """Cells as positions in a list of spellings, which may repeat. Code -1 is a missing cell."""

    codes: NDArray[np.signedinteger]
    spellings: list[str]

    def mapped(self, values: Iterable[Any], missing: Any, dtype: DTypeLike) -> NDArray[Any]:
        """Each cell's value, given that of each spelling."""
        return np.array([*values, missing], dtype).take(self.codes)

    def counts(self) -> Iterable[tuple[str, int]]:
        """Each spelling, and how many cells have it."""
        shifted = np.add(self.codes, 1, dtype=np.intp)
        counts = np.bincount(shifted, minlength=len(self.spellings) + 1)
        return zip(self.spellings, counts[1:].tolist(), strict=True)


Cells = Coded | NDArray[Any]  # An array holds numbers, where the file stores them as such.


class Chunk(NamedTuple):
    """Some of a table's rows. ``rows`` says where each is in the file, for messages."""

    columns: dict[str, Cells]
    rows: Sequence[int] | NDArray[np.intp]


@dataclass(frozen=True)
class RawTable:
    """A table whose columns have no types yet.

    Each call of ``chunks(verbatim)`` goes through the rows again, and turns no text into numbers
    in the ``verbatim`` columns.

    Attributes
    ----------
    unit : what the chunks' ``rows`` count.
    unnamed : columns whose names bnlab made up, which may be row labels or mere padding.
    missing : the format's own signs for a missing value.
    literal : whether cells mean exactly what they say, so that a ``?`` among them is a state.
    usual_decimal : how to read 1.234 when nothing else in the table settles it.
    decimal_commas : columns that come as numbers, but were written with a decimal comma.
    """

    form: str
    names: list[str]
    chunks: Callable[[Collection[str]], Iterable[Chunk]]
    estimated_rows: int
    unit: str = "row"
    declared: Mapping[str, Declared] = field(default_factory=dict)
    unnamed: Collection[str] = ()
    weights: str | None = None
    missing: Collection[str] = ()
    literal: bool = False
    usual_decimal: str | None = "."
    decimal_commas: Collection[str] = ()
    separator: str = ","


def check_size(name: str, rows: int, columns: int) -> None:
    """Refuse a table that is too large to hold at once."""
    if columns > MAX_COLUMNS:
        raise BnlabError(f"{name} has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_CELLS:
        raise BnlabError(
            f"{name} has about {rows:,} rows of {columns:,} columns; the limit for a table in "
            f"memory is {MAX_CELLS:,} cells. Use a sample of it, or `bnlab fit` and "
            "`bnlab predict`, which read CSV and Parquet files of any length in pieces."
        )


def chunk_rows(columns: int) -> int:
    """Rows to a chunk: enough that the work per column outweighs its overhead."""
    return max(CHUNK_CELLS // max(columns, 1), 500)


def code_type(count: int) -> np.dtype[Any]:
    """The smallest type for -1 and that many codes, as pandas would choose it."""
    return np.min_scalar_type(-count - 2)


def coded(cells: Cells) -> Coded:
    """Cells by their spelling, even if the file stored them as numbers."""
    if isinstance(cells, Coded):
        return cells
    codes, distinct = pd.factorize(cells)
    return Coded(codes, list(map(spelled, distinct.tolist())))


def from_arrow(column: Any) -> Coded:
    array = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    spellings = array.dictionary.cast(pa.large_string()).to_pylist()
    codes = array.indices.cast(pa.int32()).fill_null(-1) if array.null_count else array.indices
    return Coded(codes.to_numpy().astype(code_type(len(spellings))), spellings)


def from_values(values: Sequence[object]) -> Cells:
    """Cells from Python values, in which None and the empty string are blank."""
    blank = (None, "")
    if all(type(v) is float or v in blank or (type(v) is int and abs(v) <= 2**53) for v in values):
        return np.array([np.nan if value in blank else value for value in values])
    return coded(np.array(list(map(spelled, values)), object))

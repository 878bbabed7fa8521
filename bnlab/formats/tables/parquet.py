"""Parquet, a batch of rows at a time."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from bnlab.formats.tables import raw
from bnlab.formats.tables.raw import Cells, Chunk, Coded, Declared, Kind, RawTable, from_arrow
from bnlab.formats.tables.source import Source


def read_parquet(source: Source) -> RawTable:
    with _opened(source) as file:
        # pandas stores a DataFrame's row labels under such a name.
        fields = [f for f in file.schema_arrow if not f.name.startswith("__index_level_")]
        kinds = {field.name: _kind(field.type) for field in fields}
        if len(kinds) < len(fields):
            raise source.error("two columns have the same name. Rename one of them.")
        declared = {name: Declared(kind) for name, kind in kinds.items() if kind}
        factors = [field.name for field in fields if types.is_dictionary(field.type)]
        if factors and (first := next(file.iter_batches(1, columns=factors), None)):
            for name in factors:
                declared[name] = Declared(Kind.CATEGORICAL, (*from_arrow(first[name]).spellings,))
        n_rows = file.metadata.num_rows

    def chunks(verbatim: Collection[str]) -> Iterator[Chunk]:
        start = 1
        with _opened(source) as file:
            for batch in file.iter_batches(raw.chunk_rows(len(kinds)), columns=list(kinds)):
                columns = {name: _cells(batch[name], kind) for name, kind in kinds.items()}
                yield Chunk(columns, range(start, start + len(batch)))
                start += len(batch)

    return RawTable("Parquet", list(kinds), chunks, n_rows, declared=declared)


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with source.binary() as stream:
        try:
            yield ParquetFile(stream, buffer_size=2**16, pre_buffer=False)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError, UnicodeError) as error:
            raise source.error(f"the Parquet file is damaged or cut short ({error}).") from error


def _kind(stored: Any) -> Kind | None:
    """What the stored type settles. Strings settle nothing: they may be dates, codes or text."""
    numeric = (types.is_integer, types.is_floating, types.is_decimal, types.is_null)
    if any(is_type(stored) for is_type in numeric):
        return Kind.NUMERIC
    if types.is_boolean(stored) or types.is_dictionary(stored):
        return Kind.CATEGORICAL
    if types.is_temporal(stored):
        return Kind.DATE
    return None if "string" in str(stored) and not types.is_nested(stored) else Kind.NESTED


def _cells(column: Any, kind: Kind | None) -> Cells:
    if kind is Kind.NESTED:
        return Coded(np.zeros(len(column), np.int8), ["..."])
    if kind is Kind.NUMERIC:
        with suppress(pa.ArrowInvalid):  # A whole number that no float holds is kept as spelled.
            return np.asarray(column.cast(pa.float64()).to_numpy(zero_copy_only=False))
    return from_arrow(column)

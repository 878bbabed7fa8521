"""A table whose columns are given their types once, and which is then read whole or in chunks."""

import pickle
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.formats.tables.cells import read_number
from bnlab.formats.tables.column_types import ColumnTypes
from bnlab.formats.tables.columns import AmbiguousNumber, Column, Numbers, Texts
from bnlab.formats.tables.options import ReadOptions
from bnlab.formats.tables.raw import (
    Cells,
    Chunk,
    Coded,
    Declared,
    RawTable,
    check_size,
    chunk_rows,
    coded,
)
from bnlab.formats.tables.source import Origin

MOST_BYTES_HELD = 2**27

Values = dict[str, NDArray[Any]]


class TableStream:
    """``read()`` gives the whole table; iterating gives the same rows in chunks, time and again.

    Every chunk has the same columns, kinds and states. That takes a first pass through the file,
    which also leaves the parsed cells in a scratch file, where later passes find them.
    With ``expected``, a fitted model's variables, that pass is not needed: the columns are read as
    the model knows them, and the others are dropped.
    """

    def __init__(
        self,
        origin: Origin,
        raw: RawTable,
        options: ReadOptions,
        expected: Mapping[str, Declared] | None,
    ) -> None:
        self.name, self.form = origin.name, raw.form
        self.column_names, self.separator = raw.names, raw.separator
        self.on_progress: Callable[[float, float], None] = lambda done, total: None
        """Called after each chunk with the rows read in this pass and about how many there are."""
        self._origin, self._raw, self._for_model = origin, raw, expected is not None
        self._types = ColumnTypes(origin, raw, options, expected)
        self._columns: dict[str, Column] = {}
        self._scratch: Scratch | None = None
        self._begun: Iterator[Chunk] | None = None

    def is_large(self) -> bool:
        """Whether the whole table would take much memory, judging by its first chunk."""
        chunks = self._parsed()
        first = next(chunks, None)
        if first is None:
            return False
        self._begun = chain([first], chunks)
        size = sum(map(_bytes_held, first.columns.values())) / len(first.rows)
        return size * self._raw.estimated_rows > MOST_BYTES_HELD

    def read(self) -> pd.DataFrame:
        check_size(self.name, self._raw.estimated_rows, len(self._raw.names))
        chunks = list(self._scratch or self._parsed())
        self._columns = self._columns or self._types.choose(chunks)
        # Each chunk is let go as soon as it is converted.
        parts = list(self._converted(chunks.pop(0) for _ in range(len(chunks))))
        return self._frame(parts, 0, _whole_if_possible)

    def __iter__(self) -> Iterator[pd.DataFrame]:
        """Chunks whose index counts the table's rows from 0. Numeric columns are always floats."""
        if self._for_model:
            chunks = self._parsed()
            first = list(islice(chunks, 1))
            self._columns = self._columns or self._types.choose(first)
            chunks = chain(first, chunks)
        else:
            if self._scratch is None:
                scratch = Scratch(self._origin)
                self._columns = self._types.choose(map(scratch.keep, self._parsed()))
                self._scratch = scratch
            chunks = self._reporting(self._scratch)
        start = 0
        for parts in _gathered(self._converted(chunks)):
            frame = self._frame(parts, start, np.asarray)
            start += len(frame)
            yield frame

    def _parsed(self) -> Iterator[Chunk]:
        """A pass through the file. It takes over the one that `is_large` may have begun."""
        begun, self._begun = self._begun, None
        return begun or self._reporting(self._raw.chunks(self._types.verbatim))

    def _reporting(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        done = 0
        for chunk in chunks:
            if len(chunk.rows):
                yield chunk
            done += len(chunk.rows)
            self.on_progress(done, max(done, self._raw.estimated_rows))

    def _converted(self, chunks: Iterable[Chunk]) -> Iterator[Values]:
        """Each chunk's values. Strays among numbers become missing, and are told of at the end."""
        strays: Counter[str] = Counter()
        examples: dict[str, list[str]] = defaultdict(list)
        for chunk in chunks:
            values = {name: self._values(name, chunk) for name in self._columns}
            for name, numbers in values.items():
                if numbers.dtype.kind == "f" and len(found := np.flatnonzero(np.isinf(numbers))):
                    numbers[found] = np.nan
                    strays[name] += len(found)
                    for position in found[: 3 - len(examples[name])]:
                        examples[name].append(self._cell(name, chunk, position, "at"))
            yield values
        for name, shown in examples.items():
            more = strays[name] - len(shown)
            self._origin.notice(
                f"{name!r} is numeric, so what is not a number there is taken as missing: "
                f"{', '.join(shown)}{f' and {more:,} more' if more else ''}. Correct the file, or "
                "pass --missing-values or --categorical."
            )

    def _values(self, name: str, chunk: Chunk) -> NDArray[Any]:
        column, cells = self._columns[name], chunk.columns[name]
        try:
            values = column.values(cells)
            if isinstance(column, Numbers):
                column.check_scale(cells, values)
        except AmbiguousNumber as ambiguous:
            position, problem = ambiguous.args
            cell = self._cell(name, chunk, position, f"in {name!r} at")
            raise self._origin.error(f"{cell} {problem}") from None
        return values

    def _cell(self, name: str, chunk: Chunk, position: int, at: str) -> str:
        codes, spellings = coded(chunk.columns[name])
        return f"{spellings[codes[position]][:40]!r} {at} {self._raw.unit} {chunk.rows[position]}"

    def _frame(self, parts: list[Values], start: int, finish: Callable[[Any], Any]) -> pd.DataFrame:
        columns = self._columns
        joined = ((n, finish(np.concatenate([part.pop(n) for part in parts]))) for n in columns)
        frame = pd.DataFrame({n: columns[n].for_frame(values) for n, values in joined}, copy=False)
        frame.index += start
        frame.attrs["text"] = [name for name in columns if isinstance(columns[name], Texts)]
        if self._types.numeric:
            frame.attrs["numeric"] = [name for name in self._types.numeric if name in columns]
        if reading := self._types.reading.record():
            frame.attrs["reading"] = reading
        if self._raw.weights in columns:
            frame.attrs["weights"] = self._raw.weights
        if self._types.left_out and not self._for_model:
            frame.attrs["left_out"] = dict(self._types.left_out)
        return frame


def _gathered(chunks: Iterable[Values]) -> Iterator[list[Values]]:
    """Runs of chunks. Codes are small, and a frame costs by the column, so it should be long.

    A run ends at about the bytes of one chunk of numbers, or the rows of one chunk of answers.
    """
    run, size, rows = [], 0, 0
    for values in chunks:
        run.append(values)
        rows += len(next(iter(values.values())))
        size += sum(map(_bytes_of, values.values()))
        if size > 6 * chunk_rows(1) or rows > chunk_rows(8):
            yield run
            run, size, rows = [], 0, 0
    if run:
        yield run


def _bytes_of(values: NDArray[Any]) -> int:
    return sum(map(sys.getsizeof, values)) if values.dtype == object else values.nbytes


def _bytes_held(cells: Cells) -> int:
    """About what these cells will take, once they have their type."""
    if not isinstance(cells, Coded):
        return 8 * len(cells)
    are_numbers = any(read_number(spelling).is_number for spelling in cells.spellings[:3])
    return (8 if are_numbers else 1) * len(cells.codes) + sum(map(sys.getsizeof, cells.spellings))


def _whole_if_possible(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype == np.float64 and values[0].is_integer() and (np.abs(values) < 2**53).all():
        whole = values.astype(np.int64)
        return whole if (whole == values).all() else values
    return values


class Scratch:
    """Parsed chunks on disk, since loading one is many times faster than parsing it again.

    The file has no name by which anyone else could write to it, so pickling is safe here.
    """

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._file: IO[bytes] = tempfile.TemporaryFile(prefix="bnlab-")  # noqa: SIM115
        self._starts: list[int] = []

    def __del__(self) -> None:
        with suppress(OSError):
            self._file.close()

    def keep(self, chunk: Chunk) -> Chunk:
        self._starts.append(self._file.tell())
        try:
            pickle.dump(chunk, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            raise self._origin.error(
                f"its parsed rows cannot be kept in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with room, or pass --no-stream."
            ) from error
        return chunk

    def __iter__(self) -> Iterator[Chunk]:
        for start in self._starts:
            self._file.seek(start)
            yield pickle.load(self._file)

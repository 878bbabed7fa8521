"""CSV and its relatives. The first rows settle the dialect and the header, and pyarrow parses.

pyarrow takes a block of lines that has one even row to a line. Any other block is first evened out
by the csv module, which is slower but can say which row is wrong.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bnlab.data.spelling import trimmed
from bnlab.formats.tables.cells import is_code, read_number, section_twins, unguarded
from bnlab.formats.tables.column_types import MANY_NUMBERS
from bnlab.formats.tables.dialect import Dialect, find_dialect
from bnlab.formats.tables.header import SAMPLE_ROWS, Row, find_data, find_header, report_remarks
from bnlab.formats.tables.options import ReadOptions, as_list
from bnlab.formats.tables.raw import (
    Cells,
    Chunk,
    Coded,
    Declared,
    Kind,
    RawTable,
    chunk_rows,
    from_arrow,
)
from bnlab.formats.tables.source import Source, lines_of
from bnlab.kernels.threads import ahead

_MOST_BLOCK_BYTES = 2**25
_SAMPLE_CHARACTERS = 2**20
_MOST_REMARKS = 20
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)")
_BLANK_NUMBERS = ["", "?", "NA", "N/A", "n/a", "nan", "NaN", "null", "NULL"]
_NUMBERS = re.compile(r"(?:[-+]?+(?:\d++[.,]?+\d*+|[.,]\d++)(?:[eE][-+]?+\d++)?+ )*+", re.ASCII)
# A case file shows by its name, its first line or its own columns.
_NETICA = re.compile(r"(?i:\.cas)\n|\[CASE-1\]|\b(?:IDnum|NumCases)\b")
_CODED = pa.dictionary(pa.int32(), pa.string())


class _Parsed(NamedTuple):
    """A block's data, and its other rows. Rows are counted from the start of the block."""

    chunk: Chunk
    remarks: dict[int, str]
    n_rows: int


class DelimitedFile:
    def __init__(self, source: Source, options: ReadOptions, known: Collection[str]) -> None:
        self._source = source
        skipped = options.skip_rows or 0
        lines = list(_sample(islice(source.lines(), skipped, None)))
        try:
            dialect = find_dialect(lines, options.separator, options.quote)
            rows, starts = [], [0]
            for row in (records := dialect.records(lines)):
                rows.append(_unguarded(row))
                starts.append(records.line_num)
        except csv.Error as error:
            raise source.error(f"cannot be cut into cells ({error}). Check its quotes.") from error
        if dialect.c45:
            source.notice(
                "what follows a bar is taken as a comment, as in C4.5's files. If bars separate "
                "the cells, pass --separator bar."
            )
        self._header = header = find_header(source, rows, options, known)
        self._rows_above, self._lines_above = skipped + header.start, skipped + starts[header.start]
        top = starts[header.start - (header.cells is not None)]
        self._dialect = replace(dialect, bare_na=dialect.quotes_all_words(lines[top:]))
        # Semicolons are the custom where the comma is the decimal mark.
        self._usual_decimal = None if dialect.separator == ";" else "."
        self._marks = self._decimal_marks(rows[header.start :], options.decimal)
        self._row_bytes = len("".join(lines).encode()) / len(rows)
        self._is_netica = _NETICA.search("".join([source.name, "\n", *lines[: self._lines_above]]))
        self._weights = "NumCases" if "NumCases" in header.names else None
        if self._weights and "NumCases" in ",".join(as_list(options.numeric)).split(","):
            self._weights = None
        elif self._weights:
            source.notice("'NumCases' counts each row, as in Netica. --numeric overrides that.")
        width = len(header.names)
        first_rows = rows[header.start : header.start + SAMPLE_ROWS]
        self._values = {cell for row in first_rows if len(row) >= header.needed for cell in row}
        # A model's answers need room beside the rows. Blocks cost by the column, so a wide table
        # takes more rows than its share.
        block_rows = max(chunk_rows(2 * width if known else width), 4 * width)
        self._block_bytes = min(round(block_rows * self._row_bytes), _MOST_BLOCK_BYTES)

    def raw_table(self) -> RawTable:
        return RawTable(
            str(self._dialect),
            self._header.names,
            self._chunks,
            round(self._source.size / self._row_bytes),
            declared=dict.fromkeys(self._marks, Declared(Kind.NUMERIC)),
            unnamed=() if self._dialect.c45 else self._header.unnamed,
            weights=self._weights,
            missing=["*"] if self._is_netica else [],
            usual_decimal=self._usual_decimal,
            decimal_commas=[name for name, mark in self._marks.items() if mark == ","],
            separator=self._dialect.separator,
        )

    def _decimal_marks(self, body: list[list[str]], given: str | None) -> dict[str, str | None]:
        """The columns of many plain numbers, which Arrow converts, with their marks if known."""
        names, marks = self._header.names, {}
        rows = [row for row in body if len(row) >= len(names)]
        # With no comma in any cell, nothing can show that 1.234 means more than a thousand.
        usual = given or (None if "," in "".join(map("".join, rows)) else self._usual_decimal)
        for name, cells in zip(names, zip(*rows, strict=False), strict=False):
            values = set(map(str.strip, set(cells))).difference(_BLANK_NUMBERS)
            text = " ".join(values) + " "
            if len(values) <= MANY_NUMBERS or text.count(" ") > len(values):
                continue
            if not _NUMBERS.fullmatch(text) or any(map(is_code, values)) or section_twins(values):
                continue
            found = [mark for mark in ".," if mark in text]
            if not found:
                marks[name] = given or self._usual_decimal
            elif found == [given or found[0]] and (
                found == [usual] or any(None in read_number(value) for value in values)
            ):
                marks[name] = found[0]
        return marks

    def _chunks(self, verbatim: Collection[str]) -> Iterator[Chunk]:
        marks = {name: mark for name, mark in self._marks.items() if name not in verbatim}
        first_row, unfinished = self._rows_above + 1, b""
        for block, parsed in ahead(lambda block: self._if_even(block, marks), self._blocks()):
            if parsed is None or unfinished:
                even, unfinished = self._evened(unfinished + block, first_row)
                if not even:
                    continue
                parsed = self._converted(self._parse(even, Dialect(","), marks, len(even)), marks)
            report_remarks(self._source, parsed.remarks, first_row)
            yield Chunk(parsed.chunk.columns, np.add(parsed.chunk.rows, first_row))
            first_row += parsed.n_rows
        if unfinished:
            raise self._open_quote(first_row)

    def _blocks(self) -> Iterator[bytes]:
        to_skip = self._lines_above
        for block in self._source.blocks(self._block_bytes):
            ends = [0, *(line.end() for line in islice(_LINE.finditer(block), to_skip))]
            to_skip -= len(ends) - 1
            if ends[-1] < len(block):
                yield block[ends[-1] :]

    def _if_even(self, block: bytes, marks: dict[str, str | None]) -> _Parsed | None:
        dialect = self._dialect
        has_quotes = dialect.quote is not None and dialect.quote.encode() in block
        if dialect.separator == " " or dialect.c45 or (dialect.padded and has_quotes):
            return None
        try:
            columns = self._parse(block, dialect, marks, len(self._header.names) * 2**13)
        except pa.ArrowInvalid:
            return None
        if has_quotes:
            n_lines = np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))
            if len(columns[0]) != n_lines or "\n" in (columns[-1][-1].as_py() or ""):
                return None
        return self._converted(columns, marks)

    def _parse(
        self, block: bytes, dialect: Dialect, marks: Collection[str], size: int
    ) -> list[Any]:
        """The block's columns as Arrow arrays. A thread takes at least ``size`` bytes at a time."""
        names = self._header.names
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block),
            pyarrow.csv.ReadOptions(column_names=names, block_size=max(size, 2**20)),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.quote or False,
                escape_char=dialect.escape or False,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                column_types={name: pa.string() if name in marks else _CODED for name in names},
                null_values=["NA"],
                strings_can_be_null=dialect.bare_na,
                quoted_strings_can_be_null=False,
                check_utf8=False,
            ),
        )
        return [column.combine_chunks() for column in table.columns]

    def _converted(self, columns: list[Any], marks: dict[str, str | None]) -> _Parsed:
        n_rows = len(columns[0])
        rows, remarks = find_data(columns, self._header.cells)
        cells = {
            name: self._cells(column if len(rows) == n_rows else column.take(rows), marks.get(name))
            for name, column in zip(self._header.names, columns, strict=True)
        }
        return _Parsed(Chunk(cells, rows), remarks, n_rows)

    def _cells(self, column: Any, mark: str | None) -> Cells:
        if column.type != _CODED:
            with suppress(pa.ArrowInvalid):
                return _numbers(column, mark)
        codes, spellings = from_arrow(column)
        if self._dialect.padded:
            spellings = [spelling.lstrip(" ") for spelling in spellings]
        return Coded(codes, _unguarded(spellings))

    def _evened(self, block: bytes, first_row: int) -> tuple[bytes, bytes]:
        """The block as plain CSV with its remarks emptied, and a last row that it cuts short."""
        dialect, names = self._dialect, self._header.names
        written = list(lines_of(block))
        lines = written
        if dialect.bare_na:
            lines = list(io.StringIO(dialect.with_na_marked("".join(written))))
        needed, blank = self._header.needed, [""] * len(names)
        even, remarks, done, count, after_gap = io.StringIO(), dict[int, str](), 0, 0, False
        write = csv.writer(even).writerow
        # An empty line after the last is read as a row of its own, unless a quote is still open.
        records = dialect.records(chain(lines, ["\n"]))
        try:
            for row in records:
                if records.line_num > len(lines):
                    break
                if records.line_num > done + 1:
                    list(dialect.records(lines[done : records.line_num], strict=True))
                done, is_gap = records.line_num, not trimmed("".join(row))
                if (
                    len(row) < needed
                    and not is_gap
                    and self._is_remark(row, after_gap, len(remarks))
                ):
                    remarks[count], row = row[0], blank
                elif not is_gap and (len(row) < needed or "".join(row[len(names) :]).strip()):
                    raise self._wrong_length(first_row + count, row)
                else:
                    after_gap = is_gap
                write(row if len(row) == len(names) else (row + blank)[: len(names)])
                count += 1
        except csv.Error as error:
            raise self._open_quote(first_row + count) from error
        report_remarks(self._source, remarks, first_row)
        return even.getvalue().encode(), "".join(written[done:]).encode()

    def _open_quote(self, row: int) -> Exception:
        return self._source.error(
            f"row {row} opens a quote that is not closed where a cell ends. "
            "Close it or, if quotes are ordinary text in this file, pass --quote none."
        )

    def _is_remark(self, row: Row, after_gap: bool, n_before: int) -> bool:
        """Whether a short row is a comment, or one of a few headings or footnotes, and not data."""
        first, *others = row
        if first.startswith(("#", "//", "```", "---", "===")):
            return True
        is_prose = any(map(str.isalpha, first)) and all(cell.startswith(" ") for cell in others)
        stands_out = after_gap or not (others or first.isalnum())
        return is_prose and stands_out and first not in self._values and n_before < _MOST_REMARKS

    def _wrong_length(self, number: int, row: Row) -> Exception:
        width = len(self._header.names)
        advice = (
            "Put quotes around a value that holds the separator"
            if len(row) > width
            else "Write ? or leave an empty cell for a missing value"
        )
        return self._source.error(
            f"row {number} has {len(row)} cells, but the table has {width} "
            f"column{'s' * (width > 1)} (read as {self._dialect}). {advice}; --separator and "
            "--skip-rows settle the layout."
        )


def _unguarded(cells: list[str]) -> list[str]:
    return list(map(unguarded, cells)) if "'" in "".join(cells) else cells


def _numbers(column: Any, mark: str | None) -> Cells:
    """Plain numbers with this decimal mark, or with none. Any other cell raises ArrowInvalid."""
    if mark != ".":  # A point is made a fault, since it may separate thousands.
        column = pc.replace_substring(column, ".", "_")
    if mark == ",":
        column = pc.replace_substring(column, ",", ".")
    try:
        numbers = column.cast(pa.float64())
    except pa.ArrowInvalid:
        column = pc.ascii_trim_whitespace(column)
        is_blank = pc.is_in(column, pa.array(_BLANK_NUMBERS))
        numbers = pc.if_else(is_blank, None, column).cast(pa.float64())
    return np.asarray(numbers.to_numpy(zero_copy_only=False))


def _sample(lines: Iterator[str]) -> Iterator[str]:
    size = 0
    for count, line in enumerate(islice(lines, SAMPLE_ROWS)):
        if size > _SAMPLE_CHARACTERS and count > 50:
            return
        size += len(line)
        yield line

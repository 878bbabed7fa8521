"""Excel and OpenDocument workbooks, through calamine."""

import re
import zipfile
import zlib
from collections.abc import Collection
from typing import Any

import pyarrow as pa

from bnlab.data.spelling import find_name
from bnlab.errors import BnlabError, listing, unknown
from bnlab.formats.opening import check_size
from bnlab.formats.tables.cells import spelled
from bnlab.formats.tables.header import SAMPLE_ROWS, find_data, find_header, report_remarks
from bnlab.formats.tables.options import ReadOptions
from bnlab.formats.tables.raw import Chunk, RawTable, from_values
from bnlab.formats.tables.source import MAX_UNPACKED_BYTES, Source

MAX_SHEET_CELLS = 50_000_000

_CELL_ADDRESS = re.compile(rb'c r="([A-Z]{1,3})([0-9]{1,9})"')
_NOT_A_WORKBOOK = "If it is an archive, unpack it; if it has a password, save a copy without."


def read_workbook(source: Source, options: ReadOptions, known: Collection[str]) -> RawTable:
    try:
        import python_calamine as calamine
    except ImportError as error:
        raise BnlabError("To read a workbook, first run: pip install 'bnlab[excel]'") from error
    try:
        with source.binary() as stream:
            if stream.read(2) == b"PK":
                _check_archive(source)
            stream.seek(0)
            title, rows = _choose_sheet(source, calamine.load_workbook(stream), options.sheet)
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise source.error(f"not a readable workbook ({error}). {_NOT_A_WORKBOOK}") from error
    skipped = options.skip_rows or 0
    sample = [list(map(spelled, row)) for row in rows[skipped : skipped + SAMPLE_ROWS]]
    names, unnamed, header, start, _ = find_header(source, sample, options, known)
    body, first_row = rows[skipped + start :], skipped + start + 1
    texts = [pa.array([spelled(row[i]) for row in body], pa.string()) for i in range(len(names))]
    data, remarks = find_data(texts, header)
    report_remarks(source, remarks, first_row)
    columns = map(from_values, zip(*(body[row] for row in data), strict=True))
    chunks = [Chunk(dict(zip(names, columns, strict=False)), data + first_row)]
    form = f"workbook, sheet {title!r}"
    return RawTable(form, names, lambda verbatim: chunks, len(data), unnamed=unnamed)


def _check_archive(source: Source) -> None:
    """calamine lays a sheet out in full, so one far-off cell could take all the memory there is."""
    with source.binary() as stream, zipfile.ZipFile(stream) as archive:
        size = sum(member.file_size for member in archive.infolist())
        check_size(source.name, size, MAX_UNPACKED_BYTES, "a compressed file")
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            rows = columns = 0
            with archive.open(name) as sheet:
                while block := sheet.read(2**22):
                    if addresses := _CELL_ADDRESS.findall(block):
                        letters, numbers = map(set, zip(*addresses, strict=True))
                        rows = max(rows, *map(int, numbers))
                        columns = max(columns, *map(_column_number, letters))
            if rows * columns > MAX_SHEET_CELLS:
                raise source.error(
                    f"a sheet spans {rows:,} rows and {columns:,} columns; the limit is "
                    f"{MAX_SHEET_CELLS:,} cells. Delete stray cells, or save the table as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _choose_sheet(source: Source, book: Any, wanted: str | None) -> tuple[str, list[list[Any]]]:
    titles = book.sheet_names
    if wanted is not None:
        title = find_name(wanted, titles)
        if title is None:
            raise unknown("sheet", wanted, titles)
        return title, _rows(*_sheet(book, title))
    sheets = {title: _sheet(book, title) for title in titles}
    filled = {title: sheet for title, (sheet, _) in sheets.items() if sheet.height}
    if not filled:
        raise source.error("the workbook is empty.")
    title = max(filled, key=lambda each: min(filled[each].height, filled[each].width) > 1)
    if len(filled) > 1:
        source.notice(f"read the sheet {title!r}. Choose among {listing(filled)} with --sheet.")
    return title, _rows(*sheets[title])


def _sheet(book: Any, title: str) -> tuple[Any, list[Any]]:
    """A sheet, and the corners of its merged cells."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
    except MergedCellsNotSupported:  # As in OpenDocument.
        return book.get_sheet_by_name(title, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def _rows(sheet: Any, merged: list[Any]) -> list[list[Any]]:
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    # A cell that is merged down several rows holds for each of them.
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    return rows

"""Reading a table, from a file or by a built-in name."""

import re
from collections.abc import Collection, Mapping
from dataclasses import fields
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from bnlab.docstrings import documented
from bnlab.errors import BnlabError, listing
from bnlab.formats.tables.arff import read_arff
from bnlab.formats.tables.builtin import DATASET_NAMES, load_dataset
from bnlab.formats.tables.delimited import DelimitedFile
from bnlab.formats.tables.expected import expected_columns
from bnlab.formats.tables.json_lines import read_json_lines
from bnlab.formats.tables.options import Names, ReadOptions
from bnlab.formats.tables.parquet import read_parquet
from bnlab.formats.tables.raw import Cells, Chunk, Coded, Declared, RawTable
from bnlab.formats.tables.source import Origin, Source
from bnlab.formats.tables.stream import TableStream
from bnlab.formats.tables.workbook import read_workbook
from bnlab.types import FilePath

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_ARCHIVES = (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!\x1a")
_ARFF = re.compile(r"@(?:relation|attribute)\s", re.IGNORECASE)
_JSON = re.compile(r'\{\s*["}]|\[\s*[\[{]')
_MARKUP = re.compile(r"<(?:\?xml|!doctype|html|table)", re.IGNORECASE)


@documented
def read_table(
    path: FilePath,
    *,
    categorical: Names = (),
    numeric: Names = (),
    text: Names = (),
    ignore: Names = (),
    missing_values: Names = (),
    keep_spellings: bool = False,
    header: bool | None = None,
    skip_rows: int | None = None,
    separator: str | None = None,
    quote: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    like: Any = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, ARFF, Excel, Parquet or JSON Lines file, gzipped or not.

    Identifiers and dates are left out. Each guess that could be wrong gives a `BnlabWarning`.

    Parameters
    ----------
    path : str or path-like
        The file, or "-" for standard input.
    categorical : str or list of str
        Columns to take as states, even if they look like numbers.
    numeric : str or list of str
        Columns to take as numbers. Dates become days.
    text : str or list of str
        Columns to take as prose.
    ignore : str or list of str
        Columns to leave out.
    missing_values : str or list of str
        Values that mean missing, besides ``?`` and empty cells.
    keep_spellings : bool
        Keep values apart that differ only in letter case, outer spaces or Unicode form.
    header : bool
        Whether the first row names the columns. By default that is guessed.
    skip_rows : int
        How many lines stand above the table.
    separator : str
        The character between cells, or "tab" or "space".
    quote : str
        The character around cells. With "none", quotes are ordinary text.
    decimal : {".", ","}
        The decimal mark.
    encoding : str
        Such as "utf-8", "cp1252" or "gbk".
    sheet : str
        The sheet of a workbook.
    like : classifier, Network or DataFrame
        A fitted model, or a table that was read before. Its columns are read as it knows them,
        however few the rows, and other columns are dropped.

    Returns
    -------
    DataFrame
        Categorical columns are of type ``category``, numeric ones numbers and text strings. Its
        ``attrs`` name the "text" columns and, if there are any, those declared "numeric", the
        column of row "weights" and the columns "left_out".

    Notes
    -----
    The separator is the one that cuts the first 200 lines most evenly. The first row is the header
    unless its cells are mostly like those below them: numbers, dates, or words that recur in their
    column. Then the columns are "column1", "column2" and so on. Words above columns of numbers
    count as names, and so do numbers that rise evenly, such as years.

    The encoding comes from chardet. It can confuse code pages when a file has only a word or two
    beyond ASCII, so for anything but Unicode a notice shows one such word as it was read.

    pyarrow parses CSV on all cores. A block of lines is several times slower if it has a footnote,
    rows of uneven length, a cell of several lines, a space before a quote, C4.5's comments or
    spaces as the separator.

    Examples
    --------
    >>> import pathlib, bnlab
    >>> _ = pathlib.Path("pets.csv").write_text("weight;kind\\n4,5;cat\\n?;dog\\n")
    >>> bnlab.read_table("pets.csv")["weight"].tolist()
    [4.5, nan]
    """
    given = locals()
    options = ReadOptions(**{option.name: given[option.name] for option in fields(ReadOptions)})
    return _from_file(path, options, None if like is None else expected_columns(like)).read()


@documented
def open_table(name_or_path: FilePath, **options: Any) -> pd.DataFrame:
    """Read a file or, where no file has that name, a built-in table.

    Parameters
    ----------
    name_or_path : str or path-like
        The file, or a name that `load_dataset` takes.
    **options
        Those of `read_table`, but for ``like``.

    Returns
    -------
    DataFrame
        As from `read_table`.
    """
    return find_table(name_or_path, ReadOptions(**options)).read()


def find_table(
    name_or_path: FilePath, options: ReadOptions, expected: Mapping[str, Declared] | None = None
) -> TableStream:
    """Like ``open_table``, but with the rows still to be read, whole or in chunks."""
    name, path = str(name_or_path), Path(name_or_path).expanduser()
    if name in DATASET_NAMES and not path.is_file():
        return TableStream(Origin(name), _built_in(name), options, expected)
    if name != "-" and not path.exists() and not path.suffix and len(path.parts) < 2:
        raise BnlabError(
            f"There is no file or built-in table named {name!r}. "
            f"The built-in tables are {listing(DATASET_NAMES)}."
        )
    return _from_file(name_or_path, options, expected)


def _from_file(
    path: FilePath, options: ReadOptions, expected: Mapping[str, Declared] | None
) -> TableStream:
    source = Source(path, options.encoding)
    return TableStream(source, _raw_table(source, options, list(expected or ())), options, expected)


def _raw_table(source: Source, options: ReadOptions, known: Collection[str]) -> RawTable:
    """The formats are told apart by what a file holds, since names often mislead."""
    with source.binary() as stream:
        first_bytes = stream.read(16)
    if first_bytes.startswith(b"PAR1\x15"):
        return read_parquet(source)
    if first_bytes.startswith(_WORKBOOKS):
        return read_workbook(source, options, known)
    if first_bytes.startswith(_OTHER_ARCHIVES):
        raise source.error("only gzip is unpacked on reading. Unpack this file first.")
    filled = (line.lstrip() for line in source.lines() if line.lstrip()[:1] not in ("", "%"))
    opening, name = "".join(islice(filled, 2)), source.name.lower().removesuffix(".gz")
    if _ARFF.match(opening) or name.endswith(".arff"):
        return read_arff(source)
    if _JSON.match(opening) or name.endswith((".json", ".jsonl", ".ndjson")):
        return read_json_lines(source, is_array=opening.startswith("["))
    if _MARKUP.match(opening):
        raise source.error("this is a web page or XML, not a table. Download or export it as CSV.")
    return DelimitedFile(source, options, known).raw_table()


def _built_in(name: str) -> RawTable:
    frame = load_dataset(name)
    declared = {column: kind for column, kind in expected_columns(frame).items() if kind.states}
    columns: dict[str, Cells] = {column: frame[column].to_numpy() for column in frame}
    for column, (_, states, *_) in declared.items():
        columns[column] = Coded(frame[column].array.codes, list(states))
    chunks = [Chunk(columns, range(len(frame)))]
    return RawTable("built-in table", [*frame], lambda _: chunks, len(frame), declared=declared)

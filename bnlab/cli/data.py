"""The DATA argument and the flags for reading it, shared by every command that takes a table."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING

from bnlab.formats.tables.options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from bnlab.formats.tables.raw import Declared
    from bnlab.formats.tables.stream import TableStream

_COLUMN_FLAGS = {
    "--categorical": "take these columns as states, even if they look like numbers",
    "--numeric": "take these columns as numbers",
    "--text": "take these columns as text, whose words are counted",
    "--ignore": "leave these columns out",
}


def add_table_options(parser: argparse.ArgumentParser, *, column_kinds: bool = True) -> None:
    """Add DATA and the flags for reading it."""
    parser.add_argument(
        "data",
        metavar="DATA",
        help="a CSV, TSV, ARFF, Excel, Parquet or JSON Lines file, - for standard input, "
        "or a built-in table such as weather or iris",
    )
    add_reading_options(parser, column_kinds=column_kinds)


def add_reading_options(parser: argparse.ArgumentParser, *, column_kinds: bool) -> None:
    """Without ``column_kinds``, a model says what the columns are."""
    group = parser.add_argument_group("reading the table")
    for flag, meaning in _COLUMN_FLAGS.items():
        if column_kinds or flag == "--ignore":
            group.add_argument(flag, action="append", metavar="COLUMN,...", help=meaning)
    group.add_argument(
        "--missing-values",
        action="append",
        metavar="VALUE,...",
        help="more values that mean missing, such as NA or 999",
    )
    group.add_argument(
        "--keep-spellings",
        action="store_true",
        help="keep values apart that differ only in letter case, outer spaces or Unicode form",
    )
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row names the columns (default: guessed)",
    )
    group.add_argument("--skip-rows", type=int, metavar="N", help="lines above the table")
    group.add_argument(
        "--separator", metavar="CHAR", help="between cells: a character, tab or space"
    )
    group.add_argument("--quote", metavar="CHAR", help="around cells: \", ' or none")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="decimal mark: . or ,")
    group.add_argument("--encoding", metavar="NAME", help="such as utf-8, cp1252 or gbk")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook (default: the first)")


def open_data(
    args: argparse.Namespace, expected: Mapping[str, Declared] | None = None
) -> TableStream:
    """DATA under the reading flags, with its rows still to be read."""
    from bnlab.formats.tables.reader import find_table

    given = {field.name: getattr(args, field.name, None) for field in fields(ReadOptions)}
    options = ReadOptions(**{name: value for name, value in given.items() if value is not None})
    return find_table(args.data, options, expected)


def table_from(args: argparse.Namespace) -> pd.DataFrame:
    return open_data(args).read()


def weighted_table_from(args: argparse.Namespace) -> pd.DataFrame:
    """The table, with the column that --weights names noted as its row weights."""
    from bnlab.data.target import with_weights

    return with_weights(table_from(args), args.weights)

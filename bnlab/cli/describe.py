"""``bnlab describe``: how a table was understood."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from bnlab.cli.arguments import add_target, add_weights
from bnlab.cli.data import add_table_options, open_data
from bnlab.cli.terminal import print_table, say
from bnlab.errors import BnlabError

if TYPE_CHECKING:
    import pandas as pd

_STATES_SHOWN = 6


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "describe",
        help="show how a table is understood",
        description="Show each column's kind, missing cells and values, and what is left out.",
    )
    add_target(parser)
    add_weights(parser)
    add_table_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from bnlab.data.survey import binary_columns
    from bnlab.data.target import with_weights

    table = open_data(args)
    frame = with_weights(table.read(), args.weights)
    say(f"{table.name}: {len(frame):,} rows, {frame.shape[1]:,} columns ({table.form})\n")
    binary = binary_columns(frame)
    rows = [
        (name, _kind(frame, name, binary), f"{frame[name].isna().sum():,}", _values(frame[name]))
        for name in frame
    ]
    rows += [(name, "left out", "", why) for name, why in frame.attrs.get("left_out", {}).items()]
    print_table(["column", "kind", "missing", "values"], rows)
    say(f"\n{_target(frame, args.target)}")


def _target(frame: pd.DataFrame, named: str | None) -> str:
    from bnlab.data.target import split_target

    try:
        labelled = split_target(frame, named)
    except BnlabError as error:
        if named is not None:
            raise
        return f"To classify: {error}"  # A table for a network needs no class.
    n_classes = labelled.y.nunique()
    classes = f"{labelled.target}, with {n_classes:,} class{'es' * (n_classes > 1)}"
    return f"Target: {classes}{'' if named else ' (the last column; --target names another)'}."


def _kind(frame: pd.DataFrame, name: str, binary: set[str]) -> str:
    if name == frame.attrs.get("weights"):
        return "row weights"
    if name in frame.attrs["text"]:
        return "text"
    is_category = frame[name].dtype == "category" or name in binary
    return "categorical" if is_category else "numeric"


def _values(column: pd.Series) -> str:
    values = column.dropna()
    if values.empty:
        return "none"
    if column.dtype == "category":
        counts = values.value_counts(sort=False)
        shown = ", ".join(f"{state} ({n:,})" for state, n in counts.iloc[:_STATES_SHOWN].items())
        more = ", ..." * (len(counts) > _STATES_SHOWN)
        return f"{len(counts):,} state{'s' * (len(counts) > 1)}: {shown}{more}"
    if column.dtype.kind in "if":
        return f"{values.min():g} to {values.max():g}, mean {values.mean():.4g}"
    return f"{values.str.len().mean():,.0f} characters on average, such as {values.iloc[0][:40]!r}"

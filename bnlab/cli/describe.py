"""``bnlab describe``: how a table was understood."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from bnlab.cli.arguments import Commands, add_target, add_weights
from bnlab.cli.data import add_table_options, open_data
from bnlab.cli.terminal import print_table, say
from bnlab.errors import BnlabError

if TYPE_CHECKING:
    import pandas as pd


def register(commands: Commands) -> None:
    parser = commands.add(
        "describe",
        run,
        help="show how a table is understood",
        description="Show each column's kind, missing cells and values, and what is left out.",
    )
    add_target(parser)
    add_weights(parser)
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    from bnlab.data.survey import describe_columns
    from bnlab.data.target import with_weights

    table = open_data(args)
    frame = with_weights(table.read(), args.weights)
    say(f"{table.name}: {len(frame):,} rows, {frame.shape[1]:,} columns ({table.form})\n")
    rows = [
        (
            name,
            "row weights" if name == frame.attrs.get("weights") else kind,
            f"{missing:,}",
            values,
        )
        for name, kind, missing, values in describe_columns(frame)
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

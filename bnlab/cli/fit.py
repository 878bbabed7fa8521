"""``bnlab fit``: from a table to a saved classifier."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from bnlab.cli.arguments import (
    Commands,
    add_costs,
    add_include_rows,
    add_seed,
    add_target,
    add_weights,
    costs_from,
)
from bnlab.cli.data import add_table_options, open_data
from bnlab.cli.terminal import progress_bar, say
from bnlab.output import check_no_rows, check_output

if TYPE_CHECKING:
    from bnlab.classifiers.base import BayesClassifier
    from bnlab.formats.tables.stream import TableStream


def register(commands: Commands) -> None:
    parser = commands.add(
        "fit",
        run,
        help="fit a classifier to a table and save it",
        description="Fit a classifier to all the rows of a table, and save it as JSON.",
        epilog="Example: bnlab fit weather -m tan -o weather.json",
    )
    add = parser.add_argument
    add(
        "-m",
        "--model",
        default="nb",
        help="such as nb (the default), tan, kdb:k=3, nb:smoothing=0 or a structure file",
    )
    add("-o", "--output", required=True, metavar="MODEL.json", help="where to save the model")
    add_include_rows(parser)
    add_target(parser)
    add_weights(parser)
    add_costs(parser)
    add_seed(parser, "a model that draws at random", default=None)
    add(
        "--stream",
        action=argparse.BooleanOptionalAction,
        help="hold only a chunk of rows in memory at a time (default: for large files)",
    )
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    from bnlab.classifiers.specs import make_network_classifier

    check_output(args.output, args.data, args.model)
    model = make_network_classifier(
        args.model, **({"costs": costs_from(args)} if args.costs else {})
    )
    if args.seed is not None and "random_state" in model.get_params():
        model.set_params(random_state=args.seed)
    check_no_rows(model, args.include_rows)
    with progress_bar("Fitting") as update:
        table = open_data(args)
        table.on_progress = update
        target, rows = _fit(model, table, args)
    model.save(args.output, include_rows=args.include_rows)
    say(f"Fitted {args.model} to {rows:,} rows of {table.name}.")
    say(f"Target: {target}{'' if args.target else ' (the last column)'}.")
    say(f"Saved to {args.output}, with {model.n_parameters_:,} parameters.")


def _fit(model: BayesClassifier, table: TableStream, args: argparse.Namespace) -> tuple[str, int]:
    """Fit the model, and return the name of the class and the number of rows."""
    from bnlab.data.dataset import NeedsRowsError
    from bnlab.data.partitions import Chunks
    from bnlab.data.target import LabelledChunks, split_target

    if table.is_large() if args.stream is None else args.stream:
        chunks = LabelledChunks(table, args.target, weights=args.weights)
        try:
            model.fit(Chunks(chunks.__iter__), chunks.target, sample_weight=chunks.weights)
            return chunks.target, chunks.rows
        except NeedsRowsError:  # A model that looks at single rows needs them all at once.
            if args.stream:
                raise
    X, y, weights, target, _ = split_target(table.read(), args.target, weights=args.weights)
    model.fit(X, y, sample_weight=weights)
    return target, len(y)

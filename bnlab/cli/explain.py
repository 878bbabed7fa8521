"""``bnlab explain``: the arithmetic of one prediction."""

import argparse
from typing import Any

from bnlab.cli.arguments import Commands, add_costs, assignments, costs_from
from bnlab.cli.data import add_reading_options, open_data
from bnlab.cli.terminal import print_table, say
from bnlab.errors import BnlabError


def register(commands: Commands) -> None:
    parser = commands.add(
        "explain",
        run,
        help="show the arithmetic of one prediction",
        description="Show the prior, each attribute's factor, their product and the posterior.",
        epilog="Example: bnlab explain weather.json outlook=sunny windy=true",
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from bnlab fit")
    add(
        "values",
        nargs="*",
        default=[],
        metavar="NAME=VALUE",
        help="an attribute that is left out, or ?, is missing",
    )
    add("--data", metavar="DATA", help="take the values from a row of this table instead")
    add("--row", type=int, metavar="N", help="of --data, counted from 1 (default: 1)")
    add(
        "--shapley",
        action="store_true",
        help="also give each attribute's Shapley value: its part in the move from the prior",
    )
    add("--label", metavar="CLASS", help="whose Shapley values to give (default: the prediction)")
    add_costs(parser)
    add_reading_options(parser, column_kinds=False)


def run(args: argparse.Namespace) -> None:
    from bnlab.formats.networks.files import load_any
    from bnlab.graph.dag import DAG
    from bnlab.network.network import Network

    if args.data and args.values:
        raise BnlabError("Give either NAME=VALUE pairs or --data, not both.")
    if args.row is not None and not args.data:
        raise BnlabError("--row counts the rows of a table. Name it with --data.")
    model = load_any(args.model)
    if isinstance(model, Network | DAG):
        raise BnlabError(
            f"{args.model} has no class to explain. Ask a network with bnlab query or bnlab "
            "findings, or make a classifier of its graph: "
            f"bnlab fit DATA -m {args.model} -o model.json"
        )
    if costs := costs_from(args):
        model.set_params(costs=costs)
    explanation = model.explain(_row(args, model))
    values = explanation.shapley_values(args.label) if args.shapley or args.label else None
    say(explanation)
    if values is not None:
        _print_shapley_values(values)


def _row(args: argparse.Namespace, model: Any) -> Any:
    from bnlab.formats.tables.expected import expected_columns, typed_values

    expected = expected_columns(model)
    if not args.data:
        return typed_values(assignments(args.values, expected), expected)
    rows, wanted = 0, 0 if args.row is None else args.row - 1
    for chunk in open_data(args, expected):
        if wanted in chunk.index:
            return chunk.loc[[wanted]]
        rows += len(chunk)
    raise BnlabError(f"There is no row {args.row}: {args.data} has rows 1 to {rows}.")


def _print_shapley_values(values: Any) -> None:
    errors = values.attrs["standard_error"]
    is_sampled = any(errors.values())
    say(f"\nShapley values. They add up to the move in P({values.name}): {values.sum():+.4f}.\n")
    print_table(
        ["attribute", "value", *["standard error"] * is_sampled],
        (
            [name, f"{value:+.4f}", *[f"{errors[name]:.4f}"] * is_sampled]
            for name, value in values.sort_values(key=abs, ascending=False, kind="stable").items()
        ),
    )

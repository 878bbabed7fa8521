"""``bnlab update``: add a table's rows to what a network believes."""

import argparse

from bnlab.cli.arguments import NETWORK_HELP, Commands, add_include_rows, add_json, add_weights
from bnlab.cli.data import add_table_options, open_data
from bnlab.cli.terminal import note, print_json, print_table
from bnlab.output import check_no_rows, check_output


def register(commands: Commands) -> None:
    parser = commands.add(
        "update",
        run,
        help="update a network's tables from data, with its own as the prior",
        description="Add rows, complete or not, to a network. Saved as .json, the result remembers "
        "its counts, so the next update needs no --prior-rows.",
        epilog="Example: bnlab update structures/asia.bif patients.csv --prior-rows 10 -o new.json",
    )
    add = parser.add_argument
    add("network", metavar="NET", help=NETWORK_HELP)
    add("-o", "--output", metavar="NET", required=True, help="where to write the updated network")
    add("--prior-rows", type=float, metavar="N", help="the rows that each row of a table is worth")
    add_include_rows(parser)
    add_weights(parser)
    add_json(parser)
    add_table_options(parser, column_kinds=False)


def run(args: argparse.Namespace) -> None:
    from bnlab.data.target import with_weights
    from bnlab.formats.networks.files import check_holds, load_network
    from bnlab.formats.tables.expected import expected_columns
    from bnlab.formats.tables.raw import Declared, Kind

    check_output(args.output, args.data, args.network)
    before = load_network(args.network)
    check_holds(args.output, before)
    check_no_rows(before, args.include_rows)
    weights = {args.weights: Declared(Kind.NUMERIC)} if args.weights else {}
    rows = with_weights(open_data(args, expected_columns(before) | weights).read(), args.weights)
    after = before.updated(rows, prior_rows=args.prior_rows)
    after.save(args.output, include_rows=args.include_rows)
    changes = {
        name: float((after.table(name) - before.table(name)).abs().max(axis=None))
        for name in before.nodes
    }
    if args.json:
        print_json({"rows": len(rows), "largest_changes": changes})
    else:
        ranked = sorted(changes.items(), key=lambda pair: -pair[1])
        lines = [(name, f"{change:.4f}") for name, change in ranked]
        print_table(["node", "largest change"], lines, title=f"Added {len(rows):,} rows.\n")
    note(args.output, label="wrote")

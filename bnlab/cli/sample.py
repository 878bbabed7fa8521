"""``bnlab sample``: random rows from a network."""

import argparse

from bnlab.cli.arguments import Commands, add_seed
from bnlab.cli.questions import add_question, question
from bnlab.cli.terminal import check_rows_output, write_rows
from bnlab.errors import BnlabError


def register(commands: Commands) -> None:
    parser = commands.add(
        "sample",
        run,
        help="draw random rows from a network",
        description="Draw independent rows from a network, given any evidence, as CSV.",
        epilog="Example: bnlab sample structures/asia.bif -n 1000 -o patients.csv",
    )
    add_question(parser, "NAME=VALUE", "evidence")
    add = parser.add_argument
    add("-n", "--rows", type=int, default=10, metavar="N", help="how many (default: 10)")
    add("-o", "--output", metavar="ROWS.csv", help="where to write (default: standard output)")
    add_seed(parser, "the draws")


def run(args: argparse.Namespace) -> None:
    from bnlab.network.inference.sampling import sample_in_parts

    check_rows_output(args.output, args.network)
    network, named, evidence = question(args)
    if named:
        raise BnlabError(f"Evidence is written as name=value. Give {named[0]!r} a value.")
    parts = sample_in_parts(network, args.rows, evidence, args.seed)
    write_rows(parts, args.output)

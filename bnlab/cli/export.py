"""``bnlab export``: a classifier as SQL."""

import argparse
import sys

from bnlab.cli.arguments import Commands, add_answer_options, add_costs, costs_from
from bnlab.cli.terminal import note
from bnlab.output import check_output, write_text
from bnlab.text import visible


def register(commands: Commands) -> None:
    parser = commands.add(
        "export",
        run,
        help="write a classifier as SQL, to predict inside a database",
        description="Print one SELECT that gives each row of a table its prediction and its "
        "probability of each class, as bnlab predict would.",
        epilog="Example: bnlab export model.json --table customers --dialect sqlite --keep id",
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from bnlab fit, or a network file")
    add("--table", required=True, metavar="NAME", help="the table or view that the SQL reads")
    add("--schema", metavar="NAME", help="the schema that holds it")
    add("--dialect", default="duckdb", help="duckdb (the default), postgresql or sqlite")
    add("-o", "--output", metavar="FILE.sql", help="where to write (default: standard output)")
    add_answer_options(parser)
    add(
        "--hidden",
        action="append",
        default=[],
        metavar="NODE,...",
        help="the nodes of a network for which the table has no column",
    )
    add_costs(parser)


def run(args: argparse.Namespace) -> None:
    from bnlab.data.spelling import split_names
    from bnlab.formats.networks.files import load_probabilities
    from bnlab.formats.tables.predictions import as_classifier

    if args.output:
        check_output(args.output, args.model)
    model = as_classifier(load_probabilities(args.model), args.target, args.hidden)
    if costs := costs_from(args):
        model.set_params(costs=costs)
    table = [args.table] if args.schema is None else [args.schema, args.table]
    keep = [name for given in args.keep for name in split_names(given, model.header_.names)]
    query = model.to_sql(table, dialect=args.dialect, keep=keep)
    if args.output:
        write_text(args.output, query)
        note(args.output, label="wrote")
    else:
        sys.stdout.write(visible(query) if sys.stdout.isatty() else query)

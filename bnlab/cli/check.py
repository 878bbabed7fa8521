"""``bnlab independence`` and ``bnlab check``: what a table says of a pair, and of a graph."""

from __future__ import annotations

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from bnlab.cli.arguments import Commands, add_interventions, add_json, add_weights
from bnlab.cli.data import add_table_options, open_data, weighted_table_from
from bnlab.cli.terminal import print_json, print_table, progress_bar, say

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 15


def register(commands: Commands) -> None:
    pair = commands.add(
        "independence",
        run_independence,
        help="test whether two columns are independent, given others",
        description="Test whether two columns of a table are independent, given some others.",
        epilog="Example: bnlab independence iris sepal_width petal_length --given species",
    )
    add_table_options(pair)
    pair.add_argument("columns", nargs=2, metavar="COLUMN", help="the two to test")
    pair.add_argument(
        "--given", nargs="+", action="extend", default=[], metavar="COLUMN", help="to hold fixed"
    )

    graph = commands.add(
        "check",
        run_check,
        help="see whether a graph fits a table, and how strong each arc is",
        description="Test the independences that a graph implies, allowing for their number, and "
        "measure how much the table supports each arc.",
        epilog="Example: bnlab check patients.csv structures/asia.bif",
    )
    add_table_options(graph)
    graph.add_argument("graph", metavar="GRAPH", help="a graph or network file")
    graph.add_argument("--alpha", type=float, default=0.05, help="level over all tests (0.05)")
    graph.add_argument("--score", default="bic", help="that an arc's gain is in (default: bic)")

    for parser in pair, graph:
        parser.add_argument(
            "--test",
            help="g2, mi, chi2, correlation or your own (default: g2; correlation for numbers)",
        )
        parser.add_argument("--bins", type=int, metavar="N", help="cut numbers at N quantiles")
        add_weights(parser)
        add_interventions(parser)
        add_json(parser)


def run_independence(args: argparse.Namespace) -> None:
    from bnlab.learning.checking import independence_test

    first, second = args.columns
    frame = weighted_table_from(args)
    outcome = independence_test(frame, first, second, args.given, **_options(args))
    if args.json:
        claim = {"first": first, "second": second, "given": args.given}
        print_json(claim | asdict(outcome))
        return
    finding = "are dependent" if outcome.p_value < 0.05 else "show no dependence"
    given = f" given {', '.join(args.given)}" if args.given else ""
    say(f"{first} and {second} {finding}{given}, at the level 0.05.\n{outcome}.")


def run_check(args: argparse.Namespace) -> None:
    from bnlab.data.target import with_weights
    from bnlab.formats.networks import files
    from bnlab.formats.tables.expected import expected_columns
    from bnlab.formats.tables.raw import Declared, Kind
    from bnlab.learning.checking import arc_strengths, check_structure

    load = files.load_dag if files.holds_only_a_graph(args.graph) else files.load_network
    model: Any = load(args.graph)
    # A network says what each column holds, as it does for an update.
    expected = expected_columns(model) if hasattr(model, "variables") and not args.bins else None
    if expected and args.weights:
        expected |= {args.weights: Declared(Kind.NUMERIC)}
    if expected and args.interventions:
        expected |= {args.interventions: Declared(Kind.CATEGORICAL)}
    frame = with_weights(open_data(args, expected).read(), args.weights)
    with progress_bar("Testing"):
        arcs = arc_strengths(model, frame, score=args.score, **_options(args))
        check = check_structure(model, frame, alpha=args.alpha, **_options(args))
    if args.json:
        record = {"fits": check.fits, "verdict": check.verdict, "alpha": check.alpha}
        tables = {"independences": check.independences, "arcs": arcs}
        print_json(record | {key: table.to_dict("records") for key, table in tables.items()})
        return
    say(check.verdict)
    if not check.fits:
        _print_rejected(check.independences[check.independences["rejected"]])
    if len(arcs):
        say()
        print_table(
            ["arc", f"gain in {args.score}", "p"],
            (
                [f"{arc['parent']} -> {arc['child']}", f"{arc['gain']:,.1f}", _p(arc["p_value"])]
                for arc in arcs.to_dict("records")
            ),
            title="Arcs, strongest first. With a gain below zero, the graph is better without it.",
        )


def _options(args: argparse.Namespace) -> dict[str, Any]:
    binning = {} if args.bins is None else {"numeric": "quantile", "bins": args.bins}
    return {"test": args.test, **binning, "interventions": args.interventions}


def _p(p_value: float) -> str:
    return f"{p_value:.2g}" if p_value >= 1e-16 else "<1e-16"


def _print_rejected(rejected: pd.DataFrame) -> None:
    say()
    print_table(
        ["pair", "given", "adjusted p"],
        (
            [f"{t['first']}, {t['second']}", ", ".join(t["given"]), _p(t["adjusted_p_value"])]
            for t in rejected.head(_SHOWN).to_dict("records")
        ),
        title="Dependent, though the graph says not:",
    )
    if len(rejected) > _SHOWN:
        say(f"And {len(rejected) - _SHOWN:,} more, which --json lists.")

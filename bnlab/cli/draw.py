"""``bnlab draw``: pictures of saved graphs, networks and classifiers."""

import argparse
from typing import Any

from bnlab.cli.arguments import Commands, titles
from bnlab.cli.questions import add_do, typed_evidence, typed_settings
from bnlab.cli.terminal import note
from bnlab.output import check_output


def register(commands: Commands) -> None:
    parser = commands.add(
        "draw",
        run,
        help="draw graphs, networks or classifiers",
        description="Draw one model, several side by side, or the difference between two.",
    )
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help="a saved classifier, network or graph")
    add("-o", "--output", required=True, metavar="OUT", help="ending in .svg, .png, .pdf or .dot")
    add("--title", default="", metavar="TEXT", help="to put above the picture")
    add("--target", metavar="NODE", help="the node to show as the class")
    add("--difference", action="store_true", help="lay two models over each other")
    add("--truth", metavar="GRAPH", help="mark the arcs that are missing, extra and reversed")
    add("--cpdag", action="store_true", help="leave out the arrowheads that no data could show")
    add(
        "--evidence",
        nargs="*",
        action="extend",
        metavar="NAME=VALUE",
        help="show each node's posterior as bars; with none, its prior. Values are as in query",
    )
    add_do(parser)
    add("--around", action="append", metavar="NODE", help="show only this node's Markov blanket")
    add("--layout", default="auto", help="auto (the default), down, right or column")
    add(
        "--min-frequency",
        type=float,
        metavar="SHARE",
        help="of a model with many networks, show the arcs in at least this share of them",
    )


def run(args: argparse.Namespace) -> None:
    from bnlab.drawing.drawing import draw, picture_format
    from bnlab.drawing.posteriors import network_of
    from bnlab.formats.networks.files import load_any, load_dag
    from bnlab.formats.opening import SPECIAL_MODELS
    from bnlab.graph.equivalence import cpdag

    picture_format(args.output)
    check_output(args.output, *args.models, *filter(None, [args.truth]))
    models: list[Any] = [load_any(path, *SPECIAL_MODELS) for path in args.models]
    if args.cpdag:
        models = [cpdag(getattr(model, "network_", model)) for model in models]
    draw(
        models if len(models) == 1 else dict(zip(titles(args.models), models, strict=True)),
        args.output,
        title=args.title,
        target=args.target,
        evidence=None
        if args.evidence is None
        else typed_evidence(network_of(models[0]), args.evidence),
        do=typed_settings(network_of(models[0]), args.do) if args.do else None,
        difference=args.difference,
        truth=None if args.truth is None else load_dag(args.truth),
        around=args.around,
        layout=args.layout,
        min_frequency=args.min_frequency,
    )
    note(args.output, label="wrote")

"""``bnlab draw``: pictures of saved graphs, networks and classifiers."""

import argparse
from pathlib import Path
from typing import Any

from bnlab.cli.questions import typed_evidence
from bnlab.cli.terminal import note
from bnlab.output import check_output


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "draw",
        help="draw graphs, networks or classifiers",
        description="Draw one model, several side by side, or the difference between two.",
    )
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help="a saved classifier, network or graph")
    add("-o", "--output", required=True, metavar="OUT", help="ending in .svg, .png, .pdf or .dot")
    add("--title", default="", metavar="TEXT", help="to put above the picture")
    add("--target", metavar="NODE", help="the node to show as the class")
    add("--difference", action="store_true", help="lay two models over each other")
    add(
        "--evidence",
        nargs="*",
        action="extend",
        metavar="NAME=VALUE",
        help="show each node's posterior as bars; with none, its prior. Values are as in query",
    )
    add("--around", action="append", metavar="NODE", help="show only this node's Markov blanket")
    add("--layout", default="auto", help="auto (the default), down, right or column")
    add(
        "--min-frequency",
        type=float,
        metavar="SHARE",
        help="of a model with many networks, show the arcs in at least this share of them",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from bnlab.drawing.drawing import picture_format
    from bnlab.drawing.graphs import draw
    from bnlab.drawing.posteriors import network_of
    from bnlab.formats.networks.files import load_any

    picture_format(args.output)
    check_output(args.output, *args.models)
    models = [load_any(path) for path in args.models]
    draw(
        models if len(models) == 1 else dict(zip(titles(args.models), models, strict=True)),
        args.output,
        title=args.title,
        target=args.target,
        evidence=None
        if args.evidence is None
        else typed_evidence(network_of(models[0]), args.evidence),
        difference=args.difference,
        around=args.around,
        layout=args.layout,
        min_frequency=args.min_frequency,
    )
    note(args.output, label="wrote")


def titles(paths: list[str]) -> list[str]:
    """The shortest form of the paths that tells them apart."""
    stems = [Path(Path(path).name.removesuffix(".gz")).stem for path in paths]
    numbered = [f"{path} ({number})" for number, path in enumerate(paths, start=1)]
    forms = (stems, [Path(path).name for path in paths], paths, numbered)
    return next(form for form in forms if len(set(form)) == len(paths))

"""``bnlab show``: what a saved classifier, network or graph holds."""

from __future__ import annotations

import argparse

from bnlab.cli.arguments import Commands
from bnlab.cli.terminal import print_parents, say, size_of


def register(commands: Commands) -> None:
    parser = commands.add(
        "show",
        run,
        help="print a model's counts and probabilities",
        description="Print the tables of a saved classifier or network, or the arcs of a graph.",
    )
    parser.add_argument("model", metavar="MODEL", help="a saved classifier, network or graph")


def run(args: argparse.Namespace) -> None:
    from bnlab.classifiers.explaining.summary import Summary, network_tables
    from bnlab.formats.networks.files import load_any
    from bnlab.graph.dag import DAG
    from bnlab.network.network import Network

    model = load_any(args.model)
    if isinstance(model, DAG):
        say(f"Graph: {size_of(model)}.\n")
        print_parents(model)
    elif isinstance(model, Network):
        lines = [f"Network: {size_of(model.dag)}, {model.n_parameters:,} parameters."]
        say(Summary(lines, network_tables(model)))
    else:
        say(model.summary())

"""``bnlab show``: what a saved classifier, network or graph holds."""

from __future__ import annotations

import argparse
from typing import Any

from bnlab.cli.arguments import Commands
from bnlab.cli.terminal import print_parents, say, size_of
from bnlab.errors import BnlabError


def register(commands: Commands) -> None:
    parser = commands.add(
        "show",
        run,
        help="print a model's counts and probabilities",
        description="Print the tables of a saved classifier or network, or the arcs of a graph.",
    )
    parser.add_argument("model", metavar="MODEL", help="a saved classifier, network or graph")
    parser.add_argument(
        "--tried", action="store_true", help="print the families that auto tried instead"
    )


def run(args: argparse.Namespace) -> None:
    from bnlab.classifiers.explaining.summary import summarise_nodes
    from bnlab.formats.networks.files import load_any
    from bnlab.graph.dag import DAG
    from bnlab.network.network import Network

    model = load_any(args.model)
    if args.tried:
        say(_families_tried(model))
    elif isinstance(model, DAG):
        say(f"Graph: {size_of(model)}.\n")
        print_parents(model)
    elif isinstance(model, Network):
        lines = [f"Network: {size_of(model.dag)}, {model.n_parameters:,} parameters."]
        say(summarise_nodes(lines, model.distributions.values()))
    else:
        say(model.summary())


def _families_tried(model: Any) -> object:
    from bnlab.classifiers.explaining.summary import Summary

    if not hasattr(model, "tried_"):
        raise BnlabError("--tried needs a model that chose its own family, such as auto.")
    if model.tried_.empty:
        return f"Chosen: {model.choice_}. The rows were too few to compare families."
    chosen = (
        f"Chosen: {model.choice_}. It was the simplest of the best on held-out training rows, "
        f"with a Brier score of {model.brier_score_:.3f}. Lower is better."
    )
    title = "Families tried, and by how much each one's Brier score was higher"
    return Summary([chosen], {title: model.tried_.round(4)})

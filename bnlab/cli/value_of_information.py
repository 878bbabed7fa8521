"""``bnlab value-of-information``: what to observe next."""

import argparse
from typing import Any

from bnlab.cli.arguments import Commands, add_json
from bnlab.cli.questions import add_question, conditions, named_nodes, one_target, question
from bnlab.cli.terminal import print_json, print_table
from bnlab.errors import BnlabError


def register(commands: Commands) -> None:
    parser = commands.add(
        "value-of-information",
        run,
        help="rank what is worth observing next",
        description="Print how much each unobserved node would tell about one node: their mutual "
        "information given the evidence, in nats and as a share of its entropy.",
        epilog="Example: bnlab value-of-information structures/asia.bif lung dysp=yes",
    )
    add_question(parser, "NODE|NAME=VALUE", "the node to learn about, or evidence")
    parser.add_argument(
        "--among",
        action="append",
        metavar="NODE,...",
        help="rank only these nodes; * stands for any text, as in 'test*'",
    )
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    import math

    network, targets, evidence = question(args)
    target = one_target(targets, "value-of-information NET NODE name=value...")
    candidates = args.among and named_nodes(network, args.among)
    values = network.value_of_information(target, evidence, candidates=candidates)
    if candidates and values.empty:
        raise BnlabError(
            "Each node of --among is observed or is the target, so none can be ranked."
        )
    if hasattr(posterior := network.query(target, evidence), "deviation"):
        _about_a_number(args, target, posterior.deviation, values)
        return
    entropy = sum(-p * math.log(p) for p in posterior if p)
    if args.json:
        print_json({"node": target, "entropy": entropy, "nats": values.to_dict()})
        return
    rows = [(name, f"{nats:.4f}", f"{nats / (entropy or 1):.1%}") for name, nats in values.items()]
    title = f"{conditions(args)}, the entropy of {target} is {entropy:.4f} nats.\n"
    print_table(["observe", "nats", "share"], rows, title=title)


def _about_a_number(args: argparse.Namespace, target: str, deviation: float, values: Any) -> None:
    """A number's entropy depends on its units, so there is no share of it."""
    if args.json:
        print_json({"node": target, "deviation": deviation, "nats": values.to_dict()})
        return
    title = f"{conditions(args)}, the deviation of {target} is {deviation:.6g}.\n"
    print_table(
        ["observe", "nats"], [(n, f"{nats:.4f}") for n, nats in values.items()], title=title
    )

"""``bnlab findings``: what each finding did, and whether they conflict."""

import argparse

from bnlab.cli.arguments import Commands, add_json
from bnlab.cli.questions import add_question, one_target, question
from bnlab.cli.terminal import print_json, say


def register(commands: Commands) -> None:
    parser = commands.add(
        "findings",
        run,
        help="show what each finding did to an answer, and whether they conflict",
        description="Print a node's posterior given each finding alone and given all the others, "
        "and the conflict among the findings. With no node, print the conflict alone.",
        epilog="Example: bnlab findings structures/asia.bif lung smoke=yes xray=yes dysp=no",
    )
    add_question(parser, "NODE|NAME=VALUE", "the node to ask about, or evidence")
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    from bnlab.network.analysis.findings import conflict_in_words

    network, targets, evidence = question(args)
    if targets:
        found = network.explain(one_target(targets, "findings NET NODE name=value..."), evidence)
        record = {
            "node": found.prior.name,
            "states": found.prior.index.tolist(),
            "prior": found.prior.tolist(),
            "posterior": found.posterior.tolist(),
            "alone": found.alone.T.to_dict("list"),
            "without": found.without.T.to_dict("list"),
            "conflict": found.conflict,
        }
        text = str(found)
    else:
        nats = network.conflict(evidence)
        record, text = {"conflict": nats}, conflict_in_words(nats)
    if args.json:
        print_json(record)
    else:
        say(text)

"""``bnlab adjust``: what to adjust for, to measure a causal effect."""

import argparse

from bnlab.cli.arguments import Commands, add_json
from bnlab.cli.terminal import print_json, say


def register(commands: Commands) -> None:
    parser = commands.add(
        "adjust",
        run,
        help="find what to adjust for, to measure a causal effect",
        description="List the minimal adjustment sets for the effect of one node on another, "
        "taking the graph's arcs as causes.",
        epilog="Example: bnlab adjust structures/asia.bif bronc dysp --unobserved smoke",
    )
    add = parser.add_argument
    add("graph", metavar="GRAPH", help="a graph or network file")
    add("cause", metavar="CAUSE", help="the node that would be set")
    add("effect", metavar="EFFECT", help="the node that would respond")
    add(
        "--unobserved",
        nargs="+",
        action="extend",
        default=[],
        metavar="NODE",
        help="nodes that cannot be measured, so that no set holds them",
    )
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    from bnlab.graph.adjustment import adjustment_sets
    from bnlab.graph.dag import DAG

    dag = DAG.load(args.graph)
    sets = adjustment_sets(dag, args.cause, args.effect, unobserved=args.unobserved)
    if args.json:
        record = {"cause": args.cause, "effect": args.effect, "verdict": sets.verdict}
        print_json(record | {"sets": [sorted(nodes) for nodes in sets]})
    else:
        say(sets)

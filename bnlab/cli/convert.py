"""``bnlab convert``: a network or a graph in another format."""

import argparse

from bnlab.cli.arguments import Commands, add_include_rows
from bnlab.cli.terminal import say, size_of
from bnlab.errors import BnlabError
from bnlab.output import check_output


def register(commands: Commands) -> None:
    parser = commands.add(
        "convert",
        run,
        help="change the format of a network or a graph",
        description="The suffixes name the formats. Networks: .bif .json .xmlbif .net .xdsl .dne "
        ".uai. Graphs: .dot, and .txt for a model string. Add .gz to compress.",
        epilog="Example: bnlab convert structures/asia.bif asia.xdsl",
    )
    parser.add_argument("source", metavar="IN", help="a network, a saved classifier or a graph")
    parser.add_argument("output", metavar="OUT", help="the file to write")
    parser.add_argument(
        "--unroll",
        type=int,
        metavar="N",
        help="write so many steps of a dynamic network as an ordinary one",
    )
    add_include_rows(parser)


def run(args: argparse.Namespace) -> None:
    from bnlab.formats.networks import files

    check_output(args.output, args.source)
    if files.holds_only_a_graph(args.source) or files.holds_only_a_graph(args.output):
        dag = files.load_dag(args.source)
        dag.save(args.output)
        what = "the graph alone"
    else:
        network = files.load_any(args.source, "DynamicNetwork", "InfluenceDiagram")
        if hasattr(network, "classes_"):
            network = files.load_network(args.source)
        if args.unroll is not None:
            if not hasattr(network, "unroll"):
                raise BnlabError(
                    f"--unroll is for a dynamic network, and {args.source} holds none."
                )
            network = network.unroll(args.unroll)
        network.save(args.output, include_rows=args.include_rows)
        dag, what = network.dag, "the network"
    say(f"Saved {what} to {args.output}: {size_of(dag)}.")

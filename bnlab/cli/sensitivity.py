"""``bnlab sensitivity``: which parameters an answer hangs on."""

import argparse

from bnlab.cli.arguments import Commands, add_json
from bnlab.cli.questions import add_question, conditions, question
from bnlab.cli.terminal import note, print_json, print_table
from bnlab.errors import BnlabError
from bnlab.output import check_output


def register(commands: Commands) -> None:
    parser = commands.add(
        "sensitivity",
        run,
        help="show which probabilities in the tables an answer hangs on",
        description="Print the derivative of P(NODE = STATE | evidence) by each probability in "
        "each table, largest first, and the posterior with that probability lowered and raised.",
        epilog="Example: bnlab sensitivity structures/asia.bif lung yes xray=yes --plot plot.svg",
    )
    add_question(parser, "NODE STATE NAME=VALUE", "the node and its state, and then evidence")
    add = parser.add_argument
    add("--spread", type=float, default=0.1, help="how far to move each one (default: 0.1)")
    add("--top", type=int, default=12, metavar="N", help="how many to print (default: 12)")
    add("--plot", metavar="FILE", help="write a tornado plot as .svg, .png or .pdf")
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    if len(args.terms) < 2 or args.top < 1:
        raise BnlabError(
            "Name a node and its state: bnlab sensitivity NET NODE STATE name=value..."
        )
    if args.plot:
        check_output(args.plot, args.network)
    target, state, *args.terms = args.terms
    network, named, evidence = question(args)
    if named:
        raise BnlabError(f"Evidence is written as name=value. Give {named[0]!r} a value.")
    frame = network.sensitivity(target, state, evidence, spread=args.spread)
    if args.plot:
        from bnlab.drawing.charts import save_figure
        from bnlab.drawing.tornado import tornado

        save_figure(tornado(frame).figure, args.plot)
        note(args.plot, label="wrote")
    if args.json:
        print_json({**frame.attrs, "parameters": frame.to_dict("records")})
        return
    # The second of two states only mirrors the first.
    is_binary = frame["node"].map(lambda node: len(network.states(node)) == 2)
    shown = frame[~(is_binary & frame.duplicated(["node", "parents"]))].head(args.top)
    rows = [
        (
            p.parameter,
            f"{p.probability:.4f}",
            f"{p.derivative:+.4f}",
            f"{p.low:.4f}",
            f"{p.high:.4f}",
        )
        for p in shown.itertuples()
    ]
    title = f"{conditions(args)}, P({target}={state}) is {frame.attrs['posterior']:.4f}.\n"
    header = ["parameter", "value", "derivative", f"at -{args.spread:g}", f"at +{args.spread:g}"]
    print_table(header, rows, title=title)

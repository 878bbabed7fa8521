"""``bnlab learn``: from a table to a network."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bnlab.cli.arguments import add_seed, add_weights, assignments
from bnlab.cli.data import add_table_options, weighted_table_from
from bnlab.cli.search import add_search_options, check_search_options, node_columns, search
from bnlab.cli.show import print_parents, size_of
from bnlab.cli.terminal import progress_bar, say
from bnlab.errors import BnlabError
from bnlab.output import check_output

if TYPE_CHECKING:
    import pandas as pd

    from bnlab.graph.dag import DAG
    from bnlab.network.network import Network

Columns = dict[str, Any]  # How the table is encoded: numeric, bins and missing.


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "learn",
        help="learn a network's graph and tables from a table",
        description="Learn a Bayesian network over all the columns of a table, or fit the tables "
        "of a given graph.",
        epilog="Example: bnlab learn weather --method exact --score k2 -o weather.bif",
    )
    add = parser.add_argument
    add(
        "-o",
        "--output",
        metavar="NET",
        help="save the network (.bif, .json, .xdsl and others) or its graph alone (.dot, .txt)",
    )
    add("--draw", metavar="PICTURE", help="draw the graph: .svg, .png or .pdf")
    add("--graph", metavar="GRAPH", help="score and fit the graph in this file, with no search")
    add_weights(parser)
    add_seed(parser, "the search, the resamples and EM")
    add_search_options(parser)
    add = parser.add_argument_group("the nodes").add_argument
    add(
        "--discretise",
        "--discretize",
        choices=["quantile", "uniform"],
        help="cut numeric columns into bins (default: keep them as Gaussian nodes)",
    )
    add("--bins", type=int, metavar="N", help="for each numeric column (default: 10)")
    add(
        "--missing",
        choices=["skip", "category"],
        default="skip",
        help="take an empty cell as unknown (default) or as a state of its own",
    )
    add(
        "--smoothing",
        default="1",
        help="a count added to each cell (default: 1), or auto for back-off",
    )
    add("--em", action="store_true", help="fit the tables by EM, which uses incomplete rows too")
    add(
        "--hidden",
        action="append",
        default=[],
        metavar="NODE=N",
        help="a node of --graph that has no column, and its number of states; fitted by EM",
    )
    add_table_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from bnlab.data.variables import as_number
    from bnlab.distributions.smoothing import checked_smoothing
    from bnlab.formats.networks.files import holds_only_a_graph, load_dag

    # Before the search, so that a slip in a name does not cost the wait.
    _check_options(args)
    needs_tables = args.output is not None and not holds_only_a_graph(args.output)
    count = as_number(args.smoothing)
    smoothing = checked_smoothing(args.smoothing if count is None else count)
    given = None if args.graph is None else load_dag(args.graph)
    frame = weighted_table_from(args)
    columns: Columns = {
        "numeric": args.discretise or ("gaussian" if args.bins is None else "quantile"),
        "missing": args.missing,
    } | ({} if args.bins is None else {"bins": args.bins})
    _rehearse_outputs(args, frame, given, columns)

    dag = search(args, frame, columns) if given is None else given
    lines = [] if args.hidden else _verdict(args, frame, dag, columns)
    network = None
    if args.em or args.hidden:
        network = _fit_by_em(args, frame, dag, columns | {"smoothing": smoothing}, lines)
    elif needs_tables:
        from bnlab.network.network import Network

        network = Network.fit(dag, frame, smoothing=smoothing, **columns)
    print_parents(dag)
    say("\n".join([f"\n{size_of(dag)}, {len(frame):,} rows.", *lines]))
    if args.output is not None:
        (dag if network is None else network).save(args.output)
        say(f"Saved the {'network' if needs_tables else 'graph'} to {args.output}.")
    if args.draw is not None:
        dag.draw(args.draw)
        say(f"Drew the graph in {args.draw}.")


def _check_options(args: argparse.Namespace) -> None:
    for path in filter(None, (args.output, args.draw)):
        check_output(path, *filter(None, [args.data, args.graph]))
    if args.output and args.draw and Path(args.output).resolve() == Path(args.draw).resolve():
        raise BnlabError("-o and --draw name the same file. Give each its own.")
    if args.draw is not None:
        from bnlab.drawing.drawing import picture_format

        picture_format(args.draw)
    check_search_options(args)
    if args.hidden and args.graph is None:
        raise BnlabError("A search cannot place hidden nodes. Give their arcs with --graph.")
    if (args.em or args.hidden) and args.missing == "category":
        raise BnlabError("EM takes empty cells as unknown. Leave out --missing category.")
    if (args.em or args.hidden) and args.smoothing == "auto":
        raise BnlabError("EM cannot use back-off. Give --smoothing a number.")


def _rehearse_outputs(
    args: argparse.Namespace, frame: pd.DataFrame, graph: DAG | None, columns: Columns
) -> None:
    """Whatever a file cannot hold of the nodes, it cannot hold of them with no arcs."""
    from bnlab.formats.networks.files import check_holds, format_of, holds_only_a_graph
    from bnlab.graph.dag import DAG
    from bnlab.network.network import Network

    bare = DAG.from_arcs([], node_columns(frame) if graph is None else graph)
    if args.draw is not None:
        from bnlab.drawing.drawing import MAX_NODES, picture_format

        if len(bare) > MAX_NODES and picture_format(args.draw) != "dot":
            raise BnlabError(f"A picture has at most {MAX_NODES:,} nodes. Draw a .dot file.")
    if args.output is not None and holds_only_a_graph(args.output):
        check_holds(args.output, bare)
    elif args.output is not None and format_of(args.output) != "JSON":
        hidden = dict.fromkeys(assignments(args.hidden, bare), "state")
        check_holds(args.output, Network.fit(bare, frame.assign(**hidden), **columns))


def _verdict(
    args: argparse.Namespace, frame: pd.DataFrame, dag: DAG, columns: Columns
) -> list[str]:
    from bnlab.graph.equivalence import cpdag
    from bnlab.learning.structure import DEFAULT_METHOD, score_structure

    method, score = args.method or DEFAULT_METHOD, args.score or "bic"
    lines = [] if args.graph else [f"Method: {method}."]
    cells = frame[[node for node in dag if node in frame]]
    cells = cells if args.missing == "skip" else cells.select_dtypes("number")
    if (n_holes := int(cells.isna().to_numpy().sum())) and not args.graph:
        # The score would take a run of EM, which can cost more than the search.
        how = "each test used the rows it could" if "pc" in method else "structural EM"
        lines.append(f"Missing cells: {n_holes:,} ({how}).")
    else:
        value = score_structure(dag, frame, score=score, **columns)
        lines.append(f"Score ({score}, higher is better): {value:,.2f}.")
    if not args.graph and (free := len(cpdag(dag).edges)):
        lines.append(f"Arcs that point the other way in some equivalent graph: {free:,}.")
    return lines


def _fit_by_em(
    args: argparse.Namespace, frame: pd.DataFrame, dag: DAG, options: Columns, lines: list[str]
) -> Network:
    from bnlab.network.em import fit_em

    counts = assignments(args.hidden, dag).items()
    hidden: dict[str, Any] = {node: int(n) if n.isdecimal() else n for node, n in counts}
    options = {name: value for name, value in options.items() if name != "missing"}
    with progress_bar("Fitting by EM"):
        result = fit_em(dag, frame, hidden=hidden, random_state=args.seed, **options)
    reached = result.log_likelihoods[-1]
    lines.append(f"EM: log likelihood {reached:,.2f} after {result.n_iter:,} iteration(s).")
    return result.network

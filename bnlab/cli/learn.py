"""``bnlab learn``: from a table to a network."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bnlab.cli.arguments import Commands, add_interventions, add_seed, add_weights, assignments
from bnlab.cli.data import add_table_options, weighted_table_from
from bnlab.cli.terminal import print_parents, print_table, progress_bar, say, size_of
from bnlab.errors import ESTIMATE_IT, BnlabError, unknown
from bnlab.output import check_output

if TYPE_CHECKING:
    import pandas as pd

    from bnlab.graph.dag import DAG
    from bnlab.graph.equivalence import CPDAG
    from bnlab.network.network import Network

_ARROW = "->"
_STEERING = ("method", "test", "require", "forbid", "max_parents", "start", "alpha", "bootstrap")

Encoding = dict[str, Any]  # How the table is encoded: numeric, bins and missing.


def register(commands: Commands) -> None:
    parser = commands.add(
        "learn",
        run,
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
    add(
        "--draw",
        metavar="PICTURE",
        help="draw what the rows show of the graph: .svg, .png, .pdf, or .html to explore it",
    )
    add("--truth", metavar="GRAPH", help="count, and draw, the arcs missing, extra and reversed")
    add_interventions(parser)
    add("--graph", metavar="GRAPH", help="score and fit the graph in this file, with no search")
    add_weights(parser)
    add_seed(parser, "the search, the resamples and EM")
    _add_search_options(parser)
    add = parser.add_argument_group("the nodes").add_argument
    add(
        "--discretise",
        "--discretize",
        choices=["quantile", "uniform"],
        help="cut numeric columns into bins (default: keep them as Gaussian nodes)",
    )
    add(
        "--kind",
        action="append",
        default=[],
        metavar="COLUMN=KIND",
        help="take a numeric column as a plugin's kind of node, such as visits=poisson",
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
    add(
        "--inference",
        metavar="METHOD",
        help="how EM fills rows in: exact (the default), approximate, importance, gibbs or loopy",
    )
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    from bnlab.checks import as_number
    from bnlab.distributions.smoothing import checked_smoothing
    from bnlab.formats.networks.files import holds_only_a_graph, load_dag
    from bnlab.graph.equivalence import compare_arcs

    # Before the search, so that a slip in a name does not cost the wait.
    _check_options(args)
    needs_tables = args.output is not None and not holds_only_a_graph(args.output)
    count = as_number(args.smoothing)
    smoothing = checked_smoothing(args.smoothing if count is None else count)
    given = None if args.graph is None else load_dag(args.graph)
    truth = None if args.truth is None else load_dag(args.truth)
    frame = weighted_table_from(args)
    columns = _encoding(args, frame)
    _rehearse_outputs(args, frame, given, truth, columns)

    dag, known = _search(args, frame, columns) if given is None else (given, given)
    lines = [] if args.hidden else _verdict(args, frame, dag, known, columns)
    if truth is not None:
        counts = {outcome: len(arcs) for outcome, arcs in compare_arcs(known, truth).items()}
        lines.append(
            "Against the truth: {found:,} found, {open:,} found with the direction open, "
            "{reversed:,} reversed, {missing:,} missing and {extra:,} extra.".format(**counts)
        )
    network = None
    if args.em or args.hidden or args.inference:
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
        if _is_page(args.draw):
            from bnlab.explorer.page import explore

            explore(known, path=args.draw)
        else:
            known.draw(args.draw, truth=truth)
        say(f"Drew the graph in {args.draw}.")


def _is_page(path: str) -> bool:
    return Path(path).suffix.lower() == ".html"


def _encoding(args: argparse.Namespace, frame: pd.DataFrame) -> Encoding:
    from bnlab.data.spelling import find_name

    numeric = args.discretise or ("gaussian" if args.bins is None else "quantile")
    kinds = assignments(args.kind, list(frame.columns))
    columns = {"numeric": {None: numeric} | kinds if kinds else numeric, "missing": args.missing}
    if args.interventions is not None:
        columns["interventions"] = (
            find_name(args.interventions, frame.columns) or args.interventions
        )
    return columns | ({} if args.bins is None else {"bins": args.bins})


def _check_options(args: argparse.Namespace) -> None:
    for path in filter(None, (args.output, args.draw)):
        check_output(path, *filter(None, [args.data, args.graph, args.truth]))
    if args.output and args.draw and Path(args.output).resolve() == Path(args.draw).resolve():
        raise BnlabError("-o and --draw name the same file. Give each its own.")
    if args.draw is not None and _is_page(args.draw) and args.truth is not None:
        raise BnlabError("--truth is drawn in a picture, not a page. Use .svg, .png or .pdf.")
    if args.draw is not None and not _is_page(args.draw):
        from bnlab.drawing.drawing import picture_format

        picture_format(args.draw)
    _check_search_options(args)
    if args.hidden and args.graph is None:
        raise BnlabError("A search cannot place hidden nodes. Give their arcs with --graph.")
    if (args.em or args.hidden) and args.missing == "category":
        raise BnlabError("EM takes empty cells as unknown. Leave out --missing category.")
    if (args.em or args.hidden) and args.interventions is not None:
        raise BnlabError(
            "--interventions cannot go with --em or --hidden. Missing values need neither of them."
        )
    if (args.em or args.hidden) and args.smoothing == "auto":
        raise BnlabError("EM cannot use back-off. Give --smoothing a number.")


def _rehearse_outputs(
    args: argparse.Namespace,
    frame: pd.DataFrame,
    graph: DAG | None,
    truth: DAG | None,
    columns: Encoding,
) -> None:
    """Whatever a file cannot hold of the nodes, it cannot hold of them with no arcs."""
    from bnlab.formats.networks.files import check_holds, format_of, holds_only_a_graph
    from bnlab.graph.dag import DAG
    from bnlab.graph.equivalence import compare_arcs
    from bnlab.network.network import Network

    bare = DAG.from_arcs([], _node_columns(frame, columns) if graph is None else graph)
    if truth is not None and args.missing == "skip":
        compare_arcs(bare, truth)
    if args.draw is not None:
        from bnlab.drawing.drawing import MAX_NODES

        if len(bare) > MAX_NODES and Path(args.draw).suffix.lower() not in (".dot", ".gv"):
            raise BnlabError(f"A picture has at most {MAX_NODES:,} nodes. Draw a .dot file.")
    if args.output is not None and holds_only_a_graph(args.output):
        check_holds(args.output, bare)
    elif args.output is not None and format_of(args.output) != "JSON":
        hidden = dict.fromkeys(assignments(args.hidden, bare), "state")
        check_holds(args.output, Network.fit(bare, frame.assign(**hidden), **columns))


def _verdict(
    args: argparse.Namespace, frame: pd.DataFrame, dag: DAG, known: DAG | CPDAG, columns: Encoding
) -> list[str]:
    from bnlab.learning.scoring import score_structure
    from bnlab.learning.structure import DEFAULT_METHOD, default_score, find_search

    method = args.method or DEFAULT_METHOD
    search = find_search(method)
    has_score = not args.graph and "score" not in getattr(search, "ignores", ())
    score = args.score or (default_score(search) if has_score else "bic")
    lines = [] if args.graph else [f"Method: {method}."]
    cells = frame[[node for node in dag if node in frame]]
    cells = cells if args.missing == "skip" else cells.select_dtypes("number")
    if (n_missing := int(cells.isna().to_numpy().sum())) and not args.graph:
        # The score would take a run of EM, which can cost more than the search.
        is_direct = getattr(search, "takes_missing", False)
        how = "each test used the rows it could" if is_direct else "structural EM"
        lines.append(f"Missing cells: {n_missing:,} ({how}).")
    else:
        value = score_structure(dag, frame, score=score, **columns)
        lines.append(f"Score ({score}, higher is better): {value:,.2f}.")
    if free := len(getattr(known, "edges", ())):
        lines.append(f"Arcs whose direction the rows leave open: {free:,}.")
    return lines


def _fit_by_em(
    args: argparse.Namespace, frame: pd.DataFrame, dag: DAG, options: Encoding, lines: list[str]
) -> Network:
    from bnlab.elimination.workspace import TooCostlyError
    from bnlab.network.fit_em import fit_em

    counts = assignments(args.hidden, dag).items()
    hidden: dict[str, Any] = {node: int(n) if n.isdecimal() else n for node, n in counts}
    options = {name: value for name, value in options.items() if name != "missing"}
    method = args.inference or "exact"
    try:
        with progress_bar("Fitting by EM"):
            result = fit_em(
                dag, frame, hidden=hidden, method=method, random_state=args.seed, **options
            )
    except TooCostlyError as error:
        raise BnlabError(str(error).replace(ESTIMATE_IT, "Add --inference approximate.")) from None
    reached = result.log_likelihoods[-1]
    lines.append(f"EM: log likelihood {reached:,.2f} after {result.n_iter:,} iteration(s).")
    return result.network


def _add_search_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the search")
    group.add_argument(
        "--method",
        help="order-search (default), hill-climb, tabu, ges, mmhc, pc, exact, chow-liu or your own",
    )
    group.add_argument(
        "--score",
        help="sparse-bd, sparse-bic, bic, aic, loglik, k2, bdeu, 'bdeu(10)', bge or a "
        "plugin's (default: one of the first two, and each arc is then tested)",
    )
    for flag, meaning in ("--require", "must"), ("--forbid", "must not"):
        group.add_argument(
            flag,
            action="append",
            metavar="'A->B'",
            help=f"an arc that the graph {meaning} have; * stands for every other column",
        )
    group.add_argument("--max-parents", type=int, metavar="N", help="the most for any node")
    group.add_argument("--start", metavar="GRAPH", help="a graph or network file to start from")
    group.add_argument(
        "--test", help="of pc and mmhc: g2 (default), chi2, mi, correlation or a plugin's"
    )
    group.add_argument("--alpha", type=float, help="level of those tests (0.01)")
    group.add_argument(
        "--bootstrap",
        type=int,
        metavar="N",
        help="learn from N resamples, show each arc's confidence, and keep the averaged graph",
    )
    group.add_argument(
        "--threshold", type=float, metavar="SHARE", help="of resamples that an arc needs (0.5)"
    )


def _check_search_options(args: argparse.Namespace) -> None:
    if args.threshold is not None and args.bootstrap is None:
        raise BnlabError("--threshold applies to resamples. Add --bootstrap 100, or leave it out.")
    for name in _STEERING:
        if args.graph is not None and getattr(args, name) is not None:
            raise BnlabError(
                f"--graph takes the place of the search, so --{name.replace('_', '-')} has no "
                "use. To search from that graph, give it as --start."
            )


def _node_columns(frame: pd.DataFrame, columns: Encoding) -> list[str]:
    """The columns that a learned graph has nodes for."""
    not_nodes = {
        frame.attrs.get("weights"),
        columns.get("interventions"),
        *frame.attrs.get("text", ()),
    }
    return [str(name) for name in frame.columns if name not in not_nodes]


def _search(args: argparse.Namespace, frame: pd.DataFrame, columns: Encoding) -> tuple[DAG, CPDAG]:
    """The graph that the flags ask for, and what the rows show of it."""
    from bnlab.graph.dag import DAG
    from bnlab.learning.bootstrap import bootstrap_structure, check_threshold
    from bnlab.learning.evidence import learn_cpdag
    from bnlab.learning.structure import find_search

    names = _node_columns(frame, columns)
    options: dict[str, Any] = columns | {
        "required": [arc for text in args.require or () for arc in _arcs(text, names)],
        "forbidden": [arc for text in args.forbid or () for arc in _arcs(text, names)],
        "max_parents": args.max_parents,
        "start": None if args.start is None else DAG.load(args.start),
        "random_state": args.seed,
    }
    chosen = {"method": args.method, "score": args.score, "alpha": args.alpha, "test": args.test}
    if args.method and "score" in getattr(find_search(args.method), "ignores", ()):
        del chosen["score"]  # It is only for the report.
    options |= {name: value for name, value in chosen.items() if value is not None}
    if args.bootstrap is None:
        with progress_bar("Searching") as update:
            known = learn_cpdag(frame, progress=update, **options)
        return known.to_dag(), known
    threshold = check_threshold(0.5 if args.threshold is None else args.threshold)
    with progress_bar("Resampling") as update:
        found = bootstrap_structure(frame, n_resamples=args.bootstrap, progress=update, **options)
    shown = found.table[found.table["strength"] >= threshold / 2]
    print_table(
        ["arc", "joined", "this way", "kept"],
        (
            [
                f"{parent} {_ARROW} {child}",
                f"{joined:.0%}",
                f"{way:.0%}",
                "yes" * (joined >= threshold),
            ]
            for parent, child, joined, way in shown.itertuples(index=False)
        ),
        title=f"Pairs joined in at least {threshold / 2:.0%} of {args.bootstrap:,} resamples",
    )
    say()
    return found.averaged(threshold), found.to_cpdag(threshold)


def _arcs(text: str, names: Sequence[str]) -> list[tuple[str, str]]:
    """The arcs that ``A->B`` stands for. A column's own name may hold an arrow, or be a star."""
    parts = text.split(_ARROW)
    if len(parts) < 2:
        raise BnlabError(
            f"Write an arc as 'parent{_ARROW}child', in quotes so that the shell leaves the > "
            f"alone; got {text!r}."
        )

    def meant(typed: str) -> list[str]:
        exact = [name for name in (typed, typed.strip()) if name in names]
        return exact[:1] or (list(names) if typed.strip() == "*" else [])

    for place in range(1, len(parts)):
        parents, children = meant(_ARROW.join(parts[:place])), meant(_ARROW.join(parts[place:]))
        if parents and children:
            arcs = [(parent, child) for parent in parents for child in children]
            return arcs if len(arcs) == 1 else [arc for arc in arcs if arc[0] != arc[1]]
    stray = _ARROW.join(parts[1:]) if meant(parts[0]) else parts[0]
    raise unknown(f"column in the arc {text!r}", stray.strip(), names)

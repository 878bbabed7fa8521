"""``bnlab rank``: rank models from a table of scores, such as a published one."""

import argparse

from bnlab.cli.arguments import Commands, add_json
from bnlab.cli.data import add_table_options, table_from
from bnlab.cli.terminal import note, print_frame, print_json, print_paragraph
from bnlab.output import check_output


def register(commands: Commands) -> None:
    parser = commands.add(
        "rank",
        run,
        help="rank models from a table of their scores on many data sets",
        description="Mean ranks, Friedman's test, the critical difference and the tests of each "
        "pair, from a table with a row per data set and a column per model. A column of words may "
        "name the data sets.",
    )
    add_table_options(parser)
    add = parser.add_argument
    add("--lower-is-better", action="store_true", help="for an error rate, a loss or a cost")
    add("--baseline", default="", metavar="MODEL", help="test against this, not over all pairs")
    add("--alpha", type=float, default=0.05, help="of the critical difference (default: 0.05)")
    add(
        "--rope", type=float, default=0.01, help="a difference that does not matter (default: 0.01)"
    )
    add("--draw", metavar="OUT.pdf", help="the critical-difference diagram, as PDF, SVG or PNG")
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    from bnlab.experiments.significance.ranking import rank_models
    from bnlab.experiments.significance.tests import format_p
    from bnlab.experiments.study.conclusions import word_shortage, word_tests

    if args.draw:
        check_output(args.draw, args.data)
    ranking = rank_models(
        table_from(args),
        higher_is_better=not args.lower_is_better,
        rope=args.rope,
        alpha=args.alpha,
    )
    first = args.baseline or ranking.mean_ranks.index[0]
    tests = ranking.against(first) if args.baseline else ranking.pairs.xs(first, level="against")
    if args.draw:
        from bnlab.drawing.charts import save_figure
        from bnlab.experiments.report.blocks import Chart
        from bnlab.experiments.report.ranks import critical_difference, ranking_inches

        inches = (7.2, ranking_inches(ranking))
        save_figure(
            Chart(lambda ax: critical_difference(ranking, ax=ax), inches).figure(), args.draw
        )
        note(args.draw, label="wrote")
    if args.json:
        fields = ("n_tables", "friedman_statistic", "friedman_p_value", "critical_difference")
        record = {name: getattr(ranking, name) for name in (*fields, "groups")} | {
            "mean_ranks": ranking.mean_ranks.to_dict(),
            "pairs": ranking.pairs.reset_index().to_dict("records"),
        }
        if args.baseline:
            record["against_baseline"] = tests.reset_index().to_dict("records")
        print_json(record)
        return
    pairs = tests.reindex(ranking.mean_ranks.index)
    table = pairs[["wins", "ties", "losses"]].map("{:.0f}".format, na_action="ignore").fillna("-")
    table.insert(0, "mean rank", ranking.mean_ranks.map("{:.3f}".format))
    table["p"] = pairs["p_value"].map(format_p)
    print_frame(table.rename_axis("model"), f"Over {ranking.n_tables} tables, against {first}:")
    print_paragraph(f"{word_tests(ranking, args.baseline)} {word_shortage(ranking, args.baseline)}")

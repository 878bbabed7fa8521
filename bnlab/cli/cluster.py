"""``bnlab cluster``: groups of similar rows."""

import argparse

from bnlab.cli.arguments import Commands, add_seed, add_weights
from bnlab.cli.data import add_table_options, weighted_table_from
from bnlab.cli.terminal import check_rows_output, note, progress_bar, say, write_rows
from bnlab.output import check_output


def register(commands: Commands) -> None:
    parser = commands.add(
        "cluster",
        run,
        help="find groups of similar rows",
        description="Fit naive Bayes with a hidden class, and describe each cluster. Every column "
        "is used: leave out a label with --ignore.",
        epilog="Example: bnlab cluster iris --ignore species -k 3",
    )
    add = parser.add_argument
    add("-k", "--clusters", type=int, metavar="N", help="how many (default: chosen by BIC)")
    add("--max-clusters", type=int, default=10, metavar="N", help="to try (default: 10)")
    add("--restarts", type=int, default=10, metavar="N", help="starting points (default: 10)")
    add("--max-iter", type=int, default=500, metavar="N", help="iterations of EM (default: 500)")
    add("-o", "--output", metavar="NET", help="save the network, such as clusters.json")
    add("--labels", metavar="ROWS.csv", help="write each row's cluster and probabilities")
    add_weights(parser)
    add_seed(parser, "the starting points")
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    import pandas as pd

    from bnlab.clustering.latent_class import LatentClass
    from bnlab.formats.networks.files import format_of

    if args.output:
        check_output(args.output, args.data)
        format_of(args.output)
    check_rows_output(args.labels, args.data)
    frame = weighted_table_from(args)
    model = LatentClass(
        args.clusters,
        max_clusters=args.max_clusters,
        restarts=args.restarts,
        max_iter=args.max_iter,
        random_state=args.seed,
    )
    with progress_bar("Clustering"):
        model.fit(frame)
    say(f"{len(frame):,} rows of {len(model.network_.nodes) - 1:,} columns.")
    say(model.summary())
    if args.output:
        model.save(args.output)
        note(args.output, label="wrote")
    if args.labels:
        posteriors = pd.DataFrame(model.predict_proba(frame)).rename(columns="P({})".format)
        posteriors.insert(0, "cluster", model.labels_)
        write_rows([posteriors], args.labels)

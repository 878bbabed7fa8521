"""``bnlab compare``: cross-validate models on one table."""

from __future__ import annotations

import argparse
import re
from dataclasses import fields
from functools import partial
from typing import TYPE_CHECKING

from bnlab.cli.arguments import (
    Commands,
    add_costs,
    add_figure_format,
    add_json,
    add_seed,
    add_target,
    add_weights,
    costs_from,
)
from bnlab.cli.data import add_table_options
from bnlab.cli.terminal import note, print_frame, print_paragraph, progress_bar, say
from bnlab.formats.tables.options import ReadOptions
from bnlab.output import OutputFolder, check_output

if TYPE_CHECKING:
    from bnlab.experiments.comparison import Comparison


def register(commands: Commands) -> None:
    parser = commands.add(
        "compare",
        run,
        help="cross-validate classifiers, and say which is better",
        description="Cross-validate classifiers on the same folds, and say whether their "
        "differences are more than noise.",
    )
    add_table_options(parser)
    add = parser.add_argument
    add_target(parser)
    add(
        "-m",
        "--model",
        action="append",
        metavar="MODEL",
        help="such as nb, kdb:k=3, random-forest or a structure file; repeat for each model "
        "(default: majority, oner, nb, nb with TAN's options, tan, kdb, aode)",
    )
    folds = parser.add_mutually_exclusive_group().add_argument
    folds(
        "--folds",
        type=_folds,
        metavar="N",
        help="stratified folds (default: 10), leave-one-out, or a splitter such as "
        "sklearn.ShuffleSplit:n_splits=20",
    )
    folds("--folds-file", metavar="FILE", help="each row's fold, one a line")
    folds("--test", metavar="FILE", help="train on DATA and test on this table")
    add("--repeats", type=int, default=1, metavar="N", help="times to draw the folds (default: 1)")
    add("--groups", metavar="COLUMN", help="keep rows that share this value in one fold")
    add(
        "--time",
        nargs="?",
        const=True,
        metavar="COLUMN",
        help="train on earlier rows and test on later ones, by this column or as they stand",
    )
    add(
        "--sequence",
        nargs="?",
        const=True,
        metavar="COLUMN",
        help="ask whether time helps: this column tells sequences apart, or the table is one, "
        "and --time orders the steps",
    )
    add_seed(parser, "the folds and models")
    add_weights(parser)
    add(
        "--metric",
        help="what the verdict is about: accuracy (the default; cost with --costs), log_loss, "
        "brier, kappa, auc, average_precision, precision, recall, f1, balanced_accuracy, mcc, "
        "rmse, calibration_error, a plugin's, or a scorer such as jaccard_macro",
    )
    add_costs(parser)
    add("--baseline", metavar="MODEL", help="to test against (default: nb, or the first model)")
    add("--positive", metavar="CLASS", help="the class that F1, AUC and the like are about")
    add(
        "--encode",
        action=argparse.BooleanOptionalAction,
        help="whether other libraries' models get the table as numbers (default: they do)",
    )
    add("--confusion", action="store_true", help="print confusion matrices and scores by class")
    add("--learning-curves", action="store_true", help="also score smaller training sets")
    add("--bias-variance", action="store_true", help="also split each error rate in these two")
    add("--report", metavar="OUT.html", help="write a self-contained report")
    add("--include-rows", action="store_true", help="put the rows that divide the models into it")
    add("--draw", metavar="OUT.svg", help="draw the graphs, as SVG, PNG, PDF or DOT")
    add("--figures", metavar="FOLDER", help="write each chart to a file of its own")
    add_figure_format(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    from bnlab.experiments.compare import compare
    from bnlab.kernels.compiler import expect_one_job

    expect_one_job()
    for path in filter(None, (args.report, args.draw)):
        check_output(
            path, *filter(None, [args.data, args.folds_file, args.test, *(args.model or ())])
        )
    if args.draw:
        from bnlab.drawing.drawing import picture_format

        picture_format(args.draw)
    if args.figures:
        OutputFolder(args.figures)
    reading = {field.name: getattr(args, field.name, None) for field in fields(ReadOptions)}
    with progress_bar("Comparing") as update:
        result = compare(
            args.data,
            args.target,
            args.model,
            folds=args.folds if args.folds_file is None else args.folds_file,
            repeats=args.repeats,
            test=args.test,
            groups=args.groups,
            time=args.time,
            sequence=args.sequence,
            metric=args.metric,
            costs=costs_from(args),
            baseline=args.baseline,
            positive=args.positive,
            weights=args.weights,
            learning_curves=args.learning_curves,
            encode=args.encode,
            bias_variance=args.bias_variance,
            reading={option: value for option, value in reading.items() if value is not None},
            random_state=args.seed,
            progress=update,
        )
    if args.json:
        print(result.to_json())
    else:
        _print_comparison(result, args)
    report = partial(result.report, include_rows=args.include_rows)
    for path, write in ((args.report, report), (args.draw, result.draw)):
        if path:
            write(path)
            note(path, label="wrote")
    if args.figures:
        paths = result.save_figures(args.figures, args.figure_format)
        note(f"{len(paths)} figures in {args.figures}", label="wrote")


def _folds(text: str) -> int | str:
    if text.casefold() in ("loo", "leave-one-out") or text.startswith("sklearn."):
        return text
    if not re.fullmatch(r"\s*[-+]?\d+\s*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number, leave-one-out or a splitter")
    return int(text)


def _print_comparison(result: Comparison, args: argparse.Namespace) -> None:
    from bnlab.experiments import text_tables
    from bnlab.experiments.metrics.standard import headline_metrics

    task, metric = result.task, result.task.metrics[result.metric]
    of_a_class = ["average_precision", "precision", "recall", "f1"]
    shown = headline_metrics(task.metrics, result.metric)
    shown += of_a_class if args.positive is not None else []
    print_paragraph(result.verdict)
    say(f"\n{text_tables.describe_task(result)}")
    say(f"Target: {task.target}{'' if args.target else ' (the last column)'}.")
    if task.positive is not None and set(of_a_class) & set(shown):
        say(f"Positive class: {task.classes[task.positive]}.")
    say()
    print_frame(text_tables.scores_table(result, map(task.metric, shown)))
    if result.tests:
        caption, cells, _ = text_tables.tests_table(result.tests, metric, "Each model")
        print_frame(cells, f"{caption} ({result.test_name}, p with Holm's adjustment):")
    for name in result.evaluations if args.confusion else ():
        title = f"Confusion matrix of {name} (a column for each predicted class):"
        print_frame(text_tables.confusion_table(result, name), title)
        print_frame(text_tables.per_class_table(result, name))
    if result.learning_curves is not None:
        table = text_tables.curves_table(result.learning_curves, metric)
        print_frame(table, f"Learning curves ({metric.label} by training rows):")
    if result.bias_variance is not None:
        table = text_tables.parts_of_error(result.bias_variance)
        print_frame(table, "Error rate, bias and variance (Kohavi and Wolpert):")
    print_paragraph(result.details)

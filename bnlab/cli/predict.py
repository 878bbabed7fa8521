"""``bnlab predict``: an answer for each row of a table, a chunk at a time."""

import argparse
import sys
from functools import partial
from typing import Any

from bnlab.cli.arguments import Commands, add_answer_options, add_costs, costs_from
from bnlab.cli.data import add_table_options, open_data
from bnlab.cli.terminal import check_rows_output, note, progress_bar, write_rows
from bnlab.errors import BnlabError


def register(commands: Commands) -> None:
    parser = commands.add(
        "predict",
        run,
        help="classify rows or predict a number, score them or fill in missing values",
        description="Print CSV with each row's prediction and its probability of each class. "
        "Columns are matched to the model's by name.",
        epilog="Example: bnlab predict weather.json weather -o predictions.csv",
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from bnlab fit, or a network file")
    add("-o", "--output", metavar="ROWS.csv", help="where to write (default: standard output)")
    add_answer_options(parser)
    add_costs(parser)
    add(
        "--reasons",
        type=int,
        nargs="?",
        const=3,
        metavar="N",
        help="add the N values that speak most for each prediction, and their weights (default: 3)",
    )
    add("--method", help="of inference, for a network: exact (the default) or approximate")
    choose = parser.add_mutually_exclusive_group().add_argument
    choose("--rank", metavar="CLASS", help="order the rows by their log-odds of this class")
    choose("--log-likelihood", action="store_true", help="print each row's log probability")
    choose("--impute", action="store_true", help="print the rows with no value missing")
    add_table_options(parser, column_kinds=False)


def run(args: argparse.Namespace) -> None:
    from bnlab.checks import check_whole
    from bnlab.formats.networks.files import load_network, load_probabilities
    from bnlab.formats.tables import predictions

    check_rows_output(args.output, args.data, args.model)
    if args.reasons is not None:
        check_whole("The number of --reasons", args.reasons, 1)
    unsuited = [
        f"--{name}"
        for name in ("target", "costs", "reasons", "method")
        if vars(args)[name] is not None
    ]
    answer: predictions.Answer
    if not (args.impute or args.log_likelihood):
        model = load_probabilities(args.model)
        answer = _predictor(model, args)
    elif not unsuited:
        model = load_network(args.model)
        answer = partial(
            predictions.imputations if args.impute else predictions.log_likelihoods, model
        )
    else:
        flag = unsuited[-1]
        raise BnlabError(f"--impute and --log-likelihood are about every node. Leave out {flag}.")
    # Rows that scroll by on the terminal are their own sign of progress.
    on_screen = not args.output and sys.stdout.isatty()
    with progress_bar("Predicting", hidden=on_screen) as update:
        table = open_data(args, predictions.columns_to_read(model, args.keep))
        table.on_progress = update
        rows = predictions.answered(table, answer, args.keep)
        write_rows(rows if args.rank is None else [predictions.ranked(rows)], args.output)
    if isinstance(answer, predictions.Predictor) and answer.labelled and (args.output or on_screen):
        right, labelled = answer.right, answer.labelled
        share = f"{right:,.10g} of {labelled:,.10g} predictions ({right / labelled:.1%})"
        note(f"{share} match the class.")
        if answer.cost is not None:
            note(f"They cost {answer.cost:,.10g} in all, {answer.cost / labelled:.4g} a row.")


def _predictor(model: Any, args: argparse.Namespace) -> Any:
    from bnlab.formats.tables import predictions

    method = args.method or "exact"
    if args.method and hasattr(model, "classes_"):
        raise BnlabError("--method is for a network. A classifier has its own, so leave it out.")
    if not predictions.is_number(model, args.target):
        return predictions.Predictor(
            model, args.target, args.rank, costs_from(args), args.reasons or 0, method
        )
    for name in (name for name in ("rank", "costs", "reasons") if vars(args)[name] is not None):
        raise BnlabError(f"--{name} is about classes, and {args.target!r} is a number.")
    return lambda chunk: [model.predict(chunk, args.target, method=method).rename("prediction")]

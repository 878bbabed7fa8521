"""``bnlab experiment``: run a study file."""

import argparse
from pathlib import Path

from bnlab.cli.arguments import Commands, add_figure_format
from bnlab.cli.terminal import note, print_frame, print_paragraph, progress_bar, say
from bnlab.output import OutputFolder

# The tables are complete but for these cells, which is neither success nor a refusal.
SOME_CELLS_FAILED = 1


def register(commands: Commands) -> None:
    parser = commands.add(
        "experiment",
        run,
        help="run a study of many models on many tables",
        description="Run every model of a study on every table, and test their differences "
        "across tables. A study that was stopped or changed runs only the cells it lacks.",
        epilog='The smallest study file has two lines: tables = ["iris", "data/*.csv"] and '
        'models = ["nb", "tan"].',
    )
    parser.add_argument("study", metavar="STUDY.toml", help="the study file")
    parser.add_argument(
        "-o", "--output", metavar="FOLDER", help="for the results (default: STUDY-results)"
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "-j", "--jobs", type=int, metavar="N", help="worker processes (default: one for each core)"
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler instead")
    add_figure_format(parser)


def run(args: argparse.Namespace) -> int:
    from bnlab.experiments.study.export import FIGURES, REPORT, results_folder
    from bnlab.experiments.study.paper_tables import main_tables
    from bnlab.experiments.study.run import default_folder, run_study

    folder = Path(args.output or str(default_folder(args.study))).expanduser()
    if (folder / REPORT).exists():
        results_folder(folder).check([REPORT])
    with progress_bar("Running the study") as update:
        result = run_study(
            args.study, output=folder, jobs=args.jobs, scheduler=args.scheduler, progress=update
        )
    with OutputFolder(folder).replacing(REPORT) as draft:
        result.report(draft)
    result.save_figures(folder / FIGURES, args.figure_format)
    say(f"{result.title}\n")
    print_paragraph(result.verdict)
    say()
    for table in main_tables(result).values():
        print_paragraph(f"{table.caption}:")
        print_frame(table.cells)
    print_paragraph(result.details)
    for (table_name, model), cause in result.failures.items():
        note(f"{model} on {table_name}: {cause}", label="failed")
    if result.reused:
        cells = len(result.tables) * len(result.models) + len(result.further)
        note(f"Reused {result.reused:,} of {cells:,} cells.")
    note(f"report.html, figures, and CSV, Markdown and LaTeX tables, in {folder}", label="wrote")
    return SOME_CELLS_FAILED if result.failures else 0

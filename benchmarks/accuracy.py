"""Accuracy on every table in a folder. The class is each table's last column.

python benchmarks/accuracy.py --data tables
python benchmarks/accuracy.py --data tables -m auto --metric brier --tables vote credit.g
python benchmarks/accuracy.py --data tables --targets

A file NAME.txt there gives a table's folds, one for each row; otherwise ten are drawn with seed 0.
A file peer_accuracy.csv adds other programs' scores, and names the tables to run. Its columns are
dataset, model, accuracy, log_loss and brier. A file analyst_accuracy.csv does the same for the
tables on which --targets trains on the first 70% of the rows and tests on the rest.
"""

import argparse
import sys
import warnings

import auto_targets
import inputs
import pandas as pd

import bnlab
from bnlab.cli.terminal import print_frame, progress_bar
from bnlab.experiments.metrics.standard import METRICS
from bnlab.experiments.significance.ranking import wilcoxon, wins_ties_losses
from bnlab.experiments.significance.tests import format_p

TABLES = (".arff", ".csv")
DEFAULT_MODELS = ["nb", "nb:numeric=kernel", "tan", "kdb", "aode", "ensemble"]
SCORES = ["accuracy", "log_loss", "brier"]
REFERENCE_DECIMALS = 4


def measure(tables: list[str], models: list[str]) -> pd.DataFrame:
    """A row per table and model. One runs at a time, so that each has the whole machine."""
    bnlab.compare("weather-numeric", models=models, folds=2)  # Compiling is not timed.
    results = []
    with progress_bar("Measuring") as update:
        for done, table in enumerate(tables):
            update(done, len(tables))
            path, folds = inputs.find(table, *TABLES), inputs.files(".txt").get(table)
            evaluations = bnlab.compare(path, models=models, folds=folds).evaluations
            results += [
                {"dataset": table, "model": model}
                | {metric: each.score(metric) for metric in SCORES}
                | {"fit": each.fit_seconds, "predict": each.predict_seconds}
                | {"choices": each.fold_choices}
                for model, each in evaluations.items()
            ]
    return pd.DataFrame(results)


def summarise(results: pd.DataFrame, scores: pd.DataFrame, metric: str, rival: str) -> pd.DataFrame:
    by_model = results.groupby("model", sort=False)
    table = by_model[SCORES].mean().map("{:.4f}".format)
    table["accuracy"] = by_model["accuracy"].mean().map("{:.2%}".format)
    for step in ("fit", "predict"):
        seconds = by_model[step].sum(min_count=1)
        table[f"{step} s"] = seconds.map("{:.1f}".format, na_action="ignore").fillna("-")
    # Rounded as the reference is, or its ties would count as wins and losses.
    merits = scores.round(REFERENCE_DECIMALS) * METRICS[metric].sign
    for model in scores.columns.drop(rival):
        gains = (merits[model] - merits[rival]).to_numpy()
        table.loc[model, "wins/ties/losses"] = "{}/{}/{}".format(*wins_ties_losses(gains))
        table.loc[model, "Wilcoxon p"] = format_p(wilcoxon(gains))
    return table.fillna("-")


def count_choices(results: pd.DataFrame) -> pd.DataFrame:
    """For models that choose a family in each fold: how often, and on how many tables."""
    chosen = results.explode("choices").groupby(["model", "choices"])["dataset"]
    counts = chosen.agg(folds="size", tables="nunique").sort_values("folds", ascending=False)
    names = pd.Index([f"{model}: {family}" for model, family in counts.index], name="family")
    return counts.set_axis(names).astype(str)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        parents=[inputs.OPTION],
    )
    parser.add_argument("-m", "--model", action="append", help=f"default: {DEFAULT_MODELS}")
    parser.add_argument("--tables", nargs="+", metavar="NAME", help="default: all")
    parser.add_argument("--metric", choices=SCORES, default="accuracy")
    parser.add_argument(
        "--against", default="random-forest", metavar="MODEL", help="a model or a peer"
    )
    parser.add_argument("--csv", metavar="FILE", help="also write every score here")
    parser.add_argument("--targets", action="store_true", help="hold auto to its targets instead")
    args = parser.parse_args()
    found = inputs.files(*TABLES)
    recorded, split_once = (found.pop(f"{kind}_accuracy", None) for kind in ("peer", "analyst"))
    peers = pd.read_csv(recorded) if recorded else pd.DataFrame(columns=["dataset", "model"])
    tables = args.tables or list(peers["dataset"].unique()) or sorted(found)
    if not tables:
        parser.error(f"there is no ARFF or CSV file below {inputs.FOLDER}")
    if args.targets:
        others = pd.read_csv(split_once) if split_once and not args.tables else None
        best = pd.Series() if others is None else others.groupby("dataset")["log_loss"].min()
        auto_targets.report(tables, best.astype(float))
        return
    models = args.model or DEFAULT_MODELS
    if args.against not in models and args.against in set(peers["model"]):
        args.against = f"peer:{args.against}"
    elif not args.against.startswith("peer:"):
        models = list(dict.fromkeys([*models, args.against]))
    with warnings.catch_warnings(action="ignore", category=bnlab.BnlabWarning):
        ours = measure(tables, models)
    peers = peers[peers["dataset"].isin(tables)].assign(model="peer:" + peers["model"])
    results = pd.concat([ours, peers]) if len(peers) else ours
    if args.csv:
        results.to_csv(args.csv, index=False)
    metric, scores = METRICS[args.metric], results.pivot(index="dataset", columns="model")
    shown = dict.fromkeys([*models, args.against])
    print_frame(scores[args.metric][list(shown)].map(metric.format), f"By table, {metric.label}:")
    print_frame(
        summarise(results, scores[args.metric], args.metric, args.against),
        f"Means over {len(tables)} tables, total times, and {metric.label} against {args.against}:",
    )
    if len(choices := count_choices(ours)):
        print_frame(choices, "Families chosen:")


if __name__ == "__main__":
    try:
        main()
    except bnlab.BnlabError as error:
        sys.exit(str(error))

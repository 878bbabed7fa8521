"""Whether `auto` is both accurate and true to its tables. ``accuracy.py --targets`` runs it."""

import time
import warnings
from typing import Any

import inputs
import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config

import bnlab
from bnlab.cli.terminal import print_frame, progress_bar
from bnlab.experiments.models.candidates import make_candidate
from bnlab.experiments.models.estimators import fit_copy
from bnlab.statistics.held_out import deal

ROWS_OF_A_CLASS, HIDDEN_SHARE, TRAINING_SHARE, FLOOR = 50, 0.5, 0.7, 1e-6


def errors_of_tables(model: Any, X: pd.DataFrame, y: pd.Series) -> tuple[list[float], list[float]]:
    """For each large class and attribute: the largest gap to a frequency, or a Gaussian's error."""
    rows, gaps, errors = model.encode(X), [], []
    for label in y.value_counts().loc[lambda sizes: sizes >= ROWS_OF_A_CLASS].index:
        said, own = model.network_.marginals({model.target_: label}), (y == label).to_numpy()
        for name, variable in model.variables_.items():
            if name in rows.column:
                counts = np.bincount(rows.states(name)[own], minlength=variable.n_states + 1)[:-1]
                if counts.sum() >= ROWS_OF_A_CLASS:
                    gaps.append(np.abs(counts / counts.sum() - said[name]).max())
            elif (deviation := np.nanstd(values := rows.numbers[name][own])) > 0:
                misses = said[name].mean - np.nanmean(values), said[name].deviation - deviation
                errors.append(np.abs(misses).max() / deviation)
    return gaps, errors


def one_fold(path: str, is_test: np.ndarray, seed: int) -> dict[str, Any]:
    """Scores are sums over the test rows."""
    warnings.simplefilter("ignore")
    table = bnlab.open_table(path)
    X, y = table.iloc[:, :-1], table.iloc[:, -1].astype("category").cat.remove_unused_categories()
    train, test = (X[~is_test], y[~is_test]), X[is_test]
    hidden = test.mask(np.random.default_rng(seed).random(test.shape) < HIDDEN_SHARE)

    def scores(model: Any, rows: pd.DataFrame) -> list[float]:
        truth = y[is_test].to_numpy()[:, None] == np.asarray(model.classes_)
        said = model.predict_proba(rows)
        right = truth[np.arange(len(rows)), said.argmax(axis=1)].sum()
        loss = -np.log(np.maximum((said * truth).sum(axis=1), FLOOR)).sum()
        return [right, loss, ((said - truth) ** 2).sum() + (~truth.any(axis=1)).sum()]

    start = time.process_time()
    forest = fit_copy(
        make_candidate("forest", "random-forest", {}, 0).estimator, *train, None, True
    )
    scores(forest, test)
    middle = time.process_time()
    auto = bnlab.AutoNetwork().fit(*train)
    found = dict(zip(["accuracy", "log loss", "Brier"], scores(auto, test), strict=True))
    found |= {"seconds": time.process_time() - middle, "forest seconds": middle - start}
    rivals = {"half hidden": auto, "TAN": bnlab.TAN().fit(*train), "AODE": bnlab.AODE().fit(*train)}
    found |= {name: scores(model, hidden)[1] for name, model in rivals.items()}
    found |= dict(zip(["gaps", "Gaussian"], errors_of_tables(auto, *train), strict=True))
    return found | {"rows": len(test), "parameters": auto.n_parameters_, "choice": auto.choice_}


def splits(name: str, *, is_split_once: bool) -> list[tuple[str, np.ndarray, int]]:
    path = str(inputs.find(name, ".arff", ".csv"))
    classes = pd.factorize(bnlab.open_table(path).iloc[:, -1])[0]
    if is_split_once:
        return [(path, np.arange(len(classes)) >= int(TRAINING_SHARE * len(classes)), 0)]
    given = inputs.files(".txt").get(name)
    folds = np.loadtxt(given, int) if given else deal(classes, 10)
    return [(path, folds == number, number) for number in np.unique(folds)]


def by_table(folds: pd.DataFrame) -> pd.DataFrame:
    groups = folds.groupby("table", sort=False)
    sums = groups[["accuracy", "log loss", "Brier", "half hidden", "TAN", "AODE"]].sum()
    table = sums.div(groups["rows"].sum(), axis=0)
    for name, way in ("gaps", "mean"), ("Gaussian", "max"):
        table[name] = folds.explode(name).astype({name: float}).groupby("table")[name].agg(way)
    table["× forest"] = groups["seconds"].sum() / groups["forest seconds"].sum()
    return table.assign(parameters=groups["parameters"].median())


def targets(folds: pd.DataFrame, table: pd.DataFrame, by_peer: pd.Series) -> pd.DataFrame:
    gaps, means = folds.explode("gaps")["gaps"].dropna().astype(float), table.mean()
    rival = table[["TAN", "AODE"]].min(axis=1)
    rows = {  # The measure, its goal, and whether more is better.
        "Mean gap to the frequencies": (means["gaps"], 0.03, False),
        "Share of gaps within 0.10": ((gaps <= 0.1).mean(), 0.95, True),
        "Largest error of a Gaussian": (table["Gaussian"].max(), 0.1, False),
        "Log loss, half hidden": (means["half hidden"], means[["TAN", "AODE"]].min(), False),
        "Tables on which that is best": ((table["half hidden"] < rival).sum(), 20, True),
        "Accuracy": (means["accuracy"], 0.914, True),
        "Log loss": (means["log loss"], 0.225, False),
        "Worst log loss over a peer's": (by_peer.max(), 1.03, False),
        "Time over the forest's": (
            folds["seconds"].sum() / folds["forest seconds"].sum(),
            3,
            False,
        ),
        "The same, at worst": (table["× forest"].max(), 5, False),
        "Median parameters": (table["parameters"].median(), 300, False),
    }
    cells = [
        [
            f"{value:.4g}",
            f"{goal:.4g}",
            "yes" if (value >= goal if more else value <= goal) else "no",
        ]
        for value, goal, more in rows.values()
    ]
    return pd.DataFrame(cells, pd.Index(rows, name="target"), ["measured", "goal", "met"])


def report(tables: list[str], peers: pd.Series) -> None:
    """``peers`` has the best log loss of other programs, by table that is split once."""
    jobs = [
        (n, job) for n in [*tables, *peers.index] for job in splits(n, is_split_once=n in peers)
    ]
    bnlab.AutoNetwork().fit(bnlab.load_dataset("iris"), "species")  # Compiling is not timed.
    results = []
    with parallel_config("loky", inner_max_num_threads=1), progress_bar("Measuring") as update:
        for result in Parallel(-1, return_as="generator")(delayed(one_fold)(*j) for _, j in jobs):
            results.append(result)
            update(len(results), len(jobs))
    folds = pd.DataFrame(results).assign(table=[name for name, _ in jobs])
    table, folds = by_table(folds), folds[folds["table"].isin(tables)]
    table["× peer"] = table["log loss"] / peers
    print_frame(table.map("{:.4g}".format, na_action="ignore").fillna("-"), "By table:")
    print_frame(folds["choice"].value_counts().to_frame("folds").astype(str), "Families chosen:")
    print_frame(targets(folds, table.loc[tables], table["× peer"]), "Targets:")

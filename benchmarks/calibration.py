"""How often bnlab's tests, intervals, error bars and verdicts are right, where the truth is known.

    python benchmarks/calibration.py                    # everything: half an hour on two cores
    python benchmarks/calibration.py splits --runs 100  # one part, more roughly

A test at 5% may reject at most 7% of true nulls, and a 95% interval must cover the truth at least
92% of the time. Power is the share of real differences that are found. The exit status is 1 if a
rate is past its limit by more than two of its own standard errors.
"""

import argparse
import importlib
import math
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special
from scipy.signal import lfilter
from sklearn.model_selection import KFold, ShuffleSplit

import bnlab
from bnlab.cli.terminal import print_table, progress_bar
from bnlab.data.table import Table
from bnlab.experiments.evaluation import contrast
from bnlab.experiments.recovery import sampled_kl_divergence
from bnlab.experiments.study.design import read_design
from bnlab.experiments.sweeps import with_fewer_rows

FALSE_ALARM, COVERAGE, POWER = "false alarms", "coverage", "power"
# How often an interval also covers the learner's mean score over all tables, which is not claimed.
OVER_TABLES = "coverage over tables"
MOST_FALSE_ALARMS, LEAST_COVERAGE = 0.07, 0.92

Random = np.random.Generator
# By kind of rate and what was claimed: whether it happened in one run, or in what share of cases.
Events = dict[tuple[str, str], float]


class Simulation(NamedTuple):
    part: str
    name: str
    run: Callable[[Random], Events]
    runs: int


# Comparing two models on one table. The columns a and b are exchangeable, and so are the models
# that read them. The columns c tell nothing, so the model that reads them is really worse.

METRICS = (
    *("accuracy", "f1", "kappa", "log_loss", "brier", "calibration_error"),
    *("auc", "average_precision"),
)


class Population(NamedTuple):
    """Each column of a and b is its class times ``shift``, plus noise."""

    rows: int = 120
    shift: float = 0.7
    share: float = 0.4
    memory: float = 0.0  # The correlation of neighbours in time.
    group_size: int = 1  # Rows of a group share their class, and half of their noise.
    coarse: bool = False  # Columns have two states, so that models tie many rows.
    numeric: str = "gaussian"  # How the models read numbers.

    def sample(self, random: Random, rows: int | None = None) -> pd.DataFrame:
        rows = rows or self.rows
        noise = random.normal(size=(rows + 50, 7)) * math.sqrt(1 - self.memory**2)
        noise = lfilter([1], [1, -self.memory], noise, axis=0)[50:]
        shared = noise[np.arange(rows) // self.group_size * self.group_size]
        if self.group_size > 1:
            noise = (shared + random.normal(size=noise.shape)) / math.sqrt(2)
        positive = shared[:, 6] < special.ndtri(self.share)
        values = noise[:, :6] + self.shift * np.outer(positive - 0.5, [1, 1, 1, 1, 0, 0])
        frame = pd.DataFrame(values, columns=["a1", "a2", "b1", "b2", "c1", "c2"])
        frame = (frame > 0).astype("category") if self.coarse else frame
        return frame.assign(y=pd.Categorical.from_codes(positive.astype(int), ["no", "yes"]))


def reading(letters: str, population: Population) -> dict[str, Any]:
    graphs = {x: {f"{x}1": ["y"], f"{x}2": ["y"]} for x in letters}
    return {x: bnlab.NetworkClassifier(graphs[x], numeric=population.numeric) for x in letters}


def on_new_rows(
    population: Population, table: pd.DataFrame, trained: list[np.ndarray], random: Random
) -> pd.DataFrame:
    """The scores of the models a and b, in the mean over their fits to some rows of the table."""
    new = population._replace(memory=0).sample(random, 4_000)
    both, tested = pd.concat([new, table], ignore_index=True), np.arange(len(new))
    pairs = [(rows + len(new), tested) for rows in trained]
    found = bnlab.compare(both, "y", reading("ab", population), folds=pairs, positive="yes")
    scores = {x: list(map(found.evaluations[x].score, METRICS)) for x in "ab"}
    return pd.DataFrame(scores, METRICS)


@cache
def over_tables(population: Population, sizes: tuple[int, ...]) -> pd.Series:
    random, scores = np.random.default_rng(2**31), []
    for size in sizes * (120 // len(sizes)):
        table = population.sample(random, size)
        scores.append(on_new_rows(population, table, [np.arange(size)], random))
    return pd.concat(scores, axis=1).mean(axis=1)


def two_models(population: Population, options: dict[str, Any], random: Random) -> Events:
    table, options = population.sample(random), dict(options)
    if table["y"].value_counts().min() < 3:
        return {}
    if population.group_size > 1:
        options["groups"] = np.arange(len(table)) // population.group_size
    if has_test_table := options.pop("test", False):
        # A test table judges the models as fitted, so both get the same training columns.
        options["test"] = population.sample(random)
        table = table.assign(b1=table["a1"], b2=table["a2"])
    models = reading("abc" if population.shift else "ab", population)
    seeded = {"positive": "yes", "random_state": int(random.integers(2**31))}
    result = bnlab.compare(table, "y", models, **options, **seeded)
    splits = result.task.resampling.splits
    trained = [split.training_rows(len(table)) for split in splits[:: len(splits) // 11 + 1]]
    truth, found = on_new_rows(population, table, trained, random), result.evaluations
    sizes = tuple(map(len, trained)) if "time" in options else (round(len(trained[0]), -1),)
    events = Events()
    for metric, (a, b) in truth.iterrows():
        test, (low, high) = contrast(found, [("a", "b")], metric)["a"], found["a"].interval(metric)
        # MDL cuts a weak column on some tables only, and a lead of the model that did is real.
        is_real = population.numeric == "mdl" and test.difference * (a - b) > 0
        events[FALSE_ALARM, metric] = test.outcome != "unclear" and not is_real
        if not np.isnan(test.low):
            events[COVERAGE, f"difference in {metric}"] = test.low <= a - b <= test.high
        if not np.isnan(low):
            events[COVERAGE, metric] = low <= a <= high
        if not np.isnan(low) and not has_test_table:
            events[OVER_TABLES, metric] = low <= over_tables(population, sizes)[metric] <= high
        if population.shift and metric in ("accuracy", "log_loss", "auc"):
            events[POWER, metric] = contrast(found, [("a", "c")], metric)["a"].outcome == "better"
    return events


def error_bars(population: Population, options: dict[str, Any], random: Random) -> Events:
    """A study's ± and its band at 20 rows, against the same fits' scores on new rows."""
    table, seed = population.sample(random), int(random.integers(2**31))
    design = {"tables": {"t": table}, "models": reading("a", population), "positive": "yes"}
    design |= {"sweep": {"rows": [20]}, "seed": seed, **options}
    study, events = bnlab.run_study(design, jobs=1), Events()
    task = read_design(design).tables[0].task
    assert task is not None

    def truth(splits: list[Any]) -> pd.Series:
        trained = [split.training_rows(len(table)) for split in splits]
        return on_new_rows(population, table, trained, random)["a"]

    whole = truth(task.resampling.splits[:10])
    # Other draws than those of the curve, since its band is for any draw from this table.
    drawn = truth(with_fewer_rows(replace(task, random_state=seed + 1), 20).resampling.splits)
    for metric in ("accuracy", "log_loss", "brier", "kappa", "auc"):
        score, error = (of(metric).iloc[0, 0] for of in (study.scores, study.standard_errors))
        events[COVERAGE, f"± in {metric}"] = abs(score - whole[metric]) <= 2 * error
        low, high = study.sweeps.loc[0, [f"{metric}_low", f"{metric}_high"]]
        events[COVERAGE, f"band of {metric}"] = low <= drawn[metric] <= high
    return events


def against_the_majority(rows: int, options: dict[str, Any], random: Random) -> Events:
    """Two equal classes and pure noise, so that naive Bayes and the majority class are level."""
    population = Population(rows, shift=0, coarse=options.get("coarse", False))
    table = population.sample(random)
    table["y"] = random.permutation(np.arange(rows) % 2).astype(str)
    splitting = {key: value for key, value in options.items() if key != "coarse"}
    models = {"majority": "majority"} | reading("a", population)
    found = bnlab.compare(table, "y", models, random_state=int(random.integers(2**31)), **splitting)
    events = Events()
    for metric in ("accuracy", "kappa", "auc", "average_precision"):
        test = contrast(found.evaluations, [("a", "majority")], metric)["a"]
        events[FALSE_ALARM, metric] = test.outcome != "unclear"
    low, high = found.evaluations["majority"].interval("accuracy")
    return events | {(COVERAGE, "the majority's accuracy"): low <= 0.5 <= high}


def verdict(
    population: Population, copies: tuple[int, int], options: dict[str, Any], random: Random
) -> Events:
    """With the default models. Any claim of a lead, or of what made it, names a winner.

    Each row of the classes "yes" and "no" comes as many times as ``copies`` says.
    """
    table = population.sample(random)
    table = table.loc[table.index.repeat(np.where(table["y"] == "yes", *copies))]
    result = bnlab.compare(table, "y", random_state=int(random.integers(2**31)), **options)
    if population.shift:
        return {(POWER, "a model beats the majority class"): result.verdict.startswith("Use")
                and result.tests["majority"].outcome == "worse"}  # fmt: skip
    claims = ("more than noise", "clearly behind", "matter:", "makes", "make a clear difference,")
    return {(FALSE_ALARM, "a winner"): any(claim in result.verdict for claim in claims)}


def time_helps(n_sequences: int, memory: float, random: Random) -> Events:
    """In 400 rows. With no memory, the steps are independent."""
    y = Population(400, memory=memory).sample(random)["y"]
    table = pd.DataFrame({"x": y.cat.codes + random.normal(size=400), "y": y})
    sequence = np.arange(400) * n_sequences // 400 if n_sequences > 1 else True
    result = bnlab.compare(table, "y", ["nb"], sequence=sequence, metric="log_loss")
    claim = POWER if memory else FALSE_ALARM
    return {(claim, "time helps"): "Time helps" in result.verdict}


# Ranking models over many tables.


def ranking(n_tables: int, n_models: int, random: Random) -> Events:
    noise = random.normal(0, 0.02, (n_tables, n_models)) * random.uniform(0.3, 2, (n_tables, 1))
    scores = pd.DataFrame(random.uniform(0.6, 0.9, (n_tables, 1)) + noise).round(3)
    scores = scores.rename(columns=str)
    level, ahead = (bnlab.rank_models(scores.assign(**{"1": scores["1"] + x})) for x in (0, 0.04))
    chances = level.pairs.loc[("1", "0"), ["p_better", "p_worse"]]
    events = {
        (FALSE_ALARM, "Friedman"): level.friedman_p_value < 0.05,
        (FALSE_ALARM, "Nemenyi"): np.ptp(level.mean_ranks) > level.critical_difference,
        (FALSE_ALARM, "Wilcoxon, all pairs"): level.pairs["p_value"].min() < 0.05,
        (FALSE_ALARM, "Wilcoxon, against a baseline"): level.against("0")["p_value"].min() < 0.05,
        (FALSE_ALARM, "Bayesian signed-rank above 0.975"): chances.max() > 0.975,
    }
    return events | {(POWER, "against a baseline"): ahead.against("0").loc["1", "p_value"] < 0.05}


# Tests of independence. In each table x and y are independent given the columns z, and x2 is not.


def states(random: Random, chances: np.ndarray) -> np.ndarray:
    return (random.random((len(chances), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)


def categories(rows: int, shape: tuple[int, int, int], evenness: float, random: Random) -> Any:
    """``shape`` is the states of x, y and z, and ``evenness`` the Dirichlet prior of each table."""
    z = random.choice(shape[2], rows, p=random.dirichlet(np.full(shape[2], evenness)))
    x, y = (states(random, random.dirichlet(np.full(n, evenness), shape[2])[z]) for n in shape[:2])
    x2 = np.where(random.random(rows) < 4 / math.sqrt(rows), y % shape[0], x)
    return pd.DataFrame({"x": x, "x2": x2, "y": y, "z": z}).astype("category")


NOISES: dict[str, Callable[[Random, int], np.ndarray]] = {
    "Gaussian": lambda random, n: random.normal(size=n),
    "skewed": lambda random, n: random.lognormal(size=n) / 2,
    "mostly zero": lambda random, n: 2 * random.exponential(size=n) * (random.random(n) < 0.2),
    "ratings": lambda random, n: random.integers(1, 5, n) + 0.5,
}


def mixed(rows: int, kinds: str, noise: str, n_states: int, random: Random) -> pd.DataFrame:
    """``kinds`` has "c" for a category or "n" for a number: of x, of y, and of any z."""
    group = random.choice(n_states, rows, p=random.dirichlet(np.full(n_states, 2)))
    z = {"": np.zeros(rows), "c": group - 1.0, "n": random.normal(size=rows)}[kinds[2:]]
    frame = pd.DataFrame({"z": z.astype(str) if kinds[2:] == "c" else z} if kinds[2:] else {})
    for name, kind in zip("xy", kinds, strict=False):
        chances = special.expit(2 * z[:, None] * np.linspace(-1, 1, n_states)) * np.arange(
            1, n_states + 1
        )
        chances /= chances.sum(axis=1, keepdims=True)
        frame[name] = z + NOISES[noise](random, rows) if kind == "n" else states(random, chances)
    is_tied = random.random(rows) < 4 / math.sqrt(rows)
    rank = frame["y"].rank(method="first").astype(int) - 1
    frame["x2"] = np.where(is_tied, np.sort(frame["x"])[rank], frame["x"])
    named = dict(zip(("x", "x2", "y"), kinds[0] + kinds[:2], strict=True))
    return frame.astype({name: "category" for name, kind in named.items() if kind == "c"})


def curved(rows: int, kind: str, curve: Callable[[np.ndarray], Any], random: Random) -> Any:
    z, (ours, theirs) = random.normal(size=rows), random.normal(size=(2, rows))
    numbers = {"x": curve(z) + ours, "x2": curve(z) + ours + 6 * theirs / math.sqrt(rows)}
    frame = pd.DataFrame(numbers)
    return (frame > 1 if kind == "c" else frame).assign(y=curve(z) + theirs, z=z)


def surveyed(random: Random) -> pd.DataFrame:
    frame = categories(500, (2, 3, 2), 10, random).assign(w=random.lognormal(0, 0.8, 500))
    frame.attrs["weights"] = "w"
    return frame


def independence(table: Callable[[Random], Any], tests: tuple[str, ...], random: Random) -> Events:
    frame, events = table(random), Events()
    given = ["z"] if "z" in frame else []
    for test in tests:
        for kind, first in (FALSE_ALARM, "x"), (POWER, "x2"):
            found = bnlab.independence_test(frame, first, "y", given, test=test)
            events[kind, test] = found.p_value < 0.05
    return events


def random_network(random: Random, n_nodes: int, evenness: float) -> bnlab.Network:
    names, sizes = [f"v{node}" for node in range(n_nodes)], random.integers(2, 5, n_nodes)
    parents = [sorted(random.choice(at, min(at, 2), replace=False)) for at in range(n_nodes)]
    return bnlab.Network.from_tables(
        {name: [names[p] for p in above] for name, above in zip(names, parents, strict=True)},
        {name: list("abcd"[:size]) for name, size in zip(names, sizes, strict=True)},
        {
            name: random.dirichlet(np.full(size, evenness), math.prod(sizes[above]))
            for name, size, above in zip(names, sizes, parents, strict=True)
        },
    )


def checking(rows: int, evenness: float, random: Random) -> Events:
    network = random_network(random, 8, evenness)
    frame, events = network.sample(rows, random_state=random), Events()
    lacking = bnlab.DAG.from_arcs(network.arcs[:-1], network.nodes)
    for test in ("g2", "chi2"):
        events[FALSE_ALARM, test] = not bnlab.check_structure(network, frame, test=test).fits
        events[POWER, test] = not bnlab.check_structure(lacking, frame, test=test).fits
    return events


def noisy_arcs(random: Random) -> Events:
    """A noisy-OR of six causes, of which the last does nothing."""
    links = dict(zip("abcdef", [0.6, 0.5, 0.4, 0.3, 0.2, 0.0], strict=True))
    network = bnlab.Network.from_tables(
        {"effect": list(links)},
        {name: ["yes", "no"] for name in (*links, "effect")},
        {name: [0.2, 0.8] for name in links} | {"effect": bnlab.NoisyOr(links, 0.05, "yes")},
    )
    found = bnlab.arc_strengths(network, network.sample(500, random_state=random))
    is_clear = found.set_index("parent")["p_value"] < 0.05
    return {(FALSE_ALARM, "an idle cause"): is_clear["f"], (POWER, "a weak cause"): is_clear["e"]}


# Sampled estimates. An estimate that is refused claims nothing, and is not counted.


def weighted(case: Callable[[Random], Any], n_samples: int, random: Random) -> Events:
    network, target, evidence = case(random)
    try:
        found = network.likelihood_weighting(target, evidence, n=n_samples, random_state=random)
    except bnlab.BnlabError:
        return {(POWER, "an answer is given"): False}
    exact = network.query(target, evidence)
    exact = exact if isinstance(exact, pd.Series) else np.array([exact.mean, exact.deviation])
    is_covered = abs(found.posterior - exact) <= 2 * found.standard_error + 1e-12
    return {(COVERAGE, "two errors"): is_covered.mean(), (POWER, "an answer is given"): True}


def sampled_findings(evenness: float, n_findings: int, random: Random) -> Any:
    network = random_network(random, 20, evenness)
    row = network.sample(1, random_state=random).iloc[0]
    return network, network.nodes[random.integers(5)], row.iloc[-n_findings:].to_dict()


def rare_disease(random: Random) -> Any:
    signs, prior = [f"sign {number}" for number in range(5)], 10 ** -random.uniform(3, 12)
    network = bnlab.Network.from_tables(
        {sign: ["disease"] for sign in signs},
        {name: ["yes", "no"] for name in ("disease", *signs)},
        {"disease": [prior, 1 - prior]} | {sign: [[0.9, 0.1], [0.01, 0.99]] for sign in signs},
    )
    return network, "disease", dict.fromkeys(signs, "yes")


def far_measurement(random: Random) -> Any:
    rows = pd.DataFrame({"x": (x := random.normal(size=99)), "y": x + random.normal(0, 0.5, 99)})
    return bnlab.Network.fit({"y": ["x"]}, rows), "x", {"y": random.uniform(0, 5)}


def sampled_divergence(random: Random) -> Events:
    """Between two Gaussians, where it has a closed form."""
    samples = (pd.DataFrame({"x": random.normal(size=rows)}) for rows in (100, 10))
    true, learned = (bnlab.Network.fit({"x": []}, rows) for rows in samples)
    p, q = true.query("x"), learned.query("x")
    ratio = p.deviation / q.deviation
    exact = (ratio**2 + ((p.mean - q.mean) / q.deviation) ** 2 - 1) / 2 - math.log(ratio)
    found, error = sampled_kl_divergence(true, learned, random)
    return {(COVERAGE, "two errors"): abs(found - exact) <= 2 * error}


def sampled_shapley_values(model: str, scale: str, samples: int, random: Random) -> Events:
    wine = bnlab.load_dataset("wine").iloc[:, 3:]
    explanation = fitted_on_wine(model).explain(wine.iloc[random.integers(len(wine))])
    found = explanation.shapley_values(scale=scale, samples=samples, random_state=random)
    miss = (found - explanation.shapley_values(scale=scale)).abs()
    is_covered = miss <= 2 * pd.Series(found.attrs["standard_error"]) + 1e-12
    return {(COVERAGE, "two errors"): is_covered.mean()}


@cache
def fitted_on_wine(model: str) -> Any:
    return bnlab.make_classifier(model).fit(bnlab.load_dataset("wine").iloc[:, 3:], "cultivar")


# What `auto` says of its own choices.


def raced(X: pd.DataFrame, y: Any) -> tuple[Any, Any]:
    """The rows as the families met them, and their race."""
    choose = bnlab.AutoNetwork._choose
    with patch.object(bnlab.AutoNetwork, "_choose", autospec=True, side_effect=choose) as spy:
        bnlab.AutoNetwork().fit(X, y)
    return spy.call_args.args[1:]


def informative_missing(rows: int, n_classes: int, share: float, random: Random) -> Events:
    """The columns a lack values at random, and those of b more often in the first class."""
    y = random.integers(n_classes, size=rows)
    chances = share + np.outer(y == 0, np.repeat([0, 0.15], 20))
    names = [f"{letter}{number}" for letter in "ab" for number in range(20)]
    X = pd.DataFrame(random.choice(["u", "v"], (rows, 40)), columns=names)
    variables = raced(X.mask(random.random(X.shape) < chances), y)[0].rows.variables
    tells = [getattr(variables.get(name), "missing_is_state", False) for name in names]
    return {(FALSE_ALARM, "holes"): np.mean(tells[:20]), (POWER, "holes"): np.mean(tells[20:])}


def gaps_in_the_race(rows: int, signal: float, random: Random) -> Events:
    """Each family's gap to the winner, against that of their fits on new rows."""
    X = pd.DataFrame(random.normal(size=(rows + 4000, 5))).add_prefix("x")
    X["y"] = (signal * (X.x0 + X.x1 * X.x2) + random.logistic(size=len(X)) > 0).astype(str)
    whole, race = raced(X[:rows], "y")
    new = Table.of(X[rows:]).encoded(whole.rows.variables.values())

    def brier(candidate: Any) -> float:
        best = race._at_best(candidate, race.folds_run(candidate))
        (answers,) = candidate.fit(replace(whole, held=new)).held_posteriors([best.temperature])
        errors = answers - np.eye(2)[new.states("y")]
        return float((errors**2).sum(axis=1).mean())

    winner, covered = race.winner(race.n_folds), []
    for rival in set(race.entrants) - {winner}:
        gap = race.gap(rival, winner, race.folds_run(rival))
        covered.append(
            abs(gap.size - brier(rival) + brier(winner)) <= 2 * gap.standard_error + 1e-9
        )
    return {(COVERAGE, "two errors"): np.mean(covered)}


def simulations() -> Iterator[Simulation]:
    usual, noise = Population(), Population(60, shift=0, share=0.5)
    series = Population(200, memory=0.9, share=0.5)
    splits: dict[str, tuple[Population, dict[str, Any]]] = {
        "10 folds": (usual, {}),
        "10 folds, noise": (noise, {}),
        "10 folds, 40 rows": (Population(40, shift=1.2), {}),
        "10 folds, rare class": (Population(300, shift=1, share=0.06), {}),
        "10 folds, near perfect": (Population(80, shift=2.6), {}),
        "10 folds, two-state columns": (Population(coarse=True), {}),
        "10 folds, MDL cuts": (Population(numeric="mdl"), {}),
        "5 folds, 5 repeats": (usual, {"folds": 5, "repeats": 5}),
        "5 folds, 5 repeats, noise": (noise, {"folds": 5, "repeats": 5}),
        "20 shuffled splits": (usual, {"folds": ShuffleSplit(20, test_size=0.2)}),
        "leave-one-out": (Population(60, shift=1), {"folds": "leave-one-out"}),
        "leave-one-out, noise": (noise, {"folds": "leave-one-out"}),
        "groups": (Population(200, group_size=5), {}),
        "leave one group out": (Population(150, 1, group_size=5), {"folds": "leave-one-out"}),
        "a test table": (usual, {"test": True}),
        "time order, 5 periods": (series, {"time": True, "folds": 5}),
        "time order, strong signal": (series._replace(shift=2), {"time": True, "folds": 5}),
        "time order, noise": (series._replace(shift=0), {"time": True, "folds": 5}),
        "time order, 1 period": (series, {"time": True, "folds": 1}),
        "time order, no memory": (Population(200), {"time": True, "folds": 10}),
    }
    for name, (population, options) in splits.items():
        yield Simulation("splits", name, partial(two_models, population, options), 300)
    for name in ("10 folds", "10 folds, rare class", "5 folds, 5 repeats"):
        yield Simulation("bars", name, partial(error_bars, *splits[name]), 200)
    level: dict[str, tuple[int, dict[str, Any]]] = {
        "leave-one-out": (60, {"folds": "leave-one-out"}),
        "leave-one-out, two-state columns": (60, {"folds": "leave-one-out", "coarse": True}),
        "10 folds of 3 rows": (30, {}),
        "10 folds, two-state columns": (50, {"coarse": True}),
        "10 folds, not stratified": (60, {"folds": KFold(10, shuffle=True)}),
    }
    for name, (rows, options) in level.items():
        yield Simulation("majority", name, partial(against_the_majority, rows, options), 300)
    verdicts: dict[str, tuple[Population, tuple[int, int], dict[str, Any]]] = {
        "noise": (Population(50, 0, 0.5), (1, 1), {}),
        "noise, two-state columns": (Population(100, 0, 0.5, coarse=True), (1, 1), {}),
        "noise, uneven classes": (Population(100, 0, 0.25), (1, 1), {}),
        "noise, by log loss": (Population(50, 0, 0.5), (1, 1), {"metric": "log_loss"}),
        "noise, by AUC": (Population(50, 0, 0.5), (1, 1), {"metric": "auc"}),
        "noise, each row three times": (Population(70, 0, 0.5), (3, 3), {}),
        "noise, a rare class oversampled": (Population(150, 0, 0.2), (4, 1), {}),
        "a real signal, each row twice": (Population(150, 0.7, 0.5), (2, 2), {}),
        "a real signal": (Population(150, 0.7, 0.5), (1, 1), {}),
    }
    for name, given in verdicts.items():
        yield Simulation("verdicts", name, partial(verdict, *given), 200)
    for n_sequences, memory in (1, 0), (20, 0), (1, 0.9), (20, 0.9):
        name = f"{n_sequences} sequences, memory {memory}"
        yield Simulation("time", name, partial(time_helps, n_sequences, memory), 200)
    for n_tables, n_models in (4, 2), (8, 2), (5, 3), (10, 4), (20, 6):
        name = f"{n_tables} tables, {n_models} models"
        yield Simulation("studies", name, partial(ranking, n_tables, n_models), 150)
    for rows, shape, evenness in [
        *((1000, (3, 3, 27), evenness) for evenness in (1000, 1)),
        *((rows, (2, 2, 1), 1) for rows in (20, 200)),
        (200, (4, 5, 12), 3),
        (500, (12, 10, 1), 0.4),
        (2000, (2, 2, 200), 3),
        (10_000, (4, 4, 64), 0.5),
    ]:
        name = f"{rows} rows, {shape[0]} × {shape[1]} given {shape[2]}, evenness {evenness}"
        run = partial(independence, partial(categories, rows, shape, evenness), ("g2", "chi2"))
        yield Simulation("categories", name, run, 1000)
    run = partial(independence, surveyed, ("g2", "chi2"))
    yield Simulation("categories", "500 rows with a survey's weights", run, 1000)
    for kind, curve, rows in product("cn", (np.exp, np.square), (100, 500)):
        test = "g2" if kind == "c" else "correlation"
        run = partial(independence, partial(curved, rows, kind, curve), (test,))
        yield Simulation("numbers", f"{kind}nn, curved as {curve.__name__}, {rows} rows", run, 1000)
    for kinds in ("cn", "cnc", "cnn", "nn", "nnc", "nnn", "ccn"):
        tests = ("correlation",) if "c" not in kinds else ("g2",)
        for noise_name in NOISES if "n" in kinds[:2] else ["Gaussian"]:
            for rows, n_states in (40, 5), (400, 3):
                table = partial(mixed, rows, kinds, noise_name, n_states)
                name = f"{kinds}, {noise_name}, {rows} rows"
                yield Simulation("numbers", name, partial(independence, table, tests), 1000)
    for rows, evenness in (100, 1), (500, 3), (500, 0.3), (5000, 0.3):
        name = f"check_structure, {rows} rows, evenness {evenness}"
        yield Simulation("graphs", name, partial(checking, rows, evenness), 400)
    yield Simulation("graphs", "arc_strengths, noisy-OR", noisy_arcs, 400)
    cases = {
        "3 findings": partial(sampled_findings, 1, 3),
        "12 findings, uneven tables": partial(sampled_findings, 0.3, 12),
        "a rare disease": rare_disease,
        "a far measurement": far_measurement,
    }
    for name, case in cases.items():
        for size in 300, 10_000:
            run = partial(weighted, case, size)
            yield Simulation("sampling", f"likelihood weighting, {name}, {size} samples", run, 500)
    yield Simulation("sampling", "a sampled KL divergence", sampled_divergence, 500)
    for model, scale, size in product(("nb", "tan"), ("probability", "log-odds"), (16, 256)):
        run = partial(sampled_shapley_values, model, scale, size)
        yield Simulation("sampling", f"Shapley values, {model}, {scale}, {size} orders", run, 100)
    for rows, n_classes, share in (100, 2, 0.03), (300, 10, 0.1):
        run = partial(informative_missing, rows, n_classes, share)
        yield Simulation("auto", f"holes, {rows} rows, {n_classes} classes", run, 20)
    for rows, signal in product((100, 500), (0, 1.5)):
        run = partial(gaps_in_the_race, rows, signal)
        yield Simulation("auto", f"gaps, {rows} rows, signal {signal}", run, 25)


def rates(simulation: Simulation, runs: int | None = None) -> pd.DataFrame:
    """By kind and claim: the ``rate``, its ``runs``, and whether it ``fails`` beyond doubt."""
    happened = defaultdict(list)
    with warnings.catch_warnings(action="ignore"):
        for seed in range(runs or simulation.runs):
            random = np.random.default_rng([seed, *simulation.name.encode()])
            for claim, event in simulation.run(random).items():
                happened[claim].append(float(event))
    rows = []
    for (kind, claim), events in happened.items():
        rate, limit = np.mean(events), MOST_FALSE_ALARMS if kind == FALSE_ALARM else LEAST_COVERAGE
        excess = {FALSE_ALARM: rate - limit, COVERAGE: limit - rate}.get(kind, -1)
        fails = excess > 2 * math.sqrt(limit * (1 - limit) / len(events))
        rows.append((simulation.part, simulation.name, kind, claim, rate, len(events), fails))
    return pd.DataFrame(rows, columns=["part", "name", "kind", "claim", "rate", "runs", "fails"])


def summary(found: pd.DataFrame) -> list[str]:
    """The worst false alarms and coverage of one simulation, and its power."""
    cells = []
    for kind in FALSE_ALARM, COVERAGE, OVER_TABLES, POWER:
        own = found[found["kind"] == kind].sort_values("rate", ascending=kind != FALSE_ALARM)
        own = own.sort_index() if kind == POWER else own.head(1)
        cells.append(", ".join(f"{each.rate:.1%} {each.claim}" for each in own.itertuples()))
    return cells


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", help="parts, or words of a simulation's name")
    parser.add_argument("--runs", type=int, help="of each simulation (default: 20 to 1,000)")
    parser.add_argument("--jobs", type=int, default=-1, help="processes (default: one a core)")
    parser.add_argument("--csv", help="write every rate to this file")
    args = parser.parse_args()
    chosen = [
        each
        for each in simulations()
        if not args.parts or any(word == each.part or word in each.name for word in args.parts)
    ]
    found, jobs = [], (delayed(rates)(each, args.runs) for each in chosen)
    with progress_bar("Simulating") as update:
        for result in Parallel(args.jobs, return_as="generator")(jobs):
            found.append(result)
            update(len(found), len(chosen))
    lines = [[s.part, s.name, *summary(each)] for s, each in zip(chosen, found, strict=True)]
    worst = ["most false alarms", "least coverage", "over tables"]
    print_table(["part", "simulation", *worst, "power"], lines)
    everything = pd.concat(found)
    if args.csv:
        everything.to_csv(args.csv, index=False)
    return int(everything["fails"].any())


if __name__ == "__main__":
    # Workers can find a cached function only in a module that they can import.
    sys.exit(importlib.import_module("calibration").main())

"""What is measured, and against whom."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cases
from cases import Case, alarm, chain

MILLION = 1_000_000


class Work(NamedTuple):
    """``task`` names a function of each tool. A peer's number caps its rows; None is no cap.

    ``floor`` is another task of bnlab's, to be timed on the same case.
    """

    name: str
    task: str
    case: Callable[[], Case]
    peers: dict[str, int | None]
    floor: str = ""


def fit_and_posteriors(
    title: str, case: Callable[[str], Case], nb: tuple[str, ...], tan: tuple[str, ...]
) -> list[Work]:
    return [
        work
        for model, peers in (("nb", dict.fromkeys(nb)), ("tan", dict.fromkeys(tan)))
        for work in (
            Work(f"{model} fit, {title}", "fit", partial(case, model), peers),
            Work(f"{model} posteriors, {title}", "posteriors", partial(case, model), peers),
        )
    ]


BOTH, R = ("bnlearn", "scikit-learn"), ("bnlearn",)
SKLEARN: dict[str, int | None] = {"scikit-learn": None}
ENGINES: dict[str, int | None] = {"pyAgrum": None, "pgmpy": None}

CASES = {"munin1": 2, "munin": 5, "diabetes": 5, "pigs": 5}  # Other networks take 20.

WORKS = [
    *(
        Work(
            f"all marginals, {network}, {CASES.get(network, 20)} cases",
            "marginals",
            partial(cases.changing_evidence, network, CASES.get(network, 20)),
            {"pyAgrum": 1 if network == "munin1" else None},
        )
        for network in cases.NETWORKS
    ),
    *(
        Work(
            f"{task}, hepar2", task, partial(cases.changing_evidence, "hepar2", 20), {}, "marginals"
        )
        for task in ("value_of_information", "sensitivity")
    ),
    Work("nb posteriors, 200 single rows", "one_row", partial(alarm, 5000), SKLEARN),
    Work("tan posteriors, 200 single rows", "one_row", partial(alarm, 5000, "tan"), {}),
    Work(
        "ensemble posteriors, alarm 1M",
        "default_posteriors",
        partial(alarm, MILLION, "ensemble"),
        {},
    ),
    Work("nb fit, alarm 1M", "fit", partial(alarm, MILLION), dict.fromkeys(BOTH)),
    Work("nb posteriors, alarm 1M", "posteriors", partial(alarm, MILLION), dict.fromkeys(BOTH)),
    Work("tan fit, alarm 1M", "fit", partial(alarm, MILLION, "tan"), {"bnlearn": None}),
    Work(
        "tan posteriors, alarm 1M",
        "posteriors",
        partial(alarm, MILLION, "tan"),
        {"bnlearn": None, "pyAgrum": 2000, "pgmpy": 200},
    ),
    Work(
        "tan posteriors, alarm 1M, 10% missing",
        "posteriors",
        lambda: cases.with_missing(alarm(MILLION, "tan"), 0.1),
        {"pyAgrum": 2000, "pgmpy": 200},
    ),
    Work(
        "ten folds of nb and tan, alarm 100k",
        "ten_folds",
        partial(alarm, 100_000),
        {"bnlearn": None},
    ),
    *(
        Work(
            f"hill climbing, {network} {n_rows // 1000}k",
            "hill_climb",
            partial(cases.sampled, network, n_rows),
            {"bnlearn": None, "pyAgrum": None},
        )
        for network, n_rows in (("alarm", 100_000), ("hepar2", 100_000), ("andes", 20_000))
    ),
    *(
        Work(f"50 queries, {network}", "queries", partial(cases.single_queries, network), ENGINES)
        for network in ("alarm", "hepar2", "andes", "pigs", "munin")
    ),
    Work(
        "100k rows of evidence, alarm",
        "evidence_rows",
        partial(cases.evidence_rows, "alarm", 100_000),
        {"pyAgrum": 5000},
    ),
    Work("read BIF, munin", "read_bif", partial(Case, network="munin"), {"pyAgrum": None}),
    *(
        Work(f"{title} {task}, {size}", task, case, SKLEARN)
        for title, size, case in (
            ("Gaussian nb", "1M × 50", partial(cases.numbers, MILLION, 50)),
            ("word counts", "100k documents", partial(cases.documents, 100_000)),
        )
        for task in ("fit", "posteriors")
    ),
    *fit_and_posteriors("50 states, 200k × 36", partial(chain, 200_000, 36, 50, 3), BOTH, R),
    *fit_and_posteriors("26 classes, 200k × 36", partial(chain, 200_000, 36, 4, 26), BOTH, R),
    *fit_and_posteriors("10k × 1,000", partial(chain, 10_000, 1000, 3, 3), BOTH, R),
    *fit_and_posteriors(
        "strings, alarm 200k", lambda m: cases.as_strings(alarm(200_000, m)), BOTH, R
    ),
    Work("nb fit, weights, alarm 1M", "fit", lambda: cases.weighted(alarm(MILLION)), SKLEARN),
    Work("tan fit, weights, alarm 1M", "fit", lambda: cases.weighted(alarm(MILLION, "tan")), {}),
    *fit_and_posteriors("alarm 500", partial(alarm, 500), BOTH, R),
]

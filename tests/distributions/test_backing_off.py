import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from bnlab import AODE, TAN, Backoff, NaiveBayes, Network
from bnlab.distributions.smoothing import ContextTree
from bnlab.kernels.backing_off import learn_back_off
from bnlab.statistics import families
from tests.classifiers.tables import dependent_table

CHAIN = {"label": [], "a": [], "b": ["label", "a"]}


def chance(rows, row, strengths, n_states):
    """P(the row's last cell | the cells before it), straight from the definition."""

    def step(alike, m, base):
        return (sum(other[-1] == row[-1] for other in alike) + m * base) / (len(alike) + m)

    estimate = marginal = step(rows, n_states, 1 / n_states)
    for depth, m in enumerate(strengths, start=1):
        if depth == 2:
            second = step([other for other in rows if other[1] == row[1]], 3, marginal)
            estimate = (2 * estimate + second) / 3
        estimate = step([other for other in rows if other[:depth] == row[:depth]], m, estimate)
    return estimate


def learned_strengths(rows, n_states):
    strengths, candidates = [], [2.0**power for power in range(-2, 10)]
    for _ in rows[0][:-1]:
        weights = [
            math.exp(-(math.log(m / 3) ** 2) / 8)
            * math.prod(
                chance(rows[:place] + rows[place + 1 :], row, [*strengths, m], n_states)
                for place, row in enumerate(rows)
            )
            for m in candidates
        ]
        strengths.append(math.exp(np.average(np.log(candidates), weights=weights)))
    return strengths


@pytest.mark.parametrize("dense_slots", [1, 2**18])
def test_a_learned_m_equals_leaving_out_each_row_in_turn(dense_slots, monkeypatch):
    monkeypatch.setattr(families, "DENSE_SLOTS", dense_slots)
    X, y = dependent_table(50)
    frame = X.assign(label=y)[["label", "a", "b"]]
    rows = list(frame.itertuples(index=False, name=None))
    strengths = learned_strengths(rows, 4)
    table = Network.fit(CHAIN, frame, smoothing="auto").table("b")
    # A sparse table gives a context that it has not seen the line of a shorter one.
    seen = list({row[:2] for row in rows})
    for context, line in (table.loc[seen] if dense_slots == 1 else table).iterrows():
        expected = [chance(rows, (*context, state), strengths, 4) for state in table.columns]
        assert line.tolist() == pytest.approx(expected)


def test_an_idle_parent_is_trusted_less_and_a_deciding_one_more():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.integers(0, 20, 200), "idle": rng.integers(0, 3, 200)})
    frame = frame.assign(decided=frame["x"] % 3).astype(str)
    dag = {"x": [], "idle": ["x"], "decided": ["x"]}
    learned, fixed = (Network.fit(dag, frame, smoothing=Backoff(m)) for m in ("auto", 3))
    assert learned.table("idle").std().max() < fixed.table("idle").std().min() / 2
    assert learned.table("decided").max(axis=1).min() > 0.95


@pytest.mark.parametrize("n_cuts", [0, 9, 10])
def test_the_estimates_have_the_same_bits_compiled_or_not(n_cuts):
    rng = np.random.default_rng(0)
    tree = ContextTree.of([np.arange(3), np.arange(0, 12, 2), np.arange(12)], [3, 4, 2])
    for _ in range(10):
        given = rng.choice([0, 0, 0.4, 1, 7, 30.0], (22, 11)), *tree, n_cuts
        assert np.array_equal(learn_back_off.compiled(*given), learn_back_off.uncompiled(*given))


def test_an_interval_lends_a_row_to_its_neighbours_and_to_no_other_state():
    X = pd.DataFrame({"x": [1.0] * 30 + [2.0] * 30 + [3.0] * 30 + [np.nan] * 4})
    y = ["low"] * 30 + ["mid"] * 30 + ["high"] * 34
    options = {"smoothing": "auto", "missing": "category"}
    cut = NaiveBayes(numeric={"x": [1.5, 2.5]}, **options).fit(X, y).network_.table("x").loc["low"]
    named = NaiveBayes(categorical=["x"], **options).fit(X, y).network_.table("x").loc["low"]
    gain = cut.to_numpy() - named.to_numpy()
    assert gain[1] == pytest.approx(1 / 31, rel=0.1)
    assert gain[2:] == pytest.approx(0, abs=5e-4)


@pytest.mark.parametrize("model", [TAN, AODE])
def test_cut_points_that_part_the_classes_do_not_make_a_model_too_sure(model):
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.5
    X = rng.normal(size=(3000, 12)) + rng.normal(size=(3000, 1)) + 2.5 * y[:, None]

    def loss(smoothing):
        fits = (model(smoothing=smoothing).fit(X[at::50], y[at::50]) for at in range(5))
        return np.mean([log_loss(y, fit.predict_proba(X)) for fit in fits])

    assert loss("auto") < 0.8 * loss("backoff")

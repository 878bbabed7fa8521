"""Rules change only what they constrain, and degenerate tables give the limit of near ones."""

import warnings
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnlab
from bnlab import DAG, BnlabError, BnlabWarning, cpdag, learn_structure, registry, score_structure
from tests.learning.oracles import NETWORK, TRUTH, tangled_table


def noisy_or():
    rng = np.random.default_rng(0)
    x, z = rng.random((2, 400)) < 0.5
    return pd.DataFrame({"x": x, "y": (x | z) ^ (rng.random(400) < 0.1), "z": z})


def noise(n_rows, n_columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_columns)))


@pytest.mark.parametrize("method", registry.names("search"))
def test_banning_a_pair_keeps_its_collider(method):
    banned = learn_structure(noisy_or(), method=method, forbidden=[("x", "z"), ("z", "x")])
    assert len(banned.arcs) == 2
    assert method == "chow-liu" or set(banned.arcs) == {("x", "y"), ("z", "y")}


def test_pc_keeps_the_rest_of_a_collider_under_other_rules():
    required = learn_structure(noisy_or(), method="pc", required=[("x", "z")])
    assert set(required.arcs) == {("x", "y"), ("z", "y"), ("x", "z")}
    turned = learn_structure(noisy_or(), method="pc", forbidden=[("x", "y")])
    assert set(turned.arcs) == {("y", "x"), ("z", "y")}


@settings(max_examples=20)
@given(st.integers(0, 999), st.sampled_from(["pc", "exact", "chow-liu", "hill-climb"]))
def test_banning_pairs_that_are_not_joined_changes_nothing(seed, method):
    frame = tangled_table(seed, 300, (2, 3, 2, 2, 3, 2))
    free = learn_structure(frame, method=method)
    apart = [p for p in combinations(frame, 2) if not {p, p[::-1]} & set(free.arcs)][seed % 2 :]
    forbidden = [*apart, *(pair[::-1] for pair in apart)]
    assert cpdag(learn_structure(frame, method=method, forbidden=forbidden)) == cpdag(free)


def test_banning_an_edge_of_pc_takes_away_just_that():
    found = learn_structure(
        NETWORK.sample(5000, random_state=0), method="pc", forbidden=[("c", "d"), ("d", "c")]
    )
    assert set(found.arcs) == set(TRUTH.arcs) - {("c", "d")}


def test_too_few_rows_are_said_and_do_not_run_away():
    with pytest.warns(BnlabWarning, match="30 rows are too few.*max_parents is taken to be 2"):
        found = learn_structure(noise(30, 90), score="bic")
    assert max(len(found.parents(node)) for node in found) == 2
    with warnings.catch_warnings(action="error"):
        learn_structure(noise(100, 10))


def test_pc_refuses_too_many_pairs_at_once():
    with pytest.raises(BnlabError, match="at most 2,000 columns"):
        learn_structure(noise(3, 2002), method="pc")


@pytest.mark.parametrize("call", [learn_structure, partial(score_structure, {"y": ["x"]})])
def test_columns_of_codes_are_said(call):
    with pytest.warns(BnlabWarning, match="'x'.*categorical="):
        call(noisy_or().astype(int) + 1)
    with warnings.catch_warnings(action="error"):
        call(noisy_or().astype(int)[["x", "y"]])


def test_an_ignored_option_is_said():
    with pytest.warns(BnlabWarning, match="uses no score"):
        learn_structure(noisy_or(), method="pc", score="k2")
    with pytest.warns(BnlabWarning, match="alpha"):
        learn_structure(noisy_or(), alpha=0.05)


@pytest.mark.parametrize("weight", [1, 1e12])
def test_an_exact_relation_scores_as_the_limit_of_noisy_ones(weight):
    c, error = noise(30, 2).to_numpy().T
    scores = [
        score_structure(
            {"f": ["c"]},
            pd.DataFrame({"c": c, "f": 1.8 * c + 32 + size * error}),
            sample_weight=np.full(30, weight),
        )
        for size in (1e-1, 1e-3, 1e-5, 1e-9, 0)
    ]
    assert scores[0] < scores[1] < scores[2] < scores[3] == pytest.approx(scores[4])


@pytest.mark.parametrize("method", registry.names("search"))
def test_an_exact_relation_gets_one_arc(method):
    frame = noise(200, 3).set_axis(["c", "other", "more"], axis=1)
    found = learn_structure(frame.assign(f=1.8 * frame["c"] + 32), method=method)
    assert {"c", "f"} in map(set, found.arcs)
    assert len(found.arcs) == (3 if method == "chow-liu" else 1)


@pytest.mark.parametrize("method", registry.names("search"))
def test_weights_that_total_one_are_shares(method):
    iris = bnlab.load_dataset("iris")
    shares = learn_structure(iris, method=method, sample_weight=np.full(150, 1 / 150))
    assert cpdag(shares) == cpdag(learn_structure(iris, method=method))


def test_weights_too_small_to_learn_from_are_said():
    with pytest.warns(BnlabWarning, match="only 2 rows"):
        learn_structure(noisy_or(), sample_weight=np.full(400, 0.005))


@pytest.mark.parametrize("names", [[0, 1, 2], [("w", 0), ("w", 1), ("w", 2)], [2.5, "y", True]])
def test_names_of_any_type(names):
    x, y, z = names
    frame = noisy_or().set_axis(pd.Index(names, dtype=object, tupleize_cols=False), axis=1)
    dag = learn_structure(frame, required=[(x, y)], forbidden=[(y, z)], start={x: [], y: x})
    assert dag == DAG({y: [x, z]}) == DAG.from_arcs([(x, y), (z, y)], map(str, names))
    assert y in dag and dag.children(x) == (str(y),)
    assert bnlab.markov_blanket(dag, x) == (str(y), str(z))
    assert bnlab.d_separated(dag, x, z) and not bnlab.d_separated(dag, [x], z, given=y)
    with pytest.raises(BnlabError, match="same as text"):
        DAG({0: [], "0": []})

import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnlab import DAG, BnlabError, BnlabWarning, load_dataset, read_table, score_structure
from bnlab.learning.encoding import encode_table
from bnlab.learning.scorer import Scorer
from bnlab.learning.scores import make_score
from bnlab.network.fitting.schema import ColumnOptions
from bnlab.statistics import extensions
from tests.learning.oracles import NETWORK, TRUTH, family_score, graph_scorer, tangled_table

SCORES = ["loglik", "aic", "bic", "k2", "bdeu"]


def scorer_of(frame, score, weights=None):
    return Scorer(encode_table(frame, ColumnOptions(), None, weights).rows, make_score(score))


def test_scores_match_bnlearn(shared):
    reference = json.loads((shared / "reference/scores.json").read_text())
    frame = read_table(shared / "data/uci/car.arff")
    for key, expected in reference["scores"].items():
        name, _, size = key.partition("_ess_")
        options = {"equivalent_sample_size": float(size)} if size else {}
        found = score_structure(reference["parents"], frame, score=name, **options)
        assert found == pytest.approx(expected, abs=1e-6)


def test_conditional_gaussian_bic_matches_bnlearn():
    parents = {
        "petal_width": ["species"],
        "sepal_width": ["species", "petal_width"],
        "petal_length": ["species", "petal_width"],
        "sepal_length": ["sepal_width", "petal_length", "petal_width"],
    }
    # bnlearn 5.1: score(graph, iris, type = "bic-cg")
    assert score_structure(parents, load_dataset("iris")) == pytest.approx(-283.49090812, abs=1e-6)


@given(st.integers(0, 999), st.sampled_from(SCORES), st.booleans())
def test_every_added_parent_is_scored_as_defined(seed, score, weighted):
    rng = np.random.default_rng(seed)
    frame = tangled_table(seed, 70, rng.choice([1, 2, 3, 5, 9, 70], 5))
    frame["v0"] = frame["v0"].cat.add_categories(["never seen"])
    weights = rng.integers(1, 4, len(frame)) if weighted else np.full(len(frame), seed % 2 + 1)
    scorer, repeated = scorer_of(frame, score, weights), frame.loc[frame.index.repeat(weights)]
    child, *others = rng.permutation(5).tolist()
    parents = tuple(sorted(others[: rng.integers(4)]))
    for added in set(others) - set(parents):
        expected = family_score(repeated, f"v{child}", [f"v{p}" for p in (*parents, added)], score)
        assert scorer.additions(child, parents)[added] == pytest.approx(expected)


@pytest.mark.parametrize("score", ["bic", "bdeu"])
def test_counting_in_batches_changes_nothing(monkeypatch, score):
    frame = tangled_table(0, 300, (3, 4, 2, 90, 5, 300, 3))
    weights = np.arange(300) % 3 + 1
    whole = scorer_of(frame, score, weights).additions(0, (1,))
    monkeypatch.setattr(extensions, "_BATCH_CELLS", 70)
    assert scorer_of(frame, score, weights).additions(0, (1,)) == pytest.approx(whole)


@pytest.mark.parametrize("parents", [(), (0,), (2,), (0, 2, 3)])
def test_numeric_children_are_scored_as_defined(parents):
    frame = tangled_table(1, 400, (2, 3, 1, 1, 1), n_numeric=3)
    weights = np.arange(400) % 2 + 1
    repeated = frame.loc[frame.index.repeat(weights)]
    found = scorer_of(frame.assign(v2=frame["v2"] * 1e-3 + 1e3), "bic", weights)
    for added in {0, 1, 2, 3} - set(parents):
        expected = family_score(repeated, "v4", [f"v{p}" for p in (*parents, added)], "bic")
        assert found.additions(4, parents)[added] == pytest.approx(expected)


@pytest.mark.parametrize("score", SCORES)
def test_a_family_whose_full_table_would_not_fit_in_memory(score):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(4, size=(60, 41))).add_prefix("v").astype("category")
    dag = DAG({"v0": frame.columns[1:]})
    expected = graph_scorer(frame, score)(dag)
    assert score_structure(dag, frame, score=score) == pytest.approx(expected)


def test_exact_fits_have_finite_scores():
    frame = pd.DataFrame({"x": [1.0, 2, 4, 8], "same": 3.0, "group": list("aaab")})
    frame["twice"] = 2 * frame["x"]
    assert math.isfinite(score_structure({"twice": ["x", "same", "group"]}, frame))


def test_the_likelihood_with_holes_is_that_of_the_observed_cells():
    frame = pd.DataFrame({"a": [*"0001", "1", None], "b": [*"0011", None, None]})
    # a is 0 in 3 of 5 rows; b is 0 in 2 of the 3 rows with a = 0, and always 1 with a = 1.
    expected = 3 * math.log(3 / 5) + 2 * math.log(2 / 5) + 2 * math.log(2 / 3) + math.log(1 / 3)
    for dag in {"b": ["a"]}, {"a": ["b"]}:
        assert score_structure(dag, frame, score="loglik") == pytest.approx(expected, abs=1e-3)


def test_a_parent_with_holes_earns_nothing_by_hiding_rows():
    frame = NETWORK.sample(1000, random_state=0)
    frame["noise"] = frame["noise"].mask(np.arange(1000) % 5 > 0)
    worse = DAG.from_arcs([*TRUTH.arcs, ("noise", "e")])
    assert score_structure(TRUTH, frame) > score_structure(worse, frame)
    with pytest.warns(BnlabWarning, match="200 of 1,000 rows"):
        found = score_structure(TRUTH, frame, score="k2")
    assert found == pytest.approx(graph_scorer(frame.dropna(), "k2")(TRUTH))


@pytest.mark.parametrize(
    ("parents", "options", "message"),
    [
        ({"species": []}, {"score": "bicc"}, "Did you mean 'bic'"),
        ({"species": []}, {"score": "bdeu(0)"}, "equivalent sample size"),
        ({"species": []}, {"equivalent_sample_size": 2}, "Only the score 'bdeu'"),
        ({"petal_width": []}, {"score": "k2"}, "numeric: 'petal_width'"),
        ({"specie": []}, {}, "Did you mean 'species'"),
    ],
)
def test_refusals(parents, options, message):
    with pytest.raises(BnlabError, match=message):
        score_structure(parents, load_dataset("iris"), **options)

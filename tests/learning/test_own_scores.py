"""A user's score goes wherever a built-in one goes."""

import numpy as np
import pytest
from scipy.special import xlogy

import bnlab
from bnlab import BnlabError, BnlabWarning, learn_structure, score_structure
from bnlab.learning.scores import Score
from bnlab.registry import register
from tests.learning.oracles import NETWORK, TRUTH, graph_scorer, tangled_table


def bic(counts):
    totals = counts.sum(axis=1)
    fit = xlogy(counts, counts).sum() - xlogy(totals, totals).sum()
    return fit - np.log(counts.sum()) / 2 * len(counts) * (counts.shape[1] - 1)


class Priced(Score):
    def price(self, n_rows):
        return np.log(n_rows) / 2


class Called:
    def __call__(self, counts):
        return bic(counts)


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    bnlab.registry.names("score")
    monkeypatch.setattr(bnlab.registry, "_entries", dict(bnlab.registry._entries))


@pytest.mark.parametrize("method", ["order-search", "hill-climb", "tabu", "exact"])
@pytest.mark.parametrize("score", [bic, Priced(), Priced, Called(), "Mine"])
def test_every_search_takes_it(method, score):
    register("mine", "score")(bic)
    frame = tangled_table(1, 300, (2, 3, 4, 2, 3))
    options = {"method": method, "forbidden": [("v0", "v1")], "required": [("v3", "v2")]}
    found = learn_structure(frame, score=score, **options)
    expected = graph_scorer(frame, "bic")(learn_structure(frame, score="bic", **options))
    assert score_structure(found, frame, score=score) == pytest.approx(expected)


def test_it_is_given_a_row_for_every_configuration():
    frame, seen = NETWORK.sample(20, random_state=0), []
    score_structure(TRUTH, frame, score=lambda counts: seen.append(counts) or 0)
    expected = frame.groupby(["a", "b", "c"], observed=False).size().to_numpy().reshape(6, 2)
    assert seen[2].tolist() == expected.tolist()


def test_holes_resamples_and_classifiers():
    frame = NETWORK.sample(5000, random_state=0)
    assert (
        bnlab.bootstrap_structure(frame, n_resamples=3, score=bic, method="tabu").averaged()
        == TRUTH
    )
    X, y = frame.drop(columns="d")[:500], frame["d"][:500]
    assert bnlab.BAN(criterion=bic).fit(X, y).network_.dag == bnlab.BAN().fit(X, y).network_.dag
    frame["c"] = frame["c"].mask(frame.index % 10 == 0)
    assert learn_structure(frame, score=bic, method="tabu") == TRUTH
    with pytest.warns(BnlabWarning, match="4,500 of 5,000 rows"):
        score_structure(TRUTH, frame, score=bic)


def test_a_price_serves_numeric_columns_too():
    iris = bnlab.load_dataset("iris")
    assert learn_structure(iris, score=Priced()) == learn_structure(iris, score="bic")
    with pytest.raises(BnlabError, match="for categorical columns"):
        learn_structure(iris, score=bic)


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (lambda counts: np.nan, "one finite number, but gave nan for 'a' given no parent"),
        (lambda counts: counts, "one finite number"),
        (3, "A score is a name"),
        ("mine", "--plugin"),
    ],
)
def test_refusals(score, message):
    with pytest.raises(BnlabError, match=message):
        learn_structure(NETWORK.sample(20, random_state=0), score=score)

"""Weights of evidence for many rows, against one explanation at a time."""

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import registry
from bnlab.classifiers.explaining import contributions
from tests.classifiers.tables import dependent_table, mixed_table

pytestmark = pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")

VARIANTS = [
    "nb:smoothing=0",
    "nb:numeric=kernel",
    "nb:missing=category",
    "nb:hidden=2",
    "nb:text_model=bernoulli",
    "nb:costs=p:q=9",
    "tan:smoothing=0",
    "tan:hidden=2",
    "tan:numeric=gaussian",
    "kdb:k=3,numeric=gaussian,class_prior=uniform",
]


def explained(model, row, *classes):
    """By column, so a number's flag for being missing joins it."""
    weights = model.explain(row).weights_of_evidence(*classes).iloc[1:]
    return weights.groupby(lambda name: name.removesuffix(" is missing"), sort=False).sum()


@pytest.mark.parametrize("spec", [*registry.names("classifier"), *VARIANTS])
def test_they_are_the_weights_of_evidence_of_each_rows_explanation(spec):
    model = bnlab.make_classifier(spec)
    if not isinstance(model, bnlab.BayesClassifier):
        pytest.skip("it is not made of networks")
    X, y = mixed_table(120, holes=0.2)
    if spec in ("bn", "ban"):
        X = X.drop(columns="note")
        X.attrs = {}
    model.fit(X, y)
    rows = X.iloc[20:27]
    for classes in (), ("r", "p"):
        found = model.contributions(rows, *classes)
        assert found.index.equals(rows.index)
        for place in range(len(rows)):
            expected = explained(model, rows.iloc[[place]], *classes)
            assert found.iloc[place].to_dict() == pytest.approx(expected.to_dict(), abs=1e-9)


@pytest.mark.parametrize("holes", [0, 0.1])
@pytest.mark.parametrize("spec", ["nb", "kdb", "nb:hidden=3", "tan:numeric=gaussian", "aode"])
def test_in_many_blocks_they_add_up_to_the_move_from_the_prior(spec, holes, monkeypatch):
    monkeypatch.setattr(contributions, "_BLOCK_CELLS", 1500)
    monkeypatch.setattr(contributions, "_FEWEST_ROWS", 1500)
    X, y = mixed_table(20_000, holes)
    X = X.drop(columns="note")
    X.attrs = {}
    model = bnlab.make_classifier(spec).fit(X[:500], y[:500])
    moves = model.predict_log_proba(X) - model.explain({}).log_prior.to_numpy()
    ranked = np.argsort(-model.predict_proba(X), axis=1, kind="stable")[:, :2]
    first, second = np.take_along_axis(moves, ranked, axis=1).T
    assert model.contributions(X).sum(axis=1).to_numpy() == pytest.approx(first - second, abs=1e-9)


def test_a_class_with_parents_a_sparse_table_and_an_absent_column():
    X, y = dependent_table(400, holes=0.1)
    wide = pd.DataFrame({name: np.arange(400) * step % 70 for step, name in enumerate("efg", 1)})
    causes = bnlab.NetworkClassifier({"label": ["a", "d"], "b": ["a", "label"], "c": ["b"]})
    deep = bnlab.NetworkClassifier({"a": ["label", "e", "f", "g"], "b": ["a", "label"]})
    for model, table in (causes, X), (deep, X.join(wide.astype(str))):
        model.fit(table, y)
        for rows in table[:12], table[:12].drop(columns="a"):
            found = model.contributions(rows)
            for place in range(12):
                expected = explained(model, rows.iloc[[place]]).to_dict()
                assert found.iloc[place].to_dict() == pytest.approx(expected, abs=1e-9)


def test_a_row_that_every_class_rules_out_does_not_move():
    table = pd.DataFrame({"a": list("xy"), "b": list("xy"), "c": list("pq")})
    model = bnlab.NaiveBayes(smoothing=0).fit(table, "c")
    with pytest.warns(bnlab.BnlabWarning, match="position 1"):
        found = model.contributions(pd.DataFrame({"a": list("xx"), "b": list("xy")}))
    assert found.to_numpy().tolist() == [[np.inf, np.inf], [0, 0]]


def test_they_are_lazy_for_dask_and_name_a_class_that_is_unknown():
    frame = pytest.importorskip("dask.dataframe")
    X, y = dependent_table(60)
    model = bnlab.TAN().fit(X, y)
    lazy = model.contributions(frame.from_pandas(X, npartitions=3), "q")
    pd.testing.assert_frame_equal(lazy.compute(), model.contributions(X, "q"))
    assert model.contributions(X[:0]).shape == (0, 4)
    with pytest.raises(bnlab.BnlabError, match="'z'"):
        model.contributions(X, "z")

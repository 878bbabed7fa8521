"""The rivals against Weka and against direct arithmetic. test_rules.py has what all models keep."""

import shutil
import subprocess
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from bnlab.classifiers.fitting.naive_terms import NaiveTerms
from bnlab.classifiers.models import aode as a2de
from bnlab.classifiers.models.aode import A2DE, WeightedAODE
from bnlab.classifiers.models.hidden_nb import HiddenNaiveBayes
from bnlab.classifiers.models.joined_nb import JoinedNaiveBayes
from bnlab.classifiers.models.subsumption_aode import SubsumptionAODE
from bnlab.distributions.smoothing import BDeu
from bnlab.errors import BnlabError
from bnlab.formats.saved import load_classifier
from tests.classifiers.tables import dependent_table

WEKA = Path("/usr/share/java/weka.jar")


def implying_table(n_rows, holes=0.0):
    """Beside the usual columns: one that a's state implies, and a copy of b."""
    X, y = dependent_table(n_rows, holes)
    return X.assign(e=X.a.map({"s0": "t", "s1": "t", "s2": "u"}).fillna(X.d), f=X.b), y


def wekas_posteriors(classifier, X, y, folder):
    table = X.assign(label=y)
    header = [f"@attribute {n} {{{','.join(sorted(table[n].dropna().unique()))}}}" for n in table]
    rows = table.to_csv(header=False, index=False, na_rep="?")
    (path := folder / "table.arff").write_text("\n".join(["@relation r", *header, "@data", rows]))
    command = ["java", "-cp", WEKA, "weka.filters.supervised.attribute.AddClassification"]
    command += ["-i", path, "-c", "last", "-distribution"]
    command += ["-W", f"weka.classifiers.bayes.{classifier}"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return np.array([line.split(",")[-3:] for line in output.split("@data")[1].split()], float)


def as_wekas_aode(counts):
    """One pseudo-count for the table of class and super-parent, and one for any other line."""
    counts = counts + 1 / (counts.size if len(counts) <= 3 else counts.shape[1])
    return counts / counts.sum(axis=1, keepdims=True)


@pytest.mark.skipif(not (WEKA.exists() and shutil.which("java")), reason="Weka is not installed")
@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("HNB", HiddenNaiveBayes(smoothing="m-estimate")),
        ("WAODE", WeightedAODE(smoothing=as_wekas_aode)),
        ("AODEsr -C 20", SubsumptionAODE(smoothing=as_wekas_aode, critical=20)),
    ],
)
def test_posteriors_equal_wekas(name, model, tmp_path):
    X, y = implying_table(200)
    expected = wekas_posteriors(name, X, y, tmp_path)
    assert model.fit(X, y).predict_proba(X) == pytest.approx(expected, abs=1e-6)


def chance(table, row, name, parents):
    """The add-one estimate of P(the row's value | its parents' values), for each class."""
    alike = table[(table[parents] == row[parents]).all(axis=1)].dropna(subset=name)
    by_class = [alike[name][alike.label == label] for label in "pqr"]
    return [((v == row[name]).sum() + 1) / (len(v) + table[name].nunique()) for v in by_class]


def prior(y):
    return (y.value_counts().sort_index().to_numpy() + 1) / (len(y) + 3)


def test_a2de_is_the_mean_over_all_pairs_of_parents():
    X, y = dependent_table(80)
    model, table = A2DE(smoothing=1).fit(X, y), X.assign(label=y)
    ranked = WeightedAODE().fit(X, y).network_weights_
    for _, row in X.head(2).iterrows():
        joint = 0
        for a, b in combinations(X.columns[np.argsort(ranked)[::-1]], 2):
            factors = [chance(table, row, name, [a, b]) for name in X.columns.drop([a, b])]
            factors += [prior(y), chance(table, row, a, []), chance(table, row, b, [a])]
            joint += np.prod(factors, axis=0)
        assert model.predict_proba(row.to_frame().T)[0] == pytest.approx(joint / joint.sum())


def test_a2de_learns_a_parity_of_three_and_its_advice_on_size_works(monkeypatch):
    X = pd.DataFrame(np.random.default_rng(0).random((1500, 5)) < 0.5, columns=list("abcde"))
    y = X.a ^ X.b ^ X.c
    assert A2DE().fit(X, y).score(X, y) == 1
    assert len(A2DE().fit(X[["a"]], y).networks_) == 1
    monkeypatch.setattr(a2de, "MAX_TABLES", 20)
    with pytest.raises(BnlabError, match="Set n_super_parents"):
        A2DE().fit(X, y)
    assert len(A2DE(n_super_parents=3).fit(X, y).networks_) == 3


def test_hnb_takes_the_naive_factor_for_a_parent_that_is_missing():
    X, y = dependent_table(80, holes=0.2)
    model, table = HiddenNaiveBayes(smoothing=1).fit(X, y), X.assign(label=y)
    for _, row in X[X.isna().any(axis=1)].head(2).iterrows():
        joint, known = prior(y), row.dropna().index
        for name in known:
            others = X.columns.drop(name)
            factors = [chance(table, row, name, [o] if o in known else []) for o in others]
            joint *= np.average(factors, 0, [model.arc_strengths_[o, name] for o in others])
        assert model.predict_proba(row.to_frame().T)[0] == pytest.approx(joint / joint.sum())


def test_an_implied_value_changes_nothing_even_after_saving(tmp_path):
    X, y = implying_table(400, holes=0.05)
    SubsumptionAODE().fit(X, y).save(tmp_path / "model.json")
    model = load_classifier(tmp_path / "model.json")
    assert {("a", "s0", "e", "t"), ("b", "s1", "f", "s1")} <= set(model.implications_)
    assert ("f", "s1", "b", "s1") not in model.implications_
    rows = X[(X.a == "s0") & (X.b == "s1")]
    without = rows.assign(e=None, f=None)
    assert np.array_equal(model.predict_proba(rows), model.predict_proba(without))
    assert not SubsumptionAODE(critical=400).fit(X, y).implications_


@pytest.mark.parametrize("search", ["backward", "forward"])
def test_a_joined_attribute_is_the_product_of_its_members(search):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, [2, 3, 4, 2], (1500, 4)), columns=list("abcd"))
    y = np.where(rng.random(1500) < 0.9, (X.a + (X.b == 0)) % 2, rng.integers(0, 2, 1500))
    X = X.astype(str)
    model = JoinedNaiveBayes(search, smoothing=BDeu(12)).fit(X, y)
    assert [set(group) for group in model.groups_] == [{"a", "b"}]
    counts = pd.crosstab(X.a + X.b, y) + 1
    expected = counts.div(counts.sum(axis=1), axis=0).loc[X.a + X.b]
    assert model.predict_proba(X) == pytest.approx(expected.to_numpy())
    assert "×" in str(model.summary())


def test_joining_a_wide_table_finds_its_pairs_without_scoring_every_move_at_every_step():
    rng = np.random.default_rng(0)
    y, X = rng.integers(0, 2, 600), pd.DataFrame(rng.integers(0, 2, (600, 40))).add_prefix("x")
    for left, right in ("x3", "x30"), ("x11", "x39"):
        X[right] = X[left] ^ y ^ (rng.random(600) < 0.15)
    with patch.object(NaiveTerms, "brier", autospec=True, side_effect=NaiveTerms.brier) as brier:
        groups = JoinedNaiveBayes().fit(X, y).groups_
    for pair in {"x3", "x30"}, {"x11", "x39"}:
        assert any(pair <= set(group) for group in groups)
    steps = 40 - len(groups)
    assert brier.call_count < sum(width**2 / 2 for width in range(40, 40 - steps, -1)) / 2

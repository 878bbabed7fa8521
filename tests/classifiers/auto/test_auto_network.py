import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification

import bnlab
from bnlab.classifiers.auto.estimator import AutoNetwork, with_informative_missing_only
from bnlab.cli.main import main
from bnlab.data.dataset import Dataset
from bnlab.data.variables import DiscreteVariable


def naive(n_rows, rng):
    y = rng.integers(0, 2, n_rows)
    columns = {
        f"x{n}": pd.Categorical(np.where(rng.random(n_rows) < 0.4, y, rng.integers(0, n, n_rows)))
        for n in range(2, 7)
    }
    return pd.DataFrame(columns), y


def parity(n_rows, rng):
    bits = rng.integers(0, 2, (n_rows, 7))
    return pd.DataFrame(bits).add_prefix("x").astype("category"), bits[:, :3].sum(axis=1) % 2


def chain(n_rows, rng):
    """Each number is the last plus noise, and the class shows only in the differences."""
    y = rng.integers(0, 2, n_rows)
    steps = rng.normal(size=(n_rows, 7)) * np.where(y[:, None], 0.2, 0.5)
    steps[:, 0] = rng.normal(size=n_rows) * 3
    return pd.DataFrame(steps.cumsum(axis=1)).add_prefix("x"), y


@pytest.fixture(scope="module")
def chained():
    X, y = chain(400, np.random.default_rng(0))
    return AutoNetwork().fit(X, y), X


def test_independent_attributes_get_plain_naive_bayes():
    model = AutoNetwork().fit(*naive(600, np.random.default_rng(0)))
    assert model.choice_ == "naive Bayes"
    assert len(model.network_.arcs) == 5


def test_a_hidden_node_follows_an_interaction_that_no_pair_shows():
    rng = np.random.default_rng(0)
    model = AutoNetwork().fit(*parity(400, rng))
    assert "taught by a mixture" in model.choice_
    assert model.score(*parity(40, rng)) == 1
    assert model.network_.query("class").tolist() == pytest.approx([0.5, 0.5], abs=0.1)


def test_a_sparse_gaussian_graph_is_taken_where_it_does_as_well(chained):
    model, _ = chained
    links = {frozenset(arc) for arc in model.network_.arcs if "class" not in arc}
    assert links == {frozenset((f"x{n}", f"x{n + 1}")) for n in range(6)}
    assert model.score(*chain(400, np.random.default_rng(1))) > 0.88


def test_the_network_alone_gives_the_posteriors(chained, tmp_path):
    model, X = chained
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.3)
    model.network_.save(tmp_path / "network.json")
    alone = bnlab.Network.load(tmp_path / "network.json").predict_proba(X, "class")
    assert alone.to_numpy() == pytest.approx(model.predict_proba(X), abs=1e-12)


def test_it_says_what_was_chosen_also_once_loaded(chained, tmp_path, capsys):
    model, X = chained
    model.save(tmp_path / "model.json")
    loaded = bnlab.load_classifier(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.tried_, model.tried_)
    lost_by = model.tried_.loc["naive Bayes", "lost by"]
    assert lost_by > 0.2
    assert main(["show", str(tmp_path / "model.json"), "--tried"]) == 0
    assert f"{lost_by:.4f}"[:-1] in capsys.readouterr().out
    loaded.draw(tmp_path / "model.svg")
    drawn = (tmp_path / "model.svg").read_text()
    for text in str(loaded.summary()), str(loaded.explain(X.iloc[0])), drawn:
        assert "Chosen: a Gaussian tree" in text
        assert "naive Bayes" not in text


def test_the_held_out_score_is_honest_where_there_is_nothing_to_learn():
    rng = np.random.default_rng(0)
    model = AutoNetwork()
    with pytest.warns(bnlab.BnlabWarning, match="learned nothing"):
        model.fit(rng.normal(size=(200, 8)), np.arange(200) % 2)
    assert model.brier_score_ > 0.48


def test_copies_of_rows_do_not_give_the_class_away():
    X, y = make_classification(100, 5, flip_y=0.5, random_state=0)
    once = AutoNetwork().fit(X, y)
    copied = AutoNetwork().fit(np.tile(X, (4, 1))[::-1], np.tile(y, 4)[::-1])
    assert copied.predict_proba(X) == pytest.approx(once.predict_proba(X))


def test_options_hold_for_every_family():
    X, y = chain(120, np.random.default_rng(0))
    options = {"numeric": {"x0": [-1, 1], "x1": "kernel"}, "class_prior": {0: 0.9, 1: 0.1}}
    network = AutoNetwork(**options).fit(X, y).network_
    assert network.variables["x0"].cuts == (-1, 1)
    assert network.distributions["x1"].family.form == "kernel"
    assert network.query("class").tolist() == pytest.approx([0.9, 0.1])


@pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")
@pytest.mark.parametrize("n_rows", [1, 2, 6])
def test_tiny_tables_with_blank_and_constant_columns(n_rows):
    X = pd.DataFrame(
        {
            "size": [1.0, 9, 2, 8, np.nan, 7],
            "huge": [1e99, 0, 0, 0, 0, -1e99],
            "blank": np.nan,
            "same": "a",
            "text": ["", None, "", "", "", "word"],
        }
    )
    model = AutoNetwork(text=["text"]).fit(X[:n_rows], list("pqpqpr")[:n_rows])
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert model.choice_ in str(model.summary())


def test_holes_are_a_state_only_where_they_tell_of_the_class():
    rng = np.random.default_rng(0)
    X, y = naive(400, rng)
    X["x3"] = X["x3"].mask(rng.random(400) < 0.5 * y)
    X["x4"] = X["x4"].mask(np.arange(400) % 4 == 0)
    for missing, expected in {"auto": ["x3"], "category": ["x3", "x4"], "skip": []}.items():
        variables = AutoNetwork(missing=missing).fit(X, y).variables_
        assert [name for name in X if variables[name].missing_is_state] == expected


@pytest.mark.parametrize(("n_classes", "is_weighted"), [(19, False), (2, True)])
def test_holes_at_random_are_found_telling_one_time_in_twenty(n_classes, is_weighted):
    rng = np.random.default_rng(0)
    variables = [DiscreteVariable(f"x{k}", ("a",)).with_missing_state() for k in range(400)]
    variables.append(DiscreteVariable("c", tuple(range(n_classes))))
    codes = np.vstack([rng.random((400, 300)) < 0.1, rng.integers(0, n_classes, 300)])
    weights = rng.exponential(size=300) if is_weighted else np.ones(300)
    rows = with_informative_missing_only(Dataset(variables, codes, weights=weights), "c", weights)
    assert 0.01 < np.mean([variable.missing_is_state for variable in rows.discrete]) <= 0.07

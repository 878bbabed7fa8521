import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.utils.estimator_checks import parametrize_with_checks

from bnlab import DAG, BnlabError, BnlabWarning, LatentClass, Network, load_dataset


def planted(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])
    colour = np.where(rng.random(n_rows) < 0.9, truth, rng.integers(3, size=n_rows))
    frame = pd.DataFrame(
        {
            "x": rng.normal(np.array([0, 5, 5])[truth]),
            "y": 1e9 + 1e3 * rng.normal(np.array([0, 0, 5])[truth]),
            "colour": np.array(["red", "green", "blue"])[colour],
            "noise": rng.choice(["u", "v"], n_rows),
            "constant": 7.0,
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.05), truth


@pytest.fixture(scope="module")
def model():
    return LatentClass(restarts=3).fit(planted(600)[0])


def test_a_planted_mixture_is_recovered(model):
    assert model.n_clusters_ == model.bic_.idxmax() == 3
    assert np.mean(model.labels_ == planted(600)[1]) > 0.98
    assert model.profiles_.loc["x", "mean"].tolist()[:3] == pytest.approx([0, 5, 5], abs=0.3)
    described = str(model.summary()).partition("Profiles")[0]
    assert "colour is blue in 9" in described.partition("Cluster 2")[2]
    assert "noise" not in described and "constant" not in described


def test_its_network_saves_and_draws(model, tmp_path):
    frame = planted(20, seed=1)[0]
    model.save(tmp_path / "m.json")
    loaded = Network.load(tmp_path / "m.json")
    assert loaded.predict_proba(frame, "cluster").to_numpy() == pytest.approx(
        model.predict_proba(frame)
    )
    model.draw(tmp_path / "m.dot")
    assert DAG.load(tmp_path / "m.dot") == loaded.dag


def test_it_reaches_the_likelihood_of_scikit_learn():
    X = load_dataset("iris").iloc[:, :4].to_numpy()
    ours = LatentClass(2, smoothing=0, tol=1e-10).fit(X)
    theirs = GaussianMixture(2, covariance_type="diag", tol=1e-10, reg_covar=0, random_state=0).fit(
        X
    )
    assert ours.score(X) == pytest.approx(theirs.score(X))
    assert ours.bic_[2] == pytest.approx(-theirs.bic(X) / 2)


@pytest.mark.filterwarnings("ignore:The numbers in")
@pytest.mark.parametrize("shape", [(60, 12), (300, 1)])
def test_noise_is_one_cluster(shape):
    X = np.random.default_rng(0).normal(size=shape)
    assert LatentClass(restarts=3).fit(X).n_clusters_ == 1
    assert LatentClass(restarts=3).fit(X.round()).n_clusters_ == 1


def test_a_long_table_is_tried_on_a_part_and_finished_on_all():
    frame, truth = planted(6000)
    frame.loc[:20, "noise"] = [f"rare {k}" for k in range(21)]
    model = LatentClass(3, restarts=2, smoothing=0).fit(frame)
    assert np.mean(model.labels_ == truth) > 0.98
    assert model.log_likelihood_ == pytest.approx(model.score_samples(frame).sum())


@pytest.mark.parametrize("text_model", ["multinomial", "bernoulli"])
def test_texts_are_clustered(text_model):
    rng, topics = np.random.default_rng(0), [["goal", "team", "ball"], ["vote", "law", "tax"]]
    texts = [" ".join(rng.choice([*topics[k % 2], "the"], 8)) for k in range(60)]
    model = LatentClass(2, text="cluster", text_model=text_model, restarts=2)
    assert adjusted_rand_score(model.fit_predict({"cluster": texts}), np.arange(60) % 2) == 1
    assert model.target_ == "cluster_" and "often has" in str(model.summary())


def test_faults_are_named():
    frame = load_dataset("weather")
    with pytest.raises(BnlabError, match="cannot fill 20"):
        LatentClass(20).fit(frame)
    with pytest.raises(BnlabError, match="not fitted"):
        LatentClass().summary()
    with pytest.warns(BnlabWarning, match="whole numbers are in 'vote'"):
        LatentClass(1).fit({"vote": [1, 2] * 30})
    with pytest.warns(BnlabWarning, match="'id' has a different value"):
        LatentClass(1).fit({"id": [f"row {k}" for k in range(30)]})


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([LatentClass(2, restarts=2, max_iter=5)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_a_cluster_often_has_only_words_that_it_used():
    texts = pd.DataFrame(
        {"body": ["win cash"] * 5 + [f"lunch noon note{k % 9}" for k in range(60)]}
    )
    lines = LatentClass(2, text="body").fit(texts).summary().lines
    assert lines[-1] == "  body often has cash, win"

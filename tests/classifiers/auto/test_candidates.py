"""The race judges sums of scores and matrices. Here each is held against a network or a peer."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

import bnlab
from bnlab.classifiers.auto.candidates import Gaussians, Regression, candidates
from bnlab.classifiers.auto.fold import TEMPERATURES, Fold
from bnlab.classifiers.auto.log_linear import Design, conditional_loss
from bnlab.classifiers.auto.race import Race


def table(n_rows):
    rng = np.random.default_rng(0)
    y = rng.choice(3, n_rows, p=[0.6, 0.3, 0.1])
    size = y + rng.normal(size=n_rows)
    kind = np.where(rng.random(n_rows) < 0.5, y, rng.integers(0, 5, n_rows))
    return pd.DataFrame(
        {
            "kind": pd.Categorical(np.where(rng.random(n_rows) < 0.2 * y, np.nan, kind)),
            "size": 1000 + 20 * size,
            "mass": size + rng.normal(size=n_rows),
            "age": rng.normal(size=n_rows) / 100 - y / 200,
            "note": [" ".join(rng.choice(["up", "down", f"word{k}"], 2)) for k in y],
            "y": y,
        }
    )


def fold_of(frame, **options):
    """The first 40 rows are held."""
    folds = []

    class Capture(bnlab.GraphClassifier):
        def graphs(self, training):
            data = training.encoded.weighted(1.0 + np.arange(len(frame)) % 2)
            rows, held = data.take(slice(40, None)), data.take(slice(40))
            folds.append(Fold(training, rows, held, set(frame), 4))
            return [training.augmented()]

    Capture(numeric="gaussian", missing="category", **options).fit(frame, "y")
    return folds[0]


@pytest.mark.parametrize(("text_model", "stride"), [("bernoulli", 1), ("multinomial", 4)])
def test_every_family_that_is_not_taught_is_its_network(text_model, stride):
    frame = table(240)
    fold = fold_of(frame, text=["note"], text_model=text_model)
    tried = list(candidates(fold))
    tried += [other for candidate in tried for other in candidate.variations(fold)]
    by_family = {candidate.family: candidate for candidate in tried if not candidate.is_teacher}
    assert len(by_family) > 10
    for candidate in list(by_family.values())[::stride]:
        fitted = candidate.fit(fold)
        *_, (temperature, posteriors) = zip(
            TEMPERATURES[:3], fitted.held_posteriors(), strict=False
        )
        network = bnlab.Network(fitted.nodes(temperature))
        found = network.predict_proba(frame[:40], "y").to_numpy()
        assert found == pytest.approx(posteriors, abs=1e-4), candidate
        assert network.query("y").to_numpy() == pytest.approx(fold.class_shares, abs=0.05)


@pytest.mark.parametrize("n_subclasses", [1, 3])
def test_gradient_against_finite_differences(n_subclasses):
    frame = table(200)
    frame.loc[::7, "mass"] = np.nan
    fold, rng = fold_of(frame, text=["note"], text_model="bernoulli"), np.random.default_rng(0)
    for design in Design(fold.fine), Design(fold.uncut):
        loss = conditional_loss(design, n_subclasses)
        weights, direction = rng.normal(0, 0.3, (2, len(design.owners) + 1, 3 * n_subclasses))
        difference = loss(weights + direction / 100)[0] - loss(weights - direction / 100)[0]
        assert 50 * difference == pytest.approx((loss(weights)[1] * direction).sum(), rel=0.005)


@pytest.mark.parametrize(
    ("candidate", "peer"),
    [
        (Regression(True, 1, 0.001), LogisticRegression(C=1e4)),
        (Gaussians(1, None, 3, 2), LinearDiscriminantAnalysis()),
    ],
)
def test_linear_families_against_scikit_learn(candidate, peer, monkeypatch):
    monkeypatch.setattr("bnlab.classifiers.auto.mixtures._LEEWAY", 100)  # As the peer has none.
    frame = table(2000)[["size", "mass", "age", "y"]]
    X = frame.drop(columns="y")
    X, repeated = (X - X.mean()) / X.std(), np.repeat(np.arange(40, 2000), [1, 2] * 980)
    expected = peer.fit(X.iloc[repeated], frame["y"][repeated]).predict_proba(X[:40])
    assert candidate.fit(fold_of(frame)).held_posteriors()[0] == pytest.approx(expected, abs=0.01)


@dataclass(frozen=True)
class Scripted:
    """Right about the class, except that each row of ``slips`` gets even odds."""

    complexity: tuple
    slips: tuple

    def fit(self, fold):
        posteriors = np.eye(2)[fold.held.states("y")]
        posteriors[np.isin(fold.held.numbers["row"], self.slips)] = 0.5
        return SimpleNamespace(held_posteriors=lambda: posteriors[None])


@pytest.mark.parametrize(("n_slips", "simple_wins"), [(52, True), (120, False)])
def test_the_simpler_wins_only_if_it_is_level(n_slips, simple_wins):
    fold = fold_of(pd.DataFrame({"row": np.arange(440.0), "y": np.arange(440) // 2 % 2}))
    simple = Scripted((0,), tuple(range(40, 40 + n_slips)))
    rich = Scripted((1,), tuple(range(390, 440)))
    race = Race(fold, fold.weights)
    race.run([rich, simple])
    assert race.winner(race.n_folds) == (simple if simple_wins else rich)
    assert race.score(rich, 5) == pytest.approx(0.5 * 50 / 400)
    if simple_wins:
        assert race.gap(simple, rich, 5).size == pytest.approx(0.5 * 2 / 400)

import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from bnlab.classifiers.ensemble.counting import (
    dependence,
    greedy_class_parents,
    random_cuts,
    relevance,
)
from bnlab.statistics.held_out import Instances


def rows_of(columns, slots, classes):
    codes, n_classes = np.array(columns, np.uint8), int(classes.max()) + 1
    return Instances(codes, np.array(slots), classes, n_classes, np.ones(len(classes)))


def test_information_matches_scikit_learn():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 200)
    a = (y + rng.integers(0, 2, 200)) % 4
    b = (a + rng.integers(0, 2, 200)) % 2
    rows = rows_of([a, b], [6, 3], y)
    nats, n_seen = relevance(rows)
    assert nats / 200 == pytest.approx([mutual_info_score(a, y), mutual_info_score(b, y)])
    assert n_seen.tolist() == [4, 2]
    given_class = sum((y == c).sum() * mutual_info_score(a[y == c], b[y == c]) for c in range(3))
    assert dependence(rows, np.array([[0, 1]])) == pytest.approx([given_class])


def test_cuts_vary_but_find_the_boundary_and_mostly_spare_noise():
    rng = np.random.default_rng(0)
    signal, noise = rng.integers(0, 20, (2, 2000))
    rows, n_bins = rows_of([signal, noise], [21, 21], signal >= 13), np.full(2, 20)
    cuts = np.array([random_cuts(rows, n_bins, rng) for _ in range(40)])
    assert cuts[:, 0, 13].mean() > 0.8
    assert len(np.unique(cuts[:, 0], axis=0)) > 5
    assert 1 <= cuts[:, 1].sum(axis=1).mean() < 2


def test_the_class_gets_the_parents_that_decide_it():
    columns = np.random.default_rng(0).integers(0, 2, (8, 1000))
    rows = rows_of(columns, [3] * 8, columns[1] & (columns[4] | columns[6]))
    offers = np.tile(np.arange(8), (3, 1))
    parents = greedy_class_parents(rows, np.ones(1000), offers, 8, 2.0)
    assert parents[0] == 1
    assert sorted(parents) == [1, 4, 6]

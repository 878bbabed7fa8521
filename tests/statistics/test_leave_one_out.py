import numpy as np

from bnlab.data.table import Table
from bnlab.statistics.held_out import merge_equal_rows


def merged(values, **options):
    table = Table.of(values, **options)
    return merge_equal_rows(table.encoded(table.survey().variables.values()))


def test_weights_equal_repeated_rows_in_any_order():
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=(30, 4)), rng.integers(1, 4, 30)
    weighted, _ = merged(values, weights=weights)
    repeated, _ = merged(rng.permutation(values.repeat(weights, axis=0)))
    assert weighted.n_rows == 30
    assert np.array_equal(weighted.weights, repeated.weights)
    assert np.array_equal(list(weighted.numbers.values()), list(repeated.numbers.values()))


def test_copies_are_left_out_together_and_chance_twins_one_at_a_time():
    rng = np.random.default_rng(0)
    _, own = merged(rng.normal(size=(50, 5)).repeat(3, axis=0))
    assert own.tolist() == [3] * 50
    twins, own = merged(rng.integers(0, 2, (400, 3)))
    assert twins.total_weight == 400
    assert own.tolist() == [1] * 8


def test_weights_that_are_all_large_make_no_twins():
    _, own = merged(np.random.default_rng(0).normal(size=(50, 4)), weights=np.full(50, 1e9))
    assert own.tolist() == [1e9] * 50

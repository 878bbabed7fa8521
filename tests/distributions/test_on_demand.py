from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnlab.data.dataset import Dataset
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.on_demand import class_posteriors, log_likelihoods, summed_log_likelihoods
from bnlab.distributions.smoothing import Backoff, BDeu, MEstimate
from bnlab.network.fitting.counting import fit_families
from bnlab.statistics.families import Family
from bnlab.statistics.held_out import Instances

SMOOTHINGS = [Backoff(3), Backoff(0), 1.0, 0.0, BDeu(4), MEstimate(2, {"x0": {0: 0.9, 1: 0.1}})]


def random_rows(seed, sizes=(2, 3, 4, 3), n_rows=25):
    """Incomplete instances with fractional weights, and their variables. The last is the class."""
    rng = np.random.default_rng(seed)
    variables = [DiscreteVariable(f"x{i}", tuple(range(size))) for i, size in enumerate(sizes)]
    codes = np.array([rng.choice(rng.integers(0, size, 5), n_rows) for size in sizes], np.uint8)
    for column, size in zip(codes[:-1], sizes, strict=False):
        column[rng.random(n_rows) < 0.15] = size
    weights = rng.choice([0.5, 1, 1, 3], n_rows)
    return Instances(codes, np.add(sizes, 1), codes[-1], sizes[-1], weights), variables


def refitted(rows, variables, row, node, parents, smoothing):
    """The ordinary table, fitted with at most one unit of a row's weight taken away."""
    weights = rows.weights.copy()
    weights[row] -= min(weights[row], 1)
    family = Family(variables[node], tuple(variables[parent] for parent in parents), "table")
    data = Dataset(variables, rows.codes, weights=weights)
    return fit_families(data, [family], smoothing)[0].dense()


def before_missing(rows, row, columns):
    holes = [rows.codes[column, row] == rows.slots[column] - 1 for column in columns]
    return columns[: holes.index(True)] if any(holes) else columns


@given(st.integers(0, 10**6), st.sampled_from(SMOOTHINGS), st.sampled_from([3, 250]))
def test_leaving_one_out_equals_refitting_without_the_row(seed, smoothing, width):
    rows, variables = random_rows(seed, (2, width, 4, 3))  # 250 states make the index hash.
    queries = replace(rows, weights=np.minimum(rows.weights, 1))[:6]
    families = np.array([[0, 2, 1], [1, 2, -1]])
    answers = log_likelihoods(rows, queries, families, smoothing, variables)
    for (node, *parents), answer in zip(families.tolist(), answers, strict=True):
        for row, depth in np.ndindex(6, 3):
            expected = np.ones(3)
            if before_missing(rows, row, [node]):
                known = before_missing(rows, row, [p for p in parents[:depth] if p >= 0])
                table = refitted(rows, variables, row, node, [3, *known], smoothing)
                expected = table[:, *rows.codes[[*known, node], row]]
            assert np.exp(answer[depth, row]) == pytest.approx(expected, abs=1e-12)


@given(st.integers(0, 10**6))
def test_the_class_as_a_child_equals_refitting_without_the_row(seed):
    rows, variables = random_rows(seed)
    queries = replace(rows, weights=np.minimum(rows.weights, 1))[:6]
    answer = class_posteriors(rows, queries, np.array([2, 0, 1]), 2.0)
    for row in range(6):
        known = before_missing(rows, row, [2, 0, 1])
        table = refitted(rows, variables, row, 3, known, Backoff(2))
        assert answer[row] == pytest.approx(table[*rows.codes[known, row]])


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_many_rows_look_up_what_few_would_count(smoothing):
    rows, variables = random_rows(0, (2, 3, 4, 250, 3), 5000)
    counted, queries = rows[:60], rows.as_queries(rows.codes)
    families = np.array([[0, -1, -1], [1, 0, -1], [2, 1, 0], [0, 2, 1], [1, 2, -1], [2, 3, 1]])
    expected = sum(log_likelihoods(counted, queries, families, smoothing, variables))
    found = summed_log_likelihoods(counted, queries, families, smoothing, variables)
    np.testing.assert_allclose(found, expected, atol=1e-12)

"""Tests in bulk give what tests one by one do, and so PC gives the textbook's skeleton."""

from itertools import combinations, count

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2, chi2_contingency

from bnlab import BnlabError, independence_test, learn_structure
from bnlab.learning.structure import search_table
from tests.learning.oracles import linear_rows, random_weights, tangled_table

pytestmark = pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")


def table(kind, seed):
    rng, options = np.random.default_rng(seed), {}
    if kind == "numbers":
        return linear_rows(random_weights(6, 2, seed)[0], 150, seed), options
    frame = tangled_table(seed, 150, (2, 3, 40 if kind == "many states" else 4, 2, 3, 5))
    if kind == "missing":
        frame = frame.mask(rng.random(frame.shape) < 0.1)
    if kind == "weights":
        options["sample_weight"] = rng.integers(1, 4, 150)
    if kind == "interventions":
        options["interventions"] = rng.choice(["", "v1", "v2, v3"], 150)
    return frame, options


CASES = [
    *(
        (kind, test)
        for kind in ("states", "many states", "missing", "weights", "interventions")
        for test in ("g2", "chi2", "mi")
    ),
    *(("numbers", test) for test in ("g2", "correlation", "mi")),
]


@pytest.mark.parametrize(("kind", "test"), CASES)
def test_pc_has_the_skeleton_of_a_plain_loop(kind, test):
    frame, options = table(kind, 3)
    problem = search_table(frame, method="pc", test=test, alpha=0.05, **options).problem
    near = {node: set(range(6)) - {node} for node in range(6)}
    for size in count():
        claims = [
            (a, b, *g) for a in near for b in near[a] for g in combinations(near[a] - {b}, size)
        ]
        if not claims:
            break
        for a, b, *given in claims:
            p_value = problem.p_value(a, b, given)
            (found,) = problem.separations(np.array([[a, b, *given]])).values()
            assert (found.p_value > 0.05) == (p_value > 0.05)
            if p_value > 0.05:
                near[a].discard(b)
                near[b].discard(a)
    found = learn_structure(frame, method="pc", test=test, alpha=0.05, **options)
    expected = {frozenset(frame.columns[[a, b]]) for a in near for b in near[a]}
    assert set(map(frozenset, found.arcs)) == expected


def test_mi_is_the_textbook_s_test():
    frame = tangled_table(0, 60, (3, 4, 3))
    tables = [pd.crosstab(rows["v0"], rows["v1"]) for _, rows in frame.groupby("v2")]
    statistic = sum(chi2_contingency(t, False, "log-likelihood").statistic for t in tables)
    found = independence_test(frame, "v0", "v1", "v2", test="mi")
    assert (found.statistic, found.p_value) == pytest.approx((statistic, chi2.sf(statistic, 18)))


@pytest.mark.parametrize("claims", [[[0, 0]], [[0, 9]], [[0, 1, 1]], [0, 1], [[-1, 2]]])
def test_a_wrong_claim_is_refused(claims):
    with pytest.raises(BnlabError, match="distinct nodes"):
        search_table(tangled_table(0)).problem.separations(claims)

import numpy as np
import pandas as pd
import pytest

from bnlab import BnlabError, Network, learn_structure
from bnlab.data.encoding import encode_evidence
from bnlab.learning.structural_em import fill_at_random, fill_from_posterior
from bnlab.network.inference.exact import ExactInference
from tests.brute_force import joint_with_evidence
from tests.learning.oracles import NETWORK, TRUTH


def with_missing(frame, share):
    return frame.mask(np.random.default_rng(0).random(frame.shape) < share)


@pytest.mark.parametrize("method", ["order-search", "exact", "pc"])
def test_the_graph_is_recovered_with_no_complete_row(method):
    frame = with_missing(NETWORK.sample(6000, random_state=0), 0.15)
    frame["noise"] = frame["noise"].mask(frame.notna().all(axis=1))
    assert learn_structure(frame, method=method) == TRUTH


@pytest.mark.parametrize("method", ["hill-climb", "tabu", "pc"])
def test_independent_columns_get_no_arcs_however_many_holes(method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.choice(list("xyz"), (2000, 5)))
    assert learn_structure(with_missing(frame, [0, 0.2, 0.5, 0.8, 0.9]), method=method).arcs == ()


def test_a_table_of_frequencies_with_holes():
    frame = with_missing(NETWORK.sample(6000, random_state=0), 0.15)
    counted = frame.value_counts(dropna=False).reset_index()
    assert learn_structure(counted, sample_weight="count") == TRUTH


def test_missing_as_a_category_can_have_arcs():
    frame = NETWORK.sample(1000, random_state=0)[["a", "noise"]]
    frame["noise"] = frame["noise"].mask((frame["a"] == "0") & (frame.index % 2 == 0))
    assert len(learn_structure(frame, missing="category").arcs) == 1
    assert learn_structure(frame).arcs == ()


@pytest.mark.parametrize("can_sum_out", [True, False])
def test_categories_are_drawn_from_their_joint_posterior(monkeypatch, can_sum_out):
    seen = {"a": "0", "b": "2", "e": "1", "noise": "0"}
    frame = pd.DataFrame([seen | {"c": None, "d": None}] * 8000)
    frame.loc[len(frame)] = "0"
    data, rng = encode_evidence(frame, NETWORK.variables.values()), np.random.default_rng(0)
    log_joint = ExactInference.log_joint

    def too_wide(self, rows, targets, **options):
        if rows.without(targets).has_missing.any():
            raise BnlabError("Too large.")
        return log_joint(self, rows, targets, **options)

    if not can_sum_out:
        monkeypatch.setattr(ExactInference, "log_joint", too_wide)
    filled = fill_at_random(data, rng)
    for _ in range(1 if can_sum_out else 8):
        filled = fill_from_posterior(data, NETWORK.inference.nodes, filled, rng)
    shares = np.bincount(filled.states("c") * 3 + filled.states("d")) / len(frame)
    expected = joint_with_evidence(NETWORK, ["c", "d"], seen).ravel()
    assert shares == pytest.approx(expected / expected.sum(), abs=0.02)


def test_numbers_are_drawn_from_their_joint_posterior():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(5000, 3)).cumsum(axis=1) + 5, columns=list("xyz"))
    network = Network.fit({"x": [], "y": ["x"], "z": ["y"]}, rows)
    frame = pd.DataFrame({"x": np.nan, "y": np.nan, "z": [8.0] * 8000})
    data = encode_evidence(frame, network.variables.values())
    filled = fill_from_posterior(data, network.inference.nodes, data, rng)
    drawn = np.array([filled.numbers["x"], filled.numbers["y"]])
    # A random walk of three steps, tied down at its end.
    assert drawn.mean(axis=1) == pytest.approx([6, 7], abs=0.07)
    assert np.cov(drawn) == pytest.approx(np.array([[2, 1], [1, 2]]) / 3, abs=0.06)

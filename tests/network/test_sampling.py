import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bnlab import DAG, Backoff, BnlabError, BnlabWarning, Network, load_dataset
from bnlab.distributions.tables import SparseTable
from bnlab.network.inference.sampling import sample_in_parts
from tests.brute_force import joint_table, random_network
from tests.network.mixed import NUMERIC, mixed_network


@pytest.mark.parametrize("seed", range(4))
def test_samples_follow_the_joint_table(seed):
    network = random_network(np.random.default_rng(seed), 5, zeros=True)
    frame, joint = network.sample(50_000, random_state=seed), joint_table(network)
    assert [tuple(frame[n].cat.categories) for n in frame] == list(
        map(network.states, network.nodes)
    )
    counts = np.zeros(joint.shape)
    np.add.at(counts, tuple(frame[name].cat.codes for name in frame), 1)
    assert not counts[joint == 0].any()
    assert (np.abs(counts - 50_000 * joint) <= 5 * np.sqrt(50_000 * joint) + 1).all()


def test_numbers_follow_their_mixtures():
    network = mixed_network(np.random.default_rng(0))
    frame = network.sample(5000, random_state=0)
    for name in NUMERIC:
        assert stats.kstest(frame[name], network.query(name).cdf).pvalue > 1e-3
    kernels = Network.fit({"petal_length": ["species"]}, load_dataset("iris"), numeric="kernel")
    drawn = kernels.sample(2000, random_state=0)["petal_length"]
    assert stats.kstest(drawn, kernels.query("petal_length").cdf).pvalue > 1e-3


def test_a_sparse_table_and_many_states():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(300, size=(2000, 2)), columns=["a", "b"])
    frame = frame.assign(c=frame["a"] % 3).astype("category")
    network = Network.fit({"c": ["a", "b"]}, frame, smoothing=Backoff(0))
    assert isinstance(network.distributions["c"], SparseTable)
    drawn = network.sample(3000, random_state=0).astype(int)
    assert drawn["a"].max() == 299 and (drawn["c"] == drawn["a"] % 3).all()


def test_modelled_missingness_comes_out_as_empty_cells():
    frame = pd.DataFrame({"x": [1, 2, None, None], "s": ["u", "v", "v", None]})
    network = Network.fit(DAG({"x": [], "s": []}), frame, missing="category", smoothing=0)
    drawn = network.sample(5000, random_state=0)
    assert drawn.isna().mean().to_dict() == pytest.approx({"x": 0.5, "s": 0.25}, abs=0.03)


def test_text_is_sampled_only_where_the_model_gives_its_length():
    frame = pd.DataFrame({"c": ["p", "q"], "t": ["red green", "blue"]})
    options = {"text": "t", "smoothing": 0}
    drawn = Network.fit({"t": ["c"]}, frame, text_model="bernoulli", **options).sample(9)
    assert drawn["t"].tolist() == [{"p": "green red", "q": "blue"}[c] for c in drawn["c"]]
    with pytest.warns(BnlabWarning, match="'t' is left out"):
        assert list(Network.fit({"t": ["c"]}, frame, **options).sample(2)) == ["c"]


def test_a_seed_fixes_the_rows_however_they_are_delivered():
    network = random_network(np.random.default_rng(0))
    parts = sample_in_parts(network, 40_000, None, 3)
    assert pd.concat(parts, ignore_index=True).equals(network.sample(40_000, random_state=3))
    assert not network.sample(50, random_state=3).equals(network.sample(50, random_state=4))
    assert network.sample(0).shape == (0, 6)


@pytest.mark.parametrize(("n", "seed"), [(-1, 0), (2.5, 0), (10**12, 0), (5, -1), (5, "x")])
def test_bad_sizes_and_seeds_are_refused(n, seed):
    with pytest.raises(BnlabError, match=r"whole number|limit"):
        random_network(np.random.default_rng(0)).sample(n, random_state=seed)


@pytest.mark.parametrize("prior", [1e-3, 1e-6, 1e-12])
def test_likelihood_weighting_finds_a_rare_cause(prior):
    signs = [f"sign {number}" for number in range(5)]
    network = Network.from_tables(
        {sign: ["disease"] for sign in signs},
        {name: ["yes", "no"] for name in ("disease", *signs)},
        {"disease": [prior, 1 - prior]} | {sign: [[0.9, 0.1], [0.01, 0.99]] for sign in signs},
    )
    found = network.likelihood_weighting("disease", dict.fromkeys(signs, "yes"), random_state=0)
    exact = prior * 0.9**5 / (prior * 0.9**5 + (1 - prior) * 0.01**5)
    assert abs(found.posterior["yes"] - exact) < 3 * found.standard_error["yes"] < 1e-3

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bnlab import Backoff, BDeu, BnlabError, BnlabWarning, Network, fit_em, load_dataset
from bnlab.data.dataset import with_empty_columns
from bnlab.data.encoding import encode_evidence
from bnlab.network.fitting import expectation
from tests.brute_force import joint_with_evidence, random_network, random_rows
from tests.network.mixed import mixed_network

pytestmark = pytest.mark.filterwarnings("ignore:EM was still improving")


def with_missing(frame, share, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


@pytest.fixture(params=[0, 10**6], ids=["by beliefs", "by completions"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(expectation, "_FEW_COMPLETIONS", request.param)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([0, 10**6]))
def test_one_step_equals_brute_force(seed, few):
    rng = np.random.default_rng(seed)
    network = random_network(rng, 5)
    frame, weights = random_rows(rng, network, 8), rng.uniform(0.5, 2, 8)
    for name in (name for name in network.nodes if not network.dag.children(name)):
        frame[name] = frame[name].fillna(
            "s0"
        )  # A leaf's missing values may be skipped or shared out.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(expectation, "_FEW_COMPLETIONS", few)
        result = fit_em(network, frame, sample_weight=weights, smoothing=0.5, max_iter=1)
    for name, node in network.distributions.items():
        counts = np.full(node.dense().shape, 0.5)
        for weight, (_, row) in zip(weights, frame.iterrows(), strict=True):
            joint = joint_with_evidence(network, node.family.names, row.dropna().to_dict())
            counts += weight * joint / joint.sum()
        expected = counts / counts.sum(axis=-1, keepdims=True)
        assert result.network.distributions[name].dense() == pytest.approx(expected)
    scores = [weights @ model.log_likelihood(frame) for model in (network, result.network)]
    assert result.log_likelihoods == pytest.approx(scores)


@pytest.mark.parametrize("smoothing", [0.0, 1.0, BDeu(5)])
def test_no_step_lowers_the_objective(smoothing, either_way):
    """Steps are taken bare, since the loop itself would refuse one that fell."""
    frame = with_missing(mixed_network(np.random.default_rng(1)).sample(80, random_state=0), 0.3)
    start = mixed_network(np.random.default_rng(2))
    data = encode_evidence(frame.drop(columns="a"), start.variables.values())
    data, nodes = with_empty_columns(data, [start.variables["a"]]), start.inference.nodes
    scores = []
    for _ in range(12):
        expected = expectation.expect(nodes, data)
        scores.append(expected.log_evidence.sum() + sum(n.log_prior(smoothing) for n in nodes))
        nodes = [n.maximised(expected.statistics[n.name], smoothing).floored(1e-3) for n in nodes]
    assert (np.diff(scores) > 0).all()


def test_a_missing_gaussian_parent_reaches_the_known_maximum():
    """With missing values in x alone, the maximum factors as P(y) P(x | y) (Anderson 1957)."""
    rng = np.random.default_rng(0)
    x = rng.normal(5, 2, 200)
    frame = pd.DataFrame({"x": x, "y": 3 * x + rng.normal(size=200) * 4})
    frame.loc[frame["y"] > 18, "x"] = np.nan
    fitted = fit_em({"y": ["x"]}, frame, tol=1e-13).network
    whole = frame.dropna()
    line = np.polyfit(whole["y"], whole["x"], 1)
    noise = np.var(whole["x"] - np.polyval(line, whole["y"]))
    assert fitted.query("x").mean == pytest.approx(np.polyval(line, frame["y"].mean()), 1e-5)
    assert fitted.query("x").variance == pytest.approx(
        noise + line[0] ** 2 * np.var(frame["y"]), 1e-5
    )


def test_a_complete_table_gives_the_ordinary_fit():
    frame, dag = load_dataset("weather"), {"play": ["outlook", "windy"]}
    result = fit_em(dag, frame, smoothing=1)
    assert result.converged
    pd.testing.assert_frame_equal(
        result.network.table("play"), Network.fit(dag, frame).table("play")
    )


def test_a_hidden_cause_is_recovered():
    dag = {"h": [], **{name: ["h"] for name in "abcd"}}
    tables = {"h": [0.3, 0.7], **dict.fromkeys("abcd", ((0.9, 0.1), (0.2, 0.8)))}
    truth = Network.from_tables(dag, dict.fromkeys(dag, "uv"), tables)
    frame = with_missing(truth.sample(4000, random_state=0).drop(columns="h"), 0.1)
    result = fit_em(dag, frame, hidden={"h": ["one", "other"]}, restarts=3)
    assert result.converged and (np.diff(result.log_likelihoods) >= 0).all()
    assert result.log_likelihoods[-1] >= truth.log_likelihood(frame).sum()
    assert sorted(result.network.query("h")) == pytest.approx([0.3, 0.7], abs=0.03)
    again = fit_em(dag, frame[::-1], hidden={"h": 2}, restarts=3)
    assert again.log_likelihoods.tolist() == result.log_likelihoods.tolist()


def test_stopping_early_is_said():
    with pytest.warns(BnlabWarning, match="Raise max_iter"):
        result = fit_em(
            {"play": ["h"], "windy": ["h"]}, load_dataset("weather"), hidden={"h": 2}, max_iter=1
        )
    assert (result.n_iter, result.converged) == (1, False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "declare it hidden"),
        ({"hidden": {"g": 2}}, "Unknown hidden node"),
        ({"hidden": {"h": 0}}, "number of states"),
        ({"hidden": ["h"]}, "node: value"),
        ({"hidden": {"h": 2}, "smoothing": Backoff()}, "Back-off"),
        ({"hidden": {"h": 2}, "numeric": "kernel"}, "EM cannot fit 'humidity'"),
        ({"hidden": {"h": 2}, "tol": -1}, "tol"),
        ({"hidden": {"h": 2}, "restarts": 0}, "restarts"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(BnlabError, match=message):
        fit_em({"humidity": ["h"]}, load_dataset("weather-numeric"), **options)


def test_a_start_that_rules_out_a_row_is_refused():
    start = Network.from_tables({"a": []}, {"a": "uv"}, {"a": [1, 0]})
    with pytest.raises(BnlabError, match="position 1"):
        fit_em(start, pd.DataFrame({"a": ["u", "v"]}))

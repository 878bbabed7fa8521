import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from bnlab import BnlabError, BnlabWarning, Network, load_dataset
from tests.brute_force import joint_table, joint_with_evidence, random_network, random_rows
from tests.network.mixed import NUMERIC, components, mixed_network

seeds = st.integers(0, 10**6)


def random_question(seed, n_nodes=7):
    """A network, targets that may be observed, and evidence that may be impossible."""
    rng = np.random.default_rng(seed)
    network = random_network(rng, n_nodes, zeros=seed % 2)
    targets = rng.permutation(network.nodes)[: rng.integers(1, 4)].tolist()
    observed = rng.permutation(network.nodes)[: rng.integers(0, 4)].tolist()
    return network, targets, {name: str(rng.choice(network.states(name))) for name in observed}


@pytest.fixture
def lawn():
    return Network.from_tables(
        {"rain": [], "wet": ["rain"]},
        {"rain": ["yes", "no"], "wet": ["yes", "no"]},
        {"rain": [0.2, 0.8], "wet": [[1, 0], [0.25, 0.75]]},
    )


def grid(size):
    parents = {
        f"{i},{j}": [f"{i - 1},{j}"] * (i > 0) + [f"{i},{j - 1}"] * (j > 0)
        for i, j in itertools.product(range(size), repeat=2)
    }
    tables = {name: [[0.3, 0.7]] * 2 ** len(above) for name, above in parents.items()}
    return Network.from_tables(parents, dict.fromkeys(parents, (0, 1)), tables)


@given(seeds)
def test_posteriors_and_evidence_equal_brute_force(seed):
    network, targets, evidence = random_question(seed)
    joint = joint_with_evidence(network, targets, evidence)
    assert network.probability(evidence) == pytest.approx(joint.sum())
    if not joint.sum():
        for ask in network.marginals, network.most_probable, lambda e: network.query(targets, e):
            with pytest.raises(BnlabError, match="impossible"):
                ask(evidence)
        return
    assert network.query(targets, evidence).to_numpy() == pytest.approx(joint.ravel() / joint.sum())
    marginals = network.marginals(evidence)
    assert tuple(marginals) == network.nodes
    for name, marginal in marginals.items():
        expected = joint_with_evidence(network, [name], evidence) / joint.sum()
        assert marginal.to_numpy() == pytest.approx(expected)


@given(seeds, st.booleans())
def test_most_probable_states_equal_brute_force(seed, marginal):
    network, targets, evidence = random_question(seed)
    if not network.probability(evidence):
        return
    best = network.most_probable(evidence, nodes=targets if marginal else None)
    assert list(best) == (targets if marginal else [n for n in network.nodes if n not in evidence])
    joint = joint_with_evidence(network, list(best), evidence)
    codes = tuple(network.states(name).index(state) for name, state in best.items())
    assert joint[codes] == pytest.approx(joint.max())
    assert best.probability == pytest.approx(joint.max() / joint.sum())


@given(seeds)
def test_likelihood_evidence_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    first, second = network.nodes[:2]
    reports = {name: rng.uniform(0, 3, len(network.states(name))) for name in (first, second)}
    evidence = {n: dict(zip(network.states(n), v, strict=True)) for n, v in reports.items()}
    joint = np.einsum("ab...,a,b->ab...", joint_table(network), *reports.values())
    assert network.probability(evidence) == pytest.approx(joint.sum())
    assert network.most_probable(evidence).probability == pytest.approx(joint.max() / joint.sum())
    for axis, name in enumerate(network.nodes):
        expected = np.einsum(joint, range(6), [axis]) / joint.sum()
        assert network.query(name, evidence).to_numpy() == pytest.approx(expected)
        assert network.marginals(evidence)[name].to_numpy() == pytest.approx(expected)


@given(seeds)
def test_an_intervention_is_the_truncated_factorisation(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    node, target = network.nodes[:2]
    own = network.distributions[node]
    axes = [network.nodes.index(name) for name in own.family.names]
    without = np.einsum(joint_table(network), range(6), 1 / own.dense(), axes, [0, 1])
    answer = network.query(target, do={node: network.states(node)[-1]})
    assert answer.to_numpy() == pytest.approx(without[-1])


@given(seeds)
def test_row_likelihoods_and_imputation_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    frame = random_rows(rng, network, 6).iloc[:, 1:].set_axis(list("uvwxyy"))
    frame = frame.astype("category") if seed % 2 else frame
    filled, log_likelihoods = network.impute(frame), network.log_likelihood(frame)
    assert filled.index.equals(frame.index) and log_likelihoods.index.equals(frame.index)
    for place in range(len(frame)):
        evidence = frame.iloc[place].dropna().to_dict()
        joint = joint_with_evidence(network, list(frame), evidence)
        assert log_likelihoods.iloc[place] == pytest.approx(np.log(joint.sum()))
        codes = tuple(network.states(n).index(s) for n, s in filled.iloc[place].items())
        assert joint[codes] == pytest.approx(joint.max())


@given(seeds)
def test_numeric_nodes_equal_the_multivariate_normal(seed):
    rng = np.random.default_rng(seed)
    network = mixed_network(rng)
    target = int(rng.integers(4))
    row = network.sample(1, random_state=seed)
    evidence = {n: v for n, v in row.iloc[0].items() if n != NUMERIC[target] and rng.random() < 0.5}
    states, weights, means, variances = zip(*components(network, evidence), strict=True)
    assert network.probability(evidence) == pytest.approx(sum(weights))
    weights = np.array(weights) / sum(weights)
    means, deviations = np.array(means)[:, target], np.sqrt(np.array(variances)[:, target])
    mixture = network.query(NUMERIC[target], evidence)
    assert mixture.mean == pytest.approx(weights @ means)
    assert mixture.variance == pytest.approx(weights @ (deviations**2 + means**2) - mixture.mean**2)
    assert mixture.pdf(0.5) == pytest.approx(weights @ norm.pdf(0.5, means, deviations))
    assert mixture.cdf([0.5])[0] == pytest.approx(weights @ norm.cdf(0.5, means, deviations))
    marginals = network.marginals(evidence)
    assert marginals[NUMERIC[target]].mean == pytest.approx(mixture.mean)
    assert marginals["a"]["p"] == pytest.approx(weights @ [s["a"] == "p" for s in states])
    incomplete = row.mask(np.array([[name not in evidence for name in row]]))
    assert network.impute(incomplete)[NUMERIC[target]][0] == pytest.approx(mixture.mean)


def test_setting_a_number_moves_its_descendants_only():
    network = mixed_network(np.random.default_rng(0))
    after, w = network.do({"z": 2}), network.distributions["w"]
    assert after.query("w").mean == pytest.approx(w.intercept[0] + 2 * w.slopes[0, 0])
    assert after.query("y").mean == pytest.approx(network.query("y").mean)
    assert after.sample(3)["z"].tolist() == [2, 2, 2]
    observed = network.query("z", {"z": 2})
    assert (observed.mean, observed.deviation, observed.cdf(2)) == (2, 0, 1)


def test_a_kernel_density_is_a_mixture_too():
    frame = load_dataset("weather-numeric")
    network = Network.fit({"humidity": ["play"]}, frame, numeric="kernel")
    mixture, expected = network.query("humidity", {"play": "no"}), network.table("humidity")
    assert [mixture.mean, mixture.deviation] == pytest.approx(expected.loc["no"].iloc[:2].tolist())
    incomplete = pd.DataFrame({"play": ["no"], "humidity": [np.nan]})
    assert network.impute(incomplete)["humidity"][0] == pytest.approx(mixture.mean)


def test_a_network_of_numbers_alone():
    frame = load_dataset("weather-numeric")
    network = Network.fit({"humidity": ["temperature"]}, frame)
    line = np.polyfit(frame["temperature"], frame["humidity"], 1)
    answer = network.marginals({"temperature": 70})["humidity"]
    assert answer.mean == pytest.approx(np.polyval(line, 70))
    assert network.most_probable().states == pytest.approx(
        {n: network.query(n).mean for n in network.nodes}
    )


def test_a_query_treats_modelled_missingness_as_a_table_does():
    frame = pd.DataFrame(
        {"c": list("ppqqq"), "x": [1, 2, 4, None, None], "s": ["u", None, None, "v", None]}
    )
    network = Network.fit({"x": ["c"], "s": ["c"]}, frame, missing="category")
    for place, expected in enumerate(network.predict_proba(frame, "c").to_numpy()):
        evidence = frame.iloc[place].drop("c")
        assert network.query("c", evidence).to_numpy() == pytest.approx(expected)


def test_an_impossible_row_is_not_imputed(lawn):
    network = Network([*lawn.inference.nodes, *grid(1).inference.nodes])
    frame = pd.DataFrame({"rain": ["yes", "yes"], "wet": ["no", None], "0,0": [None, None]})
    with pytest.warns(BnlabWarning, match="position 0"):
        filled = network.impute(frame)
    assert filled.iloc[1].tolist() == ["yes", "yes", 1]
    assert pd.isna(filled.loc[0, "0,0"])
    assert network.log_likelihood(frame).tolist() == pytest.approx([-np.inf, np.log(0.2)])


def test_the_plan_of_a_chain():
    sizes = {"a": 2, "b": 3, "c": 4, "d": 5}
    parents = {"a": [], "b": ["a"], "c": ["b"], "d": ["c"]}
    tables = {n: np.full([sizes[v] for v in (*parents[n], n)], 1 / sizes[n]) for n in sizes}
    network = Network.from_tables(parents, {n: range(k) for n, k in sizes.items()}, tables)
    plan = network.plan("c")
    assert plan.steps.to_numpy().tolist() == [["a", ("b",), 6], ["b", ("c",), 12]]
    assert (plan.order, plan.cost, plan.largest, plan.fits) == (("a", "b"), 18, 12, True)
    assert network.plan("b", {"a": 0}).order == ()


def test_a_wide_query_is_refused_and_can_be_estimated():
    network = grid(26)
    assert not network.plan("25,25").fits
    with pytest.raises(BnlabError, match=r"GiB.*approximate"):
        network.query("25,25")
    estimate = network.likelihood_weighting("25,25", n=4000, random_state=0)
    assert estimate.posterior[0] == pytest.approx(0.3, abs=0.03)
    assert estimate.effective_sample_size == pytest.approx(4000)


def test_marginals_survive_when_only_the_whole_network_is_too_wide():
    roots = [f"r{k}" for k in range(32)]
    parents = {f"{a}{b}": [a, b] for a, b in itertools.combinations(roots, 2)}
    tables = dict.fromkeys(roots, (0.5, 0.5)) | {n: [[1, 0]] + [[0, 1]] * 3 for n in parents}
    network = Network.from_tables(parents, dict.fromkeys(tables, (0, 1)), tables)
    assert network.marginals()["r0r1"].tolist() == pytest.approx([0.25, 0.75])


def test_likelihood_weighting_is_within_its_standard_errors(lawn):
    estimate = lawn.likelihood_weighting("rain", {"wet": "yes"}, random_state=0)
    assert abs(estimate.posterior["yes"] - 0.5) < 4 * estimate.standard_error["yes"] < 0.01
    # Drawn from the prior, the weights are 1 and 0.25, with mean 0.4 and mean square 0.25.
    assert 0.99 * 64_000 < estimate.effective_sample_size <= 100_000
    network = mixed_network(np.random.default_rng(1))
    evidence = {"z": 0.3, "a": {"p": 3, "q": 1}}
    estimate = network.likelihood_weighting(["b", "a"], evidence, random_state=0)
    gap = (estimate.posterior - network.query(["b", "a"], evidence)).abs()
    assert (gap < 4 * estimate.standard_error).all()
    estimate, exact = (
        network.likelihood_weighting("x", evidence, random_state=0),
        network.query("x", evidence),
    )
    gap = (estimate.posterior - [exact.mean, exact.deviation]).abs()
    assert (gap < 4 * estimate.standard_error).all()
    with pytest.raises(BnlabError, match="None of the"):
        lawn.likelihood_weighting("rain", {"rain": "yes", "wet": "no"})


@pytest.mark.parametrize(
    ("target", "evidence", "message"),
    [
        ("rian", {}, "Did you mean 'rain'"),
        ([], {}, "one or more"),
        (["rain", "RAIN"], {}, "each once"),
        ("rain", {"wet": "damp"}, "state of 'wet'"),
        ("rain", {"wet": ["yes", "damp"]}, "state of 'wet'"),
        ("rain", {"wet": "yes", "WET": "no"}, "twice"),
        ("rain", {"wet": {"yes": 1}}, "lack 'no'"),
        ("rain", {"wet": {"yes": 1, "no": -1}}, "zero or more"),
        ("rain", {"wet": {"yes": 0, "no": 0}}, "impossible"),
        ("rain", ["wet"], "node: value"),
    ],
)
def test_a_bad_question_names_its_fault(lawn, target, evidence, message):
    with pytest.raises(BnlabError, match=message):
        lawn.query(target, evidence)


def test_the_reference_queries(shared):
    reference = json.loads((shared / "reference/queries.json").read_text())
    assert reference
    for name, cases in reference.items():
        network = Network.load(shared / f"data/networks/{name}.bif.gz")
        for case in cases:
            answer = network.query(case["target"], case["evidence"])
            assert answer.to_dict() == pytest.approx(case["posterior"], abs=1e-6)
        answer = network.marginals(case["evidence"])[case["target"]]
        assert answer.to_dict() == pytest.approx(case["posterior"], abs=1e-6)

"""Estimates, against enumeration and exact answers."""

import json
import math

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import Approximate, BnlabError, Network
from bnlab.cli.main import main
from bnlab.network.inference import monte_carlo
from tests.brute_force import joint_with_evidence, random_network
from tests.network.test_wide import some_evidence
from tests.wide_networks import NO_YES, diagnosis, every_kind, findings, grid, sampled_leaves

SAMPLERS = ["importance", "gibbs"]


@pytest.fixture
def split_buckets(monkeypatch):
    """Even a small network's proposal is then inexact."""
    monkeypatch.setattr("bnlab.approximation.importance._MOST_CAP", 4)


def gaps_and_errors(found, right):
    gaps = np.concatenate([np.abs(found[name] - right[name]) for name in right])
    return gaps, np.concatenate([found[name].attrs["standard_error"] for name in right])


@pytest.mark.usefixtures("split_buckets")
@pytest.mark.parametrize("method", SAMPLERS)
def test_two_standard_errors_cover_the_truth_with_every_kind_of_node(method):
    covered = []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        network = every_kind(rng)
        evidence = some_evidence(rng, network, 3)
        total = joint_with_evidence(network, [], evidence)
        right = {n: joint_with_evidence(network, [n], evidence) / total for n in network.nodes}
        budget = Approximate(method, seconds=0.03, random_state=seed)
        gaps, errors = gaps_and_errors(network.marginals(evidence, method=budget), right)
        assert gaps.max() < 0.04
        assert (gaps <= 6 * errors + 1e-12).all()
        covered += list((gaps <= 2 * errors)[gaps > 1e-12])
    assert 0.9 < np.mean(covered) < 0.995


@pytest.mark.parametrize("method", SAMPLERS)
def test_positive_noisy_findings(method):
    network, evidence = diagnosis(np.random.default_rng(0), 40, 30, (4, 15)), findings(8, 10)
    found = network.marginals(evidence, method=Approximate(method, seconds=0.3))
    gaps, errors = gaps_and_errors(found, network.marginals(evidence))
    assert gaps.max() < 0.04
    assert np.mean(gaps <= 2 * errors + 1e-12) > 0.85
    assert found["d0"].attrs["method"] == method


def test_a_chain_crosses_a_long_run_of_copies(monkeypatch):
    """With every chain started wrongly and no leaps, only a block can change all at once."""
    monkeypatch.setattr("bnlab.approximation.gibbs.leap", lambda *_: None)
    monkeypatch.setattr(monte_carlo.Sampler, "starts", lambda _: np.zeros((16, 30), np.int32))
    dag = {f"x{k}": [f"x{k - 1}"] * bool(k) for k in range(30)}
    tables = dict.fromkeys(dag, np.eye(2)) | {"x0": [0.3, 0.7]}
    network = Network.from_tables(
        dag | {"y": ["x29"]},
        dict.fromkeys([*dag, "y"], NO_YES),
        tables | {"y": [[0.8, 0.2], [0.4, 0.6]]},
    )
    found = network.query("x3", {"y": "yes"}, method=Approximate("gibbs", seconds=0.1))
    assert found["yes"] == pytest.approx(0.42 / 0.48, abs=0.02)


@pytest.mark.parametrize("seed", range(10))
def test_loopy_propagation_is_exact_on_a_tree(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, 7, max_parents=1, zeros=True)
    evidence = some_evidence(rng, network, 2)
    total = joint_with_evidence(network, [], evidence)
    for targets in [*([name] for name in network.nodes), ["n0", "n6", "n3"]]:
        found = network.query(targets, evidence, method="loopy")
        assert np.allclose(found, joint_with_evidence(network, targets, evidence).ravel() / total)
    assert found.attrs["standard_error"].isna().all()
    log_joint = network._inference_by("loopy").log_joint(network._case(evidence).data)
    assert log_joint == pytest.approx(math.log(total), abs=1e-7)


def test_loopy_propagation_reaches_the_fixed_point_of_pyagrum(tmp_path):
    gum = pytest.importorskip("pyagrum")
    network = diagnosis(np.random.default_rng(0), 8, 6, (3, 5), (0.1, 0.4))
    network.save(tmp_path / "net.bif")
    theirs = gum.LoopyBeliefPropagation(gum.loadBN(str(tmp_path / "net.bif")))
    theirs.setEpsilon(1e-14)
    theirs.setMinEpsilonRate(0)
    theirs.setEvidence(evidence := findings(3, 1))
    ours, right = network.marginals(evidence, method="loopy"), network.marginals(evidence)
    assert max(np.abs(ours[name] - right[name]).max() for name in ours) > 1e-3
    for name in ours:
        assert np.allclose(ours[name], theirs.posterior(name).toarray(), atol=1e-5)


@pytest.mark.parametrize("method", ["approximate", "loopy", *SAMPLERS])
def test_numbers_soft_evidence_and_interventions(method):
    iris = bnlab.load_dataset("iris")
    dag = {"petal_width": ["species", "sepal_width"], "sepal_width": ["species"]}
    network = Network.fit(dag, iris)
    evidence = {
        "sepal_width": (3, None),
        "species": dict(zip(network.states("species"), [1, 2, 3], strict=True)),
    }
    budget = Approximate(method, seconds=0.05)
    found, right = (network.query("petal_width", evidence, method=m) for m in (budget, "exact"))
    assert found.mean == pytest.approx(right.mean, abs=np.nanmax([3 * found.standard_error, 1e-8]))
    assert not found.standard_error > 0.02
    asked = {"evidence": {"petal_width": 1.6}, "do": {"sepal_width": 3}}
    found, right = (network.marginals(**asked, method=m)["species"] for m in (budget, "exact"))
    assert np.allclose(found, right, atol=0.02)


@pytest.mark.parametrize("method", ["approximate", "loopy", *SAMPLERS])
def test_impossible_evidence_is_named(method):
    asia = Network.load("structures/asia.bif")
    with pytest.raises(bnlab.ImpossibleEvidenceError, match="either=no"):
        asia.query("smoke", {"lung": "yes", "either": "no"}, method=method)


@pytest.mark.filterwarnings("ignore:EM was still")
@pytest.mark.parametrize("method", ["approximate", "loopy", *SAMPLERS])
def test_a_step_of_em(method):
    network = diagnosis(np.random.default_rng(0), 7, 3, (2, 3), (0.2, 0.4))
    rows = network.sample(100, random_state=0).filter(like="f")
    found, right = (
        bnlab.fit_em(network, rows, max_iter=1, method=m)
        for m in (Approximate(method, seconds=0.2), "exact")
    )
    assert np.allclose(found.log_likelihoods, right.log_likelihoods, rtol=0.03)
    for name in network.nodes:
        assert np.allclose(found.network.table(name), right.network.table(name), atol=0.04)


@pytest.mark.parametrize("seed", range(10))
def test_the_search_finds_the_most_probable_states(seed):
    rng = np.random.default_rng(seed)
    network = every_kind(rng)
    evidence, budget = some_evidence(rng, network, 2), Approximate("gibbs", seconds=0.1)
    for nodes in None, ["n1", "n6"]:
        found, right = (
            network.most_probable(evidence, nodes=nodes, method=m) for m in (budget, "exact")
        )
        joint = network.probability(evidence | dict(found)) / network.probability(evidence)
        assert joint == pytest.approx(right.probability, rel=0.1 if nodes else 1e-9)
        assert found.probability == pytest.approx(joint, rel=0.2)


@pytest.fixture(scope="module")
def wide_grid():
    rng = np.random.default_rng(0)
    network = grid(rng, 24)
    return network, sampled_leaves(rng, network, 1000)


def test_a_wide_grid_is_refused_and_then_estimated(wide_grid):
    network, evidence = wide_grid
    for ask in lambda: network.query("x9_9", evidence), lambda: network.most_probable(evidence):
        with pytest.raises(BnlabError, match='method="approximate"'):
            ask()
    first, second = (
        network.query("x9_9", evidence, method=Approximate(m, seconds=0.3))
        for m in ("approximate", "gibbs")
    )
    error = math.hypot(first.attrs["standard_error"]["yes"], second.attrs["standard_error"]["yes"])
    assert abs(first["yes"] - second["yes"]) < 3 * error < 0.15
    best = network.most_probable(evidence, method=Approximate(seconds=0.3))
    likeliest = {n: p.idxmax() for n, p in network.marginals(evidence, method="loopy").items()}
    assert network.log_probability(evidence | dict(best)) > network.log_probability(likeliest)


def test_a_budget_of_error_and_the_seed(monkeypatch):
    asia = Network.load("structures/asia.bif")

    def ask(**budget):
        return asia.query("lung", {"dysp": "yes"}, method=Approximate("gibbs", **budget))

    assert ask(error=0.001).attrs["standard_error"].max() <= 0.001
    with pytest.warns(bnlab.BnlabWarning, match="time ran out"):
        ask(error=1e-6, seconds=0.01)
    first = ask(seconds=0.1)
    monkeypatch.setattr("bnlab.kernels.threads.thread_count", lambda: 1)
    assert first.equals(ask(seconds=0.1))
    assert not first.equals(ask(seconds=0.1, random_state=1))
    assert len(pd.concat([first, ask(seconds=0.05)])) == 4
    assert asia.query("lung", method="approximate").attrs["method"] == "exact"


@pytest.mark.parametrize(
    "budget", [{"seconds": 0}, {"error": "small"}, {"random_state": -1}, {"method": "exact"}]
)
def test_a_wrong_budget_is_refused(budget):
    with pytest.raises(BnlabError, match=r"must be|takes no budget"):
        Network.load("structures/asia.bif").query("lung", method=Approximate(**budget))


def test_diseases_and_the_next_test_are_ranked_by_commands(tmp_path, capsys):
    network, path = (
        diagnosis(np.random.default_rng(0), 60, 60, (20, 30)),
        str(tmp_path / "net.json"),
    )
    network.save(path)

    def run(command, evidence, *more):
        typed = (f"{name}={state}" for name, state in evidence.items())
        status = main([command, path, *typed, *more, "--json"])
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    evidence = findings(5, 10)
    ranking = run("query", evidence, "d*", "--rank", "yes")["ranking"]
    right = pd.Series({f"d{k}": network.query(f"d{k}", evidence)["yes"] for k in range(60)})
    assert [row["node"] for row in ranking[:5]] == list(right.nlargest(5).index)
    nats = run("value-of-information", evidence, right.idxmax(), "--among", "f2*,f50")["nats"]
    assert len(nats) == 11
    assert "add --method approximate" in run("query", findings(45, 0), "d*", "--rank", "yes")
    found = run("query", findings(45, 0), "d*", "--rank", "yes", "--seconds", "0.3")
    assert all(0 < row["standard_error"] < 0.2 for row in found["ranking"])


@pytest.mark.parametrize("method", SAMPLERS)
def test_the_error_of_a_mean_allows_for_a_state_that_was_never_drawn(method):
    tables = {"a": [1 - 1e-7, 1e-7], "g": [[0, 1], [1e8, 1]]}
    network = Network.from_tables({"g": ["a"]}, {"a": NO_YES, "g": None}, tables)
    found = network.query("g", method=Approximate(method, seconds=0.02))
    assert found.mean == 0
    assert 2 * found.standard_error > 10


def test_em_names_the_way_on_and_takes_it():
    network = diagnosis(np.random.default_rng(0), 60, 30, (20, 20))
    rows = pd.DataFrame([findings(1, 1)] * 2)
    with pytest.raises(BnlabError, match='method="approximate"'):
        bnlab.fit_em(network, rows, max_iter=1)
    with pytest.warns(bnlab.BnlabWarning, match="still improving"):
        found = bnlab.fit_em(network, rows, max_iter=1, method=Approximate(seconds=0.1))
    first, second = found.log_likelihoods
    assert first == pytest.approx(2 * network.log_probability(findings(1, 1)), rel=0.1)
    assert second > first


def test_a_budget_must_be_called():
    with pytest.raises(BnlabError, match="Call Approximate"):
        Network.load("structures/asia.bif").query("lung", method=Approximate)

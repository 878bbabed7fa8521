"""Exact answers by the structure of noisy and deterministic nodes."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import bnlab
from bnlab import BnlabError, Network, NoisyOr
from bnlab.network.inference import exact, wide
from tests.brute_force import joint_table, joint_with_evidence
from tests.wide_networks import NO_YES, diagnosis, every_kind, findings


@pytest.fixture(params=["quickscore", "junction tree"])
def as_if_wide(request, monkeypatch):
    monkeypatch.setattr(exact.ExactInference, "is_wide", True)
    if request.param == "junction tree":
        monkeypatch.setattr(wide, "_LEAST_LOG", math.inf)


def some_evidence(rng, network, n):
    row = network.sample(1, random_state=rng).iloc[0]
    return {name: row[name] for name in rng.permutation(network.nodes)[:n].tolist()}


@pytest.mark.usefixtures("as_if_wide")
@pytest.mark.parametrize("seed", range(25))
def test_a_reduced_case_has_the_answers_of_enumeration(seed):
    rng = np.random.default_rng(seed)
    network = every_kind(rng)
    evidence = some_evidence(rng, network, rng.integers(5))
    total = joint_with_evidence(network, [], evidence)
    assert network.probability(evidence) == pytest.approx(total, rel=1e-12)
    for name, found in network.marginals(evidence).items():
        assert np.allclose(found, joint_with_evidence(network, [name], evidence) / total, 0, 1e-12)
    pair = rng.choice(network.nodes, 2, replace=False).tolist()
    right = joint_with_evidence(network, pair, evidence).ravel() / total
    assert np.allclose(network.query(pair, evidence), right, 0, 1e-12)
    best = network.most_probable(evidence)
    joint = joint_with_evidence(network, network.nodes, evidence)
    assert best.probability == pytest.approx(joint.max() / total)
    assert joint_with_evidence(network, [], evidence | dict(best)) == pytest.approx(joint.max())


@pytest.mark.usefixtures("as_if_wide")
def test_evidence_that_is_impossible_or_soft():
    network = diagnosis(np.random.default_rng(0), 4, 3, (3, 3), leak=0)
    off = dict.fromkeys(network.dag.parents("f0"), "no")
    with pytest.raises(bnlab.ImpossibleEvidenceError, match="f0=yes"):
        network.marginals(off | {"f0": "yes"})
    joint = joint_with_evidence(network, ["d1", "f0"], {"f1": "yes"}) @ [0.2, 0.7]
    found = network.query("d1", {"f0": {"no": 0.2, "yes": 0.7}, "f1": "yes"})
    assert np.allclose(found, joint / joint.sum())


def quickscore(network, evidence):
    """Heckerman's sum over subsets, in fractions, which lose nothing when its terms cancel."""
    positive = [name for name, state in evidence.items() if state == "yes" and name[0] == "f"]
    negative = [name for name, state in evidence.items() if state == "no" and name[0] == "f"]
    spared = {f: network.table(f)["no"].map(Fraction).to_dict() for f in (*positive, *negative)}
    total = Fraction(0)
    for chosen in itertools.product([False, True], repeat=len(positive)):
        off = [spared[f] for f in (*itertools.compress(positive, chosen), *negative)]
        term = math.prod(own["(leak)", ""] for own in off) * (-1) ** sum(chosen)
        for name in (name for name in network.nodes if name[0] == "d"):
            absent, present = map(Fraction, network.distributions[name].dense())
            present *= math.prod(own.get((name, "yes"), 1) for own in off)
            term *= present if name in evidence else absent + present
        total += term
    return total


def test_positive_findings_keep_their_digits():
    network = diagnosis(np.random.default_rng(1), 40, 30, (12, 30), (1e-6, 1e-5), leak=2**-30)
    evidence = findings(6, 20)
    total = quickscore(network, evidence)
    assert total < 1e-15  # In floats, the terms would leave nothing of this.
    assert network.probability(evidence) == pytest.approx(float(total), rel=1e-9)
    found = network.marginals(evidence, nodes=["d3", "d7", "f29"])
    for name in "d3", "d7":
        right = quickscore(network, evidence | {name: "yes"}) / total
        assert found[name]["yes"] == pytest.approx(float(right), rel=1e-9)
    right = quickscore(network, evidence | {"f29": "no"}) / total
    assert found["f29"]["no"] == pytest.approx(float(right), rel=1e-9)


@pytest.fixture(scope="module")
def clinic():
    return diagnosis(np.random.default_rng(2), 200, 150)


def test_negative_findings_cost_nothing(clinic):
    evidence = findings(0, 120)
    right = quickscore(clinic, evidence | {"d7": "yes"}) / quickscore(clinic, evidence)
    assert clinic.query("d7", evidence)["yes"] == pytest.approx(float(right), rel=1e-12)
    rows = clinic.sample(3, random_state=0).assign(**evidence)[list(evidence)]
    assert np.allclose(clinic.predict_proba(rows, "d7")["yes"], float(right), 1e-12, 0)
    assert clinic.plan("d7", evidence).fits


def test_negative_findings_in_a_table_of_rows():
    network = diagnosis(np.random.default_rng(3), 8, 5, (3, 6), (0.1, 0.4))
    rows = network.sample(40, random_state=0).filter(like="f")
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2)
    for (_, row), found in zip(
        rows.iterrows(), network.predict_proba(rows, "d2").values, strict=True
    ):
        joint = joint_with_evidence(network, ["d2"], row.dropna().to_dict())
        assert np.allclose(found, joint / joint.sum())


def test_the_value_of_each_candidate_is_that_of_its_pair(clinic):
    evidence = findings(6, 60)
    disease = clinic.dag.parents("f100")[0]
    found = clinic.value_of_information(disease, evidence, candidates=["f100", "f101", "f0"])
    assert {*found.index} == {"f100", "f101"}
    for name, nats in found.items():
        joint = clinic.query([disease, name], evidence).to_numpy().reshape(2, 2)
        right = (joint * np.log(joint / np.outer(joint.sum(1), joint.sum(0)))).sum()
        assert nats == pytest.approx(right, rel=1e-6, abs=1e-13)


def test_too_many_positive_findings_are_refused_with_the_way_on(clinic):
    with pytest.raises(BnlabError, match=r'50 positive noisy findings.*method="approximate"'):
        clinic.query("d7", findings(50, 0))


def one_effect(priors, links, leak=0.01):
    names = [f"d{k}" for k in range(len(priors))]
    tables = {name: [1 - p, p] for name, p in zip(names, priors, strict=True)}
    effect = NoisyOr(dict(zip(names, links, strict=True)), leak=leak, on="yes")
    states = dict.fromkeys([*names, "f"], NO_YES)
    return Network.from_tables({"f": names}, states, tables | {"f": effect})


def test_the_most_probable_of_sixty_causes():
    rng = np.random.default_rng(0)
    priors, links = rng.uniform(0.01, 0.3, 60), rng.uniform(0.1, 0.9, 60)
    network = one_effect(priors, links)
    # A second cause at most halves the prior, and no chance passes 1.
    gains = priors / (1 - priors) * (1 - 0.99 * (1 - links))
    assert np.prod(np.sort(priors / (1 - priors))[-2:]) < gains.max()
    best = network.most_probable({"f": "yes"})
    assert [name for name, state in best.items() if state == "yes"] == [f"d{gains.argmax()}"]
    right = gains.max() * np.prod(1 - priors) / (1 - 0.99 * np.prod(1 - priors * links))
    assert best.probability == pytest.approx(right)


@pytest.mark.parametrize("leak", [0.05, 1e-9])
def test_the_divergence_of_sixty_causes(leak):
    """With equal causes, all that matters is how many are on."""
    truth, model = one_effect([0.02] * 60, [0.3] * 60), one_effect([0.02] * 60, [0.01] * 60, leak)
    on = np.arange(61)
    shares = [math.comb(60, k) * 0.02**k * 0.98 ** (60 - k) for k in on]
    ours, theirs = 0.99 * 0.7**on, (1 - leak) * 0.99**on
    right = shares @ (ours * np.log(ours / theirs) + (1 - ours) * np.log((1 - ours) / (1 - theirs)))
    assert bnlab.kl_divergence(truth, model) == pytest.approx(right, rel=1e-7)
    assert bnlab.kl_divergence(truth, one_effect([0.02] * 60, [0.3] * 60, 0)) == math.inf


@pytest.mark.parametrize("seed", range(10))
def test_the_divergence_of_noisy_nodes_is_that_of_their_tables(seed, monkeypatch):
    monkeypatch.setattr("bnlab.network.analysis.divergence._SMALL_FAMILY", 0)
    truth = every_kind(np.random.default_rng(seed), 6)
    rows = truth.sample(200, random_state=0)
    model = truth.updated(rows, prior_rows=20)
    ours, theirs = joint_table(truth), joint_table(model)
    right = (ours[ours > 0] * np.log(ours[ours > 0] / theirs[ours > 0])).sum()
    assert bnlab.kl_divergence(truth, model) == pytest.approx(right, rel=1e-7, abs=1e-10)


def test_what_a_reduced_case_refuses_is_left_to_elimination():
    network = diagnosis(np.random.default_rng(0), 12, 140, (11, 12), (0.1, 0.3))
    assert network.inference.is_wide
    diseases, evidence = [f"d{k}" for k in range(11)], findings(2, 1)
    joint = network.query(diseases, evidence)
    assert np.allclose(joint.groupby("d3", sort=False).sum(), network.query("d3", evidence))
    assert tuple(network.most_probable(evidence, nodes=diseases).values()) == joint.idxmax()

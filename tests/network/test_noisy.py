"""Noisy-OR, noisy-MAX and deterministic nodes, against their definitions."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bnlab import BnlabError, Deterministic, Network, NoisyMax, NoisyOr, fit_em
from tests.brute_force import joint_table

YES_NO = ["yes", "no"]


def fever_network(gate):
    return Network.from_tables(
        {"fever": ["flu", "cold"]},
        {"fever": YES_NO, "flu": ["no", "yes"], "cold": YES_NO},
        {"flu": [0.7, 0.3], "cold": [0.4, 0.6], "fever": gate},
    )


def random_noisy_max(rng):
    """A network in which the causes depend on each other, and the same one with a full table."""
    states = {
        "a": [*"pq"],
        "b": [*"rst"],
        "c": [*"uvwx"],
        "y": ["mid", "high", "low"],
        "d": [*"01"],
    }
    order = ["low", "mid", "high"]

    def line():
        return dict(zip(order, rng.dirichlet([3, 1, 1]), strict=True))

    causes = {name: {state: line() for state in states[name][1:]} for name in "cab"}
    leak, full = line(), {}
    for given_states in itertools.product(*(states[name] for name in "abc")):
        lines = [causes[n].get(s, {"low": 1}) for n, s in zip("abc", given_states, strict=True)]
        full[given_states] = dict.fromkeys(order, 0.0)
        for outcomes in itertools.product(*(own.items() for own in (*lines, leak))):
            levels, chances = zip(*outcomes, strict=True)
            full[given_states][max(levels, key=order.index)] += np.prod(chances)
    dag = {"y": [*"abc"], "b": ["a"], "d": ["y"]}
    shapes = {"a": (2,), "b": (3, 2), "c": (4,), "d": (2, 3)}
    tables = {
        name: rng.dirichlet(np.full(n, 3), tuple(rest)) for name, (n, *rest) in shapes.items()
    }
    return [
        Network.from_tables(dag, states, tables | {"y": y})
        for y in (NoisyMax(causes, leak, order=order), full)
    ]


def test_a_noisy_or_is_one_less_the_chance_that_every_cause_fails():
    for on in "yes", None, {"flu": "yes"}:
        network = fever_network(NoisyOr({"flu": 0.8, "cold": 0.4}, leak=0.01, on=on))
        both = network.query("fever", {"flu": "yes", "cold": "yes"})
        assert both["no"] == pytest.approx(0.99 * 0.2 * 0.6)
        assert network.query("fever", {"flu": "no", "cold": "no"})["yes"] == pytest.approx(0.01)
    assert network.n_parameters == 2 + 3


@settings(max_examples=8)
@given(st.integers(0, 2**32))
def test_a_noisy_max_answers_as_its_full_table_does(tmp_path_factory, seed):
    noisy, full = random_noisy_max(np.random.default_rng(seed))
    noisy.save(path := tmp_path_factory.mktemp("noisy") / "network.json")
    noisy = Network.load(path)
    assert joint_table(noisy) == pytest.approx(joint_table(full))
    seen = {"d": "1", "c": "w"}
    assert list(noisy.marginals(seen)) == list(full.nodes)
    for name, posterior in noisy.marginals(seen).items():
        assert posterior.to_numpy() == pytest.approx(full.query(name, seen).to_numpy())
    assert noisy.most_probable(seen) == full.most_probable(seen)
    rows = full.sample(20, random_state=0).mask(np.eye(20, 5, dtype=bool))
    assert noisy.log_likelihood(rows).to_numpy() == pytest.approx(full.log_likelihood(rows))
    assert joint_table(noisy.with_table("y", noisy.table("y")[::-1])) == pytest.approx(
        joint_table(full)
    )


def test_a_noisy_max_is_sampled_and_weighted_rightly():
    noisy, full = random_noisy_max(np.random.default_rng(0))
    shares = noisy.sample(40_000, random_state=0)["y"].value_counts(normalize=True)
    assert (shares - full.query("y")).abs().max() < 0.01
    estimate = noisy.likelihood_weighting("c", {"y": "mid"}, n=40_000, random_state=0)
    assert (estimate.posterior - full.query("c", {"y": "mid"})).abs().max() < 0.015


def test_sixty_causes_need_no_table():
    rng, causes = np.random.default_rng(0), [f"c{i}" for i in range(60)]
    priors, links = rng.uniform(0, 0.05, 60), rng.uniform(0.1, 0.9, 60)
    network = Network.from_tables(
        {"y": causes},
        dict.fromkeys([*causes, "y"], YES_NO),
        {c: [p, 1 - p] for c, p in zip(causes, priors, strict=True)}
        | {"y": NoisyOr(dict(zip(causes, links, strict=True)), 0.02, "yes")},
    )
    off = 0.98 * np.prod(1 - priors * links)
    assert network.query("y")["no"] == pytest.approx(off)
    off_given_first = off / (1 - priors[0] * links[0]) * (1 - links[0])
    first = priors[0] * (1 - off_given_first) / (1 - off)
    assert network.marginals({"y": "yes"})["c0"]["yes"] == pytest.approx(first)
    assert (network.sample(50, {"y": "yes"}, random_state=0)["y"] == "yes").all()
    assert len(network.sensitivity("c0", "yes", {"y": "yes"})) == 2 * (60 + 121)
    assert network.without_node("c7").query("y")["no"] == pytest.approx(off)

    rows = network.sample(3000, random_state=0)
    fitted = Network.fit(network.dag, rows, kinds={"y": "noisy-or"})
    learned = fitted.table("y").xs("yes", level="state")["yes"]
    assert np.corrcoef(learned, links)[0, 1] > 0.8


@pytest.mark.parametrize("holes", [0, 0.2])
def test_links_are_learned_from_rows(holes, monkeypatch):
    truth = random_noisy_max(np.random.default_rng(1))[0].with_table("a", [0.5, 0.5])
    rows = truth.sample(200_000, random_state=0)
    rows["y"] = rows["y"].cat.reorder_categories(["high", "mid", "low"])
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < holes)
    if holes:
        monkeypatch.setattr("bnlab.network.fitting.expectation._FEW_COMPLETIONS", 1)
    fitted = fit_em(truth.dag, rows, kinds={"y": "noisy-max"}, tol=1e-5).network
    assert (fitted.table("y") - truth.table("y")).abs().max(axis=None) < 0.06
    assert fitted.log_likelihood(rows).sum() > truth.log_likelihood(rows).sum()


def test_a_deterministic_node_follows_its_rule(tmp_path):
    rule = Deterministic(lambda flu, cold: "yes" if (flu, cold) == ("yes", "no") else "no")
    listed = {pair: rule.outcome(*pair) for pair in itertools.product(YES_NO, YES_NO)}
    for network in fever_network(rule), fever_network(Deterministic(listed)):
        network.save(tmp_path / "rule.json")
        network = Network.load(tmp_path / "rule.json")
        assert network.query("fever")["yes"] == pytest.approx(0.3 * 0.6)
        assert network.distributions["fever"].family.form == "deterministic"
    rows = pd.DataFrame({"flu": ["yes", None], "cold": ["no", "no"], "fever": ["yes", "yes"]})
    assert network.updated(rows, prior_rows=2).query("flu")["yes"] == pytest.approx(2.6 / 4)
    assert network.without_node("cold").query("fever", {"flu": "yes"})["yes"] == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        (NoisyOr({"flu": 0.8}), "disagree about the cause.s. 'cold'"),
        (NoisyOr({"flu": 1.8, "cold": 0.1}), "from 0 to 1; got 1.8"),
        (NoisyOr({"flu": 0.8, "cold": 0.1}, on="hot"), "Unknown state of 'fever'"),
        (NoisyMax({"flu": {}, "cold": {}}, order=["no"]), "once in its order"),
        (Deterministic(lambda flu, cold: "hot"), "Unknown state of 'fever': 'hot'"),
    ],
)
def test_a_wrong_gate_is_refused_by_name(gate, message):
    with pytest.raises(BnlabError, match=message):
        fever_network(gate)

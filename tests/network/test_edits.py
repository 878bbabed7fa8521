"""Edits and updates, against the joint table."""

import networkx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnlab
from bnlab import BnlabError, Network, NoisyOr, fit_em, kl_divergence
from tests.brute_force import joint_table, joint_with_evidence, random_network
from tests.network.mixed import mixed_network
from tests.network.test_noisy import fever_network, random_noisy_max

seeds = given(st.integers(0, 2**32))


@pytest.fixture
def asia():
    return Network.load("structures/asia.bif")


@seeds
def test_a_new_arc_changes_nothing_and_a_removed_one_is_averaged_out(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, zeros=True)
    parent, child = (f"n{i}" for i in sorted(rng.choice(6, 2, replace=False)))
    if (parent, child) not in network.arcs:
        wider = network.with_arc(parent, child)
        assert (parent, child) in wider.arcs
        assert joint_table(wider) == pytest.approx(joint_table(network))
        return
    narrower = network.without_arc(parent, child)
    family = joint_with_evidence(network, [*narrower.dag.parents(child), child], {})
    table = narrower.distributions[child].dense()
    assert table * family.sum(axis=-1, keepdims=True) == pytest.approx(family)
    assert table.sum(axis=-1) == pytest.approx(1)


@settings(max_examples=15)
@seeds
def test_states_can_be_added_reordered_and_renamed(seed):
    network = random_network(np.random.default_rng(seed))
    changed = network.with_states("n1", ["new", *network.states("n1")[::-1]])
    changed = changed.renamed({"n1": "n2", "n2": "n1"}, states={"n1": {"s0": ("first", 0)}})
    names = [{"n1": "n2", "n2": "n1"}.get(name, name) for name in network.nodes]
    table = np.flip(joint_with_evidence(changed, names, {}), axis := network.nodes.index("n1"))
    assert np.delete(table, -1, axis) == pytest.approx(joint_table(network))
    assert changed.states("n2")[-1] == ("first", 0)


def test_tables_rows_and_nodes(asia):
    edited = (
        asia.with_table("smoke", {"no": 0.7, "yes": 0.3})
        .with_table("dysp", {"no": 0.5, "yes": 0.5}, given={"bronc": "no"})
        .with_node("cough", ["dry", "wet", "none"], parents=["bronc"])
        .without_node("asia")
    )
    assert edited.query("smoke")["yes"] == pytest.approx(0.3)
    assert edited.query("dysp", {"bronc": "no"})["yes"] == pytest.approx(0.5)
    assert edited.query("dysp", {"bronc": "yes", "either": "no"})["yes"] == pytest.approx(0.8)
    assert edited.query("cough").tolist() == pytest.approx([1 / 3] * 3)
    assert edited.query("tub")["yes"] == pytest.approx(asia.query("tub")["yes"])
    assert asia.query("smoke")["yes"] == 0.5


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda n: n.with_arc("dysp", "smoke"), "cycle: .*'dysp' -> 'smoke'"),
        (lambda n: n.with_arc("smoke", "lung"), "already has the arc"),
        (lambda n: n.without_arc("lung", "smoke"), "no arc 'lung' -> 'smoke'"),
        (lambda n: n.with_table("lung", [0.5, 0.5]), "table of 'lung' has shape"),
        (lambda n: n.with_table("smoke", [0.5, 0.9]), "table of 'smoke'.*sums to 1.4"),
        (lambda n: n.with_node("lung", ["a"]), "already has a node 'lung'"),
        (lambda n: n.renamed({"lung": "tub"}), "would be named 'tub'"),
        (lambda n: n.annotated("lung", position=(1,)), "two numbers"),
        (lambda n: n.updated(n.sample(5)), "prior_rows=10"),
    ],
)
def test_a_wrong_edit_is_refused_by_name(asia, edit, message):
    with pytest.raises(BnlabError, match=message):
        edit(asia)


def test_gaussians_keep_their_moments_when_a_parent_goes():
    network = mixed_network(np.random.default_rng(0))
    for parent in "b", "x":
        before, after = network.query("y"), network.without_arc(parent, "y").query("y")
        assert after.mean == pytest.approx(before.mean)
    alone = network.without_arc("b", "y").without_arc("x", "y").query("y")
    assert len(alone.components) == 1
    assert network.without_arc("z", "w").query("w").variance == pytest.approx(
        network.query("w").variance
    )
    wider = network.with_arc("x", "w").with_arc("a", "w")
    assert wider.log_probability({"w": 1, "x": 2}) == pytest.approx(
        network.log_probability({"w": 1, "x": 2})
    )
    typed = network.with_node("v", None, {"intercept": 1, "× w": 2, "deviation": 3}, parents="w")
    assert (typed.query("v", {"w": 5}).mean, typed.query("v", {"w": 5}).deviation) == pytest.approx(
        (11, 3)
    )


def test_annotations_follow_edits_and_are_saved(asia, tmp_path):
    noted = asia.annotated("lung", title="Lung cancer", position=(3, 4)).annotated(title="Chest")
    noted = noted.annotated("lung", comment="Rare").renamed({"lung": "cancer"}).do({"smoke": "no"})
    noted.without_node("xray").save(tmp_path / "noted.json")
    loaded = Network.load(tmp_path / "noted.json")
    note = loaded.annotations["cancer"]
    assert (note.title, note.comment, note.position) == ("Lung cancer", "Rare", (3, 4))
    assert loaded.title == "Chest"


def test_an_update_adds_counts_to_the_prior(asia):
    rows = pd.DataFrame({"smoke": ["yes"] * 5, "lung": ["yes"] * 2 + ["no"] * 3})
    table = asia.updated(rows, prior_rows=10).table("lung")
    assert table["yes"].tolist() == pytest.approx([(10 * 0.1 + 2) / 15, 0.01])


@pytest.mark.parametrize("again", [None, 5])
@pytest.mark.parametrize(
    "make", [random_network, mixed_network, lambda rng: random_noisy_max(rng)[0]]
)
def test_two_updates_equal_one(make, again, tmp_path):
    expert = make(np.random.default_rng(0))
    rows = expert.sample(120, random_state=0)
    expert.updated(rows[:50], prior_rows=5).save(tmp_path / "first.json")
    twice = Network.load(tmp_path / "first.json").updated(rows[50:], prior_rows=again)
    once, stubborn = (expert.updated(rows, prior_rows=n) for n in (5, 1e12))
    for name in expert.nodes:
        assert twice.table(name).to_numpy() == pytest.approx(once.table(name).to_numpy(), abs=1e-6)
        assert stubborn.table(name).to_numpy() == pytest.approx(
            expert.table(name).to_numpy(), abs=1e-5
        )
    assert once.log_likelihood(rows).sum() > expert.log_likelihood(rows).sum()


def test_one_row_and_no_prior_leave_a_gaussian_finite():
    expert = Network.from_tables({"x": []}, {"x": None}, {"x": {"mean": 0, "deviation": 2}})
    updated = expert.updated(pd.DataFrame({"x": [3.0]}), prior_rows=0)
    assert updated.query("x").mean == 3
    assert np.isfinite(updated.log_probability({"x": 3}))


def test_a_fitted_network_goes_on_from_its_counts(asia):
    rows = asia.sample(200, random_state=0)
    updated = Network.fit(asia.dag, rows[:80]).updated(rows[80:])
    assert joint_table(updated) == pytest.approx(joint_table(Network.fit(asia.dag, rows)))


def test_an_update_with_holes_is_em_under_the_prior():
    truth = random_network(np.random.default_rng(4))
    rows = truth.sample(200, random_state=0).mask(np.random.default_rng(0).random((200, 6)) < 0.2)
    uniform = truth
    for name in truth.nodes:
        uniform = uniform.with_table(name, None)
    strengths = {name: len(truth.states(name)) for name in truth.nodes}
    reference = fit_em(uniform, rows, smoothing=1, tol=1e-13).network
    assert joint_table(uniform.updated(rows, prior_rows=strengths)) == pytest.approx(
        joint_table(reference), abs=1e-6
    )


def test_rows_can_contradict_an_experts_zero():
    expert = fever_network(NoisyOr({"flu": 0.8, "cold": 0.4}))
    for cold in "no", None:
        rows = pd.DataFrame({"flu": "no", "cold": [cold, "no"], "fever": "yes"})
        leak = expert.updated(rows, prior_rows=8).query("fever", {"flu": "no", "cold": "no"})["yes"]
        assert 0.1 <= leak <= 0.2 + 1e-6


@settings(max_examples=10)
@seeds
def test_the_divergence_is_that_of_the_joint_tables(seed):
    truth = random_network(np.random.default_rng(seed), zeros=True)
    chain = {f"n{i + 1}": [f"n{i}"] for i in range(5)}
    model = Network.fit(chain, truth.sample(30, random_state=0))
    p, q = joint_table(truth), joint_with_evidence(model, truth.nodes, {})
    assert kl_divergence(truth, model) == pytest.approx(p[p > 0] @ np.log(p[p > 0] / q[p > 0]))


def test_reversing_an_arc_keeps_the_joint_distribution():
    rng, done, refused = np.random.default_rng(0), 0, 0
    for _ in range(12):
        network = random_network(rng, zeros=True)
        for parent, child in network.arcs:
            others = networkx.DiGraph([arc for arc in network.arcs if arc != (parent, child)])
            if {parent, child} <= set(others) and networkx.has_path(others, parent, child):
                with pytest.raises(BnlabError, match="cycle"):
                    network.with_arc_reversed(parent, child)
                refused += 1
                continue
            turned = network.with_arc_reversed(parent, child)
            assert (child, parent) in turned.arcs
            assert joint_table(turned) == pytest.approx(joint_table(network), abs=1e-14)
            done += 1
    assert min(done, refused) > 5


def test_reversing_an_arc_of_gaussian_or_noisy_nodes():
    network = mixed_network(np.random.default_rng(1))
    rows = network.sample(30, random_state=0)
    for arc in ("x", "y"), ("y", "z"), ("z", "w"), ("a", "b"):
        turned = network.with_arc_reversed(*arc)
        assert arc[::-1] in turned.arcs
        assert np.allclose(turned.log_likelihood(rows), network.log_likelihood(rows), 0, 1e-10)
    with pytest.raises(BnlabError, match="no closed form"):
        network.with_arc_reversed("a", "x")
    with pytest.raises(BnlabError, match="no arc"):
        network.with_arc_reversed("w", "z")
    noisy = bnlab.Network.from_tables(
        {"fever": ["flu", "cold"]},
        {name: ["yes", "no"] for name in ("fever", "flu", "cold")},
        {"flu": [0.1, 0.9], "cold": [0.3, 0.7], "fever": bnlab.NoisyOr({"flu": 0.8, "cold": 0.4})},
    )
    assert joint_table(noisy.with_arc_reversed("flu", "fever")) == pytest.approx(joint_table(noisy))

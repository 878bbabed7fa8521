import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnlab
from bnlab.distributions.smoothing import Backoff
from bnlab.elimination import engine
from bnlab.errors import BnlabError, BnlabWarning
from bnlab.network.evidence import encode_case
from bnlab.network.network import Network
from bnlab.statistics import families
from tests.brute_force import joint_table, joint_with_evidence, random_network, random_rows

seeds = st.integers(0, 2**32 - 1)


def assert_rows_equal_enumeration(network, frame, target):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BnlabWarning)
        batch = network.predict_proba(frame, target).to_numpy()
    for answer, (_, row) in zip(batch, frame.iterrows(), strict=True):
        evidence = row.dropna().to_dict()
        joint = joint_with_evidence(network, [target], evidence)
        if joint.sum():
            np.testing.assert_allclose(answer, joint / joint.sum(), atol=1e-12)
            np.testing.assert_allclose(network.query(target, evidence), answer, atol=1e-12)
        else:
            np.testing.assert_allclose(answer, joint_with_evidence(network, [target], {}))
            with pytest.raises(BnlabError, match="impossible"):
                network.query(target, evidence)


@given(seeds, st.booleans(), st.integers(0, 7), st.sampled_from([0, 1024]))
def test_batched_and_single_answers_equal_enumeration(seed, zeros, n_absent, stacked_rows):
    rng = np.random.default_rng(seed)
    network = random_network(rng, 9, zeros=zeros)
    target, *others = rng.permutation(network.nodes).tolist()
    frame = random_rows(rng, network, 6)[others[n_absent:]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "_STACKED_ROWS", stacked_rows)
        assert_rows_equal_enumeration(network, frame, target)


@pytest.mark.parametrize("name", ["nb", "tan", "aode", "wanbia"])
def test_one_plan_for_a_batch_answers_as_a_plan_for_each_row(name, monkeypatch):
    rng = np.random.default_rng(0)
    frame = random_rows(rng, random_network(rng, 7), 80, holes=0.2).astype("category")
    frame["number"] = np.where(rng.random(80) < 0.2, np.nan, rng.normal(size=80))
    classes = (frame["n1"].cat.codes + (frame["number"] > 0)) % 3
    model = bnlab.make_classifier(name).fit(frame, classes)
    stacked = model.predict_proba(frame.iloc[:, 1:].assign(**{frame.columns[0]: None}))
    monkeypatch.setattr(engine, "_STACKED_ROWS", 0)
    by_row = model.predict_proba(frame.iloc[:, 1:].assign(**{frame.columns[0]: None}))
    np.testing.assert_allclose(stacked, by_row, atol=1e-12)


@given(seeds, st.sampled_from([0, 0.5, Backoff(2)]))
def test_sparse_tables_answer_as_dense_ones(seed, smoothing):
    rng = np.random.default_rng(seed)
    truth = random_network(rng)
    rows = random_rows(rng, truth, 30, holes=0.1).astype("category")
    parents = list({parent for parent, _ in truth.arcs})
    rows[parents] = rows[parents].ffill().bfill()  # EM has its own tests.
    dense = Network.fit(truth.dag, rows, smoothing=smoothing)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(families, "DENSE_SLOTS", 0)
        sparse = Network.fit(truth.dag, rows, smoothing=smoothing)
    assert all(node.trie for node in sparse.distributions.values())
    np.testing.assert_allclose(joint_table(sparse), joint_table(dense), atol=1e-14)
    target = dense.nodes[0]
    assert_rows_equal_enumeration(sparse, random_rows(rng, dense, 6).drop(columns=target), target)


@given(seeds)
def test_the_backward_pass_gives_every_family_and_the_best_states(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, 7)
    evidence = random_rows(rng, network, 1, holes=0.7).iloc[0].dropna().to_dict()
    inference = network.inference
    prepared, rows = inference.prepare(encode_case(network.variables, evidence))
    beliefs = prepared.beliefs(rows)
    total = joint_with_evidence(network, [], evidence)
    assert np.exp(beliefs.log_evidence[0]) == pytest.approx(total)
    for table, family in zip(inference.tables, reversed(beliefs.families), strict=True):
        expected = joint_with_evidence(network, table.family.names, evidence) / total
        np.testing.assert_allclose(family, expected, atol=1e-12)

    chosen = network.nodes[:3]
    states, log_joint = prepared.best_states(rows, inference.scope(chosen))
    joint = joint_with_evidence(network, chosen, evidence)
    assert joint[tuple(states[0])] == pytest.approx(joint.max())
    assert np.exp(log_joint[0]) == pytest.approx(joint.max())


def test_two_thousand_unlikely_observations_do_not_underflow():
    children = [f"x{i}" for i in range(2000)]
    network = Network.from_tables(
        {"c": [], **{name: ["c"] for name in children}},
        {name: ["a", "b"] for name in ["c", *children]},
        {"c": [0.3, 0.7], **{name: [[1e-5, 1 - 1e-5]] * 2 for name in children}},
    )
    evidence = dict.fromkeys(children, "a")
    np.testing.assert_allclose(network.query("c", evidence), [0.3, 0.7], atol=1e-9)
    batch = network.predict_proba(pd.DataFrame([evidence]), "c")
    np.testing.assert_allclose(batch, [[0.3, 0.7]], atol=1e-9)


def test_a_plan_past_the_memory_limit_is_refused_with_the_alternative():
    roots = [f"r{i}" for i in range(40)]
    pairs = {f"{a}{b}": [a, b] for a in roots for b in roots if a < b}
    network = Network.from_tables(
        {**{root: [] for root in roots}, **pairs},
        {name: [0, 1] for name in [*roots, *pairs]},
        {**{r: [0.5, 0.5] for r in roots}, **{p: [[0.1, 0.9]] * 3 + [[0.6, 0.4]] for p in pairs}},
    )
    evidence = dict.fromkeys(pairs, 1)
    with pytest.raises(BnlabError, match=r"1,099,511,627,776 cells.*approximate"):
        network.query("r0", evidence)
    with pytest.raises(
        BnlabError, match=r"over 'r\d+', .*: observe some of those nodes.*approximate"
    ):
        network.most_probable(evidence)
    with pytest.raises(BnlabError, match=r"ask about fewer of those nodes\.$"):
        network.query(roots)
    advised = evidence | dict.fromkeys(roots[5:], 0)
    assert network.most_probable(advised)["r0"] == 0
    assert network.marginals(advised)["r0"][1] == pytest.approx(network.query("r0", advised)[1])
    assert network.query("r0", {"r0r1": 0})[1] == pytest.approx(0.35 / 0.45)

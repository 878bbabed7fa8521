import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bnlab.elimination import cliques, contraction, junction, propagation
from bnlab.elimination.junction import junction_tree
from bnlab.network.answers import labelled
from bnlab.network.evidence import Case
from bnlab.network.inference.exact import Junctions
from bnlab.network.network import Network
from bnlab.statistics import families
from tests.brute_force import joint_with_evidence, random_network, random_rows

seeds = st.integers(0, 2**32 - 1)

# Small networks, sent down the paths that large ones take.
WAYS = {
    "unmerged": [(junction, "_MERGED_CELLS", 0)],
    "in logarithms": [(propagation, "_LEAST_PLAIN", 2.0)],
    "without the evidence": [(Junctions, "_whole_tree", lambda *_: None)],
    "compiled": [
        (cliques, "COMPILED_TREE_CELLS", 0),
        (cliques, "SMALL_CLIQUE_CELLS", 0),
        (contraction, "_LEAST_BLOCK", 2),
        (contraction, "_MOST_BLOCK", 4),
    ],
}
ways = st.lists(st.sampled_from(sorted(WAYS)), unique=True)


@contextmanager
def going(chosen):
    with pytest.MonkeyPatch.context() as patch:
        for setting in itertools.chain.from_iterable(WAYS[way] for way in chosen):
            patch.setattr(*setting)
        yield


def propagate(network, evidence):
    case = Case.of(network.variables, evidence)
    return network.inference.propagate(case.data, case.soft)


def derivative_by_enumeration(network, name, evidence):
    axis = {node: place for place, node in enumerate(network.nodes)}
    operands = []
    for other, node in network.distributions.items():
        table = np.ones_like(node.dense()) if other == name else node.dense()
        operands += [table, [axis[member] for member in node.family.names]]
    for node, state in evidence.items():
        operands += [np.array(network.states(node)) == state, [axis[node]]]
    return np.einsum(*operands, [axis[n] for n in network.distributions[name].family.names])


@settings(max_examples=80)
@given(seeds, st.booleans(), ways)
def test_every_answer_equals_enumeration_as_the_evidence_changes(seed, zeros, chosen):
    rng = np.random.default_rng(seed)
    network = random_network(rng, 8, zeros=zeros)
    with going(chosen):
        for _, row in random_rows(rng, network, 3, holes=0.75).iterrows():
            evidence = row.dropna().to_dict()
            found, total = propagate(network, evidence), joint_with_evidence(network, [], evidence)
            assert np.exp(found.log_evidence) == pytest.approx(total, rel=1e-12, abs=0)
            if not total:
                continue
            for table, marginal in zip(network.inference.tables, found.marginals(), strict=True):
                family = joint_with_evidence(network, table.family.names, evidence) / total
                slopes = derivative_by_enumeration(network, table.name, evidence) / total
                np.testing.assert_allclose(found.family(table.name), family, atol=1e-12)
                np.testing.assert_allclose(found.derivative(table.name), slopes, rtol=1e-10)
                own = family.reshape(-1, len(marginal)).sum(axis=0)
                np.testing.assert_allclose(marginal, own, atol=1e-12)


@settings(max_examples=20)
@given(seeds, ways)
def test_likelihoods_come_and_go(seed, chosen):
    rng = np.random.default_rng(seed)
    network = random_network(rng, 7)
    first, second, *_ = network.nodes
    report = {state: 1e30 * rng.random() for state in network.states(first)}
    seen = {second: network.states(second)[-1]}
    with going(chosen):
        for evidence in {first: report}, seen, seen | {first: report}, {}:
            expected = network.log_probability(evidence)
            assert propagate(network, evidence).log_evidence == pytest.approx(expected, abs=1e-10)
            for name, marginal in network.marginals(evidence).items():
                np.testing.assert_allclose(marginal, network.query(name, evidence), atol=1e-12)


@settings(max_examples=15)
@given(seeds)
def test_sparse_tables_are_cut_to_the_evidence(seed):
    rng = np.random.default_rng(seed)
    truth = random_network(rng)
    rows = random_rows(rng, truth, 30, holes=0).astype("category")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(families, "DENSE_SLOTS", 0)
        network = Network.fit(truth.dag, rows)
    evidence = rows.iloc[0, :3].to_dict()
    found, total = propagate(network, evidence), joint_with_evidence(network, [], evidence)
    for name, node in network.distributions.items():
        family = joint_with_evidence(network, node.family.names, evidence) / total
        np.testing.assert_allclose(found.family(name), family, atol=1e-12)


@settings(max_examples=20)
@given(seeds, ways)
def test_draws_follow_the_joint_posterior(seed, chosen):
    rng = np.random.default_rng(seed)
    network = random_network(rng, 6, zeros=True)
    evidence = network.sample(1, random_state=seed).iloc[0, :2].to_dict()
    with going(chosen):
        codes = propagate(network, evidence).sample(20_000, rng)
    joint = joint_with_evidence(network, list(network.inference.number), evidence)
    counts = np.bincount(np.ravel_multi_index(codes, joint.shape), minlength=joint.size)
    law = stats.binom(20_000, joint.ravel() / joint.sum())
    assert np.minimum(law.cdf(counts), law.sf(counts - 1)).min() > 1e-7


def test_findings_that_cancel_beyond_the_range_of_floats():
    children = [f"x{i}" for i in range(400)]
    tables = [[1e-5, 1 - 1e-5], [0.5, 0.5]], [[0.5, 0.5], [1e-5, 1 - 1e-5]]
    network = Network.from_tables(
        {"c": [], **{name: ["c"] for name in children}},
        {name: ["a", "b"] for name in ["c", *children]},
        {"c": [0.3, 0.7], **{name: tables[i >= 200] for i, name in enumerate(children)}},
    )
    np.testing.assert_allclose(network.marginals(dict.fromkeys(children, "a"))["c"], [0.3, 0.7])


def test_an_answer_does_not_depend_on_earlier_or_simultaneous_ones():
    def chain():
        names = [f"n{i}" for i in range(30)]
        rng = np.random.default_rng(0)
        parents = {name: names[max(i - 2, 0) : i] for i, name in enumerate(names)}
        tables = {name: rng.dirichlet(np.ones(5), 5 ** len(parents[name])) for name in names}
        return Network.from_tables(parents, dict.fromkeys(names, range(5)), tables)

    def answer(network, evidence):
        return np.concatenate(list(network.marginals(evidence).values()))

    cases = [{f"n{i % 30}": i % 5, "n29": i % 2} for i in range(0, 140, 7)]
    shared = chain()
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(answer, [shared] * len(cases), cases))
    np.testing.assert_array_equal(answers, [answer(chain(), case) for case in cases])


def test_only_the_cliques_that_new_evidence_reaches_are_collected_again(shared, monkeypatch):
    network, steps = Network.load(shared / "data/networks/hepar2.bif.gz"), []
    step = cliques.CliqueTree._step
    monkeypatch.setattr(cliques.CliqueTree, "_step", lambda *a: steps.append(1) or step(*a))
    counts = []
    for evidence in {}, {"fatigue": "present"}, {"fatigue": "present"}:
        network.marginals(evidence)
        counts.append(len(steps) - sum(counts))
    assert counts[0] / 3 > counts[1] > counts[2] == 0


@given(seeds)
def test_the_plan_is_a_junction_tree(seed):
    rng = np.random.default_rng(seed)
    scopes = [tuple(rng.choice(20, rng.integers(1, 4), replace=False).tolist()) for _ in range(18)]
    tree = junction_tree(rng.integers(1, 9, 20).tolist(), scopes)
    for scope, home in zip(scopes, tree.homes, strict=True):
        assert set(scope) <= set(tree.cliques[home])
    summed_out = []
    for number, (clique, parent) in enumerate(zip(tree.cliques, tree.parents, strict=True)):
        shared = tuple(v for v in clique if parent >= 0 and v in tree.cliques[parent])
        assert shared == tree.separators[number] == clique[: len(shared)]
        assert parent == -1 or parent > number
        summed_out += clique[len(shared) :]
    assert sorted(summed_out) == list(range(20))


def test_munin1_is_answered_within_the_limit(shared):
    network = Network.load(shared / "data/large-networks/munin1.bif.gz")
    leaves = [node for node in network.nodes if not network.dag.children(node)]
    evidence = network.sample(1, random_state=0).iloc[0][leaves].to_dict()
    assert network.plan(network.nodes[0], evidence).fits
    few = dict(list(evidence.items())[:3])
    marginals = network.marginals(few)
    for node in network.nodes[::30]:
        np.testing.assert_allclose(marginals[node], network.query(node, few), atol=1e-9)


def test_a_labelled_answer_is_an_ordinary_series():
    variable = random_network(np.random.default_rng(3)).variables["n0"]
    values = np.arange(float(variable.n_states))
    answer, expected = labelled((variable,), values), pd.Series(values, variable.labels, name="n0")
    pd.testing.assert_series_equal(answer, expected)
    pd.testing.assert_frame_equal((answer * 2).to_frame(), (expected * 2).to_frame())
    answer.iloc[0] = 7
    assert json.loads(answer.to_json())["s0"] == 7

"""The page's arithmetic, run in a browser, against the engine's."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import explore
from tests.brute_force import random_network
from tests.diagrams import random_diagram
from tests.hybrid_networks import Mixed, abilities, market
from tests.network.mixed import mixed_network

ASIA = Path(__file__).parents[2] / "structures" / "asia.bif"
EXACT = {"abs": 1e-9, "rel": 0}


@pytest.fixture(scope="module")
def run(browser, tmp_path_factory):
    """Evaluate an expression of ``model`` and ``evidence`` for each of some cases."""
    page, path = browser.new_page(), tmp_path_factory.mktemp("page") / "page.html"
    explore(mixed_network(np.random.default_rng(0)), path=path)
    page.goto(path.as_uri())

    def run(model, cases, expression="answers(model, evidence)"):
        script = f"""async (text) => {{
            const [model, cases] = JSON.parse(text);
            const {{ posteriors }} = await import("bnlab/engine/model.js");
            const {{ moments }} = await import("bnlab/engine/numbers.js");
            const {{ Graph }} = await import("bnlab/engine/graph.js");
            const ask = await import("bnlab/engine/questions.js");
            const finish = (work) => {{
                for (;;) {{ const step = work.next(); if (step.done) return step.value; }}
            }};
            const flat = (p) => (p.shares.length ? p.shares : Object.values(moments(p.components)));
            const answers = (...given) => {{
                const found = posteriors(...given);
                return found && Object.fromEntries([...found].map(([name, p]) => [name, flat(p)]));
            }};
            return JSON.stringify(cases.map((c) => new Map(c)).map((evidence) => {expression}));
        }}"""
        typed = [[(name, str(value)) for name, value in case.items()] for case in cases]
        text = json.dumps([explore(model, include_rows=True)._content["models"][0], typed])
        return json.loads(page.evaluate(script, text))

    return run


def assert_same_marginals(run, network, cases, within=1e-9):
    for case, found in zip(cases, run(network, cases), strict=True):
        if network.log_probability(case) == -np.inf:
            assert found is None
            continue
        for name, right in network.marginals(case).items():
            right = (
                right.tolist() if isinstance(right, pd.Series) else [right.mean, right.deviation]
            )
            assert found[name] == pytest.approx(right, abs=within, rel=0), (name, case)


def some_cases(network, count, share=0.3):
    random, rows = np.random.default_rng(1), network.sample(count, random_state=0)
    kept = [{n: v for n, v in row.items() if random.random() < share} for _, row in rows.iterrows()]
    return [{}, *kept]


def test_random_networks_with_zeros_and_impossible_evidence(run):
    random, impossible = np.random.default_rng(0), 0
    for _ in range(8):
        network = random_network(random, 8, zeros=True)
        cases = [
            {name: random.choice(network.states(name)) for name in network.nodes[:count]}
            for count in range(9)
        ]
        impossible += sum(network.probability(case) == 0 for case in cases)
        assert_same_marginals(run, network, cases)
    assert 0 < impossible < 60


@pytest.mark.parametrize(
    "name",
    "asia sachs child insurance alarm hailfinder hepar2 win95pts andes pigs".split(),  # noqa: SIM905
)
def test_published_networks(run, shared, name):
    network = bnlab.Network.load(shared / f"data/networks/{name}.bif.gz")
    assert_same_marginals(run, network, some_cases(network, 2, 0.15))


def test_gaussian_nodes_with_numeric_parents_and_far_values(run):
    network = mixed_network(np.random.default_rng(3))
    assert_same_marginals(run, network, [*some_cases(network, 12, 0.5), {"x": 300, "w": -200}])


def test_softmax_nodes(run):
    for network in market(), Mixed(0).network, Mixed(1).network.without_arc("x", "s"):
        assert_same_marginals(run, network, some_cases(network, 8, 0.4), 1e-6)
    assert_same_marginals(run, market(), [{"buys": "yes", "harvest": -60}], 1e-6)
    many = abilities(4, 5)
    assert_same_marginals(run, many, [{f"y{k}": "right" for k in range(4)}], 0.005)
    assert "estimates" in explore(many)._content["models"][0]["notes"][0]


def test_a_noisy_or_of_many_causes(run):
    causes = {f"cause {number}": 0.1 + number / 100 for number in range(60)}
    network = bnlab.Network.from_tables(
        {"fever": list(causes)},
        {name: ["yes", "no"] for name in ("fever", *causes)},
        {name: [0.02, 0.98] for name in causes}
        | {"fever": bnlab.NoisyOr(causes, leak=0.01, on="yes")},
    )
    assert_same_marginals(run, network, [{}, {"fever": "yes", "cause 3": "no"}])


@pytest.fixture(scope="module")
def table():
    """Numbers and categories, with missing values in both."""
    iris, random = bnlab.load_dataset("iris"), np.random.default_rng(0)
    X = iris.iloc[:, :3].assign(petal=pd.cut(iris.petal_width, 3, labels=["thin", "mid", "wide"]))
    return X.mask(random.random(X.shape) < 0.15), iris.species


@pytest.mark.parametrize(
    "spec",
    [
        *("nb", "tan", "kdb", "skdb", "aode", "wanbia", "snb", "oner", "majority", "auto"),
        *("jnb", "a2de", "waode", "nb:numeric=kernel", "nb:missing=category"),
        *("tan:missing=category", "tan:numeric=gaussian", "aode:numeric=gaussian"),
        *("oner:class_prior=uniform", "tan:parameters=conditional"),
    ],
)
def test_classifiers(run, table, spec):
    X, y = table[0].iloc[20:], table[1].iloc[20:]
    model, rows = bnlab.make_classifier(spec).fit(X, y), table[0].iloc[::9]
    cases = rows.astype(object).fillna("(missing)").to_dict("records")
    found = [answer["species"] for answer in run(model, cases)]
    assert np.array(found) == pytest.approx(model.predict_proba(rows), **EXACT)


def test_each_findings_part_is_its_weight_of_evidence(run, table):
    model, row = bnlab.TAN().fit(*table), table[0].dropna().iloc[50]
    measure = "ask.logOdds(model, 'species', 'virginica', 'versicolor')"
    (found,) = run(model, [row], f"[...finish(ask.parts(model, evidence, {measure})).byNode]")
    right = model.explain(row).weights_of_evidence("virginica", "versicolor").drop("prior")
    assert dict(found) == pytest.approx(right.to_dict(), **EXACT)


def test_value_of_information(run):
    network, case = bnlab.Network.load(ASIA), {"dysp": "yes"}
    (found,) = run(network, [case], "finish(ask.valueOfInformation(model, evidence, 'lung'))")
    right = network.value_of_information("lung", case).to_dict()
    assert {entry["name"]: entry["nats"] for entry in found} == pytest.approx(right, **EXACT)


def test_open_paths_are_those_of_d_separation(run):
    random = np.random.default_rng(2)
    both_ways = """((graph, seen) => [
        [...graph.reach('n0', seen).nodes],
        model.variables.map((v) => v.name).filter((end) => end !== 'n0' &&
            graph.paths('n0', end, 999).found.some((path) => !graph.judge(path, seen).block)),
    ])(new Graph(model.networks[0]), new Set(evidence.keys()))"""
    for _ in range(6):
        network = random_network(random, 7, 2)
        others = [name for name in network.nodes if name != "n0"]
        cases = [{name: "s0" for name in others if random.random() < 0.3} for _ in range(6)]
        for case, (reached, by_paths) in zip(cases, run(network, cases, both_ways), strict=True):
            free = set(others) - set(case)
            right = {end for end in free if not bnlab.d_separated(network, "n0", end, given=case)}
            assert free & set(reached) == free & set(by_paths) == right


@pytest.mark.parametrize("seed", range(8))
def test_a_diagram_is_solved_again_as_the_evidence_changes(run, seed):
    diagram = random_diagram(np.random.default_rng(seed))
    nodes = [name for name in diagram.dag.topological_order if name not in diagram.utilities]
    cases = [{}, *({name: "s0"} for name in nodes), dict.fromkeys(nodes[:5], "s1")]
    expression = "Object.fromEntries(posteriors(model, evidence) ?? [])"
    for case, found in zip(cases, run(diagram, cases, expression), strict=True):
        try:
            solution = diagram.solve(case)
        except bnlab.BnlabError:
            assert not found
            continue
        means = (np.dot(found[n]["shares"], solution.network.states(n)) for n in diagram.utilities)
        assert sum(means) == pytest.approx(solution.expected_utility)
        for name in solution.decisions:
            options = [
                diagram.solve(case | {name: o}).expected_utility for o in diagram.states(name)
            ]
            assert found[name]["utilities"] == pytest.approx(options)

"""Every registered kind of node, through every question, edit, update and file format.

In each network a → b, both are parents of x, which is of the kind, and b → c. Where the kind can
have a child, x → c too. The reference is the joint table, written out in full.
"""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import trapezoid
from scipy.stats import binom, poisson

import bnlab
from bnlab import BnlabError, Network, registry
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, TextVariable

pytestmark = pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")


class Exponential(bnlab.NumericNode):
    terms = staticmethod(lambda values: [values])
    fit = staticmethod(lambda rows, total: {"scale": total / rows})
    random = staticmethod(lambda rng, scale: rng.exponential(scale))
    mean_and_variance = staticmethod(lambda scale: (scale, scale**2))

    @staticmethod
    def log_density(values, scale):
        return np.where(values >= 0, -values / scale - np.log(scale), -np.inf)


class Poisson(Exponential):
    random = staticmethod(lambda rng, scale: rng.poisson(scale))
    mean_and_variance = staticmethod(lambda scale: (scale, scale))
    log_density = staticmethod(lambda values, scale: poisson.logpmf(values, scale))


class Binomial(bnlab.DiscreteNode):
    @staticmethod
    def fit(counts):
        steps = np.arange(counts.shape[-1])
        return {"p": (counts @ steps + 0.5) / (counts.sum(axis=-1) * steps[-1] + 1)}

    @staticmethod
    def table(shape, p):
        return binom.pmf(np.arange(shape[-1]), shape[-1] - 1, p[..., None])


OWN = {"exponential": Exponential, "poisson": Poisson, "binomial": Binomial}
KINDS = {
    n: kind for n in registry.names("node") if (kind := registry.find("node", n)).is_chance
} | OWN
NEARLY = {"softmax": 0.04}  # It keeps only moments of its rows.
NODES = ["a", "b", "x", "c"]
WORDS = ["red", "green", "blue", "grey", "pink"]


def kinds_of(*types):
    forms = [form for form, kind in KINDS.items() if kind.variable_type in types or not types]
    return pytest.mark.parametrize("form", forms)


@pytest.fixture(autouse=True)
def _own_kinds(forgetting_users_methods):
    for name, kind in OWN.items():
        bnlab.register(name)(kind)


def is_discrete(form):
    return KINDS[form].variable_type is DiscreteVariable


def rows_for(form, n_rows=400, seed=0):
    rng = np.random.default_rng(seed)
    a = rng.integers(2, size=n_rows)
    b = (a + rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])) % 3
    level = np.maximum(a * rng.integers(4, size=n_rows), b * rng.integers(2, size=n_rows))
    level = np.maximum(level, rng.choice(4, n_rows, p=[0.85, 0.05, 0.05, 0.05]))
    level = {"deterministic": a + b, "noisy-or": np.minimum(level, 1)}.get(form, level)
    if is_discrete(form):
        x = [f"x{k}" for k in level]
    elif KINDS[form].variable_type is TextVariable:
        x = [" ".join([WORDS[k], *rng.choice(WORDS, 2)]) for k in level]
    else:
        x = 1.0 * rng.poisson(1 + level) if form == "poisson" else rng.gamma(2 + level)
    c = (b + level + rng.choice(5, n_rows, p=[0.6, 0.1, 0.1, 0.1, 0.1])) % 5
    coded = {"a": a, "b": b, "c": c}
    named = {name: [f"{name}{k}" for k in codes] for name, codes in coded.items()}
    return pd.DataFrame(named | {"x": x})[NODES]


def options(form):
    if KINDS[form].variable_type is TextVariable:
        return {"text": "x", "text_model": form}
    return {"kinds": {"x": form}}


def graph(form):
    return {"a": [], "b": ["a"], "x": ["b", "a"], "c": ["x", "b"] if is_discrete(form) else ["b"]}


def fitted(form, rows=None, **more):
    rows = rows_for(form) if rows is None else rows
    return Network.fit(graph(form), rows, **options(form), **more)


def a_value(form):
    return rows_for(form, 3)["x"][1]


def enumerated(network, value):
    """P(each configuration of the discrete nodes, x = value), from the nodes' own lines."""
    names = [n for n, v in network.variables.items() if isinstance(v, DiscreteVariable)]
    joint = pd.DataFrame(itertools.product(*map(network.states, names)), columns=names)
    joint["p"] = 1.0
    for name in network.nodes:
        parents = list(network.dag.parents(name))
        given = [dict(zip(parents, row, strict=True)) for row in joint[parents].to_numpy()]
        lines = list(itertools.product(*map(network.states, parents)))
        places = [lines.index(tuple(own.values())) for own in given]
        if name in names:
            codes = list(map(network.states(name).index, joint[name]))
            joint["p"] *= network.distributions[name].dense().reshape(len(lines), -1)[places, codes]
        elif value is not None:
            settings = (dict(zip(parents, line, strict=True)) for line in lines)
            joint["p"] *= np.take(
                [network.do(s).probability({name: value}) for s in settings], places
            )
    return joint[joint["x"] == value] if value is not None and "x" in names else joint


def margin(joint, *names):
    return joint.groupby(list(names))["p"].sum() / joint["p"].sum()


def assert_same(found, expected, tolerance=1e-9):
    found, expected = found.to_dict(), expected.to_dict()
    for key in found.keys() | expected.keys():
        assert found.get(key, 0) == pytest.approx(expected.get(key, 0), abs=tolerance), key


def assert_same_tables(one, other, tolerance=1e-9):
    for name in NODES:
        mine, theirs = one.table(name), other.table(name)
        theirs = theirs.loc[mine.index, mine.columns]
        assert mine.to_numpy() == pytest.approx(theirs.to_numpy(), abs=tolerance), name


def assert_answers_as(network, reference, value):
    expected = margin(enumerated(reference, value), "a", "b", "c")
    assert_same(network.query(["a", "b", "c"], {"x": value}), expected)


@kinds_of()
def test_questions_equal_enumeration(form):
    network, value = fitted(form), a_value(form)
    assert network.distributions["x"].family.form == form
    whole, seen = enumerated(network, value), {"x": value, "c": ["c0", "c3"]}
    joint = whole[whole["c"].isin(seen["c"])]
    assert network.probability(seen) == pytest.approx(joint["p"].sum())
    assert_same(network.query(["b", "a"], seen), margin(joint, "b", "a"))
    for name in "abc":
        assert_same(network.marginals(seen)[name], margin(joint, name))
    assert network.most_probable(seen).probability == pytest.approx(margin(joint, *"abc").max())
    assert network.most_probable(seen, nodes="b")["b"] == margin(joint, "b").idxmax()
    assert network.plan("a", seen).fits

    drawn = network.sample(4000, seen, random_state=0)
    assert_same(drawn["b"].value_counts(normalize=True), margin(joint, "b"), 0.03)
    estimate = network.likelihood_weighting("b", seen, n=20_000, random_state=0)
    assert_same(estimate.posterior, margin(joint, "b"), 0.03)

    pairs = margin(joint, "a", "b").unstack().fillna(0).to_numpy()
    ratio = np.where(pairs > 0, pairs, 1) / np.maximum(np.outer(pairs.sum(1), pairs.sum(0)), 1e-99)
    assert network.value_of_information("a", seen)["b"] == pytest.approx(
        (pairs * np.log(ratio)).sum(), abs=1e-9
    )
    alone = network.probability({"x": value}) * network.probability({"c": seen["c"]})
    assert network.conflict(seen) == pytest.approx(np.log(alone / joint["p"].sum()))
    assert_same(network.explain("a", seen).alone.loc["x"], margin(whole, "a"))
    assert "one of c0, c3" in network.draw(evidence=seen).svg

    rows = pd.DataFrame({"x": [value, None], "c": ["c0", "c0"], "b": [None, None]})
    given, prior = whole[whole["c"] == "c0"], enumerated(network, None).query("c == 'c0'")
    assert_same(network.predict_proba(rows, "a").iloc[0], margin(given, "a"))
    assert_same(network.predict_proba(rows, "a").iloc[1], margin(prior, "a"))
    assert np.exp(network.log_likelihood(rows)).tolist() == pytest.approx(
        [given["p"].sum(), prior["p"].sum()]
    )
    assert network.impute(rows)["b"][0] == margin(given, "b").idxmax()


@kinds_of()
def test_sensitivity_is_the_posterior_after_the_edit(form):
    network, seen = fitted(form), {"x": a_value(form)}
    table = network.sensitivity("b", "b1", seen, spread=0.05).query("node == 'a'").iloc[0]
    raised = table["probability"] + 0.05
    line = {state: raised if state == table["state"] else 1 - raised for state in ("a0", "a1")}
    edited = enumerated(network.with_table("a", line), seen["x"])
    assert table["high"] == pytest.approx(margin(edited, "b").get("b1", 0))


@kinds_of(ContinuousVariable)
def test_a_numbers_posterior_agrees_with_its_density(form):
    network = fitted(form)
    grid = np.arange(60.0) if form == "poisson" else np.linspace(-20, 80, 10_001)
    grid = grid[grid >= 0] if form in OWN else grid

    def total(values, where=slice(None)):
        return values[where].sum() if form == "poisson" else trapezoid(values[where], grid[where])

    posterior = network.query("x", {"c": "c1"})
    density, joint = posterior.pdf(grid), enumerated(network, 3.0).query("c == 'c1'")
    assert posterior.pdf(3) == pytest.approx(
        joint["p"].sum() / network.probability({"c": "c1"}), rel=2e-3
    )
    assert total(density) == pytest.approx(1, abs=1e-4)
    assert posterior.mean == pytest.approx(total(grid * density), abs=1e-3)
    assert posterior.cdf(3) == pytest.approx(total(density, grid <= 3 + 1e-9), abs=1e-4)

    prior, whole = network.query("a"), np.maximum(network.query("x").pdf(grid), 1e-300)
    given = [np.maximum(network.query("x", {"a": a}).pdf(grid), 1e-300) for a in prior.index]
    nats = prior @ [total(own * np.log(own / whole)) for own in given]
    assert network.value_of_information("a")["x"] == pytest.approx(nats, abs=1e-4)


@kinds_of(DiscreteVariable, ContinuousVariable)
def test_a_node_that_is_set_keeps_its_type_and_says_nothing_of_its_parents(form, tmp_path):
    network, value = fitted(form), a_value(form)
    network.do({"x": value}).do({"x": value}).save(tmp_path / "set.json")
    done = Network.load(tmp_path / "set.json")
    assert done.variables["x"] == network.variables["x"]
    assert (done.sample(5, random_state=0)["x"] == value).all()
    assert_same(done.query("a", {"x": value}), network.query("a"))
    assert "do(x)" in done.draw(evidence={}).svg


@kinds_of()
def test_edits_that_change_no_answer(form):
    network, value = fitted(form), a_value(form)
    wider = network.with_node("d", ["u", "v", "w"]).with_arc("d", "x")
    reparented = [wider, wider.without_arc("d", "x"), wider.without_node("d")]
    reparented.append(network.with_states("b", ["b0", "new", "b1", "b2"]))
    for same in (
        *reparented,
        network.renamed({"x": "y", "a": "b", "b": "a"}).renamed({"y": "x", "a": "b", "b": "a"}),
        network.renamed(states={"b": {"b0": "z"}}).renamed(states={"b": {"z": "b0"}}),
        network.annotated("x", title="The kind"),
    ):
        # An average of rules is no rule, and a formula says nothing of a parent that it never met.
        may_be_a_table = same in reparented and form in ("deterministic", "binomial")
        assert same.distributions["x"].family.form in (form, may_be_a_table and "table")
        assert_answers_as(same, network, value)
        assert_answers_as(same, same, value)


@kinds_of()
@pytest.mark.parametrize("node", NODES[:3])
def test_another_order_of_states_keeps_the_kind_and_the_counts(form, node, tmp_path):
    network, more = fitted(form), rows_for(form, 100, seed=1)
    if node == "x" and not is_discrete(form):
        with pytest.raises(BnlabError, match="no states"):
            network.with_states("x", [0, 1])
        return
    turned = network.with_states(node, network.states(node)[::-1])
    turned.with_states(node, np.roll(network.states(node), 1).tolist()).save(
        tmp_path / "n.json", include_rows=True
    )
    turned = Network.load(tmp_path / "n.json")
    assert turned.distributions["x"].family.form == form
    assert turned.n_parameters == network.n_parameters
    assert_answers_as(turned, network, a_value(form))
    assert_same_tables(turned.updated(more), network.updated(more), NEARLY.get(form, 1e-5))


@kinds_of(DiscreteVariable)
@pytest.mark.parametrize(("parent", "other"), ["ab", "ba"])
def test_a_parent_that_goes_is_averaged_out(form, parent, other):
    network = fitted(form)
    expected = margin(enumerated(network, None), other, "x")
    assert_same(network.without_arc(parent, "x").query([other, "x"]), expected)


@kinds_of(ContinuousVariable)
def test_a_number_keeps_its_mean_when_a_parent_goes(form):
    network = fitted(form)
    before, after = (n.query("x", {"b": "b1"}) for n in (network, network.without_arc("a", "x")))
    assert after.mean == pytest.approx(before.mean)


@kinds_of(DiscreteVariable)
def test_states_that_come_and_go(form):
    network = fitted(form)
    states, joint = network.states("x"), enumerated(network, None)
    longer = network.with_states("x", ["new", *states])
    assert_same(longer.query(["a", "x", "c"]), margin(joint, "a", "x", "c"))
    assert_same_tables(longer.with_states("x", states), network)
    assert_same(
        network.with_states("b", ["b2", "b0"]).query("x", {"a": "a1", "b": "b2"}),
        margin(joint.query("a == 'a1' and b == 'b2'"), "x"),
    )


@kinds_of()
def test_an_update_equals_one_fit_of_all_the_rows(form, tmp_path):
    first, second = rows_for(form), rows_for(form, 150, seed=1)
    fitted(form, first).save(tmp_path / "first.json", include_rows=True)
    updated = Network.load(tmp_path / "first.json").updated(second[:50]).updated(second[50:])
    assert_same_tables(
        updated, fitted(form, pd.concat([first, second], ignore_index=True)), NEARLY.get(form, 1e-4)
    )


@kinds_of()
def test_rows_with_holes_count_as_their_completions(form):
    """EM's fixed point: to fit the rows is to fit their completions, weighed by the posterior."""
    rows = rows_for(form, 2000)
    incomplete = rows.assign(b=rows["b"].mask((rows["c"] < "c2") & (rows.index % 2 == 0)))
    network = fitted(form, incomplete)
    shares = network.predict_proba(incomplete, "b")
    completed = pd.concat(
        incomplete.assign(
            b=b, w=shares[b].where(incomplete["b"].isna(), incomplete["b"] == b).astype(float)
        )
        for b in network.states("b")
    ).reset_index(drop=True)
    assert_same_tables(network, fitted(form, completed, sample_weight="w"), 0.02)
    updated = network.updated(incomplete)
    assert updated.distributions["x"].family.form == form
    assert_same(updated.query("b"), network.query("b"), 0.02)


@kinds_of()
def test_em_is_remembered_or_refused_by_name(form):
    first, second = rows_for(form), rows_for(form, 150, seed=1)
    try:
        network = bnlab.fit_em(graph(form), first, restarts=1, **options(form)).network
    except BnlabError as error:
        assert f"{form!r} maximises no likelihood" in str(error)
        return
    whole = fitted(form, pd.concat([first, second], ignore_index=True), smoothing=0)
    assert_same_tables(network.updated(second), whole, NEARLY.get(form, 1e-3))


@kinds_of()
def test_a_prior_of_many_rows_stays_and_one_of_few_gives_way(form):
    network, rows = fitted(form), rows_for(form, 300, seed=1)
    if is_discrete(form) or form == "gaussian":
        assert_same_tables(network.updated(rows, prior_rows=1e8), network, 1e-3)
    light = network.updated(rows, prior_rows=1e-9)
    assert_same(light.query("a"), rows["a"].value_counts(normalize=True), 1e-6)
    assert light.distributions["x"].family.form == form


@kinds_of()
def test_dask_frames_answer_as_pandas_does(form):
    dask = pytest.importorskip("dask.dataframe")
    network, rows = fitted(form), rows_for(form, 40, seed=1)
    rows.loc[:5, "b"] = None
    parts = dask.from_pandas(rows, npartitions=2)
    assert np.allclose(
        network.predict_proba(parts, "a").compute(), network.predict_proba(rows, "a")
    )
    assert np.allclose(network.log_likelihood(parts).compute(), network.log_likelihood(rows))
    assert network.impute(parts).compute()["b"].tolist() == network.impute(rows)["b"].tolist()
    assert_same_tables(network.updated(parts), network.updated(rows), 1e-4)


@kinds_of()
@pytest.mark.parametrize("suffix", ["json", "bif", "xmlbif", "xdsl", "net", "dne", "uai"])
def test_a_file_gives_the_same_answers_or_is_refused(form, suffix, tmp_path):
    network, value, path = fitted(form), a_value(form), tmp_path / f"network.{suffix}"
    is_gaussian = form in ("gaussian", "shared-variance")
    if not (is_discrete(form) or suffix == "json" or (is_gaussian and suffix == "net")):
        with pytest.raises(BnlabError, match="'x'"):
            network.save(path)
        assert not path.exists()
        return
    network.save(path, include_rows=True)
    loaded = Network.load(path)
    if suffix == "uai":
        names = dict(zip(loaded.nodes, network.nodes, strict=True))
        states = {old: dict(enumerate(network.states(new))) for old, new in names.items()}
        loaded = loaded.renamed(names, states=states)
    assert_answers_as(loaded, network, value)

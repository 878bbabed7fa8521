"""A user's inference, search, test, score and classifier, each against an independent answer."""

import itertools
import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

import bnlab
from bnlab import BnlabError, registry
from bnlab.cli.main import main
from tests.classifiers.tables import dependent_table

pytestmark = pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")

ROOT = Path(__file__).parents[1]
ASIA = ROOT / "structures/asia.bif"


def from_the_manual(name):
    """A definition in the manual, without its registration."""
    page = (ROOT / "docs/your-own-method.md").read_text(encoding="utf-8")
    (code,) = re.findall(rf"(?ms)^(?:class|def) {name}\(.*?(?=\n\n\n)", page)
    names = {"bnlab": bnlab, "np": np, "pd": pd}
    exec("\n".join([*re.findall(r"(?m)^from \S+ import .*", page), code]), names)
    return names[name]


Enumeration, LocallyWeighted = from_the_manual("Enumeration"), from_the_manual("LocallyWeighted")


@pytest.fixture
def hybrid():
    """Unequal state counts, a noisy-OR and a chain of two numbers."""
    return bnlab.Network.from_tables(
        {"b": ["a"], "c": ["b", "d"], "u": ["a"], "v": ["u", "c"]},
        {"a": [*"xyz"], "b": ["yes", "no"], "c": ["yes", "no"], "d": ["yes", "no"]}
        | {"u": None, "v": None},
        {
            "a": [0.2, 0.3, 0.5],
            "b": [[0.9, 0.1], [0.4, 0.6], [0.2, 0.8]],
            "d": [0.3, 0.7],
            "c": bnlab.NoisyOr({"b": 0.7, "d": 0.5}, leak=0.1),
            "u": {s: {"mean": m, "deviation": 1} for m, s in enumerate("xyz")},
            "v": {
                "yes": {"intercept": 1, "× u": 2, "deviation": 1},
                "no": {"intercept": 0, "× u": -1, "deviation": 2},
            },
        },
    )


@pytest.mark.parametrize(
    "evidence",
    [
        {},
        {"c": "yes"},
        {"v": 1.5, "a": ["x", "z"]},
        {"u": 90.0},
        {"u": (0, 2), "d": {"yes": 0.9, "no": 0.2}},
    ],
)
def test_a_method_of_inference_gets_every_kind_of_node_and_evidence(hybrid, evidence):
    exact, ours = hybrid.marginals(evidence), hybrid.marginals(evidence, method=Enumeration)
    for node, posterior in exact.items():
        if isinstance(posterior, pd.Series):
            assert ours[node].to_numpy() == pytest.approx(posterior.to_numpy())
        else:
            assert ours[node].mean == pytest.approx(posterior.mean)
    joint = hybrid.query(["b", "a"], evidence, method=Enumeration)
    assert joint.to_numpy() == pytest.approx(hybrid.query(["b", "a"], evidence).to_numpy())


def test_em_runs_on_a_method_of_inference():
    X, y = dependent_table(60, holes=0.2)
    graph, rows = {"a": ["label"], "b": ["a"], "c": ["b"]}, X.assign(label=y)
    calls = []

    class Counted(Enumeration):
        def log_joint(self, *arguments, **hints):
            calls.append(1)
            return super().log_joint(*arguments)

    ours, exact = (bnlab.fit_em(graph, rows, max_iter=3, method=m) for m in (Counted, "exact"))
    assert calls
    assert ours.log_likelihoods == pytest.approx(exact.log_likelihoods)


def test_a_method_of_inference_has_a_name_in_commands(capsys):
    bnlab.register("enumeration")(Enumeration)
    assert main(["query", str(ASIA), "lung", "smoke=yes", "--method", "enumeration"]) == 0
    assert "0.100000" in capsys.readouterr().out
    assert main(["query", str(ASIA), "lung", "--method", "enumerate"]) == 2
    assert "'enumeration'" in capsys.readouterr().err


def every_order(problem):
    def best_parents(child, before):
        choices = (
            parents
            for size in range(problem.max_parents + 1)
            for parents in itertools.combinations(before, size)
            if problem.allowed[list(parents), child].all()
            and set(problem.required[child]) <= set(parents)
        )
        return max(((problem.family_score(child, p), p) for p in choices), default=(-math.inf, ()))

    nodes = range(len(problem.names))
    graphs = (
        [best_parents(node, order[: order.index(node)]) for node in nodes]
        for order in itertools.permutations(nodes)
    )
    return [parents for _, parents in max(graphs, key=lambda g: sum(score for score, _ in g))]


@pytest.mark.parametrize(
    "rules", [{}, {"max_parents": 1, "required": [("d", "a")], "forbidden": [("a", "b")]}]
)
def test_a_search_by_enumeration_scores_as_the_exact_one(rules):
    rows, _ = dependent_table(400)
    found = (bnlab.learn_structure(rows, method=m, **rules) for m in (every_order, "exact"))
    ours, exact = (bnlab.score_structure(dag, rows) for dag in found)
    assert ours == pytest.approx(exact)


def test_a_registered_search_serves_classifiers_missing_values_and_commands(tmp_path, capsys):
    bnlab.register("orders", "search", max_nodes=5)(every_order)
    X, y = dependent_table(400, holes=0.05)
    assert {"a", "b"} in map(set, bnlab.BAN(method="orders").fit(X, y).network_.arcs)
    X.to_csv(tmp_path / "rows.csv", index=False)
    assert main(["learn", str(tmp_path / "rows.csv"), "--method", "orders"]) == 0
    assert "structural EM" in capsys.readouterr().out
    with pytest.raises(BnlabError, match="at most 5 columns"):
        bnlab.learn_structure(X.assign(e=y, f=y), method="orders")


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ([(1,), (0,), (), ()], "has a cycle"),
        ([(), (), (3,), ()], "not allowed: 'd' -> 'c'"),
        ({"a": ["b"]}, "must give a list"),
    ],
)
def test_a_search_is_held_to_the_rules(graph, message):
    rows, _ = dependent_table(50)
    with pytest.raises(BnlabError, match=message):
        bnlab.learn_structure(rows, method=lambda problem: graph, forbidden=[("d", "c")])


def test_pc_with_an_oracle_for_its_test_finds_the_true_class(tmp_path):
    truth = bnlab.Network.load(ASIA)

    @bnlab.register("oracle", "test")
    def oracle(claim):
        return float(bnlab.d_separated(truth.dag, claim.first, claim.second, given=claim.given))

    rows = truth.sample(500, random_state=0)
    found = bnlab.learn_structure(rows, method="pc", test="oracle")
    assert bnlab.structural_hamming_distance(found, truth.dag) == 0
    assert bnlab.check_structure(truth.dag, rows, test=oracle).fits
    rows.to_csv(table := tmp_path / "rows.csv", index=False)
    options = ["--method", "pc", "--test", "oracle", "-o", str(tmp_path / "graph.dot")]
    assert main(["learn", str(table), *options]) == 0
    assert bnlab.DAG.load(tmp_path / "graph.dot") == found
    with pytest.raises(BnlabError, match="p-value from 0 to 1"):
        bnlab.independence_test(rows, "lung", "tub", test=lambda claim: 7)


def test_a_score_owns_its_numeric_families():
    class UnitVariance(bnlab.Score):
        def numeric_family(self, values, inputs, groups, weights):
            design = np.column_stack([np.ones(len(values)), inputs])
            residuals = values - design @ np.linalg.lstsq(design, values)[0]
            return weights @ norm.logpdf(residuals) - 5 * inputs.shape[1]

    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(200, 3)), columns=[*"xyz"]).eval("y = y + 3 * x")
    residuals = rows.assign(
        y=rows["y"] - np.polyval(np.polyfit(rows["x"], rows["y"], 1), rows["x"])
    )
    expected = norm.logpdf(residuals - residuals.mean()).sum() - 5
    score = bnlab.score_structure({"y": ["x"], "z": []}, rows, score=UnitVariance())
    assert score == pytest.approx(expected)
    assert list(bnlab.learn_structure(rows, score=UnitVariance()).arcs) == [("x", "y")]


@pytest.mark.parametrize("given", [KNeighborsClassifier, KNeighborsClassifier(p=2)])
def test_a_scikit_learn_classifier_can_be_named(given, tmp_path, capsys):
    bnlab.register("knn")(given)
    wine = bnlab.load_dataset("wine")
    X, y, folds = wine.iloc[:, :-1], wine.iloc[:, -1], np.arange(len(wine)) % 3
    result = bnlab.compare(wine, models=["nb", "knn:n_neighbors=3"], folds=folds, encode=False)
    splits = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(3)]
    expected = cross_val_predict(KNeighborsClassifier(3), X, y, cv=splits)
    assert result.predictions("knn:n_neighbors=3").tolist() == expected.tolist()
    assert main(["fit", "wine", "-m", "knn", "-o", str(tmp_path / "knn.json")]) == 2
    assert "knn" in capsys.readouterr().err


def test_the_manuals_classifier_is_naive_bayes_on_reweighted_rows(tmp_path):
    bnlab.register("lwnb")(LocallyWeighted)
    X, y = dependent_table(120, holes=0.1)
    X = X.astype("category")
    model = LocallyWeighted(k=30).fit(X, y)
    with pytest.raises(BnlabError, match="include_rows"):
        model.save(tmp_path / "model.json")
    model.save(tmp_path / "model.json", include_rows=True)
    loaded = bnlab.load_classifier(tmp_path / "model.json")
    assert loaded.holds_rows() and "rule of its own" in str(loaded.summary())
    assert loaded.predict_proba(X.head(0)).shape == (0, 3)
    for place in range(6):
        row = X.iloc[place].dropna()
        distance = (X[row.index].astype(object) != row).sum(axis=1).to_numpy()
        weights = np.maximum(1 - distance / (np.sort(distance)[29] + 1), 0)
        expected = bnlab.NaiveBayes().fit(X, y, weights).predict_proba(X.iloc[[place]])[0]
        for each in model, loaded:
            assert each.predict_proba(X.iloc[[place]])[0] == pytest.approx(expected)
            assert each.explain(row).posterior.sort_index().to_numpy() == pytest.approx(expected)


class ByFirstColumn(bnlab.BayesClassifier):
    """Odds of 1 : 2 : 3, off by a constant, and times 5 for the class that column a names."""

    keep: object = None

    def learn(self, training):
        self.networks_ = training.networks(training.augmented(attributes=[]))
        self.kept_ = self.keep and self.keep(training)

    def log_joint(self, rows):
        a = rows.to_frame().reindex(columns=["a"]).to_numpy()
        return np.log([1, 2, 3] * np.where(a == ["s0", "s1", "s2"], 5, 1)) + 7


def test_a_rule_of_its_own_gets_every_column_and_the_given_prior():
    X, y = dependent_table(90)
    X, y = X.iloc[np.argsort(y)], y.sort_values().to_numpy()
    model, row = ByFirstColumn().fit(X, y), X[X["a"] == "s0"].head(1)
    assert model.predict_proba(row)[0] == pytest.approx([0.5, 0.2, 0.3])
    assert model.explain(row).prior.tolist() == pytest.approx([1 / 6, 2 / 6, 3 / 6])
    assert model.explain(row).shapley_values("p").tolist() == pytest.approx([1 / 3, 0, 0, 0])
    assert "rule of its own" in str(model.summary())
    assert not model.unused_attributes_ and not model.holds_rows()
    model.set_params(class_prior="uniform").fit(X, y)
    assert model.predict_proba(row)[0] == pytest.approx([5 / 7, 1 / 7, 1 / 7])


@pytest.mark.parametrize(
    "keep",
    [
        lambda training: training.rows.head(5),
        lambda training: dict(list(training.rows.groupby("label", observed=True))),
        lambda training: training.rows.to_dict("records"),
        lambda training: training.encoded,
    ],
)
def test_rows_are_noticed_however_they_are_kept(keep):
    assert ByFirstColumn(keep=keep).fit(*dependent_table(90)).holds_rows()


@pytest.mark.parametrize("networks", [None, (), "one"])
def test_learn_must_set_networks(networks):
    class Forgetful(ByFirstColumn):
        def learn(self, training):
            super().learn(training)
            self.networks_ = self.networks_[0] if networks else networks

    with pytest.raises(BnlabError, match="must set networks_"):
        Forgetful().fit(*dependent_table(30))


@pytest.mark.parametrize("spoil", [np.exp, lambda logs: logs * np.nan, lambda logs: logs[0]])
def test_what_a_method_of_inference_gives_is_checked(spoil):
    class Spoiled(Enumeration):
        def log_joint(self, *arguments, **hints):
            return spoil(super().log_joint(*arguments))

    with pytest.raises(BnlabError, match="must give logarithms"):
        bnlab.Network.load(ASIA).query("lung", method=Spoiled)
    if spoil is not np.exp:  # With evidence, probabilities do not sum to 1, and look like logs.
        with pytest.raises(BnlabError, match="must give logarithms"):
            bnlab.fit_em({"b": ["a"]}, dependent_table(30, holes=0.3)[0], method=Spoiled)


@pytest.mark.parametrize("family", [("a", ["b"]), (0, [0]), (1, [0, 0]), (0, [9]), (-1, [])])
def test_a_search_that_names_nodes_wrongly_is_told(family):
    with pytest.raises(BnlabError, match="by their positions"):
        bnlab.learn_structure(dependent_table(30)[0], method=lambda p: p.family_score(*family))


def test_one_pseudo_count_for_all_tables_is_k2():
    class Flat(bnlab.Score):
        def pseudo_count(self, n_cells):
            return 1

    rows, _ = dependent_table(200)
    ours, k2 = (bnlab.learn_structure(rows, score=s, method="exact") for s in (Flat(), "k2"))
    assert bnlab.score_structure(ours, rows, score=Flat()) == pytest.approx(
        bnlab.score_structure(k2, rows, score="k2")
    )


def test_the_manuals_search_keeps_to_arcs_against_the_columns_order():
    rows = bnlab.Network.load(ASIA).sample(500, random_state=0)
    found = bnlab.learn_structure(
        rows, method=from_the_manual("k2_search"), required=[("dysp", "smoke")]
    )
    assert ("dysp", "smoke") in found.arcs and len(found.arcs) > 4


def test_the_manuals_test_keeps_its_level():
    rng, test = np.random.default_rng(0), from_the_manual("partial_spearman")
    tables = (pd.DataFrame(rng.normal(size=(15, 7)), columns=[*"abcdefg"]) for _ in range(400))
    found = [bnlab.independence_test(rows, "a", "b", [*"cdefg"], test=test) for rows in tables]
    assert 0.02 < np.mean([each.p_value < 0.05 for each in found]) < 0.07


def test_rows_are_noticed_in_a_choice_of_graph_and_through_an_override():
    class Star(bnlab.GraphClassifier):
        keep: object = None

        def graphs(self, training):
            self.kept_ = self.keep(training.rows)
            return [training.augmented()]

    class Overriding(ByFirstColumn):
        def holds_rows(self):
            return super().holds_rows()

    X, y = dependent_table(90)
    assert Star(keep=pd.DataFrame.dropna).fit(X, y).holds_rows()
    assert not Star(keep=lambda rows: pd.crosstab(rows["a"], rows["b"])).fit(X, y).holds_rows()
    assert Overriding(keep=lambda training: training.rows).fit(X, y).holds_rows()


@pytest.mark.parametrize("name", sorted({*registry.names("classifier")} - {"ensemble"}))
def test_parameters_are_not_taken_for_the_rows_of_a_tiny_table(name):
    assert (
        not bnlab.make_classifier(name).fit(bnlab.load_dataset("weather")[:3], "play").holds_rows()
    )

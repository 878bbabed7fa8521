"""Models scored inside real databases, against the same models in Python."""

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.cli.main import main
from bnlab.formats.sql import joints, steps
from tests.classifiers.tables import dependent_table, mixed_table
from tests.databases import DIALECTS, opened
from tests.hostile import hostile_table

pytestmark = pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")


@pytest.fixture(scope="module", params=DIALECTS)
def database(request):
    with opened(request.param) as found:
        yield found


def check(database, model, X, table="rows", stored=None, types=None):
    """``stored`` is what the database holds, if that is not X itself."""
    database.load((X if stored is None else stored).assign(id=range(len(X))), table, types)
    found = database.ask(model.to_sql(table, dialect=database.dialect, keep="id")).sort_values("id")
    assert list(found) == ["id", "prediction", *(f"P({label})" for label in model.classes_)]
    assert found.iloc[:, 2:].to_numpy(float) == pytest.approx(model.predict_proba(X), abs=1e-9)
    assert found["prediction"].tolist() == model.predict(X).tolist()


def with_numbers(n_rows, holes):
    X, y = mixed_table(n_rows, holes)
    noise = np.random.default_rng(2).normal(1e4, 0.05, n_rows)
    X = X.drop(columns="note").assign(w=X["u"] - X["v"] + (X["a"] == "s1") + noise)
    X.attrs = {}
    return X, y


@pytest.mark.parametrize(
    "spec",
    [
        *("majority", "oner", "nb", "snb", "wanbia", "tan", "fan", "kdb", "skdb", "jnb", "ban"),
        *("bn", "auto", "nb:numeric=shared-variance,missing=category", "nb:hidden=3"),
        *("tan:smoothing=0", "tan:hidden=2,numeric=gaussian", "tan:missing=category"),
        *("kdb:k=4,numeric=gaussian", "kdb:parameters=conditional,costs=p:q=7+r:q=0"),
    ],
)
def test_a_database_gives_the_models_answers(database, spec):
    model = bnlab.make_classifier(spec).fit(*with_numbers(150, 0.05))
    X, _ = with_numbers(200, 0.3)
    X.loc[:9, "b"], X.loc[10:15, "a"], X.loc[16] = "never seen", "\tS1\N{NO-BREAK SPACE}\r", None
    X.loc[17, "v"] = 1e9
    X.loc[17, ["u", "w"]] = np.nan
    check(database, model, X)


def test_a_class_with_parents_a_given_prior_and_a_declared_class_without_rows(database):
    X, y = dependent_table(300, holes=0.2)
    y = y.astype(pd.CategoricalDtype(["r", "p", "none", "q"]))
    graph = {"label": ["a", "d"], "b": ["a", "label"], "c": ["b"]}
    check(database, bnlab.NetworkClassifier(graph, class_prior="uniform").fit(X, y), X)
    check(database, bnlab.TAN(costs={"p": {"none": 0}}).fit(X, y), X)


def test_a_network_with_hidden_and_noisy_nodes(database):
    asia = bnlab.Network.load("structures/asia.bif")
    X = asia.sample(100, random_state=0)[["smoke", "xray", "dysp"]]
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.3)
    hidden = set(asia.nodes) - set(X)
    check(database, bnlab.NetworkClassifier.from_network(asia, "lung", hidden), X)
    rows = asia.sample(300, random_state=1)
    noisy = bnlab.NetworkClassifier(asia.dag, kinds={"dysp": "noisy-or"}).fit(rows, "lung")
    check(database, noisy, rows.mask(np.random.default_rng(0).random(rows.shape) < 0.3))


def test_a_number_on_a_cut_point_and_rows_that_every_class_rules_out(database):
    table = pd.DataFrame({"u": [0.1, 0.3, 0.7], "a": list("xyy"), "c": list("pqq")})
    model = bnlab.NaiveBayes(numeric=[0.1, 0.3], smoothing=0).fit(table, "c")
    near = [0.1, np.nextafter(0.1, 1), 0.3, np.nextafter(0.3, 1), -5.0]
    check(database, model, pd.DataFrame({"u": near * 2, "a": list("xxxxxyyyyy")}))


@pytest.mark.parametrize("spec", ["nb", "tan"])
def test_names_and_states_stay_text(database, spec):
    table = hostile_table().replace({"[red]": "it's'); DROP TABLE x; --", "雨": "É?%s\\"})
    table = table.rename(columns={"_hidden": "kept1", "[red]": "n", "=1+1": 'x"; --\n'})
    model = bnlab.make_classifier(spec).fit(table, table.columns[-1])
    check(database, model, table.iloc[:, :-1], table='bnlab "1".rows;')


def test_the_types_of_columns_do_not_matter(database):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "flag": rng.random(80) < 0.5,
            "bit": rng.integers(0, 2, 80),
            "code": rng.choice([1, 2, 30], 80),
            "version": rng.choice(["1.1", "1.10", "A", "a"], 80),
            "size": rng.integers(0, 50, 80),
        }
    )
    for y in X["flag"].rename("y") ^ (X["size"] > 40), X["code"].rename("y") + X["bit"]:
        model = bnlab.TAN(categorical=["code"], numeric="gaussian").fit(X, y)
        check(database, model, X)
        check(database, model, X, stored=X.astype(str))
        others = X.astype({"flag": int, "bit": bool, "code": float})
        check(database, model, X, stored=others, types={"code": "NUMERIC(5, 2)"})


def test_a_models_markers_of_missing_values_and_a_word_among_numbers(database, tmp_path):
    (tmp_path / "t.csv").write_text("u,a,c\n1.5,x,p\n2,lost,p\n-999,y,q\n4,y,q\n7,x,q\nlost,x,p\n")
    table = bnlab.read_table(tmp_path / "t.csv", missing_values=["-999", "lost"])
    model = bnlab.NaiveBayes(missing="category").fit(table, "c")
    check(database, model, pd.DataFrame({"u": [-999.0, 3], "a": ["x", "lost"]}))
    check(database, model, pd.DataFrame({"u": ["lost", "3"], "a": ["x", "lost"]}))
    database.load(pd.DataFrame({"u": ["three"], "a": ["x"]}))
    with pytest.raises(Exception, match="three"):
        database.ask(model.to_sql("rows", dialect=database.dialect))
    database.load(pd.DataFrame({"u": [1.0]}))
    with pytest.raises(Exception, match=r"(?i)column"):
        database.ask(model.to_sql("rows", dialect=database.dialect))


def test_a_tiny_number_is_answered_and_an_infinite_one_refused(database):
    model = bnlab.NaiveBayes().fit(pd.DataFrame({"u": [-1.0, 1, -2, 2, 1, 3]}), list("aaaabb"))
    check(database, model, pd.DataFrame({"u": [1e-200]}))
    database.load(pd.DataFrame({"u": [np.inf]}))
    with pytest.raises(Exception, match="a numeric column holds"):
        database.ask(model.to_sql("rows", dialect=database.dialect))


def test_a_long_chain_and_many_classes(database):
    rng = np.random.default_rng(0)
    X = pd.DataFrame((rng.random((400, 90)) < 0.15).cumsum(axis=1) % 2).add_prefix("x")
    chain = bnlab.TAN().fit(X, rng.choice(["p", "q"], 400))
    check(database, chain, X[:10].mask(rng.random((10, 90)) < 0.3))
    check(database, bnlab.NaiveBayes().fit(X.iloc[:, :3], np.arange(400) % 140), X.iloc[:9, :3])


def test_a_row_that_lacks_too_much_has_no_answer(database, monkeypatch):
    monkeypatch.setattr(joints, "MAX_CONFIGURATIONS", 5)
    X, y = dependent_table(200)
    model = bnlab.NetworkClassifier({"c": ["a", "b", "label"]}).fit(X, y)
    database.load(pd.DataFrame({"a": [None, None], "b": ["s0", None], "c": "s0", "id": [0, 1]}))
    found = database.ask(model.to_sql("rows", dialect=database.dialect, keep=["id"]))
    assert found.set_index("id").isna().sum(axis=1).to_dict() == {0: 0, 1: 4}


@pytest.mark.parametrize(
    ("name", "spec"),
    [("soybean", "kdb"), ("hypothyroid", "tan"), ("colic", "auto"), ("vehicle", "auto")],
)
def test_public_tables(database, shared, name, spec):
    table = bnlab.read_table(shared / "data" / "uci" / f"{name}.arff")
    model = bnlab.make_classifier(spec).fit(table, table.columns[-1])
    X = table.iloc[:: len(table) // 100, :-1]
    check(database, model, X.mask(np.random.default_rng(0).random(X.shape) < 0.05))


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("aode", r"mean of \d networks"),
        ("hnb", "rule of its own"),
        ("nb:numeric=kernel", "kernel node"),
        ("nb", "'note' is text"),
    ],
)
def test_what_cannot_be_exact_is_refused_with_the_reason(spec, reason):
    model = bnlab.make_classifier(spec).fit(*mixed_table(200))
    with pytest.raises(bnlab.BnlabError, match=reason):
        model.to_sql("rows")


def test_wrong_arguments_and_limits(monkeypatch):
    model = bnlab.TAN().fit(*dependent_table(50))
    for table, options, message in [
        ("t", {"dialect": "oracle"}, "postgresql"),
        ("", {}, "table takes a name"),
        ("t\0", {}, "NUL"),
        ("t", {"keep": "prediction"}, "would have one name"),
        ("t", {"keep": [1]}, "keep takes a name"),
    ]:
        with pytest.raises(bnlab.BnlabError, match=message):
            model.to_sql(table, **options)
    monkeypatch.setattr(steps, "MAX_COLUMNS", 3)
    with pytest.raises(bnlab.BnlabError, match="columns in one step"):
        model.to_sql("t")


def test_the_command_writes_the_same_select(tmp_path, capsys):
    model = bnlab.TAN().fit(bnlab.load_dataset("weather"), "play")
    model.save(path := tmp_path / "m.json")
    line = f"export {path} --table days --schema s --dialect sqlite --keep id,day --costs no:yes=5"
    assert main(line.split()) == 0
    model.set_params(costs="no:yes=5")
    expected = model.to_sql(("s", "days"), dialect="sqlite", keep=["id", "day"])
    assert capsys.readouterr().out == expected
    assert main(["export", str(path), "--table", "t", "-o", str(path)]) == 2
    asia = ["export", "structures/asia.bif", "--table", "t", "--target", "lung"]
    assert main([*asia, "--hidden", "either,tub"]) == 0
    query = capsys.readouterr().out
    assert '"smoke"' in query
    assert '"either"' not in query

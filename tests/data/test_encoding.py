from functools import partial

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import BnlabError, BnlabWarning, NaiveBayes
from bnlab.data.encoding import encode_evidence
from bnlab.data.table import Table
from bnlab.data.variables import ContinuousVariable, DiscreteVariable


def codes(variable, values):
    return encode_evidence(pd.DataFrame({variable.name: values}), [variable]).codes[0].tolist()


@pytest.mark.parametrize("states", [(1, 2), (1.0, 2.0), ("1", "2")])
@pytest.mark.parametrize("values", [[2, 1], [2.0, 1.0], ["2", "1"], ["2.0", 1]])
def test_a_number_finds_its_state_however_it_is_written(states, values):
    assert codes(DiscreteVariable("n", states), values) == [1, 0]


def test_letter_case_is_forgiven_only_where_one_state_fits():
    assert codes(DiscreteVariable("w", ("TRUE", "FALSE")), [False, True]) == [1, 0]
    with pytest.warns(BnlabWarning, match="'aA'"):
        assert codes(DiscreteVariable("g", ("AA", "Aa", "aa")), ["aa", "Aa", "aA"]) == [2, 1, 3]


@pytest.mark.parametrize("n_states", [3, 127, 128, 254, 255, 256, 40_000])
def test_a_hole_is_never_the_last_state(n_states):
    variable = DiscreteVariable("c", tuple(range(n_states)))
    column = pd.Categorical.from_codes([n_states - 1, -1, 0], range(n_states))
    assert codes(variable, column) == [n_states - 1, n_states, 0]
    assert codes(variable, column.reorder_categories(range(n_states)[::-1])) == codes(
        variable, column
    )


def test_a_value_on_a_cut_goes_below_and_intervals_are_found_by_name():
    variable = DiscreteVariable.binned("x", [1, 2.5])
    assert variable.states == ("<= 1", "(1, 2.5]", "> 2.5")
    assert codes(variable, [1, 1.01, 2.5, 3, None]) == [0, 1, 1, 2, 3]
    assert codes(variable, ["> 2.5", "<= 1"]) == [2, 0]
    assert len(set(DiscreteVariable.binned("x", [1e9, 1e9 + 0.001, 1e9 + 0.002]).states)) == 4


def test_kinds_of_column():
    frame = pd.DataFrame(
        {
            "whole": [1, 2],
            "nullable": pd.array([1, None], "Int64"),
            "objects": pd.Series([1.5, None], dtype=object),
            "flag": pd.array([True, None], "boolean"),
            "words": ["None", "NA"],
            "coded": [20, 3],
        }
    )
    variables = Table.of(frame, categorical=["coded"]).survey().variables
    assert [name for name, v in variables.items() if isinstance(v, ContinuousVariable)] == [
        "whole",
        "nullable",
        "objects",
    ]
    assert [variables[n].states for n in ("flag", "words", "coded")] == [
        (True,),
        ("NA", "None"),
        (3, 20),
    ]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"x": [1, np.inf]}), "'x' holds inf at position 1"),
        (pd.DataFrame({"when": pd.to_datetime(["2020", "2021"])}), "'when' holds dates"),
        (pd.DataFrame([[1, 2], [3, 4]], columns=["x", "x"]), "More than one column is named 'x'"),
        (pd.DataFrame({"x": [1, 2, 3]}), "3 rows but 2 class labels"),
        (pd.DataFrame({"x": [1, 2], "y": ["p", "q"]}), "still holds the class column"),
    ],
)
def test_bad_tables_are_refused_by_name(X, message):
    with pytest.raises(BnlabError, match=message):
        NaiveBayes().fit(X, pd.Series(["p", "q"], name="y"))


def test_a_word_in_a_numeric_column_and_too_many_states():
    with pytest.raises(BnlabError, match="'x' is numeric, but holds 'ten' at position 1"):
        encode_evidence(pd.DataFrame({"x": ["1", "ten"]}), [ContinuousVariable("x")])
    with pytest.raises(BnlabError, match="'id' has 70,000 different values"):
        Table.of(pd.DataFrame({"id": [f"row{i}" for i in range(70_000)]}))


FLAGS = pd.DataFrame({"x": [0, 0, 1, 1, 0, 1], "y": [0, 1, 1, 1, 0, np.nan], "c": list("ppqqpq")})


@pytest.mark.filterwarnings("error")
def test_0_and_1_are_states_wherever_columns_get_their_kinds():
    chunks = bnlab.Chunks(lambda: (FLAGS[row : row + 1] for row in range(6)))
    batched = NaiveBayes()
    for chunk in chunks.read():
        batched.partial_fit(chunk, "c")
    for variables in [
        bnlab.Network.fit({"c": ["x", "y"]}, FLAGS).variables,
        bnlab.Network.fit({"c": ["x", "y"]}, chunks).variables,
        bnlab.fit_em({"c": ["x", "y"]}, FLAGS).network.variables,
        bnlab.LatentClass(2).fit(FLAGS).variables_,
        NaiveBayes().fit(FLAGS[:2], "c").partial_fit(FLAGS[2:], "c").variables_,
        batched.variables_,
    ]:
        assert repr((variables["x"].states, variables["y"].states)) == "((0, 1), (0, 1))"
    assert bnlab.independence_test(FLAGS, "x", "y").test != "correlation"


def test_a_declared_kind_wins_over_0_and_1():
    noted = FLAGS.copy()
    noted.attrs["numeric"] = ["x"]
    for model, rows in [
        (NaiveBayes(numeric={"x": "gaussian"}), FLAGS),
        (NaiveBayes(kinds={"x": "kernel"}), FLAGS),
        (NaiveBayes(), noted),
    ]:
        assert model.fit(rows, "c").variables_["x"] == ContinuousVariable("x")
    assert bnlab.Discretiser("uniform", bins=2).fit(FLAGS).cuts_["x"] == (0.5,)


@pytest.mark.parametrize("missing", ["skip", "category"])
@pytest.mark.parametrize("numeric", ["gaussian", "kernel", [0.5, 2]])
def test_other_numbers_after_0_and_1(numeric, missing):
    later, new = FLAGS.assign(x=FLAGS["x"] * 2.5, y=3), partial(NaiveBayes, missing=missing)
    both = pd.concat([FLAGS, later])
    expected = new(numeric=numeric).fit(both, "c").predict_proba(both)
    for model in [
        new(numeric=numeric).partial_fit(FLAGS, "c").partial_fit(later, "c"),
        new(numeric=numeric).fit(FLAGS, "c").partial_fit(later, "c"),
        new(numeric=numeric).fit(bnlab.Chunks(lambda: [FLAGS, later]), "c"),
    ]:
        np.testing.assert_allclose(model.predict_proba(both), expected)


@pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")
@pytest.mark.parametrize("spec", ["nb", "tan", "kdb"])
def test_pixels_that_light_up_late_are_taken_in(spec):
    digits = bnlab.load_dataset("digits")
    whole = bnlab.make_classifier(spec).fit(digits, "digit")
    model = (
        bnlab.make_classifier(spec).fit(digits[:400], "digit").partial_fit(digits[400:], "digit")
    )
    assert model.score(digits, "digit") >= whole.score(digits, "digit") - 0.02 * (spec != "nb")


@pytest.mark.parametrize("n_codes", [3, 8, 20])
def test_a_few_whole_numbers_taken_as_a_gaussian_are_told_of(n_codes, recwarn):
    rows = pd.DataFrame({"code": np.arange(200) % n_codes + 1}).eval("c = code % 2")
    for model in NaiveBayes(numeric={"code": "gaussian"}), NaiveBayes(categorical="code"):
        model.fit(rows, "c")
    assert not recwarn
    for table in rows, bnlab.Chunks(lambda: [rows[:2], rows[2:]]):
        with pytest.warns(BnlabWarning, match="a few whole numbers are in 'code'"):
            NaiveBayes().fit(table, "c")


@pytest.mark.parametrize(
    ("wanted", "given", "is_slip"),
    [
        ("cold", "colds", True),
        ("cold", "Clod", True),
        ("humidity", "humidty", True),
        ("wind speed", "WindSpeed", True),
        ("dose1", "dose2", False),
        ("gene_a", "gene_b", False),
        ("height", "weight", False),
        ("min_temp", "max_temp", False),
    ],
)
def test_a_near_miss_for_an_absent_column_is_refused(tmp_path, wanted, given, is_slip):
    rows = pd.DataFrame({wanted: list("xy"), "other": list("uv"), "label": list("pq")})
    model, path = NaiveBayes().fit(rows, "label"), tmp_path / "rows.csv"
    model.predict(rows.assign(**{given: 0}))
    renamed = rows.rename(columns={wanted: given, "label": "labels"})
    renamed.to_csv(path, index=False)
    expected = f"no column '{wanted}', but there is '{given}'" if is_slip else "No column for"
    for table in lambda: renamed, lambda: bnlab.read_table(path, like=model):
        with (pytest.raises if is_slip else pytest.warns)(match=expected):
            model.predict(table())
    assert list(bnlab.read_table(path, like=model, ignore=given)) == ["other"]


def test_a_models_own_column_is_no_near_miss():
    rows = pd.DataFrame({"cold": list("xy"), "other": list("uv"), "colds": list("pq")})
    with pytest.warns(BnlabWarning, match="No column for 'cold'"):
        NaiveBayes().fit(rows, "colds").predict(rows.drop(columns="cold"))

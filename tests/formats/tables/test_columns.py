"""What columns are taken to be."""

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab.data.target import split_target
from bnlab.errors import BnlabError, BnlabWarning
from bnlab.formats.tables.builtin import load_dataset
from bnlab.formats.tables.cells import is_date, read_number
from bnlab.formats.tables.reader import open_table


def table(cells, name="x"):
    return f"{name}\tc\n" + "".join(f"{cell}\t{'pq'[i % 2]}\n" for i, cell in enumerate(cells))


def states(column):
    return list(column.cat.categories)


@pytest.mark.parametrize("marker", ["", "?", "NA", "n/a", "NaN", "null", "#DIV/0!", "#NV", "-"])
@pytest.mark.parametrize("rows", [3, 300])
def test_missing_numbers(read, marker, rows):
    frame = read(table([marker, *(np.arange(rows) + 0.5)]))
    np.testing.assert_array_equal(frame["x"], [np.nan, *(np.arange(rows) + 0.5)])
    assert read.notices == ""


def test_words_that_pandas_would_take_for_missing_or_boolean_stay_states(read):
    words = ["None", "NA", "null", "TRUE", "0<=X<200", "a,b", "雨", "01", "1"]
    assert states(read(table(words * 2))["x"]) == words
    assert "--missing-values NA" in read.notices
    assert states(read(table(["TRUE", "FALSE"]))["x"]) == ["TRUE", "FALSE"]
    assert states(read(table([0, 1, "None", "None"]))["x"]) == ["0", "1", "None"]


def test_more_missing_values_can_be_named(read):
    frame = read("x,y,c\n999,NA,p\n1.5,u,q\n999.0,u,p\n", missing_values="999,NA")
    assert frame["x"].isna().tolist() == [True, False, True]
    assert states(frame["y"]) == ["u"]


@pytest.mark.parametrize("rows", [14, 500, 3000])
def test_a_stray_word_is_named_with_its_row(read, rows):
    cells = list(range(60, 60 + rows))
    cells[-2] = "hot"
    column = read(table(cells))["x"]
    assert column.isna().tolist() == [cell == "hot" for cell in cells]
    assert f"'hot' at row {rows}" in read.notices


def test_infinity_is_a_stray(read):
    assert read(table([1.5, 2.5, 3.5, 4.5, 5.5, "inf", "1e999"]))["x"].isna().sum() == 2
    assert "'inf' at row 7" in read.notices


@pytest.mark.parametrize(
    "values",
    [["2", "3", "4", "5more"], [*"23456789", "10", *"JQKA"], [*"0123456789", "other"]],
)
def test_numbers_among_states_are_states(read, values):
    assert states(read(table(values * 5))["x"]) == values


def test_numbers_with_a_unit_do_not_become_states_in_silence(read):
    read(table([f"{height} cm" for height in range(150, 190)] * 5))
    assert "40 states, such as '150 cm'" in read.notices


def test_zero_padded_codes_are_states_unless_told_otherwise(read):
    assert states(read(table(["01", "1", "02", "01"]))["x"]) == ["01", "1", "02"]
    assert read(table(["01", "1", "02"]), numeric="x")["x"].tolist() == [1, 1, 2]


def test_the_commonest_spelling_names_the_state_and_on_a_tie_the_first(read):
    column = read(table(["NO", "No", "No ", "yes", "YES", "Ｎｏ"]))["x"]
    assert column.tolist() == ["No", "No", "No", "yes", "yes", "No"]
    assert "'YES' as 'yes'" in read.notices


def test_genotypes_can_be_kept_apart(read):
    assert states(read(table(["AA", "Aa", "aa"]), keep_spellings=True)["x"]) == ["AA", "Aa", "aa"]
    assert read.notices == ""


def test_the_slides_table_equals_the_clean_one(read):
    clean = load_dataset("buys-computer")
    typed = clean.astype(str).map(str.title)
    typed.iloc[:2, 4], typed.iloc[13, [1, 4]] = "NO", ["medium", "no"]
    frame = read(typed.to_csv(index=False))
    assert frame.astype(str).map(str.lower).equals(clean.astype(str))
    assert states(frame["buys_computer"]) == ["NO", "Yes"]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("day", [f"D{i}" for i in range(1, 15)], "identifier"),
        ("PassengerId", [7, 3, 99, 12], "identifier"),
        ("name", [f"Smith, Mr. John {i % 150}" for i in range(200)], "identifier"),
        ("when", ["2024-01-05", "2024-02-29", "?"], "date"),
        ("order_date", [45296, 45297, 45296], "date"),
    ],
)
def test_identifiers_and_dates_are_left_out(read, name, cells, kind):
    frame = read(table(cells, name))
    assert list(frame) == ["c"]
    assert frame.attrs["left_out"][name].startswith(kind)
    assert f"left out {name!r}" in read.notices
    assert read(table(cells, name), categorical=[name])[name].dtype == "category"


def test_a_first_column_that_counts_the_rows_is_left_out(read):
    rows = "".join(f"{i},{i},{i % 2}\n" for i in range(1, 13))
    assert list(read("case,dose,c\n" + rows)) == ["dose", "c"]


@pytest.mark.parametrize("name", ["paid", "humid", "width", "candidate"])
def test_measurements_are_not_identifiers_or_dates(read, name):
    assert name in read(table([45000 + 7 * i for i in range(30)], name))


@pytest.mark.parametrize(
    "text",
    ["2024-01-31T10:00:00+01:00", "31/1/2024", "1/31/24 5:00 PM", "31.01.2024", "Jan 31, 2024"],
)
def test_dates(text):
    assert is_date(text)


@pytest.mark.parametrize("text", ["10-19", "31...40", "1.2.3", "may", "10:30", "3/4"])
def test_not_dates(text):
    assert not is_date(text)


def test_dates_can_be_counted_in_days(read):
    assert read(table(["1970-01-11", "1971-01-01"]), numeric="x")["x"].tolist() == [10, 365]
    with pytest.raises(BnlabError, match="year first"):
        read(table(["01/02/2024"]), numeric="x")


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ("12", 12, 12),
        ("1e-3", 0.001, 0.001),
        ("0.125", 0.125, None),
        ("1.250", 1.25, 1250),
        ("1,25", None, 1.25),
        ("1,234,567", 1234567, None),
        ("1,00,000", 100000, None),
        ("1'234.5", 1234.5, None),
        ("-1.234,5 €", None, -1234.5),
        ("85%", 85, 85),
        ("１２", 12, 12),
        ("1_000", None, None),
        ("1,2,3", None, None),
        ("3-", None, None),
        ("--3", None, None),
    ],
)
def test_number_spellings(text, point, comma):
    assert read_number(text) == (point, comma)


def test_prose_is_text(read):
    messages = [f"please call me back about order {i} today" for i in range(8)]
    frame = read(table([*messages, ""]))
    assert frame.attrs["text"] == ["x"]
    assert frame["x"].dropna().tolist() == messages


def test_options_override_guesses(read):
    frame = read(
        "A,b,t,z,c\n10,1,hi,u,p\n2,2,ho,v,q\n2.0,2,hi,v,q\n",
        categorical="a,B",
        text=["t"],
        ignore="z",
    )
    assert list(frame) == ["A", "b", "t", "c"]
    assert states(frame["A"]) == ["2", "10"]
    assert frame.attrs["text"] == ["t"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "outlok"}, "Did you mean 'outlook'"),
        ({"numeric": "outlook"}, "cannot be numeric"),
        ({"text": "windy", "ignore": "windy"}, "both text and ignored"),
        ({"ignore": "outlook,temperature,humidity,windy,play"}, "every column"),
        ({"decimal": ";"}, "decimal mark"),
    ],
)
def test_options_that_cannot_hold(options, message):
    with pytest.raises(BnlabError, match=message):
        open_table("weather", **options)


@pytest.mark.parametrize(
    ("name", "shape", "counts"),
    [
        ("weather", (14, 5), {"yes": 9, "no": 5}),
        ("weather-numeric", (14, 5), {"yes": 9, "no": 5}),
        ("buys-computer", (14, 5), {"yes": 9, "no": 5}),
        ("iris", (150, 5), {"setosa": 50, "versicolor": 50, "virginica": 50}),
        ("breast-cancer", (569, 31), {"malignant": 212, "benign": 357}),
    ],
)
def test_built_in_tables(name, shape, counts):
    frame = open_table(name)
    assert frame.shape == shape
    assert split_target(frame).y.value_counts().to_dict() == counts


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BnlabError, match="built-in tables are 'weather'"):
        open_table("wether")
    with pytest.raises(BnlabError, match=r"gone\.csv: No such file"):
        open_table(tmp_path / "gone.csv")
    with pytest.raises(BnlabError, match="Is a directory"):
        open_table(tmp_path)


def test_rows_without_a_class_are_left_out_and_counted(read):
    frame = read("Label,x\n1,a\n?,b\n0,c\n")
    with pytest.warns(BnlabWarning, match="1 of 3 rows"):
        X, y, weights, target, _ = split_target(frame, "label")
    assert (X["x"].tolist(), y.tolist(), weights, target) == (["a", "c"], [1, 0], None, "Label")


@pytest.mark.parametrize(
    ("columns", "target", "message"),
    [
        ({"a": [1], "b": [2]}, "z", "Unknown target"),
        ({"a": [1]}, None, "only 'a'"),
        ({"a": [1], "b": [None]}, None, "No row has a value"),
        ({"a": 1, "price": range(300)}, None, "numeric, with 300 different values"),
    ],
)
def test_unfit_targets(columns, target, message):
    with pytest.raises(BnlabError, match=message):
        split_target(pd.DataFrame(columns), target)


def test_a_target_that_was_left_out_says_why(read):
    with pytest.raises(BnlabError, match=r"left out.*dates"):
        split_target(read("when,a,c\n2024-01-01,x,p\n"), "when")


def test_a_column_is_found_however_its_words_are_joined(read):
    X = pd.DataFrame({"wind_speed": [1.0, 2, 8, 9], "sky-cover": list("aabb")})
    model = bnlab.NaiveBayes().fit(X, list("ppqq"))
    rows = read("Wind Speed,sky.cover\n8,a\n", like=model)
    assert (model.predict_proba(rows) == model.predict_proba([[8, "a"]])).all()
    assert not read.notices


@pytest.mark.parametrize(
    "states",
    [
        ["AA", "Aa", "aa"],
        ["AABB", "AaBb", "aabb", "AAbb", "cc"],
        ["A/A", "A/a", "a/a", "B/b"],
        ["AA", "Aa", "aa", "unknown"],
        ["M", "m"],
        [f"{chapter}.{section}" for chapter in (1, 2) for section in range(1, 14)],
        ["1.1", "1.10", "1.2"],
        ["9007199254740993", "9007199254740992"],
    ],
)
def test_states_that_only_look_alike_are_kept_apart(read, states):
    frame = read("a,n,c\n" + "".join(f"{state},1.5,{state}\n" for state in states * 4))
    assert frame["a"].tolist() == frame["c"].tolist() == states * 4
    model = bnlab.NaiveBayes().fit(frame, "c")
    assert (
        model.predict(read("a,n\n" + "".join(f"{s},1\n" for s in states), like=model)).tolist()
        == states
    )


def test_genotypes_still_forgive_all_but_letter_case(read):
    frame = read("a,c\nAA,p\nAa,p\naa,q\naa.,q\nａａ,q\n")
    assert frame["a"].tolist() == ["AA", "Aa", "aa", "aa", "aa"]
    assert read("a\nAa.\n", like=frame)["a"].tolist() == ["Aa"]


def test_long_codes_are_kept_apart_where_the_file_stores_numbers(read):
    stored = pd.DataFrame({"a": pd.array([2**53 + 1, 2**53, None] * 4), "c": list("pqr") * 4})
    for content in stored.to_parquet(), stored.to_json(orient="records", lines=True):
        assert read(content)["a"][:2].tolist() == [str(2**53 + 1), str(2**53)]


def test_a_measurement_typed_once_with_a_closing_zero_is_a_number(read):
    assert read("a,c\n1.5,p\n1.50,q\n1.5,p\n2.25,q\n")["a"].tolist() == [1.5, 1.5, 1.5, 2.25]
    assert read("a,c\n" + "1.5,p\n1.50,q\n1.25,p\n" * 9)["a"].nunique() == 2


@pytest.mark.parametrize("n_rows", [30, 1500])
@pytest.mark.parametrize(
    ("usual", "odd", "cause"),
    [
        ("{:.2f}", "11%", "mixes units"),
        ("{:.1f}%", "0.11", "mixes units"),
        ("${:.2f}", "¥300", "mixes units"),
        ("{:.2f}", '"5,250"', "decimal mark or a thousands separator"),
    ],
)
def test_numbers_on_two_scales_are_refused(read, small_chunks, n_rows, usual, odd, cause):
    rows = "".join(f"{usual.format(4 + row % 50 / 30)},p\n" for row in range(n_rows))
    with pytest.raises(BnlabError, match=f"in 'a' at row {n_rows + 2} .*{cause}"):
        read(f"a,c\n{rows}{odd},q\n")


def test_numbers_on_one_scale_are_read(read):
    frame = read('a,b,c\n$3.5,0,p\n999.9,5%,q\n"$1,250",7.5%,p\n')
    assert frame[["a", "b"]].to_numpy().tolist() == [[3.5, 0], [999.9, 5], [1250, 7.5]]
    assert read('a,c\n5.1,p\n"5,250",q\n', decimal=".")["a"].tolist() == [5.1, 5250]


def test_a_column_of_0_and_1_stays_a_number_where_the_user_or_the_file_says_so(read):
    arff = "@relation r\n@attribute a numeric\n@attribute c {p,q}\n@data\n0,p\n1,q\n"
    plain = "a,c\n0,p\n1,q\n"
    frames = read(plain), read(plain, numeric="a"), read(arff)
    models = [bnlab.NaiveBayes().fit(*split_target(frame)[:2]) for frame in frames]
    assert [hasattr(model.variables_["a"], "states") for model in models] == [True, False, False]

"""Chunks, tables read for a model, and limits."""

import gzip

import numpy as np
import pandas as pd
import pytest

from bnlab.errors import BnlabError, BnlabWarning
from bnlab.formats.tables import column_types, raw, source
from bnlab.formats.tables.options import ReadOptions
from bnlab.formats.tables.reader import find_table, read_table
from bnlab.graph.dag import DAG
from bnlab.network.network import Network


def changing_table():
    """Each column looks like something else in its first chunk."""
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "doors": ["2", "4"] * 600 + ["more"] * 400,
            "size": [*map(str, random.normal(size=1599).round(4)), "big"],
            "late": [""] * 1100 + ["u", "v"] * 250,
            "c": ["Yes"] * 500 + ["yes"] * 700 + ["no"] * 400,
        }
    )


@pytest.mark.parametrize("save", ["to_csv", "to_parquet"])
def test_chunks_add_up_to_the_whole_table(tmp_path, request, save):
    path = tmp_path / "table"
    getattr(changing_table(), save)(path, index=False)
    with pytest.warns(BnlabWarning):
        whole = read_table(path)
    request.getfixturevalue("small_chunks")
    stream = find_table(path, ReadOptions())
    with pytest.warns(BnlabWarning) as notices:
        passes = [list(stream), list(stream)]
    assert len(notices) == 2  # The merged spellings and the stray word, once each.
    assert list(whole["c"].cat.categories) == ["yes", "no"]
    for chunks in passes:
        assert len(chunks) > 2
        assert all(chunk.dtypes.equals(whole.dtypes) for chunk in chunks)
        pd.testing.assert_frame_equal(pd.concat(chunks), whole, check_exact=True)


@pytest.mark.parametrize("position", [499, 500, 501])
@pytest.mark.parametrize("row", ["x,y,z,w,w", "x,y,z,,w", "x,y"])
def test_a_bad_row_is_seen_at_the_edge_of_a_chunk(read, small_chunks, position, row):
    rows = ["x,y,z"] * 2000
    rows[1000 + position] = row
    with pytest.raises(BnlabError, match=f"row {1002 + position} has"):
        read("\n".join(["a,b,c", *rows]))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_cells_of_several_lines_cross_the_edges_of_chunks(read, small_chunks, ending):
    notes = [f'line {i}\n\n"and",\n' + "more " * (i % 7) + "end" for i in range(1500)]
    text = pd.DataFrame({"note": notes, "c": "p"}).to_csv(index=False, lineterminator="\n")
    assert read(text.replace("\n", ending))["note"].tolist() == notes
    with pytest.raises(BnlabError, match="row 1502 has 3 cells"):
        read((text + "a,b,c\n").replace("\n", ending))


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), (";", ".")])
def test_a_late_thousands_separator_follows_the_decimal_mark(read, small_chunks, separator, mark):
    cells = [f"{i}{mark}5" for i in range(1500)] + ['"1.234"' if mark == "," else '"1,234"']
    frame = read(f"x{separator}c\n" + "".join(f"{cell}{separator}p\n" for cell in cells))
    assert frame["x"].tolist() == [*np.arange(1500) + 0.5, 1234]


def test_a_table_is_read_like_another(read):
    first = read("code,size,c\n01,1.5,yes\n2,2.5,no\n")
    assert read("C,Code\nNO,2\n", like=first).iloc[0].tolist() == ["no", "2"]


def test_numbers_are_read_exactly(read):
    numbers = np.random.default_rng(1).normal(size=400)
    frame = read(pd.DataFrame({"x": numbers, "y": numbers}).to_csv(index=False))
    np.testing.assert_array_equal(frame["x"], numbers)


@pytest.fixture
def network():
    frame = pd.DataFrame(
        {
            "code": ["01", "1", "2", "x"],
            "gene": ["AA", "Aa", "aa", "?"],
            "size": [1.0, 2.0, 4.0, 8.0],
            "c": ["yes", "no", "yes", "no"],
        }
    )
    return Network.fit(DAG({name: [] for name in frame}), frame)


@pytest.mark.parametrize(
    ("row", "values"),
    [
        ("01,Aa,007,YES", ["01", "Aa", 7, "yes"]),
        ("1,aa,2.5,no ", ["1", "aa", 2.5, "no"]),
        ("2.0,?,3,maybe", ["2", "?", 3, "maybe"]),
    ],
)
def test_one_row_is_read_as_the_model_knows_its_columns(read, network, row, values):
    frame = read(f"Code,gene,size,c,extra\n{row},2024-01-01\n", like=network)
    assert frame.iloc[0].tolist() == values
    assert read.notices == ""


def test_rows_that_all_differ_are_no_identifier_to_a_model(read, network):
    text = "code,size\n" + "".join(f"k{i},{i}\n" for i in range(20))
    assert list(read(text)) == ["size"]
    assert list(read(text, like=network)) == ["code", "size"]


def test_a_table_with_none_of_the_models_columns(read, network):
    with pytest.raises(BnlabError, match="none of its columns"):
        read("p,q\nx,y\n", like=network)


@pytest.mark.parametrize(
    ("module", "limit", "content", "options"),
    [
        (source, "MAX_UNPACKED_BYTES", gzip.compress(b"a,b\n" * 999, mtime=0), {}),
        (source, "MAX_LINE_LENGTH", "a,b\n" + "x" * 2**19, {}),
        (raw, "MAX_CELLS", "a,b\n" + "x,y\n" * 99, {}),
        (raw, "MAX_CELLS", "@relation r\n@attribute a real\n@data\n" + "{}\n" * 200, {}),
        (raw, "MAX_COLUMNS", "a," * 200 + "\n" + "1," * 200, {}),
    ],
    ids=["unpacked", "line", "cells", "sparse cells", "columns"],
)
def test_limits(read, monkeypatch, module, limit, content, options):
    monkeypatch.setattr(module, limit, 100)
    with pytest.raises(BnlabError, match=r"100\b.*limit|limit.* 100\b"):
        read(content, **options)


def test_too_many_states(read):
    text = "a,c\n" + "".join(f"k{i},p\n" for i in range(column_types.MAX_STATES + 1))
    assert list(read(text)) == ["c"]
    with pytest.raises(BnlabError, match="65,534 different values, the limit"):
        read(text, categorical="a")


@pytest.mark.parametrize("depth", [21, 100_000])
def test_deep_nesting(read, depth):
    with pytest.raises(BnlabError, match="nest more than 20"):
        read('{"a":' * depth + "1" + "}" * depth)

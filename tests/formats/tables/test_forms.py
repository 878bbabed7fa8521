"""One table, saved in every way that people save it."""

import csv
import gzip
import io
import json
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest

from bnlab.errors import BnlabError
from bnlab.formats.tables.reader import read_table

NAMES = ["sky", "wind speed", "rain", "play"]
ROWS = [
    ["sunny", 1.5, 12, "no"],
    ["éclairci", -2.25, 7, "yes"],
    ["wet, cold", 1200.5, 0, "yes"],
    ["sunny", None, 3, "no"],
    [None, 4.0, 9, "yes"],
    ["éclairci", 0.125, 30, "yes"],
    ["wet, cold", 8.75, 2, "no"],
]


def saved(separator=",", *, rows=ROWS, names=NAMES, number=str, **options):
    text = io.StringIO()
    cells = [[number(c) if isinstance(c, float) else c for c in row] for row in rows]
    writer = csv.writer(text, delimiter=separator, lineterminator="\n", **options)
    writer.writerows([names, *cells] if names else cells)
    return text.getvalue()


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


CLEAN = saved()
HEADER, BODY = CLEAN.split("\n", 1)
R_STYLE = saved(
    names=["", *NAMES],
    rows=[[str(i), *row] for i, row in enumerate(ROWS, start=1)],
    quoting=csv.QUOTE_NONNUMERIC,
).replace(',""', ",NA")
FORMS = {
    "clean": CLEAN,
    "semicolons": saved(";"),
    "tabs": saved("\t"),
    "bars": saved("|"),
    "spaces": saved(" ", rows=[["?" if c is None else c for c in row] for row in ROWS]),
    "decimal commas": saved(";", number=european),
    "quoted decimal commas": saved(number=european),
    "thousands": saved(number="{:,}".format),
    "thousands by spaces": saved(number=lambda n: f"{n:,}".replace(",", "\u202f")),
    "currency": saved(number=lambda n: f"(${-n})" if n < 0 else f"${n}"),
    "trailing minus": saved(number=lambda n: f"{-n}-" if n < 0 else n),
    "minus sign": CLEAN.replace("-", "−"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "single quotes": saved(quotechar="'"),
    "spaces after commas": saved("\t", quoting=csv.QUOTE_NONNUMERIC).replace("\t", ", "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": saved("\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "sep line": "sep=;\n" + saved(";"),
    "title": "Weather log\n\n" + CLEAN,
    "padded title": "Weather log,,,\n,,,\n" + CLEAN,
    "title with commas": "Weather, by day, 2024\nStation:,North\n" + CLEAN,
    "title as wide as the table": "Weather, by day, North, 2024\n" + CLEAN,
    "wide title, trailing separators": "Weather, by day, North, 2024\n"
    + CLEAN.replace("\n", ",\n"),
    "wide title and a gap": "Weather,North,May,2024\n\n" + CLEAN,
    "gap under the header": f"{HEADER}\n\n{BODY}",
    "comments": "# made by a logger\n# a, b, c, d\n" + CLEAN + "# end\n",
    "units": f"{HEADER}\n,m/s,mm,\n{BODY}",
    "empty rows": CLEAN.replace("\nsunny", "\n\n,,,\n  \nsunny") + "\n\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator in header": f"{HEADER},\n{BODY}",
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "footnote": CLEAN + "\nSource: a diary, 2024\n",
    "padded footnote": CLEAN + ",,,\nSource: a diary,,,\n",
    "total": CLEAN + "Total,1212.625,63,\n",
    "joined files": saved(rows=ROWS[:3]) + saved(rows=ROWS[3:]),
    "pandas index": pd.DataFrame(ROWS, columns=NAMES).to_csv(),
    "R row names": saved(rows=[[str(i), *row] for i, row in enumerate(ROWS, start=1)]),
    "R write.csv": R_STYLE,
    "R write.csv2": R_STYLE.replace(",", ";").replace("wet;", "wet,").replace(".", ","),
    "R write.table": R_STYLE[3:].replace(",", " ").replace("wet  ", "wet, "),
    "R with a footnote": R_STYLE + '\n"Source: a diary"\n',
    "C4.5 comments": HEADER + "\n" + BODY.replace("\n", ".|3733\n"),
    "C4.5 comments here and there": "| Weather\n" + CLEAN.replace("no\n", "no. | a, b\n"),
    "markdown": "".join(
        f"| {line.replace(';', ' | ')} |\n"
        for line in saved(";").replace("\n", "\n---;---;---;---\n", 1).splitlines()
    ),
    "question marks": saved(rows=[["?" if c is None else c for c in row] for row in ROWS]),
    "spellings": CLEAN.replace("\nsunny,,", "\n SUNNY ,,").replace("8.75,2,no", "8.75,2,No."),
    "decomposed": CLEAN.replace("éclairci,0", "e\u0301clairci,0"),
    "json lines": "".join(json.dumps(dict(zip(NAMES, row, strict=True))) + "\n" for row in ROWS),
    "json array": json.dumps([dict(zip(NAMES, row, strict=True)) for row in ROWS], indent=1),
    "parquet": pd.DataFrame(ROWS, columns=NAMES, index=list("abcdefg")).to_parquet(),
}


def assert_clean(frame):
    assert list(frame) == NAMES
    assert cells(frame) == ROWS
    assert list(frame["sky"].cat.categories) == ["sunny", "éclairci", "wet, cold"]
    assert list(frame["play"].cat.categories) == ["no", "yes"]
    assert [dtype.kind for dtype in frame.dtypes] == ["O", "f", "i", "O"]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_table(read, form):
    assert_clean(read(FORMS[form]))


def test_a_clean_table_gives_no_notice(read):
    read(CLEAN)
    assert read.notices == ""


@pytest.mark.parametrize(
    ("form", "notice"),
    [
        ("title", "--skip-rows"),
        ("cp1252", "--encoding"),
        ("total", "row 9 ('Total')"),
        ("footnote", "row 10"),
        ("units", "m/s"),
        ("spellings", "--keep-spellings"),
        ("quoted decimal commas", "--decimal"),
    ],
)
def test_guesses_are_told(read, form, notice):
    read(FORMS[form])
    assert notice in read.notices


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    assert_clean(read_table("-"))


@pytest.mark.parametrize("encoding", ["gbk", "gb18030", "big5", "utf-16"])
def test_chinese_code_pages(read, encoding):
    text = "天候,温度,打球\n晴天,高,否\n下雨,低,是\n多雲,中,是\n".replace("温", "溫")
    frame = read(text.encode(encoding))
    assert frame.iloc[:, 0].tolist() == ["晴天", "下雨", "多雲"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(read, encoding):
    text = "drink,c\n" + "tea,yes\n" * 50_000 + "café au lait,no\nthé glacé,no\n"
    assert read(text.encode(encoding))["drink"].iloc[-1] == "thé glacé"


def test_a_given_encoding_is_obeyed(read):
    data = "a,b\n£,x\n".encode("cp850")
    assert read(data, encoding="cp850")["a"].tolist() == ["£"]
    with pytest.raises(BnlabError, match=r"not valid utf-8.*--encoding"):
        read(data, encoding="utf-8")
    with pytest.raises(BnlabError, match="Unknown encoding"):
        read(data, encoding="klingon")


@pytest.mark.parametrize(
    "text",
    [
        saved(names=None),
        "5.1,3.5,setosa\n4.9,3.0,other\n4.7,3.2,other\n",
        "vhigh,2,small,unacc\nvhigh,5more,big,unacc\nlow,2,small,good\n",
        "39, State-gov, <=50K\n50, Private, <=50K\n38, Private, >50K\n",
        "t;negative\n" + "f;negative\n" * 29,
        "y;y;left\nn;n;right\n" * 7,
        "115|grass\n" + "52|cement\n226|window\n" * 7,
        "1 0.5 a\n2  1.5 b\n7 2.5 a\n",
    ],
)
def test_no_header(read, text):
    frame = read(text)
    assert len(frame) == text.count("\n")
    assert frame.columns[0] == "column1"
    assert "--header" in read.notices


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c\nx,u,p\nx,v,p\ny,v,p\ny,v,q\n",
        "A,B,class\n" + "A,B,yes\nB,A,no\n" * 9,
        "0,1,2,3\n0.5,1.5,2.5,1\n0.1,1.1,2.1,0\n",
        "2019,2020,region\n" + "5,7,north\n6,9,south\n" * 9,
        "colour,size\nred,3\n",
        "yes,no,class\nyes,no,p\nno,no,q\nno,yes,q\n",
        "no checking\nsome\nnone at all\nsome\n",
    ],
)
def test_unusual_headers(read, text):
    assert list(read(text)) == text.split("\n")[0].split(",")


def test_a_first_row_that_could_be_either_is_refused(read):
    text = "dose,0.5,2.5\n" + "1,0.25,3\n2,0.75,4\n" * 5
    with pytest.raises(BnlabError, match=r"\(dose, 0.5, 2.5\).*--header or --no-header"):
        read(text)
    assert list(read(text, header=True)) == ["dose", "0.5", "2.5"]


@pytest.mark.parametrize("ending", ["", "\n# end\n"])
def test_na_is_missing_only_where_r_would_mean_that(read, ending):
    frame = read('"region","c"\n"NA","p"\nNA,"q"\n"EU",NA\nNA,NA\n' + ending)
    assert cells(frame) == [["NA", "p"], [None, "q"], ["EU", None], [None, None]]
    assert read('region,c\nNA,p\n"EU, west",q\n')["region"].tolist() == ["NA", "EU, west"]


@pytest.mark.parametrize("closing", [".|3733", "|3733", ". | seen twice, in May"])
def test_c45_comments_without_a_header(read, closing):
    frame = read(f"41,F,f,?,1.3,negative{closing}\n23,M,f,?,4.1,sick{closing}\n" * 3)
    assert cells(frame)[0] == [41, "F", "f", None, 1.3, "negative"]
    assert "C4.5" in read.notices


def test_a_column_with_no_name_and_only_missing_values_is_said_to_be_left_out(read):
    assert list(read("1,?,p,\n2,?,q,\n")) == ["column1", "column3"]
    assert "left out 'column2'" in read.notices
    assert "column4'" not in read.notices


def test_bars_that_are_no_comments(read):
    films = read("year,length,genres\n1995,81,Comedy|Family\n1995,104,Action|Crime\n")
    assert films["genres"].tolist() == ["Comedy|Family", "Action|Crime"]
    assert read("text|c\nWell, no.|p\nYes, do.|q\n")["text"].tolist() == ["Well, no.", "Yes, do."]


def test_the_layout_can_be_dictated(read):
    frame = read('one "title\nx:y\n1:a\n', skip_rows=1, separator=":", header=False)
    assert cells(frame) == [["x", "y"], ["1", "a"]]
    assert list(read("1,7\n2,3\n", header=True)) == ["1", "7"]


def test_quotes_that_are_only_text(read):
    messages = ['"Hi" she said', '"never closed', 'a 5" disk', "plain"]
    for separator, options in [("\t", {}), (",", {"quote": "none"})]:
        text = f"m{separator}c\n" + "".join(f"{m}{separator}ham\n" for m in messages)
        assert read(text, text="m", **options)["m"].tolist() == messages


def test_rows_that_resemble_remarks_are_kept(read):
    assert len(read("kind,v,c\npart,1,p\n\npart,,\ntotal,3,q\n")) == 3


def test_repeated_names_are_made_distinct(read):
    assert list(read("a,a,a_2,c\n1,2,3,x\n")) == ["a", "a_2_", "a_2", "c"]


def test_quoted_cells_hold_line_breaks_and_quotes(read):
    assert read('a,c\n"one\r\n""two""",x\n5" disk,y\n')["a"].tolist() == ['one\n"two"', '5" disk']
    assert read('a,c\n"a \\"b\\" c",x\n')["a"].tolist() == ['a "b" c']


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b,c\nx,y,z\nx,y\nx,y,z\n", "row 3 has 2 cells"),
        ("a,b,c\nx,y,z\nx,y,z,w\nx,y,z\n", "row 3 has 4 cells"),
        ("a,b,c\n" + "x,y,z\n" * 2000 + "x,y,z,,w,w\n", "row 2002 has 6 cells"),
        ("a,b\n4,5,x\n2,5,y\n3,5,x\n", "row 2 has 3 cells"),
        ('a,b\nx,y\n"x,y\nx,y\n', "row 3 opens a quote"),
        ('a,b\nx,y\n"x,y\nx,y\n"x",y\n', "row 3 opens a quote"),
        ("a;b\n1,234;x\n2,500;y\n", "'1,234' in 'a' at row 2.*--decimal"),
        ("a;b\n1.234;x\n950;y\n", "--decimal"),
        ("a,b\n" + "x,y\n" * 99 + "x\0y,z\n", "line 101 holds a NUL"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
        (FORMS["gzip"][:-20], "cut short"),
        (FORMS["parquet"][:-20], "cut short"),
        (b"PK\x03\x04 no workbook", "not a readable workbook"),
        (b"BZh91AY&SY", "Unpack"),
        ("<!DOCTYPE html><html>", "web page"),
        ('{"a": 1}\n{"a": \n', "line 2 is not valid JSON"),
        ('{"a": 1}\n[1]\n', "record 2 is not an object"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(BnlabError, match=message):
        read(content)


def test_the_decimal_mark_is_settled_by_option_or_by_another_column(read):
    assert read("a;b\n1,234;x\n", decimal=",")["a"].tolist() == [1.234]
    assert read("a;b\n1,234;x\n", decimal=".")["a"].tolist() == [1234]
    assert read("a;b;c\n1.234;0,5;x\n")["a"].tolist() == [1234]
    assert "'1.234' in 'a' is read with a thousands separator" in read.notices
    assert read("a,b\n1.234,x\n")["a"].tolist() == [1.234]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def as_bytes(book):
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def test_workbooks(read):
    book = workbook(About=[["Read me"]], Log=[["Log"], [], NAMES, *ROWS], More=[["a", "b"], [1, 2]])
    assert_clean(read(as_bytes(book)))
    assert "--sheet" in read.notices
    assert cells(read(as_bytes(book), sheet="more")) == [[1, 2]]
    with pytest.raises(BnlabError, match="Did you mean 'More'"):
        read(as_bytes(book), sheet="Mor")


def test_merged_cells_and_errors_in_a_workbook(read):
    book = workbook(Log=[["a", "n", "c"], ["x", 1.234, "p"], [None, "#DIV/0!", "q"]])
    book["Log"].merge_cells("A2:A3")
    assert cells(read(as_bytes(book))) == [["x", 1.234, "p"], ["x", None, "q"]]


def test_a_far_off_cell_is_refused_before_the_sheet_is_laid_out(read):
    book = workbook(Log=[NAMES, *ROWS])
    book["Log"]["XFD1048576"] = 1
    with pytest.raises(BnlabError, match="1,048,576 rows and 16,384 columns"):
        read(as_bytes(book))


def test_parquet_keeps_declared_states_and_leaves_out_dates_and_lists(read):
    stored = pd.DataFrame(
        {
            "when": pd.to_datetime(["2024-01-01", "2024-01-02"]),
            "tags": [["a"], []],
            "flag": [True, False],
            "gene": pd.Categorical(["aa", "AA"], ["AA", "Aa", "aa"]),
        }
    )
    frame = read(stored.to_parquet())
    assert cells(frame) == [["true", "aa"], ["false", "AA"]]
    assert list(frame["gene"].cat.categories) == ["AA", "Aa", "aa"]
    assert list(frame.attrs["left_out"]) == ["when", "tags"]


def test_json_objects_are_flattened(read):
    frame = read('{"a": {"b": 1.5}, "ok": true, "list": [1]}\n\n{"ok": false, "c": "x"}\n')
    assert list(frame) == ["a.b", "ok", "c"]
    assert cells(frame) == [[1.5, "true", None], [None, "false", "x"]]


def test_the_extra_for_workbooks_says_how_to_install_itself(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(BnlabError, match=r"pip install 'bnlab\[excel\]'"):
        read(b"PK\x03\x04")


@pytest.mark.parametrize(
    "text",
    [
        '18.0   8   3.5\t"ford torino"\n15.5   6   2.5\t"fiat 128"\n 9.5   4   1.5\t"vw"\n',
        "18.0\t8\t3.5\tford\n15.5\t\t6\t2.5\tfiat\n9.5\t4\t1.5\tvw\n",
    ],
)
def test_columns_lined_up_with_tabs_and_spaces(read, text):
    numbers = read(text).iloc[:, :3].to_numpy().tolist()
    assert numbers == [[18, 8, 3.5], [15.5, 6, 2.5], [9.5, 4, 1.5]]


def test_doubled_tabs_are_still_empty_cells(read):
    frame = read("a\tb\tc\nx\t\tp\n\tu\tq\ny\t\tp\n")
    assert frame.isna().sum().tolist() == [1, 2, 0]


def test_the_end_mark_of_dos_is_no_part_of_a_state(read):
    assert list(read("a,c\r\n" + "x,no\r\n" * 40 + "y,no\x1a")["c"]) == ["no"] * 41


def test_a_key_that_the_first_record_lacks_keeps_its_place(read):
    assert list(read('{"b": 1, "c": "p"}\n{"a": "x", "b": 2, "c": "q"}\n')) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "values",
    [
        ["three" if row in (3, 90) else row % 6 for row in range(200)],
        [f"about {row}" if row % 4 == 3 else row / 8 for row in range(600)],
    ],
)
def test_stray_words_never_make_numbers_states(read, values):
    frame = read("x,c\n" + "".join(f"{value},p\n" for value in values))
    assert frame["x"].isna().tolist() == [isinstance(value, str) for value in values]
    assert "at row 5" in read.notices


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize(
    ("header", "row", "short"),
    [
        ("a,b,c", "x,1,p", "x,p"),
        ("a,c", "x,p", "x"),
        ("a,c", "1.5,p", "1.5"),
        ("a,c", "x y,p", "x y"),
    ],
)
def test_rows_that_lack_a_cell_are_no_remarks(read, gap, header, row, short):
    with pytest.raises(BnlabError, match=r"has \d cells, but the table has"):
        read(f"{header}\n" + f"{row}\n" * 400 + gap + f"{short}\n" * 200)


def test_one_row_that_lacks_a_cell_is_no_footnote(read):
    with pytest.raises(BnlabError, match="row 10 has 3 cells"):
        read(CLEAN + "\nsunny,2,no\n")
    with pytest.raises(BnlabError, match="row 5 has 1 cells"):
        read("sky,play\nsunny,no\nrainy,yes\n\nsunny\n")


def test_a_table_in_a_markdown_fence(read):
    assert cells(read(f"```csv\n{CLEAN}```\n")) == cells(read(CLEAN))


@pytest.mark.parametrize("odd", [0, 3, 5])
def test_no_header_and_a_separator_after_every_row_but_one(read, odd):
    lines = [f"{row / 2},{row % 2},{'pq'[row % 2]}{',' * (row != odd)}\n" for row in range(6)]
    assert cells(read("".join(lines))) == [[row / 2, row % 2, "pq"[row % 2]] for row in range(6)]


@pytest.mark.parametrize("top", ["", "// ~->[CASE-1]->~\n// Made on 1 May, by hand\n\n"])
def test_neticas_case_file(read, top):
    text = top + "IDnum  NumCases  Rain  Mm\n1  3  yes  2.5\n2  1  *  *\n3  20  no  0\n"
    frame = read(text, "cases.txt")
    assert cells(frame) == [[3, "yes", 2.5], [1, None, None], [20, "no", 0]]
    like = read(text, "cases.txt", like=frame[["Rain"]])
    assert frame.attrs["weights"] == like.attrs["weights"] == "NumCases"
    assert "weights" not in read(text, "cases.txt", numeric="NumCases").attrs
    assert cells(read("Rain Wet\nyes *\nno no\n", "a.cas")) == [["yes", None], ["no", "no"]]
    assert cells(read("stars,c\n*,p\n**,q\n")) == [["*", "p"], ["**", "q"]]


@pytest.mark.parametrize("word", ["café", "caf雨"])
def test_a_first_accent_that_lies_across_two_blocks(read, word):
    start = "name,c\n" + "tea,p\n" * 174_000
    text = start + "t" * (2**20 - len(start) - len(",p\ncaf") - 1) + f",p\n{word},q\n"
    assert text.encode()[2**20 - 2 :].startswith(word[2:].encode())
    assert read(text)["name"].iloc[-1] == word


@pytest.mark.filterwarnings("error")
def test_workbooks_are_read_with_no_warning_from_the_library(tmp_path):
    workbook(Log=[["a", "c"], ["x", "p"]]).save(tmp_path / "log.xlsx")
    cell = "<table:table-cell office:value-type='string'><text:p>{}</text:p></table:table-cell>"
    rows = "".join(
        f"<table:table-row>{cell.format(a)}{cell.format(b)}</table:table-row>"
        for a, b in ["ac", "xp"]
    )
    with zipfile.ZipFile(tmp_path / "log.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<table:table table:name='Log'>{rows}</table:table>")
    for name in "log.xlsx", "log.ods":
        assert cells(read_table(tmp_path / name)) == [["x", "p"]]

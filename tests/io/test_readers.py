"""Files as people save them give the table that a clean one gives, or name what is wrong."""

import bz2
import gzip
import io
import lzma
import os
import threading
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from ialcore import load_dataset


@pytest.fixture
def read(tmp_path):
    def load(content, **options):
        (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_dataset(tmp_path / "file", **options)

    return load


def plain(data):
    table = pd.DataFrame(data.X).assign(y=data.y).rename(columns=str.lower)
    return table.apply(
        lambda c: (
            c.astype(str).str.lower()
            if c.dtype.kind == "O"
            else c.astype("M8[s]")
            if c.dtype.kind == "M"
            else c
        )
    )


def csv(table, **options):
    return table.to_csv(index=False, **options)


def with_thousands(table):
    return table.assign(income=table["income"].map("${:,.2f}".format))


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(table, **cells):
    with pd.ExcelWriter(buffer := io.BytesIO(), "openpyxl") as book:
        table.to_excel(book, index=False)
        for place, value in cells.items():
            book.sheets["Sheet1"][place] = value
    return buffer.getvalue()


def records(table, **options):
    return table.astype({"joined": str}).to_json(orient="records", **options)


SAVED = {
    "gzip": lambda t: gzip.compress(csv(t).encode()),
    "bzip2": lambda t: bz2.compress(csv(t).encode("utf-16")),
    "xz": lambda t: lzma.compress(t.to_parquet()),
    "zstd": lambda t: pa.compress(csv(t).encode(), "zstd", asbytes=True),
    "zip from a Mac": lambda t: zipped(**{"d/": "", "d/t.csv": csv(t), "__MACOSX/d/._t.csv": "x"}),
    "JSON Lines": lambda t: records(t, lines=True).replace("\n", "\r\n\n"),
    "a JSON list": lambda t: records(t, indent=1),
    "pandas' index": lambda t: t.set_axis(np.arange(len(t)) * 7 % 100).to_csv(),
    "pandas' index, saved twice": lambda t: csv(pd.read_csv(io.StringIO(t.to_csv()))),
    "R's row names": lambda t: t.to_csv(sep=" ", index_label=False, na_rep="NA", quoting=2),
    "tabs, some doubled": lambda t: csv(t, sep="\t", na_rep="?", quoting=2).replace(
        "0\t", "0\t\t", 9
    ),
    "dashes for units": lambda t: csv(t).replace("\n", "\n-,-,-,EUR,-,-,-\n", 1),
    "a padded note": lambda t: csv(t) + ",,,,,,\nSource: a survey,,,,,,\n",
    "a workbook with notes around": lambda t: workbook(
        t, J2="checked", A250="Source: a survey", ZZ9=1
    ),
    "semicolons and decimal commas": lambda t: csv(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: csv(t, decimal=","),
    "tabs": lambda t: csv(t, sep="\t"),
    "bars": lambda t: csv(t, sep="|"),
    "spaces": lambda t: csv(t, sep=" ", na_rep="?").replace("\n", "  \n   "),
    "all quoted": lambda t: csv(t, quoting=1).replace('","', '", "'),
    "BOM and CRLF": lambda t: csv(t, lineterminator="\r\n").encode("utf-8-sig"),
    "CR": lambda t: csv(t, lineterminator="\r"),
    "Windows-1252": lambda t: csv(t).encode("cp1252"),
    "UTF-16": lambda t: csv(t, sep="\t").encode("utf-16"),
    "title": lambda t: "Customers, by city\nExported 2024-05-01\n\n" + csv(t),
    "padded title": lambda t: "Customers;;;;;;\n;;;;;;\n" + csv(t, sep=";"),
    "titles of several cells": lambda t: "Site:,Leeds\nReport,2024-01-05,by,me,,,\n\n" + csv(t),
    "units": lambda t: csv(t).replace("\n", "\n,,,EUR,times,share,\n", 1),
    "totals and a note": lambda t: csv(t) + "Total,,,9,9,9,yes\n\nSource: a survey\n",
    "commented header": lambda t: "# " + csv(t, sep=" ", na_rep="?"),
    "sep line": lambda t: "sep=;\n" + csv(t, sep=";"),
    "empty rows": lambda t: csv(t).replace("\n", "\n\n,,,,,,\n  \n", 9) + ",,\n",
    "padded cells": lambda t: csv(t).replace(",", " ,  "),
    "trailing separators": lambda t: csv(t).replace("\n", ",\n"),
    "upper case": lambda t: csv(t).upper(),
    "mixed case": lambda t: csv(t).replace("Malmö", "MALMÖ", 7).replace("yes", "Yes", 3),
    "decomposed accents": lambda t: csv(t).replace("ö", "o\u0308", 9),
    "gaps": lambda t: csv(t, na_rep="-"),
    "thousands": lambda t: csv(with_thousands(t)),
    "percent": lambda t: csv(t.assign(rate=t["rate"].map("{:.1%}".format, "ignore"))),
    "day first": lambda t: csv(t, date_format="%d.%m.%Y"),
    "month first": lambda t: csv(t, date_format="%m/%d/%y"),
    "month names": lambda t: csv(t, date_format="%d %b %Y"),
    "parquet": lambda t: t.to_parquet(),
}


@pytest.mark.parametrize("form", SAVED)
def test_as_people_save_it(customers, read, form, monkeypatch):
    monkeypatch.setattr("ialcore.io.tables.delimited.BLOCK_CHARACTERS", 2000)
    expected = plain(type("Expected", (), {"X": customers.iloc[:, 1:-1], "y": customers["churn"]}))
    assert_frame_equal(plain(read(SAVED[form](customers))), expected, check_dtype=False)


def test_a_workbook_with_a_title_and_an_empty_first_sheet(customers, read, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="empty")
        customers.to_excel(book, sheet_name="rows", index=False, startrow=3, startcol=1)
        book.sheets["rows"]["A1"] = "Customers"
    assert_frame_equal(plain(load_dataset(tmp_path / "book.xlsx")), plain(read(csv(customers))))


@pytest.mark.parametrize(
    ("text", "X", "y"),
    [
        ("1 1:0.5 3:2\n-1 2:1 # note\n1\n", [[0.5, 0, 2], [0, 1, 0], [0, 0, 0]], [1, -1, 1]),
        ("3 2 2\n1 2\n0 1\n3 4\n1 0\n5 6\n0 1\n", [[1, 2], [3, 4], [5, 6]], [1, 0, 1]),
        ("3 2 1\n4 5 0\n6 7 1\n", [[3, 2], [4, 5], [6, 7]], [1, 0, 1]),
        ("1,5 2,5 1\n3,5 4,5 0\n0,5 1,0 0\n", [[1.5, 2.5], [3.5, 4.5], [0.5, 1]], [1, 0, 0]),
        (
            "% c\n@RELATION r\n@ATTRIBUTE 'a b' REAL\n@ATTRIBUTE c {ä,o}\n@DATA\n1,ä\n2,o\n",
            [[1], [2]],
            ["ä", "o"],
        ),
        ("a;b;y\n1.234;0,5;u\n12;1.000,25;v\n", [[1234, 0.5], [12, 1000.25]], ["u", "v"]),
        ('a,y\n1,"two\nlines"\n2,5" nail\n3,x\n', [[1], [2], [3]], ["two\nlines", '5" nail', "x"]),
        (
            "@relation r\n@attribute a real\n@attribute c {'x, y',z}\n@data\n1,z\n2, 'x, y'\n",
            [[1], [2]],
            ["z", "x, y"],
        ),
        ("# a b y\n15 3 3\n1 2 4\n", [[15, 3], [1, 2]], [3, 4]),
        (
            "400,410,420,kind\n1,3,2,u\n5,1,4,v\n2,2,7,u\n",
            [[1, 3, 2], [5, 1, 4], [2, 2, 7]],
            ["u", "v", "u"],
        ),
        ("a,y\n1,p|q\n2,r|s\n3,p|q\n", [[1], [2], [3]], ["p|q", "r|s", "p|q"]),
        ("a,b,y\n" + "1,2,3\n2,1,1\n" * 3 + "9,9,12\n", [[1, 2], [2, 1]] * 3, [3, 1] * 3),
        ('18.0   8  \t1\t"a  b"\n15.0   6  \t2\t"c"\n', [[18, 8, 1], [15, 6, 2]], ["a  b", "c"]),
        ('a, y\n1, "p, ""q"""\n2, "r"\n', [[1], [2]], ['p, "q"', "r"]),
        (
            "|1x3 a note\n1, 5, low.\n2, 7, high.\n3, 4, low.\n",
            [[1, 5], [2, 7], [3, 4]],
            ["low", "high", "low"],
        ),
        ("a,y\n1,Inc.\n2,Ltd.\n", [[1], [2]], ["Inc.", "Ltd."]),
        ("a,y\n1,Bb\n2,BB\n3,bb\n4,other\n", [[1], [2], [3], [4]], ["Bb", "BB", "bb", "other"]),
        ("a,y\n1,Ab\n2,AB\n3,ab\n4,?\n", [[1], [2], [3]], ["Ab", "AB", "ab"]),
        ("C# skill,y\nlow,u\nlow,v\nhigh,v\n", [["low"], ["low"], ["high"]], ["u", "v", "v"]),
        ("2 2 1\n1 2 0\n3 4 1\n", [[1, 2], [3, 4]], [0, 1]),
        ("2 1 2\n5\n-1 1\n6\n1 -1\n", [[5], [6]], [1, 0]),
        ("1 7:1 199999:2\n0 7:3\n", [[1, 2], [3, 0]], [1, 0]),
        ('{"a": 1, "y": "u"}\n{"y": 2, "a": "3"}\n', [[1], [3]], ["u", "2"]),
        (
            '{"y": "u", "a": 2}\n{"a": 1, "y": "u"}\n{"a": 1, "y": "v"}\n',
            [[2], [1], [1]],
            ["u", "u", "v"],
        ),
        (
            "a,b,y\n" + "1,-1,3\n-1,1,4\n" * 3 + "0,0,5\n",
            [[1, -1], [-1, 1]] * 3 + [[0, 0]],
            [3, 4] * 3 + [5],
        ),
        (
            "a,y\n" + "1,good\n2,bad\n" * 3 + "3,average\n",
            [[1], [2]] * 3 + [[3]],
            ["good", "bad"] * 3 + ["average"],
        ),
        (
            "0,1,2,0.5\n5,3,1,2.5\n4,1,1,3.5\n7,2,3,1.5\n",
            [[0, 1, 2], [5, 3, 1], [4, 1, 1], [7, 2, 3]],
            [0.5, 2.5, 3.5, 1.5],
        ),
        (
            'a\ty\n1\t"hello\n2\tu\n3\tbye"\n4\tu\n5\tu\n',
            [[1], [2], [3], [4], [5]],
            ['"hello', "u", 'bye"', "u", "u"],
        ),
        ('a\ty\n1\t"two\nlines"\n2\tu\n', [[1], [2]], ["two\nlines", "u"]),
        (
            "t,y\n18.00.00,u\n19.00.00,v\n18.00.00,u\n",
            [["18.00.00"], ["19.00.00"], ["18.00.00"]],
            ["u", "v", "u"],
        ),
        ("y\ta\n\t\nclass\t\nu\t1\nv\t2\n", [[1], [2]], ["u", "v"]),
        (
            "@relation r\n@attribute a real\n@attribute y {~,+}\n@data\n1\t~\n2\t+\n",
            [[1], [2]],
            ["~", "+"],
        ),
        ("PAR1,y\n1,u\n2,v\n", [[1], [2]], ["u", "v"]),
        ("BZh,y\n1,u\n2,v\n", [[1], [2]], ["u", "v"]),
        ("a,y\n1,hid\n2,hId\n3,None\n4,\n", [[1], [2], [3]], ["hid", "hId", "None"]),
        ("a,p,q\n1,0,1\n2,1,0\n" + "3,1,0\n" * 18, [[1], [2]] + [[3]] * 18, ["q"] + ["p"] * 19),
    ],
)
def test_small_files(read, text, X, y):
    data = read(text)
    assert (np.asarray(data.X).tolist(), data.y.tolist()) == (X, y)


@pytest.mark.parametrize(
    ("text", "cause", "fix"),
    [
        (
            "a,y\n1,u\n2,v\n3x,u\n4,v\n",
            "column 'a', data row 3: '3x' is not a number",
            {"missing": "3x"},
        ),
        ("a,y\n1,u\n2,v\n5+,u\n1,v\n", "--text", {"text": "a"}),
        ('a,y\n"1,234",u\n12,v\n', "decimals or thousands", {"decimal": ","}),
        ("a;y\n1.234;u\n12;v\n", "decimals or thousands", {"decimal": "."}),
        ("a,y\n01/02/2024,u\n03/04/2024,v\n", "day or the month", {"dates": "dmy"}),
        ("a,y\n31/02/2024,u\n03/04/2024,v\n", "not a date that exists", None),
        ("a,b,y\n1,2,u\n3,v\n5,6,u\n7,8,v\n", "'3,v' has 2 cells", None),
        ('a,y\n1,u\n2,v\n3,"u\n4,v\n', "quote is left open", None),
        ("a,b,y\n1.5,1,1,note\n2.5,1,0,more\n", "3 names, but its rows 4 cells", None),
        (
            "a,y\n1,\n" + "".join(f"{v},u\n" for v in [*range(26), "one", "two", "tbc", "x"]),
            "data row 28: 'one'",
            None,
        ),
        ("a,a,y\n1,2,u\n", "columns 1 and 2 are both named", None),
        ("", "empty", None),
        ("a,b\n", "no rows", None),
        ("4 2 1\n1 2\n0\n", "promises 4 rows", None),
        (b"PK\x03\x04broken", "spreadsheet", None),
        (zipped(**{"[Content_Types].xml": "<"}), "not a readable spreadsheet", None),
        (zipped(a="1,2", b="3,4"), "archive of 2 files .'a', 'b'", None),
        (gzip.compress(b"a,y\n1,u\n2,v\n")[:-9], "cannot read file: Compressed file ended", None),
        ("w,h\nu,1,2\nv,3,4\nu,5,6\n", "2 names, but its rows 3 cells", {"target": 0}),
        ('{\n "a": {"0": 1}\n}', "one object for each row", None),
        ('// note\n{"a": 1}\n', "one object for each row", None),
        (
            "y,id\n" + "".join(f"{i % 2},{i}\n" for i in range(30)),
            "'id' is an identifier",
            {"target": 0, "keep": "id"},
        ),
        ('{"a":{"0":1},"y":{"0":2}}', 'orient="records"', None),
        ("@relation r\n@attribute a real\n@attribute y real\n@data\n{0 1},{2}\n", "a weight", None),
        ("1,3 1:0.5\n2 2:1\n", "several labels", None),
        (
            "@relation r\n@attribute a real\n@attribute y {u,v}\n@data\n1,u\nx,v\n",
            "'x' is not a number",
            None,
        ),
        (b"$FL2@(#) SPSS DATA FILE\0", "an SPSS file", None),
        (gzip.compress(b"RDX3\nX\n\0\0\0\3"), "an R file", None),
        ("\n<!DOCTYPE html>\n<html>", "a web page", None),
    ],
)
def test_doubts_name_their_cause(read, text, cause, fix):
    with pytest.raises(ValueError, match=cause):
        read(text)
    assert fix is None or len(read(text, **fix).y) >= 2


def test_options(customers, read):
    text = csv(
        customers.assign(
            part=["train", "Test", "train", "val"] * 60, visits=customers["visits"].replace(0, -999)
        )
    )
    data = read(text, target=3, drop=["Churn"], keep="customer id", split_by="part", missing=-999)
    assert (list(data.X), data.task, data.sizes) == (
        ["customer_id", "joined", "city", "visits", "rate"],
        "regression",
        (120, 60, 60),
    )
    assert data.X["visits"].isna().sum() == (customers["visits"] == 0).sum()
    assert data.split()[2].y.tolist() == customers["income"][1::4].tolist()
    assert len(set(read(csv(customers), split_by="city").groups)) == 3
    with pytest.raises(ValueError, match="did you mean 'income'"):
        read(text, target="incme")


@given(st.one_of(st.binary(max_size=60), st.text('ab1 2,;."\n\t:-@', max_size=60)))
def test_any_content_gives_a_table_or_a_plain_error(read, content):
    try:
        data = read(content)
    except ValueError as error:
        assert str(error)
    else:
        assert data.X.shape[0] == len(data.y)


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (lambda table, file: table.to_stata(file), "Stata"),
        (lambda table, file: table.to_stata(file, version=118), "Stata"),
        (pd.DataFrame.to_feather, "Feather"),
        (pd.DataFrame.to_pickle, "pickle"),
        (lambda table, file: np.save(file, table.to_numpy()), "NumPy"),
    ],
)
def test_other_programs_files_are_refused_by_name(read, write, name):
    write(pd.DataFrame({"a": [1.0, 2.0], "y": [0, 1]}), file := io.BytesIO())
    with pytest.raises(ValueError, match=f"{name}.*save its table as CSV"):
        read(file.getvalue())


ZIPS, REGIONS = ["010", "20", "010", "20"], ["NA", "EU", "na", "NA"]
CELLS = list(zip(REGIONS, ["007", "008", "010", "007"], ZIPS, "1234", strict=True))


def rows(pattern):
    return "".join(pattern.format(*row) + "\n" for row in CELLS)


DECLARED = {
    "ARFF": "@relation r\n@attribute n numeric % it's a count\n@attribute zip string\n"
    "@attribute y {EU,NA,na}\n@data\n" + rows("{1},'{2}',{0} % 100% sure, 'really'"),
    "sparse ARFF": "@relation r\n@attribute n real\n@attribute zip {010,20}\n@attribute y {NA,EU,na}\n"
    "@data\n{0 7}\n{0 8, 1 '20', 2 EU}\n{0 10,2 na}\n{ 0 7, 1 20 }\n",
    "KEEL": "@relation r\n@attribute y{EU,NA,na}\n@attribute n real[0,9]\n@attribute zip {010, 20}\n"
    "@attribute id integer [1,4]\n@inputs n, zip\n@output y\n@data\n" + rows("{}, {}, {}, {}"),
    "Orange": "y\tn\tzip\tid\nEU NA na\tc\td\tc\nclass\t\t\tmeta\n" + rows("{}\t{}\t{}\t{}"),
    "Orange's one line": "cD#y,C#n,D#zip,i#id\n" + rows("{},{},{},{}"),
    "Parquet": pd.DataFrame({"n": [7, 8, 10, 7], "zip": ZIPS, "y": REGIONS}).to_parquet(),
}


@pytest.mark.parametrize("form", DECLARED)
def test_declared_types_and_outputs_are_believed(read, form):
    data = read(DECLARED[form])
    assert data.X.to_dict("list") == {"n": [7, 8, 10, 7], "zip": ZIPS}
    assert data.y.tolist() == REGIONS


def test_a_declared_target_settles_the_task(read):
    head = "@relation r\n@attribute day date 'dd/MM/yy'\n@attribute y "
    body = "\n@data\n" + "".join(f"0{1 + i % 9}/02/24,{i % 3}\n" for i in range(60))
    assert read(head + "numeric" + body).task == "regression"
    data = read(head + "{0,1,2}" + body)
    assert (data.task, set(data.X["day"].dt.month)) == ("classification", {2})
    codes = pd.Categorical(np.arange(90) % 30)
    table = pd.DataFrame({"plan": codes, "day": ["2024-03-01", "2024-03-02"] * 45, "y": codes})
    data = read(table.assign(tags=[[1, 2]] * 90).to_parquet(), target="y", drop="tags")
    assert (data.task, data.y.tolist()) == ("classification", list(codes))
    assert [dtype.kind for dtype in data.X.dtypes] == ["O", "M"]


@pytest.mark.parametrize("form", ["%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B-%Y"])
def test_months_are_dates_and_seasons_are_not(read, form):
    months = pd.date_range("2019-01-01", periods=24, freq="MS")
    seasons = [f"{year}-{(year + 1) % 100:02}" for year in range(2002, 2014)] * 2
    X = read(csv(pd.DataFrame({"a": months.strftime(form), "b": seasons, "y": range(24)}))).X
    assert (X["a"].tolist(), X["b"].tolist()) == (months.tolist(), seasons)


@pytest.mark.parametrize(("mark", "odd"), [(",", "28.9"), (".", "28,9")])
def test_a_cell_that_contradicts_the_given_decimal_mark_is_named(read, mark, odd):
    with pytest.raises(ValueError, match=f"data row 2: '{odd}' does not have the decimal mark"):
        read(f"a;y\n1{mark}5;u\n{odd};v\n", decimal=mark)


def test_a_named_pipe_is_read_like_a_file(customers, read, tmp_path):
    os.mkfifo(pipe := tmp_path / "t.csv.gz")
    content = gzip.compress(csv(customers).encode())
    threading.Thread(target=pipe.write_bytes, args=[content], daemon=True).start()
    data = load_dataset(pipe)
    assert_frame_equal(plain(data), plain(read(csv(customers))))
    assert data.name == "t"


@pytest.mark.parametrize(
    "cell", ["1" * 300_000 + "x", "1 " * 150_000, "\\'" * 150_000 + "%"], ids=len
)
def test_a_very_long_cell_is_read_whole(read, cell):
    """In quadratic time, each of these would take many minutes."""
    body = "".join(f"{i},{cell if i == 2 else 'u'}\n" for i in range(9))
    assert read("a,y\n" + body).y[2] == cell.strip()
    assert read("@relation r\n@attribute a real\n@attribute y string\n@data\n" + body).y[2]


def test_a_mark_for_gaps_may_have_a_decimal_comma(read):
    data = read("a;y\n1,5;u\n-200,0;v\n2,5;u\n", missing="-200,0")
    np.testing.assert_array_equal(data.X["a"], [1.5, np.nan, 2.5])

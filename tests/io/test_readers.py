"""Files as people save them give the table that a clean one gives, or name what is wrong."""

import numpy as np
import pandas as pd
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


SAVED = {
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

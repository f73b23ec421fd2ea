"""A column means the same in any form, or is refused by name."""

import datetime
import io
import warnings
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

import ialcore
from ialcore import IALRegressor, NetworkRegressor
from ialcore.data.frames import Frame

N = 240
rng = np.random.default_rng(0)
K, NOISE = rng.integers(12, size=N), rng.normal(size=N)
MANY = 3 * K + np.arange(N) % 3
Y = np.sin(K) + K / 4
DAYS = pd.Series(pd.Timestamp("2021-03-01") + pd.to_timedelta(MANY * 11, "D"))
MOMENTS = DAYS + pd.to_timedelta(MANY * 2321.5, "s")
WORDS = np.array([*"abcdefgh", "New York", "Malmö", "it's", "x,y"])

# name: (kind, values)
COLUMNS = {
    "floats": ("number", K / 7),
    "float32": ("number", (K / 7).astype(np.float32)),
    "integers": ("number", K * 1000),
    "zeros and ones": ("number", K % 2),
    "large integers": ("number", K + 10**12),
    "decimals": ("number", [Decimal(int(k)) / 4 for k in K]),
    "money": ("number", [f"${1000 + 150 * k:,.2f}" for k in MANY]),
    "percentages": ("number", [f"{k * 2.5}%" for k in MANY]),
    "no-data cells": ("number", np.where(K == 3, 1e20, K)),
    "bools": ("flag", K % 2 == 0),
    "truths": ("flag", np.where(K % 2, "TRUE", "FALSE")),
    "words": ("category", WORDS[K]),
    "a level called None": ("category", np.array(["None", "a", "b"])[K % 3]),
    "codes": ("category", [f"{k:03}" for k in K]),
    "integer levels": ("category", pd.Categorical(K)),
    "fractional levels": ("category", pd.Categorical((K / 10).astype(np.float32))),
    "bool levels": ("category", pd.Categorical(K > 5)),
    "date levels": ("category", pd.Categorical(DAYS)),
    "mixed levels": ("category", np.array([1, "two", 3.5, "IV"] * 3, object)[K]),
    "bytes": ("category", np.char.encode(WORDS[K]).astype(object)),
    "time levels": ("category", [f"{k:02}:30" for k in K]),
    "duration levels": ("category", pd.Categorical(pd.to_timedelta(K * 5, "h"))),
    "doubtful levels": ("category", [f"{k + 1},500" for k in K]),
    "padded numbers": ("number", [f"{k:02}" for k in K]),
    "intervals": ("category", pd.cut(K, 4)),
    "months": ("moment", DAYS.dt.to_period("M")),
    "dates": ("moment", DAYS),
    "date objects": ("moment", DAYS.dt.date),
    "moments": ("moment", MOMENTS),
    "zoned moments": ("moment", MOMENTS.dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo")),
    "day first": ("moment", DAYS.dt.strftime("%d.%m.%Y")),
    "times": ("time of day", MOMENTS.dt.time),
    "clock text": ("time of day", MOMENTS.dt.strftime("%I:%M %p")),
    "durations": ("duration", MOMENTS - DAYS[0]),
    "whole days": ("duration", DAYS - DAYS[0]),
}


def table(values):
    return pd.DataFrame({"other": NOISE[: len(values)], "it": values})


def changed(change):
    return lambda X: X.assign(it=change(X["it"]))


def through_csv(**options):
    return lambda X: pd.read_csv(io.StringIO(X.to_csv(index=False)), **options)


def as_numbers(column):
    numbers = pd.to_numeric(column.astype(object))
    assume(column.dtype.kind not in "mM")
    return numbers


FORMS = {
    "object": changed(lambda c: c.astype(object)),
    "text": changed(lambda c: c.astype(str).where(c.notna())),
    "Python text": changed(lambda c: c.astype("string[python]")),
    "text with blanks": changed(lambda c: c.astype(str).where(c.notna(), "").astype(object)),
    "category": changed(lambda c: c.astype("category")),
    "string views": changed(lambda c: c.astype("string").astype(pd.ArrowDtype(pa.string_view()))),
    "plain": changed(np.asarray),
    "nullable": lambda X: X.convert_dtypes(),
    "Arrow types": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "numbers": changed(as_numbers),
    "floats": changed(lambda c: as_numbers(c).astype(float)),
    "sparse": changed(lambda c: as_numbers(c).astype("Sparse[float]")),
    "nanoseconds": changed(lambda c: c.dt.as_unit("ns")),
    "another zone": changed(lambda c: c.dt.tz_convert("Asia/Tokyo")),
    "CSV": through_csv(),
    "CSV as text": through_csv(dtype=str, keep_default_na=False),
    "CSV by Arrow": through_csv(engine="pyarrow", dtype_backend="pyarrow"),
    "Parquet": lambda X: pd.read_parquet(io.BytesIO(X.to_parquet())),
    "Arrow": pa.table,
    "Polars": pl.from_pandas,
}


@cache
def fitted(name, gaps):
    X = table(COLUMNS[name][1])
    if gaps and "None" not in name:  # a CSV file could not tell them apart
        X["it"] = X["it"].mask(np.arange(N) % 9 == 0)
    return NetworkRegressor(4, max_epochs=60, random_state=0).fit(X, Y), X


def in_form(X, forms):
    """None if pandas cannot make that form of this column."""
    try:
        with warnings.catch_warnings(action="ignore"):
            for form in forms:
                X = FORMS[form](X.to_pandas() if hasattr(X, "to_pandas") else X)
    except (ValueError, TypeError, AttributeError, NotImplementedError, pl.exceptions.PolarsError):
        return None
    return X


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("name", COLUMNS)
def test_each_column_has_its_kind_and_survives_csv_and_saving(name, gaps, tmp_path):
    model, X = fitted(name, gaps)
    assert model.schema_.loc["it", "kind"] == COLUMNS[name][0]
    assert np.ptp(model.predict(X.assign(other=0))) > 0.05  # or sameness would prove nothing
    ialcore.save(model, tmp_path / "m")
    loaded = ialcore.load(tmp_path / "m")
    assert loaded.schema_.equals(model.schema_)
    for form in ["object"] + ["CSV", "CSV as text", "category"] * (name != "months"):
        assert_allclose(loaded.predict(FORMS[form](X)), model.predict(X), atol=1e-4)


@settings(max_examples=700)
@given(
    st.sampled_from(list(COLUMNS)),
    st.booleans(),
    st.lists(st.sampled_from(list(FORMS)), min_size=1, max_size=2),
    st.sampled_from([1, 3, N]),
)
def test_any_form_gives_the_same_answers_or_names_the_column(name, gaps, forms, n_rows):
    model, X = fitted(name, gaps)
    other = in_form(X[:n_rows], forms)
    assume(other is not None and not (name == "intervals" and "Arrow" in forms))  # pyarrow fails
    try:
        answers = model.predict(other)
    except ValueError as error:
        assert "'it'" in str(error)
    else:
        assert_allclose(answers, model.predict(X[:n_rows]), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "later", "example"),
    [
        ("words", K, "'10'"),
        ("integer levels", WORDS[K], "it's"),
        ("dates", DAYS.astype("int64"), "'16"),
        ("floats", DAYS, "2022-0"),
        ("floats", WORDS[K], "it's"),
        ("bools", K, "'10'"),
        ("durations", K, "'10'"),
        ("times", DAYS, "2022-0"),
        ("floats", ["1,234"] * N, "1,234"),
        ("dates", ["01/02/2021"] * N, "01/02/2021"),
        ("floats", [[1]] * N, "unhashable"),
    ],
)
def test_another_kind_of_value_is_refused_with_an_example(name, later, example):
    with pytest.raises(ValueError, match=f"column 'it'.*{example}"):
        fitted(name, False)[0].predict(table(later))


def convert(values):
    X = table(values)
    return (
        NetworkRegressor(max_epochs=0, early_stopping=False)
        .fit(X, X["other"])
        .model_.schema.convert(Frame.of(X))[1]
    )


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["$1,200", "$35", "(£7)"], [1200, 35, -7]),
        (["1.234,5", "2.000", "12 %"], [1234.5, 2000, 0.12]),
        (["1970-01-02", "1970-01-01T01:00:00+01:00", ""], [86400, 0, np.nan]),
        (["01/13/1970", "01/02/1970", "2 Jan 1970"], [12 * 86400, 86400, 86400]),
        (["12:05 am", "12:05 PM", "23:59:59.5"], [300, 43500, 86399.5]),
        (["1 day, 0:00:01", "25:00:00", "-1 days +23:00:00"], [86401, 90000, -3600]),
        ([datetime.time(1), None, datetime.time(0, 1)], [3600, np.nan, 60]),
    ],
)
def test_text_spells_known_numbers(texts, numbers):
    assert_allclose(convert(texts), numbers)


def test_the_fit_settles_doubts_about_later_text():
    model, X = fitted("day first", False)
    doubtful = X[DAYS.dt.day.between(2, 12) & (DAYS.dt.day != DAYS.dt.month)]
    assert np.array_equal(model.predict(doubtful), model.predict(X)[doubtful.index])


def test_levels_that_the_fit_told_apart_stay_apart():
    X = table(np.array(["1", "01", "a", "A"])[K % 4])
    model = IALRegressor(random_state=0).fit(X[:160], K[:160] % 4)
    assert model.score(X[160:], K[160:] % 4) > 0.98
    with pytest.raises(ValueError, match=r"'it'.*several of this column's levels"):
        model.predict(table([1]))


def test_new_levels_and_a_few_words_among_few_numbers_are_no_error():
    X = table(np.array(["1", "2", "3", "4+"])[K % 4])
    model = IALRegressor(random_state=0).fit(X, K % 4)
    assert model.schema_.loc["it", "levels"] == ("1", "2", "3", "4+")
    assert model.predict(table(["7"])) == model.predict(table(["many"]))
    words = fitted("words", False)[0]
    assert words.predict(table(["7"])) == words.predict(table(["7", "a"]))[0]


@pytest.mark.parametrize(
    "levels",
    [
        ["1:10", "1:20"],
        ["1.2.10", "2.13.10"],
        ["1 day", "7 days"],
        ["1,2", "1,3"],
        ["0", "none", "-"],
    ],
)
def test_a_few_texts_that_only_look_like_measures_are_levels(levels):
    model = NetworkRegressor(max_epochs=0).fit(table(levels * 20), Y[: 20 * len(levels)])
    assert set(model.schema_.loc["it", "levels"]) == set(levels)


def test_long_codes_that_a_gap_has_turned_into_floats_are_refused():
    model = NetworkRegressor(max_epochs=0).fit(table(pd.Categorical(K + 2**60)), Y)
    with pytest.raises(ValueError, match=r"'it'.*lost digits"):
        model.predict(table([2**60 + 1, None]))


@pytest.mark.parametrize("recipe", ["modern", "thesis"])
@pytest.mark.parametrize("marks", [[1e20], [-3.4e38] * 60, [1e300, -1e20, 9.97e36], [-99999] * 5])
def test_no_data_cells_do_not_flatten_their_column(recipe, marks):
    x = np.random.default_rng(0).uniform(0, 9, 600)
    X = np.r_[marks, x[len(marks) :]][:, None]
    model = IALRegressor("ilia2", recipe, random_state=0).fit(X[:400], x[:400])
    assert model.score(X[400:], x[400:]) > 0.95
    assert model.predict([[marks[0]]]) == model.predict([[np.nan]])


def test_long_tails_and_rare_large_values_are_data():
    X = np.c_[
        np.exp(3 * NOISE), (K == 0) * 1e6, 1e18 + 1e15 * NOISE, np.array([1, 2, 4096, 65536])[K % 4]
    ]
    assert NetworkRegressor(max_epochs=0).fit(X, Y).schema_["no_data_outside"].isna().all()


@pytest.mark.parametrize("empty", [np.nan, None, "", pd.NaT, pd.NA])
def test_an_empty_column_is_announced_and_never_read(empty):
    with pytest.warns(UserWarning, match="empty.*'it'") as caught:
        model = IALRegressor(random_state=0).fit(table([empty] * N), NOISE)
    assert caught[0].filename == __file__
    assert model.schema_.loc["it", ["kind", "set_aside"]].tolist() == ["ignored", "empty"]
    later = [WORDS[K], K, DAYS, [np.inf] * N, [[1]] * N]
    assert len({model.predict(table(values)).tobytes() for values in later}) == 1


def test_sparse_input_keeps_its_digits_and_an_array_is_not_copied():
    X = np.c_[1e9 + NOISE, K]
    dense, thin = (IALRegressor(random_state=0).fit(x, NOISE) for x in (X, sparse.csr_array(X)))
    assert np.array_equal(thin.predict(sparse.csc_matrix(X)), dense.predict(X))
    assert dense.model_.schema.convert(Frame.of(X)) is X

"""The codes, at every CPU level, against their definition in NumPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ialcore import core
from ialcore.core.columns import CODE, KINDS, Columns
from ialcore.data.frames import Frame
from ialcore.data.schema import TypedColumns


def twin(x, code):
    if code["kind"] == KINDS["missing"]:
        return np.isnan(x) * code["scale"]
    if code["kind"] == KINDS["equals"]:
        return np.where(x == code["offset"], code["scale"], code["fill"])
    z = np.where(np.isnan(x), code["fill"], (x - code["offset"]) * code["scale"])
    if code["gain"]:
        z = np.arcsinh(z) * code["gain"] + code["shift"]
    return z / np.sqrt(1 + (z / code["clip"]) ** 2) if code["clip"] else z


CODES = np.array(
    [
        (0, KINDS["number"], 3, 0.5, -1, 0, 0, 0),
        (0, KINDS["missing"], 0, 2, 0, 0, 0, 0),
        (1, KINDS["number"], -2, 40, 0.3, 0.7, -1.5, 0),
        (1, KINDS["number"], 1, 0.3, 0, 0, 0, 5),
        (2, KINDS["equals"], 2, 0.95, 0.05, 0, 0, 0),
        (2, KINDS["number"], 0, 1e4, 2, 0.4, 0.2, 3),
    ],
    CODE,
)


@given(
    st.sampled_from([1, 15, 16, 127, 128, 129, 400]),
    st.sampled_from(["f8", "f4", "i8", "i4", "u1", "i2", ">f8"]),
    st.sampled_from(
        [
            np.ascontiguousarray,
            np.asfortranarray,
            lambda X: list(X.T),
            lambda X: X[::-1].copy()[::-1],
        ]
    ),
)
def test_codes_and_summaries_are_their_definitions(level, n_rows, dtype, layout):
    rng = np.random.default_rng(n_rows)
    X = (rng.integers(0, 9, (n_rows, 3)) * np.where(rng.random((n_rows, 3)) < 0.3, 2.75, 1)).astype(
        dtype
    )
    if X.dtype.kind == "f":
        X[1::7] = np.nan
    columns, rows, exact = Columns(layout(X)), rng.permutation(n_rows), X.astype(float)
    table = columns.encode(CODES, core.Table(n_rows, len(CODES), level), 0, rows)
    expected = np.column_stack([twin(exact[rows, code["column"]], code) for code in CODES])
    assert_allclose(table.unpack(), expected, rtol=1e-5, atol=1e-5)
    figures = [f(exact, axis=0) for f in (np.nanmin, np.nanmax, np.nanmean, np.nanstd)]
    assert_allclose(columns.summarise(), [np.isfinite(exact).sum(axis=0), *figures], atol=1e-12)


def inputs(X, scaling):
    columns = TypedColumns.of(Frame.of(X))
    return columns.schema(scaling).encode(Columns(columns.numbers)).unpack()


def test_a_small_table_has_known_inputs():
    X = pd.DataFrame({"x": [10, 20, 50, np.nan], "share": [0.2, 0.4, 0.4, 1], "k": [*"bbAA"]})
    expected = [[0, 0, 0.2, 0, 1], [0.25, 0, 0.4, 0, 1], [1, 0, 0.4, 1, 0], [5 / 12, 1, 1, 1, 0]]
    assert_allclose(inputs(X, "range"), expected, atol=1e-7)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_long_tail_keeps_its_order_and_its_bulk_stays_spread(sign):
    x = np.sort(sign * np.exp(3 * np.random.default_rng(0).normal(size=2000)))
    z = inputs(x[:, None], "standard")[:, 0]
    assert (np.diff(z) >= 0).all()
    assert np.abs(z).max() < 5
    assert z[1500] - z[500] > 0.7 > 20 * (x[1500] - x[500]) / x.std()


def test_a_rare_flag_is_not_blown_up():
    z = inputs((np.arange(2000) == 7)[:, None] * 30.0, "standard")
    assert z.max() - z.min() == pytest.approx(2 / np.sqrt(1 + 4 / 25), abs=1e-3)

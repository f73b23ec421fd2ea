"""The quick ways with plain text give what Python's own parsers give."""

import re
from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ialcore.data.plain import GLANCE, plain_numbers, short_numbers

DECIMALS = st.from_regex(r"-?([0-9]{1,12}(\.[0-9]{0,9})?|\.[0-9]{1,16})(e-?[0-9])?", fullmatch=True)


@given(
    st.lists(DECIMALS | st.sampled_from(["", "NA", None]), min_size=1),
    st.sampled_from(".,"),
    st.booleans(),
)
def test_numbers_have_the_bits_of_float(cells, mark, is_large):
    cells = ["1"] * GLANCE + cells
    spelled = ["skipped"] + [cell and cell.replace(".", mark) for cell in cells]
    text = pa.array(spelled, pa.large_string() if is_large else pa.string())
    found = plain_numbers(pa.chunked_array([text[1:7], text[7:7], text[7:]]), mark, ("", "NA"))
    expected = np.array([np.nan if cell in ("", "NA", None) else float(cell) for cell in cells])
    np.testing.assert_array_equal(found, expected)
    assert (np.signbit(found) == np.signbit(expected))[~np.isnan(expected)].all()


@pytest.mark.parametrize(
    "cell", ["-", ".", "-.", "1.2.3", "1-2", "--1", "1,5", "1 ", "٣", "1:", "1/", "./", "1./"]
)
def test_anything_else_is_left_for_the_slow_way(cell):
    assert np.isnan(short_numbers(pa.chunked_array([["-234.5678", cell]]), ".")).tolist() == [
        False,
        True,
    ]


def test_every_short_pattern_of_signs_marks_and_digits():
    cells = ["".join(each) for n in range(1, 7) for each in product("-./09", repeat=n)]
    cells += [
        f"{k:08}"[:j] + "." * (j < 8) + f"{k:08}"[j + 1 :]
        for k in range(0, 10**8, 99_991)
        for j in range(9)
    ]
    found = short_numbers(pa.chunked_array([["12345678", *cells]]), ".")[1:]
    is_number = re.compile(r"-?(\d+\.?\d*|\.\d+)").fullmatch
    np.testing.assert_array_equal(found, [float(c) if is_number(c) else np.nan for c in cells])

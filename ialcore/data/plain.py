"""The quick way with a column of text in which every cell is a plain number, or an ISO date."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute as pc

from ialcore.core.decimals import is_zero_padded, read_decimals

GLANCE = 500  # values that show what a column plainly is


def as_floats(values: pa.Array) -> NDArray[np.float64]:
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def without_gaps(text: pa.ChunkedArray, gaps: tuple[str, ...]) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(text, pa.array(gaps, text.type)), None, text)


def with_points(text: pa.Array, from_commas: bool) -> pa.Array:
    """Decimal commas become points. Points, which are in doubt, become "!" and so fail to parse.

    Working on the bytes is many times faster than Arrow's own replacing.
    """
    valid, offsets, data = text.buffers()
    codes = np.frombuffer(data or b"", np.uint8)
    changed = codes - (codes == ord(".")).view(np.uint8) * np.uint8(ord(".") - ord("!"))
    if from_commas:
        changed += (codes == ord(",")).view(np.uint8) * np.uint8(ord(".") - ord(","))
    buffers = [valid, offsets, pa.py_buffer(changed)]
    return pa.Array.from_buffers(text.type, len(text), buffers, offset=text.offset)


def stored(text: pa.ChunkedArray) -> Iterator[tuple[np.ndarray, NDArray[np.uint8]]]:
    """For each chunk, the offsets between its cells, and their bytes."""
    for chunk in filter(len, (text.fill_null("") if text.null_count else text).chunks):
        _, offsets, data = chunk.buffers()
        ends = np.frombuffer(offsets, "i4" if chunk.type == pa.string() else "i8")
        yield ends[chunk.offset :][: len(chunk) + 1], np.frombuffer(data or b"", np.uint8)


def any_zero_padded(text: pa.ChunkedArray) -> bool:
    """Whether a cell has three or more digits and nothing else, and begins with a zero."""
    return any(is_zero_padded(offsets, data) for offsets, data in stored(text))


def short_numbers(text: pa.ChunkedArray, mark: str) -> NDArray[np.float64]:
    """NaN for every cell that is not a short decimal number."""
    numbers = rest = np.empty(len(text))
    for offsets, data in stored(text):
        own, rest = rest[: len(offsets) - 1], rest[len(offsets) - 1 :]
        read_decimals(offsets, data, -1 if mark == ";" else ord(mark), own)
    return numbers


def plain_numbers(text: pa.ChunkedArray, mark: str, gaps: tuple[str, ...]) -> NDArray[np.float64]:
    """Raises ArrowInvalid for any other cell. With the `mark` ";", no decimal mark is trusted."""

    def by_arrow(cells: pa.ChunkedArray) -> NDArray[np.float64]:
        cells = without_gaps(cells, gaps)
        if mark != ".":
            cells = pa.chunked_array([with_points(x, mark == ",") for x in cells.chunks], text.type)
        return as_floats(cells)

    numbers = short_numbers(text[:GLANCE], mark)
    if len(text) > GLANCE:
        if (is_other := np.isnan(numbers)).any():
            by_arrow(text[:GLANCE])  # which fails early for words
        if 2 * np.count_nonzero(is_other) > GLANCE:
            return by_arrow(text)
        numbers = short_numbers(text, mark)
    if (is_other := np.isnan(numbers)).any():
        numbers[is_other] = by_arrow(text.filter(is_other))
    return numbers


def iso_seconds(text: pa.Array) -> NDArray[np.float64]:
    """Since 1970. Raises ArrowInvalid for a cell that is no ISO date."""
    return as_floats(text.cast(pa.timestamp("us")).cast(pa.int64())) / 1e6


def plain_moments(text: pa.ChunkedArray, gaps: tuple[str, ...]) -> NDArray[np.float64]:
    iso_seconds(without_gaps(text[:GLANCE], gaps))  # which fails early for other text
    return iso_seconds(without_gaps(text, gaps))

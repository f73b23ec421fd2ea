"""Reading short decimal numbers, which most cells of a text file are, faster than Arrow does."""
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t

ctypedef fused Offset:
    int32_t
    int64_t

# Up to here both the digits and the power of ten are exact, so one division rounds correctly.
cdef enum:
    MOST_CHARACTERS = 15

cdef double[MOST_CHARACTERS] POWERS = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14,
]
cdef double[2] SIGNS = [1, -1]


cdef inline double decimal(const uint8_t* at, const uint8_t* end, int mark) noexcept nogil:
    cdef int is_negative = at[0] == ord("-")
    cdef const uint8_t* point = NULL
    cdef int64_t digits = 0
    cdef unsigned int digit
    at += is_negative
    if not 0 < end - at <= MOST_CHARACTERS or (end - at == 1 and at[0] == mark):
        return NAN
    while at < end:
        digit = at[0] - ord("0")
        if digit < 10:
            digits = 10 * digits + digit
        elif at[0] == mark and point == NULL:
            point = at
        else:
            return NAN
        at += 1
    return SIGNS[is_negative] * digits / POWERS[0 if point == NULL else end - point - 1]


def read_decimals(const Offset[::1] offsets, const uint8_t[::1] text, int mark, double[::1] out):
    """Of the cells between `offsets`, as Arrow stores text. Any other cell gives NaN.

    `mark` is the code of the decimal mark, or -1 if there is none.
    """
    cdef Py_ssize_t row, start, end
    if offsets.shape[0] != out.shape[0] + 1:
        raise ValueError("there must be one more offset than there are cells")
    with nogil:
        for row in range(out.shape[0]):
            start, end = offsets[row], offsets[row + 1]
            if 0 <= start < end <= text.shape[0]:
                out[row] = decimal(&text[start], &text[end - 1] + 1, mark)
            else:
                out[row] = NAN


def is_zero_padded(const Offset[::1] offsets, const uint8_t[::1] text):
    """Whether any of the cells has three or more digits and nothing else, and begins with 0."""
    cdef Py_ssize_t row, start, end
    cdef bint found = False
    with nogil:
        for row in range(offsets.shape[0] - 1):
            start, end = offsets[row], offsets[row + 1]
            if 0 <= start < end <= text.shape[0] and (text[start] == ord("0")) & (end - start > 2):
                while start < end and ord("0") <= text[start] <= ord("9"):
                    start += 1
                if start == end:
                    found = True
                    break
    return found

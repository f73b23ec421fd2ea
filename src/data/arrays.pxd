# The caller's arrays, of any layout and type of number, read where they lie.
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t


cdef enum Storage:
    FLOAT64, FLOAT32, INT64, INT32, BYTE

cdef struct Column:
    const char* start
    Py_ssize_t stride
    Storage storage

cdef struct Matrix:
    Column first
    Py_ssize_t column_stride, n_rows, n_columns

cdef struct Choice:
    # Some rows of a matrix: those at `positions`, or else those from `first` on.
    const Py_ssize_t* positions
    Py_ssize_t first, n_rows

ctypedef fused stored:
    double
    float
    int64_t
    int32_t
    uint8_t

ctypedef fused real:
    double
    float


cdef cnp.ndarray readable(array)
cdef Column column_of(cnp.ndarray array) except *
cdef cnp.ndarray describe_matrix(Matrix* matrix, given)
cdef cnp.ndarray checked_positions(rows, Py_ssize_t n_rows)


cdef inline Matrix floats_at(
    const float* start, Py_ssize_t n_rows, Py_ssize_t n_columns, bint by_row,
) noexcept nogil:
    """Row after row, or else column after column."""
    cdef Matrix matrix
    matrix.first.start, matrix.first.storage = <const char*>start, FLOAT32
    matrix.first.stride = (n_columns if by_row else 1) * sizeof(float)
    matrix.column_stride = (1 if by_row else n_rows) * sizeof(float)
    matrix.n_rows, matrix.n_columns = n_rows, n_columns
    return matrix


cdef inline void copy_rows(
    real* out, const stored* start, Py_ssize_t stride, const Py_ssize_t* rows, int n,
) noexcept nogil:
    cdef int i
    if rows == NULL and stride == sizeof(stored):  # apart, so that it becomes vector code
        for i in range(n):
            out[i] = <real>start[i]
    elif rows == NULL:
        for i in range(n):
            out[i] = <real>(<const stored*>(<const char*>start + i * stride))[0]
    else:
        for i in range(n):
            out[i] = <real>(<const stored*>(<const char*>start + rows[i] * stride))[0]


cdef inline void gather(real* out, const Column* c, const Py_ssize_t* rows, int n) noexcept nogil:
    """The values in `rows`, or the first so many if that is NULL."""
    if c.storage == FLOAT64:
        copy_rows(out, <const double*>c.start, c.stride, rows, n)
    elif c.storage == FLOAT32:
        copy_rows(out, <const float*>c.start, c.stride, rows, n)
    elif c.storage == INT64:
        copy_rows(out, <const int64_t*>c.start, c.stride, rows, n)
    elif c.storage == INT32:
        copy_rows(out, <const int32_t*>c.start, c.stride, rows, n)
    else:
        copy_rows(out, <const uint8_t*>c.start, c.stride, rows, n)

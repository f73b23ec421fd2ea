from ialcore.core.arrays cimport Choice, Matrix
from ialcore.core.passes cimport Passes
from ialcore.core.table cimport Rows, Table


cdef class Stream:
    cdef Passes passes
    cdef object level
    cdef Py_ssize_t most_columns  # of the inputs; 0 if any others may lie beside those it reads
    cdef Table inputs
    cdef Rows by_row, by_output
    cdef Py_ssize_t n_ones  # rows of weight 1 that the last step left in `by_row`

    cdef double step(
        self, const Matrix* X, const Matrix* Y, const Matrix* weights, Choice choice,
    ) except? -1 nogil
    cdef int load(
        self, const Matrix* X, const Matrix* Y, const Matrix* weights, Choice choice, Rows rows,
    ) except -1 nogil
    cdef double learn(self, Rows rows) except? -1 nogil
    cdef int learn_by_pattern(self, Rows rows) except -1 nogil
    cdef int make_room(self, const Matrix* X, const Matrix* Y, Py_ssize_t n_rows) except -1 with gil

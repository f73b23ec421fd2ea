cimport numpy as cnp
from libc.string cimport memcpy

from ialcore.core.arrays cimport Choice, Matrix
from ialcore.core.common cimport TILE, Kernels

cdef class Rows


cdef class Table:
    cdef readonly cnp.ndarray tiles
    cdef readonly Py_ssize_t n_rows, n_columns, n_tiles
    cdef readonly str level
    cdef const Kernels* kernels
    cdef float* start
    cdef Table gaps          # 1 where a missing value was stored as 0; None if there is none
    cdef object places       # or None
    cdef const int* place    # the column that input nodes read for each, or NULL

    cpdef Table copy(self)
    cdef int load(
        self, const Matrix* matrix, Choice choice, const char* name, Rows train, Rows validation,
    ) except -1 nogil
    cdef void unload(self, float* out, Py_ssize_t n_rows) noexcept nogil

    cdef inline float* tile(self, Py_ssize_t index) noexcept nogil:
        return self.start + index * self.n_columns * TILE

    cdef inline Py_ssize_t size(self) noexcept nogil:
        return self.n_tiles * self.n_columns * TILE

    cdef inline void fill_from(self, Table other) noexcept nogil:
        memcpy(self.start, other.start, self.size() * sizeof(float))


cdef struct Part:
    # One tile's share of a set of rows.
    Py_ssize_t tile
    int rows    # up to the last row that counts, padded
    int count   # of the rows that count
    bint dense  # they are the tile's first
    double weight


cdef class Rows:
    cdef readonly Table weights
    cdef readonly double total
    cdef readonly Py_ssize_t n_tiles
    cdef Part* parts
    cdef int step      # from one output's weights to the next's: 0 if they share them
    cdef bint is_mask  # each row counts once, or not at all

    cdef int survey(self, Py_ssize_t n_rows) except -1 nogil
    cdef int places_in(self, const Part* part, int* places) noexcept nogil
    cdef check_for(self, str what, Table targets)


cdef class Data:
    cdef readonly tuple inputs
    cdef readonly Table targets, base
    cdef readonly Rows train, validation


cdef cnp.ndarray aligned_zeros(Py_ssize_t planes, Py_ssize_t rows, Py_ssize_t columns)
cdef tuple as_tables(inputs)

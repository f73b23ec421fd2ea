from ialcore.core.arrays cimport Matrix
from ialcore.core.table cimport Table
from ialcore.core.watch cimport Watch
from ialcore.core.workspace cimport Workspace


cdef class Network:
    cdef readonly tuple nodes, outputs
    cdef readonly int n_inputs, n_outputs, candidates
    cdef tuple incoming
    cdef list spare, predictors  # each for tiles, and for one row

    cdef Workspace workspace(self, bint by_row, bint learning)


cdef class Predictor:
    cdef Workspace space
    cdef Table inputs, outputs

    cdef int predict(self, const Matrix* X, float* out) except -1 nogil


cdef int run_tiles(Workspace space, Table out, Table base, Watch watch) except -1 nogil

from ialcore.core.table cimport Table
from ialcore.core.watch cimport Watch
from ialcore.core.workspace cimport Workspace


cdef class Network:
    cdef readonly tuple nodes, outputs
    cdef readonly int n_outputs, candidates
    cdef tuple incoming
    cdef list spare

    cdef Workspace workspace(self, bint by_row, bint learning)


cdef int run_tiles(Workspace space, Table out, Table base, Watch watch) except -1 nogil

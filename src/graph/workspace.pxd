from cpython.ref cimport PyObject

from ialcore.core.common cimport Term
from ialcore.core.links cimport Base_Link
from ialcore.core.nodes cimport Base_Node, Slot, Tile
from ialcore.core.table cimport Table


cdef struct Learner:
    # A learning link, with what it reads when it learns from one row.
    PyObject* link
    const Term* terms
    const float* deltas


cdef class Workspace:
    cdef tuple nodes, links, tables
    cdef bint by_row, learning
    cdef void** blocks
    cdef Py_ssize_t n_nodes, n_tables, n_outputs, n_learners, n_weights
    cdef PyObject** node
    cdef PyObject** table
    cdef Slot* slots
    cdef Slot** outputs
    cdef int* output_widths
    cdef Learner* learners
    cdef Tile tile

    cdef void* take(self, size_t size) except NULL
    cdef const float** columns_of(self, float* values, int units) except NULL
    cdef lay_out(self, Slot* slot, Base_Node node, tuple links, dict slot_of)
    cdef add_downstream(self, Slot* slot, Base_Link link, dict slot_of)
    cdef bind(self, tuple tables)
    cdef void visit(self, Py_ssize_t tile, int row, int rows, Table base) noexcept nogil
    cdef void forward(self) noexcept nogil
    cdef void backward(self) noexcept nogil
    cdef void finish(self) noexcept nogil
    cdef void write_outputs(self, float* tile) noexcept nogil

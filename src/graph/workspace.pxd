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
    cdef Py_ssize_t* outputs  # their positions among the nodes
    cdef Learner* learners
    cdef Tile tile
    cdef object kept  # the array behind the slots' `kept`
    cdef Py_ssize_t n_kept

    cdef void* take(self, size_t size) except NULL
    cdef const float** columns_of(self, float* values, int units) except NULL
    cdef lay_out(self, Slot* slot, Base_Node node, tuple links, dict slot_of)
    cdef add_downstream(self, Slot* slot, Base_Link link, dict slot_of)
    cdef bind(self, tuple tables)
    cdef void visit(self, Py_ssize_t tile, int row, int rows, Table base) noexcept nogil
    cdef int keep(self, Py_ssize_t n_tiles) except -1 with gil
    cdef Py_ssize_t kept_columns(self, Py_ssize_t i) noexcept nogil
    cdef void select(self, Py_ssize_t kept) noexcept nogil
    cdef void forward(self) noexcept nogil
    cdef void recall(self) noexcept nogil
    cdef void backward(self) noexcept nogil
    cdef void finish(self) noexcept nogil
    cdef void write_outputs(self, float* tile) noexcept nogil
    cdef float* kept_outputs(
        self, Py_ssize_t output, Py_ssize_t kept, int candidate) noexcept nogil

    cdef inline int output_width(self, Py_ssize_t output) noexcept nogil:
        return (<Base_Node>self.node[self.outputs[output]]).width

    cdef inline Py_ssize_t output_column(self, Py_ssize_t output) noexcept nogil:
        return self.slots[self.outputs[output]].output

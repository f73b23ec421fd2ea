cimport numpy as cnp

from ialcore.core.common cimport LINEAR, Activation, Kernels, Span, Sum, Term
from ialcore.core.losses cimport Loss


cdef struct Tile:
    # What every node needs to know of the rows in hand.
    const Kernels* kernels
    const float** inputs    # [tables]
    const int** places      # [tables] each one's redirection of columns, or NULL
    const float* targets    # NULL when predicting
    const float* weights
    int weight_step         # from one output's weights to the next's
    const float* base       # or NULL
    int rows
    int active              # candidates still in the bank
    bint learns             # a backward pass follows
    bint is_long            # its batch has many tiles
    bint raw                # output nodes leave their net input as it is
    double* losses          # [active], or NULL
    float* scratch
    Span ahead

cdef struct Slot:
    # One node's share of a workspace.
    float* values           # [units][TILE], or [units] for one row
    float* deltas           # likewise
    const float** columns   # [units] where its values are
    const float** delta_columns
    float* kept             # [tiles][units][TILE] the values of a whole batch, or NULL
    float* partial          # sums of gradient_by_rows
    int[2] across           # its first units, whose gradient goes by units; by Tile.is_long
    float* own              # for a node that is no weighted sum
    Term* inputs
    Term* learning          # the inputs whose weights learn
    Term* downstream
    int n_inputs, n_learning, n_downstream
    bint shared_inputs      # all candidates read the same columns
    int output              # its first column among the outputs, or -1


cdef class Base_Node:
    cdef readonly int width, candidates
    cdef readonly object name
    cdef list links

    cdef dict settings(self)
    cdef int link_width(self, Py_ssize_t inputs) except -1
    cdef Py_ssize_t own_floats(self, bint by_row) noexcept
    cdef void forward(self, Slot* slot, const Tile* tile) noexcept nogil
    cdef void recall(self, Slot* slot, const Tile* tile) noexcept nogil
    cdef void backward(self, Slot* slot, const Tile* tile) noexcept nogil
    cdef void finish(self, Slot* slot, const Tile* tile) noexcept nogil
    cdef void forward_row(self, Slot* slot, const Tile* tile) noexcept nogil
    cdef void backward_row(self, Slot* slot, const Tile* tile) noexcept nogil

cdef class Input_Node(Base_Node):
    cdef readonly int table
    cdef readonly tuple columns
    cdef int* positions
    cdef int last
    cdef bint is_counted  # it was given a number of columns, and not their positions

cdef class Bias_Node(Input_Node):
    pass

cdef class Feed_Forward_Node(Base_Node):
    pass

cdef class BP_Node(Feed_Forward_Node):
    cdef Activation kind
    cdef cnp.ndarray rescaling
    cdef const float* scale

cdef class BP_Output_Node(BP_Node):
    cdef Loss loss_function

cdef class Rprop_Output_Node(BP_Output_Node):
    pass

cdef class BP_Middle_Node(BP_Output_Node):
    pass

cdef class Rprop_Middle_Node(BP_Middle_Node):
    pass


cdef inline void describe_sum(
    Sum* s, Base_Node node, const Term* terms, int count, bint shared, int active,
) noexcept nogil:
    """Fills `s` in place: a copy of fields that were just written would stall the processor."""
    s.terms, s.count, s.units, s.candidates = terms, count, node.width, 1
    s.kind, s.values = LINEAR, NULL
    if node.candidates > 1 and shared:  # as good as one wide node, and faster
        s.units *= active
    elif node.candidates > 1:
        s.candidates = active

from ialcore.core.network cimport Network
from ialcore.core.table cimport Part, Rows, Table
from ialcore.core.watch cimport Poller, Watch
from ialcore.core.workspace cimport Workspace


cdef class Passes:
    cdef Network network
    cdef Workspace tiles, patterns
    cdef Table targets, base
    cdef Watch watch
    cdef Poller poller
    cdef double unit, slope  # of the loss
    cdef double* losses      # [candidates]
    cdef bint is_started     # its first weights were checked
    cdef bint has_gradient   # that no update has used up

    cdef bind(self, tuple inputs, Table targets, Table base)
    cdef check_width(self, Table targets)
    cdef int check(self, Rows rows, const Py_ssize_t* positions) except -1 nogil
    cdef int claim(self) except -1 nogil
    cdef void release(self) noexcept nogil
    cdef double epochs_left(self) noexcept nogil
    cdef int check_epochs(self, int epochs) except -1 nogil
    cdef int visit(self, Workspace space, Rows rows, const Part* part, int row) except -1 nogil
    cdef int measure(self, Rows rows) except -1 nogil
    cdef int add_losses(self, Rows rows) except -1 nogil
    cdef int accumulate(
        self, Rows rows, const Part* parts, Py_ssize_t first, Py_ssize_t last, bint measured,
    ) except -1 nogil
    cdef void open_batch(self, Py_ssize_t n_tiles) noexcept nogil
    cdef void look_ahead(self, const Part* part) noexcept nogil
    cdef void learn(self, double weight, double share, double progress) noexcept nogil
    cdef int learn_by_pattern(self, Rows rows) except -1 nogil
    cdef void end_epoch(self) noexcept nogil

from libc.stdint cimport uint64_t

from ialcore.core.network cimport Network
from ialcore.core.table cimport Data, Part, Rows, Table
from ialcore.core.watch cimport Poller, Watch
from ialcore.core.workspace cimport Workspace


cdef enum Reason:
    RUNNING, MAX_EPOCHS, GENERALISATION_LOSS, NO_PROGRESS, NO_GAIN, DIVERGED

cdef struct Limits:
    int max_epochs, min_epochs, strip, patience, batch_tiles
    double generalisation_loss, progress
    bint early

cdef struct Candidate:
    int index, epochs, best_epoch
    double best_loss
    double strip_sum, strip_least  # of the training loss
    Reason reason


cdef class Trainer:
    cdef readonly Network network
    cdef readonly Data data
    cdef Table base
    cdef Watch watch
    cdef object on_review, seed
    cdef list curves  # each candidate's losses by epoch, if the Watch collects them
    cdef Workspace tiles, patterns
    cdef Poller poller
    cdef uint64_t key
    cdef double unit, slope  # of the loss
    cdef Py_ssize_t* order
    cdef double* losses
    cdef Candidate* bank      # by position
    cdef Candidate* outcomes  # by candidate

    cdef void restart(self, uint64_t key) noexcept nogil
    cdef claim(self)
    cdef release(self)
    cdef int forward(self, Workspace space, Rows rows, const Part* part, int row) except -1 nogil
    cdef int measure(self, Rows rows) except -1 nogil
    cdef int accumulate(self, Py_ssize_t first, Py_ssize_t last, bint measured) except -1 nogil
    cdef int epoch(self, const Limits* limits, int done, bint measured) except -1 nogil
    cdef int epoch_by_pattern(self, bint measured) except -1 nogil
    cdef int review(self, const Limits* limits, int epoch) except -1 nogil
    cdef int trace(self) except -1 with gil
    cdef int hand_over_curve(self) except -1 with gil
    cdef void swap_averages(self) noexcept nogil
    cdef void retire(self, int position) noexcept nogil
    cdef int run(self, const Limits* limits) except -1 nogil
    cdef int winner(self) noexcept nogil


cdef Limits limits_of(schedule) except *

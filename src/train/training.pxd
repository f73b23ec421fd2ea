from libc.stdint cimport uint64_t

from ialcore.core.network cimport Network
from ialcore.core.passes cimport Passes
from ialcore.core.stream cimport Stream
from ialcore.core.table cimport Data, Part
from ialcore.core.watch cimport Watch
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
    cdef Passes passes  # over the data, if there is any
    cdef Workspace tiles  # theirs
    cdef Stream stream  # for steps, once there are any
    cdef tuple widths  # of the inputs and targets, if they are known before any step
    cdef Watch watch
    cdef object on_review, seed, level
    cdef list curves  # each candidate's losses by epoch, if the Watch collects them
    cdef uint64_t first_key, key
    cdef Py_ssize_t* order    # of the training rows' parts
    cdef Part* shuffled       # the parts in that order
    cdef Candidate* bank      # by position
    cdef Candidate* outcomes  # by candidate

    cdef void restart(self, uint64_t key) noexcept nogil
    cdef tuple row_widths(self)
    cdef require_data(self)
    cdef Stream streaming(self)
    cdef int epoch(self, const Limits* limits, bint measured) except -1 nogil
    cdef int review(self, const Limits* limits, int epoch) except -1 nogil
    cdef int trace(self) except -1 with gil
    cdef int hand_over_curve(self) except -1 with gil
    cdef void swap_averages(self) noexcept nogil
    cdef void retire(self, int position) noexcept nogil
    cdef int run(self, const Limits* limits) except -1 nogil
    cdef int winner(self) noexcept nogil


cdef Limits limits_of(schedule) except *

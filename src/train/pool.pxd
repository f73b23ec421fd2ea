cimport numpy as cnp
from libc.stdint cimport uint64_t

from ialcore.core.links cimport BP_Link
from ialcore.core.training cimport Limits, Trainer


cdef enum Ending:
    GROWING, UNIT_LIMIT, GOOD_ENOUGH, NO_GAIN


cdef class Pool:
    cdef Trainer trainer
    cdef BP_Link into_hidden, into_output
    cdef Limits limits
    cdef int units, n_direct
    cdef float hidden_spread, output_spread
    cdef long epochs, trained
    cdef double seconds
    cdef double train_loss, validation_loss  # of the last winner

    cdef void restart(self, uint64_t key) noexcept nogil
    cdef int train(self, uint64_t key) except -1 nogil
    cdef int freeze(self) except -1 nogil
    cdef effort(self)


cdef class Grower:
    cdef Pool direct, pool
    cdef Ending ending
    cdef int max_units, units, best_units, n_outputs, n_linear
    cdef double good_enough, least_progress, least_gain
    cdef double train_loss, validation_loss, best_loss, best_train_loss
    cdef cnp.ndarray hidden_bank, output_bank
    cdef float* hidden       # [hidden inputs + 1][max_units]
    cdef float* output       # [direct inputs + 1 + max_units][outputs]
    cdef float* best_output  # as it was at the best size

    cdef int grow(self, uint64_t key) except -1 nogil
    cdef Ending install(self, Pool pool) except? GROWING nogil
    cdef void copy_winner(self, Pool pool) noexcept nogil
    cdef tuple grown(self)

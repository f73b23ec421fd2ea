cimport numpy as cnp
from libc.stdint cimport uint64_t

from ialcore.core.common cimport Block, Kernels, Term
from ialcore.core.rates cimport RateSchedule


cdef struct Update:
    const Kernels* kernels
    float weight     # of the rows behind the gradient
    float share      # their part of all training rows
    double progress  # of the epoch, from 0 to 1

cdef struct Clock:
    # How far a link has come since it started afresh.
    double epochs, updates
    double mean_left, square_left  # what Adam's running means still hold of their zero start


cdef class Base_Link:
    cdef readonly tuple sources
    cdef readonly int width, candidates  # of the target
    cdef cnp.ndarray planes
    cdef Block block
    cdef bint learns
    cdef bint is_blank  # it was given no weights, though they may have been written in place
    cdef char busy

    cdef attach(self, source, target, weights, int n_planes)
    cdef dict settings(self)
    cdef stand_in(self)
    cdef list memory(self)
    cdef void draw(self, uint64_t key, float spread) noexcept nogil

cdef class BP_Link(Base_Link):
    cdef float _rate, _momentum
    cdef readonly float l2
    cdef readonly RateSchedule rate_schedule
    cdef Clock clock
    cdef float* best

    cdef Py_ssize_t size(self) noexcept nogil
    cdef Py_ssize_t read_weights(self, const double* vector) noexcept nogil
    cdef Py_ssize_t write_gradient(self, double* vector, double scale) noexcept nogil
    cdef float rate_now(self, const Update* update) noexcept nogil
    cdef bint is_finite(self, int candidate) noexcept nogil
    cdef double epochs_left(self) noexcept nogil
    cdef void end_epoch(self) noexcept nogil
    cdef void clear_gradient(self) noexcept nogil
    cdef void forget(self) noexcept nogil
    cdef void keep(self, int position, int candidate) noexcept nogil
    cdef void move(self, int source, int target) noexcept nogil
    cdef void restore(self) noexcept nogil
    cdef void save(self) noexcept nogil
    cdef void undo(self) noexcept nogil
    cdef void swap_average(self) noexcept nogil
    cdef void learn_row(
        self, const Update* update, const Term* terms, const float* deltas) noexcept nogil
    cdef void learn(self, const Update* update) noexcept nogil

cdef class Epoch_BP_Link(BP_Link):
    pass

cdef class Rprop_Link(Epoch_BP_Link):
    cdef readonly float first_step, least_step, most_step


cdef check_setting(str name, float value, float most=*)

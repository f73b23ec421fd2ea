cimport numpy as cnp

from ialcore.core.common cimport Activation
from ialcore.core.losses cimport Loss
from ialcore.core.table cimport Rows, Table


cdef struct Score:
    double loss, error


cdef class Assessor:
    cdef Table targets
    cdef Loss function
    cdef Activation kind
    cdef bint classify, multilabel
    cdef double unit
    cdef cnp.ndarray scratch
    cdef float* values           # [outputs][TILE]
    cdef double* errors          # [outputs] squared errors; or first the weight of wrong rows
    cdef double* squared_scales  # [outputs] of a regression's errors

    cdef check(self, Rows rows)
    cdef double add_losses(self, Table net, Rows rows) noexcept nogil
    cdef Score score(self, Table net, Rows rows) noexcept nogil


cdef void activate(Table net, Activation kind) noexcept nogil
cdef void add_to_mean(Table mean, Table net, int position, int count) noexcept nogil

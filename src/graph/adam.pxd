cimport numpy as cnp

from ialcore.core.common cimport Block
from ialcore.core.links cimport Epoch_BP_Link, Update


cdef class Adam_Link(Epoch_BP_Link):
    cdef readonly float decay, l1, averaged, square_momentum
    cdef cnp.ndarray mean

    cdef double most_pull(self) noexcept nogil
    cdef void move_weights(self, const Update* update, float rate, float pull) noexcept nogil
    cdef void adam(self, Block block, const Update* update, float rate, float pull) noexcept nogil

cdef class Muon_Link(Adam_Link):
    cdef cnp.ndarray scratch

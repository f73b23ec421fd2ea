cdef enum Shape:
    CONSTANT, LINEAR, COSINE, EXPONENTIAL


cdef class RateSchedule:
    cdef readonly double epochs, warm_up, floor
    cdef Shape kind

    cdef double share(self, double epoch) noexcept nogil

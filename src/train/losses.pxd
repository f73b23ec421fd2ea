from ialcore.core.common cimport Kernels, LossKernel


cdef class Loss:
    cdef readonly str name
    cdef readonly tuple activations  # that its outputs may have
    cdef readonly double slope       # the gradient of the loss, as a multiple of the deltas
    cdef bint cancels_activation     # the deltas are output minus target, whatever the activation
    cdef bint by_pattern             # it can learn one row at a time
    cdef readonly tuple quantiles    # one for each output, or none
    cdef const float* levels         # the same, for the kernel
    cdef object storage

    cpdef double unit(self, int outputs)
    cdef check(self, int outputs)
    cdef LossKernel kernel(self, const Kernels* kernels) noexcept nogil


cpdef Loss find_loss(name, quantiles=*)

from ialcore.core.arrays cimport Matrix
from ialcore.core.common cimport Kernels, LossKernel


cdef class Loss:
    cdef readonly str name
    cdef readonly tuple activations  # that its outputs may have
    cdef readonly double slope       # the gradient of the loss, as a multiple of the deltas
    cdef bint cancels_activation     # the deltas are output minus target, whatever the activation
    cdef bint by_pattern             # it can learn one row at a time
    cdef double least, most          # of its targets
    cdef readonly tuple quantiles    # one for each output, or none
    cdef const float* levels         # the same, for the kernel
    cdef object storage

    cpdef double unit(self, int outputs)
    cdef check(self, int outputs)
    cdef LossKernel kernel(self, const Kernels* kernels) noexcept nogil


cdef struct Batch:
    # One call of the caller's loss. It gets the first two, and gives the others.
    Matrix outputs, targets
    Matrix losses    # for each row and output, for each row, or (with no rows) their sum
    Matrix gradient

ctypedef int (*LossFunction)(
    void*, const float*, const float*, Py_ssize_t, int, int, float*, float*,
) except -1 nogil


cdef class Own_Loss(Loss):
    cdef bint by_row  # the layout in which it takes its matrices

    cdef int evaluate(self, Batch* batch, list arrays) except -1 nogil


cdef Own_Loss compiled_loss(LossFunction function, void* context)
cpdef Loss find_loss(loss, quantiles=*)

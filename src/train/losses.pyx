"""The losses. Each class holds all that the engine knows of one."""
from ialcore.core.common cimport Kernels, LossKernel


cdef class Loss:
    cpdef double unit(self, int outputs):
        """The factor from the kernel's mean over rows to the loss that is reported."""
        return 1

    cdef LossKernel kernel(self, const Kernels* kernels) noexcept nogil:
        return NULL


cdef class SquaredError(Loss):
    def __cinit__(self):
        self.name, self.activations = "squared", ("linear", "logistic", "tanh", "relu")
        self.slope = 2

    cpdef double unit(self, int outputs):
        return 100.0 / outputs  # the error percentage E

    cdef LossKernel kernel(self, const Kernels* kernels) noexcept nogil:
        return kernels.squared_error


cdef class CrossEntropy(Loss):
    def __cinit__(self):
        self.name, self.activations = "cross_entropy", ("logistic", "softmax")
        self.slope, self.cancels_activation = 1, True

    cdef LossKernel kernel(self, const Kernels* kernels) noexcept nogil:
        return kernels.cross_entropy


cdef dict LOSSES = {loss.name: loss for loss in (SquaredError(), CrossEntropy())}
LOSS_NAMES = tuple(LOSSES)  # in the order of api.pxd's ial_loss


cpdef Loss find_loss(name):
    if name not in LOSS_NAMES:
        raise ValueError(f"unknown loss {name!r}; choose from {', '.join(LOSS_NAMES)}")
    return LOSSES[name]

"""The losses. Each class holds all that the engine knows of one."""
cimport numpy as cnp

from ialcore.core.common cimport Kernels, LossKernel

import numpy as np

cnp.import_array()


cdef class Loss:
    def __cinit__(self):
        self.quantiles = ()

    cpdef double unit(self, int outputs):
        """The factor from the kernel's mean over rows to the loss that is reported."""
        return 1

    cdef check(self, int outputs):
        """Raises unless it can serve so many outputs."""

    cdef LossKernel kernel(self, const Kernels* kernels) noexcept nogil:
        return NULL


cdef class SquaredError(Loss):
    def __cinit__(self):
        self.name, self.activations = "squared", ("linear", "logistic", "tanh", "relu")
        self.slope, self.by_pattern = 2, True

    cpdef double unit(self, int outputs):
        return 100.0 / outputs  # the error percentage E

    cdef LossKernel kernel(self, const Kernels* kernels) noexcept nogil:
        return kernels.squared_error


cdef class CrossEntropy(Loss):
    def __cinit__(self):
        self.name, self.activations = "cross_entropy", ("logistic", "softmax")
        self.slope, self.cancels_activation, self.by_pattern = 1, True, True

    cdef LossKernel kernel(self, const Kernels* kernels) noexcept nogil:
        return kernels.cross_entropy


cdef class Poisson(Loss):
    def __cinit__(self):
        self.name, self.activations = "poisson", ("exp",)
        self.slope, self.cancels_activation, self.by_pattern = 1, True, True

    cpdef double unit(self, int outputs):
        return 2.0 / outputs  # the mean deviance

    cdef LossKernel kernel(self, const Kernels* kernels) noexcept nogil:
        return kernels.poisson_deviance


cdef class Pinball(Loss):
    def __cinit__(self, quantiles=()):
        self.name, self.activations, self.slope = "quantile", ("linear",), 1
        self.quantiles = tuple(map(float, quantiles))
        if not all([0 < level < 1 for level in self.quantiles]):
            raise ValueError(f"quantiles must lie between 0 and 1, got {quantiles}")
        self.storage = np.array(self.quantiles, np.float32)
        self.levels = <const float*>cnp.PyArray_DATA(self.storage)

    cpdef double unit(self, int outputs):
        return 1.0 / outputs

    cdef check(self, int outputs):
        if len(self.quantiles) != outputs:
            raise ValueError(f"{outputs} outputs need as many quantiles, got {self.quantiles}")

    cdef LossKernel kernel(self, const Kernels* kernels) noexcept nogil:
        return kernels.pinball


cdef dict LOSSES = {loss.name: loss for loss in (SquaredError(), CrossEntropy(), Poisson())}
LOSS_NAMES = (*LOSSES, "quantile")  # in the order of api.pxd's ial_loss


cpdef Loss find_loss(name, quantiles=()):
    if name not in LOSS_NAMES:
        raise ValueError(f"unknown loss {name!r}; choose from {', '.join(LOSS_NAMES)}")
    return Pinball(quantiles) if name == "quantile" else LOSSES[name]

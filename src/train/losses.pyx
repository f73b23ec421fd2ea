"""The losses. Each class holds all that the engine knows of one."""
cimport numpy as cnp
from libc.math cimport INFINITY

from ialcore.core.arrays cimport describe_matrix
from ialcore.core.common cimport Kernels, LossKernel

import numpy as np

cnp.import_array()


cdef class Loss:
    def __cinit__(self):
        self.quantiles = ()
        self.least, self.most = -INFINITY, INFINITY

    @property
    def given(self):
        """What stands for it as a node's `loss`."""
        return self.name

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
        self.least, self.most = 0, 1
        self.slope, self.cancels_activation, self.by_pattern = 1, True, True

    cdef LossKernel kernel(self, const Kernels* kernels) noexcept nogil:
        return kernels.cross_entropy


cdef class Poisson(Loss):
    def __cinit__(self):
        self.name, self.activations = "poisson", ("exp",)
        self.least = 0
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


cdef class Own_Loss(Loss):
    """A loss of the caller's, which sees the activated outputs of a whole batch at once."""

    def __cinit__(self):
        self.name, self.slope = "own", 1
        self.activations = ("linear", "logistic", "tanh", "relu", "softmax", "exp")

    cdef int evaluate(self, Batch* batch, list arrays) except -1 nogil:
        """`arrays` own the memory of the batch's four matrices, and may be replaced."""
        raise TypeError("this loss has no function")


cdef class Python_Loss(Own_Loss):
    cdef readonly object given

    def __cinit__(self, function):
        self.given = function

    cdef int evaluate(self, Batch* batch, list arrays) except -1 nogil:
        with gil:
            self.call(batch, arrays)
        return 0

    cdef call(self, Batch* batch, list arrays):
        result = self.given(view_of(&batch.outputs, arrays[0]), view_of(&batch.targets, arrays[1]))
        if not isinstance(result, tuple) or len(<tuple>result) != 2:
            raise TypeError(
                f"a loss must return (losses, gradient), not one {type(result).__name__}"
            )
        cdef Py_ssize_t rows = batch.outputs.n_rows, units = batch.outputs.n_columns
        losses, gradient = result
        if losses is None or gradient is None:
            raise TypeError("a loss must return (losses, gradient), and neither may be None")
        arrays[3] = describe_matrix(&batch.gradient, gradient)
        if batch.gradient.n_rows != rows or batch.gradient.n_columns != units:
            raise ValueError(
                f"the loss gave a gradient of shape {np.shape(gradient)}, but the outputs have "
                f"shape {(rows, units)}"
            )
        if cnp.PyArray_NDIM(cnp.PyArray_FROM_O(losses)) == 0:
            arrays[2] = describe_matrix(&batch.losses, [losses])
            batch.losses.n_rows = 0
            return
        arrays[2] = describe_matrix(&batch.losses, losses)
        if batch.losses.n_rows != rows or batch.losses.n_columns not in (1, units):
            raise ValueError(
                f"the loss gave losses of shape {np.shape(losses)}; it must give {(rows, units)}, "
                f"{(rows,)} or their sum"
            )


cdef cnp.ndarray view_of(const Matrix* matrix, owner):
    """Of float32 columns that follow one another."""
    cdef cnp.npy_intp[2] shape = [matrix.n_rows, matrix.n_columns]
    cdef cnp.ndarray view = cnp.PyArray_New(
        cnp.ndarray, 2, shape, cnp.NPY_FLOAT32, NULL, <void*>matrix.first.start, 0,
        cnp.NPY_ARRAY_FARRAY, None,
    )
    cnp.set_array_base(view, owner)
    return view


cdef class Compiled_Loss(Own_Loss):
    """A function of the Cython API's; see ial_loss_function in api.pxd."""

    cdef LossFunction function
    cdef void* context

    @property
    def given(self):
        return self

    def __deepcopy__(self, memo):
        return self

    def __reduce__(self):
        raise TypeError("a compiled loss is an address in this process, so it cannot be pickled")

    cdef int evaluate(self, Batch* batch, list arrays) except -1 nogil:
        if self.function == NULL:
            return Own_Loss.evaluate(self, batch, arrays)
        return self.function(
            self.context, <const float*>batch.outputs.first.start,
            <const float*>batch.targets.first.start, batch.outputs.n_rows,
            batch.outputs.n_columns, batch.targets.n_columns, <float*>batch.losses.first.start,
            <float*>batch.gradient.first.start,
        )


cdef Own_Loss compiled_loss(LossFunction function, void* context):
    cdef Compiled_Loss loss = Compiled_Loss()
    loss.function, loss.context, loss.by_row = function, context, True
    return loss


cdef dict LOSSES = {loss.name: loss for loss in (SquaredError(), CrossEntropy(), Poisson())}
LOSS_NAMES = (*LOSSES, "quantile")  # in the order of api.pxd's ial_loss


cpdef Loss find_loss(loss, quantiles=()):
    """From a name, or from the caller's own function."""
    if isinstance(loss, str) and loss == "quantile":
        return Pinball(quantiles)
    if len(quantiles):
        raise ValueError(f"quantiles are for the loss 'quantile', not for {loss!r}")
    if isinstance(loss, Compiled_Loss):
        return loss
    if callable(loss):
        return Python_Loss(loss)
    if loss not in LOSS_NAMES:
        raise ValueError(
            f"unknown loss {loss!r}; give a function, or choose from {', '.join(LOSS_NAMES)}"
        )
    return LOSSES[loss]

"""The loss, the error and the activation of a packed net input."""
cimport numpy as cnp
from libc.string cimport memcpy

from ialcore.core.common cimport BRIEF, SOFTMAX, TILE, Activation, LossKernel
from ialcore.core.losses cimport Loss, find_loss
from ialcore.core.table cimport Part, Rows, Table, aligned_zeros

from ialcore.core.nodes import ACTIVATIONS

cnp.import_array()


cdef double wrong(
    const float* net, const float* targets, const float* weights, Py_ssize_t outputs, int rows,
) noexcept nogil:
    """The weight of the rows whose largest output is not the class."""
    cdef float[TILE] top, target
    cdef float total = 0
    cdef Py_ssize_t r
    for r in range(rows):
        top[r] = net[r]
        target[r] = targets[r] if outputs > 1 or net[r] > 0 else 1 - targets[r]
    for _ in range(1, outputs):
        net += TILE
        targets += TILE
        for r in range(rows):
            target[r] = targets[r] if net[r] > top[r] else target[r]
            top[r] = net[r] if net[r] > top[r] else top[r]
    for r in range(rows):
        total += weights[r] if target[r] < 0.5 else 0
    return total


cdef double add_losses(
    double* sums, Table net, Table targets, Rows rows, Activation kind, LossKernel kernel,
    bint classify, float* values,
) noexcept nogil:
    """Into sums[0], or for regression sums[outputs]. Returns the weight of the wrong rows."""
    cdef Py_ssize_t i, u, outputs = net.n_columns
    cdef const float* weights
    cdef const float* wanted
    cdef double missed = 0
    cdef Part part
    for i in range(rows.n_tiles):
        part = rows.parts[i]
        weights, wanted = rows.weights.tile(part.tile), targets.tile(part.tile)
        memcpy(values, net.tile(part.tile), outputs * TILE * sizeof(float))
        if classify:
            missed += wrong(values, wanted, weights, outputs, part.rows)
            sums[0] += kernel(kind, values, wanted, weights, outputs, part.rows, True)
        else:
            for u in range(outputs):
                sums[u] += kernel(
                    kind, values + u * TILE, wanted + u * TILE, weights, 1, part.rows, True
                )
    return missed


def activated(Table net not None, str activation):
    """A new Table of the activation of a net input."""
    cdef Activation kind = ACTIVATIONS.index(activation)
    cdef Table out = net.copy()
    cdef Py_ssize_t tile
    for tile in range(out.n_tiles):
        out.kernels.activation_forward(kind, out.tile(tile), out.n_columns, TILE)
    return out


def assess(Table net not None, Table targets not None, Rows rows not None, objective):
    """The loss and the error of a net input: the percentage wrong, or E for regression."""
    if (net.n_rows, net.n_columns, net.n_rows) != (
        targets.n_rows, targets.n_columns, rows.weights.n_rows
    ):
        raise ValueError("the net input, the targets and the rows do not match")
    cdef Activation kind = ACTIVATIONS.index(objective.activation)
    cdef Loss function = find_loss(objective.loss)
    cdef LossKernel kernel = function.kernel(net.kernels)
    cdef Py_ssize_t u, outputs = net.n_columns
    cdef bint classify = objective.error_scale is None
    cdef cnp.ndarray scratch = aligned_zeros(2, outputs, TILE)
    cdef float* values = <float*>scratch.data
    cdef double* sums = <double*>(values + outputs * TILE)
    cdef double loss = 0, error = 0
    if kind == SOFTMAX and not classify:
        raise ValueError("softmax outputs are for classification")
    if objective.activation not in function.activations:
        raise ValueError(f"the loss {function.name} cannot have {objective.activation} outputs")
    if 20 * rows.n_tiles * TILE * outputs < BRIEF:
        error = add_losses(sums, net, targets, rows, kind, kernel, classify, values)
    else:
        with nogil:
            error = add_losses(sums, net, targets, rows, kind, kernel, classify, values)
    for u in range(outputs):
        loss += sums[u]
        if not classify:
            error += sums[u] * objective.error_scale[u] ** 2 / outputs
    return loss * function.unit(outputs) / rows.total, 100 * error / rows.total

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


cdef struct Measure:
    # What to add up over rows.
    Activation kind
    LossKernel loss
    LossKernel squares     # for a regression's error, or NULL for classes
    const float* quantiles
    bint multilabel


cdef double add_losses(
    double* errors, Table net, Table targets, Rows rows, Measure m, float* values,
) noexcept nogil:
    """Returns the summed loss. errors[outputs] gets squared errors, or the weight of wrong rows."""
    cdef Py_ssize_t i, u, outputs = net.n_columns
    cdef const float* weights
    cdef const float* wanted
    cdef double loss = 0
    cdef Part part
    for i in range(rows.n_tiles):
        part = rows.parts[i]
        weights, wanted = rows.weights.tile(part.tile), targets.tile(part.tile)
        memcpy(values, net.tile(part.tile), outputs * TILE * sizeof(float))
        if m.squares != NULL:
            for u in range(outputs):
                errors[u] += m.squares(
                    m.kind, values + u * TILE, wanted + u * TILE, weights, NULL, 1, part.rows, True
                )
            if m.loss == m.squares:
                continue
            memcpy(values, net.tile(part.tile), outputs * TILE * sizeof(float))
        elif m.multilabel:
            for u in range(outputs):
                errors[0] += wrong(values + u * TILE, wanted + u * TILE, weights, 1, part.rows)
        else:
            errors[0] += wrong(values, wanted, weights, outputs, part.rows)
        loss += m.loss(m.kind, values, wanted, weights, m.quantiles, outputs, part.rows, True)
    for u in range(outputs if m.loss == m.squares else 0):
        loss += errors[u]
    return loss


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
    cdef Loss function = find_loss(objective.loss, objective.quantiles)
    cdef Py_ssize_t u, outputs = net.n_columns
    cdef bint classify = objective.error_scale is None
    cdef Measure measure = Measure(
        kind, function.kernel(net.kernels), NULL, function.levels, objective.multilabel
    )
    cdef cnp.ndarray scratch = aligned_zeros(2, outputs, TILE)
    cdef float* values = <float*>scratch.data
    cdef double* errors = <double*>(values + outputs * TILE)
    cdef double loss, error = 0
    if not classify:
        measure.squares = net.kernels.squared_error
    if kind == SOFTMAX and not classify:
        raise ValueError("softmax outputs are for classification")
    if objective.activation not in function.activations:
        raise ValueError(f"the loss {function.name} cannot have {objective.activation} outputs")
    function.check(outputs)
    if 20 * rows.n_tiles * TILE * outputs < BRIEF:
        loss = add_losses(errors, net, targets, rows, measure, values)
    else:
        with nogil:
            loss = add_losses(errors, net, targets, rows, measure, values)
    if classify:
        error = errors[0] / outputs if measure.multilabel else errors[0]
    else:
        for u in range(outputs):
            error += errors[u] * objective.error_scale[u] ** 2 / outputs
    return loss * function.unit(outputs) / rows.total, 100 * error / rows.total

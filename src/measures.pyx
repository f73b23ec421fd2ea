"""Figures read off packed tables: the loss and error of a net input, and statistics by class."""
cimport numpy as cnp
from libc.string cimport memcpy

from ialcore.core.common cimport BRIEF, SOFTMAX, TILE, Activation, Loss
from ialcore.core.nodes cimport loss_unit
from ialcore.core.table cimport Part, Rows, Table, aligned_zeros

import numpy as np

from ialcore.core.nodes import ACTIVATIONS, LOSSES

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
    double* sums, Table net, Table targets, Rows rows, Activation kind, Loss loss, bint classify,
    float* values,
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
            net.kernels.error(kind, loss, values, wanted, weights, outputs, 1, part.rows, sums)
        else:
            for u in range(outputs):
                net.kernels.error(kind, loss, values + u * TILE, wanted + u * TILE, weights, 1, 1,
                                  part.rows, sums + u)
    return missed


def activated(Table net not None, str activation):
    """A new Table of the activation of a net input."""
    cdef Activation kind = ACTIVATIONS.index(activation)
    cdef Table out = net.copy()
    cdef Py_ssize_t tile
    for tile in range(out.n_tiles):
        out.kernels.activate(kind, out.tile(tile), out.n_columns, TILE)
    return out


def assess(Table net not None, Table targets not None, Rows rows not None, objective):
    """The loss and the error of a net input: the percentage wrong, or E for regression."""
    if (net.n_rows, net.n_columns, net.n_rows) != (
        targets.n_rows, targets.n_columns, rows.weights.n_rows
    ):
        raise ValueError("the net input, the targets and the rows do not match")
    cdef Activation kind = ACTIVATIONS.index(objective.activation)
    cdef Loss loss_kind = LOSSES.index(objective.loss)
    cdef Py_ssize_t u, outputs = net.n_columns
    cdef bint classify = objective.error_scale is None
    cdef cnp.ndarray scratch = aligned_zeros(2, outputs, TILE)
    cdef float* values = <float*>scratch.data
    cdef double* sums = <double*>(values + outputs * TILE)
    cdef double loss = 0, error = 0
    if kind == SOFTMAX and not classify:
        raise ValueError("softmax outputs are for classification")
    if 20 * rows.n_tiles * TILE * outputs < BRIEF:
        error = add_losses(sums, net, targets, rows, kind, loss_kind, classify, values)
    else:
        with nogil:
            error = add_losses(sums, net, targets, rows, kind, loss_kind, classify, values)
    for u in range(outputs):
        loss += sums[u]
        if not classify:
            error += sums[u] * objective.error_scale[u] ** 2 / outputs
    return loss * loss_unit(loss_kind, outputs) / rows.total, 100 * error / rows.total


cdef cnp.ndarray checked_labels(labels, Py_ssize_t n_rows, Py_ssize_t n_classes):
    cdef cnp.ndarray result = np.ascontiguousarray(labels, np.intp)
    cdef Py_ssize_t i
    if result.ndim != 1 or len(result) != n_rows:
        raise ValueError(f"expected {n_rows} labels")
    for i in range(n_rows):
        if not 0 <= (<Py_ssize_t*>result.data)[i] < n_classes:
            raise ValueError(f"labels must lie within 0 and {n_classes - 1}")
    return result


cdef void add_moments(
    double* sums, double* counts, Table table, const Py_ssize_t* labels, Py_ssize_t n_rows,
    Py_ssize_t plane,
) noexcept nogil:
    """sums[3][classes][columns]: each class's first value, then sums of gaps and their squares."""
    cdef Py_ssize_t row, j, width = table.n_columns
    cdef const float* x
    cdef double* origin
    cdef double gap
    for row in range(n_rows):
        x, origin = table.tile(row // TILE) + row % TILE, sums + labels[row] * width
        for j in range(0 if counts[labels[row]] else width):
            origin[j] = x[j * TILE]
        counts[labels[row]] += 1
        for j in range(width):
            gap = x[j * TILE] - origin[j]
            origin[plane + j] += gap
            origin[2 * plane + j] += gap * gap


def class_moments(columns, codes, labels, Py_ssize_t n_classes):
    """Class sizes, and encoded Columns' means and population variances, each [classes][inputs].

    Sums run from each class's first value, so a constant has a variance of exactly zero. Rows are
    encoded a few tiles at a time, which stay in the cache.
    """
    cdef Py_ssize_t j, n, start = 0, n_rows = columns.n_rows, width = len(codes)
    cdef Py_ssize_t plane = n_classes * width
    cdef cnp.ndarray classes = checked_labels(labels, n_rows, n_classes)
    cdef cnp.ndarray result = np.zeros((3, n_classes, width)), counts = np.zeros(n_classes)
    cdef Table chunk = Table(4 * TILE, width)
    cdef double* sums = <double*>result.data
    cdef double* count = <double*>counts.data
    cdef double gap
    while start < n_rows:
        n = min(chunk.n_rows, n_rows - start)
        columns.encode(codes, chunk, 0, cnp.PyArray_Arange(start, start + n, 1, cnp.NPY_INTP))
        add_moments(sums, count, chunk, <const Py_ssize_t*>classes.data + start, n, plane)
        start += n
    for j in range(plane):
        gap = sums[plane + j] / count[j // width]
        sums[j] += gap
        sums[plane + j] = max(sums[2 * plane + j] / count[j // width] - gap * gap, 0)
    return counts, result[0], result[1]


def joint_counts(cnp.ndarray bins not None, cnp.ndarray rows not None, labels, Py_ssize_t n_labels):
    """counts[i][label][bin] for the given rows of bins[columns][n], a uint8 matrix below 16."""
    if bins.ndim != 2 or bins.dtype != np.uint8 or not bins.flags.c_contiguous:
        raise TypeError("bins must be a contiguous uint8 matrix")
    cdef Py_ssize_t i, r, n = bins.shape[1], chosen = len(rows)
    cdef cnp.ndarray which = checked_labels(rows, chosen, bins.shape[0])
    cdef cnp.ndarray cells = (checked_labels(labels, n, n_labels) * 16).astype(np.uint32)
    cdef cnp.ndarray result = np.zeros((chosen, n_labels, 16), np.int64)
    cdef const cnp.uint32_t* cell = <const cnp.uint32_t*>cells.data
    cdef const cnp.uint8_t* column
    cdef cnp.int64_t* counts
    with nogil:
        for i in range(chosen):
            column = <const cnp.uint8_t*>bins.data + (<Py_ssize_t*>which.data)[i] * n
            counts = <cnp.int64_t*>result.data + i * n_labels * 16
            for r in range(n):
                counts[cell[r] + (column[r] & 15)] += 1
    return result

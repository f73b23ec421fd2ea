"""Statistics of inputs by class, for the ordering rules."""
cimport numpy as cnp

from ialcore.core.common cimport TILE
from ialcore.core.table cimport Table

import numpy as np

cnp.import_array()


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

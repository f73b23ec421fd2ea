"""Describing NumPy arrays, so that loops can read them without the GIL."""
cimport numpy as cnp

import numpy as np

cnp.import_array()

cdef dict STORAGE = {
    np.dtype(np.float64): FLOAT64, np.dtype(np.float32): FLOAT32, np.dtype(np.int64): INT64,
    np.dtype(np.int32): INT32, np.dtype(np.uint8): BYTE, np.dtype(np.bool_): BYTE,
}


cdef cnp.ndarray readable(array):
    """The array itself, or a copy if it is of a rare type."""
    if isinstance(array, cnp.ndarray):
        if (<cnp.ndarray>array).descr in STORAGE and cnp.PyArray_ISALIGNED(array):
            return array
        if array.dtype.kind in "biuf":
            with np.errstate(over="ignore"):
                return array.astype(np.float32 if array.dtype.itemsize <= 2 else np.float64)
    raise TypeError("columns must be NumPy arrays of numbers")


cdef Column column_of(cnp.ndarray array) except *:
    """A readable vector, or the first column of a readable matrix."""
    return Column(array.data, array.strides[0], STORAGE[array.descr])


cdef cnp.ndarray describe_matrix(Matrix* matrix, given):
    """A vector is one column. Returns the array that must live while `matrix` is read."""
    if type(given) is not cnp.ndarray:
        is_masked = hasattr(given, "filled") and np.ma.is_masked(given)
        given = given.astype(float).filled(np.nan) if is_masked else np.asarray(given)
    cdef cnp.ndarray array = given
    if array.ndim not in (1, 2) or array.descr.kind not in b"biuf":
        raise ValueError(
            f"expected a matrix of numbers, got shape {given.shape} and type {given.dtype}"
        )
    array = readable(array)
    matrix.first, matrix.n_rows = column_of(array), array.shape[0]
    matrix.n_columns = array.shape[1] if array.ndim == 2 else 1
    matrix.column_stride = array.strides[1] if array.ndim == 2 else 0
    return array


cdef cnp.ndarray checked_positions(rows, Py_ssize_t n_rows):
    """As a contiguous vector of intp."""
    cdef cnp.ndarray result = cnp.PyArray_FROM_O(rows)
    if result.ndim != 1 or (result.shape[0] and result.descr.kind not in b"iu"):
        raise ValueError("rows must be a vector of positions, which are whole numbers")
    result = cnp.PyArray_FROM_OTF(
        result, cnp.NPY_INTP, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST
    )
    for row in (<const Py_ssize_t*>result.data)[:result.shape[0]]:
        if not 0 <= row < n_rows:
            raise IndexError(f"there is no row {row}")
    return result

"""Packed data: tables of tiles, weighted views of their rows, and what a training reads."""
cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.time cimport perf_counter
from libc.math cimport isfinite
from libc.string cimport memset

from ialcore.core.common cimport BRIEF, TILE, Kernels, padded

import numpy as np

from ialcore.core.cpu import load_level

cnp.import_array()

TILE_ROWS = TILE


cdef cnp.ndarray aligned_zeros(Py_ssize_t planes, Py_ssize_t rows, Py_ssize_t columns):
    """A float32 array that starts on a cache line, as the kernels need."""
    if <double>planes * rows * columns > 2.0 ** 40:
        raise MemoryError(f"cannot allocate {planes} x {rows} x {columns} numbers")
    cdef cnp.npy_intp size = planes * rows * columns + 15
    cdef cnp.npy_intp[3] shape = [planes, rows, columns]
    cdef cnp.ndarray owner
    if size < BRIEF:  # NumPy's own zeros would hand the GIL over
        owner = cnp.PyArray_EMPTY(1, &size, cnp.NPY_FLOAT32, 0)
        memset(owner.data, 0, size * sizeof(float))
    else:
        owner = cnp.PyArray_ZEROS(1, &size, cnp.NPY_FLOAT32, 0)
    cdef size_t start = (<size_t>cnp.PyArray_DATA(owner) + 63) // 64 * 64
    cdef cnp.ndarray view = cnp.PyArray_SimpleNewFromData(3, shape, cnp.NPY_FLOAT32, <void*>start)
    cnp.set_array_base(view, owner)
    return view


@cython.final
cdef class Table:
    """A float32 matrix stored in tiles of 128 rows, column by column; zeros at first.

    `level` names the CPU level that works on it; by default the best one.
    """

    def __cinit__(self, Py_ssize_t n_rows, Py_ssize_t n_columns, level=None, Table shared=None):
        if n_rows < 1 or n_columns < 1:
            raise ValueError(f"the data is empty: {n_rows} rows of {n_columns} columns")
        self.level, capsule = load_level(level)
        self.kernels = <const Kernels*>PyCapsule_GetPointer(capsule, "ialcore.kernels")
        self.n_rows, self.n_columns = n_rows, n_columns
        self.n_tiles = (n_rows - 1) // TILE + 1
        if shared is None:
            self.tiles = aligned_zeros(self.n_tiles, n_columns, TILE)
        elif (shared.n_rows, shared.n_columns) == (n_rows, n_columns):
            self.tiles = shared.tiles
        else:
            raise ValueError("tables that share their tiles must have the same shape")
        self.start = <float*>cnp.PyArray_DATA(self.tiles)

    def __reduce__(self):
        matrix = self.unpack()
        return pack, (matrix if self.places is None else matrix[:, self.places], self.level)

    def redirected(self, places):
        """The same tiles, in which an input node that asks for column j reads column places[j]."""
        cdef Table table = Table(self.n_rows, self.n_columns, self.level, self)
        cdef cnp.ndarray own = np.array(places, np.intc)
        if np.shape(own) != (self.n_columns,) or not 0 <= own.min() <= own.max() < self.n_columns:
            raise ValueError(f"expected a place for each of the {self.n_columns} columns")
        table.places, table.place = own, <const int*>own.data
        return table

    cpdef Table copy(self):
        cdef Table table = Table(self.n_rows, self.n_columns, self.level)
        table.fill_from(self)
        table.places, table.place = self.places, self.place
        return table

    def take(self, tiles):
        """A new Table of the given tiles."""
        cdef Table table = Table(len(tiles) * TILE, self.n_columns, self.level)
        self.tiles.take(tiles, 0, table.tiles)
        table.places, table.place = self.places, self.place
        return table

    def unpack(self, rows=None):
        """The matrix, or the rows at the given positions, as a new NumPy array."""
        if rows is not None:
            return self.tiles[rows // TILE, :, rows % TILE]
        return self.tiles.transpose(0, 2, 1).copy().reshape(-1, self.n_columns)[:self.n_rows]


def pack(matrix, level=None):
    """Copy a matrix of finite numbers into a Table. A vector is one column."""
    matrix = np.asarray(matrix)
    if matrix.ndim not in (1, 2) or matrix.dtype.kind not in "biuf":
        raise ValueError(
            f"expected a matrix of numbers, got shape {matrix.shape} and type {matrix.dtype}"
        )
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    cdef Table table = Table(matrix.shape[0], matrix.shape[1], level)
    whole, rest = divmod(table.n_rows, TILE)
    by_row = table.tiles.transpose(0, 2, 1)
    with np.errstate(over="ignore"):
        by_row[:whole] = matrix[:whole * TILE].reshape(whole, TILE, table.n_columns)
        by_row[whole:, :rest] = matrix[whole * TILE:]
    if not (isfinite(table.tiles.min()) and isfinite(table.tiles.max())):
        row, column = np.argwhere(~np.isfinite(table.unpack()))[0]
        raise ValueError(
            f"row {row}, column {column} holds {matrix[row, column]}: "
            "NaN and values that are infinite in float32 cannot be packed"
        )
    return table


cdef tuple as_tables(inputs):
    """One Table, one matrix or a tuple of Tables, as Tables with the same rows."""
    if not (type(inputs) is tuple and inputs and all([isinstance(t, Table) for t in inputs])):
        return (inputs if isinstance(inputs, Table) else pack(inputs),)
    for table in inputs:
        check_rows("a further input table", table, inputs[0])
    return inputs


cdef check_rows(str what, Table table, Table inputs):
    if table.n_rows != inputs.n_rows:
        raise ValueError(f"{what} has {table.n_rows} rows, but the inputs have {inputs.n_rows}")


@cython.final
cdef class Rows:
    """A view of packed rows: one weight for each row, 0 for those left out."""

    def __cinit__(self, weights):
        if isinstance(weights, np.ndarray) and weights.dtype.kind in "iu" and (weights > 1).any():
            raise ValueError("rows are given by a mask or by float weights, not by their positions")
        self.weights = weights if isinstance(weights, Table) else pack(weights)
        if self.weights.n_columns != 1:
            raise ValueError("row weights must be one number for each row")
        self.parts = <Part*>PyMem_Malloc(self.weights.n_tiles * sizeof(Part))
        if self.parts == NULL:
            raise MemoryError()
        cdef Part part
        cdef const float* weight
        cdef int row
        for tile in range(self.weights.n_tiles):
            part = Part(tile, 0, 0)
            weight = self.weights.tile(part.tile)
            for row in range(TILE):
                if weight[row] < 0:
                    raise ValueError("row weights must not be negative")
                if weight[row] > 0:
                    part.rows, part.weight = padded(row + 1), part.weight + weight[row]
            if part.rows:
                self.parts[self.n_tiles] = part
                self.n_tiles += 1
                self.total += part.weight
        if self.n_tiles == 0:
            raise ValueError("the set of rows is empty: every weight is zero")

    def __dealloc__(self):
        PyMem_Free(self.parts)

    def __reduce__(self):
        return Rows, (self.weights,)

    @property
    def tiles(self):
        return [self.parts[i].tile for i in range(self.n_tiles)]


@cython.final
cdef class Data:
    """What a training reads: inputs, targets, and which rows train and which validate.

    Matrices are packed; Tables are used as they are. `base` is a frozen net input that the
    output nodes add to.
    """

    def __cinit__(self, inputs, targets, Rows train=None, Rows validation=None, Table base=None):
        self.inputs = as_tables(inputs)
        cdef Table first = self.inputs[0]
        self.targets = targets if isinstance(targets, Table) else pack(targets, first.level)
        self.train = Rows(np.ones(first.n_rows, np.float32)) if train is None else train
        self.validation, self.base = validation, base
        check_rows("the target table", self.targets, first)
        check_rows("the view of training rows", self.train.weights, first)
        if validation is not None:
            check_rows("the view of validation rows", validation.weights, first)
        if base is not None:
            check_rows("the base", base, first)
            if base.n_columns != self.targets.n_columns:
                raise ValueError(
                    f"the base has {base.n_columns} columns, the targets {self.targets.n_columns}"
                )

    def __reduce__(self):
        return Data, (self.inputs, self.targets, self.train, self.validation, self.base)

    def on(self, Table base):
        """The same data on another base."""
        return Data(self.inputs, self.targets, self.train, self.validation, base)


def peak_flops(level=None, Py_ssize_t repeats=2_000_000):
    """Floating-point operations per second that one core reaches with multiply-adds alone."""
    cdef Table table = Table(1, 1, level)
    cdef double flops, start = perf_counter()
    table.kernels.multiply_add(repeats, 0.5, &flops)
    return flops / (perf_counter() - start)

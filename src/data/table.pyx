"""Packed data: tables of tiles, weighted views of their rows, and what a training reads."""
cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.time cimport perf_counter
from libc.float cimport FLT_MAX
from libc.math cimport fabsf
from libc.string cimport memset

from ialcore.core.arrays cimport Choice, Column, Matrix, describe_matrix, gather
from ialcore.core.common cimport BRIEF, TILE, Kernels, padded

import numpy as np

from ialcore.core.cpu import load_level, nearest_level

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
    """A matrix of float32 numbers, packed in the form that the engine reads.

    It is stored in tiles of 128 rows, column by column. A new table holds zeros; use `pack` to make
    one from your own numbers.

    Parameters
    ----------
    n_rows, n_columns : int
        The shape of the matrix. Both are at least 1.
    level : str, optional
        The CPU level that works on the table, out of `available_levels`. By default it is
        `default_level`.
    shared : Table, optional
        A table of the same shape, whose memory the new one uses in place of its own.

    Attributes
    ----------
    tiles : ndarray of shape (n_tiles, n_columns, 128)
        The numbers as they are stored.
    n_tiles : int
        The number of tiles.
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
        matrix = matrix if self.places is None else matrix[:, self.places]
        return unpickled, (matrix, self.level, self.gaps)

    def redirected(self, places):
        """Make a view of the same tiles in which input nodes read other columns.

        Parameters
        ----------
        places : array-like of int
            A position for each column. A node that asks for column j reads column `places[j]`.

        Returns
        -------
        Table
            The view, which shares this table's memory.
        """
        cdef Table table = Table(self.n_rows, self.n_columns, self.level, self)
        cdef cnp.ndarray own = np.array(places, np.intc)
        if np.shape(own) != (self.n_columns,) or not 0 <= own.min() <= own.max() < self.n_columns:
            raise ValueError(f"expected a place for each of the {self.n_columns} columns")
        table.places, table.place = own, <const int*>own.data
        return table

    cpdef Table copy(self):
        """Return a new table with the same numbers."""
        cdef Table table = Table(self.n_rows, self.n_columns, self.level)
        table.fill_from(self)
        table.places, table.place, table.gaps = self.places, self.place, self.gaps
        return table

    def take(self, tiles):
        """Copy some of the tiles.

        Parameters
        ----------
        tiles : sequence of int
            The positions of the tiles, counted from 0.

        Returns
        -------
        Table
            A new table, with 128 rows for each of these tiles.
        """
        cdef Table table = Table(len(tiles) * TILE, self.n_columns, self.level)
        self.tiles.take(tiles, 0, table.tiles)
        table.gaps = self.gaps and self.gaps.take(tiles)
        table.places, table.place = self.places, self.place
        return table

    def unpack(self, rows=None):
        """Copy the numbers into an ordinary matrix.

        Parameters
        ----------
        rows : array-like of int, optional
            The positions of the rows to copy. By default all are copied.

        Returns
        -------
        ndarray of float32
            A new matrix with those rows.
        """
        if rows is not None:
            rows = cnp.PyArray_FROM_O(rows)
            return self.tiles[rows // TILE, :, rows % TILE]
        cdef cnp.npy_intp[2] shape = [self.n_rows, self.n_columns]
        cdef cnp.ndarray matrix = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT32, 0)
        if self.size() < BRIEF:
            self.unload(<float*>matrix.data, self.n_rows)
        else:
            with nogil:
                self.unload(<float*>matrix.data, self.n_rows)
        return matrix

    cdef void unload(self, float* out, Py_ssize_t n_rows) noexcept nogil:
        """The first rows, into out[n_rows][n_columns]."""
        cdef Py_ssize_t tile, row, j, n_columns = self.n_columns
        cdef const float* values
        for tile in range((n_rows + TILE - 1) // TILE):
            values = self.tile(tile)
            for j in range(n_columns):
                for row in range(min(n_rows - tile * TILE, <Py_ssize_t>TILE)):
                    out[(tile * TILE + row) * n_columns + j] = values[j * TILE + row]

    cdef int load(
        self, const Matrix* matrix, Choice choice, const char* name, Rows train, Rows validation,
    ) except -1 nogil:
        """Copy rows of a matrix to its first rows, and pad them with zeros. They must fit.

        Given `train`, a value may be NaN where neither that nor `validation` gives it any weight.
        It becomes 0. Returns whether there was one.
        """
        cdef Py_ssize_t tile, j, first
        cdef const Py_ssize_t* positions = NULL
        cdef Column column
        cdef float* out
        cdef int i, n, unusual, has_gaps = False
        for tile in range((choice.n_rows + TILE - 1) // TILE):
            first = tile * TILE
            n = min(choice.n_rows - first, <Py_ssize_t>TILE)
            column = matrix.first
            if choice.positions == NULL:
                column.start += (choice.first + first) * column.stride
            else:
                positions = choice.positions + first
            for j in range(self.n_columns):
                out = self.tile(tile) + j * TILE
                gather(out, &column, positions, n)
                for i in range(n, padded(n)):
                    out[i] = 0
                unusual = 0
                for i in range(padded(n)):  # without a branch, so that it becomes vector code
                    unusual |= not fabsf(out[i]) <= FLT_MAX
                for i in range(n if unusual else 0):
                    if out[i] != out[i] and is_missing(train, validation, tile, j, i):
                        out[i], has_gaps = 0, True
                    elif not fabsf(out[i]) <= FLT_MAX:
                        refuse_value(
                            matrix, positions[i] if positions else choice.first + first + i, j, name
                        )
                column.start += matrix.column_stride
        return has_gaps


cdef bint is_missing(
    Rows train, Rows validation, Py_ssize_t tile, Py_ssize_t column, int row,
) noexcept nogil:
    if train is None or train.weights.tile(tile)[column * train.step + row] > 0:
        return False
    return validation is None or validation.weights.tile(tile)[column * validation.step + row] == 0


cdef int refuse_value(
    const Matrix* matrix, Py_ssize_t row, Py_ssize_t column, const char* name,
) except -1 with gil:
    cdef Column cells = matrix.first
    cdef double value
    cells.start += column * matrix.column_stride
    gather(&value, &cells, &row, 1)
    advice = ", except for a NaN that has the weight 0" if name == b"the targets" else ""
    raise ValueError(
        f"in {name.decode()}, row {row}, column {column} holds {value}; all values must be finite "
        f"as float32{advice}"
    )


cdef Table packed(given, level, const char* name, Rows train=None, Rows validation=None):
    cdef Matrix matrix
    array = describe_matrix(&matrix, given)
    cdef Table table = Table(matrix.n_rows, matrix.n_columns, level)
    cdef Choice whole = Choice(NULL, 0, matrix.n_rows)
    for rows in (train, validation):
        if rows is not None:
            (<Rows>rows).check_for("the view of rows", table)
    cdef bint has_gaps
    if table.size() < BRIEF:
        has_gaps = table.load(&matrix, whole, name, train, validation)
    else:
        with nogil:
            has_gaps = table.load(&matrix, whole, name, train, validation)
    if has_gaps:
        table.gaps = pack(np.isnan(array))
    return table


def pack(matrix, level=None):
    """Copy a matrix into the form that the engine reads.

    Parameters
    ----------
    matrix : array-like
        Numbers that are finite as float32. A vector counts as one column.
    level : str, optional
        The CPU level, as for `Table`.

    Returns
    -------
    Table
        The packed copy.
    """
    return packed(matrix, level, "the matrix")


def unpickled(matrix, level, Table gaps):
    cdef Table table = pack(matrix, nearest_level(level))
    table.gaps = gaps
    return table


cdef tuple as_tables(inputs):
    """One Table, one matrix or a tuple of Tables, as Tables with the same rows."""
    if not (type(inputs) is tuple and inputs and all([isinstance(t, Table) for t in inputs])):
        return (inputs if isinstance(inputs, Table) else packed(inputs, None, "the inputs"),)
    for table in inputs:
        check_rows("a further input table", table, inputs[0])
    return inputs


cdef check_rows(str what, Table table, Table inputs):
    if table.n_rows != inputs.n_rows:
        raise ValueError(f"{what} has {table.n_rows} rows, but the inputs have {inputs.n_rows}")


@cython.final
cdef class Rows:
    """A view of packed data that says which rows count, and how much.

    Parameters
    ----------
    weights : array-like or Table
        A boolean mask, or a weight for each row, where 0 leaves the row out. No weight may be
        negative, and positions of rows are not accepted. A matrix gives a weight for each row and
        output, and a row then weighs as much as their mean.

    Attributes
    ----------
    total : float
        The sum of the rows' weights.
    tiles : list of int
        The positions of the tiles in which some row counts.
    n_tiles : int
        The number of those tiles.
    """

    def __cinit__(self, weights):
        is_vector = isinstance(weights, np.ndarray) and weights.ndim == 1
        if is_vector and weights.dtype.kind in "iu" and (weights > 1).any():
            raise ValueError("rows are given by a mask or by float weights, not by their positions")
        is_packed = isinstance(weights, Table)
        self.weights = weights if is_packed else packed(weights, None, "the weights")
        self.step = TILE if self.weights.n_columns > 1 else 0
        self.parts = <Part*>PyMem_Malloc(self.weights.n_tiles * sizeof(Part))
        if self.parts == NULL:
            raise MemoryError()
        self.survey(self.weights.n_rows)
        if self.n_tiles == 0:
            raise ValueError("the set of rows is empty: every weight is zero")

    cdef int survey(self, Py_ssize_t n_rows) except -1 nogil:
        """Find the parts among the first rows."""
        cdef Py_ssize_t tile, j, n_columns = self.weights.n_columns
        cdef const float* weights
        cdef double weight
        cdef Part part
        cdef int row, end
        self.n_tiles, self.total, self.is_mask = 0, 0, n_columns == 1
        for tile in range((n_rows + TILE - 1) // TILE):
            part, end, weights = Part(tile, 0, 0, False, 0), 0, self.weights.tile(tile)
            for row in range(min(n_rows - tile * TILE, <Py_ssize_t>TILE)):
                weight = 0
                for j in range(n_columns):
                    if weights[j * TILE + row] < 0:
                        raise ValueError("row weights must not be negative")
                    weight += weights[j * TILE + row]
                if weight > 0:
                    end, part.count, part.weight = row + 1, part.count + 1, part.weight + weight
                    self.is_mask &= weight == 1
            if part.count:
                part.rows, part.dense = padded(end), part.count == end
                part.weight /= n_columns
                self.parts[self.n_tiles] = part
                self.n_tiles += 1
                self.total += part.weight
        return 0

    cdef int places_in(self, const Part* part, int* places) noexcept nogil:
        """Lists the rows of a tile that count, and returns their number."""
        cdef const float* weights = self.weights.tile(part.tile)
        cdef Py_ssize_t j
        cdef int row, count = 0
        for row in range(part.rows):
            for j in range(self.weights.n_columns):
                if weights[j * TILE + row] > 0 and count < part.count:
                    places[count] = row
                    count += 1
                    break
        return count

    cdef check_for(self, str what, Table targets):
        if self.weights.n_rows != targets.n_rows:
            raise ValueError(
                f"{what} has {self.weights.n_rows} rows, but the targets have {targets.n_rows}"
            )
        if self.weights.n_columns not in (1, targets.n_columns):
            raise ValueError(
                f"{what} has {self.weights.n_columns} weights for each row; it needs one, or one "
                f"for each of the {targets.n_columns} targets"
            )
        if targets.gaps is not None and (targets.gaps.tiles * self.weights.tiles).any():
            raise ValueError(
                f"{what} gives weight to targets that are missing; give each NaN the weight 0"
            )

    def __dealloc__(self):
        PyMem_Free(self.parts)

    def __reduce__(self):
        return Rows, (self.weights,)

    @property
    def tiles(self):
        return [self.parts[i].tile for i in range(self.n_tiles)]


@cython.final
cdef class Data:
    """All that a training reads: inputs, targets, and which rows train and which validate.

    Matrices are packed, and tables are used as they are.

    Parameters
    ----------
    inputs : array-like, Table or tuple of Table
        The inputs, with a row for each example. A tuple holds several tables with the same rows.
    targets : array-like or Table
        The wanted outputs. A matrix may hold NaN where neither view of the rows gives any weight.
    train : Rows, optional
        The rows to learn from. By default all rows are.
    validation : Rows, optional
        The rows that judge the training. Early stopping and growing need them.
    base : Table, optional
        A frozen net input in the shape of the targets, to which the output nodes add their own. It
        stands for the parts of a model that have been trained already.
    """

    def __cinit__(self, inputs, targets, Rows train=None, Rows validation=None, Table base=None):
        self.inputs = as_tables(inputs)
        cdef Table first = self.inputs[0]
        if not isinstance(targets, Table):
            targets = packed(targets, first.level, "the targets", train, validation)
        self.targets = targets
        self.train = Rows(np.ones(first.n_rows, np.float32)) if train is None else train
        self.validation, self.base = validation, base
        check_rows("the target table", self.targets, first)
        self.train.check_for("the view of training rows", self.targets)
        if validation is not None:
            validation.check_for("the view of validation rows", self.targets)
        if base is not None:
            check_rows("the base", base, first)
            if base.n_columns != self.targets.n_columns:
                raise ValueError(
                    f"the base has {base.n_columns} columns, the targets {self.targets.n_columns}"
                )

    def __reduce__(self):
        return Data, (self.inputs, self.targets, self.train, self.validation, self.base)

    def on(self, Table base):
        """Put the same rows on another base, without copying them.

        Parameters
        ----------
        base : Table or None
            The new frozen net input, or None for no base.

        Returns
        -------
        Data
            The data with that base.
        """
        return Data(self.inputs, self.targets, self.train, self.validation, base)


def peak_flops(level=None, Py_ssize_t repeats=2_000_000):
    """Measure the speed that one core reaches with multiply-adds alone.

    Parameters
    ----------
    level : str, optional
        The CPU level, as for `Table`.
    repeats : int
        How often the timed loop runs.

    Returns
    -------
    float
        Floating-point operations per second.
    """
    cdef Table table = Table(1, 1, level)
    cdef double flops, start = perf_counter()
    table.kernels.multiply_add(repeats, 0.5, &flops)
    return flops / (perf_counter() - start)

"""Columns of the caller's arrays, read where they lie: summarised, or encoded into a Table."""
cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport INFINITY, NAN, fabs, fabsf, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from ialcore.core.arrays cimport Column, checked_positions, column_of, gather, readable
from ialcore.core.common cimport TILE, Kernels, padded, prefetch
from ialcore.core.random cimport derive, key_of, shuffle
from ialcore.core.table cimport Table

import numpy as np

cnp.import_array()

include "codes.pxi"

cdef struct Summary:
    double count, least, most, mean, deviation

cdef double STEPS = 32  # that a row's hash tells apart within one unit of an input


class InfiniteValue(ValueError):
    """Its second argument is the column's position."""

    def __str__(self):
        return self.args[0]


cdef inline bint add_to_summary(Summary* s, double* x, int n, bint checked) noexcept nogil:
    """Adds nothing, and returns False, if x is not `checked` and may hold NaN.

    Until it is finished, `mean` and `deviation` are the running mean and sum of squares.
    """
    cdef double[4] total = [0, 0, 0, 0], squares = [0, 0, 0, 0]
    cdef double[4] least = [s.least, s.least, s.least, s.least]
    cdef double[4] most = [s.most, s.most, s.most, s.most]
    cdef double value, origin = x[0]
    cdef int i, lane
    for i in range(n, n + 3):  # the first value adds nothing
        x[i] = origin
    for i in range(0, n, 4):  # four chains, since one would wait on each addition
        for lane in range(4):
            value = x[i + lane]
            total[lane] += value - origin
            squares[lane] += (value - origin) * (value - origin)
            least[lane] = value if value < least[lane] else least[lane]
            most[lane] = value if value > most[lane] else most[lane]
    for lane in range(1, 4):
        total[0] += total[lane]
        squares[0] += squares[lane]
    if not checked and total[0] != total[0]:
        return False
    s.least = min(least[0], least[1], least[2], least[3])
    s.most = max(most[0], most[1], most[2], most[3])
    cdef double gap = origin + total[0] / n - s.mean
    s.deviation += squares[0] - total[0] * total[0] / n + gap * gap * s.count * n / (s.count + n)
    s.count += n
    s.mean += gap * n / s.count
    return True


cdef inline void hold_outliers(double* x, int n, const Summary* s) noexcept nogil:
    """Of a summary that is not finished, as in add_to_summary."""
    if s.count < 5 or s.least == s.most:
        return
    cdef double reach = 10 * sqrt(s.deviation / s.count)
    cdef double low = s.mean - reach, high = s.mean + reach
    cdef int i
    for i in range(n):
        x[i] = low if x[i] < low else high if x[i] > high else x[i]


cdef inline void add_to_hashes(
    uint64_t* hashes, const double* x, const Code* code, int n,
) noexcept nogil:
    cdef double z, scale = code.scale * STEPS
    cdef int i
    for i in range(n):
        z = (x[i] - code.offset) * scale + 1e9 + 0.37  # no round value lies on a step's edge
        hashes[i] = derive(hashes[i], <int64_t>z if -LARGEST < z < LARGEST else 0)


def permutation(Py_ssize_t n, seed):
    """A shuffle of range(n) that is the same under every NumPy version."""
    cdef cnp.ndarray result = cnp.PyArray_Arange(0, n, 1, cnp.NPY_INTP)
    shuffle(<Py_ssize_t*>result.data, n, key_of(seed))
    return result


def number_codes(cnp.ndarray summary not None, bint standardise, double low, double high):
    """A NUMBER code for each column of a summary; a constant becomes 0.

    Without `standardise` it brings the column to 0..1, unless that spans at least 0.05 within
    `low` and `high`, as PROBEN1's do.
    """
    cdef cnp.ndarray figures = np.ascontiguousarray(summary.T, np.float64).reshape(-1, 5)
    cdef cnp.ndarray codes = np.zeros(len(figures), CODE)
    cdef Summary s
    cdef double offset, width, scale
    cdef Py_ssize_t j
    for j in range(len(figures)):
        s = (<Summary*>figures.data)[j]
        if standardise:
            offset, width = s.mean, s.deviation if s.most > s.least else 0
        elif s.most - s.least >= 0.05 and low <= s.least and s.most <= high:
            offset, width = 0, 1
        else:
            offset, width = s.least, s.most - s.least
        scale = 1 / width if width > 1e-300 else 0
        (<Code*>codes.data)[j] = Code(j, NUMBER, offset, scale, (s.mean - offset) * scale, 0, 0, 0)
    return codes


cdef bint is_plain(cnp.ndarray array, int dtype):
    return cnp.PyArray_TYPE(array) == dtype and cnp.PyArray_ISCARRAY_RO(array)


@cython.final
cdef class Columns:
    """A matrix, or a list of equally long vectors, of any layout. NaN marks a missing value."""

    cdef readonly Py_ssize_t n_rows, n_columns
    cdef list arrays
    cdef Column* columns
    cdef bint by_row  # a row's values lie together
    cdef Py_ssize_t row_lines  # cache lines worth prefetching for a row

    def __cinit__(self, source):
        cdef bint matrix = not isinstance(source, list)
        self.arrays = [readable(each) for each in ([source] if matrix else source)]
        cdef cnp.ndarray array
        for array in self.arrays:
            if array.ndim != 1 + matrix or len(array) != len(self.arrays[0]):
                raise ValueError("expected a matrix, or a list of equally long vectors")
            self.n_rows = len(array)
            self.n_columns = array.shape[1] if matrix else len(self.arrays)
        self.columns = <Column*>PyMem_Malloc(self.n_columns * sizeof(Column))
        if self.columns == NULL:
            raise MemoryError()
        cdef Py_ssize_t j
        for j in range(self.n_columns):
            if matrix and j:
                self.columns[j] = self.columns[j - 1]
                self.columns[j].start += array.strides[1]
            else:
                array = self.arrays[j]
                self.columns[j] = column_of(array)
        self.by_row = matrix and abs(array.strides[1]) < abs(array.strides[0])
        if self.by_row and 0 < array.strides[1] <= 8:
            self.row_lines = min(64, (self.n_columns * array.strides[1] + 63) // 64 + 1)

    def __dealloc__(self):
        PyMem_Free(self.columns)

    cdef cnp.ndarray checked(self, rows):
        if rows is None:
            return cnp.PyArray_Arange(0, self.n_rows, 1, cnp.NPY_INTP)
        return checked_positions(rows, self.n_rows)

    cdef inline void fetch(
        self, const Py_ssize_t* rows, Py_ssize_t left, Py_ssize_t turn, Py_ssize_t turns,
    ) noexcept nogil:
        """Prefetch one turn's share of the tile after `rows`: reading by column defeats the CPU's
        own prefetcher."""
        cdef Py_ssize_t i, line
        for i in range(TILE + turn * TILE // turns, min(left, TILE + (turn + 1) * TILE // turns)):
            for line in range(self.row_lines):
                prefetch(self.columns[0].start + rows[i] * self.columns[0].stride + 64 * line, 0, 2)

    def summarise(self, cnp.ndarray earlier=None):
        """Count, least, most, mean and population deviation of each column's known values.

        With the summary of `earlier` rows, it is that of them all. A value then counts as at most
        ten deviations from their mean, so that one outlier cannot outweigh them.
        """
        cdef cnp.ndarray chosen = self.checked(None), result = np.zeros((self.n_columns, 5))
        if earlier is not None:
            cnp.PyArray_CopyInto(result, earlier.T)
        cdef Summary* summaries = <Summary*>result.data
        cdef const Py_ssize_t* row = <const Py_ssize_t*>chosen.data
        cdef Py_ssize_t j, block, total = chosen.shape[0]
        cdef double[TILE + 4] x
        cdef int i, n, known
        cdef bint is_continued = earlier is not None
        with nogil:
            for j in range(self.n_columns):
                summaries[j].deviation *= summaries[j].deviation * summaries[j].count
                if not summaries[j].count:
                    summaries[j] = Summary(0, INFINITY, -INFINITY, 0, 0)
            for block in range((total + TILE - 1) // TILE):
                n = min(total - block * TILE, <Py_ssize_t>TILE)
                for j in range(self.n_columns):
                    self.fetch(row + block * TILE, total - block * TILE, j, self.n_columns)
                    gather(&x[0], &self.columns[j], row + block * TILE, n)
                    if is_continued:
                        hold_outliers(x, n, &summaries[j])
                    if not add_to_summary(&summaries[j], x, n, False):
                        known = 0
                        for i in range(n):
                            x[known] = x[i]
                            known += x[i] == x[i]
                        if known:
                            add_to_summary(&summaries[j], x, known, True)
            for j in range(self.n_columns):
                if summaries[j].count:
                    summaries[j].deviation = sqrt(
                        fabs(summaries[j].deviation / summaries[j].count)
                    )
                else:
                    summaries[j] = Summary(0, NAN, NAN, NAN, NAN)
        return result.T

    def row_hashes(self, cnp.ndarray codes not None, bint scrambled=False):
        """A hash of each row's columns that the codes read, coarse enough to survive rounding.

        If `scrambled`, each column but the first is read in random rows, as if it were independent.
        """
        codes = self.checked_codes(codes)
        cdef cnp.ndarray result = np.zeros(self.n_rows, np.uint64)
        cdef const Code* code = <const Code*>codes.data
        cdef Py_ssize_t j, first, block, n_codes = len(codes)
        cdef Py_ssize_t[TILE] rows
        cdef double[TILE] x
        cdef int i, n
        with nogil:
            for block in range((self.n_rows + TILE - 1) // TILE):
                first = block * TILE
                n = min(self.n_rows - first, <Py_ssize_t>TILE)
                for i in range(n):
                    rows[i] = first + i
                for j in range(n_codes):
                    if code[j].scale == 0 or (j and code[j].column == code[j - 1].column):
                        continue
                    gather(&x[0], &self.columns[code[j].column], rows, n)
                    add_to_hashes(<uint64_t*>result.data + first, x, &code[j], n)
                    for i in range(n if scrambled else 0):
                        rows[i] = derive(first + i, j) % <size_t>self.n_rows
        return result

    cdef cnp.ndarray checked_codes(self, cnp.ndarray codes):
        if codes.dtype is not CODE and codes.dtype != CODE or codes.ndim != 1:
            raise TypeError("codes must be a vector of type CODE")
        codes = cnp.PyArray_GETCONTIGUOUS(codes)
        for code in (<const Code*>codes.data)[:codes.shape[0]]:
            if not 0 <= code.column < self.n_columns:
                raise IndexError(f"there is no column {code.column}")
        return codes

    cdef Lookups checked_lookups(
        self, const Code* codes, Py_ssize_t n_codes, cnp.ndarray values, cnp.ndarray tables,
        cnp.ndarray rows,
    ) except *:
        cdef Lookups lookups = Lookups(NULL, 0, NULL)
        cdef Py_ssize_t j
        if values is not None:
            if values.ndim != 2 or not values.shape[0] or not is_plain(values, cnp.NPY_FLOAT32):
                raise TypeError("lookups must be a contiguous float32 matrix")
            lookups.values, lookups.slots = <const float*>values.data, values.shape[1]
        for code in codes[:n_codes]:
            if code.kind == LOOKUP and not (
                0 <= code.shift and 0 <= code.fill and code.shift + code.fill + 2 <= lookups.slots
            ):
                raise IndexError("a code reads beyond the lookups")
        if tables is not None and values is not None:
            if np.shape(tables) != (self.n_rows,) or not is_plain(tables, cnp.NPY_UINT8):
                raise TypeError("tables must be a contiguous uint8 vector, with each row's")
            lookups.table = <const uint8_t*>tables.data
            for j in range(rows.shape[0]):
                if lookups.table[(<Py_ssize_t*>rows.data)[j]] >= values.shape[0]:
                    raise IndexError("a row reads beyond the lookups")
        return lookups

    def encode(
        self, cnp.ndarray codes not None, Table table=None, Py_ssize_t start=0, rows=None,
        cnp.ndarray lookups=None, cnp.ndarray tables=None,
    ):
        """Write the table's first columns, one for each of the `codes`, from its row `start` on.

        `start` must begin a tile. Returns the table: a new one if none is given. Lookup codes read
        the first row of `lookups`, or the one that `tables` gives for each of the source's rows.
        """
        codes = self.checked_codes(codes)
        cdef cnp.ndarray chosen = self.checked(rows)
        cdef const Code* code = <const Code*>codes.data
        cdef Py_ssize_t j, total = chosen.shape[0], n_codes = codes.shape[0]
        if table is None:
            table = Table(start + total, n_codes)
        if start < 0 or start % TILE or start > table.n_rows - total or n_codes > table.n_columns:
            raise ValueError("the rows and codes do not fit the table")
        cdef Lookups found = self.checked_lookups(code, n_codes, lookups, tables, chosen)
        with nogil:
            j = self.fill(
                table, start // TILE, code, n_codes, &found, <const Py_ssize_t*>chosen.data, total
            )
        if j >= 0:
            raise InfiniteValue(f"column {j} (counted from 0) holds an infinite value", j)
        return table

    cdef Py_ssize_t fill(
        self, Table table, Py_ssize_t first_tile, const Code* codes, Py_ssize_t n_codes,
        const Lookups* lookups, const Py_ssize_t* rows, Py_ssize_t total,
    ) noexcept nogil:
        """Returns a column with an infinite value, or -1. The loops follow the source's layout."""
        cdef Py_ssize_t j, tile, last, first = 0, n_tiles = (total + TILE - 1) // TILE
        cdef Py_ssize_t span = 1 if self.by_row else n_tiles
        cdef double[TILE] x
        cdef const Py_ssize_t* some
        cdef Py_ssize_t outer
        cdef float* out
        cdef int n
        for outer in range(n_tiles if self.by_row else 1):
            last = 0
            while last < n_codes:
                first = last  # of a run of codes that read the same column
                while last < n_codes and codes[last].column == codes[first].column:
                    last += 1
                for tile in range(outer, outer + span):
                    n, some = min(total - tile * TILE, <Py_ssize_t>TILE), rows + tile * TILE
                    gather(&x[0], &self.columns[codes[first].column], some, n)
                    for j in range(first, last):
                        self.fetch(some, total - tile * TILE, j, n_codes)
                        out = table.tile(first_tile + tile) + j * TILE
                        if codes[j].kind == LOOKUP:
                            look_up(out, x, &codes[j], lookups, some, n)
                        elif encode(out, x, &codes[j], n):
                            shape(out, &codes[j], table.kernels, padded(n))
                        else:
                            return codes[j].column
        return -1

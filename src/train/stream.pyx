"""Learning from rows as they come, through tiles that are filled again for each step."""
cimport cython
from libc.math cimport NAN, isfinite

from ialcore.core.arrays cimport Choice, Matrix, floats_at
from ialcore.core.batches cimport passes_for
from ialcore.core.common cimport TILE
from ialcore.core.network cimport Network
from ialcore.core.table cimport Rows, Table
from ialcore.core.watch cimport Watch

cdef float ONE = 1


@cython.final
cdef class Stream:
    """Only a step with more rows than any before, or with other widths, takes memory or the GIL."""

    def __cinit__(self, Network network not None, level, Watch watch):
        if network.candidates > 1:
            raise ValueError("a pool of candidates takes no steps; give its Trainer some Data")
        self.passes, self.level = passes_for(network, watch), level

    cdef double step(
        self, const Matrix* X, const Matrix* Y, const Matrix* weights, Choice choice,
    ) except? -1 nogil:
        """`weights` may be NULL. Returns the loss before the update."""
        cdef Matrix ones = floats_at(&ONE, X.n_rows, 1, True)
        ones.first.stride = 0
        if weights == NULL:
            weights = &ones
        check_shapes(X, Y, weights, choice.n_rows)
        self.passes.claim()
        try:
            self.passes.check_epochs(1)
            if self.inputs is None or (
                choice.n_rows > self.inputs.n_rows or X.n_columns != self.inputs.n_columns
                or Y.n_columns != self.passes.targets.n_columns
            ):
                self.make_room(X, Y, choice.n_rows)
            if weights.n_columns == 1:
                self.load(X, Y, weights, choice, self.by_row)
                return self.learn(self.by_row)
            self.load(X, Y, weights, choice, self.by_output)
            return self.learn(self.by_output)
        finally:
            self.passes.release()

    cdef int load(
        self, const Matrix* X, const Matrix* Y, const Matrix* weights, Choice choice, Rows rows,
    ) except -1 nogil:
        rows.weights.load(weights, choice, "the weights", None, None)
        rows.survey(choice.n_rows)
        self.inputs.load(X, choice, "the inputs", None, None)
        self.passes.targets.load(Y, choice, "the targets", rows, None)
        return self.passes.check(rows)

    cdef double learn(self, Rows rows) except? -1 nogil:
        if rows.n_tiles == 0:
            return NAN
        cdef double* loss = self.passes.losses
        if self.passes.patterns is None:
            loss[0] = 0
            self.passes.accumulate(rows, rows.parts, 0, rows.n_tiles, True)
            loss[0] *= self.passes.unit / rows.total
        else:
            self.passes.measure(rows)
        if not isfinite(loss[0]):
            raise ValueError(
                "the loss of these rows is not finite, so nothing was learned from them; scale the "
                "inputs and targets, or start afresh at a lower rate"
            )
        if self.passes.patterns is None:
            self.passes.learn(rows.total, 1, 0)
        else:
            self.passes.learn_by_pattern(rows)
        self.passes.end_epoch()
        return loss[0]

    cdef int make_room(
        self, const Matrix* X, const Matrix* Y, Py_ssize_t n_rows,
    ) except -1 with gil:
        n_rows = (n_rows + TILE - 1) // TILE * TILE
        cdef Table inputs = Table(n_rows, X.n_columns, self.level)
        by_row, by_output = blank_rows(n_rows, 1), blank_rows(n_rows, Y.n_columns)
        self.inputs = None  # should the network refuse these tables, the next step comes here too
        self.passes.bind((inputs,), Table(n_rows, Y.n_columns, self.level), None)
        self.inputs, self.by_row, self.by_output = inputs, by_row, by_output
        return 0


cdef Rows blank_rows(Py_ssize_t n_rows, Py_ssize_t n_columns):
    cdef Table weights = Table(n_rows, n_columns)
    weights.start[0] = 1  # a view is never made empty
    return Rows(weights)


cdef int check_shapes(
    const Matrix* X, const Matrix* Y, const Matrix* weights, Py_ssize_t n_rows,
) except -1 nogil:
    if n_rows < 1:
        raise ValueError("a step needs at least one row")
    if Y.n_rows != X.n_rows:
        with gil:
            raise ValueError(f"X has {X.n_rows} rows, but Y has {Y.n_rows}")
    if weights.n_rows != X.n_rows or weights.n_columns not in (1, Y.n_columns):
        with gil:
            raise ValueError(
                f"the weights need shape {(X.n_rows,)} or {(X.n_rows, Y.n_columns)}, "
                f"not {(weights.n_rows, weights.n_columns)}"
            )
    return 0

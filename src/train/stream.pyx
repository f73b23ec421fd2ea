"""Learning from rows as they come, through tiles that are filled again for each step."""
cimport cython
from libc.math cimport NAN, isfinite

from ialcore.core.arrays cimport Choice, Matrix, floats_at
from ialcore.core.batches cimport passes_for
from ialcore.core.common cimport TILE
from ialcore.core.links cimport BP_Link
from ialcore.core.network cimport Network
from ialcore.core.nodes cimport Input_Node
from ialcore.core.table cimport Rows, Table
from ialcore.core.watch cimport Watch
from ialcore.core.workspace cimport Learner

cdef float ONE = 1


@cython.final
cdef class Stream:
    """Only a step with more rows than any before, or with other widths, takes memory or the GIL."""

    def __cinit__(self, Network network not None, level, Watch watch):
        if network.candidates > 1:
            raise ValueError(
                "a pool of candidates takes no steps; give its Trainer some Data, and call train()"
            )
        self.passes, self.level = passes_for(network, watch), level
        inputs = [node for node in network.nodes if isinstance(node, Input_Node) and node.columns]
        if all([(<Input_Node>node).is_counted for node in inputs]):
            self.most_columns = network.n_inputs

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
        cdef bint are_ones = weights.first.start == <const char*>&ONE
        if not are_ones or choice.n_rows != self.n_ones:
            self.n_ones = 0
            rows.weights.load(weights, choice, "the weights", None, None)
            rows.survey(choice.n_rows)
            self.n_ones = choice.n_rows if are_ones else 0
        self.inputs.load(X, choice, "the inputs", None, None)
        self.passes.targets.load(Y, choice, "the targets", rows, None)
        return self.passes.check(rows, choice.positions)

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
            self.learn_by_pattern(rows)
        self.passes.end_epoch()
        return loss[0]

    cdef int learn_by_pattern(self, Rows rows) except -1 nogil:
        """Many updates follow the one check of the loss, so they can diverge within a step."""
        cdef const Learner* learners = self.passes.patterns.learners
        cdef Py_ssize_t i, n_learners = self.passes.patterns.n_learners
        cdef bint is_finite = True
        for i in range(n_learners):
            (<BP_Link>learners[i].link).save()
        self.passes.learn_by_pattern(rows)
        for i in range(n_learners):
            is_finite &= (<BP_Link>learners[i].link).is_finite(0)
        if is_finite:
            return 0
        for i in range(n_learners):
            (<BP_Link>learners[i].link).undo()
        raise ValueError("the step diverged, so it was undone; lower the rate")

    cdef int make_room(
        self, const Matrix* X, const Matrix* Y, Py_ssize_t n_rows,
    ) except -1 with gil:
        if 0 < self.most_columns < X.n_columns:
            raise ValueError(
                f"X has {X.n_columns} columns, but the network takes {self.most_columns}; to read "
                "some of many, give the Input_Node their positions"
            )
        n_rows = (n_rows + TILE - 1) // TILE * TILE
        cdef Table inputs = Table(n_rows, X.n_columns, self.level)
        by_row, by_output = blank_rows(n_rows, 1), blank_rows(n_rows, Y.n_columns)
        self.inputs = None  # should the network refuse these tables, the next step comes here too
        self.passes.bind((inputs,), Table(n_rows, Y.n_columns, self.level), None)
        self.inputs, self.by_row, self.by_output = inputs, by_row, by_output
        self.n_ones = 0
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
        with gil:  # a Python variable here would have every call take the GIL
            raise ValueError(
                f"X has {X.n_rows} rows, but Y has {Y.n_rows}"
                + ("; a vector is one column, not one row" if X.n_columns == 1 else "")
            )
    if weights.n_rows != X.n_rows or weights.n_columns not in (1, Y.n_columns):
        with gil:
            raise ValueError(
                f"the weights need shape {(X.n_rows,)} or {(X.n_rows, Y.n_columns)}, "
                f"not {(weights.n_rows, weights.n_columns)}"
            )
    return 0

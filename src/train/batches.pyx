"""Passes under the caller's own loss, which sees a whole batch between forward and back."""
cimport cython
cimport numpy as cnp
from libc.math cimport isfinite
from libc.string cimport memcpy, memset

from ialcore.core.arrays cimport Column, Matrix, floats_at, gather
from ialcore.core.common cimport TILE, Answers, flush_subnormals, restore_mode
from ialcore.core.losses cimport Batch, Own_Loss
from ialcore.core.network cimport Network
from ialcore.core.nodes cimport BP_Output_Node
from ialcore.core.passes cimport Passes
from ialcore.core.table cimport Part, Rows, Table, aligned_zeros
from ialcore.core.watch cimport Watch

cnp.import_array()


cdef struct Share:
    # One tile's rows in a batch.
    Py_ssize_t first   # its first row there
    const int* places  # of its rows in the tile, or NULL if they are the first ones
    int count


cdef void hand_over(
    const Matrix* matrix, Py_ssize_t column, const float* values, const Share* share,
) noexcept nogil:
    """From one column of a tile."""
    cdef Py_ssize_t i, step = matrix.first.stride // sizeof(float)
    cdef float* out = <float*>(matrix.first.start + column * matrix.column_stride)
    out += share.first * step
    if share.places == NULL and step == 1:
        memcpy(out, values, share.count * sizeof(float))
    else:
        for i in range(share.count):
            out[i * step] = values[i if share.places == NULL else share.places[i]]


cdef void take_back(float* tile, const Matrix* matrix, const Share* share) noexcept nogil:
    """Into tile[columns][TILE]. What it leaves in other rows has no weight."""
    cdef Column column = matrix.first
    cdef Py_ssize_t i
    column.start += share.first * column.stride
    for _ in range(matrix.n_columns):
        gather(tile, &column, NULL, share.count)
        if share.places != NULL:
            for i in range(share.count - 1, -1, -1):
                tile[share.places[i]] = tile[i]
        column.start += matrix.column_stride
        tile += TILE


@cython.final
cdef class Batch_Passes(Passes):
    cdef Own_Loss loss
    cdef list arrays     # behind the batch's matrices; see Own_Loss.evaluate
    cdef float* scratch  # [outputs][TILE]
    cdef cnp.ndarray buffers
    cdef int[TILE] places

    def __cinit__(self, Network network not None, Watch watch):
        self.loss = (<BP_Output_Node>network.outputs[0]).loss_function
        self.scratch = <float*>self.tiles.take(network.n_outputs * TILE * sizeof(float))

    cdef check_width(self, Table targets):
        """The targets are the loss's own affair, but the buffers must be made for them."""
        self.tiles.n_kept = 0

    cdef int check(self, Rows rows, const Py_ssize_t* positions) except -1 nogil:
        if rows.step and rows.weights.n_columns != self.network.n_outputs:
            raise ValueError("with more or fewer targets than outputs, a row takes one weight")
        return 0

    cdef int add_losses(self, Rows rows) except -1 nogil:
        return self.forward(rows, rows.parts, rows.n_tiles, True, False)

    cdef int accumulate(
        self, Rows rows, const Part* parts, Py_ssize_t first, Py_ssize_t last, bint measured,
    ) except -1 nogil:
        cdef Py_ssize_t i
        self.forward(rows, parts + first, last - first, measured, True)
        self.open_batch(last - first)
        for i in range(last - 1, first - 1, -1):  # the last tiles are the likeliest to be in cache
            self.tiles.select(i - first)
            self.visit(self.tiles, rows, &parts[i], 0)
            self.tiles.tile.targets = NULL
            self.look_ahead(&parts[max(first, i - 1)])
            self.tiles.recall()
            self.tiles.backward()
        self.tiles.finish()
        return 0

    cdef int forward(
        self, Rows rows, const Part* parts, Py_ssize_t n_tiles, bint measured, bint learns,
    ) except -1 nogil:
        """If it `learns`, it leaves the outputs' deltas in the kept tiles."""
        cdef Py_ssize_t i, n_rows = 0
        cdef Batch batch
        cdef int candidate
        if n_tiles > self.tiles.n_kept:
            self.make_room(n_tiles)
        for i in range(n_tiles):
            self.tiles.select(i)
            self.visit(self.tiles, rows, &parts[i], 0)
            self.tiles.tile.targets, self.tiles.tile.raw = NULL, False
            self.tiles.forward()
            n_rows += parts[i].count
        for candidate in range(self.tiles.tile.active):
            self.fill(&batch, rows, parts, n_tiles, n_rows, candidate)
            restore_mode(self.poller.callers_mode)
            try:
                self.loss.evaluate(&batch, self.arrays)
            finally:
                flush_subnormals()
            check_weighing(&batch.losses, rows)
            if measured:
                self.add_batch_losses(&batch.losses, rows, parts, n_tiles, candidate)
            if learns:
                self.make_deltas(&batch.gradient, rows, parts, n_tiles, candidate)
        return 0

    cdef int make_room(self, Py_ssize_t n_tiles) except -1 with gil:
        columns = self.targets.n_columns + self.network.n_outputs * (3 if self.loss.by_row else 1)
        self.buffers = aligned_zeros(n_tiles, columns, TILE)
        self.arrays = [self.buffers] * 4
        return self.tiles.keep(n_tiles)

    cdef Matrix matrix_at(self, float** start, Py_ssize_t rows, Py_ssize_t columns) noexcept nogil:
        """In the loss's layout; `start` moves on past it."""
        cdef Matrix matrix = floats_at(start[0], rows, columns, self.loss.by_row)
        start[0] += rows * columns
        return matrix

    cdef void next_share(self, Share* share, Rows rows, const Part* part) noexcept nogil:
        share.first += share.count
        share.places = NULL if part.dense else &self.places[0]
        share.count = part.count if part.dense else rows.places_in(part, self.places)

    cdef void fill(
        self, Batch* batch, Rows rows, const Part* parts, Py_ssize_t n_tiles, Py_ssize_t n_rows,
        int candidate,
    ) noexcept nogil:
        """With just the rows that count, so that the others cannot reach the loss."""
        cdef float* start = <float*>self.buffers.data
        cdef Share share = Share(0, NULL, 0)
        cdef Py_ssize_t i, o, u
        cdef const float* values
        batch.outputs = self.matrix_at(&start, n_rows, self.network.n_outputs)
        batch.targets = self.matrix_at(&start, n_rows, self.targets.n_columns)
        if self.loss.by_row:
            batch.losses = self.matrix_at(&start, n_rows, self.network.n_outputs)
            batch.gradient = self.matrix_at(&start, n_rows, self.network.n_outputs)
            memset(<void*>batch.losses.first.start, 0, <char*>start - batch.losses.first.start)
        for i in range(n_tiles):
            self.next_share(&share, rows, &parts[i])
            for o in range(self.tiles.n_outputs):
                values = self.tiles.kept_outputs(o, i, candidate)
                for u in range(self.tiles.output_width(o)):
                    hand_over(
                        &batch.outputs, self.tiles.output_column(o) + u, values + u * TILE, &share
                    )
            values = self.targets.tile(parts[i].tile)
            for u in range(self.targets.n_columns):
                hand_over(&batch.targets, u, values + u * TILE, &share)

    cdef void add_batch_losses(
        self, const Matrix* losses, Rows rows, const Part* parts, Py_ssize_t n_tiles, int candidate,
    ) noexcept nogil:
        cdef Share share = Share(0, NULL, 0)
        cdef Answers answers
        cdef Py_ssize_t i
        cdef double total
        if losses.n_rows == 0:
            gather(&total, &losses.first, NULL, 1)
            self.losses[candidate] += total
            return
        answers.targets, answers.losses = self.scratch, self.losses + candidate
        answers.units, answers.weight_step = losses.n_columns, rows.step
        for i in range(n_tiles):
            self.next_share(&share, rows, &parts[i])
            take_back(self.scratch, losses, &share)
            answers.weights, answers.rows = rows.weights.tile(parts[i].tile), parts[i].rows
            self.tiles.tile.kernels.given_losses(&answers)

    cdef int make_deltas(
        self, const Matrix* gradient, Rows rows, const Part* parts, Py_ssize_t n_tiles,
        int candidate,
    ) except -1 nogil:
        cdef Share share = Share(0, NULL, 0)
        cdef Answers answers
        cdef Py_ssize_t i, o, column
        cdef double zero = 0
        answers.losses, answers.weight_step = &zero, rows.step
        for i in range(n_tiles):
            self.next_share(&share, rows, &parts[i])
            take_back(self.scratch, gradient, &share)
            for o in range(self.tiles.n_outputs):
                column = self.tiles.output_column(o)
                answers.values = self.tiles.kept_outputs(o, i, candidate)
                answers.targets = self.scratch + column * TILE
                answers.weights = rows.weights.tile(parts[i].tile) + column * rows.step
                answers.kind = (<BP_Output_Node>self.tiles.node[self.tiles.outputs[o]]).kind
                answers.units, answers.rows = self.tiles.output_width(o), parts[i].rows
                self.tiles.tile.kernels.given_gradient(&answers)
        if not isfinite(zero):
            raise ValueError("the loss gave a gradient that is not finite, so nothing was learned")
        return 0


cdef int check_weighing(const Matrix* losses, Rows rows) except -1 nogil:
    if losses.n_rows == 0 and not rows.is_mask:
        raise ValueError("with weights, a loss must give its losses row by row, not their sum")
    if rows.step and losses.n_columns != rows.weights.n_columns:
        raise ValueError("with a weight for each output, a loss must give a loss for each output")
    return 0


cdef Passes passes_for(Network network, Watch watch):
    output = network.outputs[0]
    if isinstance(output, BP_Output_Node) and isinstance(
        (<BP_Output_Node>output).loss_function, Own_Loss
    ):
        return Batch_Passes(network, watch)
    return Passes(network, watch)

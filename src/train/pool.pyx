"""Growing a sub-network by constructive backpropagation, in one call without the GIL."""
cimport cython
cimport numpy as cnp
from cpython.time cimport perf_counter
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from ialcore.core.common cimport Block
from ialcore.core.network cimport Network, run_tiles
from ialcore.core.nodes cimport BP_Middle_Node, BP_Output_Node, Bias_Node
from ialcore.core.random cimport derive, key_of
from ialcore.core.table cimport Data, Table, aligned_zeros
from ialcore.core.training cimport Trainer, limits_of
from ialcore.core.watch cimport Watch, begin, end

from ialcore.core.settings import Effort, Report

cnp.import_array()

ENDINGS = ("growing", "unit limit", "good enough", "no gain")


cdef inline double lowered(double loss, double share) noexcept nogil:
    """The caller's own loss may be negative."""
    return loss * (1 - share if loss >= 0 else 1 + share)


@cython.final
cdef class Pool:
    """Candidates that add to the outputs: each has direct links, hidden units, or both."""

    def __cinit__(
        self, Data data not None, list direct, list hidden, objective, growth, int candidates,
        seed, Watch watch,
    ):
        bias = Bias_Node()
        output = BP_Output_Node(
            data.targets.n_columns, objective.activation, objective.loss, candidates=candidates,
            quantiles=objective.quantiles,
        )
        sources = [*direct, bias]
        self.n_direct = sum([node.width for node in direct])
        if hidden:
            self.units = growth.units
            middle = BP_Middle_Node(self.units, growth.activation, candidates=candidates)
            self.into_hidden = growth.link([*hidden, bias], middle)
            self.hidden_spread, sources = growth.spread, [*sources, middle]
            if growth.by_fan_in:  # a uniform draw within ±s has deviation s / sqrt(3)
                self.hidden_spread *= sqrt(3.0 / (self.into_hidden.block.rows - 1))
        self.into_output = growth.link(sources, output)
        self.output_spread = growth.output_spread
        self.limits = limits_of(growth.schedule)
        self.limits.early = True
        self.trainer = Trainer(Network(output), data, seed=seed, watch=watch)

    cdef void restart(self, uint64_t key) noexcept nogil:
        self.trainer.restart(key)
        self.epochs = self.trained = 0
        self.seconds = 0

    cdef int train(self, uint64_t key) except -1 nogil:
        """Train every candidate from fresh weights, and leave the best alone in the bank."""
        cdef double start = perf_counter()
        cdef int c, best
        self.into_output.draw(derive(key, 0), self.output_spread)
        if self.units:
            self.into_hidden.draw(derive(key, 1), self.hidden_spread)
        begin(&self.trainer.passes.poller)
        try:
            self.trainer.run(&self.limits)
            best = self.trainer.winner()
            if best:
                self.into_output.move(best, 0)
                self.into_hidden.move(best, 0)
            self.trainer.tiles.tile.active = 1
            self.trainer.passes.measure(self.trainer.data.train)
        finally:
            end(&self.trainer.passes.poller)
        self.train_loss = self.trainer.passes.losses[0]
        self.validation_loss = self.trainer.outcomes[best].best_loss
        for c in range(self.trainer.network.candidates):
            self.epochs += self.trainer.outcomes[c].epochs
            self.trained += 1
        self.seconds += perf_counter() - start
        return 0

    cdef int freeze(self) except -1 nogil:
        """Add the winner's net input to the cached base."""
        self.trainer.tiles.tile.raw = True
        return run_tiles(
            self.trainer.tiles, self.trainer.data.base, self.trainer.data.base, self.trainer.watch
        )

    cdef effort(self):
        return Effort(self.seconds, self.epochs, self.trained)


@cython.final
cdef class Grower:
    """The growing loop, and the bank that it fills. It uses up the data's base as it grows."""

    def __cinit__(self, Data data, list direct, list hidden, objective, growth, seed, Watch watch):
        if data is None or data.validation is None:
            raise ValueError(
                "growing needs validation rows; make the Data with some, as pack_split does"
            )
        self.n_outputs = data.targets.n_columns
        self.max_units = growth.units * growth.rounds if hidden else 0
        self.good_enough, self.least_gain = growth.good_enough, growth.least_gain
        self.least_progress = growth.least_progress
        cdef bint joint = growth.joint and self.max_units > 0
        if not joint:
            self.direct = Pool(data, direct, [], objective, growth, 1, seed, watch)
        if self.max_units:
            self.pool = Pool(
                data, direct if joint else [], hidden, objective, growth, growth.candidates, seed,
                watch,
            )
        self.n_linear = sum([node.width for node in direct]) + 1
        cdef Py_ssize_t rows = self.n_linear + self.max_units
        n_hidden = sum([node.width for node in hidden]) + 1
        self.hidden_bank = aligned_zeros(1, n_hidden, self.max_units)
        self.output_bank = aligned_zeros(2, rows, self.n_outputs)
        self.hidden = <float*>cnp.PyArray_DATA(self.hidden_bank)
        self.output = <float*>cnp.PyArray_DATA(self.output_bank)
        self.best_output = self.output + rows * self.n_outputs

    cdef int grow(self, uint64_t key) except -1 nogil:
        """Nothing that an earlier call left has any effect on this one."""
        memset(self.output, 0, 2 * (self.best_output - self.output) * sizeof(float))
        self.units = self.best_units = 0
        self.train_loss = self.validation_loss = self.best_loss = self.best_train_loss = INFINITY
        self.ending = GROWING
        if self.pool is not None:
            self.pool.restart(key)
        if self.direct is not None:
            self.direct.restart(key)
            self.direct.train(derive(key, 0))
            self.ending = self.install(self.direct)
        while self.ending == GROWING:
            self.pool.train(derive(key, 1 + self.units))
            self.ending = self.install(self.pool)
        return 0

    cdef Ending install(self, Pool pool) except? GROWING nogil:
        """Take the pool's winner into the bank, and decide whether to go on."""
        cdef bint stalled = (
            pool.train_loss > lowered(self.train_loss, self.least_progress)
            and pool.validation_loss > self.validation_loss
        )
        self.copy_winner(pool)
        self.train_loss, self.validation_loss = pool.train_loss, pool.validation_loss
        if self.validation_loss < lowered(self.best_loss, self.least_gain):
            self.best_units, self.best_loss = self.units, self.validation_loss
            self.best_train_loss = self.train_loss
            memcpy(self.best_output, self.output,
                   <size_t>(self.n_linear + self.units) * self.n_outputs * sizeof(float))
        if 0 <= self.best_loss < self.good_enough:
            return GOOD_ENOUGH
        if stalled:
            return NO_GAIN
        if self.units == self.max_units:
            return UNIT_LIMIT
        pool.freeze()
        return GROWING

    cdef void copy_winner(self, Pool pool) noexcept nogil:
        """Its direct links and bias add to the bank's; its units are new rows and columns."""
        cdef const Block* block = &pool.into_output.block
        cdef Py_ssize_t row, to, k
        for row in range(block.rows):
            to = self.n_linear - 1 - pool.n_direct + row
            if row > pool.n_direct:
                to += self.units
            for k in range(self.n_outputs):
                self.output[to * self.n_outputs + k] += block.w[row * block.stride + k]
        if pool.units:
            block = &pool.into_hidden.block
            for row in range(block.rows):
                memcpy(self.hidden + row * self.max_units + self.units,
                       block.w + row * block.stride, pool.units * sizeof(float))
            self.units += pool.units

    cdef tuple grown(self):
        """The hidden weights, the output weights and a Report, at the best size."""
        idle = Effort(0.0, 0, 0)
        return (
            self.hidden_bank[0, :, :self.best_units].copy(),
            self.output_bank[1, :self.n_linear + self.best_units].copy(),
            Report(
                self.best_train_loss, self.best_loss, ENDINGS[self.ending],
                idle if self.direct is None else self.direct.effort(),
                idle if self.pool is None else self.pool.effort(),
            ),
        )


def grow_weights(
    Data data not None, list direct not None, list hidden not None, objective, growth, seed,
    Watch watch,
):
    """The hidden weights, the output weights and a Report. See `ialcore.core.grow`."""
    cdef Table net = data.base.copy() if data.base is not None else Table(
        data.targets.n_rows, data.targets.n_columns, data.targets.level
    )
    cdef Grower grower = Grower(data.on(net), direct, hidden, objective, growth, seed, watch)
    cdef uint64_t key = key_of(seed)
    with nogil:
        grower.grow(key)
    return grower.grown()

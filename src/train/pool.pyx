"""Growing a sub-network by constructive backpropagation, in one call without the GIL."""
cimport cython
cimport numpy as cnp
from cpython.time cimport perf_counter
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from ialcore.core.common cimport Block
from ialcore.core.links cimport BP_Link
from ialcore.core.network cimport Network, run_tiles
from ialcore.core.nodes cimport BP_Middle_Node, BP_Output_Node, Bias_Node
from ialcore.core.random cimport derive, key_of
from ialcore.core.table cimport Data, Table, aligned_zeros
from ialcore.core.training cimport Limits, Trainer, limits_of
from ialcore.core.watch cimport Watch, begin, end

from ialcore.core.settings import Effort, Report

cnp.import_array()

cdef enum Ending:
    GROWING, UNIT_LIMIT, GOOD_ENOUGH, NO_GAIN

ENDINGS = ("growing", "unit limit", "good enough", "no gain")


@cython.final
cdef class Pool:
    """Candidates that add to the outputs: each has direct links, hidden units, or both."""

    cdef Trainer trainer
    cdef BP_Link into_hidden, into_output
    cdef Limits limits
    cdef int units, n_direct
    cdef float hidden_spread, output_spread
    cdef long epochs, trained
    cdef double seconds
    cdef double train_loss, validation_loss  # of the last winner

    def __cinit__(
        self, Data data, list direct, list hidden, objective, growth, int candidates, seed,
        Watch watch,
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
            self.into_hidden = growth.rule.link([*hidden, bias], middle)
            self.hidden_spread, sources = growth.spread, [*sources, middle]
            if growth.by_fan_in:  # a uniform draw within ±s has deviation s / sqrt(3)
                self.hidden_spread *= sqrt(3.0 / (self.into_hidden.block.rows - 1))
        self.into_output = growth.rule.link(sources, output)
        self.output_spread = growth.output_spread
        self.limits = limits_of(growth.schedule)
        self.limits.early = True
        self.trainer = Trainer(Network(output), data, seed=seed, watch=watch)

    cdef int train(self, uint64_t key) except -1 nogil:
        """Train every candidate from fresh weights, and leave the best alone in the bank."""
        cdef double start = perf_counter()
        cdef int c, best
        self.into_output.draw(derive(key, 0), self.output_spread)
        if self.units:
            self.into_hidden.draw(derive(key, 1), self.hidden_spread)
        begin(&self.trainer.poller)
        try:
            self.trainer.run(&self.limits)
            best = self.trainer.winner()
            if best:
                self.into_output.move(best, 0)
                self.into_hidden.move(best, 0)
            self.trainer.tiles.tile.active = 1
            self.trainer.measure(self.trainer.data.train)
        finally:
            end(&self.trainer.poller)
        self.train_loss = self.trainer.losses[0]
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
            self.trainer.tiles, self.trainer.base, self.trainer.base, self.trainer.watch
        )

    cdef effort(self):
        return Effort(self.seconds, self.epochs, self.trained)


@cython.final
cdef class Grower:
    """The growing loop, and the bank that it fills."""

    cdef Pool direct, pool
    cdef uint64_t key
    cdef int max_units, units, best_units, n_outputs, n_linear
    cdef double good_enough, least_progress, least_gain
    cdef double train_loss, validation_loss, best_loss, best_train_loss
    cdef cnp.ndarray hidden_bank, output_bank
    cdef float* hidden       # [hidden inputs + 1][max_units]
    cdef float* output       # [direct inputs + 1 + max_units][outputs]
    cdef float* best_output  # as it was at the best size

    cdef Ending grow(self) except GROWING nogil:
        cdef Ending ending = GROWING
        if self.direct is not None:
            self.direct.train(derive(self.key, 0))
            ending = self.install(self.direct)
        while ending == GROWING:
            self.pool.train(derive(self.key, 1 + self.units))
            ending = self.install(self.pool)
        return ending

    cdef Ending install(self, Pool pool) except? GROWING nogil:
        """Take the pool's winner into the bank, and decide whether to go on."""
        cdef bint stalled = (
            pool.train_loss > self.train_loss * (1 - self.least_progress)
            and pool.validation_loss > self.validation_loss
        )
        self.copy_winner(pool)
        self.train_loss, self.validation_loss = pool.train_loss, pool.validation_loss
        if self.validation_loss < self.best_loss * (1 - self.least_gain):
            self.best_units, self.best_loss = self.units, self.validation_loss
            self.best_train_loss = self.train_loss
            memcpy(self.best_output, self.output,
                   <size_t>(self.n_linear + self.units) * self.n_outputs * sizeof(float))
        if self.best_loss < self.good_enough:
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


def grow_weights(
    Data data not None, list direct not None, list hidden not None, objective, growth, seed,
    Watch watch,
):
    """The hidden weights, the output weights and a Report. See `ialcore.core.grow`."""
    if data.validation is None:
        raise ValueError("growing needs validation rows")
    cdef Table net = data.base.copy() if data.base is not None else Table(
        data.targets.n_rows, data.targets.n_columns, data.targets.level
    )
    data = data.on(net)

    cdef Grower g = Grower()
    g.key, g.n_outputs = key_of(seed), net.n_columns
    g.max_units = growth.units * growth.rounds if hidden else 0
    g.good_enough, g.least_gain = growth.good_enough, growth.least_gain
    g.least_progress = growth.least_progress
    g.train_loss = g.validation_loss = g.best_loss = g.best_train_loss = INFINITY
    cdef bint joint = growth.joint and g.max_units > 0
    if not joint:
        g.direct = Pool(data, direct, [], objective, growth, 1, seed, watch)
    if g.max_units:
        g.pool = Pool(
            data, direct if joint else [], hidden, objective, growth, growth.candidates, seed, watch
        )
    g.n_linear = sum([node.width for node in direct]) + 1
    g.hidden_bank = aligned_zeros(1, sum([node.width for node in hidden]) + 1, g.max_units)
    g.output_bank = aligned_zeros(2, g.n_linear + g.max_units, g.n_outputs)
    g.hidden = <float*>cnp.PyArray_DATA(g.hidden_bank)
    g.output = <float*>cnp.PyArray_DATA(g.output_bank)
    g.best_output = g.output + <Py_ssize_t>(g.n_linear + g.max_units) * g.n_outputs

    cdef Ending ending
    with nogil:
        ending = g.grow()

    idle = Effort(0.0, 0, 0)
    return (
        g.hidden_bank[0, :, :g.best_units].copy(),
        g.output_bank[1, :g.n_linear + g.best_units].copy(),
        Report(
            g.best_train_loss, g.best_loss, ENDINGS[ending],
            idle if g.direct is None else g.direct.effort(),
            idle if g.pool is None else g.pool.effort(),
        ),
    )

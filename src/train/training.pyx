"""Epochs and early stopping, for one network or a pool of candidates."""
cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, isfinite
from libc.string cimport memset

from ialcore.core.common cimport TILE, Span
from ialcore.core.links cimport BP_Link, Base_Link, Epoch_BP_Link, Update
from ialcore.core.network cimport Network
from ialcore.core.nodes cimport BP_Middle_Node, BP_Output_Node, Base_Node
from ialcore.core.random cimport derive, key_of, shuffle
from ialcore.core.table cimport Data, Part, Rows, Table
from ialcore.core.watch cimport Watch, begin, end, poll
from ialcore.core.workspace cimport Learner, Workspace

import numpy as np

from ialcore.core.settings import Outcome, Schedule, TrainingCurve

cnp.import_array()

REASONS = (
    "running", "epoch limit", "generalisation loss", "no progress", "no gain", "diverged",
)


cdef Limits limits_of(schedule) except *:
    if not isinstance(schedule, Schedule):
        raise TypeError(f"expected a Schedule, got {schedule!r}")
    return Limits(
        max_epochs=schedule.max_epochs, min_epochs=schedule.min_epochs,
        strip=max(1, schedule.strip), patience=schedule.patience or 0,
        batch_tiles=max(0, -(-(schedule.batch_rows or 0) // <object>TILE)),
        generalisation_loss=schedule.generalisation_loss, progress=schedule.progress,
        early=schedule.early_stopping,
    )


cdef bint check_wiring(Network network) except -1:
    """Whether it learns per pattern. Raises unless every error has a path to every learner."""
    cdef Base_Node node, source
    cdef Base_Link link
    cdef set rules = set()
    by_epoch_only = None
    for node, links in zip(network.nodes, network.incoming):
        takes_target = isinstance(node, BP_Output_Node) and not isinstance(node, BP_Middle_Node)
        if takes_target != (node in network.outputs):
            raise ValueError(
                f"{node!r} is an output node inside the network" if takes_target else
                f"{node!r} cannot be trained as an output: use a BP_Output_Node"
            )
        if takes_target and node.loss != network.outputs[0].loss:
            raise ValueError("all output nodes need the same loss")
        if isinstance(node, BP_Middle_Node) and node.candidates != network.candidates:
            raise ValueError(f"{node!r} needs {network.candidates} candidates, like the outputs")
        if not isinstance(node, BP_Output_Node) and node.candidates > 1:
            raise ValueError(f"{node!r} is frozen, so it cannot have candidates")
        is_sum = not node.own_floats(False)
        if not is_sum or (takes_target and not (<BP_Output_Node>node).loss_function.by_pattern):
            by_epoch_only = node
        for link in links:
            if link.learns:
                rules.add(isinstance(link, Epoch_BP_Link))
            elif link.candidates > 1:
                raise ValueError(f"every link to the candidates of {node!r} must learn")
            for source in link.sources:
                if source in network.outputs:
                    raise ValueError(f"the output {source!r} feeds {node!r}")
                passes_error = is_sum and isinstance(node, BP_Output_Node)
                if isinstance(source, BP_Middle_Node) and not passes_error:
                    raise ValueError(f"{node!r} passes no error back to {source!r}")
    if not rules:
        raise ValueError("no link of the network learns")
    if len(rules) > 1:
        raise ValueError("links that learn per pattern and per epoch cannot be mixed")
    if False in rules and network.candidates > 1:
        raise ValueError("a pool of candidates cannot learn per pattern")
    if False in rules and by_epoch_only is not None:
        raise ValueError(f"{by_epoch_only!r} cannot learn per pattern")
    return False in rules


cdef Reason verdict(
    const Candidate* candidate, const Limits* limits, int epoch, double loss,
) noexcept nogil:
    """Prechelt's criteria, multiplied out so that a zero denominator means stop."""
    if not isfinite(loss):
        return DIVERGED
    if epoch >= limits.max_epochs:
        return MAX_EPOCHS
    if epoch < max(1, limits.min_epochs):
        return RUNNING
    cdef double best = candidate.best_loss, least = candidate.strip_least
    if best == 0 or 100 * (loss - best) > limits.generalisation_loss * best:
        return GENERALISATION_LOSS
    if limits.progress > 0 and (
        least == 0 or 1000 * (candidate.strip_sum / limits.strip - least) < limits.progress * least
    ):
        return NO_PROGRESS
    if limits.patience and epoch - candidate.best_epoch >= limits.patience:
        return NO_GAIN
    return RUNNING


@cython.final
cdef class Trainer:
    """A network bound to its data, checked once, with the buffers to train it many times.

    `seed` orders the batches, when there are several to an epoch. Early stopping calls `on_review`
    with the epoch and the first candidate's validation loss, each time that it looks.
    """

    def __cinit__(
        self, Network network not None, Data data not None, *, seed=0, Watch watch=None,
        on_review=None,
    ):
        cdef bint per_pattern = check_wiring(network)
        if data.targets.n_columns != network.n_outputs:
            raise ValueError(
                f"the network has {network.n_outputs} outputs, "
                f"but the targets have {data.targets.n_columns} columns"
            )
        self.network, self.data, self.base, self.watch = network, data, data.base, watch
        self.seed, self.on_review = seed, on_review
        if watch is not None and watch.curves is not None:
            self.curves = [[] for _ in range(network.candidates)]
        cdef BP_Output_Node output = network.outputs[0]
        self.unit = output.loss_function.unit(network.n_outputs)
        self.slope = output.loss_function.slope
        self.tiles = network.workspace(False, True)
        self.tiles.bind(data.inputs)
        if per_pattern:
            self.patterns = network.workspace(True, True)
            self.patterns.bind(data.inputs)
        self.losses = <double*>self.tiles.take(network.candidates * sizeof(double))
        self.bank = <Candidate*>self.tiles.take(2 * network.candidates * sizeof(Candidate))
        self.outcomes = self.bank + network.candidates
        self.order = <Py_ssize_t*>self.tiles.take(data.train.n_tiles * sizeof(Py_ssize_t))
        self.restart(key_of(seed))

    cdef void restart(self, uint64_t key) noexcept nogil:
        """Order the batches as a new trainer with that key would."""
        cdef Py_ssize_t i
        self.key = key
        for i in range(self.data.train.n_tiles):
            self.order[i] = i

    def train(self, schedule):
        """Train by a Schedule, or for a number of epochs; returns an Outcome for each candidate.

        With early stopping each candidate ends on its best weights, however the call ends.
        Without it the links keep what they remember, and a further call goes on from there.
        """
        if not isinstance(schedule, Schedule):
            schedule = Schedule(max_epochs=schedule, early_stopping=False)
        cdef Limits limits = limits_of(schedule)
        if limits.early and self.data.validation is None:
            raise ValueError("early stopping needs validation rows")
        self.claim()
        try:
            with nogil:
                self.run(&limits)
        finally:
            self.release()
        return [
            Outcome(c.best_loss if limits.early else None, c.best_epoch, c.epochs,
                    REASONS[c.reason])
            for c in self.outcomes[:self.network.candidates]
        ]

    def loss(self, Rows rows=None):
        """Each candidate's loss on the rows, by default the training rows."""
        rows = self.data.train if rows is None else rows
        if rows.weights.n_rows != self.data.targets.n_rows:
            raise ValueError("these rows are a view of another table")
        self.claim()
        try:
            with nogil:
                self.measure(rows)
            return [loss for loss in self.losses[:self.network.candidates]]
        finally:
            self.release()

    @property
    def weights(self):
        """All weights that learn, as one new vector: link after link, each row by row."""
        return np.concatenate(
            [link.weights for link in self.network.links if (<Base_Link>link).learns], None,
            dtype=np.float64,
        )

    def gradient(self, weights=None):
        """The training loss and its gradient, without L2, as a vector in the order of `weights`.

        Given such a vector, it first puts it into the links. A pool's losses are summed.
        """
        cdef cnp.npy_intp size = 0
        for learner in self.tiles.learners[:self.tiles.n_learners]:
            size += (<BP_Link>learner.link).size()
        cdef cnp.ndarray gradient = cnp.PyArray_EMPTY(1, &size, cnp.NPY_FLOAT64, 0), given = None
        if weights is not None:
            given = cnp.PyArray_FROM_OTF(weights, cnp.NPY_FLOAT64, cnp.NPY_ARRAY_IN_ARRAY)
            if given.ndim != 1 or given.shape[0] != size:
                raise ValueError(f"expected a vector of {size} weights")
        cdef double loss = 0, mean = self.unit / self.data.train.total
        cdef Py_ssize_t at = 0
        self.claim()
        try:
            for learner in self.tiles.learners[:0 if given is None else self.tiles.n_learners]:
                at += (<BP_Link>learner.link).read_weights(<const double*>given.data + at)
            memset(self.losses, 0, self.network.candidates * sizeof(double))
            with nogil:
                self.accumulate(0, self.data.train.n_tiles, True)
            at = 0
            for learner in self.tiles.learners[:self.tiles.n_learners]:
                at += (<BP_Link>learner.link).write_gradient(
                    <double*>gradient.data + at, mean * self.slope
                )
            for at in range(self.network.candidates):
                loss += self.losses[at] * mean
            return loss, gradient
        finally:
            self.release()

    cdef claim(self):
        """Mark the links as in training; the GIL makes that one step."""
        cdef Learner learner
        for learner in self.tiles.learners[:self.tiles.n_learners]:
            if (<BP_Link>learner.link).busy:
                raise RuntimeError("this network is being trained by another thread")
        for learner in self.tiles.learners[:self.tiles.n_learners]:
            (<BP_Link>learner.link).busy = True
        begin(&self.poller)

    cdef release(self):
        """Also drops any gradient that an interruption left half summed."""
        cdef BP_Link link
        self.tiles.finish()
        self.tiles.tile.active = self.network.candidates
        end(&self.poller)
        for learner in self.tiles.learners[:self.tiles.n_learners]:
            link = <BP_Link>learner.link
            memset(link.block.g, 0, (link.block.step - link.block.g) * sizeof(float))
            link.busy = False

    cdef int forward(self, Workspace space, Rows rows, const Part* part, int row) except -1 nogil:
        if row == 0:
            poll(&self.poller, self.watch, (space.n_weights + 64) * TILE)
        space.visit(part.tile, row, part.rows, self.base)
        space.tile.targets = self.data.targets.tile(part.tile) + row
        space.tile.weights = rows.weights.tile(part.tile) + row
        space.forward()
        return 0

    cdef int measure(self, Rows rows) except -1 nogil:
        """The active candidates' losses, into `losses`."""
        cdef Py_ssize_t i
        memset(self.losses, 0, self.tiles.tile.active * sizeof(double))
        self.tiles.tile.losses, self.tiles.tile.learns = self.losses, False
        for i in range(rows.n_tiles):
            self.forward(self.tiles, rows, &rows.parts[i], 0)
        for i in range(self.tiles.tile.active):
            self.losses[i] *= self.unit / rows.total
        return 0

    cdef int accumulate(self, Py_ssize_t first, Py_ssize_t last, bint measured) except -1 nogil:
        """Add a batch of tiles to the links' gradients."""
        cdef const Part* parts = self.data.train.parts
        cdef Py_ssize_t i, n_tiles = self.data.train.n_tiles
        cdef Py_ssize_t size = 0
        if self.tiles.n_tables:
            size = (<Table>self.tiles.table[0]).n_columns * TILE * sizeof(float)
        self.tiles.tile.losses = self.losses if measured else NULL
        self.tiles.tile.learns = True
        for i in range(first, last):
            self.forward(self.tiles, self.data.train, &parts[self.order[i]], 0)
            if size:
                self.tiles.tile.ahead = Span(<const char*>(<Table>self.tiles.table[0]).tile(
                    parts[self.order[i + 1 if i + 1 < n_tiles else 0]].tile
                ), size)
            self.tiles.backward()
        self.tiles.finish()
        return 0

    cdef int epoch(self, const Limits* limits, int done, bint measured) except -1 nogil:
        """One pass over the training rows; if `measured`, their summed loss goes to `losses`."""
        if self.patterns is not None:
            return self.epoch_by_pattern(measured)
        cdef Py_ssize_t i, last, first = 0, n_tiles = self.data.train.n_tiles
        cdef Py_ssize_t batch = limits.batch_tiles if 0 < limits.batch_tiles < n_tiles else n_tiles
        cdef Update update
        cdef double weight
        update.kernels = self.tiles.tile.kernels
        if batch < n_tiles:
            self.key = derive(self.key, 0)
            shuffle(self.order, n_tiles, self.key)
        memset(self.losses, 0, self.tiles.tile.active * sizeof(double))
        while first < n_tiles:
            last, weight = min(first + batch, n_tiles), 0
            self.accumulate(first, last, measured)
            for i in range(first, last):
                weight += self.data.train.parts[self.order[i]].weight
            update.weight, update.share = weight, weight / self.data.train.total
            update.progress = (done + <double>first / n_tiles) / limits.max_epochs
            for i in range(self.tiles.n_learners):
                (<BP_Link>self.tiles.learners[i].link).learn(&update)
            first = last
        return 0

    cdef int epoch_by_pattern(self, bint measured) except -1 nogil:
        cdef Update update = Update(self.tiles.tile.kernels, 1, 0, 0)
        cdef const Part* part
        cdef const Learner* learner
        cdef Py_ssize_t tile, i
        cdef int row
        for tile in range(self.data.train.n_tiles):
            part = &self.data.train.parts[tile]
            for row in range(part.rows):
                self.forward(self.patterns, self.data.train, part, row)
                if self.patterns.tile.weights[0] == 0:
                    continue
                self.patterns.backward()
                update.share = self.patterns.tile.weights[0] / self.data.train.total
                for i in range(self.patterns.n_learners):
                    learner = &self.patterns.learners[i]
                    (<BP_Link>learner.link).learn_row(&update, learner.terms, learner.deltas)
        return self.measure(self.data.train) if measured else 0

    cdef int review(self, const Limits* limits, int epoch) except -1 nogil:
        """The end of a strip: keep the weights that are best so far, retire who should stop."""
        cdef Candidate* candidate
        cdef Py_ssize_t i
        cdef int position
        self.swap_averages()
        self.measure(self.data.validation)
        for position in range(self.tiles.tile.active - 1, -1, -1):
            candidate = &self.bank[position]
            if self.losses[position] < candidate.best_loss:
                candidate.best_loss, candidate.best_epoch = self.losses[position], epoch
                for i in range(self.tiles.n_learners):
                    (<BP_Link>self.tiles.learners[i].link).keep(position, candidate.index)
            candidate.epochs = epoch
            candidate.reason = verdict(candidate, limits, epoch, self.losses[position])
            candidate.strip_sum, candidate.strip_least = 0, INFINITY
        self.swap_averages()
        for position in range(self.tiles.tile.active - 1, -1, -1):
            if self.bank[position].reason != RUNNING:
                self.retire(position)
        if self.on_review is not None:
            with gil:
                self.on_review(epoch, self.losses[0])
        return 0

    cdef int trace(self) except -1 with gil:
        """Note the active candidates' training and validation losses as they are now."""
        self.swap_averages()
        for rows in (self.data.train, self.data.validation):
            self.measure(rows)
            for position in range(self.tiles.tile.active):
                self.curves[self.bank[position].index].append(self.losses[position])
        self.swap_averages()
        return 0

    cdef int hand_over_curve(self) except -1 with gil:
        cdef int best = self.winner()
        losses = np.reshape(self.curves[best], (-1, 2))
        self.watch.curves.append(TrainingCurve(self.seed, losses, self.outcomes[best].best_epoch))
        self.curves = [[] for _ in self.curves]
        return 0

    cdef void swap_averages(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.tiles.n_learners):
            (<BP_Link>self.tiles.learners[i].link).swap_average()

    cdef void retire(self, int position) noexcept nogil:
        """The last candidate of the bank takes this one's place."""
        cdef Py_ssize_t i
        cdef int last = self.tiles.tile.active - 1
        self.outcomes[self.bank[position].index] = self.bank[position]
        if position < last:
            self.bank[position] = self.bank[last]
            for i in range(self.tiles.n_learners):
                (<BP_Link>self.tiles.learners[i].link).move(last, position)
        self.tiles.tile.active = last

    cdef int run(self, const Limits* limits) except -1 nogil:
        cdef Py_ssize_t i, strip_end
        cdef int c, epoch = 0, candidates = self.network.candidates
        self.tiles.tile.active = candidates
        if not limits.early:
            for epoch in range(limits.max_epochs):
                self.epoch(limits, epoch, False)
            for c in range(candidates):
                self.outcomes[c] = Candidate(
                    c, limits.max_epochs, limits.max_epochs, INFINITY, 0, 0, MAX_EPOCHS
                )
            return 0
        for c in range(candidates):
            self.bank[c] = Candidate(c, 0, 0, INFINITY, 0, INFINITY, RUNNING)
            for i in range(self.tiles.n_learners):
                (<BP_Link>self.tiles.learners[i].link).keep(c, c)
        try:
            if self.curves is not None:
                self.trace()
            self.review(limits, 0)
            while self.tiles.tile.active:
                strip_end = (epoch // limits.strip + 1) * <Py_ssize_t>limits.strip
                self.epoch(limits, epoch, limits.progress > 0 and strip_end >= limits.min_epochs)
                epoch += 1
                for c in range(self.tiles.tile.active):
                    self.bank[c].strip_sum += self.losses[c]
                    self.bank[c].strip_least = min(self.bank[c].strip_least, self.losses[c])
                if self.curves is not None:
                    self.trace()
                if epoch % limits.strip == 0 or epoch == limits.max_epochs:
                    self.review(limits, epoch)
        finally:
            for i in range(self.tiles.n_learners):
                (<BP_Link>self.tiles.learners[i].link).restore()
        return 0 if self.curves is None else self.hand_over_curve()

    cdef int winner(self) noexcept nogil:
        """The candidate with the lowest validation loss."""
        cdef int c, best = 0
        for c in range(1, self.network.candidates):
            if self.outcomes[c].best_loss < self.outcomes[best].best_loss:
                best = c
        return best

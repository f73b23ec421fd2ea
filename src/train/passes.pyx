"""Forward and backward passes over packed rows, and the updates that follow them."""
from libc.string cimport memset

from ialcore.core.checks cimport check_start, check_targets, check_wiring
from ialcore.core.common cimport TILE, Span
from ialcore.core.links cimport BP_Link, Update
from ialcore.core.network cimport Network
from ialcore.core.nodes cimport BP_Output_Node
from ialcore.core.table cimport Part, Rows, Table
from ialcore.core.watch cimport Watch, begin, end, poll
from ialcore.core.workspace cimport Learner, Workspace

cdef enum:
    LONG_BATCH = 6  # tiles

cdef extern from * nogil:
    enum: ACQUIRE "__ATOMIC_ACQUIRE", RELEASE "__ATOMIC_RELEASE"
    bint test_and_set "__atomic_test_and_set"(char* flag, int order)
    void clear "__atomic_clear"(char* flag, int order)


cdef int refuse_epochs(BP_Link link, int epochs) except -1 with gil:
    raise ValueError(
        f"the rate reaches 0 after {link.rate_schedule.epochs:g} epochs or steps, and this call "
        f"would go on to {link.epochs + epochs}; give the RateSchedule more epochs, or a floor"
    )


cdef class Passes:
    """A network that learns, with its buffers. Each tile goes forward and back while in cache."""

    def __cinit__(self, Network network not None, Watch watch):
        if check_wiring(network):
            self.patterns = network.workspace(True, True)
        self.network, self.watch = network, watch
        self.tiles = network.workspace(False, True)
        cdef BP_Output_Node output = network.outputs[0]
        self.unit = output.loss_function.unit(network.n_outputs)
        self.slope = output.loss_function.slope
        self.losses = <double*>self.tiles.take(network.candidates * sizeof(double))

    cdef bind(self, tuple inputs, Table targets, Table base):
        self.check_width(targets)
        if base is not None and base.n_columns != self.network.n_outputs:
            raise ValueError(f"the base needs {self.network.n_outputs} columns, like the outputs")
        self.tiles.bind(inputs)
        if self.patterns is not None:
            self.patterns.bind(inputs)
        self.targets, self.base = targets, base

    cdef check_width(self, Table targets):
        if targets.n_columns != self.network.n_outputs:
            raise ValueError(
                f"the network has {self.network.n_outputs} outputs, "
                f"but the targets have {targets.n_columns} columns"
            )

    cdef int check(self, Rows rows, const Py_ssize_t* positions) except -1 nogil:
        """Raises unless the loss can take these rows' targets and weights.

        `positions`, unless NULL, are the rows' numbers as the caller knows them.
        """
        return check_targets(self.tiles, self.targets, rows, positions)

    cdef int claim(self) except -1 nogil:
        """Mark the links as in training, until `release`."""
        cdef Py_ssize_t i, taken
        for i in range(self.tiles.n_learners):
            if test_and_set(&(<BP_Link>self.tiles.learners[i].link).busy, ACQUIRE):
                for taken in range(i):
                    clear(&(<BP_Link>self.tiles.learners[taken].link).busy, RELEASE)
                raise RuntimeError(
                    "this network is being trained by another thread, or by a call further up"
                )
        begin(&self.poller)
        return 0

    cdef void release(self) noexcept nogil:
        """Also drops any gradient, such as one that an interruption left half summed."""
        cdef Py_ssize_t i
        if self.has_gradient:
            self.tiles.finish()
            for i in range(self.tiles.n_learners):
                (<BP_Link>self.tiles.learners[i].link).clear_gradient()
            self.has_gradient = False
        self.tiles.tile.active = self.network.candidates
        end(&self.poller)
        for i in range(self.tiles.n_learners):
            clear(&(<BP_Link>self.tiles.learners[i].link).busy, RELEASE)

    cdef double epochs_left(self) noexcept nogil:
        """Before no link learns any more."""
        cdef double left = 0
        cdef Py_ssize_t i
        for i in range(self.tiles.n_learners):
            left = max(left, (<BP_Link>self.tiles.learners[i].link).epochs_left())
        return left

    cdef int check_epochs(self, int epochs) except -1 nogil:
        """Raises if so many more epochs would teach it nothing."""
        if not self.is_started:
            check_start(self.network)
            self.is_started = True
        if epochs > self.epochs_left():
            refuse_epochs(<BP_Link>self.tiles.learners[0].link, epochs)
        return 0

    cdef int visit(self, Workspace space, Rows rows, const Part* part, int row) except -1 nogil:
        if not space.by_row:  # learn_by_pattern polls once for each tile
            poll(&self.poller, self.watch, (space.n_weights + 64) * TILE)
        space.visit(part.tile, row, part.rows, self.base)
        space.tile.targets = self.targets.tile(part.tile) + row
        space.tile.weights = rows.weights.tile(part.tile) + row
        space.tile.weight_step = rows.step
        return 0

    cdef int measure(self, Rows rows) except -1 nogil:
        """The active candidates' losses, into `losses`."""
        cdef Py_ssize_t i
        memset(self.losses, 0, self.tiles.tile.active * sizeof(double))
        self.add_losses(rows)
        for i in range(self.tiles.tile.active):
            self.losses[i] *= self.unit / rows.total
        return 0

    cdef int add_losses(self, Rows rows) except -1 nogil:
        cdef Py_ssize_t i
        self.tiles.tile.losses, self.tiles.tile.learns = self.losses, False
        for i in range(rows.n_tiles):
            Passes.visit(self, self.tiles, rows, &rows.parts[i], 0)
            self.tiles.forward()
        return 0

    cdef int accumulate(
        self, Rows rows, const Part* parts, Py_ssize_t first, Py_ssize_t last, bint measured,
    ) except -1 nogil:
        """Add a batch to the links' gradients, and if `measured` its summed loss to `losses`.

        `parts` are those of `rows`, in any order.
        """
        cdef Py_ssize_t i
        self.tiles.tile.losses = self.losses if measured else NULL
        self.tiles.tile.learns = True
        Passes.open_batch(self, last - first)
        for i in range(first, last):
            Passes.visit(self, self.tiles, rows, &parts[i], 0)
            self.tiles.forward()
            Passes.look_ahead(self, &parts[i + 1 if i + 1 < rows.n_tiles else 0])
            self.tiles.backward()
        self.tiles.finish()
        return 0

    cdef void open_batch(self, Py_ssize_t n_tiles) noexcept nogil:
        self.has_gradient = True
        self.tiles.tile.is_long = n_tiles >= LONG_BATCH

    cdef void look_ahead(self, const Part* part) noexcept nogil:
        """Have the backward pass fetch this part's inputs."""
        if self.tiles.n_tables:
            self.tiles.tile.ahead = Span(
                <const char*>(<Table>self.tiles.table[0]).tile(part.tile),
                (<Table>self.tiles.table[0]).n_columns * TILE * sizeof(float),
            )

    cdef void learn(self, double weight, double share, double progress) noexcept nogil:
        """Use up the gradient; see Update."""
        cdef Update update = Update(self.tiles.tile.kernels, weight, share, progress)
        cdef Py_ssize_t i
        for i in range(self.tiles.n_learners):
            (<BP_Link>self.tiles.learners[i].link).learn(&update)
        self.has_gradient = False

    cdef int learn_by_pattern(self, Rows rows) except -1 nogil:
        cdef Update update = Update(self.tiles.tile.kernels, 1, 0, 0)
        cdef const Learner* learner
        cdef Py_ssize_t tile, i, j
        cdef int[TILE] places
        cdef float weight
        cdef int row
        for tile in range(rows.n_tiles):
            update.progress = <double>tile / rows.n_tiles
            poll(&self.poller, self.watch, (self.patterns.n_weights + 64) * TILE)
            for row in places[:rows.places_in(&rows.parts[tile], places)]:
                Passes.visit(self, self.patterns, rows, &rows.parts[tile], row)
                self.patterns.forward()
                self.patterns.backward()
                weight = 0
                for j in range(rows.weights.n_columns):
                    weight += self.patterns.tile.weights[j * TILE] / rows.weights.n_columns
                update.share = weight / rows.total
                for i in range(self.patterns.n_learners):
                    learner = &self.patterns.learners[i]
                    (<BP_Link>learner.link).learn_row(&update, learner.terms, learner.deltas)
        return 0

    cdef void end_epoch(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.tiles.n_learners):
            (<BP_Link>self.tiles.learners[i].link).end_epoch()

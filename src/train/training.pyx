"""Epochs and early stopping, for one network or a pool of candidates."""
cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, fabs, isfinite
from libc.string cimport memset

from ialcore.core.arrays cimport Choice, Matrix, checked_positions, describe_matrix
from ialcore.core.batches cimport passes_for
from ialcore.core.common cimport BRIEF, TILE
from ialcore.core.links cimport BP_Link, Base_Link
from ialcore.core.network cimport Network
from ialcore.core.random cimport derive, key_of, shuffle
from ialcore.core.stream cimport Stream
from ialcore.core.table cimport Data, Part, Rows
from ialcore.core.watch cimport Watch

from copy import copy

import numpy as np

from ialcore.core.cpu import load_level, nearest_level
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


cdef Reason verdict(
    const Candidate* candidate, const Limits* limits, int epoch, double loss,
) noexcept nogil:
    """Prechelt's criteria, multiplied out so that a zero denominator means stop.

    The caller's own loss may be negative.
    """
    if not isfinite(loss):
        return DIVERGED
    if epoch >= limits.max_epochs:
        return MAX_EPOCHS
    if epoch < max(1, limits.min_epochs):
        return RUNNING
    cdef double best = candidate.best_loss, least = candidate.strip_least
    if best == 0 or 100 * (loss - best) > limits.generalisation_loss * fabs(best):
        return GENERALISATION_LOSS
    cdef double fall = candidate.strip_sum / limits.strip - least
    if limits.progress > 0 and (least == 0 or 1000 * fall < limits.progress * fabs(least)):
        return NO_PROGRESS
    if limits.patience and epoch - candidate.best_epoch >= limits.patience:
        return NO_GAIN
    return RUNNING


@cython.final
cdef class Trainer:
    """Trains one network, either on packed data with `train` or a batch at a time with `step`.

    It keeps its buffers, so many calls cost no more than one long one. It can be copied and
    pickled.

    Parameters
    ----------
    network : Network
        The network to train, whose links are changed in place.
    data : Data, optional
        The rows that `train`, `loss` and `gradient` read. `step` needs none.
    seed : int or tuple of int
        It decides the order of the batches, when an epoch has several.
    watch : Watch, optional
        A means to cancel the work, or to give it a deadline.
    on_review : callable, optional
        Each time that early stopping looks at the validation loss, it calls this function with the
        epoch and the first candidate's loss.
    level : str, optional
        The CPU level that `step` uses, out of `available_levels`. By default it is `default_level`.

    Attributes
    ----------
    weights : ndarray of float64
        A new vector of all weights that learn, link after link, and each link row by row.
    """

    def __cinit__(
        self, Network network not None, Data data=None, *, seed=0, Watch watch=None,
        on_review=None, level=None,
    ):
        self.network, self.data, self.watch = network, data, watch
        self.seed, self.on_review = seed, on_review
        self.level = level and load_level(level)[0]
        if data is None:
            self.streaming()
            return
        self.passes = passes_for(network, watch)
        self.passes.bind(data.inputs, data.targets, data.base)
        self.passes.check(data.train, NULL)
        if data.validation is not None:
            self.passes.check(data.validation, NULL)
        if watch is not None and watch.curves is not None:
            self.curves = [[] for _ in range(network.candidates)]
        self.tiles = self.passes.tiles
        self.bank = <Candidate*>self.tiles.take(2 * network.candidates * sizeof(Candidate))
        self.outcomes = self.bank + network.candidates
        self.order = <Py_ssize_t*>self.tiles.take(data.train.n_tiles * sizeof(Py_ssize_t))
        self.shuffled = <Part*>self.tiles.take(data.train.n_tiles * sizeof(Part))
        self.first_key = key_of(seed)
        self.restart(self.first_key)

    def __reduce__(self):
        order = [] if self.data is None else [i for i in self.order[:self.data.train.n_tiles]]
        settings = {"seed": self.seed, "on_review": self.on_review, "level": self.level}
        return resumed, (self.network, self.data, settings, self.key, order, self.row_widths())

    def copy(self):
        """Return a trainer with a copy of the network, on the same data.

        The copy goes on exactly as this one would, but it has no `watch`.
        """
        _, (network, *rest) = self.__reduce__()
        return resumed(copy(network), *rest)

    def __copy__(self):
        return self.copy()

    cdef void restart(self, uint64_t key) noexcept nogil:
        """Order the batches as a new trainer with that key would."""
        cdef Py_ssize_t i
        self.key = key
        for i in range(self.data.train.n_tiles):
            self.order[i] = i

    cdef tuple row_widths(self):
        """Those of its data, or of its last step, or else those that its network suggests."""
        if self.data is not None:
            return self.data.inputs[0].n_columns, self.data.targets.n_columns
        if self.stream.inputs is not None:
            return self.stream.inputs.n_columns, self.stream.passes.targets.n_columns
        return self.widths or (max(1, self.network.n_inputs), self.network.n_outputs)

    cdef require_data(self):
        if self.data is None:
            raise ValueError("this Trainer has no data; call step(X, Y), or make it with a Data")

    cdef Stream streaming(self):
        if self.stream is None:
            if self.data is not None and self.data.base is not None:
                raise ValueError("this Trainer's data has a base, which the rows of a step lack")
            stream = Stream(self.network, self.level, self.watch)
            if self.data is not None:
                stream.most_columns = self.data.inputs[0].n_columns
            self.stream = self.stream or stream  # another thread may have been quicker
        return self.stream

    def step(self, X, Y, weights=None, *, rows=None):
        """Make one update from the given rows.

        Links that learn per pattern update once for each row. A step that fails changes nothing.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_inputs)
            The inputs. Nothing is scaled, so they should be of about size 1.
        Y : array-like of shape (n_rows, n_outputs)
            The targets. A target may be NaN where its weight is 0.
        weights : array-like, optional
            A weight for each row, or for each row and output. If all are 0, nothing is learned and
            the loss is NaN.
        rows : array-like of int, optional
            The positions of the rows to take from X, Y and the weights. By default all are taken.

        Returns
        -------
        float
            The loss that the rows had before the update.
        """
        cdef Stream stream = self.streaming()
        cdef Matrix x, y, w
        cdef cnp.ndarray positions
        _x, _y = describe_matrix(&x, X), describe_matrix(&y, Y)
        _w = None if weights is None else describe_matrix(&w, weights)
        cdef const Matrix* weighing = NULL if weights is None else &w
        cdef Choice choice = Choice(NULL, 0, x.n_rows)
        if rows is not None:
            positions = checked_positions(rows, x.n_rows)
            choice = Choice(<const Py_ssize_t*>positions.data, 0, positions.shape[0])
        cdef double loss
        if stream.passes.tiles.n_weights * choice.n_rows < BRIEF:
            return stream.step(&x, &y, weighing, choice)
        with nogil:
            loss = stream.step(&x, &y, weighing, choice)
        return loss

    def train(self, schedule):
        """Train the network on the training rows of the data.

        With early stopping, each candidate ends on its best weights however the call ends, and the
        links forget all else. Without it, a further call goes on as if there had been just one.

        Parameters
        ----------
        schedule : Schedule or int
            When to stop. A number means that many epochs, without early stopping.

        Returns
        -------
        list of Outcome
            How the training ended for each candidate. A network that is no pool has one.
        """
        self.require_data()
        cdef Limits limits = limits_of(schedule) if isinstance(schedule, Schedule) else (
            limits_of(Schedule(max_epochs=schedule, early_stopping=False))
        )
        if limits.early and self.data.validation is None:
            raise ValueError(
                "early stopping needs validation rows; give the Data some, or train for a number "
                "of epochs"
            )
        with nogil:
            self.passes.claim()
            try:
                self.passes.check_epochs(1 if limits.early else limits.max_epochs)
                limits.max_epochs = <int>min(<double>limits.max_epochs, self.passes.epochs_left())
                if (<BP_Link>self.tiles.learners[0].link).clock.epochs == 0:
                    self.restart(self.first_key)
                self.run(&limits)
            finally:
                self.passes.release()
        return [
            Outcome(c.best_loss if limits.early else None, c.best_epoch, c.epochs,
                    REASONS[c.reason])
            for c in self.outcomes[:self.network.candidates]
        ]

    def loss(self, Rows rows=None):
        """Measure the loss with the present weights.

        Parameters
        ----------
        rows : Rows, optional
            A view of the rows of the data. By default the training rows are measured.

        Returns
        -------
        list of float
            The loss of each candidate.
        """
        self.require_data()
        if rows is None:
            rows = self.data.train
        elif rows is not self.data.validation:
            rows.check_for("this view of rows", self.data.targets)
            self.passes.check(rows, NULL)
        self.passes.claim()
        try:
            with nogil:
                self.passes.measure(rows)
            return [loss for loss in self.passes.losses[:self.network.candidates]]
        finally:
            self.passes.release()

    @property
    def weights(self):
        """All weights that learn, as one new vector: link after link, each row by row."""
        return np.concatenate(
            [link.weights for link in self.network.links if (<Base_Link>link).learns], None,
            dtype=np.float64,
        )

    def gradient(self, weights=None):
        """Compute the training loss and its gradient, for an optimiser of your own.

        Neither includes the L2 penalty. The losses of a pool's candidates are summed.

        Parameters
        ----------
        weights : array-like, optional
            A vector like the attribute `weights`, which is first put into the links.

        Returns
        -------
        loss : float
            The loss on the training rows.
        gradient : ndarray of float64
            Its gradient, in the order of the attribute `weights`.
        """
        self.require_data()
        cdef cnp.npy_intp size = 0
        for learner in self.tiles.learners[:self.tiles.n_learners]:
            size += (<BP_Link>learner.link).size()
        cdef cnp.ndarray gradient = cnp.PyArray_EMPTY(1, &size, cnp.NPY_FLOAT64, 0), given = None
        if weights is not None:
            given = cnp.PyArray_FROM_OTF(weights, cnp.NPY_FLOAT64, cnp.NPY_ARRAY_IN_ARRAY)
            if given.ndim != 1 or given.shape[0] != size:
                raise ValueError(
                    f"expected a vector of {size} weights, like the trainer's own weights"
                )
        cdef Rows rows = self.data.train
        cdef double loss = 0, mean = self.passes.unit / rows.total
        cdef Py_ssize_t at = 0
        self.passes.claim()
        try:
            for learner in self.tiles.learners[:0 if given is None else self.tiles.n_learners]:
                at += (<BP_Link>learner.link).read_weights(<const double*>given.data + at)
            self.passes.check_epochs(0)
            memset(self.passes.losses, 0, self.network.candidates * sizeof(double))
            with nogil:
                self.passes.accumulate(rows, rows.parts, 0, rows.n_tiles, True)
            at = 0
            for learner in self.tiles.learners[:self.tiles.n_learners]:
                at += (<BP_Link>learner.link).write_gradient(
                    <double*>gradient.data + at, mean * self.passes.slope
                )
            for at in range(self.network.candidates):
                loss += self.passes.losses[at] * mean
            return loss, gradient
        finally:
            self.passes.release()

    cdef int epoch(self, const Limits* limits, bint measured) except -1 nogil:
        """One pass over the training rows; if `measured`, their summed loss goes to `losses`."""
        if self.passes.patterns is not None:
            self.passes.learn_by_pattern(self.data.train)
            self.passes.end_epoch()
            return self.passes.measure(self.data.train) if measured else 0
        cdef Py_ssize_t i, last, first = 0, n_tiles = self.data.train.n_tiles
        cdef Py_ssize_t batch = limits.batch_tiles if 0 < limits.batch_tiles < n_tiles else n_tiles
        cdef const Part* parts = self.data.train.parts
        cdef double weight
        if batch < n_tiles:
            self.key = derive(self.key, 0)
            shuffle(self.order, n_tiles, self.key)
            for i in range(n_tiles):
                self.shuffled[i] = parts[self.order[i]]
            parts = self.shuffled
        memset(self.passes.losses, 0, self.tiles.tile.active * sizeof(double))
        while first < n_tiles:
            last, weight = min(first + batch, n_tiles), 0
            self.passes.accumulate(self.data.train, parts, first, last, measured)
            for i in range(first, last):
                weight += parts[i].weight
            self.passes.learn(weight, weight / self.data.train.total, <double>first / n_tiles)
            first = last
        self.passes.end_epoch()
        return 0

    cdef int review(self, const Limits* limits, int epoch) except -1 nogil:
        """The end of a strip: keep the weights that are best so far, retire who should stop."""
        cdef const double* losses = self.passes.losses
        cdef Candidate* candidate
        cdef Py_ssize_t i
        cdef int position
        self.swap_averages()
        self.passes.measure(self.data.validation)
        for position in range(self.tiles.tile.active - 1, -1, -1):
            candidate = &self.bank[position]
            if losses[position] < candidate.best_loss:
                candidate.best_loss, candidate.best_epoch = losses[position], epoch
                for i in range(self.tiles.n_learners):
                    (<BP_Link>self.tiles.learners[i].link).keep(position, candidate.index)
            candidate.epochs = epoch
            candidate.reason = verdict(candidate, limits, epoch, losses[position])
            candidate.strip_sum, candidate.strip_least = 0, INFINITY
        self.swap_averages()
        for position in range(self.tiles.tile.active - 1, -1, -1):
            if self.bank[position].reason != RUNNING:
                self.retire(position)
        if self.on_review is not None:
            with gil:
                self.on_review(epoch, losses[0])
        return 0

    cdef int trace(self) except -1 with gil:
        """Note the active candidates' training and validation losses as they are now."""
        self.swap_averages()
        for rows in (self.data.train, self.data.validation):
            self.passes.measure(rows)
            for position in range(self.tiles.tile.active):
                self.curves[self.bank[position].index].append(self.passes.losses[position])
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
            for _ in range(limits.max_epochs):
                self.epoch(limits, False)
            for c in range(candidates):
                self.outcomes[c] = Candidate(
                    c, limits.max_epochs, limits.max_epochs, INFINITY, 0, 0, MAX_EPOCHS
                )
                for i in range(self.tiles.n_learners):
                    if not (<BP_Link>self.tiles.learners[i].link).is_finite(c):
                        self.outcomes[c].reason = DIVERGED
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
                self.epoch(limits, limits.progress > 0 and strip_end >= limits.min_epochs)
                epoch += 1
                for c in range(self.tiles.tile.active):
                    self.bank[c].strip_sum += self.passes.losses[c]
                    self.bank[c].strip_least = min(self.bank[c].strip_least, self.passes.losses[c])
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


def resumed(Network network, Data data, dict settings, key, list order, tuple widths):
    settings = {**settings, "level": nearest_level(settings["level"])}
    cdef Trainer trainer = Trainer(network, data, **settings)
    if sorted(order) != list(range(0 if data is None else data.train.n_tiles)):
        raise ValueError("the order of batches is of other data")
    trainer.key, trainer.widths = key, widths
    for i, part in enumerate(order):
        trainer.order[i] = part
    return trainer

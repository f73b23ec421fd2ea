"""Links: the block of weights between nodes, and the rule by which it learns."""
cimport numpy as cnp
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memmove, memset

from ialcore.core.common cimport Block, Term, padded
from ialcore.core.nodes cimport (
    BP_Output_Node, Base_Node, Bias_Node, Feed_Forward_Node, Rprop_Middle_Node, Rprop_Output_Node,
)
from ialcore.core.random cimport derive, symmetric
from ialcore.core.table cimport aligned_zeros

import numpy as np

cnp.import_array()

MAX_WEIGHTS = 200_000_000
MAX_MUON_UNITS = 4096
cdef float SQUARE_MEMORY = 0.97

cdef enum Plane:
    WEIGHTS, GRADIENT, STEP, LAST, BEST, L2


cdef class Base_Link:
    """Frozen weights from `source`, a node or a sequence of nodes, to `target`; zeros at first.

    `weights` has a row for each unit of the sources and a column for each unit of the target. In
    a pool the candidates' columns follow one another, and each reads its own copy of a source
    that is a pool too.
    """

    def __init__(self, source, target, weights=None):
        self.attach(source, target, weights, 1)

    cdef attach(self, source, target, weights, int n_planes):
        if self.sources is not None:
            raise RuntimeError("a link cannot be initialised twice")
        sources = tuple(source) if isinstance(source, (list, tuple)) else (source,)
        for end in (*sources, target):
            if not isinstance(end, Base_Node) or (<Base_Node>end).width == 0:
                raise TypeError(f"a link joins nodes, not {end!r}")
        if not isinstance(target, Feed_Forward_Node):
            raise TypeError(f"{target!r} cannot be a link's target: it takes no weighted sum")
        cdef Base_Node node, sink = target
        cdef Py_ssize_t rows = 0
        for node in sources:
            rows += node.width
            if node.candidates not in (1, sink.candidates):
                raise ValueError(
                    f"{node!r} has {node.candidates} candidates, but {sink!r} has {sink.candidates}"
                )
        cdef int width = sink.link_width(rows)
        cdef Py_ssize_t stride = padded(width * sink.candidates)
        if not 0 < rows * stride <= MAX_WEIGHTS:
            raise ValueError(f"a link holds 1 to {MAX_WEIGHTS:,} weights, not {rows * stride:,}")
        self.width, self.candidates = width, sink.candidates
        self.planes = aligned_zeros(n_planes, rows, stride)
        self.block.w = <float*>cnp.PyArray_DATA(self.planes)
        self.block.rows, self.block.stride = rows, stride
        if weights is not None:
            self.weights = weights
        self.sources = sources
        sink.links.append(self)

    def __repr__(self):
        return f"{type(self).__name__}(from {self.sources})"

    @property
    def weights(self):
        """A view: writing to it changes the link."""
        return self.planes[<int>WEIGHTS, :, :self.width * self.candidates]

    @weights.setter
    def weights(self, value):
        cdef cnp.ndarray given = cnp.PyArray_FROM_OTF(
            value, cnp.NPY_FLOAT32, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST
        )
        cdef Py_ssize_t row, rows = self.block.rows, units = self.width * self.candidates
        if given.ndim == 0:
            self.weights[...] = given
            return
        if given.ndim != 2 or given.shape[0] != rows or given.shape[1] != units:
            raise ValueError(f"the weights need shape {(rows, units)}, not {np.shape(given)}")
        for row in range(rows):
            memmove(self.block.w + row * self.block.stride, <float*>given.data + row * units,
                    units * sizeof(float))

    cdef void draw(self, uint64_t key, float spread) noexcept nogil:
        cdef Py_ssize_t candidate, row, u
        cdef uint64_t own
        for candidate in range(self.candidates):
            own = derive(key, candidate)
            for row in range(self.block.rows):
                for u in range(self.width):
                    self.block.w[row * self.block.stride + candidate * self.width + u] = (
                        spread * symmetric(derive(own, row * self.width + u))
                    )


cdef check_setting(str name, double value, double most=INFINITY):
    if not 0 <= value < most:
        raise ValueError(f"{name} must be at least 0 and under {most}, got {value}")


cdef class BP_Link(Base_Link):
    """Learns after every pattern, by gradient descent with momentum.

    `l2` penalises the squared weights, biases excepted, against the loss summed over all rows.
    """

    def __init__(self, source, target, weights=None, *, rate=0.1, momentum=0.0, l2=0.0):
        if isinstance(target, Feed_Forward_Node) and not isinstance(target, BP_Output_Node):
            raise TypeError(f"{target!r} has no error to learn from: give it a Base_Link")
        if isinstance(target, (Rprop_Output_Node, Rprop_Middle_Node)):
            if not isinstance(self, Rprop_Link):
                raise TypeError(f"{target!r} learns by Rprop_Link, not by {type(self).__name__}")
        check_setting("rate", rate)
        check_setting("momentum", momentum, 1)
        check_setting("l2", l2)
        self.attach(source, target, weights, L2 + 1)
        self.rate, self.momentum, self.l2, self.learns = rate, momentum, l2, True
        cdef Py_ssize_t size = <Py_ssize_t>self.block.rows * self.block.stride
        self.block.g = self.block.w + GRADIENT * size
        self.block.step = self.block.w + STEP * size
        self.block.last = self.block.w + LAST * size
        self.best = self.block.w + BEST * size
        cdef float* penalty = self.block.w + L2 * size
        cdef Base_Node node
        self.block.l2 = penalty
        for node in self.sources:
            for _ in range(node.width):
                penalty[0] = 0 if isinstance(node, Bias_Node) else self.l2
                penalty += 1
        self.forget()

    cdef Py_ssize_t size(self) noexcept nogil:
        return <Py_ssize_t>self.block.rows * self.width * self.candidates

    cdef Py_ssize_t read_weights(self, const double* vector) noexcept nogil:
        cdef Py_ssize_t row, u, units = self.width * self.candidates
        for row in range(self.block.rows):
            for u in range(units):
                self.block.w[row * self.block.stride + u] = vector[row * units + u]
        return self.size()

    cdef Py_ssize_t write_gradient(self, double* vector, double scale) noexcept nogil:
        cdef Py_ssize_t row, u, units = self.width * self.candidates
        for row in range(self.block.rows):
            for u in range(units):
                vector[row * units + u] = self.block.g[row * self.block.stride + u] * scale
        return self.size()

    cdef void forget(self) noexcept nogil:
        """Clear the gradient and what the rule remembers."""
        memset(self.block.g, 0, (self.best - self.block.g) * sizeof(float))

    cdef void keep(self, int position, int candidate) noexcept nogil:
        """Note the weights at a position of the bank as that candidate's best."""
        copy_columns(self, self.best, candidate, self.block.w, position)

    cdef void move(self, int source, int target) noexcept nogil:
        """Give a candidate, with all that it remembers, another position in the bank."""
        copy_columns(self, self.block.w, target, self.block.w, source)
        copy_columns(self, self.block.step, target, self.block.step, source)
        copy_columns(self, self.block.last, target, self.block.last, source)

    cdef void restore(self) noexcept nogil:
        """Put every candidate back in its own position, with its best weights."""
        memcpy(self.block.w, self.best, (self.block.g - self.block.w) * sizeof(float))
        self.forget()

    cdef void swap_average(self) noexcept nogil:
        """Exchange the weights with their running mean, if the rule keeps one."""

    cdef void learn_row(
        self, const Update* update, const Term* terms, const float* deltas,
    ) noexcept nogil:
        update.kernels.descend_row(
            &self.block, terms, deltas, update.share if self.l2 else 0, self.rate, self.momentum
        )

    cdef void learn(self, const Update* update) noexcept nogil:
        pass


cdef void copy_columns(
    Base_Link link, float* target, int to, const float* source, int start,
) noexcept nogil:
    cdef Py_ssize_t row, u, stride = link.block.stride
    if link.candidates == 1:
        memcpy(target, source, link.block.rows * stride * sizeof(float))
        return
    for row in range(link.block.rows):
        for u in range(link.width):
            target[row * stride + to * link.width + u] = (
                source[row * stride + start * link.width + u]
            )


cdef class Epoch_BP_Link(BP_Link):
    """Accumulates the gradient, and descends along its mean after every epoch."""

    cdef void learn(self, const Update* update) noexcept nogil:
        update.kernels.descend(self.block, update.share, self.rate / update.weight, self.momentum)


cdef class Rprop_Link(Epoch_BP_Link):
    """Moves each weight by a step of its own, against the sign of its gradient."""

    def __init__(
        self, source, target, weights=None, *, first_step=0.1, least_step=1e-6, most_step=50.0,
        l2=0.0,
    ):
        if not 0 < least_step <= first_step <= most_step < INFINITY:
            raise ValueError("RPROP needs 0 < least_step <= first_step <= most_step")
        self.first_step, self.least_step, self.most_step = first_step, least_step, most_step
        BP_Link.__init__(self, source, target, weights, l2=l2)

    cdef void forget(self) noexcept nogil:
        cdef Py_ssize_t i
        BP_Link.forget(self)
        for i in range(self.block.last - self.block.step):
            self.block.step[i] = self.first_step

    cdef void learn(self, const Update* update) noexcept nogil:
        update.kernels.rprop(self.block, update.share, self.least_step, self.most_step)


cdef class Adam_Link(Epoch_BP_Link):
    """Adam with decoupled weight decay, for batches of a few tiles.

    `l1` pulls weights to zero, in units of the drift that noise alone would give them.
    The rate rises over the first twentieth of the training's epochs, then falls linearly to zero.
    With `averaged`, early stopping judges and keeps a running mean of the weights, over about that
    share of the steps so far; it is as calm as the weights are at the end of a training.
    """

    def __init__(
        self, source, target, weights=None, *, rate=0.01, decay=0.0, l1=0.0, l2=0.0, averaged=0.0,
    ):
        check_setting("decay", decay)
        check_setting("l1", l1)
        check_setting("averaged", averaged, 1)
        if averaged and isinstance(target, Base_Node) and target.candidates > 1:
            raise ValueError("the weights of a pool of candidates cannot be averaged")
        BP_Link.__init__(self, source, target, weights, rate=rate, momentum=0.85, l2=l2)
        self.decay, self.l1 = decay, l1
        if averaged:
            self.mean = aligned_zeros(1, self.block.rows, self.block.stride)
            self.averaged = averaged

    cdef void forget(self) noexcept nogil:
        BP_Link.forget(self)
        self.mean_left = self.square_left = 1
        self.steps = 0
        if self.averaged:
            memset(self.mean.data, 0, (self.block.g - self.block.w) * sizeof(float))

    cdef void swap_average(self) noexcept nogil:
        cdef Py_ssize_t i
        cdef float* mean
        if self.averaged and self.steps:
            mean = <float*>self.mean.data
            for i in range(self.block.g - self.block.w):
                mean[i], self.block.w[i] = self.block.w[i], mean[i]

    cdef void learn(self, const Update* update) noexcept nogil:
        cdef float rate = self.rate * min(0.02 + 20 * update.progress, 1 - update.progress)
        cdef float share
        cdef float* mean
        self.mean_left *= self.momentum
        self.square_left *= SQUARE_MEMORY
        self.move_weights(update, rate, min(self.most_pull(), self.l1 * sqrt(update.share)))
        self.steps += 1
        if self.averaged:
            mean, share = <float*>self.mean.data, min(1, 1 / (self.averaged * self.steps))
            update.kernels.combine(
                mean, 1 - share, mean, share, self.block.w, self.block.g - self.block.w
            )

    cdef double most_pull(self) noexcept nogil:
        """Of L1, as a share of the rate."""
        return 0.4

    cdef void move_weights(self, const Update* update, float rate, float pull) noexcept nogil:
        """`pull` is L1's, as a share of the rate."""
        self.adam(self.block, update, rate, pull)

    cdef void adam(self, Block block, const Update* update, float rate, float pull) noexcept nogil:
        update.kernels.adam(
            block, update.share, rate * sqrt(1 - self.square_left) / (1 - self.mean_left),
            rate * self.decay, rate * pull, self.momentum, SQUARE_MEMORY,
        )


cdef class Muon_Link(Adam_Link):
    """As Adam_Link, but a step is the momentum with its singular values brought near 1.

    So the rate bounds how far a step moves any unit's net input, and rare directions learn as
    fast as common ones. It suits links into layers of hidden units.
    """

    def __init__(self, source, target, weights=None, *, rate=0.03, **settings):
        if isinstance(target, Base_Node) and (
            target.candidates > 1 or target.width > MAX_MUON_UNITS
            or (<Base_Node>target).own_floats(False)
        ):
            raise ValueError(
                f"a Muon_Link leads to one candidate of at most {MAX_MUON_UNITS:,} weighted sums"
            )
        Adam_Link.__init__(self, source, target, weights, rate=rate, **settings)
        self.scratch = aligned_zeros(2, self.block.stride, self.block.stride)

    cdef double most_pull(self) noexcept nogil:
        return 0.9

    cdef void move_weights(self, const Update* update, float rate, float pull) noexcept nogil:
        if self.scratch is None:  # it was made without its own __init__
            return
        # The entries of an orthogonal step are of this size, where Adam's are of size 1.
        cdef float entry = 1 / sqrt(max(self.block.rows, self.width))
        update.kernels.muon(
            self.block, <float*>self.scratch.data, update.share, rate, rate * self.decay,
            rate * pull * entry, self.momentum,
        )


def connect(source, target, weights=None, **settings):
    """The link that suits the target: RPROP, per-pattern backpropagation, or frozen."""
    if isinstance(target, (Rprop_Output_Node, Rprop_Middle_Node)):
        return Rprop_Link(source, target, weights, **settings)
    kind = BP_Link if isinstance(target, BP_Output_Node) else Base_Link
    return kind(source, target, weights, **settings)

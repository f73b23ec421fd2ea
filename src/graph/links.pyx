"""Links: the block of weights between nodes, and the rule by which it learns."""
cimport numpy as cnp
from libc.math cimport INFINITY, ceil, fabsf
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memmove, memset

from ialcore.core.common cimport Term, padded
from ialcore.core.nodes cimport (
    BP_Middle_Node, BP_Output_Node, Base_Node, Bias_Node, Feed_Forward_Node, Rprop_Middle_Node,
    Rprop_Output_Node,
)
from ialcore.core.random cimport derive, symmetric
from ialcore.core.rates cimport RateSchedule
from ialcore.core.table cimport aligned_zeros

import numpy as np

from ialcore.core.copying import remade

cnp.import_array()

MAX_WEIGHTS = 200_000_000
cdef RateSchedule CONSTANT = RateSchedule()

cdef enum Plane:
    WEIGHTS, GRADIENT, STEP, LAST, BEST, L2


cdef class Base_Link:
    """A block of frozen weights between nodes, and the base class of all links.

    Making a link attaches it to its target, so you need not keep it in a variable.

    Parameters
    ----------
    source : Base_Node or sequence of Base_Node
        The node or nodes that the link reads.
    target : Feed_Forward_Node
        The node that the link leads to.
    weights : array-like or float, optional
        The first weights, which are zeros by default. A matrix has a row for each unit of the
        sources and a column for each unit of the target. In a pool the candidates' columns follow
        one another, and each candidate reads its own copy of a source that is a pool too.

    Attributes
    ----------
    weights : ndarray of float32
        A view of the weights. Writing to it, or assigning to it, changes the link.
    sources : tuple of Base_Node
        The nodes that the link reads.
    width, candidates : int
        The columns of `weights` that each candidate has, and the number of candidates.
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
            raise TypeError(
                f"{target!r} cannot be a link's target, since it takes no weighted sum; give the "
                "source first, and then the target"
            )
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
        self.is_blank = True
        if weights is not None:
            self.weights = weights
        self.sources = sources
        sink.links.append(self)

    def __repr__(self):
        return f"{type(self).__name__}(from {self.sources})"

    def __reduce__(self):
        """A link does not know its target, so its copy is made for a stand-in, and then moved."""
        if self.sources is None:
            raise TypeError("this link was never initialised")
        made = type(self), (self.sources, self.stand_in()), self.settings()
        return remade, made, self.__getstate__()

    def __getstate__(self):
        attributes = getattr(self, "__dict__", None)
        return {"memory": self.memory(), "is_blank": self.is_blank, "attributes": attributes}

    def __setstate__(self, state):
        for own, stored in zip(self.memory(), state["memory"], strict=True):
            own[...] = stored
        self.is_blank = state["is_blank"]
        if state["attributes"]:
            self.__dict__.update(state["attributes"])

    cdef dict settings(self):
        """The arguments that make another like it."""
        return {}

    cdef stand_in(self):
        """A node of its target's shape."""
        return BP_Middle_Node(self.width, candidates=self.candidates)

    cdef list memory(self):
        """Views of the weights, and of all that the rule remembers."""
        return [self.weights]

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
        if given.ndim and (given.ndim != 2 or given.shape[0] != rows or given.shape[1] != units):
            raise ValueError(f"the weights need shape {(rows, units)}, not {np.shape(given)}")
        if not all_finite(<const float*>given.data, cnp.PyArray_SIZE(given)):
            raise ValueError("a link's weights must be finite as float32")
        self.is_blank = False
        if given.ndim == 0:
            self.weights[...] = given
            return
        for row in range(rows):
            memmove(self.block.w + row * self.block.stride, <float*>given.data + row * units,
                    units * sizeof(float))

    cdef void draw(self, uint64_t key, float spread) noexcept nogil:
        cdef Py_ssize_t candidate, row, u
        cdef uint64_t own
        self.is_blank = False
        for candidate in range(self.candidates):
            own = derive(key, candidate)
            for row in range(self.block.rows):
                for u in range(self.width):
                    self.block.w[row * self.block.stride + candidate * self.width + u] = (
                        spread * symmetric(derive(own, row * self.width + u))
                    )


cdef bint all_finite(const float* values, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    cdef int unusual = 0
    for i in range(size):  # without a branch, so that the compiler makes vector code
        unusual |= not fabsf(values[i]) < <float>INFINITY
    return not unusual


cdef check_setting(str name, float value, float most=INFINITY):
    if not 0 <= value < most:
        raise ValueError(f"{name} must be at least 0 and under {most:g}, got {value:g}")


cdef class BP_Link(Base_Link):
    """A link that learns after every row (or pattern), by gradient descent with momentum.

    Its target must be a `BP_Middle_Node` or a `BP_Output_Node`. One network cannot mix it with
    links that learn after each epoch or batch.

    Parameters
    ----------
    source, target, weights
        These are as for `Base_Link`.
    rate : float
        The learning rate, which is at least 0.
    momentum : float
        The share of the last change that is carried into the next, at least 0 and under 1.
    l2 : float
        The penalty on the squared weights, except those of biases. It is weighed against the loss
        summed over all rows.
    rate_schedule : RateSchedule, optional
        How the rate changes over the epochs. By default it is constant.

    Attributes
    ----------
    rate, momentum : float
        You may set these between calls that train.
    epochs : int
        The epochs and steps that the link has learned for since it last started afresh.
    """

    def __init__(
        self, source, target, weights=None, *, rate=0.1, momentum=0.0, l2=0.0,
        RateSchedule rate_schedule=None,
    ):
        if isinstance(target, Feed_Forward_Node) and not isinstance(target, BP_Output_Node):
            raise TypeError(
                f"{target!r} has no error to learn from; give it a frozen Base_Link, or make it a "
                "BP_Middle_Node or a BP_Output_Node"
            )
        if isinstance(target, (Rprop_Output_Node, Rprop_Middle_Node)):
            if not isinstance(self, Rprop_Link):
                raise TypeError(f"{target!r} learns by Rprop_Link, not by {type(self).__name__}")
        check_setting("rate", rate)
        check_setting("momentum", momentum, 1)
        check_setting("l2", l2)
        self.attach(source, target, weights, L2 + 1)
        self._rate, self._momentum, self.l2, self.learns = rate, momentum, l2, True
        self.rate_schedule = rate_schedule or CONSTANT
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

    @property
    def rate(self):
        """It may be changed between calls."""
        return self._rate

    @rate.setter
    def rate(self, value):
        check_setting("rate", value)
        if isinstance(self, Rprop_Link):
            raise ValueError("RPROP has no rate: each weight adapts a step of its own")
        self._rate = value

    @property
    def momentum(self):
        return self._momentum

    @momentum.setter
    def momentum(self, value):
        check_setting("momentum", value, 1)
        self._momentum = value

    @property
    def epochs(self):
        """The epochs and steps that it has learned for, since it last started afresh."""
        return int(self.clock.epochs)

    def __getstate__(self):
        return {**Base_Link.__getstate__(self), "clock": self.clock}

    def __setstate__(self, state):
        Base_Link.__setstate__(self, state)
        self.clock = state["clock"]

    cdef dict settings(self):
        return {
            "rate": self._rate, "momentum": self._momentum, "l2": self.l2,
            "rate_schedule": self.rate_schedule,
        }

    cdef list memory(self):
        return [self.planes[<int>WEIGHTS], self.planes[<int>STEP], self.planes[<int>LAST]]

    cdef float rate_now(self, const Update* update) noexcept nogil:
        return self._rate * self.rate_schedule.share(self.clock.epochs + update.progress)

    cdef bint is_finite(self, int candidate) noexcept nogil:
        cdef const float* own = self.block.w + candidate * self.width
        cdef Py_ssize_t row
        if self.width == self.block.stride:
            return all_finite(own, self.size())
        for row in range(self.block.rows):
            if not all_finite(own + row * self.block.stride, self.width):
                return False
        return True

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

    cdef double epochs_left(self) noexcept nogil:
        """Before its rate is 0 for good."""
        if self.rate_schedule.floor > 0:
            return INFINITY
        return max(0, ceil(self.rate_schedule.epochs - self.clock.epochs))

    cdef void end_epoch(self) noexcept nogil:
        self.clock.epochs += 1

    cdef void clear_gradient(self) noexcept nogil:
        memset(self.block.g, 0, (self.block.step - self.block.g) * sizeof(float))

    cdef void forget(self) noexcept nogil:
        """Clear the gradient and what the rule remembers."""
        memset(self.block.g, 0, (self.best - self.block.g) * sizeof(float))
        self.clock = Clock(0, 0, 1, 1)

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

    cdef void save(self) noexcept nogil:
        """For `undo`. Learning per pattern has no other use for the plane LAST."""
        cdef size_t size = (self.block.g - self.block.w) * sizeof(float)
        memcpy(self.best, self.block.w, size)
        memcpy(self.block.last, self.block.step, size)

    cdef void undo(self) noexcept nogil:
        cdef size_t size = (self.block.g - self.block.w) * sizeof(float)
        memcpy(self.block.w, self.best, size)
        memcpy(self.block.step, self.block.last, size)

    cdef void swap_average(self) noexcept nogil:
        """Exchange the weights with their running mean, if the rule keeps one."""

    cdef void learn_row(
        self, const Update* update, const Term* terms, const float* deltas,
    ) noexcept nogil:
        update.kernels.descend_row(
            &self.block, terms, deltas, update.share if self.l2 else 0, self.rate_now(update),
            self._momentum,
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
    """A link that descends along the mean gradient after every epoch, or after every batch.

    `Schedule` sets the size of the batches.

    Parameters
    ----------
    source, target, weights, rate, momentum, l2, rate_schedule
        These are as for `BP_Link`.
    """

    cdef void learn(self, const Update* update) noexcept nogil:
        cdef float rate = self.rate_now(update) / update.weight
        update.kernels.descend(self.block, update.share, rate, self._momentum)


cdef class Rprop_Link(Epoch_BP_Link):
    """A link that learns by resilient backpropagation (RPROP), which needs no learning rate.

    Each weight moves by a step of its own, against the sign of its gradient. The step grows by a
    factor of 1.2 while that sign stays the same, and halves when it turns.

    Parameters
    ----------
    source, target, weights, l2
        These are as for `BP_Link`.
    first_step : float
        The step that every weight starts with. It must lie within the two limits below.
    least_step, most_step : float
        The smallest and the largest step. Both are above 0.
    """

    def __init__(
        self, source, target, weights=None, *, first_step=0.1, least_step=1e-6, most_step=50.0,
        l2=0.0,
    ):
        if not 0 < least_step <= first_step <= most_step < INFINITY:
            raise ValueError("RPROP needs 0 < least_step <= first_step <= most_step")
        self.first_step, self.least_step, self.most_step = first_step, least_step, most_step
        BP_Link.__init__(self, source, target, weights, l2=l2)

    cdef dict settings(self):
        return {
            "first_step": self.first_step, "least_step": self.least_step,
            "most_step": self.most_step, "l2": self.l2,
        }

    cdef void forget(self) noexcept nogil:
        cdef Py_ssize_t i
        BP_Link.forget(self)
        for i in range(self.block.last - self.block.step):
            self.block.step[i] = self.first_step

    cdef void learn(self, const Update* update) noexcept nogil:
        update.kernels.rprop(self.block, update.share, self.least_step, self.most_step)


def connect(source, target, weights=None, **settings):
    """Join nodes with the kind of link that suits the target.

    Parameters
    ----------
    source, target, weights
        These are as for `Base_Link`.
    **settings
        Any keyword arguments of the link that is made.

    Returns
    -------
    Base_Link
        An `Rprop_Link` for an RPROP node, a `BP_Link` for any other node that learns, and otherwise
        a frozen `Base_Link`.
    """
    if isinstance(target, (Rprop_Output_Node, Rprop_Middle_Node)):
        return Rprop_Link(source, target, weights, **settings)
    kind = BP_Link if isinstance(target, BP_Output_Node) else Base_Link
    return kind(source, target, weights, **settings)

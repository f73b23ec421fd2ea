"""Links that learn by Adam, and by Muon."""
cimport numpy as cnp
from libc.math cimport sqrt
from libc.string cimport memset

from ialcore.core.common cimport Block
from ialcore.core.links cimport BP_Link, Epoch_BP_Link, Update, check_setting
from ialcore.core.nodes cimport Base_Node
from ialcore.core.table cimport aligned_zeros

cnp.import_array()

MAX_MUON_UNITS = 4096


cdef class Adam_Link(Epoch_BP_Link):
    """A link that learns by Adam with decoupled weight decay, which suits small batches.

    It follows the gradient that is summed over each batch.

    Parameters
    ----------
    source, target, weights, rate, l2, rate_schedule
        These are as for `BP_Link`.
    decay : float
        The weight decay. Each update shrinks the weights by this share, times the rate.
    l1 : float
        A pull of the weights towards zero, in units of the drift that noise alone would give them.
    averaged : float
        At least 0 and under 1. If it is above 0, early stopping judges and keeps a running mean of
        the weights, over about this share of the updates so far. That mean is as calm as the
        weights are at the end of a training. A pool cannot be averaged.
    momentum, square_momentum : float
        Adam's β1 and β2: how much of the running means of the gradient and of its square each
        update keeps. Both are at least 0 and under 1.
    """

    def __init__(
        self, source, target, weights=None, *, rate=0.01, decay=0.0, l1=0.0, l2=0.0, averaged=0.0,
        momentum=0.85, square_momentum=0.97, rate_schedule=None,
    ):
        check_setting("square_momentum", square_momentum, 1)
        check_setting("decay", decay)
        check_setting("l1", l1)
        check_setting("averaged", averaged, 1)
        if averaged and isinstance(target, Base_Node) and target.candidates > 1:
            raise ValueError("the weights of a pool of candidates cannot be averaged")
        BP_Link.__init__(
            self, source, target, weights, rate=rate, momentum=momentum, l2=l2,
            rate_schedule=rate_schedule,
        )
        self.decay, self.l1, self.square_momentum = decay, l1, square_momentum
        if averaged:
            self.mean = aligned_zeros(1, self.block.rows, self.block.stride)
            self.averaged = averaged

    cdef dict settings(self):
        return {
            **BP_Link.settings(self), "decay": self.decay, "l1": self.l1,
            "averaged": self.averaged, "square_momentum": self.square_momentum,
        }

    cdef list memory(self):
        return BP_Link.memory(self) + ([self.mean] if self.averaged else [])

    cdef void forget(self) noexcept nogil:
        BP_Link.forget(self)
        if self.averaged:
            memset(self.mean.data, 0, (self.block.g - self.block.w) * sizeof(float))

    cdef void swap_average(self) noexcept nogil:
        cdef Py_ssize_t i
        cdef float* mean
        if self.averaged and self.clock.updates:
            mean = <float*>self.mean.data
            for i in range(self.block.g - self.block.w):
                mean[i], self.block.w[i] = self.block.w[i], mean[i]

    cdef void learn(self, const Update* update) noexcept nogil:
        cdef float rate = self.rate_now(update)
        cdef float share
        cdef float* mean
        self.clock.mean_left *= self._momentum
        self.clock.square_left *= self.square_momentum
        self.move_weights(update, rate, min(self.most_pull(), self.l1 * sqrt(update.share)))
        self.clock.updates += 1
        if self.averaged:
            mean = <float*>self.mean.data
            share = min(1, 1 / (self.averaged * self.clock.updates))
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
            block, update.share,
            rate * sqrt(1 - self.clock.square_left) / (1 - self.clock.mean_left),
            rate * self.decay, rate * pull, self._momentum, self.square_momentum,
        )


cdef class Muon_Link(Adam_Link):
    """A link that learns by Muon, which suits links into layers of hidden units.

    It is like `Adam_Link`, but each step is the momentum with its singular values brought near 1.
    So the rate bounds how far a step moves any unit's net input, and rare directions learn as fast
    as common ones.

    Parameters
    ----------
    source, weights, rate
        These are as for `BP_Link`.
    target : BP_Middle_Node or BP_Output_Node
        A node of at most 4,096 units. It cannot be a pool or a `Curve_Node`.
    **settings
        Any further keyword arguments of `Adam_Link`.
    """

    def __init__(self, source, target, weights=None, *, rate=0.03, **settings):
        if isinstance(target, Base_Node) and (
            target.candidates > 1 or target.width > MAX_MUON_UNITS
            or (<Base_Node>target).own_floats(False)
        ):
            raise ValueError(
                f"a Muon_Link leads to one candidate of at most {MAX_MUON_UNITS:,} weighted sums; "
                "use an Adam_Link for a pool, a wider node or a Curve_Node"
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
            rate * pull * entry, self._momentum,
        )

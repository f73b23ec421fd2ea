"""Learning-rate schedules."""
cimport cython
from libc.math cimport INFINITY, M_PI, cos, pow

SHAPES = ("constant", "linear", "cosine", "exponential")
cdef double FIRST_SHARE = 0.02  # of a warm-up


@cython.final
cdef class RateSchedule:
    """The course of a link's learning rate over the epochs that the link has learned for.

    Calling a schedule with a number of epochs returns the share of the rate that applies then. Each
    `Trainer.step` counts as one epoch.

    Parameters
    ----------
    shape : str
        With "constant", the share stays at 1. With "linear", "cosine" or "exponential", it falls
        from 1 to `floor`, and stays there.
    epochs : float, optional
        The number of epochs that the fall takes. Every shape but "constant" needs it.
    warm_up : float
        For this many epochs at the start, the share is held under a line that rises from 0.02 to 1.
        It must be less than `epochs`.
    floor : float
        The final share, from 0 to 1. The shape "exponential" needs one above 0. With a floor of 0,
        a link cannot train beyond `epochs`.
    """

    def __cinit__(self, shape="constant", epochs=None, *, double warm_up=0, double floor=0):
        if shape not in SHAPES:
            raise ValueError(f"unknown rate schedule {shape!r}; choose from {', '.join(SHAPES)}")
        self.kind = <Shape><int>SHAPES.index(shape)
        if self.kind == CONSTANT and (epochs is not None or floor):
            raise ValueError("a constant rate does not fall, so it takes no epochs and no floor")
        if self.kind != CONSTANT and (epochs is None or not 0 < epochs < INFINITY):
            raise ValueError(f"a {shape} schedule needs the epochs that it falls for, got {epochs}")
        self.epochs = INFINITY if epochs is None else epochs
        if not 0 <= warm_up < self.epochs:
            raise ValueError(f"warm_up must be at least 0 and under {self.epochs}, got {warm_up}")
        if not 0 <= floor <= 1:
            raise ValueError(f"floor is a share of the rate, from 0 to 1, not {floor}")
        if self.kind == EXPONENTIAL and floor == 0:
            raise ValueError("an exponential schedule needs a floor above 0 to fall to")
        self.warm_up, self.floor = warm_up, floor

    @property
    def shape(self):
        return SHAPES[self.kind]

    def __call__(self, double epoch):
        """The share after so many epochs."""
        return self.share(epoch)

    cdef double share(self, double epoch) noexcept nogil:
        cdef float progress = min(1, epoch / self.epochs)
        cdef float left = 1 - progress
        cdef double share = 1
        if self.kind == LINEAR:
            share = self.floor + (1 - self.floor) * left
        elif self.kind == COSINE:
            share = self.floor + (1 - self.floor) * (1 + cos(M_PI * progress)) / 2
        elif self.kind == EXPONENTIAL:
            share = pow(self.floor, progress)
        if self.kind != CONSTANT:
            epoch = progress * self.epochs  # time stands still at the end
        return min(share, FIRST_SHARE + epoch / self.warm_up) if self.warm_up else share

    def __reduce__(self):
        epochs = None if self.kind == CONSTANT else self.epochs
        return rebuilt, (self.shape, epochs, self.warm_up, self.floor)

    def __eq__(self, other):
        return isinstance(other, RateSchedule) and self.__reduce__() == other.__reduce__()

    def __hash__(self):
        return hash(self.__reduce__())

    def __repr__(self):
        fall = "" if self.kind == CONSTANT else f", {self.epochs:g}, floor={self.floor:g}"
        return f"RateSchedule({self.shape!r}{fall}, warm_up={self.warm_up:g})"


def rebuilt(shape, epochs, warm_up, floor):
    return RateSchedule(shape, epochs, warm_up=warm_up, floor=floor)

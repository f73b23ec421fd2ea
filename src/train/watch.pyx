"""Stopping a loop that runs without the GIL: by Ctrl-C, from another thread, or at a deadline."""
cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.time cimport perf_counter
from libc.math cimport INFINITY

from ialcore.core.common cimport flush_subnormals, restore_mode

cdef double SECONDS_BETWEEN_SIGNALS = 0.1  # taking the GIL may mean waiting for it


class Cancelled(Exception):
    """Raised by work whose `Watch` was cancelled, or whose deadline has passed."""


@cython.final
cdef class Watch:
    """A means to end long work early, at a deadline or from another thread.

    Work that was given the watch looks at it about every millisecond, and ends by raising
    `Cancelled`.

    Parameters
    ----------
    seconds : float, optional
        The time from now until the deadline. By default there is none.
    curves : list, optional
        A list to which each training with early stopping appends a record. The record has the
        trainer's `seed`, the `best_epoch`, and a matrix `losses` with the training and the
        validation loss before the first epoch and after each. Of a pool, the winner is recorded.

    Attributes
    ----------
    cancelled : bool
        Whether `cancel` has been called.
    """

    def __cinit__(self, seconds=None, *, list curves=None):
        self.curves = curves
        self.deadline = INFINITY if seconds is None else perf_counter() + seconds

    def cancel(self):
        """End all work that was given this watch. Any thread may call it."""
        self.cancelled = True


cdef void begin(Poller* poller) noexcept nogil:
    """Subnormal numbers are slow, so they count as zero until `end`."""
    poller.work = WORK_BETWEEN_LOOKS
    poller.next_signals = 0
    poller.callers_mode = flush_subnormals()


cdef void end(Poller* poller) noexcept nogil:
    restore_mode(poller.callers_mode)


cdef int look(Poller* poller, Watch watch) except -1 nogil:
    poller.work = 0
    cdef double now = perf_counter()
    if watch is not None and (watch.cancelled or now > watch.deadline):
        with gil:
            raise Cancelled("cancelled" if watch.cancelled else "the deadline has passed")
    if now > poller.next_signals:
        if poller.next_signals:
            restore_mode(poller.callers_mode)  # handlers are the caller's code
            with gil:
                PyErr_CheckSignals()
            flush_subnormals()
        poller.next_signals = now + SECONDS_BETWEEN_SIGNALS
    return 0

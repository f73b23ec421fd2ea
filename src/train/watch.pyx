"""Stopping a loop that runs without the GIL: by Ctrl-C, from another thread, or at a deadline."""
cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.time cimport perf_counter
from libc.math cimport INFINITY

from ialcore.core.common cimport flush_subnormals, restore_mode

cdef double SECONDS_BETWEEN_SIGNALS = 0.1  # taking the GIL may mean waiting for it


class Cancelled(Exception):
    """The work's Watch was cancelled, or its time ran out."""


@cython.final
cdef class Watch:
    """Ends the work that was given it, on `cancel()` or `seconds` from now, with Cancelled.

    To a list of `curves`, each training with early stopping adds its TrainingCurve.
    """

    def __cinit__(self, seconds=None, *, list curves=None):
        self.curves = curves
        self.deadline = INFINITY if seconds is None else perf_counter() + seconds

    def cancel(self):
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

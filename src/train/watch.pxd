cdef enum:
    WORK_BETWEEN_LOOKS = 20_000_000  # weights times rows: about a millisecond


cdef class Watch:
    cdef readonly bint cancelled
    cdef double deadline
    cdef readonly list curves


cdef struct Poller:
    # One call's timer for looking at a Watch and at signals.
    double work, next_signals
    unsigned callers_mode


cdef void begin(Poller* poller) noexcept nogil
cdef int look(Poller* poller, Watch watch) except -1 nogil
cdef void end(Poller* poller) noexcept nogil


cdef inline int poll(Poller* poller, Watch watch, double work) except -1 nogil:
    poller.work += work
    return 0 if poller.work < WORK_BETWEEN_LOOKS else look(poller, watch)

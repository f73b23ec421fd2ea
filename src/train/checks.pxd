from ialcore.core.network cimport Network
from ialcore.core.table cimport Rows, Table
from ialcore.core.workspace cimport Workspace


cdef bint check_wiring(Network network) except -1
cdef int check_start(Network network) except -1 with gil
cdef int check_targets(
    Workspace space, Table targets, Rows rows, const Py_ssize_t* positions,
) except -1 nogil

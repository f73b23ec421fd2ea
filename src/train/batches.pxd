from ialcore.core.network cimport Network
from ialcore.core.passes cimport Passes
from ialcore.core.watch cimport Watch


cdef Passes passes_for(Network network, Watch watch)

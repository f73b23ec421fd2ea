# Keyed randomness (SplitMix64): a draw depends on its key, never on the order of execution.
from libc.stdint cimport uint64_t


cdef inline uint64_t derive(uint64_t key, uint64_t part) noexcept nogil:
    cdef uint64_t z = key + (part + 1) * 0x9E3779B97F4A7C15ULL
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline float symmetric(uint64_t key) noexcept nogil:
    # Uniform within -1 and 1.
    return (<int>(key >> 40) + 0.5) / 8388608.0 - 1


cdef inline void shuffle(Py_ssize_t* items, Py_ssize_t n, uint64_t key) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(1, n):
        j = derive(key, i) % <size_t>(i + 1)
        items[i], items[j] = items[j], items[i]


cdef inline uint64_t key_of(seed) except? 0:
    # From a whole number, or a tuple of them.
    cdef uint64_t key = 0
    for part in seed if isinstance(seed, tuple) else (seed,):
        key = derive(key, int(part) & 0xFFFFFFFFFFFFFFFF)
    return key

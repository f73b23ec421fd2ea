# Codes: how a tile's worth of a column's numbers becomes an input. Part of columns.pyx.

cdef enum Kind:
    NUMBER, MISSING, EQUALS, BOUNDED, WAVE, LOOKUP

CODE = np.dtype([
    ("column", np.int32), ("kind", np.int32), ("offset", np.float64), ("scale", np.float64),
    ("fill", np.float64), ("gain", np.float64), ("shift", np.float64), ("clip", np.float64),
])
KINDS = {
    "number": NUMBER, "missing": MISSING, "equals": EQUALS, "bounded": BOUNDED, "wave": WAVE,
    "lookup": LOOKUP,
}

cdef struct Code:
    # NUMBER gives (x - offset) * scale, with `fill` for NaN. If `gain` is set, that z becomes
    # asinh(z) * gain + shift; if `clip` is set, the result is softly clipped to it.
    # MISSING gives scale where x is NaN. EQUALS gives scale where x is `offset`, and else `fill`.
    # BOUNDED is NUMBER, but held within ±clip. WAVE gives the sine of (x - offset) * scale turns.
    # LOOKUP reads a table: slot `shift` for NaN, the next for -1, then those of `fill` levels.
    int32_t column, kind
    double offset, scale, fill, gain, shift, clip

cdef struct Lookups:
    const float* values   # [tables][slots]
    Py_ssize_t slots
    const uint8_t* table  # [rows] the one that each row reads, or NULL for the first

cdef double ROUNDER = 6755399441055744.0  # 1.5 * 2^52: a sum with it is a whole number
cdef double LARGEST = 1e12  # encoded values stop here, so that sums stay finite in float32


cdef inline bint encode(float* out, const double* x, const Code* code, int n) noexcept nogil:
    """Whether all values were finite or NaN."""
    cdef double z, offset = code.offset, scale = code.scale, fill = code.fill, most = LARGEST
    cdef double infinite = 0
    cdef int i, unusual = 0
    if code.kind == MISSING:
        for i in range(n):
            out[i] = scale if x[i] != x[i] else 0
    elif code.kind == EQUALS:
        for i in range(n):
            out[i] = scale if x[i] == offset else fill
    elif code.kind == WAVE:
        for i in range(n):
            z = (x[i] - offset) * scale
            out[i] = z - ((z + ROUNDER) - ROUNDER) if fabs(z) < LARGEST else 0
    else:
        for i in range(n):  # without a branch, so that the compiler makes vector code
            out[i] = (x[i] - offset) * scale
            unusual |= not fabsf(out[i]) < <float>LARGEST
        for i in range(n if unusual else 0):
            z = (x[i] - offset) * scale
            if not -most <= z <= most:
                infinite += x[i] == INFINITY or x[i] == -INFINITY
                z = most if z > 0 else -most if z < 0 else fill
            out[i] = z
        for i in range(n if code.kind == BOUNDED else 0):
            out[i] = max(-<float>code.clip, min(<float>code.clip, out[i]))
    return infinite == 0


cdef inline void shape(float* out, const Code* code, const Kernels* kernels, int n) noexcept nogil:
    if code.kind == WAVE:
        kernels.wave(out, n)
    if code.gain != 0:
        kernels.bend(out, code.gain, code.shift, n)
    if code.clip > 0 and code.kind != BOUNDED:
        kernels.soft_clip(out, code.clip, n)


cdef inline void look_up(
    float* out, const double* x, const Code* code, const Lookups* lookups, const Py_ssize_t* rows,
    int n,
) noexcept nogil:
    cdef const float* slots = lookups.values + <Py_ssize_t>code.shift
    cdef Py_ssize_t i, slot
    for i in range(n):
        slot = <Py_ssize_t>x[i] + 2 if 0 <= x[i] < code.fill else x[i] == x[i]
        if lookups.table != NULL:
            slot += lookups.table[rows[i]] * lookups.slots
        out[i] = slots[slot]

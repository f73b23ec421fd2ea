# Weighted sums, forward and back. Part of kernels.pyx.

cdef inline void sum_block(
    vec* out, const Sum* s, const vec* base, Py_ssize_t candidate, Py_ssize_t unit, Py_ssize_t at,
    bint transposed, int units, int depth,
) noexcept nogil:
    cdef vec[6][8] sums
    cdef const vec* x
    cdef const float* w
    cdef const Term* term
    cdef Py_ssize_t t, i, u, v, step
    for u in range(units):
        for v in range(depth):
            sums[u][v] = splat(0)
    if base != NULL:
        base = <const vec*>opaque(<const float*>(base + unit * COLUMN + at))
        for u in range(units):
            for v in range(depth):
                sums[u][v] = base[u * COLUMN + v]
    for t in range(s.count):
        term = &s.terms[t]
        step = term.unit_step if transposed else 1
        x = <const vec*>opaque(term.x[candidate * term.x_step] + at * LANES)
        w = opaque(term.w + candidate * term.w_step + unit * step)
        for i in range(units * depth):  # the fewer operands stay in registers
            u = i // depth if depth <= DEPTH else i % units
            v = i % depth if depth <= DEPTH else i // units
            sums[u][v] = x[v] * splat(w[u * step]) + sums[u][v]
    out = <vec*>opaque(<float*>(out + (candidate * s.units + unit) * COLUMN + at))
    for u in range(units):
        for v in range(depth):
            out[u * COLUMN + v] = sums[u][v]


cdef inline void sum_candidate(
    vec* out, const Sum* s, const vec* base, Py_ssize_t candidate, Py_ssize_t unit,
    Py_ssize_t vectors, bint transposed, int units,
) noexcept nogil:
    """Whole blocks, even past the last row: the tile has room, and nothing reads the surplus."""
    cdef Py_ssize_t at = 0
    while units <= 3 and at + 2 * DEPTH - 2 < vectors:  # few units leave registers for more rows
        sum_block(out, s, base, candidate, unit, at, transposed, units, 2 * DEPTH)
        at += 2 * DEPTH
    while at + DEPTH - 2 < vectors:
        sum_block(out, s, base, candidate, unit, at, transposed, units, DEPTH)
        at += DEPTH
    if at < vectors:
        sum_block(out, s, base, candidate, unit, at, transposed, units, 2)


cdef inline void sum_units(
    vec* out, const Sum* s, const vec* base, Py_ssize_t unit, Py_ssize_t vectors,
    bint transposed, int units,
) noexcept nogil:
    cdef Py_ssize_t candidate
    if s.candidates == 1:  # spares the innermost loop the steps between candidates
        sum_candidate(out, s, base, 0, unit, vectors, transposed, units)
    else:
        for candidate in range(s.candidates):
            sum_candidate(out, s, base, candidate, unit, vectors, transposed, units)


cdef inline void sum_all(
    vec* out, const Sum* s, const vec* base, Py_ssize_t vectors, bint transposed,
) noexcept nogil:
    cdef int blocks, size, unit = 0
    for blocks in range((s.units + 5) // 6, 0, -1):
        size = (s.units - unit + blocks - 1) // blocks  # even sizes: no slow sliver at the end
        if size == 6:
            sum_units(out, s, base, unit, vectors, transposed, 6)
        elif size == 5:
            sum_units(out, s, base, unit, vectors, transposed, 5)
        elif size == 4:
            sum_units(out, s, base, unit, vectors, transposed, 4)
        elif size == 3:
            sum_units(out, s, base, unit, vectors, transposed, 3)
        elif size == 2:
            sum_units(out, s, base, unit, vectors, transposed, 2)
        else:
            sum_units(out, s, base, unit, vectors, transposed, 1)
        unit += size


cdef inline void sum_few(
    vec* out, const Sum* s, const vec* base, bint transposed, int count, int units,
) noexcept nogil:
    """A whole tile. In a copy of known length, the terms need not be read for each candidate."""
    cdef Term[4] terms
    cdef Sum own = Sum(&terms[0], count, units or s.units, s.candidates)
    cdef int t
    for t in range(count):
        terms[t] = s.terms[t]
    if units:  # straight there, past what the other sizes would set up
        sum_units(out, &own, base, 0, COLUMN, transposed, units)
    else:
        sum_all(out, &own, base, COLUMN, transposed)


cdef inline void sum_any(
    vec* out, const Sum* s, const vec* base, int rows, bint transposed,
) noexcept nogil:
    """A pool's sums have few terms, whose bookkeeping would take longer than they do."""
    cdef int count = s.count if rows == TILE else 0
    if count == 2 and s.units == 1:
        sum_few(out, s, base, transposed, 2, 1)
    elif count == 2 and s.units == 2:
        sum_few(out, s, base, transposed, 2, 2)
    elif count == 2 and s.units == 3:
        sum_few(out, s, base, transposed, 2, 3)
    elif count == 2:
        sum_few(out, s, base, transposed, 2, 0)
    elif transposed and count == 3 and s.units == 1:
        sum_few(out, s, base, transposed, 3, 1)
    elif transposed and count == 4 and s.units == 1:
        sum_few(out, s, base, transposed, 4, 1)
    else:
        sum_all(out, s, base, rows // LANES, transposed)


cdef void sum_forward(float* out, const Sum* s, const float* base, int rows) noexcept nogil:
    """out[candidates][units][TILE] = base[units][TILE], if any, + the terms in their order."""
    sum_any(<vec*>out, s, <const vec*>base, rows, False)


cdef void sum_backward(float* out, const Sum* s, int rows) noexcept nogil:
    """out[candidates][units][TILE] = the deltas downstream, through their weights transposed."""
    sum_any(<vec*>out, s, NULL, rows, True)


cdef inline void sum_row_block(
    vec* out, const Term* terms, int count, bint based, Py_ssize_t at, int depth,
) noexcept nogil:
    cdef vec[4] sums
    cdef Py_ssize_t t, v
    for v in range(depth):
        sums[v] = out[at + v] if based else splat(0)
    for t in range(count):
        for v in range(depth):
            sums[v] = splat(terms[t].x[0][0]) * (<const vec*>terms[t].w)[at + v] + sums[v]
    for v in range(depth):
        out[at + v] = sums[v]


cdef void sum_forward_row(
    float* out, const Term* terms, int count, int units, bint based,
) noexcept nogil:
    """out[units] = itself if `based` + the terms of one row, with the bits of sum_forward."""
    cdef Py_ssize_t at = 0, vectors = (units + LANES - 1) // LANES
    while at + 4 <= vectors:
        sum_row_block(<vec*>out, terms, count, based, at, 4)
        at += 4
    if at + 2 <= vectors:
        sum_row_block(<vec*>out, terms, count, based, at, 2)
        at += 2
    if at < vectors:
        sum_row_block(<vec*>out, terms, count, based, at, 1)

# Weighted sums, forward and back. Part of kernels.pyx.

cdef inline void store_block(
    Activation kind, vec* out, const vec* sums, const vec* values, bint transposed, int units,
    int depth,
) noexcept nogil:
    """From sums[units][8], with what little of the activation is cheaper here than in a pass."""
    cdef Py_ssize_t u, v
    for u in range(units):
        for v in range(depth):
            if transposed:
                out[u * COLUMN + v] = unit_backward(kind, sums[u * 8 + v], values[u * COLUMN + v])
            else:
                out[u * COLUMN + v] = unit_forward(kind, sums[u * 8 + v])


cdef inline void sum_block(
    vec* out, const Sum* s, const vec* base, Py_ssize_t candidate, Py_ssize_t unit, Py_ssize_t at,
    bint transposed, int units, int depth,
) noexcept nogil:
    cdef vec[6][8] sums
    cdef const vec* x
    cdef const float* w
    cdef const Term* term
    cdef Py_ssize_t t, u, v, step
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
        if units * depth + depth < 8 * DEPTH:
            for u in range(units):
                for v in range(depth):
                    sums[u][v] = x[v] * splat(w[u * step]) + sums[u][v]
        else:  # there are no registers left to hold all of x
            for v in range(depth):
                for u in range(units):
                    sums[u][v] = x[v] * splat(w[u * step]) + sums[u][v]
    at += (candidate * s.units + unit) * COLUMN
    out = <vec*>opaque(<float*>(out + at))
    x = <const vec*>opaque(s.values + at * LANES) if transposed else NULL
    if transposed and s.kind == LOGISTIC:
        store_block(LOGISTIC, out, &sums[0][0], x, True, units, depth)
    elif transposed and s.kind == TANH:
        store_block(TANH, out, &sums[0][0], x, True, units, depth)
    elif s.kind == RELU:
        store_block(RELU, out, &sums[0][0], x, transposed, units, depth)
    else:
        store_block(LINEAR, out, &sums[0][0], x, False, units, depth)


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
    cdef Py_ssize_t left, unit = 0
    while unit < s.units:
        left = s.units - unit
        if left >= 6 and left != 7 and left != 8:  # blocks of 1 or 2 would wait on latency
            sum_units(out, s, base, unit, vectors, transposed, 6)
            unit += 6
        elif left >= 4 and left != 5:
            sum_units(out, s, base, unit, vectors, transposed, 4)
            unit += 4
        elif left >= 3:
            sum_units(out, s, base, unit, vectors, transposed, 3)
            unit += 3
        elif left == 2:
            sum_units(out, s, base, unit, vectors, transposed, 2)
            unit += 2
        else:
            sum_units(out, s, base, unit, vectors, transposed, 1)
            unit += 1


cdef inline void sum_in_runs(
    vec* out, const Sum* s, const vec* base, Py_ssize_t vectors, bint transposed,
) noexcept nogil:
    """Many units read each column, so they take a run of columns at a time, which stays in L1."""
    cdef Sum run = Sum(s.terms, s.count, s.units, s.candidates, LINEAR, s.values)
    cdef int runs, left = s.count
    cdef bint is_large = s.candidates == 1 and s.units > 6 and s.count * vectors > 2 * RUN * COLUMN
    for runs in range((s.count + RUN - 1) // RUN if is_large else 1, 0, -1):
        run.count, run.kind = left, s.kind
        if runs > 1:
            run.count, run.kind = left // runs, LINEAR
        sum_all(out, &run, base, vectors, transposed)
        run.terms, left, base = run.terms + run.count, left - run.count, out


cdef inline void sum_any(
    vec* out, const Sum* s, const vec* base, int rows, bint transposed,
) noexcept nogil:
    """A pool's sums have two or three terms, whose bookkeeping would take longer than they do."""
    cdef Term[3] few
    cdef Sum own = Sum(s.terms, s.count, s.units, s.candidates, s.kind, s.values)
    if s.count == 2 and rows == TILE:
        few[0], few[1] = s.terms[0], s.terms[1]
        own.terms, own.count = few, 2
        if own.units == 1:  # straight there, past what the other sizes would set up
            sum_units(out, &own, base, 0, COLUMN, transposed, 1)
        elif own.units == 2:
            sum_units(out, &own, base, 0, COLUMN, transposed, 2)
        else:
            sum_all(out, &own, base, COLUMN, transposed)
    elif transposed and s.count == 3 and s.units == 1 and rows == TILE:
        few[0], few[1], few[2] = s.terms[0], s.terms[1], s.terms[2]
        own.terms, own.count = few, 3
        sum_units(out, &own, base, 0, COLUMN, True, 1)
    else:
        sum_in_runs(out, s, base, rows // LANES, transposed)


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

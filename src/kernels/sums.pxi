# Weighted sums and their gradients. Part of kernels.pyx.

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
        for u in range(units):
            for v in range(depth):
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
    while units <= 3 and at + DEPTH < vectors:  # few units leave registers for more rows
        sum_block(out, s, base, candidate, unit, at, transposed, units, 2 * DEPTH)
        at += 2 * DEPTH
    while at < vectors:
        sum_block(out, s, base, candidate, unit, at, transposed, units, DEPTH)
        at += DEPTH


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


cdef inline void sum_any(
    vec* out, const Sum* s, const vec* base, int rows, bint transposed,
) noexcept nogil:
    """A pool's sums mostly have two terms, whose bookkeeping would take longer than they do."""
    cdef Term[2] pair
    cdef Sum own = Sum(s.terms, s.count, s.units, s.candidates)
    if s.count == 2 and rows == TILE:
        pair[0], pair[1] = s.terms[0], s.terms[1]
        own.terms, own.count = pair, 2
        if own.units == 1:  # straight there, past what the other sizes would set up
            sum_units(out, &own, base, 0, COLUMN, transposed, 1)
        elif own.units == 2:
            sum_units(out, &own, base, 0, COLUMN, transposed, 2)
        else:
            sum_all(out, &own, base, COLUMN, transposed)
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


cdef inline void by_rows_block(
    vec* partial, const Sum* s, const vec* deltas, Py_ssize_t first, Py_ssize_t unit,
    Py_ssize_t vectors, int terms, int units,
) noexcept nogil:
    cdef vec[4][4] sums
    cdef (const vec*)[4] x
    cdef const vec* delta
    cdef vec* cell
    cdef Py_ssize_t candidate, t, u, v
    for candidate in range(s.candidates):
        delta = <const vec*>opaque(<const float*>(deltas + (candidate * s.units + unit) * COLUMN))
        cell = partial + (candidate * s.count + first) * s.units + unit
        for t in range(terms):
            x[t] = <const vec*>s.terms[first + t].x[candidate * s.terms[first + t].x_step]
            for u in range(units):
                sums[t][u] = cell[t * s.units + u]
        for v in range(vectors):
            for t in range(terms):
                for u in range(units):
                    sums[t][u] = x[t][v] * delta[u * COLUMN + v] + sums[t][u]
        for t in range(terms):
            for u in range(units):
                cell[t * s.units + u] = sums[t][u]


cdef inline void by_rows_terms(
    vec* partial, const Sum* s, const vec* deltas, Py_ssize_t first, Py_ssize_t vectors, int terms,
) noexcept nogil:
    cdef Py_ssize_t unit = 0
    while s.units - unit >= 4 and s.units - unit != 5:
        by_rows_block(partial, s, deltas, first, unit, vectors, terms, 4)
        unit += 4
    if s.units - unit >= 3:
        by_rows_block(partial, s, deltas, first, unit, vectors, terms, 3)
        unit += 3
    if s.units - unit == 2:
        by_rows_block(partial, s, deltas, first, unit, vectors, terms, 2)
    elif s.units - unit == 1:
        by_rows_block(partial, s, deltas, first, unit, vectors, terms, 1)


cdef inline void by_rows_all(
    vec* partial, const Sum* s, const vec* deltas, Py_ssize_t vectors,
) noexcept nogil:
    cdef Py_ssize_t left, first = 0
    while first < s.count:
        left = s.count - first
        if DEPTH == 4 and left >= 4 and left != 5:
            by_rows_terms(partial, s, deltas, first, vectors, 4)
            first += 4
        elif left >= 3:
            by_rows_terms(partial, s, deltas, first, vectors, 3)
            first += 3
        elif left == 2:
            by_rows_terms(partial, s, deltas, first, vectors, 2)
            first += 2
        else:
            by_rows_terms(partial, s, deltas, first, vectors, 1)
            first += 1


cdef void gradient_by_rows(
    float* partial, const Sum* s, const float* deltas, int rows,
) noexcept nogil:
    """partial[candidates][terms][units][LANES] += x * delta. For narrow nodes; see fold."""
    cdef Sum own = Sum(s.terms, s.count, s.units, s.candidates)
    cdef Term[2] pair
    if rows == TILE and s.count == 2:  # as in sum_any
        pair[0], pair[1] = s.terms[0], s.terms[1]
        own.terms, own.count = pair, 2
        if own.units == 1:
            by_rows_block(<vec*>partial, &own, <const vec*>deltas, 0, 0, COLUMN, 2, 1)
        elif own.units == 2:
            by_rows_block(<vec*>partial, &own, <const vec*>deltas, 0, 0, COLUMN, 2, 2)
        else:
            by_rows_terms(<vec*>partial, &own, <const vec*>deltas, 0, COLUMN, 2)
    elif rows == TILE:  # a known length is unrolled, so one candidate's sums overlap the next's
        by_rows_all(<vec*>partial, &own, <const vec*>deltas, COLUMN)
    else:
        by_rows_all(<vec*>partial, &own, <const vec*>deltas, rows // LANES)


cdef inline vec pair_sums(vec a, vec b) noexcept nogil:
    return evens(a, b) + odds(a, b)


cdef inline float lane_sum(vec a) noexcept nogil:
    cdef int _, halvings = 2 + LANES // 8
    for _ in range(halvings):
        a = pair_sums(a, a)
    return first_lane(a)


cdef void fold(float* partial, const Sum* s) noexcept nogil:
    """Add the lanes of gradient_by_rows' sums into the terms' gradients, and clear them."""
    cdef vec* cells = <vec*>partial
    cdef vec[LANES] tree
    cdef Py_ssize_t block, i, level, candidate, t, u
    cdef Py_ssize_t blocks = (<Py_ssize_t>s.candidates * s.count * s.units + LANES - 1) // LANES
    cdef const float* total = partial
    cdef float* g
    for block in range(blocks):
        for i in range(LANES):
            tree[i] = cells[block * LANES + i]
            cells[block * LANES + i] = splat(0)
        for level in range(2 + LANES // 8):
            for i in range(LANES >> (level + 1)):
                tree[i] = pair_sums(tree[2 * i], tree[2 * i + 1])
        cells[block] = tree[0]
    for candidate in range(s.candidates):
        for t in range(s.count):
            g = s.terms[t].g + candidate * s.terms[t].w_step
            for u in range(s.units):
                g[u] += total[u]
            total += s.units
    for block in range(blocks):
        cells[block] = splat(0)


cdef inline void transpose(vec* out, Py_ssize_t out_step, const vec* columns) noexcept nogil:
    """One square of LANES columns and LANES rows."""
    cdef vec[LANES] old, new
    cdef int i, _
    for i in range(LANES):
        old[i] = columns[i * COLUMN]
    for _ in range(2 + LANES // 8):
        for i in range(LANES // 2):
            new[i] = evens(old[2 * i], old[2 * i + 1])
            new[i + LANES // 2] = odds(old[2 * i], old[2 * i + 1])
        for i in range(LANES):
            old[i] = new[i]
    for i in range(LANES):
        out[i * out_step] = old[i]


cdef inline void by_units_block(
    const Term* terms, const vec* deltas, Py_ssize_t at, int rows, Span* ahead,
    int count, int depth,
) noexcept nogil:
    cdef vec[8][4] sums
    cdef (const float*)[8] x
    cdef Py_ssize_t t, v, row
    cdef const char* line = ahead.start
    for t in range(count):
        x[t] = terms[t].x[0]
        for v in range(depth):
            sums[t][v] = splat(0)
    for row in range(rows):
        prefetch(line + row * 32, 0, 2)
        for t in range(count):
            for v in range(depth):
                sums[t][v] = splat(x[t][row]) * deltas[row * depth + v] + sums[t][v]
    if ahead.size > rows * 32:
        ahead.size -= rows * 32
        ahead.start += rows * 32
    for t in range(count):
        for v in range(depth):
            (<vec*>terms[t].g)[at + v] += sums[t][v]


cdef inline void by_units_terms(
    const Sum* s, const vec* deltas, vec* scratch, Py_ssize_t at, int rows, Span* ahead, int depth,
) noexcept nogil:
    cdef Py_ssize_t v, square, blocks, count, first = 0
    cdef Py_ssize_t most = 8 if depth * 8 <= DEPTH * 6 else 6
    for v in range(depth):
        for square in range(rows // LANES):
            transpose(scratch + square * LANES * depth + v, depth,
                      deltas + (at + v) * LANES * COLUMN + square)
    for blocks in range((s.count + most - 1) // most, 0, -1):
        count = (s.count - first + blocks - 1) // blocks  # even sizes: no slow sliver at the end
        if most == 8 and count == 8:
            by_units_block(s.terms + first, scratch, at, rows, ahead, 8, depth)
        elif most == 8 and count == 7:
            by_units_block(s.terms + first, scratch, at, rows, ahead, 7, depth)
        elif count == 6:
            by_units_block(s.terms + first, scratch, at, rows, ahead, 6, depth)
        elif count == 5:
            by_units_block(s.terms + first, scratch, at, rows, ahead, 5, depth)
        elif count == 4:
            by_units_block(s.terms + first, scratch, at, rows, ahead, 4, depth)
        else:
            for v in range(count):
                by_units_block(s.terms + first + v, scratch, at, rows, ahead, 1, depth)
        first += count


cdef void gradient_by_units(
    const Sum* s, const float* deltas, float* scratch, int rows, Span ahead,
) noexcept nogil:
    """g[term][units] += x * delta, for one wide candidate; scratch is [TILE][4 * PAD].

    Meanwhile it fetches `ahead`, the next tile, for which nothing else would leave time.
    """
    cdef Py_ssize_t at = 0, vectors = (s.units + LANES - 1) // LANES
    while at + DEPTH <= vectors:
        by_units_terms(s, <const vec*>deltas, <vec*>scratch, at, rows, &ahead, DEPTH)
        at += DEPTH
    if DEPTH > 2 and at + 2 <= vectors:
        by_units_terms(s, <const vec*>deltas, <vec*>scratch, at, rows, &ahead, 2)
        at += 2
    if at < vectors:
        by_units_terms(s, <const vec*>deltas, <vec*>scratch, at, rows, &ahead, 1)

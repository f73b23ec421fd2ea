# The gradients of weighted sums. Part of kernels.pyx.

cdef inline void by_rows_block(
    vec* partial, const Sum* s, const vec* deltas, Py_ssize_t first, Py_ssize_t unit,
    Py_ssize_t vectors, int terms, int units,
) noexcept nogil:
    cdef vec[4][4] sums
    cdef (const vec*)[4] x
    cdef const vec* delta
    cdef (vec*)[4] cells
    cdef Py_ssize_t candidate, t, u, v
    for candidate in range(s.candidates):
        delta = <const vec*>opaque(<const float*>(deltas + (candidate * s.units + unit) * COLUMN))
        for t in range(terms):
            x[t] = <const vec*>s.terms[first + t].x[candidate * s.terms[first + t].x_step]
            cells[t] = partial + (candidate * s.count + first + t) * s.units + unit
            if terms * units > 4:  # fewer addresses fit in the registers
                cells[t] = <vec*>opaque(<float*>cells[t])
            for u in range(units):
                sums[t][u] = cells[t][u]
        for v in range(vectors):
            for t in range(terms):
                for u in range(units):
                    sums[t][u] = x[t][v] * delta[u * COLUMN + v] + sums[t][u]
        for t in range(terms):
            for u in range(units):
                cells[t][u] = sums[t][u]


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
    cdef Sum own = Sum(s.terms, s.count, s.units, s.candidates, LINEAR, NULL)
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
    elif s.candidates == 1:
        own.candidates = 1  # as a constant
        by_rows_all(<vec*>partial, &own, <const vec*>deltas, rows // LANES)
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


cdef void fold(float* partial, const Sum* s, int first) noexcept nogil:
    """Add the lanes of gradient_by_rows' sums into the gradients from unit `first`; clear them."""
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
            g = s.terms[t].g + candidate * s.terms[t].w_step + first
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


cdef void by_units_block(
    const Term* terms, const vec* deltas, Py_ssize_t at, int rows, const char* ahead,
    Size* n_terms, Few* n_vectors,
) noexcept nogil:
    cdef vec[11][4] sums
    cdef (const float*)[11] x
    cdef Py_ssize_t t, v, row, count = sizeof(n_terms[0]), depth = sizeof(n_vectors[0])
    for t in range(count):
        x[t] = terms[t].x[0]
        for v in range(depth):
            sums[t][v] = splat(0)
    for row in range(rows):
        prefetch(ahead + row * count * sizeof(float), 0, 2)
        for t in range(count):
            for v in range(depth):
                sums[t][v] = splat(x[t][row]) * deltas[row * depth + v] + sums[t][v]
    for t in range(count):
        for v in range(depth):
            (<vec*>terms[t].g)[at + v] += sums[t][v]


cdef inline void by_units_terms(
    const Sum* s, const vec* deltas, vec* scratch, Py_ssize_t at, int rows, Span* ahead,
    Few* n_vectors,
) noexcept nogil:
    cdef Py_ssize_t v, square, blocks, count, first = 0, depth = sizeof(n_vectors[0])
    # One vector of units takes a load for each product, so it shares the deltas among more terms.
    cdef Py_ssize_t most = 11 if depth == 1 else min(8, DEPTH * 6 // depth)
    cdef const Term* terms
    for v in range(depth):
        for square in range(rows // LANES):
            transpose(scratch + square * LANES * depth + v, depth,
                      deltas + (at + v) * LANES * COLUMN + square)
    for blocks in range((s.count + most - 1) // most, 0, -1):
        count = (s.count - first + blocks - 1) // blocks  # even sizes: no slow sliver at the end
        terms = s.terms + first
        if most >= 11 and count == 11:
            by_units_block(terms, scratch, at, rows, ahead.start, <Of11*>NULL, n_vectors)
        elif most >= 10 and count == 10:
            by_units_block(terms, scratch, at, rows, ahead.start, <Of10*>NULL, n_vectors)
        elif most >= 9 and count == 9:
            by_units_block(terms, scratch, at, rows, ahead.start, <Of9*>NULL, n_vectors)
        elif most >= 8 and count == 8:
            by_units_block(terms, scratch, at, rows, ahead.start, <Of8*>NULL, n_vectors)
        elif most >= 7 and count == 7:
            by_units_block(terms, scratch, at, rows, ahead.start, <Of7*>NULL, n_vectors)
        elif most >= 6 and count == 6:
            by_units_block(terms, scratch, at, rows, ahead.start, <Of6*>NULL, n_vectors)
        elif most >= 5 and count == 5:
            by_units_block(terms, scratch, at, rows, ahead.start, <Of5*>NULL, n_vectors)
        elif most >= 4 and count == 4:
            by_units_block(terms, scratch, at, rows, ahead.start, <Of4*>NULL, n_vectors)
        else:
            for v in range(count):
                by_units_block(terms + v, scratch, at, rows, ahead.start, <Of1*>NULL, n_vectors)
        first += count
        if ahead.size > rows * count * <Py_ssize_t>sizeof(float):
            ahead.size -= rows * count * sizeof(float)
            ahead.start += rows * count * sizeof(float)


cdef void gradient_by_units(
    const Sum* s, const float* deltas, float* scratch, int rows, Span ahead,
) noexcept nogil:
    """g[term][units] += x * delta, for one wide candidate; scratch is [TILE][4 * PAD].

    Meanwhile it fetches `ahead`, the next tile, for which nothing else would leave time.
    """
    cdef Py_ssize_t left, at = 0, vectors = (s.units + LANES - 1) // LANES
    cdef const vec* d = <const vec*>deltas
    while at < vectors:
        left = vectors - at
        if DEPTH == 4 and left >= 4 and left != 5:
            by_units_terms(s, d, <vec*>scratch, at, rows, &ahead, <Of4*>NULL)
            at += 4
        elif DEPTH == 4 and left >= 3:
            by_units_terms(s, d, <vec*>scratch, at, rows, &ahead, <Of3*>NULL)
            at += 3
        elif left >= 2:
            by_units_terms(s, d, <vec*>scratch, at, rows, &ahead, <Of2*>NULL)
            at += 2
        else:
            by_units_terms(s, d, <vec*>scratch, at, rows, &ahead, <Of1*>NULL)
            at += 1

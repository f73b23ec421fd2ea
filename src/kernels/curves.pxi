# Learned curves: piecewise linear functions of one column. Part of kernels.pyx.
# A row's place is the number of the knot below it, plus its share of the way to the next.

cdef inline vec place_of(vec x, const float* tree, int size) noexcept nogil:
    """By bisection. A value beyond the knots takes the place of the nearest."""
    cdef vec knot, low = splat(tree[0]), high = splat(tree[size - 1]), node = splat(1)
    cdef int level = 1  # its first node, and the number of its nodes
    x = vmin(vmax(x, low), high)  # in this order, NaN is dropped
    while level < size:
        if level < 2 * LANES:
            knot = look_up(tree, 2 * LANES, node)
        else:
            knot = look_up(tree + level, level, node - splat(level))
        low, high = if_positive(x - knot, knot, low), if_positive(x - knot, high, knot)
        node += if_positive(x - knot, node + splat(1), node)
        level *= 2
    return node - splat(size) + if_positive(high - low, (x - low) / (high - low), splat(0))


cdef inline void curve_rows(
    vec* out, vec* places, const Curve* curve, const vec* x, int vectors, int size,
) noexcept nogil:
    cdef vec below, share, low, high
    cdef Py_ssize_t u, v
    for v in range(vectors):  # a loop of its own, so that the bisections overlap
        places[v] = place_of(x[v], curve.tree, size)
    for v in range(vectors):
        below = vmin(splat(size - 2), whole(places[v]))
        share = places[v] - below
        for u in range(curve.values):
            low = look_up(curve.w + u * size, size, below)
            high = look_up(curve.w + u * size, size, below + splat(1))
            out[u * COLUMN + v] = (high - low) * share + low


cdef void curve_forward(
    float* values, float* places, Curve curve, const float* column, int rows,
) noexcept nogil:
    """values[curve.values][TILE] and places[TILE], from a column."""
    cdef const vec* x = <const vec*>column
    if curve.size == 32:
        curve_rows(<vec*>values, <vec*>places, &curve, x, rows // LANES, 32)
    elif curve.size == 64:
        curve_rows(<vec*>values, <vec*>places, &curve, x, rows // LANES, 64)
    elif curve.size == 128:
        curve_rows(<vec*>values, <vec*>places, &curve, x, rows // LANES, 128)
    else:
        curve_rows(<vec*>values, <vec*>places, &curve, x, rows // LANES, curve.size)


cdef void curve_backward(
    float* partial, const float* places, const float* deltas, int values, int rows,
) noexcept nogil:
    """partial[knot][2][CURVE_VALUES] += deltas[values][TILE], shared between a knot and the next.

    The eight numbers of a row are brought together, so that the row costs one addition.
    """
    cdef vec[8] old, new
    cdef vec share, delta
    cdef Py_ssize_t u, v, i, _
    for v in range(rows // LANES):
        share = (<const vec*>places)[v] - whole((<const vec*>places)[v])
        for u in range(CURVE_VALUES):
            delta = (<const vec*>deltas)[u * COLUMN + v] if u < values else splat(0)
            old[CURVE_VALUES + u] = delta * share
            old[u] = delta - delta * share
        for _ in range(2 + LANES // 8):
            for i in range(4):
                new[i] = evens(old[2 * i], old[2 * i + 1])
                new[i + 4] = odds(old[2 * i], old[2 * i + 1])
            for i in range(8):
                old[i] = new[i]
        for i in range(LANES):
            add_eight(partial + 8 * <int>places[v * LANES + i], <float*>old + 8 * i)

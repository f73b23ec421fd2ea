# Update rules. Each uses up the gradient and leaves it zero. Part of kernels.pyx.
# `share` is the part of the training rows behind the gradient, and so of the L2 penalty.

cdef inline vec take_gradient(Block* b, Py_ssize_t at, float l2) noexcept nogil:
    cdef vec g = (<vec*>b.w)[at] * splat(l2) + (<vec*>b.g)[at]
    (<vec*>b.g)[at] = splat(0)
    return g


cdef void rprop(Block b, float share, float least, float most) noexcept nogil:
    """`last` holds the sign of the last gradient: a product of gradients could underflow."""
    cdef vec* w = <vec*>b.w
    cdef vec* step = <vec*>b.step
    cdef vec* last = <vec*>b.last
    cdef vec g, sign, agreement, zero = splat(0)
    cdef Py_ssize_t row, i, vectors = b.stride // LANES
    for row in range(b.rows):
        for i in range(row * vectors, (row + 1) * vectors):
            g = take_gradient(&b, i, b.l2[row] * share)
            sign = if_positive(g, splat(1), if_positive(-g, splat(-1), zero))
            agreement = sign * last[i]
            step[i] *= if_positive(
                agreement, splat(1.2), if_positive(-agreement, splat(0.5), splat(1))
            )
            step[i] = vmin(splat(most), vmax(splat(least), step[i]))
            last[i] = if_positive(-agreement, zero, sign)
            w[i] -= last[i] * step[i]


cdef void descend(Block b, float share, float rate, float momentum) noexcept nogil:
    cdef vec* w = <vec*>b.w
    cdef vec* step = <vec*>b.step
    cdef Py_ssize_t row, i, vectors = b.stride // LANES
    for row in range(b.rows):
        for i in range(row * vectors, (row + 1) * vectors):
            step[i] = (
                step[i] * splat(momentum) - take_gradient(&b, i, b.l2[row] * share) * splat(rate)
            )
            w[i] += step[i]


cdef void descend_row(
    const Block* block, const Term* terms, const float* deltas, float share, float rate,
    float momentum,
) noexcept nogil:
    """As descend, straight from one row's inputs and deltas[stride]."""
    cdef Block b = block[0]
    cdef vec* w = <vec*>b.w
    cdef vec* step = <vec*>b.step
    cdef vec pull, move
    cdef Py_ssize_t row, v, at, vectors = b.stride // LANES
    for v in range(vectors):
        pull = (<const vec*>deltas)[v] * splat(rate)
        for row in range(b.rows):
            at = row * vectors + v
            move = step[at] * splat(momentum)
            if share:
                move -= w[at] * splat(b.l2[row] * share * rate)
            move -= pull * splat(terms[row].x[0][0])
            step[at] = move
            w[at] += move


cdef void adam(
    Block b, float share, float rate, float decay, float l1, float mean_memory,
    float square_memory,
) noexcept nogil:
    """`step` and `last` hold running means of the gradient and of its square."""
    cdef vec* w = <vec*>b.w
    cdef vec* mean = <vec*>b.step
    cdef vec* square = <vec*>b.last
    cdef vec g, m, s, moved
    cdef float l2
    cdef Py_ssize_t row, i, vectors = b.stride // LANES
    for row in range(b.rows):
        l2 = b.l2[row] * share
        for i in range(row * vectors, (row + 1) * vectors):
            g = take_gradient(&b, i, l2)
            m = (mean[i] - g) * splat(mean_memory) + g
            s = (square[i] - g * g) * splat(square_memory) + g * g
            if decay:
                w[i] *= splat(1 - decay)
            moved = w[i] - splat(rate) * m / vsqrt(s + splat(1e-12))
            if l1:
                moved -= vmax(splat(-l1), vmin(splat(l1), moved))
            mean[i], square[i], w[i] = m, s, moved

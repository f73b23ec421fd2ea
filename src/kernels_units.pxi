# Activations and losses. Part of kernels.pyx.

cdef struct Ratio:
    vec above, below


cdef inline Ratio exp_times(vec x, float factor) noexcept nogil:
    """exp(factor * x) within 1e-6, as a ratio: the logistic function has to divide anyway."""
    cdef vec t = in_range(x * splat(factor * 1.44269504))
    cdef vec odd = t - nearest(t)
    cdef vec even = odd * odd * splat(0.115236035) + splat(2.88540813)
    return Ratio(scale_by(even + odd, t), even - odd)


cdef inline vec log(vec x) noexcept nogil:
    cdef vec m = mantissa(x)
    cdef vec s = (m - splat(1)) / (m + splat(1))
    cdef vec square = s * s
    cdef vec p = splat(2.0 / 7) * square + splat(2.0 / 5)
    p = p * square + splat(2.0 / 3)
    return (p * square + splat(2)) * s + exponent(x) * splat(0.693147181)


cdef inline vec value_of(Activation kind, vec net) noexcept nogil:
    cdef Ratio e
    if kind == LOGISTIC:
        e = exp_times(net, -1)
        return e.below / (e.below + e.above)
    if kind == TANH:
        e = exp_times(net, -2)
        return e.below / (e.below + e.above) * splat(2) - splat(1)
    if kind == RELU:
        return vmax(splat(0), net)
    return net


cdef inline vec times_slope(Activation kind, vec delta, vec value) noexcept nogil:
    if kind == LOGISTIC:
        return delta * (value - value * value)
    if kind == TANH:
        return delta * (splat(1) - value * value)
    if kind == RELU:
        return if_positive(value, delta, splat(0))
    return delta


cdef inline vec largest(const vec* net, int units) noexcept nogil:
    cdef vec top = net[0]
    cdef Py_ssize_t u
    for u in range(1, units):
        top = vmax(top, net[u * COLUMN])
    return top


cdef inline vec exponentiate(vec* net, vec top, int units) noexcept nogil:
    """The softmax before its division; returns the divisor."""
    cdef vec total = splat(0)
    cdef Ratio e
    cdef Py_ssize_t u
    for u in range(units):
        e = exp_times(net[u * COLUMN] - top, 1)
        net[u * COLUMN] = e.above / e.below
        total += net[u * COLUMN]
    return total


cdef inline void activate_each(Activation kind, vec* net, int units, int vectors) noexcept nogil:
    cdef Py_ssize_t u, v
    if vectors == COLUMN:  # a full tile is one run
        units, vectors = 1, units * COLUMN
    for u in range(units):
        for v in range(u * COLUMN, u * COLUMN + vectors):
            net[v] = value_of(kind, net[v])


cdef void activate(Activation kind, float* values, int units, int rows) noexcept nogil:
    """values[units][TILE], in place."""
    cdef vec* net = <vec*>values
    cdef vec share
    cdef Py_ssize_t u, v
    cdef int vectors = rows // LANES
    if kind == LOGISTIC:
        activate_each(LOGISTIC, net, units, vectors)
    elif kind == TANH:
        activate_each(TANH, net, units, vectors)
    elif kind == RELU:
        activate_each(RELU, net, units, vectors)
    elif kind == SOFTMAX:
        for v in range(vectors):
            share = splat(1) / exponentiate(net + v, largest(net + v, units), units)
            for u in range(units):
                net[u * COLUMN + v] *= share


cdef inline void slope_each(
    Activation kind, vec* deltas, const vec* values, int units, int vectors,
) noexcept nogil:
    cdef Py_ssize_t u, v
    if vectors == COLUMN:
        units, vectors = 1, units * COLUMN
    for u in range(units):
        for v in range(u * COLUMN, u * COLUMN + vectors):
            deltas[v] = times_slope(kind, deltas[v], values[v])


cdef void slope(
    Activation kind, float* deltas, const float* values, int units, int rows,
) noexcept nogil:
    """deltas[units][TILE] *= the activation's slope where it gave values[units][TILE]."""
    if kind == LOGISTIC:
        slope_each(LOGISTIC, <vec*>deltas, <const vec*>values, units, rows // LANES)
    elif kind == TANH:
        slope_each(TANH, <vec*>deltas, <const vec*>values, units, rows // LANES)
    elif kind == RELU:
        slope_each(RELU, <vec*>deltas, <const vec*>values, units, rows // LANES)


cdef inline vec squared_error(
    Activation kind, vec* net, const vec* targets, const vec* weights, int units, int vectors,
) noexcept nogil:
    cdef vec value, miss, total = splat(0)
    cdef Py_ssize_t u, v
    for u in range(units):
        for v in range(vectors):
            value = value_of(kind, net[u * COLUMN + v])
            miss = value - targets[u * COLUMN + v]
            total = miss * weights[v] * miss + total
            net[u * COLUMN + v] = times_slope(kind, miss * weights[v], value)
    return total


cdef inline vec binary_entropy(
    vec* net, const vec* targets, const vec* weights, int units, int vectors, bint measured,
) noexcept nogil:
    cdef vec z, p, total = splat(0)
    cdef Py_ssize_t u, v
    for u in range(units):
        for v in range(vectors):
            z = net[u * COLUMN + v]
            p = value_of(LOGISTIC, z)
            net[u * COLUMN + v] = (p - targets[u * COLUMN + v]) * weights[v]
            if measured:  # through the likelier side, so that large nets keep their precision
                total += weights[v] * (
                    vmax(splat(0), z) - z * targets[u * COLUMN + v] - log(vmax(splat(1) - p, p))
                )
    return total


cdef inline vec softmax_entropy(
    vec* net, const vec* targets, const vec* weights, int units, int vectors, bint measured,
) noexcept nogil:
    cdef vec top, divisor, share, gap, total = splat(0)
    cdef Py_ssize_t u, v, at
    for v in range(vectors):
        top = largest(net + v, units)
        gap = splat(0)
        if measured:
            for u in range(units):
                gap = (top - net[u * COLUMN + v]) * targets[u * COLUMN + v] + gap
        divisor = exponentiate(net + v, top, units)
        share = splat(1) / divisor
        for u in range(units):
            at = u * COLUMN + v
            net[at] = (net[at] * share - targets[at]) * weights[v]
        if measured:
            total = (gap + log(divisor)) * weights[v] + total
    return total


cdef void error(
    Activation kind, Loss loss, float* values, const float* targets, const float* weights,
    int units, int candidates, int rows, double* losses,
) noexcept nogil:
    """Turn net inputs values[candidates][units][TILE] into deltas.

    Adds the weighted squares or cross-entropies to losses[candidates], unless that is NULL.
    """
    cdef const vec* t = <const vec*>targets
    cdef const vec* w = <const vec*>weights
    cdef vec* net
    cdef vec total
    cdef Py_ssize_t candidate
    cdef int vectors = rows // LANES
    for candidate in range(candidates):
        net = <vec*>values + candidate * units * COLUMN
        if kind == SOFTMAX:
            total = softmax_entropy(net, t, w, units, vectors, losses != NULL)
        elif loss == CROSS_ENTROPY:
            total = binary_entropy(net, t, w, units, vectors, losses != NULL)
        elif kind == LOGISTIC:
            total = squared_error(LOGISTIC, net, t, w, units, vectors)
        elif kind == LINEAR:
            total = squared_error(LINEAR, net, t, w, units, vectors)
        else:
            total = squared_error(kind, net, t, w, units, vectors)
        if losses != NULL:
            losses[candidate] += lane_sum(total)


cdef void rescale(
    float* values, const float* scale, const float* shift, int units, int rows,
) noexcept nogil:
    """values[units][TILE] = values * scale[units] + shift[units]."""
    cdef vec* x = <vec*>values
    cdef vec a, b
    cdef Py_ssize_t u, v
    for u in range(units):
        a, b = splat(scale[u]), splat(shift[u])
        for v in range(u * COLUMN, u * COLUMN + rows // LANES):
            x[v] = x[v] * a + b


cdef void bend(float* column, float gain, float shift, int rows) noexcept nogil:
    """column[rows] = asinh(column) * gain + shift."""
    cdef vec* z = <vec*>column
    cdef vec size
    cdef Py_ssize_t v
    for v in range(rows // LANES):
        size = log(vmax(-z[v], z[v]) + vsqrt(z[v] * z[v] + splat(1)))
        z[v] = if_positive(z[v], size, -size) * splat(gain) + splat(shift)


cdef void soft_clip(float* column, float limit, int rows) noexcept nogil:
    cdef vec* z = <vec*>column
    cdef vec curve = splat(1 / (limit * limit))
    cdef Py_ssize_t v
    for v in range(rows // LANES):
        z[v] /= vsqrt(z[v] * z[v] * curve + splat(1))

# Activations, and the curves that encode inputs. Part of kernels.pyx.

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


cdef inline void units_forward(
    Activation kind, vec* values, const vec* net, int vectors,
) noexcept nogil:
    """Step by step for a whole column: one vector's steps would each wait for the last."""
    cdef Ratio[COLUMN] e
    cdef Py_ssize_t v
    for v in range(vectors):
        if kind == EXP:  # held within e^20, so that squares and sums of it stay finite
            e[v] = exp_times(vmin(splat(20), net[v]), 1)
        elif kind == LOGISTIC or kind == TANH:
            e[v] = exp_times(net[v], -1 if kind == LOGISTIC else -2)
    for v in range(vectors):
        if kind == LOGISTIC:
            values[v] = e[v].below / (e[v].below + e[v].above)
        elif kind == TANH:
            values[v] = e[v].below / (e[v].below + e[v].above) * splat(2) - splat(1)
        elif kind == EXP:
            values[v] = e[v].above / e[v].below
        else:
            values[v] = vmax(splat(0), net[v]) if kind == RELU else net[v]


cdef inline vec unit_forward(Activation kind, vec net) noexcept nogil:
    units_forward(kind, &net, &net, 1)
    return net


cdef inline vec unit_backward(Activation kind, vec delta, vec value) noexcept nogil:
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


cdef inline void forward_each(Activation kind, vec* net, int units, int vectors) noexcept nogil:
    cdef Py_ssize_t u, v
    for u in range(units):
        if vectors == COLUMN:
            units_forward(kind, net + u * COLUMN, net + u * COLUMN, COLUMN)
        else:
            for v in range(u * COLUMN, u * COLUMN + vectors):
                net[v] = unit_forward(kind, net[v])


cdef void activation_forward(Activation kind, float* values, int units, int rows) noexcept nogil:
    """From net inputs to values[units][TILE], in place."""
    cdef vec* net = <vec*>values
    cdef vec share
    cdef Py_ssize_t u, v
    cdef int vectors = rows // LANES
    if kind == LOGISTIC:
        forward_each(LOGISTIC, net, units, vectors)
    elif kind == TANH:
        forward_each(TANH, net, units, vectors)
    elif kind == RELU:
        forward_each(RELU, net, units, vectors)
    elif kind == EXP:
        forward_each(EXP, net, units, vectors)
    elif kind == SOFTMAX:
        for v in range(vectors):
            share = splat(1) / exponentiate(net + v, largest(net + v, units), units)
            for u in range(units):
                net[u * COLUMN + v] *= share


cdef void activation_backward(
    Activation kind, float* deltas, const float* values, int units,
) noexcept nogil:
    """One row: deltas[units] *= the slope at values[units]. A tile gets it in sum_backward."""
    cdef Py_ssize_t v
    for v in range((units + LANES - 1) // LANES):
        (<vec*>deltas)[v] = unit_backward(kind, (<vec*>deltas)[v], (<const vec*>values)[v])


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


cdef void wave(float* column, int rows) noexcept nogil:
    """column[rows] = sin(2 pi column) within 1e-5, for turns within ±1/2."""
    cdef vec* turns = <vec*>column
    cdef vec t, square, p
    cdef Py_ssize_t v
    for v in range(rows // LANES):
        t = vmax(splat(-0.5) - turns[v], vmin(splat(0.5) - turns[v], turns[v]))  # within ±1/4
        square = t * t
        p = splat(-70.9940414) * square + splat(81.3408279)
        p = p * square + splat(-41.3371429)
        turns[v] = (p * square + splat(6.28316402)) * t


cdef void soft_clip(float* column, float limit, int rows) noexcept nogil:
    cdef vec* z = <vec*>column
    cdef vec curve = splat(1 / (limit * limit))
    cdef Py_ssize_t v
    for v in range(rows // LANES):
        z[v] /= vsqrt(z[v] * z[v] * curve + splat(1))

# Losses. Part of kernels.pyx.
# Forward and backward are one pass: each turns one candidate's net inputs values[units][TILE] into
# deltas, and returns the loss summed over rows. Unless `measured`, that sum may be left out.

cdef inline vec squares(
    Activation kind, vec* net, const vec* targets, const vec* weights, int units, int vectors,
) noexcept nogil:
    cdef vec value, miss, total = splat(0)
    cdef Py_ssize_t u, v
    for u in range(units):
        for v in range(vectors):
            value = unit_forward(kind, net[u * COLUMN + v])
            miss = value - targets[u * COLUMN + v]
            total = miss * weights[v] * miss + total
            net[u * COLUMN + v] = unit_backward(kind, miss * weights[v], value)
    return total


cdef inline vec binary_entropy(
    vec* net, const vec* targets, const vec* weights, int units, int vectors, bint measured,
) noexcept nogil:
    cdef vec z, p, total = splat(0)
    cdef Py_ssize_t u, v
    for u in range(units):
        for v in range(vectors):
            z = net[u * COLUMN + v]
            p = unit_forward(LOGISTIC, z)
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


cdef float squared_error(
    Activation kind, float* values, const float* targets, const float* weights,
    const float* quantiles, int units, int rows, bint measured,
) noexcept nogil:
    cdef const vec* t = <const vec*>targets
    cdef const vec* w = <const vec*>weights
    cdef vec total
    if kind == LOGISTIC:
        total = squares(LOGISTIC, <vec*>values, t, w, units, rows // LANES)
    elif kind == LINEAR:
        total = squares(LINEAR, <vec*>values, t, w, units, rows // LANES)
    else:
        total = squares(kind, <vec*>values, t, w, units, rows // LANES)
    return lane_sum(total) if measured else 0


cdef float cross_entropy(
    Activation kind, float* values, const float* targets, const float* weights,
    const float* quantiles, int units, int rows, bint measured,
) noexcept nogil:
    cdef const vec* t = <const vec*>targets
    cdef const vec* w = <const vec*>weights
    if kind == SOFTMAX:
        return lane_sum(softmax_entropy(<vec*>values, t, w, units, rows // LANES, measured))
    return lane_sum(binary_entropy(<vec*>values, t, w, units, rows // LANES, measured))


cdef float poisson_deviance(
    Activation kind, float* values, const float* targets, const float* weights,
    const float* quantiles, int units, int rows, bint measured,
) noexcept nogil:
    """Half the deviance, of the mean exp(net)."""
    cdef vec* net = <vec*>values
    cdef const vec* w = <const vec*>weights
    cdef vec y, miss, total = splat(0)
    cdef Py_ssize_t u, v, at
    for u in range(units):
        for v in range(rows // LANES):
            at = u * COLUMN + v
            y = (<const vec*>targets)[at]
            miss = unit_forward(EXP, net[at]) - y
            if measured:
                total += w[v] * (y * (log(vmax(splat(1e-30), y)) - net[at]) + miss)
            net[at] = miss * w[v]
    return lane_sum(total)


cdef float pinball(
    Activation kind, float* values, const float* targets, const float* weights,
    const float* quantiles, int units, int rows, bint measured,
) noexcept nogil:
    """Each unit estimates its own one of quantiles[units]."""
    cdef vec* net = <vec*>values
    cdef const vec* w = <const vec*>weights
    cdef vec miss, total = splat(0)
    cdef Py_ssize_t u, v, at
    for u in range(units):
        for v in range(rows // LANES):
            at = u * COLUMN + v
            miss = net[at] - (<const vec*>targets)[at]
            net[at] = if_positive(miss, splat(1 - quantiles[u]), splat(-quantiles[u])) * w[v]
            total = net[at] * miss + total
    return lane_sum(total)

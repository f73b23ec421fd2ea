# Losses. Part of kernels.pyx.
# Forward and backward are one pass: each turns one candidate's net inputs net[units][TILE] into
# deltas, and returns the loss summed over vectors. Unless `measured`, that sum may be left out,
# and so may the deltas unless it `learns`. `step` leads from one unit's weights to the next's.

cdef enum Formula:
    SQUARES, BINARY_ENTROPY, SOFTMAX_ENTROPY, HALF_DEVIANCE, PINBALL


cdef inline vec squares(
    Activation kind, vec* net, const vec* targets, const vec* weights, int step, int units,
    int vectors, bint measured, bint learns,
) noexcept nogil:
    cdef vec[COLUMN] values
    cdef vec miss, total = splat(0)
    cdef Py_ssize_t u, v
    for u in range(units):
        units_forward(kind, values, net + u * COLUMN, vectors)
        for v in range(vectors):
            miss = values[v] - targets[u * COLUMN + v]
            if measured:
                total = miss * weights[v] * miss + total
            if learns:
                net[u * COLUMN + v] = unit_backward(kind, miss * weights[v], values[v])
        weights += step
    return total


cdef inline vec binary_entropy(
    vec* net, const vec* targets, const vec* weights, int step, int units, int vectors,
    bint measured,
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
        weights += step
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


cdef inline vec half_deviance(
    vec* net, const vec* targets, const vec* weights, int step, int units, int vectors,
    bint measured,
) noexcept nogil:
    """Of Poisson counts with the mean exp(net)."""
    cdef vec y, miss, total = splat(0)
    cdef Py_ssize_t u, v, at
    for u in range(units):
        for v in range(vectors):
            at = u * COLUMN + v
            y = targets[at]
            miss = unit_forward(EXP, net[at]) - y
            if measured:
                total += weights[v] * (y * (log(vmax(splat(1e-30), y)) - net[at]) + miss)
            net[at] = miss * weights[v]
        weights += step
    return total


cdef inline vec tilted_misses(
    vec* net, const vec* targets, const vec* weights, int step, const float* quantiles, int units,
    int vectors,
) noexcept nogil:
    """Each unit estimates its own one of quantiles[units]."""
    cdef vec miss, slope, total = splat(0)
    cdef Py_ssize_t u, v, at
    for u in range(units):
        for v in range(vectors):
            at = u * COLUMN + v
            miss = net[at] - targets[at]
            slope = if_positive(miss, splat(1 - quantiles[u]), splat(-quantiles[u]))
            net[at] = slope * weights[v]
            total = net[at] * miss + total
        weights += step
    return total


cdef inline void each_candidate(
    Formula formula, Activation kind, const Answers* a, int vectors, bint measured,
    bint learns,
) noexcept nogil:
    cdef vec* net = <vec*>a.values
    cdef const vec* t = <const vec*>a.targets
    cdef const vec* w = <const vec*>a.weights
    cdef int c, units = a.units, step = a.weight_step // LANES
    cdef vec total
    for c in range(a.candidates):
        if formula == SQUARES:
            total = squares(kind, net, t, w, step, units, vectors, measured, learns)
        elif formula == BINARY_ENTROPY:
            total = binary_entropy(net, t, w, step, units, vectors, measured)
        elif formula == SOFTMAX_ENTROPY:
            total = softmax_entropy(net, t, w, units, vectors, measured)
        elif formula == HALF_DEVIANCE:
            total = half_deviance(net, t, w, step, units, vectors, measured)
        else:
            total = tilted_misses(net, t, w, step, a.quantiles, units, vectors)
        if measured:
            a.losses[c] += lane_sum(total)
        net += units * COLUMN


cdef void squared_error(const Answers* a) noexcept nogil:
    cdef bint measured = a.losses != NULL
    if a.kind == LOGISTIC and not a.learns and a.rows == TILE:
        each_candidate(SQUARES, LOGISTIC, a, COLUMN, True, False)
    elif a.kind == LOGISTIC and not a.learns:
        each_candidate(SQUARES, LOGISTIC, a, a.rows // LANES, True, False)
    elif a.kind == LOGISTIC and a.rows == TILE and measured:
        each_candidate(SQUARES, LOGISTIC, a, COLUMN, True, True)
    elif a.kind == LOGISTIC and a.rows == TILE:
        each_candidate(SQUARES, LOGISTIC, a, COLUMN, False, True)
    elif a.kind == LOGISTIC:
        each_candidate(SQUARES, LOGISTIC, a, a.rows // LANES, measured, True)
    elif a.kind == LINEAR:
        each_candidate(SQUARES, LINEAR, a, a.rows // LANES, measured, True)
    else:
        each_candidate(SQUARES, a.kind, a, a.rows // LANES, measured, True)


cdef void cross_entropy(const Answers* a) noexcept nogil:
    if a.kind == SOFTMAX:
        each_candidate(SOFTMAX_ENTROPY, SOFTMAX, a, a.rows // LANES, a.losses != NULL, True)
    else:
        each_candidate(BINARY_ENTROPY, LOGISTIC, a, a.rows // LANES, a.losses != NULL, True)


cdef void poisson_deviance(const Answers* a) noexcept nogil:
    each_candidate(HALF_DEVIANCE, EXP, a, a.rows // LANES, a.losses != NULL, True)


cdef void pinball(const Answers* a) noexcept nogil:
    each_candidate(PINBALL, LINEAR, a, a.rows // LANES, a.losses != NULL, True)


# The caller's own loss, for one candidate. What its function gave lies in place of the targets.

cdef inline vec weighted(const Answers* a, Py_ssize_t u, Py_ssize_t v) noexcept nogil:
    """0 where the weight is, even if the function made nothing of a missing target."""
    cdef vec weight = (<const vec*>(a.weights + u * a.weight_step))[v]
    return if_positive(weight, (<const vec*>a.targets)[u * COLUMN + v] * weight, splat(0))


cdef void given_losses(const Answers* a) noexcept nogil:
    cdef vec total = splat(0)
    cdef Py_ssize_t u, v
    for u in range(a.units):
        for v in range(a.rows // LANES):
            total += weighted(a, u, v)
    a.losses[0] += lane_sum(total)


cdef void given_gradient(const Answers* a) noexcept nogil:
    """Turns activated values into deltas. If any is not finite, `losses` becomes NaN."""
    cdef vec* values = <vec*>a.values
    cdef vec mean, zeros = splat(0)
    cdef Py_ssize_t u, v, at
    for v in range(a.rows // LANES):
        mean = splat(0)
        for u in range(a.units if a.kind == SOFTMAX else 0):
            mean = weighted(a, u, v) * values[u * COLUMN + v] + mean
        for u in range(a.units):
            at = u * COLUMN + v
            if a.kind == SOFTMAX or a.kind == EXP:
                values[at] *= weighted(a, u, v) - mean
            else:
                values[at] = unit_backward(a.kind, weighted(a, u, v), values[at])
            zeros += values[at] - values[at]
    a.losses[0] += lane_sum(zeros)

# Muon (Jordan et al. 2024): the momentum, orthogonalised. Part of kernels.pyx.

# Two odd quintics. One after the other, they take every number from 0.04 to 1 to within 0.29 of 1,
# and no pair comes closer.
cdef float[2][3] QUINTICS = [[7.0383, -19.44004, 14.10214], [2.70111, -2.00966, 0.45623]]


cdef inline void product_block(
    const Product* p, Py_ssize_t row, Py_ssize_t at, int rows, int depth,
) noexcept nogil:
    cdef vec[4][4] sums
    cdef const vec* b
    cdef const float* a
    cdef Py_ssize_t k, r, v
    for r in range(rows):
        for v in range(depth):
            sums[r][v] = splat(0)
    for k in range(p.inner):
        a = p.a + row * p.row_step + k * p.inner_step
        b = <const vec*>opaque(p.b + k * p.stride + at * LANES)
        for r in range(rows):
            for v in range(depth):
                sums[r][v] = splat(a[r * p.row_step]) * b[v] + sums[r][v]
    for r in range(rows):
        for v in range(depth):
            (<vec*>(p.out + (row + r) * p.stride))[at + v] = sums[r][v]


cdef inline void product_columns(const Product* p, Py_ssize_t at, int depth) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(0, p.rows - 3, 4):
        product_block(p, row, at, 4, depth)
    for row in range(p.rows - p.rows % 4, p.rows):
        product_block(p, row, at, 1, depth)


cdef void multiply(Product p) noexcept nogil:
    cdef Py_ssize_t left, at = 0, vectors = p.stride // LANES
    while at < vectors:
        left = vectors - at
        if DEPTH == 4 and left >= 4 and left != 5 and left != 6:
            product_columns(&p, at, 4)
            at += 4
        elif left >= 3 and left != 4:
            product_columns(&p, at, 3)
            at += 3
        elif left >= 2:
            product_columns(&p, at, 2)
            at += 2
        else:
            product_columns(&p, at, 1)
            at += 1


cdef inline float norm(const float* matrix, Py_ssize_t size) noexcept nogil:
    cdef const vec* x = <const vec*>matrix
    cdef vec total = splat(0)
    cdef Py_ssize_t i
    for i in range(size // LANES):
        total = x[i] * x[i] + total
    return sqrtf(lane_sum(total))


cdef inline void combine(
    float* out, float a, const float* x, float b, const float* y, Py_ssize_t size,
) noexcept nogil:
    """out = a * x + b * y"""
    cdef Py_ssize_t i
    for i in range(size // LANES):
        (<vec*>out)[i] = (<const vec*>x)[i] * splat(a) + (<const vec*>y)[i] * splat(b)


cdef float* orthogonalise(float* x, float* spare, float* scratch, int rows, int n) noexcept nogil:
    """Newton-Schulz steps bring the singular values of x[rows][n] near 1. Returns x or `spare`.

    The first step scales x by its Gram matrix's norm, a closer bound than its own.
    """
    cdef float* gram = scratch
    cdef float* factor = scratch + n * n
    cdef float scale, size = norm(x, <Py_ssize_t>rows * n)
    cdef const float* c
    cdef int step, i
    if not size > 1e-15:
        return x
    combine(x, 1 / size, x, 0, x, <Py_ssize_t>rows * n)
    for step in range(2):
        multiply(Product(gram, x, x, n, rows, n, 1, n))
        scale = 1 / sqrtf(norm(gram, n * n)) if step == 0 else 1
        multiply(Product(factor, gram, gram, n, n, n, n, 1))
        c = QUINTICS[step]
        combine(factor, c[2] * scale**5, factor, c[1] * scale**3, gram, n * n)
        for i in range(n):
            factor[i * n + i] += c[0] * scale
        multiply(Product(spare, x, factor, rows, n, n, n, 1))
        x, spare = spare, x
    return x


cdef void muon(
    Block b, float* scratch, float share, float rate, float decay, float l1, float momentum,
) noexcept nogil:
    """`step` holds the momentum, and scratch is [2][stride][stride]."""
    cdef vec* w = <vec*>b.w
    cdef vec* mean = <vec*>b.step
    cdef vec g
    cdef Py_ssize_t row, i, vectors = b.stride // LANES
    for row in range(b.rows):
        for i in range(row * vectors, (row + 1) * vectors):
            g = take_gradient(&b, i, b.l2[row] * share)
            mean[i] = mean[i] * splat(momentum) + g
            (<vec*>b.last)[i] = mean[i] * splat(momentum) + g
    cdef const vec* move = <const vec*>orthogonalise(b.last, b.g, scratch, b.rows, b.stride)
    for i in range(b.rows * vectors):
        w[i] = w[i] * splat(1 - decay) - move[i] * splat(rate)
        w[i] -= vmax(splat(-l1), vmin(splat(l1), w[i]))
        (<vec*>b.g)[i] = splat(0)

"""Loops over one tile of rows, compiled once for each CPU level.

A tile is [columns][TILE]; `rows` is a multiple of PAD. Cython takes `vec` for a float, so its
arithmetic comes out as C vector code. The sizes passed to the inline `*_block` functions are
constants, which lets the compiler unroll them and keep their sums in registers.
"""
from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport sqrtf

from ialcore.core.common cimport (
    CURVE_VALUES, EXP, LINEAR, LOGISTIC, RELU, SOFTMAX, TANH, TILE, Activation, Answers, Block,
    Curve, Kernels, Product, Span, Sum, Term, prefetch,
)

cdef extern from "simd.h" nogil:
    enum: LANES
    ctypedef float vec
    const float* opaque(const float* address)
    vec splat(float x)
    vec evens(vec a, vec b)
    vec odds(vec a, vec b)
    float first_lane(vec a)
    vec if_positive(vec test, vec a, vec b)
    vec look_up(const float* table, int size, vec place)
    vec whole(vec a)
    void add_eight(float* to, const float* source)
    vec vmin(vec a, vec b)
    vec vmax(vec a, vec b)
    vec vsqrt(vec a)
    vec in_range(vec t)
    vec nearest(vec t)
    vec scale_by(vec p, vec t)
    vec exponent(vec x)
    vec mantissa(vec x)

cdef enum:
    COLUMN = TILE // LANES       # vectors in a column
    DEPTH = 2 + 2 * (LANES // 16)  # vectors in a block: AVX-512 has twice the registers
    RUN = 48                     # columns that fit in L1 beside their weights

include "sizes.pxi"
include "activations.pxi"
include "sums.pxi"
include "gradients.pxi"
include "curves.pxi"
include "losses.pxi"
include "updates.pxi"
include "muon.pxi"


cdef float multiply_add(Py_ssize_t repeats, float x, double* flops) noexcept nogil:
    """Nothing but independent multiply-adds: the processor's limit, for benchmarks."""
    cdef vec[12] sums
    cdef vec factor = splat(x)
    cdef int i
    for i in range(12):
        sums[i] = splat(x * i)
    for _ in range(repeats):
        for i in range(12):
            sums[i] = sums[i] * factor + factor
    for i in range(1, 12):
        sums[0] += sums[i]
    flops[0] = 2.0 * 12 * LANES * repeats
    return lane_sum(sums[0])


cdef Kernels kernels = Kernels(
    sum_forward=sum_forward, sum_backward=sum_backward, sum_forward_row=sum_forward_row,
    gradient_by_rows=gradient_by_rows, fold=fold, gradient_by_units=gradient_by_units,
    activation_forward=activation_forward, activation_backward=activation_backward,
    curve_forward=curve_forward, curve_backward=curve_backward, squared_error=squared_error,
    cross_entropy=cross_entropy, poisson_deviance=poisson_deviance, pinball=pinball,
    given_losses=given_losses, given_gradient=given_gradient, rescale=rescale, bend=bend,
    wave=wave, soft_clip=soft_clip, rprop=rprop, descend=descend, descend_row=descend_row,
    adam=adam, muon=muon, multiply=multiply, combine=combine, multiply_add=multiply_add,
)
capsule = PyCapsule_New(&kernels, "ialcore.kernels", NULL)

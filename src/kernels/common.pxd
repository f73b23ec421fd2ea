# Types shared by the kernels and their callers.

cdef enum:
    TILE = 128  # rows in a tile, and the distance between its columns
    PAD = 16    # row counts and weight rows are rounded up to the widest vector
    CURVE_VALUES = 4  # the most that one column's curve gives
    BRIEF = 200_000  # multiply-adds that take less time than handing the GIL over

cdef enum Activation:
    LINEAR, LOGISTIC, TANH, RELU, SOFTMAX, EXP

cdef struct Answers:
    # One tile's net inputs, and what a loss compares them with.
    float* values           # [candidates][units][TILE]; they become the deltas
    const float* targets    # [units][TILE]
    const float* weights    # [TILE], or [units][TILE]
    int weight_step         # from one unit's weights to the next's: 0 or TILE
    const float* quantiles  # [units], or NULL
    double* losses          # [candidates] to add to, or NULL
    Activation kind
    int units, candidates, rows
    bint learns             # else the deltas may be left out

ctypedef void (*LossKernel)(const Answers*) noexcept nogil

cdef struct Term:
    # One column of a weighted sum, with its row of weights.
    const float** x      # where to find the column's address, which changes with the tile
    float* w             # [units]
    float* g             # [units] gradient, or NULL if frozen
    int x_step, w_step   # from one candidate to the next; x_step is 0 for a shared column
    int unit_step        # from one unit's weight to the next

cdef struct Sum:
    const Term* terms
    int count
    int units            # of one candidate
    int candidates
    Activation kind      # going back, the sum takes its slope at `values`; forward, only RELU acts
    const float* values

cdef struct Block:
    # A link's weights, gradient and the update rule's two memories, each [rows][stride].
    float* w
    float* g
    float* step
    float* last
    const float* l2      # [rows]
    int rows, stride

cdef struct Curve:
    # One column's piecewise linear functions, which share their knots.
    const float* tree    # [size] the first knot, then the others as a search tree, level by level
    const float* w       # [values][size] their heights at the knots
    int size, values

cdef struct Product:
    # out[rows][stride] = a[rows][inner] @ b[inner][stride]; `a` may have any layout.
    float* out
    const float* a
    const float* b
    int rows, inner, stride
    int row_step, inner_step

cdef struct Span:
    const char* start
    Py_ssize_t size

cdef struct Kernels:
    void (*sum_forward)(float*, const Sum*, const float*, int) noexcept nogil
    void (*sum_backward)(float*, const Sum*, int) noexcept nogil
    void (*sum_forward_row)(float*, const Term*, int, int, bint) noexcept nogil
    void (*gradient_by_rows)(float*, const Sum*, const float*, int) noexcept nogil
    void (*fold)(float*, const Sum*, int) noexcept nogil
    void (*gradient_by_units)(const Sum*, const float*, float*, int, Span) noexcept nogil
    void (*activation_forward)(Activation, float*, int, int) noexcept nogil
    void (*activation_backward)(Activation, float*, const float*, int) noexcept nogil
    void (*curve_forward)(float*, float*, Curve, const float*, int) noexcept nogil
    void (*curve_backward)(float*, const float*, const float*, int, int) noexcept nogil
    LossKernel squared_error, cross_entropy, poisson_deviance, pinball, given_losses, given_gradient
    void (*rescale)(float*, const float*, const float*, int, int) noexcept nogil
    void (*bend)(float*, float, float, int) noexcept nogil
    void (*wave)(float*, int) noexcept nogil
    void (*soft_clip)(float*, float, int) noexcept nogil
    void (*rprop)(Block, float, float, float) noexcept nogil
    void (*descend)(Block, float, float, float) noexcept nogil
    void (*descend_row)(const Block*, const Term*, const float*, float, float, float) noexcept nogil
    void (*adam)(Block, float, float, float, float, float, float) noexcept nogil
    void (*muon)(Block, float*, float, float, float, float, float) noexcept nogil
    void (*multiply)(Product) noexcept nogil
    void (*combine)(float*, float, const float*, float, const float*, Py_ssize_t) noexcept nogil
    float (*multiply_add)(Py_ssize_t, float, double*) noexcept nogil


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    return (n + PAD - 1) // PAD * PAD


cdef extern from "simd.h" nogil:
    void prefetch "__builtin_prefetch"(const void* address, int write, int locality)
    bint RUNS_AVX2, RUNS_AVX512
    unsigned flush_subnormals()
    void restore_mode(unsigned mode)

"""The node that learns a curve for each of its inputs."""
cimport cython
cimport numpy as cnp
from libc.string cimport memset

from ialcore.core.adam cimport Adam_Link
from ialcore.core.common cimport CURVE_VALUES, PAD, TILE, Block, Curve, Product, Sum, padded
from ialcore.core.links cimport Update
from ialcore.core.nodes cimport BP_Middle_Node, Slot, Tile, describe_sum
from ialcore.core.table cimport aligned_zeros

import numpy as np

cnp.import_array()

KNOT_COUNTS = (32, 64, 128, 256)


cdef tree_order(int size):
    """The first knot, the middle one, those at the quarters, at the odd eighths, and so on."""
    order = [0]
    while len(order) < size:
        step = size // len(order)
        order += range(step // 2, size, step)
    return np.array(order)


cdef dict TREE_ORDERS = {size: tree_order(size) for size in KNOT_COUNTS}


@cython.final
cdef class Curve_Node(BP_Middle_Node):
    """A node that gives piecewise linear functions of each unit that it reads.

    Each function runs straight from one knot to the next, and is flat beyond the ends. The node
    takes exactly one link, whose weights are the heights at the knots. The link's row for a unit
    holds all heights of the first function, then those of the second, and so on. No error passes
    back through the node.

    Parameters
    ----------
    knots : array-like of shape (n_units_read, n_knots)
        An ascending row of 32, 64, 128 or 256 knots for each unit that is read. To use fewer knots,
        repeat the last.
    values : int
        The number of functions of each unit, from 1 to 4.
    name : object, optional
        A label for the node, which error messages show.
    """

    cdef readonly int values
    cdef int n_curves, size
    cdef cnp.ndarray storage

    def __init__(self, knots, int values=CURVE_VALUES, *, name=None):
        knots = np.asarray(knots, np.float32)
        if knots.ndim != 2 or knots.shape[1] not in KNOT_COUNTS:
            raise ValueError(f"knots need rows of a length in {KNOT_COUNTS}, got {knots.shape}")
        if not (np.abs(knots) < 1e30).all() or (knots[:, 1:] < knots[:, :knots.shape[1] - 1]).any():
            raise ValueError("each row of knots must be finite and ascending")
        if not 1 <= values <= CURVE_VALUES:
            raise ValueError(f"a curve gives 1 to {CURVE_VALUES} values, not {values}")
        BP_Middle_Node.__init__(self, len(knots) * values, "linear", name=name)
        self.n_curves, self.size = knots.shape
        self.values = values
        self.storage = aligned_zeros(1, self.n_curves, self.size)
        self.storage[0] = knots[:, TREE_ORDERS[self.size]]

    @property
    def knots(self):
        return np.sort(self.storage[0])

    cdef dict settings(self):
        return {"knots": self.knots, "values": self.values, "name": self.name}

    cdef int link_width(self, Py_ssize_t inputs) except -1:
        if self.links or inputs != self.n_curves:
            raise ValueError(
                f"{self!r} takes one link, from {self.n_curves} units: one for each row of its "
                "knots"
            )
        return self.values * self.size

    cdef Py_ssize_t own_floats(self, bint by_row) noexcept:
        if by_row:
            return (2 + CURVE_VALUES) * TILE  # a tile in which to compute the row
        return self.n_curves * self.span()

    cdef inline Py_ssize_t span(self) noexcept nogil:
        """Each curve owns its rows' places [TILE], then curve_backward's sums."""
        return TILE + self.size * 2 * CURVE_VALUES

    cdef inline Curve curve(self, const Slot* slot, Py_ssize_t c) noexcept nogil:
        cdef const float* tree = <const float*>self.storage.data + c * self.size
        return Curve(tree, slot.inputs[c].w, self.size, self.values)

    cdef void forward(self, Slot* slot, const Tile* tile) noexcept nogil:
        cdef Py_ssize_t c
        for c in range(self.n_curves):
            tile.kernels.curve_forward(
                slot.values + c * self.values * TILE, slot.own + c * self.span(),
                self.curve(slot, c), slot.inputs[c].x[0], tile.rows,
            )

    cdef void recall(self, Slot* slot, const Tile* tile) noexcept nogil:
        self.forward(slot, tile)  # for the places

    cdef void backward(self, Slot* slot, const Tile* tile) noexcept nogil:
        cdef Py_ssize_t c
        cdef float* places
        if not slot.n_learning:
            return
        cdef Sum terms
        describe_sum(&terms, self, slot.downstream, slot.n_downstream, False, 1)
        tile.kernels.sum_backward(slot.deltas, &terms, tile.rows)
        for c in range(self.n_curves):
            places = slot.own + c * self.span()
            tile.kernels.curve_backward(
                places + TILE, places, slot.deltas + c * self.values * TILE, self.values, tile.rows
            )

    cdef void finish(self, Slot* slot, const Tile* tile) noexcept nogil:
        cdef Py_ssize_t c, u, k
        cdef float* sums
        cdef float* g
        for c in range(self.n_curves):
            sums = slot.own + c * self.span() + TILE
            for u in range(self.values):
                g = slot.learning[c].g + u * self.size
                g[0] += sums[u]
                for k in range(1, self.size):  # the knot's own share, and that from the one before
                    g[k] += sums[2 * k * CURVE_VALUES + u] + sums[(2 * k - 1) * CURVE_VALUES + u]
            memset(sums, 0, self.size * 2 * CURVE_VALUES * sizeof(float))

    cdef void forward_row(self, Slot* slot, const Tile* tile) noexcept nogil:
        cdef float* column = slot.own
        cdef float* values = slot.own + 2 * TILE
        cdef Py_ssize_t c, u
        for c in range(self.n_curves):
            for u in range(PAD):
                column[u] = slot.inputs[c].x[0][0]
            tile.kernels.curve_forward(values, column + TILE, self.curve(slot, c), column, PAD)
            for u in range(self.values):
                slot.values[c * self.values + u] = values[u * TILE]


cdef Block block_of(cnp.ndarray planes):
    """From zeros [5][rows][stride]; the last plane is the L2 penalty, which stays 0."""
    cdef Py_ssize_t size = planes.shape[1] * planes.shape[2]
    cdef float* w = <float*>planes.data
    return Block(
        w, w + size, w + 2 * size, w + 3 * size, w + 4 * size, planes.shape[1], planes.shape[2]
    )


@cython.final
cdef class Curve_Link(Adam_Link):
    """A link that learns the heights of a `Curve_Node` by Adam, in broad shapes and fine detail.

    Adam learns how much of each broad shape to add to a curve, and also a detail for each knot. The
    setting `l1` pulls on the details alone, so a curve stays smooth except where the rows insist.

    Parameters
    ----------
    source, weights
        These are as for `Base_Link`.
    target : Curve_Node
        The node whose heights the link holds.
    shapes : array-like of shape (n_shapes, n_knots)
        A row of heights for each broad shape.
    **settings
        Any keyword arguments of `Adam_Link`.
    """

    cdef cnp.ndarray shapes, transposed, broad_planes, fine_planes, change
    cdef Block broad, fine

    def __init__(self, source, Curve_Node target not None, weights=None, *, shapes, **settings):
        shapes = np.asarray(shapes, np.float32)
        if shapes.ndim != 2 or shapes.shape[1] != target.size or not shapes.size:
            raise ValueError(f"shapes need rows of {target.size} heights, got {shapes.shape}")
        Adam_Link.__init__(self, source, target, weights, **settings)
        cdef Py_ssize_t n_shapes = padded(len(shapes))
        self.shapes = aligned_zeros(1, n_shapes, target.size)
        self.shapes[0, :len(shapes)] = shapes
        self.transposed = aligned_zeros(1, target.size, n_shapes)
        self.transposed[0] = self.shapes[0].T
        self.broad_planes = aligned_zeros(5, target.width, n_shapes)
        self.fine_planes = aligned_zeros(5, target.width, target.size)
        self.change = aligned_zeros(1, target.width, target.size)
        self.broad, self.fine = block_of(self.broad_planes), block_of(self.fine_planes)
        self.fine.g = self.block.g

    cdef dict settings(self):
        return {**Adam_Link.settings(self), "shapes": self.shapes[0]}

    cdef stand_in(self):
        knots = len(self.transposed[0])
        return Curve_Node(np.zeros((self.block.rows, knots)), self.width // knots)

    cdef list memory(self):
        return [*Adam_Link.memory(self), self.broad_planes, self.fine_planes, self.change]

    cdef void forget(self) noexcept nogil:
        Adam_Link.forget(self)
        if self.fine.rows:
            memset(self.broad.w, 0, (self.broad.l2 - self.broad.w) * sizeof(float))
            memset(self.change.data, 0, (self.block.g - self.block.w) * sizeof(float))
            memset(self.fine.w, 0, (self.fine.l2 - self.fine.w) * sizeof(float))

    cdef double most_pull(self) noexcept nogil:
        return 0.9  # nearly a whole step, so that only a steady gradient makes a detail

    cdef void move_weights(self, const Update* update, float rate, float pull) noexcept nogil:
        cdef Block broad = self.broad, fine = self.fine
        cdef Py_ssize_t size = <Py_ssize_t>fine.rows * fine.stride
        cdef float* w = self.block.w
        if not size:  # it was made without its own __init__
            return
        cdef float* change = <float*>self.change.data  # from the first heights, so far
        update.kernels.multiply(Product(
            broad.g, fine.g, <float*>self.transposed.data, fine.rows, fine.stride, broad.stride,
            fine.stride, 1,
        ))
        update.kernels.combine(w, 1, w, -1, change, size)
        self.adam(broad, update, rate, 0)
        self.adam(fine, update, rate, pull)
        update.kernels.multiply(Product(
            change, broad.w, <float*>self.shapes.data, fine.rows, broad.stride, fine.stride,
            broad.stride, 1,
        ))
        update.kernels.combine(change, 1, change, 1, fine.w, size)
        update.kernels.combine(w, 1, w, 1, change, size)

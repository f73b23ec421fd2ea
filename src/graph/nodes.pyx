"""Nodes: banks of `width` units, evaluated on a tile of rows or on one row.

A node holds no values. They live in the Slot that a workspace passes in, so one network can serve
many threads. A node with several `candidates` is a pool: that many independent copies of itself.
"""
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport expf

from ialcore.core.common cimport (
    LINEAR, RELU, SOFTMAX, TILE, Activation, Answers, Sum, Term, padded,
)
from ialcore.core.losses cimport Loss, find_loss

import numpy as np

from ialcore.core.copying import remade

cnp.import_array()

ACTIVATIONS = ("linear", "logistic", "tanh", "relu", "softmax", "exp")
MAX_UNITS = 1_000_000


def activation_number(name):
    if name not in ACTIVATIONS:
        raise ValueError(f"unknown activation {name!r}; choose from {', '.join(ACTIVATIONS)}")
    return ACTIVATIONS.index(name)


cdef class Base_Node:
    """A bank of units, and the base class of all nodes.

    A node holds no weights. Those belong to links, which register themselves with the node that
    they lead to.

    Parameters
    ----------
    width : int
        The number of units. Over all its candidates, a node has at most 1,000,000.
    candidates : int
        The number of independent copies of the node that train side by side, as a pool.
    name : object, optional
        A label for the node, which error messages show.

    Attributes
    ----------
    incoming : tuple of Base_Link
        The links that lead to this node.
    """

    def __init__(self, Py_ssize_t width=1, *, Py_ssize_t candidates=1, name=None):
        if self.width:
            raise RuntimeError("a node cannot be initialised twice")
        if width < 1 or candidates < 1 or <double>width * candidates > MAX_UNITS:
            raise ValueError(
                f"a node needs 1 to {MAX_UNITS:,} units, got {candidates} x {width}"
            )
        self.width, self.candidates, self.name = width, candidates, name
        self.links = []

    def __repr__(self):
        name = "" if self.name is None else f", name={self.name!r}"
        return f"{type(self).__name__}({self.width}{name})"

    @property
    def incoming(self):
        return tuple(self.links or ())

    def __reduce__(self):
        state = self.links, getattr(self, "__dict__", None)
        return remade, (type(self), (), self.settings()), state

    def __setstate__(self, state):
        links, attributes = state
        for link in links:
            shape = self.link_width(len(link.weights)), self.candidates
            if (link.width, link.candidates) != shape:
                raise ValueError(f"{link!r} does not lead to {self!r}")
            self.links.append(link)
        if attributes:
            self.__dict__.update(attributes)

    cdef dict settings(self):
        """The arguments that make another like it."""
        return {"width": self.width, "candidates": self.candidates, "name": self.name}

    cdef int link_width(self, Py_ssize_t inputs) except -1:
        """The weights that a new link from so many units has for each of them."""
        return self.width

    cdef Py_ssize_t own_floats(self, bint by_row) noexcept:
        """What it needs in its slot's `own`."""
        return 0

    cdef void forward(self, Slot* slot, const Tile* tile) noexcept nogil:
        pass

    cdef void recall(self, Slot* slot, const Tile* tile) noexcept nogil:
        """Before going back through an earlier tile: restore all but the values, which are kept."""

    cdef void backward(self, Slot* slot, const Tile* tile) noexcept nogil:
        pass

    cdef void finish(self, Slot* slot, const Tile* tile) noexcept nogil:
        pass

    cdef void forward_row(self, Slot* slot, const Tile* tile) noexcept nogil:
        self.forward(slot, tile)

    cdef void backward_row(self, Slot* slot, const Tile* tile) noexcept nogil:
        pass


cdef class Input_Node(Base_Node):
    """A node whose units are columns of the data. It reads them in place, without a copy.

    Parameters
    ----------
    columns : int or sequence of int
        A number takes that many columns from the first on. A sequence gives their positions,
        counted from 0, in any order.
    table : int
        The position of the table to read, if the data has several input tables.
    name : object, optional
        A label for the node, which error messages show.
    """

    def __init__(self, columns=1, *, int table=0, name=None):
        is_counted = isinstance(columns, (int, np.integer))
        if is_counted:
            columns = range(columns)
        Base_Node.__init__(self, len(columns), name=name)
        self.is_counted = is_counted
        self.table, self.last = table, -1
        self.positions = <int*>PyMem_Malloc(self.width * sizeof(int))
        if self.positions == NULL:
            raise MemoryError()
        cdef int i, last = 0
        for i in range(self.width):
            self.positions[i] = columns[i]
            if self.positions[i] < 0 or table < 0:
                raise ValueError("column and table positions count from 0")
            last = max(last, self.positions[i])
        self.last, self.columns = last, tuple(columns)

    def __dealloc__(self):
        PyMem_Free(self.positions)

    cdef dict settings(self):
        columns = self.width if self.is_counted else self.columns
        return {"columns": columns, "table": self.table, "name": self.name}

    cdef void recall(self, Slot* slot, const Tile* tile) noexcept nogil:
        self.forward(slot, tile)

    cdef void forward(self, Slot* slot, const Tile* tile) noexcept nogil:
        cdef const float* start = tile.inputs[self.table]
        cdef const int* place = tile.places[self.table]
        cdef Py_ssize_t i, column
        for i in range(self.width):
            column = self.positions[i] if place == NULL else place[self.positions[i]]
            slot.columns[i] = start + column * TILE


cdef class Bias_Node(Input_Node):
    """An input that is always 1. The L2 penalty does not apply to its weights.

    Parameters
    ----------
    name : object, optional
        A label for the node, which error messages show.
    """

    def __init__(self, *, name=None):
        Base_Node.__init__(self, 1, name=name)
        self.columns = ()

    cdef dict settings(self):
        return {"name": self.name}

    cdef void forward(self, Slot* slot, const Tile* tile) noexcept nogil:
        pass  # its slot is filled with ones once


cdef inline void add_up(
    Base_Node node, Slot* slot, const Tile* tile, Activation kind,
) noexcept nogil:
    cdef const float* base = NULL
    if slot.output >= 0 and tile.base != NULL:
        base = tile.base + <Py_ssize_t>slot.output * TILE
    cdef Sum terms
    describe_sum(&terms, node, slot.inputs, slot.n_inputs, slot.shared_inputs, tile.active)
    terms.kind = kind
    tile.kernels.sum_forward(slot.values, &terms, base, tile.rows)


cdef class Feed_Forward_Node(Base_Node):
    """A node that gives the weighted sum of its links, which is called its net input.

    As an output of a network, it adds that sum to the `base` of the data, if there is one.

    Parameters
    ----------
    width, candidates, name
        These are as for `Base_Node`.
    """

    cdef void forward(self, Slot* slot, const Tile* tile) noexcept nogil:
        add_up(self, slot, tile, LINEAR)

    cdef void forward_row(self, Slot* slot, const Tile* tile) noexcept nogil:
        cdef Py_ssize_t u
        cdef bint based = slot.output >= 0 and tile.base != NULL
        for u in range(self.width if based else 0):
            slot.values[u] = tile.base[(slot.output + u) * TILE]
        tile.kernels.sum_forward_row(slot.values, slot.inputs, slot.n_inputs, self.width, based)


cdef class BP_Node(Feed_Forward_Node):
    """A node that applies an activation to its weighted sum.

    It has no error of its own, so the links that lead to it stay frozen. For a node that learns by
    backpropagation (BP), use `BP_Middle_Node` or `BP_Output_Node`.

    Parameters
    ----------
    width, candidates, name
        These are as for `Base_Node`.
    activation : str
        One of "linear", "logistic", "tanh", "relu", "softmax" and "exp". Softmax needs at least two
        units.
    rescale : pair of array-like, optional
        The pair (scale, shift), each with one number for each unit. The activated values are
        multiplied by the scale, and the shift is added. A pool cannot be rescaled.
    """

    def __init__(self, width=1, activation="logistic", *, candidates=1, rescale=None, name=None):
        self.kind = <Activation><int>activation_number(activation)
        if activation == "softmax" and width == 1:
            raise ValueError("one softmax unit always gives 1; use a logistic unit, or two units")
        Base_Node.__init__(self, width, candidates=candidates, name=name)
        if rescale is not None:
            self.rescaling = np.array(rescale, np.float32, order="C")
            if np.shape(self.rescaling) != (2, width) or candidates > 1:
                raise ValueError(
                    f"rescale needs {width} scales and {width} shifts, and a node of one candidate"
                )
            self.scale = <const float*>cnp.PyArray_DATA(self.rescaling)

    @property
    def activation(self):
        return ACTIVATIONS[self.kind]

    cdef dict settings(self):
        return {
            **Base_Node.settings(self), "activation": self.activation, "rescale": self.rescaling
        }

    cdef void forward(self, Slot* slot, const Tile* tile) noexcept nogil:
        cdef Py_ssize_t c, active = min(self.candidates, tile.active)
        if tile.raw and slot.output >= 0:
            add_up(self, slot, tile, LINEAR)
            return
        add_up(self, slot, tile, self.kind)
        if self.kind == SOFTMAX:
            for c in range(active):
                tile.kernels.activation_forward(
                    SOFTMAX, slot.values + c * self.width * TILE, self.width, tile.rows
                )
        elif self.kind != RELU:
            tile.kernels.activation_forward(self.kind, slot.values, self.width * active, tile.rows)
        if self.scale != NULL:
            tile.kernels.rescale(
                slot.values, self.scale, self.scale + self.width, self.width, tile.rows
            )

    cdef void forward_row(self, Slot* slot, const Tile* tile) noexcept nogil:
        cdef int u
        Feed_Forward_Node.forward_row(self, slot, tile)
        if tile.raw and slot.output >= 0:
            return
        if self.kind == SOFTMAX:
            softmax_across_units(slot.values, self.width)
        else:
            tile.kernels.activation_forward(self.kind, slot.values, 1, padded(self.width))
        if self.scale != NULL:
            for u in range(self.width):
                slot.values[u] = slot.values[u] * self.scale[u] + self.scale[self.width + u]


cdef void softmax_across_units(float* net, int width) noexcept nogil:
    cdef float top = net[0], total = 0
    cdef int u
    for u in range(width):
        top = max(top, net[u])
    for u in range(width):
        net[u] = expf(net[u] - top)
        total += net[u]
    for u in range(width):
        net[u] /= total


cdef class BP_Output_Node(BP_Node):
    """An output node, which compares its values with the targets so that its links can learn.

    Parameters
    ----------
    width, candidates, name
        These are as for `Base_Node`.
    activation : str
        One of the activations of `BP_Node`, which must suit the loss.
    loss : str or callable
        What the training minimises.

        - "squared" is for linear, logistic, tanh or relu units. It is reported as E, which is 100
          times the mean squared error.
        - "cross_entropy" is for logistic or softmax units. Its targets lie from 0 to 1, and with
          softmax those of each row sum to 1.
        - "poisson" is for exp units, whose targets are counts or rates.
        - "quantile" is for linear units, and needs `quantiles`.
        - A function takes a batch's outputs and targets, as matrices, and returns the pair (losses,
          gradient). The losses are one for each row and output, one for each row, or just their
          sum. The gradient is that of their sum with respect to the outputs.
    quantiles : sequence of float
        For the loss "quantile", the quantile that each unit learns, between 0 and 1.
    """

    def __init__(
        self, width=1, activation="logistic", loss="squared", *, quantiles=(), candidates=1,
        name=None,
    ):
        cdef Loss function = find_loss(loss, quantiles)
        function.check(width)
        if activation in ACTIVATIONS and activation not in function.activations:
            raise ValueError(
                f"the loss {loss} needs {' or '.join(function.activations)} units, not "
                f"{activation!r}; softmax and exp units can only be outputs, with a loss that "
                "suits them"
            )
        BP_Node.__init__(self, width, activation, candidates=candidates, name=name)
        self.loss_function = function

    @property
    def loss(self):
        return self.loss_function.given

    cdef dict settings(self):
        return {
            **Base_Node.settings(self), "activation": self.activation, "loss": self.loss,
            "quantiles": self.loss_function.quantiles,
        }

    cdef void forward(self, Slot* slot, const Tile* tile) noexcept nogil:
        if tile.targets == NULL:
            BP_Node.forward(self, slot, tile)
            return
        # Activation, loss and delta in one pass; an output's deltas share its values' memory.
        Feed_Forward_Node.forward(self, slot, tile)
        cdef Answers answers
        answers.values, answers.losses = slot.values, tile.losses
        answers.targets = tile.targets + <Py_ssize_t>slot.output * TILE
        answers.weights = tile.weights + <Py_ssize_t>slot.output * tile.weight_step
        answers.weight_step, answers.quantiles = tile.weight_step, self.loss_function.levels
        answers.kind, answers.units = self.kind, self.width
        answers.candidates, answers.rows, answers.learns = tile.active, tile.rows, tile.learns
        self.loss_function.kernel(tile.kernels)(&answers)

    cdef void backward(self, Slot* slot, const Tile* tile) noexcept nogil:
        cdef Sum terms
        describe_sum(
            &terms, self, slot.learning, slot.n_learning, slot.shared_inputs, tile.active
        )
        cdef int units = terms.units, across = slot.across[tile.is_long]
        if across:
            terms.units = min(units, across)
            tile.kernels.gradient_by_units(&terms, slot.deltas, tile.scratch, tile.rows, tile.ahead)
            terms.units = units - across
        if units > across:
            tile.kernels.gradient_by_rows(
                slot.partial, &terms, slot.deltas + across * TILE, tile.rows
            )

    cdef void finish(self, Slot* slot, const Tile* tile) noexcept nogil:
        cdef Sum terms
        describe_sum(
            &terms, self, slot.learning, slot.n_learning, slot.shared_inputs, tile.active
        )
        terms.units -= slot.across[tile.is_long]
        if terms.units > 0:
            tile.kernels.fold(slot.partial, &terms, slot.across[tile.is_long])

    cdef void backward_row(self, Slot* slot, const Tile* tile) noexcept nogil:
        cdef Py_ssize_t u, column
        for u in range(self.width):
            column = slot.output + u
            slot.deltas[u] = slot.values[u] - tile.targets[column * TILE]
            slot.deltas[u] *= tile.weights[column * tile.weight_step]
        if not self.loss_function.cancels_activation:
            tile.kernels.activation_backward(self.kind, slot.deltas, slot.values, self.width)


cdef class Rprop_Output_Node(BP_Output_Node):
    """An output node that accepts no learning link but `Rprop_Link`.

    Parameters
    ----------
    width, activation, loss, quantiles, candidates, name
        These are as for `BP_Output_Node`.
    """


cdef class BP_Middle_Node(BP_Output_Node):
    """A layer of hidden units, which takes its error from the nodes that it feeds.

    Parameters
    ----------
    width, candidates, name
        These are as for `Base_Node`.
    activation : str
        One of "linear", "logistic", "tanh" and "relu".
    """

    def __init__(self, width=1, activation="logistic", *, candidates=1, name=None):
        BP_Output_Node.__init__(self, width, activation, candidates=candidates, name=name)

    cdef dict settings(self):
        return {**Base_Node.settings(self), "activation": self.activation}

    cdef void forward(self, Slot* slot, const Tile* tile) noexcept nogil:
        BP_Node.forward(self, slot, tile)

    cdef void backward(self, Slot* slot, const Tile* tile) noexcept nogil:
        cdef Sum terms
        describe_sum(&terms, self, slot.downstream, slot.n_downstream, False, tile.active)
        terms.kind, terms.values = self.kind, slot.values
        tile.kernels.sum_backward(slot.deltas, &terms, tile.rows)
        BP_Output_Node.backward(self, slot, tile)

    cdef void backward_row(self, Slot* slot, const Tile* tile) noexcept nogil:
        cdef const Term* terms = slot.downstream
        cdef Py_ssize_t u, t
        cdef float error
        for u in range(self.width):
            error = 0
            for t in range(slot.n_downstream):
                error += terms[t].x[0][0] * terms[t].w[u * terms[t].unit_step]
            slot.deltas[u] = error
        tile.kernels.activation_backward(self.kind, slot.deltas, slot.values, self.width)


cdef class Rprop_Middle_Node(BP_Middle_Node):
    """A layer of hidden units that accepts no learning link but `Rprop_Link`.

    Parameters
    ----------
    width, activation, candidates, name
        These are as for `BP_Middle_Node`.
    """

"""The loss, the error and the activation of a packed net input."""
cimport cython
cimport numpy as cnp
from libc.string cimport memcpy, memset

from ialcore.core.common cimport BRIEF, SOFTMAX, TILE, Activation, Answers, LossKernel
from ialcore.core.losses cimport Own_Loss, find_loss
from ialcore.core.table cimport Data, Part, Rows, Table, aligned_zeros

from ialcore.core.links import Epoch_BP_Link
from ialcore.core.network import Network
from ialcore.core.nodes import Bias_Node, BP_Output_Node, activation_number
from ialcore.core.training import Trainer

cnp.import_array()


cdef double wrong(
    const float* net, const float* targets, const float* weights, Py_ssize_t outputs, int rows,
) noexcept nogil:
    """The weight of the rows whose largest output is not the class."""
    cdef float[TILE] top, target
    cdef float total = 0
    cdef Py_ssize_t r
    for r in range(rows):
        top[r] = net[r]
        target[r] = targets[r] if outputs > 1 or net[r] > 0 else 1 - targets[r]
    for _ in range(1, outputs):
        net += TILE
        targets += TILE
        for r in range(rows):
            target[r] = targets[r] if net[r] > top[r] else target[r]
            top[r] = net[r] if net[r] > top[r] else top[r]
    for r in range(rows):
        total += weights[r] if target[r] < 0.5 else 0
    return total


@cython.final
cdef class Assessor:
    """Scores net inputs of the targets' shape, without the GIL."""

    def __cinit__(self, Table targets not None, objective):
        cdef Py_ssize_t u, outputs = targets.n_columns
        self.targets = targets
        self.kind = <Activation><int>activation_number(objective.activation)
        self.function = find_loss(objective.loss, objective.quantiles)
        self.classify, self.multilabel = objective.error_scale is None, objective.multilabel
        if self.kind == SOFTMAX and not self.classify:
            raise ValueError(
                "softmax outputs are for classification, so the Objective's error_scale must be "
                "None"
            )
        if objective.activation not in self.function.activations:
            raise ValueError(
                f"the loss {self.function.name} cannot have {objective.activation} outputs"
            )
        self.function.check(outputs)
        self.unit = self.function.unit(outputs)
        self.scratch = aligned_zeros(2, outputs, TILE)
        self.values = <float*>self.scratch.data
        self.errors = <double*>(self.values + outputs * TILE)
        self.squared_scales = self.errors + outputs
        for u in range(0 if self.classify else outputs):
            self.squared_scales[u] = objective.error_scale[u] ** 2

    cdef check(self, Rows rows):
        rows.check_for("the view of rows", self.targets)
        if rows.step and self.classify and not self.multilabel:
            raise ValueError(
                "a row is in the right class or not, so it takes just one weight, and not one for "
                "each output"
            )

    cdef double add_losses(self, Table net, Rows rows) noexcept nogil:
        """Returns the summed loss, and fills `errors`."""
        cdef Py_ssize_t i, u, outputs = net.n_columns
        cdef LossKernel kernel = self.function.kernel(net.kernels)
        cdef LossKernel squares = NULL if self.classify else net.kernels.squared_error
        cdef float* values = self.values
        cdef const float* weights
        cdef const float* wanted
        cdef double loss = 0
        cdef Answers answers
        cdef Part part
        memset(self.errors, 0, outputs * sizeof(double))
        for i in range(rows.n_tiles):
            part = rows.parts[i]
            weights, wanted = rows.weights.tile(part.tile), self.targets.tile(part.tile)
            memcpy(values, net.tile(part.tile), outputs * TILE * sizeof(float))
            if squares != NULL:
                for u in range(outputs):
                    answers = Answers(
                        values + u * TILE, wanted + u * TILE, weights + u * rows.step, 0, NULL,
                        self.errors + u, self.kind, 1, 1, part.rows, False,
                    )
                    squares(&answers)
                if kernel == squares:
                    continue
                memcpy(values, net.tile(part.tile), outputs * TILE * sizeof(float))
            elif self.multilabel:
                for u in range(outputs):
                    self.errors[0] += wrong(
                        values + u * TILE, wanted + u * TILE, weights + u * rows.step, 1, part.rows
                    )
            else:
                self.errors[0] += wrong(values, wanted, weights, outputs, part.rows)
            answers = Answers(
                values, wanted, weights, rows.step, self.function.levels, &loss, self.kind, outputs,
                1, part.rows, False,
            )
            if kernel != NULL:  # else the loss is the caller's own
                kernel(&answers)
        for u in range(outputs if squares != NULL and kernel == squares else 0):
            loss += self.errors[u]
        return loss

    cdef Score score(self, Table net, Rows rows) noexcept nogil:
        cdef Py_ssize_t u, outputs = net.n_columns
        cdef double error = 0, loss = self.add_losses(net, rows)
        if self.classify:
            error = self.errors[0] / outputs if self.multilabel else self.errors[0]
        else:
            for u in range(outputs):
                error += self.errors[u] * self.squared_scales[u] / outputs
        return Score(loss * self.unit / rows.total, 100 * error / rows.total)


def assess(Table net not None, Table targets not None, Rows rows not None, objective):
    """Measure how well a net input meets the targets.

    Parameters
    ----------
    net : Table
        The outputs before their activation, as `grow` returns them.
    targets : Table
        The wanted outputs, in the same shape.
    rows : Rows
        The rows to measure.
    objective : Objective
        The activation and the loss of the outputs.

    Returns
    -------
    loss : float
        The objective's loss on those rows.
    error : float
        The percentage of wrong answers. For regression it is E, which is 100 times the mean squared
        error with the targets scaled to a range of 1.
    """
    if (net.n_rows, net.n_columns, net.n_rows) != (
        targets.n_rows, targets.n_columns, rows.weights.n_rows
    ):
        raise ValueError(
            "the net input, the targets and the rows do not match; all need the same number of "
            "rows, and the first two the same number of columns"
        )
    cdef Assessor assessor = Assessor(targets, objective)
    cdef Score score
    assessor.check(rows)
    if 20 * rows.n_tiles * TILE * net.n_columns < BRIEF:
        score = assessor.score(net, rows)
    else:
        with nogil:
            score = assessor.score(net, rows)
    if isinstance(assessor.function, Own_Loss):
        return own_loss(net, targets, rows, objective), score.error
    return score.loss, score.error


cdef double own_loss(Table net, Table targets, Rows rows, objective) except? -1:
    """As that of a network which adds nothing to its base."""
    output = BP_Output_Node(net.n_columns, objective.activation, objective.loss)
    Epoch_BP_Link(Bias_Node(), output)
    return Trainer(Network(output), Data(net, targets, rows, None, net)).loss()[0]


cdef void activate(Table net, Activation kind) noexcept nogil:
    cdef Py_ssize_t tile
    for tile in range(net.n_tiles):
        net.kernels.activation_forward(kind, net.tile(tile), net.n_columns, TILE)


def activated(Table net not None, str activation):
    """Apply an activation to a net input.

    Parameters
    ----------
    net : Table
        The outputs before their activation.
    activation : str
        One of the activations of `BP_Node`.

    Returns
    -------
    Table
        A new table with the activated values.
    """
    cdef Table out = net.copy()
    activate(out, activation_number(activation))
    return out


cdef void add_to_mean(Table mean, Table net, int position, int count) noexcept nogil:
    """Called with each of `count` net inputs in turn, it leaves their mean."""
    cdef Py_ssize_t i, size = net.size()
    cdef float* total = mean.start
    cdef const float* values = net.start
    cdef float divisor = count
    if position == 0:
        memset(total, 0, size * sizeof(float))
    for i in range(size):
        total[i] += values[i]
    for i in range(size if position == count - 1 else 0):
        total[i] /= divisor


def mean_net(nets):
    """The mean of several members' net inputs."""
    cdef Table net, first = nets[0]
    if len(nets) == 1:
        return first
    cdef Table mean = Table(first.n_rows, first.n_columns, first.level)
    for position, net in enumerate(nets):
        if (net.n_rows, net.n_columns) != (mean.n_rows, mean.n_columns):
            raise ValueError("the net inputs differ in shape")
        add_to_mean(mean, net, position, len(nets))
    return mean

"""A module that brings its own loss, streams rows, and selects columns, all without the GIL."""
from libc.math cimport INFINITY, sqrtf
from posix.unistd cimport usleep

from ialcore.core.api cimport (
    IAL_LINEAR, IAL_TANH, ial_chain, ial_chain_extend, ial_chain_free, ial_chain_loss,
    ial_chain_network, ial_chain_new, ial_chain_object, ial_data, ial_data_free, ial_data_new,
    ial_design, ial_design_for, ial_get_weights, ial_grow, ial_growth, ial_growth_default,
    ial_loss_object, ial_network, ial_network_copy, ial_network_free, ial_network_from,
    ial_network_object, ial_network_of, ial_predict, ial_set_weights, ial_step, ial_weight_count,
    ial_widths,
)

import numpy as np

cdef float WIDTH = 0.5


cdef int pseudo_huber(
    void* context, const float* outputs, const float* targets, Py_ssize_t rows, int n_outputs,
    int n_targets, float* losses, float* gradient,
) except -1 nogil:
    cdef float miss, width = (<float*>context)[0]
    cdef Py_ssize_t i
    if n_targets != n_outputs:
        raise ValueError("each output needs a target")
    for i in range(rows * n_outputs):
        miss = outputs[i] - targets[i]
        losses[i] = sqrtf(miss * miss + width * width)
        gradient[i] = miss / losses[i]
    return 0


def loss():
    """The same loss, for networks that are wired in Python."""
    return ial_loss_object(pseudo_huber, &WIDTH)


cdef class Stream:
    """A network of one hidden layer that learns from batches, or any trainer or network."""

    cdef ial_network* network
    cdef int phase  # of work_without_gil: 1 waiting, 2 working, 3 done

    def __dealloc__(self):
        ial_network_free(self.network)

    @staticmethod
    def new(int inputs, int units, int outputs, int targets=0):
        cdef Stream stream = Stream()
        cdef ial_design design = ial_design_for(inputs, outputs)
        design.layers, design.hidden, design.targets = 1, &units, targets or outputs
        design.objective.own_loss, design.objective.context = pseudo_huber, &WIDTH
        stream.network = ial_network_from(&design, NULL)
        return stream

    @staticmethod
    def of(trainer):
        return holding(ial_network_of(trainer))

    def widths(self):
        cdef int inputs, outputs, targets
        ial_widths(self.network, &inputs, &outputs, &targets)
        return inputs, outputs, targets

    def copy(self):
        return holding(ial_network_copy(self.network))

    def trainer(self):
        return ial_network_object(self.network)

    def learn(self, const float[:, ::1] X, const float[:, ::1] Y, const float[:, ::1] W, int batch):
        """One pass over the rows; returns the last batch's loss."""
        cdef Py_ssize_t k, first, rows
        cdef double last = 0
        with nogil:
            for k in range((X.shape[0] + batch - 1) // batch):
                first = k * batch
                rows = min(batch, X.shape[0] - first)
                last = ial_step(
                    self.network, &X[first, 0], &Y[first, 0], rows, &W[first, 0], W.shape[1]
                )
        return last

    def predict(self, const float[:, ::1] X, int outputs):
        cdef float[:, ::1] out = np.empty((X.shape[0], outputs), np.float32)
        with nogil:
            ial_predict(self.network, &X[0, 0], X.shape[0], &out[0, 0])
        return out.base

    def work_without_gil(self, const float[:, ::1] X, float[:, ::1] Y, float[::1] weights):
        """It starts once another thread is in hold_gil."""
        with nogil:
            self.phase = 1
            while self.phase == 1:
                usleep(1000)
            ial_step(self.network, &X[0, 0], &Y[0, 0], X.shape[0], NULL, 0)
            ial_predict(self.network, &X[0, 0], X.shape[0], &Y[0, 0])
            ial_predict(self.network, &X[0, 0], 1, &Y[0, 0])
            ial_get_weights(self.network, &weights[0], weights.shape[0])
            ial_set_weights(self.network, &weights[0], weights.shape[0])
            self.phase = 3

    def hold_gil(self):
        """Whether that work is done while this thread keeps the GIL, for up to five seconds."""
        with nogil:
            while self.phase == 0:
                usleep(1000)
        self.phase = 2
        for _ in range(5000):
            if self.phase == 3:
                return True
            usleep(1000)
        return False

    @property
    def weights(self):
        cdef float[::1] out = np.empty(ial_weight_count(self.network), np.float32)
        ial_get_weights(self.network, &out[0], len(out))
        return out.base

    @weights.setter
    def weights(self, const float[::1] values):
        ial_set_weights(self.network, &values[0], len(values))


cdef Stream holding(ial_network* network):
    cdef Stream stream = Stream()
    stream.network = network
    return stream


def select(const float[:, ::1] X, const float[:, ::1] Y, int stages):
    """The chain of the best columns, its network, and one grown on all columns with its units."""
    cdef ial_growth growth = ial_growth_default()
    growth.activation, growth.objective.activation, growth.rounds = IAL_TANH, IAL_LINEAR, 4
    cdef ial_data* data = ial_data_new(
        &X[0, 0], &Y[0, 0], X.shape[0], X.shape[1], Y.shape[1], X.shape[0] // 3
    )
    cdef ial_chain* chain = NULL
    cdef ial_chain* fork = NULL
    cdef ial_chain* best = NULL
    cdef double least
    cdef int column, units
    try:
        with nogil:
            chain = ial_chain_new(data, &growth)
            for _ in range(stages):
                least = INFINITY
                for column in range(X.shape[1]):
                    fork = ial_chain_extend(chain, &column, 1)
                    if ial_chain_loss(fork) < least:
                        best, fork, least = fork, best, ial_chain_loss(fork)
                    ial_chain_free(fork)
                ial_chain_free(chain)
                chain, best = best, NULL
        grown = holding(ial_grow(data, &growth, &units))
        return ial_chain_object(chain), holding(ial_chain_network(chain)), grown, units
    finally:
        ial_chain_free(best)
        ial_chain_free(chain)
        ial_data_free(data)

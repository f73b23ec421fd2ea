"""Flat functions over opaque handles, for other packages' Cython code. See api.pxd."""
cimport numpy as cnp
from cpython.ref cimport Py_DECREF, Py_INCREF, PyObject

from ialcore.core.table cimport Table
from ialcore.core.training cimport Trainer

from ialcore import core
from ialcore.core.losses import LOSS_NAMES
from ialcore.core.nodes import ACTIVATIONS

cnp.import_array()


cdef cnp.ndarray matrix(const float* start, Py_ssize_t rows, Py_ssize_t columns):
    """A view of the caller's memory."""
    if start == NULL or rows < 1 or columns < 1:
        raise ValueError(f"the data is empty: {rows} rows of {columns} columns")
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_SimpleNewFromData(2, shape, cnp.NPY_FLOAT32, <void*>start)


cdef void* handle_of(owned) noexcept:
    Py_INCREF(owned)
    return <PyObject*>owned


cdef object owned_by(void* handle):
    if handle == NULL:
        raise ValueError("the handle is NULL")
    return <object>handle


cdef void release(void* handle) noexcept with gil:
    if handle != NULL:
        Py_DECREF(<object>handle)


cdef ial_data* ial_data_new(
    const float* X, const float* Y, Py_ssize_t rows, Py_ssize_t inputs, Py_ssize_t outputs,
    Py_ssize_t validation_rows,
) except NULL nogil:
    with gil:
        x, y, n = matrix(X, rows, inputs), matrix(Y, rows, outputs), rows - validation_rows
        if not 0 < n <= rows:
            raise ValueError(f"cannot validate on {validation_rows} of {rows} rows")
        data = core.Data(x, y) if n == rows else core.pack_split(x[:n], y[:n], x[n:], y[n:])
        return <ial_data*>handle_of(data)


cdef void ial_data_free(ial_data* data) noexcept nogil:
    release(data)


cdef ial_network* ial_network_new(
    ial_data* data, const int* hidden, int layers, ial_activation hidden_activation,
    ial_activation output_activation, ial_loss loss, unsigned long long seed,
) except NULL nogil:
    cdef int depth
    with gil:
        packed = owned_by(data)
        activations, losses = dict(enumerate(ACTIVATIONS)), dict(enumerate(LOSS_NAMES))
        node, bias = core.Input_Node(packed.inputs[0].n_columns), core.Bias_Node()
        for depth in range(layers if hidden != NULL else 0):
            source = node
            node = core.Rprop_Middle_Node(hidden[depth], activations.get(hidden_activation))
            core.connect([source, bias], node)
        output = core.Rprop_Output_Node(
            packed.targets.n_columns, activations.get(output_activation), losses.get(loss)
        )
        core.connect([node, bias], output)
        return ial_network_of(Trainer(core.Network(output).randomise(seed), packed))


cdef ial_network* ial_network_of(object trainer) except NULL:
    is_trainer = isinstance(trainer, Trainer)
    if not is_trainer or trainer.network.candidates > 1 or len(trainer.data.inputs) > 1:
        raise TypeError("expected a Trainer of one candidate on one input table")
    return <ial_network*>handle_of(trainer)


cdef void ial_network_free(ial_network* network) noexcept nogil:
    release(network)


cdef int ial_train(
    ial_network* network, int max_epochs, int patience, ial_result* result,
) except -1 nogil:
    with gil:  # the Trainer lets go of it while it works
        trainer = owned_by(network)
        schedule = core.Schedule.patient(max_epochs, patience) if patience else max_epochs
        (outcome,), rows = trainer.train(schedule), trainer.data.validation
        if result != NULL:
            result[0] = ial_result(
                trainer.loss()[0], float("nan") if rows is None else trainer.loss(rows)[0],
                outcome.epochs, outcome.best_epoch,
            )
    return 0


cdef int ial_predict(
    ial_network* network, const float* X, Py_ssize_t rows, float* out,
) except -1 nogil:
    with gil:
        trainer = owned_by(network)
        trained_on = <Table>trainer.data.inputs[0]
        inputs = core.pack(matrix(X, rows, trained_on.n_columns), trained_on.level)
        matrix(out, rows, trainer.network.n_outputs)[...] = trainer.network.predict(inputs)
    return 0

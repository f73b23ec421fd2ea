"""Flat functions over opaque handles, for other packages' Cython code. See api.pxd."""
cimport cython
cimport numpy as cnp
from cpython.ref cimport Py_DECREF, Py_INCREF, PyObject
from libc.math cimport NAN, isfinite
from libc.string cimport memcpy

from ialcore.core.arrays cimport Choice, Matrix, floats_at
from ialcore.core.common cimport Block
from ialcore.core.links cimport Base_Link
from ialcore.core.losses cimport compiled_loss
from ialcore.core.network cimport Network, Predictor
from ialcore.core.stream cimport Stream
from ialcore.core.training cimport Trainer

from functools import partial

from ialcore import core
from ialcore.core.chain import wire_stages
from ialcore.core.losses import LOSS_NAMES
from ialcore.core.nodes import ACTIVATIONS

cnp.import_array()

cdef extern from "Python.h" nogil:
    PyObject* item "PyTuple_GET_ITEM"(PyObject* items, Py_ssize_t at)

ial_api_version_2 = IAL_API_VERSION


@cython.final
cdef class Handle:
    """What an ial_network is: a network, with all that it needs to run without the GIL."""

    cdef Network network
    cdef Trainer trainer  # or None
    cdef Stream stream    # once it has taken a step
    cdef Predictor by_tile, by_row
    cdef tuple links
    cdef Py_ssize_t n_links, n_inputs, n_targets, n_weights

    def __cinit__(self, learner, Py_ssize_t n_inputs, Py_ssize_t n_targets, level):
        self.trainer = learner if isinstance(learner, Trainer) else None
        self.network = learner if self.trainer is None else self.trainer.network
        if self.network is None or self.network.candidates > 1:
            raise TypeError("expected a Trainer or a Network of one candidate")
        self.links, self.n_inputs, self.n_targets = self.network.links, n_inputs, n_targets
        self.n_links = len(self.links)
        self.n_weights = sum([link.weights.size for link in self.links])
        self.by_tile = Predictor(self.network, n_inputs, False, level)
        self.by_row = Predictor(self.network, n_inputs, True, level)

    cdef Trainer learner(self):
        if self.trainer is None:
            raise ValueError("this network is frozen: it predicts, but does not learn")
        return self.trainer

    cdef double step(
        self, const float* X, const float* Y, Py_ssize_t rows, const float* weights, int columns,
    ) except? -1 nogil:
        require_rows(X, rows, self.n_inputs)
        require_rows(Y, rows, self.n_targets)
        if self.stream is None:
            with gil:
                self.stream = self.learner().streaming()
        cdef Matrix x = floats_at(X, rows, self.n_inputs, True)
        cdef Matrix y = floats_at(Y, rows, self.n_targets, True)
        cdef Matrix w = floats_at(weights, rows, columns, True)
        return self.stream.step(&x, &y, NULL if weights == NULL else &w, Choice(NULL, 0, rows))

    cdef int predict(self, const float* X, Py_ssize_t rows, float* out) except -1 nogil:
        require_rows(X, rows, self.n_inputs)
        require_rows(out, rows, self.network.n_outputs)
        cdef Matrix x = floats_at(X, rows, self.n_inputs, True)
        return self.by_row.predict(&x, out) if rows == 1 else self.by_tile.predict(&x, out)

    cdef int exchange(self, float* vector, Py_ssize_t size, bint into_links) except -1 nogil:
        """Copy all weights, one way or the other."""
        cdef Py_ssize_t i, row, width
        cdef Block block
        require_rows(vector, 1, size)
        if size != self.n_weights:
            with gil:
                raise ValueError(f"the network has {self.n_weights} weights, not {size}")
        for i in range(size if into_links else 0):
            if not isfinite(vector[i]):
                raise ValueError("a link's weights must be finite")
        for i in range(self.n_links):
            block = (<Base_Link>item(<PyObject*>self.links, i)).block
            width = (<Base_Link>item(<PyObject*>self.links, i)).width
            for row in range(block.rows):
                if into_links:
                    memcpy(block.w + row * block.stride, vector, width * sizeof(float))
                else:
                    memcpy(vector, block.w + row * block.stride, width * sizeof(float))
                vector += width
        return 0


cdef int require_rows(const float* start, Py_ssize_t rows, Py_ssize_t columns) except -1 nogil:
    if start == NULL or rows < 1 or columns < 1:
        with gil:
            raise ValueError(f"the data is NULL or empty: {rows} rows of {columns} columns")
    return 0


cdef cnp.ndarray matrix(const float* start, Py_ssize_t rows, Py_ssize_t columns):
    """A view of the caller's memory."""
    require_rows(start, rows, columns)
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_SimpleNewFromData(2, shape, cnp.NPY_FLOAT32, <void*>start)


cdef void* handle_of(owned) noexcept:
    Py_INCREF(owned)
    return <PyObject*>owned


cdef ial_network* network_on(learner, data) except NULL:
    """Its rows have the data's columns."""
    if len(data.inputs) > 1:
        raise TypeError("the API reads one input table, but this data has several")
    inputs = data.inputs[0]
    handle = Handle(learner, inputs.n_columns, data.targets.n_columns, inputs.level)
    return <ial_network*>handle_of(handle)


cdef PyObject* given(const void* pointer) except NULL nogil:
    if pointer == NULL:
        with gil:
            raise ValueError("a handle or a setting is NULL")
    return <PyObject*>pointer


cdef void release(void* handle) noexcept with gil:
    if handle != NULL:
        Py_DECREF(<object>handle)


cdef name_of(int code, tuple names):
    """An unknown code stays a number, which the core then refuses."""
    return names[code] if 0 <= code < len(names) else code


cdef objective_of(const ial_objective* objective):
    loss = name_of(objective.loss, LOSS_NAMES)
    if objective.own_loss != NULL:
        loss = compiled_loss(objective.own_loss, objective.context)
    return core.Objective(name_of(objective.activation, ACTIVATIONS), loss)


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
    cdef ial_design design
    with gil:
        packed = <object>given(data)
        design = ial_design_for(packed.inputs[0].n_columns, packed.targets.n_columns)
    design.hidden, design.layers = hidden, 0 if hidden == NULL else layers
    design.activation, design.rule, design.seed = hidden_activation, IAL_RPROP, seed
    design.objective.activation, design.objective.loss = output_activation, loss
    return ial_network_from(&design, data)


cdef ial_design ial_design_for(int inputs, int outputs) noexcept nogil:
    cdef ial_objective objective = ial_objective(IAL_LINEAR, IAL_SQUARED, NULL, NULL)
    return ial_design(inputs, outputs, outputs, 0, NULL, IAL_TANH, objective, IAL_ADAM, 0.01, 0)


cdef Network layered(const ial_design* design):
    link = name_of(design.rule, (
        core.Rprop_Link, partial(core.Epoch_BP_Link, rate=design.rate),
        partial(core.Adam_Link, rate=design.rate),
    ))
    if not callable(link):
        raise ValueError(f"unknown rule {link}; api.pxd lists the rules that a design can have")
    if design.layers < 0 or (design.layers and design.hidden == NULL):
        raise ValueError(f"{design.layers} layers need as many numbers of hidden units")
    node, bias = core.Input_Node(design.inputs), core.Bias_Node()
    for units in design.hidden[:design.layers]:
        source, node = node, core.BP_Middle_Node(units, name_of(design.activation, ACTIVATIONS))
        link([source, bias], node)
    objective = objective_of(&design.objective)
    output = core.BP_Output_Node(design.outputs, objective.activation, objective.loss)
    link([node, bias], output)
    return Network(output).randomise(design.seed)


cdef ial_network* ial_network_from(const ial_design* design, ial_data* data) except NULL nogil:
    given(design)
    with gil:
        packed = None if data == NULL else <object>data
        trainer, widths = Trainer(layered(design), packed), (design.inputs, design.targets)
        if packed and widths != (packed.inputs[0].n_columns, packed.targets.n_columns):
            raise ValueError(f"the data does not have the design's inputs and targets, {widths}")
        trainer.widths = widths
        return ial_network_of(trainer)


cdef ial_network* ial_network_of(object trainer) except NULL:
    if not isinstance(trainer, (Trainer, Network)):
        raise TypeError(f"expected a Trainer or a Network, got {type(trainer).__name__}")
    if isinstance(trainer, Network):
        handle = Handle(trainer, max(1, trainer.n_inputs), trainer.n_outputs, None)
    elif trainer.data is None:
        handle = Handle(trainer, *(<Trainer>trainer).row_widths(), (<Trainer>trainer).level)
    else:
        return network_on(trainer, trainer.data)
    return <ial_network*>handle_of(handle)


cdef int ial_widths(ial_network* network, int* inputs, int* outputs, int* targets) except -1 nogil:
    given(network)
    given(inputs)
    given(outputs)
    given(targets)
    inputs[0], targets[0] = (<Handle>network).n_inputs, (<Handle>network).n_targets
    outputs[0] = (<Handle>network).network.n_outputs
    return 0


cdef ial_network* ial_network_copy(ial_network* network) except NULL nogil:
    with gil:
        old, learner = <Handle>given(network), ial_network_object(network).copy()
        new = Handle(learner, old.n_inputs, old.n_targets, old.by_row.inputs.level)
        return <ial_network*>handle_of(new)


cdef object ial_network_object(ial_network* network):
    cdef Handle handle = <Handle>given(network)
    return handle.trainer or handle.network


cdef void ial_network_free(ial_network* network) noexcept nogil:
    release(network)


cdef object ial_loss_object(ial_loss_function function, void* context):
    given(<void*>function)
    return compiled_loss(function, context)


cdef int ial_train(
    ial_network* network, int max_epochs, int patience, ial_result* result,
) except -1 nogil:
    with gil:  # the Trainer lets go of it while it works
        trainer = (<Handle>given(network)).learner()
        schedule = core.Schedule.patient(max_epochs, patience) if patience else max_epochs
        (outcome,), rows = trainer.train(schedule), trainer.data.validation
        if result != NULL:
            result[0] = ial_result(
                trainer.loss()[0], NAN if rows is None else trainer.loss(rows)[0],
                outcome.epochs, outcome.best_epoch,
            )
    return 0


cdef double ial_step(
    ial_network* network, const float* X, const float* Y, Py_ssize_t rows, const float* weights,
    int weight_columns,
) except? -1 nogil:
    given(network)
    return (<Handle>network).step(X, Y, rows, weights, weight_columns)


cdef int ial_predict(
    ial_network* network, const float* X, Py_ssize_t rows, float* out,
) except -1 nogil:
    given(network)
    return (<Handle>network).predict(X, rows, out)


cdef Py_ssize_t ial_weight_count(ial_network* network) except -1 nogil:
    given(network)
    return (<Handle>network).n_weights


cdef int ial_get_weights(ial_network* network, float* out, Py_ssize_t size) except -1 nogil:
    given(network)
    return (<Handle>network).exchange(out, size, False)


cdef int ial_set_weights(
    ial_network* network, const float* weights, Py_ssize_t size,
) except -1 nogil:
    given(network)
    return (<Handle>network).exchange(<float*>weights, size, True)


cdef ial_growth ial_growth_default() noexcept nogil:
    cdef ial_objective objective = ial_objective(IAL_LOGISTIC, IAL_SQUARED, NULL, NULL)
    return ial_growth(IAL_LOGISTIC, objective, 8, 30, 5000, False, 0)


cdef ial_network* ial_grow(ial_data* data, const ial_growth* growth, int* units) except NULL nogil:
    with gil:
        chain = empty_chain(data, growth)
        chain = chain.extend(range(chain.data.inputs[0].n_columns))
        if units != NULL:
            units[0] = chain.stages[0].subnetwork.n_units
        return frozen(chain)


cdef empty_chain(ial_data* data, const ial_growth* growth):
    given(growth)
    settings = core.Growth(
        name_of(growth.activation, ACTIVATIONS), growth.candidates, rounds=growth.rounds,
        schedule=core.Schedule(growth.max_epochs),
    )
    objective = objective_of(&growth.objective)
    return core.Chain(<object>given(data), objective, settings, growth.seed, growth.reads_all)


cdef ial_network* frozen(chain) except NULL:
    if not chain.stages:
        raise ValueError("a chain without stages has no network")
    output = core.BP_Node(chain.data.targets.n_columns, chain.objective.activation)
    wire_stages(chain.stages, chain.reads_all, output)
    return network_on(Network(output), chain.data)


cdef ial_chain* ial_chain_new(ial_data* data, const ial_growth* growth) except NULL nogil:
    with gil:
        return ial_chain_of(empty_chain(data, growth))


cdef ial_chain* ial_chain_extend(ial_chain* chain, const int* columns, int count) except NULL nogil:
    given(columns)
    with gil:
        return ial_chain_of(ial_chain_object(chain).extend([j for j in columns[:count]]))


cdef double ial_chain_loss(ial_chain* chain) except? -1 nogil:
    with gil:
        return ial_chain_object(chain).loss


cdef ial_network* ial_chain_network(ial_chain* chain) except NULL nogil:
    with gil:
        return frozen(ial_chain_object(chain))


cdef ial_chain* ial_chain_of(object chain) except NULL:
    if not isinstance(chain, core.Chain):
        raise TypeError(f"expected a Chain, got {type(chain).__name__}")
    return <ial_chain*>handle_of(chain)


cdef object ial_chain_object(ial_chain* chain):
    return <object>given(chain)


cdef void ial_chain_free(ial_chain* chain) noexcept nogil:
    release(chain)

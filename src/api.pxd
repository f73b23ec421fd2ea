# ialcore's Cython API: `from ialcore.core.api cimport ...`. See docs/backend.md.
#
# Matrices are row-major float32. A handle is used by one thread at a time, and freed once. A
# function that is marked nogil takes the GIL only to check, pack or raise, never while it trains.
# ial_step, ial_predict and the functions on weights do not take it at all, once they are warm.

cdef enum:
    IAL_API_VERSION = 2

# Cython imports this into every module that cimports from here, before that module runs. An
# ialcore that cannot serve this version does not export it, so the import fails.
cdef int ial_api_version_2

cdef struct ial_data:
    char opaque

cdef struct ial_network:
    char opaque

cdef struct ial_chain:
    char opaque

cdef enum ial_activation:
    IAL_LINEAR, IAL_LOGISTIC, IAL_TANH, IAL_RELU, IAL_SOFTMAX, IAL_EXP

cdef enum ial_loss:
    IAL_SQUARED, IAL_CROSS_ENTROPY, IAL_POISSON

cdef enum ial_rule:
    IAL_RPROP, IAL_DESCENT, IAL_ADAM

cdef struct ial_result:
    double train_loss
    double validation_loss  # NaN without validation rows
    int epochs
    int best_epoch

# Your own loss. From outputs[rows][n_outputs] and targets[rows][n_targets], it writes
# losses[rows][n_outputs] and the gradient[rows][n_outputs] of their sum; both start as zeros.
# It returns 0, or raises.
ctypedef int (*ial_loss_function)(
    void* context, const float* outputs, const float* targets, Py_ssize_t rows, int n_outputs,
    int n_targets, float* losses, float* gradient,
) except -1 nogil

cdef struct ial_objective:
    ial_activation activation   # of the outputs
    ial_loss loss
    ial_loss_function own_loss  # in place of `loss`, unless it is NULL
    void* context               # for `own_loss`; it must outlive the handles

cdef struct ial_design:
    int inputs, outputs
    int targets                 # as many as the outputs, unless the loss is your own
    int layers
    const int* hidden           # [layers] units
    ial_activation activation   # of the hidden units
    ial_objective objective
    ial_rule rule
    float rate                  # of descent and Adam
    unsigned long long seed

cdef struct ial_growth:
    ial_activation activation   # of the hidden units
    ial_objective objective
    int candidates, rounds, max_epochs  # as in ialcore.core.Growth and its Schedule
    bint reads_all              # as in ialcore.core.Chain
    unsigned long long seed


# Data

# Packs a copy of X[rows][inputs] and Y[rows][outputs]; the last `validation_rows` rows validate.
cdef ial_data* ial_data_new(
    const float* X, const float* Y, Py_ssize_t rows, Py_ssize_t inputs, Py_ssize_t outputs,
    Py_ssize_t validation_rows,
) except NULL nogil
cdef void ial_data_free(ial_data* data) noexcept nogil


# Networks

# A layered RPROP network on that data, with hidden[layers] units. It keeps the data alive.
cdef ial_network* ial_network_new(
    ial_data* data, const int* hidden, int layers, ial_activation hidden_activation,
    ial_activation output_activation, ial_loss loss, unsigned long long seed,
) except NULL nogil

# A design to vary: no hidden layer, tanh, linear outputs, squared loss, and Adam at 0.01.
cdef ial_design ial_design_for(int inputs, int outputs) noexcept nogil

# A layered network. Without `data`, which may be NULL, it learns only by ial_step.
cdef ial_network* ial_network_from(const ial_design* design, ial_data* data) except NULL nogil

# The same handle for any graph: from an ialcore.core.Trainer, or just to predict from a Network.
# Its rows are as wide as the trainer's data, its last step or its design. Failing those, they end
# at the last column that the network reads, and have a target for each output.
cdef ial_network* ial_network_of(object trainer) except NULL

# The columns of the matrices that ial_step and ial_predict take and give.
cdef int ial_widths(ial_network* network, int* inputs, int* outputs, int* targets) except -1 nogil

# With its own weights and optimiser state, on the same data.
cdef ial_network* ial_network_copy(ial_network* network) except NULL nogil

# The Trainer behind the handle, or the Network if it does not learn; to pickle, for instance.
cdef object ial_network_object(ial_network* network)
cdef void ial_network_free(ial_network* network) noexcept nogil

# A `loss` for ialcore.core's output nodes and objectives.
cdef object ial_loss_object(ial_loss_function function, void* context)

# Trains for `max_epochs`. With a `patience`, it stops after that many epochs without a lower
# validation loss, and keeps the best weights.
cdef int ial_train(
    ial_network* network, int max_epochs, int patience, ial_result* result,
) except -1 nogil

# One update from X[rows][inputs] and Y[rows][targets]; returns their loss before it. `weights` is
# NULL, or [rows][weight_columns] with one column or one for each output.
cdef double ial_step(
    ial_network* network, const float* X, const float* Y, Py_ssize_t rows, const float* weights,
    int weight_columns,
) except? -1 nogil

# Writes out[rows][outputs] for X[rows][inputs].
cdef int ial_predict(
    ial_network* network, const float* X, Py_ssize_t rows, float* out,
) except -1 nogil

# All weights as one vector: link after link, each [source units][target units]. In a layered
# network, a link's last row is the bias. `size` must be their number.
cdef Py_ssize_t ial_weight_count(ial_network* network) except -1 nogil
cdef int ial_get_weights(ial_network* network, float* out, Py_ssize_t size) except -1 nogil
cdef int ial_set_weights(
    ial_network* network, const float* weights, Py_ssize_t size,
) except -1 nogil


# Growing, and the chain. Their data needs validation rows, and the networks that they give predict
# but do not learn.

# The thesis recipe's settings, to vary.
cdef ial_growth ial_growth_default() noexcept nogil

# Grows hidden units on all inputs. Their number goes to `units`, unless that is NULL.
cdef ial_network* ial_grow(ial_data* data, const ial_growth* growth, int* units) except NULL nogil

# A chain without stages. It keeps the data alive.
cdef ial_chain* ial_chain_new(ial_data* data, const ial_growth* growth) except NULL nogil

# A new chain with one more stage, on columns[count]. The old one stays as it is, to fork from.
cdef ial_chain* ial_chain_extend(ial_chain* chain, const int* columns, int count) except NULL nogil

# On the validation rows; infinite before the first stage.
cdef double ial_chain_loss(ial_chain* chain) except? -1 nogil

# It takes rows with all of the data's columns, and gives activated outputs.
cdef ial_network* ial_chain_network(ial_chain* chain) except NULL nogil

# From and to an ialcore.core.Chain.
cdef ial_chain* ial_chain_of(object chain) except NULL
cdef object ial_chain_object(ial_chain* chain)
cdef void ial_chain_free(ial_chain* chain) noexcept nogil

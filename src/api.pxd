# ialcore's Cython API: `from ialcore.core.api cimport ...`. See docs/backend.md.
#
# Matrices are row-major float32. A handle is used by one thread at a time. Every function may be
# called without the GIL, and takes it only to check, pack or raise, never while it trains.

cdef struct ial_data
cdef struct ial_network

cdef enum ial_activation:
    IAL_LINEAR, IAL_LOGISTIC, IAL_TANH, IAL_RELU, IAL_SOFTMAX

cdef enum ial_loss:
    IAL_SQUARED, IAL_CROSS_ENTROPY

cdef struct ial_result:
    double train_loss
    double validation_loss  # NaN without validation rows
    int epochs
    int best_epoch

# Packs a copy of X[rows][inputs] and Y[rows][outputs]; the last `validation_rows` rows validate.
cdef ial_data* ial_data_new(
    const float* X, const float* Y, Py_ssize_t rows, Py_ssize_t inputs, Py_ssize_t outputs,
    Py_ssize_t validation_rows,
) except NULL nogil
cdef void ial_data_free(ial_data* data) noexcept nogil

# A layered RPROP network on that data, with hidden[layers] units. It keeps the data alive.
cdef ial_network* ial_network_new(
    ial_data* data, const int* hidden, int layers, ial_activation hidden_activation,
    ial_activation output_activation, ial_loss loss, unsigned long long seed,
) except NULL nogil

# The same handle for any graph, from an ialcore.core.Trainer.
cdef ial_network* ial_network_of(object trainer) except NULL
cdef void ial_network_free(ial_network* network) noexcept nogil

# Trains for `max_epochs`. With a `patience`, it stops after that many epochs without a lower
# validation loss, and keeps the best weights.
cdef int ial_train(
    ial_network* network, int max_epochs, int patience, ial_result* result,
) except -1 nogil

# Writes out[rows][outputs] for X[rows][inputs].
cdef int ial_predict(
    ial_network* network, const float* X, Py_ssize_t rows, float* out,
) except -1 nogil

"""A package that builds on ialcore's Cython API."""
from ialcore.core.api cimport (
    IAL_LOGISTIC, IAL_SQUARED, IAL_TANH, ial_data, ial_data_free, ial_data_new, ial_network,
    ial_network_free, ial_network_new, ial_predict, ial_result, ial_train,
)


def learn(int units):
    """XOR's four answers, and the training loss."""
    cdef float[8] X = [0, 0, 0, 1, 1, 0, 1, 1]
    cdef float[4] Y = [0, 1, 1, 0], answers
    cdef ial_data* data = NULL
    cdef ial_network* network = NULL
    cdef ial_result result
    with nogil:
        try:
            data = ial_data_new(X, Y, 4, 2, 1, 0)
            network = ial_network_new(data, &units, 1, IAL_TANH, IAL_LOGISTIC, IAL_SQUARED, 0)
            ial_train(network, 300, 0, &result)
            ial_predict(network, X, 4, answers)
        finally:
            ial_network_free(network)
            ial_data_free(data)
    return answers, result.train_loss

"""The few calls of FANN's float library that the benchmarks need."""

import ctypes as c
from ctypes.util import find_library
from functools import cache

import numpy as np
import pytest

INCREMENTAL, RPROP = 0, 2
SIGMOID = 3
LINEAR_ERROR = 0


@cache
def library():
    return c.CDLL(find_library("floatfann") or pytest.skip("FANN is not installed"))


def call(name, *arguments, returns=None):
    function = getattr(library(), f"fann_{name}")
    function.restype = returns
    result = function(*(c.c_float(a) if isinstance(a, float) else a for a in arguments))
    return c.c_void_p(result) if returns is c.c_void_p else result


def train_data(X, Y, folder):
    lines = [f"{len(X)} {X.shape[1]} {Y.shape[1]}"]
    lines += [" ".join(f"{v:.7g}" for v in row) for row in np.hstack([X, Y])]
    (folder / "fann.train").write_text("\n".join(lines) + "\n")
    return call("read_train_from_file", bytes(folder / "fann.train"), returns=c.c_void_p)


def logistic(network, algorithm):
    """FANN's sigmoid with steepness 0.5 is the logistic function."""
    for layer in ("hidden", "output"):
        call(f"set_activation_function_{layer}", network, SIGMOID)
        call(f"set_activation_steepness_{layer}", network, 0.5)
    call("set_train_error_function", network, LINEAR_ERROR)
    call("set_training_algorithm", network, algorithm)
    return network


def layered(sizes, algorithm):
    shape = (c.c_uint * len(sizes))(*sizes)
    return logistic(call("create_standard_array", len(sizes), shape, returns=c.c_void_p), algorithm)


def epoch(network, data):
    return call("train_epoch", network, data, returns=c.c_float)


def cascade(data, n_inputs, n_outputs, units):
    """Grown from pools of 8 logistic candidates."""
    network = call("create_shortcut", 2, n_inputs, n_outputs, returns=c.c_void_p)
    logistic(network, RPROP)
    call("set_cascade_activation_functions", network, (c.c_int * 1)(SIGMOID), 1)
    call("set_cascade_activation_steepnesses", network, (c.c_float * 1)(0.5), 1)
    call("set_cascade_num_candidate_groups", network, 8)
    call("cascadetrain_on_data", network, data, units, 0, 0.0)
    return network


def outputs(network, X, n_outputs):
    rows = np.ascontiguousarray(X, np.float32)
    pointer = c.POINTER(c.c_float)
    return np.array(
        [call("run", network, r.ctypes.data_as(pointer), returns=pointer)[:n_outputs] for r in rows]
    )

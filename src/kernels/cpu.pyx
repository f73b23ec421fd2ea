"""Choosing the kernels that this processor can run."""
from ialcore.core.common cimport RUNS_AVX2, RUNS_AVX512

import os
from functools import cache
from importlib import import_module
from itertools import compress

LEVELS = ("baseline", "avx2", "avx512")
# The 16-lane code in portable C: slow, but it lets any machine test that width.
EMULATED = "emulated16"


@cache
def available_levels():
    """Return the names of the CPU levels that this machine can run, slowest first.

    A level is a set of vector instructions: "baseline", "avx2" or "avx512".
    """
    return tuple(compress(LEVELS, (True, RUNS_AVX2, RUNS_AVX512)))


@cache
def default_level():
    """Return the name of the CPU level that is used unless you ask for another.

    It is the best available one, unless the environment variable IALCORE_CPU lowers it.
    """
    wanted = os.environ.get("IALCORE_CPU", "").strip().lower() or "avx512"
    if wanted == EMULATED:
        return wanted
    if wanted not in LEVELS:
        raise ValueError(f"IALCORE_CPU is {wanted!r}; choose from {', '.join(LEVELS)}")
    return LEVELS[min(LEVELS.index(wanted), len(available_levels()) - 1)]


@cache
def load_level(level):
    """A level's name and kernels. Its module is imported only once it is known to run here."""
    level = level or default_level()
    if level not in (*available_levels(), EMULATED):
        raise ValueError(
            f"CPU level {level!r} does not run here; choose from {', '.join(available_levels())}"
        )
    return level, import_module(f"ialcore.core.kernels_{level}").capsule


def nearest_level(level):
    """For a pickle, which may come from a better processor: None if that level does not run."""
    return level if level in (*available_levels(), EMULATED) else None

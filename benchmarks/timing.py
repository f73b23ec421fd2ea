"""Timing on a noisy machine: contenders take turns, and each keeps its best time."""

import os
import subprocess
import sys
from pathlib import Path
from time import perf_counter, process_time

import pytest


def seconds(work):
    start = perf_counter()
    work()
    return perf_counter() - start


def race(benchmark, ours, rounds=15, **peers):
    """Best seconds of `ours` and of each peer. A peer's turn comes before each of our rounds."""
    best = dict.fromkeys(peers, float("inf"))

    def peers_turn():
        for name, work in peers.items():
            best[name] = min(best[name], seconds(work))

    benchmark.pedantic(ours, setup=peers_turn, rounds=rounds)
    return benchmark.stats.stats.min, best


def data_path(pattern):
    found = sorted(Path(os.environ.get("IALCORE_DATA", "missing")).glob(f"**/{pattern}"))
    return found[0] if found else pytest.skip(f"{pattern} is not under IALCORE_DATA")


def extra_megabytes(setup, work):
    """How far `work` lifts the peak resident memory of a new process that has run `setup`."""
    script = f"""
import re
def status(key):
    return int(re.search(key + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024 / 1e6
{setup}
open("/proc/self/clear_refs", "w").write("5")
before = status("VmRSS")
{work}
print(status("VmHWM") - before)
"""
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return float(done.stdout.split()[-1])


def processor_seconds(work):
    """The best of three, or one run if it is long."""
    times = []
    while len(times) < 3 and sum(times) < 2:
        start = process_time()
        work()
        times.append(process_time() - start)
    return min(times)

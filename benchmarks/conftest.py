"""Each benchmark times ialcore and its peers in one run, and adds rows to a table of ratios."""

import os

# One thread on every side; these must be set before NumPy loads its BLAS.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

# Where ialcore is held to AVX2, so are its peers.
if os.environ.get("IALCORE_CPU") == "avx2":
    os.environ.update(
        NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR",
        OPENBLAS_CORETYPE="Haswell",
        ATEN_CPU_CAPABILITY="avx2",
        MKL_ENABLE_INSTRUCTIONS="AVX2",
        ONEDNN_MAX_CPU_ISA="AVX2",
        # YNNPACK would use AVX-512 whatever it is told, so the products go to oneDNN.
        XLA_FLAGS="--xla_cpu_max_isa=AVX2 --xla_cpu_experimental_ynn_fusion_type=",
    )

import numpy as np  # noqa: E402
import pytest  # noqa: E402

TABLES = {}


def pytest_addoption(parser):
    parser.addoption("--catboost", action="store_true", help="run CatBoost on the large tables too")
    parser.addoption("--frontier", metavar="FILE.svg", help="draw loss against time")


@pytest.fixture
def record():
    """record(table, row, **figures). Columns named as ratios get a geometric mean."""

    def add(table, row, **figures):
        TABLES.setdefault(table, {})[row] = figures

    return add


def cell(value):
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        if 0.9995 <= value < 1.1:  # where a ratio of losses needs another digit
            return f"{value:.3f}"
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return str(value)


def pytest_terminal_summary(terminalreporter):
    for title, rows in TABLES.items():
        columns = list(next(iter(rows.values())))
        ratios = [c for c in columns if c.startswith(("x_", "of_"))]
        if len(rows) > 1 and ratios:
            means = {
                c: float(np.exp(np.mean([np.log(r[c]) for r in rows.values()]))) for c in ratios
            }
            counts = [c for c in columns if c.startswith("beats_")]
            means |= {c: f"{sum(r[c] for r in rows.values())} of {len(rows)}" for c in counts}
            rows = {**rows, "geometric mean": means}
        heads = [c.replace("x_", "× ", c.startswith("x_")).replace("_", " ") for c in columns]
        lines = [[title, *heads], ["---"] * (len(columns) + 1)]
        lines += [[name, *(cell(row.get(c, "")) for c in columns)] for name, row in rows.items()]
        terminalreporter.write_line("\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines))

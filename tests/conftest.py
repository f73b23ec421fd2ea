import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from ialcore import core
from ialcore.data.packing import Packed

os.environ["MPLBACKEND"] = "Agg"
settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(params=[*core.available_levels(), "emulated16"])
def level(request):
    return request.param


@pytest.fixture(scope="session")
def public():
    """public(name) is the path of a public data file; without it the test is skipped."""
    folder = os.environ.get("IALCORE_DATA")
    if folder:
        folder = os.environ["IALCORE_DATA"] = str(Path(folder).resolve())

    def find(name):
        found = sorted(Path(folder).rglob(name)) if folder else []
        return found[0] if found else pytest.skip(f"set IALCORE_DATA to a folder that has {name}")

    return find


@pytest.fixture
def python(tmp_path):
    """python(code) runs it in a new process, away from the source folder."""

    def run(code, *, prefix=(), **environment):
        done = subprocess.run(
            [*prefix, sys.executable, "-P", "-c", code],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=300,
            env={**os.environ, **environment},
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def numeric_rows(seed):
    """400 rows of 8 columns, labels, and a numeric target. Columns 4 and 7 are noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(400, 8))
    signal = X[:, 0] + np.abs(X[:, 1]) + X[:, 2] * X[:, 3] + 1.5 * X[:, 5] + np.sin(2 * X[:, 6])
    target = signal + 0.2 * rng.normal(size=400)
    return X, (target > 0.8).astype(int), target


@pytest.fixture
def numbers():
    return numeric_rows(0)


@pytest.fixture
def unseen():
    """Rows like `numbers`, to score on."""
    return numeric_rows(1)


def customer_rows(seed):
    """A table with text, gaps, dates and an identifier; `churn` is its last column."""
    rng, n = np.random.default_rng(seed), 240
    table = pd.DataFrame(
        {
            "customer_id": np.arange(n) + 100,
            "joined": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 600, n), "D"),
            "city": rng.choice(["Zürich", "New York", "Malmö"], n),
            "income": rng.normal(4000, 1500, n).round(2),
            "visits": rng.integers(0, 30, n),
            "rate": np.where(rng.random(n) < 0.1, np.nan, rng.random(n).round(3)),
        }
    )
    risk = 2.0 * (table["city"] == "Malmö") + (table["income"] - 4000) / 1000 - table["visits"] / 15
    return table.assign(churn=np.where(risk + 0.3 * rng.normal(size=n) > 0, "yes", "no"))


@pytest.fixture
def customers():
    return customer_rows(1)


@pytest.fixture
def new_customers():
    return customer_rows(2)


@pytest.fixture
def roles(monkeypatch):
    """Collects the roles [members, rows] of every set of rows that is packed."""
    seen, pack = [], Packed.__init__

    def recorded(self, data, roles, *more, **options):
        seen.append(roles)
        pack(self, data, roles, *more, **options)

    monkeypatch.setattr(Packed, "__init__", recorded)
    return seen

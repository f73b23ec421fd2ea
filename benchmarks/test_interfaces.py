"""Start-up, large files, and memory over many fits."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from test_tables import best_times
from timing import data_path, extra_megabytes, race

import ialcore

pytestmark = pytest.mark.filterwarnings("ignore")


def python(*arguments):
    return lambda: subprocess.run(
        [sys.executable, "-P", *arguments], check=True, capture_output=True
    )


@pytest.mark.parametrize("arguments", [("-c", "import ialcore.core"), ("-m", "ialcore", "--help")])
def test_start(benchmark, record, arguments):
    time, peers = race(benchmark, python(*arguments), 40, numpy=python("-c", "import numpy"))
    record("start", " ".join(arguments[1:]), ms=time * 1e3, over_import_numpy=time / peers["numpy"])


def generated():
    rng, n = np.random.default_rng(0), 1_000_000
    table = pd.DataFrame(rng.normal(size=(n, 16)).round(4)).add_prefix("v")
    table = table.assign(
        count=rng.integers(99, size=n), kind=rng.choice(["red", "green", "blue"], n)
    )
    return table.assign(
        v0=table["v0"].mask(table["count"] < 5), y=np.where(table["v1"] > 0, "a", "b")
    )


def repeated(name):
    table = pd.read_csv(data_path(f"{name}.csv.gz"))
    return table.iloc[np.arange(1_000_000) % len(table)]


MILLIONS = {
    "plain": (generated, {}),
    "decimal commas": (generated, {"sep": ";", "decimal": ","}),
    "blanks": (generated, {"sep": " "}),
    "protein": (lambda: repeated("protein"), {}),
    "hotel_bookings": (lambda: repeated("hotel_bookings"), {}),
    "nyc_flights": (lambda: repeated("nyc_flights"), {}),
}


@pytest.mark.parametrize("case", MILLIONS)
def test_a_million_rows(record, tmp_path, case):
    """Five races, so that the table shows how steady the ratio is."""
    make, dialect = MILLIONS[case]
    table, path = make(), tmp_path / "rows.csv"
    table.to_csv(path, index=False, na_rep="NA" * (case == "blanks"), **dialect)
    data = ialcore.load_dataset(path)
    levels = dict.fromkeys(data.X.select_dtypes("category"), "category")
    dates = list(data.X.select_dtypes("datetime"))
    readers = {
        "ours": lambda: ialcore.load_dataset(path),
        "pandas": lambda: pd.read_csv(path, **dialect),
        "typed": lambda: pd.read_csv(path, dtype=levels, parse_dates=dates, **dialect),
    }
    times = pd.DataFrame([best_times(readers, 2) for _ in range(5)])
    model = (ialcore.IALClassifier if data.classify else ialcore.IALRegressor)(effort="fast")
    ialcore.save(model.fit(data.X[::500], data.y[::500]), tmp_path / "m")
    line = ["predict", str(tmp_path / "m"), str(path), "-o", str(tmp_path / "answers.csv")]
    record(
        "a million rows",
        case,
        read_seconds=times["ours"].median(),
        over_read_csv=(times["ours"] / times["pandas"]).median(),
        at_worst=(times["ours"] / times["pandas"]).max(),
        over_read_csv_with_types=(times["ours"] / times["typed"]).median(),
        table_MB=table.memory_usage(deep=True).sum() / 1e6,
        predict_MB_with_imports=extra_megabytes(
            "", f"from ialcore.cli import main; assert not main({line})"
        ),
    )


def test_memory_over_many_fits(record):
    setup = """
import numpy as np, ialcore
X = np.random.default_rng(0).normal(size=(100, 4))
def fits(count):
    for seed in range(count):
        recipe = ["thesis", "modern"][seed % 2]
        ialcore.IALClassifier(recipe=recipe, random_state=seed).fit(X, X[:, 0] > X[:, 1]).predict(X)
fits(200)"""
    record("10,000 fits", "100 × 4", growth_MB=extra_megabytes(setup, "fits(10_000)"))

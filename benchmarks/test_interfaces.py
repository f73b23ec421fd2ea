"""Start-up, large files, memory over many fits, and every interface on odd inputs."""

import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO

import numpy as np
import pandas as pd
import pytest
import tables
from test_tables import best_times
from timing import extra_megabytes, race, seconds

import ialcore
from ialcore.cli import main
from ialcore.ial.deep import TopPlan

pytestmark = pytest.mark.filterwarnings("ignore")


def python(*arguments):
    return lambda: subprocess.run(
        [sys.executable, "-P", *arguments], check=True, capture_output=True
    )


@pytest.mark.parametrize("arguments", [("-c", "import ialcore.core"), ("-m", "ialcore", "--help")])
def test_start(benchmark, record, arguments):
    time, peers = race(benchmark, python(*arguments), 40, numpy=python("-c", "import numpy"))
    record("start", " ".join(arguments[1:]), ms=time * 1e3, over_import_numpy=time / peers["numpy"])


@pytest.mark.parametrize(
    "dialect", [{}, {"sep": ";", "decimal": ","}], ids=["plain", "decimal commas"]
)
def test_a_million_rows(benchmark, record, tmp_path, dialect, request):
    rng, n, path = np.random.default_rng(0), 1_000_000, tmp_path / "rows.csv"
    table = pd.DataFrame(rng.normal(size=(n, 16)).round(4)).add_prefix("v")
    table = table.assign(
        count=rng.integers(99, size=n), kind=rng.choice(["red", "green", "blue"], n)
    )
    table = table.assign(
        v0=table["v0"].mask(table["count"] < 5), y=np.where(table["v1"] > 0, "a", "b")
    )
    table.to_csv(path, index=False, **dialect)
    time, peers = race(
        benchmark,
        lambda: ialcore.load_dataset(path),
        3,
        pandas=lambda: pd.read_csv(path, **dialect),
    )
    ialcore.save(
        ialcore.IALClassifier().fit(table.iloc[:2000, :-1], table["y"][:2000]), tmp_path / "m"
    )
    line = ["predict", str(tmp_path / "m"), str(path), "-o", str(tmp_path / "answers.csv")]
    record(
        "a million rows",
        request.node.callspec.id,
        read_seconds=time,
        over_read_csv=time / peers["pandas"],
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


def odd(rows=3000, columns=12, classes=2, text=0, missing=0.0):
    """A table, its labels, and as many rows again to test on."""
    rng = np.random.default_rng(7)
    X = rng.normal(size=(rows + 3000, columns))
    shown = np.tanh(X[:, :6]) + 0.5 * X[:, :6] * X[:, :1]
    y = (
        shown @ rng.normal(size=(shown.shape[1], classes))
        + 0.3 * rng.normal(size=(len(X), classes))
    ).argmax(1)
    table = pd.DataFrame(np.where(rng.random(X.shape) < missing, np.nan, X)).add_prefix("v")
    for name in table.columns[:text]:
        table[name] = pd.Categorical((table[name] * 3).round().astype(str) + "k")
    return table[:rows], y[:rows], table[rows:], y[rows:]


CASES = {
    "30 rows": {"rows": 30},
    "a million rows": {"rows": 1_000_000},
    "1 column": {"columns": 1},
    "2,000 columns": {"columns": 2000},
    "100 classes": {"classes": 100, "rows": 10_000},
    "mostly categorical": {"columns": 30, "text": 27},
    "mostly missing": {"columns": 30, "missing": 0.8},
    "Fortran float64": {"rows": 50_000, "columns": 40},
}


@pytest.mark.parametrize("case", CASES)
def test_odd_inputs(record, tmp_path, monkeypatch, case):
    X, y, X_test, y_test = odd(**CASES[case])
    X.assign(y=y).to_parquet(tmp_path / "rows")
    if case == "Fortran float64":
        X, X_test = np.asfortranarray(X), np.asfortranarray(X_test)
    model, trees = ialcore.IALClassifier(random_state=0), tables.peer("LightGBM", "adult")

    def command(*line):
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            assert not main(list(map(str, line)))

    times = best_times(
        {
            "fit": lambda: model.fit(X, y),
            "trees": lambda: trees.fit(X, y),
            "predict": lambda: model.predict(X),
            "trees predict": lambda: trees.predict(X),
            "order": lambda: ialcore.order_features(X, y, "ad", task="classification"),
            "cli fit": lambda: command(
                "fit",
                tmp_path / "rows",
                "-o",
                tmp_path / "m",
                "--jobs",
                1,
                "--task",
                "classification",
            ),
            "cli predict": lambda: command(
                "predict", tmp_path / "m", tmp_path / "rows", "-o", tmp_path / "p"
            ),
        }
    )
    reports, grow = [], ialcore.core.subnetwork.grow_weights

    def reported(*arguments):
        *weights, report = grow(*arguments)
        reports.append(report)
        return *weights, report

    def reported_top(*arguments, train=TopPlan.train):
        top, network = train(*arguments)
        reports.append(top.report)
        return top, network

    monkeypatch.setattr(TopPlan, "train", reported_top)
    monkeypatch.setattr("ialcore.core.subnetwork.grow_weights", reported)
    once = seconds(lambda: model.fit(X, y))
    record(
        "odd inputs",
        case,
        fit_seconds=times["fit"],
        percent_in_the_core=100 * sum(r.direct.seconds + r.pool.seconds for r in reports) / once,
        x_LightGBM_fit=times["trees"] / times["fit"],
        x_LightGBM_predict=times["trees predict"] / times["predict"],
        error=100 * np.mean(model.predict(X_test) != y_test),
        LightGBM_error=100 * np.mean(trees.predict(X_test) != y_test),
        order_seconds=times["order"],
        command_fit_seconds=times["cli fit"],
        command_predict_seconds=times["cli predict"],
    )

"""Every feature through every interface, on inputs that nothing was tuned to."""

from contextlib import redirect_stderr, redirect_stdout
from copy import copy
from io import StringIO

import numpy as np
import pandas as pd
import pytest
import tables
from test_tables import best_times

import ialcore
from ialcore import core
from ialcore.cli import main

pytestmark = pytest.mark.filterwarnings("ignore")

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
KINDS = ["30 rows", "a million rows", "2,000 columns", "mostly categorical", "mostly missing"]


def odd(rows=3000, columns=12, classes=2, text=0, missing=0.0):
    """A table, its labels, and 3,000 more rows to test on."""
    rng = np.random.default_rng(7)
    X = rng.normal(size=(rows + 3000, columns))
    shown = np.tanh(X[:, :6]) + 0.5 * X[:, :6] * X[:, :1]
    y = shown @ rng.normal(size=(shown.shape[1], classes))
    y = (y + 0.3 * rng.normal(size=(len(X), classes))).argmax(1)
    table = pd.DataFrame(np.where(rng.random(X.shape) < missing, np.nan, X)).add_prefix("v")
    for name in table.columns[:text]:
        table[name] = pd.Categorical((table[name] * 3).round().astype(str) + "k")
    return table[:rows], y[:rows], table[rows:], y[rows:]


def command(*line):
    def run():
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()) as said:
            assert not main(list(map(str, line))), said.getvalue()

    return run


@pytest.mark.parametrize("case", CASES)
def test_fit_and_predict(record, case):
    X, y, X_test, y_test = odd(**CASES[case])
    if case == "Fortran float64":
        X, X_test = np.asfortranarray(X), np.asfortranarray(X_test)
    model, trees = ialcore.IALClassifier(random_state=0), tables.peer("LightGBM", "adult")
    quick = ialcore.IALClassifier(effort="fast", random_state=0)
    times = best_times(
        {
            "fit": lambda: model.fit(X, y),
            "fast": lambda: quick.fit(X, y),
            "trees": lambda: trees.fit(X, y),
            "predict": lambda: model.predict(X),
            "trees predict": lambda: trees.predict(X),
        },
        rounds=7,
    )
    record(
        "odd inputs",
        case,
        fit_seconds=times["fit"],
        x_LightGBM_fit=times["trees"] / times["fit"],
        x_LightGBM_fit_if_fast=times["trees"] / times["fast"],
        x_LightGBM_predict=times["trees predict"] / times["predict"],
        error=100 * np.mean(model.predict(X_test) != y_test),
        error_if_fast=100 * np.mean(quick.predict(X_test) != y_test),
        LightGBM_error=100 * np.mean(trees.predict(X_test) != y_test),
    )


def core_epochs(X, y):
    """100 epochs of 16 hidden units, with the packing."""
    numbers = X.apply(lambda c: c.cat.codes if c.dtype == "category" else c).fillna(0).to_numpy()

    def train():
        inputs, bias = core.Input_Node(X.shape[1]), core.Bias_Node()
        hidden, output = core.BP_Middle_Node(16), core.BP_Output_Node(1)
        for source, target in (inputs, hidden), (bias, hidden), (hidden, output), (bias, output):
            core.Rprop_Link(source, target)
        network = core.Network(output)
        network.randomise(0)
        core.Trainer(network, core.Data(numbers, y[:, None])).train(100)

    return train


def test_every_feature(record, tmp_path):
    rows = {}
    for case in KINDS:
        X, y, X_new, y_new = odd(**CASES[case])
        for name, time in feature_times(X, y, X_new[: len(X)], y_new[: len(X)], tmp_path).items():
            rows.setdefault(name, {})[case] = 1e3 * time
    for name, figures in rows.items():
        record("milliseconds", name, **figures)


def feature_times(X, y, X_new, y_new, folder):
    """An addition brings a quarter of the columns, and a drop takes them away again."""
    late = list(X.columns[1::4])
    groups = {"a": list(X.columns[::2]), "b": list(X.columns[1::2])}
    model = ialcore.IALClassifier(random_state=0)
    narrow = copy(model).fit(X.drop(columns=late), y)
    multi = ialcore.MultiNetworkClassifier(groups, random_state=0)
    trees = tables.peer("LightGBM", "adult")
    data, new, saved, out = (folder / name for name in ("data.csv", "new.csv", "m.ial", "out.ial"))
    X.assign(y=y).to_csv(data, index=False, float_format="%.5g")
    X_new.assign(y=y_new).to_csv(new, index=False, float_format="%.5g")
    one = "--jobs", 1
    ialcore.save(narrow, first := folder / "narrow.ial")
    study = ialcore.Dataset(X, y).subsample(100_000)
    return best_times(
        {
            "LightGBM fit": lambda: trees.fit(X, y),
            "core, 100 epochs": core_epochs(X, y),
            "fit": lambda: model.fit(X, y),
            "predict": lambda: model.predict(X),
            "explain up to 1,000 rows": lambda: model.explain(X[:1000]),
            "add_features": lambda: copy(narrow).add_features(X, y),
            "update": lambda: copy(model).update(X_new, y_new),
            "drop_features": lambda: copy(model).drop_features(late, X, y),
            "save and load": lambda: (ialcore.save(model, out), ialcore.load(out)),
            "to_onnx": lambda: ialcore.to_onnx(model, folder / "m.onnx"),
            "plain network": lambda: ialcore.NetworkClassifier(random_state=0).fit(X, y),
            "multi-network": lambda: multi.fit(X, y),
            "inclusive": lambda: ialcore.InclusiveClassifier(classes=[1], random_state=0).fit(X, y),
            "order_features": lambda: ialcore.order_features(X, y, "ad"),
            "a study's run": lambda: ialcore.run_study(study, "sd", "ilia2", 1, n_jobs=1),
            "ialcore fit": command("fit", data, "-o", saved, *one),
            "ialcore predict": command("predict", saved, data, "-o", folder / "answers.csv"),
            "ialcore evaluate": command("evaluate", saved, data),
            "ialcore add": command("add", first, data, "--target", "y", "-o", out, *one),
            "ialcore update": command("update", saved, new, "-o", out, *one),
        }
    )

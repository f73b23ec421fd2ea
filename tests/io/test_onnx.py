"""ONNX Runtime gives the model's answers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ialcore
from ialcore import IALClassifier, IALRegressor, NetworkClassifier, NetworkRegressor
from ialcore.ial.ilia import VARIANTS

onnx = pytest.importorskip("onnx")
runtime = pytest.importorskip("onnxruntime")


def typed_table(seed, rows=400):
    rng = np.random.default_rng(seed)
    start = pd.Timestamp("2022-01-01")
    X = pd.DataFrame(
        {
            "prediction": rng.normal(size=rows),
            "_t1": np.where(rng.random(rows) < 0.03, 1e20, rng.lognormal(0, 2, rows)),
            "city": rng.choice(["Oslo", "Lima", "NA"], rows),
            "shop": pd.Categorical(rng.integers(14, size=rows)),
            "day": start + pd.to_timedelta(rng.integers((1 + seed) * 20_000, size=rows), "h"),
            "wait": pd.to_timedelta(rng.integers(999, size=rows), "s"),
            "member": rng.random(rows) < 0.4,
            "rate": np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows)),
            "same": 3,
        }
    )
    y = X["prediction"] + X["member"] + (X["city"] == "Lima") + X["day"].dt.day_of_week / 3
    return X, (y + X["shop"].astype(int) % 3).to_numpy()


def strange_rows():
    X, _ = typed_table(1)
    X = X.astype({"shop": object, "member": object})
    X.loc[:19, ["city", "shop"]] = "Accra", 99
    X.loc[20:39, "city"] = ["OSLO", "lima", "Oslo ", " Lima"] * 5
    return X.mask(np.random.default_rng(0).random(X.shape) < 0.05)


def as_input(column, is_text):
    if is_text:
        return column.astype(object).fillna("").astype(str).to_numpy(object)
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0)
    return (column.dt.total_seconds() if column.dtype.kind == "m" else column).to_numpy(float)


@pytest.fixture
def agrees(tmp_path):
    def check(model, X):
        ialcore.to_onnx(model, tmp_path / "m.onnx")
        onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
        session = runtime.InferenceSession(tmp_path / "m.onnx")
        feed = {i.name: as_input(X[i.name], "string" in i.type) for i in session.get_inputs()}
        predictions, *probabilities = session.run(None, feed)
        if probabilities:
            assert_allclose(probabilities[0], model.predict_proba(X), atol=1e-4)
            assert (predictions == model.predict(X)).mean() > 0.99
        else:
            assert_allclose(predictions, model.predict(X), rtol=1e-4, atol=1e-4)

    return check


@pytest.mark.parametrize("recipe", ["modern", "thesis"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_model_with_a_past(agrees, variant, recipe):
    X, y = typed_table(0)
    labels = np.select([y < 2, y < 3.5], ["low", "é"], "high")
    model = IALClassifier(variant, recipe, cv=2, random_state=0)
    model.fit(X.drop(columns=["wait", "city"]), labels, time="day")
    agrees(
        model.add_features(X.drop(columns="city"), labels, force=True),
        strange_rows().drop(columns="city"),
    )
    model.add_features(X, labels, force=True).update(X, np.where(y < 1, "least", labels))
    agrees(model.drop_features("rate", X, labels), strange_rows())


MODELS = {
    "two classes": (IALClassifier(), lambda y: y > 3),
    "whole numbers": (IALClassifier(), lambda y: 10 * (y // 2).astype(int)),
    "labels": (IALClassifier(), lambda y: np.c_[y > 2, y > 4]),
    "two targets": (IALRegressor(), lambda y: np.c_[y, np.maximum(y - 3, 0)]),
    "poisson": (IALRegressor(loss="poisson"), np.square),
    "quantiles": (IALRegressor(loss="quantile", quantiles=(0.9, 0.1, 0.5)), np.exp),
    "thesis": (IALRegressor("ilia2", "thesis"), np.negative),
    "plain": (NetworkRegressor((5, 4), max_epochs=30), np.negative),
    "bounded": (NetworkRegressor(max_epochs=30, output_range=(-9, 12)), np.positive),
    "rejecting": (NetworkClassifier(max_epochs=30, other=1), lambda y: (y // 2).astype(int)),
    "no layer": (NetworkClassifier((), max_epochs=30), lambda y: y > 3),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_kind_of_answer(agrees, name):
    model, target = MODELS[name]
    X, y = typed_table(0)
    agrees(model.set_params(random_state=0).fit(X, target(y)), strange_rows())


def test_other_models_are_refused(tmp_path):
    X, y = typed_table(0)
    model = ialcore.MultiNetworkRegressor([["rate"], ["city"]]).fit(X[["rate", "city"]], y)
    with pytest.raises(TypeError, match="only IAL models and plain networks"):
        ialcore.to_onnx(model, tmp_path / "m.onnx")


def test_a_file_of_format_1(agrees):
    model = ialcore.load(Path(__file__).parents[1] / "stored" / "ilia5-1.ial")
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 6)), columns=model.feature_names_in_)
    agrees(model, X.assign(b=list("uvw") * 10, note=["any", None] * 15))

"""A model's later steps, its explanations and its export, on full-size tables."""

from copy import copy
from functools import cache, partial
from math import comb

import large
import numpy as np
import pandas as pd
import pytest
from large import held, loss_of, ours, peer
from timing import processor_seconds

import ialcore

pytestmark = pytest.mark.filterwarnings("ignore")


def timed(work):
    """Its result, and its processor seconds."""
    results = []
    seconds = processor_seconds(lambda: results.append(work()))
    return results[-1], seconds


@cache
def fits(name):
    """A random quarter of the columns, and timed fits without them and with them."""
    X, _, y, _ = large.split(name)
    late = np.random.default_rng(0).permutation(X.columns)[: X.shape[1] // 4].tolist()
    return late, *(timed(partial(ours(name).fit, own, y)) for own in (X.drop(columns=late), X))


@pytest.mark.parametrize("name", large.NAMES)
def test_large_add(record, name):
    X, X_test, y, y_test = large.split(name)
    late, (old, _), (refit, refit_seconds) = fits(name)
    judged, seconds = timed(lambda: copy(old).add_features(X, y))
    forced, forced_seconds = timed(lambda: copy(old).add_features(X, y, force=True))
    loss = loss_of(refit, X_test, y_test)
    record(
        "large add",
        name,
        accepted=f"{judged.additions_[-1].verdicts['accepted'].sum()} of {len(late)}",
        of_refit_loss_before=held(loss_of(old, X_test.drop(columns=late), y_test) / loss),
        of_refit_loss=held(loss_of(judged, X_test, y_test) / loss),
        x_refit=refit_seconds / seconds,
        of_refit_loss_forced=held(loss_of(forced, X_test, y_test) / loss),
        x_refit_forced=refit_seconds / forced_seconds,
    )


@pytest.mark.parametrize("name", large.NAMES)
def test_drop(record, name):
    X, X_test, y, y_test = large.split(name)
    late, (refit, refit_seconds), (old, _) = fits(name)
    narrow, narrow_test = X.drop(columns=late), X_test.drop(columns=late)
    loss = loss_of(refit, narrow_test, y_test)
    figures = {}
    for label, rows in (("", X), ("_if_gone", narrow)):
        model, seconds = timed(lambda rows=rows: copy(old).drop_features(late, rows, y))
        figures[f"of_refit_loss{label}"] = held(loss_of(model, narrow_test, y_test) / loss)
        figures[f"x_refit{label}"] = refit_seconds / seconds
        figures[f"of_refit_validation{label}"] = model.validation_loss_ / refit.validation_loss_
    record("drop", name, **figures)


@pytest.mark.parametrize("name", large.IN_TIME_ORDER)
def test_update(record, name):
    X, y = large.whole(name)
    new, later = int(0.7 * len(X)), int(0.85 * len(X))

    def loss(model):
        return loss_of(model, X[later:], y[later:])

    stale = ours(name).fit(X[:new], y[:new])
    updated, seconds = timed(lambda: copy(stale).update(X[new:later], y[new:later]))
    refit, refit_seconds = timed(lambda: ours(name).fit(X[:later], y[:later]))
    in_time = ours(name).fit(X[:later], y[:later], time=np.arange(later))
    trees = peer("LightGBM", name).fit(X[:new], y[:new]).booster_
    continued = peer("LightGBM", name).fit(X[new:later], y[new:later], init_model=trees)
    peer_loss = loss(peer("LightGBM", name).fit(X[:later], y[:later]))
    record(
        "update",
        name,
        kept=bool(updated.history_["accepted"].iloc[-1]),
        of_LightGBM_refit=held(loss(updated) / peer_loss),
        of_continued_boosting=held(loss(updated) / loss(continued)),
        of_stale=loss(updated) / loss(stale),
        x_refit=refit_seconds / seconds,
    )

    def real_over_validation(model):
        loss = model.validation_loss_
        if name in large.CLASSIFICATION:
            return loss_of(model, X[later:], y[later:]) / loss
        return (
            loss_of(model, X[later:], y[later:])
            * y[later:].std()
            / (y[:later].std() * (loss / 100) ** 0.5)
        )

    record(
        "fit with time",
        name,
        of_LightGBM_without=held(loss(refit) / peer_loss),
        of_LightGBM=held(loss(in_time) / peer_loss),
        of_validation_without=real_over_validation(refit),
        of_validation=real_over_validation(in_time),
    )


@pytest.mark.parametrize("name", ["connect4", "diabetes130", "ames"])
@pytest.mark.parametrize("additions", [15, 30])
def test_an_old_model(record, name, additions, tmp_path):
    """Thirty steps, of which so many add a column; the others update."""
    X, X_test, y, y_test = large.split(name)
    width = X.shape[1] - additions
    batches = np.array_split(np.arange(len(X) // 2, len(X)), 15)
    seen = len(X) // 2 if additions < 30 else len(X)
    model = ours(name).fit(X.iloc[:seen, :width], y[:seen])
    for step in range(additions):
        width += 1
        model.add_features(X.iloc[:seen, :width], y[:seen], force=True)
        if additions < 30:
            model.update(X.iloc[batches[step], :width], y[batches[step]], force=True)
            seen += len(batches[step])
    fresh = ours(name).fit(X, y)
    sizes = []
    for each in (model, model.version(-1, alone=True), fresh):
        ialcore.save(each, tmp_path / "model")
        sizes.append((tmp_path / "model").stat().st_size / 1e6)

    def slowdown(rows, repeats):
        old, new = (
            processor_seconds(lambda each=each: [each.predict(rows) for _ in range(repeats)])
            for each in (model, fresh)
        )
        return old / new

    record(
        "after 30 steps",
        f"{name}, {additions} additions",
        of_fresh_time=slowdown(X_test, 5),
        of_fresh_time_for_one_row=slowdown(X_test[:1], 20),
        of_fresh_loss=loss_of(model, X_test, y_test) / loss_of(fresh, X_test, y_test),
        MB=sizes[0],
        MB_alone=sizes[1],
        MB_fresh=sizes[2],
    )


def answer(model, X):
    """What an explanation adds up to, for two classes or one number."""
    if not hasattr(model, "classes_"):
        return model.predict(X)
    chances = np.log(model.predict_proba(X))
    return chances[:, 1] - chances[:, 0]


def exact_shapley(model, X, background):
    """From every subset of the columns, with the others taken from the background rows."""
    n = X.shape[1]
    rows = X.iloc[np.arange(len(X)).repeat(len(background))].reset_index(drop=True)
    others = background.iloc[np.tile(np.arange(len(background)), len(X))].reset_index(drop=True)
    values = np.zeros((len(X), n))
    for subset in range(2**n):
        is_in = np.array([subset >> j & 1 for j in range(n)], bool)
        mixed = others.assign(**rows.loc[:, is_in])
        worth = answer(model, mixed).reshape(len(X), -1).mean(axis=1)
        for j in range(n):
            size = is_in.sum() - is_in[j]
            values[:, j] += (1 if is_in[j] else -1) * worth / (n * comb(n - 1, size))
    return values


@pytest.mark.parametrize(
    "name", ["electricity", "bank_marketing", "diamonds", "protein", "bike_sharing", "nyc_flights"]
)
def test_shapley(record, name):
    X, X_test, y, _ = large.split(name)
    X, rows = X.iloc[:, :8], X_test.iloc[:100, :8]
    model = ours(name).fit(X, y)
    exact = exact_shapley(model, rows, X[:100]).ravel()
    given, typical = (
        np.corrcoef(model.explain(rows, background).iloc[:, :8].to_numpy().ravel(), exact)[0, 1]
        for background in (X[:100], None)
    )
    record("correlation with Shapley values", name, by_default=typical, same_background=given)


def with_gaps_and_strangers(X):
    random = np.random.default_rng(0)
    columns = {}
    for name, column in X.items():
        if column.dtype == "category":
            column = column.astype(object).mask(random.random(len(X)) < 0.03, "never seen")
        columns[name] = column.mask(random.random(len(X)) < 0.03)
    return pd.DataFrame(columns)


@pytest.mark.parametrize("name", large.NAMES)
def test_explain_and_export(record, name, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    X, X_test, y, _ = large.split(name)
    _, _, (model, _) = fits(name)
    trees = peer("LightGBM", name).fit(X, y)
    seconds = processor_seconds(partial(model.explain, X[:1000]))
    peer_seconds = processor_seconds(partial(trees.predict, X[:1000], pred_contrib=True))

    ialcore.to_onnx(model, tmp_path / "model.onnx")
    session = runtime.InferenceSession(tmp_path / "model.onnx")
    rows = with_gaps_and_strangers(X_test)
    feed = {
        each.name: rows[each.name].fillna("").astype(str).to_numpy(object)
        if each.type == "tensor(string)"
        else rows[each.name].to_numpy(float)
        for each in session.get_inputs()
    }
    is_classes = name in large.CLASSIFICATION
    wanted = model.predict_proba(rows) if is_classes else model.predict(rows)
    difference = np.abs(session.run(None, feed)[-1] - wanted).max() / (1 if is_classes else y.std())
    record(
        "explain and export",
        name,
        x_pred_contrib=peer_seconds / seconds,
        ONNX_difference=float(difference),
    )

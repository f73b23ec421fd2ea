"""update, drop_features, time, and the history that they leave."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss

import ialcore
from ialcore import IALClassifier, IALRegressor
from ialcore.ial import retraining
from ialcore.ial.ilia import VARIANTS

KINDS = [(variant, recipe) for variant in VARIANTS for recipe in ("modern", "thesis")]


def shops(seed, cities="uv", rows=1200, slope=1.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    X["c"] = X["a"] + 0.2 * X["c"]
    X["city"] = rng.choice(list(cities), rows)
    y = X["a"] + slope * X["b"] + X["city"].map({"u": 0, "v": 1, "w": -3})
    return X, (y + 0.2 * rng.normal(size=rows)).to_numpy()


@pytest.mark.parametrize(("variant", "recipe"), KINDS)
def test_an_update_follows_a_drift_and_a_new_level(variant, recipe):
    model = IALRegressor(variant, recipe, random_state=0).fit(*shops(0))
    later = shops(2, "uvw", slope=-1)
    assert model.score(*later) < 0.2
    model.update(*shops(1, "uvw", slope=-1))
    assert model.score(*later) > 0.85
    assert model.schema_.loc["city", "levels"] == ("u", "v", "w")
    assert model.history_.loc[1, "columns"] == ("city",)


def test_an_update_without_news_is_seldom_kept_and_then_changes_nothing():
    model = IALRegressor(random_state=0).fit(*shops(0, rows=5000))
    before = model.predict(shops(9)[0])
    updated = [model.version(0).update(*shops(seed, rows=200)) for seed in range(1, 9)]
    rejected = [each for each in updated if not each.history_["accepted"][1]]
    assert len(rejected) >= 6
    assert np.array_equal(rejected[0].predict(shops(9)[0]), before)
    assert model.update(*shops(1, rows=200), force=True).history_["accepted"][1]


@pytest.mark.parametrize("late", ["level", "class"])
def test_what_comes_only_in_the_last_rows_is_learned(late):
    (X, y), (X_new, y_new), (X_last, y_last) = shops(0), shops(1), shops(2, "w", 150)
    labels = [np.where(own > 0.5, "high", "low") for own in (y, y_new, y_last)]
    if late == "class":
        labels[2][:], X_last = "far", X_last.assign(city="u", b=X_last["b"] + 6)
    model = IALClassifier(random_state=0).fit(X, labels[0])
    model.update(pd.concat([X_new, X_last]), np.concatenate(labels[1:]))
    assert model.score(X_last, labels[2]) > 0.93 and model.score(X, labels[0]) > 0.9


@pytest.mark.parametrize(("known", "shown"), [(range(8), range(5, 10)), (range(1, 10), [0])])
def test_new_classes_are_learned_and_lacking_ones_kept(known, shown):
    X, y = load_digits(return_X_y=True)
    part = np.random.default_rng(0).integers(3, size=len(y))
    old, new = (part == 0) & np.isin(y, known), (part == 1) & np.isin(y, shown)
    model = IALClassifier(random_state=0).fit(X[old], y[old]).update(X[new], y[new])
    assert model.classes_.tolist() == list(range(10))
    recall = pd.Series(model.predict(X) == y)[part == 2].groupby(y[part == 2]).mean()
    assert recall.mean() > 0.88 and recall.min() > 0.7
    assert model.version(0).classes_.tolist() == list(known)


@pytest.mark.parametrize(("variant", "recipe"), KINDS)
def test_two_classes_become_three(variant, recipe, tmp_path):
    X, y = shops(0, rows=3000)
    X["shop"] = "s" + (X.index % 15).astype(str)
    labels = np.select([y < -0.5, y < 1.5], ["low", "middle"], "high")
    old = (X.index < 1000) & (labels != "high")
    model = IALClassifier(variant, recipe, random_state=0).fit(X[old], labels[old])
    ialcore.save(model.update(X[1000:2000], labels[1000:2000]), tmp_path / "m")
    model = ialcore.load(tmp_path / "m")
    recall = pd.Series(model.predict(X) == labels)[2000:].groupby(labels[2000:]).mean()
    assert recall["high"] > 0.5 and recall.mean() > (0.85 if recipe == "modern" else 0.65)
    assert np.array_equal(list(model.staged_predict(X))[-1], model.predict(X))


def test_rows_of_one_class_do_not_unsettle_two():
    X, y = shops(0)
    model = IALClassifier(class_weight={True: 2}, random_state=0).fit(X, y > 0)
    X_new, y_new = shops(1)
    rows = X_new[y_new <= 0], y_new[y_new <= 0] > 0
    with pytest.warns(UserWarning, match="all of one class"):
        assert not model.update(*rows, force=True).history_["accepted"][1]
    assert model.drop_features("c", *rows).score(X_new, y_new > 0) > 0.9


@pytest.mark.parametrize("variant", ["ilia1", "ilia2", "ilia5"])
@pytest.mark.parametrize("step", ["add", "drop"])
def test_no_step_erases_a_class_that_its_rows_lack(variant, step):
    X, y = load_digits(return_X_y=True)
    part = np.random.default_rng(0).integers(3, size=len(y))
    new, nines = (part == 1) & (y < 9), (part == 2) & (y == 9)
    model = IALClassifier(variant, random_state=0).fit(X[part == 0, :40], y[part == 0])
    before = model.score(X[nines, :40], y[nines])
    if step == "add":
        assert model.add_features(X[new], y[new]).additions_[-1].accepted
    else:
        model.drop_features(2, X[new, :40], y[new])
    assert model.score(X[nines] if step == "add" else X[nines, :40], y[nines]) > before - (
        0.3 if variant == "ilia2" else 0.15
    )


@pytest.mark.parametrize("region", ["few levels", "many levels", "numbers"])
def test_a_column_that_is_piloted_in_some_regions_does_the_others_no_harm(region):
    rng = np.random.default_rng(0)
    k = rng.integers(4 if region == "few levels" else 12, size=9000)
    X = pd.DataFrame(rng.normal(size=(9000, 2)), columns=["a", "c"])
    X["k"] = k if region == "numbers" else pd.Categorical(k)
    y = (X["a"] + 1) * np.resize([1, -1, 3, -2, 0], 12)[k] + X["c"] / 2 + rng.normal(size=9000) / 5
    is_pilot = k <= k.max() // 2
    pilot, others = is_pilot & (X.index // 3000 == 1), ~is_pilot & (X.index >= 6000)
    model = IALRegressor(random_state=0).fit(X[:2000].drop(columns="c"), y[:2000])
    before = model.score(X[others].drop(columns="c"), y[others])
    assert model.add_features(X[pilot], y[pilot]).additions_[-1].accepted
    assert model.score(X[others], y[others]) > before - 0.03


def test_after_an_update_no_stale_version_answers_for_a_blank():
    (X, y), (X_new, y_new) = shops(0), shops(1)
    model = IALRegressor(random_state=0).fit(X.drop(columns="b"), y).add_features(X, y)
    model.update(X_new, y_new + 3)
    assert model.predict(X.assign(b=np.nan)).mean() == pytest.approx(y.mean() + 3, abs=0.3)
    with pytest.raises(ValueError, match="missing:\n- b"):
        model.predict(X.drop(columns="b"))


def test_a_dropped_time_column_still_orders_the_rows():
    (X, y), (X_new, y_new) = shops(0), shops(1)
    model = IALRegressor(random_state=0).fit(X.assign(day=X.index), y, time="day")
    model.drop_features("day", X, y)
    rows = X_new.assign(day=9000 - X_new.index), y_new + 3 * (X_new.index < 600)
    told, untold = (model.version(-1).update(*rows, time=time) for time in ("day", None))
    assert np.array_equal(told.predict(X), untold.predict(X)) and told.history_["accepted"].all()


def test_an_update_lifts_a_floor_and_reads_a_column_that_was_constant():
    X, y = shops(0)
    model = IALRegressor(random_state=0).fit(X.assign(sale=0), y + 8)
    X = X.assign(sale=X.index % 2)
    y = y + 8 - 10 * X["sale"]
    assert model.update(X, y).score(X, y) > 0.95
    assert model.predict(X).min() < -2


@pytest.mark.parametrize(("variant", "recipe"), KINDS)
@pytest.mark.parametrize("is_gone", [False, True])
def test_a_dropped_column_is_never_read_and_its_twin_takes_over(variant, recipe, is_gone, tmp_path):
    (X, y), (X_test, y_test) = shops(0), shops(1)
    model = IALRegressor(variant, recipe, random_state=0).fit(X, y)
    model.drop_features("a", X.drop(columns="a") if is_gone else X, y)
    ialcore.save(model, tmp_path / "m")
    model = ialcore.load(tmp_path / "m")
    assert model.feature_names_in_.tolist() == ["b", "c", "city"]
    answers = model.predict(X_test.drop(columns="a"))
    assert np.array_equal(model.predict(X_test.assign(a="anything")), answers)
    assert model.score(X_test, y_test) > 0.89
    assert np.isnan(model.history_["loss_before"][1]) == is_gone


def test_a_dropped_column_is_read_by_no_earlier_version_and_does_not_slip_back(tmp_path):
    X, y = shops(0)
    model = IALRegressor(random_state=0).fit(X[["a", "city"]], y).add_features(X, y, force=True)
    model.drop_features("a", X, y)
    blank = X.assign(b=np.nan, c=np.nan)
    assert np.array_equal(model.predict(blank), model.predict(blank.assign(a=9.0)))
    ialcore.save(model.update(X, y, force=True).version(-1, alone=True), tmp_path / "m")
    model = ialcore.load(tmp_path / "m")
    with pytest.raises(ValueError, match="to add 'a' again"):
        model.add_features(X, y)
    assert "a" not in model.add_features(X.assign(d=y), y).feature_names_in_
    assert (
        "a"
        in model.add_features(
            X.assign(d=y), y, feature_groups=[["a"]], force=True
        ).feature_names_in_
    )


def test_a_small_table_does_not_flatter_a_drop():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 20)), rng.normal(size=300)
    y += 3 * np.sin(3 * X[:, 1] * X[:, 2])
    model = IALRegressor(random_state=0).fit(X, y).drop_features(0, X[:, 1:], y)
    assert model.validation_loss_ > 75  # a constant answer gives 100


def test_arrays_keep_their_layout(numbers, unseen):
    X, _, y = numbers
    X[:, 4] = 0
    model = IALRegressor(random_state=0).fit(X[:, :4], y).add_features(X[:, :6], y)
    assert model.model_.header.names == ("x1", "x2", "x3", "x4", "x6")
    model.add_features(X[:, :7], y, force=True).drop_features([1], X[:, :7], y)
    assert model.model_.header.names == ("x1", "x3", "x4", "x6", "x7")
    rows = unseen[0]
    for columns in ([0, 2, 3, 5, 6], [0, 2, 3, 4, 5, 6]):
        assert np.array_equal(model.predict(rows[:, :7]), model.predict(rows[:, columns]))
    model.drop_features(2, X[:, [0, 3, 5, 6]], y).add_features(X[:, [0, 3, 5, 6, 1]], y)
    assert model.score(rows[:, [0, 3, 5, 6, 1]], unseen[2]) > 0.6


def test_steps_on_a_wide_sparse_table():
    X = sparse.random(3000, 2000, 0.01, "csr", random_state=np.random.default_rng(0))
    X = sparse.hstack([X, np.random.default_rng(0).normal(size=(3000, 2))], "csr")
    y = X[:, -2:].toarray().sum(axis=1)
    model = IALRegressor(effort="fast", random_state=0).fit(X[:1000, :-1], y[:1000])
    model.add_features(X[:1000], y[:1000]).update(X[1000:2000], 2 * y[1000:2000])
    model.drop_features([0, 1], X[1000:2000], 2 * y[1000:2000])
    assert model.history_["accepted"].all() and model.score(X[2000:], 2 * y[2000:]) > 0.8


def drifting(rows=6000):
    """The effect of a column wanders, and the day gives away how it stands."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": np.arange(rows) // 20, "a": rng.normal(size=rows)})
    mood = 3 * rng.normal(size=rows // 200).repeat(200)
    return X, X["a"] + mood + rng.logistic(size=rows) / 2 > 0


def test_with_time_the_figures_are_those_of_later_rows():
    X, y = drifting(12_000)
    rows = np.random.default_rng(0).permutation(8000)
    plain = IALClassifier(random_state=0).fit(X.iloc[rows], y[rows])
    timed = IALClassifier(random_state=0).fit(X.iloc[rows], y[rows], time="day")
    real = [log_loss(y[8000:], each.predict_proba(X[8000:])) for each in (plain, timed)]
    assert real[0] > 2 * plain.validation_loss_
    assert real[1] == pytest.approx(timed.validation_loss_, rel=0.25) and real[1] < 0.85 * real[0]
    assert timed.score(X[7600:8000], y[7600:8000]) > 0.8  # the latest rows were learned from
    wider = X.assign(b=y + np.random.default_rng(1).normal(size=len(y)) * 3)
    timed.add_features(wider.iloc[rows], y[rows], force=True)
    assert timed.validation_loss_ > 1.8 * plain.validation_loss_
    timed.drop_features("b", wider.iloc[rows], y[rows])
    assert timed.validation_loss_ > 1.8 * plain.validation_loss_


def test_times_in_any_form_give_one_model():
    X, y = drifting(600)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(X["day"], "D")
    forms = [X["day"].tolist(), days, days.to_numpy(), days.dt.strftime("%d %b %Y"), days.dt.date]
    models = [IALClassifier(random_state=0).fit(X[["a"]], y, time=each) for each in forms]
    assert len({each.validation_loss_ for each in models}) == 1


@pytest.mark.parametrize(
    ("time", "cause"),
    [
        ("dey", "did you mean 'day'"),
        ([1, 2], "shape"),
        (np.zeros(600), "the same in every row"),
        (["soon", "later"] * 300, "dates or numbers"),
        (np.r_[np.arange(599), np.nan], "no time for row 599"),
    ],
)
def test_bad_times(time, cause):
    with pytest.raises(ValueError, match=cause):
        IALClassifier(effort="fast").fit(*drifting(600), time=time)


STEPS = {
    "add": lambda model, X, y: model.add_features(X.assign(more=y + 0.1), y, force=True),
    "update": lambda model, X, y: model.update(X, -y, force=True),
    "drop": lambda model, X, y: model.drop_features("b", X, y),
}


@pytest.mark.parametrize("step", STEPS)
def test_an_interrupted_step_changes_nothing(step, monkeypatch):
    X, y = shops(0, rows=300)
    model = IALRegressor(random_state=0).fit(X, y)
    before, learned = pickle.dumps(model.model_.latest.blocks), retraining.Learning.learned
    lookups, calls = model.model_.schema.codes.tobytes(), []

    def interrupted(*given):
        calls.append(1)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return learned(*given)

    monkeypatch.setattr(retraining.Learning, "learned", interrupted)
    with pytest.raises(KeyboardInterrupt):
        STEPS[step](model, *shops(1, "uvw", 300))
    assert len(model.history_) == 1 and model.model_.schema.codes.tobytes() == lookups
    assert pickle.dumps(model.model_.latest.blocks) == before


@pytest.mark.parametrize("step", STEPS)
def test_threads_do_not_change_a_step(step):
    X, y = shops(0, rows=300)
    one, two = (STEPS[step](IALRegressor(n_jobs=n, random_state=0).fit(X, y), X, y) for n in (1, 2))
    assert np.array_equal(one.predict(X), two.predict(X))


@settings(max_examples=25)
@given(st.sampled_from(KINDS), st.lists(st.sampled_from(list(STEPS)), min_size=2, max_size=6))
def test_every_version_comes_back_with_its_answers(tmp_path, kind, steps):
    rng = np.random.default_rng(0)
    X, y = shops(0, rows=200)
    X["shop"] = "s" + (X.index % 12).astype(str)
    model = IALRegressor(*kind, cv=2, random_state=0).fit(X, y)
    tables, answers = [X], [model.predict(X)]
    for k, step in enumerate(steps):
        if step == "add":
            X = X.assign(**{f"n{k}": np.where(X.index < 40, np.nan, y + rng.normal(size=200))})
            model.add_features(X, y)
        elif step == "update":
            X = X.assign(shop=X["shop"].mask(X.index % 7 == k, f"new{k}"))
            model.update(X, y + k, force=True)
        elif model.n_features_in_ > 2:
            name = rng.choice([name for name in model.feature_names_in_ if name != "shop"])
            model.drop_features(name, X := X.drop(columns=name), y)
        else:
            continue
        tables.append(X)
        answers.append(model.predict(X))
    ialcore.save(model, tmp_path / "m")
    for copy in (ialcore.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(copy.history_, model.history_)
        for number, (table, wanted) in enumerate(zip(tables, answers, strict=True)):
            assert np.array_equal(copy.version(number).predict(table), wanted)
    ialcore.save(model.version(-1, alone=True), tmp_path / "alone")
    alone = ialcore.load(tmp_path / "alone")
    assert np.array_equal(alone.predict(X)[40:], answers[-1][40:])


def test_mistakes_name_their_cause():
    X, y = shops(0, rows=300)
    model = IALRegressor(effort="fast").fit(X, y)
    for call, cause in (
        (lambda: model.update(X[:3], y[:3]), "at least 8 rows"),
        (lambda: model.update(X.drop(columns="b"), y), "missing:\n- b"),
        (lambda: model.update(X.assign(d=1), y), "unseen at fit time:\n- d"),
        (lambda: model.drop_features("citty", X, y), "did you mean 'city'"),
        (lambda: model.drop_features(X.columns, X, y), "leave one"),
        (lambda: model.version(1), "no step 1"),
    ):
        with pytest.raises(ValueError, match=cause):
            call()
    assert len(model.history_) == 1

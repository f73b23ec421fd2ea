"""Categories as statistics, against pandas, and the leaks that they must not have."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, TimeSeriesSplit

import ialcore
from ialcore import IALClassifier, IALRegressor
from ialcore.core.columns import CODE, KINDS, Columns
from ialcore.data.levels import Known, LevelRows, prior_rows, slots_for
from ialcore.data.packing import Packed


def shops(rows=6000, levels=1500):
    rng = np.random.default_rng(0)
    shop = rng.integers(levels, size=rows)
    X = pd.DataFrame({"shop": [f"s{k}" for k in shop], "x": rng.normal(size=rows)})
    return X, rng.normal(size=levels)[shop] + X["x"].to_numpy() + 0.3 * rng.normal(size=rows)


def test_means_are_shrunk_and_taken_without_each_fold():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"level": rng.integers(-1, 6, 500), "fold": rng.integers(5, size=500)})
    y, weights = rng.normal(size=500) + rows["level"].to_numpy(), rng.random(500)
    level_rows = LevelRows.of(y[:, None], rows["fold"].to_numpy(), weights)
    column = (
        slots_for(rows["level"].to_numpy(float)),
        np.zeros(3, CODE),
        np.zeros((3, 8), np.float32),
    )
    found = np.roll(level_rows.tables(*column, level_rows.learn(*column)), 1, axis=0)
    assert_array_equal(found[0], column[2])
    rows = rows.assign(total=(y - np.average(y, weights=weights)) * weights, weight=weights)
    sums = [rows[rows["fold"] != fold].groupby("level").sum() for fold in range(-1, 5)]
    prior = prior_rows(
        *sums[0][["total", "weight"]].to_numpy().T, (rows["total"] ** 2 / weights).sum()
    )
    means = np.array([each["total"] / (each["weight"] + prior) for each in sums])
    means /= np.sqrt(np.average(means[0] ** 2, weights=sums[0]["weight"]))
    assert_allclose(found[:, 2, 1:], means / np.sqrt(1 + (means / 5) ** 2), 1e-6)


@pytest.mark.parametrize(("between", "wanted"), [(0.5, 4), (0.25, 16), (0, 100), (5, 1)])
def test_the_prior_is_the_ratio_of_the_variances(between, wanted):
    rng = np.random.default_rng(0)
    level = rng.integers(2000, size=40_000)
    y = between * rng.normal(size=2000)[level] + rng.normal(size=len(level))
    y -= y.mean()
    assert prior_rows(np.bincount(level, y), np.bincount(level), y @ y) == pytest.approx(
        wanted, 0.15
    )


def test_lookups_by_row_and_beyond_their_bounds():
    codes = np.array([(0, KINDS["lookup"], 0, 1, 2, 0, 1, 0)], CODE)
    lookups = np.arange(10, dtype=np.float32).reshape(2, 5)
    columns = Columns([np.array([np.nan, -1, 0, 1, 7])])
    tables = np.array([0, 0, 0, 1, 1], np.uint8)
    assert columns.encode(codes, lookups=lookups, tables=tables).unpack().ravel().tolist() == [
        1,
        2,
        3,
        9,
        7,
    ]
    for short in (None, lookups[:, :4].copy()):
        with pytest.raises(IndexError, match="beyond the lookups"):
            columns.encode(codes, lookups=short)
    with pytest.raises(IndexError, match="beyond the lookups"):
        columns.encode(codes, lookups=lookups, tables=2 * tables)


def test_thousands_of_levels_are_learned_from_a_few_inputs(tmp_path):
    X, y = shops()
    model = IALRegressor(effort="fast", random_state=0).fit(X[:5000], y[:5000])
    assert len(model.model_.schema.codes) == 4
    assert model.score(X[5000:], y[5000:]) > 0.7  # x alone gives 0.48
    strange = pd.DataFrame({"shop": ["new", None, "s1"], "x": 0.0})
    assert np.abs(model.predict(strange)[:2]).max() < 0.6
    ialcore.save(model, tmp_path / "m")
    assert_array_equal(ialcore.load(tmp_path / "m").predict(X), model.predict(X))


def test_no_row_reads_its_own_target_in_a_fit_or_an_addition(monkeypatch):
    X, _ = shops(3000, 1000)
    y = np.random.default_rng(1).normal(size=len(X))
    seen, pack = [], Packed.__init__

    def recorded(self, *given):
        pack(self, *given)
        seen.append(self.inputs.unpack(self.positions())[:, 2])

    monkeypatch.setattr(Packed, "__init__", recorded)
    model = IALRegressor(cv=3, random_state=0).fit(X, y)
    model.add_features(X.assign(more=X["shop"].str[:3])[:2000], y[:2000], force=True)
    for means in seen:
        assert means.std() > 0.3 and abs(np.corrcoef(means, y[: len(means)])[0, 1]) < 0.08
    assert np.isfinite(model.restrict(2).predict(X)).all()


def test_an_addition_reads_the_kept_means_of_common_levels():
    X, y = shops(8000, 40)
    model = IALRegressor(effort="fast", random_state=0).fit(X, y)
    before = model.model_.schema.lookups
    model.add_features(X.assign(more=0.0 + X.index % 7)[:150], y[:150], force=True)
    assert model.additions_[-1].loss_before < 10  # without the shops, about 45
    assert_allclose(model.model_.schema.lookups, before, atol=0.1)


def test_counts_are_read_back_and_means_move_by_their_rows():
    slots = np.repeat(np.arange(2, 7), [2, 10, 50, 400, 3000])
    y = (slots % 2 + 0.1 * np.random.default_rng(0).normal(size=len(slots)))[:, None]
    codes, kept = np.zeros(3, CODE), np.zeros((3, 7), np.float32)
    LevelRows.of(y, np.arange(len(y)) % 5, np.ones(len(y))).learn(slots, codes, kept)
    before = Known.of(codes, kept)
    assert_allclose(before.counts[2:], [2, 10, 50, 400, 3000], 1e-3)
    later = np.repeat([5, 6], [400, 3000])  # level 5 has lost its edge over level 6
    y = 0.1 * np.random.default_rng(1).normal(size=(len(later), 1))
    LevelRows.of(y, np.arange(len(y)) % 5, np.ones(len(y))).learn(later, codes, kept)
    (means,) = Known.of(codes, kept).means
    assert means[5] - means[6] == pytest.approx(0.5, abs=0.08)
    assert_allclose(means[:5], before.means[0, :5])


def test_validation_rows_add_nothing_to_the_statistics():
    X, y = shops(1500, 50)
    first, second = (
        IALRegressor(effort="fast").fit(X[:999], y[:999], X_val=X[999:], y_val=sign * y[999:])
        for sign in (1, -1)
    )
    assert_array_equal(first.model_.schema.lookups, second.model_.schema.lookups)


def test_a_member_reads_nothing_of_its_validation_rows():
    shop = np.repeat(np.arange(200), 10)
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": pd.Categorical(shop), "x": rng.normal(size=len(shop))})
    y = rng.integers(2, size=200)[shop]
    for cv in (KFold(4), TimeSeriesSplit(3)):
        assert IALClassifier(cv=cv, random_state=0).fit(X, y).validation_error_ > 40
        model = IALClassifier(cv=cv, random_state=0).fit(X[["x"]], y)
        assert not model.add_features(X, y).additions_[-1].accepted
    assert IALClassifier(random_state=0).fit(X, y).validation_error_ < 5


def test_many_noise_categories_are_a_coin_toss_and_no_addition():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(20, size=(200, 150))).astype("category")
    y = rng.integers(2, size=200)
    assert IALClassifier(random_state=0).fit(X, y).validation_error_ > 38
    model = IALClassifier(random_state=0).fit(X.iloc[:, :1], y)
    assert not model.add_features(X, y).additions_[-1].accepted


def test_levels_that_are_the_row_groups_do_not_disturb_later_rows():
    X, y = shops(3000, 200)
    model = IALRegressor(random_state=0).fit(X, y, groups=X["shop"])
    assert not model.model_.schema.lookups[-202:].any()


def test_many_classes_and_many_levels():
    level = np.random.default_rng(0).integers(120, size=4000)
    X = pd.DataFrame({"code": pd.Categorical(level)})
    model = IALClassifier(random_state=0).fit(X[:3000], level[:3000] % 12)
    assert model.score(X[3000:], level[3000:] % 12) > 0.9

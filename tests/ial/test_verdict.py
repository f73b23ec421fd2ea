"""The verdict on rows as they really come."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control, ttest_1samp

from ialcore import IALClassifier, IALRegressor
from ialcore.data.examples import Examples
from ialcore.ial.controls import donors
from ialcore.ial.held_out import Gain, Scale
from ialcore.ial.verdict import FALSE_SHARE, discoveries


def table(seed, rows=1500):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    return rng, X, X["a"] + np.abs(X["b"]) + 0.5 * rng.normal(size=rows)


def accepted(X, y, new, **options):
    model = IALRegressor(random_state=0).fit(X, y, **options)
    verdicts = model.add_features(X.assign(**new), y, **options).additions_[-1].verdicts
    return set(verdicts.index[verdicts["accepted"]])


def test_a_good_column_carries_no_others_and_a_pair_gets_in():
    carried = 0
    for seed in range(5):
        rng, X, y = table(seed)
        new = {name: rng.normal(size=len(X)) for name in ["good", "p", "q", *"stuvwxyz"]}
        new |= {
            "copy": X["a"],
            "square": X["a"] ** 3,
            "near": X["b"] + 0.2 * rng.normal(size=len(X)),
        }
        found = accepted(X, y + new["good"] + new["p"] * new["q"], new)
        assert found >= {"good", "p", "q"}
        carried += len(found) - 3
    assert carried <= 3


def test_many_weak_columns_get_in_together():
    rng, X, y = table(0)
    new = {f"w{k}": rng.normal(size=len(X)) for k in range(24)}
    assert len(accepted(X, y + 0.05 * sum(new.values()), new)) >= 12


@pytest.mark.parametrize("is_shuffled", [False, True], ids=["in order", "with times"])
def test_a_walk_is_accepted_only_if_the_target_follows_it(is_shuffled):
    counts = np.zeros(2, int)
    for seed in range(10):
        rng, X, y = table(seed)
        drift, walk = rng.normal(size=(2, len(X))).cumsum(axis=1) / 15
        rows = rng.permutation(len(X)) if is_shuffled else np.arange(len(X))
        options = {"time": rows} if is_shuffled else {}
        for k, new in enumerate((walk, drift)):
            counts[k] += len(
                accepted(X.iloc[rows], (y + drift)[rows], {"new": new[rows]}, **options)
            )
    assert counts[0] <= 1 and counts[1] >= 5


def test_an_hour_is_accepted_although_any_shift_of_it_would_tell_as_much():
    _, X, y = table(0, 2400)
    hour = np.arange(len(X)) % 24
    assert accepted(X, y + np.sin(hour / 24 * 2 * np.pi), {"hour": hour})


@pytest.mark.parametrize("has_groups", [True, False])
def test_a_value_for_each_customer_is_accepted_only_if_it_tells(has_groups):
    counts = np.zeros(2, int)
    for seed in range(10):
        rng, X, y = table(seed)
        customer = rng.permutation(len(X)) // 10
        habit, noise = rng.normal(size=(2, len(X)))[:, customer]
        options = {"groups": customer} if has_groups else {}
        counts += [len(accepted(X, y + habit, {"new": new}, **options)) for new in (noise, habit)]
    assert counts[0] <= 2 and counts[1] == 10


def test_a_table_that_is_sorted_by_its_target_is_not_in_time_order():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], 50)
    X = np.column_stack([rng.normal(size=150), y + 0.3 * rng.normal(size=150)])
    assert IALClassifier(random_state=0).fit(X[:, :1], y).add_features(X, y).n_features_in_ == 2


@pytest.mark.parametrize("value", ["yes", 1.0, "amounts"])
def test_scattered_blanks_are_a_value(value):
    rng, X, y = table(0)
    has_any = rng.random(len(X)) < 0.3
    values = pd.Series(rng.lognormal(size=len(X)) if value == "amounts" else [value] * len(X))
    wider, y = X.assign(debt=values.where(has_any)), y + 3 * has_any
    model = (
        IALRegressor(random_state=0).fit(X[:1000], y[:1000]).add_features(wider[:1000], y[:1000])
    )
    assert model.score(wider[1000:], y[1000:]) > 0.88
    assert np.array_equal(model.predict(X), model.version(0).predict(X))


@pytest.mark.parametrize("order", ["oldest first", "newest first", "shuffled, with times"])
def test_blanks_before_a_column_starts_go_to_the_earlier_version(order):
    rng, X, y = table(0)
    new = rng.normal(size=len(X))
    wider, y = X.assign(new=np.where(X.index < 600, np.nan, new)), y + new + 2 * (X.index < 600)
    rows = {"o": X.index, "n": X.index[::-1], "s": rng.permutation(X.index)}[order[0]]
    model = IALRegressor(random_state=0).fit(X, y)
    model.add_features(wider.loc[rows], y[rows], time=rows if order[0] == "s" else None)
    assert (model.additions_[-1].accepted, model.additions_[-1].n_rows) == (True, 900)
    assert np.array_equal(model.predict(wider[:600]), model.version(0).predict(X[:600]))


@pytest.mark.parametrize("n_levels", [2, 30])
@pytest.mark.parametrize("variant", ["ilia2", "ilia5"])
def test_new_levels_are_learned_on_the_way(variant, n_levels):
    rng, X, y = table(0, 3000)
    shop = np.where((X.index >= 1000) & (rng.random(3000) < 0.3), -1, X.index % n_levels)
    new = rng.normal(size=3000)
    X, y = X.assign(shop=[f"s{k}" for k in shop], new=new), y + new + shop % 2 + 4 * (shop < 0)
    model = IALRegressor(variant, random_state=0).fit(X[:1000].drop(columns="new"), y[:1000])
    assert model.add_features(X[1000:2000], y[1000:2000]).score(X[2000:], y[2000:]) > 0.9


@pytest.mark.parametrize("variant", ["ilia3", "ilia4", "ilia5", "batch"])
@pytest.mark.parametrize("as_array", [False, True])
def test_an_empty_column_enters_in_its_place_and_rows_keep_their_folds(variant, as_array, roles):
    _, X, y = table(0, 600)
    empty = X.assign(a=np.nan)
    X, empty = (X.to_numpy(), empty.to_numpy()) if as_array else (X, empty)
    with pytest.warns(UserWarning, match="set aside as empty"):
        model = IALRegressor(variant, random_state=0).fit(empty, y)
    before = model.predict(X)
    assert model.add_features(X, y).score(X, y) > 0.75
    assert model.ignored_columns_ == [] and sorted(model.order_) == [0, 1]
    assert np.array_equal(model.predict(empty), before)
    model.add_features(X.assign(c=y) if not as_array else np.c_[X, y], y, force=True)
    assert all(np.array_equal(roles[0], each) for each in roles)


def test_a_short_window_does_not_undo_a_long_past():
    rng, X, y = table(0, 20_000)
    new = rng.normal(size=len(X))
    wider, y = X.assign(new=new), y + np.sin(5 * X["a"]) + 0.5 * new
    model = IALRegressor(effort="fast", random_state=0).fit(X[:15_000], y[:15_000])
    before = model.score(X[15_000:], y[15_000:])
    window = wider.index[wider["a"] > 0.5][:500]  # and it shows only some of the cases
    model.add_features(wider.loc[window], y[window], force=True)
    assert model.score(wider[15_000:], y[15_000:]) > before + 0.03


@given(st.lists(st.integers(1, 12), min_size=6, max_size=40), st.integers(0, 99))
def test_a_control_gives_a_group_the_values_of_one_other(sizes, seed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    rows = Examples.of(np.zeros((len(groups), 1)), rng.random(len(groups)), False, groups=groups)
    partners = pd.Series(groups[donors(rows, rng)]).groupby(groups)
    assert (partners.nunique() == 1).all() and partners.first().is_unique
    assert sorted(donors(rows._replace(groups=None), rng)) == list(range(len(groups)))


@given(st.lists(st.floats(-1, 5), min_size=1, max_size=30))
def test_the_rule_for_many_groups_is_benjamini_and_hochbergs(deviations):
    gains = [Gain(each, 1.0, 50) for each in deviations]
    adjusted = false_discovery_control([gain.chance for gain in gains])
    is_clear = np.abs(adjusted - FALSE_SHARE) > 1e-9
    assert (np.array(discoveries(gains)) == (adjusted <= FALSE_SHARE))[is_clear].all()


def test_a_gain_is_a_t_test_of_its_clusters():
    rng = np.random.default_rng(0)
    values = 0.3 + rng.normal(size=12).repeat(50) + rng.normal(size=600)
    scale = Scale.of(None, values, None, [np.arange(600), np.arange(600) // 50])
    test = ttest_1samp(values.reshape(12, 50).mean(axis=1), 0, alternative="greater")
    assert scale.gain(values).chance == pytest.approx(test.pvalue)

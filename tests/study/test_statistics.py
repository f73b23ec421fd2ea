"""A study's statistics on made-up runs, beside SciPy, statsmodels and published values."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests

from ialcore.study.statistics import comparisons, means, orders, positions, ranks, variance
from ialcore.study.statistics.repeats import holm

RATIOS = {"d": 1 / 3}
KINDS = {"all": "pool", "random": "random", "conventional": "conventional", "forest": "baseline"}


def made_up(errors, names, losses=None, **others):
    """errors[orders, splits, seeds]"""
    order, split, seed = np.indices(errors.shape).reshape(3, -1)
    names = np.array(list(names))[order]
    runs = pd.DataFrame({"dataset": "d", "recipe": "r", "ordering": names, "variant": "ilia1"})
    runs = runs.assign(kind=[KINDS.get(name, "method") for name in names], order=order)
    runs = runs.assign(split=split, seed=seed, trial=split * 1000 + seed, test_error=errors.ravel())
    return runs.assign(validation_loss=(errors if losses is None else losses).ravel(), **others)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def summary(runs):
    return means.summary(runs, RATIOS, "test_error", [])


def compare(runs, by="ordering", against=None, ratios=RATIOS):
    return comparisons.comparisons(runs, ratios, by, against, "test_error")


def test_one_split_gives_intervals_but_no_p_values():
    errors = noise(2, 1, 12)
    runs = made_up(errors, "ab")
    low, high = summary(runs).loc[0, ["low", "high"]]
    assert_allclose([low, high], stats.ttest_1samp(errors[0, 0], 0).confidence_interval())
    pair = compare(runs).iloc[0]
    assert_allclose([pair.low, pair.high], stats.ttest_rel(*errors[:, 0]).confidence_interval())
    assert np.isnan(pair.p_value)


@pytest.mark.parametrize("ratio", [1 / 3, 1 / 9])
def test_several_splits_get_corrected_p_values(ratio):
    errors = noise(3, 10, 2) + np.array([0, 0.3, 2])[:, None, None]
    by_split = errors.mean(axis=2)
    tests = [stats.ttest_rel(by_split[a], by_split[b]) for a, b in ((0, 1), (0, 2), (1, 2))]
    widening = ((0.1 + ratio) / 0.1) ** 0.5
    p = 2 * stats.t.sf(np.abs([test.statistic for test in tests]) / widening, 9)
    found = compare(made_up(errors, "abc"), ratios={"d": ratio})
    assert_allclose(found["p_value"], multipletests(p, method="holm")[1])
    widths = [np.ptp(test.confidence_interval(1 - 0.05 / 3)) * widening for test in tests]
    assert_allclose(found["high"] - found["low"], widths)
    assert compare(made_up(errors, "abc"), against="b")["against"].tolist() == ["b", "b"]


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_leaves_out_the_tests_that_could_not_be_made(p):
    found = holm(np.array([np.nan, *p]))
    assert np.isnan(found[0])
    assert_allclose(found[1:], holm(np.array(p)))
    assert (np.minimum(np.multiply(p, len(p)), 1) >= found[1:]).all()
    assert (found[1:] >= p).all()


def test_splits_count_equally_however_many_seeds_each_has():
    runs = made_up(noise(2, 4, 30) + np.arange(4)[:, None], "ab").query("split == 0 or seed == 0")
    by_split = runs.groupby(["ordering", "split"])["test_error"].mean().unstack(0)
    table = summary(runs)
    assert_allclose(table[["test_error", "validation_loss"]].T, [by_split.mean()] * 2)
    assert_allclose(means.thesis_table(runs)["ilia1"], by_split.mean())
    assert compare(runs)["difference"][0] == pytest.approx((by_split["a"] - by_split["b"]).mean())
    own = runs.query("ordering == 'a'")
    weights = np.where(own["split"] == 0, 1 / 30, 1)
    assert table["deviation"][0] == pytest.approx(
        np.cov(own["test_error"], aweights=weights) ** 0.5
    )


def test_variants_and_recipes_are_compared_as_orderings_are():
    errors = noise(4, 6, 1)
    expected = compare(made_up(errors, "abcd"))[["difference", "low", "high", "p_value"]]
    forest = made_up(errors[3:], ["forest"], recipe="", variant="baseline")
    chains = [made_up(errors[k : k + 1], ["sd"], variant=f"ilia{k + 1}") for k in range(2)]
    batch = made_up(errors[2:3], ["conventional"], variant="batch")
    found = compare(pd.concat([*chains, batch, forest], ignore_index=True), "variant")
    assert found["against"].tolist()[:3] == ["ilia2", "batch", "forest"]
    assert_allclose(found[list(expected)], expected)
    recipes = [made_up(errors[k : k + 1], ["sd"], recipe=f"r{k}") for k in range(3)]
    found = compare(pd.concat([*recipes, forest], ignore_index=True), "recipe")
    assert_allclose(found[list(expected)], expected)


def across(table):
    """table[data sets, contenders]"""
    names = "abcdefgh"[: table.shape[1]]
    parts = [made_up(row[:, None, None], names, dataset=f"d{k}") for k, row in enumerate(table)]
    return pd.concat(parts, ignore_index=True)


def test_ranks_and_post_hoc_tests():
    table = noise(14, 4) + np.array([0, 0.5, 1, 2.5])
    found = ranks.ranks(across(table), "ordering", "test_error").set_index("ordering").sort_index()
    assert_allclose(found["mean_rank"], stats.rankdata(table, axis=1).mean(axis=0))
    assert_allclose(found["friedman_p"], stats.friedmanchisquare(*table.T).pvalue)
    # Demšar (2006) gives q = 2.569 for four classifiers, and so 1.25 on 14 data sets.
    assert found["critical_difference"].iloc[0] == pytest.approx(1.25, abs=0.005)
    pairs = ranks.post_hoc(across(table), "ordering", "test_error")
    apart = pairs["rank_difference"].abs() > found["critical_difference"].iloc[0]
    assert (pairs["nemenyi_p"] < 0.05).tolist() == apart.tolist()
    assert 0 < apart.sum() < 6
    columns = dict(zip("abcd", table.T, strict=True))
    raw = [
        stats.wilcoxon(columns[row.ordering], columns[row.against]).pvalue
        for row in pairs.itertuples()
    ]
    assert_allclose(pairs["wilcoxon_p"], multipletests(raw, method="holm")[1])
    higher = ranks.ranks(across(table).eval("accuracy = -test_error"), "ordering", "accuracy")
    assert_allclose(higher["mean_rank"], found["mean_rank"].sort_values())


def test_wilcoxon_s_test_is_exact_with_ties_and_zeros():
    gaps = np.array([1, 1, -1, 2, 2, 3, 0, 4, -0.5])
    sizes = stats.rankdata(np.abs(gaps[gaps != 0]))
    sums = np.array(list(product([-1, 1], repeat=len(sizes)))) @ sizes
    as_extreme = np.abs(sums) >= abs(np.sign(gaps[gaps != 0]) @ sizes)
    assert ranks.signed_rank_p(gaps) == pytest.approx(as_extreme.mean())


def test_contenders_are_ranked_on_the_splits_that_all_have():
    errors = np.array([[1, 1, 9], [2, 2, 0]])[:, :, None]
    runs = pd.concat([made_up(errors, "ab", dataset=name) for name in "de"], ignore_index=True)
    found = ranks.ranks(runs.query("ordering == 'a' or split < 2"), "ordering", "test_error")
    assert found["ordering"].tolist() == ["a", "b"]


def test_the_best_order_is_picked_on_validation_and_rules_get_percentiles():
    errors = np.array([2.5, *range(10)])[:, None, None]
    runs = made_up(errors, ["sd", *["all"] * 10], losses=-errors)
    luck = runs[:1].assign(seed=1, test_error=-99, validation_loss=-99)  # a seed that only it has
    for each in (runs, pd.concat([runs, luck], ignore_index=True)):
        assert orders.best(each).loc[0, ["order", "test_error"]].tolist() == [10, 9]
        found = orders.percentiles(each).loc[0, ["validation_percentile", "test_percentile"]]
        assert found.tolist() == [30, 70]


def test_the_variance_is_that_of_a_two_way_analysis():
    errors = (
        noise(6, 5, 3)
        + noise(6, 1, 1, seed=1)
        + 3 * noise(1, 5, 1, seed=2)
        + noise(6, 5, 1, seed=3)
    )
    runs = made_up(errors, ["all"] * 6)
    table = anova_lm(ols("test_error ~ C(order) * C(split) + C(split):C(seed)", runs).fit())
    squares = table["mean_sq"]
    both = squares["C(order):C(split)"]
    row = variance.variance(runs).iloc[0]
    assert row.between_orderings == pytest.approx((squares["C(order)"] - both) / 15)
    assert row.between_splits == pytest.approx((squares["C(split)"] - both) / 18)
    assert row.order_by_split == pytest.approx((both - squares["Residual"]) / 3)
    assert row.between_seeds == pytest.approx(errors.var(axis=2, ddof=1).mean())


@pytest.mark.parametrize("effect", [0, 2])
def test_noise_does_not_pass_for_an_effect_of_order(effect):
    errors = noise(2000, 1, 3) + effect * noise(2000, 1, 1, seed=1)
    row = variance.variance(made_up(errors, ["all"] * 2000)).iloc[0]
    assert row.between_orderings == pytest.approx(effect**2, rel=0.1, abs=0.03)
    assert row.between_seeds == pytest.approx(1, rel=0.1)


def test_an_order_s_luck_on_one_split_is_not_its_effect():
    errors = noise(300, 6, 2) + 2 * noise(300, 6, 1, seed=1)
    row = variance.variance(made_up(errors, ["all"] * 300)).iloc[0]
    assert row.order_share < 0.03
    assert row.order_by_split == pytest.approx(4, rel=0.15)


def test_random_orders_with_one_seed_each_count_too():
    rules = made_up(noise(3, 1, 600), "abc")
    drawn = made_up(noise(1, 1, 600, seed=1) * 5**0.5, ["random"]).assign(order=np.arange(3, 603))
    row = variance.variance(pd.concat([rules, drawn], ignore_index=True)).iloc[0]
    assert row.between_orderings == pytest.approx(4, rel=0.15)


def test_the_thesis_table():
    first, second = (made_up(noise(1, 1, 6) + k, ["sd"], variant=f"ilia{k}") for k in (1, 2))
    row = means.thesis_table(pd.concat([first, second], ignore_index=True)).iloc[0]
    assert_allclose(
        [row["ilia1"], row["mean"], row["mean_sd"]],
        [noise(6).mean() + 1, noise(6).mean() + 1.5, noise(6).std(ddof=1)],
    )


ORDERS = np.array(list(permutations(range(4))), np.int32)


def test_an_effect_of_position_is_the_mean_of_its_orders():
    errors = (
        0.3 * noise(24, 8, 1)
        + 5 * noise(1, 8, 1, seed=1)
        + 2.0 * (ORDERS[:, 0] == 2)[:, None, None]
    )
    cells = positions.position_effects(made_up(errors, ["all"] * 24), ORDERS, 1, 1 / 3)
    assert cells["test_error"][2, 0] == pytest.approx(errors[ORDERS[:, 0] == 2].mean())
    assert cells["p_value"][2, 0] < 0.001
    assert (cells["p_value"][[0, 1, 3], 1:] > cells["p_value"][2, 0]).all()
    assert (cells["orders"] == 6).all()


def test_false_alarms_are_rare_where_nothing_differs():
    """benchmarks/test_false_alarms.py does the same with real runs."""
    alarms = []
    for seed in range(60):
        errors = noise(4, 6, 1, seed=seed) + 3 * noise(1, 6, 1, seed=seed + 100)
        pairs = ranks.post_hoc(across(errors[:, :, 0].T), "ordering", "test_error")
        some = noise(24, 7, seed=seed + 200).argsort(axis=1)
        own_luck = noise(24, 6, 1, seed=seed) + noise(24, 1, 1, seed=seed + 100)
        cells = positions.position_effects(made_up(own_luck, ["all"] * 24), some, 1, 1 / 3)
        tests = (
            compare(made_up(errors, "abcd"))["p_value"],
            pairs["nemenyi_p"],
            pairs["wilcoxon_p"],
            cells["p_value"],
        )
        alarms.append([np.min(p_values) < 0.05 for p_values in tests])
    assert np.max(np.sum(alarms, axis=0)) <= stats.binom.isf(0.01, 60, 0.05)


def test_a_few_orders_on_a_further_split_leave_the_analysis_of_the_many():
    runs = made_up(noise(20, 4, 2) + noise(20, 1, 1, seed=1), ["all"] * 20)
    uneven = variance.variance(runs.query("split < 3 or order < 2"))
    pd.testing.assert_frame_equal(uneven, variance.variance(runs.query("split < 3")))


def test_a_summary_counts_only_the_runs_that_have_its_metric():
    runs = made_up(noise(1, 5, 1), "a").eval("accuracy = test_error")
    runs.loc[runs["split"] > 1, "accuracy"] = np.nan
    assert means.summary(runs, RATIOS, "accuracy", ["accuracy"])["n_splits"][0] == 2
    assert means.summary(runs, RATIOS, "test_error", ["accuracy"])["accuracy"].isna().all()


def test_the_rules_orders_do_not_lend_their_effect_to_every_feature():
    pool = made_up(noise(24, 5, 1), ["all"] * 24)
    rules = made_up(noise(1, 5, 1) - 9, ["sd"]).assign(order=24)
    every = np.vstack([ORDERS, ORDERS[:1]])
    found = positions.position_effects(pd.concat([rules, pool], ignore_index=True), every, 1, 1 / 3)
    assert_allclose(found["effect"], positions.position_effects(pool, every, 1, 1 / 3)["effect"])
    only_rules = made_up(noise(3, 5, 1), "abc")
    assert np.isnan(positions.position_effects(only_rules, every, 1, 1 / 3)["p_value"]).all()

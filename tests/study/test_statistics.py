"""A study's statistics on made-up runs with known answers, and its report."""

import base64
import re
from xml.dom import minidom

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import ialcore
from ialcore.study import statistics


def made_up(errors, names, dataset="d", losses=None):
    """errors[orders, splits, seeds]"""
    losses = errors if losses is None else losses
    rows = [
        (dataset, split, names[o], (o,), "ilia1", seed, losses[o, split, seed], error)
        for (o, split, seed), error in np.ndenumerate(errors)
    ]
    return pd.DataFrame(
        rows,
        columns=[
            "dataset",
            "split",
            "ordering",
            "order",
            "variant",
            "seed",
            "validation_loss",
            "test_error",
        ],
    )


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_one_split_gives_intervals_but_no_p_values():
    errors = noise(2, 1, 12)
    runs = made_up(errors, "ab")
    low, high = statistics.summary(runs).loc[0, ["low", "high"]]
    assert_allclose([low, high], stats.ttest_1samp(errors[0, 0], 0).confidence_interval())
    pair = statistics.comparisons(runs).iloc[0]
    assert_allclose([pair.low, pair.high], stats.ttest_rel(*errors[:, 0]).confidence_interval())
    assert np.isnan(pair.p_value)


def test_resampled_splits_get_corrected_p_values():
    errors = noise(3, 10, 2) + np.array([0, 0.3, 2])[:, None, None]
    means = errors.mean(axis=2)
    t = [stats.ttest_rel(means[a], means[b]).statistic for a, b in ((0, 1), (0, 2), (1, 2))]
    p = 2 * stats.t.sf(np.abs(t) * (0.1 / (0.1 + 1 / 3)) ** 0.5, 9)
    found = statistics.comparisons(made_up(errors, "abc"))["p_value"].to_numpy()
    assert_allclose(found[p.argsort()], np.maximum.accumulate(np.sort(p) * [3, 2, 1]).clip(max=1))
    assert statistics.comparisons(made_up(errors, "abc"), "b")["against"].tolist() == ["b", "b"]


def test_ranks():
    runs = pd.concat(
        made_up(np.tile(np.array(e)[:, None, None], (1, 2, 1)), "abc", name)
        for name, e in {"d": [1, 2, 3], "e": [1, 3, 2], "f": [1, 2, 3]}.items()
    )
    table = statistics.ranks(runs)
    assert_allclose(table["mean_rank"], [1, 7 / 3, 8 / 3])
    assert table["friedman_p"][0] == pytest.approx(
        stats.friedmanchisquare([1, 1, 1], [2, 3, 2], [3, 2, 3]).pvalue
    )
    assert statistics.ranks(runs[runs["split"] == 0])["friedman_p"].isna().all()


def test_the_best_order_is_picked_on_validation_and_rules_get_percentiles():
    errors = np.array([2.5, *range(10)])[:, None, None]
    runs = made_up(errors, ["sd", *["all"] * 10], losses=-errors)
    assert statistics.best(runs).loc[0, ["order", "test_error"]].tolist() == [(10,), 9]
    assert statistics.percentiles(runs).loc[
        0, ["validation_percentile", "test_percentile"]
    ].tolist() == [30, 70]


@pytest.mark.parametrize("effect", [0, 2])
def test_noise_does_not_pass_for_an_effect_of_order(effect):
    errors = noise(2000, 1, 3) + effect * np.random.default_rng(1).normal(size=(2000, 1, 1))
    row = statistics.variance(made_up(errors, ["all"] * 2000)).iloc[0]
    assert row.between_orderings == pytest.approx(effect**2, rel=0.1, abs=0.03)
    assert row.between_seeds == pytest.approx(1, rel=0.1)


def test_the_thesis_table():
    first, second = (made_up(noise(1, 1, 6) + k, ["sd"]).assign(variant=f"ilia{k}") for k in (1, 2))
    row = statistics.thesis_table(pd.concat([first, second])).iloc[0]
    assert_allclose(
        [row["ilia1"], row["mean"], row["mean_sd"]],
        [noise(6).mean() + 1, noise(6).mean() + 1.5, noise(6).std(ddof=1)],
    )


def test_users_names_stay_text_in_the_report_and_exports(numbers, tmp_path):
    names = ["<script>alert(1)</script>", "=cmd|x", r"$\input{x}$ 5%", "_a'; DROP TABLE runs; --"]
    X = pd.DataFrame(numbers[0][:120, :4], columns=names)
    orderings = {"<b>mine</b>": [1, 0, 2, 3], "@sd": "sd", "some": 6}
    study = ialcore.run_study(
        {"../<i>set</i>": ialcore.Dataset(X, numbers[1][:120])}, orderings, seeds=2, splits=2
    )
    page = study.report(tmp_path / "r.html").read_text()
    assert not re.search("<script|<b>|<i>|https?:", page)
    assert "&lt;script&gt;alert(1)" in page
    pictures = [base64.b64decode(data) for data in re.findall(r'base64,([^"]+)', page)]
    assert len(pictures) == 4
    assert not any(minidom.parseString(svg).getElementsByTagName("script") for svg in pictures)
    assert all(b"thesis recipe; error as percent wrong; 2 resampled" in svg for svg in pictures)

    files = study.export(tmp_path / "out")
    assert {path.parent for path in files} == {tmp_path / "out"}
    assert {path.suffix for path in files} == {".csv", ".tex", ".svg", ".pdf"}
    for path in files:
        if path.suffix == ".csv":
            table = pd.read_csv(path)
            assert set(table["recipe"]) == {"thesis"}
            assert not any(str(cell)[0] in "=@" for cell in table.to_numpy().ravel())
        if path.suffix == ".tex":
            assert "thesis recipe" in path.read_text()
            assert not re.search(r"\\input|[^\\]%", path.read_text())


@pytest.mark.parametrize(
    "request_", [{"variants": "batch"}, {"orderings": 3, "variants": "ilia3"}, {"orderings": "sd"}]
)
def test_small_studies_can_be_reported(numbers, tmp_path, request_):
    study = ialcore.run_study((numbers[0][:80, :2], numbers[2][:80]), seeds=1, **request_)
    assert "Test error by ordering" in study.report(tmp_path / "r.html").read_text()

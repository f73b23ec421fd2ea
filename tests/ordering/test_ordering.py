"""The ordering rules, against known answers, their formulas and brute force."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score

import ialcore
from ialcore import SetScore, order_features
from ialcore.ordering.ranking import METHODS
from ialcore.ordering.sample import quantile_bins

KNOWN = {
    "diabetes1": ("2-6-8-7-1-4-5-3", "2-6-7-8-5-4-1-3"),
    "cancer1": ("3-2-6-7-1-8-4-5-9", "3-2-6-7-5-1-8-4-9"),
    "glass1": ("3-8-4-2-6-5-9-1-7", "3-8-2-4-6-7-1-5-9"),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_answers(public, name):
    X, y = ialcore.load_dataset(public(f"{name}.dt")).split()[0]
    found = ["-".join(str(j + 1) for j in order_features(X, y, m).order) for m in ("sd", "ad")]
    assert tuple(found) == KNOWN[name]


def classes(seed, columns=6, rows=150):
    """Within 0..1, so that no scaling applies."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 3 * (np.arange(rows) % 5 > 0)
    X = rng.random((3, columns))[y] / 2 + rng.random((rows, columns)) * rng.uniform(
        0.1, 0.5, columns
    )
    return X, y


def ad(X, y):
    parts = [X[y == c] for c in np.unique(y)]
    between = np.var([part.mean(axis=0) for part in parts], axis=0).sum()
    return between**0.5 / sum(part.var(axis=0).sum() ** 0.5 for part in parts)


def by_column(ranking):
    return ranking.scores[np.argsort(ranking.order)]


def test_scores_follow_their_formulas():
    X, y = classes(0)
    assert_allclose(
        by_column(order_features(X, y, "sd")), [ad(X[:, [j]], y) for j in range(6)], rtol=1e-5
    )
    assert_allclose(
        by_column(order_features(X, y, "fisher")), f_classif(X, y)[0] * 2 / 147, rtol=1e-5
    )
    for target, columns in ((y, np.eye(3)[y]), (X[:, :2] ** 2, X[:, :2] ** 2)):
        expected = (np.corrcoef(X.T, columns.T)[:6, 6:] ** 2).sum(axis=1)
        assert_allclose(by_column(order_features(X, target, "correlation")), expected, rtol=1e-4)
    ranking = order_features(X, y, "ad")
    assert_allclose(
        ranking.scores, [ad(X[:, ranking.order[: n + 1]], y) for n in range(6)], rtol=1e-5
    )


@pytest.mark.parametrize("method", ["information", "mrmr", "mrmr-quotient"])
def test_information_rules(method):
    X, y = classes(1)
    X = np.round(X * 8)
    order = []
    while len(order) < 6:

        def score(j):
            gain = mutual_info_score(X[:, j], y)
            if method == "information" or not order:
                return gain
            shared = np.mean([mutual_info_score(X[:, j], X[:, k]) for k in order])
            return gain - shared if method == "mrmr" else gain / shared

        order.append(max((j for j in range(6) if j not in order), key=score))
    assert order_features(X, y, method).order == order


@given(st.integers(0, 1000), st.integers(1, 5))
def test_mmdc_equals_brute_force(seed, columns):
    X, y = classes(seed, columns, rows=45)
    best = max(
        permutations(range(columns)),
        key=lambda o: sum(ad(X[:, o[: n + 1]], y) for n in range(columns)),
    )
    assert order_features(X, y, "mmdc").order == list(best)


@pytest.mark.parametrize("columns", [14, 30])
def test_mmdc_is_never_behind_greedy(columns):
    X, y = classes(3, columns)
    mmdc, greedy = (order_features(X, y, method) for method in ("mmdc", "ad"))
    assert sorted(mmdc.order) == list(range(columns))
    assert mmdc.scores.mean() >= greedy.scores.mean() - 1e-12


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.filterwarnings("ignore:set aside as empty")
def test_every_method_survives_constants_duplicates_groups_and_ties(method, regression):
    X, y = classes(2, 4)
    y = np.where(X[:, 1] > np.quantile(X[:, 1], 0.95), X[:, 1], 0) if regression else y
    table = pd.DataFrame(
        {
            "flat": 3.0,
            "a": X[:, 0],
            "b": X[:, 1],
            "twin": X[:, 1],
            "c": X[:, 2],
            "d": X[:, 3],
            "kind": ["u", "v", None] * 50,
            "empty": np.nan,
        }
    )
    ranking, backwards = (
        order_features(table, y, m, feature_groups={"cd": ["d", "c"]})
        for m in (method, method + "-reversed")
    )
    assert sorted(ranking.order) == list(range(8))
    assert backwards.names == ranking.names[::-1]
    assert ranking.order[ranking.order.index(5) + 1] == 4
    assert list(ranking.to_series().index) == ranking.names
    if method not in ("original", "random"):
        assert not np.isnan(ranking.scores).any()
        assert ranking.names.index("b") < ranking.names.index("twin")
        assert ranking.names.index("flat") < ranking.names.index("empty") or method == "forward"
        assert not regression or ranking.names[0] == "b" or method == "forward"


def test_a_perfect_separator_ranks_first():
    X, y = classes(0)
    for method in ("sd", "ad", "mmdc", "fisher"):
        ranking = order_features(np.column_stack([X, y]), y, method)
        assert (ranking.order[0], ranking.scores[0]) == (6, np.inf)


@given(st.lists(st.integers(0, 30), min_size=2, max_size=200), st.integers(0, 500))
def test_bins_survive_ties(values, zeros):
    values = np.sort([*values, *[0] * zeros])
    bins = quantile_bins(values, 5).astype(int)
    assert set(np.diff(bins)) <= {0, 1}
    assert bins[-1] < 5
    assert not np.diff(bins)[np.diff(values) == 0].any()
    assert bins[-1] > 0 or values[0] == values[-1]


def test_own_rules_and_set_scores():
    X, y = classes(4)
    for search, method in (("greedy", "ad"), ("mmdc", "mmdc")):
        assert (
            order_features(X, y, SetScore(ad, search)).order == order_features(X, y, method).order
        )
    table = pd.DataFrame(X, columns=list("abcdef"))
    assert order_features(table, y, lambda X, y: X.var().sort_values().index).order == list(
        X.var(0).argsort()
    )
    with pytest.raises(ValueError, match="NaN"):
        order_features(X, y, SetScore(lambda X, y: np.nan))


def test_forward_keeps_its_budget(numbers, monkeypatch):
    X, _, y = numbers
    calls, extend = [], ialcore.core.Chain.extend
    monkeypatch.setattr(
        ialcore.core.Chain, "extend", lambda *a, **k: calls.append(1) or extend(*a, **k)
    )
    monkeypatch.setattr("ialcore.ordering.trained.FORWARD_BUDGET", 16)
    assert order_features(X, y, "forward").order[:2] == [5, 0]
    assert len(calls) <= 16 + 8

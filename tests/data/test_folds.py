"""Folds that come from the rows themselves."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import ShuffleSplit, TimeSeriesSplit

from ialcore import IALClassifier, IALRegressor
from ialcore.data.folds import TRAIN, VALIDATE


def folds(roles):
    assert ((roles == VALIDATE).sum(axis=0) == 1).all()
    return (roles == VALIDATE).argmax(axis=0)


def test_folds_follow_the_rows_and_the_seed_and_share_the_classes(numbers, roles):
    X, y, _ = numbers
    for rows, seed in ((slice(None), 0), (slice(None, None, -1), 0), (slice(None), 1)):
        IALClassifier("ilia1", random_state=seed).fit(X[rows], y[rows])
    first, backwards, other = map(folds, roles)
    assert np.array_equal(first, backwards[::-1])
    assert np.mean(first == other) < 0.35
    shares = pd.crosstab(first, y, normalize="columns").to_numpy()
    assert np.abs(shares - 1 / 6).max() < 0.045


def test_duplicates_stay_together_so_noise_is_not_learned(roles):
    rng = np.random.default_rng(0)
    X, y = np.repeat(rng.normal(size=(300, 10)), 3, axis=0), np.repeat(rng.integers(2, size=300), 3)
    assert IALClassifier(random_state=0).fit(X, y).validation_error_ > 40
    assert (np.ptp(folds(roles[0]).reshape(-1, 3), axis=1) == 0).all()


@pytest.mark.parametrize("n_levels", [2, 40])
def test_rows_that_are_equal_by_chance_are_spread(roles, n_levels):
    level = np.random.default_rng(0).integers(n_levels, size=600)
    X = pd.DataFrame({"k": pd.Categorical(level)})
    assert IALClassifier(random_state=0).fit(X, level % 2).validation_error_ < 2
    assert (np.ptp(pd.crosstab(folds(roles[0]), level).to_numpy(), axis=0) <= 1).all()


def test_a_few_replicated_rows_are_all_learned():
    X, y = np.repeat([[0.1, 5, 2], [0.7, 3, 9], [0.4, 8, 4]], 5, axis=0), np.repeat([0, 1, 2], 5)
    assert IALClassifier(random_state=0).fit(X, y).predict(X[::5] + 0.01).tolist() == [0, 1, 2]


def test_as_many_groups_as_folds(numbers, roles):
    IALClassifier("ilia1", cv=10, random_state=0).fit(*numbers[:2], groups=np.arange(400) % 10)
    assert sorted(folds(roles[0])[:10]) == list(range(10))


def test_a_very_common_row_does_not_fill_one_fold(numbers, roles):
    X, _, y = numbers
    IALRegressor("ilia1", random_state=0).fit(np.r_[X, np.zeros((400, 8))], np.r_[y, np.zeros(400)])
    assert np.bincount(folds(roles[0])).max() < 190


def test_every_member_trains_on_a_class_of_one_row(numbers, roles):
    X, y, _ = numbers
    IALClassifier("ilia1").fit(X, np.r_[2, y[1:]])
    assert (roles[0][:, 0] == TRAIN).all()


@pytest.mark.parametrize("n_groups", [2, 4, 50])
def test_row_groups_stay_together_and_fill_the_folds(numbers, roles, n_groups):
    X, y, _ = numbers
    IALClassifier("ilia1", cv=4, random_state=0).fit(X, y, groups=np.arange(400) % n_groups)
    fold = folds(roles[0]).reshape(-1, n_groups)
    assert (fold == fold[0]).all()
    assert len(set(fold[0])) == len(roles[0]) == min(4, n_groups)


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), ShuffleSplit(3, random_state=0)])
def test_a_splitter_is_followed(numbers, roles, cv):
    X, y, _ = numbers
    IALClassifier("ilia1", cv=cv).fit(X, y)
    for role, (train, validation) in zip(roles[0], cv.split(X), strict=True):
        assert set(np.flatnonzero(role == TRAIN)) == set(train)
        assert set(np.flatnonzero(role == VALIDATE)) == set(validation)

"""How often the verdict accepts a useless column, and how often a weak real one."""

from copy import copy

import large
import numpy as np
import pandas as pd
import pytest

from ialcore import IALClassifier

pytestmark = pytest.mark.filterwarnings("ignore")
TRIES = 60
FIRST_SEED = 5000


def generated(n_rows, seed):
    """A generator, five columns, and the logit that they give."""
    random = np.random.default_rng(FIRST_SEED + seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 5)), columns=list("abcde"))
    return random, X, X["a"] + X["b"] * X["c"] / 2 + np.sin(2 * X["d"]) / 2


def verdicts(random, X, new, logit, groups=None):
    y = logit + random.logistic(size=len(X)) > 0
    model = IALClassifier(random_state=random).fit(X, y, groups=groups)
    return model.add_features(X.assign(**new), y, groups=groups).additions_[-1].verdicts["accepted"]


def noise(random, X, logit):
    return verdicts(random, X, {"new": random.normal(size=len(X))}, logit)


def twenty(random, X, logit):
    new = {f"new{k}": random.normal(size=len(X)) for k in range(20)}
    return verdicts(random, X, new, logit)


def twenty_and_a_good_one(random, X, logit):
    new = {f"new{k}": random.normal(size=len(X)) for k in range(21)}
    return verdicts(random, X, new, logit + new["new0"]).drop("new0")


def blank_or_yes(random, X, logit):
    return verdicts(random, X, {"new": np.where(random.random(len(X)) < 0.3, "yes", None)}, logit)


def blank_or_amount(random, X, logit):
    amounts = np.where(random.random(len(X)) < 0.3, random.lognormal(size=len(X)), np.nan)
    return verdicts(random, X, {"new": amounts}, logit)


def noisy_copy(random, X, logit):
    return verdicts(random, X, {"new": X["a"] + 0.3 * random.normal(size=len(X))}, logit)


def walk_beside_a_drift(random, X, logit):
    drift, walk = random.normal(size=(2, len(X))).cumsum(axis=1) / 15
    return verdicts(random, X, {"new": walk}, logit + drift)


def of_customers(is_shuffled, are_named):
    def setting(random, X, logit):
        customer = np.arange(len(X)) // 10
        customer = random.permutation(customer) if is_shuffled else customer
        habit, new = random.normal(size=(2, len(X)))[:, customer]
        return verdicts(
            random, X, {"new": new}, logit + 1.5 * habit, customer if are_named else None
        )

    return setting


SETTINGS = {
    "noise": noise,
    "any of 20 noise columns": twenty,
    "any of 20 beside a good one": twenty_and_a_good_one,
    "yes or blank": blank_or_yes,
    "an amount or blank": blank_or_amount,
    "a noisy copy of an old column": noisy_copy,
    "a random walk, while the target drifts": walk_beside_a_drift,
    "one value for each customer, with groups": of_customers(True, True),
    "the same without groups, rows together": of_customers(False, False),
    "the same without groups, rows shuffled": of_customers(True, False),
}


@pytest.mark.parametrize("setting", SETTINGS)
def test_generated(record, setting):
    accepted = sum(SETTINGS[setting](*generated(3000, seed)).any() for seed in range(TRIES))
    record("useless columns", setting, accepted=f"{accepted} of {TRIES}")


@pytest.mark.parametrize(
    ("setting", "window", "is_walk"),
    [
        ("a random walk, on 12,000 rows in time order", None, True),
        ("a random walk, on the next 500 rows", 500, True),
        ("noise, on the next 500 rows", 500, False),
    ],
)
def test_in_time_order(record, setting, window, is_walk):
    random = np.random.default_rng(FIRST_SEED)
    accepted = []
    for name in large.IN_TIME_ORDER:
        X, y = large.whole(name)
        model = large.ours(name).fit(X[:12_000], y[:12_000])
        for start in 12_000 + 200 * np.arange(20):
            rows = slice(start, start + window) if window else slice(12_000)
            steps = random.normal(size=len(y[rows]))
            wider = X[rows].assign(new=steps.cumsum() if is_walk else steps)
            accepted.append(copy(model).add_features(wider, y[rows]).additions_[-1].accepted)
    record("useless columns", setting, accepted=f"{sum(accepted)} of {len(accepted)}")


@pytest.mark.parametrize("n_rows", [500, 5000, 50_000])
def test_power(record, n_rows):
    """A standard normal column adds this many times itself to the logit."""
    counts = {}
    for weight in (0.05, 0.1, 0.2, 0.3, 0.6):
        accepted = 0
        for seed in range(20):
            random, X, logit = generated(n_rows, seed)
            new = random.normal(size=n_rows)
            accepted += verdicts(random, X, {"new": new}, logit + weight * new).all()
        counts[f"weight_{weight}"] = f"{accepted} of 20"
    record("weak columns accepted", f"{n_rows:,} rows", **counts)

"""A multi-network on student records, beside its own specialists and one monolithic network.

Reads student-por.csv (Cortez and Silva 2008) from under IALCORE_DATA; without it, it generates
records. Usage: python examples/students.py [NUMBER of splits]
"""

import os
import sys
from itertools import product
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.model_selection import ShuffleSplit

from ialcore import IALRegressor, MultiNetworkClassifier, MultiNetworkRegressor

# The earlier grades G1 and G2 are in no group: they give the final grade G3 away.
GROUPS = {
    "personal": "sex age address famsize Pstatus Medu Fedu Mjob Fjob guardian famrel health",
    "education": "school reason traveltime studytime failures schoolsup famsup paid nursery higher"
    " absences",
    "activities": "activities internet romantic freetime goout Dalc Walc",
}
GROUPS = {name: columns.split() for name, columns in GROUPS.items()}
COLUMNS = [column for columns in GROUPS.values() for column in columns]


def records():
    folder = os.environ.get("IALCORE_DATA")
    for path in Path(folder).rglob("student-por.csv") if folder else ():
        table = pd.read_csv(path, sep=";")
        return table[COLUMNS], table["G3"], path.name
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(1, 6, (649, len(COLUMNS))), columns=COLUMNS)
    grade = 12 + 0.5 * X["Medu"] + 0.7 * X["studytime"] - 0.8 * X["failures"] - 0.4 * X["Dalc"]
    return X, (grade + rng.normal(0, 2, len(X))).round().clip(0, 20), "generated records"


def compare(X, y, n_splits):
    """RMSE of the final grade on each test split, and the seconds that each fit took."""
    errors, seconds = [], []
    for seed, (train, test) in enumerate(
        ShuffleSplit(n_splits, test_size=0.25, random_state=0).split(X)
    ):
        models = {
            "composition": MultiNetworkRegressor(GROUPS, n_jobs=-1, random_state=seed),
            "monolithic": IALRegressor(n_jobs=-1, random_state=seed),
        }
        answers, times = {}, {}
        for name, model in models.items():
            start = perf_counter()
            model.fit(X.iloc[train], y.iloc[train])
            times[name], answers[name] = perf_counter() - start, model.predict(X.iloc[test])
        answers |= dict(models["composition"].report(X.iloc[test])[list(GROUPS)].items())
        errors.append({n: np.sqrt(np.mean((a - y.iloc[test]) ** 2)) for n, a in answers.items()})
        seconds.append(times)
    return pd.DataFrame(errors), pd.DataFrame(seconds)


def by_rules(X):
    """Each specialist learns a judgement of its own, and a table says what they mean together."""
    targets = {
        "personal": np.where(X["Medu"] + X["Fedu"] >= 5, "supported", "unsupported"),
        "education": np.where(X["failures"] > X["failures"].min(), "behind", "on track"),
        "activities": np.where(X["Dalc"] + X["goout"] > 5, "distracted", "focused"),
    }
    worries = {"unsupported", "behind", "distracted"}
    combinations = product(*(np.unique(target).tolist() for target in targets.values()))
    rules = {
        c: ["no action", "watch", "tutor", "tutor"][len(worries & set(c))] for c in combinations
    }
    return MultiNetworkClassifier(GROUPS, rules=rules, random_state=0).fit(X, targets=targets)


def main(n_splits):
    X, y, source = records()
    errors, seconds = compare(X, y, n_splits)
    table = {"RMSE": errors.mean(), "standard error": errors.sem(), "seconds": seconds.median()}
    print(f"The final grade from {source}, over {n_splits} splits")
    print(pd.DataFrame(table, index=errors.columns).round(3).to_string(na_rep=""))
    print(
        f"\nAn integrator trained from rules\n{by_rules(X).report(X.head()).round(2).to_string()}"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20)

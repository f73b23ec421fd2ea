"""The 19 tables as every model gets them, and how a model is scored on one."""

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from timing import data_path

CLASSIFICATION = [
    *("adult", "banknote", "dermatology", "ionosphere", "letter", "magic", "optdigits"),
    *("page_blocks", "phoneme", "satimage", "vowel", "wine_quality_red"),
]
REGRESSION = [
    *("airfoil", "california_housing", "concrete", "energy", "power_plant"),
    *("wine_quality_white", "yacht"),
]
NAMES = CLASSIFICATION + REGRESSION
MOST_ROWS, FEW_ROWS = 4000, 1100


def splits(name, first_seed=0):
    """(X, X_test, y, y_test): 70/30, one-hot and median-filled; three for a small table."""
    table = pd.read_csv(data_path(f"{name}.csv"))
    for seed in range(first_seed, first_seed + (3 if len(table) < FEW_ROWS else 1)):
        rows = table.sample(min(len(table), MOST_ROWS), random_state=seed)
        X, y = pd.get_dummies(rows.iloc[:, :-1], dtype=float), rows.iloc[:, -1].to_numpy()
        strata = None
        if name in CLASSIFICATION:
            y = strata = np.unique(y, return_inverse=True)[1]
        X, X_test, y, y_test = train_test_split(
            X, y, test_size=0.3, random_state=seed, stratify=strata
        )
        X, X_test = (np.ascontiguousarray(part.fillna(X.median()), float) for part in (X, X_test))
        yield X, X_test, y, y_test


def error_of(name, model, X_test, y_test):
    """The percentage wrong, or the RMSE as a percentage of the target's deviation."""
    predicted = np.ravel(model.predict(X_test))
    if name in CLASSIFICATION:
        return 100 * np.mean(predicted != y_test)
    return 100 * np.sqrt(np.mean((predicted - y_test) ** 2)) / y_test.std()


def log_loss_of(name, model, X_test, y_test):
    if name not in CLASSIFICATION:
        return np.nan
    return log_loss(y_test, model.predict_proba(X_test), labels=model.classes_)


def peer(kind, name):
    classify = name in CLASSIFICATION
    if kind == "LightGBM":
        import lightgbm

        make = lightgbm.LGBMClassifier if classify else lightgbm.LGBMRegressor
        return make(n_jobs=1, verbose=-1, random_state=0)
    if kind == "CatBoost":
        import catboost

        make = catboost.CatBoostClassifier if classify else catboost.CatBoostRegressor
        return make(thread_count=1, verbose=0, random_seed=0, allow_writing_files=False)

    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if classify:
        return make_pipeline(StandardScaler(), MLPClassifier(random_state=0))
    network = TransformedTargetRegressor(MLPRegressor(random_state=0), transformer=StandardScaler())
    return make_pipeline(StandardScaler(), network)

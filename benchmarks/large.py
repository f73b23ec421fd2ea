"""The 16 full-size tables, and how a model is scored on one."""

from functools import cache

import numpy as np
import pandas as pd
import tables
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from timing import data_path

from ialcore import IALClassifier, IALRegressor

CLASSIFICATION = [
    *("bank_marketing", "connect4", "covertype_20k", "diabetes130", "electricity"),
    *("hotel_bookings", "madelon", "online_shoppers"),
]
REGRESSION = [
    *("ames", "be_mtpl_claims", "bike_sharing", "blog_feedback", "diamonds", "nyc_flights"),
    *("nyc_property_sales", "protein"),
]
NAMES = CLASSIFICATION + REGRESSION
# No setting was tuned on these.
KEPT_OUT = [
    "bank_marketing",
    "covertype_20k",
    "diabetes130",
    "bike_sharing",
    "protein",
]
IN_TIME_ORDER = [
    *("bank_marketing", "electricity", "hotel_bookings", "bike_sharing", "nyc_flights"),
    "nyc_property_sales",
]


@cache
def whole(name):
    """(X, y) in the file's order, with text columns as categories."""
    table = pd.read_csv(
        data_path(f"{name}.csv.gz"), keep_default_na=False, na_values=[""], low_memory=False
    )
    X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    return X, np.unique(y, return_inverse=True)[1] if name in CLASSIFICATION else y


@cache
def split(name, seed=0):
    """(X, X_test, y, y_test): 75/25."""
    X, y = whole(name)
    strata = y if name in CLASSIFICATION else None
    return train_test_split(X, y, test_size=0.25, random_state=seed, stratify=strata)


def loss_of(model, X_test, y_test):
    """The log loss, or the RMSE over the target's deviation."""
    if hasattr(model, "predict_proba"):
        return log_loss(y_test, model.predict_proba(X_test), labels=model.classes_)
    return np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2)) / y_test.std()


def held(ratio):
    """A ratio of losses within 2/3 and 3/2, so that no one table decides a mean."""
    return float(np.clip(ratio, 2 / 3, 3 / 2))


def ours(name, **settings):
    kind = IALClassifier if name in CLASSIFICATION else IALRegressor
    return kind(random_state=0, **settings)


def peer(kind, name, **settings):
    like = tables.CLASSIFICATION[0] if name in CLASSIFICATION else tables.REGRESSION[0]
    return tables.peer(kind, like).set_params(**settings)

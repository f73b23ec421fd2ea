"""Baselines and splitters that a plan file names."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import pandas as pd
from sklearn import model_selection
from sklearn.base import BaseEstimator, is_regressor
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.compose import make_column_selector as columns
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.utils import all_estimators

from ialcore._utils.messages import unknown
from ialcore.study.plan.baselines import Estimator

MOST_LEVELS = 100  # of a category; the rarer ones share a column


def class_and_parameters(entry: str | Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    parameters = {"class": entry} if isinstance(entry, str) else dict(entry)
    name = parameters.pop("class", None)
    if not isinstance(name, str):
        raise ValueError('it needs a class, as in { class = "…", parameter = 1 }')
    return name, parameters


def splitter_of(entry: str | Mapping[str, Any]) -> Any:
    name, parameters = class_and_parameters(entry)
    classes = vars(model_selection).items()
    known = {each: kind for each, kind in classes if hasattr(kind, "get_n_splits")}
    name = name.removeprefix("sklearn.model_selection.")
    if name not in known:
        raise unknown("splitter", name, known)
    return known[name](**parameters)


def estimator_of(entry: str | Mapping[str, Any]) -> Estimator:
    """Nothing but an estimator's class is called, so a plan cannot name a program to run."""
    name, parameters = class_and_parameters(entry)
    for parameter, value in parameters.items():
        if parameter == "estimator" or (isinstance(value, Mapping) and "class" in value):
            parameters[parameter] = (splitter_of if parameter == "cv" else estimator_of)(value)
    if "." not in name:
        known = dict(all_estimators())
        if name not in known:
            raise unknown("estimator", name, known)
        return known[name](**parameters)
    if any(part.startswith("_") for part in name.replace(":", ".").split(".")):
        raise ValueError(f"{name} is not a public name")
    try:
        kind = resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot import {name}: {error}") from None
    if not isinstance(kind, type) or not issubclass(kind, BaseEstimator):
        raise ValueError(f"{name} is not a scikit-learn estimator")
    return kind(**parameters)


def numbers_and_text(X: Any) -> pd.DataFrame:
    """Moments and durations become numbers, and whatever is no number becomes text."""
    table = pd.DataFrame(X).rename(columns=str)
    for name, column in table.items():
        if column.dtype.kind == "M":
            column = column - pd.Timestamp(0, tz=column.dt.tz)
        if column.dtype.kind == "m":
            table[name] = column.dt.total_seconds()
        elif column.dtype.kind not in "iuf":
            table[name] = column.astype(object).map(str)
    return table


def prepared(estimator: Estimator) -> Estimator:
    """Numbers are filled and standardised, text is one-hot, and a regression's target is scaled."""
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    text = OneHotEncoder(handle_unknown="ignore", max_categories=MOST_LEVELS, sparse_output=False)
    encoder = make_column_transformer(
        (numbers, columns(dtype_include="number")), (text, columns(dtype_exclude="number"))
    )
    if is_regressor(estimator):
        estimator = TransformedTargetRegressor(estimator, transformer=StandardScaler())
    return make_pipeline(FunctionTransformer(numbers_and_text), encoder, estimator)

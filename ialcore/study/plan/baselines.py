"""Scikit-learn estimators that run beside the networks."""

import hashlib
import json
import re
import sys
from collections.abc import Mapping, Sequence
from types import CodeType, FunctionType
from typing import Any, TypeAlias

import joblib
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor

Estimator: TypeAlias = Any
Baselines: TypeAlias = Mapping[str, Estimator | Sequence[Estimator]] | Sequence[Estimator] | None

NO_EFFECT = ("random_state", "n_jobs", "verbose")  # the study sets the first itself


def named_baselines(baselines: Baselines) -> dict[str, list[Estimator]]:
    """Each name's estimators: one, or a classifier and a regressor."""
    if baselines is None:
        return {}
    if not isinstance(baselines, Mapping):
        listed = baselines if isinstance(baselines, list | tuple) else [baselines]
        baselines = {type(each).__name__: each for each in listed}
        if len(baselines) < len(listed):
            raise ValueError("two baselines are of one class; pass a dict to name them")
    named = {}
    for name, given in baselines.items():
        named[str(name)] = list(given) if isinstance(given, list | tuple) else [given]
        for each in named[str(name)] or [given]:
            methods = all(hasattr(each, method) for method in ("get_params", "fit"))
            if isinstance(each, type) or not methods:
                raise ValueError(f"baseline {name!r} is not a scikit-learn estimator: {each!r}")
    return named


def for_task(estimators: Sequence[Estimator], classify: bool) -> Estimator:
    is_other = is_regressor if classify else is_classifier
    for estimator in estimators:
        if not (isinstance(estimator, BaseEstimator) and is_other(estimator)):
            return estimator
    kind, task = ("regressor", "classification") if classify else ("classifier", "regression")
    raise ValueError(f"it is a {kind}, but the task is {task}")


def seed_names(estimator: Estimator) -> list[str]:
    return [name for name in estimator.get_params() if name.split("__")[-1] == "random_state"]


def seeded(estimator: Estimator, seed: int) -> Estimator:
    return clone(estimator).set_params(**dict.fromkeys(seed_names(estimator), seed % 2**32))


def fingerprint(value: Any) -> Any:
    """What decides an estimator's results, in a form that is the same in every process."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        module = type(value).__module__
        version = getattr(sys.modules.get(module.split(".")[0]), "__version__", None)
        settings = {k: v for k, v in value.get_params(deep=False).items() if k not in NO_EFFECT}
        return [module, type(value).__qualname__, version, fingerprint(settings)]
    if isinstance(value, Mapping):
        return sorted([[str(name), fingerprint(each)] for name, each in value.items()], key=str)
    if isinstance(value, list | tuple):
        return [fingerprint(each) for each in value]
    if isinstance(value, FunctionType):
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        plain = [each for each in captured if not isinstance(each, FunctionType)]
        return fingerprint([value.__code__, value.__defaults__, plain])
    if isinstance(value, CodeType):
        return [value.co_code.hex(), fingerprint([value.co_consts, value.co_names])]
    if isinstance(value, type):
        return [value.__module__, value.__qualname__]
    return value if isinstance(value, str | int | float | None) else joblib.hash(value)


def baseline_definition(estimator: Estimator, task: str | None) -> str:
    digest = hashlib.sha256(json.dumps(fingerprint(estimator)).encode()).hexdigest()
    return json.dumps({"baseline": digest, "task": task})


def described(estimator: Estimator) -> str:
    text = re.sub(r" at 0x\w+", "", repr(estimator))
    return " ".join(text.split())

"""Scikit-learn estimators that run beside the networks."""

import hashlib
import json
import re
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pickle import PicklingError
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeAlias

import joblib
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor

from ialcore.study.plan.splits import is_splitter, repeatable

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


def seed_settings(estimator: Estimator, seed: int) -> dict[str, Any]:
    """For each `random_state` in it, also that of an inner splitter which has none."""
    settings: dict[str, Any] = {}
    for name, value in estimator.get_params().items():
        if name.split("__")[-1] == "random_state":
            settings[name] = seed % 2**32
        elif is_splitter(value) and (fixed := repeatable(value, seed % 2**32)) is not value:
            settings[name] = fixed
    return settings


def seeded(estimator: Estimator, seed: int) -> Estimator:
    return clone(estimator).set_params(**seed_settings(estimator, seed))


def library_version(owner: type | FunctionType) -> str | None:
    return getattr(sys.modules.get(str(owner.__module__).split(".")[0]), "__version__", None)


def names_in(code: CodeType) -> set[str]:
    inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def fingerprint(value: Any, within: tuple[FunctionType, ...] = ()) -> Any:
    """What decides an estimator's results, in a form that is the same in every process.

    A library's code goes by its version. The caller's own may be edited, so it is read.
    """
    inner = partial(fingerprint, within=within)
    if isinstance(value, type | FunctionType) and (version := library_version(value)):
        return [value.__module__, value.__qualname__, str(version)]
    if isinstance(value, type):
        own = (kind for kind in value.__mro__ if not library_version(kind))
        members = (each for kind in own for each in vars(kind).values())
        methods = [each.__code__ for each in members if isinstance(each, FunctionType)]
        return [value.__qualname__, inner(methods)]
    if isinstance(value, FunctionType):
        if value in within:
            return value.__qualname__
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        used = {name: value.__globals__.get(name) for name in names_in(value.__code__)}
        return fingerprint([value.__code__, value.__defaults__, captured, used], (*within, value))
    if isinstance(value, CodeType):
        return [value.co_code.hex(), inner([value.co_consts, value.co_names])]
    if hasattr(value, "get_params"):
        settings = {k: v for k, v in value.get_params(deep=False).items() if k not in NO_EFFECT}
        return inner([type(value), settings])
    if isinstance(value, Mapping):
        return sorted([[str(name), inner(each)] for name, each in value.items()], key=str)
    if isinstance(value, list | tuple):
        return [inner(each) for each in value]
    if isinstance(value, ModuleType):
        return value.__name__
    try:
        return value if isinstance(value, str | int | float | None) else joblib.hash(value)
    except (PicklingError, TypeError):  # a lock or an open file, which decides no result
        return type(value).__qualname__


def baseline_definition(estimator: Estimator, task: str | None) -> str:
    digest = hashlib.sha256(json.dumps(fingerprint(estimator)).encode()).hexdigest()
    return json.dumps({"baseline": digest, "task": task})


def described(estimator: Estimator) -> str:
    text = re.sub(r" at 0x\w+", "", repr(estimator))
    return " ".join(text.split())

"""Refusing a second thread that would train an estimator which is already in training."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def training(estimator: object) -> Iterator[None]:
    token = object()
    if vars(estimator).setdefault("_training", token) is not token:  # one step under the GIL
        raise RuntimeError(f"this {type(estimator).__name__} is being trained by another thread")
    try:
        yield
    finally:
        del vars(estimator)["_training"]

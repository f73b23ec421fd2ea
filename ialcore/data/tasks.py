"""The caller's y: checked, and the task and the classes that it shows."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from ialcore._utils.messages import listed, unknown

MOST_GUESSED_CLASSES = 15
TASKS = ("classification", "regression")


def positions_in(classes: np.ndarray | list[object], labels: ArrayLike) -> NDArray[np.intp]:
    """-1 for a label that is not among the classes."""
    return np.asarray(pd.Index(classes, dtype=object).get_indexer(np.asarray(labels, dtype=object)))


def is_classification(y: ArrayLike, task: str | None = None) -> bool:
    """Unless `task` says otherwise: text, or a few whole numbers, are classes."""
    if task is not None:
        if task not in TASKS:
            raise unknown("task", task, TASKS)
        return task == "classification"
    values = np.asarray(y)
    if values.ndim != 1 and values.shape[1:] != (1,):
        return False
    if values.dtype.kind not in "iuf" or isinstance(getattr(y, "dtype", 0), pd.CategoricalDtype):
        return True
    if len(pd.unique(values[:1000].ravel())) > MOST_GUESSED_CLASSES:  # which spares reading all
        return False
    distinct = pd.unique(values.ravel())
    is_few = len(distinct) <= min(MOST_GUESSED_CLASSES, max(2, len(values) // 2))
    return is_few and bool((distinct == np.round(distinct)).all())


def are_counts(y: np.ndarray) -> bool:
    """Whole numbers from 0 whose frequencies fall away to a thin tail, which labels seldom do."""
    if y.dtype.kind not in "iuf" or y.min() != 0 or not 2 <= y.max() < 1000:
        return False
    if any((part != part.round()).any() for part in (y[:1000], y)):
        return False
    rows = np.bincount(y.astype(np.intp))
    tail = rows[rows.argmax() :]
    is_falling = (np.diff(tail) <= 2 * np.sqrt(tail[1:] + tail[:-1])).all()
    is_rising = (np.diff(rows[: rows.argmax() + 1]) > 0).all()
    return bool(is_rising and is_falling and len(tail) > 2 and rows[-1] < 0.02 * len(y))


def checked_y(
    y: ArrayLike | None, n_rows: int, classify: bool, multilabel: bool = False
) -> np.ndarray:
    """Labels as a vector, or numbers as a vector or matrix; with `multilabel`, a 0/1 matrix too."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if isinstance(y, str):
        raise ValueError(f"y must hold a value for each row, not a name; pass table[{y!r}] as y")
    values = np.asarray(sparse.csr_matrix(y).toarray() if sparse.issparse(y) else y)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported in y")
    if classify and multilabel and values.ndim == 2 and values.shape[1] > 1:
        if pd.isna(values).any() or not np.isin(values, (0, 1)).all():
            raise ValueError(
                f"y has shape {values.shape}; a classifier takes one column of labels, or a matrix "
                "of 0 and 1 with a column for each label"
            )
        values = values.astype(np.uint8)
    elif classify and values.ndim != 1:
        from sklearn.utils import column_or_1d

        values = column_or_1d(values, warn=True)
    if values.ndim not in (1, 2) or len(values) != n_rows or not values.size:
        raise ValueError(f"X has {n_rows} rows, but y has shape {values.shape}")
    is_text = values.dtype == object and pd.api.types.infer_dtype(values, skipna=False) == "string"
    if values.dtype.kind not in "biuUS" and not is_text and (missing := pd.isna(values)).any():
        raise ValueError(
            f"y contains NaN or missing values, first in row {missing.nonzero()[0][0]}"
        )
    if not classify and values.dtype.kind != "f":
        try:
            values = values.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"a regression target must hold numbers ({error}); for classes, use a classifier"
            ) from None
    if values.dtype.kind == "f":
        if np.isinf(values).any():
            raise ValueError("y contains infinity")
        if classify and (values != np.round(values)).any():
            raise ValueError("Unknown label type: continuous; use a regressor for such a target")
    return values


def find_classes(y: np.ndarray) -> np.ndarray:
    try:
        classes = np.unique(pd.unique(y) if y.dtype == object else y)
    except TypeError:
        raise ValueError("Unknown label type: y mixes text and numbers") from None
    if y.dtype == object and not isinstance(classes[0], str):
        classes = checked_y(classes.tolist(), len(classes), classify=True)
    if len(classes) < 2:
        raise ValueError(f"classification needs two classes, but y has 1 class: {listed(classes)}")
    return classes

"""Finding a model's columns in a later table: by label if both have labels, else by position."""

from collections.abc import Collection
from numbers import Integral
from typing import TypeVar, cast

import numpy as np

from ialcore._utils.messages import listed, warn
from ialcore.compose.multinet import MultiModel
from ialcore.data.frames import Frame
from ialcore.data.headers import Header
from ialcore.model.versions import Model

T = TypeVar("T")
M = TypeVar("M", Model, MultiModel)


def names_error(given: Collection[str], fitted: Collection[str]) -> ValueError:
    """In scikit-learn's words, which its checks and its users know."""
    message = "The feature names should match those that were passed during fit.\n"
    for title, odd in (
        ("Feature names unseen at fit time", set(given) - set(fitted)),
        ("Feature names seen at fit time, yet now missing", set(fitted) - set(given)),
    ):
        if odd:
            shown = sorted(odd)[:5] + ["..."] * (len(odd) > 5)
            message += f"{title}:\n" + "".join(f"- {name}\n" for name in shown)
    if set(given) == set(fitted):
        moved = next(name for name, other in zip(given, fitted, strict=True) if name != other)
        message += f"Feature names must be in the same order as they were in fit.\n- {moved}\n"
    return ValueError(message)


def warn_of_positions(fitted: Header, given: Header | None, estimator: str) -> None:
    """When only one side has names; in scikit-learn's words."""
    has_names = given is not None and given.named
    if fitted.named and not has_names:
        warn(f"X does not have valid feature names, but {estimator} was fitted with feature names")
    elif given and has_names and given.names[: len(fitted.names)] != fitted.names:
        warn(f"X has feature names, but {estimator} was fitted without feature names")


def to_predict(model: M, frame: Frame, estimator: str) -> tuple[M, Frame]:
    """The version that answers for these columns, and the columns in its order.

    After additions, X may have just an earlier version's columns, or rejected ones as well.
    """
    header = model.header
    given = frame.given_header
    n_columns = len(header.names)
    if given == header or (not given and not header.named and frame.n_columns == n_columns):
        return model, frame
    additions = model.additions if isinstance(model, Model) else ()
    widths = [v.n_columns for v in model.versions] if isinstance(model, Model) else [n_columns]
    rejected = [addition.columns for addition in additions if not addition.accepted]
    places = header.select(range(widths[0])).places_in(given)
    if places is None:
        is_rejected = additions and not additions[-1].accepted
        if is_rejected and frame.n_columns == n_columns + len(rejected[-1]):
            frame = frame.select(range(n_columns))
        if frame.n_columns not in widths:
            raise ValueError(
                f"X has {frame.n_columns} features, but {estimator} is expecting {n_columns} "
                "features as input."
            )
        warn_of_positions(header.select(range(frame.n_columns)), given, estimator)
    else:
        labels = header.labels or ()
        found = [places[label] for label in labels if label in places]
        others = set(frame.header.names) - {frame.header.names[j] for j in found}
        is_version = len(found) in widths and places.keys() >= set(labels[: len(found)])
        # scikit-learn asks for this error. With additions there is no one order to ask for.
        is_shuffled = header.named and not additions and found != sorted(found)
        if not is_version or is_shuffled or others.difference(*rejected):
            raise names_error(places, labels)
        frame = frame.select(found)
    while isinstance(model, Model) and frame.n_columns < len(model.kinds):
        model = cast(M, model.earlier)
    return model, frame


def to_add(old: Header, frame: Frame, estimator: str) -> tuple[Frame, Header]:
    """The frame with the model's columns first, and the header of the others."""
    n_old = len(old.names)
    places = old.places_in(frame.given_header)
    if places is not None:
        if missing := [label for label in old.labels or () if label not in places]:
            raise ValueError(f"X lacks columns that the model has: {listed(missing)}")
        first = [places.pop(label) for label in old.labels or ()]
        frame = frame.select(first + list(places.values()))
    if frame.n_columns <= n_old:
        raise ValueError(f"X has no new columns: it has {frame.n_columns}, the model {n_old}")
    if places is not None:
        return frame, frame.header.select(range(n_old, frame.n_columns))
    warn_of_positions(old, frame.given_header, estimator)
    return frame, old.further(frame.n_columns - n_old)


def among_new(columns: T, n_old: int, new: Header) -> T:
    """Positions in the whole table, at any depth of lists, as positions among the new columns."""
    moved: object = columns
    if isinstance(columns, Integral):
        if 0 <= int(columns) - n_old < len(new.names):
            moved = int(columns) - n_old
        elif (moved := str(columns)) not in new.names:
            raise ValueError(f"column {columns} is not one of the new columns")
    elif isinstance(columns, dict):
        moved = {name: among_new(each, n_old, new) for name, each in columns.items()}
    elif isinstance(columns, list | tuple | range | np.ndarray):
        moved = [among_new(each, n_old, new) for each in columns]
    return cast(T, moved)

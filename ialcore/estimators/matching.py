"""Finding a model's columns in a later table: by label if both have labels, else by position."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from ialcore._utils.messages import listed, warn
from ialcore.compose.multinet import MultiModel
from ialcore.data.frames import Frame
from ialcore.data.groups import ColumnList, FeatureGroups, position_of
from ialcore.data.headers import Header
from ialcore.model.history import Model
from ialcore.model.version import Version

T = TypeVar("T")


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
    if set(given) > set(fitted):
        message += "Leave these out of X, or teach them to an IAL model with add_features.\n"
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


def layouts_of(model: Model) -> Iterator[tuple[str, ...]]:
    """The columns that a table without labels may hold; the likeliest first."""
    yield model.header.names
    yield model.layout
    for step in reversed(model.history):
        yield step.layout
        if step.action == "drop" and step.verdict:
            yield tuple([name for name in step.layout if name not in step.verdict.columns])
        if step.version:
            yield step.version.schema.names


class Match(NamedTuple):
    """Which of some headers a table has, its columns in that order, and any layout that it had."""

    choice: int
    frame: Frame
    layout: tuple[str, ...] = ()


def by_position(
    headers: Sequence[Header], layouts: Iterable[tuple[str, ...]], frame: Frame, estimator: str
) -> Match:
    for layout in (layout for layout in layouts if len(layout) == frame.n_columns):
        places = {name: j for j, name in enumerate(layout)}
        for choice, header in enumerate(headers):
            if places.keys() >= set(header.names):
                warn_of_positions(header, frame.given_header, estimator)
                return Match(choice, frame.select([places[name] for name in header.names]), layout)
    raise ValueError(
        f"X has {frame.n_columns} features, but {estimator} is expecting {len(headers[0].names)} "
        "features as input."
    )


def by_label(
    headers: Sequence[Header], places: dict[str, int], frame: Frame, spare: Collection[str]
) -> Match:
    """The table may also have the `spare` columns."""
    for choice, header in enumerate(headers):
        if places.keys() >= set(header.labels or ()):
            found = [places[label] for label in header.labels or ()]
            if set(frame.header.names) <= {*(frame.header.names[j] for j in found), *spare}:
                return Match(choice, frame.select(found))
    raise names_error(places, headers[0].labels or ())


def unused_names(model: Model) -> set[str]:
    """The columns that were rejected or dropped."""
    return model.named_by("add") | model.named_by("drop")


def to_predict(model: Model | MultiModel, frame: Frame, estimator: str) -> tuple[Any, Frame]:
    """The version that answers for these columns, and the columns in its order.

    X may have just an earlier version's columns, or rejected and dropped ones as well.
    """
    header = model.header
    given = frame.given_header
    if given == header or (not given and not header.named and frame.n_columns == len(header.names)):
        return model.latest if isinstance(model, Model) else model, frame
    versions: Sequence[Version | MultiModel]
    if isinstance(model, Model):
        versions = list(model.latest.lineage())
        headers = [version.schema.header for version in model.latest.lineage()]
        layouts, spare = layouts_of(model), unused_names(model)
        is_as_fitted = model.history[-1].action == "fit" and not spare
    else:
        versions, headers = [model], [header]
        layouts, spare, is_as_fitted = iter([header.names]), set(), True
    if headers[-1].places_in(given) is None:
        match = by_position(headers, layouts, frame, estimator)
    else:
        places = header.places_in(given) or {}
        match = by_label(headers, places, frame, spare)
        # scikit-learn asks for this error. After further steps there is no one order to ask for.
        if header.named and is_as_fitted and tuple(places) != header.labels:
            raise names_error(places, header.labels or ())
    return versions[match.choice], match.frame


def to_learn(
    model: Model,
    frame: Frame,
    estimator: str,
    leaving: Sequence[str] = (),
    spare: Sequence[str] = (),
) -> Match:
    """The model's columns, or those that are not `leaving`, under the model's own header."""
    header = model.header
    headers = [header]
    if leaving:
        headers.append(header.select([j for j, n in enumerate(header.names) if n not in leaving]))
    if (places := header.places_in(frame.given_header)) is None:
        narrower = tuple([name for name in model.layout if name not in leaving])
        layouts = [header.names, model.layout, narrower, headers[-1].names, *layouts_of(model)]
        match = by_position(headers, layouts, frame, estimator)
    else:
        match = by_label(headers, places, frame, {*unused_names(model), *leaving, *spare})
    return match._replace(frame=match.frame._replace(given_header=headers[match.choice]))


def to_add(model: Model, frame: Frame, estimator: str, again: Collection[object] = ()) -> Match:
    """The model's columns and then the further ones, under one header.

    A column that was dropped is passed over, unless it is wanted `again`.
    """
    old = model.header
    dropped = model.named_by("drop")
    places = old.places_in(frame.given_header)
    if places is not None:
        if missing := [label for label in old.labels or () if label not in places]:
            raise ValueError(
                f"X lacks columns that the model has: {listed(missing)}; pass the old columns "
                "together with the new ones"
            )
        first = [places.pop(label) for label in old.labels or ()]
        names = frame.header.names
        further = [j for j in places.values() if names[j] not in dropped or names[j] in again]
        new = frame.header.select(further)
        layout = old.names + new.names
    else:
        is_compact = frame.given_header and frame.header.names[: len(old.names)] == old.names
        layout = old.names if is_compact and frame.header.named else model.layout
        width = len(layout)
        if frame.n_columns < width:
            raise ValueError(f"X has no new columns: it has {frame.n_columns}, the model {width}")
        warn_of_positions(old, frame.given_header, estimator)
        first = [j for j, name in enumerate(layout) if name in model.schema.positions]
        further = list(range(width, frame.n_columns))
        new = old.further(len(further), width, {*model.layout, *dropped})
        layout += new.names
    return Match(0, frame.select(first + further)._replace(given_header=old.joined(new)), layout)


def among_new(columns: T, layout: Sequence[str], new: Sequence[str]) -> T:
    """Positions in the whole table, at any depth of lists, as positions among the new columns."""
    moved: object = columns
    if isinstance(columns, Integral):
        if int(columns) in range(len(layout)) and layout[int(columns)] in new:
            moved = new.index(layout[int(columns)])
        elif (moved := str(columns)) not in new:
            raise ValueError(f"column {columns} is not one of the new columns")
    elif isinstance(columns, dict):
        moved = {name: among_new(each, layout, new) for name, each in columns.items()}
    elif isinstance(columns, list | tuple | range | np.ndarray):
        moved = [among_new(each, layout, new) for each in columns]
    return cast(T, moved)


def named_in(groups: FeatureGroups) -> set[object]:
    """All columns of some feature groups."""
    lists = groups.values() if isinstance(groups, Mapping) else groups
    if not isinstance(lists, Collection):
        return set()
    return {column for each in lists for column in np.ravel(np.array(each, object)).tolist()}


def names_of(columns: ColumnList | str | int, model: Model) -> list[str]:
    """Of some of the model's columns. A position is one in the table as the model last got it."""
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        columns = [columns]
    layout = model.header.names if model.header.named else model.layout
    positions = {name: j for j, name in enumerate(layout)}
    names = list(dict.fromkeys(layout[position_of(column, positions)] for column in columns))
    if gone := [name for name in names if name not in model.schema.positions]:
        raise ValueError(f"the model does not have {listed(gone)}")
    return names

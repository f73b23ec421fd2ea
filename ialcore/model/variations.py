"""Nested settings by their dotted names, such as "chain.rule.l2"."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from numbers import Real
from typing import Any

from ialcore._utils.messages import unknown


def flattened(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        if isinstance(value, Mapping):
            flat |= flattened(value, f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def spelled_out(changes: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in changes.items())


def like(old: Any, new: Any, name: str) -> Any:
    """The new value as the old one's type. Text for a number would fail only during a fit."""
    new = new.item() if hasattr(new, "item") else new
    if isinstance(old, float) and isinstance(new, Real) and not isinstance(new, bool):
        return float(new)
    if type(old) is type(new):
        return new
    if (old is None or is_dataclass(old)) and (new is None or is_dataclass(new)):
        return new
    raise ValueError(f"{name} must be of type {type(old).__name__}, got {new!r}")


def with_changes(settings: Any, changes: Mapping[str, Any], prefix: str = "") -> Any:
    """All at once, so that settings which limit one another can move together."""
    if not hasattr(settings, "__dataclass_fields__"):
        raise ValueError(f"{prefix[:-1]} is {settings!r}, which has no settings of its own")
    known = [field.name for field in fields(settings)]
    own: dict[str, Any] = {}
    inner: dict[str, dict[str, Any]] = {}
    for path, value in changes.items():
        name, _, rest = path.partition(".")
        if name not in known:
            raise unknown("setting", prefix + name, [prefix + each for each in known])
        if rest:
            inner.setdefault(name, {})[rest] = value
        else:
            own[name] = like(getattr(settings, name), value, prefix + name)
    for name, each in inner.items():
        own[name] = with_changes(own.get(name, getattr(settings, name)), each, f"{prefix}{name}.")
    try:
        return replace(settings, **own)
    except ValueError as error:
        raise ValueError(f"{prefix}{error}") from None

"""Records to JSON and back, guided by their type annotations, so that each value is checked.

Arrays go to a stream of bytes, in the order in which the JSON mentions them.
"""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache
from math import isfinite, prod
from types import NoneType, UnionType
from typing import IO, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from ialcore.core.columns import CODE

fields_of = cache(get_type_hints)


def is_record(hint: Any) -> bool:
    return isinstance(hint, type) and (is_dataclass(hint) or hasattr(hint, "_fields"))


@cache
def shape_of(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """What kind of thing a hint is, and its parts."""
    origin = get_origin(hint)
    if origin is NDArray:  # newer NumPy keeps the alias, and older expands it
        return np.ndarray, get_args(hint)
    if origin is np.ndarray:
        return np.ndarray, get_args(get_args(hint)[1])
    kind = Union if origin is UnionType else origin or ("record" if is_record(hint) else hint)
    return kind, get_args(hint)


def item_hints(parts: tuple[Any, ...], count: int) -> tuple[Any, ...]:
    return parts[:1] * count if parts[-1] is Ellipsis else parts


class Writer:
    """`loose` writes what is annotated Any."""

    def __init__(self, stream: IO[bytes], loose: Callable[["Writer", Any], Any]) -> None:
        self.stream, self.loose = stream, loose

    def write(self, hint: Any, value: Any) -> Any:
        kind, parts = shape_of(hint)
        if kind is Any:
            return self.loose(self, value)
        if value is None or kind is Literal:
            return value
        if kind is Union:
            choices = [part for part in parts if part is not NoneType]
            if len(choices) == 1:
                return self.write(choices[0], value)
            return {type(value).__name__: self.write(type(value), value)}
        if kind == "record":
            return {n: self.write(h, getattr(value, n)) for n, h in fields_of(hint).items()}
        if kind is tuple:
            return list(map(self.write, item_hints(parts, len(value)), value))
        if kind is np.ndarray:
            return self.array(value)
        return str(float(value)) if kind is float and not isfinite(value) else kind(value)

    def array(self, array: np.ndarray) -> dict[str, Any]:
        if array.dtype.kind in "OU":
            values = [self.loose(self, value) for value in array.tolist()]
            if None in values:
                kind = type(array[values.index(None)]).__name__
                raise TypeError(f"labels of type {kind} cannot be saved; fit on text or numbers")
            return {"dtype": array.dtype.kind, "values": values}
        little = array.dtype.newbyteorder("<")
        self.stream.write(np.ascontiguousarray(array, little).reshape(-1).view(np.uint8).data)
        return {"dtype": "code" if array.dtype == CODE else little.str, "shape": list(array.shape)}


class Reader:
    def __init__(self, stream: IO[bytes], loose: Callable[["Reader", Any], Any]) -> None:
        self.stream, self.loose = stream, loose

    def read(self, hint: Any, value: Any) -> Any:
        kind, parts = shape_of(hint)
        if kind is Any:
            return self.loose(self, value)
        if kind is Union:
            choices = {getattr(p, "__name__", ""): p for p in parts if p is not NoneType}
            if value is None and NoneType in parts:
                return None
            if len(choices) == 1:
                return self.read(*choices.values(), value)  # type: ignore[call-arg]
            ((name, content),) = value.items()
            return self.read(choices[name], content)
        if kind == "record":
            if value.keys() != fields_of(hint).keys():
                raise ValueError(f"a {hint.__name__} has the fields {list(value)}")
            return hint(**{name: self.read(h, value[name]) for name, h in fields_of(hint).items()})
        if kind is tuple and type(value) is list:
            pairs = zip(item_hints(parts, len(value)), value, strict=True)
            return tuple([self.read(*pair) for pair in pairs])
        if kind is np.ndarray:
            return self.array(value, *parts)
        if kind is float and (type(value) is int or value in ("inf", "-inf", "nan")):
            return float(value)
        if type(value) is kind or (kind is Literal and value in parts):
            return value
        raise ValueError(f"{str(value)[:40]!r} is not of type {getattr(hint, '__name__', hint)}")

    def array(self, value: dict[str, Any], wanted: Any = Any) -> np.ndarray:
        if value["dtype"] in ("O", "U") and wanted is Any:
            return np.array([self.loose(self, v) for v in value["values"]], dtype=value["dtype"])
        dtype = CODE.newbyteorder("<") if value["dtype"] == "code" else np.dtype(value["dtype"])
        if (dtype.kind not in "biufmMS" and value["dtype"] != "code") or wanted not in (
            Any,
            dtype.type,
        ):
            raise ValueError(f"an array has the wrong type {dtype}")
        shape = self.read(tuple[int, ...], value["shape"])
        if min(shape, default=0) < 0:
            raise ValueError(f"an array has the shape {shape}")
        data = self.stream.read(prod(shape) * dtype.itemsize)
        native = CODE if value["dtype"] == "code" else dtype.newbyteorder("=")
        return np.frombuffer(data, dtype).reshape(shape).astype(native)

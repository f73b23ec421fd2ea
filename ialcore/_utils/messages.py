"""Errors and warnings that read the same wherever they arise."""

import re
import sys
import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType

# Control characters other than tab and newline, and those that reverse the text after them.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """A file's text must not steer a terminal, or the program that opens an export."""
    return CONTROLS.sub(" ", text)


def listed(names: Iterable[object], most: int = 8) -> str:
    shown = [repr(name[:80]) if isinstance(name, str) else str(name) for name in names]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def unknown(what: str, name: object, known: Iterable[str]) -> ValueError:
    by_lower = {each.lower(): each for each in known}
    close = get_close_matches(str(name).lower(), by_lower, n=1)
    if close:
        return ValueError(f"unknown {what} {name!r}; did you mean {by_lower[close[0]]!r}?")
    return ValueError(f"unknown {what} {name!r}; choose from {listed(by_lower.values(), 16)}")


def warn(message: str) -> None:
    """A UserWarning that points at the caller's line, however deep in the package it arises."""
    level = 2
    while sys._getframe(level - 1).f_globals.get("__name__", "").startswith("ialcore."):
        level += 1
    warnings.warn(message, stacklevel=level)


def optional(module: str, extra: str = "cli") -> ModuleType:
    """Import a module that comes with an extra."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'this needs {error.name}: run pip install ".[{extra}]" in the ialcore source folder'
        ) from None

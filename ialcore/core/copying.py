"""Making nodes and links again, for copies and pickles."""

from typing import Any, TypeVar

T = TypeVar("T")


def remade(kind: type[T], arguments: tuple[Any, ...], settings: dict[str, Any]) -> T:
    """A caller's subclass may take other arguments, so the nearest class of ours sets it up."""
    made = kind.__new__(kind)
    ours: Any = next(each for each in kind.__mro__ if each.__module__.startswith("ialcore.core."))
    ours.__init__(made, *arguments, **settings)
    return made

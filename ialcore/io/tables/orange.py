"""Orange's header, which declares each column's type and role."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from ialcore.io.tables.table import NO_INPUT, unique_names

TYPES = {"c": "number", "continuous": "number", "d": "category", "discrete": "category"}
TYPES |= {"s": "text", "string": "text", "text": "text", "t": "", "time": "", "": ""}
FLAGS = re.compile(r"((class|meta|ignore|weight|[cmiw]|\w+=\S+)( +|$))*+")
MARKED_NAME = re.compile(r"(?:(?=[cmiCDST])([cmi]?)([CDST]?)([cmi]?)#)?(.*)", re.DOTALL)


def orange_header(rows: Sequence[Sequence[str]]) -> tuple[int, list[str], dict[str, Any]] | None:
    """Its number of lines, the names, and what it declares; None if it is not Orange's.

    Types and flags stand on two further lines, or before the names, as in "cD#species". A list of
    levels may take the place of a type.
    """
    names, kinds, flags = ([cell.strip() for cell in row] for row in [*rows, [], [], []][:3])
    declares = any(map(TYPES.get, kinds)) or "class" in flags
    are_types = all(kind in TYPES or " " in kind for kind in kinds)
    n_lines = 3
    if not (declares and are_types and len(rows) > 3 and all(map(FLAGS.fullmatch, flags))):
        n_lines = 1
        marked = [MARKED_NAME.findall(name)[0] for name in names]
        names = [name for _, _, _, name in marked]
        kinds = [kind.lower() for _, kind, _, _ in marked]
        flags = [before + after for before, _, after, _ in marked]
        if len("".join(kinds + flags)) < 2:  # a lone letter may be part of a name, as in "C# skill"
            return None
    names = unique_names(names)
    facts: dict[str, Any] = {"types": {}, "targets": [], "aside": {}}
    for name, kind, words in zip_longest(names, kinds, flags, fillvalue=""):
        roles = {word[0] for word in words.split() if "=" not in word}
        facts["types"][name] = TYPES.get(kind, "category")
        if "c" in roles:
            facts["targets"].append(name)
        elif roles:
            facts["aside"][name] = NO_INPUT
    return n_lines, names, facts

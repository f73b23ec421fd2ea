"""From an ONNX graph's raw columns to a network's inputs, as a schema converts and encodes them."""

import numpy as np
import pandas as pd

from ialcore.core.columns import KINDS
from ialcore.data import spelling
from ialcore.data.cells import Cells
from ialcore.data.encoding import Codes
from ialcore.data.kinds import GAP_WORDS, Category, Kind, Number
from ialcore.data.schema import Schema
from ialcore.io.onnx.graph import ML, Graph, Tensor

# As in the core's codes and its kernel for a wave.
LARGEST = 1e12
SINE = (-70.9940414, 81.3408279, -41.3371429, 6.28316402)


def known_texts(kind: Category, name: str) -> dict[str, float]:
    """The position of each level and gap, in the spellings that are likely to come."""
    texts = dict.fromkeys([*kind.levels, "", *GAP_WORDS, *kind.style.missing])
    positions = kind.convert(Cells(pd.Series(list(texts), dtype=object), name, kind.style))
    known = dict(zip(texts, positions.tolist(), strict=True))
    if kind.gap is not None:  # a graph has no other way to be told of a gap
        known[""] = kind.gap
    width = max(map(len, kind.levels), default=0)
    for level in kind.levels:
        for text in (f"{level} ", f" {level}", level.ljust(width), level.rjust(width)):
            known.setdefault(text, known[level])
        for text in {level.lower(), level.upper(), level.title(), level.capitalize(), f"{level}.0"}:
            if (position := kind.by_value.get(spelling.level_key(text))) is not None:
                known.setdefault(text, position)
    return dict(sorted(known.items()))


def numbers_of(graph: Graph, name: str, kind: Kind) -> Tensor:
    """[rows, 1] doubles with NaN for a gap, from the graph's input of that name."""
    column = graph("Unsqueeze", name, np.array([1]))
    if isinstance(kind, Category):
        known = known_texts(kind, name)
        keys = [text.encode(errors="replace") for text in known]
        table = {"keys_strings": keys, "values_floats": list(map(float, known.values()))}
        return graph.cast(
            graph("LabelEncoder", column, domain=ML, default_float=-1.0, **table), np.float64
        )
    if isinstance(kind, Number):
        for mark in kind.style.missing:
            if spelling.LEVEL_NUMBER.fullmatch(mark.lower()):
                column = graph("Where", graph("Equal", column, float(mark)), np.nan, column)
        for comparison, limit in zip(("Less", "Greater"), kind.limits or (), strict=False):
            column = graph("Where", graph(comparison, column, float(limit)), np.nan, column)
    return column


def scaled(graph: Graph, x: Tensor, codes: Codes) -> Tensor:
    return graph("Mul", graph("Sub", x, codes["offset"]), codes["scale"])


def rounded(graph: Graph, values: Tensor) -> Tensor:
    """To float32 where the core rounds, since a steep curve magnifies even the last digit."""
    return graph.cast(graph.cast(values, np.float32), np.float64)


def bent(graph: Graph, z: Tensor, codes: Codes) -> Tensor:
    size = graph("Abs", z)
    root = rounded(graph, graph("Sqrt", rounded(graph, graph.affine(size, size, 1.0))))
    asinh = graph("Mul", graph("Sign", z), graph("Log", rounded(graph, graph("Add", size, root))))
    gain, shift = (codes[name].astype(np.float32).astype(float) for name in ("gain", "shift"))
    return graph(
        "Where", gain != 0, rounded(graph, graph.affine(rounded(graph, asinh), gain, shift)), z
    )


def measured(graph: Graph, x: Tensor, codes: Codes) -> Tensor:
    """Number and bounded codes."""
    is_bounded = codes["kind"] == KINDS["bounded"]
    limit = np.where(is_bounded, codes["clip"], LARGEST)
    z = graph("Where", graph("IsNaN", x), codes["fill"], scaled(graph, x, codes))
    z = rounded(graph, graph("Min", graph("Max", z, -limit), limit))
    if codes["gain"].any():
        z = bent(graph, z, codes)
    softness = np.where(is_bounded | (codes["clip"] == 0), np.inf, codes["clip"]) ** -2
    square = rounded(graph, graph("Mul", z, z))
    divisor = rounded(graph, graph.affine(square, softness.astype(np.float32).astype(float), 1.0))
    return graph("Div", z, rounded(graph, graph("Sqrt", divisor)))


def wave(graph: Graph, x: Tensor, codes: Codes) -> Tensor:
    turns = graph("Where", graph("IsNaN", x), 0.0, scaled(graph, x, codes))
    turns = rounded(graph, graph("Sub", turns, graph("Round", turns)))
    folded = graph("Max", graph("Sub", -0.5, turns), graph("Min", graph("Sub", 0.5, turns), turns))
    square = graph("Mul", folded, folded)
    polynomial = graph.constant(SINE[0])
    for coefficient in SINE[1:]:
        polynomial = graph.affine(square, polynomial, coefficient)
    return graph("Mul", polynomial, folded)


def encoded(graph: Graph, x: Tensor, codes: Codes, lookups: np.ndarray) -> Tensor:
    """Doubles, from the numbers that some codes of one kind read."""
    kind = codes["kind"][0]
    if kind == KINDS["missing"]:
        return graph("Where", graph("IsNaN", x), codes["scale"], 0.0)
    if kind == KINDS["equals"]:
        return graph("Where", graph("Equal", x, codes["offset"]), codes["scale"], codes["fill"])
    if kind == KINDS["lookup"]:
        slots = graph("Where", graph("Less", x, codes["fill"]), graph("Add", x, 2.0), 1.0)
        slots = graph("Add", graph("Where", graph("IsNaN", x), 0.0, slots), codes["shift"])
        return graph.cast(graph("Gather", lookups, graph.cast(slots, np.int64)), np.float64)
    return wave(graph, x, codes) if kind == KINDS["wave"] else measured(graph, x, codes)


def inputs_of(graph: Graph, numbers: Tensor, places: dict[str, int], schema: Schema) -> Tensor:
    """[rows, inputs] floats. `places` says where each column lies among the `numbers`."""
    codes = schema.codes
    # A column that is set aside has an input of 0 whatever it reads.
    sources = np.array([places.get(name, 0) for name in schema.names])[codes["column"]]
    parts = []
    for kind in np.unique(codes["kind"]):
        is_own = codes["kind"] == kind
        parts.append(
            encoded(graph, graph.columns(numbers, sources[is_own]), codes[is_own], schema.lookups)
        )
    in_order = np.argsort(np.argsort(codes["kind"], kind="stable"))
    return graph.columns(graph.cast(graph.side_by_side(parts), np.float32), in_order)

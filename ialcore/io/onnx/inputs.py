"""From an ONNX graph's raw columns to a network's inputs, as a schema converts and encodes them."""

from contextlib import suppress

import numpy as np
import pandas as pd

from ialcore.core.columns import KINDS
from ialcore.data import spelling
from ialcore.data.cells import Cells
from ialcore.data.encoding import Codes
from ialcore.data.kinds import GAP_WORDS, Category, Kind, Number
from ialcore.data.schema import Schema
from ialcore.io.onnx.graph import ML, Graph, Tensor

LARGEST = 1e12  # as in the core's codes


def known_texts(kind: Category, name: str) -> dict[str, float]:
    """The position of each level and gap, in the spellings that are likely to come."""
    texts = dict.fromkeys([*kind.levels, "", *GAP_WORDS, *kind.style.missing])
    positions = kind.convert(Cells(pd.Series(list(texts), dtype=object), name, kind.style))
    known = dict(zip(texts, positions.tolist(), strict=True))
    if kind.gap is not None:  # a graph has no other way to be told of a gap
        known[""] = kind.gap
    for level in kind.levels:
        for text in (level.lower(), level.upper(), level.title(), level.capitalize(), f"{level}.0"):
            if (position := kind.by_value.get(spelling.level_key(text))) is not None:
                known.setdefault(text, position)
    return known


def numbers_of(graph: Graph, name: str, kind: Kind) -> Tensor:
    """[rows, 1] doubles with NaN for a gap, from the graph's input of that name."""
    column = graph("Unsqueeze", name, np.array([1]))
    if isinstance(kind, Category):
        known = known_texts(kind, name)
        keys = [text.encode(errors="replace") for text in known]
        table = {"keys_strings": keys, "values_floats": list(map(float, known.values()))}
        return graph.cast(graph("LabelEncoder", column, domain=ML, default_float=-1.0, **table), np.float64)
    if isinstance(kind, Number):
        for mark in kind.style.missing:
            if spelling.LEVEL_NUMBER.fullmatch(mark.lower()):
                column = graph("Where", graph("Equal", column, float(mark)), np.nan, column)
        for comparison, limit in zip(("Less", "Greater"), kind.limits or (), strict=False):
            column = graph("Where", graph(comparison, column, float(limit)), np.nan, column)
    return column


def scaled(graph: Graph, x: Tensor, codes: Codes) -> Tensor:
    return graph("Mul", graph("Sub", x, codes["offset"]), codes["scale"])


def measured(graph: Graph, x: Tensor, codes: Codes) -> Tensor:
    """Number and bounded codes."""
    is_bounded = codes["kind"] == KINDS["bounded"]
    limit = np.where(is_bounded, codes["clip"], LARGEST)
    z = graph("Where", graph("IsNaN", x), codes["fill"], scaled(graph, x, codes))
    z = graph("Min", graph("Max", z, -limit), limit)
    if codes["gain"].any():  # asinh, which runtimes lack for doubles
        size = graph("Abs", z)
        root = graph("Sqrt", graph.affine(size, size, 1.0))
        bent = graph("Mul", graph("Sign", z), graph("Log", graph("Add", size, root)))
        z = graph("Where", codes["gain"] != 0, graph.affine(bent, codes["gain"], codes["shift"]), z)
    ratio = graph("Div", z, np.where(is_bounded | (codes["clip"] == 0), np.inf, codes["clip"]))
    return graph("Div", z, graph("Sqrt", graph.affine(ratio, ratio, 1.0)))


def encoded(graph: Graph, x: Tensor, codes: Codes, lookups: np.ndarray) -> Tensor:
    """Doubles, from the numbers that some codes of one kind read."""
    kind = codes["kind"][0]
    if kind == KINDS["missing"]:
        return graph("Where", graph("IsNaN", x), codes["scale"], 0.0)
    if kind == KINDS["equals"]:
        return graph("Where", graph("Equal", x, codes["offset"]), codes["scale"], codes["fill"])
    if kind == KINDS["wave"]:
        turns = graph("Where", graph("IsNaN", x), 0.0, scaled(graph, x, codes))
        return graph("Sin", graph("Mul", graph("Sub", turns, graph("Round", turns)), 2 * np.pi))
    if kind == KINDS["lookup"]:
        slots = graph("Where", graph("Less", x, codes["fill"]), graph("Add", x, 2.0), 1.0)
        slots = graph("Add", graph("Where", graph("IsNaN", x), 0.0, slots), codes["shift"])
        return graph.cast(graph("Gather", lookups, graph.cast(slots, np.int64)), np.float64)
    return measured(graph, x, codes)


def inputs_of(graph: Graph, numbers: Tensor, places: dict[str, int], schema: Schema) -> Tensor:
    """[rows, inputs] floats. `places` says where each column lies among the `numbers`."""
    codes = schema.codes
    # A column that is set aside has an input of 0 whatever it reads.
    sources = np.array([places.get(name, 0) for name in schema.names])[codes["column"]]
    parts = []
    for kind in np.unique(codes["kind"]):
        is_own = codes["kind"] == kind
        parts.append(encoded(graph, graph.columns(numbers, sources[is_own]), codes[is_own], schema.lookups))
    in_order = np.argsort(np.argsort(codes["kind"], kind="stable"))
    return graph.columns(graph.cast(graph.side_by_side(parts), np.float32), in_order)

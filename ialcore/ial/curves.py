"""Where a deep top's curves have their knots, and how they start."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ialcore.core import Stage
from ialcore.core.subnetwork import Weights
from ialcore.data.losses import Floats
from ialcore.model.blocks import activation_of

GRID = 4096  # knots lie no closer than this divides a unit, or rounding errors could jump them
TENTS = ((4, 1.0), (12, 0.5))  # broad shapes: so many tents across a curve, and their height
WAVE_HEIGHT, STAGE_HEIGHT = 0.28, 0.5


def knots_for(values: Weights, size: int) -> Floats:
    """Quantiles of ascending values. Fewer distinct ones each get a knot, with more between."""
    ordered = np.round(values * GRID) / GRID
    chosen = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    if len(chosen) > size:
        chosen = np.unique(ordered[np.arange(size) * (len(ordered) - 1) // (size - 1)])
    places = np.arange(len(chosen)) * (size - 1) // max(1, len(chosen) - 1)
    return np.interp(np.arange(size), places, chosen)


@cache
def broad_shapes(size: int) -> Floats:
    shapes = []
    for count, height in TENTS:
        distances = np.abs(np.linspace(0, count - 1, size) - np.arange(count)[:, None])
        shapes.append(height * np.maximum(0, 1 - distances))
    return np.vstack(shapes)


def stage_curves(inputs: Sequence[int], knots: Weights, stages: Sequence[Stage]) -> Weights:
    """[inputs, knots]: what each input's stage adds to the output that it moves most."""
    curves = np.zeros_like(knots)
    position = {own: c for c, own in enumerate(inputs)}
    for stage in stages:
        grown = stage.subnetwork
        for row, own in enumerate(stage.columns):
            if own not in position:
                continue
            x = knots[position[own], :, None]
            net = x * grown.output[row]
            if grown.n_units:
                units = activation_of(x * grown.hidden[row] + grown.hidden[-1], grown.activation)
                net += np.einsum("ku,uo->ko", units, grown.output[-grown.n_units :])
            curves[position[own]] = net[:, np.abs(net[-1] - net[0]).argmax()]
    return curves


def first_heights(learned: Weights, values: int, random: np.random.Generator) -> Floats:
    """A curve's first value starts as its stage `learned` it, and the others as faster waves."""
    n_curves, size = learned.shape
    turns = np.linspace(0, np.pi, size) * np.arange(1, values + 1)[:, None]
    heights = WAVE_HEIGHT * np.cos(turns + 2 * np.pi * random.random((n_curves, values, 1)))
    centred = learned - learned.mean(axis=1, keepdims=True)
    deviation = centred.std(axis=1)
    moves = deviation > 1e-4
    heights[moves, 0] = STAGE_HEIGHT * centred[moves] / deviation[moves, None]
    return heights.reshape(n_curves, -1)

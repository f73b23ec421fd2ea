"""Conjugate gradient."""

from collections.abc import Iterator

import numpy as np

from ialcore.mlp.layers import Layers
from ialcore.mlp.problem import Problem, Solved, followed
from ialcore.mlp.surface import LossSurface, Vector

ROUNDING = 2e-6  # of a loss
FLAT = 0.1  # the part of its slope that a line search may leave
RESTART = 60  # iterations


def line_search(
    surface: LossSurface, point: Vector, direction: Vector, loss: float, slope: float, step: float
) -> tuple[float, float, Vector] | None:
    """A step that lowers the loss and flattens its slope, with the loss and gradient there.

    Near a minimum the fall in loss drowns in float32 rounding, so there the slope decides.
    """
    low = 0.0
    low_slope = slope
    high = np.inf
    high_slope = 0.0
    found = None
    for _ in range(20):
        new_loss, gradient = surface(point + step * direction)
        new_slope = float(gradient.dot(direction))
        is_lower = new_loss <= loss * (1 + ROUNDING)
        if is_lower and abs(new_slope) <= FLAT * -slope:
            return step, new_loss, gradient
        if is_lower and new_slope < 0:
            reach = (step - low) * new_slope / min(low_slope - new_slope, -1e-300)
            low = step
            low_slope = new_slope
            found = (step, new_loss, gradient)
        else:
            high, high_slope = step, new_slope
        if high == np.inf:
            step += min(reach, 8 * step)
        else:  # where a straight slope would cross zero
            share = low_slope / (low_slope - high_slope) if high_slope > 0 else 0.2
            step = low + (high - low) * min(max(share, 0.05), 0.95)
    return found


def descent(surface: LossSurface) -> Iterator[float]:
    """Moves by preconditioned Polak-Ribière and gives each loss, until no step lowers it."""
    point = surface.trainer.weights
    loss, gradient = surface(point)
    yield loss
    fall = 0.1 * loss
    while True:
        surface.move_to(point)
        balance = surface.preconditioner()
        direction = -balance(gradient)
        size = -gradient.dot(direction)
        for iteration in range(RESTART):
            slope = float(gradient.dot(direction))
            found = slope < 0 and line_search(surface, point, direction, loss, slope, fall / -slope)
            if not found and not iteration:
                return
            if not found:
                break
            step, loss, new_gradient = found
            point = point + step * direction
            fall = step * -slope
            balanced = balance(new_gradient)
            new_size = balanced.dot(new_gradient)
            direction = max(0.0, (new_size - balanced.dot(gradient)) / size) * direction - balanced
            gradient, size = new_gradient, new_size
            surface.move_to(point)
            yield loss


def conjugate_gradient(layers: Layers, problem: Problem) -> Solved:
    surface = LossSurface(layers, problem)
    return followed(descent(surface), layers, surface.trainer, problem)

"""Simulated annealing."""

from operator import itemgetter

import numpy as np

from ialcore.mlp.layers import Layers
from ialcore.mlp.problem import Problem, Solved
from ialcore.mlp.surface import LossSurface, Vector

TEMPERATURES = np.geomspace(15, 0.001, 20)
MOVES, CYCLES = 10, 4
ANNEALING_BOUND = 0.7  # larger weights saturate units, from which gradients seldom recover


def annealing(layers: Layers, problem: Problem) -> Solved:
    """Random moves of the hidden weights; each time, the output weights are solved for."""
    surface = LossSurface(layers, problem)
    data = problem.data
    hidden = surface.hidden[-1] if surface.hidden else None
    weights = data.train.weights.unpack()[:, 0]
    rows = np.flatnonzero(weights)
    roots = np.sqrt(weights[rows, None], dtype=float)
    wanted = problem.loss.net_for(data.targets.unpack(rows).astype(float))
    n_hidden = surface.edges[-2]

    def solved(point: Vector) -> tuple[float, Vector]:
        surface.move_to(point)
        units = (hidden.run(data.inputs) if hidden else data.inputs[0]).unpack(rows)
        design = np.hstack([units * roots, roots])
        point[n_hidden:] = np.linalg.lstsq(design, wanted * roots, rcond=1e-4)[0].ravel()
        surface.move_to(point)
        return surface.trainer.loss()[0], point

    rng = np.random.default_rng((problem.seed, 1))
    start = surface.trainer.loss()[0], surface.trainer.weights
    best = min(start, solved(surface.trainer.weights), key=itemgetter(0))
    moves = 0
    for temperature in np.tile(TEMPERATURES, CYCLES if hidden else 0):
        if best[0] <= problem.goal:
            break
        centre = best[1]
        reach = centre[:n_hidden].clip(-ANNEALING_BOUND, ANNEALING_BOUND)
        low = np.maximum(reach - temperature, -ANNEALING_BOUND)
        high = np.minimum(reach + temperature, ANNEALING_BOUND)
        for _ in range(MOVES):
            moved = np.append(rng.uniform(low, high), centre[n_hidden:])
            best = min(best, solved(moved), key=itemgetter(0))
        moves += MOVES
    surface.move_to(best[1])
    reason = "good enough" if best[0] <= problem.goal else "cooled"
    return Solved(layers.read_from(surface.network), moves, reason)

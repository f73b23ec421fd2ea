"""The settings of a deep top, and how they follow the size of the problem."""

from dataclasses import dataclass, replace
from math import ceil, floor, log

import numpy as np
from numpy.typing import NDArray

from ialcore.core import TILE_ROWS, Adam, Growth, Muon
from ialcore.core.curves import KNOT_COUNTS
from ialcore.core.settings import require_counts

USUAL_INPUTS = 12
MOST_CLASSES = 10  # more than these add no more effort
MOST_VALUES = 4  # that a Curve_Node gives
UNIT_STEP = 16  # the widest vector


@dataclass(frozen=True)
class Shares:
    """Factors by which a deep top's settings are multiplied for tables of one size.

    Each is above 0, and 1 leaves its setting as it is. `Deep` lists them in its `sizes`.

    Parameters
    ----------
    units : float
        The factor for the hidden units of each layer.
    epochs : float
        The factor for the most epochs, and for the patience.
    two_classes : float
        A further factor for the epochs when there are two classes, since a yes or no gains less
        from long training.
    batch_rows : float
        The factor for the rows of a batch.
    rate, decay : float
        The factors for the learning rates and the weight decay of Adam or Muon.
    spread : float
        The factor for the size of the first weights.
    curves, values, knots, curve_rate, curve_l1 : float
        The factors for the settings of `Deep` that have these names.
    """

    units: float = 1.0
    epochs: float = 1.0
    two_classes: float = 1.0
    batch_rows: float = 1.0
    rate: float = 1.0
    decay: float = 1.0
    spread: float = 1.0
    curves: float = 1.0
    values: float = 1.0
    knots: float = 1.0
    curve_rate: float = 1.0
    curve_l1: float = 1.0

    def __post_init__(self) -> None:
        if not all(0 < value < np.inf for value in vars(self).values()):
            raise ValueError(f"shares must be positive, got {self}")

    @property
    def logs(self) -> NDArray[np.float64]:
        return np.log(list(vars(self).values()))


@dataclass(frozen=True)
class Deep:
    """The settings of a deep top, which has several layers and learns curves of its inputs.

    A curve is a piecewise linear function of one numeric input, which the layers read beside the
    input itself. The recipe's `top` gives the layers' width and how they learn.

    Parameters
    ----------
    layers : int
        The number of hidden layers, which is at least 1.
    curves : int
        The most inputs that get a curve. The most relevant ones are chosen.
    values : int
        How many numbers each curve gives, from 1 to 4.
    knots : int
        The number of points between which a curve runs straight. It is rounded to 32, 64, 128 or
        256.
    curve_rate : float
        The learning rate of the curves.
    curve_l1 : float
        How hard a curve's fine detail is pulled to zero, which keeps it smooth.
    wide_l1 : float
        With over 12 inputs, the layers' L1 penalty grows by this much times ln(inputs / 12).
    narrow : int
        In a table of more columns than this, the top reads only as many of the most relevant as
        short trials find useful.
    sizes : tuple of (int, Shares) pairs
        Numbers of training rows in ascending order, each with the factors that such a table gets.
        Between two sizes, the factors are interpolated on logarithmic scales.
    """

    layers: int = 2
    curves: int = 32
    values: int = 4
    knots: int = 128
    curve_rate: float = 0.03
    curve_l1: float = 1.15
    wide_l1: float = 0.4
    narrow: int = 32
    sizes: tuple[tuple[int, Shares], ...] = ((1, Shares()),)

    def __post_init__(self) -> None:
        require_counts(self, layers=1, curves=0, values=1, knots=1, narrow=1)
        rows = [n_rows for n_rows, _ in self.sizes]
        if not rows or rows[0] < 1 or rows != sorted(set(rows)):
            raise ValueError(f"sizes need positive rows in ascending order, got {rows}")

    def shares(self, n_rows: float) -> Shares:
        rows = [log(n) for n, _ in self.sizes]
        place = float(np.interp(log(n_rows), rows, range(len(rows))))
        below, above = (self.sizes[k][1].logs for k in (floor(place), ceil(place)))
        logs = below + (above - below) * (place % 1)
        return Shares(*np.exp(logs).round(9).tolist())

    def at(self, shares: Shares) -> "Deep":
        """With its curves at these shares."""
        return replace(
            self,
            curves=ceil(self.curves * shares.curves),
            values=min(MOST_VALUES, max(1, round(self.values * shares.values))),
            knots=min(KNOT_COUNTS, key=lambda count: abs(log(count / (self.knots * shares.knots)))),
            curve_rate=self.curve_rate * shares.curve_rate,
            curve_l1=self.curve_l1 * shares.curve_l1,
        )

    def fitted(self, growth: Growth, shares: Shares, n_inputs: int, n_classes: int) -> Growth:
        """Many classes get more units and epochs, and many inputs fewer epochs."""
        breadth = n_inputs / USUAL_INPUTS
        classes = min(n_classes, MOST_CLASSES) if n_classes > 2 else 1
        share = shares.epochs * breadth**-0.3 * classes**0.5
        share *= shares.two_classes if n_classes == 2 else 1
        schedule = growth.schedule
        epochs = ceil(schedule.max_epochs * share)
        batch_tiles = round(schedule.batch_rows * shares.batch_rows / TILE_ROWS)
        schedule = replace(
            schedule,
            max_epochs=epochs,
            patience=schedule.patience and max(2, ceil(schedule.patience * share)),
            batch_rows=schedule.batch_rows and max(1, batch_tiles) * TILE_ROWS,
        )
        rule = growth.rule
        if isinstance(rule, Muon):
            rule = replace(rule, output_rate=rule.output_rate * shares.rate)
        if isinstance(rule, Adam | Muon):
            l1 = rule.l1 + self.wide_l1 * max(0, log(breadth))
            rule = replace(
                rule, rate=rule.rate * shares.rate, decay=rule.decay * shares.decay, l1=l1
            )
        units = growth.units * shares.units * classes**0.16
        units = round(units / UNIT_STEP) * UNIT_STEP or ceil(units)
        spread = growth.spread * shares.spread
        return replace(growth, units=units, spread=spread, rule=rule, schedule=schedule)

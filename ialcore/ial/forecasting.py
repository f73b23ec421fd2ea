"""How a model does on later rows, and how far its answers should be damped for them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ialcore.core.columns import Columns
from ialcore.data.examples import ClassWeight, Examples, joint_weights
from ialcore.data.losses import Net
from ialcore.data.schema import announce
from ialcore.data.targets import Target
from ialcore.data.timeline import latest
from ialcore.ial.fitting import FitOptions
from ialcore.ial.held_out import Scale, clusters_of
from ialcore.ial.recipes import for_stand_in
from ialcore.ial.sparse import fit_any
from ialcore.model.history import Method
from ialcore.model.version import Damping, Version

LATER = 0.2  # of the rows
FACTORS = np.linspace(1, 0.2, 17)
SURE = 0.5  # deviations, by which damping must gain


def scale_of(rows: Examples, target: Target, class_weight: ClassWeight) -> Scale:
    wanted = Columns(target.numbers(rows.y)).encode(target.codes).unpack()
    return Scale.of(target, wanted, joint_weights([rows], class_weight), clusters_of(rows))


def centre_of(rows: Examples, target: Target, class_weight: ClassWeight) -> tuple[float, ...]:
    scale = scale_of(rows, target, class_weight)
    return tuple(target.loss.best_constant(scale.wanted, scale.shares).tolist())


def best_damping(net: Net, scale: Scale, centre: tuple[float, ...]) -> Damping:
    """For an undamped net input. It is the least damping that is about as good as the best."""
    dampings = [Damping(round(float(factor), 2), centre) for factor in FACTORS]
    losses = [scale.losses(dampings[0].of(net))]
    for damping in dampings[1:]:
        own = scale.losses(damping.of(net))
        if not scale.gain(losses[-1] - own).passes(SURE):
            break
        losses.append(own)
    return dampings[len(losses) - 1] if len(losses) > 1 else Damping()


def stand_in(examples: Examples, target: Target, method: Method, options: FitOptions) -> Version:
    """A quick new fit, to measure where the model itself may have seen the rows."""
    options = options._replace(order="auto", feature_groups=None, folds=None, progress=None)
    recipe = for_stand_in(method.recipe)
    rows = examples._replace(roles=None)
    return fit_any(rows, None, target, options, method._replace(recipe=recipe))


def with_forecast(
    version: Version,
    old: Version | None,
    examples: Examples,
    from_rows: Callable[[Examples], Version],
    method: Method,
    options: FitOptions,
) -> Version:
    """With the figures and the damping that its step gives on the latest rows, if they have times.

    `from_rows` takes the step again, on the earlier rows. That says nothing if the old version may
    have learned the latest rows, so then a new fit stands in for it.
    """
    if examples.times is None:
        return version
    is_later = latest(examples.times, LATER)
    if not is_later.any():
        if old:
            return version
        raise ValueError("time is the same in every row, so no rows are later than others")
    earlier, later = examples.only(~is_later), examples.only(is_later)
    assert later.times is not None
    if old is None or (old.last_time is not None and later.times.min() > old.last_time):
        trial = from_rows(earlier)
    else:
        trial = stand_in(earlier, version.target, method, options)
    net = replace(trial, damping=Damping()).net(later.frame)
    scale = scale_of(later, version.target, options.class_weight)
    damping = best_damping(net, scale, centre_of(examples, version.target, options.class_weight))
    return replace(version, damping=damping, score=scale.score(damping.of(net)))


def first_version(
    examples: Examples,
    validation: Examples | None,
    target: Target,
    options: FitOptions,
    method: Method,
) -> Version:
    version = fit_any(examples, validation, target, options, method)
    announce(version.schema.header, version.schema.kinds)
    if validation is not None:
        return version

    def from_rows(rows: Examples) -> Version:
        return fit_any(rows._replace(roles=None), None, target, options, method)

    return with_forecast(version, None, examples, from_rows, method, options)

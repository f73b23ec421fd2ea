"""How an IAL model's error fell as it learned its features."""

from typing import cast

from ialcore.model.history import Model, Step
from ialcore.model.records import StageRecord
from ialcore.model.scores import shown_error
from ialcore.plotting.canvas import (
    SLANT,
    SLANTED,
    Axes,
    Figure,
    colour,
    inches,
    plain,
    shown_figure,
    tidy,
)

MOST_LABELS = 40


def stages_by_step(model: Model) -> list[tuple[Step, list[StageRecord]]]:
    """The steps that brought columns, each with those of its stages that the model still has."""
    waiting = [stage for stage in model.latest.stages if stage.blocks]
    steps = []
    for number, step in enumerate(model.history):
        if step.version and (step.action == "add" or not number):
            own = set(step.version.stages)
            steps.append((step, [stage for stage in waiting if stage in own]))
            waiting = [stage for stage in waiting if stage not in own]
    return steps


def plot_stages(model: Model, ax: Axes | None = None) -> Figure:
    """An addition has rows of its own, so its line starts from the model's error on those."""
    assert model.method is not None
    latest = model.latest
    steps = stages_by_step(model)
    names = [plain(stage.group) for _, stages in steps for stage in stages]
    room = SLANT * inches(names) if len(names) <= MOST_LABELS else 0
    ax = ax or shown_figure(6 + 0.22 * min(len(names), MOST_LABELS) + room, 3.7 + room).subplots()
    measure, figure = shown_error(model.target)
    end = 0
    for number, (step, stages) in enumerate(steps):
        assert step.version is not None
        places = range(end + 1, end + len(stages) + 1)
        start, end = end + 0.5, end + max(len(stages), not names)
        if stages:
            errors = [figure(stage.validation_loss, stage.validation_error) for stage in stages]
            ax.plot(places, errors, "o-", color=colour(0), markersize=4, label="chain")
        error = figure(step.version.score.loss, step.version.score.error)
        if number and (verdict := step.verdict):
            error = figure(verdict.loss, verdict.error) if verdict.error >= 0 else error
            before = figure(verdict.loss_before, verdict.error_before)
            ax.axvline(start, color="0.6", ls=":", label="addition")
            ax.plot([start, end], [before, error], "--", color=colour(1), lw=1)
            ax.plot(start, before, "D", color=colour(1), mfc="white", label="before, on its rows")
        if latest.has_top:
            ax.plot(end, error, "D", color=colour(1), label="with its top")
    if len(names) <= MOST_LABELS:
        ax.set_xticks(range(1, len(names) + 1), names, **SLANTED)
    n_left_out = len(latest.stages) - len(names)
    rest = f"; {n_left_out:,} more were left out" if n_left_out else ""
    ax.set(xlabel=f"features, in the order learned{rest}", ylabel=f"validation {measure}")
    ax.set_title(
        f"{model.method.variant}, {plain(model.method.recipe.name, 35)} recipe", loc="left"
    )
    lines, labels = ax.get_legend_handles_labels()
    once = dict(zip(labels, lines, strict=True))
    # Outside the axes, or its marks would pass for data.
    ax.legend(once.values(), once.keys(), frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    tidy(ax)
    return cast(Figure, ax.figure)

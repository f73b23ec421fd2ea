"""Looking into a trained model: its history, its stages, and what it does with a column."""

import numpy as np
import pandas as pd

from ialcore.core.columns import KINDS, Columns
from ialcore.data.encoding import decoded
from ialcore.data.kinds import Category, Moment
from ialcore.data.losses import Floats
from ialcore.data.targets import ClassTarget, Target
from ialcore.model.history import Model
from ialcore.model.records import Score, StageRecord, Verdict
from ialcore.model.version import Version

FIGURES = ("n_rows", "loss_before", "loss", "gain", "interval", "error_before", "error")
MOST_LEVELS_SHOWN = 200
POINTS = 100  # along a column
MOST_TURNS = 0.15  # of a cycle, from one point to the next


def stage_table(version: Version) -> pd.DataFrame:
    index = pd.RangeIndex(1, len(version.stages) + 1)
    return pd.DataFrame(version.stages, index, list(StageRecord._fields)).drop(columns="blocks")


def history_table(model: Model) -> pd.DataFrame:
    rows = []
    now = model.latest
    for action, version, verdict, *_ in model.history:
        now = version or now
        schema = now.schema
        if verdict is None:
            verdict = Verdict(schema.names, True, n_rows=now.n_rows).between(Score(), now.score)
        rejected: tuple[str, ...] = ()
        if action == "add":
            used = {schema.names[j] for j in schema.used} if version else ()
            rejected = tuple(name for name in verdict.columns if name not in used)
        figures = {name: getattr(verdict, name) for name in FIGURES}
        rows.append(
            {"action": action, "accepted": verdict.accepted, "columns": verdict.columns}
            | {"rejected": rejected, **figures, "n_features": len(schema.names)}
            | {"validation_loss": now.score.loss, "validation_error": now.score.error}
        )
    return pd.DataFrame(rows).rename_axis("step")


def output_labels(target: Target) -> list[object]:
    """A class, a quantile or a position in y for each output."""
    if isinstance(target, ClassTarget):
        return list(target.classes[-len(target.codes) :].tolist())
    return list(target.loss.quantiles or range(len(target.codes)))


def values_along(version: Version, column: int) -> np.ndarray:
    """Positions of levels, or numbers that span the bulk of a column's values."""
    schema = version.schema
    kind = schema.kinds[column]
    if isinstance(kind, Category):
        return np.arange(min(len(kind.levels), MOST_LEVELS_SHOWN), dtype=float)
    assert version.typical is not None
    first, *others = schema.inputs[column]
    is_gap = version.typical[:, [i for i in others if schema.codes[i]["kind"] == KINDS["missing"]]]
    known = version.typical[~is_gap.any(axis=1), first]
    encoded = np.unique(known if len(known) else version.typical[:, first]).astype(float)
    if len(encoded) > POINTS // 2:
        encoded = np.linspace(encoded[1], encoded[-2], POINTS)
    return decoded(encoded, schema.codes[first])


def partial_dependence(version: Version, column: int) -> tuple[np.ndarray, Floats]:
    """A column's values or levels, and the mean answer [values, outputs] if all rows had each.

    The rows are the typical ones. A class's answer is its probability.
    """
    schema, target, typical = version.schema, version.target, version.typical
    assert typical is not None
    kind = schema.kinds[column]

    def mean_answer(rows: np.ndarray) -> Floats:
        net = version.run_encoded(rows)
        answers = (
            target.probabilities(net)
            if isinstance(target, ClassTarget)
            else target.predictions(net)
        )
        return answers.reshape(len(rows), -1)[:, -len(target.codes) :].mean(axis=0)

    if kind.set_aside:
        return np.array(["(set aside)"], object), mean_answer(typical)[None]
    values = values_along(version, column)
    own = schema.select([column])
    rows = typical.copy()
    answers = []
    # A date's cycles that are too quick to show between these values stay as the rows have them.
    turns = own.codes["scale"] * np.ptp(values) / len(values)
    is_shown = (
        (own.codes["kind"] != KINDS["wave"]) | (turns < MOST_TURNS) | (not isinstance(kind, Moment))
    )
    shown = np.compress(is_shown, schema.inputs[column])
    for inputs in own.encode(Columns([values])).unpack():
        rows[:, shown] = inputs[is_shown]
        answers.append(mean_answer(rows))
    if isinstance(kind, Category):
        values = np.array(kind.levels[: len(values)], object)
    return values, np.array(answers)

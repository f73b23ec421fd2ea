"""A trained model: the steps that it has taken, and the versions that they gave."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from typing import Literal, NamedTuple

from ialcore.data.frames import Frame
from ialcore.data.headers import Header
from ialcore.data.kinds import Kind
from ialcore.data.losses import Net
from ialcore.data.schema import Schema
from ialcore.data.targets import Target
from ialcore.model.recipe import Recipe
from ialcore.model.records import SolverRun, Verdict
from ialcore.model.version import Version


class Method(NamedTuple):
    """How an IAL model learns, which its later steps keep to.

    `n_rows` and `grouped` describe the fit's rows, and `time` is the column that ordered them.
    """

    variant: str
    recipe: Recipe
    seed: int
    n_rows: int
    grouped: bool
    time: str | None = None

    def fits_rows(self, frame: Frame, groups: object) -> bool:
        """Whether the caller's splitter can be asked again, for what may be the same rows."""
        return frame.n_rows == self.n_rows and self.grouped == (groups is not None)


class Step(NamedTuple):
    """One call that trained. If its result was rejected, it gives no version.

    `layout` names the columns of the table that it was given, if they were not just the version's.
    """

    action: Literal["fit", "add", "update", "drop"]
    version: Version | None
    verdict: Verdict | None = None
    layout: tuple[str, ...] = ()
    runs: tuple[SolverRun, ...] = ()
    train_loss: float = nan


@dataclass(frozen=True, eq=False)
class Model:
    """An immutable value, which answers with its `latest` version.

    `forgotten` has the action and the columns of steps that were left out of the history.
    """

    history: tuple[Step, ...]
    method: Method | None = None
    forgotten: tuple[tuple[str, tuple[str, ...]], ...] = ()

    @cached_property
    def latest(self) -> Version:
        return next(step.version for step in reversed(self.history) if step.version)

    @property
    def schema(self) -> Schema:
        return self.latest.schema

    @property
    def target(self) -> Target:
        return self.latest.target

    @cached_property
    def header(self) -> Header:
        return self.schema.header

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return self.schema.kinds

    @property
    def layout(self) -> tuple[str, ...]:
        """The columns of a table without labels: as the step that gave the version had them."""
        step = next(step for step in reversed(self.history) if step.version)
        return step.layout or self.header.names

    def named_by(self, action: str) -> set[str]:
        """The columns that such steps spoke of, and that the model does not have."""
        verdicts = [step.verdict for step in self.history if step.action == action]
        names = {name for verdict in verdicts if verdict for name in verdict.columns}
        names.update(*(columns for own, columns in self.forgotten if own == action))
        return names - self.schema.positions.keys()

    def then(self, step: Step) -> "Model":
        if step.version and step.layout == step.version.schema.names:
            step = step._replace(layout=())
        return replace(self, history=(*self.history, step))

    def as_of(self, number: int) -> "Model":
        """The model as this step, counted from 0, left it."""
        return replace(self, history=self.history[: number + 1])

    def alone(self) -> "Model":
        """Just the latest version, with the record of the step that gave it."""
        step = next(step for step in reversed(self.history) if step.version)
        version = replace(self.latest, earlier=None, reads_blanks=False)
        forgotten = tuple((each, tuple(sorted(self.named_by(each)))) for each in ("add", "drop"))
        return Model((step._replace(version=version),), self.method, forgotten)

    def net(self, frame: Frame) -> Net:
        return self.latest.net(frame)

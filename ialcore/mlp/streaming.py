"""Partial fits: a plain network that learns from one batch of rows after another."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ialcore.core import BP_Link, Trainer
from ialcore.core.columns import Columns
from ialcore.core.settings import require_counts
from ialcore.data.arrivals import Unread, arrivals, first_gaps, levels_without_inputs, open_columns
from ialcore.data.drift import COUNT, Scales, old_from_new
from ialcore.data.encoding import SOFT_LIMIT
from ialcore.data.examples import Examples
from ialcore.data.frames import Frame
from ialcore.data.revising import NEW, Revision, of_new_columns, revised_target
from ialcore.data.schema import Schema, TypedColumns
from ialcore.data.splitting import seed_of
from ialcore.data.targets import ClassTarget, NumberTarget, Target
from ialcore.mlp.fitting import (
    NetworkSettings,
    check_shape,
    first_layers,
    first_schema,
    learning_rate,
    model_of,
)
from ialcore.mlp.layers import Layers
from ialcore.mlp.minibatches import Matrices, one_pass
from ialcore.mlp.solvers import descending_link
from ialcore.model.history import Model
from ialcore.model.records import Score, SolverRun

# RPROP takes a batch's noise for a change of sign, and its steps soon shrink to nothing.
STREAM_SOLVERS = {
    "rprop": "adam",
    "adam": "adam",
    "backprop": "backprop",
    "batch-backprop": "batch-backprop",
}


class Learned(NamedTuple):
    """A network with its way of reading rows, and what shows when that way must change."""

    layers: Layers
    schema: Schema
    target: Target
    input_scales: Scales
    target_scales: Scales
    unread: Unread

    def widened(self, parts: list[Revision]) -> "Learned":
        """With these columns in place of their old selves."""
        if not parts:
            return self
        schema, origin = Revision.unchanged(self.schema).merged(parts, self.schema.header)
        scales = self.input_scales
        if (is_new := of_new_columns(schema, origin)).any():
            scales = scales.restarted(schema.codes["column"][is_new])
        return self._replace(layers=self.layers.reading(origin), schema=schema, input_scales=scales)

    def with_inputs(self, frame: Frame) -> tuple["Learned", Columns]:
        """Ready for these rows, and their numbers."""
        numbers = self.schema.convert(frame)
        if self.unread:
            parts, unread = arrivals(self.schema, self.unread, frame, numbers)
            self = self.widened(parts)._replace(unread=unread)
            numbers = self.schema.convert(frame) if parts else numbers
        columns, earlier = Columns(numbers), self.input_scales.summary
        summary = columns.summarise(earlier)
        counts = summary[COUNT] if earlier is None else summary[COUNT] - earlier[COUNT]
        if np.count_nonzero(has_gaps := counts < frame.n_rows):
            self = self.widened(first_gaps(self.schema, np.flatnonzero(has_gaps).tolist()))
        layers, schema = self.layers, self.schema
        scales, codes = self.input_scales.after(summary, schema.codes, schema.names, SOFT_LIMIT)
        if codes is not schema.codes:
            # The weights do not make up for a new scale: those of a rising column, such as a
            # time, would grow until every unit is saturated.
            was_constant = (schema.codes["scale"] == 0) & (codes["scale"] != 0)
            if not scales.free:  # a constant's weights are still random, and would spoil a fit
                layers = layers.reading(np.where(was_constant, NEW, np.arange(len(codes))))
            schema = replace(schema, codes=codes)
        return Learned(layers, schema, self.target, scales, *self[4:]), columns

    def with_targets(self, y: np.ndarray) -> tuple["Learned", Columns]:
        layers, target = self.layers, self.target
        try:
            columns = Columns(target.numbers(y))
        except ValueError as error:
            if isinstance(target, ClassTarget):
                error.add_note("The first call of partial_fit must name every class in `classes`.")
            raise
        if not isinstance(target, NumberTarget):
            return self, columns
        summary = columns.summarise(self.target_scales.summary)
        if target.never_negative and y.min() < 0:
            target = revised_target(target, y, "natural")
        scales, codes = self.target_scales.after(summary, target.codes, "y" * len(summary.T), 0)
        if codes is not target.codes:
            layers = layers.for_targets(*old_from_new(target.codes, codes))
            target = replace(target, codes=codes)
        return Learned(layers, self.schema, target, self.input_scales, scales, self.unread), columns


class Stream:
    """What partial fits keep between calls, besides the model that they last gave."""

    def __init__(self, learned: Learned, seed: int) -> None:
        self.learned, self.seed, self.passes = learned, seed, 0
        self.model: Model | None = None
        self.trainer: Trainer | None = None
        self.rule: tuple[object, ...] = ()  # the settings that the trainer was made with

    @classmethod
    def starting(cls, examples: Examples, target: Target, settings: NetworkSettings) -> "Stream":
        schema = first_schema(TypedColumns.of(examples.frame), examples.y, settings)
        seed = seed_of(settings.random_state)
        layers = first_layers(settings, len(schema.codes), len(target.codes), seed)
        scales = Scales(settings.input_range is None), Scales(settings.output_range is None)
        learned = Learned(layers, schema, target, *scales, open_columns(schema, False))
        return cls(learned.widened(levels_without_inputs(schema)), seed)

    @classmethod
    def after(cls, model: Model, settings: NetworkSettings) -> "Stream":
        """A whole fit has settled the scales."""
        layers, unread = Layers.of(model.latest.blocks), open_columns(model.schema, True)
        learned = Learned(layers, model.schema, model.target, Scales(False), Scales(False), unread)
        stream = cls(learned, seed_of(settings.random_state))
        stream.passes, stream.model = sum(run.epochs for run in model.history[-1].runs), model
        return stream

    def trainer_for(self, learned: Learned, settings: NetworkSettings, n_rows: int) -> Trainer:
        """The last one, with its optimiser's memory, unless the network's shape or rule changed."""
        rule = (
            settings.solver,
            settings.momentum,
            settings.l2,
            settings.hidden,
            settings.activation,
            len(learned.schema.codes),
        )
        solver = STREAM_SOLVERS[str(settings.solver)]
        rate = learning_rate(settings, solver, learned.layers, n_rows)
        if self.trainer is None or rule != self.rule:
            check_shape(learned.layers, settings)
            linker = descending_link(solver, rate, settings.momentum, settings.l2)
            trainer = Trainer(learned.layers.wired(learned.target.loss, linker))
            self.trainer, self.rule = trainer, rule
        for link, weights in zip(self.trainer.network.links, learned.layers.weights, strict=True):
            assert isinstance(link, BP_Link)
            link.weights, link.rate = weights, rate
        return self.trainer

    def learn(self, examples: Examples, settings: NetworkSettings) -> Model:
        """One pass over the rows. If it fails, the next call starts from the last model."""
        require_counts(settings, batch_size=1)
        learned, inputs = self.learned.with_inputs(examples.frame)
        learned, targets = learned.with_targets(examples.y)
        layers, schema, target, *_ = learned
        rows = Matrices(
            schema.encode(inputs).unpack(), targets.encode(target.codes).unpack(), examples.weights
        )
        trainer = self.trainer_for(learned, settings, len(examples.y))
        solver = STREAM_SOLVERS[str(settings.solver)]
        batch_size = settings.batch_size if solver != "batch-backprop" else len(examples.y)
        self.trainer = None  # until it has come through, its memory may be spoiled
        loss = one_pass(trainer, rows, batch_size, (self.seed, self.passes))
        layers = layers.read_from(trainer.network)
        if solver != "adam":  # whose steps are bounded
            layers.check_finite()
        run = SolverRun(solver, self.passes + 1, "epoch limit")
        self.model = model_of(schema, target, layers, Score(), [run], loss)
        self.learned, self.trainer, self.passes = Learned(layers, *learned[1:]), trainer, run.epochs
        return self.model

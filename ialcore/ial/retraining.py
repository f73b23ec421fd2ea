"""Training a copy of a version's blocks further. The version itself stays as it is."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from math import ceil
from typing import NamedTuple

import numpy as np

from ialcore.core import (
    Base_Link,
    Base_Node,
    BP_Middle_Node,
    BP_Output_Node,
    Data,
    Feed_Forward_Node,
    Growth,
    Muon,
    Rprop,
    Schedule,
    Trainer,
)
from ialcore.data.losses import Loss
from ialcore.data.targets import class_count
from ialcore.ial.deep import curve_link
from ialcore.ial.fitting import FitOptions
from ialcore.ial.ilia import VARIANTS
from ialcore.ial.widening import read_by
from ialcore.model.blocks import Block, Blocks, Read, Wiring, needed_by, wire
from ialcore.model.deep import Deep
from ialcore.model.history import Method
from ialcore.model.version import Version

MOST_FOR_BATCHES = 1.6  # of the epochs, that a tiny table takes to reach its fewest batches
RPROP_SHARE = 0.1  # of its first step, which was meant for random weights
CURVE_RATE = 2.5  # a multiple, since there are few epochs to learn in


class Intensity(NamedTuple):
    """How hard to retrain, mostly in shares of the recipe's `addition`.

    rate, fresh_rate : of the old weights, and of those that are new
    epochs, fewest_batches : of a deep top; other networks train until they stop early
    shrink : the share of the old weights that is taken off first
    watchful : whether a deep top ends on its best epoch, and not on its last
    """

    rate: float
    epochs: float
    fresh_rate: float = 1.5
    shrink: float = 0.0
    fewest_batches: int = 60
    watchful: bool = True


class Settings(NamedTuple):
    """How some weights learn. `deep` is for any curves among them."""

    growth: Growth
    deep: Deep = Deep()

    def by(self, schedule: Schedule) -> "Settings":
        return self._replace(growth=replace(self.growth, schedule=schedule))

    def at_rate(self, share: float) -> "Settings":
        rule = self.growth.rule
        if isinstance(rule, Rprop):
            step = max(rule.least_step, rule.first_step * share * RPROP_SHARE)
            rule = replace(rule, first_step=step)
        else:
            rule = replace(rule, rate=rule.rate * share)
        if isinstance(rule, Muon):
            rule = replace(rule, output_rate=rule.output_rate * share)
        deep = replace(self.deep, curve_rate=self.deep.curve_rate * share * CURVE_RATE)
        return Settings(replace(self.growth, rule=rule), deep)


class Phase(NamedTuple):
    """Output blocks that train together with all that they read."""

    outputs: Sequence[str]
    old: Settings
    new: Settings
    schedule: Schedule


class Learning(Wiring):
    """Makes a network that learns, and reads its weights back.

    A block's `fresh` reads come last in it, and get a link of their own.
    """

    def __init__(self, loss: Loss, phase: Phase, fresh: Collection[Read], frozen: Blocks) -> None:
        self.loss, self.fresh, self.frozen = loss, fresh, frozen
        self.old, self.new = phase.old.by(phase.schedule), phase.new.by(phase.schedule)
        self.links: dict[str, list[Base_Link]] = {}

    def node(self, block: Block, width: int, is_output: bool) -> Feed_Forward_Node:
        if is_output:
            loss = self.loss
            return BP_Output_Node(width, loss.activation, loss.name, quantiles=loss.quantiles)
        if block.name in self.frozen:
            return super().node(block, width, is_output)
        return BP_Middle_Node(width, block.activation)

    def link(self, block: Block, sources: list[Base_Node], node: Feed_Forward_Node) -> None:
        assert block.weights is not None
        old, new = self.old, self.new
        if block.name in self.frozen:
            super().link(block, sources, node)
        elif block.knots is not None:
            growth, deep = new if block.name in self.fresh else old
            self.links[block.name] = [curve_link(sources[0], node, block.weights, deep, growth)]
        else:
            n_fresh = len(list(takewhile(self.fresh.__contains__, reversed(block.reads))))
            first = old.growth.link(sources[: len(sources) - n_fresh], node)
            first.weights = block.weights[: len(first.weights)]
            self.links[block.name] = [first]
            if n_fresh:
                second = new.growth.link(sources[-n_fresh:], node)
                second.weights = block.weights[len(first.weights) :]
                self.links[block.name].append(second)

    def learned(self, blocks: Blocks) -> dict[str, Block]:
        return {
            name: blocks[name]._replace(weights=np.vstack([link.weights for link in links]))
            for name, links in self.links.items()
        }


def shrunk(block: Block, share: float) -> Block:
    """Large weights hardly move, so a network with much to learn starts from smaller ones."""
    if block.weights is None or block.knots is not None:
        return block
    return block._replace(weights=block.weights * np.float32(1 - share))


class Retrainer(NamedTuple):
    """Trains members on their `Data`, with early stopping; so a member may stay as it was."""

    start: Version
    method: Method
    options: FitOptions
    fresh: Collection[Read] = ()

    def deep_phase(self, member: int, n_rows: float, intensity: Intensity) -> Phase:
        """Old weights keep the settings that suit all the rows that they have learned from."""
        start, recipe = self.start, self.method.recipe
        assert recipe.deep is not None
        width = read_by(start, member).width
        n_known = max(n_rows, start.n_rows * (1 - 1 / recipe.folds))
        settings = []
        for shares in map(recipe.deep.shares, (n_known, n_rows)):
            growth = recipe.deep.fitted(recipe.addition, shares, width, class_count(start.target))
            settings.append(Settings(growth, recipe.deep.at(shares)))
        old, new = settings
        if not isinstance(rule := old.growth.rule, Rprop):  # L1 pulls harder where batches are few
            rule = replace(rule, l1=rule.l1 * (n_rows / n_known) ** 0.5)
        old = old._replace(growth=replace(old.growth, rule=rule))
        schedule = new.growth.schedule
        fewest = ceil(intensity.fewest_batches * min(1, (schedule.batch_rows or n_rows) / n_rows))
        fewest = min(fewest, round(MOST_FOR_BATCHES * schedule.max_epochs))
        epochs = max(fewest, round(schedule.max_epochs * intensity.epochs))
        schedule = replace(schedule, max_epochs=epochs, early_stopping=intensity.watchful)
        outputs = start.members[member]
        return Phase(
            outputs, old.at_rate(intensity.rate), new.at_rate(intensity.fresh_rate), schedule
        )

    def phases(self, member: int, n_rows: float, intensity: Intensity) -> list[Phase]:
        """A top that reads the chain's outputs learns after the chain."""
        start, recipe = self.start, self.method.recipe
        variant = VARIANTS[self.method.variant]
        if variant.is_deep(recipe):
            return [self.deep_phase(member, n_rows, intensity)]

        def phase(outputs: Sequence[str], growth: Growth) -> Phase:
            settings = Settings(growth).at_rate(intensity.rate)
            return Phase(outputs, settings, settings, replace(growth.schedule, early_stopping=True))

        if variant.top == "grow":
            top = recipe.addition
            if recipe.pace:
                classify = class_count(start.target) > 0
                top = recipe.pace.fitted(top, n_rows, len(start.schema.codes), classify)
            return [phase(start.members[member], top)]
        chain = phase([stage.blocks[member] for stage in start.stages], recipe.chain)
        return [chain, phase(start.members[member], recipe.collapse)] if variant.top else [chain]

    def member(self, member: int, data: Data, intensity: Intensity) -> dict[str, Block]:
        """The blocks that have learned."""
        start = self.start
        progress = self.options.progress
        learned: dict[str, Block] = {}
        for phase in self.phases(member, data.train.total, intensity):
            blocks = needed_by(phase.outputs, {**start.blocks, **learned})
            if intensity.shrink:
                blocks = {name: shrunk(block, intensity.shrink) for name, block in blocks.items()}
            chains = [name for name, block in blocks.items() if block.weights is None]
            wiring = Learning(start.target.loss, phase, self.fresh, needed_by(chains, blocks))
            network = wire(phase.outputs, blocks, start.schema, wiring)
            epochs = phase.schedule.max_epochs
            place = len(start.members), member, epochs
            on_review = partial(progress.training, *place) if progress else None
            seed = (self.method.seed, member, start.n_rows)
            watch = self.options.threads.watch
            trainer = Trainer(network, data, seed=seed, watch=watch, on_review=on_review)
            trainer.train(phase.schedule)
            learned |= wiring.learned(blocks)
        return learned

    def trained(
        self, members: Sequence[Data], intensity: Intensity, pilot: Version | None = None
    ) -> Version:
        """Of the first members, one for each Data. Those of a `pilot` are taken as they are."""
        blocks = dict((pilot or self.start).blocks)
        rest = range(len(pilot.members) if pilot else 0, len(members))
        for learned in self.options.threads.map(
            lambda k: self.member(k, members[k], intensity), rest
        ):
            blocks |= learned
        return replace(self.start, blocks=blocks, members=self.start.members[: len(members)])

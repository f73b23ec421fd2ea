"""Adding columns to a trained model."""

from dataclasses import replace
from functools import cached_property

from ialcore.data.examples import Examples
from ialcore.data.groups import Group
from ialcore.data.packing import Packed
from ialcore.data.schema import announce
from ialcore.ial.deep import Reading
from ialcore.ial.fitting import FitOptions, grow_chains, learn, ordered_groups
from ialcore.ial.forecasting import with_forecast
from ialcore.ial.freezing import freeze, thaw, with_stages
from ialcore.ial.ilia import VARIANTS, Learner
from ialcore.ial.itid import Ensemble
from ialcore.ial.lessons import Pacing, with_sparse_groups
from ialcore.ial.offers import Offer
from ialcore.ial.progress import Progress
from ialcore.ial.retraining import Intensity
from ialcore.ial.screening import further_readings
from ialcore.ial.verdict import Judge
from ialcore.ial.widening import read_by, widened
from ialcore.model.deep import Deep
from ialcore.model.history import Method
from ialcore.model.records import GroupVerdict, Score, Verdict
from ialcore.model.version import Version

ADDITION = Pacing(
    least=Intensity(0.2, 0.13, 1.0, shrink=0.12),
    most=Intensity(1.2, 1.6, 2.0, shrink=0.8),
    full_gain=0.36,
    first_gain=0.085,
)
TRIAL = Intensity(0.1, 0.14, 0.5, fewest_batches=40, watchful=False)
ROUNDING = 1e-6  # of a loss
CURVE_ROOM = 2  # times a fit's curves, at which additions stop giving more


NamedGroups = dict[str, tuple[str, ...]]  # each one's columns, in the order in which they enter


class Addition:
    """An offer, read and packed. Unless its `groups` are given, it finds and orders them."""

    def __init__(
        self,
        old: Version,
        offer: Offer,
        method: Method,
        options: FitOptions,
        groups: NamedGroups | None = None,
    ) -> None:
        self.old, self.new = old, offer.new
        self.lesson, self.columns = lesson, columns = offer.read(old, method, options)
        if groups is None:
            announce(columns.header, columns.kinds)
            rows = lesson.examples.select(offer.new)
            found = ordered_groups(rows, columns, lesson.packed.roles, options, method)
            groups = {name: columns.header.select(own).names for name, own in found}
        positions = lesson.start.schema.positions
        self.named_groups = groups
        self.groups = [
            Group(name, tuple([positions[n] for n in own])) for name, own in groups.items()
        ]

    @cached_property
    def deep(self) -> Deep:
        """The settings of the new columns' curves."""
        start, deep = self.lesson.start, self.lesson.method.recipe.deep
        assert deep is not None
        most = CURVE_ROOM * deep.at(deep.shares(start.n_rows)).curves
        room = max(0, most - len(read_by(start, 0).curved))
        deep = deep.at(deep.shares(self.lesson.packed.members[0].train.total))
        return replace(deep, curves=min(deep.curves, room))

    @cached_property
    def readings(self) -> tuple[Reading, ...]:
        start, packed = self.lesson.start, self.lesson.packed
        return further_readings(packed, start.target, self.deep, self.new, start.columns_read)

    def trial(self, members: int) -> Version:
        """Of the first members. For deep tops it is short, and does without stages."""
        lesson = self.lesson
        if not lesson.is_deep:
            return self.grown(lesson.packed, None)
        version, fresh = widened(lesson.start, self.readings[:members], self.deep.values)
        retrainer = lesson.retrainer(version, fresh, self.new)
        return retrainer.trained(lesson.packed.members[:members], lesson.gentle(TRIAL))

    def chains(
        self, packed: Packed, readings: tuple[Reading, ...] = ()
    ) -> tuple[Learner, Ensemble]:
        """As the old version has them, on the new rows."""
        start, method = self.lesson.start, self.lesson.method
        variant, threads = VARIANTS[method.variant], self.lesson.options.threads
        learner = Learner(variant, method.recipe, packed, start.target, threads, readings)
        return learner, learner.start(method.seed).resumed(thaw(start))

    def deepened(self) -> Version:
        """With further stages, and a copy of each deep top that has learned their columns."""
        lesson = self.lesson
        learner, ensemble = self.chains(lesson.packed, self.readings)
        entering = learner.entering(self.groups)
        ensemble = grow_chains(learner, ensemble, entering, lesson.options.progress)
        staged = with_stages(lesson.start, ensemble, learner.variant, self.groups, entering)
        stages = [chain.stages for chain in ensemble.chains]
        version, fresh = widened(staged, self.readings, self.deep.values, stages)
        return lesson.trained(lesson.retrainer(version, fresh, self.new), ADDITION)

    def grown(self, packed: Packed, progress: Progress | None) -> Version:
        """With further stages and any further top; no old weight changes."""
        start = self.lesson.start
        learner, ensemble = self.chains(packed)
        bases = []
        if learner.variant.top == "grow":
            members = zip(start.member_networks, packed.members, strict=True)
            bases = [network.run(data.inputs) for network, data in members]
        finished = learn(learner, ensemble, self.groups, progress, bases)
        return freeze(start, finished, learner.variant, self.groups, self.groups)

    def finished(self) -> tuple[Version, Score]:
        """The version that reads all groups, and the validation figures of the one before.

        Rows that lack all new columns stay with that one, unless the new one does better on them.
        """
        lesson = self.lesson
        if lesson.is_deep:
            version = self.deepened()
        else:
            packed = lesson.packed.with_members([data.on(None) for data in lesson.members])
            version = self.grown(packed, lesson.options.progress)
        held_out = lesson.held_out()
        scale = held_out.scale
        net, before = held_out.net(version), held_out.net(lesson.start)
        is_blank = lesson.blank_rows(self.new)[held_out.rows]
        gains = (scale.losses(before) - scale.losses(net)) * is_blank
        reads_blanks = scale.gain(gains).passes()
        if not reads_blanks:
            net[is_blank] = before[is_blank]
        version = replace(
            version, score=scale.score(net), earlier=self.old, reads_blanks=reads_blanks
        )
        return lesson.recorded(version), scale.score(before)


def add_columns(
    old: Version, offer: Offer, method: Method, options: FitOptions, force: bool
) -> tuple[Version | None, Verdict]:
    """The version with the groups that were accepted, if any were."""
    offer = offer._replace(examples=with_sparse_groups(offer.examples, old))
    addition = Addition(old, offer, method, options)
    if force:
        every = tuple(GroupVerdict(group.name, True) for group in addition.groups)
        n_rows = len(addition.lesson.examples.y)
        verdict = Verdict(addition.columns.header.names, True, n_rows=n_rows, groups=every)
    else:
        verdict = Judge(
            addition.lesson, addition.columns, addition.groups, addition.trial
        ).verdict()
    if not verdict.accepted:
        return None, verdict

    groups = {own.group: addition.named_groups[own.group] for own in verdict.groups if own.accepted}
    if len(groups) < len(addition.groups):
        offer = offer.of_columns(old, set().union(*groups.values()))
        addition = Addition(old, offer, method, options, groups)
    version, before = addition.finished()
    verdict = verdict.between(before, version.score)
    if not force and not version.score.loss < before.loss * (1 - ROUNDING):
        rejected = tuple(group._replace(accepted=False) for group in verdict.groups)
        return None, verdict._replace(accepted=False, groups=rejected)

    def from_rows(examples: Examples) -> Version:
        again = Addition(old, offer._replace(examples=examples), method, options, groups)
        return again.finished()[0]

    if offer.validation is None:
        version = with_forecast(version, old, addition.lesson.examples, from_rows, method, options)
    return version, verdict

"""Adding columns to a trained model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from ialcore.data.encoding import Numbers, column_of
from ialcore.data.examples import Examples
from ialcore.data.frames import Frame
from ialcore.data.gaps import collected
from ialcore.data.groups import Group
from ialcore.data.headers import Header
from ialcore.data.kinds import EMPTY, Category
from ialcore.data.levels import statistics_for
from ialcore.data.revising import Revision, revised
from ialcore.data.schema import Schema, TypedColumns, announce, lacking
from ialcore.data.timeline import sequence
from ialcore.ial.deep import Reading
from ialcore.ial.fitting import FitOptions, grow_chains, learn, ordered_groups
from ialcore.ial.forecasting import with_forecast
from ialcore.ial.freezing import freeze, thaw, with_stages
from ialcore.ial.ilia import VARIANTS, Learner
from ialcore.ial.lessons import Lesson, Pacing, with_sparse_groups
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
    full_gain=0.47,
)
TRIAL = Intensity(0.1, 0.14, 0.5, watchful=False)
ROUNDING = 1e-6
CURVE_ROOM = 2  # times a fit's curves, at which additions stop giving more


def columns_to_learn(schema: Schema, frame: Frame) -> list[int]:
    """Of a frame that has the schema's columns first: the others, and any that have filled."""
    empty = [j for j, kind in enumerate(schema.kinds) if kind.set_aside == EMPTY]
    kinds = TypedColumns.of(frame.select(empty)).kinds if empty else ()
    filled = [j for j, kind in zip(empty, kinds, strict=True) if kind.set_aside != EMPTY]
    return [*filled, *range(len(schema.kinds), frame.n_columns)]


class Offer(NamedTuple):
    """Rows with a model's columns and then any further ones, all of which `header` names.

    `new` lists the columns to learn: the further ones, and any that were empty before.
    """

    examples: Examples
    validation: Examples | None
    header: Header
    new: list[int]

    def of_columns(self, old: Version, names: Sequence[str]) -> "Offer":
        """With just these of the new columns."""
        new = [j for j in self.new if self.header.names[j] in names]
        kept = sorted({*range(len(old.schema.kinds)), *new})
        examples, validation = (
            rows and rows._replace(frame=rows.frame.select(kept)) for rows in self[:2]
        )
        return Offer(examples, validation, self.header.select(kept), [kept.index(j) for j in new])


class Addition:
    """An offer, read and packed. `groups` are in the order in which they would enter."""

    def __init__(
        self,
        old: Version,
        offer: Offer,
        method: Method,
        options: FitOptions,
        groups: Sequence[tuple[str, Sequence[str]]] | None = None,
    ) -> None:
        """The first time, it orders the groups; then they are given, with their columns' names."""
        examples, validation, header, new = offer
        recipe = method.recipe
        n_old = len(old.schema.kinds)
        frame = examples.frame.select(new)._replace(given_header=header.select(new))
        columns = TypedColumns.of(frame)
        if all(kind.set_aside == EMPTY for kind in columns.kinds):
            raise ValueError("the new columns are empty in every row")
        if groups is None:
            announce(columns.header, columns.kinds)
        # A gap may mean that the earlier version answers, so it cannot stand for a level.
        kinds = [replace(k, gap=None) if isinstance(k, Category) else k for k in columns.kinds]
        rows = collected(columns, sequence(examples))
        columns = columns._replace(kinds=tuple(kinds)).only(rows)
        examples = examples.only(rows)
        statistics = statistics_for(old.target, recipe.one_hot)
        schema = columns.schema(recipe.scaling, statistics, examples.y)
        self.has_blanks = bool(lacking(columns.numbers, schema.used).any())
        if validation:
            is_blank = lacking(schema.convert(validation.frame.select(new)), schema.used)
            if is_blank.all():
                raise ValueError("the new columns are empty in every row of X_val")
            validation = validation if self.has_blanks else validation.only(~is_blank)

        revision, numbers = revised(old.schema, examples.frame.select(range(n_old)), recipe.scaling)
        revision = revision.merged([Revision.new(schema)], header)
        numbers = side_by_side(numbers, columns.numbers, n_old, new)
        renewed = [header.names[j] for j in new if j < n_old]
        tables = examples, validation
        self.lesson = Lesson.of(
            old, revision, old.target, tables, numbers, method, options, renewed
        )
        self.old, self.new = old, new
        self.values = [column_of(columns.numbers, j) for j in schema.used]
        if groups is None:
            own = examples._replace(frame=examples.frame.select(new))
            found = ordered_groups(own, columns, self.lesson.packed.roles, options, method)
            groups = [(name, [schema.names[j] for j in members]) for name, members in found]
        positions = revision.schema.positions
        self.groups = [Group(name, tuple([positions[n] for n in names])) for name, names in groups]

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

    def deepened(self, groups: Sequence[Group], members: int | None) -> Version:
        """With a copy of each deep top that has learned to read the groups too.

        A trial, of the first `members`, is short and does without stages.
        """
        start, _, _, packed, _, method, options = lesson = self.lesson
        inputs = [i for group in groups for i in group.inputs(start.schema)]
        readings = tuple(reading.among(inputs) for reading in self.readings[:members])
        if members:
            retrainer = lesson.retrainer(*widened(start, readings, self.deep.values), self.new)
            return retrainer.trained(packed.members[:members], lesson.gentle(TRIAL))
        variant = VARIANTS[method.variant]
        learner = Learner(variant, method.recipe, packed, start.target, options.threads, readings)
        entering = learner.entering(groups)
        ensemble = learner.start(method.seed).resumed(thaw(start))
        ensemble = grow_chains(learner, ensemble, entering, options.progress)
        start = with_stages(start, ensemble, variant, groups, entering)
        stages = [chain.stages for chain in ensemble.chains]
        version, fresh = widened(start, readings, self.deep.values, stages)
        return lesson.trained(lesson.retrainer(version, fresh, self.new), ADDITION)

    def grown(self, groups: Sequence[Group], is_trial: bool) -> Version:
        """With further stages and a further top; no old weight changes."""
        start, _, _, packed, _, method, options = self.lesson
        variant = VARIANTS[method.variant]
        learner = Learner(variant, method.recipe, packed, start.target, options.threads)
        members = zip(start.members, packed.members, strict=True) if variant.top == "grow" else ()
        bases = [start.network_of(outputs).run(data.inputs) for outputs, data in members]
        ensemble = learner.start(method.seed).resumed(thaw(start))
        finished = learn(learner, ensemble, groups, None if is_trial else options.progress, bases)
        return freeze(start, finished, variant, groups, groups)

    def trained(self, groups: Sequence[Group], trial_members: int | None = None) -> Version:
        if self.lesson.is_deep:
            return self.deepened(groups, trial_members)
        return self.grown(groups, trial_members is not None)

    def finished(self) -> tuple[Version, Score]:
        """The version that reads all groups, and the validation figures of the one before."""
        lesson = self.lesson
        version = self.trained(self.groups)
        held_out = lesson.held_out()
        scale = held_out.scale
        net, before = held_out.net(version), held_out.net(lesson.start)
        reads_blanks = False
        if self.has_blanks:  # they stay with the earlier version, unless this one does better
            is_blank = lesson.blank_rows(self.new)[held_out.rows]
            reads_blanks = scale.gain(
                (scale.losses(before) - scale.losses(net)) * is_blank
            ).passes()
            if not reads_blanks:
                net[is_blank] = before[is_blank]
        version = replace(
            version, score=scale.score(net), earlier=self.old, reads_blanks=reads_blanks
        )
        return lesson.recorded(version), scale.score(before)


def side_by_side(old: Numbers, further: Numbers, n_old: int, new: Sequence[int]) -> Numbers:
    columns = {j: column_of(old, j) for j in range(n_old)}
    columns |= {j: column_of(further, k) for k, j in enumerate(new)}
    return [columns[j] for j in range(len(columns))]


def add_columns(
    old: Version, offer: Offer, method: Method, options: FitOptions, force: bool
) -> tuple[Version | None, Verdict]:
    """The version with the groups that were accepted, if any were."""
    offer = offer._replace(examples=with_sparse_groups(offer.examples, old))
    addition = Addition(old, offer, method, options)
    lesson = addition.lesson
    names = offer.header.select(offer.new).names
    if force:
        every = tuple(GroupVerdict(group.name, True) for group in addition.groups)
        verdict = Verdict(names, True, n_rows=len(lesson.examples.y), groups=every)
    else:
        trial = partial(addition.trained, addition.groups)
        verdict = Judge(lesson, addition.groups, trial, addition.values).verdict(names)
    if not verdict.accepted:
        return None, verdict

    groups = [
        (name, [offer.header.names[j] for j in columns])
        for (name, columns), own in zip(addition.groups, verdict.groups, strict=True)
        if own.accepted
    ]
    if len(groups) < len(addition.groups):
        offer = offer.of_columns(old, [name for _, columns in groups for name in columns])
        addition = Addition(old, offer, method, options, groups)
    version, before = addition.finished()
    verdict = verdict.between(before, version.score)
    if not force and not version.score.loss < before.loss * (1 - ROUNDING):
        rejected = tuple(group._replace(accepted=False) for group in verdict.groups)
        return None, verdict._replace(accepted=False, groups=rejected)

    def from_rows(examples: Examples) -> Version:
        return Addition(old, offer._replace(examples=examples), method, options, groups).finished()[
            0
        ]

    if offer.validation is None:
        version = with_forecast(version, old, addition.lesson.examples, from_rows, method, options)
    return version, verdict

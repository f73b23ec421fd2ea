"""Adding columns to a trained model."""

from dataclasses import replace

import numpy as np

from ialcore.data.examples import Examples
from ialcore.data.folds import Roles, is_usable, recalled_roles
from ialcore.data.groups import Group
from ialcore.data.headers import Header
from ialcore.data.kinds import EMPTY, Category
from ialcore.data.levels import statistics_for
from ialcore.data.packing import Packed, TrainingSet
from ialcore.data.schema import TypedColumns, lacking
from ialcore.ial.fitting import FitOptions, learn, learner_for, ordered_groups
from ialcore.ial.freezing import freeze, thaw
from ialcore.ial.ilia import VARIANTS, Finished
from ialcore.ial.progress import Progress
from ialcore.ial.sparse import with_row_groups
from ialcore.ial.verdict import OutOfFold, shuffle_inputs
from ialcore.model.history import Addition, Step
from ialcore.model.versions import Method, Model


def roles_again(model: Model, method: Method, data: TrainingSet) -> tuple[Roles, Method]:
    """The fit's folds where they can be found again, so that no member validates on a row that it
    has trained on. Any such row makes the verdict more cautious, as the control has seen it too.
    """
    members = len(model.versions[-1].members)
    examples = data.tables[0]
    if method.folds and len(data.tables) == 1:
        rows = data.row_values(method.folds.n_columns)
        roles = recalled_roles(rows, examples.strata, members, method.folds)
        if is_usable(roles):
            return roles, method
    if examples.roles is not None and not is_usable(examples.roles):
        data.tables[0] = examples._replace(roles=None)
    roles, folds = data.roles(members, max(members, method.recipe.folds), method.seed)
    return roles[np.arange(members) % len(roles)], method._replace(folds=method.folds or folds)


def add_columns(
    model: Model,
    examples: Examples,
    validation: Examples | None,
    new_header: Header,
    options: FitOptions,
    force: bool,
) -> Model:
    """The model with the addition on record, and with its columns if they were accepted.

    The frames hold the model's columns, then those of `new_header`.
    """
    assert model.method is not None
    recipe = model.method.recipe
    seed = model.method.seed
    n_old = len(model.kinds)
    variant = VARIANTS[model.method.variant]
    new = range(n_old, examples.frame.n_columns)
    if len(model.schema.read) < n_old:  # it was fitted on a wide sparse table
        examples = with_row_groups(examples, model.versions[0].n_columns)

    # Rows that lack all of the new columns teach nothing about them.
    columns = TypedColumns.of(examples.frame.select(new)._replace(given_header=new_header))
    if all(kind.set_aside == EMPTY for kind in columns.kinds):
        raise ValueError("the new columns are empty in every row")
    columns.announce()
    # Here a gap means that the earlier version answers, so it cannot stand for a level.
    kinds = [replace(k, gap=None) if isinstance(k, Category) else k for k in columns.kinds]
    columns = columns._replace(kinds=tuple(kinds))
    has_any = ~lacking(columns.kinds, columns.numbers)
    examples = examples.only(has_any)
    columns = columns.only(has_any)
    new_schema = columns.schema(
        recipe.scaling, statistics_for(model.target, recipe.one_hot), examples.y
    )
    if validation:
        has_any = ~lacking(columns.kinds, new_schema.convert(validation.frame.select(new)))
        if not has_any.any():
            raise ValueError("the new columns are empty in every row of X_val")
        validation = validation.only(has_any)

    schema = model.schema.joined(new_schema)
    data = TrainingSet(schema, model.target, [examples, validation])
    roles, method = roles_again(model, model.method, data)
    new_examples = examples._replace(frame=examples.frame.select(new))
    groups = [
        Group(group.name, tuple([new[j] for j in group.columns]))
        for group in ordered_groups(new_examples, columns, roles, options, method)
    ]

    data.learn_levels(roles, model.method.folds, n_old)
    packed = Packed(data, roles, options.class_weight)
    learner = learner_for(variant, recipe, packed, model.target, options.threads, n_old)
    entering = learner.entering(groups)
    before = [
        model.network_of(member).run(own.inputs)
        for member, own in zip(model.versions[-1].members, packed.members, strict=True)
    ]
    trained = thaw(model)

    def learn_new(progress: Progress | None) -> Finished:
        return learn(learner, learner.start(seed).resumed(trained), entering, progress, before)

    real = learn_new(options.progress)
    blocks, version = freeze(real, learner, groups, entering, model)

    held_out = OutOfFold(packed, model.target.loss, None if validation else examples.groups)
    losses = held_out.losses(real.nets)
    control_losses = np.full(len(losses), np.nan)
    if not force:
        shuffle_inputs(packed, len(model.schema.codes), seed)
        control_losses = held_out.losses(learn_new(None).nets)
    interval = held_out.interval(control_losses - losses)
    loss = held_out.mean(losses)
    loss_before = held_out.mean(held_out.losses(before))
    addition = Addition(
        columns=new_header.names,
        accepted=force or (interval[0] > 0 and loss < loss_before),
        gain=held_out.mean(control_losses - losses),
        interval=interval,
        loss_before=loss_before,
        loss=loss,
        control_loss=held_out.mean(control_losses),
        n_rows=len(examples.y),
    )
    if not addition.accepted:
        return replace(model, history=(*model.history, Step("add", None, addition)))
    history = (*model.history, Step("add", version, addition))
    return Model(packed.schema, model.target, blocks, history, method)

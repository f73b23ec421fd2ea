"""ialcore replace"""

from argparse import Namespace

import numpy as np
from sklearn.base import is_classifier

from ialcore._utils.messages import listed, unknown
from ialcore._utils.outputs import check_output
from ialcore.cli.matching import ModelAndFile
from ialcore.cli.output import show, show_json
from ialcore.estimators.base import Estimator
from ialcore.estimators.multinet import MultiNetwork
from ialcore.io.models.archive import read_file, write_file
from ialcore.io.tables.roles import Split
from ialcore.io.tables.table import by_name


def specialist_named(name: str, model: Estimator, path: str) -> str:
    if not isinstance(model, MultiNetwork):
        raise ValueError(f"{path} has no specialists, since it was not fitted with --model multi")
    if (found := by_name(name, list(model.specialists_))) is None:
        raise unknown("specialist", name, model.specialists_)
    return found


def checked_replacement(path: str, name: str, matched: ModelAndFile) -> Estimator:
    """The integrator could make no sense of a model that has learned something else."""
    new, notes = read_file(path)
    old = matched.estimator.specialists_[name]
    wanted = matched.notes.specialist_targets.get(name, matched.notes.targets)
    if notes.targets and wanted and notes.targets != wanted:
        raise ValueError(
            f"{path} predicts {listed(notes.targets)}, but the specialist {name!r} predicts "
            f"{listed(wanted)}"
        )
    if is_classifier(new) != is_classifier(old):
        raise ValueError(f"one of {path} and {name!r} predicts classes, and the other numbers")
    own, theirs = new.model_.header, old.model_.header
    if own.named and theirs.named and own.names != theirs.names:
        raise ValueError(
            f"{path} reads {listed(own.names)}, but the specialist {name!r} reads "
            f"{listed(theirs.names)}"
        )
    return new


def run(args: Namespace) -> None:
    inputs = [args.model, args.data, args.join, args.replacement]
    check_output(args.output, inputs, args.overwrite, "model")
    matched = ModelAndFile(args)
    model, notes = matched.estimator, matched.notes
    name = specialist_named(args.specialist, model, args.model)
    names = matched.model_columns()
    table = matched.raw.read()
    y, kept = None, np.ones(len(table), bool)
    if not model.model_.by_rules:
        table, y, kept = matched.labelled_rows(table)
    X = matched.features(table, names)
    matched.say_contents(names, len(X))
    split_by = matched.find([args.split_by])[0] if args.split_by else notes.split_by
    rows, further = Split.of(matched.raw, table, kept, split_by).training(X, None)

    targets = {}
    for specialist in model.model_.specialists:
        is_needed = not model.model_.by_rules or (specialist.name == name and not args.replacement)
        if specialist.own_target and is_needed:
            columns = notes.specialist_targets.get(specialist.name)
            if not columns:
                raise ValueError(
                    f"{args.model} does not record the target of {specialist.name!r}, so replace "
                    "the specialist in Python, or fit the model again"
                )
            own, has_target = matched.target_of(table, columns, specialist.estimator)
            if not has_target.all():
                raise ValueError(f"the specialist's target {columns[0]!r} is missing in some rows")
            targets[specialist.name] = own[rows]
    lessons = matched.reader.frame(X[rows]), None if y is None else y[rows]
    model.set_params(n_jobs=args.jobs)
    if args.replacement:
        replacement = checked_replacement(args.replacement, name, matched)
        model.replace_specialist(name, replacement, *lessons, targets=targets or None, **further)
    else:
        model.retrain_specialist(name, *lessons, targets=targets or None, **further)
    write_file(args.output, model, notes)
    if args.json:
        show_json({"model": args.output, "specialist": name, "rows": len(X[rows])})
    else:
        done = (
            f"Replaced {name!r} by {args.replacement}"
            if args.replacement
            else f"Retrained {name!r}"
        )
        show(f"{done}, and trained the integrator anew", f"Wrote {args.output}")

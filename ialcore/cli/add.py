"""ialcore add"""

from argparse import Namespace

import numpy as np
import pandas as pd
from msgspec.structs import replace

from ialcore._utils.messages import listed
from ialcore.cli.matching import ModelAndFile
from ialcore.cli.options import feature_groups
from ialcore.cli.output import check_output, say_columns, show, show_json
from ialcore.cli.progress import showing_progress
from ialcore.io.models.archive import write_file
from ialcore.io.tables.roles import Roles, Split, read_features


def run(args: Namespace) -> None:
    check_output(args.output, [args.model, args.data, args.join], args.overwrite, "model")
    matched = ModelAndFile(args, may_be_wider=True)
    model = matched.estimator
    notes = matched.notes
    raw = matched.raw
    if not hasattr(model, "add_features"):
        raise ValueError(
            f"only an IAL model can take new columns, and {args.model} is a {type(model).__name__}"
        )
    old = matched.model_columns(all_needed=True)
    table, y, kept = matched.labelled_rows(raw.read())
    split_by = matched.find([args.split_by])[0] if args.split_by else notes.split_by
    not_features = matched.find([*args.drop, args.key] if args.key else args.drop)
    taken = {*old, *matched.targets, split_by, *not_features}
    offered = matched.find(args.columns) or [
        name for name in raw.names if name not in notes.columns
    ]
    roles = Roles(keep=matched.find(args.keep), text=matched.find(args.text))
    new = read_features(
        table, [name for name in offered if name not in taken], matched.reader, roles
    )
    matched.say_contents(old, len(table))
    if not new.values:
        aside = f"; set aside: {listed(new.set_aside)}" * bool(new.set_aside)
        raise ValueError(f"{raw.name} has no new columns to add{aside}")
    say_columns(new, "new")

    X = matched.features(table, old)
    X = pd.concat([X, pd.DataFrame(new.values, copy=False)], axis=1)
    y = y if y.dtype != object or model.classes_.dtype == object else np.array(y.tolist())
    rows, options = Split.of(raw, table, kept, split_by).training(X, y)
    groups = feature_groups(args, raw.names, list(new.values))
    model.set_params(n_jobs=args.jobs)
    frame = matched.reader.frame(X[rows])
    with showing_progress(model, X.size):
        model.add_features(frame, y[rows], feature_groups=groups, force=args.force, **options)
    addition = model.additions_[-1]
    if addition.accepted:
        columns = raw.names
        if not set(notes.columns) <= set(columns):
            columns = list(dict.fromkeys([*notes.columns, *new.values]))
        if raw.has_header:  # a column that was not offered can still be offered later
            met = {*notes.columns, *X, *new.set_aside}
            columns = [name for name in columns if name in met]
        missing = tuple(dict.fromkeys(matched.dialect.missing))
        notes = replace(notes, columns=tuple(columns), missing=missing)
    write_file(args.output, model, notes)

    if args.json:
        show_json({"model": args.output, **addition._asdict()})
        return
    verdict = "Accepted" if addition.accepted else "Rejected"
    verdict = "Kept, without a test" if args.force else verdict
    show(f"{verdict}: {listed(addition.columns)}, on {addition.n_rows:,} rows")
    show(f"Validation loss: {addition.loss_before:.4g} before, {addition.loss:.4g} with them")
    if not args.force:
        low, high = addition.interval
        show(f"Gain over a shuffled control: {addition.gain:.3g} (from {low:.3g} to {high:.3g})")
    remark = "" if addition.accepted else ", which predicts as before; --force keeps the columns"
    show(f"Wrote {args.output}{remark}")

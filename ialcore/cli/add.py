"""ialcore add"""

from argparse import Namespace
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from ialcore.cli.matching import Matched, dates_in
from ialcore.cli.options import feature_groups
from ialcore.cli.output import check_output, say_columns, show, show_json
from ialcore.data.readers.roles import Roles, Split, read_features
from ialcore.messages import listed
from ialcore.storage import write_file


def run(args: Namespace) -> None:
    check_output(args.output, [args.model, args.data, args.join], args.overwrite, "model")
    matched = Matched(args, may_be_wider=True)
    model, notes, raw = matched.estimator, matched.notes, matched.raw
    if not hasattr(model, "add_features"):
        raise ValueError(
            f"only an IAL model can take new columns, and {args.model} is a {type(model).__name__}"
        )
    old = matched.model_columns(all_needed=True)
    table, y, kept = matched.labelled_rows(raw.read())
    split_by = matched.find([args.split_by])[0] if args.split_by else notes.split_by
    taken = {
        *old,
        *matched.targets,
        split_by,
        *matched.find([*args.drop, *[args.key] * bool(args.key)]),
    }
    offered = matched.find(args.columns) or [
        name for name in raw.names if name not in notes.columns
    ]
    roles = Roles(keep=matched.find(args.keep), text=matched.find(args.text))
    new = read_features(
        table, [name for name in offered if name not in taken], matched.reader, roles
    )
    matched.say_understood(old, len(table))
    if not new.values:
        aside = f"; set aside: {listed(new.set_aside)}" * bool(new.set_aside)
        raise ValueError(f"{raw.name} has no new columns to add{aside}")
    say_columns(new, "new")

    X = pd.concat([matched.features(table, old), pd.DataFrame(new.values, copy=False)], axis=1)
    y = y if y.dtype != object or model.classes_.dtype == object else np.array(y.tolist())
    rows, options = Split.of(raw, table, kept, split_by).training(X, y)
    groups = feature_groups(args, raw.names, list(new.values))
    model.set_params(n_jobs=args.jobs)
    model.add_features(X[rows], y[rows], feature_groups=groups, force=args.force, **options)
    addition = model.additions_[-1]
    if addition.accepted:
        columns = (
            raw.names if set(notes.columns) <= set(raw.names) else [*notes.columns, *new.values]
        )
        notes = replace(
            notes,
            columns=[
                name
                for name in columns
                if name in notes.columns or name in X or name in new.set_aside or not raw.has_header
            ],
            missing=list(dict.fromkeys(matched.dialect.missing)),
            dates=None if notes.dates is None else dates_in(X),
            date_orders=matched.reader.date_orders,
        )
    write_file(args.output, model, asdict(notes))

    if args.json:
        show_json({"model": args.output, **addition._asdict()})
        return
    verdict = (
        "Kept, without a test" if args.force else "Accepted" if addition.accepted else "Rejected"
    )
    show(f"{verdict}: {listed(addition.columns)}, on {addition.n_rows:,} rows")
    show(f"Validation loss: {addition.loss_before:.4g} before, {addition.loss:.4g} with them")
    if not args.force:
        show(
            "Gain over a shuffled control: {:.3g} (from {:.3g} to {:.3g})".format(
                addition.gain, *addition.interval
            )
        )
    show(
        f"Wrote {args.output}"
        + ", which predicts as before; --force keeps the columns" * (not addition.accepted)
    )

"""ialcore add"""

from argparse import Namespace

import pandas as pd
from msgspec.structs import replace

from ialcore._utils.messages import listed
from ialcore.cli.options import feature_groups
from ialcore.cli.output import aligned, say_columns
from ialcore.cli.steps import StepOnFile, gain_text, losses_line
from ialcore.data.kinds import EMPTY
from ialcore.io.tables.roles import Features, Roles, read_features
from ialcore.model.records import Verdict

MOST_GROUPS_SHOWN = 20


def new_columns(step: StepOnFile, args: Namespace) -> Features:
    """Those that were named, or else all that the model has not met or that were empty."""
    matched = step.matched
    empty = [name for name, kind in matched.kinds.items() if kind.set_aside == EMPTY]
    met = {*step.notes.columns, *step.model.model_.named_by("drop")} - {*empty, *step.notes.empty}
    offered = matched.find(args.columns) or [name for name in matched.raw.names if name not in met]
    others = matched.find([*args.drop, args.key] if args.key else args.drop)
    taken = {*(matched.kinds.keys() - empty), *matched.targets, step.split_by, *others}
    roles = Roles(keep=matched.find(args.keep), text=matched.find(args.text))
    return read_features(step.table, [n for n in offered if n not in taken], matched.reader, roles)


def report(verdict: Verdict, is_forced: bool) -> list[str]:
    accepted = [each.group for each in verdict.groups if each.accepted]
    rejected = [each.group for each in verdict.groups if not each.accepted]
    word = "Kept, without a test" if is_forced else "Accepted" if accepted else "Rejected"
    lines = [f"{word}: {listed(accepted or rejected)}, on {verdict.n_rows:,} rows"]
    if accepted and rejected:
        lines.append(f"Rejected: {listed(rejected)}")
    lines.append(losses_line(verdict, "with them"))
    if not is_forced:
        lines.append(f"Gain over shuffled values: {gain_text(verdict.gain, verdict.interval)}")
    if not is_forced and 1 < len(verdict.groups) <= MOST_GROUPS_SHOWN:
        rows = [
            (name, "accepted" if is_accepted else "rejected", gain_text(gain, interval))
            for name, is_accepted, gain, interval in verdict.groups
        ]
        table = pd.DataFrame(rows, columns=["group", "verdict", "gain"])
        lines += ["", aligned(table, ["verdict", "gain"]), ""]
    return lines


def run(args: Namespace) -> None:
    step = StepOnFile(args, "take new columns", may_be_wider=True)
    matched, raw, model = step.matched, step.matched.raw, step.model
    old = matched.model_columns(all_needed=True)
    new = new_columns(step, args)
    matched.say_contents(old, len(step.table))
    if not new.values:
        aside = f"; set aside: {listed(new.set_aside)}" * bool(new.set_aside)
        raise ValueError(
            f"{raw.name} has no new columns to add{aside}; to offer one that the fit left out, "
            "name it with --columns"
        )
    say_columns(new, "new")

    X = pd.DataFrame({**matched.features(step.table, old), **new.values}, copy=False)
    groups = feature_groups(args, raw.names, list(new.values)) or {}
    grouped = set().union(*groups.values())
    again = model.model_.named_by("drop") - grouped
    groups |= {name: [name] for name in new.values if name in again}
    verdict = step.take(model.add_features, X, feature_groups=groups or None, force=args.force)
    if verdict.accepted:
        known = model.model_.header.names
        columns = raw.names
        if not set(step.notes.columns) <= set(columns):
            columns = list(dict.fromkeys([*step.notes.columns, *known]))
        if raw.has_header:  # a column that was not offered, or was rejected, can be offered later
            met = {*step.notes.columns, *known, *new.set_aside}
            columns = [name for name in columns if name in met]
        missing = tuple(dict.fromkeys(matched.dialect.missing))
        empty = tuple(n for n in dict.fromkeys(step.notes.empty + new.empty) if n not in known)
        step.notes = replace(step.notes, columns=tuple(columns), missing=missing, empty=empty)
    step.finish(verdict, report(verdict, args.force), "--force keeps the columns")

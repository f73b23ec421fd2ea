"""ialcore update"""

from argparse import Namespace
from math import isnan

from ialcore._utils.messages import listed
from ialcore.cli.steps import StepOnFile, gain_text, losses_line


def run(args: Namespace) -> None:
    step = StepOnFile(args, "update", any_class=True)
    matched, model = step.matched, step.model
    names = matched.model_columns(all_needed=True)
    X = matched.features(step.table, names)
    matched.say_contents(names, len(X))
    known = set(getattr(model, "classes_", ()))
    verdict = step.take(model.update, X, force=args.force)
    classes = [
        label.item() if hasattr(label, "item") else label
        for label in getattr(model, "classes_", ())
        if label not in known
    ]

    word = ("Kept" if args.force else "Accepted") if verdict.accepted else "Rejected"
    lines = [f"{word}: an update with {verdict.n_rows:,} rows"]
    if classes:
        lines.append(f"New classes: {listed(classes)}")
    if verdict.accepted and verdict.columns:
        lines.append(f"New levels or gaps in: {listed(verdict.columns)}")
    is_tested = not isnan(verdict.gain)
    if is_tested:
        lines.append(losses_line(verdict, "after"))
        lines.append(f"Gain on the latest rows: {gain_text(verdict.gain, verdict.interval)}")
    hint = "--force keeps the update" if is_tested else "offer the rows again with others"
    step.finish(verdict, lines, hint, new_classes=classes)

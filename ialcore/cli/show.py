"""ialcore show"""

from argparse import Namespace

import pandas as pd

from ialcore._utils.messages import listed
from ialcore._utils.outputs import check_output
from ialcore.cli.output import aligned, figure, say, score_lines, show, show_json
from ialcore.estimators.ial import IAL
from ialcore.io.models.archive import read_file


def schema_lines(schema: pd.DataFrame) -> str:
    rows = []
    for name, kind, levels, limits, marks, set_aside in schema.itertuples():
        remarks = [set_aside] if set_aside else []
        remarks += [f"{len(levels):,} levels: {listed(levels, 4)}"] if levels else []
        remarks += [f"no data outside {limits[0]:g} to {limits[1]:g}"] if limits else []
        remarks += [f"missing: {listed(marks)}"] if marks else []
        rows.append((name, kind, "; ".join(remarks)))
    return aligned(pd.DataFrame(rows, columns=["column", "kind", ""]), ["kind", ""])


def history_lines(history: pd.DataFrame) -> str:
    rows = []
    for step in history.itertuples():
        kept = [name for name in step.columns if name not in step.rejected]
        remarks = [f"{len(kept):,} columns" if step.action == "fit" else listed(kept, 4)]
        remarks.append(f"rejected: {listed(step.rejected, 4)}" if step.rejected else "")
        verdict = "kept" if step.accepted else "rejected"
        figures = f"{step.n_rows:,}", figure(step.loss_before), figure(step.loss)
        rows.append((step.Index, step.action, verdict, *figures, "; ".join(filter(None, remarks))))
    titles = ["step", "action", "verdict", "rows", "loss before", "after", "columns"]
    return aligned(pd.DataFrame(rows, columns=titles), ["action", "verdict", "columns"])


def run(args: Namespace) -> None:
    model, notes = read_file(args.model)
    kind = type(model).__name__
    history = model.history_ if isinstance(model, IAL) else None
    if args.plot:
        if not isinstance(model, IAL):
            raise ValueError(f"only an IAL model has a history, and {args.model} is a {kind}")
        from ialcore.plotting.canvas import new_figure, save_figure
        from ialcore.plotting.history import size_for

        check_output(args.plot, [args.model], args.overwrite, "picture")
        axes = new_figure(*size_for(model.model_)).subplots()
        save_figure(model.plot_history(axes), args.plot)
        say(f"Wrote {args.plot}")
    classes = model.classes_.tolist() if hasattr(model, "classes_") else None
    if args.json:
        facts = {"estimator": kind, "target": notes.targets, "classes": classes, "time": notes.time}
        steps = None if history is None else history.reset_index()
        show_json({**facts, "schema": model.schema_.reset_index(), "history": steps})
        return
    target = f" of {listed(notes.targets, 3)}" if notes.targets else ""
    show(f"{kind}{target}" + (f", with the classes {listed(classes)}" if classes else ""))
    if notes.time:
        show(f"Rows are ordered in time by {notes.time!r}")
    show(*score_lines(model, notes.targets))
    if specialists := getattr(model, "specialists_", None):
        show(f"Its specialists are {listed(specialists)}")
    show("", schema_lines(model.schema_))
    if history is not None:
        show("", history_lines(history))

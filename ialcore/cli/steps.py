"""What add, update and drop share: a model, a file's labelled rows, and the report on a step."""

from argparse import Namespace
from collections.abc import Callable
from math import isnan

import pandas as pd
from msgspec.structs import replace

from ialcore._utils.outputs import check_output
from ialcore.cli.matching import ModelAndFile
from ialcore.cli.options import times_in
from ialcore.cli.output import score_lines, show, show_json
from ialcore.cli.progress import showing_progress
from ialcore.estimators.ial import IAL
from ialcore.io.models.archive import write_file
from ialcore.io.tables.roles import Split
from ialcore.model.records import Verdict


class StepOnFile:
    def __init__(
        self, args: Namespace, doing: str, may_be_wider: bool = False, any_class: bool = False
    ) -> None:
        check_output(args.output, [args.model, args.data, args.join], args.overwrite, "model")
        self.args = args
        self.matched = matched = ModelAndFile(args, may_be_wider)
        if not isinstance(matched.estimator, IAL):
            kind = type(matched.estimator).__name__
            raise ValueError(f"only an IAL model can {doing}, and {args.model} is a {kind}")
        self.model = matched.estimator.set_params(n_jobs=args.jobs)
        notes = matched.notes
        self.split_by = matched.find([args.split_by])[0] if args.split_by else notes.split_by
        self.time = matched.find([args.time])[0] if args.time else notes.time
        self.notes = replace(notes, time=self.time)
        self.is_forecast = False  # whether the validation figures are those of later rows
        self.table, self.y, self.kept = matched.labelled_rows(matched.raw.read(), any_class)

    def take(self, step: Callable[..., object], X: pd.DataFrame, **options: object) -> Verdict:
        """Call one of the model's methods with the training rows."""
        matched, y = self.matched, self.y
        rows, further = Split.of(matched.raw, self.table, self.kept, self.split_by).training(X, y)
        if self.time in self.table.column_names:
            further["time"] = times_in(self.table, matched.reader, str(self.time))[rows]
            self.is_forecast = "X_val" not in further
        with showing_progress(self.model, X.size):
            step(matched.reader.frame(X[rows]), y[rows], **further, **options)
        verdict: Verdict = self.model.model_.history[-1].verdict
        return verdict

    def finish(self, verdict: Verdict, lines: list[str], hint: str = "", **facts: object) -> None:
        """Write the model, and report the lines; `hint` says how to overrule a rejection."""
        args = self.args
        write_file(args.output, self.model, self.notes)
        if args.json:
            groups = verdict.verdicts.reset_index()
            facts["validation_loss"] = self.model.validation_loss_
            facts["validation_scores"] = getattr(self.model, "validation_scores_", None)
            show_json({"model": args.output, **verdict._asdict(), "groups": groups, **facts})
            return
        if self.is_forecast and verdict.accepted and self.model.validation_loss_ != verdict.loss:
            lines = [*lines, f"Validation loss on later rows: {self.model.validation_loss_:.4g}"]
        if verdict.accepted:
            where = " on later rows" * self.is_forecast
            lines = [*lines, *score_lines(self.model, self.matched.targets, where)]
        remark = "" if verdict.accepted else f", which predicts as before; {hint}"
        show(*lines, f"Wrote {args.output}{remark}")


def losses_line(verdict: Verdict, after: str) -> str:
    before = "" if isnan(verdict.loss_before) else f"{verdict.loss_before:.4g} before, "
    return f"Validation loss: {before}{verdict.loss:.4g} {after}"


def gain_text(gain: float, interval: tuple[float, float]) -> str:
    return f"{gain:.3g} (from {interval[0]:.3g} to {interval[1]:.3g})"

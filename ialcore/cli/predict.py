"""ialcore predict"""

import csv
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ialcore._utils.files import replacing, write_csv
from ialcore._utils.messages import printable
from ialcore._utils.outputs import check_output
from ialcore.cli.matching import ModelAndFile, quantiles_of
from ialcore.cli.output import say, show_json
from ialcore.data.targets import ClassTarget
from ialcore.estimators.base import Estimator

OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".gz", ".zip")


def explanation(model: Estimator, X: pd.DataFrame, targets: Sequence[str]) -> pd.DataFrame:
    """Of several classes, it explains each row's predicted one."""
    parts = model.explain(X)
    if parts.columns.nlevels == 1:
        return parts.add_prefix("part_")
    outputs, names = (parts.columns.unique(level) for level in (0, 1))
    if type(model.model_.target) is ClassTarget:
        by_class = parts.to_numpy().reshape(len(X), len(outputs), -1)
        own = by_class[np.arange(len(X)), by_class.sum(axis=2).argmax(axis=1)]
        return pd.DataFrame(own, columns=names).add_prefix("part_")
    titles = targets if len(targets) == len(outputs) else outputs
    return parts.set_axis([f"part_{title}_{name}" for title in titles for name in names], axis=1)


def is_earlier_output(matched: ModelAndFile, carried: Sequence[str], path: Path) -> bool:
    """CSV has no place for a mark, so it must have only columns that this command writes."""
    model = matched.estimator
    outputs = [*matched.notes.targets, *quantiles_of(model)]
    classes = getattr(model, "classes_", ())
    columns = [*matched.notes.columns, *matched.kinds, "(base)"]
    answer = re.compile(rf"prediction(_{any_of(outputs)}|_\d+)?")
    further = re.compile(
        rf"{any_of(carried)}|probability_{any_of(classes)}|part_(.+_)?{any_of(columns)}"
        rf"|{any_of(getattr(model, 'specialists_', ()))}( probability| \d+)?"
    )
    with path.open(encoding="utf-8", errors="replace") as file:
        header = next(csv.reader([file.readline(2**24)]))
    others = [name.removeprefix("'") for name in header if not answer.fullmatch(name)]
    return len(others) < len(header) and all(map(further.fullmatch, others))


def any_of(names: Iterable[object]) -> str:
    """As a pattern, which matches nothing if there are none."""
    return f"(?:{'|'.join(re.escape(printable(str(name))) for name in names) or '(?!)'})"


def answers(
    model: Estimator, X: pd.DataFrame, args: Namespace, targets: Sequence[str]
) -> list[pd.DataFrame]:
    predicted = pd.DataFrame(model.predict(X))
    names = targets if len(targets) == predicted.shape[1] else range(1, predicted.shape[1] + 1)
    names = [f"prediction_{name}" for name in quantiles_of(model) or names]
    predicted.columns = names if len(names) > 1 else ["prediction"]
    parts = [predicted]
    if args.probabilities:
        names = [f"probability_{label}" for label in model.classes_]
        parts.append(pd.DataFrame(model.predict_proba(X).round(6), columns=names))
    if args.explain:
        parts.append(explanation(model, X, targets).astype(np.float32))
    if args.specialists:
        report = model.report(X)
        parts.append(report.iloc[:, : -predicted.shape[1] - hasattr(model, "classes_")])
    return parts


def run(args: Namespace) -> None:
    if Path(args.output or "").suffix.lower() in OTHER_FORMATS:
        raise ValueError(f"predict writes CSV, so {args.output} should end in .csv")
    matched = ModelAndFile(args)
    model = matched.estimator
    carried = matched.find(args.id)
    inputs = [args.model, args.data, args.join]
    is_own = partial(is_earlier_output, matched, carried)
    check_output(args.output, inputs, args.overwrite, "prediction", is_own)
    names = matched.model_columns()
    if args.probabilities and not hasattr(model, "predict_proba"):
        raise ValueError("--probabilities is for classification, and this model predicts numbers")
    if args.explain and not hasattr(model, "explain"):
        raise ValueError("--explain is for an IAL model")
    if args.specialists and not hasattr(model, "specialists_"):
        raise ValueError("--specialists is for a model fitted with --model multi")

    # The file is read in pieces; the answers wait, so that a late error leaves no half result.
    pieces = []
    for table in matched.raw.batches():
        ids = [table[name].cast(pa.string()).to_pandas().rename(name) for name in carried]
        X = matched.features(table, names)
        pieces.append(pd.concat(ids + answers(model, X, args, matched.notes.targets), axis=1))
        matched.reader.move_to(matched.reader.file.rows[len(table) :])
    result = pd.concat(pieces, ignore_index=True)
    del pieces
    matched.say_contents(names, len(result))
    if args.output:
        with replacing(args.output) as file:
            write_csv(result, file)
        say(f"Wrote {args.output}")
    if args.json:
        show_json({"output": args.output, "rows": len(result)} if args.output else result)
    elif not args.output:
        sys.stdout.flush()
        write_csv(result, sys.stdout.buffer)

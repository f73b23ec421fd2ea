"""ialcore predict"""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ialcore._utils.files import replacing, write_csv
from ialcore.cli.matching import ModelAndFile, quantiles_of
from ialcore.cli.output import check_output, say, show_json
from ialcore.estimators.base import Estimator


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
    if args.specialists:
        report = model.report(X)
        parts.append(report.iloc[:, : -predicted.shape[1] - hasattr(model, "classes_")])
    return parts


def run(args: Namespace) -> None:
    if Path(args.output or "").suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".json"):
        raise ValueError(f"predict writes CSV, so {args.output} should end in .csv")
    check_output(args.output, [args.model, args.data, args.join], args.overwrite, "prediction")
    matched = ModelAndFile(args)
    model = matched.estimator
    names = matched.model_columns()
    carried = matched.find(args.id)
    if args.probabilities and not hasattr(model, "predict_proba"):
        raise ValueError("--probabilities is for classification, and this model predicts numbers")
    if args.specialists and not hasattr(model, "specialists_"):
        raise ValueError("--specialists is for a model fitted with --model multi")

    # The file is read in pieces; the answers wait, so that a late error leaves no half result.
    pieces = []
    for part in matched.raw.batches():
        if len(table := part.rename_columns(matched.raw.names)):
            ids = [table[name].cast(pa.string()).to_pandas().rename(name) for name in carried]
            X = matched.features(table, names)
            answered = answers(model, X, args, matched.notes.targets)
            pieces.append(pd.concat(ids + answered, axis=1))
            matched.reader.move_to(matched.reader.file.rows[len(table) :])
    if not pieces:
        raise ValueError(f"{matched.raw.name} has no rows of data")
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

"""ialcore evaluate"""

from argparse import Namespace
from os.path import realpath

import numpy as np
import pandas as pd

from ialcore._utils.messages import listed
from ialcore._utils.outputs import check_output
from ialcore.cli.matching import ModelAndFile, quantiles_of
from ialcore.cli.output import MEASURES, figure, say, show, show_json
from ialcore.cli.scores import Scores, classification_scores, quantile_scores, regression_scores
from ialcore.data.tasks import positions_in
from ialcore.io.tables.roles import Split

WORDS = {
    "error": "error (% wrong)",
    "balanced_error": "balanced error (%)",
    "log_loss": "log loss",
    "roc_area": "ROC area",
    "pr_area": "PR area",
    "poisson_deviance": "Poisson deviance",
    "rows_below": "rows at or below (%)",
    **MEASURES,
}
MOST_CLASSES_SHOWN = 30


def beside_baseline(scores: Scores, title: str = "") -> pd.DataFrame:
    table = pd.DataFrame({"model": scores["model"], "constant baseline": scores["baseline"]})
    return table.map(figure).rename(index=WORDS).rename_axis(title or " ").reset_index()


def plot_errors(errors: pd.DataFrame, path: str) -> None:
    from ialcore.plotting.errors import plot_output_errors

    plot_output_errors(errors, path)
    say(f"Wrote {path}")


def run(args: Namespace) -> None:
    for path in filter(None, [args.plot, args.plot_errors]):
        from ialcore.plotting.canvas import figure_format
        from ialcore.plotting.errors import plot_confusion

        figure_format(path)
        check_output(path, [args.model, args.data, args.join], args.overwrite, "picture")
    if args.plot and args.plot_errors and realpath(args.plot) == realpath(args.plot_errors):
        raise ValueError("--plot and --plot-errors need a file each")
    matched = ModelAndFile(args)
    model = matched.estimator
    names = matched.model_columns()
    classify = hasattr(model, "classes_")
    if args.plot and not classify:
        raise ValueError(
            "--plot draws a confusion matrix, but this model predicts numbers; use --plot-errors"
        )
    table, y, kept = matched.labelled_rows(matched.raw.read())
    X = matched.features(table, names)
    parts = Split.of(matched.raw, table, kept, matched.notes.split_by).parts
    matched.say_contents(names, len(X))
    say(f"  target: {listed(matched.targets, 3)}; {'classification' if classify else 'regression'}")
    if parts is not None and (parts == 2).any():
        X = X[parts == 2]
        y = y[parts == 2]
        say(f"  measured on its {len(y):,} test rows")

    if not classify:
        true = y.reshape(len(y), -1)
        predicted = model.predict(X).reshape(len(y), -1)
        if quantiles := quantiles_of(model):
            targets = {
                f"quantile {level}": quantile_scores(true[:, 0], answers, level)
                for level, answers in zip(quantiles, predicted.T, strict=True)
            }
        else:
            are_counts = getattr(model, "loss", None) == "poisson"
            columns = zip(matched.targets, true.T, predicted.T, strict=True)
            targets = {
                name: regression_scores(own, answers, are_counts) for name, own, answers in columns
            }
        if args.plot_errors:
            plot_errors(pd.DataFrame(predicted - true, columns=list(targets)), args.plot_errors)
        if args.json:
            show_json({"task": "regression", "rows": len(y), "targets": targets})
        else:
            show(*(beside_baseline(scores, name) for name, scores in targets.items()))
        return
    order = np.arange(len(model.classes_))
    if hasattr(model, "labels"):  # none of these comes last
        y = model.labels(y)
        order = np.argsort(model.classes_ == model.other, kind="stable")
    chances = model.predict_proba(X)[:, order]
    classes = model.classes_[order]
    scores, by_class, matrix = classification_scores(y, chances, classes)
    if args.plot_errors and hasattr(model, "output_errors"):
        plot_errors(model.output_errors(X, y), args.plot_errors)
    elif args.plot_errors:
        is_true = positions_in(classes, y)[:, None] == np.arange(len(classes))
        plot_errors(pd.DataFrame(chances - is_true, columns=classes), args.plot_errors)
    if args.plot:
        plot_confusion(matrix, args.plot)
        say(f"Wrote {args.plot}")
    if args.json:
        tables = {"classes": by_class, "confusion": matrix.to_numpy()}
        show_json({"task": "classification", "rows": len(y), **scores, **tables})
        return
    show(beside_baseline(scores), "", by_class.map(figure).rename(columns=WORDS))
    if len(matrix) <= MOST_CLASSES_SHOWN:
        show("", matrix.rename_axis("true \\ predicted").reset_index())

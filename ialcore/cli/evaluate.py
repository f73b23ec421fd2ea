"""ialcore evaluate"""

from argparse import Namespace

import numpy as np
import pandas as pd

from ialcore._utils.messages import listed
from ialcore._utils.outputs import check_output
from ialcore.cli.matching import ModelAndFile, quantiles_of
from ialcore.cli.output import say, show, show_json
from ialcore.cli.scores import Scores, classification_scores, quantile_scores, regression_scores
from ialcore.io.tables.roles import Split

WORDS = {
    "error": "error (% wrong)",
    "balanced_error": "balanced error (%)",
    "log_loss": "log loss",
    "roc_area": "ROC area",
    "pr_area": "PR area",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "poisson_deviance": "Poisson deviance",
    "pinball_loss": "pinball loss",
    "rows_below": "rows at or below (%)",
}
MOST_CLASSES_SHOWN = 30


def figure(value: object) -> object:
    if not isinstance(value, float):
        return value
    return "" if np.isnan(value) else f"{value + 0:.4g}"


def beside_baseline(scores: Scores, title: str = "") -> pd.DataFrame:
    table = pd.DataFrame({"model": scores["model"], "constant baseline": scores["baseline"]})
    return table.map(figure).rename(index=WORDS).rename_axis(title or " ").reset_index()


def run(args: Namespace) -> None:
    check_output(args.plot, [args.model, args.data, args.join])
    if args.plot:
        from ialcore.plotting.canvas import figure_format
        from ialcore.plotting.errors import plot_confusion

        figure_format(args.plot)
    matched = ModelAndFile(args)
    model = matched.estimator
    names = matched.model_columns()
    classify = hasattr(model, "classes_")
    if args.plot and not classify:
        raise ValueError("--plot draws a confusion matrix, and this model predicts numbers")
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

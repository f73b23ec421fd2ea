"""ialcore fit"""

from argparse import Namespace
from dataclasses import replace
from time import perf_counter
from typing import Any, cast

import numpy as np
import pandas as pd

from ialcore._utils.messages import unknown
from ialcore._utils.outputs import check_output
from ialcore.cli import options
from ialcore.cli.options import commas, feature_groups
from ialcore.cli.output import say_contents, score_lines, show, show_json
from ialcore.cli.progress import showing_progress
from ialcore.data.spelling import level_key, spelled
from ialcore.data.tasks import is_classification
from ialcore.estimators.base import Estimator
from ialcore.estimators.ial import IALClassifier, IALRegressor
from ialcore.estimators.inclusive import InclusiveClassifier
from ialcore.estimators.multinet import MultiNetworkClassifier, MultiNetworkRegressor
from ialcore.estimators.network import NetworkClassifier, NetworkRegressor
from ialcore.io.models.archive import write_file
from ialcore.io.models.format import Notes
from ialcore.io.tables.columns import ColumnReader
from ialcore.io.tables.formats import open_table
from ialcore.io.tables.roles import Contents, interpret, target_values
from ialcore.io.tables.table import Dialect, Expected, by_name, find_columns
from ialcore.ordering.ranking import METHODS, REVERSED

IAL_OPTIONS = ("variant", "recipe", "effort", "order", "balanced")
PLAIN_OPTIONS = ("hidden", "solver")
OPTIONS = {
    "ial": (*IAL_OPTIONS, "group", "loss", "quantiles", "time"),
    "plain": PLAIN_OPTIONS,
    "multi": ("group", "rules", "specialist_target", *PLAIN_OPTIONS),
    "inclusive": ("classes", "other", "threshold", "group", *IAL_OPTIONS, *PLAIN_OPTIONS),
}


def given(args: Namespace, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if getattr(args, name) not in (None, [], False)]


def loss_settings(args: Namespace) -> dict[str, object]:
    if args.task == "classification":
        raise ValueError("--loss and --quantiles are for regression")
    if not args.quantiles:
        return {"loss": args.loss}
    if args.loss not in (None, "quantile"):
        raise ValueError(f"--quantiles is not for --loss {args.loss}")
    try:
        return {"loss": "quantile", "quantiles": tuple(map(float, commas(args.quantiles)))}
    except ValueError:
        raise ValueError(
            f"--quantiles takes numbers, as in 0.1,0.9; got {args.quantiles!r}"
        ) from None


def ial(args: Namespace, found: Contents, classify: bool) -> Estimator:
    groups = feature_groups(args, found.raw.names, list(found.features.values))
    order = args.order or "auto"
    if order.removesuffix(REVERSED) not in (*METHODS, "auto"):
        if "," not in order and "-" not in order:
            raise unknown("ordering", order, METHODS)
        order = options.own_order(order, found, groups)
    if args.balanced and not classify:
        raise ValueError("--balanced is for classification")
    kind = IALClassifier if classify else IALRegressor
    model = kind(args.variant or "ilia5", args.recipe or "modern", order, groups)
    model.set_params(effort=args.effort or "normal", n_jobs=args.jobs, random_state=args.seed)
    if args.loss or args.quantiles:
        model.set_params(**loss_settings(args))
    return model.set_params(class_weight="balanced") if args.balanced else model


def plain(args: Namespace, classify: bool) -> Estimator:
    sizes = commas(args.hidden or "16")
    if not all(size.isdecimal() for size in sizes):
        raise ValueError(f"--hidden takes numbers of units, as in 32,16; got {args.hidden!r}")
    network = NetworkClassifier if classify else NetworkRegressor
    return network(
        tuple(int(n) for n in sizes if int(n)), args.solver or "rprop", random_state=args.seed
    )


def inclusive(args: Namespace, found: Contents, other: str) -> Estimator:
    is_plain = bool(given(args, (*PLAIN_OPTIONS, "threshold")))
    if is_plain and (unused := given(args, (*IAL_OPTIONS, "group"))):
        raise ValueError(f"--{unused[0]} is not for a plain network")
    assert found.y is not None
    found.y = np.array(list(map(spelled, found.y.tolist())), dtype=object)
    labels = {level_key(label): label for label in pd.unique(found.y)}
    classes = []
    for name in commas(args.classes or ""):
        if level_key(name) not in labels:
            raise unknown("class", name, labels.values())
        classes.append(name if name in found.y else labels[level_key(name)])
    if not classes and other not in labels.values() and args.threshold is None:
        raise ValueError(f"no row is labelled {other!r}; name the real classes with --classes")
    inner = plain(args, True) if is_plain else ial(args, found, True)
    return InclusiveClassifier(inner, classes or None, other, args.threshold)


def read_rules(path: str, targets: dict[str, np.ndarray], task: str | None) -> pd.DataFrame:
    """Its cells are matched to the specialists' classes; the remaining column is the answer."""
    raw = open_table(path, Dialect(header=True), Expected(list(targets)))
    table = raw.read()
    reader = ColumnReader(Dialect(), raw)
    columns = {}
    for column in raw.names:
        cells = reader.cells(table, column)
        if (name := by_name(column, list(targets))) is None:
            columns[column] = np.asarray(
                reader.target(cells, task if task == "regression" else None)
            )
        else:
            known = list(map(spelled, pd.unique(targets[name])))
            columns[name] = np.asarray(reader.categories(cells, known))
    return pd.DataFrame(columns)


def multi(
    args: Namespace, found: Contents, own: dict[str, list[str]]
) -> tuple[Estimator, dict[str, np.ndarray]]:
    """The estimator, and the specialists' own targets."""
    groups = feature_groups(args, found.raw.names, list(found.features.values))
    if not groups:
        raise ValueError("--model multi needs --group NAME=COLUMNS for each specialist")
    grouped = set().union(*groups.values())
    for name in [name for name in found.features.values if name not in grouped]:
        del found.features.values[name]
        found.features.set_aside[name] = "in no group"
    targets = {}
    for name, columns in own.items():
        cells = [found.reader.cells(found.table, column) for column in columns]
        values = {each.name: found.reader.target(each, None) for each in cells}
        targets[name], known, _ = target_values(values, "classification" if args.rules else None)
        if not known.all():
            raise ValueError(f"the specialist's target {columns[0]!r} is missing in some rows")
        found.features.set_aside |= dict.fromkeys(columns, "a specialist's target")
    if args.rules and (lacking := [name for name in groups if name not in targets]):
        raise ValueError(f"--rules needs --specialist-target {lacking[0]}=COLUMN")
    rules = read_rules(args.rules, targets, found.task) if args.rules else None
    if rules is not None and found.task is None:
        answers = rules.drop(columns=list(targets), errors="ignore").to_numpy()
        found.task = (
            "classification" if answers.dtype == object or not (answers % 1).any() else "regression"
        )
    classify = found.task == "classification"
    specialists = {}
    if given(args, PLAIN_OPTIONS):
        kinds = {n: is_classification(targets[n]) if n in targets else classify for n in groups}
        specialists = {name: plain(args, kind) for name, kind in kinds.items()}
    kind = MultiNetworkClassifier if classify else MultiNetworkRegressor
    model = kind(
        groups, specialists or "ial", rules=rules, n_jobs=args.jobs, random_state=args.seed
    )
    return model, targets


def run(args: Namespace) -> None:
    every = tuple(name for names in OPTIONS.values() for name in names)
    for name in set(given(args, every)) - set(OPTIONS[args.model]):
        raise ValueError(f"--{name.replace('_', '-')} is not for --model {args.model}")
    check_output(args.output, [args.data, args.rules], args.overwrite, "model")
    dialect = options.dialect_of(args)
    roles = options.roles_of(args)
    other = args.other or "other"
    raw = open_table(args.data, dialect)
    own = options.named_columns(args.specialist_target, "--specialist-target", raw.names)
    own_targets = [column for columns in own.values() for column in columns]
    roles = replace(roles, drop=args.drop + own_targets)
    if args.model == "inclusive":
        roles = replace(roles, task="classification")
    elif args.loss or args.quantiles:
        roles = replace(roles, task=roles.task or "regression")
    found = interpret(
        raw, dialect, roles, not args.rules, other if args.model == "inclusive" else None
    )

    classify = found.task == "classification"
    targets = None
    if args.model == "multi":
        model, targets = multi(args, found, own)
    elif args.model == "inclusive":
        model = inclusive(args, found, other)
    else:
        model = ial(args, found, classify) if args.model == "ial" else plain(args, classify)
    say_contents(found)

    X = found.X
    start = perf_counter()
    rows, further = found.split.training(X, None if args.model == "multi" else found.y)
    if targets:
        further["targets"] = {name: values[rows] for name, values in targets.items()}
    time = find_columns([args.time], raw.names)[0] if args.time else None
    if time:  # by name if it is a feature, so that Python's later steps know it too
        times = options.times_in(found.table, found.reader, time)
        further["time"] = time if time in X and X[time].dtype != "category" else times[rows]
    with showing_progress(model, X.size):
        y = None if found.y is None else found.y[rows]
        model.fit(found.reader.frame(X[rows]), y, **further)
    seconds = perf_counter() - start
    write_file(args.output, model, notes_of(found, dialect, time, own))
    report(args, found, model, seconds)


def notes_of(found: Contents, told: Dialect, time: str | None, own: dict[str, list[str]]) -> Notes:
    """What later commands need in order to read a file as this one was read."""
    raw = found.raw
    decimal = told.decimal or (raw.decimal if raw.decimal != ";" else None)
    shown = [style.dates for style in found.reader.styles.values() if style.dates]
    return Notes(
        columns=tuple(raw.names),
        has_header=raw.has_header,
        targets=tuple(found.targets),
        split_by=found.split_by,
        missing=tuple(told.missing),
        time=time,
        empty=found.features.empty,
        specialist_targets={name: tuple(columns) for name, columns in own.items()},
        header=False if told.header is False else None,  # a header is known again by its names
        separator=raw.separator,
        decimal=cast(Any, decimal),
        dates=cast(Any, told.dates or (shown[0] if len(set(shown)) == 1 else None)),
        encoding=told.encoding,
        sheet=told.sheet,
    )


def report(args: Namespace, found: Contents, model: object, seconds: float) -> None:
    model = getattr(model, "estimator_", model)
    names = "validation_loss", "validation_error", "validation_scores"
    figures = {name: getattr(model, f"{name}_", None) for name in names}
    if args.json:
        facts = {"rows": len(found.table), "target": found.targets, "task": found.task}
        columns = {"features": list(found.features.values), "set_aside": found.features.set_aside}
        show_json({"model": args.output, **facts, **columns, **figures, "seconds": seconds})
        return
    error = figures["validation_error"]
    where = " on later rows" if args.time and found.split.parts is None else ""
    if found.task != "classification":
        show(*score_lines(model, found.targets, where))
        if args.recipe == "thesis" and not args.quantiles and args.loss != "quantile":
            show(f"Validation error{where}: E = {error:.3g}")
    elif error is not None:
        show(f"Validation error{where}: {error:.2f}% wrong")
    elif figures["validation_loss"] is not None:
        show(f"Validation loss{where}: {figures['validation_loss']:.4f}")
    show(f"Wrote {args.output}")

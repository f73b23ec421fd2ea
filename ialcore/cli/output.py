"""What the commands print."""

import json
import re
import sys
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from ialcore._utils.messages import listed, printable
from ialcore.data.cells import by_dtype
from ialcore.data.tasks import are_counts
from ialcore.io.tables.roles import Contents, Features

MEASURES = {"rmse": "RMSE", "mae": "MAE", "r2": "R²", "pinball_loss": "pinball loss"}
KIND_WORDS = {"number": "numeric", "category": "categorical", "moment": "date"}


def say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def show(*parts: str | pd.DataFrame) -> None:
    for part in parts:
        print(printable(part if isinstance(part, str) else aligned(part)))


def aligned(table: pd.DataFrame, left: Collection[str] = ()) -> str:
    """The first column and any named ones to the `left`, the others to the right."""
    columns: list[list[str]] = []
    for name, column in table.items():
        cells = [re.sub("[\t\n]", " ", str(cell)) for cell in (name, *column)]
        width = max(map(len, cells))
        is_left = not columns or name in left
        columns.append([cell.ljust(width) if is_left else cell.rjust(width) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def plain(value: object) -> object:
    """As JSON can hold it: NaN becomes null, and infinity text."""
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float) and not np.isfinite(value):
        return None if np.isnan(value) else str(value)
    return value


def show_json(result: object) -> None:
    print(json.dumps(plain(result), allow_nan=False))


def figure(value: object) -> object:
    """Four digits, but whole numbers in full, as an amount of money wants."""
    if not isinstance(value, float):
        return value
    if np.isnan(value):
        return ""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value + 0:.4g}"


def score_lines(model: object, targets: Sequence[str], where: str = "") -> list[str]:
    """A regression's validation figures, in the units of each target."""
    lines = []
    names = dict(enumerate(map(repr, targets)))
    table = getattr(model, "validation_scores_", pd.DataFrame()).dropna(how="all")
    for label, row in table.iterrows():
        subject = f"quantile {label}" if "pinball_loss" in row else names.get(label, "the target")
        figures = [f"{MEASURES[name]} {figure(value)}" for name, value in row.dropna().items()]
        lines.append(f"Validation of {subject}{where}: {', '.join(figures)}")
    return lines


def say_columns(columns: Features, title: str = "features") -> None:
    kinds: dict[str, list[str]] = {}
    for name, values in columns.values.items():
        holds = by_dtype(pd.Series(values[:1]))[0] if values.dtype != float else "number"
        kinds.setdefault(KIND_WORDS.get(holds, holds), []).append(name)
    shown = [f"{len(names)} {kind} ({listed(names, 4)})" for kind, names in kinds.items()]
    gaps = sum(int(pd.isna(values).sum()) for values in columns.values.values())
    missing = f"; {gaps:,} missing cells" if gaps else ""
    say(f"  {title}: {', '.join(shown)}{missing}")
    for reason in dict.fromkeys(columns.set_aside.values()):
        names = [name for name, why in columns.set_aside.items() if why == reason]
        say(f"  set aside, {reason}: {listed(names)}")


def say_contents(found: Contents) -> None:
    raw = found.raw
    header = "" if raw.has_header else ", no header"
    say(f"{raw.name}: {len(found.table):,} rows, {len(raw.names)} columns{header}")
    if found.y is not None:
        task = found.task or ""
        if task == "classification":
            counts = pd.Series(found.y).value_counts()
            shown = ", ".join(f"{label}: {n:,}" for label, n in counts.head().items())
            more = ", …" if len(counts) > 5 else ""
            task += f" into {len(counts)} classes ({shown}{more})"
        elif found.y.ndim == 1 and are_counts(found.y):
            task += " of counts (--task classification takes them as classes)"
        say(f"  target: {listed(found.targets, 3)}; {task}")
    say_columns(found.features)
    if found.split.parts is not None:
        sizes = np.bincount(found.split.parts, minlength=3)
        say("  split: {:,} training, {:,} validation and {:,} test rows".format(*sizes))
    elif found.split.groups is not None:
        count = len(pd.unique(found.split.groups))
        say(f"  split: rows stay together by {found.split_by!r} ({count:,} groups)")
    for remark in found.remarks:
        say(f"  {remark}")

"""load_dataset: a known name, or a path."""

from pathlib import Path
from typing import Any

import numpy as np

from ialcore._utils.files import FilePath
from ialcore._utils.messages import optional
from ialcore.data.dataset import Dataset
from ialcore.io.named import load_named
from ialcore.io.proben1 import parse_proben1
from ialcore.io.tables.roles import Roles, interpret
from ialcore.io.tables.table import ColumnChoice, Dialect


def load_dataset(
    source: FilePath,
    target: ColumnChoice | None = None,
    *,
    task: str | None = None,
    drop: ColumnChoice = (),
    keep: ColumnChoice = (),
    text: ColumnChoice = (),
    split_by: ColumnChoice | None = None,
    **dialect: Any,
) -> Dataset:
    """A data set by name, or from a file in any of the formats in docs/formats.md.

    Columns are given by name, or by position from 0. The `target` is the last column by default.
    Identifiers, free text and constants are set aside, unless in `keep`; `text` columns are
    categories even if they hold numbers. `split_by` marks each row as train, validation or test,
    or else holds row groups. `dialect` takes missing, header, separator, decimal, dates, encoding
    and sheet.
    """
    path = Path(source).expanduser()
    roles = Roles(target, task, drop, keep, text, split_by)
    is_chosen = [each is not None and np.size(each) > 0 for each in vars(roles).values()]
    if not dialect and not any(is_chosen):
        if not path.is_file() and not path.is_fifo() and source != "-":
            return load_named(source)
        if path.suffix == ".dt":
            return parse_proben1(path.read_text("utf-8-sig"), path.name)
    optional("ialcore.io.tables.formats")
    from ialcore.io.tables.formats import open_table

    options = Dialect(**dialect)
    return interpret(open_table(source, options), options, roles).dataset()

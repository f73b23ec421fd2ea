"""load_dataset: a known name, or a path."""

from pathlib import Path
from typing import Any

import numpy as np

from ialcore._utils.files import FilePath, can_be_read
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
    """Load a data set that is known by name, or read one from a file.

    A column is given by its name, or by its position from 0, and several go in a list. Text that is
    not a name is read as on the command line, where "3" and "5-9" count from 1.

    Parameters
    ----------
    source : str or Path
        A name, such as "iris", "wine" or the PROBEN1 set "cancer1". Or else the path of a file,
        which may be compressed, or "-" for standard input. The manual lists the
        :doc:`formats </formats>`. Reading a table and downloading a PROBEN1 set need the extra
        `cli`.
    target : column or list of columns, optional
        What is to be predicted. By default it is what the file declares, or else the last column.
    task : str, optional
        Either "classification" or "regression". By default it is guessed from the target.
    drop : column or list of columns
        Columns to leave out.
    keep : column or list of columns
        Columns to keep although they look like identifiers, free text or constants, which are
        otherwise set aside.
    text : column or list of columns
        Columns that are categories even if they hold numbers.
    split_by : column, optional
        A column that marks each row as train, validation or test. If it holds anything else, its
        values are the `groups` of the rows.
    **dialect
        How to read the file, where its content leaves that open.

        - `missing` lists further words that mark a missing value.
        - `header` says whether the first row holds the names of the columns.
        - `separator` is the character between cells, and `encoding` that of the text.
        - `decimal` is the decimal mark, "." or ",".
        - `dates` is "dmy" if the day comes first, and "mdy" if the month does.
        - `sheet` names the sheet of a workbook.

    Returns
    -------
    Dataset
        The features, the target and any split.
    """
    path = Path(source).expanduser()
    roles = Roles(target, task, drop, keep, text, split_by)
    is_chosen = [each is not None and np.size(each) > 0 for each in vars(roles).values()]
    if not dialect and not any(is_chosen):
        if not can_be_read(path):
            return load_named(source)
        if path.suffix == ".dt":
            return parse_proben1(path.read_text("utf-8-sig"), path.name)
    optional("ialcore.io.tables.formats")
    from ialcore.io.tables.formats import open_table

    options = Dialect(**dialect)
    return interpret(open_table(source, options), options, roles).dataset()

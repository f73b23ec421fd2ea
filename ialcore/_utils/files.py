"""Writing files: whole or not at all, and with users' text kept as text."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pandas as pd

from ialcore._utils.messages import printable

FilePath = str | os.PathLike[str]
PIPED = "-"  # the name of standard input


def stem_of(path: FilePath) -> str:
    """A file's name without its ending, which in "sales.csv.gz" has two parts."""
    return Path(re.sub(r"\.(gz|bz2|xz|zst|zip)$", "", os.fspath(path))).stem


def can_be_read(path: Path) -> bool:
    """A file, a named pipe or standard input, as opposed to the name of a data set."""
    return str(path) == PIPED or path.is_file() or path.is_fifo()


def is_stream(path: Path) -> bool:
    """A device or a pipe. So is /dev/stdout, even where the shell has led it to a file."""
    is_standard = str(path).startswith(("/dev/std", "/dev/fd/"))
    return is_standard or (path.exists() and not path.is_file())


@contextmanager
def replacing(path: FilePath) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete and on disk."""
    target = Path(path).expanduser()
    if is_stream(target):  # which is not ours to replace
        with open(os.open(target, os.O_WRONLY | os.O_APPEND), "wb") as file:
            yield file
        return
    target = target.resolve()
    partial = target.with_name(f".ialcore-{secrets.token_hex(6)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                partial.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as file:
        file.write(printable(text).encode())


def inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if not isinstance(cell, str):
        return cell
    cell = printable(cell)
    if len(cell) < 2 or cell.lstrip(" ")[:1] not in tuple("=+-@\t"):
        return cell
    try:
        float(cell)
    except ValueError:
        return "'" + cell
    return cell


def write_csv(table: pd.DataFrame, file: IO[bytes]) -> None:
    """A DataFrame, without its index."""
    table = table.rename(columns=inert)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            table.isetitem(position, table.iloc[:, position].astype("category").map(inert))
    table.to_csv(file, index=False, lineterminator="\n")

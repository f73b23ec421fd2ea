"""A program that writes a workbook's sheet to standard output, as a pickle.

Calamine allocates the rectangle around all of a sheet's cells, and aborts if it cannot. So it runs
here, in a process of its own with a cap on its memory.
"""

import pickle
import resource
import sys
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

MOST_MARGIN = 100  # empty columns, beyond which cells are no part of the table


def main(most_bytes: str, wanted: str) -> None:
    with suppress(OSError, ValueError):  # without a cap where the system has none, or a lower one
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + int(most_bytes),) * 2)
    book = CalamineWorkbook.from_filelike(sys.stdin.buffer)
    sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    shown = {each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible}
    if not (names := [name for name, sheet in sheets.items() if sheet.height]):
        raise CalamineError("it is empty")

    def claim(name: str) -> tuple[bool, bool, int]:
        is_wanted = normalize("NFC", name).casefold().replace("_", " ").split() == wanted.split()
        return is_wanted, name in shown, sheets[name].height * sheets[name].width

    name = max(names, key=claim)
    rows = sheets[name].to_python()
    width = 0
    for position, column in enumerate(zip(*rows, strict=True)):
        if position < width + MOST_MARGIN and column.count("") < len(column):
            width = position + 1
    pickle.dump((name, names, [row[:width] for row in rows]), sys.stdout.buffer)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except CalamineError as error:
        sys.exit(f"it is not a readable spreadsheet: {error}")

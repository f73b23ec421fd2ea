"""Progress of a long training, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from shutil import get_terminal_size
from time import monotonic

from ialcore._utils.messages import printable
from ialcore.estimators.ial import IAL

QUIET_SECONDS = 0.5  # a shorter training shows nothing
CELLS_WORTH_LINES = 2_000_000  # away from a terminal, as in a log
CLEAR_LINE = "\r\x1b[K"


class StatusLine(StringIO):
    """Shows only the last line that was written, in one place on a terminal."""

    def __init__(self) -> None:
        super().__init__()
        self.start = monotonic()
        self.is_shown = False

    def write(self, text: str) -> int:
        if text.strip() and monotonic() - self.start >= QUIET_SECONDS:
            line = printable(" ".join(text.split()))[: get_terminal_size().columns - 1]
            print(CLEAR_LINE + line, end="", file=sys.stderr, flush=True)
            self.is_shown = True
        return len(text)


@contextmanager
def showing_progress(model: object, n_cells: int) -> Iterator[None]:
    is_terminal = sys.stderr.isatty()
    if not isinstance(model, IAL):
        yield
        return
    status = StatusLine()
    before = model.verbose
    model.verbose = is_terminal or n_cells > CELLS_WORTH_LINES
    try:
        with redirect_stdout(status if is_terminal else sys.stderr):
            yield
    finally:
        model.verbose = before
        if status.is_shown:
            print(CLEAR_LINE, end="", file=sys.stderr, flush=True)

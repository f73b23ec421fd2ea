"""Progress on standard error: a bar in a terminal or notebook, a few plain lines elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from ialcore._utils.messages import optional

Report = Callable[[int, int], None]
SECONDS_BETWEEN_LINES = 30


@contextmanager
def reporter(progress: Report | bool) -> Iterator[Report]:
    """A function of the runs done and the runs to do: the caller's, a bar's or a silent one."""
    if progress is not True:
        yield progress or (lambda done, total: None)
        return
    console = optional("rich.console").Console(stderr=True)
    if not (sys.stderr.isatty() or console.is_jupyter):
        yield plain_lines()
        return
    rich = optional("rich.progress")
    columns = *rich.Progress.get_default_columns(), rich.MofNCompleteColumn()
    with rich.Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("runs", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def plain_lines() -> Report:
    last = -float("inf")

    def report(done: int, total: int) -> None:
        nonlocal last
        if monotonic() - last >= SECONDS_BETWEEN_LINES:
            last = monotonic()
            line = f"{done:,} of {total:,} runs are done." if done else f"Training {total:,} runs."
            print(line if total else "The store has all runs.", file=sys.stderr, flush=True)

    return report

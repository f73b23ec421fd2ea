"""Where a study is written."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ialcore._utils.outputs import check_output


class Output(NamedTuple):
    """`inputs` are the files that the study reads, which nothing may replace."""

    store: str | None
    report: str | None
    export: str | None
    inputs: Sequence[str]

    def make_folders(self) -> None:
        for path in (self.store, self.report):
            if path:
                Path(path).parent.mkdir(parents=True, exist_ok=True)

    def check(self, overwrite: bool = False) -> None:
        """Before any work is done."""
        check_output(self.store, self.inputs)
        check_output(self.report, [*self.inputs, self.store], overwrite, "report")
        if self.report and self.store and Path(self.report).resolve() == Path(self.store).resolve():
            raise ValueError("the report and the store need a file each")
        if not self.export:
            return
        folder = Path(self.export).expanduser().resolve()
        files = [Path(each).expanduser() for each in self.inputs]
        if any(file.is_file() and file.resolve().parent == folder for file in files):
            raise ValueError("the export needs a folder of its own, so that it replaces no input")
        others = [Path(each).expanduser().resolve() for each in (self.store, self.report) if each]
        if folder.is_file() or folder in others:
            raise ValueError(f"cannot export to {self.export}: it is a file")

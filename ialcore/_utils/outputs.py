"""The guard on where results are written: a command replaces only its own earlier output."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from ialcore._utils.files import FilePath, is_stream, write_text

MAKER = "Made by ialcore"  # in a picture's metadata
GLANCE = 4000  # bytes at the start of a file, among which its mark lies
MANIFEST = ".ialcore-export.json"
# What an earlier output of each kind holds.
MARKS = {
    "model": rb'\APK\x03\x04.{26}model\.json\{.*"(ialcore|estimator)":',
    "ONNX": rb"\A\x08.\x12\x07ialcore",
    "report": rb"\A\s*<!DOCTYPE html>.{0,300}<title>Feature ordering study: ",
    "picture": rb"\A(\x89PNG|%PDF|<\?xml).*" + MAKER.encode(),
}


def has_mark(kind: str, path: Path) -> bool:
    with path.open("rb") as file:
        content = file.read(GLANCE)
        if content.startswith(b"%PDF"):  # whose metadata stands before a list of all its objects
            content += file.read()
    return re.search(MARKS[kind], content, re.DOTALL) is not None


def check_output(
    output: str | None,
    inputs: Iterable[str | None],
    overwrite: bool = False,
    kind: str | None = None,
    is_own: Callable[[Path], bool] | None = None,
) -> None:
    """Before any work is done. An existing file must be of `kind`, by its mark or `is_own`."""
    if output is None:
        return
    path = Path(output).expanduser()
    if path.is_dir():
        raise ValueError(f"cannot write {output}: it is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {output}: its folder does not exist")
    if overwrite or is_stream(path) or not path.is_file():
        return
    for source in (Path(each).expanduser() for each in inputs if each):
        if source.exists() and path.samefile(source):
            raise ValueError(f"{output} is an input of this command; write to another file")
    if kind and path.stat().st_size and not (is_own or partial(has_mark, kind))(path):
        what = "an ONNX" if kind == "ONNX" else f"a {kind}"
        raise ValueError(
            f"{output} exists, and is not {what} file that ialcore wrote; choose another name, or "
            "pass --overwrite to replace it"
        )


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class ExportFolder:
    """A manifest lists the files that exports wrote, so that no other or edited one is replaced."""

    def __init__(self, folder: FilePath, overwrite: bool) -> None:
        self.path = Path(folder).expanduser()
        self.overwrite = overwrite
        manifest = self.path / MANIFEST
        try:
            self.digests = dict(json.loads(manifest.read_bytes())) if manifest.exists() else {}
        except (ValueError, TypeError):
            raise ValueError(f"{manifest} is damaged; export to another folder") from None
        self.written: list[Path] = []

    def check(self, name: str) -> None:
        path = self.path / name
        if self.overwrite or not path.exists():
            return
        if not path.is_file() or self.digests.get(name) != digest(path):
            raise ValueError(
                f"{path} is not as an earlier export left it, and would be replaced; move it, "
                "export to another folder, or pass --overwrite (in Python, overwrite=True)"
            )

    def write(self, name: str, writer: Callable[[Path], object]) -> None:
        self.check(name)
        self.path.mkdir(parents=True, exist_ok=True)
        writer(self.path / name)
        self.written.append(self.path / name)
        self.digests[name] = digest(self.path / name)
        write_text(self.path / MANIFEST, json.dumps(self.digests, indent=1))

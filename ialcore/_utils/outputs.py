"""The guard on where results are written."""

from collections.abc import Iterable
from pathlib import Path

# What the first bytes of an earlier output of each kind hold.
MARKS = {
    "model": b"model.json",
    "ONNX": b"\x12\x07ialcore",
    "prediction": b"prediction",
    "report": b"Feature ordering study",
}


def check_output(
    output: str | None,
    inputs: Iterable[str | None],
    overwrite: bool = False,
    kind: str | None = None,
) -> None:
    """Before any work is done. An earlier file may be replaced only by one of its own `kind`."""
    if output is None:
        return
    path = Path(output).expanduser()
    if path.is_dir():
        raise ValueError(f"cannot write {output}: it is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {output}: its folder does not exist")
    if overwrite or not path.is_file():
        return
    for source in (Path(each).expanduser() for each in inputs if each):
        if source.exists() and path.samefile(source):
            raise ValueError(f"{output} is an input of this command; write to another file")
    with path.open("rb") as file:
        start = file.read(1000)
    if kind and start and MARKS[kind] not in start:
        raise ValueError(f"{output} exists and is not a {kind} file; --overwrite would replace it")

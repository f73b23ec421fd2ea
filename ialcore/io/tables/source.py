"""A file's bytes, whether it lies on disk, is compressed, or comes through a pipe."""

import bz2
import gzip
import lzma
import os
import re
import shutil
import sys
import weakref
import zipfile
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import pyarrow as pa

from ialcore._utils.files import PIPED
from ialcore._utils.messages import listed
from ialcore.io.expansion import check_expansion


def only_member(file: IO[bytes]) -> IO[bytes] | None:
    """Of a zip archive; None if that is a workbook."""
    if not zipfile.is_zipfile(file):
        raise ValueError("it is a damaged spreadsheet or zip archive")
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if Path(name).name[:1] != "." and name[-1] != "/"]
    if {"[Content_Types].xml", "content.xml"} & set(names):
        return None
    if len(names) != 1:
        raise ValueError(f"it is an archive of {len(names)} files ({listed(names)}); unpack it")
    return archive.open(names[0])


UNPACKERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": partial(pa.input_stream, compression="zstd"),
    b"PK\x03\x04": only_member,
}


class Source:
    """What is piped or compressed is copied to a temporary file, so that it can be read twice.

    `size` is that of the file as it was given.
    """

    def __init__(self, path: Path, name: str) -> None:
        self.name = name
        file = sys.stdin.buffer if str(path) == PIPED else self.keep(path.open("rb"))
        if str(path) == PIPED or not path.is_file():
            shutil.copyfileobj(file, self.keep(TemporaryFile()))  # noqa: SIM115
        self.size = self.file.seek(0, 2)
        for magic, unpacker in UNPACKERS.items():
            if re.match(magic, self.open().read(8)) and (packed := unpacker(self.open())):
                self.keep(TemporaryFile())  # noqa: SIM115
                while block := packed.read(2**20):
                    check_expansion(self.size, "unpack it first", self.file.tell() + len(block))
                    self.file.write(block)
                break

    def keep(self, file: IO[bytes]) -> IO[bytes]:
        """It takes the place of the file so far, and is closed when the source goes."""
        weakref.finalize(self, file.close)
        self.file = file
        return file

    def open(self, encoding: str | None = None) -> IO[Any]:
        """From the start, as text if there is an `encoding`. It needs no closing."""
        self.file.flush()
        os.lseek(self.file.fileno(), 0, os.SEEK_SET)
        return open(self.file.fileno(), "r" if encoding else "rb", -1, encoding, closefd=False)

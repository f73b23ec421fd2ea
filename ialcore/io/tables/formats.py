"""Telling a file's format from its content."""

import re
from pathlib import Path

from charset_normalizer import from_bytes

from ialcore._utils.files import PIPED, FilePath, can_be_read
from ialcore.io.named import load_named
from ialcore.io.proben1 import parse_proben1
from ialcore.io.tables.arff import read_arff
from ialcore.io.tables.delimited import read_delimited
from ialcore.io.tables.numeric import is_libsvm, of_dataset, read_fann, read_libsvm
from ialcore.io.tables.source import Source
from ialcore.io.tables.table import NOTHING, Dialect, Expected, RawTable, blaming
from ialcore.io.tables.typed import read_json, read_parquet, read_workbook

FOREIGN = {  # by how their files begin
    "a Stata file": rb"<stata_dta>|[f-s][\x01\x02]\x01\0",
    "an SPSS file": rb"\$FL[23]",
    "a SAS file": rb"\0{12}\xc2\xea\x81|HEADER RECORD\*",
    "an R file": rb"(RD[XA]\d\n)?X\n\0",
    "a MATLAB file": rb"MATLAB \d\.\d MAT",
    "a NumPy file": rb"\x93NUMPY",
    "a Feather or Arrow file": rb"ARROW1\0|FEA1\0",
    "an HDF5 file": rb"\x89HDF",
    "a SQLite database": rb"SQLite format 3",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "a web page or XML": rb"(?i)\s*<(!doctype|html|\?xml)",
    "a tar, 7z, rar or .Z archive": rb"(?s).{257}ustar[\0 ]|7z\xbc|Rar!|\x1f\x9d",
}


def encoding_of(source: Source, usual: str | None) -> str:
    file = source.open()
    blocks = iter(lambda: file.read(2**18), b"")
    telling = next((block for block in blocks if not block.isascii()), b"") + file.readline()
    known = ["utf_8", "utf_16", usual or "cp1252"]
    match = from_bytes(telling + b" " * (len(telling) % 2), cp_isolation=known, threshold=1).best()
    if match is None:
        raise ValueError("it is not text in UTF-8, UTF-16 or Windows-1252; give its --encoding")
    return "utf-8-sig" if match.encoding == "utf_8" else match.encoding


def read_text(source: Source, dialect: Dialect, expected: Expected) -> RawTable:
    encoding = dialect.encoding or encoding_of(source, expected.dialect.encoding)
    opening = source.open(encoding).read(2**16)
    start = re.sub(r"(?m)^[ \t]*[%#].*", "", opening).lstrip()
    if re.match(r"(bool|real)_in\s*=", start, re.IGNORECASE):
        return of_dataset(parse_proben1(source.open(encoding).read(), source.name))
    if start.lower().startswith("@relation"):
        return read_arff(source, source.open(encoding).read())
    if re.match(r'(\[\s*)?\{\s*"|.*\n\{".*\}\n', start):
        return read_json(source, source.open(encoding).read())
    is_open = not dialect.separator and dialect.header is None
    if is_open and is_libsvm(start):
        return read_libsvm(source, source.open(encoding).read())
    may_be_fann = is_open and re.match(r"\s*\d+[ \t]+\d+[ \t]+\d+[ \t]*\n", opening)
    fann = read_fann(source, source.open(encoding).read()) if may_be_fann else None
    return fann or read_delimited(source, encoding, dialect, expected)


def open_table(given: FilePath, dialect: Dialect, expected: Expected = NOTHING) -> RawTable:
    """A file, "-" for standard input, or a named data set."""
    path = Path(given).expanduser()
    if not can_be_read(path):
        return of_dataset(load_named(given))
    name = "standard input" if str(path) == PIPED else path.name
    with blaming(name):
        source = Source(path, name)
        start = source.open().read(512)
        for what, pattern in FOREIGN.items():
            if re.match(pattern, start):
                raise ValueError(f"it is {what}; save its table as CSV or Parquet")
        if start.startswith(b"PAR1\x15"):
            return read_parquet(source)
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return read_workbook(source, dialect, expected)
        return read_text(source, dialect, expected)

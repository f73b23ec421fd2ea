"""A small file cannot exhaust the machine. Each is read in a process with a cap on its memory."""

import gzip
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

import ialcore

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

CAPPED = """
import resource, pathlib, pyarrow, sklearn.datasets, ialcore, ialcore.io.tables.formats
pyarrow.set_memory_pool(pyarrow.system_memory_pool())  # the default reserves far more than it uses
read = ialcore.{}
used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30,) * 2)
try:
    print(read("file"))
except ValueError as error:
    print(error)
"""


def stray_cell(place):
    def write(path):
        book = openpyxl.Workbook()
        for row in [("a", "y"), *((i, "uv"[i % 2]) for i in range(30))]:
            book.active.append(row)
        book.active[place] = "x"
        book.save(path)

    return write


def parquet_of_zeros(path):
    part = pa.table({"a": np.zeros(10**7, np.int8), "y": np.zeros(10**7, np.int8)})
    with parquet.ParquetWriter(path, part.schema, compression="zstd") as file:
        for _ in range(5):
            file.write_table(part)


def parquet_of_one_long_text(path):
    rows = np.arange(20_000)
    text = pa.DictionaryArray.from_arrays(pa.array(rows % 2), ["u" * 200_000, "v" * 200_000])
    table = pa.table({"text": text, "a": rows % 7, "y": rows % 2})
    parquet.write_table(table, path, store_schema=False)


def text(make):
    return lambda path: path.write_text(make())


def sparse_arff():
    attributes = "".join(f"@attribute a{j} real\n" for j in range(20_000))
    return f"@relation r\n{attributes}@data\n" + "{}\n" * 50_000


FILES = {
    "a far cell": (stray_cell("XFD1048576"), "stray cell"),
    "a cell far to the right": (stray_cell("XFD9"), "30 rows of 1 columns"),
    "a cell far down": (stray_cell("A200000"), "30 rows of 1 columns"),
    "Parquet of zeros": (parquet_of_zeros, "limit of"),
    "Parquet of one long text": (parquet_of_one_long_text, "20000 rows of 2 columns"),
    "gzip": (lambda path: path.write_bytes(gzip.compress(b"0,1\n" * 2**18) * 2000), "limit of"),
    "LIBSVM with a far index": (text(lambda: "1 1:1 199999:1\n0 1:2\n" * 9000), "of 2 columns"),
    "diagonal LIBSVM": (text(lambda: "".join(f"1 {j}:1\n" for j in range(30_000))), "limit of"),
    "sparse ARFF": (text(sparse_arff), "limit of"),
    "sparse ARFF of a long level": (
        text(lambda: f"@relation r\n@attribute a {{{'z' * 200_000},y}}\n@data\n" + "{}\n" * 30_000),
        "limit of",
    ),
    "JSON": (text(lambda: "".join(f'{{"{j}":1}}\n' for j in range(30_000))), "limit of"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_table_is_read_as_it_is_or_refused_by_a_limit(python, tmp_path, name):
    write, expected = FILES[name]
    write(tmp_path / "file")
    assert (tmp_path / "file").stat().st_size < 3e6
    assert expected in python(CAPPED.format("load_dataset"))


@pytest.mark.parametrize("padding", [0, 300])
def test_a_model_may_be_zipped_again_but_not_padded(python, tmp_path, padding):
    ialcore.save(ialcore.IALClassifier().fit(np.eye(9), np.arange(9) % 2), tmp_path / "sound")
    with (
        zipfile.ZipFile(tmp_path / "sound") as sound,
        zipfile.ZipFile(tmp_path / "file", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as padded,
    ):
        padded.writestr("arrays.bin", sound.read("arrays.bin"))
        with padded.open("model.json", "w") as file:
            file.write(sound.read("model.json"))
            for _ in range(padding):
                file.write(b" " * 2**21)
    assert ("limit of" if padding else "IALClassifier") in python(CAPPED.format("load"))

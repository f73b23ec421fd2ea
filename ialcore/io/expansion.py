"""How far a file may expand when it is read, so that a small one cannot exhaust the memory."""

LEAST_BYTES, BYTES_PER_BYTE = 100_000_000, 200
LEAST_CELLS, CELLS_PER_BYTE = 25_000_000, 100
IN_PYTHON = "read it in Python, and pass the table to fit"
AS_SPARSE = "read it in Python as a sparse matrix, and pass that to fit"


def most_bytes(file_size: int) -> int:
    return max(LEAST_BYTES, BYTES_PER_BYTE * file_size)


def check_expansion(file_size: int, advice: str, n_bytes: int = 0, n_cells: int = 0) -> None:
    most_cells = max(LEAST_CELLS, CELLS_PER_BYTE * file_size)
    for count, limit, unit in (
        (n_bytes, most_bytes(file_size), "bytes"),
        (n_cells, most_cells, "cells"),
    ):
        if count > limit:
            raise ValueError(
                f"it expands past the limit of {limit:,} {unit} for a file of its size; {advice}"
            )

"""The two meanings of a gap in a new column: not collected yet, or a value of its own."""

import numpy as np

from ialcore.data.cells import Mask
from ialcore.data.encoding import column_of
from ialcore.data.schema import TypedColumns, lacking
from ialcore.data.splitting import Indices

CHANCE = 1e-3  # a run of gaps that is less likely than this is no accident
FEWEST_BLANKS = 20  # from which a network could learn what a blank means


def opening_run(is_blank: Mask) -> int:
    """How many rows at the start are blank, if that is too many for the rate of the rest."""
    length = int(is_blank.argmin())
    rate = (is_blank[length:].sum() + 0.5) / (len(is_blank) - length + 1)
    return length if rate**length < CHANCE else 0


def collected(columns: TypedColumns, order: Indices) -> Mask:
    """The rows from which new columns can be learned, given their order in time.

    Rows before the columns start, or after they end, teach nothing about them. Nor do a few
    stray blanks. But columns that hold just one value or none can only speak through their blanks.
    """
    used = [j for j, kind in enumerate(columns.kinds) if not kind.set_aside]
    is_blank = lacking(columns.numbers, used)
    if not is_blank.any():
        return ~is_blank
    filled = [column_of(columns.numbers, j)[~is_blank] for j in used]
    if all(len(np.unique(values)) == 1 for values in filled):
        return np.ones(len(order), bool)
    in_order = is_blank[order]
    span = order[opening_run(in_order) : len(order) - opening_run(in_order[::-1])]
    rows = np.zeros(len(order), bool)
    rows[span] = True
    return rows if np.count_nonzero(is_blank[span]) >= FEWEST_BLANKS else ~is_blank

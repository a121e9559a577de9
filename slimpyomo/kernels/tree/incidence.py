"""Which rows have the rare value of which two-valued features."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slimpyomo.kernels.arrays import Ints
from slimpyomo.kernels.compile import kernel, trailing_zeros
from slimpyomo.kernels.tree.table import Table, mask_of


class Incidence(NamedTuple):
    """Which rows have which candidates, listed both ways."""

    candidate: NDArray[np.int32]  # row after row, each ending with the column that all rows have
    start: Ints  # by candidate: its stretch of `places`
    places: NDArray[np.int32]  # a row, and where its later candidates begin in `candidate`


@kernel
def list_candidates(table: Table, rows: Ints, candidates: Ints, last: int) -> NDArray[np.int32]:
    """List each row's candidates, in the order of their bits, which has to be their own; and then `last`."""
    mask, at_bit = mask_of(table, candidates), np.empty((table.keys.shape[1], 64), np.int64)
    for c in range(len(candidates)):
        at_bit[table.word[candidates[c]], trailing_zeros(table.field[candidates[c]])] = c
    listed, count = np.empty(len(rows) * (len(candidates) + 1), np.int32), 0
    for i in rows:
        for w in range(len(mask)):
            bits = table.keys[i, w] & mask[w]
            while bits:
                listed[count] = at_bit[w, trailing_zeros(bits)]
                count += 1
                bits &= bits - np.uint64(1)
        listed[count] = last
        count += 1
    return listed[:count]


@kernel
def incidence_of(listed: NDArray[np.int32], width: int, is_split: bool) -> Incidence:
    """Add the rows of each candidate, which only a sweep that splits its cells needs."""
    count = len(listed) if is_split else 0
    start, places, i = np.empty(width + 3, np.int64), np.empty((count, 2), np.int32), 0
    for c in range(len(start)):
        start[c] = 0
    for k in range(count):
        start[listed[k] + 2] += 1
    for c in range(2, len(start)):
        start[c] += start[c - 1]
    for k in range(count):
        place = start[listed[k] + 1]
        places[place, 0], places[place, 1] = i, k + 1
        start[listed[k] + 1] += 1
        i += listed[k] == width
    return Incidence(listed, start, places)

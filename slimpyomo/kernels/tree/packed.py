"""A sweep's rows as bits, where all weights are multiples of a unit. Counting bits then does the tallying."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slimpyomo.kernels.arithmetic import fill
from slimpyomo.kernels.arrays import Floats, Ints, Words
from slimpyomo.kernels.compile import count_ones, inline, kernel, simd, simd_inline, variable
from slimpyomo.kernels.tree.table import Cells


class Packed(NamedTuple):
    """A row has a bit for each unit of its weight. Each cell of the forced features has a stretch for each label."""

    unit: float
    starts: Ints  # by stretch: its first word
    bits: Words  # by candidate and word
    masks: Words  # the rows of each pattern of the chosen candidates, depth after depth


@inline
def _units(cells: Cells, i: int, label: int, unit: float) -> int:
    return int((cells.negative[i] if label else cells.positive[i]) / unit + 0.5)


@inline
def _set_run(bits: Words, listed: NDArray[np.int32], first: int, begin: int, end: int) -> None:
    """Set the bits from `begin` to `end` for each candidate in the list that starts at `first`."""
    while begin < end:
        length = 64 - (begin & 63) if (begin >> 6) < (end >> 6) else end - begin
        run, k = ~np.uint64(0) >> np.uint64(64 - length) << np.uint64(begin & 63), first
        while listed[k] < len(bits):
            bits[listed[k], begin >> 6] |= run
            k += 1
        begin += length


@kernel
def pack(
    cells: Cells, listed: NDArray[np.int32], cell_of: Ints, count: int, width: int, slots: int, unit: float
) -> Packed:
    """Pack the rows of `count` cells, from their lists of candidates. With a unit of 0, pack nothing."""
    rows = len(cell_of) if unit > 0 else 0
    starts, filled = np.empty(2 * count + 1, np.int64), np.empty(2 * count, np.int64)
    for stretch in range(2 * count):
        filled[stretch] = 0
    for i in range(rows):
        for label in range(2):
            filled[2 * cell_of[i] + label] += _units(cells, i, label, unit)
    starts[0] = 0
    for stretch in range(2 * count):
        starts[stretch + 1] = starts[stretch] + (filled[stretch] + 63) // 64
        filled[stretch] = 64 * starts[stretch]
    bits, masks = np.empty((width, starts[-1]), np.uint64), np.empty((1 << slots, starts[-1]), np.uint64)
    for word in range(starts[-1]):
        masks[0, word] = ~np.uint64(0)
        for c in range(width):
            bits[c, word] = 0
    k = 0
    for i in range(rows):
        for label in range(2):
            begin = filled[2 * cell_of[i] + label]
            filled[2 * cell_of[i] + label] = end = begin + _units(cells, i, label, unit)
            _set_run(bits, listed, k, begin, end)
        while listed[k] < width:
            k += 1
        k += 1
    return Packed(unit, starts, bits, masks)


@simd_inline
def _count_shared(one: Words, other: Words) -> int:
    total: Any = np.uint64(0)
    for word in range(len(one)):
        total += count_ones(one[word] & other[word])
    return variable(total)


@simd
def tally_packed(packed: Packed, depth: int, chosen: int, parents: Floats, having: Floats) -> int:
    """Tally the part of each parent cell that has the chosen candidate. Count the terms, as a sweep does."""
    bits, masks, starts, patterns, terms = packed.bits, packed.masks, packed.starts, 1 << depth, 0
    for pattern in range(patterns):
        place = patterns - 1 + pattern
        whole, lacks, has = masks[place], masks[place + patterns], masks[place + 2 * patterns]
        for word in range(len(whole)):
            lacks[word], has[word] = whole[word] & ~bits[chosen, word], whole[word] & bits[chosen, word]
        for stretch in range(len(starts) - 1):
            cell, label = (len(starts) >> 1) * pattern + (stretch >> 1), stretch & 1
            tally, begin, end = having[cell, label], starts[stretch], starts[stretch + 1]
            if parents[cell, label, chosen] < 0.5 * packed.unit:
                fill(tally[chosen + 1 :], 0.0)
                continue
            tally[-1] = parents[cell, label, chosen]
            for c in range(chosen + 1, len(bits)):
                tally[c] = packed.unit * _count_shared(has[begin:end], bits[c, begin:end])
            terms += (len(bits) - chosen) * (end - begin + 24) // 10
    return terms

"""Rows as bits, where the weights of each label are multiples of a unit. Counting bits then does the tallying."""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arrays import Floats, Ints, Words
from slimpyomo.kernels.compile import inner, kernel, simd, trailing_zeros, variable
from slimpyomo.kernels.lanes import LANES, SINGLE_LANES, as_floats, load, ones_in, spread, store
from slimpyomo.kernels.tree.cells import block_of
from slimpyomo.kernels.tree.table import Cells, Table

Units = tuple[float, float]  # of the positives and of the negatives; or 0 and 0, for rows that are not to be packed
PLACE, MASK = range(2)
_PADDING = SINGLE_LANES  # columns, so that lanes can be loaded from any candidate on


class Packed(NamedTuple):
    """A row has a bit for each unit of its weight. A cell lists the words that hold its rows, in a stretch a label.

    Cells are numbered as the sweep's tallies are, depth after depth.
    """

    units: Units
    bits: Words  # word after word: a column for each candidate, up to the one that all rows have, and then padding
    flips: Words  # by candidate: all ones if its rare value is its lower
    starts: Ints  # by stretch: its first entry
    entries: Words  # where a word begins in `bits`, and which of its rows are the stretch's


@inner
def _bits_of(cells: Cells, i: int, label: int, units: Units) -> int:
    return int((cells.negative[i] if label else cells.positive[i]) / units[label] + 0.5)


@simd
def _transpose(square: Words) -> None:
    """Mirror 64 words of 64 bits, for each lane side by side, by swapping ever smaller squares."""
    size, low = 32, np.uint64(0xFFFFFFFF)
    while size > 0:
        for first in range(0, 64, 2 * size):
            upper, lower = square[LANES * first : LANES * (first + size)], square[LANES * (first + size) :]
            for k in range(len(upper)):
                swapped = ((upper[k] >> np.uint64(size)) ^ lower[k]) & low
                upper[k], lower[k] = upper[k] ^ (swapped << np.uint64(size)), lower[k] ^ swapped
        size >>= 1
        low ^= low << np.uint64(size)


@kernel
def _columns_of(table: Table, row_at: Ints, candidates: Ints, last: int) -> Words:
    """Turn the keys of the row at each bit into the candidates' columns."""
    words, stride, first = len(row_at) // 64, last + 1 + _PADDING, 0
    bits, square = np.empty(words * stride, np.uint64), np.empty(64 * LANES, np.uint64)
    for word in range(words):
        for c in range(len(candidates), stride):
            bits[word * stride + c] = ~np.uint64(0) if c == last else np.uint64(0)
    while first < len(candidates):
        key, end = table.word[candidates[first]], first + 1
        while end < len(candidates) and table.word[candidates[end]] == key:
            end += 1
        for word in range(0, words, LANES):
            lanes = LANES if word + LANES < words else words - word
            for lane in range(lanes):
                for bit in range(64):
                    square[LANES * bit + lane] = table.keys[row_at[64 * (word + lane) + bit], key]
            _transpose(square)
            for c in range(first, end):
                column = square[LANES * variable(trailing_zeros(table.field[candidates[c]])) :]
                for lane in range(lanes):
                    bits[(word + lane) * stride + c] = column[lane]
        first = end
    return bits


@kernel
def pack(
    table: Table, cells: Cells, cell_of: Ints, count: int, candidates: Ints, last: int, slots: int, units: Units
) -> Packed:
    """Pack the rows of `count` cells, and make room for the cells of every depth."""
    rows = len(cell_of) if units[0] > 0 else 0
    starts, ends = np.empty((2 * count << slots) + 1, np.int64), np.empty(2 * count, np.int64)
    for stretch in range(2 * count):
        ends[stretch] = 0
    for i in range(rows):
        for label in range(2):
            ends[2 * cell_of[i] + label] += _bits_of(cells, i, label, units)
    starts[0] = 0
    for stretch in range(2 * count):
        starts[stretch + 1] = starts[stretch] + (ends[stretch] + 63) // 64
        ends[stretch] = 64 * starts[stretch]
    words = starts[2 * count]
    row_at, entries = np.empty(64 * words, np.int64), np.empty(((words << slots) + 1, 2), np.uint64)
    for i in range(rows):
        for label in range(2):
            stretch = 2 * cell_of[i] + label
            for _ in range(_bits_of(cells, i, label, units)):
                row_at[ends[stretch]] = cells.row[i]
                ends[stretch] += 1
    for stretch in range(2 * count):
        for bit in range(ends[stretch], 64 * starts[stretch + 1]):
            row_at[bit] = 0
        for word in range(starts[stretch], starts[stretch + 1]):
            spare = 64 * (word + 1) - ends[stretch]
            entries[word, PLACE] = word * (last + 1 + _PADDING)
            entries[word, MASK] = ~np.uint64(0) >> np.uint64(spare if spare > 0 else 0)
    flips = np.empty(len(candidates), np.uint64)
    for c, j in enumerate(candidates):
        flips[c] = ~np.uint64(0) if table.levels[j, 1] < table.levels[j, 0] else np.uint64(0)
    return Packed(units, _columns_of(table, row_at, candidates, last), flips, starts, entries)


@inner
def split_packed(packed: Packed, first: int, count: int, chosen: int, end: int) -> None:
    """After `count` cells from `first` on, list their rows that lack the chosen candidate, and then those that have it.

    A row is left out unless the candidates from the chosen one to `end` agree on whether its value is their higher.
    """
    starts, entries, bits, flips = (
        packed.starts[2 * first :],
        packed.entries,
        packed.bits[chosen:],
        packed.flips[chosen:],
    )
    filled = np.uint64(starts[2 * count])
    for side in range(2):
        wanted = flips[0] if side else ~flips[0]
        for stretch in range(2 * count):
            for k in range(np.uint64(starts[stretch]), np.uint64(starts[stretch + 1])):
                place, mask = entries[k, PLACE], entries[k, MASK]
                for c in range(np.uint64(end - chosen)):
                    mask &= bits[place + c] ^ flips[c] ^ wanted
                entries[filled, PLACE], entries[filled, MASK] = place, mask
                filled += np.uint64(mask != 0)
            starts[2 * count * (1 + side) + stretch + 1] = filled


@simd
def tally_packed(packed: Packed, first: int, later: int, tallies: Floats) -> int:
    """Tally the cells from `first` on, for the candidates from `later` on. Count the terms."""
    starts, entries = packed.starts[2 * first :], packed.entries
    for stretch in range(2 * len(tallies)):
        tally, unit = tallies[stretch >> 1, stretch & 1], packed.units[stretch & 1]
        for block in range(block_of(later), len(tally), LANES):
            count = spread(np.uint64(0))
            for k in range(np.uint64(starts[stretch]), np.uint64(starts[stretch + 1])):
                column = load(packed.bits, variable(entries[k, PLACE]) + block)
                count = count + ones_in(column & spread(entries[k, MASK]))
            store(tally, block, as_floats(count) * unit)
    return (tallies.shape[2] - block_of(later)) // LANES * (starts[2 * len(tallies)] - starts[0] + 6 * len(tallies))

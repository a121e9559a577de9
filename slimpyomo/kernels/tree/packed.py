"""Rows as bits, where the weights of each label are multiples of a unit. Counting bits then does the tallying."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slimpyomo.kernels.arrays import Floats, Ints, Words
from slimpyomo.kernels.compile import inner, kernel, simd, variable
from slimpyomo.kernels.lanes import LANES, Lanes, as_floats, below, load, ones_in, spread, store
from slimpyomo.kernels.tree.cells import block_of, is_mixed, least_loss, rough_entropy
from slimpyomo.kernels.tree.table import Cells

_MOST_SHIFTS = 16  # so that sorting many cells stays quick, if rough
_WORDS_FOR_FINE_CHORDS = 3  # in a stretch. With fewer, the chords take longer than the counting.

Units = tuple[float, float]  # of the positives and of the negatives; or 0 and 0, for rows that are not to be packed


class Packed(NamedTuple):
    """A row has a bit for each unit of its weight. Each cell of the forced features has a stretch for each label."""

    units: Units
    starts: Ints  # by stretch: its first word
    bits: Words  # by block of candidates, and then by word and lane
    masks: Words  # the rows of each pattern of the chosen candidates, depth after depth
    mixed: Ints  # room for a list of cells


@inner
def _bits_of(cells: Cells, i: int, label: int, units: Units) -> int:
    return int((cells.negative[i] if label else cells.positive[i]) / units[label] + 0.5)


@inner
def _set_run(bits: Words, listed: NDArray[np.int32], first: int, begin: int, end: int) -> None:
    """Set the bits from `begin` to `end` for each column in the list that starts at `first`."""
    while begin < end:
        length = 64 - (begin & 63) if (begin >> 6) < (end >> 6) else end - begin
        run, k = ~np.uint64(0) >> np.uint64(64 - length) << np.uint64(begin & 63), first
        while True:
            bits[listed[k] // LANES, LANES * (begin >> 6) + listed[k] % LANES] |= run
            if listed[k] == LANES * len(bits) - 1:
                break
            k += 1
        begin += length


@kernel
def pack(
    cells: Cells, listed: NDArray[np.int32], cell_of: Ints, count: int, width: int, slots: int, units: Units
) -> Packed:
    """Pack the rows of `count` cells, from their lists of candidates."""
    rows = len(cell_of) if units[0] > 0 else 0
    starts, filled = np.empty(2 * count + 1, np.int64), np.empty(2 * count, np.int64)
    for stretch in range(2 * count):
        filled[stretch] = 0
    for i in range(rows):
        for label in range(2):
            filled[2 * cell_of[i] + label] += _bits_of(cells, i, label, units)
    starts[0] = 0
    for stretch in range(2 * count):
        starts[stretch + 1] = starts[stretch] + (filled[stretch] + 63) // 64
        filled[stretch] = 64 * starts[stretch]
    bits = np.empty((width // LANES + 1, LANES * starts[-1]), np.uint64)
    masks = np.empty((1 << slots, starts[-1]), np.uint64)
    for word in range(starts[-1]):
        masks[0, word] = ~np.uint64(0)
        for block in range(len(bits)):
            store(bits[block], LANES * word, spread(np.uint64(0)))
    k = variable(0)
    for i in range(rows):
        for label in range(2):
            begin = filled[2 * cell_of[i] + label]
            filled[2 * cell_of[i] + label] = end = begin + _bits_of(cells, i, label, units)
            _set_run(bits, listed, k, begin, end)
        while listed[k] < width:
            k += 1
        k += 1
    return Packed(units, starts, bits, masks, np.empty((count << slots, 4), np.int64))


@inner
def _weigh(bits: Words, mask: Words, begin: int, end: int, unit: float) -> Lanes:
    """Return the weight of the masked rows in some words that have each candidate of a block."""
    count = spread(np.uint64(0))
    for word in range(np.uint64(begin), np.uint64(end)):
        count = count + ones_in(load(bits, LANES * variable(word)) & spread(mask[word]))
    return as_floats(count) * spread(unit)


@inner
def _split_masks(packed: Packed, depth: int, chosen: int) -> int:
    """Split the masks of a depth by the chosen candidate. Return where those of the rows that have it begin."""
    masks, bits, patterns = packed.masks, packed.bits[chosen // LANES, chosen % LANES :], 1 << depth
    for place in range(patterns - 1, 2 * patterns - 1):
        whole, lacks, has = masks[place], masks[place + patterns], masks[place + 2 * patterns]
        for word in range(np.uint64(len(whole))):
            has[word] = whole[word] & bits[np.uint64(LANES) * word]
            lacks[word] = whole[word] ^ has[word]
    return 3 * patterns - 1


@simd
def tally_packed(packed: Packed, depth: int, chosen: int, having: Floats) -> int:
    """Tally the part of each cell that has the chosen candidate. Count the terms."""
    masks = packed.masks[_split_masks(packed, depth, chosen) :]
    starts, count = packed.starts, len(packed.starts) >> 1
    for block in range(block_of(chosen + 1), having.shape[2], LANES):
        bits = packed.bits[block // LANES]
        for pattern in range(1 << depth):
            for stretch in range(2 * count):
                weight = _weigh(bits, masks[pattern], starts[stretch], starts[stretch + 1], packed.units[stretch & 1])
                store(having[count * pattern + (stretch >> 1), stretch & 1], block, weight)
    return ((having.shape[2] - block_of(chosen + 1)) // LANES) * ((starts[-1] + 6 * count) << depth)


@inner
def _loss_of_quarters(
    tally: Floats, chosen: int, block: int, both_p: Lanes, both_n: Lanes, logistic: bool, is_rough: bool
) -> Lanes:
    """Bound a cell's loss when it is split by the chosen candidate, and by each of a block."""
    later_p, later_n = load(tally[0], block) - both_p, load(tally[1], block) - both_n
    chosen_p, chosen_n = spread(tally[0, chosen]) - both_p, spread(tally[1, chosen]) - both_n
    neither_p = spread(tally[0, -1] - tally[0, chosen]) - later_p
    neither_n = spread(tally[1, -1] - tally[1, chosen]) - later_n
    if is_rough:
        having = rough_entropy(both_p, both_n) + rough_entropy(chosen_p, chosen_n)
        return having + (rough_entropy(later_p, later_n) + rough_entropy(neither_p, neither_n))
    having = least_loss(both_p, both_n, logistic) + least_loss(chosen_p, chosen_n, logistic)
    return having + (least_loss(later_p, later_n, logistic) + least_loss(neither_p, neither_n, logistic))


@inner
def _list_mixed(tallies: Floats, count: int, mixed: Ints) -> int:
    """List the cells with both labels, the heaviest lighter class first, each with its pattern and first stretch."""
    listed = 0
    for cell in range(len(tallies)):
        if is_mixed(tallies, cell):
            weight, k = int(1e12 * min(tallies[cell, 0, -1], tallies[cell, 1, -1])), listed
            while k > 0 and k > listed - _MOST_SHIFTS and mixed[k - 1, 0] < weight:
                for part in range(4):
                    mixed[k, part] = mixed[k - 1, part]
                k -= 1
            mixed[k, 0], mixed[k, 1], mixed[k, 2], mixed[k, 3] = weight, cell, cell // count, 2 * (cell % count)
            listed += 1
    return listed


@inner
def next_promising(
    packed: Packed,
    depth: int,
    first: int,
    tallies: Floats,
    prices: Floats,
    bounds: Floats,
    ceiling: float,
    logistic: bool,
) -> tuple[int, int]:
    """Skip the candidates from `first` on that cannot beat the ceiling, by themselves or with one later one.

    `bounds` are theirs by themselves. Returns the first that may, or else the last column; and the count of terms.
    Nothing is stored, and a block at the ceiling needs no more of its cells counted.
    """
    starts, mixed, last, terms = packed.starts, packed.mixed, len(prices) - 1, 0
    cells = _list_mixed(tallies, len(starts) >> 1, mixed)
    is_rough = logistic and starts[-1] < _WORDS_FOR_FINE_CHORDS * len(starts)
    for c in range(first, last):
        if bounds[c] < ceiling:
            return c, terms
        masks, room = packed.masks[_split_masks(packed, depth, c) :], spread(ceiling - prices[c])
        for block in range(block_of(c + 1), last, LANES):
            bound, bits, k = load(prices, block), packed.bits[np.uint64(block // LANES)], np.uint64(0)
            promising = below(bound, room) & (-1 << (c + 1 - block if c >= block else 0))
            while promising and k < np.uint64(cells):
                mask, stretch = masks[np.uint64(mixed[k, 2])], np.uint64(mixed[k, 3])
                ends = starts[stretch], starts[stretch + np.uint64(1)], starts[stretch + np.uint64(2)]
                both_p = _weigh(bits, mask, ends[0], ends[1], packed.units[0])
                both_n = _weigh(bits, mask, ends[1], ends[2], packed.units[1])
                tally = tallies[np.uint64(mixed[k, 1])]
                bound = bound + _loss_of_quarters(tally, c, block, both_p, both_n, logistic, is_rough)
                promising &= below(bound, room)
                terms, k = terms + 24 + ends[2] - ends[0], k + np.uint64(1)
            if promising:
                return c, terms
    return last, terms

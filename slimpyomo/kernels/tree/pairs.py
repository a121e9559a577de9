"""The cell bound of a sweep's last two slots, for all pairs of candidates at once, from rows as bits.

Cells only add to a bound. So they take turns, the most mixed first, and each sees only the pairs that are still below
the ceiling. The sums are in single precision, and the ceiling is raised by more than they can be off.
"""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arrays import Floats, Ints, Singles, Words
from slimpyomo.kernels.compile import inner, kernel, simd, unsigned, variable
from slimpyomo.kernels.lanes import LANES, SINGLE_LANES, Lanes, as_singles, below, load, ones_in, spread, store
from slimpyomo.kernels.tree.cells import is_mixed, least_loss, rough_entropy
from slimpyomo.kernels.tree.packed import MASK, PLACE, Packed

_BLOCKS_AT_ONCE = 128  # so that their sums stay in the nearest cache
_MOST_SHIFTS = 16  # so that sorting many cells stays quick, if rough
_WORDS_FOR_FINE_CHORDS = 3  # in a stretch. With fewer, the chords take longer than the counting.
# A quarter's two weights are each off by under seven roundings of the cell's, and no chord is steeper than five.
_ROUNDING = 2.0**-24
_ROUNDINGS_OF_WEIGHT = 4 * 2 * 7 * 5
_PRICES = _SUMS = 2  # the rows after one for each label


class Pairs(NamedTuple):
    """Room for the blocks at hand. A block pairs one candidate with a run of later ones."""

    width: int  # the number of candidates
    blocks: Words  # the candidate, and the first of the run
    by_block: Singles  # the weights that have both in the cell at hand, and the bounds so far
    by_candidate: Singles  # the cell's tally, and the prices
    mixed: Ints  # a cell's lighter weight, and its number


@kernel
def pairs_for(prices: Floats, last: int, cells: int) -> Pairs:
    most, by_candidate = _BLOCKS_AT_ONCE + last // SINGLE_LANES + 1, np.empty((3, last + 1 + SINGLE_LANES), np.float32)
    for c in range(by_candidate.shape[1]):
        by_candidate[0, c] = by_candidate[1, c] = 0.0
        by_candidate[_PRICES, c] = prices[c] if c < len(prices) else np.inf
    blocks, by_block = np.empty((most, 2), np.uint64), np.empty((3, most * SINGLE_LANES), np.float32)
    return Pairs(len(prices), blocks, by_block, by_candidate, np.empty((cells, 2), np.int64))


@inner
def _list_mixed(tallies: Floats, mixed: Ints) -> tuple[int, float]:
    """List the cells with both labels, the heaviest lighter class first. Return their number and their weight."""
    listed, total = 0, 0.0
    for cell in range(len(tallies)):
        if is_mixed(tallies, cell):
            weight, k = int(1e12 * min(tallies[cell, 0, -1], tallies[cell, 1, -1])), listed
            while k > 0 and k > listed - _MOST_SHIFTS and mixed[k - 1, 0] < weight:
                mixed[k, 0], mixed[k, 1] = mixed[k - 1, 0], mixed[k - 1, 1]
                k -= 1
            mixed[k, 0], mixed[k, 1] = weight, cell
            listed, total = listed + 1, total + tallies[cell, 0, -1] + tallies[cell, 1, -1]
    return listed, total


@inner
def _weigh_both(bits: Words, entries: Words, unit: float, blocks: Words, both: Singles) -> None:
    """Write, for each block, the weight in a stretch that has both its candidate and each of its run."""
    for k in range(unsigned(len(blocks))):
        chosen, run = blocks[k, 0], blocks[k, 1]
        first = second = spread(np.uint64(0))
        for entry in range(unsigned(len(entries))):
            place = entries[entry, PLACE]
            rows, later = spread(entries[entry, MASK] & bits[place + chosen]), variable(place + run)
            first = first + ones_in(load(bits, later) & rows)
            second = second + ones_in(load(bits, later + LANES) & rows)
        store(both, SINGLE_LANES * variable(k), as_singles(first, second) * unit)


@inner
def _quarters(pairs: Pairs, label: int, weight: Lanes, k: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Return the weight that has both of a block's pair, only its candidate, only the later one, or neither."""
    tally, both = pairs.by_candidate[label], load(pairs.by_block[label], SINGLE_LANES * variable(k))
    chosen, later = spread(tally[pairs.blocks[k, 0]]), load(tally, variable(pairs.blocks[k, 1])) - both
    return both, chosen - both, later, weight - chosen - later


@inner
def _add_quarters(pairs: Pairs, tally: Floats, count: int, logistic: bool, is_rough: bool) -> None:
    sums, positive, negative = pairs.by_block[_SUMS], spread(np.float32(tally[0, -1])), spread(np.float32(tally[1, -1]))
    for k in range(unsigned(count)):
        p, n = _quarters(pairs, variable(0), positive, k), _quarters(pairs, variable(1), negative, k)
        if is_rough:
            having = rough_entropy(p[0], n[0]) + rough_entropy(p[1], n[1])
            lacking = rough_entropy(p[2], n[2]) + rough_entropy(p[3], n[3])
        else:
            having = least_loss(p[0], n[0], logistic) + least_loss(p[1], n[1], logistic)
            lacking = least_loss(p[2], n[2], logistic) + least_loss(p[3], n[3], logistic)
        store(sums, SINGLE_LANES * variable(k), load(sums, SINGLE_LANES * variable(k)) + (having + lacking))


@inner
def _keep_below(pairs: Pairs, count: int, ceiling: Lanes) -> int:
    blocks, sums, kept = pairs.blocks, pairs.by_block[_SUMS], unsigned(0)
    for k in range(unsigned(count)):
        bound = load(sums, SINGLE_LANES * variable(k))
        store(sums, SINGLE_LANES * variable(kept), bound)
        blocks[kept, 0], blocks[kept, 1] = blocks[k, 0], blocks[k, 1]
        kept += unsigned(below(bound, ceiling) != 0)
    return variable(kept)


@simd
def _to_singles(singles: Singles, values: Floats) -> None:
    for c in range(len(values)):
        singles[c] = values[c]


@inner
def _next_blocks(pairs: Pairs, first: int, bounds: Floats) -> tuple[int, int]:
    """List the blocks of some open candidates from `first` on, at their prices. Return their end, and the count."""
    prices, c, count = pairs.by_candidate[_PRICES], first, 0
    while c < pairs.width and count < _BLOCKS_AT_ONCE:
        for run in range(c + 1, pairs.width if bounds[c] < np.inf else 0, SINGLE_LANES):
            store(pairs.by_block[_SUMS], SINGLE_LANES * count, load(prices, run) + spread(prices[c]))
            pairs.blocks[count, 0], pairs.blocks[count, 1] = c, run
            count += 1
        bounds[c], c = np.inf, c + 1
    return c, count


@inner
def bound_pairs(
    packed: Packed,
    pairs: Pairs,
    first_cell: int,
    tallies: Floats,
    first: int,
    ceiling: float,
    bounds: Floats,
    logistic: bool,
) -> int:
    """Bound each candidate from `first` on with any later one: by 0 if a pair may beat the ceiling, else by infinity.

    One whose bound is infinite already is skipped. Counts the terms.
    """
    (cells, weight), starts = _list_mixed(tallies, pairs.mixed), packed.starts[2 * first_cell :]
    is_rough = logistic and starts[2 * len(tallies)] - starts[0] < _WORDS_FOR_FINE_CHORDS * 2 * len(tallies)
    raised = spread(np.float32(ceiling + _ROUNDING * (_ROUNDINGS_OF_WEIGHT * weight + (cells + 20) * abs(ceiling))))
    terms = 0
    while first < pairs.width:
        end, count = _next_blocks(pairs, first, bounds)
        for cell in pairs.mixed[:cells, 1]:
            if count == 0:
                break
            for label in range(2):
                entries = packed.entries[starts[2 * cell + label] : starts[2 * cell + label + 1]]
                _weigh_both(packed.bits, entries, packed.units[label], pairs.blocks[:count], pairs.by_block[label])
                _to_singles(pairs.by_candidate[label, first:], tallies[cell, label, first:])
                terms += count * (10 + 2 * len(entries))
            _add_quarters(pairs, tallies[cell], count, logistic, is_rough)
            count = _keep_below(pairs, count, raised)
        for k in range(count):
            bounds[pairs.blocks[k, 0]] = 0.0
        first = end
    return terms

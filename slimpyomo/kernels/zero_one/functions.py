"""The least loss on a few two-valued features, from a list of all the predictions that a score on them can make.

Thousands of cards make the same predictions, so the list is far shorter than a search of the points.
"""

from functools import cache
from itertools import combinations_with_replacement, permutations

import numpy as np

from slimpyomo.kernels.arithmetic import fill
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.compile import inner, kernel
from slimpyomo.kernels.tree.table import Table
from slimpyomo.kernels.zero_one.zones import Merged, Tracks

MOST_FEATURES = 5  # six have 15 million functions
_LARGEST_WEIGHT = 5  # that any threshold function of five variables needs (Muroga, 1971)
_ENDS = (0, 2, 6, 20, 124, 2006, 96578)  # of each number of features' stretch in the list


@cache
def threshold_functions() -> Ints:
    """List, for 0 to 5 features in turn, every truth table of `weights . features > threshold`, as bits."""
    return np.concatenate([_functions_of(count) for count in range(MOST_FEATURES + 1)])


def _functions_of(count: int) -> Ints:
    """Take the functions with sorted weights from 0 up, then reorder their variables, and then negate them."""
    patterns, bits = np.arange(1 << count), 1 << np.arange(count)
    corners = (patterns[:, None] & bits) > 0
    weights = np.array(list(combinations_with_replacement(range(_LARGEST_WEIGHT + 1), count)))
    tables = (weights @ corners.T)[:, None] > np.arange(-1, count * _LARGEST_WEIGHT + 1)[:, None]
    reordered = np.array([corners @ bits[list(order)] for order in permutations(range(count))])
    for places in (reordered, patterns[:, None] ^ patterns):
        functions = np.unique(tables @ (1 << patterns))
        tables = ((functions[:, None] >> patterns & 1) > 0)[:, places]
    return np.unique(tables @ (1 << patterns))


@kernel
def _sums_by_byte(table: Table, merged: Merged, features: Ints) -> Floats:
    """For each track and byte of a truth table, add up the cost of the eight cells under each of its 256 values."""
    by_pattern, sums = np.empty((2, 32)), np.empty((len(merged.costs) - 1, 4, 256))
    for track in range(len(sums)):
        fill(by_pattern[0], 0.0)
        fill(by_pattern[1], 0.0)
        for i in range(len(merged.cells.row)):
            pattern = 0
            for j in features:
                pattern = 2 * pattern + (table.columns[j, merged.cells.row[i]] != table.levels[j, 0])
            by_pattern[0, pattern], by_pattern[1, pattern] = merged.costs[track, 0, i], merged.costs[track, 1, i]
        for byte in range(4):
            row = sums[track, byte]
            row[0] = 0.0
            for bit in range(8):
                for value in range(1 << bit):
                    row[value + (1 << bit)] = row[value] + by_pattern[1, 8 * byte + bit]
                    row[value] += by_pattern[0, 8 * byte + bit]
    return sums


@inner
def _cost(sums: Floats, track: int, function: int) -> float:
    low = sums[track, 0, function & 255] + sums[track, 1, function >> 8 & 255]
    return float(low + sums[track, 2, function >> 16 & 255] + sums[track, 3, function >> 24 & 255])


@kernel
def least_over_functions(table: Table, tracks: Tracks, merged: Merged, features: Ints) -> float:
    """Return the least of track 0 among the functions that keep within all caps; 0 where the list does not apply.

    With one threshold, a card's predictions on these features are one of them, whatever its points.
    """
    applies = len(tracks.functions) > 0 and len(features) <= MOST_FEATURES
    for j in features:
        applies &= table.two_valued[j]
    if not applies:
        return 0.0
    sums, least = _sums_by_byte(table, merged, features), np.inf
    for function in tracks.functions[_ENDS[len(features)] : _ENDS[len(features) + 1]]:
        loss, track = _cost(sums, 0, function), 1
        while loss < least and track < len(sums) and _cost(sums, track, function) <= tracks.caps[track]:
            track += 1
        least = loss if loss < least and track == len(sums) else least
    return least - 1e-13

"""Pairs of rows that want opposite predictions: finding the close ones, and matching them."""

import numpy as np

from slimpyomo.kernels.arrays import Floats, Ints, Words
from slimpyomo.kernels.compile import entry, inner
from slimpyomo.kernels.lanes import LANES, as_floats, below, load, ones_in, spread, store


@inner
def _insert(distances: Floats, nearest: Ints, distance: float, other: int) -> None:
    place = len(nearest) - 1
    while place > 0 and distances[place - 1] > distance:
        distances[place], nearest[place] = distances[place - 1], nearest[place - 1]
        place -= 1
    distances[place], nearest[place] = distance, other


@entry
def find_nearest(rows: Words, others: Words, count: int, nearest: Ints) -> None:
    """List, for each row, those of `count` others that share the fewest bits with it.

    `others` is by word, and padded to whole lanes. Each row starts elsewhere, so that ties go to different ones.
    """
    distances, shared, blocks = np.empty(nearest.shape[1]), np.empty(LANES), others.shape[1] // LANES
    for i in range(len(rows)):
        for place in range(len(distances)):
            distances[place] = np.inf
        block = LANES * (i * 7919 % blocks)
        for _ in range(blocks):
            block = block + LANES if block + LANES < others.shape[1] else 0
            bits = spread(np.uint64(0))
            for word in range(rows.shape[1]):
                bits = bits + ones_in(load(others[word], block) & spread(rows[i, word]))
            if below(as_floats(bits), spread(distances[-1])):
                store(shared, 0, as_floats(bits))
                for lane in range(min(LANES, count - block)):
                    if shared[lane] < distances[-1]:
                        _insert(distances, nearest[i], shared[lane], block + lane)


@entry
def match(pairs: Ints, order: Ints, left: Floats, flows: Floats) -> None:
    """Give each pair in turn as much weight as both of its rows have left."""
    for k in order:
        flows[k] = min(left[pairs[k, 0]], left[pairs[k, 1]])
        left[pairs[k, 0]] -= flows[k]
        left[pairs[k, 1]] -= flows[k]

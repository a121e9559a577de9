"""Harrell's concordance, from sorted sums instead of pairs."""

from typing import NamedTuple

import numpy as np

from slimpyomo.data.columns import Floats
from slimpyomo.data.raw import Flags


class Pairs(NamedTuple):
    """By row: the weight of the rows that it can be compared with, and of those that the totals put in order.

    Equal totals count a half.
    """

    comparable: Floats
    concordant: Floats


def pairs_of(totals: Floats, time: Floats, event: Flags, weights: Floats) -> Pairs:
    """Two rows are comparable if one had its event while the other was still followed, and free of it."""
    moment = 2 * np.unique(time, return_inverse=True)[1] + ~event
    rank = np.unique(totals, return_inverse=True)[1]
    later = _earlier_and_above(-moment, rank.max() - rank, weights)
    earlier = _earlier_and_above(moment, rank, weights * event)
    return Pairs(*(event * after + before for after, before in zip(later, earlier, strict=True)))


def _earlier_and_above(moment: np.ndarray, rank: np.ndarray, weights: Floats) -> tuple[Floats, Floats]:
    """Return the weight of each row's earlier rows, and of those with a higher rank, plus half of those with its own.

    Two ranks are told apart by the highest bit in which they differ, so each bit takes one pass.
    """
    order = np.argsort(moment, kind="stable")
    moment, rank, weights, above = moment[order], rank[order], weights[order], np.zeros(len(order))
    earlier = np.empty(len(order))
    earlier[order] = _sums_before(weights, np.zeros_like(rank), moment)
    for bit in reversed(range(int(rank.max()).bit_length())):
        has_bit = (rank >> bit) & 1 == 1
        above[order] += ~has_bit * _sums_before(weights * has_bit, rank >> (bit + 1), moment)
        parted = np.concatenate([np.flatnonzero(~has_bit), np.flatnonzero(has_bit)])
        order, moment, rank, weights = order[parted], moment[parted], rank[parted], weights[parted]
    above[order] += _sums_before(weights, rank, moment) / 2
    return earlier, above


def _sums_before(weights: Floats, group: np.ndarray, moment: np.ndarray) -> Floats:
    """Sum the weights of a group's earlier moments. Its rows stand together, in the order of their moments."""
    before, places = np.append(0, weights.cumsum()), np.arange(len(weights))
    opens_group = np.append(True, group[1:] != group[:-1])
    opens_moment = opens_group | np.append(True, moment[1:] != moment[:-1])
    return before[np.maximum.accumulate(places * opens_moment)] - before[np.maximum.accumulate(places * opens_group)]

"""Bounds from cells. Rows that agree on a subset share a total, so no score beats each cell's own best prediction.

A tally holds, for one cell, the weight of its positives and negatives that have each candidate. Its length is a
multiple of the lanes. Its last column, which every row has, holds the cell's own weight.
"""

import math
from itertools import pairwise, starmap

from slimpyomo.kernels.arithmetic import log
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.compile import inner, simd
from slimpyomo.kernels.lanes import LANES, Lanes, below, greater, lesser, load, spread, store

EMPTY = 1e-14  # a weight that is only the residue of subtractions


def _chord(low: float, high: float) -> tuple[float, float]:
    """Return the slope and the height of the line through the entropies of two risks, a little lowered."""
    at_low, at_high = (-sum(p * math.log(p) for p in (risk, 1 - risk) if p) for risk in (low, high))
    slope = (at_high - at_low) / (high - low)
    return (1 - 1e-12) * slope, (1 - 1e-12) * (at_low - slope * low)


_RISKS = (0.0, 0.022, 0.075, 0.154, 0.256, 0.374, 0.5)  # they leave the same gap under each chord: 0.008
_FINE, _ROUGH = (tuple(starmap(_chord, pairwise(_RISKS[::step]))) for step in (1, 2))


@inner
def _least_of_three(chords: tuple[tuple[float, float], ...], positive: Lanes, negative: Lanes) -> Lanes:
    """Each chord lies below the entropy between its ends, as that is concave, and there it is the least of them."""
    (a, b, c), lighter, total = chords, lesser(positive, negative), positive + negative
    first = lighter * a[0] + total * a[1] if a[1] else lighter * a[0]
    second, third = lighter * b[0] + total * b[1], lighter * c[0] + total * c[1]
    return lesser(first, lesser(second, third))


@inner
def rough_entropy(positive: Lanes, negative: Lanes) -> Lanes:
    return _least_of_three(_ROUGH, positive, negative)


@inner
def least_loss(positive: Lanes, negative: Lanes, logistic: bool) -> Lanes:
    """Bound a cell's loss: by its lighter class, or by the chords of its entropy."""
    if not logistic:
        return lesser(positive, negative)
    return lesser(_least_of_three(_FINE[:3], positive, negative), _least_of_three(_FINE[3:], positive, negative))


@inner
def block_of(candidate: int) -> int:
    return candidate & -LANES


@inner
def is_mixed(tallies: Floats, cell: int) -> bool:
    return bool(tallies[cell, 0, -1] > EMPTY and tallies[cell, 1, -1] > EMPTY)


@simd
def bound_splits(tallies: Floats, first: int, prices: Floats, ceiling: float, bounds: Floats, logistic: bool) -> int:
    """Bound the loss and the price of adding each candidate from `first` on. Count the terms.

    Cells only add to a bound, so a block of candidates at the ceiling needs no more of them.
    """
    terms = 0
    for block in range(block_of(first), len(bounds), LANES):
        bound = load(prices, block)
        for cell in range(len(tallies)):
            if is_mixed(tallies, cell):
                having_p, having_n = load(tallies[cell, 0], block), load(tallies[cell, 1], block)
                lacking_p, lacking_n = spread(tallies[cell, 0, -1]) - having_p, spread(tallies[cell, 1, -1]) - having_n
                bound = bound + (least_loss(having_p, having_n, logistic) + least_loss(lacking_p, lacking_n, logistic))
                terms += 1
                if below(bound, spread(ceiling)) == 0:
                    break
        store(bounds, block, bound)
    return terms


@simd
def bound_branches(tallies: Floats, first: int, additions: int, bounds: Floats, lost: Floats, logistic: bool) -> None:
    """Add to each candidate's bound the least loss with it and up to `additions` later ones.

    The rows of a cell that have none of those stay together, so they alone bound its loss, which never falls as
    a weight grows. The others weigh at most `additions` times the heaviest later candidate.
    """
    for cell in range(len(tallies)):
        if is_mixed(tallies, cell):
            for label in range(2):
                heaviest = lost[label, -1] = 0.0
                for c in range(len(bounds) - 2, block_of(first) - 1, -1):
                    lost[label, c] = additions * heaviest
                    heaviest = tallies[cell, label, c] if tallies[cell, label, c] > heaviest else heaviest
            for block in range(block_of(first), len(bounds), LANES):
                with_p, with_n = load(tallies[cell, 0], block), load(tallies[cell, 1], block)
                lost_p, lost_n = load(lost[0], block), load(lost[1], block)
                lacking_p, lacking_n = spread(tallies[cell, 0, -1]) - with_p, spread(tallies[cell, 1, -1]) - with_n
                having = greater(least_loss(with_p - lost_p, with_n - lost_n, logistic), spread(0.0))
                lacking = greater(least_loss(lacking_p - lost_p, lacking_n - lost_n, logistic), spread(0.0))
                store(bounds, block, load(bounds, block) + having + lacking)


@inner
def split_weights(tallies: Floats, chosen: int, weights: Floats) -> None:
    """Write, by label, the weight of each cell's rows that lack a candidate, and then of those that have it."""
    for cell in range(len(tallies)):
        for label in range(2):
            weights[label, len(tallies) + cell] = tallies[cell, label, chosen]
            weights[label, cell] = tallies[cell, label, -1] - tallies[cell, label, chosen]


@simd
def entropy(positive: Floats, negative: Floats) -> float:
    """Return the least logistic loss of some cells."""
    loss = 0.0
    for i in range(len(positive)):
        p, n = positive[i] if positive[i] > 1e-300 else 1e-300, negative[i] if negative[i] > 1e-300 else 1e-300
        loss += (p + n) * log(p + n) - p * log(p) - n * log(n)
    return loss

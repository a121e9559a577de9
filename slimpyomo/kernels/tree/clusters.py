"""One bound for a cluster of features that nearly agree, such as neighbouring thresholds of a column.

On the rows where they agree, they all split a cell alike. A cell's loss never rises as rows are left out. So the bound
on those rows holds for each member, and a pair of later candidates that it rules out is not tried with any of them.
"""

import numpy as np

from slimpyomo.kernels.arithmetic import fill
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.compile import inner
from slimpyomo.kernels.tree.packed import Packed, split_packed, tally_packed
from slimpyomo.kernels.tree.pairs import Pairs, bound_pairs

# Counted in bounds of one member: what a cluster's costs, what may be lost on them, and what each one untried restores.
_COST, FIRST_CREDIT, _ALLOWANCE = 1.3, 3.0, 0.1


@inner
def end_of_cluster(cluster_of: Ints, candidates: Ints, first: int) -> int:
    end = first + 1
    while end < len(candidates) and cluster_of[candidates[end]] == cluster_of[candidates[first]]:
        end += 1
    return end


@inner
def bound_cluster(
    packed: Packed,
    pairs: Pairs,
    first_cell: int,
    children: Floats,
    first: int,
    prices: Floats,
    ceiling: float,
    bounds: Floats,
    logistic: bool,
    credit: float,
) -> tuple[float, int]:
    """Fill `bounds` as `bound_pairs` would after any one member, while there is `credit`; and else with 0.

    The members begin at `first`, and have these `prices`. Returns the credit after what was saved, and the terms.
    """
    fill(bounds, 0.0)
    if len(prices) == 1 or credit <= 0:
        return credit + _ALLOWANCE * (credit <= 0), 0
    parents, cheapest = len(children) // 2, np.inf
    for price in prices:
        cheapest = price if price < cheapest else cheapest
    split_packed(packed, first_cell, parents, first, first + len(prices))
    terms = tally_packed(packed, first_cell + parents, first + 1, children)
    terms += bound_pairs(packed, pairs, first_cell + parents, children, first + 1, ceiling - cheapest, bounds, logistic)
    spared = every = 0
    for c in range(first + 1, pairs.width):
        spared, every = spared + (pairs.width - c) * (bounds[c] > 0), every + pairs.width - c
    return credit + len(prices) * spared / every - _COST, terms

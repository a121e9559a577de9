"""Which categories to put on one line, such as "purpose in {car, repairs}"."""

import numpy as np
from scipy.special import chdtrc

from slimpyomo.data.columns import Floats

# A group is picked from very many, so its categories must differ by more than this chance would explain.
_LEVEL = 0.001


def nested_groups(weights: Floats, positive: Floats, count: int, least: float, with_ends: bool) -> list[list[int]]:
    """Rank categories by their shrunken event rate, and return the shorter side of the best splits of that ranking.

    For a convex loss, the best split of the categories in two is one of these. Each side needs a weight of `least`.
    `with_ends` allows the splits that leave one category alone.
    """
    rate, degrees = positive.sum() / weights.sum(), len(weights) - 1
    statistic = ((positive - rate * weights) ** 2 / weights).sum() / (rate * (1 - rate)) if 0 < rate < 1 else 0.0
    if (degrees < 3 and not with_ends) or chdtrc(degrees, statistic) > _LEVEL:
        return []
    # The rows that a prior is worth, from how far the spread of the rates exceeds that of chance.
    prior = (weights.sum() - weights @ weights / weights.sum()) / (statistic - degrees)
    order = np.argsort(((positive + prior * rate) / (weights + prior)).round(12), kind="stable")
    below, events = weights[order].cumsum()[:-1], positive[order].cumsum()[:-1]
    above = weights.sum() - below
    gain = np.where(np.minimum(below, above) >= least, (events - rate * below) ** 2 / (below * above), 0.0)
    if not with_ends:
        gain[[0, -1]] = 0.0
    splits = sorted(1 + k for k in np.argsort(-gain.round(12), kind="stable")[:count].tolist() if gain[k] > 0)
    return [sorted(min(order[:k].tolist(), order[k:].tolist(), key=len)) for k in splits]

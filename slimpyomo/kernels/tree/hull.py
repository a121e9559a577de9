"""The ROC hull of some cells. A score gives a cell one total, so it flags all of the cell or none."""

import numpy as np

from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.compile import inner, simd

NO_CORNERS = np.zeros((0, 2))
_HALVINGS = 14


@simd
def hull_reaches(positive: Floats, negative: Floats, most_missed: float, most_alarms: float) -> bool:
    """False proves that every choice of cells to flag misses too many positives, or flags too many negatives.

    Weigh the two excesses in any proportion. Each cell can take its cheaper side, and if the sum is still above zero,
    no choice keeps both within their limits.
    """
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        share, missed, alarms = (low + high) / 2, -most_missed, -most_alarms
        for i in range(len(positive)):
            is_flagged = share * positive[i] > (1.0 - share) * negative[i]
            missed += 0.0 if is_flagged else positive[i]
            alarms += negative[i] if is_flagged else 0.0
        if share * missed + (1.0 - share) * alarms > 0:
            return False
        if missed <= 0 and alarms <= 0:
            break
        low, high = (share, high) if missed > 0 else (low, share)
    return most_missed >= 0 and most_alarms >= 0


@inner
def hull_reaches_all(weights: Floats, cells: int, corners: Floats) -> bool:
    """Take the weights by label and cell, and corners that each hold the two limits."""
    reached = 0
    for corner in corners:
        reached += hull_reaches(weights[0, :cells], weights[1, :cells], corner[0], corner[1])
    return reached == len(corners)

"""Whether some total can flag enough of the positives, and few enough of the negatives.

A corner is the most weight of positives that may be missed, and the most of negatives that may be flagged.
"""

import numpy as np

from slimpyomo.kernels.arithmetic import fill
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.compile import kernel, simd
from slimpyomo.kernels.logistic.strips import Strips, fill_totals
from slimpyomo.kernels.tree.hull import hull_reaches
from slimpyomo.kernels.tree.propagation import HIGH, LOW

_HALVINGS, _MOST_THRESHOLDS = 10, 64
_OPEN_POSITIVE, _OPEN_NEGATIVE = 2, 3  # rows of the work, after each cell's least and greatest total


@simd
def _add_ranges(column: Floats, low: float, high: float, work: Floats) -> None:
    """A total with a fraction is widened, as a card may round it otherwise."""
    for i in range(len(column)):
        value = column[i]
        rounding = 0.0 if value == np.floor(value) else 1e-11 * (1.0 + abs(value)) * (abs(low) + abs(high))
        work[LOW, i] += (low if value > 0 else high) * value - rounding
        work[HIGH, i] += (high if value > 0 else low) * value + rounding


@kernel
def _fill_ranges(strips: Strips, box: Floats, work: Floats) -> None:
    """Write each cell's least and greatest total."""
    only, column = np.empty(len(strips.features)), np.empty(work.shape[1])
    for row in (only, work[LOW], work[HIGH]):
        fill(row, 0.0)
    for a in range(len(only) - 1):
        low, high = box[LOW, strips.features[a]], box[HIGH, strips.features[a]]
        if low != 0 or high != 0:
            only[a] = 1.0
            fill_totals(strips, only, column)
            _add_ranges(column, low, high, work)
            only[a] = 0.0


@simd
def _split_at(strips: Strips, threshold: float, work: Floats) -> tuple[float, float]:
    """Return the positives that are surely missed, and the negatives that are surely flagged. Note the open cells."""
    missed = alarms = 0.0
    for i in range(work.shape[1]):
        is_below, is_above = work[HIGH, i] < threshold, work[LOW, i] >= threshold
        missed += strips.positive[i] if is_below else 0.0
        alarms += strips.negative[i] if is_above else 0.0
        work[_OPEN_POSITIVE, i] = 0.0 if is_below or is_above else strips.positive[i]
        work[_OPEN_NEGATIVE, i] = 0.0 if is_below or is_above else strips.negative[i]
    return missed, alarms


@simd
def _least_above(values: Floats, floor: float) -> float:
    least = np.inf
    for i in range(len(values)):
        least = values[i] if floor < values[i] < least else least
    return least


@simd
def _some_threshold_reaches(strips: Strips, most_missed: float, most_alarms: float, work: Floats) -> bool:
    """Try the cells' greatest totals, upwards from one that flags too many.

    Raising a threshold to the next of those misses no more for sure, and flags no more for sure, so none is skipped.
    """
    threshold, high = _least_above(work[LOW], -np.inf) - 1.0, -np.inf
    for i in range(work.shape[1]):
        high = work[LOW, i] if work[LOW, i] > high else high
    for _ in range(_HALVINGS):
        middle = (threshold + high) / 2
        threshold, high = (middle, high) if _split_at(strips, middle, work)[1] > most_alarms else (threshold, middle)
    for _ in range(_MOST_THRESHOLDS):
        threshold = _least_above(work[HIGH], threshold)
        missed, alarms = _split_at(strips, threshold, work)
        if missed > most_missed:
            return False
        if hull_reaches(work[_OPEN_POSITIVE], work[_OPEN_NEGATIVE], most_missed - missed, most_alarms - alarms):
            return True
    return True


@kernel
def box_reaches(strips: Strips, box: Floats, corners: Floats) -> bool:
    """False proves that no card in a box, indexed by feature, has a total for every corner."""
    if len(corners) == 0:
        return True
    work = np.empty((4, len(strips.positive)))
    _fill_ranges(strips, box, work)
    reached = 0
    while reached < len(corners) and _some_threshold_reaches(strips, corners[reached, 0], corners[reached, 1], work):
        reached += 1
    return reached == len(corners)

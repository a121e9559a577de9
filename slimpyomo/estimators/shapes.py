"""The shape of a column's effect, as its rows show it."""

import math

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import chdtrc, xlogy

from slimpyomo.data.columns import Floats

LEVEL = 0.001  # of the tests for a turn


def clearly_turns(events: np.ndarray, weights: np.ndarray) -> bool:
    """Test the event rates of a column's bins against the best rising or falling ones."""
    return _beats(_likelihood(events, weights, events / weights), _monotone(events, weights), len(weights) - 2)


def shape_of(events: np.ndarray, weights: np.ndarray) -> str:
    """Return the simplest shape that the event rates of a column's bins do not clearly refute."""
    single_turns = {
        shape: max(
            _isotonic(events[:k], weights[:k], not rises) + _isotonic(events[k:], weights[k:], rises)
            for k in range(len(weights) + 1)
        )
        for shape, rises in (("valley", True), ("peak", False))
    }
    shape = max(single_turns, key=lambda shape: single_turns[shape])
    if _beats(_likelihood(events, weights, events / weights), single_turns[shape], len(weights) - 3):
        return "any"
    return shape if single_turns[shape] - _monotone(events, weights) > -math.log(LEVEL) else "monotone"


def _beats(free: float, bound: float, degrees: int) -> bool:
    return degrees > 0 and bool(chdtrc(degrees, max(2 * (free - bound), 0)) < LEVEL)


def _monotone(events: Floats, weights: Floats) -> float:
    return max(_isotonic(events, weights, rises) for rises in (True, False))


def _isotonic(events: Floats, weights: Floats, rises: bool) -> float:
    if not len(weights):
        return 0.0
    return _likelihood(events, weights, isotonic_regression(events / weights, weights=weights, increasing=rises).x)


def _likelihood(events: Floats, weights: Floats, rates: Floats) -> float:
    others = np.maximum(weights - events, 0)
    return float((xlogy(events, rates) + xlogy(others, 1 - rates.clip(max=1 - 1e-12))).sum())

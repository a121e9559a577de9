"""Where to cut a numeric column: at round numbers, near its quantiles or where the outcome changes."""

import math
from decimal import Decimal
from itertools import pairwise

import numpy as np
from scipy.special import xlogy

from slimpyomo.data.columns import Floats

_MOST_CANDIDATES = 200
_MOST_GRADES = 10
_LEAST_SHARE_BETWEEN_CUTS = 0.02
_SLACK = 1e-9  # so that rounding in sums of weights settles no tie


def roundest(low: float, high: float) -> tuple[float, float]:
    """Return the roundest number above `low` and at most `high`, and the step of which it is a multiple."""
    top = Decimal(repr(high))
    first = math.floor(math.log10(max(abs(low), abs(high)))) + 1
    for exponent in range(first, first - 18, -1):
        for step in (Decimal(1).scaleb(exponent), Decimal(5).scaleb(exponent - 1)):
            value = float(math.floor(top / step) * step)
            if low < value <= high:
                return value, float(step)
    return high, 0.0


class Candidates:
    """Round thresholds spread over a column, each with the share of the weight that lies below it."""

    def __init__(self, values: Floats, weights: Floats, positive: Floats | None) -> None:
        distinct, place = np.unique(values, return_inverse=True)
        below = np.concatenate([[0], np.bincount(place, weights).cumsum()]) / weights.sum()
        marks = distinct
        if len(distinct) > _MOST_CANDIDATES:
            at = np.searchsorted(below[1:-1], np.linspace(0, 1, _MOST_CANDIDATES + 1) - _SLACK)
            marks = distinct[np.unique(at)]
        self.values, self.steps = np.array([roundest(*gap) for gap in pairwise(marks.tolist())]).reshape(-1, 2).T
        if len(distinct) <= _MOST_GRADES and (distinct == distinct.round()).all():
            self.values = distinct[1:]  # a grade is best cut at a value that it takes
        ends = np.r_[0, np.searchsorted(distinct, self.values), len(distinct)]
        self._share = below[ends]
        if positive is not None:
            self._positive = np.concatenate([[0], np.bincount(place, positive).cumsum()])[ends] / weights.sum()

    def by_quantile(self, count: int) -> list[float]:
        """Take the roundest candidate near each quantile."""
        chosen = set()
        for quantile in np.arange(1, count + 1) / (count + 1):
            distance = np.abs(self._share[1:-1] - quantile)
            near = distance <= distance.min() + 0.1 / (count + 1) + _SLACK
            chosen.add(self._roundest_of(np.flatnonzero(near), distance[near]))
        return self.values[sorted(chosen)].tolist()

    def by_outcome(self, count: int) -> list[float]:
        """Add the cut that most lowers the outcome's entropy, or a rounder one that does nearly as well, and repeat."""
        edges = np.array([0, len(self._share) - 1])
        places, whole = np.arange(1, edges[-1]), self._entropy(edges[:1], edges[1:])[0]
        for _ in range(count):
            after = np.searchsorted(edges, places)
            low, high = edges[after - 1], edges[after]
            left_over = self._entropy(low, places) + self._entropy(places, high)
            gain = self._entropy(low, high) - left_over
            smaller = np.minimum(self._share[places] - self._share[low], self._share[high] - self._share[places])
            allowed = (smaller >= _LEAST_SHARE_BETWEEN_CUTS - _SLACK) & (gain > _SLACK)
            if not allowed.any():
                if len(edges) > 2:
                    break
                # A column that is nearly constant, or that matters only with others, still gets its lines.
                return self.values[[gain.argmax()]].tolist() if gain.max() > _SLACK else self.by_quantile(count)
            best = np.where(allowed, gain, -1).argmax()
            # Roundness may cost 5% of the gain, or more of a slight one, but never blurs a sharp boundary.
            price = min(max(0.05 * gain[best], 0.002 * whole), 0.5 * gain[best], 0.01 * left_over[best])
            good = allowed & (gain >= gain[best] - price - _SLACK)
            edges = np.sort([*edges, 1 + self._roundest_of(np.flatnonzero(good), -gain[good])])
        return self.values[edges[1:-1] - 1].tolist()

    def _roundest_of(self, among: np.ndarray, fault: Floats) -> int:
        return int(among[np.lexsort((fault.round(9), -self.steps[among]))[0]])

    def _entropy(self, low: np.ndarray, high: np.ndarray) -> Floats:
        weight, positive = self._share[high] - self._share[low], self._positive[high] - self._positive[low]
        negative = np.maximum(weight - positive, 0)
        return xlogy(weight, weight) - xlogy(positive, positive) - xlogy(negative, negative)

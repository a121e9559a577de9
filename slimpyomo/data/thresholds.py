"""The thresholds of a numeric column: at round numbers, near its quantiles or where the outcome changes."""

from typing import Any

import numpy as np
from scipy.special import xlogy

from slimpyomo.data.columns import Floats
from slimpyomo.data.raw import as_typed

_MOST_CANDIDATES = 200
_MOST_GRADES = 10
_LEAST_SHARE_BETWEEN_CUTS = 0.02
_LEAST_SHARE_OF_A_CLASS = 0.1  # which lets a rare outcome have a narrower band
_MOSTLY = 0.5  # the share of a column that makes it mostly one value
_CLEAR_GAIN = 3.0  # in log-likelihood: twenty times as likely
_ROOM_FOR_ROUNDNESS = 0.01  # as a share of the rows
_SLACK = 1e-9  # so that rounding in sums of weights settles no tie


def roundest(lows: Floats, highs: Floats) -> tuple[Floats, Floats]:
    """Return the roundest number above each low and at most its high, and the step of which it is a multiple."""
    first, size_of = np.unique(np.floor(np.log10(np.maximum(np.abs(lows), np.abs(highs)))) + 1, return_inverse=True)
    exponents, digits = first[:, None] - (np.arange(36) + 1) // 2, np.tile([1.0, 5.0], 18)
    with np.errstate(all="ignore"):
        # Powers of ten above 1 are exact, so an integer times or over one is the float nearest the decimal.
        up, down = (10.0 ** np.maximum(exponents, 0))[size_of], (10.0 ** np.maximum(-exponents, 0))[size_of]
        multiples = np.round(highs[:, None] * down / (digits * up))
        multiples -= multiples * digits * up / down > highs[:, None]
        values = multiples * digits * up / down + 0.0
    fits = (lows[:, None] < values) & (values <= highs[:, None])
    at = np.arange(len(lows)), fits.argmax(axis=1)
    return np.where(fits[at], values[at], highs), np.where(fits[at], (digits * up / down)[at], 0.0)


def _without_the_mode(shares: Floats) -> Floats:
    others = np.where(np.arange(len(shares)) == shares.argmax(), 0.0, shares)
    return others / others.sum() if others.any() else shares


class Candidates:
    """Round thresholds spread over a column, each with the share of the weight that lies below it."""

    def __init__(
        self, values: Floats, weights: Floats, positive: Floats | None, least: float = 0.0, are_ranks: bool = False
    ) -> None:
        """Each side of a threshold needs a weight of `least`."""
        distinct, place = np.unique(values, return_inverse=True)
        self._weight = weights.sum()
        by_value = np.bincount(place, weights) / weights.sum()
        events = by_value if positive is None else np.bincount(place, positive) / weights.sum()
        others = _without_the_mode(by_value) if by_value.max() > _MOSTLY else by_value
        marks = distinct
        if len(distinct) > _MOST_CANDIDATES:
            grid = np.linspace(0, 1, _MOST_CANDIDATES + 1) - _SLACK
            commonest = 0 if others is by_value else by_value.argmax()
            marks = distinct[np.unique(np.r_[0, np.searchsorted(others.cumsum()[:-1], grid), commonest])]
        # SQLite's query takes a widened float32 for its decimal, so no threshold may fall between the two.
        lows = np.maximum(marks[:-1], as_typed(marks[:-1]))
        self.values, self.steps = roundest(np.where(lows < marks[1:], lows, marks[:-1]), marks[1:])
        if are_ranks or (len(distinct) <= _MOST_GRADES and (distinct == distinct.round()).all()):
            self.values = marks[1:]  # the best threshold for a grade is a value that it takes
            self.steps = np.zeros_like(self.steps) if are_ranks else self.steps
        ends: Any = np.searchsorted(distinct, self.values)
        below = by_value.cumsum()[ends - 1] * weights.sum()
        is_backed = np.minimum(below, weights.sum() - below) >= least - _SLACK
        self.values, self.steps = self.values[is_backed], self.steps[is_backed]
        ends = np.r_[0, ends[is_backed], len(distinct)]
        self._share, self._positive, self._others = (
            np.r_[0, part.cumsum()][ends] for part in (by_value, events, others)
        )

    def by_quantile(self, count: int) -> list[float]:
        """Take the roundest candidate near each quantile. Those that one value swallows go to the other values."""
        chosen = self._near_quantiles(self._share, count)
        if not np.array_equal(self._others, self._share):
            chosen |= self._near_quantiles(self._others, count - len(chosen))
        return self.values[sorted(chosen)].tolist()

    def by_balance(self, count: int) -> list[float]:
        """Take quantiles under which both classes weigh the same, so that thresholds lie where a rare outcome is.

        One value never swallows more than its share of the cuts. The cut that best splits the outcome is added only if
        it clearly beats them all, as at a sharp boundary: on few rows it is mostly luck.
        """
        parts = [part / part[-1] for part in (self._positive, self._share - self._positive) if part[-1] > _SLACK]
        steps = np.diff(np.mean(parts, axis=0))
        capped = np.minimum(steps, max(2 / (count + 1), np.sort(steps)[-2]))
        chosen = self._near_quantiles(np.r_[0, capped.cumsum()] / capped.sum(), count)
        places = np.arange(1, len(self._share) - 1)
        left_over = self._weight * (self._entropy(0 * places, places) + self._entropy(places, 0 * places - 1))
        is_sharp = left_over.min() < left_over[list(chosen)].min() - _CLEAR_GAIN
        return sorted({*self.values[sorted(chosen)].tolist(), *(self.by_outcome(1) if is_sharp else ())})

    def outermost(self) -> list[float]:
        """Take the roundest candidate at each end. A strong effect in a tail is best caught by the narrowest bin."""
        share = self._share[1:-1]
        distances = share - share[0], share[-1] - share
        near = [np.flatnonzero(distance <= _ROOM_FOR_ROUNDNESS + _SLACK) for distance in distances]
        return [
            float(self.values[self._roundest_of(some, far[some])]) for some, far in zip(near, distances, strict=True)
        ]

    def _near_quantiles(self, share: Floats, count: int) -> set[int]:
        chosen = set()
        for quantile in np.arange(1, count + 1) / (count + 1):
            distance = np.abs(share[1:-1] - quantile)
            near = distance <= distance.min() + 0.1 / (count + 1) + _SLACK
            chosen.add(self._roundest_of(np.flatnonzero(near), distance[near]))
        return chosen

    def by_outcome(self, count: int) -> list[float]:
        """Add the threshold that most lowers the outcome's entropy, or a rounder one nearly as good, and repeat."""
        edges = np.array([0, len(self._share) - 1])
        places, whole = np.arange(1, edges[-1]), self._entropy(edges[:1], edges[1:])[0]
        for _ in range(count):
            after = np.searchsorted(edges, places)
            low, high = edges[after - 1], edges[after]
            left_over = self._entropy(low, places) + self._entropy(places, high)
            gain = self._entropy(low, high) - left_over
            allowed = self._is_wide_enough(low, places) & self._is_wide_enough(places, high) & (gain > _SLACK)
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

    def _is_wide_enough(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        rare = self._positive if self._positive[-1] < 0.5 else self._share - self._positive
        is_wide = self._share[high] - self._share[low] >= _LEAST_SHARE_BETWEEN_CUTS - _SLACK
        return is_wide | (rare[high] - rare[low] >= _LEAST_SHARE_OF_A_CLASS * rare[-1] - _SLACK)

    def _roundest_of(self, among: np.ndarray, fault: Floats) -> int:
        return int(among[np.lexsort((fault.round(9), -self.steps[among]))[0]])

    def _entropy(self, low: np.ndarray, high: np.ndarray) -> Floats:
        weight, positive = self._share[high] - self._share[low], self._positive[high] - self._positive[low]
        negative = np.maximum(weight - positive, 0)
        return xlogy(weight, weight) - xlogy(positive, positive) - xlogy(negative, negative)

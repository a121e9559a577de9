"""The values that each feature's points may take, and the totals that follow from them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from slimpyomo.data.checks import integer
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Features
from slimpyomo.errors import InputError

Values = tuple[int, int] | Set[int] | range
Points = Values | Mapping[str, Values]

MOST_POINTS = 10_000


class Domain(NamedTuple):
    """The integers from `low` to `high`, but for those strictly inside one of the `gaps`."""

    low: int
    high: int
    gaps: tuple[tuple[int, int], ...] = ()

    @property
    def ends(self) -> tuple[int, int]:
        return self.low, self.high


def read_domain(values: Any, what: str, largest: float = np.inf) -> Domain:
    """Read a 2-tuple as an inclusive range, and a set as the allowed values."""
    if not isinstance(values, Set | range) and not (isinstance(values, tuple) and len(values) == 2):
        raise InputError(f"{what} must be a range such as (-5, 5) or a set such as {{0, 1, 5}}, not {values!r}.")
    numbers = [integer(value, f"Each value of {what}", -largest, largest) for value in values]
    if not numbers or (isinstance(values, tuple) and numbers[0] > numbers[1]):
        raise InputError(f"{what} is the empty range {values!r}. Allow at least one value, the lowest first.")
    if isinstance(values, tuple):
        return Domain(numbers[0], numbers[1])
    numbers.sort()
    return Domain(numbers[0], numbers[-1], tuple((a, b) for a, b in pairwise(numbers) if b > a + 1))


def read_points(data: Features, points: Points | None, default: tuple[int, int]) -> dict[str, Domain]:
    """Return every feature's domain. In a mapping, a feature's own entry overrides that of its column."""
    for feature, levels in data.scales.items():
        if any(isinstance(level, str) for level in levels):
            raise InputError(f"Column {feature!r} holds ordered text. Use likert_minlp, or convert it to numbers.")
    if not isinstance(points, Mapping):
        return dict.fromkeys(data.features, read_domain(default if points is None else points, "points", MOST_POINTS))
    unlisted = points.default_factory() if isinstance(points, defaultdict) and points.default_factory else default
    domains = dict.fromkeys(data.features, read_domain(unlisted, "points", MOST_POINTS))
    for name in sorted(points, key=lambda name: name in data.sources):
        domain = read_domain(points[name], f"points[{name!r}]", MOST_POINTS)
        domains |= dict.fromkeys(data.features_of(name), domain)
    return domains


def total_ranges(X: Floats, ranges: Sequence[Sequence[Any]] | Floats, most: int | None = None) -> Floats:
    """Return each row's least and greatest total, for points within `ranges` on at most `most` features."""
    extremes = np.zeros((2, len(X)))
    if most is None or most >= X.shape[1]:
        for column, (low, high, *_) in zip(X.T, ranges, strict=True):
            extremes[0] += np.minimum(low * column, high * column)
            extremes[1] += np.maximum(low * column, high * column)
        return extremes
    low, high = np.array([bounds[:2] for bounds in ranges], dtype=float).T
    for start in range(0, len(X), 10_000):
        rows = slice(start, start + 10_000)
        for side, sign in enumerate((-1, 1)):
            gains = np.maximum(np.maximum(sign * low * X[rows], sign * high * X[rows]), 0)
            extremes[side, rows] = sign * np.sort(gains, axis=1)[:, X.shape[1] - most :].sum(axis=1)
    return extremes


def totals_of(X: Floats, points: Floats) -> Floats:
    """Add up points in the order that a card does, so that both round alike."""
    totals = np.zeros(len(X))
    for j in np.flatnonzero(points):
        totals += points[j] * X[:, j]
    return totals


def common_unit(values: Floats, finest: int = 100_000) -> float:
    """Return the largest number that divides all the values, or 0 if it is under 1 / finest of the least."""
    sizes = np.unique(np.abs(values[values != 0]))
    if not len(sizes):
        return 0.0
    ratios, parts = sizes / sizes[0], 1
    while (off := np.abs(ratios * parts - np.round(ratios * parts)) > 1e-12 * ratios * parts).any():
        needed = math.lcm(parts, Fraction(ratios[off.argmax()]).limit_denominator(finest).denominator)
        if needed == parts or needed > finest:
            return 0.0
        parts = needed
    return float(sizes[0] / parts)

"""A figure with each row's influence on it, from which its interval follows, alone or paired with another's."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats
from slimpyomo.errors import InputError

Interval = Callable[[float, float], tuple[float, float]]  # of a variance and a level


class Statistic(NamedTuple):
    """The squares of the influences add up to the variance. A figure without them brings its own interval."""

    value: float = math.nan
    influence: Floats | None = None
    interval: Interval = lambda variance, level: (math.nan, math.nan)

    def estimate(self, level: float) -> tuple[float, float, float]:
        variance = math.nan if self.influence is None else float(self.influence @ self.influence)
        return self.value, *self.interval(variance, level)

    def stretched(self, factor: float, shift: float = 0.0) -> "Statistic":
        def interval(variance: float, level: float) -> tuple[float, float]:
            low, high = self.interval(variance / factor**2, level)
            return factor * low + shift, factor * high + shift

        return (
            self
            if self.influence is None
            else Statistic(factor * self.value + shift, factor * self.influence, interval)
        )

    def less(self, other: "Statistic") -> "Statistic":
        """Return the difference from a figure on the same rows."""
        if self.influence is not None and other.influence is not None:
            return normal(self.value - other.value, self.influence - other.influence)

        def interval(_: float, level: float) -> tuple[float, float]:
            (_, low, high), (_, other_low, other_high) = self.estimate(level), other.estimate(level)
            return low - other_high, high - other_low

        return Statistic(self.value - other.value, None, interval)


def normal(value: float, influence: Floats) -> Statistic:
    def interval(variance: float, level: float) -> tuple[float, float]:
        reach = normal_quantile(level) * math.sqrt(variance)
        return value - reach, value + reach

    return Statistic(value, influence, interval)


def share(value: float, influence: Floats, rows: float) -> Statistic:
    """Take Wilson's interval at the number of rows that has this variance, or at `rows` if nothing varies."""
    value = min(max(float(value), 0.0), 1.0)

    def interval(variance: float, level: float) -> tuple[float, float]:
        return wilson(value, value * (1 - value) / variance if variance > 1e-24 and 0 < value < 1 else rows, level)

    return Statistic(value, influence, interval)


def wilson(observed: Any, rows: Any, level: float = 0.95) -> tuple[Any, Any]:
    observed, pull = np.clip(observed, 0, 1), normal_quantile(level) ** 2 / rows
    centre, reach = observed + pull / 2, np.sqrt(pull * observed * (1 - observed) + pull**2 / 4)
    return np.clip((centre - reach) / (1 + pull), 0, observed), np.clip((centre + reach) / (1 + pull), observed, 1)


def effective_rows(weight: Floats) -> float:
    return float(weight.sum() ** 2 / (weight @ weight))


def normal_quantile(level: float) -> float:
    return float(special.ndtri((1 + level) / 2))


def checked_level(level: float) -> float:
    if not 0 < number(level, "level") < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    return level

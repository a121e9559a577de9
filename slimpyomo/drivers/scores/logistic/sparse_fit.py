"""A bound that knows the size limit, from the perspective relaxation. It needs no Hessian, so it suits wide tables.

For any dual value from 0 to 1, a row's loss is at least a line in its log-odds plus an entropy. Summed, those lines are
a plane in the coefficients, and a card can gain from that plane, less its ridge, on only as many features as it has.
Accelerated proximal steps look for good duals. The bound holds for any.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import entr, expit

from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.kernels.tree.table import Table

_ROUNDING = 1e-9
_HALVINGS = 30


class Sparse(NamedTuple):
    """At most `size` coefficients are not zero. Each has a range in `box` that holds zero, and pays the ridge."""

    box: Floats
    size: int
    ridge: float

    def least_of_plane(self, slopes: Floats) -> float:
        wanted = -slopes / self.ridge if self.ridge else np.where(slopes > 0, -np.inf, np.inf)
        best = np.clip(wanted, self.box[LOW], self.box[HIGH])
        return float(np.sort(slopes * best + self.ridge / 2 * best**2)[: self.size].sum())

    def nearest(self, target: Floats, steps: Floats) -> Floats:
        """Take the proximal step of the ridge's convex hull, at the least price on features that keeps the size."""
        length, reach = np.abs(target), np.where(target > 0, self.box[HIGH], -self.box[LOW]) + 1e-300
        low, high = -20.0, 5.0  # powers of ten
        for _ in range(_HALVINGS):
            price = 10 ** ((low + high) / 2)
            full = np.minimum(reach, np.sqrt(2 * price / self.ridge) if self.ridge else np.inf)
            partial = np.clip(length - steps * (self.ridge * full / 2 + price / full), 0, full)
            is_within = (partial / full).sum() <= self.size
            low, high = (low, (low + high) / 2) if is_within else ((low + high) / 2, high)
        shrunken = np.clip(length / (1 + steps * self.ridge), full, reach)
        return np.sign(target) * np.where(partial < full, partial, shrunken)


def sparse_bounds(table: Table, allowed: Sparse) -> Iterator[float]:
    """Yield, step after step, a bound on the penalized loss of all allowed coefficients, with any intercept."""
    weight = table.positive + table.negative
    means, variances = table.columns @ weight / table.weight, np.append(table.spread**2 + 1e-12, 1.0)

    def log_odds_of(point: Floats) -> Floats:
        return point[:-1] @ table.columns + (point[-1] - point[:-1] @ means)

    point, log_odds, lipschitz, age = np.zeros(len(variances)), np.zeros(len(weight)), 0.25, 0
    ahead, odds_ahead = point, log_odds
    while True:
        residuals = weight * expit(odds_ahead) - table.positive
        slopes = np.append(table.columns @ residuals - means * residuals.sum(), residuals.sum())
        while True:
            steps = 1 / (lipschitz * variances)
            moved = ahead - steps * slopes
            moved[:-1] = allowed.nearest(moved[:-1], steps[:-1])
            odds_moved = log_odds_of(moved)
            if weight @ (odds_moved - odds_ahead) ** 2 / 4 <= (moved - ahead) ** 2 @ (1 / steps) + 1e-20:
                break
            lipschitz *= 2
        age = age + 1 if (ahead - moved) @ ((moved - point) / steps) <= 0 else 0  # restart if the momentum misleads
        momentum = age / (age + 3)
        ahead, odds_ahead = moved + momentum * (moved - point), odds_moved + momentum * (odds_moved - log_odds)
        point, log_odds = moved, odds_moved
        yield _bound_at(table, allowed, log_odds)


def _bound_at(table: Table, allowed: Sparse, log_odds: Floats) -> float:
    """The heavier class's duals are scaled down until the plane is level along the intercept."""
    weights, duals = np.array([table.positive, table.negative]), expit([-log_odds, log_odds])
    sums = (weights * duals).sum(axis=1, keepdims=True) + 1e-300
    duals *= sums.min() / sums
    slopes = table.columns @ (table.negative * duals[1] - table.positive * duals[0])
    return float((weights * (entr(duals) + entr(1 - duals))).sum()) + allowed.least_of_plane(slopes) - _ROUNDING

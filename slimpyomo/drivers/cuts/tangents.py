"""Tangent planes of a convex loss, and the initialization procedure (Ustun, 2017, Algorithm 9)."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from slimpyomo.drivers.core.search import Search
from slimpyomo.drivers.cuts.master import Cuts
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.solvers.base import Row
from slimpyomo.solvers.program import Program

_LP_ROUNDS = 30
_WORTHWHILE_VIOLATION = 0.01
_NEGLIGIBLE_SLOPE = 1e-10  # times the loss's usual size


class Touch(NamedTuple):
    """The loss at a point, and its gradient there."""

    point: Floats
    loss: float
    gradient: Floats


class Tangents(Cuts):
    """The tangent plane of a convex loss at any point, integer or not, lies below it everywhere.

    `touch` evaluates the loss. Its arguments are the program's columns `point`, and stay within the box `reach`.
    """

    carries_the_objective = True
    size = 1.0  # of a usual loss

    def __init__(self, search: Search, touch: Callable[[Floats], Touch], point: Ints, loss: int, reach: Floats) -> None:
        self.search, self.touch, self.point, self.loss, self.reach = search, touch, point, loss, reach
        self._at_points: dict[bytes, Row] = {}

    def on_relaxation(self, program: Program, box: Floats, cuts: list[Row], is_root: bool) -> Iterator[Floats]:
        """Run CPA on the LP relaxation, adding to `cuts`, and yield each of its solutions."""
        search = self.search
        for _ in range(_LP_ROUNDS):
            if search.is_over:
                return
            values, bound = program.with_cuts(cuts).minimize(program.cost, box, False, search.clock.remaining)
            if values is None:
                return
            if is_root:
                search.raise_bound(bound - 1e-6 * abs(bound) - 1e-9 + program.offset)
            yield values
            if not (found := self.at_fraction(values)):
                return
            cuts += found

    def at_point(self, point: Floats, values: Floats) -> list[Row]:
        if (key := point.tobytes()) not in self._at_points:
            self._at_points[key] = self.cut(self.touch(point))
        return [self._at_points[key]]

    def at_fraction(self, values: Floats) -> list[Row]:
        touch = self.touch(np.clip(values[self.point], *self.reach))
        return [self.cut(touch)] if self.is_worthwhile(touch, values) else []

    def is_worthwhile(self, touch: Touch, values: Floats) -> bool:
        return bool(values[self.loss] < touch.loss - _WORTHWHILE_VIOLATION * abs(touch.loss) - 1e-9 * self.size)

    def cut(self, touch: Touch) -> Row:
        """Return the cut loss >= touch.loss + gradient . (x - touch.point).

        A slope so small that a solver would drop it is replaced by its term's least value over `reach`, so the cut
        stays valid.
        """
        kept = np.abs(touch.gradient) > _NEGLIGIBLE_SLOPE * self.size
        dropped = np.minimum(touch.gradient * self.reach[LOW], touch.gradient * self.reach[HIGH])[~kept].sum()
        lower = touch.loss - touch.gradient @ touch.point + dropped
        cut = Row(np.append(self.point[kept], self.loss), np.append(-touch.gradient[kept], 1.0), float(lower))
        self.search.tangents.append((touch.point, cut))
        return cut

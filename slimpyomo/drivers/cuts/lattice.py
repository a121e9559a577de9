"""All that the improvements of LCPA know of a problem: an oracle for the loss, and which points the model allows."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from slimpyomo.drivers.cuts.tangents import Tangents, Touch
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.solvers.program import Program

_MOST_BEND = 0.05  # of the loss over a step that measures its curvature, as a share of its usual size
_SHORTENINGS = 8


class Lattice:
    """`program` gives the model's linear constraints so far, and `box` the part of it that is searched."""

    def __init__(self, tangents: Tangents, program: Callable[[], Program], box: Floats) -> None:
        self.tangents, self.search, self.program, self.box = tangents, tangents.search, program, box
        self.columns, self.loss = tangents.point, tangents.loss
        self.reach, self.is_integer = box[:, self.columns], program().integer[self.columns]
        self.calls = 0
        self._values: dict[bytes, float] = {}

    def touch(self, point: Floats) -> Touch:
        self.calls += 1
        return self.tangents.touch(point)

    def allows(self, point: Floats) -> Floats | None:
        """Return what propagation leaves of the box at a point, or None if it refuses the point."""
        box = self.box.copy()
        box[:, self.columns] = point
        return self.program().tightened(box)

    def value(self, point: Floats) -> float:
        """Return the objective at a point, or infinity if it is refused. A new best point is offered to the search."""
        if (key := point.tobytes()) not in self._values:
            self._values[key] = value = self._least_objective(point)
            if value < self.search.objective and not self.search.offer(point) and self.search.complete(point) is None:
                self._values[key] = math.inf
        return self._values[key]

    @cached_property
    def hessian(self) -> Floats:
        """That at the least loss, if initialization has found it, and else at the point nearest zero."""
        known = self.tangents.hessian
        return self.curvature(self.touch(np.clip(0.0, *self.reach))) if known is None else known

    def curvature(self, at: Touch) -> Floats:
        """Estimate the Hessian from differences of gradients. The steps are long enough to smooth over kinks."""
        hessian, (low, high) = np.zeros((len(at.point),) * 2), self.reach
        for j in np.flatnonzero(low < high).tolist():
            room = high[j] - at.point[j], low[j] - at.point[j]
            step = np.clip(max(room, key=abs), -0.5, 0.5)
            for _ in range(_SHORTENINGS):
                moved = self.touch(at.point + step * np.eye(1, len(at.point), j)[0])
                if moved.loss - at.loss - step * at.gradient[j] <= _MOST_BEND * max(self.tangents.size, abs(at.loss)):
                    hessian[j] = (moved.gradient - at.gradient) / step
                    break
                step /= 4
            if self.search.clock.expired:
                break
        hessian = (hessian + hessian.T) / 2
        np.fill_diagonal(hessian, np.maximum(hessian.diagonal(), 1e-9 * hessian.diagonal().max() + 1e-300))
        return hessian

    def _least_objective(self, point: Floats) -> float:
        if (box := self.allows(point)) is None or not math.isfinite(loss := self.touch(point).loss):
            return math.inf
        program, (low, high) = self.program(), box[[LOW, HIGH], self.loss]
        box[:, self.loss] = loss
        if not low - 1e-9 <= loss <= high + 1e-9 or (box := program.tightened(box)) is None:
            return math.inf
        priced = np.flatnonzero(program.cost)
        return float(program.cost[priced] @ program.cheapest_corner(box)[priced] + program.offset)

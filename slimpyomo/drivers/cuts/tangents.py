"""Tangent planes of a convex loss, and where to take them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from slimpyomo.drivers.core.search import Search
from slimpyomo.drivers.cuts.master import Cuts
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.solvers.base import Row

_WORTHWHILE_SHARE = 0.3  # of the way from a node's bound to the best loss, that a cut must promise
_NEGLIGIBLE_SLOPE = 1e-10  # times the loss's usual size
_STEEPEST = 10.0  # the highest loss at which a tangent is taken, in usual losses above what the solver claims
_OVERSHOOT = 1.2  # of a level that is aimed at, since the loss is only roughly quadratic
_HALVINGS, _NEWTON_STEPS = 60, 2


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
    centre: Touch | None = None  # the lowest that is known, if tangents must not be much steeper than there
    hessian: Floats | None = None  # an estimate, near the centre

    def __init__(self, search: Search, touch: Callable[[Floats], Touch], point: Ints, loss: int, reach: Floats) -> None:
        self.search, self.touch, self.point, self.loss, self.reach = search, touch, point, loss, reach
        self._cuts: dict[bytes, Row] = {}

    def at_point(self, point: Floats, values: Floats) -> list[Row]:
        return [self.cut(self._short_of(point, values[self.loss]))]

    def at_fraction(self, values: Floats) -> list[Row]:
        """Return a tangent, if one lifts the loss at an LP's solution by enough."""
        point, claimed = np.clip(values[self.point], *self.reach), values[self.loss]
        goal = self._best_loss(claimed)
        enough = claimed + _WORTHWHILE_SHARE * (goal - claimed) + 1e-7 * self.size

        def lifts(touch: Touch) -> bool:
            return bool(touch.loss + touch.gradient @ (point - touch.point) > enough)

        touch = self._node_optimum(point)
        if touch is None or not lifts(touch) or touch.loss >= goal + _STEEPEST * self.size:
            touch = self._at_level(point, goal)
        return [self.cut(touch)] if lifts(touch) else []

    def around_centre(self, reach: Floats) -> list[Row]:
        """Return tangents where each variable goes furthest, either way, among points as good as the best one.

        Together they box in the ellipsoid of such points that the Hessian predicts.
        """
        assert self.centre is not None
        assert self.hessian is not None
        cuts, level, free = [], self._best_loss(self.centre.loss), np.flatnonzero(reach[LOW] < reach[HIGH])
        inverse = np.linalg.pinv(self.hessian[np.ix_(free, free)])
        rise = _OVERSHOOT * max(level - self.centre.loss, 1e-6 * self.size)
        for k in np.flatnonzero(inverse.diagonal() > 0):
            for sign in () if self.search.clock.expired else (-1, 1):
                point = self.centre.point.copy()
                point[free] += sign * inverse[k] * np.sqrt(2 * rise / inverse[k, k])
                cuts.append(self.cut(self._at_level(np.clip(point, *reach), level)))
        return cuts

    def cut(self, touch: Touch) -> Row:
        """Return the cut loss >= touch.loss + gradient . (x - touch.point).

        A slope so small that a solver would drop it is replaced by its term's least value over `reach`, so the cut
        stays valid.
        """
        if (key := touch.point.tobytes()) not in self._cuts:
            kept = np.abs(touch.gradient) > _NEGLIGIBLE_SLOPE * self.size
            dropped = np.minimum(touch.gradient * self.reach[LOW], touch.gradient * self.reach[HIGH])[~kept].sum()
            lower = touch.loss - touch.gradient @ touch.point + dropped
            columns, coefficients = np.append(self.point[kept], self.loss), np.append(-touch.gradient[kept], 1.0)
            self._cuts[key] = Row(columns, coefficients, float(lower))
            self.search.tangents.append((touch.point, self._cuts[key]))
        return self._cuts[key]

    def gentle_cuts(self) -> list[Row]:
        """Return the tangents so far that are not too steep for a loss of the present size."""
        assert self.centre is not None
        touches = [self.centre, *(self.touch(point) for point, _ in self.search.tangents)]
        self.search.tangents, self._cuts = [], {}
        return [self.cut(touch) for touch in touches if touch.loss <= self.centre.loss + 10 * _STEEPEST * self.size]

    def _best_loss(self, claimed: float) -> float:
        best = self.search.best
        return max(claimed, best.values[self.loss]) if best is not None else claimed + 0.03 * self.size

    def _node_optimum(self, point: Floats) -> Touch | None:
        """Hold the variables that are integers at a point, and minimize the loss over the others by Newton's method.

        Branching is what holds them, so one tangent there says what many rounds of cuts at LP solutions would.
        """
        is_free = np.abs(point - np.round(point)) > 1e-6
        if self.centre is None or self.hessian is None or not is_free.any():
            return None
        inverse = np.linalg.pinv(self.hessian[np.ix_(is_free, is_free)], hermitian=True)

        def stepped(start: Floats, gradient: Floats) -> Touch:
            moved = start.copy()
            moved[is_free] -= inverse @ gradient[is_free]
            return self.touch(np.clip(moved, *self.reach))

        first = np.where(is_free, self.centre.point, point)
        touch = stepped(first, self.centre.gradient + self.hessian @ (first - self.centre.point))
        for _ in range(_NEWTON_STEPS):
            if (further := stepped(touch.point, touch.gradient)).loss >= touch.loss:
                break
            touch = further
        return touch

    def _at_level(self, point: Floats, level: float) -> Touch:
        """Step from a point towards the centre, to about where the loss falls to a level.

        The tangent there supports the set of points that could still be best, so it cuts deepest.
        """
        touch, centre = self.touch(point), self.centre
        if centre is None or level <= centre.loss:
            return self._short_of(point, level)
        rise, share = level - centre.loss, 1.0
        for _ in range(_HALVINGS):
            if touch.loss <= level + rise / 2:
                break
            share *= max(np.sqrt(_OVERSHOOT * rise / (touch.loss - centre.loss)), 0.5 if share < 1 else 0.2)
            nearer = self.touch(centre.point + share * (point - centre.point))
            if nearer.loss < level:
                is_too_far_in = nearer.loss <= level - rise / 2 and touch.loss <= level + _STEEPEST * self.size
                return touch if is_too_far_in else nearer
            touch = nearer
        return touch

    def _short_of(self, point: Floats, claimed: float) -> Touch:
        """Step back towards the centre, to a loss that is moderate, but still above the claimed one.

        A loss such as Poisson's can be 1e20 in a corner, where its tangent would ruin a solver's arithmetic. The loss
        rises from the nearer point to the far one, so the tangent there does too, and cuts off the claim.
        """
        touch = self.touch(point)
        if self.centre is None:
            return touch
        near, self.centre = self.centre.point, min(self.centre, touch, key=lambda one: one.loss)
        level = max(claimed, self.centre.loss)
        margin = self.size + level - self.centre.loss
        for _ in range(_HALVINGS):
            if touch.loss <= level + _STEEPEST * margin:
                break
            if (middle := self.touch((near + touch.point) / 2)).loss > level + margin:
                touch = middle
            else:
                near = middle.point
        return touch

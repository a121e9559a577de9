"""Cutting planes for the logistic loss, and the initialization procedure (Algorithm 9 of Ustun, 2017)."""

from functools import cached_property

import numpy as np

from slimpyomo.drivers.judge import with_cuts
from slimpyomo.drivers.risk_start import RiskHeuristics
from slimpyomo.drivers.search import Search
from slimpyomo.kernels.jit import Floats
from slimpyomo.kernels.logistic import Fit, fit
from slimpyomo.kernels.propagation import HIGH, LOW
from slimpyomo.kernels.table import View, all_rows, view_of
from slimpyomo.solvers.base import Row
from slimpyomo.solvers.matrix import minimize

_LP_ROUNDS = 30
_MOST_CUTS_A_CARD = 20
_WORTHWHILE_VIOLATION = 0.01
_FRACTIONS_BETWEEN_ROUNDINGS = 100
_NEGLIGIBLE_SLOPE = 1e-10


class Tangents:
    """The loss is convex, so its tangent plane at any point, whole or not, lies below it everywhere."""

    def __init__(self, search: Search, heuristics: RiskHeuristics) -> None:
        self.search, self.heuristics, self.scale = search, heuristics, heuristics.link.scale
        self.card, self.loss = search.snapshot.card_columns, search.layout.loss
        self._at_cards: dict[bytes, Row] = {}
        self._fractions = 0

    @cached_property
    def view(self) -> View:
        table = self.search.table
        return view_of(table, all_rows(table), np.arange(len(table.columns), dtype=np.int64))

    def initial(self, box: Floats) -> list[Row]:
        """Run CPA on the LP relaxation, rounding its solutions, and return the cuts."""
        search = self.search
        cuts = [self._cut(self._fit(box, np.zeros(len(self.view.features))))]
        if search.best is not None:
            points = search.best.values[self.card]
            cuts += [*self.at_card(points), *self.around_card(points, box)]
        for _ in range(_LP_ROUNDS):
            if search.is_over:
                break
            matrix, sides = with_cuts(search.judge.plain.matrix, search.judge.plain.sides, cuts)
            values, bound = minimize(
                search.rows.cost, matrix, sides, box, np.zeros(box.shape[1], bool), search.clock.remaining
            )
            if values is None:
                break
            if box is search.root:
                search.raise_bound(bound - 1e-6 * abs(bound) - 1e-9 + search.offset)
            self.heuristics.round(values[self.card])
            if not (found := self.at_fraction(values)):
                break
            cuts += found
        return cuts

    def at_card(self, points: Floats) -> list[Row]:
        """Return the cut at a whole card, and polish the card if it is within a tenth of the best."""
        key = points.tobytes()
        if key not in self._at_cards:
            touch = self._evaluate(points)
            self._at_cards[key] = self._cut(touch)
            if self.search.best is None or touch.loss < 1.1 * self.search.best.loss:
                self.heuristics.polish(points)
        return [self._at_cards[key]]

    def around_card(self, points: Floats, box: Floats) -> list[Row]:
        """Return cuts that save CPA rounds, by ruling out other points on the same features all at once.

        A tangent at the least loss over a box keeps the solver out of all of it, if that loss is too high.
        Otherwise the box is split.
        """
        used = np.append(points[:-1] != 0, True)
        cuts: list[Row] = []
        boxes = [np.where(used, box[:, self.card], 0.0)]
        while boxes and len(cuts) < _MOST_CUTS_A_CARD and not self.search.is_over:
            part = boxes.pop()
            touch = self._fit(part, points)
            fractions = np.abs(touch.points - np.round(touch.points))
            if touch.bound >= self.search.cutoff - self.search.least_costs or fractions.max() < 1e-6:
                cuts.append(self._cut(touch))
                continue
            j = fractions[:-1].argmax() if fractions[:-1].max() >= 1e-6 else -1
            below, above = part.copy(), part.copy()
            below[HIGH, j], above[LOW, j] = np.floor(touch.points[j]), np.ceil(touch.points[j])
            boxes += [below, above]
        return cuts

    def at_fraction(self, values: Floats) -> list[Row]:
        self._fractions += 1
        if self._fractions % _FRACTIONS_BETWEEN_ROUNDINGS == 0:
            self.heuristics.round(values[self.card])
        touch = self._evaluate(values[self.card])
        return [self._cut(touch)] if values[self.loss] < (1 - _WORTHWHILE_VIOLATION) * touch.loss - 1e-9 else []

    def _evaluate(self, points: Floats) -> Fit:
        return self._fit(np.array([points, points]), points)

    def _fit(self, box: Floats, start: Floats) -> Fit:
        return fit(
            self.view,
            self.scale,
            np.ascontiguousarray(box),
            start.copy(),
            np.inf,
            1e-6,
            self.search.table.halt,
        )

    def _cut(self, touch: Fit) -> Row:
        """State loss >= touch.loss + gradient . (x - touch.points), paying for slopes that solvers would drop."""
        root, kept = self.search.root[:, self.card], np.abs(touch.gradient) > _NEGLIGIBLE_SLOPE
        dropped = np.minimum(touch.gradient * root[LOW], touch.gradient * root[HIGH])[~kept].sum()
        lower = touch.loss - touch.gradient @ touch.points + dropped
        cut = Row(np.append(np.flatnonzero(kept), self.loss), np.append(-touch.gradient[kept], 1.0), float(lower))
        self.search.loss_cuts.append((touch.points, cut))
        return cut

"""Cutting planes for the logistic loss, and the initialization procedure (Algorithm 9 of Ustun, 2017)."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from slimpyomo.drivers.core.judge import with_cuts
from slimpyomo.drivers.scores.logistic.start import RiskHeuristics
from slimpyomo.drivers.scores.search import Search
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.logistic.newton import BOUND, TARGET, fit_box
from slimpyomo.kernels.logistic.strips import whole_table
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.solvers.base import Row
from slimpyomo.solvers.matrix import minimize

_LP_ROUNDS = 30
_MOST_CUTS_A_CARD = 20
_WORTHWHILE_VIOLATION = 0.01
_FRACTIONS_BETWEEN_ROUNDINGS = 100
_NEGLIGIBLE_SLOPE = 1e-10


class _Touch(NamedTuple):
    points: Floats
    loss: float
    gradient: Floats


class Tangents:
    """The loss is convex, so its tangent plane at any point, whole or not, lies below it everywhere."""

    def __init__(self, search: Search, heuristics: RiskHeuristics) -> None:
        self.search, self.heuristics, self.scale = search, heuristics, heuristics.scales.least
        self.card, self.loss = search.snapshot.card_columns, search.layout.loss
        self._at_cards: dict[bytes, Row] = {}
        self._fractions = 0
        self.strips = whole_table(search.table)

    def initial(self, box: Floats) -> list[Row]:
        """Run CPA on the LP relaxation, rounding its solutions, and return the cuts."""
        search = self.search
        cuts = [self._cut(self._evaluate(self._fit(box, np.zeros(self.card.stop))[0]))]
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
            least_at, bound = self._fit(part, points)
            fractions = np.abs(least_at - np.round(least_at))
            if bound >= self.search.cutoff - self.search.least_costs or fractions.max() < 1e-6:
                cuts.append(self._cut(self._evaluate(least_at)))
                continue
            j = fractions[:-1].argmax() if fractions[:-1].max() >= 1e-6 else -1
            below, above = part.copy(), part.copy()
            below[HIGH, j], above[LOW, j] = np.floor(least_at[j]), np.ceil(least_at[j])
            boxes += [below, above]
        return cuts

    def at_fraction(self, values: Floats) -> list[Row]:
        self._fractions += 1
        if self._fractions % _FRACTIONS_BETWEEN_ROUNDINGS == 0:
            self.heuristics.round(values[self.card])
        touch = self._evaluate(values[self.card])
        return [self._cut(touch)] if values[self.loss] < (1 - _WORTHWHILE_VIOLATION) * touch.loss - 1e-9 else []

    def _evaluate(self, points: Floats) -> _Touch:
        table = self.search.table
        log_odds = self.scale * (points[:-1] @ table.columns + points[-1])
        loss = float(table.positive @ np.logaddexp(0, -log_odds) + table.negative @ np.logaddexp(0, log_odds))
        slopes = table.negative * expit(log_odds) - table.positive * expit(-log_odds)
        return _Touch(points.copy(), loss, self.scale * np.append(table.columns @ slopes, slopes.sum()))

    def _fit(self, box: Floats, start: Floats) -> tuple[Floats, float]:
        """Return where the loss is least in a box, and a bound on it there."""
        box, guess = np.ascontiguousarray(box), np.append(start, self.scale)
        fit = fit_box(self.strips, self.heuristics.scales, box, guess, np.inf, 1e-8, self.search.table.halt)
        return fit.vectors[TARGET, :-1], fit.figures[BOUND]

    def _cut(self, touch: _Touch) -> Row:
        """State loss >= touch.loss + gradient . (x - touch.points), paying for slopes that solvers would drop."""
        root, kept = self.search.root[:, self.card], np.abs(touch.gradient) > _NEGLIGIBLE_SLOPE
        dropped = np.minimum(touch.gradient * root[LOW], touch.gradient * root[HIGH])[~kept].sum()
        lower = touch.loss - touch.gradient @ touch.points + dropped
        cut = Row(np.append(np.flatnonzero(kept), self.loss), np.append(-touch.gradient[kept], 1.0), float(lower))
        self.search.loss_cuts.append((touch.points, cut))
        return cut

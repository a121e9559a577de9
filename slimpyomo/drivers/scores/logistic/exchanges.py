"""A search among integer cards, by moving one point at a time from one feature to another.

Where one point is a coarse step, the best card need not lie near any real-valued fit. Cards with different sums of
absolute points are then far apart in loss, so each sum near the best card's gets a descent of its own.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import HIGH, LOW, other_costs, propagate

_SUMS_ABOVE, _MOVES_TRIED = 3, 20
_MOST_CARDS, _MOST_WORK = 500, 1e9  # the second is cards times numbers in the table


class _Card(NamedTuple):
    value: float  # the objective, in units of loss; infinite if the constraints refuse the card
    points: Floats  # with the intercept


class Exchanges:
    def __init__(self, search: ScoreSearch, scale: float) -> None:
        self.search, self.table, self.scale = search, search.table, scale
        self.weight = self.table.positive + self.table.negative
        self.cards_left = min(_MOST_CARDS, _MOST_WORK / self.table.columns.size)

    def run(self) -> None:
        assert self.search.best is not None
        card = self._valued(self.search.best.candidate)
        for _ in range(_SUMS_ABOVE + 1):
            if card.value < np.inf:
                card = self._best_move(self._descend(card), takes_a_point=False)

    def _descend(self, card: _Card) -> _Card:
        while True:
            if card.value < self.search.in_units_of_loss(self.search.objective):
                self.search.offer(card.points)
            if (moved := self._best_move(card, takes_a_point=True)).value >= card.value - 1e-12:
                return card
            card = moved

    def _best_move(self, card: _Card, takes_a_point: bool) -> _Card:
        best = _Card(np.inf, card.points)
        for points in islice(self._ranked_moves(card.points, takes_a_point), _MOVES_TRIED):
            if self.cards_left <= 0 or self.search.is_over:
                break
            best = min(best, self._valued(self._with_best_intercept(points)), key=lambda card: card.value)
        return best

    def _ranked_moves(self, card: Floats, takes_a_point: bool) -> Iterator[Floats]:
        """Yield the cards with a point more on one feature, and perhaps one less on another, by a quadratic model."""
        columns, points = self.table.columns, card[:-1]
        risk = expit(self.scale * (points @ columns + card[-1]))
        curvature = self.scale**2 * self.weight * risk * (1 - risk) + 1e-300
        residuals = self.scale * (self.weight * risk - self.table.positive)
        cross_terms, hessian_diagonal = columns @ curvature, np.einsum("ji,ji,i->j", columns, columns, curvature)
        taken = np.flatnonzero(points) if takes_a_point else np.zeros(1, np.int64)
        signs = np.sign(points[taken]) * takes_a_point
        bases, steps = -signs[:, None] * columns[taken], np.array([1.0, -1.0])[:, None, None]
        changes = (bases @ residuals + bases**2 @ curvature / 2)[:, None] + hessian_diagonal / 2
        changes = changes + steps * (columns @ residuals + bases * curvature @ columns.T)
        slopes = residuals.sum() + (bases @ curvature)[:, None] + steps * cross_terms  # along the intercept
        nudges = np.round(-slopes / curvature.sum())
        changes += nudges * slopes + nudges**2 * curvature.sum() / 2
        is_undone = takes_a_point & (taken[:, None] == np.arange(len(points)))
        changes[(steps * points < 0) | is_undone] = np.inf
        for place in np.argsort(changes, axis=None, kind="stable")[: np.isfinite(changes).sum()]:
            (sign, k, j), moved = np.unravel_index(place, changes.shape), card.copy()
            moved[taken[k]] -= signs[k]
            moved[[j, -1]] += steps[sign, 0, 0], nudges[sign, k, j]
            if np.count_nonzero(moved[:-1]) <= self.search.most_features(self.search.root):
                yield moved

    def _with_best_intercept(self, card: Floats) -> Floats:
        totals, intercept = card[:-1] @ self.table.columns, card[-1]
        for _ in range(2):
            risk = expit(self.scale * (totals + intercept))
            excess = self.weight @ risk - self.table.positive.sum()
            intercept -= np.clip(excess / (self.weight @ (risk * (1 - risk)) + 1e-300), -3, 3) / self.scale
        return np.append(card[:-1], np.clip(np.round(intercept), *self.search.root[:, len(card) - 1])) + 0.0

    def _valued(self, points: Floats) -> _Card:
        search, self.cards_left = self.search, self.cards_left - 1
        box = search.root.copy()
        ranges = box[:, search.standard_form.card_columns]
        ranges[:] = np.maximum(ranges[LOW], points), np.minimum(ranges[HIGH], points)
        if not propagate(search.constraints, box):
            return _Card(np.inf, points)
        return _Card(search.loss.value(points) + other_costs(search.constraints, box, search.layout.loss), points)

"""The measurements behind the choices of `choosing.py`, made by forward selection.

Nothing here is random or timed, so the same rows give the same choices, and weight 2 is the row twice.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from slimpyomo.data.columns import Floats
from slimpyomo.data.cuts import Cut
from slimpyomo.data.merging import MergedRows
from slimpyomo.data.raw import Flags
from slimpyomo.estimators.forward_selection import ForwardSelector
from slimpyomo.estimators.shapes import LEVEL, clearly_turns

_MOST_ROWS, _LARGEST_SELECTION = 30_000, 10
_LEAST_RIDGE, _MOST_RIDGE = 1e-3, 100.0


class Tuner:
    """Selects cards of `size` lines on merged rows, whose weights count `unit` to a row."""

    def __init__(self, rows: MergedRows, cuts: Sequence[Cut], size: int | None, unit: float) -> None:
        stride = math.ceil(len(rows.X) / _MOST_ROWS)
        self.lines, self.cuts, self.unit = np.ascontiguousarray(rows.X[::stride].T, np.float32), cuts, unit
        self.positive, self.negative = (stride / unit * side[::stride] for side in (rows.positive, rows.negative))
        self.size = max(1, min(_LARGEST_SELECTION if size is None else size, _LARGEST_SELECTION))
        # By line: a number for its column, if it is one of several thresholds that rise with it, and else -1.
        self.one_way = np.where(
            [cut.rises for cut in cuts], pd.factorize(np.array([cut.column for cut in cuts], object))[0], -1
        )

    def ridge(self, shrinkage: float) -> float:
        def implied_by(ridge: float) -> float:
            return ridge_for(self._selector(ridge).select(self.size).coefficients[1:], shrinkage)

        ridge = implied_by(1.0)
        if ridge < 1:  # the first selection was shrunk too much to show how strong the effects are
            ridge = min(ridge, implied_by(ridge))
        return float(f"{ridge * self.unit:.2g}")

    def allow_turns(self, ridge: float) -> None:
        """Free the columns whose effect clearly turns: alone, or in a selection beside the others."""
        columns = np.unique(self.one_way[self.one_way >= 0])
        self.one_way[np.isin(self.one_way, [column for column in columns if self._turns_alone(column)])] = -1
        strict = self._selector(ridge / self.unit).select(self.size)
        free = self._selector(ridge / self.unit, np.full(len(self.cuts), -1)).select(self.size)
        if strict.objective - free.objective > -math.log(LEVEL):
            turns = self.one_way[list(free.lines)], free.coefficients[1:] > 0
            self.one_way[np.isin(self.one_way, np.intersect1d(turns[0][turns[1]], turns[0][~turns[1]]))] = -1

    def merits(self, ridge: float, among: Flags) -> Floats:
        """Return each line's gain alone or in place of one or two of a selection's lines, as a share of the best.

        The selection is drawn from `among`.
        """
        selector = self._selector(ridge / self.unit)
        selector.allowed = among
        best = selector.select(self.size)
        kept = [
            best.lines,
            (),
            *(lines for less in (1, 2) for lines in combinations(best.lines, max(len(best.lines) - less, 0))),
        ]
        gains = np.array([selector.gains(selector.refitted(best, lines)) for lines in kept[:40]])
        merits = (gains / (gains[:, among].max(axis=1, keepdims=True, initial=0) + 1e-9)).max(axis=0)
        merits[list(best.lines)] = np.inf
        return merits.round(6)

    def scale(self, ridge: float, most_points: int) -> float:
        """Return the scale, to two digits, at which a selection loses least by rounding to integer points."""
        selection = self._selector(ridge / self.unit).select(self.size)
        largest = float(np.abs(selection.coefficients[1:]).max(initial=0.0)) or 1.0

        def loss_at(scale: float) -> float:
            effects = scale * np.round(selection.coefficients[1:] / scale)
            shift = (selection.coefficients[1:] - effects) @ np.average(
                self.lines[list(selection.lines)], axis=1, weights=self.positive + self.negative
            )
            intercept = scale * round((selection.coefficients[0] + shift) / scale)
            return selection._replace(coefficients=np.r_[intercept, effects]).loss(
                self.lines, self.positive, self.negative
            )

        # The upper points are left spare, for the blocks may call for larger effects.
        return min(
            (float(f"{largest / top:.2g}") for top in np.linspace(0.7, 0.95, 11) * max(most_points, 1)), key=loss_at
        )

    def _selector(self, ridge: float, one_way: np.ndarray | None = None) -> ForwardSelector:
        return ForwardSelector(
            self.lines, self.positive, self.negative, ridge, self.one_way if one_way is None else one_way
        )

    def _turns_alone(self, column: int) -> bool:
        bin_of = self.lines[self.one_way == column].sum(axis=0).astype(np.int64)
        events, weights = (np.bincount(bin_of, by) for by in (self.positive, self.positive + self.negative))
        return clearly_turns(events[weights > 0], weights[weights > 0])


def ridge_for(effects: Floats, shrinkage: float) -> float:
    """Return the precision of a normal prior as wide as these effects, divided by `shrinkage`."""
    return float(np.clip(shrinkage**2 * max(len(effects), 1) / (effects @ effects + 1e-9), _LEAST_RIDGE, _MOST_RIDGE))

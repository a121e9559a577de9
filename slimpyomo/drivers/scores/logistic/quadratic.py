"""A quadratic model of the penalized logistic loss in all lines, around an exact fit on a few. It is never a bound.

Coefficients are in log-odds, and the intercept always adapts, so it does not appear.
"""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.logistic.fit import LOSS, TARGET, Scales
from slimpyomo.kernels.logistic.newton import fit_box
from slimpyomo.kernels.logistic.ranking import derivatives
from slimpyomo.kernels.logistic.strips import strips_on
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.kernels.tree.table import Table, all_rows, merge

_MOST_LOG_ODDS = 20.0
_LEAST_RIDGE = 1e-9  # so that lines which depend on each other can be solved for
_STALE = 0.02  # the curvature is measured again once the loss has moved by this share


class RealFit(NamedTuple):
    loss: float  # with the penalty
    effects: Floats  # by line
    intercept: float

    @property
    def lines(self) -> Ints:
        return np.flatnonzero(self.effects)


class Block(NamedTuple):
    """The model in some lines, while some others adapt. Effects x lower it by pull . x - x . hessian . x / 2."""

    lines: Ints
    hessian: Floats
    pull: Floats

    def effects(self, chosen: list[int]) -> Floats:
        return np.asarray(np.linalg.solve(self.hessian[np.ix_(chosen, chosen)], self.pull[chosen]))

    def gain(self, chosen: list[int]) -> float:
        return float(self.pull[chosen] @ self.effects(chosen)) / 2

    def additions(self, chosen: list[int]) -> tuple[Floats, Floats]:
        """Return each line's gain beside the chosen ones, and its effect then."""
        explained = np.linalg.solve(self.hessian[np.ix_(chosen, chosen)], self.hessian[chosen])
        pull = self.pull - self.pull[chosen] @ explained
        curvature = np.maximum(self.hessian.diagonal() - (self.hessian[chosen] * explained).sum(axis=0), _LEAST_RIDGE)
        pull[chosen] = 0.0
        return pull**2 / curvature / 2, pull / curvature


class Quadratic:
    def __init__(self, table: Table, columns: list[Ints], ridge: float) -> None:
        """`columns` holds the lines of each raw column."""
        self.table, self.columns, self.ridge = table, columns, ridge
        self._measured_at = np.inf

    def fit(self, signs: Floats, start: RealFit | None = None) -> RealFit:
        """Fit the exact loss on the lines that have a sign. One that would take the other sign gets no effect."""
        lines, count = np.flatnonzero(signs), len(signs)
        box, guess = np.zeros((2, count + 1)), np.zeros(count + 2)
        box[LOW, :-1], box[HIGH, :-1] = _MOST_LOG_ODDS * np.minimum(signs, 0), _MOST_LOG_ODDS * np.maximum(signs, 0)
        box[:, -1] = np.array([-1, 1]) * _MOST_LOG_ODDS * (len(lines) + 1)
        if start is not None:
            guess[:-1] = *start.effects, start.intercept
        strips = strips_on(self.table, merge(self.table, all_rows(self.table), lines), lines)
        fit, effects = (
            fit_box(strips, Scales(1.0, 1.0, self.ridge), box, guess, np.inf, 1e-7, self.table.halt),
            0.0 * signs,
        )
        effects[lines] = fit.vectors[TARGET, :-2]
        return RealFit(float(fit.figures[LOSS]), effects, float(fit.vectors[TARGET, -2]))

    def centre_on(self, fit: RealFit) -> None:
        lines, table = fit.lines, self.table
        residuals, curvature = derivatives(table, fit.effects[lines] @ table.columns[lines] + fit.intercept)
        if abs(fit.loss - self._measured_at) > _STALE * fit.loss:
            self._measure(curvature)
            self._measured_at = fit.loss
        if new := [j for j in lines.tolist() if j not in self._rows]:
            self._rows.update(zip(new, self._products(np.array(new), slice(None)), strict=True))
        slopes = table.columns @ residuals - self.means * residuals.sum()
        self._pull = fit.effects[lines] @ self._rows_of(lines) - slopes

    def given(self, kept: Ints) -> "Given":
        """Let these lines adapt, which must be among those of the fit, and drop its others."""
        rows = self._rows_of(kept)
        own = Block(kept, rows[:, kept] + self._ridge_on(len(kept)), self._pull[kept])
        explained = np.asarray(np.linalg.solve(own.hessian, rows))
        return Given(self, own, rows, explained, self._pull - self._pull[kept] @ explained)

    def within(self, column: int) -> Floats:
        if column not in self._blocks:
            lines = self.columns[column]
            self._blocks[column] = self._products(lines, lines) + self._ridge_on(len(lines))
        return self._blocks[column]

    def _measure(self, curvature: Floats) -> None:
        self._curvature, self._total = curvature, curvature.sum() + 1e-300
        self.means = self.table.columns @ curvature / self._total
        self._rows: dict[int, Floats] = {}
        self._blocks: dict[int, Floats] = {}

    def _products(self, these: Ints, those: Ints | slice) -> Floats:
        plain = (self.table.columns[these] * self._curvature) @ self.table.columns[those].T
        return plain - self._total * np.outer(self.means[these], self.means[those])

    def _rows_of(self, lines: Ints) -> Floats:
        return np.reshape([self._rows[j] for j in lines.tolist()], (len(lines), len(self.means)))

    def _ridge_on(self, count: int) -> Floats:
        return max(self.ridge, _LEAST_RIDGE) * np.eye(count)


class Given(NamedTuple):
    """The model while some lines adapt."""

    model: Quadratic
    own: Block  # of those lines
    rows: Floats
    explained: Floats
    pull: Floats

    @property
    def value(self) -> float:
        return -self.own.gain(list(range(len(self.own.lines))))

    def block(self, column: int) -> Block:
        """What it says of a line that is among the adapting ones has no meaning."""
        lines = self.model.columns[column]
        hessian = self.model.within(column) - self.rows[:, lines].T @ self.explained[:, lines]
        return Block(lines, hessian, self.pull[lines])

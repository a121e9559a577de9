"""Forward selection: real-valued ridge fits on a few 0/1 lines, as a quick and unproved stand-in for the search."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from slimpyomo.data.columns import Floats

_TRIED = 6  # candidates that are fitted in full at each step
_NEWTON_STEPS = 30


class Selection(NamedTuple):
    lines: tuple[int, ...]
    coefficients: Floats  # the intercept, and then those of the lines
    objective: float  # summed, with the penalty

    def loss(self, lines: np.ndarray, positive: Floats, negative: Floats) -> float:
        """Return the summed loss on a table of lines by rows."""
        log_odds = self.coefficients[0] + self.coefficients[1:] @ lines[list(self.lines)]
        return float(positive @ np.logaddexp(0, -log_odds) + negative @ np.logaddexp(0, log_odds))


class ForwardSelector:
    """Fits a table of lines by rows. Lines with the same number in `one_way`, unless it is -1, share their sign."""

    def __init__(
        self, lines: np.ndarray, positive: Floats, negative: Floats, ridge: float, one_way: np.ndarray
    ) -> None:
        self.lines, self.positive, self.negative, self.ridge, self.one_way = lines, positive, negative, ridge, one_way
        self.allowed = np.ones(len(lines), np.bool_)

    def select(self, size: int) -> Selection:
        """Add the best line until there are enough, then try to replace each in turn."""
        best = Selection(
            (), np.array([math.log((self.positive.sum() + 1e-9) / (self.negative.sum() + 1e-9))]), math.inf
        )
        for _ in range(min(size, len(self.lines))):
            best = self.extended(best) or best
        for line in best.lines[:-1]:
            swapped = self.extended(self.refitted(best, tuple(other for other in best.lines if other != line)))
            best = swapped if swapped and swapped.objective < best.objective else best
        return best

    def refitted(self, selection: Selection, kept: tuple[int, ...]) -> Selection:
        return self._fitted(kept, selection.coefficients[[0, *(1 + selection.lines.index(line) for line in kept)]])[0]

    def extended(self, base: Selection) -> Selection | None:
        gains = self.gains(base) * self.allowed
        tried = [j for j in np.argsort(-gains.round(9), kind="stable")[:_TRIED].tolist() if gains[j] > 0]
        fits = self._fitted(base.lines, base.coefficients, tried) if tried else []
        return min(filter(self._keeps_one_way, fits), key=lambda fit: round(fit.objective, 9), default=None)

    def gains(self, base: Selection) -> Floats:
        """Estimate what each line would take off the objective, while the fitted ones adapt."""
        inside = np.vstack([np.ones(len(self.positive)), self.lines[list(base.lines)]])
        risk, weight = expit(base.coefficients @ inside), self.positive + self.negative
        weighted = inside * (weight * risk * (1 - risk))
        sums = (self.lines @ np.vstack([self.positive - weight * risk, weighted]).T.astype(np.float32)).astype(
            np.float64
        )
        hessian = weighted @ inside.T + self._penalty(len(inside))
        curvature = sums[:, 1] - (sums[:, 1:] * np.linalg.solve(hessian, sums[:, 1:].T).T).sum(axis=1)
        gains = sums[:, 0] ** 2 / (2 * (np.maximum(curvature, 0) + self.ridge + 1e-6))
        for line, coefficient in zip(base.lines, base.coefficients[1:], strict=True):
            gains[(self.one_way == self.one_way[line]) & (self.one_way >= 0) & (sums[:, 0] * coefficient < 0)] = 0.0
            gains[line] = 0.0
        return gains

    def _fitted(self, lines: tuple[int, ...], start: Floats, added: Sequence[int] = ()) -> list[Selection]:
        """Fit the lines with each added one in turn, all at once, on the cells that they split the rows into."""
        cell, size = (2 ** np.arange(len(lines)) @ self.lines[list(lines)]).astype(np.int64), len(lines) + bool(added)
        cells = [cell + (self.lines[j].astype(np.int64) << len(lines)) for j in added] or [cell]
        positive, negative = (
            np.array([np.bincount(c, by, 2**size) for c in cells]) for by in (self.positive, self.negative)
        )
        design = np.column_stack([np.ones(2**size), np.arange(2**size)[:, None] >> np.arange(size) & 1])
        penalty = self._penalty(size + 1)
        coefficients = np.tile(np.append(start, 0.0) if added else start, (len(cells), 1))
        for _ in range(_NEWTON_STEPS):
            risk = expit(coefficients @ design.T)
            slope = ((positive + negative) * risk - positive) @ design + coefficients @ penalty
            hessian = design.T * ((positive + negative) * risk * (1 - risk))[:, None] @ design + penalty
            step = np.linalg.solve(hessian, slope[..., None])[..., 0]
            coefficients -= step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / 1.5)
            if (step * slope).sum(axis=1).max() < 1e-3:
                break
        log_odds = coefficients @ design.T
        objectives = (positive * np.logaddexp(0, -log_odds) + negative * np.logaddexp(0, log_odds)).sum(axis=1)
        objectives += (coefficients @ penalty * coefficients).sum(axis=1) / 2
        members = [(*lines, j) for j in added] or [lines]
        return list(map(Selection, members, coefficients, objectives.tolist()))

    def _penalty(self, size: int) -> Floats:
        return np.diag([1e-9] + [self.ridge + 1e-9] * (size - 1))

    def _keeps_one_way(self, fit: Selection) -> bool:
        signs = {
            (self.one_way[j], c > 0)
            for j, c in zip(fit.lines, fit.coefficients[1:], strict=True)
            if self.one_way[j] >= 0
        }
        return len(signs) == len({column for column, _ in signs})

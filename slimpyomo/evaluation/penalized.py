"""Elastic-net logistic regression with bounded coefficients, which scikit-learn does not offer."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize, special

from slimpyomo.data.columns import Floats

_LEAST_SHARE = 1e-4  # of the greatest penalty
_BISECTIONS = 8
_RIDGE_RATIO = 1e-3  # ridge zeroes nothing, so its path starts where this ratio's would


class PenalizedLogistic:
    """Minimizes  mean loss + penalty * (ratio * |b|_1 + (1 - ratio) * |b|^2 / 2)  over standardized coefficients b."""

    def __init__(self, X: Floats, positive: Floats, negative: Floats, limit: float) -> None:
        whole = positive.sum() + negative.sum()
        self._positive, self._weight = positive / whole, (positive + negative) / whole
        self._mean, varies = self._weight @ X, np.ptp(X, axis=0) > 0
        self._spread = np.where(varies, np.sqrt(self._weight @ (X - self._mean) ** 2), 1.0)
        self._X = (X - self._mean) / self._spread * varies
        # A coefficient is the difference of two non-negative parts, which makes the penalty smooth.
        self._bounds = optimize.Bounds(
            [*np.zeros(2 * X.shape[1]), -np.inf], [*np.tile(limit * self._spread * varies, 2), np.inf]
        )

    def penalties(self, ratio: float, count: int, size: int) -> Floats:
        """Return falling penalties, from the least one that leaves no feature.

        Features can enter many at a step, so one is added just before the fit first has more than `size`.
        """
        pull = np.abs(self._positive @ self._X).max() or 1.0
        penalties = pull / max(ratio, _RIDGE_RATIO) * np.geomspace(1, _LEAST_SHARE, count)
        if ratio == 0 or size >= len(self._mean):
            return penalties
        past = next((k for k, fit in enumerate(self.path(ratio, penalties)) if np.count_nonzero(fit[:-1]) > size), 0)
        if not past:
            return penalties
        within, beyond = penalties[past - 1 : past + 1]
        for _ in range(_BISECTIONS):
            middle = np.sqrt(within * beyond)
            (fit,) = self.path(ratio, np.array([middle]))
            within, beyond = (within, middle) if np.count_nonzero(fit[:-1]) > size else (middle, beyond)
        return np.insert(penalties, past, within)

    def path(self, ratio: float, penalties: Floats) -> Iterator[Floats]:
        """Yield the coefficients of the raw features, then the intercept, at each penalty."""
        parts = np.append(np.zeros(2 * len(self._mean)), special.logit(self._positive.sum()))
        for penalty in penalties:
            parts = optimize.minimize(
                self._objective,
                parts,
                (penalty * ratio, penalty * (1 - ratio)),
                method="L-BFGS-B",
                jac=True,
                bounds=self._bounds,
                options={"ftol": 1e-11, "gtol": 1e-6},
            ).x
            coefficients = np.subtract(*parts[:-1].reshape(2, -1)) / self._spread
            yield np.append(coefficients, parts[-1] - coefficients @ self._mean)

    def _objective(self, parts: Floats, lasso: float, ridge: float) -> tuple[float, Floats]:
        b = np.subtract(*parts[:-1].reshape(2, -1))
        scores = self._X @ b + parts[-1]
        loss = self._weight @ np.logaddexp(0, scores) - self._positive @ scores
        residual = self._weight * special.expit(scores) - self._positive
        slope = residual @ self._X + ridge * b
        value = loss + lasso * parts[:-1].sum() + ridge * (b @ b) / 2
        return value, np.concatenate([lasso + slope, lasso - slope, [residual.sum()]])

"""Which features are worth adding to a risk score, by a quadratic model of the loss."""

import numpy as np
from scipy.special import expit, logit

from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.logistic.fit import Scales
from slimpyomo.kernels.tree.table import Table

_TAIL = 1.5  # usual distances from the median
_INTERCEPT_STEPS = 2
# Under a free scale, another scale can turn these many of today's points into one, and into the most allowed.
_LEAST_FREE_STEP, _FREE_STRETCH = 0.3, 2.0


class Ranking:
    def __init__(self, table: Table, scales: Scales) -> None:
        self.table, self.scales = table, scales
        self.columns = columns = _without_long_tails(table)
        self.squares = columns if ((columns == 0) | (columns == 1)).all() else columns**2

    def changes(self, features: Ints, guess: Floats, box: Floats) -> Floats:
        """Estimate how the loss changes if each feature gets its best non-zero points, and the fitted ones adapt."""
        table, scale = self.table, guess[-1]
        inside = np.vstack([table.columns[features], np.ones(len(table.positive))])
        residuals, curvature = derivatives(table, scale * (guess[[*features, -2]] @ inside))
        curvature *= scale**2
        overlap = (inside * curvature) @ self.columns.T
        slope = scale * (self.columns @ residuals)
        explained = np.linalg.lstsq((inside * curvature) @ inside.T, overlap, rcond=1e-10)[0]
        hessian_diagonal = np.maximum(self.squares @ curvature - (overlap * explained).sum(axis=0), 1e-12)
        hessian_diagonal += self.scales.ridge * scale**2
        step, reach = np.abs(slope) / hessian_diagonal, box[:, : len(slope)]
        if self.scales.least == self.scales.most:
            step = np.maximum(1, np.round(step))
        elif guess[:-2].any():
            step, reach = np.maximum(_LEAST_FREE_STEP, step), _FREE_STRETCH * reach
        else:
            reach = self.scales.most * reach
        step = np.clip(-np.sign(slope) * step, *reach)
        return slope * step + hessian_diagonal * step**2 / 2


def derivatives(table: Table, log_odds: Floats) -> tuple[Floats, Floats]:
    """Return the loss's slope and curvature along each row's log-odds, with any strata's intercepts roughly fitted."""
    if not len(trials := table.trials):
        risk, weight = expit(log_odds), table.positive + table.negative
        return weight * risk - table.positive, weight * risk * (1 - risk)
    row, stratum, positive = trials["row"].astype(np.intp), trials["stratum"].astype(np.intp), trials["positive"]
    weight, log_odds = positive + trials["negative"], log_odds[row]
    events, total_weight = np.bincount(stratum, positive) + 1e-12, np.bincount(stratum, weight) + 2e-12
    step = logit(events / total_weight) - np.bincount(stratum, weight * log_odds) / total_weight
    for _ in range(_INTERCEPT_STEPS):
        log_odds += step[stratum]
        risk = expit(log_odds)
        slopes, curvature = weight * risk - positive, weight * risk * (1 - risk)
        step = (-np.bincount(stratum, slopes) / (np.bincount(stratum, curvature) + 1e-300)).clip(-2, 2)
    slopes += curvature * step[stratum]
    by_row = np.array([np.bincount(row, values, len(table.positive)) for values in (slopes, curvature)])
    return by_row[0], by_row[1]


def _without_long_tails(table: Table) -> Floats:
    """Clip each column near its usual distance from its median. A few far values would decide a quadratic model."""
    if table.two_valued.all():
        return table.columns
    columns = table.columns.copy()
    for j in np.flatnonzero(~table.two_valued):
        distances = np.abs(columns[j] - (middle := np.median(columns[j])))
        reach = _TAIL * np.median(distances[distances > 0])
        columns[j] = columns[j].clip(middle - reach, middle + reach)
    return columns

"""How the risks that a card gives compare with what happened. The rows are as in `Evaluation.predictions`."""

import math

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from slimpyomo.data.columns import Floats
from slimpyomo.evaluation.censoring import standing_in
from slimpyomo.evaluation.intervals import Statistic, normal
from slimpyomo.evaluation.pooling import design_effect, pooled_places, weights_by

_MOST_EXACT_RISKS, _POOLED_RISKS = 100, 10


def calibration_groups(rows: pd.DataFrame, most: int = _MOST_EXACT_RISKS, by: str = "risk") -> pd.DataFrame:
    """Group the rows by risk or by total, or into tenths by weight if that has more than `most` values.

    At a horizon, rows stand in for those lost from their own group, which makes its observed risk Kaplan-Meier's.
    """
    rows = rows[rows["weight"] > 0]
    key, weight, positive = rows[by].to_numpy(), rows["weight"].to_numpy(), rows["positive"].to_numpy()
    place = pooled_places(rows, key, _POOLED_RISKS, most)
    keys, total, known = pd.Series(key).groupby(place), np.bincount(place, weight), weight.astype(float)
    for members in keys.indices.values() if "horizon" in rows else ():
        known[members] = standing_in(rows.iloc[members])["weight"]
    groups = pd.DataFrame({"first": keys.min(), "last": keys.max(), "rows": keys.size(), "share": total / total.sum()})
    if "risk" in rows:
        groups["risk"] = np.bincount(place, weight * rows["risk"].to_numpy()) / total
    followed, events, squares = (pd.Series(np.bincount(place, by)) for by in (known, known * positive, known**2))
    return groups.assign(observed=events / followed, effective_rows=followed**2 / squares / design_effect(rows))


def calibration_error(rows: pd.DataFrame) -> Statistic:
    """CAL is a norm, so sampling moves it by at most the norm of the noise in the observed rates.

    The square of that norm is a sum of scaled chi-squares, matched here to one by its mean and variance.
    """
    if not rows["weight"].any():
        return Statistic()
    groups = calibration_groups(rows.filter(["risk", "positive", "weight", "together"]))
    share, risk, observed, effective_rows = groups.loc[:, "share":].to_numpy().T
    error = math.sqrt(share @ (risk - observed) ** 2)
    noise = share * np.maximum(risk * (1 - risk), observed * (1 - observed)) / effective_rows
    mean, spread = noise.sum(), noise @ noise

    def interval(_: float, level: float) -> tuple[float, float]:
        reach = math.sqrt(stats.chi2.ppf(level, mean**2 / spread) * spread / mean) if spread else 0.0
        return max(error - reach, 0.0), min(error + reach, 1.0)

    return Statistic(error, None, interval)


def calibration_line(rows: pd.DataFrame, has_slope: bool) -> Statistic:
    """Regress the outcome on the card's log-odds for their slope, or beside them for an intercept.

    The variance is the sandwich estimate.
    """
    log_odds, positives, negatives, place = weights_by(rows, rows["margin"].to_numpy())
    of_positives, of_negatives = log_odds[positives > 0], log_odds[negatives > 0]
    if not (len(of_positives) and len(of_negatives)):
        return Statistic()
    if has_slope and (of_positives[0] >= of_negatives[-1] or of_negatives[0] >= of_positives[-1]):
        return Statistic()  # the classes are separated, so no slope fits best
    whole = rows["weight"].sum()
    positives, negatives = positives / whole, negatives / whole
    design = np.vander(log_odds, 2 if has_slope else 1, increasing=True)
    offset = np.zeros_like(log_odds) if has_slope else log_odds

    def loss(line: Floats) -> float:
        fitted = offset + design @ line
        return float(positives @ np.logaddexp(0, -fitted) + negatives @ np.logaddexp(0, fitted))

    def gradient(line: Floats) -> Floats:
        return design.T @ ((positives + negatives) * special.expit(offset + design @ line) - positives)

    def curvature(line: Floats) -> Floats:
        fitted = special.expit(offset + design @ line)
        return (design.T * (positives + negatives) * fitted * (1 - fitted)) @ design

    start = np.zeros(2) if has_slope else np.array([-(positives + negatives) @ offset])
    line = optimize.minimize(loss, start, jac=gradient, hess=curvature, method="trust-exact", tol=1e-10).x
    residual = rows["positive"].to_numpy() - special.expit(offset + design @ line)[place]
    leverage = (design @ np.linalg.pinv(curvature(line))[-1])[place]
    return normal(line[-1], rows["weight"].to_numpy() / whole * residual * leverage)

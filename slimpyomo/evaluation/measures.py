"""Measures of scored rows, each with an interval that needs no resampling.

The rows are a frame as in `Evaluation.predictions`. A row is the unit of sampling, whatever its weight.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from slimpyomo.data.columns import Floats
from slimpyomo.data.concordance import pairs_of
from slimpyomo.evaluation.stages import with_known_outcome

TITLES = {
    "concordance": "Concordance",
    "auc": "AUC",
    "cal": "CAL",
    "brier": "Brier score",
    "slope": "Calibration slope",
    "error": "Error rate",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
}

_MOST_EXACT_RISKS, _POOLED_RISKS = 100, 10


class Estimate(NamedTuple):
    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan


def measure(rows: pd.DataFrame, level: float = 0.95) -> pd.DataFrame:
    """Return every measure that applies. One that these rows leave undefined is NaN."""
    found = {"concordance": _concordance(rows, level)} if "time" in rows or "rank" in rows else {}
    rows = with_known_outcome(rows)
    positive, weight = rows["positive"].to_numpy(), rows["weight"].to_numpy()
    found["auc"] = auc(rows, level)
    if "risk" in rows:
        found["cal"] = _calibration_error(rows, level)
        found["brier"] = _mean((rows["risk"].to_numpy() - positive) ** 2, weight, level)
        found["slope"] = _calibration_slope(rows, level)
    if "rank" in rows:
        found["error"] = _mean(1.0 * (rows["predicted_rank"] != rows["rank"]).to_numpy(), weight, level)
    elif "time" not in rows:
        flagged = flagged_in(rows)
        found["error"] = _mean(1.0 * (flagged != positive), weight, level)
        found["sensitivity"] = _mean(1.0 * flagged[positive], weight[positive], level)
        found["specificity"] = _mean(1.0 * ~flagged[~positive], weight[~positive], level)
    return pd.DataFrame(list(found.values()), index=pd.Index(list(found), name="measure"))


def flagged_in(rows: pd.DataFrame) -> np.ndarray:
    """A card with a decision total flags by that, and any other by its prediction."""
    return (rows["flagged"] if "flagged" in rows else rows["margin"] > 0).to_numpy(bool)


def weights_by(rows: pd.DataFrame, key: Floats) -> tuple[Floats, Floats, Floats, np.ndarray]:
    """Return the distinct keys, rising; the weight of the positives and of the negatives at each; each row's place."""
    distinct, place = np.unique(key, return_inverse=True)
    weight, positive = rows["weight"].to_numpy(), rows["positive"].to_numpy()
    positives, negatives = (np.bincount(place, weight * side).astype(float) for side in (positive, ~positive))
    return distinct, positives, negatives, place


def auc(rows: pd.DataFrame, level: float = 0.95) -> Estimate:
    """Compare only pairs that the same card scored. The variance is DeLong's, from each row's share of won pairs."""
    won = pairs = variance = 0.0
    for _, fold in rows.groupby("fold"):
        _, positives, negatives, place = weights_by(fold, fold["total"].to_numpy())
        fold_pairs = positives.sum() * negatives.sum()
        if fold_pairs:
            below, above = negatives.cumsum() - negatives / 2, positives.sum() - positives.cumsum() + positives / 2
            area = positives @ below / fold_pairs
            surplus = np.where(
                fold["positive"], (below - area * negatives.sum())[place], (above - area * positives.sum())[place]
            )
            won, pairs = won + area * fold_pairs, pairs + fold_pairs
            variance += ((fold["weight"].to_numpy() * surplus) ** 2).sum()
    if not pairs:
        return Estimate()
    rarer = min(_effective_rows(side.to_numpy()) for _, side in rows.groupby("positive")["weight"])
    return _share(won / pairs, variance / pairs**2, rarer, level)


def pooled_places(rows: pd.DataFrame, key: Floats, groups: int, most: int = 0) -> np.ndarray:
    """Number the rows' keys, rising. More than `groups` and `most` are pooled into groups of even weight."""
    distinct, positives, negatives, place = weights_by(rows, key)
    if len(distinct) <= max(groups, most):
        return place
    share = (positives + negatives) / rows["weight"].sum()
    return np.unique(np.floor(groups * (share.cumsum() - share / 2)), return_inverse=True)[1][place]


def calibration_groups(rows: pd.DataFrame, most: int = _MOST_EXACT_RISKS) -> pd.DataFrame:
    """Group the rows by risk, or into tenths by weight if there are more than `most` distinct risks."""
    rows = rows[rows["weight"] > 0]
    risk, weight = rows["risk"].to_numpy(), rows["weight"].to_numpy()
    place = pooled_places(rows, risk, _POOLED_RISKS, most)
    total = np.bincount(place, weight)
    return pd.DataFrame(
        {
            "risk": np.bincount(place, weight * risk) / total,
            "observed": np.bincount(place, weight * rows["positive"].to_numpy()) / total,
            "share": total / total.sum(),
            "effective_rows": total**2 / np.bincount(place, weight**2),
        }
    )


def wilson(share: float, rows: float, level: float = 0.95) -> Estimate:
    share = min(max(share, 0.0), 1.0)
    pull = _normal_quantile(level) ** 2 / rows
    centre, reach = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    return Estimate(share, min(max(low, 0.0), share), max(min(high, 1.0), share))


def _concordance(rows: pd.DataFrame, level: float) -> Estimate:
    """Compare pairs that the same card scored, over all follow-up. A higher grade counts as an earlier event."""
    parts = []
    for _, fold in rows[rows["weight"] > 0].groupby("fold"):
        weight = fold["weight"].to_numpy()
        time, event = (fold["time"], fold["event"]) if "time" in fold else (-fold["rank"], fold["rank"] >= 0)
        parts.append(weight * pairs_of(fold["total"].to_numpy(), time.to_numpy(), event.to_numpy(), weight))
    comparable, concordant = np.hstack([np.zeros((2, 0)), *parts])
    if not comparable.sum() > 0:
        return Estimate()
    share = concordant.sum() / comparable.sum()
    variance = ((2 * (concordant - share * comparable) / comparable.sum()) ** 2).sum()
    return _share(share, variance, _effective_rows(comparable) / 2, level)


def _calibration_error(rows: pd.DataFrame, level: float) -> Estimate:
    """CAL is a norm, so sampling moves it by at most the norm of the noise in the observed rates.

    The square of that norm is a sum of scaled chi-squares, matched here to one by its mean and variance.
    """
    if rows.empty:
        return Estimate()
    risk, observed, share, effective_rows = calibration_groups(rows).to_numpy().T
    error = math.sqrt(share @ (risk - observed) ** 2)
    noise = share * np.maximum(risk * (1 - risk), observed * (1 - observed)) / effective_rows
    mean, spread = noise.sum(), noise @ noise
    reach = math.sqrt(stats.chi2.ppf(level, mean**2 / spread) * spread / mean) if spread else 0.0
    return Estimate(error, max(error - reach, 0.0), min(error + reach, 1.0))


def _calibration_slope(rows: pd.DataFrame, level: float) -> Estimate:
    """Regress the outcome on the card's log-odds. The variance is the sandwich estimate."""
    log_odds, positives, negatives, place = weights_by(rows, rows["margin"].to_numpy())
    of_positives, of_negatives = log_odds[positives > 0], log_odds[negatives > 0]
    if not (len(of_positives) and len(of_negatives)):
        return Estimate()
    if of_positives[0] >= of_negatives[-1] or of_negatives[0] >= of_positives[-1]:
        return Estimate()  # the classes are separated, so no slope fits best
    whole = rows["weight"].sum()
    positives, negatives = positives / whole, negatives / whole
    design = np.column_stack([np.ones(len(log_odds)), log_odds])

    def loss(line: Floats) -> float:
        return float(positives @ np.logaddexp(0, -design @ line) + negatives @ np.logaddexp(0, design @ line))

    def gradient(line: Floats) -> Floats:
        return design.T @ ((positives + negatives) * special.expit(design @ line) - positives)

    def curvature(line: Floats) -> Floats:
        fitted = special.expit(design @ line)
        return (design.T * (positives + negatives) * fitted * (1 - fitted)) @ design

    line = optimize.minimize(loss, np.zeros(2), jac=gradient, hess=curvature, method="trust-exact", tol=1e-10).x
    residual = rows["weight"].to_numpy() / whole * (rows["positive"].to_numpy() - special.expit(design @ line)[place])
    influence = residual * (design @ np.linalg.pinv(curvature(line))[1])[place]
    reach = _normal_quantile(level) * math.sqrt(influence @ influence)
    return Estimate(line[1], line[1] - reach, line[1] + reach)


def _mean(values: Floats, weight: Floats, level: float) -> Estimate:
    if not len(values):
        return Estimate()
    mean = float(np.average(values, weights=weight))
    return _share(mean, ((weight / weight.sum() * (values - mean)) ** 2).sum(), _effective_rows(weight), level)


def _share(share: float, variance: float, rows: float, level: float) -> Estimate:
    """Wilson's interval at the number of rows that has this variance, or at `rows` if nothing varies."""
    return wilson(share, share * (1 - share) / variance if variance > 1e-24 and 0 < share < 1 else rows, level)


def _effective_rows(weight: Floats) -> float:
    return float(weight.sum() ** 2 / (weight @ weight))


def _normal_quantile(level: float) -> float:
    return float(special.ndtri((1 + level) / 2))

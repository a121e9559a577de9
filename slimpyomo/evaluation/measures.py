"""Measures of scored rows, each with an interval that needs no resampling.

The rows are a frame as in `Evaluation.predictions`. The unit of sampling is a row, whatever its weight, or else
all the rows that belong `together`.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.data.columns import Floats
from slimpyomo.data.concordance import pairs_of
from slimpyomo.evaluation.calibration import calibration_error, calibration_line
from slimpyomo.evaluation.censoring import allowing_for_losses, standing_in
from slimpyomo.evaluation.intervals import Statistic, effective_rows, share
from slimpyomo.evaluation.pooling import ranking_column, summed_by_group, weights_by
from slimpyomo.outcomes.base import CALIBRATION, Outcome

TITLES = {
    "concordance": "Concordance",
    "auc": "AUC",
    "gini": "Gini",
    "ks": "KS",
    "brier": "Brier score",
    "cal": "CAL",
    "observed_expected": "Observed / expected",
    "calibration_intercept": "Calibration intercept",
    "slope": "Calibration slope",
    "error": "Error rate",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
}


def measure(rows: pd.DataFrame, outcome: Outcome, level: float = 0.95) -> pd.DataFrame:
    """Return every measure that applies. One that these rows leave undefined is NaN."""
    return as_table(statistics(rows, outcome), level)


def as_table(found: Mapping[str, Statistic], level: float) -> pd.DataFrame:
    lines = [statistic.estimate(level) for statistic in found.values()]
    return pd.DataFrame(lines, pd.Index(list(found), name="measure"), ["estimate", "low", "high"], dtype=float)


def statistics(rows: pd.DataFrame, outcome: Any) -> dict[str, Statistic]:
    """Work out the measures that the outcome names. The influences are by unit, among those with weight."""
    rows = rows[rows["weight"] > 0]
    known, allowed = standing_in(rows), allowing_for_losses(rows)
    positive, weight, own_weight = known["positive"].to_numpy(), known["weight"].to_numpy(), rows["weight"].to_numpy()
    area = allowed(auc(known))
    ways: dict[str, Callable[[], Statistic]] = {
        "concordance": lambda: _concordance(rows, *outcome.order_of(rows)),
        "auc": lambda: area,
        "gini": lambda: area.stretched(2, -1),
        "ks": lambda: allowed(_widest_gap(known)),
        "cal": lambda: calibration_error(known),
        "brier": lambda: allowed(_mean((rows["risk"].to_numpy() - positive) ** 2, weight)),
        "slope": lambda: allowed(calibration_line(known, has_slope=True)),
        "calibration_intercept": lambda: allowed(calibration_line(known, has_slope=False)),
        "observed_expected": lambda: _ratio(
            allowed(_mean(positive, weight)), _mean(rows["risk"].to_numpy(), own_weight)
        ),
        "error": lambda: _mean(outcome.mistakes_in(rows), weight),
        "sensitivity": lambda: _mean(outcome.flags_in(rows), weight * positive),
        "specificity": lambda: _mean(~outcome.flags_in(rows), weight * ~positive),
    }
    found = {name: ways[name]() for name in outcome.measures if "risk" in rows or name not in CALIBRATION}
    return {
        name: one if one.influence is None else one._replace(influence=summed_by_group(rows, one.influence))
        for name, one in found.items()
    }


def auc(rows: pd.DataFrame) -> Statistic:
    """Compare only pairs that the same card scored. The variance is DeLong's, from each row's share of won pairs."""
    won, pairs, surplus = 0.0, 0.0, np.zeros(len(rows))
    for members in rows.groupby("fold").indices.values():
        fold = rows[["positive", "weight", "total"]].iloc[members]
        _, positives, negatives, place = weights_by(fold, fold["total"].to_numpy())
        if fold_pairs := positives.sum() * negatives.sum():
            below, above = negatives.cumsum() - negatives / 2, positives.sum() - positives.cumsum() + positives / 2
            area = positives @ below / fold_pairs
            surplus[members] = np.where(
                fold["positive"], (below - area * negatives.sum())[place], (above - area * positives.sum())[place]
            )
            won, pairs = won + area * fold_pairs, pairs + fold_pairs
    return share(won / pairs, rows["weight"].to_numpy() * surplus / pairs, _rarer(rows)) if pairs else Statistic()


def _widest_gap(rows: pd.DataFrame) -> Statistic:
    """Kolmogorov and Smirnov's distance between the classes. Its variance is that of the gap where it is widest."""
    _, positives, negatives, place = weights_by(rows, rows[ranking_column(rows)].to_numpy())
    if not (positives.any() and negatives.any()):
        return Statistic()
    gaps = negatives.cumsum() / negatives.sum() - positives.cumsum() / positives.sum()
    widest, positive, weight = np.abs(gaps).argmax(), rows["positive"].to_numpy(), rows["weight"].to_numpy()
    gap = _mean(place <= widest, weight * ~positive).less(_mean(place <= widest, weight * positive))
    assert gap.influence is not None
    return share(abs(gap.value), np.sign(gap.value) * gap.influence, _rarer(rows))


def _concordance(rows: pd.DataFrame, time: Floats, event: np.ndarray) -> Statistic:
    """Compare pairs that the same card scored, over all follow-up."""
    comparable, concordant = both = np.zeros((2, len(rows)))
    total, weight = rows["total"].to_numpy(), rows["weight"].to_numpy()
    for fold in rows.groupby("fold").indices.values():
        both[:, fold] = weight[fold] * pairs_of(total[fold], time[fold], event[fold], weight[fold])
    if not comparable.sum() > 0:
        return Statistic()
    value = concordant.sum() / comparable.sum()
    return share(value, 2 * (concordant - value * comparable) / comparable.sum(), effective_rows(comparable) / 2)


def _mean(values: np.ndarray, weight: Floats) -> Statistic:
    if not weight.any():
        return Statistic()
    mean = float(np.average(values, weights=weight))
    return share(mean, weight / weight.sum() * (values - mean), effective_rows(weight))


def _ratio(observed: Statistic, expected: Statistic) -> Statistic:
    if observed.influence is None or expected.influence is None or not expected.value:
        return Statistic()
    influence = observed.influence - observed.value / expected.value * expected.influence
    return observed._replace(influence=influence).stretched(1 / expected.value)


def _rarer(rows: pd.DataFrame) -> float:
    positive, weight = rows["positive"].to_numpy(), rows["weight"].to_numpy()
    return min(effective_rows(weight[side]) for side in (positive, ~positive))

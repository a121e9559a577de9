"""Scored rows, added up by their total or their risk."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from slimpyomo.data.columns import Floats


def weights_by(rows: pd.DataFrame, key: Floats) -> tuple[Floats, Floats, Floats, np.ndarray]:
    """Return the distinct keys, rising; the weight of the positives and of the negatives at each; each row's place."""
    place, distinct = pd.factorize(key, sort=True)
    weight, positive = rows["weight"].to_numpy(), rows["positive"].to_numpy()
    positives, negatives = (np.bincount(place, weight * side).astype(float) for side in (positive, ~positive))
    return distinct, positives, negatives, place


def pooled_places(rows: pd.DataFrame, key: Floats, groups: int, most: int = 0) -> np.ndarray:
    """Number the rows' keys, rising. More than `groups` and `most` are pooled into groups of even weight."""
    distinct, positives, negatives, place = weights_by(rows, key)
    if len(distinct) <= max(groups, most):
        return place
    share = (positives + negatives) / rows["weight"].sum()
    return np.unique(np.floor(groups * (share.cumsum() - share / 2)), return_inverse=True)[1][place]


def ranking_column(rows: pd.DataFrame) -> str:
    """Totals from different folds cannot be compared, but their log-odds can."""
    return "total" if rows["fold"].nunique() <= 1 else "margin"


def summed_by_group(rows: pd.DataFrame, influence: Floats) -> Floats:
    """Rows that belong together are one draw, so their influences add up before they are squared.

    Few groups tell their own variance poorly, which is allowed for as Student's t does at 95%.
    """
    if "together" not in rows or (count := (codes := pd.factorize(rows["together"])[0]).max(initial=0) + 1) < 2:
        return influence
    return np.bincount(codes, influence) * np.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.975) / ndtri(0.975)


def design_effect(rows: pd.DataFrame, values: Any = None) -> float:
    """Return by how much grouping raises the variance of a mean: by default, of what the risks leave unexplained."""
    if "together" not in rows or not rows["weight"].any():
        return 1.0
    values = np.asarray(rows["positive"] - rows.get("risk", 0.0) if values is None else values, np.float64)
    influence = rows["weight"].to_numpy() * (values - np.average(values, weights=rows["weight"]))
    return max(1.0, float((summed_by_group(rows, influence) ** 2).sum() / (influence @ influence + 1e-300)))

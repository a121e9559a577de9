"""Scored rows, added up by their total or their risk."""

import numpy as np
import pandas as pd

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

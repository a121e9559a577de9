"""From real coefficients to integer points, by the heuristics of Section 6.4 of Ustun (2017)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from slimpyomo.cards.bands import count_totals
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.checks import integer, number
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError, list_some, suggest
from slimpyomo.kernels.logistic.rounding import Link, descend, round_sequentially
from slimpyomo.kernels.tree.propagation import Constraints
from slimpyomo.kernels.tree.table import Table, View, all_rows, merge, view_of
from slimpyomo.models.parts.data_checks import require_dataset
from slimpyomo.models.parts.domains import MOST_POINTS, totals_of

ROUNDINGS = ("naive", "rescaled", "sequential")

_ANY_INTERCEPT = 1e15


class Rounder:
    """Rounds and polishes on one set of rows. A vector holds a value for each feature, then the intercept."""

    def __init__(self, X: Floats, positive: Floats, negative: Floats, max_points: int) -> None:
        whole, width = positive.sum() + negative.sum(), X.shape[1] + 2
        self.max_points = max_points
        self._table = Table.build(X.T, positive / whole, negative / whole)
        self._link = Link.build(1.0, bool((np.floor(X) == X).all()))
        # The kernels search a model. This one has no rows, and its last variable is the loss.
        is_loss = np.arange(width) == width - 1
        self._rows = Constraints.build(1.0 * is_loss, sparse.csr_array((0, width)), np.zeros((2, 0)), ~is_loss)
        self._polished: dict[bytes, Floats] = {}

    def round(self, real: Floats, rounding: str) -> Floats:
        largest = np.abs(real[:-1]).max()
        points = real * (self.max_points / largest if rounding == "rescaled" and largest else 1.0)
        points[:-1] = points[:-1].clip(-self.max_points, self.max_points)
        if rounding != "sequential":
            return np.rint(points)
        view, box = self._on_support(points)
        moved = points[view.features]
        round_sequentially(view, 1.0, self._rows, box, moved)
        points[view.features] = moved
        return np.rint(points)

    def polish(self, points: Floats) -> Floats:
        """Descend on the non-zero points and the intercept, so that the card cannot grow."""
        if (key := points.tobytes()) not in self._polished:
            (view, box), points = self._on_support(points), points.copy()
            moved = points[view.features]
            descend(view, self._link, self._rows, box, moved, len(points))
            points[view.features] = moved
            self._polished[key] = points
        return self._polished[key]

    def _on_support(self, points: Floats) -> tuple[View, Floats]:
        features = np.flatnonzero(points[:-1])
        high = np.array([*(self.max_points * (points[:-1] != 0)), _ANY_INTERCEPT, np.inf])
        view = view_of(self._table, merge(self._table, all_rows(self._table), features), features)
        return view, np.array([[*-high[:-1], 0.0], high])


def round_logistic(
    data: Dataset,
    coefficients: Any,
    intercept: float,
    *,
    rounding: str = "naive",
    polish: bool = False,
    max_points: int = 5,
) -> Scorecard:
    """Round a logistic regression to a risk score. Nothing is proved about the result.

    Parameters
    ----------
    data : Dataset
    coefficients : array-like or mapping
        One for each feature, in order or by name. An unlisted feature gets none.
    intercept : float
    rounding : {"naive", "rescaled", "sequential"}
        To the nearest integer; the same after stretching the largest coefficient to `max_points`;
        or one at a time, each in the direction that leaves the least loss.
    polish : bool
        Whether to go on with discrete coordinate descent, on the features that have points.
    max_points : int
        Points lie within plus or minus this.

    Returns
    -------
    Scorecard
        A risk score at scale 1.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.evaluation import round_logistic
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> data = sp.Dataset(X > X.median(), y > 140)
    >>> round_logistic(data, {"bmi": 1.4, "bp": 0.4, "s5": 1.7}, intercept=-1.8).points
    {'bmi': 1, 's5': 2}
    """
    if rounding not in ROUNDINGS:
        raise InputError(f"There is no rounding {rounding!r}. Choose from {list_some(ROUNDINGS)}.")
    real = np.array([*_by_feature(coefficients, require_dataset(data)), number(intercept, "intercept", -1e9, 1e9)])
    rounder = Rounder(*data.merged[:3], integer(max_points, "max_points", 1, MOST_POINTS))
    points = rounder.round(real, rounding)
    return counted_card(data, rounder.polish(points) if polish else points)


def counted_card(data: Dataset, points: Floats, scale: float = 1.0) -> Scorecard:
    X = data.merged.X
    return Scorecard(
        dict(zip(data.features, points[:-1].tolist(), strict=True)),
        points[-1],
        scale=scale,
        classes=data.classes,
        outcome=data.outcome,
        columns=data.features,
        numeric=tuple(name for name, x in zip(data.features, X.T, strict=True) if not np.isin(x, (0, 1)).all()),
        bands=count_totals(data, totals_of(X, points[:-1]), -points[-1]),
    )


def _by_feature(coefficients: Any, data: Dataset) -> list[float]:
    if isinstance(coefficients, Mapping | pd.Series):
        named = dict(coefficients)
        for name in named.keys() - set(data.features):
            raise InputError(f"coefficients names {name!r}, which is no feature. {suggest(name, data.features)}")
        coefficients = [named.get(name, 0) for name in data.features]
    values = np.ravel(np.asarray(coefficients, dtype=object))
    if len(values) != len(data.features):
        raise InputError(f"There are {len(values)} coefficients for {len(data.features)} features. Give one for each.")
    return [number(value, "Each coefficient") for value in values]

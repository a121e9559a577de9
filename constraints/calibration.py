"""A risk score that is right on average within each group."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.constraints.fairness import describe_grouped, members_by_group
from slimpyomo.data.checks import integer, number
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError
from slimpyomo.models.parts.decision import training_totals
from slimpyomo.models.parts.formulation import fixed_scale
from slimpyomo.models.parts.lazy import LazyConstraint


@dataclass(frozen=True, eq=False, repr=False)
class GroupCalibration:
    """In each group of at least `min_rows` rows, the mean predicted risk is within `tolerance` of the observed.

    Means are weighted. The gap is not convex in the points, so cards are checked one by one, lazily.

    Parameters
    ----------
    groups : array-like or str
        The group of each training row, with at most 20 groups. An estimator also takes the name of a column.
    tolerance : float
        The largest difference between a group's mean risk and its observed rate.
    min_rows : int
        Smaller groups are not checked.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import GroupCalibration
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(2, constraints=[GroupCalibration("sex", 0.03)]).fit(X, y > 140)
    >>> misses = (y > 140) - score.predict_proba(X)[:, 1]
    >>> print(misses.groupby(X["sex"]).mean().abs().max() <= 0.03)
    True
    """

    groups: Any
    tolerance: float
    min_rows: int = field(default=1, kw_only=True)

    __repr__ = describe_grouped

    def __post_init__(self) -> None:
        number(self.tolerance, "tolerance", 0, 1)
        integer(self.min_rows, "min_rows", low=1)

    def __call__(self, block: Any) -> None:
        m = block.model()
        if not m.formulation.gives_risks:
            raise InputError("Only a risk score has a risk to calibrate. Use riskslim_mip or likert_minlp.")
        fixed_scale(block)
        data = m.data
        weights = [data.sample_weight * members for members in members_by_group(data, self.groups, least=1).values()]
        shares = [weight / weight.sum() for weight in weights if np.count_nonzero(weight) >= self.min_rows]
        if not shares:
            raise InputError(f"No group has {self.min_rows} rows. Lower min_rows, or merge groups.")
        by_distinct_row = np.array([np.bincount(data.merged.index, share) for share in shares], dtype=np.float64)
        observed = np.array(shares) @ data.y
        block.within_tolerance = LazyConstraint(
            partial(_is_calibrated, data, by_distinct_row, observed, self.tolerance),
            doc="In each group, the mean risk is close to the observed rate.",
        )


def _is_calibrated(data: Dataset, shares: Floats, observed: Floats, tolerance: float, card: Scorecard) -> bool:
    return bool(np.abs(shares @ card.risk(training_totals(data, card)) - observed).max() <= tolerance + 1e-9)

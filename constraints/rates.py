"""Limits on the card's error rates over the training rows. Rates are weighted, and inclusive within 1e-9."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.raw import Flags
from slimpyomo.models.parts.decision import Limit, limit_flags, sets_the_decision, share_of
from slimpyomo.models.parts.expressions import checked_limit
from slimpyomo.models.parts.indicators import predictions


@dataclass(frozen=True)
class _Rate:
    rate: float
    threshold: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        checked_limit(self.rate, f"The rate of {type(self).__name__}", 0, 1)

    def _flag(self, block: Any, among: Flags | bool, at_least: float = -math.inf, at_most: float = math.inf) -> None:
        share = share_of(block.model().data, among)
        doc = f"The flagged share of the rows that {type(self).__name__} counts is within its limit."
        block.limit = limit_flags(block, [share], [Limit(at_least, [1], at_most)], self.threshold, doc)


class MaxFPR(_Rate):
    """At most this share of the negatives is flagged.

    Parameters
    ----------
    rate : float
        The highest false positive rate, from 0 to 1. It is weighted, and measured on the training rows.
    threshold : float, optional
        On a risk score, the risk above which a row is flagged. By default the block sets the card's decision total;
        but in a factory's model with a fixed scale, it is 0.5.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxFPR
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> flagged = sp.SLIMClassifier(2, constraints=[MaxFPR(0.1)]).fit(X, y > 140).predict(X)
    >>> print(flagged[y <= 140].mean() <= 0.1)
    True
    """

    def __call__(self, block: Any) -> None:
        self._flag(block, ~block.model().data.y, at_most=self.rate)


class MinTNR(_Rate):
    """The specificity is at least this.

    Parameters
    ----------
    rate : float
        The least true negative rate, from 0 to 1. It is weighted, and measured on the training rows.
    threshold : float, optional
        On a risk score, the risk above which a row is flagged. By default the block sets the card's decision total;
        but in a factory's model with a fixed scale, it is 0.5.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MinTNR
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> flagged = sp.SLIMClassifier(2, constraints=[MinTNR(0.9)]).fit(X, y > 140).predict(X)
    >>> print((~flagged)[y <= 140].mean() >= 0.9)
    True
    """

    def __call__(self, block: Any) -> None:
        self._flag(block, ~block.model().data.y, at_most=1 - self.rate)


class MaxFNR(_Rate):
    """At most this share of the positives is missed.

    Parameters
    ----------
    rate : float
        The highest false negative rate, from 0 to 1. It is weighted, and measured on the training rows.
    threshold : float, optional
        On a risk score, the risk above which a row is flagged. By default the block sets the card's decision total;
        but in a factory's model with a fixed scale, it is 0.5.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxFNR
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> flagged = sp.SLIMClassifier(2, constraints=[MaxFNR(0.1)]).fit(X, y > 140).predict(X)
    >>> print((~flagged)[y > 140].mean() <= 0.1)
    True
    """

    def __call__(self, block: Any) -> None:
        self._flag(block, block.model().data.y, at_least=1 - self.rate)


class MinTPR(_Rate):
    """The sensitivity is at least this.

    Parameters
    ----------
    rate : float
        The least true positive rate, from 0 to 1. It is weighted, and measured on the training rows.
    threshold : float, optional
        On a risk score, the risk above which a row is flagged. By default the block sets the card's decision total;
        but in a factory's model with a fixed scale, it is 0.5.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MinTPR
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> flagged = sp.SLIMClassifier(2, constraints=[MinTPR(0.9)]).fit(X, y > 140).predict(X)
    >>> print(flagged[y > 140].mean() >= 0.9)
    True
    """

    def __call__(self, block: Any) -> None:
        self._flag(block, block.model().data.y, at_least=self.rate)


class MaxFlagged(_Rate):
    """At most this share of all rows is flagged.

    Parameters
    ----------
    rate : float
        The largest share to flag, from 0 to 1. It is weighted, and measured on the training rows.
    threshold : float, optional
        On a risk score, the risk above which a row is flagged. By default the block sets the card's decision total;
        but in a factory's model with a fixed scale, it is 0.5.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxFlagged
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> flagged = sp.SLIMClassifier(2, constraints=[MaxFlagged(0.25)]).fit(X, y > 140).predict(X)
    >>> print(flagged.mean() <= 0.25)
    True
    """

    def __call__(self, block: Any) -> None:
        self._flag(block, True, at_most=self.rate)


class MinPrecision(_Rate):
    """At least this share of the flagged rows is positive. The card must flag some rows, and not all.

    Parameters
    ----------
    rate : float
        The least precision, from 0 to 1. It is weighted, and measured on the training rows.
    threshold : float, optional
        On a risk score, the risk above which a row is flagged. By default the block sets the card's decision total;
        but in a factory's model with a fixed scale, it is 0.5.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MinPrecision
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> flagged = sp.SLIMClassifier(2, constraints=[MinPrecision(0.9)]).fit(X, y > 140).predict(X)
    >>> print((y > 140)[flagged].mean() >= 0.9)
    True
    """

    def __call__(self, block: Any) -> None:
        data = block.model().data
        everyone = share_of(data, True)
        surplus = Limit(0, [1 - self.rate, -self.rate], math.inf)
        doc = "Enough of the flagged rows are positive."
        block.limit = limit_flags(block, [everyone * data.y, everyone * ~data.y], [surplus], self.threshold, doc)
        if not sets_the_decision(block, self.threshold):  # a decision total always splits the rows
            flags = predictions(block, 0.5 if self.threshold is None else self.threshold)[everyone > 0]
            distinct = flags[np.unique(data.merged.index[everyone > 0], return_index=True)[1]]
            block.flags_some = pyo.Constraint(expr=pyo.quicksum(distinct) >= 1, doc="Some row is flagged.")
            block.not_all = pyo.Constraint(
                expr=pyo.quicksum(distinct) <= len(distinct) - 1, doc="Some row is not flagged."
            )

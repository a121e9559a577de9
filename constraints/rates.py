"""Limits on the card's error rates over the training rows. Rates are weighted, and inclusive within 1e-9.

On a risk score, `threshold` is the risk above which a row is flagged.
"""

from dataclasses import dataclass, field
from typing import Any

import pyomo.environ as pyo
from numpy.typing import NDArray

from slimpyomo.data.checks import number
from slimpyomo.models.parts.expressions import weighted_sum
from slimpyomo.models.parts.indicators import predictions


def share_flagged(block: Any, among: NDArray[Any] | bool, threshold: float) -> Any:
    """Return the weighted share of some rows that the card predicts positive."""
    weights = block.model().data.sample_weight * among
    return weighted_sum((weights / weights.sum()).tolist(), predictions(block, threshold))


@dataclass(frozen=True)
class _Rate:
    rate: float
    threshold: float = field(default=0.5, kw_only=True)

    def __post_init__(self) -> None:
        number(self.rate, f"The rate of {type(self).__name__}", 0, 1)

    def _tpr(self, block: Any) -> Any:
        return share_flagged(block, block.model().data.y, self.threshold)

    def _fpr(self, block: Any) -> Any:
        return share_flagged(block, ~block.model().data.y, self.threshold)


class MaxFPR(_Rate):
    """At most this share of the negatives is flagged.

    Parameters
    ----------
    rate : float
        The highest false positive rate, from 0 to 1. It is weighted, and measured on the training rows.
    threshold : float
        On a risk score, the risk above which a row is flagged.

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
        block.limit = pyo.Constraint(expr=self._fpr(block) <= self.rate)


class MinTNR(_Rate):
    """The specificity is at least this.

    Parameters
    ----------
    rate : float
        The least true negative rate, from 0 to 1. It is weighted, and measured on the training rows.
    threshold : float
        On a risk score, the risk above which a row is flagged.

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
        block.limit = pyo.Constraint(expr=1 - self._fpr(block) >= self.rate)


class MaxFNR(_Rate):
    """At most this share of the positives is missed.

    Parameters
    ----------
    rate : float
        The highest false negative rate, from 0 to 1. It is weighted, and measured on the training rows.
    threshold : float
        On a risk score, the risk above which a row is flagged.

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
        block.limit = pyo.Constraint(expr=1 - self._tpr(block) <= self.rate)


class MinTPR(_Rate):
    """The sensitivity is at least this.

    Parameters
    ----------
    rate : float
        The least true positive rate, from 0 to 1. It is weighted, and measured on the training rows.
    threshold : float
        On a risk score, the risk above which a row is flagged.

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
        block.limit = pyo.Constraint(expr=self._tpr(block) >= self.rate)


class MaxFlagged(_Rate):
    """At most this share of all rows is flagged.

    Parameters
    ----------
    rate : float
        The largest share to flag, from 0 to 1. It is weighted, and measured on the training rows.
    threshold : float
        On a risk score, the risk above which a row is flagged.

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
        block.limit = pyo.Constraint(expr=share_flagged(block, True, self.threshold) <= self.rate)


class MinPrecision(_Rate):
    """At least this share of the flagged rows is positive. A card that flags nobody meets it.

    Parameters
    ----------
    rate : float
        The least precision, from 0 to 1. It is weighted, and measured on the training rows.
    threshold : float
        On a risk score, the risk above which a row is flagged.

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
        surplus = data.sample_weight * (data.y - self.rate) / data.sample_weight.sum()
        block.limit = pyo.Constraint(expr=weighted_sum(surplus.tolist(), predictions(block, self.threshold)) >= 0)

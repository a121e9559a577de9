"""Soft preferences: a feature gets on the card only if it lowers the mean loss by more than its price."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyomo.environ as pyo

from slimpyomo.constraints.names import on_card
from slimpyomo.data.checks import number
from slimpyomo.errors import InputError


def _amounts(given: Any, what: str) -> dict[str, float]:
    if not hasattr(given, "items"):
        raise InputError(f"Give the {what} as a mapping from feature or column names to numbers, not {given!r}.")
    return {str(name): number(amount, f"The {what} of {name!r}", low=0) for name, amount in given.items()}


@dataclass(frozen=True)
class Prices:
    """Charge each named feature its price. A column is charged once, however many of its lines are used.

    Parameters
    ----------
    prices : mapping
        By feature or column, its price in units of mean loss.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import Prices
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(2, constraints=[Prices({"s5": 0.1})])
    >>> score.fit(X, y > 140).scorecard_.points
    {'bmi >= 27': 2, 'bp >= 108': 1}
    """

    prices: Mapping[str, float]

    def __post_init__(self) -> None:
        object.__setattr__(self, "prices", _amounts(self.prices, "price"))

    def __call__(self, block: Any) -> None:
        charges = zip(self.prices.values(), on_card(block, self.prices), strict=True)
        block.cost = pyo.Expression(
            expr=sum(price * binary for price, binary in charges), doc="The prices of the features on the card."
        )


@dataclass(frozen=True)
class MissingDataPrice:
    """Charge for values that were imputed (Ustun, 2017, Example 3.21).

    The price is the share of rows that were missing, times the weighted share of the rarer class.

    Parameters
    ----------
    missing : mapping
        By feature or column, the number of rows in which it was missing.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MissingDataPrice
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskSLIMClassifier(2, constraints=[MissingDataPrice({"s5": 100})])
    >>> score.fit(X, y > 140).scorecard_.points
    {'bmi >= 27': 2, 'bp >= 108': 1}
    """

    missing: Mapping[str, float]

    def __post_init__(self) -> None:
        object.__setattr__(self, "missing", _amounts(self.missing, "missing count"))

    def __call__(self, block: Any) -> None:
        data = block.model().data
        prevalence = data.sample_weight[data.y].sum() / data.sample_weight.sum()
        per_row = min(prevalence, 1 - prevalence) / len(data)
        counts = {name: number(m, f"The missing count of {name!r}", 0, len(data)) for name, m in self.missing.items()}
        Prices({name: count * per_row for name, count in counts.items()})(block)

"""A score for the time to an event."""

from dataclasses import dataclass, field
from typing import Any

from slimpyomo.cards.staged_card import StagedCard
from slimpyomo.data.columns import Floats
from slimpyomo.data.follow_up import place_of_horizon


@dataclass(frozen=True, repr=False)
class SurvivalCard(StagedCard):
    """Integer points for a few features, and the risk of an event by each of some horizons.

    A period ends at each horizon. For a row that is still free of the event when period k begins, the chance of the
    event within it is ``logistic(scale * (total + intercepts[k]))``.

    Attributes
    ----------
    intercepts : tuple of float
        By period. One is infinite if no training row had the event there, or if all did.
    horizons : tuple of float
    time : str
        The name of the column that held the times, if it had one.
    competing : tuple
        The labels of competing events. With any, a risk is the cumulative incidence.
    observed : tuple
        For each of the `bands`, the observed risk by each horizon, or None if no row was followed that long.
    points, offsets, reason_codes, scale, kind, classes, outcome, columns, numeric, cuts, bands, counts
        As in `Scorecard`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> card = sp.SurvivalCard({"smoker": 1}, intercepts=(-3, -2), horizons=(1, 5))
    >>> card.risk_by({"smoker": 1}, horizon=5).round(2).tolist()
    [0.36]
    """

    KINDS = ("survival",)

    horizons: tuple[float, ...] = field(kw_only=False)
    kind: str = field(default="survival", kw_only=True)

    def risk(self, total: Any, horizon: float | None = None) -> Floats:
        """Read a risk off the card.

        Parameters
        ----------
        total : number or array-like
            One total, or several.
        horizon : float, optional
            One of the card's `horizons`. By default, the last.

        Returns
        -------
        float or array
            The risk by that horizon at each total.
        """
        return self._probabilities(total)[..., place_of_horizon(horizon, self.horizons)]

    def risk_by(self, X: Any, horizon: float | None = None) -> Floats:
        """Give each row its probability of the event by a horizon.

        Parameters
        ----------
        X : DataFrame or 2-D array
            As in `total`.
        horizon : float, optional
            One of the card's `horizons`. By default, the last.

        Returns
        -------
        array
            The risks.
        """
        return self.risk(self.total(X), horizon)

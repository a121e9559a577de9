"""A score for the time to an event."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.cards.card import positive_outcome
from slimpyomo.cards.formulas import Formula, Logistic, OneLess, Product
from slimpyomo.cards.layout import Section
from slimpyomo.cards.staged_card import StagedCard
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.follow_up import checked_horizons, place_of_horizon, risks_by
from slimpyomo.data.raw import Flags
from slimpyomo.errors import InputError


@dataclass(frozen=True, repr=False)
class SurvivalCard(StagedCard):
    """Whole points for a few features, and the risk of an event by each of some horizons.

    A period ends at each horizon. For a row that is still free of the event when period k begins, the chance of the
    event within it is ``logistic(scale * (total + intercepts[k]))``.

    Attributes
    ----------
    intercepts : tuple of float
        By period. One is infinite if no training row had the event there, or if all did.
    horizons : tuple of float
    time : str
        The name of the column that held the times, if it had one.
    observed : tuple
        For each of the `bands`, the Kaplan-Meier risk by each horizon, or None if no row was followed that long.
    points, scale, kind, classes, outcome, columns, numeric, cuts, bands, counts
        As in `Scorecard`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> card = sp.SurvivalCard({"smoker": 1}, intercepts=(-3, -2), horizons=(1, 5))
    >>> card.risk_by({"smoker": 1}, horizon=5).round(2).tolist()
    [0.36]
    """

    KINDS = ("survival",)

    horizons: tuple[float, ...]
    kind: str = field(default="survival", kw_only=True)
    time: str = field(default="", kw_only=True)

    def __post_init__(self) -> None:
        if (horizons := checked_horizons(self.horizons)) != tuple(self.horizons):
            raise InputError(f"A card's horizons must rise, unlike {self.horizons!r}.")
        if not isinstance(self.time, str):
            raise InputError(f"time must be a name, not {self.time!r}.")
        self._settle_stages(len(horizons), horizons=horizons)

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

    def predict(self, X: Any) -> Floats:
        """Rank rows by their risk.

        Parameters
        ----------
        X : DataFrame or 2-D array
            As in `total`.

        Returns
        -------
        array
            Each row's total, which rises with the risk by every horizon.
        """
        return self.total(X)

    def risk_table(self) -> pd.DataFrame:
        """Tabulate the totals that occur in the training rows.

        Returns
        -------
        DataFrame
            Each total with its rows, and by each horizon its risk and the Kaplan-Meier figure.
        """
        return self._table("risk_by_", "observed_by_")

    def sections(self) -> list[Section]:
        use = "The table gives the risk by each time." + " In brackets is the Kaplan-Meier figure." * bool(self.bands)
        formula = "For a row that begins a period without the event, the chance of it within that period"
        return [
            f"Survival score for {positive_outcome(self)}" + f", with time in {self.time!r}" * bool(self.time),
            *self._body([f"Risk by {horizon:g}" for horizon in self.horizons], use, formula),
        ]

    def __repr__(self) -> str:
        return f"SurvivalCard({self.points}, horizons={list(self.horizons)}, scale={self.scale:g})"

    @property
    def _outcomes(self) -> tuple[float, ...]:
        return self.horizons

    def _probabilities(self, totals: Any) -> Floats:
        log_odds = self.scale * (np.asarray(totals, dtype=float)[..., None] + self.intercepts)
        return 0.0 - np.expm1(-np.logaddexp(0, log_odds).cumsum(axis=-1))

    def _observed_among(self, data: Dataset, rows: Flags) -> Floats:
        assert data.time is not None
        return risks_by(self.horizons, data.time[rows], data.y[rows], data.sample_weight[rows])

    def _outputs(self, totals: Floats) -> dict[str, Any]:
        return {
            f"risk_by_{end}": risks for end, risks in zip(self.horizons, self._probabilities(totals).T, strict=True)
        }

    def _formulas(self) -> dict[str, Formula]:
        free = [OneLess(Logistic(self.scale, intercept)) for intercept in self.intercepts]
        return {f"risk_by_{end}": OneLess(Product(free[: k + 1])) for k, end in enumerate(self.horizons)}

    def _meaning(self, line: Mapping[str, Any]) -> list[Any]:
        return [super()._meaning(line), self.horizons]

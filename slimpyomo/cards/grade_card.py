"""A score for ordered grades."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimpyomo.cards.card import as_labels
from slimpyomo.cards.formulas import Formula, Logistic, OneLess, Product, Steps
from slimpyomo.cards.layout import Section
from slimpyomo.cards.staged_card import StagedCard
from slimpyomo.data.columns import Floats, sort_key
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.raw import Flags, spelling

_FARTHEST_TOTAL, _HALVINGS = 1e18, 130


@dataclass(frozen=True, repr=False)
class GradeCard(StagedCard):
    """Whole points for a few features, and the probability of each of some ordered grades.

    For a row that has reached grade k, the chance of going beyond it is ``logistic(scale * (total + intercepts[k]))``.

    Attributes
    ----------
    classes : tuple
        The grades, from low to high.
    intercepts : tuple of float
        One for each grade but the highest. One is infinite if all training rows went the same way there.
    observed : tuple
        For each of the `bands`, the share of each grade.
    points, scale, kind, outcome, columns, numeric, cuts, bands, counts
        As in `Scorecard`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> card = sp.GradeCard({"fever": 2}, intercepts=(-1, -2), classes=("mild", "moderate", "severe"))
    >>> card.predict_proba({"fever": 1}).round(2).tolist()
    [[0.27, 0.37, 0.37]]
    """

    KINDS = ("ordinal",)

    kind: str = field(default="ordinal", kw_only=True)

    def __post_init__(self) -> None:
        self._settle_stages(len(self.classes) - 1)

    def predict_proba(self, X: Any) -> Floats:
        """Give each grade its probability.

        Parameters
        ----------
        X : DataFrame or 2-D array
            As in `total`.

        Returns
        -------
        2-D array
            A column for each grade, from low to high.
        """
        return self._probabilities(self.total(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Grade rows.

        Parameters
        ----------
        X : DataFrame or 2-D array
            As in `total`.

        Returns
        -------
        array
            Each row's most probable grade.
        """
        return self._outputs(self.total(X))["prediction"]

    def risk_table(self) -> pd.DataFrame:
        """Tabulate the totals that occur in the training rows.

        Returns
        -------
        DataFrame
            Each total with its rows, and each grade's probability and observed share.
        """
        return self._table("probability_", "observed_")

    def sections(self) -> list[Section]:
        use = "The table gives each grade's probability." + " In brackets is its observed share." * bool(self.bands)
        grades = [spelling(grade) for grade in self.classes]
        return [
            f"Ordinal score{f' for {self.outcome}' * bool(self.outcome)}: {' < '.join(grades)}",
            *self._body(grades, use, "For a row that has reached a grade, the chance of going beyond it"),
        ]

    def __repr__(self) -> str:
        return f"GradeCard({self.points}, classes={list(self.classes)}, scale={self.scale:g})"

    @property
    def _outcomes(self) -> tuple[Any, ...]:
        return self.classes

    def _probabilities(self, totals: Any) -> Floats:
        log_odds = self.scale * (np.asarray(totals, dtype=float)[..., None] + [np.inf, *self.intercepts, -np.inf])
        return np.exp(-np.logaddexp(0, -log_odds[..., :-1]).cumsum(axis=-1) - np.logaddexp(0, log_odds[..., 1:]))

    def _observed_among(self, data: Dataset, rows: Flags) -> Floats:
        assert data.rank is not None
        weights = data.sample_weight[rows]
        return np.bincount(data.rank[rows], weights, len(self.classes)) / weights.sum()

    def _likeliest(self, totals: Any) -> NDArray[np.intp]:
        """Return the place of the most probable grade. Of equal ones, take the first in sort order, as argmax does."""
        order = np.array(sorted(range(len(self.classes)), key=lambda k: sort_key(self.classes[k])))
        return order[self._probabilities(totals)[..., order].argmax(axis=-1)]

    def _least_totals(self) -> Floats:
        """Return the least total that predicts each grade but the lowest, or a higher one.

        The odds of a grade against any lower one rise with the total, and so does the prediction.
        """
        low, high = np.outer([-1, 1], np.full(len(self.intercepts), _FARTHEST_TOTAL))
        for _ in range(_HALVINGS):
            is_reached = self._likeliest(middle := (low + high) / 2) > np.arange(len(low))
            low, high = np.where(is_reached, low, middle), np.where(is_reached, middle, high)
        return high

    def _outputs(self, totals: Floats) -> dict[str, Any]:
        by_grade = zip(self.classes, self._probabilities(totals).T, strict=True)
        return {f"probability_{grade}": column for grade, column in by_grade} | {
            "prediction": as_labels(self.classes)[self._likeliest(totals)]
        }

    def _formulas(self) -> dict[str, Formula]:
        onward = [Logistic(self.scale, intercept) for intercept in self.intercepts]
        formulas: dict[str, Formula] = {"prediction": Steps(self._least_totals().tolist(), self.classes)}
        for k, grade in enumerate(self.classes):
            formulas[f"probability_{grade}"] = Product([*onward[:k], *map(OneLess, onward[k : k + 1])])
        return formulas

"""What every card with points does, whatever its total goes on to predict."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from slimpyomo.cards import score_forms
from slimpyomo.cards.bands import count_totals
from slimpyomo.cards.card import Card, checked_names
from slimpyomo.cards.column_bands import ColumnCounts, count_bands
from slimpyomo.cards.reasons import additions, rank_reasons
from slimpyomo.data.checks import positive_number, whole_number
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.raw import Flags, RawColumn


@dataclass(frozen=True, repr=False)
class PointsCard(Card):
    """Whole points for a few features. `Scorecard` describes the attributes."""

    points: Mapping[str, int]
    scale: float = field(default=1.0, kw_only=True)
    numeric: tuple[str, ...] = field(default=(), kw_only=True)
    counts: Mapping[str, ColumnCounts] = field(default_factory=dict, kw_only=True)

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(self.points)

    def total(self, X: Any) -> Floats:
        """Return each row's sum of points, without any intercept. A frame's columns are found by name."""
        frame = self._frame(X)
        totals = np.zeros(len(frame))
        for feature, points in self.points.items():
            totals += points * self._line(frame, feature)
        return totals

    def reasons(self, X: Any, top: int = 3) -> pd.DataFrame:
        """Return the lines that add the most to each row's total, as `reason_1`, `points_1`, `reason_2` and so on.

        A yes/no line with negative points counts against the rows that do not meet it, as "not (line)".
        In a decision list, the only reason is the entry that decides for the positive label.
        A row with fewer than `top` reasons has missing values for the rest.
        """
        frame = self._frame(X)
        added = additions(self, {name: self._line(frame, name) for name in self.points})
        return rank_reasons(added, frame.index, top)

    def _settle(self, **own: Any) -> None:
        points = {str(name): whole_number(p, f"The points of {name!r}") for name, p in self.points.items()}
        super()._settle(
            points={name: value for name, value in points.items() if value},
            scale=positive_number(self.scale, "scale"),
            numeric=tuple(name for name in checked_names(self.numeric, "numeric") if points.get(name)),
            **own,
        )

    def _counted_by_total(self, data: Dataset, totals: Floats) -> Self:
        """Return the card with `bands`, given the total of each distinct row."""
        return replace(self, bands=count_totals(data, totals, self._edges))

    def _counted_on(self, raw: pd.DataFrame, is_event: Flags) -> Self:
        """Return the card with `counts` from these raw rows."""
        columns = {} if score_forms.is_questionnaire(self) else score_forms.cuts_by_column(self)
        return replace(
            self,
            counts={
                name: count_bands(list(cuts.values()), RawColumn(name, raw[name]), is_event)
                for name, cuts in columns.items()
            },
        )

    def _sql_terms(self, line: Mapping[str, str]) -> list[str]:
        return [f"{points} * {line[name]}" for name, points in self.points.items()]

"""A score that is added up by hand."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.cards import layout, score_forms, sql
from slimpyomo.cards.as_rules import boolean_rules
from slimpyomo.cards.bands import Band
from slimpyomo.cards.card import Card, checked_names
from slimpyomo.cards.column_bands import ColumnCounts, count_bands
from slimpyomo.cards.reasons import additions, rank_reasons
from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.data.checks import number, positive_number, whole_number
from slimpyomo.data.columns import Floats
from slimpyomo.data.raw import Flags, RawColumn


@dataclass(frozen=True, repr=False)
class Scorecard(Card):
    """Whole points for a few features.

    A row's total is the sum of its points, and it is predicted positive when ``total + intercept > 0``.
    Its risk is ``logistic(scale * (total + intercept))``. Only on a card of the kind "risk" was that fitted
    as a probability: on the others it merely rises with the total.

    Attributes
    ----------
    points : dict
        The non-zero points, by feature.
    intercept, scale : float
    kind : str
        The family of models that the card belongs to, which decides how it prints.
    classes : tuple
        The negative label, then the positive one.
    outcome : str
        The name of the column that held the labels, if it had one.
    columns : tuple of str
        The training columns in order. They name the columns of an array.
    numeric : tuple of str
        The card's features that were not 0/1 in training. The others are yes/no lines.
    cuts : dict
        For features that were cut from a raw column, how.
    bands : tuple
        The counts behind `risk_table`.
    counts : dict
        By raw column, the training rows and events in each band of its values.
    """

    KINDS = ("risk", "score", "checklist", "any", "list")

    points: Mapping[str, int]
    intercept: float
    scale: float = field(default=1.0, kw_only=True)
    kind: str = field(default="risk", kw_only=True)
    numeric: tuple[str, ...] = field(default=(), kw_only=True)
    counts: Mapping[str, ColumnCounts] = field(default_factory=dict, kw_only=True)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"counts": {}} | state)  # which a pickle may be too old to have

    def __post_init__(self) -> None:
        points = {str(name): whole_number(p, f"The points of {name!r}") for name, p in self.points.items()}
        intercept = number(self.intercept, "intercept")
        self._settle(
            points={name: value for name, value in points.items() if value},
            intercept=int(intercept) if intercept.is_integer() else intercept,
            scale=positive_number(self.scale, "scale"),
            numeric=tuple(name for name in checked_names(self.numeric, "numeric") if points.get(name)),
        )

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(self.points)

    @property
    def boundary(self) -> float:
        return 0 - self.intercept

    def total(self, X: Any) -> Floats:
        """Return each row's sum of points, without the intercept. A frame's columns are found by name."""
        frame = self._frame(X)
        totals = np.zeros(len(frame))
        for feature, points in self.points.items():
            totals += points * self._line(frame, feature)
        return totals

    def risk(self, total: Any) -> Floats:
        """Return the risk at a total, or at each of several."""
        log_odds = self.scale * (np.asarray(total, dtype=float) + self.intercept)
        return np.exp(-np.logaddexp(0, -log_odds))

    def predict_proba(self, X: Any) -> Floats:
        """Return two columns: the probability of the negative label, and that of the positive one."""
        risk = self.risk(self.total(X))
        return np.column_stack([1 - risk, risk])

    def risk_table(self) -> pd.DataFrame:
        """Return the totals that occur in the training rows, with their risk, count and observed risk.

        Past 1,000 distinct totals, neighbours share a line, which then runs from `total` to `last_total`.
        Only a card of the kind "risk" has the column `risk`.
        """
        bands = pd.DataFrame(self.bands, columns=list(Band._fields))
        table = pd.DataFrame(
            {
                "total": bands["low"],
                "last_total": bands["high"],
                "risk": self.risk(bands["low"]),
                "rows": bands["rows"],
                "weight": bands["weight"],
                "observed": bands["positive_weight"] / bands["weight"],
            }
        )
        return table if self.kind == "risk" else table.drop(columns="risk")

    def reasons(self, X: Any, top: int = 3) -> pd.DataFrame:
        """Return the lines that add the most to each row's total, as `reason_1`, `points_1`, `reason_2` and so on.

        A yes/no line with negative points counts against the rows that do not meet it, as "not (line)".
        In a decision list, the only reason is the entry that decides for the positive label.
        A row with fewer than `top` reasons has missing values for the rest.
        """
        frame = self._frame(X)
        added = additions(self, {name: self._line(frame, name) for name in self.points})
        return rank_reasons(added, frame.index, top)

    def _counted_on(self, raw: pd.DataFrame, is_event: Flags) -> "Scorecard":
        """Return the card with `counts` from these raw rows."""
        columns = {} if score_forms.is_questionnaire(self) else score_forms.cuts_by_column(self)
        return replace(
            self,
            counts={
                name: count_bands(list(cuts.values()), RawColumn(name, raw[name]), is_event)
                for name, cuts in columns.items()
            },
        )

    def rules(self) -> RuleSet:
        """Return the shortest AND/OR rules that predict as this card does. Its items must be yes/no."""
        return boolean_rules(self)

    def sections(self) -> list[layout.Section]:
        return score_forms.sections(self)

    def __repr__(self) -> str:
        return f"Scorecard({self.points}, intercept={self.intercept}, scale={self.scale:g}, kind={self.kind!r})"

    def _sql_terms(self, line: Mapping[str, str]) -> list[str]:
        return [f"{points} * {line[name]}" for name, points in self.points.items()]

    def _sql_outputs(self) -> list[str]:
        return [sql.risk_column(self.scale, self.boundary)] if self.kind == "risk" else []

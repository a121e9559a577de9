"""What every card with points does, whatever its total goes on to predict."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from slimpyomo.cards import pmml, sql
from slimpyomo.cards.bands import count_totals
from slimpyomo.cards.card import Card, checked_names
from slimpyomo.cards.reasons import Reason, by_column, by_line, checked_codes, rank_reasons, reasons_of
from slimpyomo.data.checks import integer, positive_number
from slimpyomo.data.columns import Floats
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.raw import RawColumn
from slimpyomo.errors import InputError, list_some, suggest


@dataclass(frozen=True, repr=False)
class PointsCard(Card):
    """Integer points for a few features. `Scorecard` describes the attributes."""

    points: Mapping[str, int]
    scale: float = field(default=1.0, kw_only=True)
    numeric: tuple[str, ...] = field(default=(), kw_only=True)
    offsets: Mapping[str, int] = field(default_factory=dict, kw_only=True)
    reason_codes: Mapping[str, tuple[str, str]] = field(default_factory=dict, kw_only=True)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"offsets": {}, "reason_codes": {}} | state)

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(self.points)

    def total(self, X: Any) -> Floats:
        """Add up the card.

        Parameters
        ----------
        X : DataFrame, 2-D array, or one row as a dict or a Series
            Columns are found by name. An array needs all the training columns, in order.

        Returns
        -------
        array
            Each row's sum of points, without any intercept.
        """
        frame = self._frame(X)
        totals = np.zeros(len(frame))
        for _, points in self._terms(frame):
            totals += points
        return totals

    def contributions(self, X: Any) -> pd.DataFrame:
        """Split each row's total by column.

        Parameters
        ----------
        X : DataFrame or array
            As in `total`.

        Returns
        -------
        DataFrame
            The points that each column on the card gives to each row. They add up to `total`.
        """
        frame = self._frame(X)
        added = {name: np.zeros(len(frame)) for name in self.inputs}
        for column, points in self._terms(frame):
            added[column] += points
        return pd.DataFrame(added, frame.index)

    def reasons(self, X: Any, top: int = 3, *, by: str = "column") -> pd.DataFrame:
        """List what adds the most to each row's total.

        Parameters
        ----------
        X : DataFrame or array
        top : int
        by : {"column", "line"}
            By column, a reason reads like "income is under 90", and has the points above that column's best bin. By
            line, one with negative points counts against the rows that do not meet it, as "not (line)". In a decision
            list, the only reason is the entry that decides for the positive label.

        Returns
        -------
        DataFrame
            `reason_1`, `points_1`, `reason_2` and so on. By column there is also `column_1`, and after `with_reasons`,
            `code_1`. A row with fewer than `top` reasons has gaps for the rest.
        """
        if by not in ("line", "column"):
            raise InputError(f"by must be 'line' or 'column', not {by!r}.")
        frame = self._frame(X)
        if by == "line" or self.kind == "list":
            lines = {name: self._line(frame, name) for name in self.points}
            return rank_reasons(by_line(self, lines), frame.index, top)
        return by_column(self, frame, self.contributions(frame), top)

    def with_reasons(self, codes: Mapping[str, Any]) -> Self:
        """Give the card your own codes and wording for its reasons, which it saves and exports.

        Parameters
        ----------
        codes : mapping
            From a column, or from one bin's reason such as "income is missing", to a code, or to a code and its
            wording. Every column on the card needs one. Training columns that are not on it may be listed too.

        Returns
        -------
        card
            A new one. This one is left as it is.
        """
        checked = checked_codes(codes)
        keys = [reason.key for column in self._columns.values() for reason in reasons_of(column, {})]
        unused = set(self.columns) - set(self.inputs)
        for name in checked.keys() - {*self.inputs, *keys, *unused}:
            if not any(name.startswith(f"{column} is ") for column in unused):
                raise InputError(f"No column or bin has the reason {name!r}. {suggest(name, [*self.inputs, *keys])}")
        if uncoded := [name for name in self.inputs if name not in checked]:
            raise InputError(f"There is no reason code for {list_some(uncoded, 30)}. Give one for each column.")
        return replace(self, reason_codes=checked)

    def to_pmml(self, *, reasons: int = 3) -> str:
        """Export the card for a decision engine.

        Parameters
        ----------
        reasons : int
            How many of each row's reasons to declare as outputs. A decision list has none.

        Returns
        -------
        str
            A PMML 4.4 Scorecard model, with the outputs of `to_sql`.
        """
        return pmml.as_pmml(self, self._formulas, integer(reasons, "reasons", 0, 1000) if self.kind != "list" else 0)

    def _reasons_to_export(self) -> dict[str, list[Reason]]:
        if self.kind == "list":
            return super()._reasons_to_export()
        return {name: reasons_of(column, self.reason_codes) for name, column in self._columns.items()}

    @property
    def _offset(self) -> int:
        """What a total has beside the points of its lines."""
        return sum(self.offsets.values())

    def _terms(self, frame: pd.DataFrame) -> Iterator[tuple[str, Floats]]:
        """Yield the parts of the total, each with its column."""
        for name, column in self._columns.items():
            if column.lines:
                yield name, column.line_points(RawColumn(name, frame[name]))
            if column.per_unit:
                yield name, column.per_unit * self._line(frame, name)

    def _settle(self, **own: Any) -> None:
        points = {str(name): integer(p, f"The points of {name!r}") for name, p in self.points.items()}
        binned = {cut.column for line, cut in self.cuts.items() if points.get(line)}
        offsets = {name: integer(offset, f"The offset of {name!r}") for name, offset in self.offsets.items()}
        super()._settle(
            points={name: value for name, value in points.items() if value},
            offsets={name: offset for name, offset in offsets.items() if offset and name in binned},
            reason_codes=checked_codes(self.reason_codes),
            scale=positive_number(self.scale, "scale"),
            numeric=tuple(name for name in checked_names(self.numeric, "numeric") if points.get(name)),
            **own,
        )

    def _counted_by_total(self, data: Dataset, totals: Floats) -> Self:
        """Return the card with `bands`, given the total of each distinct row."""
        return replace(self, bands=count_totals(data, totals, self._edges))

    def _meaning(self, line: Mapping[str, Any]) -> list[Any]:
        lines = sorted(([line[name], str(points)] for name, points in self.points.items()), key=str)
        return [*lines, *sorted(self.offsets.items())]

    def _points_by_column(self) -> list[set[int]]:
        """Return the points that each column can give, if its lines are yes/no."""
        return [
            {
                one.points + own
                for one in column.tests_in_turn
                for own in ({0, column.per_unit} if column.lines else {0})
            }
            for column in self._columns.values()
        ]

    @property
    def _total_range(self) -> tuple[int, int]:
        choices = self._points_by_column()
        return sum(map(min, choices)), sum(map(max, choices))

    def _possible_totals(self, most: int) -> list[float]:
        """Add up every way to meet the lines, unless they are not all yes/no, or there are too many totals."""
        totals = {0}
        for choice in self._points_by_column():
            totals = {total + points for total in totals for points in choice}
            if self.numeric or len(totals) > most:
                return []
        return [float(total) for total in totals]

    def _sql_terms(self, reader: sql.Reader) -> list[str]:
        columns = self._columns.values()
        return [
            *(
                reader.by_bin(column, [one.points for one in column.tests_in_turn])
                for column in columns
                if column.lines
            ),
            *(f"{column.per_unit} * {reader.number(column)}" for column in columns if column.per_unit),
        ]

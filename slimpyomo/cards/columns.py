"""A column of a card with its bins. Printing, plots, reasons, drift, the calculator and the exports all read this."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.cards.bins import Bin, ColumnCounts, bins_of
from slimpyomo.data.columns import Floats
from slimpyomo.data.cuts import Cut
from slimpyomo.data.raw import Flags, RawColumn
from slimpyomo.data.trials import Places


@dataclass(frozen=True)
class Column:
    name: str
    lines: Mapping[str, Cut]  # the card's lines that test it
    points: Mapping[str, int] = field(default_factory=dict)  # by line; a rule set has none
    stands_as_it_is: bool = False  # whether its value is itself a feature: a number, or 0 and 1
    is_number: bool = False
    counts: ColumnCounts | None = None
    offset: int = 0  # the points that all its bins have beside those of their lines

    @property
    def per_unit(self) -> int:
        """The points for each unit of its own value."""
        return self.points.get(self.name, 0) if self.stands_as_it_is else 0

    @property
    def is_yes_or_no(self) -> bool:
        return not self.lines and not self.is_number

    @property
    def is_required(self) -> bool:
        """Whether a row with a gap here has no total."""
        return self.stands_as_it_is or any(cut.compares and cut.if_missing == "error" for cut in self.lines.values())

    @property
    def tested_values(self) -> list[Any]:
        return [value for cut in self.lines.values() for value in (*cut.values, *cut.levels, *cut.special)]

    @cached_property
    def bins(self) -> list[Bin]:
        """Those of its values, then any of codes, then that of a gap unless it is required.

        Several bins of categories have no order of their own, so they go by their points.
        """
        bins = [one for one in self.all_bins if one.kind != "missing" or not self.is_required]
        values = [one for one in bins if one.kind == "value"]
        if len(values) > 2 and not any(cut.is_threshold for cut in self._cuts):
            bins[: len(values)] = sorted(values, key=lambda one: one.points)
        return bins

    @cached_property
    def all_bins(self) -> list[Bin]:
        """With a bin for gaps in any case. They hold counts of training rows if those were made for just these bins."""
        exact, counts = self._with_points(bins_of(self._cuts)), self.counts
        if counts is None or [one.label for one in exact] != list(counts.bands):
            return exact
        weights = zip(counts.weights, counts.event_weights, strict=True) if counts.weights else counts.bands.values()
        labels = [one.label for one in (bins_of(self._cuts, are_integers=True) if counts.is_whole else exact)]
        return [
            one._replace(label=label, rows=rows, events=events, weight=weight, event_weight=event_weight)
            for one, label, (rows, events), (weight, event_weight) in zip(
                exact, labels, counts.bands.values(), weights, strict=True
            )
        ]

    @cached_property
    def tests_in_turn(self) -> list[Bin]:
        """Bins of which a value takes the first whose tests it passes. A category that is new has one too."""
        bins = self._with_points(bins_of([replace(cut, known=()) for cut in self.lines.values()] or self._cuts))
        kinds = ("special", "value") if self.is_required else ("missing", "special", "value")
        return [one for kind in kinds for one in bins if one.kind == kind]

    @property
    def is_counted(self) -> bool:
        return self.all_bins[0].rows is not None

    @property
    def least_points(self) -> float:
        """The fewest points that it gives, among the bins that any training row was in.

        A number has no best value, so the better of its outer deciles stands in, or else zero.
        """
        values = (self.counts and self.counts.edges) or (0,) if self.is_number else (0, 1)
        seen = [one for one in self.bins if one.rows] or self.bins
        of_lines = min(one.points for one in seen) if self.lines else 0
        return float(of_lines + min(self.per_unit * value for value in values))

    def line_points(self, values: RawColumn) -> Floats:
        """Return the points that its lines give to each row, with the offset."""
        points = np.full(len(values.series), float(self.offset))
        for line, cut in self.lines.items():
            points += self.points[line] * cut.holds(values)
        return np.where(values.missing, self.all_bins[-1].points, points) if self._has_neutral_gaps else points

    def place(self, values: RawColumn) -> Places:
        """Return each row's place in `all_bins`, or -1 if it is in none."""
        return _places(self.all_bins, values)

    def place_in_turn(self, values: RawColumn) -> Places:
        """Return the place in `tests_in_turn` of each row that has a total."""
        return _places(self.tests_in_turn, values) if self.lines else np.zeros(len(values.series), np.int64)

    def count(self, values: RawColumn, is_event: Flags, weights: Floats) -> ColumnCounts:
        """Count training rows by bin. A number is binned at its deciles."""
        deciles = np.quantile(values.numbers, np.arange(1, 10) / 10, method="inverted_cdf") if self.is_number else ()
        blank = replace(self, counts=ColumnCounts(False, {}, tuple(np.unique(deciles).tolist())))
        place, bins = blank.place(values), blank.all_bins

        def by_bin(amounts: Any) -> Any:
            return np.bincount(place + 1, amounts, len(bins) + 1)[1:].tolist()

        numbers = values.readable_numbers[np.isin(place, [k for k, one in enumerate(bins) if one.kind == "value"])]
        rows = zip(by_bin(None), map(int, by_bin(is_event)), strict=True)
        counts = ColumnCounts(
            bool((numbers == np.round(numbers)).all()),
            {one.label: pair for one, pair in zip(bins, rows, strict=True)},
            tuple(np.unique(deciles).tolist()),
        )
        if not np.ptp(weights):
            return counts
        return counts._replace(
            weights=tuple(by_bin(weights)),
            event_weights=tuple(by_bin(weights * is_event)),
            effective_rows=float(weights.sum() ** 2 / (weights @ weights)),
        )

    def table(self, has_events: bool) -> pd.DataFrame:
        """Lay out the bins. Where one lacks a label, its weight of evidence counts half a row more of each."""
        bins = pd.DataFrame(self.bins, columns=list(Bin._fields)).astype(dict.fromkeys(Bin._fields[4:], float))
        table = bins[["label", "kind", "points", "rows", "events"]].rename(columns={"label": "bin"})
        sides = np.array([bins["weight"] - bins["event_weight"], bins["event_weight"]])
        with np.errstate(divide="ignore", invalid="ignore"):
            half_a_row = 0.5 * (bins["weight"] / bins["rows"]).to_numpy()
            others, events = (sides + np.where(sides.min(axis=0) > 0, 0, half_a_row)) / sides.sum(axis=1)[:, None]
            woe = np.log(others / events)
        table = table.assign(rate=bins["event_weight"] / bins["weight"], woe=woe, iv=(others - events) * woe)
        if not has_events:
            table[["events", "rate", "woe", "iv"]] = np.nan
        if not self.points or (self.per_unit and not self.is_yes_or_no):
            table["points"] = np.nan
        return table

    @property
    def _cuts(self) -> list[Cut]:
        """The tests that tell its bins apart."""
        if self.lines:
            return list(self.lines.values())
        if not self.is_number:
            return [Cut(self.name, "=", 1, known=(0, 1))]
        edges = self.counts.edges if self.counts else ()
        return [Cut(self.name, ">=", edge) for edge in edges] or [Cut(self.name, "present")]

    def _with_points(self, bins: list[Bin]) -> list[Bin]:
        points = [self.per_unit] if self.is_yes_or_no else [self.points.get(line, 0) for line in self.lines]
        average = round(np.dot(points, [cut.share for cut in self.lines.values()])) if self._has_neutral_gaps else None

        def points_of(one: Bin) -> int:
            if one.kind == "missing" and average is not None:
                return average
            return int(np.dot(points, one.met[: len(points)]))

        return [one._replace(points=self.offset + points_of(one)) for one in bins]

    @property
    def _has_neutral_gaps(self) -> bool:
        return {cut.if_missing for cut in self.lines.values()} == {"neutral"}


def _places(bins: list[Bin], values: RawColumn) -> Places:
    place = np.full(len(values.series), -1)
    uncoded = values.without(tuple(one.tests[0].value for one in bins if one.kind == "special"))
    for k, one in enumerate(bins):
        if one.kind == "value":
            place[np.all([replace(test, if_missing="zero").holds(uncoded) for test in one.tests], axis=0)] = k
        else:
            place[values.is_among([one.tests[0].value]) if one.kind == "special" else values.missing] = k
    return place

"""Choosing the lines of one raw column."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slimpyomo.data.category_groups import nested_groups
from slimpyomo.data.columns import Floats, plain
from slimpyomo.data.cuts import Cut
from slimpyomo.data.gaps import joined, with_share
from slimpyomo.data.kinds import (
    holds_codes,
    holds_dates,
    holds_formatted_numbers,
    holds_numbers,
    is_identifier,
    refuse_slips,
)
from slimpyomo.data.raw import MISSING_WORDS, Flags, RawColumn, as_number, category_key, spelling
from slimpyomo.data.small_bins import keeping_bins_large
from slimpyomo.data.thresholds import Candidates
from slimpyomo.errors import InputError, list_some, suggest
from slimpyomo.warning_classes import CategoryWarning

UNITS = "slimpyomo.units"  # in a frame's attrs: by column, the sign that its numbers had in a file
MOST_CATEGORIES = 10_000
MOST_CATEGORY_LINES = 20
_THRESHOLDS_BY_OUTCOME = 4  # for a full-size card: quantiles alone miss where a skewed column changes
_LEAST_ROWS_TO_GROUP, _MOST_CATEGORIES_TO_GROUP = 5, 100

_AFFIRMATIVE = ("yes", "y", "true", "t", "present", "positive", "pos", "abnormal")


class Unusable(Exception):
    """The column gives no line, for the reason given."""


class Declared(NamedTuple):
    """What the user has said of one column."""

    own: Sequence[Cut] | None = None  # in place of learnt cuts
    extra: Sequence[Cut] = ()
    categorical: bool = False
    kept: bool = False
    order: tuple[Any, ...] = ()
    special: tuple[Any, ...] = ()
    unit: str = ""


@dataclass(frozen=True)
class Cutter:
    """The settings of a fit, and the weight and outcome of its rows."""

    weights: Floats
    outcome: Flags | None
    strategy: str
    max_cuts: int
    min_share: float
    min_rows: float
    groups: bool
    if_missing: str
    complements: bool
    min_bin_share: float | None
    joins_gaps: bool

    def lines(self, column: RawColumn, declared: Declared) -> list[Cut]:
        """Return the user's own cuts or else learnt ones, then the extra ones, codes, "missing" and opposites."""
        if column.missing.all():
            raise Unusable("it is empty")
        special, plain_column = declared.special, column.without(declared.special)
        order = _order_of(plain_column, declared)
        cuts, shares = self._value_lines(plain_column, declared, order) if not plain_column.missing.all() else ([], {})
        least = self.min_rows if self.min_bin_share is None else 0.0  # a full-size card ties rare ones to the average
        cuts += [Cut(column.name, "=", code) for code in special if self._is_backed(column.is_among([code]), least)]
        if self._is_backed(column.missing, least):
            cuts.append(Cut(column.name, "missing"))
        if self.complements:
            cuts += [_opposite(cut, {} if special else shares) for cut in cuts]
        if not cuts:
            rare = (
                "no line has enough rows on each side"
                if self._least_on_a_side
                else f"no category holds {self.min_share:.3g} of the rows"
            )
            is_constant = len(set(plain_column.keys[plain_column.levels[0][~plain_column.missing]])) < 2
            raise Unusable(
                "it was given no thresholds" if declared.own is not None else "it is constant" if is_constant else rare
            )
        if len(shares) > MOST_CATEGORIES:
            raise InputError(
                f"Column {column.name!r} has {len(shares):,} categories, and the limit is {MOST_CATEGORIES:,}. "
                "Group them, or leave the column out."
            )

        def settled(cut: Cut) -> Cut:
            cut = replace(
                cut,
                if_missing="zero" if column.missing.any() else self.if_missing,
                special=special if cut.compares else (),
                unit=declared.unit or cut.unit,
            )
            return replace(cut, known=tuple(shares) if cut.tests_values and not cut.is_threshold else ())

        cuts = list(dict.fromkeys(map(settled, cuts)))
        if self.joins_gaps and self.outcome is not None:
            cuts = joined(cuts, column, self.weights, self.outcome, self.min_rows)
        if self.joins_gaps or self.if_missing == "neutral":
            cuts = [with_share(cut, column, self.weights) for cut in cuts]
        return cuts

    @property
    def _least_on_a_side(self) -> float:
        return max(self.min_rows, (self.min_bin_share or 0.0) * float(self.weights.sum()))

    def _value_lines(
        self, column: RawColumn, declared: Declared, order: tuple[Any, ...]
    ) -> tuple[list[Cut], dict[Any, float]]:
        """Return the lines on a column's values, and the share of each value if they are categories."""
        own, is_learnt = declared.own, declared.own is None
        if not order and holds_dates(column):
            raise Unusable("it holds dates or times; derive a number from it, such as an age in years")
        # Its values are names, even if they look like numbers.
        is_named = declared.categorical or bool(order) or bool(own and all(cut.reads_text for cut in own))
        numeric = (
            not order
            and holds_numbers(column, strict=is_learnt and not is_named)
            and not (is_named and holds_codes(column))
        )
        if is_learnt and not (numeric or is_named) and holds_formatted_numbers(column):
            raise Unusable("it holds numbers with commas, units or symbols; convert them to plain numbers")
        if is_learnt and not (declared.kept or is_named) and is_identifier(column, numeric):
            raise Unusable("it looks like an identifier or free text")
        values = pd.unique(column.numbers[~column.missing]) if numeric else ()
        is_a_pair = len(values) <= 2 and (self.strategy != "balanced" or len(values) < 2 or set(values) == {0, 1})
        by_category = not order and (not numeric or declared.categorical or is_a_pair)
        shares = self._shares(column, numeric) if by_category else {}
        if is_learnt and not (numeric or is_named):
            refuse_slips(column, list(shares))
        given = [_as_spelt(cut, shares, numeric, declared.special, order) for cut in (*(own or ()), *declared.extra)]
        if not is_learnt:
            return given, shares
        learnt = self._categories(column, shares) if by_category else self._thresholds(column, order)
        return [*learnt, *given], shares

    def _is_backed(self, rows: Flags, least: float) -> bool:
        weight = self.weights[rows].sum()
        return bool(rows.any() and min(weight, self.weights.sum() - weight) >= least - 1e-9)

    def _thresholds(self, column: RawColumn, order: tuple[Any, ...]) -> list[Cut]:
        present = ~column.missing
        weights = self.weights[present]
        positive = None if self.outcome is None else weights * self.outcome[present]
        values = Cut(column.name, ">=", order[0], order=order).ranks(column) if order else column.numbers
        values = values[present].astype(np.float64)
        candidates = Candidates(values, weights, positive, self._least_on_a_side, are_ranks=bool(order))
        ways = {"quantile": candidates.by_quantile, "balanced": candidates.by_balance}
        choose = candidates.by_quantile if positive is None else ways.get(self.strategy, candidates.by_outcome)
        chosen = choose(self.max_cuts) if len(candidates.values) else []
        if chosen and self.min_bin_share is not None and positive is not None:
            chosen = sorted(
                {
                    *chosen,
                    *(candidates.outermost() if self.min_bin_share else ()),
                    *candidates.by_outcome(_THRESHOLDS_BY_OUTCOME),
                }
            )
        met = np.arange(len(chosen) + 1) > np.arange(len(chosen))[:, None]
        chosen = self._backed(chosen, met, np.searchsorted(chosen, values, side="right"), present)
        return [Cut(column.name, ">=", order[int(value)] if order else value, order=order) for value in chosen]

    def _backed(self, lines: list[Any], met: Flags, group: np.ndarray, rows: Flags) -> list[Any]:
        """Keep `min_rows` in every bin. `met` says which groups meet each line, and `group` is that of each row."""
        if not (lines and self.min_rows):
            return lines
        events = self.weights * (False if self.outcome is None else self.outcome)
        weights, events = np.array([np.bincount(group, one[rows], met.shape[1]) for one in (self.weights, events)])
        return list(compress(lines, keeping_bins_large(met, weights, events, self.min_rows)))

    def _shares(self, column: RawColumn, numeric: bool) -> dict[Any, float]:
        """Return each category's share of the weight, in sort order and under its commonest spelling."""
        present = ~column.missing
        shares = self.weights[present] / self.weights.sum()
        if numeric:
            values, place = np.unique(column.numbers[present], return_inverse=True)
            return dict(zip(values.tolist(), np.bincount(place, shares).tolist(), strict=True))
        codes, levels = column.levels
        by_level = np.bincount(codes[present], shares)
        spelt: dict[str, str] = {}
        totals: dict[str, float] = {}
        for level in sorted(np.flatnonzero(by_level).tolist(), key=lambda k: (-by_level[k], spelling(levels[k]))):
            key = column.keys[level]
            spelt.setdefault(key, spelling(levels[level]))
            totals[key] = totals.get(key, 0.0) + by_level[level]
        return {spelt[key]: totals[key] for key in sorted(totals)}

    def _categories(self, column: RawColumn, shares: dict[Any, float]) -> list[Cut]:
        values, least = list(shares), self._least_on_a_side / self.weights.sum() - 1e-12
        if len(values) == 2:
            return [Cut(column.name, "=", marked_value(values))] if min(shares.values()) >= least else []
        common = [v for v in values if max(self.min_share - 1e-12, least) <= shares[v] <= 1 - least and len(values) > 1]
        commonest = sorted(common, key=lambda value: -round(shares[value], 12))[:MOST_CATEGORY_LINES]
        singles = [Cut(column.name, "=", value) for value in common if value in commonest]
        groups = self._groups(column, shares)
        cuts = [*singles, *groups] if self.min_bin_share is None else groups or singles
        (codes, levels), present = column.levels, ~column.missing
        distinct = RawColumn(column.name, pd.Series(levels, dtype=object))
        return self._backed(cuts, np.array([distinct.is_among(cut.values) for cut in cuts]), codes[present], present)

    def _groups(self, column: RawColumn, shares: dict[Any, float]) -> list[Cut]:
        """A category with too few rows joins no group, and so counts with the ones that were never seen."""
        values = [value for value, share in shares.items() if share * self.weights.sum() >= _LEAST_ROWS_TO_GROUP - 1e-9]
        if not self.groups or self.outcome is None or not 2 < len(values) <= _MOST_CATEGORIES_TO_GROUP:
            return []
        members = np.array([column.is_among([value]) for value in values])
        weights, events = members @ self.weights, members @ (self.weights * self.outcome)
        groups = nested_groups(weights, events, self.max_cuts, self._least_on_a_side, self.min_bin_share is not None)
        named = [[values[k] for k in group] for group in groups]
        return [Cut(column.name, "in", group) if len(group) > 1 else Cut(column.name, "=", *group) for group in named]


def marked_value(pair: Sequence[Any]) -> Any:
    """Return which of two sorted values gets the line: the larger number, a word for yes, or else the first."""
    return pair[not isinstance(pair[1], str) or pair[1].lower() in _AFFIRMATIVE]


def has_direction(categories: Sequence[Any]) -> bool:
    """Say whether these are a pair of which one is plainly the higher: two numbers, or a word for yes and another."""
    marked = marked_value(categories) if len(categories) == 2 else ""
    return not isinstance(marked, str) or marked.lower() in _AFFIRMATIVE


def falls(cut: Cut) -> bool:
    """Say whether a line on ordered values, or on a pair with a direction, holds for the lower ones."""
    is_the_lower = cut.test == "=" and len(cut.known) == 2 and cut.value != marked_value(cut.known)
    return cut.test in ("<", "<=", "!=", "not in") or is_the_lower


def _opposite(cut: Cut, shares: dict[Any, float]) -> Cut:
    if cut.test == "=" and len(shares) == 2 and cut.value in shares:
        return replace(cut, value=next(value for value in shares if value != cut.value))
    return cut.opposite()


def _order_of(column: RawColumn, declared: Declared) -> tuple[Any, ...]:
    """Return the declared levels or an ordered dtype's, less codes and gaps. Numbers that rise need none."""
    dtype, levels = column.series.dtype, declared.order
    if not levels and isinstance(dtype, pd.CategoricalDtype) and dtype.ordered and not declared.categorical:
        levels = tuple(dtype.categories.tolist())
    no_values = {*MISSING_WORDS, *map(category_key, declared.special)}
    levels = tuple(level for level in map(plain, levels) if category_key(level) not in no_values)
    if not all(isinstance(level, int | float) for level in levels):
        return tuple(map(spelling, levels))
    return () if list(levels) == sorted(levels) and not declared.order else levels


def _as_spelt(
    cut: Cut, shares: dict[Any, float], numeric: bool, special: tuple[Any, ...], order: tuple[Any, ...]
) -> Cut:
    """Write the values of a user's cut as the column does."""
    if not cut.compares or replace(cut, special=special).tests_a_code:
        return cut
    spelt = {category_key(value): value for value in order or shares}
    if cut.is_threshold and order:
        if category_key(cut.value) not in spelt:
            raise InputError(f"The line {str(cut)!r} names no level of its column. Choose from {list_some(order, 21)}.")
        return replace(cut, value=spelt[category_key(cut.value)], order=order)
    if cut.is_threshold:
        cut.require_order()
        return cut
    if numeric and np.isnan(list(map(as_number, cut.values))).any():
        raise InputError(f"The line {str(cut)!r} tests text, but the column holds numbers. Test a number.")
    for value in (value for value in cut.values if spelt and not numeric and category_key(value) not in spelt):
        warnings.warn(
            f"No training row has the category in {str(cut)!r}. {suggest(value, map(spelling, spelt.values()))}",
            CategoryWarning,
            stacklevel=6,
        )
    values = [as_number(value) if numeric else spelt.get(category_key(value), spelling(value)) for value in cut.values]
    return replace(cut, value=values if isinstance(cut.value, tuple) else values[0])

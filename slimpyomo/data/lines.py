"""Choosing the lines of one raw column."""

import datetime
import re
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.data.columns import Floats
from slimpyomo.data.cuts import Cut
from slimpyomo.data.raw import Flags, RawColumn, as_number, category_key, spelling
from slimpyomo.data.thresholds import Candidates
from slimpyomo.errors import InputError, list_some, suggest

MOST_CATEGORIES = 10_000
MOST_CATEGORY_LINES = 20

_AFFIRMATIVE = ("yes", "y", "true", "t", "present", "positive", "pos", "abnormal")
_DATE = re.compile(r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[a-z]{3,9})\3(\d{4}|\d\d))([t ]\d\d?:\d\d.*)?")
_FORMATTED = re.compile(r"-?[$€£¥]? ?\d[\d,.\s]*(%|[$€£¥]| [a-z/]{1,6})?")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|mrn)|id[\W_].*|index|unnamed: \d+)|.*[a-z](Id|ID)")


class Unusable(Exception):
    """The column gives no line, for the reason given."""


@dataclass(frozen=True)
class Cutter:
    """The settings of a fit, and the weight and outcome of its rows."""

    weights: Floats
    outcome: Flags | None
    max_cuts: int
    min_share: float
    if_missing: str
    complements: bool

    def lines(
        self, column: RawColumn, *, own: Sequence[Cut] | None, extra: Sequence[Cut], categorical: bool, kept: bool
    ) -> list[Cut]:
        """Return the user's `own` cuts or else learnt ones, then the `extra` ones, "missing" and opposites."""
        present = ~column.missing
        if not present.any():
            raise Unusable("it is empty")
        if _holds_dates(column):
            raise Unusable("it holds dates or times; derive a number from it, such as an age in years")
        numeric = _holds_numbers(column, strict=not categorical and own is None)
        if own is None and not (numeric or categorical) and _holds_formatted_numbers(column):
            raise Unusable("it holds numbers with commas, units or symbols; convert them to plain numbers")
        if own is None and not (kept or categorical) and _is_identifier(column, numeric):
            raise Unusable("it looks like an identifier or free text")
        given = [*(own or ()), *extra]
        distinct = len(pd.unique(column.numbers[present])) if numeric else 0
        by_category = not numeric or categorical or distinct <= 2
        shares = self._shares(column, numeric) if by_category else {}
        if not (numeric or categorical) and own is None:
            _warn_of_slips(column, shares)
        cuts = [_as_spelt(cut, shares, numeric) for cut in given]
        if own is None:
            cuts = [*(self._categories(column, shares) if by_category else self._thresholds(column)), *cuts]
        if not present.all():
            cuts.append(Cut(column.name, "missing"))
        if self.complements:
            cuts += [_opposite(cut, shares) for cut in cuts]
        if not cuts:
            rare = f"no category holds {self.min_share:.3g} of the rows"
            raise Unusable("it was given no cuts" if own is not None else "it is constant" if len(shares) < 2 else rare)
        if len(shares) > MOST_CATEGORIES:
            raise InputError(
                f"Column {column.name!r} has {len(shares):,} categories, and the limit is {MOST_CATEGORIES:,}. "
                "Group them, or leave the column out."
            )
        if_missing, known = self.if_missing if present.all() else "zero", tuple(shares)
        return list(
            dict.fromkeys(
                replace(cut, if_missing=if_missing, known=known if cut.test in ("=", "!=") else ()) for cut in cuts
            )
        )

    def _thresholds(self, column: RawColumn) -> list[Cut]:
        present = ~column.missing
        weights = self.weights[present]
        positive = None if self.outcome is None else weights * self.outcome[present]
        candidates = Candidates(column.numbers[present], weights, positive)
        choose = candidates.by_quantile if positive is None else candidates.by_outcome
        return [Cut(column.name, ">=", value) for value in choose(self.max_cuts)]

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
        values = list(shares)
        if len(values) == 2:
            return [Cut(column.name, "=", marked_value(values))]
        common = [value for value in values if shares[value] >= self.min_share - 1e-12 and len(values) > 1]
        commonest = sorted(common, key=lambda value: -round(shares[value], 12))[:MOST_CATEGORY_LINES]
        return [Cut(column.name, "=", value) for value in common if value in commonest]


def marked_value(pair: Sequence[Any]) -> Any:
    """Return which of two sorted values gets the line: the larger number, a word for yes, or else the first."""
    return pair[not isinstance(pair[1], str) or pair[1].lower() in _AFFIRMATIVE]


def _opposite(cut: Cut, shares: dict[Any, float]) -> Cut:
    if cut.test == "=" and len(shares) == 2 and cut.value in shares:
        return replace(cut, value=next(value for value in shares if value != cut.value))
    return cut.opposite()


def _as_spelt(cut: Cut, shares: dict[Any, float], numeric: bool) -> Cut:
    """Write the value of a user's cut as the column does."""
    if cut.test not in ("=", "!="):
        return cut
    if numeric:
        value = as_number(cut.value)
        if np.isnan(value):
            raise InputError(f"The line {str(cut)!r} tests text, but the column holds numbers. Test a number.")
        return replace(cut, value=value)
    spelt = {category_key(value): value for value in shares}
    if spelt and category_key(cut.value) not in spelt:
        warnings.warn(f"No training row has the category in {str(cut)!r}. {suggest(cut.value, shares)}", stacklevel=5)
    return replace(cut, value=spelt.get(category_key(cut.value), spelling(cut.value)))


def _warn_of_slips(column: RawColumn, shares: dict[str, float]) -> None:
    """Point out categories that may be typing errors: they are taken as they stand."""
    words = [value for value in shares if np.isnan(as_number(value))]
    if len(shares) - len(words) > max(2, len(words)):
        message = f"is read as categories, not numbers, because it also holds {list_some(words, 4)}"
        warnings.warn(f"Column {column.name!r} {message}.", stacklevel=4)
    first_like: dict[str, str] = {}
    for value in shares:
        alike = first_like.setdefault("".join(unicodedata.normalize("NFKC", value).lower().split()).rstrip("."), value)
        if alike != value:
            message = (
                f"has both {alike!r} and {value!r}, which count as two categories. Spell them alike if they are one"
            )
            warnings.warn(f"Column {column.name!r} {message}.", stacklevel=4)
            return


def _holds_dates(column: RawColumn) -> bool:
    kind = column.series.dtype.kind
    if kind in "biufmM":
        return kind in "mM"
    levels = column.levels[1]
    return all(
        isinstance(levels[k], datetime.date | datetime.time | datetime.timedelta | pd.Period)
        or _DATE.fullmatch(column.keys[k])
        for k in pd.unique(column.levels[0][~column.missing])
    )


def _holds_numbers(column: RawColumn, strict: bool) -> bool:
    """Tell numbers from categories. Many different numbers with a little text among them are a fault in the data."""
    values = column.readable_numbers[~column.missing]
    readable = values[~np.isnan(values)]
    if len(readable) == len(values):
        return True
    different = len(pd.unique(readable))
    other_text = len(pd.unique(column.levels[0][~column.missing & np.isnan(column.readable_numbers)]))
    if strict and different > max(10, other_text) and not _ID_NAME.fullmatch(column.name):
        try:
            _ = column.numbers
        except InputError as error:
            raise InputError(f"{error} If its values are codes, name the column as categorical.") from None
    return False


def _holds_formatted_numbers(column: RawColumn) -> bool:
    return sum(bool(_FORMATTED.fullmatch(key)) for key in column.keys) > max(10, 0.9 * len(column.keys))


def _is_identifier(column: RawColumn, numeric: bool) -> bool:
    present = ~column.missing
    rows, named = int(present.sum()), bool(_ID_NAME.fullmatch(column.name))
    if not numeric:
        codes = column.levels[0][present]
        once = int((np.bincount(codes) == 1).sum())
        return (once >= 20 and once > rows / 2) or (named and once == rows > 2)
    values = column.numbers[present]
    if not (values == np.round(values)).all():
        return False
    distinct = len(pd.unique(values))
    is_row_number = distinct == rows > 100 and np.ptp(values) < 1.5 * rows
    return bool(is_row_number or (named and distinct >= max(3, min(20, rows))))

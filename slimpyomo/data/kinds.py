"""Telling what a raw column holds: numbers, categories, codes, dates or identifiers."""

import datetime
import re
import unicodedata
import warnings

import numpy as np
import pandas as pd

from slimpyomo.data.raw import RawColumn, as_number
from slimpyomo.errors import InputError, list_some
from slimpyomo.warning_classes import TableWarning

_DATE = re.compile(r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[a-z]{3,9})\3(\d{4}|\d\d))([t ]\d\d?:\d\d.*)?")
_FORMATTED = re.compile(r"-?[$€£¥]? ?\d[\d,.\s]*(%|[$€£¥]| [a-z/]{1,6})?")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|mrn)|id[\W_].*|index|unnamed: \d+)|.*[a-z](Id|ID)")


def warn_of_slips(column: RawColumn, shares: dict[str, float]) -> None:
    """Point out categories that may be typing errors: they are taken as they stand."""
    words = [value for value in shares if np.isnan(as_number(value))]
    if len(shares) - len(words) > max(2, len(words)):
        message = f"is read as categories, not numbers, because it also holds {list_some(words, 4)}"
        warnings.warn(f"Column {column.name!r} {message}.", TableWarning, stacklevel=4)
    first_like: dict[str, str] = {}
    for value in shares:
        alike = first_like.setdefault("".join(unicodedata.normalize("NFKC", value).lower().split()).rstrip("."), value)
        if alike != value:
            message = (
                f"has both {alike!r} and {value!r}, which count as two categories. Spell them alike if they are one"
            )
            warnings.warn(f"Column {column.name!r} {message}.", TableWarning, stacklevel=4)
            return


def holds_dates(column: RawColumn) -> bool:
    kind = column.series.dtype.kind
    if kind in "biufmM":
        return kind in "mM"
    levels = column.levels[1]
    return all(
        isinstance(levels[k], datetime.date | datetime.time | datetime.timedelta | pd.Period)
        or _DATE.fullmatch(column.keys[k])
        for k in pd.unique(column.levels[0][~column.missing])
    )


def holds_numbers(column: RawColumn, strict: bool) -> bool:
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


def holds_formatted_numbers(column: RawColumn) -> bool:
    return sum(bool(_FORMATTED.fullmatch(key)) for key in column.keys) > max(10, 0.9 * len(column.keys))


def is_identifier(column: RawColumn, numeric: bool) -> bool:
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


def holds_codes(column: RawColumn) -> bool:
    """Say whether reading text as numbers would lose something, as between "12.1" and "12.10", or "07" and "7"."""
    words = {key for key, level in zip(column.keys, column.levels[1], strict=True) if isinstance(level, str)}
    numbers = [value for value in map(as_number, words) if not np.isnan(value)]
    return len(set(numbers)) < len(numbers) or not all(value.is_integer() for value in numbers)

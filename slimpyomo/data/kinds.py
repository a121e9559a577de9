"""Telling what a raw column holds: numbers, categories, codes, dates or identifiers."""

import datetime
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.data.columns import FEW_NUMBERS
from slimpyomo.data.raw import NUMBER, RawColumn, as_number, category_key
from slimpyomo.errors import InputError, list_some

PADDED = re.compile(r"0[0-9]")
_DATE = re.compile(r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[a-z]{3,9})\3(\d{4}|\d\d))([t ]\d\d?:\d\d.*)?")
_FORMATTED = re.compile(r"-?[$€£¥]? ?\d[\d,.\s]*(%|[$€£¥]| [a-z/]{1,6})?")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|mrn)|id[\W_].*|index|unnamed: \d+)|.*[a-z](Id|ID)")
_IF_CODES = "If the text is a code for no value, name it as special. Or name the column as categorical, or as ordered."


def refuse_slips(column: RawColumn, categories: list[str]) -> None:
    """Stop at categories that may as well be numbers with a code among them, or two spellings of one."""
    words = [value for value in categories if np.isnan(as_number(value))]
    if len(categories) - len(words) > max(2, len(words)):
        raise InputError(
            f"Column {column.name!r} holds numbers, but also {list_some(words, 4)}, first in row "
            f"{column.first_row(column.is_among(words))}. {_IF_CODES}"
        )
    refuse_lookalikes(column)


def refuse_lookalikes(column: RawColumn, known: Iterable[Any] = ()) -> None:
    """Stop at a category that differs from another only in spaces, a last full stop, or how its letters are encoded.

    If some are `known`, the others are compared just with those.
    """

    def likeness(key: str) -> str:
        return "".join(unicodedata.normalize("NFKC", key).split()).rstrip(".\0")

    keys = column.keys[pd.unique(column.levels[0][~column.missing])].tolist()
    usual = {likeness(key): key for key in reversed([*map(category_key, known)] or keys)}
    for key in sorted({*keys} - {*map(category_key, known)}):
        if (other := usual.get(likeness(key), key)) != key:
            raise InputError(
                f"Column {column.name!r} has {key!a} in row {column.first_row(column.is_among([key]))}, which looks "
                f"like the category {other!a}. Spell them alike; or if they differ, fit with the column as categorical."
            )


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
    if strict and different > max(FEW_NUMBERS, other_text) and not _ID_NAME.fullmatch(column.name):
        try:
            _ = column.numbers
        except InputError as error:
            raise InputError(f"{error} {_IF_CODES}") from None
    return False


def holds_formatted_numbers(column: RawColumn) -> bool:
    return sum(bool(_FORMATTED.fullmatch(key)) for key in column.keys) > max(FEW_NUMBERS, 0.9 * len(column.keys))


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
    """Say whether reading categories as numbers would lose something, as in "12.10", "07" or an id of 19 digits."""
    words = [level.strip() for level in column.levels[1] if isinstance(level, str) and not np.isnan(as_number(level))]
    return bool(
        any(PADDED.match(word) or not as_number(word).is_integer() for word in words)
        or spelt_twice(words)
        or (np.abs(column.readable_numbers) >= 2**53).any()
    )


def spelt_twice(values: Iterable[Any]) -> set[float]:
    """Return the numbers that stand for more than one of these values, as 42 does for "042" and "0042".

    The same number may be written 7 or 7.0, and 0 or -0.
    """
    spellings = defaultdict(set)
    for key in filter(NUMBER.fullmatch, map(category_key, values)):
        spellings[float(key)].add(key.lstrip("+-").removesuffix(".0"))
    return {number for number, keys in spellings.items() if len(keys) > 1}

"""Reading one column of a file, by itself: as text, or as numbers such as 1,234.5, 1.234,5, $12 and 40%."""

import re
import unicodedata
from collections.abc import Collection
from decimal import Decimal
from typing import Any

import pandas as pd

from slimpyomo.cli.tables import FAILED_FORMULAS, Sheet
from slimpyomo.data.columns import FEW_NUMBERS
from slimpyomo.data.kinds import spelt_twice
from slimpyomo.data.raw import MISSING_WORDS, NUMBER, RawColumn, as_number, category_key
from slimpyomo.errors import InputError

_PATTERNS = {
    mark: re.compile(
        rf"([-+\u2212]?)([$€£¥]?)\s?(?=[{mark}]?\d)([1-9]\d{{0,2}}(?:[{thousands}'\s]\d{{3}})+|\d*)"
        rf"(?:[{mark}](\d*))?([eE][-+]?\d{{1,3}})?\s?([$€£¥%]?)"
    )
    for mark, thousands in (".,", ",.")
}


def text_of(series: pd.Series) -> pd.Series:
    """Return a column with its gaps made null, and its accents composed."""
    if _is_typed(series):
        return series
    texts = {}
    for cell in RawColumn(series.name, series).levels[1]:
        if cell in FAILED_FORMULAS:
            raise InputError(f"{_has(series, cell)}: its formula has no result. Mend it in a spreadsheet, and save.")
        if isinstance(cell, str):
            texts[cell] = None if category_key(cell) in MISSING_WORDS else unicodedata.normalize("NFC", cell).strip()
    return _replaced(series, texts)


def values_of(sheet: Sheet, name: str, codes: Collection[Any] = (), unit: str | None = None) -> tuple[pd.Series, str]:
    """Return a column with its numbers made plain, if it holds numbers, and the sign that they had.

    Special `codes` stand apart. A card that needs numbers gives the `unit` that it was fitted on.
    """
    series, words = sheet.cells[name], {category_key(code) for code in codes if isinstance(code, str)}
    if unit != "%" and not words and _is_typed(plain := _if_plain(series, sheet)):
        return plain, ""
    series = text_of(series)
    cells = [cell for cell in RawColumn(name, series).levels[1][:-1] if category_key(cell) not in words]
    readings = {cell: both for cell in cells if (both := _readings(cell))}
    if unit is None and len(readings) < len(cells) and len(readings) <= max(FEW_NUMBERS, len(cells) / 2):
        return series, ""
    mark = _decimal_mark(series, readings, sheet)
    numbers = {cell: both[mark][0] for cell, both in readings.items()}
    signs = {both[mark][1]: cell for cell, both in readings.items() if numbers[cell] not in (0, *codes)}
    _refuse_mixed_units(series, signs, unit)
    twice = spelt_twice(numbers)  # such as the codes 042 and 0042, which stay as they are written
    numbers = {cell: value for cell, value in numbers.items() if value not in twice or value != as_number(cell)}
    return _replaced(series, numbers), max(signs, default="")


def _is_typed(series: pd.Series) -> bool:
    return series.dtype.kind != "O" or getattr(series.dtype, "ordered", False)


def _if_plain(series: pd.Series, sheet: Sheet) -> pd.Series:
    """Convert a text file's usual column quickly: plain numbers, each with one spelling and one reading."""
    if sheet.separator is None or sheet.decimal == ",":
        return series
    places, cells = pd.factorize(series.mask(series.isin(["", "NA"])))
    if not cells.str.fullmatch(NUMBER.pattern).all():
        return series
    numbers, decimals = cells.to_numpy(object).astype(float), cells[cells.str.contains(r"\.")]
    may_be_thousands = sheet.separator != "," and len(decimals) and decimals.str.contains(r"\.\d{3}$").all()
    if may_be_thousands or pd.Index(numbers[numbers != 0]).has_duplicates:
        return series
    return pd.Series(pd.api.extensions.take(numbers, places, allow_fill=True), series.index, name=series.name)


def _readings(cell: Any) -> dict[str, tuple[float, str]]:
    """Return a cell's number and sign, under each decimal mark that it can have."""
    if type(cell) in (int, float, Decimal):
        return dict.fromkeys(_PATTERNS, (float(cell), ""))
    readings = {}
    for mark, pattern in _PATTERNS.items():
        if match := pattern.fullmatch(str(cell)):
            minus, before, digits, fraction, exponent, after = match.groups("")
            value = Decimal(re.sub(r"\D", "", digits) + f".{fraction}{exponent}") / (100 if after == "%" else 1)
            readings[mark] = float(value if minus in "+" else -value), before + after
    return readings


def _decimal_mark(series: pd.Series, readings: dict[Any, dict[str, Any]], sheet: Sheet) -> str:
    """Take the mark that is named, or that a cell needs; or else the point, if commas separate the fields."""
    shown = sheet.decimal or next((mark for both in readings.values() if len(both) == 1 for mark in both), None)
    for cell, both in readings.items():
        reads_two_ways = not shown and both["."] != both[","] and sheet.separator != ","
        if reads_two_ways or (shown and shown not in both):
            raise InputError(
                f"{_has(series, cell)}, whose decimal mark is in doubt. Write the column's numbers alike, and name "
                "the mark: --decimal '.' or --decimal ','. If they are codes, use --categorical."
            )
    return shown or "."


def _refuse_mixed_units(series: pd.Series, signs: dict[str, Any], fitted: str | None) -> None:
    """A bare number may be an amount of money, but beside 90% it has two readings."""
    seen = {sign: _has(series, cell) for sign, cell in signs.items()}
    if fitted is not None:
        seen.setdefault(fitted, f"The card was fitted on numbers with {fitted or 'no sign'}")
    if len(seen.keys() - {""}) > 1 or {"", "%"} <= seen.keys():
        raise InputError(f"Units differ. {'. '.join(seen.values())}. Write all alike (90% is 0.9), or fit again.")


def _replaced(series: pd.Series, changes: dict[Any, Any]) -> pd.Series:
    return series.astype(object).map(lambda cell: changes.get(cell, cell)).infer_objects()


def _has(series: pd.Series, cell: Any) -> str:
    return f"Column {series.name!r} has {cell!r} in row {series.eq(cell).idxmax()}"

"""Numbers as spreadsheets write them, such as 1,234.5, 1.234,5, $12 and 40%."""

import re
import unicodedata
from collections.abc import Collection
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.cli.tables import Sheet
from slimpyomo.data.raw import MISSING_WORDS, RawColumn
from slimpyomo.errors import InputError

_FEW = 10


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9][0-9]{{0,2}}(?:[{thousands}'\s][0-9]{{3}})+|[0-9]+"
    return re.compile(
        rf"(?P<sign>[-+\u2212]?)[$€£¥]?\s?(?=[{decimal}]?[0-9])(?P<whole>{whole})?(?:[{decimal}](?P<part>[0-9]*))?"
        r"(?P<exponent>[eE][-+]?[0-9]{1,3})?\s?(?P<unit>[$€£¥%]?)"
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def values_of(
    sheet: Sheet, columns: Collection[str], decimal: str | None, *, text: Collection[str], numbers: Collection[str] = ()
) -> pd.DataFrame:
    """Return these columns with formatted numbers made plain, and accents composed.

    The columns in `text` and `numbers` are known to be such; the others are judged by their values.
    Without a `decimal` mark, it is the one that the file's numbers show.
    """
    decimal = decimal or _decimal_mark(sheet, [name for name in columns if name not in text])
    values = {}
    for name in columns:
        series = sheet.cells[name]
        if series.dtype.kind == "O":
            series = _plain(RawColumn(name, series), None if name in text else decimal, name in numbers)
        values[name] = series
    return pd.DataFrame(values, index=sheet.cells.index, copy=False)


def _plain(column: RawColumn, decimal: str | None, is_numeric: bool) -> pd.Series:
    codes, levels = column.levels
    cells = [_composed(level) for level in levels]
    if decimal is not None:
        read = [_number(cell, decimal) if isinstance(cell, str) else cell for cell in cells]
        unread = [cell for cell, value in zip(cells, read, strict=True) if cell is not None and value is None]
        if is_numeric or not unread or len(cells) - len(unread) > max(_FEW, len(unread)):
            other = "," if decimal == "." else "."
            for cell in (cell for cell in unread if _number(cell, other) is not None):
                raise InputError(
                    f"Column {column.name!r} has {cell!r} in row {column.first_row(codes == cells.index(cell))}, but "
                    f"the decimal mark is taken to be {decimal!r}. Write all numbers alike, or set --decimal."
                )
            cells = [cell if value is None else value for cell, value in zip(cells, read, strict=True)]
    if all(cell is None or type(cell) in (int, float) for cell in cells):
        return pd.Series(np.array(cells, dtype=float)[codes], index=column.series.index)
    places, distinct = pd.factorize(np.fromiter(cells, dtype=object))
    return pd.Series(pd.Categorical.from_codes(places[codes], distinct), index=column.series.index)


def _composed(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    return None if cell.strip().lower() in MISSING_WORDS else unicodedata.normalize("NFC", cell).strip()


def _number(cell: str, decimal: str) -> float | None:
    match = _PATTERNS[decimal].fullmatch(cell)
    if match is None:
        return None
    sign, whole, part, exponent, unit = match.groups("")
    digits = f"{'-' if sign not in '+' else ''}{re.sub(r'[^0-9]', '', whole) or 0}.{part}{exponent}"
    return float(Decimal(digits).scaleb(-2) if unit == "%" else digits)


def _decimal_mark(sheet: Sheet, used: Collection[str]) -> str:
    """Find the mark from the columns that read one way only. If there are none, refuse a number that reads two."""
    shown: set[str] = set()
    doubtful = None
    for name, series in sheet.cells.items():
        if series.dtype.kind == "f" and sheet.separator and (series.dropna() % 1).any():
            shown.add(".")
        if series.dtype.kind != "O":
            continue
        cells = {row: cell for row, raw in series.head(1000).items() if isinstance(cell := _composed(raw), str)}
        readings = {row: [_number(cell, mark) for mark in ".,"] for row, cell in cells.items()}
        numeric = {row: pair for row, pair in readings.items() if pair != [None, None]}
        if len(numeric) <= len(cells) / 2:
            continue
        for row, (by_point, by_comma) in numeric.items():
            if by_point is None or by_comma is None:
                shown.add("," if by_point is None else ".")
            elif by_point != by_comma and name in used and doubtful is None:
                is_usual = sheet.separator == "," or (sheet.separator != ";" and "," not in cells[row])
                doubtful = None if is_usual else (name, row, cells[row])
    if doubtful and not shown:
        name, row, cell = doubtful
        raise InputError(
            f"Column {name!r} has {cell!r} in row {row}, where the mark may be a decimal or a thousands separator. "
            "Name the decimal mark: --decimal '.' or --decimal ','."
        )
    return "," if shown == {","} else "."

"""What the values of a raw column mean: missing, a number, or a category."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimpyomo.data.columns import Floats, plain, refuse_bytes, row_name
from slimpyomo.errors import InputError

Flags = NDArray[np.bool_]

MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "null", "?")
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?")
_TRUTH = {"true": 1.0, "false": 0.0}


class _WrongType(InputError, TypeError):
    """scikit-learn expects a TypeError for a cell that holds a container."""


def spelling(value: Any) -> str:
    """Write a value as text, so that 3, 3.0 and " 3" agree."""
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == int(value) else float(value)
    value = _widened(value)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def category_key(value: Any) -> str:
    """Return the form in which categories are compared."""
    return spelling(value).lower()


def as_number(value: Any) -> float:
    """Return the number that a value stands for, or NaN."""
    if isinstance(value, Real | Decimal | np.bool_):
        try:
            return float(_widened(value))
        except OverflowError:
            return math.inf
    if not isinstance(value, str):
        return math.nan
    key = value.strip().lower()
    return float(key) if NUMBER.fullmatch(key) else _TRUTH.get(key, math.nan)


def _widened(value: Any) -> Any:
    """Turn a NumPy scalar into the Python one, and a narrow float into the decimal behind it."""
    return float(str(value)) if isinstance(value, np.float32 | np.float16) else plain(value)


def as_typed(values: Floats) -> Floats:
    """Return the decimal behind each value that is a float32. Widened bit for bit, 0.7 would fail the line ">= 0.7"."""
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32)
    return np.where(narrow == values, narrow.astype(str).astype(np.float64), values)


class RawColumn:
    """A column, read once for all the lines that test it. Its meaning lies in its values, not its dtype."""

    def __init__(self, name: str, series: pd.Series) -> None:
        self.name = name
        self.series = series.sparse.to_dense() if isinstance(series.dtype, pd.SparseDtype) else series
        self._is_numeric = series.dtype.kind in "biuf"
        self._without: dict[tuple[Any, ...], RawColumn] = {}

    @cached_property
    def levels(self) -> tuple[NDArray[np.intp], list[Any]]:
        """Each row's place among the distinct values, and those values. The last stands for a null."""
        try:
            codes, distinct = pd.factorize(self.series)
        except TypeError as error:
            raise _WrongType(
                f"Column {self.name!r} holds a container ({error}). Each argument must be a string or a number."
            ) from error
        values = distinct.tolist()
        if distinct.dtype.kind in "fO" and (array := np.asarray(distinct)).dtype in (np.float32, np.float16):
            values = list(map(_widened, array))
        refuse_bytes(values, f"Column {self.name!r}")
        return np.where(codes < 0, len(values), codes), [*values, ""]

    @cached_property
    def keys(self) -> NDArray[np.object_]:
        """The category key of each distinct value."""
        return np.array([category_key(value) for value in self.levels[1]], dtype=object)

    @cached_property
    def missing(self) -> Flags:
        if self._is_numeric:
            return np.isnan(self.readable_numbers)
        return np.array([key in MISSING_WORDS for key in self.keys])[self.levels[0]]

    @cached_property
    def readable_numbers(self) -> Floats:
        """Each row as a number, or NaN where it is missing or other text."""
        if not self._is_numeric:
            codes, distinct = self.levels
            return np.array([as_number(value) for value in distinct])[codes]
        values = self.series.to_numpy(np.float64, na_value=np.nan)
        if self.series.dtype.kind == "f" and (size := self.series.dtype.itemsize) < 8:
            narrow, place = np.unique(values, return_inverse=True)
            return narrow.astype(f"f{size}").astype(str).astype(np.float64)[place]
        return values

    @cached_property
    def numbers(self) -> Floats:
        """Each row as a finite number, or NaN where it is missing."""
        values = self.readable_numbers
        unreadable = ~np.isfinite(values) & ~self.missing
        if unreadable.any():
            row = int(unreadable.argmax())
            raise InputError(
                f"Column {self.name!r} should hold numbers, but has {plain(self.series.iloc[row])!r} in row "
                f"{row_name(self.series, row)}. Write a plain finite number there, or leave it empty."
            )
        return values

    def is_among(self, values: Sequence[Any]) -> Flags:
        """Say which rows hold one of these values. Text is matched as a category, and a number as a number."""
        words = {category_key(value) for value in values if isinstance(value, str)}
        numbers = [value for value in values if not isinstance(value, str)]
        among = np.isin(self.readable_numbers, numbers) if numbers else np.zeros(len(self.series), np.bool_)
        return among | np.array([key in words for key in self.keys])[self.levels[0]] if words else among

    def without(self, codes: tuple[Any, ...]) -> "RawColumn":
        """Return the column with these special codes made missing."""
        if codes and codes not in self._without:
            self._without[codes] = RawColumn(self.name, self.series.mask(self.is_among(codes)))
        return self._without[codes] if codes else self

    def first_row(self, among: Flags) -> str:
        return row_name(self.series, int(among.argmax()))


def categories(column: RawColumn) -> NDArray[np.object_]:
    """Name each row's category by its first spelling, so that "F" and "f " are one, as they are to a card."""
    codes, values = column.levels
    first: dict[str, Any] = {}
    names = np.empty(len(values), dtype=object)
    for k, (key, value) in enumerate(zip(column.keys, values, strict=True)):
        names[k] = first.setdefault(key, value.strip() if isinstance(value, str) else value)
    return np.where(column.missing, "(missing)", names[codes])

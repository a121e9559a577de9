"""The tests that turn a raw column into a 0/1 line of a card."""

import operator
import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats, plain
from slimpyomo.data.raw import MISSING_WORDS, NUMBER, Flags, RawColumn, category_key
from slimpyomo.errors import InputError, list_some

_COMPARISONS: dict[str, Callable[[Any, Any], Flags]] = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "=": operator.eq,
    "!=": operator.ne,
}
_GAP_TESTS = {"missing": "is missing", "present": "is not missing"}
_OPPOSITES = {">=": "<", ">": "<=", "=": "!=", "missing": "present"}
_OPPOSITES |= {opposite: test for test, opposite in _OPPOSITES.items()}
_AFTER_THE_COLUMN = re.compile(r"\s*(>=|<=|!=|>|<|=)\s*(.+)| is (not )?missing")


@dataclass(frozen=True)
class Cut:
    """The line that is 1 where ``column test value`` holds.

    Attributes
    ----------
    column : str
    test : {">=", ">", "<=", "<", "=", "!=", "missing", "present"}
    value : number, str or None
        Text is a category, compared without regard to case or outer spaces. The last two tests take no value.
    if_missing : {"error", "zero"}
        What a missing value does to a comparison.
    known : tuple
        The categories of the training rows. If there are any, another one draws a warning.
    scale : tuple
        For a step of a questionnaire, the possible answers from low to high. ">=" and "<=" then go by that
        order, and any other answer is an error.
    """

    column: str
    test: str
    value: float | str | None = None
    if_missing: str = "error"
    known: tuple[float | str, ...] = ()
    scale: tuple[float | str, ...] = ()

    def __post_init__(self) -> None:
        tests = [*_COMPARISONS, *_GAP_TESTS]
        if not isinstance(self.column, str):
            raise InputError(f"A cut's column must be a name, not {self.column!r}.")
        if self.test not in tests:
            raise InputError(f"A cut cannot test {self.test!r}. Choose from {list_some(tests)}.")
        if self.if_missing not in ("error", "zero"):
            raise InputError(f"A cut's if_missing must be 'error' or 'zero', not {self.if_missing!r}.")
        for name in ("known", "scale"):
            if not isinstance(values := getattr(self, name), list | tuple):
                raise InputError(f"A cut's {name} values must be a list, not {values!r}.")
            object.__setattr__(self, name, tuple(map(plain, values)))
        object.__setattr__(self, "value", plain(self.value))
        if self.scale:
            self._check_scale()
        elif not self.compares:
            if self.value is not None:
                raise InputError(f"The test {self.test!r} takes no value, but got {self.value!r}.")
        elif not (isinstance(self.value, str) and self.test in ("=", "!=")):
            for value in (self.value, *self.known):
                number(value, f"The value in a cut of {self.column!r}")

    def _check_scale(self) -> None:
        keys = [category_key(level) for level in self.scale]
        if not all(isinstance(level, str) for level in self.scale):
            for level in self.scale:
                number(level, f"Each level of {self.column!r}, unless all are text,")
        if len(set(keys)) < len(keys) or set(keys) & set(MISSING_WORDS):
            raise InputError(
                f"The levels of {self.column!r} repeat, or one means 'missing': {self.scale!r}. Rename it."
            )
        if self.test not in (">=", "<=") or self.value not in self.scale:
            raise InputError(f"A step of {self.column!r} must test '>=' or '<=' against one of its levels.")

    @property
    def compares(self) -> bool:
        """Whether the line tests the value, and not just whether there is one."""
        return self.test in _COMPARISONS

    def reached_by(self) -> list[bool]:
        """Say, for each level of the scale, whether it reaches this step."""
        return _COMPARISONS[self.test](np.arange(len(self.scale)), self.scale.index(self.value or 0)).tolist()

    def opposite(self) -> "Cut":
        """Return the line that holds where this one does not. A missing value meets neither of two comparisons."""
        return replace(self, test=_OPPOSITES[self.test])

    def __str__(self) -> str:
        if not self.compares:
            return f"{self.column} {_GAP_TESTS[self.test]}"
        value = self.value if isinstance(self.value, str) else repr(self.value).removesuffix(".0")
        return f"{self.column} {self.test} {value}"

    def __call__(self, raw: pd.Series) -> Floats:
        return self.holds(RawColumn(self.column, raw)).astype(np.float64)

    def holds(self, column: RawColumn) -> Flags:
        if self.scale:
            return self._step_holds(column)
        if not self.compares:
            return column.missing if self.test == "missing" else ~column.missing
        if self.if_missing == "error" and column.missing.any():
            raise InputError(
                f"Column {self.column!r} has a missing value (NaN) in row {column.first_row(column.missing)}, and had "
                "none in training. Fill it in, or fit with missing='zero' to give such rows no points for it."
            )
        compare = _COMPARISONS[self.test]
        if isinstance(self.value, str):
            codes = column.levels[0]
            holds = compare(column.keys, category_key(self.value))[codes]
            known = {*map(category_key, self.known), *MISSING_WORDS}
            new = np.array([key not in known for key in column.keys])[codes]
        else:
            holds = compare(column.numbers, self.value)
            new = ~np.isin(column.numbers, self.known) & ~column.missing
        if self.known and new.any():
            warnings.warn(
                f"Column {self.column!r} has values that were not in training, first in row {column.first_row(new)}: "
                f"{list_some(column.series[new].drop_duplicates().tolist(), 4)}. They match no category on the card.",
                stacklevel=2,
            )
        return holds & ~column.missing

    def _step_holds(self, column: RawColumn) -> Flags:
        if isinstance(self.value, str):
            rank = pd.Index([category_key(level) for level in self.scale]).get_indexer(column.keys)[column.levels[0]]
        else:
            rank = pd.Index(self.scale, dtype=float).get_indexer(column.readable_numbers)
        if self.if_missing == "error" and column.missing.any():
            raise InputError(
                f"Question {self.column!r} was skipped (NaN) in row {column.first_row(column.missing)}. "
                "Fill it in, or fit LikertClassifier with skipped='zero' to give such answers no points."
            )
        if (outside := (rank < 0) & ~column.missing).any():
            raise InputError(
                f"Question {self.column!r} has the answer {plain(column.series.iloc[int(outside.argmax())])!r} in row "
                f"{column.first_row(outside)}, outside its scale: {list_some(self.scale, 21)}. "
                "Correct it, or declare the levels when fitting."
            )
        return np.array([*self.reached_by(), False])[rank]


def parse_line(text: str, columns: Iterable[str]) -> Cut | None:
    """Read a line such as "age >= 65", "sex = F" or "bmi is missing", if it tests one of these columns."""
    for column in sorted(filter(text.startswith, columns), key=len, reverse=True):
        if match := _AFTER_THE_COLUMN.fullmatch(text, len(column)):
            test, value, negation = match.groups()
            if test is None:
                return Cut(column, "present" if negation else "missing")
            return Cut(column, test, float(value) if NUMBER.fullmatch(category_key(value)) else value.strip())
    return None

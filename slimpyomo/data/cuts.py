"""The tests that turn a raw column into a 0/1 line of a card."""

import operator
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats, plain
from slimpyomo.data.raw import MISSING_WORDS, Flags, RawColumn, as_number, category_key, spelling
from slimpyomo.errors import InputError, list_some
from slimpyomo.warning_classes import CategoryWarning

_COMPARISONS: dict[str, Callable[[Any, Any], Flags]] = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "=": operator.eq,
    "!=": operator.ne,
}
_GROUP_TESTS = ("in", "not in")
_RANGE_TESTS = {"[]": (">=", "<="), "[)": (">=", "<"), "(]": (">", "<="), "()": (">", "<")}
_GAP_TESTS = {"missing": "is missing", "present": "is not missing"}
_IF_MISSING = ("error", "zero", "one", "neutral")
_OPPOSITES = {">=": "<", ">": "<=", "=": "!=", "in": "not in", "missing": "present"}
_OPPOSITES |= {opposite: test for test, opposite in _OPPOSITES.items()}


@dataclass(frozen=True)
class Cut:
    """The line that is 1 where ``column test value`` holds.

    Attributes
    ----------
    column : str
    test : {">=", ">", "<=", "<", "=", "!=", "in", "not in", "[]", "[)", "(]", "()", "missing", "present"}
    value : number, str, list or None
        Text is a category, compared without regard to case or outer spaces. "in" and "not in" take a list of
        categories. A range takes its two ends, and a square bracket includes one. The last two tests take no value.
    if_missing : {"error", "zero", "one", "neutral"}
        What a missing value does to a comparison: it is refused, it fails, or it passes. With "neutral", a score gives
        it the column's average points, rounded; anything else takes the side that has most of the training rows.
    known : tuple
        The categories of the training rows. If there are any, another one draws a warning.
    scale : tuple
        For a step of a questionnaire, the possible answers from low to high. ">=" and "<=" then go by that
        order, and any other answer is an error.
    order : tuple
        For ordered categories, the levels from low to high, to the same effect. A `Binarizer` fills it in.
    special : tuple
        Codes that stand for no value, such as 999 for "not asked". One meets a test of "=" or "!=" on a code, and
        another line only if that lists it in `codes_met`.
    unit : str
        The percent or currency sign that the column's numbers had in the file that the command fitted on. The command
        holds later files to it. The value is a plain number all the same: 0.4 for 40%.
    codes_met : tuple
        The special codes that meet the line, because their rows are of like risk.
    share : float
        The share of the training rows that meet the line, if it was measured. A neutral gap goes by it.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> cut = sp.Cut("bmi", "<", 18.5)
    >>> print(cut, "|", cut.opposite())
    bmi < 18.5 | bmi >= 18.5
    """

    column: str
    test: str
    value: Any = None
    if_missing: str = "error"
    known: tuple[float | str, ...] = ()
    scale: tuple[float | str, ...] = ()
    order: tuple[float | str, ...] = ()
    special: tuple[float | str, ...] = ()
    unit: str = field(default="", compare=False)
    codes_met: tuple[float | str, ...] = ()
    share: float = field(default=0.0, compare=False)

    def __post_init__(self) -> None:
        tests = [*_COMPARISONS, *_GROUP_TESTS, *_RANGE_TESTS, *_GAP_TESTS]
        if not isinstance(self.column, str):
            raise InputError(f"A cut's column must be a name, not {self.column!r}.")
        if self.test not in tests:
            raise InputError(f"A cut cannot test {self.test!r}. Choose from {list_some(tests)}.")
        if self.if_missing not in _IF_MISSING:
            raise InputError(f"A cut's if_missing cannot be {self.if_missing!r}. Choose from {list_some(_IF_MISSING)}.")
        number(self.share, "A cut's share", 0, 1)
        if not isinstance(self.unit, str):
            raise InputError(f"A cut's unit must be text, not {self.unit!r}.")
        for name in ("known", "scale", "order", "special", "codes_met"):
            if not isinstance(values := getattr(self, name), list | tuple):
                raise InputError(f"A cut's {name} values must be a list, not {values!r}.")
            object.__setattr__(self, name, tuple(map(plain, values)))
            for value in (value for value in getattr(self, name) if not isinstance(value, str)):
                number(value, f"Each {name} value of {self.column!r}, unless it is text,")
        if not set(self.codes_met) <= set(self.special):
            raise InputError(f"The codes_met of {self.column!r} must be among its special codes, {self.special!r}.")
        object.__setattr__(self, "value", self._group() if self.test in _GROUP_TESTS else plain(self.value))
        if self.levels:
            self._check_levels()
        elif self.is_range:
            object.__setattr__(self, "value", self._two_ends())
        elif not self.compares:
            if self.value is not None:
                raise InputError(f"The test {self.test!r} takes no value, but got {self.value!r}.")
        elif not self.reads_text:
            for value in (*self.values, *self.known):
                number(value, f"The value in a cut of {self.column!r}")

    def _group(self) -> tuple[Any, ...]:
        if (
            isinstance(self.value, str)
            or not isinstance(self.value, Iterable)
            or not (group := list(map(plain, self.value)))
        ):
            raise InputError(f"The test {self.test!r} takes a list of categories, not {self.value!r}.")
        is_text = any(isinstance(value, str) for value in group)
        return tuple(
            sorted(set(map(spelling, group)), key=category_key)
            if is_text
            else sorted({number(v, "Each category") for v in group})
        )

    def _two_ends(self) -> tuple[float, ...]:
        given = self.value if isinstance(self.value, list | tuple) else ()
        ends = tuple(number(end, f"Each end of a range of {self.column!r}") for end in given)
        if len(ends) != 2 or ends[0] > ends[1]:
            raise InputError(
                f"A range of {self.column!r} must run from a lower number to a higher one: {self.value!r}."
            )
        return ends

    def _check_levels(self) -> None:
        keys = [category_key(level) for level in self.levels]
        if not all(isinstance(level, str) for level in self.levels):
            for level in self.levels:
                number(level, f"Each level of {self.column!r}, unless all are text,")
        if len(set(keys)) < len(keys) or set(keys) & set(MISSING_WORDS):
            raise InputError(
                f"The levels of {self.column!r} repeat, or one means 'missing': {self.levels!r}. Rename it."
            )
        if self.test not in (">=", "<=", *([] if self.scale else [">", "<"])) or self.value not in self.levels:
            raise InputError(f"A step of {self.column!r} must test '>=' or '<=' against one of its levels.")

    @property
    def levels(self) -> tuple[float | str, ...]:
        """The order that the line goes by, if it is not that of numbers."""
        return self.scale or self.order

    @property
    def values(self) -> tuple[Any, ...]:
        """The value that the line tests, or those of its group or range."""
        if self.test in _GROUP_TESTS or self.is_range:
            return self.value
        return (self.value,) if self.compares else ()

    @property
    def is_threshold(self) -> bool:
        """Whether the line goes by size: one bound, or a range."""
        return self.test[0] in "<>" or self.is_range

    @property
    def rises(self) -> bool:
        """Whether the line holds from some value upwards."""
        return self.test[0] == ">"

    @property
    def is_range(self) -> bool:
        return self.test in _RANGE_TESTS

    @property
    def ends(self) -> list["Cut"]:
        """The lines that must all hold: the two bounds of a range, or else just this one."""
        if not self.is_range:
            return [self]
        return [
            replace(self, test=test, value=end) for test, end in zip(_RANGE_TESTS[self.test], self.value, strict=True)
        ]

    @property
    def reads_text(self) -> bool:
        return any(isinstance(value, str) for value in self.values)

    @property
    def tests_a_code(self) -> bool:
        """Whether this is the line of a special code, or its opposite."""
        return self.test in ("=", "!=") and category_key(self.value) in map(category_key, self.special)

    @property
    def compares(self) -> bool:
        """Whether the line tests the value, and not just whether there is one."""
        return self.test not in _GAP_TESTS

    @property
    def tests_values(self) -> bool:
        """Whether the line is about the column's values, and not about its gaps or a code."""
        return self.compares and not self.tests_a_code

    @property
    def is_met_by_a_gap(self) -> bool:
        if not self.compares:
            return self.test == "missing"
        return self.if_missing == "one" or (self.if_missing == "neutral" and self.share > 0.5)

    @property
    def joins_others(self) -> bool:
        """Whether gaps or codes of the training rows meet the line, beside the values that it names."""
        return self.compares and (self.if_missing == "one" or bool(self.codes_met))

    def reached_by(self) -> list[bool]:
        """Say, for each of the levels, whether it meets this line."""
        return _COMPARISONS[self.test](np.arange(len(self.levels)), self.levels.index(self.value)).tolist()

    def opposite(self) -> "Cut":
        """Negate the line. No gap and no special code meets the opposite of a comparison.

        Returns
        -------
        Cut
            The line that holds where this one does not.
        """
        if self.is_range:
            raise InputError(
                f"The range {str(self)!r} has no opposite. Give the column a threshold at each end instead."
            )
        if_missing = self.if_missing if self.if_missing == "error" else "zero"
        return replace(self, test=_OPPOSITES[self.test], if_missing=if_missing, codes_met=(), share=0.0)

    def __str__(self) -> str:
        if not self.compares:
            return f"{self.column} {_GAP_TESTS[self.test]}"
        if self.is_range:
            low, high = self.ends
            return f"{written(low.value)} {low.test.replace('>', '<')} {high}"
        values = ", ".join(map(written, self.values))
        return f"{self.column} {self.test} {f'{{{values}}}' if self.test in _GROUP_TESTS else values}"

    def __call__(self, raw: pd.Series) -> Floats:
        return self.holds(RawColumn(self.column, raw)).astype(np.float64)

    def holds(self, column: RawColumn) -> Flags:
        if not self.compares:
            return column.missing if self.test == "missing" else ~column.missing
        if self.if_missing == "error" and column.missing.any():
            row = column.first_row(column.missing)
            raise InputError(
                f"Question {self.column!r} was skipped (NaN) in row {row}. "
                "Fill it in, or fit LikertClassifier with skipped='zero' to give such answers no points."
                if self.scale
                else f"Column {self.column!r} has a missing value (NaN) in row {row}, and had "
                "none in training. Fill it in, or fit with missing='neutral' to give it the column's average points."
            )
        holds = self._holds_for_values(column)
        if self.codes_met:
            holds = holds | column.is_among(self.codes_met)
        return holds | column.missing if self.is_met_by_a_gap else holds

    def _holds_for_values(self, column: RawColumn) -> Flags:
        if self.tests_a_code:
            return (column.is_among(self.values) == (self.test == "=")) & ~column.missing
        column = column.without(self.special)
        if self.levels:
            return np.array([*self.reached_by(), False])[self.ranks(column)]
        if self.is_threshold:
            self.require_order()
            return np.all([_COMPARISONS[end.test](column.numbers, end.value) for end in self.ends], axis=0)
        if not self.reads_text:
            _ = column.numbers  # which refuses text
        if self.known and (new := ~column.is_among(self.known) & ~column.missing).any():
            self._note_new_values(column, new)
        return (column.is_among(self.values) == (self.test in ("=", "in"))) & ~column.missing

    def _note_new_values(self, column: RawColumn, new: Flags) -> None:
        """Warn of new categories, but refuse a number that may be a known code which has lost its zeros."""
        values, codes = column.series[new].drop_duplicates().tolist(), {as_number(code): code for code in self.known}
        for value in values:
            if not isinstance(value, str) and value in codes:
                raise InputError(
                    f"Column {self.column!r} has the number {value!r} in row "
                    f"{column.first_row(column.is_among([value]))}, where training had the code {codes[value]!r}. "
                    "Store and read the column as text, so that its codes keep their zeros."
                )
        warnings.warn(
            f"Column {self.column!r} has values that were not in training, first in row {column.first_row(new)}: "
            f"{list_some(values, 4)}. They match no category on the card.",
            CategoryWarning,
            stacklevel=4,
        )

    def require_order(self) -> None:
        if self.is_threshold and self.reads_text and not self.levels:
            raise InputError(
                f"The line {str(self)!r} needs a finite number, or the order of its categories. "
                "Give that as order=, or to a Binarizer as ordered=."
            )

    def ranks(self, column: RawColumn) -> np.ndarray:
        """Return each row's place among the levels, or -1 where it is missing."""
        if self.reads_text:
            rank = pd.Index([category_key(level) for level in self.levels]).get_indexer(column.keys)[column.levels[0]]
        else:
            rank = pd.Index(self.levels, dtype=float).get_indexer(column.readable_numbers)
        if (outside := (rank < 0) & ~column.missing).any():
            what, it = (
                (f"Question {self.column!r} has the answer", "scale")
                if self.scale
                else (f"Column {self.column!r} has", "order")
            )
            raise InputError(
                f"{what} {plain(column.series.iloc[int(outside.argmax())])!r} in row {column.first_row(outside)}, "
                f"outside its {it}: {list_some(self.levels, 21)}. "
                "Correct it; or, when fitting, declare the levels or leave the column out."
            )
        return rank


def written(value: Any) -> str:
    return value if isinstance(value, str) else repr(value).removesuffix(".0")

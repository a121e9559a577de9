"""The tests that turn a raw column into a 0/1 line of a card."""

import operator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats, numeric_column
from slimpyomo.errors import InputError, list_some

_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class Cut:
    """The line that is 1 where ``column test value`` holds."""

    column: str
    test: str
    value: float

    def __post_init__(self) -> None:
        if self.test not in _COMPARISONS:
            raise InputError(f"A cut cannot test {self.test!r}. Choose from {list_some(_COMPARISONS)}.")
        number(self.value, "A cut's value")

    def __str__(self) -> str:
        return f"{self.column} {self.test} {self.value:.15g}"

    def __call__(self, raw: pd.Series) -> Floats:
        values = numeric_column(raw, f"Column {self.column!r}")
        return _COMPARISONS[self.test](values, self.value).astype(np.float64)

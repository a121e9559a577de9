"""The raw table behind a Dataset's lines, in which blocks look up what they name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimpyomo.data.cuts import Cut
from slimpyomo.data.line_names import parse_line
from slimpyomo.data.raw import RawColumn, as_number, category_key
from slimpyomo.errors import InputError, suggest

# Of a model: to be handed to the user, to be solved within a fit, or only to see what the blocks ask for.
Purpose = Literal["user", "fit", "trial"]


class Part(NamedTuple):
    """The rows of a whole table that a fold or a resample holds."""

    rows: NDArray[np.intp]
    of: int


@dataclass
class Requests:
    """What blocks have asked of a table."""

    absent: list[str] = field(default_factory=list)  # columns and lines that are not on offer
    by_row: list[Any] = field(default_factory=list)  # names of columns, and arrays
    shaped: list[str] = field(default_factory=list)  # columns
    cases: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class RawTable:
    frame: pd.DataFrame
    cuts: Mapping[str, Cut]  # of the lines on offer
    columns: tuple[str, ...]  # as a card names those of an array
    part: Part | None = None
    purpose: Purpose = "user"
    requests: Requests = field(default_factory=Requests)

    def column_of(self, name: str) -> str | None:
        """Return the column that a name is, or that it is a line of."""
        if name in self.frame.columns:
            return name
        cut = parse_line(name, self.frame.columns)
        return None if cut is None else cut.column

    def find(self, name: str) -> tuple[str, ...]:
        """Return the line that a name spells, however it is spaced or cased; or none, if it is not on offer."""
        if self.column_of(name) is None:
            raise InputError(f"No column or line is named {name!r}. {suggest(name, [*self.cuts, *self.frame.columns])}")
        wanted = None if name in self.frame.columns else parse_line(name, self.frame.columns)
        found = tuple(line for line, cut in self.cuts.items() if wanted and _is_same_test(wanted, cut))
        if not found:
            self.requests.absent.append(name)
        return found

    def by_row(self, values: Any) -> Any:
        """Return a column's categories, or the part of an array that goes with these rows."""
        self.requests.by_row.append(values)
        if not isinstance(values, str):
            is_of_the_whole = self.part is not None and np.shape(values)[:1] == (self.part.of,)
            return np.asarray(values, dtype=object)[self.part.rows] if self.part and is_of_the_whole else values
        if values not in self.frame.columns:
            raise InputError(f"A block names {values!r}, which is not a column. {suggest(values, self.frame.columns)}")
        column = RawColumn(values, self.frame[values])
        if column.missing.any():
            raise InputError(
                f"The group column {values!r} has a missing value in row {column.first_row(column.missing)}. "
                "Give such rows a group, or drop them."
            )
        return column.keys[column.levels[0]] if column.series.dtype.kind not in "biuf" else column.series.to_numpy()

    def lines_met(self, column: str, value: Any) -> dict[str, int]:
        raw = RawColumn(column, pd.Series([value], index=["prototype"]))
        return {line: int(cut.holds(raw)[0]) for line, cut in self.cuts.items() if cut.column == column}


def _is_same_test(wanted: Cut, cut: Cut) -> bool:
    key = category_key if cut.reads_text else as_number
    is_alike = (cut.column, cut.test) == (wanted.column, wanted.test)
    return is_alike and set(map(key, wanted.values)) == set(map(key, cut.values))

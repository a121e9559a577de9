"""A card's lines after an expert's edits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from slimpyomo.cards.card import Card
from slimpyomo.data.checks import integer
from slimpyomo.data.column_options import as_names
from slimpyomo.data.columns import numeric_column
from slimpyomo.data.cuts import Cut
from slimpyomo.data.line_names import in_words
from slimpyomo.data.raw import RawColumn, category_key
from slimpyomo.data.typed_lines import read_line
from slimpyomo.errors import InputError, list_some, suggest
from slimpyomo.estimators.training import Training

LinesOf = Callable[[str], dict[str, Any]]


@dataclass
class Lines:
    """The lines on offer. One without a cut is a column as it stands."""

    cuts: dict[str, Cut | None]
    fixed: dict[str, int] = field(default_factory=dict)  # their points
    required: list[str] = field(default_factory=list)
    _old_names: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, card: Card) -> Self:
        return cls({name: card.cuts.get(name) for name in card.features})

    def column_of(self, line: str) -> str:
        return cut.column if (cut := self.cuts[line]) else line

    def values_in(self, training: Training) -> pd.DataFrame:
        frame = training.counted_frame
        values = {
            name: cut(frame[cut.column]) if cut else numeric_column(frame[name], f"Column {name!r}")
            for name, cut in self.cuts.items()
        }
        return pd.DataFrame(values, frame.index)

    def edit(self, frame: pd.DataFrame, cuts: Any, points: Any, drop: Any, add: Any, lines_of: LinesOf) -> Self:
        """`lines_of` gives the lines to offer for a column that is added by its name, or none to take it as it is."""
        for line in [line for name in as_names(drop) for line in self._named(name)]:
            self.cuts.pop(line, None)
        for name, value in _mapping(cuts, "cuts", "{'age >= 62': 60}").items():
            self._move(self._one(name), value, frame)
        for new in [add] if isinstance(add, str | Cut) else add or ():
            if isinstance(new, str) and new in frame.columns and (offered := lines_of(new)):
                self.cuts = offered | self.cuts
                self.required.append(new)
            else:
                self._add(new if isinstance(new, Cut) else read_line(str(new)) or str(new), frame)
        for name, value in _mapping(points, "points", "{'age >= 62': 2}").items():
            self.fixed[self._one(self._old_names.get(name, name))] = integer(value, f"The points of {name!r}")
        return self

    def _move(self, line: str, value: Any, frame: pd.DataFrame) -> None:
        if (old := self.cuts.pop(line)) is None or not old.compares:
            raise InputError(f"The line {line!r} has no threshold to move. Drop it, and add another.")
        typed = read_line(value) if isinstance(value, str) and value.startswith(old.column) else None
        self._add(value if isinstance(value, Cut) else typed or Cut(old.column, old.test, value), frame, old)
        self._old_names[line] = self.required[-1]

    def _add(self, line: Cut | str, frame: pd.DataFrame, old: Cut | None = None) -> None:
        column = line.column if isinstance(line, Cut) else line
        if column not in frame.columns:
            raise InputError(f"X has no column {column!r}. {suggest(column, frame.columns)}")
        if isinstance(line, Cut):
            beside = [cut for cut in (old, *self.cuts.values()) if cut and cut.compares and cut.column == column]
            line = _in_its_column(line, beside, RawColumn(column, frame[column]))
        self.cuts[str(line)] = line if isinstance(line, Cut) else None
        self.required.append(str(line))

    def _named(self, name: str) -> list[str]:
        """Return the line of this name, however it is spaced or cased, or else the lines of this column."""
        if name in self.cuts:
            return [name]
        cuts = {line: cut for line, cut in self.cuts.items() if cut}
        found = [line for line in self.cuts if _squeezed(name) in map(_squeezed, (line, in_words(line, cuts)))]
        if not (found := found or [line for line in self.cuts if self.column_of(line) == name]):
            raise InputError(f"The card has no line or column {name!r}. {suggest(name, self.cuts)}")
        return found

    def _one(self, name: str) -> str:
        if len(found := self._named(str(name))) > 1:
            raise InputError(f"The column {name!r} has the lines {list_some(found)}. Name one of them.")
        return found[0]


def _in_its_column(cut: Cut, beside: list[Cut], column: RawColumn) -> Cut:
    """A new line treats gaps, codes and levels as the column's other lines do."""
    if not cut.compares:
        return cut
    if not beside:
        return replace(cut, if_missing="zero") if column.missing.any() else cut
    ordered = next((other for other in beside if other.levels and cut.is_threshold), cut)
    value = {category_key(level): level for level in ordered.levels}.get(category_key(cut.value), cut.value)
    known = () if cut.is_threshold else next((other.known for other in beside if other.known), ())
    return Cut(
        cut.column, cut.test, value, beside[0].if_missing, known, ordered.scale, ordered.order, beside[0].special
    )


def _squeezed(name: str) -> str:
    return name.replace(" ", "").lower()


def _mapping(given: Any, what: str, example: str) -> Mapping[Any, Any]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"{what} must map lines to their new values, such as {example}, not {given!r}.")
    return given or {}

"""A card's lines after an expert's edits."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import pandas as pd

from slimpyomo.cards.bins import Bin
from slimpyomo.cards.card import Card
from slimpyomo.data.checks import integer
from slimpyomo.data.column_options import as_names, own_cuts
from slimpyomo.data.columns import numeric_column
from slimpyomo.data.cuts import Cut
from slimpyomo.data.gaps import joined, with_share
from slimpyomo.data.line_names import in_words
from slimpyomo.data.raw import RawColumn, category_key
from slimpyomo.data.typed_lines import read_line
from slimpyomo.errors import InputError, list_some, suggest
from slimpyomo.estimators.proposing import LEAST_ROWS
from slimpyomo.estimators.training import Training
from slimpyomo.models.parts.blocks import BlockRule
from slimpyomo.revision.bin_edits import BinPoints, MergedBins, find_bin

LinesOf = Callable[[str], dict[str, Any]]


class Edits(NamedTuple):
    """As `refit` takes them."""

    cuts: Any
    points: Any
    merge: Any
    drop: Any
    add: Any


@dataclass
class Lines:
    """The lines on offer. One without a cut is a column as it stands."""

    cuts: dict[str, Cut | None]
    fixed: dict[str, int] = field(default_factory=dict)  # their points
    required: list[str] = field(default_factory=list)
    blocks: list[BlockRule] = field(default_factory=list)  # for the edits by bin
    edited_gaps: list[str] = field(default_factory=list)  # the lines of the gaps and codes among those bins
    _old_names: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, card: Card, beside: Mapping[str, Cut]) -> Self:
        """Take a card's lines, and of those `beside` it, the ones in its columns."""
        others = {line: cut for line, cut in beside.items() if cut.column in card.inputs}
        return cls({name: card.cuts.get(name) for name in card.features} | others)

    def column_of(self, line: str) -> str:
        return cut.column if (cut := self.cuts[line]) else line

    def values_in(self, training: Training) -> pd.DataFrame:
        frame = training.counted_frame
        values = {
            name: cut(frame[cut.column]) if cut else numeric_column(frame[name], f"Column {name!r}")
            for name, cut in self.cuts.items()
        }
        return pd.DataFrame(values, frame.index)

    def edit(self, training: Training, edits: Edits, lines_of: LinesOf) -> Self:
        """`lines_of` gives the lines to offer for a column that is added by its name, or none to take it as it is."""
        frame, joins_gaps = training.frame, any(cut and cut.share for cut in self.cuts.values())
        for line in [line for name in as_names(edits.drop) for line in self._named(name)]:
            self.cuts.pop(line, None)
        for name, value in _mapping(edits.cuts, "cuts", "{'age >= 62': 60}").items():
            if name in frame.columns and self._are_all_its_lines(name, value):
                self._replace(name, value, frame)
            else:
                self._move(self._one(name), value, frame)
        for new in [edits.add] if isinstance(edits.add, str | Cut) else edits.add or ():
            if isinstance(new, str) and new in frame.columns and (offered := lines_of(new)):
                self.cuts = offered | self.cuts
                self.required.append(new)
            else:
                self._add(new if isinstance(new, Cut) else read_line(str(new)) or str(new), frame)
        for column in {self.column_of(line) for line in self.required if self.cuts.get(line)} if joins_gaps else ():
            self._join_gaps(column, training)
        self._set_points(_mapping(edits.points, "points", "{'age >= 62': 2}"), edits.merge, frame)
        return self

    def _lines_in(self, column: str) -> dict[str, Cut]:
        return {line: cut for line, cut in self.cuts.items() if cut and cut.column == column}

    def _are_all_its_lines(self, column: str, value: Any) -> bool:
        """A list stands for a column's lines, unless it is the new group of the column's one line."""
        if isinstance(value, str | Cut) or not isinstance(value, Iterable):
            return False
        is_one_group = [cut.test for cut in self._lines_in(column).values()] in (["in"], ["not in"])
        return not is_one_group or any(isinstance(part, list | tuple | set | Cut) for part in value)

    def _replace(self, column: str, values: Any, frame: pd.DataFrame) -> None:
        old = {line: cut for line, cut in self._lines_in(column).items() if cut.tests_values}
        is_ordered = any(cut.levels for cut in old.values())
        for line in old:
            del self.cuts[line]
        for cut in own_cuts({column: list(values)}, (column,), [column] if is_ordered else [])[column]:
            self._add(cut, frame, next(iter(old.values()), None))

    def _join_gaps(self, column: str, training: Training) -> None:
        """Under other thresholds, the bin of like risk is another."""
        lines, counted = self._lines_in(column), training.weights > 0
        values = RawColumn(column, training.frame[column][counted])
        weights = training.weights[counted] / training.weight_of_a_row
        cuts = joined(list(lines.values()), values, weights, training.two_classes[counted], LEAST_ROWS)
        self.cuts |= {line: with_share(cut, values, weights) for line, cut in zip(lines, cuts, strict=True)}

    def _set_points(self, points: Mapping[Any, Any], merge: Any, frame: pd.DataFrame) -> None:
        by_bin = {name: labels for name, labels in points.items() if isinstance(labels, Mapping)}
        merged = _mapping(merge, "merge", "{'age': ['40 to 49', '50 to 59']}")
        for column, labels in (*by_bin.items(), *merged.items()):
            for label in as_names(labels):
                self._tell_apart(column, find_bin(label, column, self._lines_in(column))[1], frame)
        for column, labels in merged.items():
            self._merge(column, as_names(labels))
        for column, label, value in ((name, *pair) for name, labels in by_bin.items() for pair in labels.items()):
            cuts = self._lines_in(column)
            self.blocks.append(
                BinPoints(cuts, find_bin(label, column, cuts)[1], integer(value, f"The points of {label!r}"))
            )
        for name in points.keys() - by_bin.keys():
            self.fixed[self._one(self._old_names.get(name, name))] = integer(points[name], f"The points of {name!r}")

    def _tell_apart(self, column: str, one: Bin, frame: pd.DataFrame) -> None:
        """A gap or a code that is edited needs a line of its own."""
        if one.kind == "missing" and not RawColumn(column, frame[column]).missing.any():
            raise InputError(f"No row has a gap in {column!r}, so there is no bin 'missing' to edit.")
        if one.kind != "value":
            self.edited_gaps.append(str(one.tests[0]))
        if one.kind != "value" and str(one.tests[0]) not in self.cuts:
            self._add(one.tests[0], frame)
            self.required.pop()

    def _merge(self, column: str, labels: list[str]) -> None:
        cuts = self._lines_in(column)
        found = dict(find_bin(label, column, cuts) for label in labels)
        places = [place for place, one in found.items() if one.kind == "value"]
        values = [found[place] for place in places]
        if len(found) < 2:
            raise InputError(f"merge needs two or more bins of {column!r}. List their labels, as the card prints them.")
        if places and any(cut.is_threshold for cut in cuts.values()) and max(places) - min(places) >= len(places):
            raise InputError(f"The bins {list_some(labels)} of {column!r} are not neighbours. Add those between them.")
        between = {line for k, line in enumerate(cuts) if len({one.met[k] for one in values}) > 1}
        self.required = [line for line in self.required if line not in between]
        self.blocks.append(MergedBins(cuts, list(found.values())))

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
    if_missing = "zero" if beside[0].if_missing == "one" else beside[0].if_missing
    return Cut(cut.column, cut.test, value, if_missing, known, ordered.scale, ordered.order, beside[0].special)


def _squeezed(name: str) -> str:
    return name.replace(" ", "").lower()


def _mapping(given: Any, what: str, example: str) -> Mapping[Any, Any]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"{what} must be a mapping, such as {example}, not {given!r}.")
    return given or {}

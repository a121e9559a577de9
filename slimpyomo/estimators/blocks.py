"""Restating blocks that speak of a raw table in terms of its lines.

This goes by the names of a block's dataclass fields, so it serves third-party blocks that use the same ones.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.constraints import Signs
from slimpyomo.data.binarizer import Binarizer
from slimpyomo.data.column_options import as_names
from slimpyomo.data.line_names import parse_line
from slimpyomo.data.lines import has_direction, marked_value
from slimpyomo.data.raw import RawColumn, as_number, category_key
from slimpyomo.errors import InputError, suggest

_NAME_FIELDS = ("feature", "features", "first", "second", "positive", "negative", "sources", "prices", "missing")


def group_columns(blocks: Iterable[Any], frame: pd.DataFrame) -> list[str]:
    """Return the columns that blocks name as their groups."""
    names = [groups for block in blocks if isinstance(groups := _fields(block).get("groups"), str)]
    for name in names:
        if name not in frame.columns:
            raise InputError(f"groups names {name!r}, which is not a column. {suggest(name, frame.columns)}")
    return names


def names_in(blocks: Iterable[Any]) -> Iterator[str]:
    """Yield the columns and lines that blocks name."""
    for block in blocks:
        for field, value in _fields(block).items():
            if field in _NAME_FIELDS and isinstance(value, str | list | tuple | Mapping):
                yield from as_names(value)


def restate(block: Any, frame: pd.DataFrame, binarizer: Binarizer) -> Any:
    """Return the block with its groups read from the frame, its prototype row cut, and its lines spelt as fitted."""
    changes: dict[str, Any] = {}
    for field, value in _fields(block).items():
        if field == "groups" and isinstance(value, str):
            changes[field] = _groups(RawColumn(value, frame[value]))
        elif field == "row":
            changes[field] = _cut_row(value, binarizer)
        elif field in _NAME_FIELDS and isinstance(value, str):
            changes[field] = line_name(value, binarizer)
        elif field in _NAME_FIELDS and isinstance(value, Mapping):
            changes[field] = {line_name(name, binarizer): amount for name, amount in value.items()}
        elif field in _NAME_FIELDS and isinstance(value, list | tuple):
            changes[field] = tuple(line_name(name, binarizer) for name in value)
    block = replace(block, **changes) if changes else block
    return _signs_of_lines(block, binarizer) if isinstance(block, Signs) else block


def line_name(name: Any, binarizer: Binarizer) -> Any:
    """Return the fitted name of a line, however it was spaced or cased. Any other name is returned as it is."""
    is_known = not isinstance(name, str) or name in binarizer.cuts_ or name in binarizer.columns_
    wanted = None if is_known else parse_line(name, binarizer.columns_)
    if wanted is not None:
        for line, cut in binarizer.cuts_.items():
            asked = set(map(category_key if cut.reads_text else as_number, wanted.values))
            same = asked == set(map(category_key if cut.reads_text else as_number, cut.values))
            if same and (cut.column, cut.test) == (wanted.column, wanted.test):
                return line
    return name


def _fields(block: Any) -> dict[str, Any]:
    if isinstance(block, type) or not is_dataclass(block):
        return {}
    return {field.name: getattr(block, field.name) for field in fields(block) if field.init}


def _groups(column: RawColumn) -> np.ndarray:
    if column.missing.any():
        raise InputError(
            f"The group column {column.name!r} has a missing value in row {column.first_row(column.missing)}. "
            "Give such rows a group, or drop them."
        )
    return column.keys[column.levels[0]]


def _cut_row(row: Any, binarizer: Binarizer) -> dict[str, Any]:
    """Turn a prototype's raw values into lines. The lines of a column that it does not list are 0."""
    columns = binarizer.columns_
    if isinstance(row, pd.DataFrame) and len(row) == 1:
        row = row.iloc[0]
    if not hasattr(row, "items"):
        if np.shape(row) != (len(columns),):
            raise InputError(f"A prototype row needs {len(columns)} values, or a mapping from column names.")
        row = dict(zip(columns, row, strict=True))
    lines: dict[str, Any] = {}
    for name, value in row.items():
        if str(name) in columns:
            column = RawColumn(str(name), pd.Series([value], index=["prototype"]))
            lines |= {
                line: int(cut.holds(column)[0]) for line, cut in binarizer.cuts_.items() if cut.column == column.name
            }
        elif (line := line_name(name, binarizer)) in binarizer.cuts_:
            lines[line] = value
        else:
            raise InputError(f"The prototype row names {name!r}, which is not a column. {suggest(name, columns)}")
    return lines


def _signs_of_lines(signs: Signs, binarizer: Binarizer) -> Signs:
    """A column's sign is that of a rise in its value: it flips for "age < 40", and leaves gaps and codes free."""
    sides: tuple[list[str], list[str]] = ([], [])
    for side, names in enumerate((signs.positive, signs.negative)):
        for name in names:
            lines = {line: cut for line, cut in binarizer.cuts_.items() if cut.column == name}
            if not lines:
                sides[side].append(name)
            if any(cut.known and not has_direction(cut.known) for cut in lines.values()):
                raise InputError(
                    f"Signs names {name!r}, whose categories have no order. List them from low to high in "
                    f"Binarizer(ordered={{{name!r}: [...]}}), or name a line, such as {next(iter(lines))!r}."
                )
            for line, cut in lines.items():
                if cut.compares and not cut.tests_a_code:
                    is_lower = cut.test == "=" and len(cut.known) == 2 and cut.value != marked_value(cut.known)
                    sides[side ^ (cut.test in ("<", "<=", "!=", "not in") or is_lower)].append(line)
    return Signs(*sides)

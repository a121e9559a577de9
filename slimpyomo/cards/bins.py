"""A column's lines as bins of its values, such as "under 50", "50 to 69" and "70 or more", with their counts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import pandas as pd

from slimpyomo.data.cuts import Cut, written
from slimpyomo.data.raw import RawColumn, category_key

_MOST_LISTED = 3  # of the categories that no line names


class Bin(NamedTuple):
    """A set of a column's values that share their points."""

    label: str
    met: tuple[bool, ...]  # for each of the column's cuts
    tests: tuple[Cut, ...]  # that a value must pass
    kind: str = "value"  # or "special", or "missing"
    points: int = 0
    rows: int | None = None  # in training, if they were counted
    events: int | None = None
    weight: float = math.nan
    event_weight: float = math.nan


class ColumnCounts(NamedTuple):
    """The training rows of one column. A bin's label here is that for real numbers, so it follows from the cuts."""

    is_whole: bool
    bands: Mapping[str, tuple[int, int]]  # the rows, and the events among them
    edges: tuple[float, ...] = ()  # if the card takes it as a number, the deciles that bound its bins
    weights: tuple[float, ...] = ()  # of each bin, unless all rows weigh the same
    event_weights: tuple[float, ...] = ()  # likewise
    effective_rows: float = 0.0  # Kish's, likewise


def bins_of(cuts: Sequence[Cut], are_integers: bool = False) -> list[Bin]:
    """Return the bins that these cuts of one column tell apart: its values, then any codes, then a gap."""
    codes, column = _codes_of(cuts), cuts[0].column
    return [
        *_value_bins(cuts, codes, are_integers),
        *(Bin(_code_label(code, cuts), _met(cuts, code), (Cut(column, "=", code),), "special") for code in codes),
        Bin("missing", tuple(cut.is_met_by_a_gap for cut in cuts), (Cut(column, "missing"),), "missing"),
    ]


def _codes_of(cuts: Sequence[Cut]) -> tuple[Any, ...]:
    """Beside thresholds, a value with a line of its own stands apart just as a special code does."""
    has_thresholds = any(cut.is_threshold for cut in cuts)
    apart = [value for cut in cuts if has_thresholds and not cut.is_threshold for value in cut.values]
    return tuple(
        {category_key(code): code for code in (*apart, *(code for cut in cuts for code in cut.special))}.values()
    )


def _code_label(code: Any, cuts: Sequence[Cut]) -> str:
    return f"{'code' if any(code in cut.special for cut in cuts) else 'exactly'} {written(code)}"


def _met(cuts: Sequence[Cut], value: Any) -> tuple[bool, ...]:
    return _met_by_each(cuts, [value])[0]


def _met_by_each(cuts: Sequence[Cut], values: Sequence[Any]) -> list[tuple[bool, ...]]:
    column = RawColumn(cuts[0].column, pd.Series(values, dtype=object))
    return list(zip(*(replace(cut, known=()).holds(column).tolist() for cut in cuts), strict=True))


def _value_bins(cuts: Sequence[Cut], codes: tuple[Any, ...], are_integers: bool) -> list[Bin]:
    thresholds, column = [end for cut in cuts if cut.is_threshold for end in cut.ends], cuts[0].column
    if not thresholds:
        return _category_bins(cuts, codes)
    if levels := thresholds[0].levels:
        plain = [level for level in levels if category_key(level) not in map(category_key, codes)]
        met_by = dict(zip(plain, _met_by_each(cuts, plain), strict=True))
        runs = [(met, list(run)) for met, run in groupby(plain, met_by.__getitem__)]
        return [
            Bin(" to ".join(dict.fromkeys(map(written, (run[0], run[-1])))), met, (Cut(column, "in", run),))
            for met, run in runs
        ]
    # An edge is the least number of a bin, and whether that lies just above the number that is written.
    edges = sorted({(float(cut.value), cut.test in (">", "<=")) for cut in thresholds})
    labels, inside, tests = [], [], []
    for low, high in pairwise([None, *edges, None]):
        value, towards = (edges[0][0], -math.inf) if low is None else (low[0], math.inf)
        value = math.nextafter(value, towards) if low is None or low[1] else value
        inside.append(math.nextafter(value, towards) if value in codes else value)
        ends = ((low, (">=", ">")), (high, ("<", "<=")))
        tests.append(tuple(Cut(column, signs[edge[1]], edge[0]) for edge, signs in ends if edge))
        labels.append((_integer_span if are_integers else _span)(low, high))
    return list(map(Bin, labels, _met_by_each(cuts, inside), tests))


def _span(low: Any, high: Any) -> str:
    if low is None:
        return f"{written(high[0])} or less" if high[1] else f"under {written(high[0])}"
    if high is None:
        return f"over {written(low[0])}" if low[1] else f"{written(low[0])} or more"
    if low[0] == high[0]:
        return written(low[0])
    start, end = "over " if low[1] else "", "" if high[1] else "under "
    return f"{start}{written(low[0])} to {end}{written(high[0])}"


def _integer_span(low: Any, high: Any) -> str:
    """Write "50 to under 70" as "50 to 69", if both ends are integers and some integer lies between."""
    if low is None or high is None or low[0] % 1 or high[0] % 1 or low[0] + low[1] >= high[0] + high[1]:
        return _span(low, high)
    return _span((low[0] + low[1], False), (high[0] + high[1] - 1, True))


def _category_bins(cuts: Sequence[Cut], codes: tuple[Any, ...]) -> list[Bin]:
    tests, column = [cut for cut in cuts if cut.tests_values], cuts[0].column
    named = {category_key(value): value for cut in tests for value in cut.values}
    known = {category_key(value): value for cut in tests for value in cut.known}
    if set(known.values()) == {0, 1}:
        no, yes = _met_by_each(cuts, [0, 1])
        return [Bin("no", no, (Cut(column, "=", 0),)), Bin("yes", yes, (Cut(column, "=", 1),))]
    numbers = [abs(value) for value in (*named.values(), *codes) if not isinstance(value, str)]
    unnamed = _met(
        cuts, "other " + "".join(named) if any(cut.reads_text for cut in tests) else 2 * max(numbers, default=0) + 1
    )
    groups: dict[tuple[bool, ...], list[Any]] = {unnamed: []}
    categories = list((known | named).values())
    for value, met in zip(categories, _met_by_each(cuts, categories), strict=True):
        groups.setdefault(met, []).append(value)
    rest, listed = groups.pop(unnamed), [value for values in groups.values() for value in values]
    others = "any other" if tests else "any value"
    return [
        *(Bin(_listing(values), met, (Cut(column, "in", values),)) for met, values in groups.items()),
        Bin(
            _listing(rest) if known and 0 < len(rest) <= _MOST_LISTED else others,
            unnamed,
            (Cut(column, "not in", listed) if listed else Cut(column, "present"),),
        ),
    ]


def _listing(values: Sequence[Any]) -> str:
    return ", ".join(map(written, values))

"""A column's lines as bands of its values, such as "under 50", "50 to 69" and "70 or more", with their counts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slimpyomo.data.columns import Floats
from slimpyomo.data.cuts import Cut, written
from slimpyomo.data.raw import Flags, RawColumn, category_key
from slimpyomo.data.trials import Places

_MOST_LISTED = 3  # of the categories that no line names


class ColumnBand(NamedTuple):
    label: str
    met: tuple[bool, ...]  # for each of the column's cuts
    tests: tuple[Cut, ...]  # that a value must pass, unless it is missing or a code


class ColumnCounts(NamedTuple):
    """The training rows of one column. A band's label here is that for real numbers, so it follows from the cuts."""

    is_whole: bool
    bands: Mapping[str, tuple[int, int]]  # the rows, and the events among them
    edges: tuple[float, ...] = ()  # if the card takes it as a number, the deciles at which it was cut
    weights: tuple[float, ...] = ()  # of each band, unless all rows weigh the same
    event_weights: tuple[float, ...] = ()  # likewise
    effective_rows: float = 0.0  # Kish's, likewise


def bands_of(cuts: Sequence[Cut], is_whole: bool = False) -> list[ColumnBand]:
    """Return the bands that these cuts of one column tell apart: its values, then any codes, then a gap."""
    codes, column = _codes_of(cuts), cuts[0].column
    bands = [
        *_value_bands(cuts, codes, is_whole),
        *(ColumnBand(_code_label(code, cuts), _met(cuts, code), (Cut(column, "=", code),)) for code in codes),
    ]
    if all(cut.if_missing == "zero" or not cut.compares for cut in cuts):
        bands.append(ColumnBand("missing", _met(cuts, None), (Cut(column, "missing"),)))
    return bands


def disjoint_bands(cuts: Sequence[Cut]) -> list[ColumnBand]:
    """Return bands of which a value takes the first whose tests it passes. A category that is new has one too."""
    bands = bands_of([replace(cut, known=()) for cut in cuts])
    values = len(bands) - len(_codes_of(cuts)) - (bands[-1].tests[0].test == "missing")
    return [*bands[values:], *bands[:values]]


def places_in_bands(cuts: Sequence[Cut], column: RawColumn, is_whole: bool = False) -> tuple[list[str], Places]:
    """Return the labels of the bands, which end with "missing", and each row's place among them, or -1."""
    codes, place = _codes_of(cuts), np.full(len(column.series), -1)
    bands, plain = _value_bands(cuts, codes, is_whole), column.without(codes)
    for k, band in enumerate(bands):
        place[np.all([replace(test, if_missing="zero").holds(plain) for test in band.tests], axis=0)] = k
    for k, rows in enumerate([*(column.is_among([code]) for code in codes), column.missing], len(bands)):
        place[rows] = k
    return [*(band.label for band in bands), *(_code_label(code, cuts) for code in codes), "missing"], place


def count_bands(
    cuts: Sequence[Cut], column: RawColumn, is_event: Flags, weights: Floats, edges: tuple[float, ...] = ()
) -> ColumnCounts:
    labels, place = places_in_bands(cuts, column)
    rows, events = (
        np.bincount(among + 1, minlength=len(labels) + 1)[1:].tolist() for among in (place, place[is_event])
    )
    plain = column.without(_codes_of(cuts))
    numbers = plain.readable_numbers[~plain.missing]
    counts = dict(zip(labels, zip(rows, events, strict=True), strict=True))
    counted = ColumnCounts(bool((numbers == np.round(numbers)).all()), counts, edges)
    if not np.ptp(weights):
        return counted
    of_rows, of_events = (
        tuple(np.bincount(place + 1, by, len(labels) + 1)[1:].tolist()) for by in (weights, weights * is_event)
    )
    effective = float(weights.sum() ** 2 / (weights @ weights))
    return counted._replace(weights=of_rows, event_weights=of_events, effective_rows=effective)


def _codes_of(cuts: Sequence[Cut]) -> tuple[Any, ...]:
    """Beside thresholds, a value with a line of its own stands apart just as a special code does."""
    apart = [value for cut in cuts if not cut.is_threshold for value in cut.values] * any(
        cut.is_threshold for cut in cuts
    )
    return tuple(
        {category_key(code): code for code in (*apart, *(code for cut in cuts for code in cut.special))}.values()
    )


def _code_label(code: Any, cuts: Sequence[Cut]) -> str:
    return f"{'code' if any(code in cut.special for cut in cuts) else 'exactly'} {written(code)}"


def _met(cuts: Sequence[Cut], value: Any) -> tuple[bool, ...]:
    column = RawColumn(cuts[0].column, pd.Series([value], dtype=object))
    return tuple(bool(replace(cut, known=()).holds(column)[0]) for cut in cuts)


def _value_bands(cuts: Sequence[Cut], codes: tuple[Any, ...], is_whole: bool) -> list[ColumnBand]:
    thresholds, column = [end for cut in cuts if cut.is_threshold for end in cut.ends], cuts[0].column
    if not thresholds:
        return _category_bands(cuts, codes)
    if levels := thresholds[0].levels:
        plain = [level for level in levels if category_key(level) not in map(category_key, codes)]
        runs = [(met, list(run)) for met, run in groupby(plain, partial(_met, cuts))]
        return [
            ColumnBand(" to ".join(dict.fromkeys(map(written, (run[0], run[-1])))), met, (Cut(column, "in", run),))
            for met, run in runs
        ]
    # An edge is the least number of a band, and whether that lies just above the number that is written.
    edges = sorted({(float(cut.value), cut.test in (">", "<=")) for cut in thresholds})
    bands = []
    for low, high in pairwise([None, *edges, None]):
        value, towards = (edges[0][0], -math.inf) if low is None else (low[0], math.inf)
        value = math.nextafter(value, towards) if low is None or low[1] else value
        value = math.nextafter(value, towards) if value in codes else value
        ends = ((low, (">=", ">")), (high, ("<", "<=")))
        tests = tuple(Cut(column, signs[edge[1]], edge[0]) for edge, signs in ends if edge)
        bands.append(ColumnBand((_whole_span if is_whole else _span)(low, high), _met(cuts, value), tests))
    return bands


def _span(low: Any, high: Any) -> str:
    if low is None:
        return f"{written(high[0])} or less" if high[1] else f"under {written(high[0])}"
    if high is None:
        return f"over {written(low[0])}" if low[1] else f"{written(low[0])} or more"
    if low[0] == high[0]:
        return written(low[0])
    return f"{'over ' * low[1]}{written(low[0])} to {'under ' * (not high[1])}{written(high[0])}"


def _whole_span(low: Any, high: Any) -> str:
    """Write "50 to under 70" as "50 to 69", if both ends are whole and some whole number lies between."""
    if low is None or high is None or low[0] % 1 or high[0] % 1 or low[0] + low[1] >= high[0] + high[1]:
        return _span(low, high)
    return _span((low[0] + low[1], False), (high[0] + high[1] - 1, True))


def _category_bands(cuts: Sequence[Cut], codes: tuple[Any, ...]) -> list[ColumnBand]:
    tests, column = [cut for cut in cuts if cut.compares and not cut.tests_a_code], cuts[0].column
    named = {category_key(value): value for cut in tests for value in cut.values}
    known = {category_key(value): value for cut in tests for value in cut.known}
    if set(known.values()) == {0, 1}:
        return [ColumnBand(label, _met(cuts, k), (Cut(column, "=", k),)) for k, label in enumerate(("no", "yes"))]
    numbers = [abs(value) for value in (*named.values(), *codes) if not isinstance(value, str)]
    unnamed = _met(
        cuts, "other " + "".join(named) if any(cut.reads_text for cut in tests) else 2 * max(numbers, default=0) + 1
    )
    groups: dict[tuple[bool, ...], list[Any]] = {unnamed: []}
    for value in (known | named).values():
        groups.setdefault(_met(cuts, value), []).append(value)
    rest, listed = groups.pop(unnamed), [value for values in groups.values() for value in values]
    others = "any other" if tests else "any value"
    return [
        *(ColumnBand(_listing(values), met, (Cut(column, "in", values),)) for met, values in groups.items()),
        ColumnBand(
            _listing(rest) if known and 0 < len(rest) <= _MOST_LISTED else others,
            unnamed,
            (Cut(column, "not in", listed) if listed else Cut(column, "present"),),
        ),
    ]


def _listing(values: Sequence[Any]) -> str:
    return ", ".join(map(written, values))

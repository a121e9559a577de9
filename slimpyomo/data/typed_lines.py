"""Reading lines and bands as a person types them from a printed card, with no table to say what the columns are."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from slimpyomo.data.cuts import Cut
from slimpyomo.data.line_names import parse_line
from slimpyomo.data.raw import NUMBER, category_key
from slimpyomo.errors import InputError, list_some

_SIGNS = str.maketrans({"\u2264": "<=", "\u2265": ">=", "\u2260": "!="})
_SPACED = re.compile(r'(?P<column>.+?)( (>=?|<=?|!?=) | (not )?in \{.+\}$| is (not )?missing$| is (not )?".+"$)')
_TIGHT = re.compile(r"(?P<column>.+?)\s*(>|<|!?=)")
_QUOTED = re.compile(r' is (not )?"(.+)"')
_RANGE = re.compile(rf"(?P<low>{NUMBER.pattern})\s*(?P<test><=?)\s*(?P<rest>.+<.+)")
_SPAN = re.compile(
    rf"(?P<over>over )?(?P<low>{NUMBER.pattern})( or more| to (?P<under>under )?(?P<high>{NUMBER.pattern}))?"
    rf"|under (?P<below>{NUMBER.pattern})|(?P<most>{NUMBER.pattern}) or less"
)
_CODE = re.compile(r"(code|exactly) (.+)")


def read_line(text: str) -> Cut | None:
    """Return the cut that a line states, or None if it is just the name of a column."""
    text = text.strip()
    if not (spaced := _SPACED.match(text)) or spaced[3] not in (None, "=", "!="):  # a category keeps its signs
        text = text.translate(_SIGNS)
    if bounded := _RANGE.fullmatch(text):
        high = _comparison(bounded["rest"])
        if high is None or high.test[0] != "<" or not isinstance(high.value, float):
            raise InputError(f"The range {text!r} must run from a lower number to a higher one.")
        test = "(["[bounded["test"] == "<="] + ")]"[high.test == "<="]
        return Cut(high.column, test, (float(bounded["low"]), high.value))
    return _comparison(text)


def _comparison(text: str) -> Cut | None:
    if not (named := (spaced := _SPACED.match(text)) or _TIGHT.match(text)):
        return None
    if quoted := _QUOTED.fullmatch(text, len(named["column"])):
        return Cut(named["column"], "!=" if quoted[1] else "=", quoted[2])
    cut = parse_line(text, [named["column"].rstrip()])
    if cut is None or (not spaced and isinstance(cut.value, str) and cut.value[0] in "<>="):
        raise InputError(f"Cannot read the line {text!r}. Write it like 'age >= 75', '65 <= age < 75' or 'sex = F'.")
    return cut


def read_bands(column: str, bands: Mapping[Any, int], order: Sequence[Any]) -> list[tuple[Cut, int]]:
    """Return lines that give each printed band its points. A code's line holds it as its special value."""
    lines, values = [], {}
    for label, points in ((str(label).strip(), points) for label, points in bands.items()):
        if label == "missing":
            lines.append((Cut(column, "missing"), points))
        elif code := _CODE.fullmatch(label):
            cut = _among(column, "=", code[2])
            lines.append((replace(cut, special=cut.values), points))
        else:
            values[label] = points
    if order:
        return lines + [(Cut(column, "in", _run(label, order)), points) for label, points in values.items()]
    if values.keys() == {"no", "yes"}:
        return lines + [(Cut(column, "=", int(label == "yes")), points) for label, points in values.items()]
    if all(map(_SPAN.fullmatch, values)) and not all(map(NUMBER.fullmatch, values)):
        return lines + _steps(column, values)
    named = ", ".join(label for label in values if label != "any other")
    rest = {"any other": _among(column, "not in", named), "any value": Cut(column, "present")} if named else {}
    return lines + [
        (rest.get(label) or _among(column, "in" if ", " in label else "=", label), points)
        for label, points in values.items()
    ]


def _among(column: str, test: str, values: str) -> Cut:
    cut = parse_line(f"{column} {test} {values if test == '=' else f'{{{values}}}'}", [column])
    if cut is None:
        raise InputError(f"Cannot read the band {values!r} of {column!r}. Write it as the card prints it.")
    return cut


def _run(label: str, order: Sequence[Any]) -> Sequence[Any]:
    keys = list(map(category_key, order))
    ends = [key] * 2 if (key := category_key(label)) in keys else key.split(" to ")
    if len(ends) != 2 or not set(ends) <= set(keys):
        raise InputError(f"The band {label!r} names no level. Choose from {list_some(order, 21)}.")
    return order[keys.index(ends[0]) : keys.index(ends[1]) + 1]


def _steps(column: str, bands: Mapping[str, int]) -> list[tuple[Cut, int]]:
    """Step up where a band begins, and down where it ends. "2 to 6" before "7 or more" ends where that begins."""
    spans: list[Any] = sorted([*_edges(label), points] for label, points in bands.items())
    for lower, upper in pairwise(spans):
        if lower[1] > upper[0]:
            raise InputError(f"The bands of {column!r} overlap: {list_some(bands)}. Give each value one band.")
        if lower[1][1] and (lower[1][0] + 1, False) == upper[0]:
            lower[1] = upper[0]
    lines = []
    for low, high, points in spans:
        start, end = (
            Cut(column, ">" if above else ">=", at) if abs(at) < math.inf else None for at, above in (low, high)
        )
        lines += [(start, points)] if start else []
        lines += [(end, -points) if start else (end.opposite(), points)] if end else []
    return lines


def _edges(label: str) -> list[Any]:
    """Return where a band begins and ends, each as a number and whether the edge lies just above it."""
    span = _SPAN.fullmatch(label)
    assert span is not None
    if span["low"] is None:
        return [(-math.inf, False), (float(span["below"] or span["most"]), span["below"] is None)]
    is_open = label.endswith(" or more") or (span["over"] and not span["high"])
    high = (math.inf, False) if is_open else (float(span["high"] or span["low"]), not span["under"])
    return [(float(span["low"]), bool(span["over"])), high]

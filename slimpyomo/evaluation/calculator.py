"""What the report's calculator needs to know about a card."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from slimpyomo.cards.bands import Band, coarsen
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.cuts import Cut
from slimpyomo.errors import InputError

_MOST_BANDS = 30


def describe_calculator(card: Scorecard) -> dict[str, Any]:
    """Return the lines to show, notes on missing values, and the model for calculator.js."""
    lines: list[dict[str, Any]] = [
        {"name": name, "points": points, "place": place, "ticked": name not in card.numeric}
        for place, (name, points) in enumerate(card.points.items())
    ]
    lines.sort(key=lambda line: -abs(line["points"]) if card.kind == "list" else -line["points"])
    bands = () if card.kind == "list" else coarsen(card.bands, _MOST_BANDS, -card.intercept)  # a list shows no totals
    by_column: dict[str, dict[int, Cut]] = {}
    for place, name in enumerate(card.points):
        if name in card.cuts:
            by_column.setdefault(card.cuts[name].column, {})[place] = card.cuts[name]
    model = {
        "points": list(card.points.values()),  # in the card's order, so that the sum rounds as it does in `total`
        "intercept": card.intercept,
        "scale": card.scale,
        "labels": [str(label) for label in card.classes],
        "columns": [{"places": list(cuts), "patterns": _patterns(list(cuts.values()))} for cuts in by_column.values()],
        "bands": [_band(band, card) for band in bands],
    }
    return {"lines": lines, "notes": _notes(card), "model": model}


def _patterns(cuts: list[Cut]) -> list[tuple[bool, ...]]:
    """Return the ticks that one column can give its lines, by trying a value of every sort that they tell apart."""
    categories = [cut.value for cut in cuts if isinstance(cut.value, str)]
    numbers = [cut.value for cut in cuts if isinstance(cut.value, int | float)]
    nearby = [math.nextafter(value, side) for value in numbers for side in (-math.inf, math.inf)]
    patterns = []
    for value in [*cuts[0].scale, *categories, *numbers, *nearby, "other " + "".join(categories), None]:
        with suppress(InputError):  # the column cannot hold this value
            patterns.append(tuple(bool(replace(cut, known=())(pd.Series([value], dtype=object))[0]) for cut in cuts))
    return list(dict.fromkeys(patterns))


def _band(band: Band, card: Scorecard) -> dict[str, Any]:
    totals = "this total" if band.low == band.high else f"a total from {band.low:.6g} to {band.high:.6g}"
    rows = f"{band.rows:,} training row{'s' * (band.rows != 1)}"
    remark = f"{rows} had {totals}; {band.positive_weight / band.weight:.1%} were {card.classes[1]!r}."
    return {"low": band.low, "high": band.high, "remark": remark}


def _notes(card: Scorecard) -> list[str]:
    tests = [cut for cut in card.cuts.values() if cut.test != "missing"]
    needed = {cut.column for cut in tests if cut.if_missing == "error"} | (card.points.keys() - card.cuts.keys())
    optional = dict.fromkeys(cut.column for cut in tests if cut.column not in needed)
    notes = []
    if optional:
        notes.append(
            f"If one of these is unknown, tick nothing for it but an 'is missing' item: {', '.join(optional)}."
        )
    if needed:
        notes.append(f"These must be known: {', '.join(c for c in card.inputs if c in needed)}.")
    return notes

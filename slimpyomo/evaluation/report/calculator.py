"""What the report's calculator needs to know about a card."""

import math
from typing import Any, cast

import numpy as np

from slimpyomo.cards.bands import Band, coarsen
from slimpyomo.cards.card import Card, YesNoCard
from slimpyomo.cards.conditions import possible_patterns
from slimpyomo.cards.grade_card import GradeCard
from slimpyomo.cards.layout import percent_seen
from slimpyomo.cards.points_card import PointsCard
from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.cards.score_forms import ordered_lines
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.cards.staged_card import StagedCard
from slimpyomo.cards.survival_card import SurvivalCard
from slimpyomo.data.cuts import Cut, written
from slimpyomo.data.line_names import in_words
from slimpyomo.data.raw import spelling

_MOST_BANDS = 30


def describe_calculator(card: Card) -> dict[str, Any]:
    """Return the lines to show, notes on missing values, and the model for calculator.js."""
    places = {name: place for place, name in enumerate(card.features)}
    by_column: dict[str, dict[int, Cut]] = {}
    for name, cut in card.cuts.items():
        by_column.setdefault(cut.column, {})[places[name]] = cut
    lines, arithmetic = (
        _of_rules(card, places) if isinstance(card, RuleSet) else _of_points(cast(PointsCard, card), places)
    )
    bands = coarsen(card.bands, _MOST_BANDS, card._edges) if shows_totals(card) else ()
    model = arithmetic | {
        "items": len(places),
        "boundary": card.boundary if isinstance(card, YesNoCard) else None,
        "labels": [str(label) for label in card.classes],
        "columns": [
            {"places": list(cuts), "patterns": possible_patterns(list(cuts.values()))} for cuts in by_column.values()
        ],
        "bands": [_band(band, card) for band in bands],
    }
    return {
        "lines": lines,
        "totals": shows_totals(card),
        "outputs": _outputs(card),
        "notes": _notes(card),
        "model": model,
    }


def shows_totals(card: Card) -> bool:
    return isinstance(card, PointsCard) and card.kind != "list"


def _outputs(card: Card) -> dict[str, str]:
    """Return the title of each figure beside the total, by its id."""
    if isinstance(card, SurvivalCard):
        return {f"stage-{k}": f"Risk by {horizon:g}" for k, horizon in enumerate(card.horizons)}
    if isinstance(card, GradeCard):
        return {f"stage-{k}": spelling(grade) for k, grade in enumerate(card.classes)}
    decides = isinstance(card, Scorecard) and card._decides
    outputs = {"score": "Credit score"} if getattr(card, "credit", None) else {}
    outputs |= {"risk": "Risk"} if card.kind == "risk" else {}
    return outputs | ({"decision": "Decision"} if decides else {"prediction": "Prediction"})


def _of_points(card: PointsCard, places: dict[str, int]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    lines: list[dict[str, Any]] = [
        {"name": in_words(name, card.cuts), "points": points, "place": places[name], "ticked": name not in card.numeric}
        for name, points in ordered_lines(card)
    ]
    # The points are in the card's order, so that the sum rounds as it does in `total`.
    model = {"points": list(card.points.values()), "scale": card.scale, "kind": card.kind}
    if isinstance(card, StagedCard):  # JSON has no infinity
        return lines, model | {"intercepts": np.nan_to_num(card.intercepts, posinf=1e300, neginf=-1e300).tolist()}
    return lines, model | {"intercept": getattr(card, "intercept", 0), "credit": card._formulas().get("score")}


def _of_rules(card: RuleSet, places: dict[str, int]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    def order(name: str) -> tuple[int, float]:
        cut = card.cuts.get(name) or Cut(name, "missing")
        return card.inputs.index(cut.column), cut.value if isinstance(cut.value, int | float) else math.inf

    names = sorted(places, key=order)
    rules = [
        {"text": text, "conditions": [[places[name], holds] for name, holds in rule]}
        for rule, text in zip(card.rules, card.rule_table()["rule"], strict=True)
    ]
    return [{"name": in_words(name, card.cuts), "place": places[name], "ticked": True} for name in names], {
        "rules": rules,
        "kind": card.kind,
    }


def _band(band: Band, card: Card) -> dict[str, Any]:
    totals = "this total" if band.low == band.high else f"a total from {band.low:.6g} to {band.high:.6g}"
    rows = f"{band.rows:,} training row{'s' * (band.rows != 1)}"
    outcome = f"; {percent_seen(band.positive_weight / band.weight)} were {card.classes[1]!r}"
    remark = f"{rows} had {totals}{outcome * isinstance(card, YesNoCard)}."
    return {"low": band.low, "high": band.high, "remark": remark}


def _notes(card: Card) -> list[str]:
    tests = [cut for cut in card.cuts.values() if cut.compares]
    needed = card._needed_inputs
    optional = dict.fromkeys(cut.column for cut in tests if cut.column not in needed)
    notes = []
    if optional:
        has_item = any(cut.test == "missing" for cut in card.cuts.values())
        but = " but an 'is missing' item" if has_item else ""
        notes.append(f"If one of these is unknown, tick nothing for it{but}: {', '.join(optional)}.")
    for column, codes in {cut.column: cut.special for cut in tests if cut.special}.items():
        notes.append(f"For {column}, {' or '.join(map(written, codes))} is a code, and meets no item but its own.")
    for column, order in {cut.column: cut.order for cut in tests if cut.order}.items():
        notes.append(f"The order of {column}: {', '.join(map(written, order))}.")
    if needed:
        notes.append(f"These must be known: {', '.join(c for c in card.inputs if c in needed)}.")
    return notes

"""What the report's calculator needs to know about a card: an input for each column, and the card's formulas."""

import math
from typing import Any

from slimpyomo.cards.bands import Band, coarsen
from slimpyomo.cards.card import Card, YesNoCard
from slimpyomo.cards.columns import Column
from slimpyomo.cards.layout import counted, percent_seen
from slimpyomo.cards.points_card import PointsCard
from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.cards.score_forms import columns_in_order
from slimpyomo.cards.staged_card import StagedCard
from slimpyomo.outcomes.formulas import Steps

_MOST_BANDS = 30


def describe_calculator(card: Card) -> dict[str, Any]:
    """Return what the page shows, and in `model` what calculator.js works from."""
    columns = columns_in_order(card) if isinstance(card, PointsCard) else list(card._columns.values())
    outputs = _outputs(card)
    model: dict[str, Any] = {
        "columns": list(map(_as_input, columns)),
        "outputs": {name: _as_json(formula) for name, (_, formula) in outputs.items()},
        "bands": [_band(band, card) for band in coarsen(card.bands, _MOST_BANDS, card._edges) if shows_totals(card)],
    }
    if isinstance(card, RuleSet):
        texts = card.rule_table()["rule"]
        model |= {"rules": list(zip(texts, card.rules, strict=True)), "isDnf": card.kind == "dnf"}
    titles = {name: title for name, (title, _) in outputs.items()}
    return {"columns": columns, "totals": shows_totals(card), "outputs": titles, "model": model}


def _as_input(column: Column) -> dict[str, Any]:
    """A column of numbers takes a value, which gets the first bin whose tests it passes. Any other takes a bin."""
    compared = [cut for cut in column.lines.values() if cut.compares]
    takes_values = column.is_number or bool(column.lines and column.per_unit)
    takes_values |= any(cut.is_threshold and not cut.levels for cut in compared)
    bins = column.bins if column.lines or column.is_yes_or_no else []
    return {
        "lines": list(column.lines) or [column.name],
        "takesValues": takes_values,
        "perUnit": 0 if column.is_yes_or_no else column.per_unit,
        "bins": [
            {"label": one.label, "kind": one.kind, "points": one.points, "met": one.met}
            | {"tests": [[cut.test, [str(value).lower() for value in cut.values]] for cut in one.tests]}
            for one in bins
        ],
    }


def shows_totals(card: Card) -> bool:
    return isinstance(card, PointsCard) and card.kind != "list"


def _outputs(card: Card) -> dict[str, tuple[str, Any]]:
    """Return the title and the formula of each figure beside the total, by its id."""
    formulas = card._formulas
    if isinstance(card, StagedCard):
        prefix, headings = card._outcome.prefixes[0], card._outcome.headings.items()
        return {f"stage-{k}": (title, formulas[f"{prefix}{key}"]) for k, (key, title) in enumerate(headings)}
    titles = {"score": "Credit score", "risk": "Risk"}
    outputs = {name: (title, formulas[name]) for name, title in titles.items() if name in formulas}
    if isinstance(flag := formulas.get("flag"), Steps):
        return outputs | {"decision": ("Decision", flag._replace(labels=["No flag", "Flag"]))}
    return outputs | {"prediction": ("Prediction", formulas["prediction"])}


def _as_json(part: Any) -> Any:
    """A formula becomes its name and its arguments. JSON has no infinity."""
    if isinstance(part, Steps):
        part = part._replace(labels=list(map(str, part.labels)))
    if hasattr(part, "_fields"):
        return [type(part).__name__, *map(_as_json, part)]
    if isinstance(part, list | tuple):
        return list(map(_as_json, part))
    return math.copysign(1e300, part) if part in (math.inf, -math.inf) else part


def _band(band: Band, card: Card) -> dict[str, Any]:
    totals = "this total" if band.low == band.high else f"a total from {band.low:.6g} to {band.high:.6g}"
    remark = f"{counted(band.rows, 'training row')} had {totals}"
    if isinstance(card, YesNoCard):
        remark += f"; {percent_seen(band.positive_weight / band.weight)} were {card.classes[1]!r}"
    return {"low": band.low, "high": band.high, "remark": f"{remark}."}

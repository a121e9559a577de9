"""A card's forecast for each row, set beside what happened to it."""

from dataclasses import replace
from typing import Any

import pandas as pd

from slimpyomo.cards.card import Card, YesNoCard
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.columns import Floats
from slimpyomo.data.cuts import Cut
from slimpyomo.errors import InputError
from slimpyomo.evaluation.fitted import card_of, unwrap
from slimpyomo.evaluation.sample import Sample


def score(model: Any, sample: Sample, card: Card | None = None) -> pd.DataFrame:
    """Return the predictions of a model, or of another card in the place of its own."""
    card = card or card_of(model)
    total = card.total(unwrap(model, sample.X)[1])
    weight = 1.0 if sample.weight is None else sample.weight
    columns = happened(card, sample) | {"weight": weight, "fold": 0, "total": total} | forecasts(card, total)
    columns |= {} if sample.group is None else {"group": sample.group}
    columns |= {} if sample.together is None else {"together": sample.together}
    return card._outcome.at(pd.DataFrame(columns, index=sample.index))


def score_unseen(fitted: Any, sample: Sample) -> pd.DataFrame:
    """Score the table's other rows as a card fitted on all of it would: its gaps and categories are no surprise."""
    card = card_of(fitted)
    cuts = {name: replace(cut, if_missing=_for_a_gap(cut), known=()) for name, cut in card.cuts.items()}
    return score(fitted, sample, replace(card, cuts=cuts))


def _for_a_gap(cut: Cut) -> str:
    if cut.if_missing != "error":
        return cut.if_missing
    return "neutral" if cut.share else "zero"


def happened(card: Card, sample: Sample) -> dict[str, Any]:
    """Return what happened to each row, in the card's terms."""
    if card._outcome.has_times != (sample.time is not None):
        wanted = "two columns: the event, and then its time" if sample.time is None else "one label for each row"
        raise InputError(f"For this card, y needs {wanted}.")
    return card._outcome.happened(sample.y, sample.time)


def forecasts(card: Card, total: Floats) -> dict[str, Any]:
    if not isinstance(card, YesNoCard):
        return card._outcome.forecasts(card._outputs(total))
    if not isinstance(card, Scorecard) or not card._gives_risks:
        return {"margin": getattr(card, "scale", 1.0) * (total - card.boundary)}
    flags = {"flagged": total > card.boundary} if card._decides else {}
    return {"margin": card.scale * (total + card.intercept), "risk": card.risk(total)} | flags

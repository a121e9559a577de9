"""A card's forecast for each row, set beside what happened to it."""

from dataclasses import replace
from typing import Any

import pandas as pd

from slimpyomo.cards.card import Card, YesNoCard
from slimpyomo.cards.grade_card import GradeCard
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.cards.survival_card import SurvivalCard
from slimpyomo.data.columns import Floats
from slimpyomo.data.outcomes import positives_among, ranks_among
from slimpyomo.errors import InputError
from slimpyomo.evaluation.fitted import card_of, unwrap
from slimpyomo.evaluation.sample import Sample
from slimpyomo.evaluation.stages import at_usual_stage


def score(model: Any, sample: Sample, card: Card | None = None) -> pd.DataFrame:
    """Return the predictions of a model, or of another card in the place of its own."""
    card = card or card_of(model)
    total = card.total(unwrap(model, sample.X)[1])
    weight = 1.0 if sample.weight is None else sample.weight
    columns = outcomes(card, sample) | {"weight": weight, "fold": 0, "total": total} | _forecasts(card, total)
    columns |= {} if sample.group is None else {"group": sample.group}
    return at_usual_stage(pd.DataFrame(columns, index=sample.index), card)


def score_unseen(fitted: Any, sample: Sample) -> pd.DataFrame:
    """Score the table's other rows as a card fitted on all of it would: its gaps and categories are no surprise."""
    card = card_of(fitted)
    cuts = {name: replace(cut, if_missing="zero", known=()) for name, cut in card.cuts.items()}
    return score(fitted, sample, replace(card, cuts=cuts))


def outcomes(card: Card, sample: Sample) -> dict[str, Any]:
    """Return what happened to each row, in the card's terms."""
    if isinstance(card, SurvivalCard) != (sample.time is not None):
        wanted = "two columns: the event, and then its time" if sample.time is None else "one label for each row"
        raise InputError(f"For this card, y needs {wanted}.")
    if isinstance(card, GradeCard):
        return {"rank": ranks_among(sample.y, card.classes)}
    positive = positives_among(sample.y, card.classes)
    return {"positive": positive} if sample.time is None else {"event": positive, "time": sample.time.to_numpy()}


def _forecasts(card: Card, total: Floats) -> dict[str, Any]:
    if not isinstance(card, YesNoCard):
        by_name = {name: values for name, values in card._outputs(total).items() if name != "prediction"}
        return by_name | ({"predicted_rank": card._likeliest(total)} if isinstance(card, GradeCard) else {})
    if not isinstance(card, Scorecard) or card.kind != "risk":
        return {"margin": getattr(card, "scale", 1.0) * (total - card.boundary)}
    flags = {"flagged": total > card.boundary} if card._decides else {}
    return {"margin": card.scale * (total + card.intercept), "risk": card.risk(total)} | flags

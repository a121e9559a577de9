"""Which class holds the card of an outcome with several stages."""

from typing import Any

from slimpyomo.cards.grade_card import GradeCard
from slimpyomo.cards.staged_card import StagedCard
from slimpyomo.cards.survival_card import SurvivalCard
from slimpyomo.outcomes.base import Staged

# Any other kind is a plain StagedCard. These two add methods in the words of their outcome.
STAGED_CARDS: dict[str, type[StagedCard]] = {card.kind: card for card in (SurvivalCard, GradeCard)}


def staged_card(outcome: Staged, /, **fields: Any) -> StagedCard:
    card = STAGED_CARDS.get(outcome.kind, StagedCard)
    return card(kind=outcome.kind, horizons=outcome.horizons, time=outcome.time, competing=outcome.competing, **fields)

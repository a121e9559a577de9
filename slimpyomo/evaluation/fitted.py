"""Finding the card and the certificate in whatever a user has fitted."""

from typing import Any

from sklearn.pipeline import Pipeline

from slimpyomo.cards.card import Card
from slimpyomo.drivers.result import Result
from slimpyomo.drivers.rules.result import RuleResult
from slimpyomo.errors import InputError


def unwrap(model: Any, X: Any = None) -> tuple[Any, Any]:
    """Look inside searches and pipelines. Return the last step, and X as it reaches that step."""
    if hasattr(model, "best_estimator_"):
        return unwrap(model.best_estimator_, X)
    if isinstance(model, Pipeline):
        return unwrap(model[-1], X if X is None or len(model) == 1 else model[:-1].transform(X))
    return model, X


def card_of(model: Any) -> Card:
    if (card := _card_in(model)) is None:
        name = type(unwrap(model)[0]).__name__
        raise InputError(f"This {name} holds no card. Pass a card, a result, or a fitted slimpyomo estimator.")
    return card


def holds_a_card(model: Any) -> bool:
    return _card_in(model) is not None


def _card_in(model: Any) -> Card | None:
    model = unwrap(model)[0]
    held = (getattr(model, name, None) for name in ("scorecard", "scorecard_", "rule_set", "rule_set_"))
    return next((card for card in (model, *held) if isinstance(card, Card)), None)


def result_of(model: Any) -> Result | RuleResult | None:
    model = unwrap(model)[0]
    return model if isinstance(model, Result | RuleResult) else getattr(model, "result_", None)

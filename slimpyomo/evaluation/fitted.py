"""Finding the card and the certificate in whatever a user has fitted."""

from typing import Any

from sklearn.pipeline import Pipeline

from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.drivers.result import Result
from slimpyomo.errors import InputError


def unwrap(model: Any, X: Any = None) -> tuple[Any, Any]:
    """Look inside searches and pipelines. Return the last step, and X as it reaches that step."""
    if hasattr(model, "best_estimator_"):
        return unwrap(model.best_estimator_, X)
    if isinstance(model, Pipeline):
        return unwrap(model[-1], X if X is None or len(model) == 1 else model[:-1].transform(X))
    return model, X


def card_of(model: Any) -> Scorecard:
    model = unwrap(model)[0]
    card = model.scorecard if isinstance(model, Result) else getattr(model, "scorecard_", model)
    if not isinstance(card, Scorecard):
        raise InputError(
            f"This {type(model).__name__} holds no card. Pass a Scorecard, a Result, or a fitted slimpyomo estimator."
        )
    return card


def result_of(model: Any) -> Result | None:
    model = unwrap(model)[0]
    return model if isinstance(model, Result) else getattr(model, "result_", None)

"""How the card was made: the steps before it, its settings and its certificate."""

from contextlib import suppress
from typing import Any

from sklearn.pipeline import Pipeline

from slimpyomo.cards.card import Card
from slimpyomo.drivers.result import Result
from slimpyomo.drivers.rules.result import RuleResult
from slimpyomo.evaluation.fitted import card_of, result_of, unwrap
from slimpyomo.evaluation.report.parts import Part


def certified(model: Any) -> Result | RuleResult | None:
    """Return the result, unless the card has been edited or exchanged since it was solved for."""
    card, result = card_of(model), result_of(model)
    if result is None or not card.bands or card._fingerprint != card_of(result)._fingerprint:
        return None
    return result if has_same_risks(card, card_of(result)) else None


def has_same_risks(card: Card, other: Card) -> bool:
    return all(
        getattr(card, name, 0) == getattr(other, name, 0) for name in ("kind", "scale", "intercept", "intercepts")
    )


def settings_of(model: Any) -> list[Part]:
    estimator = unwrap(model)[0]
    if not hasattr(estimator, "get_params"):
        return []
    listed = ", ".join(
        f"{k}={_in_one_line(v)}" for k, v in estimator.get_params(deep=False).items() if k != "constraints"
    )
    searches = [
        f"{type(step).__name__} chose {_in_one_line(step.best_params_)}." for step in _steps(model) if _is_search(step)
    ]
    return [f"Fitted by {type(estimator).__name__}({listed}).", *searches]


def preparation(model: Any) -> list[Part]:
    """Name the steps of a pipeline, since the card reads their output and not the raw table."""
    steps = [" ".join(repr(step).split()) for step in _steps(model)[:-1] if not _is_search(step)]
    if not steps:
        return []
    renamed = [f"{name} is {raw}" for name, raw in raw_names(model).items() if name != raw]
    note = f"The card and its calculator read the values that come out of these steps: {'; then '.join(steps)}."
    return [f"{note} There, {', '.join(renamed)}." if renamed else note]


def raw_names(model: Any) -> dict[str, str]:
    """Return, for each column that the card reads, what the steps before it call that column."""
    card, names = card_of(model), None
    with suppress(AttributeError, ValueError):  # a step need not name its output
        for step in (step for step in _steps(model)[:-1] if not _is_search(step)):
            names = step.get_feature_names_out(names)
    known = dict(zip(card.columns, map(str, () if names is None else names), strict=False))
    return {name: known.get(name, name) for name in card.inputs}


def _steps(model: Any) -> list[Any]:
    if _is_search(model):
        return [model, *_steps(model.best_estimator_)]
    if isinstance(model, Pipeline):
        return [inner for _, step in model.steps if step not in (None, "passthrough") for inner in _steps(step)]
    return [model]


def _is_search(step: Any) -> bool:
    return hasattr(step, "best_estimator_")


def _in_one_line(value: Any) -> str:
    return " ".join(repr(value).split())

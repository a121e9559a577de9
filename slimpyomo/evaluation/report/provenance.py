"""How the card was made: the steps before it, its settings and constraints, and the cards that came next."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sklearn.pipeline import Pipeline

from slimpyomo.cards.card import Card
from slimpyomo.cards.layout import Grid
from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.data.checks import integer
from slimpyomo.data.line_names import in_words
from slimpyomo.drivers.compare import alternatives
from slimpyomo.drivers.result import Result
from slimpyomo.drivers.rules.result import RuleResult
from slimpyomo.errors import InputError
from slimpyomo.estimators.base import CardEstimator
from slimpyomo.estimators.problem import listed_blocks
from slimpyomo.estimators.score_recipe import USUAL_LINES
from slimpyomo.evaluation.fitted import card_of, result_of, unwrap
from slimpyomo.evaluation.report.parts import Heading, Part
from slimpyomo.evaluation.sample import Sample

_LIMITS = {
    "max_size": "items",
    "max_columns": "columns",
    "max_bins": "bins of values in a column",
    "max_questions": "questions",
    "max_complexity": "rules and conditions in all",
    "max_conditions": "conditions in a rule",
}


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


def constraints_of(model: Any) -> list[str]:
    estimator = unwrap(model)[0]
    blocks = listed_blocks(getattr(estimator, "constraints", None))
    limits = {what: getattr(estimator, name, None) for name, what in _LIMITS.items()}
    if limits["items"] == "auto":
        limits["items"] = None if limits["columns"] else USUAL_LINES
    stated = [f"At most {most} {what}" for what, most in limits.items() if most is not None]
    if share := getattr(estimator, "min_bin_share", None):
        stated.append(f"At least {100 * share:g}% of the rows in each bin of values")
    if shapes := getattr(estimator, "shapes", None):
        by_column = {"every ordered column": shapes} if isinstance(shapes, str) else shapes
        stated += [f"The shape of {column} is {shape!r}" for column, shape in by_column.items()]
    return [*stated, *map(_brief, blocks)]


def settings_of(model: Any) -> list[Part]:
    estimator = unwrap(model)[0]
    if not hasattr(estimator, "get_params"):
        return []
    listed = ", ".join(f"{k}={_brief(v)}" for k, v in estimator.get_params(deep=False).items() if k != "constraints")
    searches = [
        f"{type(step).__name__} chose {_brief(step.best_params_)}." for step in _steps(model) if _is_search(step)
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


def describe_runners_up(model: Any, given: Any, sample: Sample | None) -> list[Part]:
    results = given if isinstance(given, Sequence) else _runners_up(model, integer(given, "runners_up", 0), sample)
    if not results:
        return []
    best = certified(model)
    if best is None or not all(isinstance(one, Result | RuleResult) for one in results):
        raise InputError("runners_up needs the model's own result, and the list that alternatives returns for it.")
    if best.status == results[0].status == "optimal" and abs(results[0].objective - best.objective) > 1e-6:
        raise InputError("runners_up begins with another card than the report's. Use the same model and rows.")
    rows = [
        [
            str(k),
            _listing(card_of(one)),
            f"{one.objective - best.objective:+z.6f}",
            "yes" if one.status == "optimal" else "no",
        ]
        for k, one in enumerate(results, 1)
    ]
    return [
        Heading("Runners-up", 3),
        "Each is the best card whose set of lines is none of those above it.",
        Grid(["Rank", "Card", "Objective, less the best", "Proved"], rows, labels=2),
    ]


def _runners_up(model: Any, count: int, sample: Sample | None) -> list[Result | RuleResult]:
    if not count:
        return []
    estimator, X = unwrap(model, sample and sample.X)
    if sample is None or not isinstance(estimator, CardEstimator):
        raise InputError("Finding runners-up takes an estimator, X and y. Otherwise pass the list from alternatives.")
    options = {name: getattr(estimator, name) for name in ("solver", "time_limit", "n_jobs")}
    return alternatives(estimator.build_model(X, sample.target, sample.weight), count + 1, verbose=False, **options)


def _listing(card: Any) -> str:
    if isinstance(card, RuleSet):
        return "; ".join(card.rule_table()["rule"])
    return "; ".join(f"{in_words(name, card.cuts)} ({points:+d})" for name, points in card.points.items()) or "no items"


def _steps(model: Any) -> list[Any]:
    if _is_search(model):
        return [model, *_steps(model.best_estimator_)]
    if isinstance(model, Pipeline):
        return [inner for _, step in model.steps if step not in (None, "passthrough") for inner in _steps(step)]
    return [model]


def _is_search(step: Any) -> bool:
    return hasattr(step, "best_estimator_")


def _brief(value: Any) -> str:
    return textwrap.shorten(getattr(value, "__name__", None) or repr(value), 200, placeholder=" ...")

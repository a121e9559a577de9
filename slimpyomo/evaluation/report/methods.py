"""How the card was fitted, and under which constraints, in words that an author can copy."""

import inspect
import re
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

import pyomo.environ as pyo

from slimpyomo.cards.card import Card
from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.estimators.problem import listed_blocks
from slimpyomo.estimators.score_recipe import USUAL_LINES
from slimpyomo.evaluation.fitted import result_of, unwrap
from slimpyomo.outcomes.survival import Survival

Names = Mapping[str, str]  # the user's words for columns

_LIMITS = {
    "max_size": "items",
    "max_columns": "columns",
    "max_bins": "bins of values in a column",
    "max_questions": "questions",
    "max_complexity": "rules and conditions in all",
    "max_conditions": "conditions in a rule",
}
_SHAPES = {
    "increasing": "never fall as its value rises",
    "decreasing": "never rise as its value rises",
    "monotone": "move one way only as its value rises",
    "valley": "never fall once they have risen, so that they are lowest in a normal range",
    "peak": "never rise once they have fallen",
    "any": "may take any shape",
}
_FOUND = {
    "monotone": "The points of other ordered columns move one way only, unless the training rows clearly show a turn.",
    "one_turn": "Where the training rows clearly show a turn, a column's points may turn once.",
    "rare_at_average": "A missing value or special code with too few rows of its own gets its column's average points.",
}
_TERMS = {"features": "The features", "sources": "The columns", "row": "The row", "missing": "The imputed values"}


def constraints_of(model: Any, names: Names) -> list[str]:
    estimator, result = unwrap(model)[0], result_of(model)
    if not hasattr(estimator, "constraints"):  # a result knows its blocks only by name
        return []
    limits = {what: getattr(estimator, name, None) for name, what in _LIMITS.items()}
    if limits["items"] == "auto":
        limits["items"] = None if limits["columns"] else USUAL_LINES
    stated = [f"At most {most} {what}." for what, most in limits.items() if most is not None]
    if share := getattr(estimator, "min_bin_share", None):
        stated.append(f"At least {100 * share:g}% of the rows in each bin of values.")
    shapes = getattr(estimator, "shapes", None) or {}
    for column, shape in ({"every ordered column": shapes} if isinstance(shapes, str) else shapes).items():
        stated.append(f"The points of {names.get(column, column)} {_SHAPES[shape]}.")
    found = [words for block, words in _FOUND.items() if result and block in result.blocks]
    return [*stated, *(_in_words(block, names) for block in listed_blocks(estimator.constraints)), *found]


def methods_of(model: Any, card: Card) -> list[str]:
    estimator, outcome, sentences = unwrap(model)[0], card._outcome, []
    if hasattr(estimator, "binarizer_"):
        offered = estimator.binarizer_.cuts_.values()
        sentences.append(
            f"The columns were turned into yes/no lines on the training rows alone, of which {len(offered):,} from "
            f"{len({cut.column for cut in offered}):,} columns were offered to the search."
        )
    what = "rules" if isinstance(card, RuleSet) else "lines and their integer points"
    loss = "logistic loss" if card._gives_risks else "number of errors"
    if result_of(model) is not None:
        ridge = (
            f", with a ridge penalty of {estimator.ridge_:g} on the effects" if getattr(estimator, "ridge_", 0) else ""
        )
        sentences.append(
            f"The {what} were chosen together by integer programming, to minimize the {loss} on the training rows"
            f"{ridge}, under the constraints above. The certificate says how near the least that is proved to be."
        )
    if isinstance(outcome, Survival):
        sentences.append(
            "Follow-up was split into periods that end at the horizons, each with its own intercept. A row that was "
            "lost within a period counted in it if it was followed for at least half."
        )
    if outcome.competing:
        sentences.append(
            "After a competing event a row stayed at risk, weighted by its chance of still being followed, so the "
            "risks are cumulative incidences."
        )
    if any(one.kind == "missing" for column in card._columns.values() for one in column.bins):
        sentences.append("No value was imputed: a missing value gets the points that the card shows for it.")
    return [" ".join(sentences)] if sentences else []


def _in_words(block: Any, names: Names) -> str:
    """A block's docstring opens with its rule. Its arguments go in where that names them, and else after it."""
    rule, arguments = block, dict[str, Any]()
    if isinstance(block, partial):
        rule, arguments = block.func, dict(block.keywords) | {f"argument {k}": v for k, v in enumerate(block.args, 1)}
    elif is_dataclass(block):
        arguments = {one.name: getattr(block, one.name) for one in fields(block)}
    title = getattr(rule, "__name__", type(rule).__name__)
    sentence = " ".join((inspect.getdoc(rule) or "").partition("\n\n")[0].split())
    if not sentence or sentence.startswith(f"{title}("):
        sentence = f"The modeler's own rule {title}, which has no description."
    shown = {name: _value(value, names) for name, value in arguments.items() if value is not None}
    inside = set(re.findall(r"`(\w+)`", sentence))
    sentence = re.sub(r"`(\w+)`", lambda name: shown.get(name[1], name[1]), sentence)
    others = (
        f"{_TERMS.get(name, name.replace('_', ' ').capitalize())}: {shown[name]}."
        for name in shown
        if name not in inside
    )
    return " ".join([sentence, *others])


def _value(value: Any, names: Names) -> str:
    if isinstance(value, str):
        column = max((name for name in names if value == name or value.startswith(f"{name} ")), key=len, default="")
        return names.get(column, "") + value.removeprefix(column)
    if isinstance(value, Mapping):
        return ", ".join(f"{_value(key, names)} = {_value(own, names)}" for key, own in value.items())
    if hasattr(value, "is_parameter_type"):
        return f"{pyo.value(value):g}"
    if getattr(value, "shape", ()) or (isinstance(value, list) and len(value) > len(set(map(repr, value)))):
        return f"a value for each of {len(value):,} rows"
    if isinstance(value, Iterable):
        return ", ".join(_value(one, names) for one in value) or "none"
    return str(value)

"""All that is known of the fit that gave a card, from which a refit starts."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from slimpyomo import models
from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.cards.score_forms import is_questionnaire
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.cards.staged_card import StagedCard
from slimpyomo.constraints import Require
from slimpyomo.data.binarizer import Binarizer
from slimpyomo.data.cuts import Cut
from slimpyomo.data.raw import RawColumn
from slimpyomo.drivers.result import LossResult
from slimpyomo.drivers.scores.logistic.full_size import MOST_LINES_OF_A_SMALL_CARD
from slimpyomo.errors import InputError, list_some
from slimpyomo.estimators import found_rules
from slimpyomo.estimators.base import CardEstimator
from slimpyomo.estimators.found_rules import FoundRules, rare_lines
from slimpyomo.estimators.likert import Steps
from slimpyomo.estimators.problem import Factory, Problem, listed_blocks
from slimpyomo.estimators.proposing import Lines as Proposer
from slimpyomo.estimators.recipe import Recipe
from slimpyomo.estimators.training import Training
from slimpyomo.evaluation.fitted import card_of, result_of
from slimpyomo.models.parts.blocks import name_of
from slimpyomo.models.riskslim import staged_score
from slimpyomo.revision.edits import Lines
from slimpyomo.warning_classes import TableWarning

_FACTORIES: dict[str, Factory] = {
    "risk": models.riskslim_mip,
    "score": models.slim_binary_ip,
    "checklist": models.checklist_ip,
    "any": models.any_of_ip,
    "list": models.decision_list_ip,
    "dnf": models.rule_set_ip,
    "cnf": models.rule_set_ip,
}
_MONOTONE = {"monotone", "no_zig_zags"}  # as stored results name it


class FirstFit(NamedTuple):
    card: Any
    training: Training
    recipe: Recipe  # with the terms that the fit chose
    blocks: list[Any]
    found: FoundRules  # if it has any shapes, a column without one is monotone
    rare: dict[str, Cut]  # the lines that it tied to their column's average
    is_full_size: bool
    is_on_numbers: bool  # whether it took a Dataset's columns as they stand

    @classmethod
    def of(cls, source: Any, training: Training, constraints: Any, terms: Mapping[str, Any]) -> Self:
        """An estimator has its recipe. A result or a card shows a part of it."""
        card, blocks = card_of(source), listed_blocks(constraints)
        if isinstance(source, LossResult):
            known = {"max_size", "max_questions", *_MONOTONE, *found_rules.NAMES, *map(name_of, blocks)}
            if lacking := [name for name in source.blocks if not known & {name, name.rstrip("_0123456789")}]:
                raise InputError(
                    f"A result holds only the names of its blocks: {list_some(lacking)}. Pass them as constraints. "
                    "To do without them, pass its card."
                )
        recipe = _recipe_shown_by(card, training)
        if is_an_estimator := isinstance(source, CardEstimator):
            own = source._recipe(training.outcome)
            own = own.full_size if own.full_size and getattr(source, "_is_full_size", False) else own
            chosen = {"ridge": getattr(source, "ridge_", getattr(source, "ridge", 0)), "scale": _scale_of(card)}
            tuned = {name: chosen[name] for name in own.chooser.trial_terms} if own.chooser else {}
            recipe = own._replace(terms={**own.terms, **tuned})
            blocks = [*listed_blocks(source.constraints), *blocks]
        taken = inspect.signature(recipe.factory).parameters.keys() - {"data", "constraints", "outcome"}
        if unknown := terms.keys() - taken:
            raise InputError(f"refit has no option {list_some(unknown)} for this card. See {list_some(sorted(taken))}.")
        recipe = recipe._replace(terms={**recipe.terms, **terms})
        if is_an_estimator and getattr(source, "skipped", None) == "drop":
            training = recipe.proposed(training, blocks).training
        found = _found_by(source)
        rare = {line: source.binarizer_.cuts_[line] for line in found.rare} if is_an_estimator else {}
        is_full_size = getattr(source, "_is_full_size", len(card.features) > MOST_LINES_OF_A_SMALL_CARD)
        return cls(card, training, recipe, blocks, found, rare, is_full_size, not is_an_estimator and not card.cuts)

    def lines_of(self, column: str) -> dict[str, Cut]:
        """Bin a column as the fit would have. A card on a Dataset's numbers takes one more as it stands."""
        numbers = RawColumn(column, self.training.frame[column]).readable_numbers
        if self.is_on_numbers and (bool(getattr(self.card, "numeric", False)) or np.isin(numbers, (0, 1)).all()):
            return {}
        with warnings.catch_warnings(action="ignore", category=TableWarning):  # the fit has given these
            proposal = self.recipe.proposed(self.training, [*self.blocks, Require(column)])
        cuts, rare = proposal.binarizer.cuts_, rare_lines(proposal) if self.is_full_size else []
        if not (offered := {line: cut for line, cut in cuts.items() if cut.column == column and line not in rare}):
            raise InputError(f"The column {column!r} gives no line, or is kept off the card. Add a line of your own.")
        return offered

    def model_on(self, lines: Lines) -> pyo.ConcreteModel:
        factory, terms, values = self.recipe.factory, dict(self.recipe.terms), lines.values_in(self.training)
        cuts = {line: cut for line, cut in lines.cuts.items() if cut}
        if factory is models.slim_binary_ip and not values.isin((0, 1)).all(axis=None):
            factory = models.slim_ip
        if factory is models.decision_list_ip:
            terms.setdefault("length", max(len(lines.cuts), 1))
        if (lines.fixed or lines.blocks) and "points" not in terms:
            raise InputError("This kind of card has no points to choose. Edit its thresholds, or drop or add lines.")
        if lines.fixed:
            given = terms["points"]
            ranges = given if isinstance(given, Mapping) else dict.fromkeys(lines.cuts, given)
            ranges = ranges if isinstance(ranges, dict) else dict(ranges)
            terms["points"] = ranges | {line: {points} for line, points in lines.fixed.items()}
        blocks = [
            *self.recipe.limits,
            *self.blocks,
            *lines.blocks,
            *([Require(lines.required)] if lines.required else []),
        ]
        shapes = {cut.column: "monotone" for cut in cuts.values() if self.found.shapes} | dict(self.found.shapes)
        binned = {cut.column for cut in cuts.values() if cut.tests_values}
        tied = [
            j for j, cut in self.rare.items() if cut.column in binned and j not in (*lines.edited_gaps, *lines.fixed)
        ]
        if not lines.cuts:  # a factory needs a feature
            values, blocks = pd.DataFrame({"no line": 0}, values.index), [_without_lines, *blocks]
        return Problem(
            self.training, values, cuts, factory, terms, blocks, FoundRules(shapes, tied), self.recipe.starts_at_zero
        ).model()


def _without_lines(block: Any) -> None:
    block.model().size.fix(0)


def _recipe_shown_by(card: Any, training: Training) -> Recipe:
    proposer: Any = Proposer(
        None, Binarizer(), complements=isinstance(card, RuleSet) or card.kind in ("checklist", "any")
    )
    if isinstance(card, RuleSet):
        return Recipe(proposer, _FACTORIES[card.kind], {"form": card.kind, "max_complexity": card.complexity})
    most = max([10 if card.kind == "score" else 5, *map(abs, card.points.values())])
    terms: dict[str, Any] = {"points": (-most, most)}
    if is_questionnaire(card):
        proposer, terms = _AnySteps(None, [], next(iter(card.cuts.values())).if_missing), {"points": (0, most)}
    starts_at_zero = any(cut.share for cut in card.cuts.values()) and card._total_range[0] == 0 and card._gives_risks
    if isinstance(card, StagedCard):
        terms |= {"outcome": training.outcome, "c0": None, "ridge": 0.0}
        return Recipe(proposer, staged_score, terms, starts_at_zero=starts_at_zero)
    if card._gives_risks:
        terms["scale"] = _scale_of(card)
    return Recipe(
        proposer, _FACTORIES[card.kind], terms if card.kind in ("risk", "score") else {}, starts_at_zero=starts_at_zero
    )


class _AnySteps(Steps):
    """A card does not say which other columns were questions."""

    def propose(self, training: Training, keep: Any, exclude: Any) -> Any:
        return super().propose(training, keep, None)


def _scale_of(card: Any) -> float | str:
    is_fixed = isinstance(card, Scorecard) and isinstance(card.intercept, int) and not card.strata
    return card.scale if is_fixed else "free"


def _found_by(source: Any) -> FoundRules:
    """A result, or an estimator of an early release, shows only the turns on its card."""
    if hasattr(source, "_found"):
        return source._found
    result = result_of(source)
    if result is None or not _MONOTONE & set(result.blocks):
        return FoundRules()
    card: Any = card_of(source)
    ways = [{cut.column for j, cut in card.cuts.items() if cut.rises and sign * card.points[j] > 0} for sign in (1, -1)]
    return FoundRules({column: "any" if column in ways[0] & ways[1] else "monotone" for column in card.inputs})

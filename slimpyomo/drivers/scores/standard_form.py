"""A score's model, read once into arrays. The search works from this, and from nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from scipy import sparse

from slimpyomo.cards.points_card import PointsCard
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.dataset import Dataset
from slimpyomo.drivers.core.standard_form import LazyRule, StandardForm, places_of
from slimpyomo.drivers.scores.decision import Decision
from slimpyomo.drivers.scores.loss import Loss
from slimpyomo.errors import InputError
from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.tree.hull import NO_CORNERS
from slimpyomo.kernels.tree.nodes import Layout
from slimpyomo.kernels.tree.propagation import HIGH
from slimpyomo.linear.linearize import Linearized
from slimpyomo.models.parts.decision import FlagLimits
from slimpyomo.models.parts.formulation import ScoreFormulation, losses_of
from slimpyomo.models.parts.indicators import indicators_of


class Flagged(NamedTuple):
    """The indicator variables, which come last: each is 1 exactly when its row's score is above its threshold."""

    row: Ints
    threshold: Floats


class _PointsOnly(Scorecard):
    """A card without its intercept and scale, for lazy rules under a free scale.

    The bounds assume that every card gets its best scale. A rule that read the risks would constrain the scale too.
    """

    _refusal: InputError

    @classmethod
    def of(cls, card: Scorecard, refusal: InputError) -> Scorecard:
        shown = object.__new__(cls)
        vars(shown).update(vars(card), _refusal=refusal)
        return shown

    @property
    def intercept(self) -> float:
        raise self._refusal

    @property
    def scale(self) -> float:
        raise self._refusal


@dataclass(eq=False)
class ScoreStandardForm(StandardForm):
    """A candidate is a vector of the points and the intercept.

    The big-M constraints of the indicators are not in the matrix: `flagged` says what they mean.
    """

    loss: Loss
    layout: Layout
    flagged: Flagged
    nonlinear_constraints: list[Any]  # the logistic loss and its penalty
    loss_is_true: bool  # False if an edit has detached a 0-1 `loss` from the mistakes
    edited_constraints: list[Any]  # of the formulation's own

    @property
    def formulation(self) -> ScoreFormulation:
        return self.loss.formulation

    @property
    def data(self) -> Dataset:
        return self.loss.data

    @property
    def card_columns(self) -> slice:
        """The points and the intercept."""
        return slice(0, self.layout.intercept + 1)

    @property
    def plain_loss(self) -> int:
        """The column of the loss without any penalty. That in `layout` has it."""
        return int(self.column_of[self.linearized.model.loss])

    @property
    def width(self) -> int:
        """The number of variables before the indicators."""
        return len(self.cost) - len(self.flagged.row)

    @property
    def is_of_a_block(self) -> Flags:
        """Mark the variables that the factory did not build."""
        return np.array([variable not in self.formulation.built_bounds for variable in self.variables], np.bool_)

    def obstacle_to_branch_and_bound(self, root: Floats) -> str:
        """Say which component keeps the compiled tree from bounding this model, if any does."""
        if self.edited_constraints:
            return f"{self.edited_constraints[0].name} was changed or switched off"
        objective, loss = self.linearized.objective()[0].name, self.layout.loss
        if self.cost[self.width :].any():
            return f"{objective}, with any block's cost, holds the predictions of single rows"
        if self.plain_loss != loss and self.cost[self.plain_loss]:
            return f"{objective} holds loss, where a model with a ridge has penalized_loss"
        if not self.cost[loss] and root[HIGH, loss] == np.inf:
            return f"{objective} does not hold {self.variables[loss].name}, and nothing limits that"
        return ""

    def then_minimizing(self, cost: Floats, at_most: float) -> "ScoreStandardForm":
        """Return the problem of choosing, by another cost, among the cards whose objective is at most so much."""
        return replace(
            self,
            cost=cost,
            offset=0.0,
            matrix=sparse.vstack([self.matrix, sparse.csr_array(self.cost[None, :])], format="csr"),
            sides=np.column_stack([self.sides, [-np.inf, at_most - self.offset]]),
            owners=[*self.owners, None],
        )

    def card(self, points: Floats) -> PointsCard:
        return self.formulation.card(self.data, self.loss.scores(points), points)

    def candidate_of(self, card: Any) -> Floats | None:
        places, candidate = places_of(card, PointsCard, self.data.features), np.zeros(self.layout.intercept + 1)
        candidate[[places[name] for name in card.points]] = list(card.points.values())
        intercept = (np.round if self.formulation.gives_risks else np.ceil)(
            getattr(card, "intercept", 0) + card._offset
        )
        candidate[-1] = np.clip(intercept, *self.box[:, self.layout.intercept]) + 0.0
        return candidate

    def implied_by(self) -> Any:
        trials = getattr(self.formulation, "trials", None)
        return (
            self.data.features,
            self.data.merged[:3],
            trials,
            self.corners,
            self.flagged,
            len(self.edited_constraints),
        )

    @cached_property
    def decision(self) -> Decision:
        counted = self.matrix[self.block_constraints].indices
        rules = [lazy.check for lazy in self.lazy if type(lazy.check) is FlagLimits and lazy.check.data is self.data]
        return Decision.of(self.data, rules, self.flagged.threshold[counted[counted >= self.width] - self.width])

    @property
    def corners(self) -> Floats:
        """The decision's limits as the tree reads them. Under strata it lacks some of the rows."""
        return NO_CORNERS if self.data.strata else self.decision.corners()

    @cached_property
    def lazy_rules(self) -> list[LazyRule]:
        """The limits of the decision are met together, by a card that has been given a decision total."""
        others = [rule for rule in super().lazy_rules if not any(rule.check is own for own in self.decision.limits)]
        return [LazyRule("The decision", _has_a_decision), *others] if self.decision.limits else others

    def key(self, candidate: Floats) -> bytes:
        used = np.flatnonzero(candidate)
        return used.tobytes() + candidate[used].tobytes()

    def settle(self, candidate: Floats) -> tuple[float, list[tuple[Any, Any]]]:
        (loss, penalty), settled = self.loss.parts(candidate), list[tuple[Any, Any]]([(self.card_columns, candidate)])
        if len(self.flagged.row):
            settled.append(
                (slice(self.width, None), self.loss.scores(candidate)[self.flagged.row] > self.flagged.threshold)
            )
        if self.loss_is_true:
            settled += [(self.plain_loss, loss), (self.layout.loss, loss + penalty)]
        return loss, settled

    @contextmanager
    def shown(self, candidate: Floats) -> Iterator[Scorecard]:
        formulation, (fields, offset) = self.formulation, self.formulation.card_fields(self.data, candidate)
        if not formulation.is_scale_free:
            yield self._deciding(
                Scorecard(**fields, intercept=candidate[-1] - offset, scale=formulation.scale, kind=formulation.kind)
            )
            return
        fields["classes"] = self.data.classes[0], self.data.classes[-1]
        refusal = formulation.needs_fixed_scale("A LazyConstraint that reads a card's intercept, risks or predictions")
        with self.linearized.original.intercept.hidden():
            yield _PointsOnly.of(self._deciding(Scorecard(**fields, intercept=0)), refusal)

    def _deciding(self, card: Scorecard) -> Scorecard:
        """Set a card's decision total in place. It splits the training rows, so a new card's checks can be skipped."""
        vars(card)["decision_total"] = self.decision.total(card)
        return card


def _has_a_decision(card: Scorecard) -> bool:
    return card.decision_total is not None


def read_score(kind: type[Loss], linearized: Linearized) -> ScoreStandardForm:
    """Number the variables that kernels expect in fixed places first, and the indicators last."""
    model, formulation = linearized.model, linearized.formulation
    edited_constraints = [
        constraint for constraint in formulation.edited_core() if constraint.ctype is not pyo.Objective
    ]
    edited = {id(constraint.parent_block()) for constraint in edited_constraints}
    indicators = [block for block in indicators_of(model) if id(block) not in edited]
    names = formulation.loss_constraints
    nonlinear = list(map(model.component, names))
    for name in (
        name for name, constraint in zip(names, nonlinear, strict=True) if not formulation.is_as_built(constraint)
    ):
        raise InputError(f"{name} was changed or switched off, so nothing says what the loss is. Restore it.")
    counter = kind.counting_constraint and model.component(kind.counting_constraint)
    flagged = Flagged(
        np.concatenate([np.zeros(0, np.int64), *(block.rows for block in indicators)]),
        np.repeat([block.threshold for block in indicators], [len(block.rows) for block in indicators]),
    )
    fixed = (model.points, model.intercept, model.selected, model.size, losses_of(model)[-1], model.asked)
    standard_form = ScoreStandardForm.read(
        linearized,
        chain(*(component.values() for component in fixed)),
        last=chain(*(block.on.values() for block in indicators)),
        implied=chain(nonlinear, *(block.component_data_objects(pyo.Constraint) for block in indicators)),
        loss=kind(formulation, model.data),
        layout=_layout(model),
        flagged=flagged,
        nonlinear_constraints=nonlinear,
        loss_is_true=not kind.counting_constraint
        or (formulation.is_as_built(counter) and len(indicators) == len(indicators_of(model))),
        edited_constraints=edited_constraints,
    )
    if formulation.is_scale_free:  # each card's is fitted, so the search sees none
        standard_form.box[:, standard_form.layout.intercept] = 0.0
    return standard_form


def _layout(model: pyo.ConcreteModel) -> Layout:
    count, raw_columns = len(model.FEATURES), {raw_column: s for s, raw_column in enumerate(model.SOURCES)}
    raw_column_of = np.array([raw_columns[model.data.sources[j]] for j in model.FEATURES], np.int64)
    columns = count, count + 1, 2 * count + 1, 2 * count + 2, 2 * count + 3
    return Layout(*columns, raw_column_of, len(raw_columns), len(raw_columns), np.full(count, -1, np.int64), NO_CORNERS)

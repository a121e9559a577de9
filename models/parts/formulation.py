"""What a factory records about its model, for `solve` to read back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.collections import ComponentSet
from pyomo.gdp import Disjunct

from slimpyomo.cards.bins import bins_of
from slimpyomo.cards.points_card import PointsCard
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats
from slimpyomo.data.cuts import Cut
from slimpyomo.data.dataset import Dataset
from slimpyomo.errors import InputError
from slimpyomo.models.parts.driver_only import Guard

TIE_BREAK = 1e-8
ALL_BLOCKS = (pyo.Block, Disjunct)  # Pyomo does not descend into disjuncts unless told to


class Formulation:
    """A record of a model as it was built. It is `model.formulation`; a hand-written model has an empty one."""

    kind = ""  # of the cards that it yields
    methods: tuple[str, ...] = ()  # the textbook routes that solve it, the better first
    unstated = ""  # what `solve` adds to the model's constraints, with the remedy for any other solver
    loss_constraints: tuple[str, ...] = ()  # the names of its nonlinear constraints, which `solve` meets by cuts
    scale = 1.0
    gives_risks = False  # whether its loss is logistic
    gives_one_risk = False  # and its outcome is yes or no
    is_scale_free = False
    is_scale_needed = False  # whether a block has asked for it
    chooses_its_decision = False  # whether rate and fairness blocks may be met at any total, and not just at 50% risk

    def __init__(self, default_intercept: bool = False) -> None:
        self.default_intercept = default_intercept
        self.cuts: Mapping[str, Cut] = {}  # if the features were made from raw columns, how, and from which
        self.columns: tuple[str, ...] = ()
        self.built_bounds: pyo.ComponentMap = pyo.ComponentMap()
        self.built_whole = ComponentSet()
        self.core: pyo.ComponentMap = pyo.ComponentMap()
        self.links: frozenset[str] = frozenset()  # the names of the factory's blocks that it has for each feature

    def record(self, model: Any) -> None:
        """Note everything that is in the model, or in one block of it, as its core."""
        self.built_bounds.update((v, v.bounds) for v in model.component_data_objects(pyo.Var))
        self.built_whole.update(v for v in model.component_data_objects(pyo.Var) if v.is_integer())
        self.core.update(
            (constraint, constraint.expr)
            for constraint in model.component_data_objects((pyo.Constraint, pyo.Objective))
        )

    def forget(self, block: Any) -> None:
        for variable in block.component_data_objects(pyo.Var):
            self.built_bounds.pop(variable, None)
            self.built_whole.discard(variable)
        for constraint in block.component_data_objects(pyo.Constraint):
            self.core.pop(constraint, None)

    def is_as_built(self, constraint: Any) -> bool:
        if isinstance(constraint, Guard):
            return True
        return (
            constraint in self.core
            and constraint.active
            and constraint.expr is self.core[constraint]
            and _in_active_blocks(constraint)
        )

    def edited_core(self) -> list[Any]:
        """Return the core constraints and the objective, if they were switched off, rewritten or removed."""
        return [constraint for constraint in self.core if not self.is_as_built(constraint)]

    def needs_fixed_scale(self, what: str) -> InputError:
        """Return the error for something that a free scale rules out."""
        return InputError(
            f"{what} needs a fixed scale: under scale='free' the intercept and the risks are fitted after the points. "
            "Fix the scale, as in scale=1, or at the scale of the card that is best without it."
        )


class ScoreFormulation(Formulation, ABC):
    """What `loss` means in the model of a score."""

    ridge = 0.0  # for each unit of weight. With one, the objective holds `penalized_loss` in place of `loss`.
    starts_at_zero = False  # whether its cards give each column's safest bin 0 points
    second_loss: str | None = None  # a variable to minimize among the cards of least objective

    @abstractmethod
    def loss(self, data: Dataset, scores: Floats, scale: float) -> float:
        """Return the weighted mean loss, given total + intercept for each distinct row."""

    @abstractmethod
    def loss_bounds(self, data: Dataset, least_scores: Floats, greatest_scores: Floats) -> tuple[float, float]:
        """Return the loss if every row had its best score, and if it had its worst."""

    def link(self, data: Dataset, scores: Floats, points: Floats) -> tuple[float, float]:
        """Return the scale that goes with the scores of these points, and what to add to their intercept."""
        return self.scale, 0.0

    def least_loss(self, data: Dataset, scores: Floats, points: Floats) -> tuple[float, float]:
        """Return the loss of these points under the link that goes with them, and its scale."""
        scale, shift = self.link(data, scores, points)
        return self.loss(data, scores + shift, scale), scale

    def card(self, data: Dataset, scores: Floats, candidate: Floats) -> PointsCard:
        """Return the card of some points and an intercept, given the scores that they give."""
        scale, shift = self.link(data, scores, candidate[:-1])
        fields, offset = self.card_fields(data, candidate)
        return Scorecard(**fields, intercept=candidate[-1] + shift - offset, scale=scale, kind=self.kind)

    def card_fields(self, data: Dataset, candidate: Floats) -> tuple[dict[str, Any], int]:
        """Return what every kind of card takes, and by how much its offsets raise each total."""
        points = {data.features[j]: int(candidate[j]) for j in np.flatnonzero(candidate[:-1])}
        columns, offsets = self.columns or data.features, self._offsets(points) if self.starts_at_zero else {}
        fields = {
            "points": points,
            "offsets": offsets,
            "classes": data.classes,
            "outcome": data.outcome,
            "columns": columns,
            "cuts": self.cuts,
        }
        return fields, sum(offsets.values())

    def _offsets(self, points: Mapping[str, int]) -> dict[str, int]:
        """Return, by column, what lifts its safest bin to 0."""
        lines: dict[str, list[str]] = {}
        for line in (line for line in points if line in self.cuts):
            lines.setdefault(self.cuts[line].column, []).append(line)
        return {
            column: -int((lines_met_by_bin(tuple(self.cuts[j] for j in own)) @ [points[j] for j in own]).min())
            for column, own in lines.items()
        }

    def loss_of_card(self, data: Dataset, card: Any, totals: Floats) -> float:
        """Return the loss of a finished card, with nothing fitted."""
        return self.loss(data, totals + card.intercept, card.scale)

    def penalty(self, points: Floats, scale: float) -> float:
        return 0.5 * self.ridge * scale**2 * float(points @ points)

    def remarks(self, data: Dataset, scores: Floats, scale: float) -> list[str]:
        """Return sentences to print with the certificate of a card that has these scores."""
        return []

    def loss_step(self, data: Dataset) -> float:
        """Return a number that divides every possible loss, or 0."""
        return 0.0


@lru_cache(maxsize=4096)  # lazy rules are shown many cards
def lines_met_by_bin(cuts: tuple[Cut, ...]) -> Floats:
    """A gap that training never saw is left out, unless it is set to meet no line: it is refused, or it is average."""
    has_gaps = all(cut.if_missing in ("zero", "one") or not cut.compares for cut in cuts)
    return np.array([one.met for one in bins_of(cuts) if has_gaps or one.kind != "missing"], np.float64)


def read_price(c0: float | None) -> float:
    return TIE_BREAK if c0 is None else number(c0, "c0", low=0)


def _in_active_blocks(component: Any) -> bool:
    block = component.parent_block()
    if block is None:
        return isinstance(component, pyo.ConcreteModel)
    return block.active and _in_active_blocks(block)


def formulation_of(model: Any) -> Formulation:
    formulation = getattr(model, "formulation", None)
    if not isinstance(formulation, Formulation):
        raise InputError("This is not a slimpyomo model. Build it with a factory from slimpyomo.models.")
    return formulation


def fixed_scale(block: Any) -> float:
    """Declare that a block needs a fixed scale, because it speaks of risks or of the intercept.

    `RiskScoreClassifier` then chooses one. Under a scale that was set free, the block is refused.

    Parameters
    ----------
    block : Block
        The block that is being filled.

    Returns
    -------
    float
        The log-odds of a point.

    Examples
    --------
    >>> import math
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> def at_most_double(block):  # no line may more than double the odds
    ...     for points in block.model().points.values():
    ...         points.setub(min(points.ub, math.floor(math.log(2) / sp.fixed_scale(block))))
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> card = sp.RiskScoreClassifier(2, constraints=[at_most_double]).fit(X, y > 140).scorecard_
    >>> card.scale * max(card.points.values()) <= math.log(2)
    True
    """
    formulation = formulation_of(block.model())
    if formulation.is_scale_free:
        raise formulation.needs_fixed_scale(f"The block {block.name!r}")
    formulation.is_scale_needed = True
    return formulation.scale


def losses_of(model: pyo.ConcreteModel) -> list[Any]:
    """Return the factory's variables that constraints only hold above their true values."""
    built = (
        model.formulation.built_bounds
        if isinstance(getattr(model, "formulation", None), Formulation)
        else pyo.ComponentMap()
    )
    return [loss for loss in map(model.component, ("loss", "penalized_loss")) if loss is not None and loss in built]

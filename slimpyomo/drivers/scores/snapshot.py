"""The model, read once into arrays. Every driver works from this, and from nothing else."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from scipy import sparse

from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.dataset import Dataset
from slimpyomo.drivers.core.linearize import Linearized
from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.tree.nodes import Layout
from slimpyomo.models.parts.domains import totals_of
from slimpyomo.models.parts.formulation import Formulation
from slimpyomo.models.parts.lazy import LazyConstraint
from slimpyomo.models.parts.logistic import free_scale_error


class Flagged(NamedTuple):
    """The indicator variables, which come last: each is 1 exactly when its row's score is above its threshold."""

    row: Ints
    threshold: Floats


class _PointsOnly(Scorecard):
    """A card under a free scale. A rule that judged its risks would have a say in the scale, which no bound covers."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "_is_built", True)

    def __getattribute__(self, name: str) -> Any:
        if name in ("intercept", "scale") and "_is_built" in vars(self):
            raise free_scale_error("A LazyConstraint that reads a card's intercept, risks or predictions")
        return super().__getattribute__(name)


@dataclass(frozen=True)
class Snapshot:
    """minimize cost . x + offset  subject to  sides[0] <= matrix x <= sides[1],  box[0] <= x <= box[1].

    The big-M rows of the indicators are not in the matrix: `flagged` says what they mean.
    """

    source: Linearized
    formulation: Formulation
    data: Dataset
    variables: Sequence[Any]
    column_of: pyo.ComponentMap
    layout: Layout
    box: Floats
    integer: Flags
    cost: Floats
    offset: float
    objective: Any  # the Pyomo expression behind `cost`
    matrix: sparse.csr_array
    sides: Floats
    owners: Sequence[str | None]  # by row: the block that it came from, or None for the formulation's own
    lazy: Sequence[tuple[str, LazyConstraint]]
    flagged: Flagged
    nonlinear_loss: Any | None
    loss_is_true: bool  # False if an edit has cut a 0-1 `loss` loose from the mistakes
    is_standard: bool  # the formulation's own rows and objective are as it built them

    @property
    def card_columns(self) -> slice:
        """The points and the intercept."""
        return slice(0, self.layout.intercept + 1)

    @property
    def width(self) -> int:
        """The number of variables before the indicators."""
        return len(self.cost) - len(self.flagged.row)

    @property
    def blocks(self) -> list[str]:
        """The names of the active blocks that constrain the card."""
        return list(dict.fromkeys([*filter(None, self.owners), *(owner for owner, _ in self.lazy)]))

    def without(self, blocks: Collection[str]) -> "Snapshot":
        kept = np.flatnonzero([owner not in blocks for owner in self.owners])
        return replace(
            self,
            matrix=self.matrix[kept],
            sides=self.sides[:, kept],
            owners=[self.owners[row] for row in kept.tolist()],
            lazy=[(owner, check) for owner, check in self.lazy if owner not in blocks],
        )

    def then_minimizing(self, cost: Floats, at_most: float) -> "Snapshot":
        """Return the problem of choosing, by another cost, among the cards whose objective is at most so much."""
        return replace(
            self,
            cost=cost,
            offset=0.0,
            matrix=sparse.vstack([self.matrix, sparse.csr_array(self.cost[None, :])], format="csr"),
            sides=np.column_stack([self.sides, [-np.inf, at_most - self.offset]]),
            owners=[*self.owners, None],
        )

    def scores(self, points: Floats) -> Floats:
        """Return total + intercept for each distinct row."""
        return totals_of(self.data.merged.X, points[:-1]) + points[-1]

    def card(self, points: Floats) -> Scorecard:
        scale, shift = self.formulation.link(self.data, self.scores(points))
        return self._card(Scorecard, points, points[-1] + shift, scale)

    def card_for_rules(self, points: Floats) -> Scorecard:
        """Return the card as lazy rules see it."""
        kind = _PointsOnly if self.formulation.is_scale_free else Scorecard
        return self._card(kind, points, points[-1], self.formulation.scale)

    def _card(self, kind: type[Scorecard], points: Floats, intercept: float, scale: float) -> Scorecard:
        return kind(
            {self.data.features[j]: int(points[j]) for j in np.flatnonzero(points[:-1])},
            intercept,
            scale=scale,
            kind=self.formulation.kind,
            classes=self.data.classes,
            outcome=self.data.outcome,
            columns=self.formulation.columns or self.data.features,
            cuts=self.formulation.cuts,
        )

    def load(self, values: Floats) -> None:
        """Put values into the variables of the user's model, and of its linear twin."""
        numbers = values.tolist()
        for variable, column, convert in self._targets:
            if variable.value != numbers[column]:
                variable.set_value(convert(numbers[column]), skip_validation=True)

    @cached_property
    def _targets(self) -> list[tuple[Any, int, type]]:
        targets = [(v, column, int if self.integer[column] else float) for v, column in self.column_of.items()]
        targets += [
            (v, self.column_of[binary], bool) for v, binary in self.source.booleans() if binary in self.column_of
        ]
        return [target for target in targets if not target[0].fixed]

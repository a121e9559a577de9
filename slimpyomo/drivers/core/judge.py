"""The one step that decides whether the model accepts a card, and at what cost."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import EqualityExpression, InequalityExpression, RangedExpression
from scipy import sparse

from slimpyomo.drivers.core.reading import linear_form, refuse_floor_on_loss, sides_of, stack_rows
from slimpyomo.drivers.scores.snapshot import Snapshot
from slimpyomo.errors import InputError, VerificationError
from slimpyomo.kernels.arrays import Flags, Floats
from slimpyomo.kernels.tree.propagation import HIGH, LOW, ROW_TOLERANCE, Rows, propagate
from slimpyomo.models.parts.logistic import free_scale_error
from slimpyomo.solvers.base import Row
from slimpyomo.solvers.matrix import Answer, minimize

_RELATIONS = (InequalityExpression, EqualityExpression, RangedExpression)


class Completion(NamedTuple):
    """A card that the model accepts, with the cheapest values for all other variables."""

    values: Floats
    loss: float
    objective: float


class System:
    """Linear rows, in the forms that propagation, evaluation and small solves need."""

    def __init__(self, cost: Floats, matrix: sparse.csr_array, sides: Floats, integer: Flags) -> None:
        self.matrix, self.sides, self._magnitudes = matrix, sides, abs(matrix)
        self.rows = Rows.build(cost, matrix, sides, integer)

    def holds(self, values: Floats, tolerance: float) -> bool:
        activity = self.matrix @ values
        allowance = tolerance + 1e-14 * (self._magnitudes @ np.abs(values))
        return bool(((activity >= self.sides[LOW] - allowance) & (activity <= self.sides[HIGH] + allowance)).all())

    def minimize(self, cost: Floats, box: Floats, whole: bool, seconds: float = np.inf) -> Answer:
        return minimize(cost, self.matrix, self.sides, box, self.rows.integer & whole, seconds)


class Judge:
    """Holds the snapshot's rows, and the cuts that lazy rules have returned so far.

    `whole` has them all. `plain` leaves out the indicators and the rows that hold any, which relaxes the model.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.lazy_cuts: list[Row] = []
        self.rejected: set[bytes] = set()  # single cards, by lazy rules
        self.least_rejected = np.inf  # objective
        self._known_cuts: set[Any] = set()
        self._verdicts: dict[bytes, Completion | None] = {}
        self._last_loss: tuple[bytes | None, float] = None, np.inf
        self._set_rows(snapshot.matrix, snapshot.sides)

    def loss(self, points: Floats) -> float:
        if (key := _key(points)) != self._last_loss[0]:
            self._last_loss = key, self.snapshot.formulation.loss(self.snapshot.data, self.snapshot.scores(points))
        return self._last_loss[1]

    def has_rejected(self, points: Floats) -> bool:
        return bool(self.rejected) and _key(points) in self.rejected

    def complete(self, points: Floats) -> Completion | None:
        """Return the best completion of whole points and an intercept, or None if the model refuses them."""
        key = _key(points)
        if key not in self._verdicts:
            if len(self._verdicts) * len(self.snapshot.cost) > 2e6:
                self._verdicts.clear()
            self._verdicts[key] = self._decide(points)
        return self._verdicts[key]

    def _decide(self, points: Floats) -> Completion | None:
        snapshot, scores = self.snapshot, self.snapshot.scores(points)
        loss, box = self.loss(points), snapshot.box.copy()
        settled: list[tuple[Any, Any]] = [
            (snapshot.card_columns, points),
            (slice(snapshot.width, None), scores[snapshot.flagged.row] > snapshot.flagged.threshold),
            *[(snapshot.layout.loss, loss)] * snapshot.loss_is_true,
        ]
        for columns, value in settled:
            box[LOW, columns] = np.maximum(box[LOW, columns], value)
            box[HIGH, columns] = np.minimum(box[HIGH, columns], value)
        while (values := self._cheapest_values(box.copy())) is not None:
            cuts_before = len(self.lazy_cuts)
            if not self._lazy_rules_allow(values):
                self.rejected.add(_key(points))
                self.least_rejected = min(self.least_rejected, float(snapshot.cost @ values) + snapshot.offset)
                return None
            if all(cut.shortfall(values) <= ROW_TOLERANCE for cut in self.lazy_cuts[cuts_before:]):
                return Completion(values, loss, float(snapshot.cost @ values + snapshot.offset))
        return None

    def _cheapest_values(self, box: Floats) -> Floats | None:
        """Settle the other variables by propagation where that is enough, and else by a small solve."""
        if not propagate(self.whole.rows, box):
            return None
        cost = self.snapshot.cost
        values = np.where(cost > 0, box[LOW], np.where(cost < 0, box[HIGH], np.clip(0, box[LOW], box[HIGH])))
        if np.isfinite(values).all() and self.whole.holds(values, ROW_TOLERANCE):
            return values
        if (box[LOW] == box[HIGH]).all():
            return None
        solution, bound = self.whole.minimize(cost, box, whole=True)
        if bound == np.inf:
            return None
        if solution is None or not self.whole.holds(solution, 100 * ROW_TOLERANCE):
            raise VerificationError("A block's own variables could not be settled. Bound them, and scale its rows.")
        return np.clip(solution, box[LOW], box[HIGH])

    def _lazy_rules_allow(self, values: Floats) -> bool:
        """Show the card to each lazy rule, and keep the cuts that they return. False if one rejects it."""
        if not self.snapshot.lazy:
            return True
        self.snapshot.load(values)
        card = self.snapshot.card_for_rules(values[self.snapshot.card_columns])
        for _, lazy in self.snapshot.lazy:
            answer = lazy.check(card)
            several = isinstance(answer, Iterable) and not isinstance(answer, (str, *_RELATIONS))
            for part in answer if several else [answer]:
                if isinstance(part, _RELATIONS):
                    self._keep_cut(part, lazy.name)
                elif not isinstance(part, bool | np.bool_ | None):
                    raise InputError(f"{lazy.name} returned {part!r}. Return True, False or linear inequalities.")
                elif part is not None and not part:
                    return False
        return True

    def _keep_cut(self, relation: Any, owner: str) -> None:
        where, snapshot = f"A cut from {owner}", self.snapshot
        row = pyo.Constraint(expr=relation)
        row.construct()
        form = linear_form(row.body, where)
        low, high = sides_of(row, form.constant)
        refuse_floor_on_loss(form, low, high, snapshot.source.original.loss, where)
        for variable in form.linear_vars:
            if variable is snapshot.source.original.intercept and snapshot.formulation.is_scale_free:
                raise free_scale_error(f"{where}, which holds the intercept,")
            if variable not in snapshot.column_of:
                raise InputError(
                    f"{where} holds {variable.name}, which is in no active block of the model being solved."
                )
        columns = np.array([snapshot.column_of[variable] for variable in form.linear_vars], np.int64)
        coefficients = np.array(form.linear_coefs, np.float64)
        for cut in (Row(columns, coefficients, low), Row(columns, -coefficients, -high)):
            key = (cut.columns.tobytes(), cut.coefficients.tobytes(), cut.lower)
            if cut.lower > -np.inf and key not in self._known_cuts:
                self._known_cuts.add(key)
                self.lazy_cuts.append(cut)
                self._set_rows(*with_cuts(self.whole.matrix, self.whole.sides, [cut]))

    def _set_rows(self, matrix: sparse.csr_array, sides: Floats) -> None:
        cost, integer, width = self.snapshot.cost, self.snapshot.integer, self.snapshot.width
        self.whole = self.plain = System(cost, matrix, sides, integer)
        if width < len(cost):
            kept = np.flatnonzero(np.diff(matrix[:, width:].indptr) == 0)
            self.plain = System(cost[:width], matrix[kept][:, :width], sides[:, kept], integer[:width])


def _key(points: Floats) -> bytes:
    used = np.flatnonzero(points)
    return used.tobytes() + points[used].tobytes()


def with_cuts(matrix: sparse.csr_array, sides: Floats, cuts: Iterable[Row]) -> tuple[sparse.csr_array, Floats]:
    added, added_sides = stack_rows([(*cut, np.inf) for cut in cuts], matrix.shape[1])
    return sparse.vstack([matrix, added], format="csr"), np.hstack([sides, added_sides])

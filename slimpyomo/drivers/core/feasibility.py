"""The feasibility check: it alone decides whether the model accepts a candidate, and at what cost."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from slimpyomo.drivers.core.standard_form import StandardForm, floor_error, holds_loss_up
from slimpyomo.errors import InputError, VerificationError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import CONSTRAINT_TOLERANCE, HIGH, LOW
from slimpyomo.models.parts.expressions import differences_in, is_relation, is_statement, linear_form
from slimpyomo.models.parts.logistic import FittedIntercept
from slimpyomo.models.parts.variables import foreign_variable_error
from slimpyomo.solvers.base import Row
from slimpyomo.solvers.program import Program


class Completion(NamedTuple):
    """A candidate that the model accepts, with the cheapest values for all other variables."""

    candidate: Any
    values: Floats
    loss: float
    objective: float


class FeasibilityCheck:
    """Fixes a candidate's variables, and finds the cheapest feasible values for all others.

    `program` holds the model's constraints, and the cuts that lazy rules have returned so far.
    """

    def __init__(self, standard_form: StandardForm) -> None:
        self.standard_form = standard_form
        self.program: Program = standard_form
        self.lazy_cuts: list[Row] = []
        self.rejected: set[Any] = set()  # single candidates, by lazy rules
        self.least_rejected = np.inf  # objective
        self.objected_to: list[Any] = []  # the candidates that lazy rules have rejected or cut off
        self._known_cuts: set[Any] = set()
        self._verdicts: dict[Any, Completion | None] = {}

    @property
    def objections(self) -> frozenset[Any]:
        """All that lazy rules have ruled out so far."""
        return frozenset(self.rejected | self._known_cuts)

    def has_rejected(self, candidate: Any) -> bool:
        return bool(self.rejected) and self.standard_form.key(candidate) in self.rejected

    def complete(self, candidate: Any) -> Completion | None:
        """Return the best completion of a candidate, or None if the model refuses it."""
        key = self.standard_form.key(candidate)
        if key not in self._verdicts:
            if len(self._verdicts) * len(self.standard_form.cost) > 2e6:
                self._verdicts.clear()
            candidate, objections = copy.copy(candidate), len(self.rejected) + len(self.lazy_cuts)
            self._verdicts[key] = self._decide(candidate)
            if len(self.rejected) + len(self.lazy_cuts) > objections:
                self.objected_to.append(candidate)
        return self._verdicts[key]

    def _decide(self, candidate: Any) -> Completion | None:
        standard_form, box = self.standard_form, self.standard_form.box.copy()
        loss, settled = standard_form.settle(candidate)
        if loss == np.inf:  # it has overflowed
            return None
        for columns, values in settled:
            box[:, columns] = values
        is_outside = (box[LOW] < standard_form.box[LOW] - CONSTRAINT_TOLERANCE) | (
            box[HIGH] > standard_form.box[HIGH] + CONSTRAINT_TOLERANCE
        )
        if is_outside.any() or (standard_form.integer & (box[LOW] != np.round(box[LOW]))).any():
            return None
        while (values := self._cheapest_values(box)) is not None:
            cuts_before, objective = len(self.lazy_cuts), float(standard_form.cost @ values + standard_form.offset)
            if standard_form.lazy and not self._lazy_rules_allow(candidate, values):
                self.rejected.add(standard_form.key(candidate))
                self.least_rejected = min(self.least_rejected, objective)
                return None
            if all(cut.shortfall(values) <= CONSTRAINT_TOLERANCE for cut in self.lazy_cuts[cuts_before:]):
                if (
                    standard_form.cut_names
                    and (
                        broken := standard_form.loss_cuts.violated_constraints(values, 10 * CONSTRAINT_TOLERANCE)
                    ).any()
                ):
                    raise floor_error(standard_form.cut_names[int(broken.argmax())])
                return Completion(candidate, values, loss, objective)
        return None

    def _cheapest_values(self, settled: Floats) -> Floats | None:
        """Settle the other variables by propagation where that is enough, and else by a small solve."""
        program = self.program
        if (box := program.tightened(settled)) is None:
            return None
        values = program.cheapest_corner(box)
        if np.isfinite(values).all() and not program.violated_constraints(values).any():
            return values
        if (box[LOW] == box[HIGH]).all():
            return None
        solution, bound = program.minimize(program.cost, box, integer=True)
        if bound == np.inf:
            return None
        if solution is None or program.violated_constraints(solution, 100 * CONSTRAINT_TOLERANCE).any():
            raise VerificationError(
                "A block's own variables could not be settled. Bound them, and scale its constraints."
            )
        return np.clip(solution, box[LOW], box[HIGH])

    def _lazy_rules_allow(self, candidate: Any, values: Floats) -> bool:
        """Show the card to each lazy rule, and keep the cuts that they return. False if one rejects it."""
        self.standard_form.load(values)
        with self.standard_form.shown(candidate) as card:
            for lazy in self.standard_form.lazy_rules:
                answer = lazy.check(card)
                several = (
                    isinstance(answer, Iterable) and not isinstance(answer, str | Mapping) and not is_statement(answer)
                )
                for part in answer if several else [answer]:
                    if is_relation(part):
                        self._keep_cuts(part, f"A cut from {lazy.name}")
                    elif not isinstance(part, bool | np.bool_ | None):
                        raise InputError(f"{lazy.name} returned {part!r}. Return True, False or linear inequalities.")
                    elif part is not None and not part:
                        return False
        return True

    def _keep_cuts(self, relation: Any, where: str) -> None:
        standard_form = self.standard_form
        for difference, test in differences_in(relation):
            if test not in ("<= 0", "== 0"):
                raise InputError(f"{where} is strict, or a !=. Use <=, >= or ==.")
            form = linear_form(difference, where)
            terms = form.linear_vars, form.linear_coefs, -form.constant if test == "== 0" else -np.inf, -form.constant
            holds_loss_up(standard_form.linearized, terms, where, may_be_cut=False)
            for variable in form.linear_vars:
                if isinstance(variable, FittedIntercept):
                    raise standard_form.linearized.formulation.needs_fixed_scale(f"{where}, which holds the intercept,")
                if variable not in standard_form.column_of:
                    raise foreign_variable_error(where, variable)
            columns = np.array([standard_form.column_of[variable] for variable in form.linear_vars], np.int64)
            for sign in (-1.0, 1.0) if test == "== 0" else (-1.0,):
                cut = Row(columns, sign * np.array(form.linear_coefs, np.float64), -sign * form.constant)
                if cut.key not in self._known_cuts:
                    self._known_cuts.add(cut.key)
                    self.lazy_cuts.append(cut)
                    self.program = self.program.with_cuts([cut])

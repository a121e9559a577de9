"""A model in standard form: its objective and every active constraint, as arrays."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import joblib
import numpy as np
import pyomo.environ as pyo
from scipy import sparse

from slimpyomo.cards.card import Card
from slimpyomo.cards.points_card import PointsCard
from slimpyomo.errors import InputError, list_some
from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.process import paused_collector
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.linear.linearize import Linearized
from slimpyomo.models.parts.driver_only import Guard
from slimpyomo.models.parts.expressions import linear_form
from slimpyomo.models.parts.formulation import ALL_BLOCKS, losses_of
from slimpyomo.models.parts.lazy import LazyConstraint
from slimpyomo.models.parts.variables import bounds_of, foreign_variable_error, is_in
from slimpyomo.solvers.program import Program, least_activity, stack_constraints


class LazyRule(NamedTuple):
    name: str
    check: Callable[[Any], Any]


@dataclass(eq=False)
class StandardForm(Program):
    """A Pyomo model as a matrix program, with the map back to its variables.

    A search proposes candidates, such as a score's points. A subclass says what a candidate is, and `settle` says which
    variables it fixes.
    """

    linearized: Linearized
    variables: Sequence[Any]
    column_of: pyo.ComponentMap  # also by the user's own variables
    objective: Any  # the Pyomo expression behind `cost`
    owners: Sequence[str | None]  # by constraint: the block that it came from, or None for the formulation's own
    lazy: Sequence[LazyConstraint]
    loss_cuts: Program  # lower bounds on the loss. The true loss meets any valid one, so they are only checked.
    cut_names: Sequence[str]
    dropped: Collection[str]  # blocks

    @classmethod
    def read(
        cls,
        linearized: Linearized,
        first: Iterable[Any],
        *,
        last: Iterable[Any] = (),
        implied: Iterable[Any] = (),
        **own: Any,
    ) -> Self:
        """Read a model, with the variables `first` and `last` at the ends of the columns.

        The `implied` constraints and variables are left out if they are still as the factory built them. That is safe
        because `settle` computes what they would enforce from the candidate itself.
        """
        model, formulation = linearized.model, linearized.formulation
        left_out = {id(part) for part in implied if part in formulation.built_bounds or formulation.is_as_built(part)}
        constraints, loss_cuts = dict[Any, Any](), dict[Any, Any]()
        with paused_collector:
            for constraint in model.component_data_objects(pyo.Constraint, active=True):
                if id(constraint) not in left_out and not isinstance(constraint, Guard):
                    terms = linear_terms(constraint, constraint)
                    is_cut = constraint not in formulation.core and holds_loss_up(
                        linearized, terms, constraint, may_be_cut=True
                    )
                    (loss_cuts if is_cut else constraints)[constraint] = terms
        objective = linearized.objective()[1]
        form = linear_form(objective, "The objective")
        declared = (v for v in model.component_data_objects(pyo.Var, active=True) if id(v) not in left_out)
        costs = {block.cost.name: linear_form(block.cost.expr, block.cost) for block in linearized.priced_blocks()}
        in_objective = [*form.linear_vars, *(variable for cost in costs.values() for variable in cost.linear_vars)]
        held_by = {"The objective": in_objective} | {
            constraint: terms[0] for constraint, terms in (constraints | loss_cuts).items()
        }
        column_of = _number_columns(linearized, [*first, *declared], held_by, list(last))
        variables = list(column_of)
        for variable in (
            linearized.original.component_data_objects(pyo.Var, descend_into=ALL_BLOCKS)
            if model is not linearized.original
            else ()
        ):
            if linearized.copy_of(variable) in column_of:
                column_of[variable] = column_of[linearized.copy_of(variable)]

        def stacked(kept: dict[Any, Any]) -> tuple[sparse.csr_array, Floats]:
            return stack_constraints(
                [([column_of[v] for v in terms[0]], *terms[1:]) for terms in kept.values()], len(variables)
            )

        cost, integer = np.zeros(len(variables)), np.array([v.is_integer() for v in variables], np.bool_)
        cost[[column_of[variable] for variable in form.linear_vars]] = form.linear_coefs
        arrays = (
            cost,
            float(form.constant),
            *stacked(constraints),
            _box(linearized, variables, column_of, integer),
            integer,
        )
        program = Program(*arrays)
        for loss in losses_of(model):
            refuse_rewarded_loss(loss, cost[column_of[loss]], may_have_floor=False)
        for name, terms in costs.items():
            _refuse_negative_cost(name, program, [column_of[variable] for variable in terms.linear_vars], terms)
        owners = [
            None if formulation.is_as_built(constraint) else linearized.owner(constraint) for constraint in constraints
        ]
        cuts, names = program.with_constraints(*stacked(loss_cuts)), [constraint.name for constraint in loss_cuts]
        fields: list[Any] = [*arrays, linearized, variables, column_of, objective, owners, linearized.lazy]
        return cls(*fields, **{"loss_cuts": cuts, "cut_names": names, "dropped": (), **own})

    def in_full(self, then: Iterable[Any] = ()) -> "StandardForm":
        """Return the form with the implied constraints too, as a solver needs it.

        Its columns begin with those of this form, and go on with `then`.
        """
        return StandardForm.read(self.linearized, [*self.variables, *then]).without(self.dropped)

    @property
    def blocks(self) -> list[str]:
        """The names of the active blocks that constrain the model."""
        return list(dict.fromkeys([*filter(None, self.owners), *map(self.linearized.owner, self.lazy)]))

    @cached_property
    def lazy_rules(self) -> list[LazyRule]:
        return [LazyRule(lazy.name, lazy.check) for lazy in self.lazy]

    @property
    def block_constraints(self) -> Ints:
        return np.flatnonzero([owner is not None for owner in self.owners])

    def without(self, blocks: Collection[str]) -> Self:
        kept = np.flatnonzero([owner not in blocks for owner in self.owners])
        owners = [self.owners[constraint] for constraint in kept.tolist()]
        lazy = [rule for rule in self.lazy if self.linearized.owner(rule) not in blocks]
        return replace(
            self, matrix=self.matrix[kept], sides=self.sides[:, kept], owners=owners, lazy=lazy, dropped=blocks
        )

    @cached_property
    def fingerprint(self) -> str:
        """A digest that differs between any two models, unless they differ only inside their lazy rules."""
        matrix = self.matrix.sorted_indices()  # some operations sort them in place
        constraints = matrix.indptr, matrix.indices, matrix.data, self.sides, len(self.lazy)
        settings = [term for term in vars(self.linearized.formulation).values() if isinstance(term, int | float | str)]
        return str(
            joblib.hash(
                (self.cost, self.offset, constraints, self.box, self.integer, settings, self.implied_by()), "sha1"
            )
        )

    def implied_by(self) -> Any:
        """Return the data from which `settle` works."""
        raise NotImplementedError

    def card(self, candidate: Any) -> Any:
        """Return a candidate as a user sees it."""
        raise NotImplementedError

    def candidate_of(self, card: Any) -> Any:
        """Return the candidate that a user's card stands for, or None if the model has none like it."""
        raise NotImplementedError

    def key(self, candidate: Any) -> Any:
        """Return a hashable value that identifies a candidate."""
        return candidate

    def settle(self, candidate: Any) -> tuple[float, list[tuple[Any, Any]]]:
        """Return a candidate's loss, and the values that it gives to some columns."""
        raise NotImplementedError

    def shown(self, candidate: Any) -> AbstractContextManager[Any]:
        """Return the context in which lazy rules check a candidate, which yields its card."""
        raise NotImplementedError

    def load(self, values: Floats) -> None:
        """Put values into the variables of the user's model, and of its linear copy."""
        numbers = values.tolist()
        for variable, column, convert in self._targets:
            if variable.value != numbers[column]:
                variable.set_value(convert(numbers[column]), skip_validation=True)

    @cached_property
    def _targets(self) -> list[tuple[Any, int, Callable[[float], Any]]]:
        targets: list[Any] = [
            (v, column, round if self.integer[column] else float) for v, column in self.column_of.items()
        ]
        targets += [
            (v, self.column_of[binary], bool) for v, binary in self.linearized.booleans() if binary in self.column_of
        ]
        return [target for target in targets if not target[0].fixed]


def places_of(card: Card, kind: type, features: Sequence[str]) -> dict[str, int]:
    """Return where the features of a start card stand among the model's."""
    if not isinstance(card, kind):
        wanted = "Scorecard" if issubclass(kind, PointsCard) else kind.__name__
        raise InputError(f"start is a {type(card).__name__}, but this model needs a {wanted}. Leave it out.")
    places = {name: j for j, name in enumerate(features)}
    if unknown := [name for name in card.features if name not in places]:
        raise InputError(f"The start card has {list_some(unknown)}, which the model lacks. Use the same lines.")
    return places


def linear_terms(constraint: Any, where: Any) -> tuple[Sequence[Any], Sequence[float], float, float]:
    """Return a constraint's variables, their coefficients, and its two sides."""
    try:
        low, body, high = constraint.to_bounded_expression(evaluate_bounds=True)
    except ValueError as error:
        raise InputError(
            f"{where} has a side that is no number ({error}). Give every parameter a finite value."
        ) from error
    form = linear_form(body, where)
    terms = [
        -np.inf if low is None else low - form.constant,
        np.inf if high is None else high - form.constant,
        *form.linear_coefs,
    ]
    # A constraint in tiny units would vanish in the tolerances.
    if 0 < (size := sum(map(abs, form.linear_coefs))) < 1e-3:
        terms = [term / size for term in terms]
    return form.linear_vars, terms[2:], terms[0], terms[1]


def holds_loss_up(linearized: Linearized, terms: Any, where: Any, may_be_cut: bool) -> bool:
    """Say whether a constraint bounds the loss from below, so that an overstated loss could satisfy it.

    That is an error, unless it may be a cut: one inequality in the factory's own variables.
    """
    (variables, coefficients, low, high), losses = terms, set(map(id, losses_of(linearized.model)))
    weights = [c for v, c in zip(variables, coefficients, strict=True) if id(linearized.copy_of(v)) in losses]
    if not any(low > -np.inf if weight > 0 else high < np.inf for weight in weights):
        return False
    built = linearized.formulation.built_bounds
    if not may_be_cut or np.isfinite([low, high]).all() or not all(variable in built for variable in variables):
        raise floor_error(where)
    return True


def floor_error(where: Any) -> InputError:
    return InputError(
        f"{where} bounds the loss from below, and is not a valid cut. A block may bound it from above only."
    )


def refuse_rewarded_loss(loss: Any, cost: float, may_have_floor: bool) -> None:
    if cost < 0:
        raise InputError("The objective rewards a larger loss, which has no bound to prove. Minimize it instead.")
    if loss.fixed or not loss.is_continuous() or not (may_have_floor or (loss.lb or 0) <= 0):
        raise InputError(
            f"{loss.name} is fixed, integer, or bounded from below. The loss may be bounded from above only."
        )


def _refuse_negative_cost(name: str, program: Program, columns: list[int], form: Any) -> None:
    """Raise unless a block's cost is never negative, by its variables' bounds or by the LP relaxation."""
    cost = np.zeros(len(program.cost))
    cost[columns] = form.linear_coefs
    if least_activity(sparse.csr_array(cost[None, :]), program.box)[0] + form.constant >= 0:
        return
    if program.minimize(cost, program.box, integer=False).bound + form.constant < -1e-9:
        raise InputError(f"{name} could be negative. Bound its variables, or add a constant, so that it cannot.")


def _number_columns(
    linearized: Linearized, first: list[Any], held_by: dict[Any, Any], last: list[Any]
) -> pyo.ComponentMap:
    variables, final = {id(variable): variable for variable in first}, {id(variable): variable for variable in last}
    for where, held in held_by.items():
        for variable in held:
            if id(variable) not in variables and not is_in(
                linearized.model, variables.setdefault(id(variable), variable)
            ):
                raise foreign_variable_error(where, variable)
    ordered = [*(variable for key, variable in variables.items() if key not in final), *last]
    return pyo.ComponentMap((variable, column) for column, variable in enumerate(ordered))


def _box(linearized: Linearized, variables: Sequence[Any], column_of: pyo.ComponentMap, integer: Flags) -> Floats:
    box = np.array(list(map(_range_of, variables)), np.float64).reshape(-1, 2).T.copy()
    for boolean, binary in linearized.booleans():
        if boolean.fixed and binary in column_of:
            column = column_of[binary]
            box[:, column] = max(box[LOW, column], bool(boolean.value)), min(box[HIGH, column], bool(boolean.value))
    box[:, integer] = np.ceil(box[LOW, integer] - 1e-9), np.floor(box[HIGH, integer] + 1e-9)
    return box


def _range_of(variable: Any) -> tuple[float, float]:
    low, high = bounds_of(variable)
    low, high = -np.inf if low is None else low, np.inf if high is None else high
    if not variable.is_integer() and not variable.is_continuous():
        raise InputError(f"{variable.name} has a domain that is neither integers nor reals. Use one of those.")
    if not variable.fixed:
        return low, high
    if variable.value is None:
        raise InputError(f"{variable.name} is fixed without a value. Fix it at one, or unfix it.")
    if variable.is_integer() and variable.value != round(variable.value):
        raise InputError(f"{variable.name} is fixed at {variable.value}. Fix it at an integer.")
    return max(low, variable.value), min(high, variable.value)

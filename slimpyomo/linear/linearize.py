"""A model with its logic, disjunctions, absolute values and products of binaries as linear constraints, on a clone."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyomo.environ as pyo
from pyomo.common.modeling import unique_component_name
from pyomo.core.base.expression import ScalarExpression
from pyomo.core.expr import RangedExpression, is_potentially_variable
from pyomo.gdp import Disjunct, Disjunction, GDP_Error

from slimpyomo.errors import InputError
from slimpyomo.linear.audit import audit, parts_in_use
from slimpyomo.linear.logic import LogicWriter
from slimpyomo.linear.products import ProductWriter, has_products
from slimpyomo.linear.reach import refuse_rule_of_another_model
from slimpyomo.models.parts.driver_only import DriverFunction, Guard
from slimpyomo.models.parts.expressions import linear_form
from slimpyomo.models.parts.formulation import ALL_BLOCKS, Formulation
from slimpyomo.models.parts.intercept import cover_block_constraints, tie_to_the_risks
from slimpyomo.models.parts.lazy import is_lazy


def linearized(model: pyo.ConcreteModel) -> pyo.ConcreteModel:
    """Return a plain copy of a model, for any Pyomo solver or file writer.

    Logic, disjunctions, `abs` and products with a binary become linear constraints, a fixed Boolean fixes its binary,
    and the costs of blocks join the objective. Components keep their names. Without this step, other solvers refuse a
    model that has any of those.

    Parameters
    ----------
    model : ConcreteModel
        It is left as it is.

    Returns
    -------
    ConcreteModel
        The copy.

    Raises
    ------
    InputError
        If the model has a `LazyConstraint`, a loss or rules that only `solve` can state, or anything that
        `solve` would refuse to read.

    Examples
    --------
    >>> import pyomo.environ as pyo
    >>> import slimpyomo as sp
    >>> from slimpyomo.models import slim_binary_ip
    >>> model = slim_binary_ip(sp.Dataset([[0, 0], [1, 1], [1, 1], [1, 0]], [0, 1, 1, 1]))
    >>> model.logic = pyo.LogicalConstraint(expr=~model.used["x0"])
    >>> plain = sp.linearized(model)
    >>> results = pyo.SolverFactory("highs").solve(plain)
    >>> round(plain.points["x0"].value), round(plain.loss.value, 2)
    (0, 0.25)
    """
    linear = Linearized(model, always_copy=True)
    if linear.lazy:
        raise InputError(
            f"{linear.lazy[0].name} is a LazyConstraint, which no constraint states. Deactivate it, or use solve."
        )
    linear.refuse_what_only_solve_states()
    copy, (objective, total) = linear.model, linear.objective()
    objective.set_value(total if objective.is_minimizing() else -total)
    for boolean, binary in linear.booleans():
        if boolean.fixed:
            binary.bounds = max(binary.lb, int(boolean.value)), min(binary.ub, int(boolean.value))
            if binary.fixed and binary.value != int(boolean.value):
                raise InputError(f"{boolean.name} and {binary.name} are fixed at different values. Unfix one.")
    for component in copy.component_objects((pyo.LogicalConstraint, Disjunction), descend_into=ALL_BLOCKS):
        component.deactivate()  # a writer refuses even an empty one
    if isinstance(getattr(copy, "formulation", None), Formulation):
        for part in [*copy.component_objects((pyo.Constraint, pyo.ExternalFunction), descend_into=False)]:
            if isinstance(part, Guard | DriverFunction) or (part.local_name in linear.by_cuts):
                copy.del_component(part)
        del copy.formulation
    return copy


class Linearized:
    """`model` has no logic, and `original` is the user's, as it was. They are one if there was none."""

    def __init__(self, original: pyo.ConcreteModel, always_copy: bool = False) -> None:
        if not isinstance(original, pyo.Block) or not original.is_constructed() or original.parent_block() is not None:
            raise InputError(f"model must be a whole Pyomo ConcreteModel, not {type(original).__name__}.")
        self.original = self.model = original
        self._copies: dict[Any, Any] = {}
        self._owners: dict[str, str] = {}
        audit(original, self.formulation)
        if self.formulation.is_scale_free and (tie := tie_to_the_risks(original)):
            raise self.formulation.needs_fixed_scale(tie)
        if self.formulation.default_intercept:
            cover_block_constraints(original)
        self.lazy = list(filter(is_lazy, original.block_data_objects(active=True)))
        for lazy in self.lazy:
            refuse_rule_of_another_model(original, lazy)
        logic = list(
            filter(
                _is_logic,
                original.component_data_objects(
                    (pyo.Constraint, pyo.LogicalConstraint), active=True, descend_into=ALL_BLOCKS
                ),
            )
        )
        kinds = (pyo.Constraint, pyo.LogicalConstraint, pyo.Objective, pyo.Expression)
        parts = original.component_data_objects(kinds, active=True, descend_into=ALL_BLOCKS)
        curved = [part for part in parts if self._is_to_rewrite(part)]
        if (
            always_copy
            or curved
            or logic
            or any(True for _ in original.component_data_objects((Disjunct, Disjunction), active=True))
        ):
            self.model = original.clone(memo=self._copies)
            for part in curved:
                self._write_products(self.copy_of(part))
            for statement in logic:
                self._write_logic(self.copy_of(statement))
            self._write_disjunctions()

    @property
    def formulation(self) -> Any:
        """The record of `model`, which is empty if it was written by hand."""
        formulation = getattr(self.model, "formulation", None)
        return formulation if isinstance(formulation, Formulation) else Formulation()

    @property
    def by_cuts(self) -> tuple[str, ...]:
        """The names of the factory's constraints that hold a function with no algebraic form."""
        return () if getattr(self.formulation, "is_exact", True) else self.formulation.loss_constraints

    def refuse_what_only_solve_states(self) -> None:
        if self.formulation.unstated:
            raise InputError(f"Only slimpyomo.solve can find this model's optimum. {self.formulation.unstated}.")
        if active := [name for name in self.by_cuts if getattr(self.model.component(name), "active", False)]:
            raise InputError(
                f"Only slimpyomo.solve can meet {' and '.join(active)}. Build the model with loss='exact'; "
                "or to tie the loss to the points yourself, deactivate that."
            )

    def copy_of(self, component: Any) -> Any:
        """Return what stands in `model` for one of the user's components."""
        return self._copies.get(id(component), component)

    def owner(self, component: Any) -> str:
        """Name the component of the user's model itself that holds this one, or gave rise to it."""
        while component.parent_block().parent_block() is not None:
            component = component.parent_block()
        name = component.parent_component().local_name
        return self._owners.get(name, name)

    def booleans(self) -> Iterator[tuple[Any, Any]]:
        """Yield each of the user's Boolean variables that has a binary here, with that binary."""
        for boolean in self.original.component_data_objects(pyo.BooleanVar, descend_into=ALL_BLOCKS):
            if boolean.fixed and boolean.value is None:
                raise InputError(f"{boolean.name} is fixed without a value. Fix it at one, or unfix it.")
            if (binary := self.copy_of(boolean).get_associated_binary()) is not None:
                yield boolean, binary

    def objective(self) -> tuple[Any, Any]:
        """Return the active objective, and what to minimize: that, plus the cost of every active block."""
        objectives = list(self.model.component_data_objects(pyo.Objective, active=True))
        if len(objectives) != 1:
            raise InputError(f"The model has {len(objectives)} active objectives. Leave exactly one active.")
        total = objectives[0].expr if objectives[0].is_minimizing() else -objectives[0].expr
        for block in self.priced_blocks():
            if not isinstance(block.cost, ScalarExpression):
                raise InputError(f"{block.name}.cost must be a scalar pyo.Expression. Wrap it in one, or rename it.")
            linear_form(block.cost.expr, block.cost)  # so that a fault is named as the user knows it
            total = total + block.cost
        return objectives[0], total

    def priced_blocks(self) -> list[Any]:
        """Return the blocks whose `cost` joins the objective. A hand-written model has to count its costs itself."""
        blocks = self.model.block_data_objects(active=True)
        priced = [block for block in blocks if getattr(block, "cost", None) is not None and block is not self.model]
        if self.formulation.kind or not priced:
            return priced
        in_use = parts_in_use(self.model, self.formulation)
        for block in priced:
            if isinstance(block.cost, ScalarExpression) and id(block.cost) not in in_use:
                raise InputError(
                    f"{block.cost.name} is in no constraint and not in the objective. Add it to one, or rename it."
                )
        return []

    def _is_to_rewrite(self, part: Any) -> bool:
        """Of the expressions, only a block's cost counts without being in a constraint."""
        if part.ctype is pyo.Expression and part.local_name != "cost":
            return False
        return part.expr is not self.formulation.core.get(part) and has_products(part.expr)

    def _write_products(self, part: Any) -> None:
        """The new variables' constraints always hold, so they stay outside any disjunct."""
        with self._crediting(self.owner(part)):
            part.set_value(ProductWriter(_added(self.model, pyo.Block()), part.name).linear(part.expr))

    def _write_logic(self, statement: Any) -> None:
        with self._crediting(self.owner(statement)):
            LogicWriter(_added(statement.parent_block(), pyo.Block()), statement.name).require(statement.expr)
        statement.deactivate()

    def _write_disjunctions(self) -> None:
        def active(kind: Any, within: Any = ALL_BLOCKS) -> list[Any]:
            return list(self.model.component_data_objects(kind, active=True, descend_into=within))

        for constraint in (
            constraint
            for disjunct in active(Disjunct)
            for constraint in disjunct.component_data_objects(pyo.Constraint, active=True)
        ):
            linear_form(constraint.body, constraint)  # so that a fault is named as the user knows it
        # The constraints of a disjunct still follow from its indicator when its disjunction is switched off.
        listed = {id(disjunct) for disjunction in active(Disjunction) for disjunct in disjunction.disjuncts}
        for disjunct in active(Disjunct):
            if id(disjunct) not in listed:
                with self._crediting(self.owner(disjunct)):
                    parent = disjunct.parent_block()
                    _added(parent, Disjunction(expr=[disjunct, _added(parent, Disjunct())]))
        for disjunction in active(Disjunction, pyo.Block):
            with self._crediting(owner := self.owner(disjunction)):
                try:
                    pyo.TransformationFactory("gdp.bigm").apply_to(self.model, targets=[disjunction])
                except (GDP_Error, ValueError, TypeError) as error:
                    raise InputError(
                        f"Cannot turn {owner} into linear constraints: {error} Bound its variables, or simplify it."
                    ) from error
        if left := active(Disjunction) + active(Disjunct):
            raise InputError(
                f"Cannot turn {left[0].name} into linear constraints. Keep it on one block with its disjunction."
            )

    @contextmanager
    def _crediting(self, owner: str) -> Iterator[None]:
        before = set(self.model.component_map())
        yield
        self._owners |= dict.fromkeys(set(self.model.component_map()) - before, owner)


def _is_logic(statement: Any) -> bool:
    """A range with a variable end counts too: Pyomo builds it, but cannot write it."""
    if statement.ctype is pyo.LogicalConstraint:
        return True
    return type(statement.expr) is RangedExpression and any(map(is_potentially_variable, statement.expr.args[::2]))


def _added(parent: Any, component: Any) -> Any:
    parent.add_component(unique_component_name(parent, "linearized"), component)
    return component

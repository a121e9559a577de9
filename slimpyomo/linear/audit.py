"""Refusing whatever in a model could pass for a constraint, but would not be read as one."""

from functools import cache, partial
from typing import Any

import pyomo.environ as pyo
from pyomo.core.base.matrix_constraint import MatrixConstraint
from pyomo.gdp import Disjunct, Disjunction

from slimpyomo.errors import InputError
from slimpyomo.linear.strays import (
    RESTRICTIONS,
    refuse_dropped_returns,
    refuse_loose_statements,
    refuse_returning_actions,
)
from slimpyomo.models.parts.expressions import nodes_of
from slimpyomo.models.parts.formulation import ALL_BLOCKS, Formulation
from slimpyomo.models.parts.lazy import is_lazy
from slimpyomo.models.parts.variables import bounds_of, foreign_variable_error, is_in

_READ = (*RESTRICTIONS, pyo.Objective, pyo.Var, pyo.BooleanVar)
# These restrict nothing by themselves.
_PASSIVE = (
    pyo.Param,
    pyo.Set,
    pyo.SetOf,
    pyo.RangeSet,
    pyo.Expression,
    pyo.Suffix,
    pyo.ExternalFunction,
    pyo.BuildAction,
    pyo.BuildCheck,
)
_STATEMENTS = (pyo.Constraint, pyo.LogicalConstraint, pyo.Objective)


def audit(model: pyo.ConcreteModel, formulation: Formulation) -> None:
    """Raise an InputError unless every active component is one that the reader honours."""
    for component in model.component_objects(active=True, descend_into=ALL_BLOCKS):
        kind = MatrixConstraint if isinstance(component, MatrixConstraint) else component.ctype
        if kind not in (*_READ, *_PASSIVE):
            remedy = " For a Piecewise, choose pw_repn='INC'." if kind is pyo.SOSConstraint else ""
            raise InputError(
                f"{component.name} is a {kind.__name__}, which slimpyomo cannot read. "
                f"Write it with linear constraints, Pyomo logic or a Disjunction.{remedy}"
            )
    blocks = list(model.block_data_objects(active=True, descend_into=ALL_BLOCKS))
    _refuse_inner_factories(model, blocks)
    refuse_loose_statements(model, blocks, cache(partial(parts_in_use, model, formulation)))
    refuse_dropped_returns(model, blocks)
    refuse_returning_actions(model)
    _refuse_unsound_disjuncts(model)
    _refuse_widening(model, formulation)


def parts_in_use(model: pyo.ConcreteModel, formulation: Formulation) -> set[int]:
    """Return the id of every part of the user's own statements."""
    statements = model.component_data_objects(_STATEMENTS, descend_into=ALL_BLOCKS)
    return {id(node) for part in statements if not formulation.is_as_built(part) for node in nodes_of(part.expr)}


def _refuse_inner_factories(model: pyo.ConcreteModel, blocks: list[Any]) -> None:
    """A driver gives meaning to the loss, the rules and the predictions of the outermost model alone."""
    for block in blocks:
        if block is not model and isinstance(vars(block).get("formulation"), Formulation):
            raise InputError(
                f"{block.name} is a factory's model inside another, where nothing would tie its loss to its card. "
                "To limit the loss in each part of the rows, fit one model on all of them, with the block GroupLoss. "
                "If the inner model is linear, put in slimpyomo.linearized(inner) instead."
            )


def _refuse_unsound_disjuncts(model: pyo.ConcreteModel) -> None:
    disjunctions = list(model.component_data_objects(Disjunction, descend_into=ALL_BLOCKS))
    for disjunction in disjunctions:
        for disjunct in disjunction.disjuncts if disjunction.active else ():
            if not is_in(model, disjunct):
                raise foreign_variable_error(disjunction, disjunct)
    listed = {id(disjunct) for disjunction in disjunctions for disjunct in disjunction.disjuncts}
    for disjunct in model.component_data_objects(Disjunct, active=True, descend_into=ALL_BLOCKS):
        if id(disjunct) not in listed:
            raise InputError(f"{disjunct.name} is in no Disjunction. Put it in one, if need be with an empty Disjunct.")
        for block in [disjunct, *disjunct.component_data_objects(pyo.Block, active=True)]:
            if (
                is_lazy(block)
                or isinstance(block.component("cost"), pyo.Expression)
                or block.component_map(pyo.Objective, active=True)
            ):
                raise InputError(
                    f"{disjunct.name} holds a cost, an objective or a LazyConstraint. Move it out of the disjunct, "
                    "and tie it to the disjunct's binary_indicator_var."
                )


def _refuse_widening(model: pyo.ConcreteModel, formulation: Formulation) -> None:
    for variable, (built_low, built_high) in formulation.built_bounds.items():
        if not is_in(model, variable):
            raise InputError(
                "One of the factory's variables was removed or replaced. Rebuild the model, and add blocks."
            )
        if built_high is None:  # a loss, or a free intercept
            continue
        low, high = (variable.value,) * 2 if variable.fixed and variable.value is not None else bounds_of(variable)
        is_integer = variable in formulation.built_whole
        if (
            low is None
            or high is None
            or low < built_low
            or high > built_high
            or (is_integer and not variable.is_integer())
        ):
            values = "integers" if is_integer else "numbers"
            raise InputError(
                f"{variable.name} was built for {values} from {built_low} to {built_high}, "
                "and constraints rely on that. Its range can only be tightened: to widen it, rebuild the model."
            )

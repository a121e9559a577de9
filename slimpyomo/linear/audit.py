"""Refusing whatever in a model could pass for a constraint, but would not be read as one."""

import dis
import inspect
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise
from typing import Any

import pyomo.environ as pyo
from pyomo.common.log import LoggingIntercept
from pyomo.core.base.component import Component
from pyomo.gdp import Disjunct, Disjunction

from slimpyomo.errors import InputError
from slimpyomo.models.parts.blocks import unattached_in
from slimpyomo.models.parts.expressions import is_statement, nodes_of
from slimpyomo.models.parts.formulation import ALL_BLOCKS, Formulation
from slimpyomo.models.parts.lazy import is_lazy
from slimpyomo.models.parts.variables import is_in, keeping_variables

_RESTRICTIONS = (*ALL_BLOCKS, Disjunction, pyo.Constraint, pyo.LogicalConstraint)
_READ = (*_RESTRICTIONS, pyo.Objective, pyo.Var, pyo.BooleanVar)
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
        if component.ctype not in (*_READ, *_PASSIVE):
            remedy = " For a Piecewise, choose pw_repn='INC'." * (component.ctype is pyo.SOSConstraint)
            raise InputError(
                f"{component.name} is a {component.ctype.__name__}, which slimpyomo cannot read. "
                f"Write it with linear rows, Pyomo logic or a Disjunction.{remedy}"
            )
    blocks = list(model.block_data_objects(active=True, descend_into=ALL_BLOCKS))
    _refuse_loose_statements(model, blocks, formulation)
    _refuse_dropped_returns(model, blocks)
    _refuse_unsound_disjuncts(model)
    _refuse_widening(model, formulation)


def parts_in_use(model: pyo.ConcreteModel, formulation: Formulation) -> set[int]:
    """Return the id of every part of the user's own statements."""
    statements = model.component_data_objects(_STATEMENTS, descend_into=ALL_BLOCKS)
    return {id(node) for part in statements if not formulation.is_as_built(part) for node in nodes_of(part.expr)}


def _refuse_loose_statements(model: pyo.ConcreteModel, blocks: list[Any], formulation: Formulation) -> None:
    """Pyomo lets `block.limit = m.size <= 3` pass as a plain attribute, and a list of Constraints too."""
    in_use = cache(partial(parts_in_use, model, formulation))

    def is_loose(part: Any) -> bool:
        if isinstance(part, Component):
            return part.ctype in _RESTRICTIONS and part.parent_block() is None and not isinstance(part, pyo.Model)
        if is_statement(part) and part.is_expression_type():
            return id(part) not in in_use()
        return type(part).__module__.startswith("slimpyomo.constraints")

    for block in blocks:
        for name, held in vars(block).items():
            parts = held.values() if isinstance(held, dict) else held if isinstance(held, list | tuple) else [held]
            if not name.startswith("_") and any(map(is_loose, parts)):
                raise InputError(
                    f"{'' if block is model else block.name + '.'}{name} holds a constraint as a plain attribute, "
                    "which restricts nothing. Assign a Constraint, a LogicalConstraint or a Block(rule=...) instead."
                )


def _refuse_dropped_returns(model: pyo.ConcreteModel, blocks: list[Any]) -> None:
    """Block(rule=...) drops what the rule returns. To see what that was, run the rule again on a copy."""
    suspects, copies = [block for block in blocks if _may_return(block.parent_component()._rule)], dict[Any, Any]()
    if suspects:
        model.clone(memo=copies)
    for block in suspects:
        blank, returned = Disjunct() if block.ctype is Disjunct else pyo.Block(), []
        copies[id(block)].parent_block().add_component(f"_blank_{id(block)}", blank)
        # A rule that cannot run twice has worked by its side effects.
        with keeping_variables(model), LoggingIntercept(module="pyomo"), suppress(Exception):
            returned = list(unattached_in(block.parent_component()._rule(blank, block.index())))
        if any(not isinstance(part, pyo.Block) for part in returned):
            raise InputError(
                f"The rule of {block.name} returns a value, which Pyomo drops. Assign a constraint to the block, as "
                "in block.limit = pyo.Constraint(expr=...), or pass the rule to the factory in constraints=[...]."
            )


def _may_return(initializer: Any) -> bool:
    """Say whether a block's rule has a `return` of anything but None or a block that it was given."""
    function = getattr(initializer, "_fcn", None)
    while isinstance(function, partial):
        function = function.func
    if not callable(function):
        return False
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    if code is None:
        return True
    harmless = (None, *code.co_varnames[: 1 + (not inspect.isfunction(function))])
    return any(
        (step.opname == "RETURN_CONST" and step.argval is not None)
        or (
            step.opname == "RETURN_VALUE"
            and (step.is_jump_target or not before.opname.startswith("LOAD_") or before.argval not in harmless)
        )
        for before, step in pairwise(dis.get_instructions(code))
    )


def _refuse_unsound_disjuncts(model: pyo.ConcreteModel) -> None:
    disjunctions = model.component_data_objects(Disjunction, descend_into=ALL_BLOCKS)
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
        low, high = (variable.value,) * 2 if variable.fixed and variable.value is not None else variable.bounds
        is_whole = variable in formulation.built_whole
        if (
            low is None
            or high is None
            or low < built_low
            or high > built_high
            or (is_whole and not variable.is_integer())
        ):
            raise InputError(
                f"{variable.name} was built for {'whole ' * is_whole}numbers from {built_low} to {built_high}, "
                "and rows rely on that. Its range can only be tightened: to widen it, rebuild the model."
            )

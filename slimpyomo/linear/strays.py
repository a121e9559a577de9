"""Finding constraints that Pyomo has let fall: kept as plain data on a block, or returned by a block's rule."""

import copy
import dis
import inspect
import types
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.log import LoggingIntercept
from pyomo.core.base.component import Component
from pyomo.core.kernel.base import ICategorizedObject
from pyomo.core.pyomoobject import PyomoObject
from pyomo.gdp import Disjunct, Disjunction

from slimpyomo.errors import InputError
from slimpyomo.models.parts.blocks import is_range, unattached_in
from slimpyomo.models.parts.expressions import is_statement
from slimpyomo.models.parts.formulation import ALL_BLOCKS
from slimpyomo.models.parts.variables import keeping_variables

RESTRICTIONS = (*ALL_BLOCKS, Disjunction, pyo.Constraint, pyo.LogicalConstraint)
_DEEPEST = 4  # containers within containers


def refuse_loose_statements(model: pyo.ConcreteModel, blocks: list[Any], in_use: Callable[[], set[int]]) -> None:
    """Pyomo lets `block.limit = m.size <= 3` pass as a plain attribute, and a list of Constraints too."""

    def is_loose(held: Any, depth: int = 0) -> bool:
        if isinstance(held, Component):
            return held.ctype in RESTRICTIONS and held.parent_block() is None and not isinstance(held, pyo.Model)
        if isinstance(held, dict | list | tuple | set) or (isinstance(held, np.ndarray) and held.dtype == object):
            parts = held.values() if isinstance(held, dict) else held.flat if isinstance(held, np.ndarray) else held
            return is_range(held) or (depth < _DEEPEST and any(is_loose(part, depth + 1) for part in parts))
        if is_statement(held) and held.is_expression_type():
            return id(held) not in in_use()
        return isinstance(held, ICategorizedObject | types.GeneratorType) or type(held).__module__.startswith(
            "slimpyomo.constraints"
        )

    for block in blocks:
        for name, held in vars(block).items():
            if name not in block._Block_reserved_words and is_loose(held):
                raise InputError(
                    f"{'' if block is model else block.name + '.'}{name} holds a constraint as a plain attribute, "
                    "which restricts nothing. Assign a Constraint, a LogicalConstraint or a Block(rule=...) instead."
                )


def refuse_dropped_returns(model: pyo.ConcreteModel, blocks: list[Any]) -> None:
    """Block(rule=...) drops what the rule returns. To see what that was, run the rule again on a copy."""
    suspects, copies = [block for block in blocks if _may_return(block.parent_component()._rule)], dict[Any, Any]()
    if suspects:
        model.clone(memo=copies)
    for block in suspects:
        blank, again = Disjunct() if block.ctype is Disjunct else pyo.Block(), copy.copy(block.parent_component()._rule)
        copies[id(block)].parent_block().add_component(f"_blank_{id(block)}", blank)
        again._fcn = _aimed_at(copies, again._fcn)
        try:
            with keeping_variables(model), LoggingIntercept(module="pyomo"):
                returned = again(blank, block.index())
                is_dropped = not isinstance(returned, pyo.Block) and bool(list(unattached_in(returned)))
        except Exception:  # it cannot run twice, so go by whether it has stated anything
            is_dropped = not block.component_map(RESTRICTIONS)
        if is_dropped:
            raise InputError(
                f"The rule of {block.name} returns a value, which Pyomo drops. Assign a constraint to the block, as "
                "in block.limit = pyo.Constraint(expr=...), or pass the rule to the factory in constraints=[...]."
            )


def refuse_returning_actions(model: pyo.ConcreteModel) -> None:
    """A BuildAction drops what its rule returns, as a block does."""
    for action in model.component_objects(pyo.BuildAction, descend_into=ALL_BLOCKS):
        if not _may_return(action._rule):
            continue
        model.clone(memo=(copies := dict[Any, Any]()))
        again, block, is_dropped = _aimed_at(copies, action._rule), copies[id(action.parent_block())], False
        with suppress(Exception), keeping_variables(model), LoggingIntercept(module="pyomo"):  # it may not run twice
            if action.is_indexed():
                indices = [at if isinstance(at, tuple) else (at,) for at in action.index_set()]
            else:
                indices = [()]
            is_dropped = any(is_statement(again(block, *index)) for index in indices)
        if is_dropped:
            raise InputError(f"The rule of {action.name} returns a constraint, which Pyomo drops. Use a Constraint.")


def _aimed_at(copies: dict[Any, Any], function: Any) -> Any:
    """Return the function with its outer and global names bound to the copy, so that it leaves the model alone."""
    if not inspect.isfunction(function):
        return function

    def copied(thing: Any) -> Any:
        return copies.get(id(thing), thing) if isinstance(thing, PyomoObject) else thing

    cells = tuple(types.CellType(copied(cell.cell_contents)) for cell in function.__closure__ or ())
    names = {name: copied(thing) for name, thing in function.__globals__.items()}
    aimed = types.FunctionType(function.__code__, names, None, tuple(map(copied, function.__defaults__ or ())), cells)
    aimed.__kwdefaults__ = function.__kwdefaults__
    return aimed


def _may_return(rule: Any) -> bool:
    """Say whether a block's rule has a `return` of anything but None or a block that it was given."""
    function = getattr(rule, "_fcn", rule)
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

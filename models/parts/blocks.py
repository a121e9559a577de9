"""Attaching a user's block rules to a finished model."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.base.block import ScalarBlock
from pyomo.core.base.component import ActiveComponent, Component, ComponentData
from pyomo.core.expr.numvalue import NumericValue, is_potentially_variable
from pyomo.core.pyomoobject import PyomoObject

from slimpyomo.errors import InputError
from slimpyomo.models.parts.driver_only import add_guard
from slimpyomo.models.parts.expressions import BOOLEAN_REMEDY, is_relation, is_statement
from slimpyomo.models.parts.formulation import Formulation
from slimpyomo.models.parts.lookups import raw_names_in

BlockRule = Callable[[Any], Any]


def finish(
    model: pyo.ConcreteModel, formulation: Formulation, constraints: Iterable[BlockRule] | None
) -> pyo.ConcreteModel:
    """Record the model's core, and attach the user's blocks."""
    model.formulation = formulation
    if (table := model.data.table) is not None:
        formulation.cuts, formulation.columns = table.cuts, table.columns
    formulation.record(model)
    formulation.links = frozenset(name for name, block in model.component_map(pyo.Block).items() if block.is_indexed())
    add_guard(model)
    for component in model.component_objects((pyo.Constraint, pyo.Objective, pyo.Block)):
        component._rule = None  # it has done its work, and a local function would keep the model from pickling
    return attach(model, constraints)


def attach(model: pyo.ConcreteModel, constraints: Iterable[BlockRule] | None) -> pyo.ConcreteModel:
    """Add each block rule as a block named after it."""
    for block_rule in [constraints] if callable(constraints) else constraints or ():
        if not is_block_rule(block_rule):
            raise InputError(
                f"{block_rule!r} is not a block rule. List things like MaxSize(5), or functions of a block."
            )
        with nullcontext() if model.data.table is None else raw_names_in(model):
            _add_block(model, block_rule)
    return model


def is_block_rule(thing: Any) -> bool:
    return callable(thing) and not isinstance(thing, type | PyomoObject)


def unattached_in(returned: Any) -> Iterator[Any]:
    """Yield what a block rule has returned, less what is already part of a model."""
    if isinstance(returned, Component | ComponentData):
        if returned.parent_block() is None:
            yield returned
    elif isinstance(returned, Mapping | list | Iterator | np.ndarray) or (
        isinstance(returned, tuple) and not is_range(returned)
    ):
        for part in returned.values() if isinstance(returned, Mapping) else returned:
            yield from unattached_in(part)
    elif not any(returned is nothing for nothing in (None, pyo.Constraint.Skip, pyo.Constraint.Feasible)):
        yield returned


def is_range(parts: Any) -> bool:
    """Say whether this is Pyomo's (low, body, high)."""
    if not isinstance(parts, tuple) or len(parts) != 3 or not isinstance(parts[1], NumericValue):
        return False
    return not any(is_statement(end) or isinstance(end, str) or is_potentially_variable(end) for end in parts[::2])


def _add_block(parent: Any, block_rule: BlockRule) -> None:
    name = name_of(block_rule)
    block, model = pyo.Block(doc=f"What the block rule {name} adds to the model."), parent.model()
    parent.add_component(_free_name(parent, name), block)
    try:
        returned = list(unattached_in(block_rule(block)))
    except AttributeError as error:
        if error.obj is not model and error.obj is not model.data:
            raise
        raise InputError(
            f"The block {block.name!r} reads {error.name!r}, which the model {model.name} lacks. "
            "Correct the name, or leave this block out."
        ) from error
    for part in returned:
        _keep(block, part)


def _keep(block: Any, returned: Any) -> None:
    """Pyomo would drop what a rule returns, unless it is a plain block."""
    if type(returned) in (ScalarBlock, pyo.ConcreteModel):
        block.transfer_attributes_from(returned)
    elif is_block_rule(returned):
        _add_block(block, returned)
    elif is_relation(returned) or isinstance(returned, tuple):
        _keep(block, pyo.Constraint(expr=returned))
    elif isinstance(returned, Component) and isinstance(returned, ActiveComponent):
        block.add_component(_free_name(block, "returned"), returned)
    elif is_statement(returned):
        _keep(block, pyo.LogicalConstraint(expr=returned))
    else:
        remedy = BOOLEAN_REMEDY if isinstance(returned, bool) else "Return a constraint, or set block.cost for a cost."
        raise InputError(
            f"The rule of the block {block.name!r} returned {returned!s:.80}, which is no constraint. {remedy}"
        )


def name_of(block_rule: BlockRule) -> str:
    while isinstance(block_rule, partial):
        block_rule = block_rule.func
    name = getattr(block_rule, "__name__", type(block_rule).__name__).replace("<lambda>", "rule")
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def _free_name(block: Any, stem: str) -> str:
    name, repeat = stem, 1
    while hasattr(block, name):
        repeat += 1
        name = f"{stem}_{repeat}"
    return name

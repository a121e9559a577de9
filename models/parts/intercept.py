"""Keeping a default intercept range wide enough that it cannot bind, and a free intercept free."""

import math
from typing import Any

import pyomo.environ as pyo
from pyomo.contrib.fbbt.fbbt import compute_bounds_on_expr
from pyomo.core.expr.visitor import identify_variables
from pyomo.repn import generate_standard_repn

from slimpyomo.errors import InputError
from slimpyomo.models.parts.expressions import differences_in, is_relation, nodes_of
from slimpyomo.models.parts.formulation import ALL_BLOCKS, losses_of
from slimpyomo.models.parts.indicators import widen_intercept


def tie_to_the_risks(model: pyo.ConcreteModel) -> str:
    """Name something in a logistic model that holds only at a fixed scale, if there is any."""
    formulation, intercept = model.formulation, model.intercept
    is_integer = intercept in formulation.built_whole
    if (
        intercept.fixed
        or intercept.bounds != formulation.built_bounds[intercept]
        or intercept.is_integer() != is_integer
    ):
        return "Restricting the intercept"
    # A ridge shrinks the scale, so a card whose plain loss is too high might pass at another one.
    held = [intercept, model.loss] if formulation.ridge else [intercept]
    if formulation.ridge and model.loss.ub is not None:
        return "A limit on the loss, under a ridge,"
    kinds = (pyo.Constraint, pyo.LogicalConstraint, pyo.Expression, pyo.Objective)
    for part in model.component_data_objects(kinds, active=True, descend_into=ALL_BLOCKS):
        for variable in () if formulation.is_as_built(part) else held:
            if _holds(part.expr, variable):
                return f"{part.name}, which holds the {variable.name},"
    return ""


def limits_the_intercept(model: pyo.ConcreteModel) -> bool:
    """Say whether a block speaks of the intercept by itself, and not as a part of some row's score."""
    formulation, intercept = model.formulation, model.intercept
    if intercept.fixed or intercept.bounds != formulation.built_bounds[intercept]:
        return True
    added = model.component_data_objects(pyo.Constraint, active=True, descend_into=ALL_BLOCKS)
    held = (list(identify_variables(one.expr)) for one in added if not formulation.is_as_built(one))
    return any(len(variables) == 1 and variables[0] is intercept for variables in held)


def cover_block_constraints(model: pyo.ConcreteModel) -> None:
    """Widen a default range until the intercept alone can satisfy any relation of a block that it appears in."""
    formulation = model.formulation
    own_bounds = [bound for bound in model.intercept.bounds if bound is not None]
    if own_bounds and not model.intercept.fixed:
        widen_intercept(model, min(own_bounds), max(own_bounds))
    kinds = (pyo.Constraint, pyo.LogicalConstraint)
    for constraint in model.component_data_objects(kinds, active=True, descend_into=ALL_BLOCKS):
        if constraint not in formulation.core and _holds(constraint.expr, model.intercept):
            for relation in filter(is_relation, nodes_of(constraint.expr)):
                for difference, test in differences_in(relation):
                    _cover(model, constraint, difference, test)


def _cover(model: pyo.ConcreteModel, constraint: Any, difference: Any, test: str) -> None:
    form = generate_standard_repn(difference, quadratic=False)
    terms = pyo.ComponentMap(zip(form.linear_vars, form.linear_coefs, strict=True))
    slope = terms.pop(model.intercept, 0)
    is_cut = any(terms.get(loss, 0) < 0 for loss in losses_of(model))  # a cut on the loss excludes no card
    if not form.is_linear() and _holds(difference, model.intercept):
        raise InputError(
            f"{constraint.name} holds the intercept and is not linear, so no default range is safe. "
            "Write it as linear constraints, or build the model with intercept=(low, high)."
        )
    if not slope or is_cut:
        return
    rest = compute_bounds_on_expr(form.constant + sum(c * v for v, c in terms.items()))
    if rest == (None, None) or (test == "== 0" and None in rest):
        raise InputError(
            f"{constraint.name} ties the intercept to an unbounded variable, so no default range is safe. "
            "Bound that variable, or build the model with intercept=(low, high)."
        )
    if needed := [-end / slope for end in rest if end is not None and math.isfinite(end)]:
        widen_intercept(model, min(needed) - 1, max(needed) + 1)


def _holds(expression: Any, variable: Any) -> bool:
    return any(node is variable for node in nodes_of(expression))

"""Keeping a default intercept range wide enough that it cannot bind."""

import math

import pyomo.environ as pyo
from pyomo.contrib.fbbt.fbbt import compute_bounds_on_expr
from pyomo.core.expr import identify_variables
from pyomo.gdp import Disjunct
from pyomo.repn import generate_standard_repn

from slimpyomo.models.formulation import formulation_of


def widen_intercept(model: pyo.ConcreteModel, low: float, high: float) -> None:
    """Extend a default range to [low, high]. A bound that the user chose, or has since moved, stays."""
    formulation = formulation_of(model)
    if not formulation.default_intercept:
        return
    built_low, built_high = formulation.built_bounds[model.intercept]
    wide_low, wide_high = min(built_low, math.floor(low)), max(built_high, math.ceil(high))
    if model.intercept.lb == built_low:
        model.intercept.setlb(wide_low)
    if model.intercept.ub == built_high:
        model.intercept.setub(wide_high)
    formulation.built_bounds[model.intercept] = (wide_low, wide_high)


def cover_block_rows(model: pyo.ConcreteModel) -> None:
    """Widen a default range until the intercept alone can satisfy any row of a block that it appears in."""
    formulation = formulation_of(model)
    if not formulation.default_intercept:
        return
    for row in model.component_data_objects(pyo.Constraint, active=True, descend_into=(pyo.Block, Disjunct)):
        if row in formulation.core or not any(v is model.intercept for v in identify_variables(row.body)):
            continue
        form = generate_standard_repn(row.body, quadratic=False)
        terms = pyo.ComponentMap(zip(form.linear_vars, form.linear_coefs, strict=True))
        slope = terms.pop(model.intercept, 0)
        if slope and form.is_linear():
            rest = compute_bounds_on_expr(form.constant + sum(c * v for v, c in terms.items()))
            needed = [(side - r) / slope for side in (row.lb, row.ub) for r in rest if None not in (side, r)]
            if needed:
                widen_intercept(model, min(needed) - 1, max(needed) + 1)

"""Keeping a default intercept range wide enough that it cannot bind, and a free intercept free."""

import pyomo.environ as pyo
from pyomo.contrib.fbbt.fbbt import compute_bounds_on_expr
from pyomo.core.expr import identify_variables
from pyomo.repn import generate_standard_repn

from slimpyomo.errors import InputError
from slimpyomo.models.parts.formulation import ALL_BLOCKS, formulation_of
from slimpyomo.models.parts.indicators import widen_intercept
from slimpyomo.models.parts.logistic import free_scale_error


def refuse_ties_to_free_intercept(model: pyo.ConcreteModel) -> None:
    formulation, intercept = formulation_of(model), model.intercept
    if not formulation.is_scale_free:
        return
    if intercept.fixed or intercept.bounds != (None, None) or not intercept.is_continuous():
        raise free_scale_error("Restricting the intercept")
    kinds = (pyo.Constraint, pyo.LogicalConstraint, pyo.Expression, pyo.Objective)
    for part in model.component_data_objects(kinds, active=True, descend_into=ALL_BLOCKS):
        if not formulation.is_as_built(part) and any(v is intercept for v in identify_variables(part.expr)):
            raise free_scale_error(f"{part.name}, which holds the intercept,")


def cover_block_rows(model: pyo.ConcreteModel) -> None:
    """Widen a default range until the intercept alone can satisfy any row of a block that it appears in."""
    formulation = formulation_of(model)
    if not formulation.default_intercept:
        return
    own_bounds = [bound for bound in model.intercept.bounds if bound is not None]
    if own_bounds and not model.intercept.fixed:
        widen_intercept(model, min(own_bounds), max(own_bounds))
    for row in model.component_data_objects(pyo.Constraint, active=True, descend_into=ALL_BLOCKS):
        if row in formulation.core or not any(v is model.intercept for v in identify_variables(row.body)):
            continue
        form = generate_standard_repn(row.body, quadratic=False)
        terms = pyo.ComponentMap(zip(form.linear_vars, form.linear_coefs, strict=True))
        slope = terms.pop(model.intercept, 0)
        if slope and form.is_linear():
            rest = compute_bounds_on_expr(form.constant + sum(c * v for v, c in terms.items()))
            if rest == (None, None) or (row.equality and None in rest):
                raise InputError(
                    f"{row.name} ties the intercept to an unbounded variable, so no default range is safe. "
                    "Bound that variable, or build the model with intercept=(low, high)."
                )
            needed = [(side - r) / slope for side in (row.lb, row.ub) for r in rest if None not in (side, r)]
            if needed:
                widen_intercept(model, min(needed) - 1, max(needed) + 1)

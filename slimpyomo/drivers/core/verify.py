"""The final check of the incumbent against the user's own Pyomo model, and the certificate that follows."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import LinearExpression, is_potentially_variable
from pyomo.gdp import Disjunct, Disjunction

from slimpyomo.drivers.core.search import DEFAULT_GAP, Search
from slimpyomo.drivers.result import AddedCut
from slimpyomo.errors import VerificationError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.models.parts.expressions import differences_in, is_relation, is_statement, linear_form

_TOLERANCE = 1e-7
_FLOOR_NOTE = f"Solvers' tolerances put a floor under the gap, so one of up to {DEFAULT_GAP:g} counts as optimal."


def verify(search: Search, values: Floats, unchecked: Sequence[Any] = ()) -> None:
    """Load the best values, and evaluate Pyomo's own expressions, so that a fault in reading them cannot hide."""
    standard_form, tolerance = search.standard_form, 1e-3 * search.resolution
    standard_form.load(values)
    require(
        math.isclose(pyo.value(standard_form.objective), search.objective, rel_tol=1e-10, abs_tol=tolerance),
        "the objective",
    )
    _check_block(standard_form.linearized.original, unchecked)


def certificate(search: Search, loss: float, notes: Iterable[str] = ()) -> dict[str, Any]:
    """Return the fields that all results share."""
    bound = float(min(search.bound, search.objective))
    status, gap = search.clock.status, search.gap_at(bound)
    if gap <= max(search.settings.gap, DEFAULT_GAP) and not search.is_tie_open:
        status, search.searched = "optimal", 1.0
    search.report(always=True)
    seconds = search.clock.elapsed
    return {
        "status": status,
        "loss": loss,
        "objective": float(search.objective),
        "lower_bound": bound,
        "gap": float(gap),
        "notes": (*notes, *([_FLOOR_NOTE] if status == "optimal" and gap > search.settings.gap else [])),
        "route": " > ".join([*search.steps, "verify"]),
        "solver": search.solver,
        "seconds": seconds,
        "blocks": tuple(search.standard_form.blocks if search.standard_form else ()),
        "trace": (*search.trace[:-1], search.trace[-1]._replace(seconds=seconds)),
    }


def added_cuts(search: Search) -> tuple[AddedCut, ...]:
    cuts: list[Any] = [("loss", tuple(at.tolist()), cut) for at, cut in search.tangents]
    cuts += [("lazy", None, cut) for cut in search.feasibility.lazy_cuts]
    names = np.array([variable.name for variable in search.standard_form.variables] if cuts else [], dtype=object)
    return tuple(
        AddedCut(kind, dict(zip(names[cut.columns], cut.coefficients.tolist(), strict=True)), cut.lower, at)
        for kind, at, cut in cuts
    )


def _check_block(block: Any, unchecked: Sequence[Any]) -> None:
    for variable in block.component_data_objects(pyo.Var, active=True):
        if (value := variable.value) is not None:
            require(
                _is_within(value, *variable.bounds) and (value == round(value) or not variable.is_integer()), variable
            )
    for boolean in block.component_data_objects(pyo.BooleanVar, active=True):
        binary = boolean.get_associated_binary()
        require(binary is None or None in (binary.value, boolean.value) or binary.value == boolean.value, boolean)
    for constraint in block.component_data_objects(pyo.Constraint, active=True):
        require(any(constraint is other for other in unchecked) or _holds(constraint), constraint)
    for statement in block.component_data_objects(pyo.LogicalConstraint, active=True):
        require(bool(_evaluated(statement.expr)), statement)
    for disjunction in block.component_data_objects(Disjunction, active=True):
        chosen = sum(bool(disjunct.indicator_var.value) for disjunct in disjunction.disjuncts)
        require(chosen == 1 or (chosen > 1 and not disjunction.xor), disjunction)
    for disjunct in block.component_data_objects(Disjunct, active=True):
        if disjunct.indicator_var.value:
            _check_block(disjunct, unchecked)


def _holds(constraint: Any) -> bool:
    if constraint.expr.nargs() == 3 and any(map(is_potentially_variable, constraint.expr.args[::2])):
        return bool(_evaluated(constraint.expr))
    low, body, high = constraint.to_bounded_expression(evaluate_bounds=True)
    if _is_within(value := _value_of(body), low, high):
        return True
    if body.polynomial_degree() not in (0, 1):
        return False
    form = linear_form(body, constraint)  # large terms that cancel leave their rounding behind
    rounding = 1e-13 * sum(
        abs(c * variable.value) for c, variable in zip(form.linear_coefs, form.linear_vars, strict=True)
    )
    return _is_within(value + rounding, low, None) and _is_within(value - rounding, None, high)


def _evaluated(node: Any) -> Any:
    """Return the value of a part of some logic, with numbers that differ only by rounding taken as equal."""
    if is_relation(node):
        tests = {"<= 0": (-1, 0), "< 0": (-1,), "== 0": (0,), "!= 0": (-1, 1)}
        values = ((pyo.value(difference), test) for difference, test in differences_in(node))
        return all(np.sign(value) * (abs(value) > _TOLERANCE) in tests[test] for value, test in values)
    if is_statement(node) and node.is_expression_type():
        return pyo.value(node.create_node_with_local_data(list(map(_evaluated, node.args))))
    return pyo.value(node)


def _is_within(value: float, low: float | None, high: float | None) -> bool:
    return (low is None or value >= low - _TOLERANCE * max(1, abs(low))) and (
        high is None or value <= high + _TOLERANCE * max(1, abs(high))
    )


def _value_of(body: Any) -> float:
    """Evaluate an expression; a plain sum of terms directly, which is ten times as fast as Pyomo's walker."""
    if type(body) is LinearExpression:
        with suppress(AttributeError, TypeError):
            return float(sum([c * variable.value for c, variable in map(attrgetter("args"), body.args)]))
    return float(pyo.value(body))


def require(holds: bool, what: Any) -> None:
    if not holds:
        raise VerificationError(
            f"The best card failed the final check on {what}, so there is no result. "
            "Make sure that nothing edits the model during the solve, and rescale very large coefficients."
        )

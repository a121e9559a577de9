"""Building Pyomo expressions quickly, and looking inside them."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import EqualityExpression, LinearExpression, MonomialTermExpression, NotEqualExpression
from pyomo.core.expr.boolean_value import BooleanValue
from pyomo.core.expr.numvalue import NumericValue
from pyomo.core.expr.relational_expr import RelationalExpression
from pyomo.repn import generate_standard_repn

from slimpyomo.data.checks import integer, number
from slimpyomo.errors import InputError

BOOLEAN_REMEDY = (
    "Python itself answers == and != between Booleans. Write a.equivalent_to(b) for a == b, a.xor(b) for a != b, "
    "and a or ~a for a == True or False."
)


def checked_limit(limit: Any, name: str, low: float, high: float = math.inf, is_count: bool = False) -> None:
    """A limit is a number, or made of mutable Params, whose values are read at each solve."""
    if isinstance(limit, NumericValue):
        if limit.is_potentially_variable() or limit.is_indexed():
            raise InputError(
                f"{name} must be a number or one Param, not {limit!s:.60}. Write your own constraint on that."
            )
        if hasattr(limit, "construct") and limit.parent_block() is None:
            limit.construct()
        if (limit := pyo.value(limit, exception=False)) is None:
            raise InputError(f"{name} is a Param without a value. Give it one, with initialize=.")
    (integer if is_count else number)(limit, name, low, high)


def weighted_sum(coefficients: Iterable[float], variables: Iterable[Any]) -> LinearExpression:
    """Build a long linear sum quickly, without its zero terms."""
    terms = zip(coefficients, variables, strict=True)
    return LinearExpression([MonomialTermExpression((float(c), v)) for c, v in terms if c])


def nodes_of(expression: Any) -> Iterator[Any]:
    """Yield an expression and all of its parts, down to variables and numbers."""
    waiting = [expression]
    while waiting:
        yield (node := waiting.pop())
        if hasattr(node, "is_expression_type") and node.is_expression_type():
            waiting += node.args


def is_relation(thing: Any) -> bool:
    """Say whether this is an equation or an inequality in Pyomo."""
    return isinstance(thing, RelationalExpression)


def is_statement(thing: Any) -> bool:
    """Say whether this is a Pyomo expression that is true or false: a relation, or logic."""
    return isinstance(thing, BooleanValue)


def differences_in(relation: Any) -> list[tuple[Any, str]]:
    """Restate a relation as expressions that are "<= 0", "< 0", "== 0" or "!= 0". A range gives two."""
    if isinstance(relation, EqualityExpression | NotEqualExpression):
        return [(relation.arg(0) - relation.arg(1), "== 0" if isinstance(relation, EqualityExpression) else "!= 0")]
    strict = relation.strict if relation.nargs() == 3 else (relation.strict,)
    pairs = zip(pairwise(relation.args), strict, strict=True)
    return [(a - b, "< 0" if is_strict else "<= 0") for (a, b), is_strict in pairs if a is not None and b is not None]


def linear_form(expression: Any, where: Any) -> Any:
    """Return Pyomo's standard representation of an expression that has to be linear."""
    try:
        form = generate_standard_repn(expression, quadratic=False)
    except (ValueError, TypeError, AttributeError, ArithmeticError) as error:
        raise InputError(
            f"{where} cannot be evaluated ({error}). Give parameters values, and put logic in a LogicalConstraint."
        ) from error
    if not form.is_linear():
        raise InputError(
            f"{where} is not linear. Only abs(), and products with a binary, are rewritten for you. Multiply out a "
            "ratio; bound each term in place of a maximum; write a square or another function of one integer as a "
            "Piecewise with pw_repn='INC'; or else check each card with a LazyConstraint."
        )
    if not np.isfinite(form.constant + sum(form.linear_coefs)):
        raise InputError(f"{where} has a coefficient that is not a finite number. Check the values that went into it.")
    return form

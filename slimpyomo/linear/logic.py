"""Pyomo logic as linear constraints, with relations between numbers among its terms.

Every connective says that a sum of truths is small or large enough, so one device states them all: a binary that
is 1 exactly when a linear expression is at most 0.
"""

import math
from collections.abc import Iterable
from itertools import combinations
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.contrib.fbbt.fbbt import compute_bounds_on_expr
from pyomo.core.expr import logical_expr as logic
from pyomo.core.expr import replace_expressions

from slimpyomo.errors import InputError
from slimpyomo.models.parts.domains import common_unit
from slimpyomo.models.parts.expressions import (
    BOOLEAN_REMEDY,
    differences_in,
    is_relation,
    is_statement,
    linear_form,
    nodes_of,
    weighted_sum,
)
from slimpyomo.models.parts.variables import foreign_variable_error, is_in

# What a statement gains from: a part of it being true, or either way. A negated gain is from being false.
_TRUE, _EITHER = 1, 0


class LogicWriter:
    """Writes constraints into an empty block. `where` names the statement, for messages."""

    def __init__(self, block: Any, where: str) -> None:
        self.block, self.where = block, where
        block.truths, block.constraints = pyo.VarList(within=pyo.Binary), pyo.ConstraintList()

    def require(self, statement: Any) -> None:
        if isinstance(statement, logic.AndExpression):
            for part in statement.args:
                self.require(part)
        elif is_relation(statement) and all(test in ("<= 0", "== 0") for _, test in differences_in(statement)):
            for difference, test in differences_in(statement):
                self._add(self._number(difference), is_equation=test == "== 0")
        else:
            self._add(1 - self._truth(statement, _TRUE))

    def _add(self, excess: Any, is_equation: bool = False) -> None:
        relation = excess == 0 if is_equation else excess <= 0
        self.block.constraints.add(
            relation if is_relation(relation) else pyo.Constraint.Feasible if relation else pyo.Constraint.Infeasible
        )

    def _truth(self, node: Any, gain: int) -> Any:
        """Return a linear expression that is 1 where the node is true, and 0 where it is false."""
        if is_relation(node):
            return self._all([self._test(self._number(part), test, gain) for part, test in differences_in(node)])
        if not isinstance(node, logic.BooleanExpression):
            return self._binary_of(node)
        parts = node.args
        match node:
            case logic.NotExpression():
                return 1 - self._truth(parts[0], -gain)
            case logic.AndExpression():
                return self._all([self._truth(part, gain) for part in parts])
            case logic.OrExpression():
                return self._test(1 - self._count(parts, gain), "<= 0", gain)
            case logic.ImplicationExpression():
                return self._test(self._truth(parts[0], -gain) - self._truth(parts[1], gain), "<= 0", gain)
            case logic.XorExpression() | logic.EquivalenceExpression():
                test = "== 0" if isinstance(node, logic.XorExpression) else "!= 0"
                return self._test(self._count(parts, _EITHER) - 1, test, gain)
            case logic.AtLeastExpression():
                return self._test(self._number(parts[0]) - self._count(parts[1:], gain), "<= 0", gain)
            case logic.AtMostExpression():
                return self._test(self._count(parts[1:], -gain) - self._number(parts[0]), "<= 0", gain)
            case logic.ExactlyExpression():
                return self._test(self._count(parts[1:], _EITHER) - self._number(parts[0]), "== 0", gain)
            case logic.AllDifferentExpression():
                numbers = [self._truth(part, _EITHER) if is_statement(part) else self._number(part) for part in parts]
                return self._all([self._test(a - b, "!= 0", gain) for a, b in combinations(numbers, 2)])
        raise InputError(f"{self.where} holds a {type(node).__name__}. Write it with Pyomo's usual connectives.")

    def _count(self, parts: Iterable[Any], gain: int) -> Any:
        return sum(self._truth(part, gain) for part in parts)

    def _all(self, truths: list[Any]) -> Any:
        return truths[0] if len(truths) == 1 else self._test(len(truths) - sum(truths), "<= 0", _EITHER)

    def _number(self, expression: Any) -> Any:
        counts = [node for node in nodes_of(expression) if isinstance(node, logic.CountIfExpression)]
        return (
            replace_expressions(expression, {id(node): self._count(node.args, _EITHER) for node in counts})
            if counts
            else expression
        )

    def _binary_of(self, boolean: Any) -> Any:
        if not is_statement(boolean) or not boolean.is_variable_type():
            raise InputError(
                f"{self.where} holds the constant {boolean}, and so may say less than was meant. {BOOLEAN_REMEDY}"
            )
        if not is_in(self.block.model(), boolean):
            raise foreign_variable_error(self.where, boolean)
        if boolean.get_associated_binary() is None:
            boolean.associate_binary_var(self.block.truths.add())
        return boolean.get_associated_binary()

    def _test(self, expression: Any, test: str, gain: int) -> Any:
        if test == "!= 0":
            return 1 - self._test(expression, "== 0", -gain)
        if test == "== 0":
            return self._all([self._test(side, "<= 0", gain) for side in (expression, -expression)])
        if test == "< 0":
            return 1 - self._test(-expression, "<= 0", -gain)
        form = linear_form(expression, self.where)
        if not form.linear_vars:
            return int(form.constant <= 0)
        coefficients = np.array(form.linear_coefs, np.float64)
        unit = common_unit(coefficients) if all(variable.is_integer() for variable in form.linear_vars) else 0.0
        if not unit and gain != _TRUE:  # "above 0" has no constraint, unless the values come in steps
            raise InputError(
                f"{self.where} needs a strict inequality between real numbers. "
                "Use integers, or a Disjunction with a margin."
            )
        body = weighted_sum(np.round(coefficients / unit) if unit else coefficients, form.linear_vars)
        most = math.floor(-form.constant / unit + 1e-9) if unit else -form.constant
        (low, high), truth = compute_bounds_on_expr(body), self.block.truths.add()
        if high is None or (low is None and gain != _TRUE):
            raise InputError(f"Cannot turn {self.where} into linear constraints. Bound its variables.")
        self._add(body - most - (high - most) * (1 - truth))
        if unit and low is not None:
            self._add(most + 1 - (most + 1 - low) * truth - body)
        return truth

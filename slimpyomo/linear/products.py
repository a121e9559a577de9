"""Exact linear forms of absolute values, and of products with a binary."""

from typing import Any

import pyomo.environ as pyo
from pyomo.contrib.fbbt.fbbt import compute_bounds_on_expr
from pyomo.core.expr import AbsExpression, ProductExpression, is_potentially_variable

from slimpyomo.errors import InputError
from slimpyomo.models.parts.expressions import linear_form, nodes_of


def has_products(expression: Any) -> bool:
    return any(map(_is_to_linearize, nodes_of(expression)))


def _is_to_linearize(node: Any) -> bool:
    return isinstance(node, AbsExpression | ProductExpression) and all(map(_varies, node.args))


def _varies(part: Any) -> bool:
    return is_potentially_variable(part) and not part.is_fixed()


class ProductWriter:
    """Gives each such term a variable in a block, with constraints that hold it at the term's value from both sides."""

    def __init__(self, block: Any, where: str) -> None:
        self.block, self.where = block, where
        block.value, block.links = pyo.VarList(), pyo.ConstraintList()

    def linear(self, node: Any) -> Any:
        if not has_products(node):
            return node
        if node.is_named_expression_type():
            return self.linear(node.expr)
        parts = list(map(self.linear, node.args))
        if not _is_to_linearize(node):
            return node.create_node_with_local_data(tuple(parts))
        return self._magnitude(*parts) if isinstance(node, AbsExpression) else self._product(*parts)

    def _magnitude(self, inner: Any) -> Any:
        low, high = self._range(inner)
        if low >= 0 or high <= 0:
            return inner if low >= 0 else -inner
        size, is_positive = self._variable(0, max(-low, high), self._is_integer(inner)), self._variable(0, 1, True)
        for link in (size >= inner, size >= -inner):
            self.block.links.add(link)
        self.block.links.add(size <= inner - 2 * low * (1 - is_positive))
        self.block.links.add(size <= -inner + 2 * high * is_positive)
        return size

    def _product(self, first: Any, second: Any) -> Any:
        """One factor must be a sum of binaries, each of which switches the other on or off."""
        for switches, other in ((first, second), (second, first)):
            form = linear_form(switches, self.where)
            if all(
                variable.is_integer() and variable.bounds in ((0, 1), (0, 0), (1, 1)) for variable in form.linear_vars
            ):
                terms = zip(form.linear_coefs, form.linear_vars, strict=True)
                return form.constant * other + sum(weight * self._switched(other, on) for weight, on in terms)
        return first * second  # which the reader refuses

    def _switched(self, factor: Any, on: Any) -> Any:
        low, high = self._range(factor)
        product = self._variable(min(low, 0), max(high, 0), self._is_integer(factor))
        for link in (product >= low * on, product <= high * on):
            self.block.links.add(link)
        self.block.links.add(product >= factor - high * (1 - on))
        self.block.links.add(product <= factor - low * (1 - on))
        return product

    def _variable(self, low: float, high: float, is_integer: bool) -> Any:
        variable = self.block.value.add()
        variable.domain, variable.bounds = pyo.Integers if is_integer else pyo.Reals, (low, high)
        return variable

    def _range(self, inner: Any) -> tuple[float, float]:
        linear_form(inner, self.where)
        if None in (ends := compute_bounds_on_expr(inner)):
            raise InputError(
                f"{self.where} takes an absolute value or a product of {inner!s:.60}, which has no finite range. "
                "Give its variables bounds."
            )
        return ends

    def _is_integer(self, inner: Any) -> bool:
        form = linear_form(inner, self.where)
        are_whole = all(float(number).is_integer() for number in (form.constant, *form.linear_coefs))
        return are_whole and all(variable.is_integer() for variable in form.linear_vars)

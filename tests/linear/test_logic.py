"""Random logic over Booleans and integers, as linear constraints, against Python's own evaluation."""

import itertools
import operator

import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.core.expr import NotEqualExpression

import slimpyomo as sp
from slimpyomo.drivers.core.standard_form import StandardForm
from slimpyomo.linear.linearize import Linearized

VALUES = range(-1, 2)


def random_number(random, depth):
    """Return a function of (terms, kit), which gives Pyomo's expression or the plain value."""
    j, k, factor = *random.integers(2, size=2), random.choice([1, -1, 2, 0.5, 0.25])
    if depth and random.random() < 0.3:
        parts = [random_logic(random, depth - 1) for _ in range(2)]
        return lambda terms, kit: kit["count"](*(part(terms, kit) for part in parts))
    return lambda terms, kit: float(factor) * terms[2 + j] + int(k)


def random_logic(random, depth):
    kind = random.choice(list(PYOMO)[1:]) if depth else random.choice(["boolean", "<=", "==", "<"])
    if kind == "boolean":
        j = random.integers(2)
        return lambda terms, kit: terms[j]
    count = {"not": 1, "range": 3, "different": 3, "and": 3, "atleast": 3, "atmost": 3, "exactly": 3}.get(kind, 2)
    is_numeric = kind in ("<=", "<", "==", "!=", "range", "different")
    parts = [(random_number if is_numeric else random_logic)(random, max(depth - 1, 0)) for _ in range(count)]
    if kind in ("atleast", "atmost", "exactly"):
        parts.insert(0, random_number(random, 0) if random.random() < 0.3 else lambda terms, kit: 2)
    return lambda terms, kit: kit[kind](*(part(terms, kit) for part in parts))


PYOMO = {
    "count": pyo.count_if,
    "not": pyo.lnot,
    "and": pyo.land,
    "or": pyo.lor,
    "xor": pyo.xor,
    "implies": pyo.implies,
    "same": pyo.equivalent,
    "atleast": pyo.atleast,
    "atmost": pyo.atmost,
    "exactly": pyo.exactly,
    "different": pyo.all_different,
    "range": lambda a, b, c: pyo.inequality(a, b, c, strict=True),
    "<=": operator.le,
    "<": operator.lt,
    "==": operator.eq,
    "!=": lambda a, b: NotEqualExpression((a, b)),
}
PLAIN = {
    "count": lambda *p: sum(p),
    "not": operator.not_,
    "and": lambda *p: all(p),
    "or": lambda *p: any(p),
    "xor": operator.ne,
    "implies": operator.le,
    "same": operator.eq,
    "atleast": lambda n, *p: sum(p) >= n,
    "atmost": lambda n, *p: sum(p) <= n,
    "exactly": lambda n, *p: sum(p) == n,
    "different": lambda *p: len(set(p)) == len(p),
    "range": lambda a, b, c: a < b < c,
    "<=": operator.le,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
}


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.wide
def test_the_constraints_allow_just_what_the_logic_does(seed):
    logic, model = random_logic(np.random.default_rng(seed), 1 + seed % 3), pyo.ConcreteModel()
    model.flag, model.number = pyo.Var([0, 1], within=pyo.Binary), pyo.Var([0, 1], within=pyo.Integers, bounds=(-1, 1))
    model.boolean, model.objective = pyo.BooleanVar([0, 1]), pyo.Objective(expr=0)
    for j in (0, 1):
        model.boolean[j].associate_binary_var(model.flag[j])
    model.logic = pyo.LogicalConstraint(expr=logic([*model.boolean.values(), *model.number.values()], PYOMO))
    linearized = Linearized(model)
    constraints = StandardForm.read(linearized, map(linearized.copy_of, [*model.flag.values(), *model.number.values()]))
    for terms in itertools.product((False, True), (False, True), VALUES, VALUES):
        box = constraints.box.copy()
        box[:, :4] = terms
        assert (constraints.minimize(constraints.cost, box, integer=True).values is not None) == logic(terms, PLAIN), (
            terms
        )


def real_model():
    model = pyo.ConcreteModel()
    model.x, model.free, model.flag = pyo.Var(bounds=(0, 4)), pyo.Var(within=pyo.Integers), pyo.BooleanVar()
    model.objective = pyo.Objective(expr=-model.x)
    return model


def test_a_real_number_may_be_held_on_one_side():
    model = real_model()
    model.logic = pyo.LogicalConstraint(expr=model.flag & (model.x > 1.5).implies(~model.flag))
    pyo.SolverFactory("highs").solve(copy := sp.linearized(model))
    assert copy.x.value == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("logic", "words"),
    [
        (lambda m: ~(m.x <= 1), "strict inequality between real"),
        (lambda m: m.flag | (m.free <= 1), "Bound its variables"),
    ],
)
def test_what_no_constraints_can_state_is_refused(logic, words):
    model = real_model()
    model.logic = pyo.LogicalConstraint(expr=logic(model))
    with pytest.raises(sp.InputError, match=words):
        sp.linearized(model)

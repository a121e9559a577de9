"""Every family on one small table, with all of its candidates listed, and many ways to attach a restriction.

A restriction is written once, over a function `on(name)`. With Pyomo's binaries it gives a relation, and with a
candidate's 0s and 1s it gives the truth. Nothing here computes with the product.
"""

import itertools
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from pyomo.gdp import Disjunct, Disjunction
from scipy.optimize import minimize

import slimpyomo as sp
from slimpyomo import models
from tests.oracles.rules import all_rule_sets, all_rules, inside, loss

NAMES = ["a", "b", "c"]
_random = np.random.default_rng(3)
X = pd.DataFrame(_random.integers(0, 2, (120, 3)), columns=NAMES)
Y = (3.2 * X.a + 1.9 * X.b + 1.4 * X.c - 2.6 + _random.logistic(size=120) > 0).to_numpy()
WEIGHTS = Y - 0.62
DATA = sp.Dataset(X, Y)
PRICE = 1e-3


def logistic_loss(scores):
    return np.logaddexp(0, np.where(Y, -scores, scores)).mean()


def _scores(values, intercepts, loss_of, allows=lambda points: True):
    for points in filter(allows, itertools.product(values, repeat=3)):
        totals = X.to_numpy() @ points
        used = frozenset(name for name, point in zip(NAMES, points, strict=True) if point)
        yield used, min(loss_of(totals + b) for b in intercepts) + PRICE * len(used)


def _errors(scores):
    return ((scores > 0) != Y).mean()


def _at_best_link(totals):
    return minimize(
        lambda link: logistic_loss(link[0] * totals + link[1]), [1, 0], bounds=[(0, 100), (None, None)], tol=1e-13
    ).fun


def _is_list(points):
    sizes = sorted(abs(point) for point in points if point)
    return sizes == [2, 4][: len(sizes)]


def _rule_sets(is_hamming):
    for rules, hits in all_rule_sets(X, 2, 5):
        yield frozenset(itertools.chain(*rules)), loss(hits, Y, np.ones(len(Y)), is_hamming)


def _regions(value):
    for rule in all_rules(X, 2):
        yield frozenset(rule), -value(WEIGHTS[inside(X, rule)], rule)


def _own_model(constraints):
    model = pyo.ConcreteModel()
    model.points = pyo.Var([*NAMES, "intercept"], within=pyo.Integers, bounds=(-2, 2))
    model.selected, model.used = pyo.Var(NAMES, within=pyo.Binary), pyo.BooleanVar(NAMES)
    model.sign = pyo.Var(NAMES, within=pyo.Binary)
    model.loss, model.rows = pyo.Var(), pyo.ConstraintList()
    for j in NAMES:
        point, on, sign = model.points[j], model.selected[j], model.sign[j]
        model.used[j].associate_binary_var(on)
        for row in (point <= 2 * on, point >= -2 * on, point >= on - 3 * sign, point <= 3 * (1 - sign) - on):
            model.rows.add(row)
    model.objective = pyo.Objective(expr=model.loss + PRICE * sum(model.selected.values()))
    for k, block_rule in enumerate(constraints):
        model.add_component(f"block_{k}", pyo.Block(rule=block_rule))
    return model


def _oracle(values):
    design = np.column_stack([X, np.ones(len(X))])
    return logistic_loss(design @ values), design.T @ (1 / (1 + np.exp(-design @ values)) - Y) / len(Y)


def _pricing(constraints):
    model = models.pricing_ip(X, -WEIGHTS, price=0.5, max_conditions=2)
    for k, block_rule in enumerate(constraints):
        model.add_component(f"block_{k}", pyo.Block(rule=block_rule))
    return model


@dataclass(frozen=True)
class Family:
    build: object  # takes block rules
    candidates: object  # yields the features of each, and its objective to minimize
    methods: tuple
    sign: int = 1


def _score_family(factory, candidates, methods, **options):
    return Family(lambda blocks: factory(DATA, c0=PRICE, constraints=blocks, **options), candidates, ("auto", *methods))


def _rule_family(factory, method, **options):
    def build(blocks):
        return factory(DATA, max_complexity=5, max_conditions=2, constraints=blocks, **options)

    return Family(build, lambda: _rule_sets(factory is models.rule_set_hamming_ip), ("auto", method))


_SMALL, _RANGE = {"points": (-2, 2), "intercept": (-2, 2)}, range(-2, 3)
FAMILIES = {
    "risk": _score_family(
        models.riskslim_mip, lambda: _scores(_RANGE, _RANGE, logistic_loss), ("lcpa", "cpa"), **_SMALL
    ),
    "exact": _score_family(
        models.riskslim_mip, lambda: _scores(_RANGE, _RANGE, logistic_loss), ("minlp",), loss="exact", **_SMALL
    ),
    "free": _score_family(
        models.riskslim_mip, lambda: _scores(_RANGE, [0], _at_best_link), (), points=(-2, 2), scale="free"
    ),
    "slim": _score_family(
        models.slim_ip, lambda: _scores(_RANGE, _RANGE, lambda s: (np.where(Y, s, -s) < 0.1).mean()), ("mip",), **_SMALL
    ),
    "slim-binary": _score_family(models.slim_binary_ip, lambda: _scores(_RANGE, _RANGE, _errors), ("mip",), **_SMALL),
    "checklist": _score_family(models.checklist_ip, lambda: _scores((0, 1), (-2, -1, 0), _errors), ("mip",)),
    "any-of": _score_family(models.any_of_ip, lambda: _scores((0, 1), [0], _errors), ("mip",)),
    "list": _score_family(
        models.decision_list_ip, lambda: _scores((0, 2, -2, 4, -4), (0, 1), _errors, _is_list), ("mip",), length=2
    ),
    "rules": _rule_family(models.rule_set_ip, "cg"),
    "hamming": _rule_family(models.rule_set_hamming_ip, "cg"),
    "given-rules": _rule_family(models.rule_set_ip, "mip", rules=all_rules(X, 2)),
    "max-sum": Family(
        lambda blocks: models.max_sum_ip(X, WEIGHTS, max_conditions=2, constraints=blocks),
        lambda: _regions(lambda weights, _: weights.sum()),
        ("auto", "mip"),
        sign=-1,
    ),
    "max-average": Family(
        lambda blocks: models.max_average_ip(X, WEIGHTS, min_size=1, max_conditions=2, constraints=blocks),
        lambda: _regions(lambda weights, _: weights.mean()),
        ("auto", "mip"),
        sign=-1,
    ),
    "pricing": Family(
        _pricing, lambda: _regions(lambda weights, rule: weights.sum() - 0.5 * (1 + len(rule))), ("auto", "mip")
    ),
    "own": Family(_own_model, lambda: _scores(_RANGE, _RANGE, logistic_loss), ("sp.lcpa", "sp.cpa")),
}
ROUTES = [(name, method) for name, family in FAMILIES.items() for method in family.methods]


@cache
def candidates(family):
    return list(FAMILIES[family].candidates())


def solved(family, model, method, solver="scip"):
    """Return the features that were chosen, and the objective as one to minimize."""
    if family == "own":
        terms = {"loss": model.loss, "variables": model.points, "oracle": _oracle, "solver": solver}
        result = getattr(sp, method.removeprefix("sp."))(model, **terms)
        used = {j for j in NAMES if model.points[j].value}
    else:
        result = sp.solve(model, solver, method, n_jobs=1)
        used = set((getattr(result, "scorecard", None) or result.rule_set).features)
    assert {j for j in NAMES if model.selected[j].value} == used
    # The textbook's column generation has a bound, but often no proof.
    assert result.status == "optimal" or (method, result.status) == ("cg", "feasible")
    return used, FAMILIES[family].sign * result.objective, result


def assert_optimal(family, model, method, allows, solver="scip", cost=lambda on: 0):
    """Hold a solve against every candidate. `allows` and `cost` take a function from a name to 0 or 1."""

    def truth(used):
        return lambda name: int(name in used)

    allowed = [value + cost(truth(used)) for used, value in candidates(family) if allows(truth(used))]
    try:
        used, objective, result = solved(family, model, method, solver)
    except sp.InfeasibleError:
        assert not allowed
        return
    except sp.NoSolutionError:
        assert method == "cg"
        return
    assert allows(truth(used))
    if result.status == "optimal":
        assert abs(objective - min(allowed)) < 1e-7
    else:
        assert result.lower_bound - 1e-9 <= min(allowed) <= objective + 1e-9


# Ways to attach `restriction(on)`. Each takes it, and returns block rules and an edit of the built model.


def _relation(block, restriction):
    return restriction(lambda name: block.model().selected[name])


def _holds_for(card, restriction):
    return bool(restriction(lambda name: int(name in card.features)))


def _in_block(fill):
    return lambda restriction: ([lambda block: fill(block, restriction)], lambda model: None)


def _as_edit(fill):
    def edit(model, restriction):
        model.add_component(f"edit_{len(model.component_map())}", block := pyo.Block())
        fill(block, restriction)

    return lambda restriction: ([], lambda model: edit(model, restriction))


def _row(block, restriction):
    block.row = pyo.Constraint(expr=_relation(block, restriction))


def _nested(block, restriction):
    block.outer = pyo.Block([1, 2])
    block.outer[2].inner = pyo.Block(rule=lambda inner: _row(inner, restriction))


def _indexed(block, restriction):
    block.rows = pyo.Constraint(
        range(3), rule=lambda b, k: _relation(b, restriction) if k == 1 else pyo.Constraint.Skip
    )


def _logic(block, restriction):
    block.switch = pyo.BooleanVar()
    block.logic = pyo.LogicalConstraint(expr=block.switch.equivalent_to(_relation(block, restriction)))
    block.switch.fix(True)


def _disjunction(block, restriction):
    block.either = Disjunction(expr=[[_relation(block, restriction)], [block.model().selected["a"] >= 2]])


def _forced_disjunct(block, restriction, fill=_row):
    block.taken, block.other = Disjunct(), Disjunct()
    fill(block.taken, restriction)
    block.either = Disjunction(expr=[block.taken, block.other])
    block.taken.indicator_var.fix(True)


def _orphaned_disjunct(block, restriction):
    _forced_disjunct(block, restriction)
    block.either.deactivate()


def _lazy(block, restriction):
    block.check = sp.LazyConstraint(lambda card: _holds_for(card, restriction))


def _lazy_cut(block, restriction):
    block.check = sp.LazyConstraint(lambda card: _holds_for(card, restriction) or _relation(block, restriction))


def _lazy_values(block, restriction):
    block.check = sp.LazyConstraint(lambda _: bool(restriction(lambda name: block.model().selected[name].value)))


def _own_variable(block, restriction):
    block.copy = pyo.Var(NAMES)
    block.same = pyo.Constraint(NAMES, rule=lambda b, j: b.copy[j] == b.model().selected[j])
    block.row = pyo.Constraint(expr=restriction(lambda name: block.copy[name]))


def _in_core(path):
    def edit(model, restriction):
        part = model.find_component(path)
        part = model if part is None else part
        if part.ctype is pyo.Constraint:
            part.add(_relation(model, restriction))
        else:
            part.add_component(f"mine_{len(part.component_map())}", pyo.Constraint(expr=_relation(model, restriction)))

    return lambda restriction: ([], lambda model: edit(model, restriction))


HONOURED = {
    "row": _in_block(_row),
    "edit": _as_edit(_row),
    "nested": _in_block(_nested),
    "indexed": _in_block(_indexed),
    "logic": _in_block(_logic),
    "disjunction": _as_edit(_disjunction),
    "forced-disjunct": _in_block(_forced_disjunct),
    "orphaned-disjunct": _as_edit(_orphaned_disjunct),
    "logic-in-disjunct": _in_block(lambda block, r: _forced_disjunct(block, r, _logic)),
    "disjunction-in-disjunct": _in_block(lambda block, r: _forced_disjunct(block, r, _disjunction)),
    "orphan-in-orphan": _in_block(
        lambda block, r: (_forced_disjunct(block, r, _orphaned_disjunct), block.either.deactivate())
    ),
    "own-variable": _in_block(_own_variable),
    "in-indicators": _in_core("flagged"),
}
# A factory keeps what a rule returns. Pyomo's own Block(rule=...) drops it, so there it is refused.
RETURNED = {
    "returned-relation": _in_block(_relation),
    "returned-list": _in_block(lambda block, r: [None, (_relation(block, r) for _ in range(2))]),
    "returned-constraint": _in_block(lambda block, r: pyo.Constraint(expr=_relation(block, r))),
    "returned-logic": _in_block(lambda block, r: pyo.lor(_relation(block, r), block.model().selected["a"] >= 2)),
    "returned-rule": _in_block(lambda block, r: lambda inner: _row(inner, r)),
    "returned-disjunction": _in_block(
        lambda block, r: Disjunction(expr=[[_relation(block, r)], [block.model().selected["a"] >= 2]])
    ),
}
LAZY = {
    "lazy": _in_block(_lazy),
    "lazy-cut": _as_edit(_lazy_cut),
    "lazy-values": _in_block(_lazy_values),
    "returned-lazy": _in_block(lambda block, r: sp.LazyConstraint(lambda card: _holds_for(card, r))),
}
IN_POOL = {f"in-{path}": _in_core(path) for path in ("pool", "pool.cells", "pool.counts")}
REFUSED = {
    "attribute": _in_block(lambda block, r: setattr(block, "limit", _relation(block, r))),
    "listed": _in_block(lambda block, r: setattr(block, "limits", [pyo.Constraint(expr=_relation(block, r))])),
    "returned-to-pyomo": _in_block(
        lambda block, r: setattr(block, "inner", pyo.Block([1], rule=lambda b, _: _relation(b, r)))
    ),
    "stated-and-returned": _in_block(
        lambda block, r: setattr(
            block, "inner", pyo.Block(rule=lambda b: _row(b, lambda on: on("a") <= 1) or _relation(b, r))
        )
    ),
    "lazy-in-disjunct": _in_block(lambda block, r: _forced_disjunct(block, r, _lazy)),
}
WAYS = HONOURED | RETURNED | LAZY | IN_POOL | REFUSED


def is_refused(family, way):
    return (
        way in REFUSED
        or (way in RETURNED and family in ("own", "pricing"))
        or (way in LAZY and family == "own")
        or (way in IN_POOL and family in ("rules", "hamming"))
    )


def attached(family, restrictions):
    """Build a family's model under pairs of a way and a restriction."""
    parts = [WAYS[way](restriction) for way, restriction in restrictions]
    model = FAMILIES[family].build([block_rule for block_rules, _ in parts for block_rule in block_rules])
    for _, edit in parts:
        edit(model)
    return model

"""One suite over all families and methods: a restriction gives brute force's optimum, or an InputError."""

import itertools

import cloudpickle
import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo import kernel
from pyomo.gdp import Disjunct, Disjunction

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo.drivers.core.standard_form import StandardForm
from tests.oracles.restrictions import (
    FAMILIES,
    HONOURED,
    LAZY,
    NAMES,
    RETURNED,
    ROUTES,
    WAYS,
    assert_optimal,
    attached,
    candidates,
    is_refused,
    solved,
)


def without_a(on):
    return on("a") <= 0


def check(family, method, restrictions, solver="scip"):
    model = attached(family, restrictions)
    if any(is_refused(family, way) for way, _ in restrictions):
        components = [component.name for component in model.component_data_objects(pyo.Constraint)]
        with pytest.raises(sp.InputError, match=r"rule|block_\d|edit_\d+|pool"):
            solved(family, model, method, solver)
        assert [component.name for component in model.component_data_objects(pyo.Constraint)] == components
    else:
        assert_optimal(family, model, method, lambda on: all(holds(on) for _, holds in restrictions), solver)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_restriction_that_the_suite_uses_binds(family):
    best = min(value for _, value in candidates(family))
    assert min(value for used, value in candidates(family) if "a" not in used) > best + 1e-3


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("family", "method"), [route for route in ROUTES if route[1] != "minlp"])
@pytest.mark.wide
def test_each_way_to_attach_a_restriction(family, method, way):
    check(family, method, [(way, without_a)])


def random_restriction(random):
    weights = dict(zip(NAMES, random.choice([-2, -1, 1, 2, 3], 3).tolist(), strict=True))
    side, is_equation = int(random.integers(-1, 3)), random.random() < 0.2

    def restriction(on):
        total = sum(weight * on(name) for name, weight in weights.items())
        return total == side if is_equation else total <= side

    return restriction


@pytest.mark.parametrize("seed", range(8 * len(ROUTES)))
@pytest.mark.wide
def test_random_restrictions_attached_in_random_ways(seed):
    random, (family, method) = np.random.default_rng(seed), ROUTES[seed % len(ROUTES)]
    ways = [way for way in WAYS if not is_refused(family, way) or random.random() < 0.2]
    restrictions = [(str(way), random_restriction(random)) for way in random.choice(ways, random.integers(1, 4))]
    check(family, method, restrictions, "scip" if "lcpa" in method or method == "minlp" or seed % 2 else "highs")


BLOCKS = {
    "forbid": (c.Forbid("a"), without_a),
    "max-size": (c.MaxSize(1), lambda on: on("a") + on("b") + on("c") <= 1),
    "min-size": (c.MinSize(2), lambda on: on("a") + on("b") + on("c") >= 2),
    "sources": (c.MaxSources(1), lambda on: on("a") + on("b") + on("c") <= 1),
    "either-or": (c.EitherOr("a", ["b", "c"]), lambda on: on("a") * (on("b") + on("c")) == 0),
    "keep": (c.KeepFeatures(["b", "c"]), lambda on: (on("a"), on("b"), on("c")) == (0, 1, 1)),
}
EDITS = {
    "fixed": lambda m: m.selected["a"].fix(0),
    "bound": lambda m: m.selected["a"].setub(0.5),
    "boolean": lambda m: m.used["a"].fix(False),
    "negation": lambda m: m.add_component("mine", pyo.LogicalConstraint(expr=~m.used["a"])),
    "tiny": lambda m: m.add_component("mine", pyo.Constraint(expr=1e-10 * m.selected["a"] <= 0)),
    "source": lambda m: m.asked["a"].fix(0),
}
from_factories = pytest.mark.parametrize(("family", "method"), [route for route in ROUTES if route[0] != "own"])


@from_factories
@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.wide
def test_blocks_on_features_work_on_every_family(family, method, block):
    block_rule, allows = BLOCKS[block]
    assert_optimal(family, FAMILIES[family].build([block_rule]), method, allows)


@from_factories
@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.wide
def test_edits_of_variables_work_on_every_family(family, method, edit):
    EDITS[edit](model := FAMILIES[family].build([]))
    assert_optimal(family, model, method, without_a)


@pytest.mark.parametrize(("family", "method"), ROUTES)
def test_a_cost_is_charged_or_refused(family, method):
    def priced(block):
        block.inner = pyo.Block()
        block.inner.cost = pyo.Expression(expr=0.5 * block.model().selected["a"])

    model = FAMILIES[family].build([priced])
    if family in ("max-sum", "max-average", "pricing", "own"):
        with pytest.raises(sp.InputError, match=r"inner( has a |\.)cost"):
            solved(family, model, method)
    else:
        assert_optimal(family, model, method, lambda on: True, cost=lambda on: 0.5 * on("a"))


ANOTHER = FAMILIES["risk"].build([])


ANOTHER.one, ANOTHER.other = Disjunct(), Disjunct()


def _unset(model):
    model.unset = pyo.Param(mutable=True)
    return model.unset


def _replace_a_variable(model):
    model.del_component("size")
    model.size = pyo.Var(bounds=(0, 0))


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "own"])
@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda m: m.add_component("mine", pyo.SOSConstraint(var=m.selected, sos=1)), "mine is a SOSConstraint"),
        (lambda m: m.add_component("mine", pyo.Constraint(expr=m.size * m.size <= 1)), "mine is not linear"),
        (
            lambda m: m.add_component("mine", pyo.Constraint(expr=ANOTHER.size <= 1)),
            "mine holds .*size, which is not in",
        ),
        (lambda m: m.add_component("mine", pyo.LogicalConstraint(expr=~ANOTHER.used["a"])), "mine holds .*not in"),
        (lambda m: m.add_component("mine", pyo.Objective(expr=m.size)), "2 active objectives"),
        (lambda m: setattr(m, "mine", c.MaxSize(1)), "mine holds a constraint as a plain attribute"),
        (lambda m: setattr(m.selected["a"], "domain", pyo.UnitInterval), r"selected\[a\] was built for integers"),
        (lambda m: setattr(m, "mine", kernel.constraint(m.size <= 1)), "mine holds a constraint"),
        (lambda m: setattr(m, "mine", (0, m.size, 1)), "mine holds a constraint"),
        (lambda m: setattr(m, "_mine", {"rows": [m.size <= 1]}), "_mine holds a constraint"),
        (lambda m: m.add_component("mine", pyo.Block(rule=lambda _: [sp.LazyConstraint(bool)])), "rule of mine"),
        (lambda m: m.add_component("mine", pyo.Block(rule=lambda _, *, n=[1]: m.size <= n.pop())), "rule of mine"),
        (lambda m: m.add_component("mine", Disjunction(expr=[ANOTHER.one, ANOTHER.other])), "mine holds one"),
        (lambda m: m.size.setub(_unset(m)), "bound of size is no number"),
        (lambda m: m.size.setub(9), "size was built for"),
        (_replace_a_variable, "removed or replaced"),
    ],
)
def test_what_cannot_be_read_is_named_on_every_family(family, edit, words):
    edit(model := FAMILIES[family].build([]))
    with pytest.raises(sp.InputError, match=words):
        sp.solve(model)


@pytest.mark.parametrize("block", [c.Signs("a"), c.MaxFPR(0.1), c.MaxRules(1), c.FixedPrediction({"a": 1}, True)])
def test_a_heavy_set_refuses_blocks_that_need_points_or_labels(block):
    with pytest.raises(sp.InputError, match=r"lacks|no labels|for rule sets"):
        FAMILIES["max-sum"].build([block])


@pytest.mark.parametrize("way", ["row", "logic", "orphaned-disjunct", "disjunction"])
@pytest.mark.parametrize("family", ["risk", "slim", "rules", "max-sum", "own"])
def test_a_restriction_that_the_reader_loses_fails_the_final_check(family, way, monkeypatch):
    read = StandardForm.read.__func__
    lost = classmethod(
        lambda *a, **k: (standard_form := read(*a, **k)).without([b for b in standard_form.blocks if b != "rows"])
    )
    monkeypatch.setattr(StandardForm, "read", lost)
    with pytest.raises(sp.VerificationError, match="final check"):
        solved(family, attached(family, [(way, without_a)]), FAMILIES[family].methods[0])


def _in_a_disjunct(outer, inner):
    outer.taken, outer.other = Disjunct(), Disjunct()
    outer.taken.inner = inner
    outer.either = Disjunction(expr=[outer.taken, outer.other])
    outer.taken.indicator_var.fix(True)


def _deep_in_a_block(outer, inner):
    outer.sites = pyo.Block([1, 2])
    outer.sites[2].inner = inner


NESTINGS = {
    "attribute": lambda outer, inner: outer.add_component("inner", inner),
    "block": _deep_in_a_block,
    "returned": lambda outer, inner: outer.add_component("inner", pyo.Block(rule=lambda _: inner)),
    "disjunct": _in_a_disjunct,
}
COPIES = {
    "itself": lambda model: model,
    "clone": lambda model: model.clone(),
    "pickle": lambda model: cloudpickle.loads(cloudpickle.dumps(model)),
}


@pytest.mark.parametrize("inner", [name for name in FAMILIES if name != "own"])
@pytest.mark.parametrize("outer", FAMILIES)
@pytest.mark.wide
def test_a_factory_inside_another_is_refused(outer, inner):
    for nest, copy_of in zip(NESTINGS.values(), itertools.cycle(COPIES.values())):
        model, nested = FAMILIES[outer].build([]), FAMILIES[inner].build([])
        nested.objective.deactivate()
        nest(model, nested)
        with pytest.raises(sp.InputError, match="inner is a factory's model inside another"):
            solved(outer, copy_of(model), FAMILIES[outer].methods[0])


def test_a_factory_that_a_block_returns_is_refused():
    with pytest.raises(sp.InputError, match="factory's model inside another"):
        sp.solve(FAMILIES["risk"].build([lambda block: FAMILIES["risk"].build([])]))


def test_a_linearized_model_is_honoured_inside_another():
    model, inner = FAMILIES["risk"].build([]), sp.linearized(FAMILIES["slim-binary"].build([c.Forbid("a")]))
    inner.objective.deactivate()
    model.inner = inner
    model.tied = pyo.Constraint(NAMES, rule=lambda m, j: m.points[j] == m.inner.points[j])
    assert_optimal("risk", model, "auto", without_a)


@pytest.mark.parametrize("copy", ["clone", "pickle"])
@pytest.mark.parametrize("way", HONOURED | RETURNED | LAZY)
@pytest.mark.parametrize("family", ["risk", "free", "slim-binary", "rules", "max-sum", "own"])
@pytest.mark.wide
def test_a_copy_keeps_each_restriction_or_is_refused(family, way, copy):
    model, method = COPIES[copy](attached(family, [(way, without_a)])), FAMILIES[family].methods[0]
    if is_refused(family, way) or (copy == "clone" and way in ("lazy-cut", "lazy-values")):
        with pytest.raises(sp.InputError, match=r"rule|LazyConstraint"):
            solved(family, model, method)
    else:
        assert_optimal(family, model, method, without_a)


class _Holder:
    def __init__(self, model):
        self.variables = np.array([model.selected["a"]])

    def __call__(self, card):
        return not self.variables[0].value


def _by_a_global(card):
    return not (lambda: ANOTHER.selected["a"].value)()


def test_a_lazy_rule_that_reads_another_model_is_refused():
    first = FAMILIES["risk"].build([])
    holder = _Holder(first)
    for rule in (lambda card: first.points["a"].value <= 0, lambda card: holder(card), _by_a_global):
        first.check = sp.LazyConstraint(rule)
        with pytest.raises(sp.InputError, match="reads another model"):
            sp.solve(first.clone())
        first.del_component("check")


def test_a_lazy_rule_that_is_copied_with_its_model_is_honoured():
    model = FAMILIES["risk"].build([])
    model.check = sp.LazyConstraint(_Holder(model))
    assert_optimal("risk", model.clone(), "auto", without_a)

"""Unusual ways to state a constraint are honoured or refused. `a` is the feature that predicts best."""

import itertools

import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.core.base.matrix_constraint import MatrixConstraint
from pyomo.gdp import Disjunct, Disjunction

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo.models import max_sum_ip, riskslim_mip, rule_set_ip, slim_binary_ip
from slimpyomo.solvers.highs import new_highs, run_highs
from tests.oracles.restrictions import DATA, FAMILIES, PRICE, WEIGHTS, X, assert_optimal, logistic_loss


def risk_model(*blocks):
    return FAMILIES["risk"].build(list(blocks))


@pytest.mark.parametrize(
    "block_rule",
    [
        lambda b: b.model().selected["a"] == 0,
        lambda b: (None, b.model().selected["a"], 0),
        lambda b: pyo.Constraint(expr=b.model().selected["a"] == 0),
        lambda b: ~b.model().used["a"],
        lambda b: sp.LazyConstraint(lambda card: "a" not in card.points),
        lambda b: c.Forbid(["a"]),
        lambda b: {"first": c.MaxSize(3), "second": c.Forbid(["a"])},
    ],
)
def test_what_a_block_rule_returns_is_honoured(block_rule):
    assert_optimal("risk", risk_model(block_rule), "auto", lambda on: not on("a"))


@pytest.mark.parametrize("returned", [lambda m: 0.1 * m.size, lambda m: "no a", lambda m: m.used["a"] != m.used["b"]])
def test_a_return_that_is_no_constraint_is_refused(returned):
    with pytest.raises(sp.InputError, match="block 'rule' returned"):
        risk_model(lambda block: returned(block.model()))


def test_a_rule_that_works_by_side_effects_is_left_alone():
    model = risk_model()
    model.fixing = pyo.Block(rule=lambda _: model.points["b"].fix(0))
    model.points["b"].unfix()
    assert_optimal("risk", model, "auto", lambda on: True)


@pytest.mark.parametrize(
    "logic",
    [
        lambda m: m.used["a"] != m.used["b"],
        lambda m: m.used["a"] == True,  # noqa: E712
        lambda m: m.used["c"].implies(m.used["a"] != m.used["b"]),
    ],
)
def test_a_comparison_of_booleans_names_the_remedy(logic):
    model = risk_model()
    model.mine = pyo.LogicalConstraint(expr=logic(model))
    with pytest.raises(sp.InputError, match=r"mine.*equivalent_to.*xor"):
        sp.solve(model)


def test_a_fixed_disjunct_binds_without_its_disjunction():
    model = risk_model()
    model.small, model.any = Disjunct(), Disjunct()
    model.small.limit = pyo.Constraint(expr=model.size <= 1)
    model.either = Disjunction(expr=[model.small, model.any])
    model.either.deactivate()
    assert len(sp.solve(model).scorecard.points) > 1
    model.small.indicator_var.fix(True)
    assert len(sp.solve(model).scorecard.points) == 1


def test_predictions_do_not_delete_a_constraint_from_the_pool():
    model = rule_set_ip(DATA, rules=[["a"], ["b"]])
    model.pool.cells.mine = pyo.Constraint(expr=model.selected["a"] == 0)
    with pytest.raises(sp.InputError, match=r"pool.cells.mine"):
        model.rate = pyo.Block(rule=c.MaxFPR(0.9))
    assert sp.solve(model).rule_set.features == ("b",)


def test_a_wider_intercept_keeps_a_constraint_among_the_indicators():
    model = slim_binary_ip(DATA, points=(-1, 1))
    model.flagged.mine = pyo.Constraint(expr=model.selected["a"] == 0)
    model.far = pyo.Constraint(expr=model.intercept <= 50)
    assert "a" not in sp.solve(model).scorecard.points


@pytest.mark.parametrize("held", [lambda m: pyo.Expression(expr=m.selected["a"]), lambda m: sp.LazyConstraint(bool)])
def test_a_cost_or_lazy_rule_in_a_disjunct_of_a_heavy_set_is_refused(held):
    model = max_sum_ip(X, WEIGHTS)
    model.one, model.other = Disjunct(), Disjunct()
    model.one.cost = held(model)
    model.either = Disjunction(expr=[model.one, model.other])
    with pytest.raises(sp.InputError, match="one holds a cost"):
        sp.solve(model)


@pytest.mark.parametrize(
    "read", [lambda m: m.intercept.value, lambda m: pyo.value(2 * m.intercept), lambda m: m.intercept()]
)
def test_a_lazy_rule_cannot_read_a_free_intercept(read):
    model = riskslim_mip(DATA, scale="free")
    model.check = sp.LazyConstraint(lambda card: read(model) >= 0)
    with pytest.raises(sp.InputError, match="needs a fixed scale"):
        sp.solve(model)
    model.check.deactivate()
    assert sp.solve(model).scorecard.intercept == model.intercept.value


@pytest.mark.parametrize("method", ["auto", "lcpa"])
@pytest.mark.parametrize(
    ("kind", "statement", "allows"),
    [
        (pyo.LogicalConstraint, lambda m, a, b, c: m.used["a"].implies(b <= 0), lambda a, b, c: not a or b <= 0),
        (pyo.LogicalConstraint, lambda m, *points: pyo.all_different(*points), lambda *points: len(set(points)) == 3),
        (pyo.LogicalConstraint, lambda m, a, b, c: pyo.inequality(a, b, c), lambda a, b, c: a <= b <= c),
        (pyo.Constraint, lambda m, a, b, c: pyo.inequality(a, b, c), lambda a, b, c: a <= b <= c),
        (
            pyo.LogicalConstraint,
            lambda m, *p: pyo.count_if(x >= 1 for x in p) <= 1,
            lambda *p: sum(x >= 1 for x in p) <= 1,
        ),
    ],
)
def test_logic_over_numbers_is_honoured(kind, statement, allows, method):
    model = risk_model()
    model.mine = kind(expr=statement(model, *model.points.values()))
    cards = itertools.product(range(-2, 3), repeat=4)
    best = min(
        logistic_loss(X @ card[:3] + card[3]) + PRICE * np.count_nonzero(card[:3])
        for card in cards
        if allows(*card[:3])
    )
    assert sp.solve(model, method=method).objective == pytest.approx(best, abs=1e-9)
    assert best > sp.solve(risk_model()).objective + 1e-4


def test_logic_on_the_intercept_widens_its_default_range():
    model = riskslim_mip(DATA, points=(-1, 1))
    model.mine = pyo.LogicalConstraint(expr=(model.intercept >= 40) | (model.intercept <= -60))
    assert sp.solve(model).scorecard.intercept == 40


def test_a_count_in_a_plain_constraint_is_sent_to_a_logical_one():
    model = risk_model()
    model.mine = pyo.Constraint(expr=pyo.count_if(model.used) <= 1)
    with pytest.raises(sp.InputError, match=r"mine.*LogicalConstraint"):
        sp.solve(model)


def test_a_default_piecewise_names_its_option():
    model = risk_model()
    model.burden = pyo.Var()
    model.curve = pyo.Piecewise(model.burden, model.size, pw_pts=[0, 1, 2, 3], f_rule=[0, 2, 3, 7], pw_constr_type="EQ")
    with pytest.raises(sp.InputError, match=r"curve.*pw_repn"):
        sp.solve(model)


@pytest.mark.parametrize("method", ["auto", "lcpa", "cpa"])
def test_the_cuts_of_a_result_can_be_added_to_its_model(method):
    model = riskslim_mip(DATA, constraints=[c.MaxSize(2)])
    first, bounds = sp.solve(model, method="lcpa"), model.intercept.bounds
    model.cuts = pyo.ConstraintList()
    for cut in first.cuts:
        model.cuts.add(sum(c * model.find_component(name) for name, c in cut.coefficients.items()) >= cut.lower)
    again = sp.solve(model, method=method)
    assert (again.status, again.scorecard, model.intercept.bounds) == ("optimal", first.scorecard, bounds)
    model.cuts.add(model.loss >= first.loss + 0.01 + 0.001 * model.points["a"])
    with pytest.raises(sp.InputError, match=rf"cuts\[{len(model.cuts)}\] .* not a valid cut"):
        sp.solve(model, method=method)


@pytest.mark.parametrize("through", ["highs", "mps", "lp"])
def test_a_linearized_copy_keeps_logic_disjunctions_and_costs(through, tmp_path):
    model = FAMILIES["slim-binary"].build([c.Prices({"b": 0.01})])
    model.logic = pyo.LogicalConstraint(expr=model.used["a"].implies(model.points["b"] <= 0))
    model.either = Disjunction(expr=[[model.points["a"] <= 0], [model.points["c"] <= -1]])
    model.used["c"].fix(True)
    copy, expected = sp.linearized(model), sp.solve(model).objective
    assert expected > sp.solve(FAMILIES["slim-binary"].build([])).objective + 0.02
    if through == "highs":
        pyo.SolverFactory("highs").solve(copy)
        assert pyo.value(copy.objective) == pytest.approx(expected)
    else:
        copy.write(path := str(tmp_path / f"model.{through}"))
        highs = new_highs()
        highs.readModel(path)
        run_highs(highs)
        assert highs.getObjectiveValue() == pytest.approx(expected)
    assert model.logic.active


def test_a_linearized_copy_refuses_lazy_rules_and_a_missing_loss():
    with pytest.raises(sp.InputError, match="loss='exact'"):
        sp.linearized(risk_model())
    with pytest.raises(sp.InputError, match="LazyConstraint"):
        sp.linearized(risk_model(c.GroupCalibration(X.a, 0.1)))


@pytest.mark.parametrize("rules", [None, [["a"], ["b", "c"]]])
@pytest.mark.parametrize("block", [c.MaxRules(0), c.MaxConditions(0), c.MaxSize(0), c.Forbid(["a", "b", "c"])])
def test_no_room_for_a_rule_gives_the_empty_rule_set(block, rules):
    result = sp.solve(rule_set_ip(DATA, rules=rules, constraints=[block]))
    assert (result.status, result.rule_set.rules, result.loss) == ("optimal", (), pytest.approx(DATA.y.mean()))
    with pytest.raises(sp.InfeasibleError):
        sp.solve(rule_set_ip(DATA, rules=rules, constraints=[block, c.MinTPR(0.5)]))


@pytest.mark.parametrize("method", ["lcpa", "cpa"])
def test_a_gap_of_zero_meets_a_stated_floor(method):
    result = sp.solve(risk_model(), method=method, gap=0)
    assert result.status == "optimal"
    assert 0 < result.gap < 1e-6
    assert "up to 1e-06 counts as optimal" in str(result)


def test_looking_at_what_a_rule_returns_leaves_the_model_alone():
    def closes_over_the_model(block):
        model.spare = pyo.Var(bounds=(0, 0))
        return model.rows.add(model.selected["a"] <= model.spare)

    model = risk_model()
    model.rows = pyo.ConstraintList()
    model.mine = pyo.Block(rule=closes_over_the_model)
    assert_optimal("risk", model, "auto", lambda on: not on("a"))
    assert len(model.rows) == 1


@pytest.mark.parametrize("index", [(), (["a", "b"],)])
def test_a_build_action_may_act_but_not_return_a_constraint(index):
    model = risk_model()
    model.acts = pyo.BuildAction(*index, rule=lambda m, j="a": m.points["a"].fix(0))
    assert_optimal("risk", model, "auto", lambda on: not on("a"))
    model.returns = pyo.BuildAction(*index, rule=lambda m, j="b": m.selected[j] == 0)
    with pytest.raises(sp.InputError, match="rule of returns returns a constraint"):
        sp.solve(model)


def test_a_matrix_constraint_is_refused():
    model = risk_model()
    model.rows = MatrixConstraint([1.0], [0], [0, 1], [None], [0.0], [model.selected["a"]])
    with pytest.raises(sp.InputError, match="rows is a MatrixConstraint"):
        sp.solve(model)

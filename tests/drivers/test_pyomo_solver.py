"""Pyomo's own SolverFactory: ours solves a factory's model, and any other solves it rightly or fails."""

import io
import subprocess
import sys

import pyomo.environ as pyo
import pytest
from pyomo.gdp import Disjunction

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo import models
from tests.oracles.restrictions import DATA, FAMILIES, NAMES, X, Y, candidates


def least(family, allows=lambda used: True):
    return min(value for used, value in candidates(family) if allows(used))


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "own"])
def test_our_solver_reports_as_pyomo_does(family):
    model = FAMILIES[family].build([c.Forbid("a")])
    results = pyo.SolverFactory("slimpyomo").solve(model, options={"solver": "highs", "n_jobs": 1})
    pyo.assert_optimal_termination(results)
    best = FAMILIES[family].sign * least(family, lambda used: "a" not in used)
    assert [pyo.value(model.objective), results.problem.lower_bound, results.problem.upper_bound] == pytest.approx(
        [best] * 3, abs=1e-6
    )
    assert results.result.status == "optimal"
    for constraint in model.component_data_objects(pyo.Constraint, active=True):
        assert constraint.slack() > -1e-7, constraint.name


def test_tee_shows_the_progress_and_the_card(capsys):
    with pyo.SolverFactory("slimpyomo") as solver:
        solver.options["method"] = "cpa"
        assert solver.available()
        results = solver.solve(FAMILIES["risk"].build([]), tee=True)
    assert "cpa" in results.result.route
    shown = capsys.readouterr().out
    assert "best loss" in shown
    assert str(results.result) in shown


def test_solutions_can_be_loaded_later():
    model = FAMILIES["risk"].build([])
    results = pyo.SolverFactory("slimpyomo").solve(model, load_solutions=False)
    assert model.points["a"].value is None
    model.solutions.load_from(results)
    assert pyo.value(model.objective) == pytest.approx(least("risk"))


def test_an_infeasible_model_and_a_time_limit_are_reported(hard):
    solver = pyo.SolverFactory("slimpyomo")
    results = solver.solve(FAMILIES["risk"].build([c.Forbid("a"), c.Require("a")]))
    assert results.solver.termination_condition == pyo.TerminationCondition.infeasible
    assert "forbid" in results.solver.message
    assert results.result is None
    results = solver.solve(models.riskslim_mip(hard, constraints=[c.MaxSize(10)]), timelimit=0.3)
    assert results.solver.termination_condition == pyo.TerminationCondition.maxTimeLimit
    assert results.problem.lower_bound < results.problem.upper_bound


def test_an_unknown_option_is_refused():
    with pytest.raises(sp.InputError, match="Did you mean 'time_limit'"):
        pyo.SolverFactory("slimpyomo").solve(FAMILIES["risk"].build([]), options={"timelimit": 3})


@pytest.mark.parametrize("imports", ["slimpyomo, pyomo.environ as pyo", "pyomo.environ as pyo, slimpyomo"])
def test_the_name_is_known_in_either_order_of_imports(imports):
    code = f"import {imports}; assert 'slimpyomo' in pyo.SolverFactory"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def slim(edit):
    edit(model := FAMILIES["slim-binary"].build([]))
    return model


def _late_cost(model):
    model.outer = pyo.Block([1])
    model.outer[1].inner = pyo.Block()
    model.outer[1].inner.cost = pyo.Expression(expr=model.selected["a"])


BEYOND_OTHER_SOLVERS = {
    "risk": lambda: models.riskslim_mip(DATA),
    "ridge": lambda: models.riskslim_mip(DATA, scale="free", ridge=1),
    "likert": lambda: models.likert_minlp(DATA),
    "ordinal": lambda: models.ordinal_mip(sp.Dataset(X, Y + X.c, grades=[0, 1, 2])),
    "rules": lambda: models.rule_set_ip(DATA),
    "fewest-misses": lambda: models.slim_binary_ip(DATA, positive_weight="max"),
    "prices": lambda: FAMILIES["slim-binary"].build([c.Prices({"a": 1})]),
    "late-cost": lambda: slim(_late_cost),
    "lazy": lambda: slim(lambda m: m.add_component("mine", sp.LazyConstraint(bool))),
    "logic": lambda: slim(lambda m: m.add_component("mine", pyo.LogicalConstraint(expr=~m.used["a"]))),
    "disjunction": lambda: slim(lambda m: m.add_component("mine", Disjunction(expr=[[m.size <= 0], [m.size >= 4]]))),
    "boolean": lambda: slim(lambda m: m.used["a"].fix(False)),
}


@pytest.mark.parametrize("solver", ["highs", "scip_direct", "gurobi_direct", "cbc"])
@pytest.mark.parametrize("case", BEYOND_OTHER_SOLVERS)
def test_another_solver_fails_on_what_it_cannot_honour(case, solver):
    model = BEYOND_OTHER_SOLVERS[case]().clone()
    with pytest.raises(Exception, match=r"degree None|nonlinear|unrecognized|how to process|not support"):
        pyo.SolverFactory(solver).solve(model)


def test_another_solver_works_once_nothing_would_be_dropped():
    model = FAMILIES["slim-binary"].build([c.Prices({"b": 1})])
    model.logic = pyo.LogicalConstraint(expr=~model.used["a"])
    model.prices.deactivate()
    pyo.TransformationFactory("core.logical_to_linear").apply_to(model)
    pyo.assert_optimal_termination(pyo.SolverFactory("highs").solve(model))
    assert pyo.value(model.objective) == pytest.approx(least("slim-binary", lambda used: "a" not in used))


def test_pprint_shows_the_constraint_on_the_loss():
    models.riskslim_mip(DATA).pprint(shown := io.StringIO())
    assert f"logistic_loss({', '.join(f'points[{j}]' for j in NAMES)}, intercept) - loss" in shown.getvalue()


def test_the_surrogate_is_had_by_switching_the_loss_off():
    model = FAMILIES["risk"].build([])
    with pytest.raises(sp.InputError, match="deactivate"):
        sp.linearized(model)
    with pytest.raises(sp.InputError, match="deactivate"):
        sp.lcpa(model, loss=model.size, variables=model.points, oracle=lambda x: (0, 0 * x))
    model.loss_is_logistic.deactivate()
    pyo.SolverFactory("highs").solve(copy := sp.linearized(model))
    assert copy.loss.value == 0
    with pytest.raises(sp.InputError, match="loss_is_logistic was changed or switched off"):
        sp.solve(model)


def test_our_solver_cannot_serve_itself():
    with pytest.raises(sp.InputError, match="no MIP solver"):
        sp.solve(FAMILIES["risk"].build([]), solver="slimpyomo")

"""What `solve` promises apart from the optimum: its options, its effect on the model, and how it stops."""

import os
import pickle
import pty
import signal
import subprocess
import sys

import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.gdp import Disjunct, Disjunction
from pyomo.mpec import Complementarity, complements

import slimpyomo as sp
from slimpyomo.constraints import EitherOr, Forbid, MaxFPR, MaxSize, MinTPR, RiskRange
from slimpyomo.drivers.core.search import Search
from slimpyomo.models import riskslim_mip, slim_binary_ip, slim_ip


@pytest.fixture
def model(small):
    return riskslim_mip(sp.Dataset(*small), constraints=[MaxSize(2)])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"solver": "gurobbi"}, sp.SolverUnavailableError, "Did you mean 'gurobi'"),
        ({"solver": "highs", "method": "lcpa"}, sp.InputError, "lazy cuts"),
        ({"method": "mip"}, sp.InputError, "'auto', 'lcpa', 'cpa'"),
        ({"method": "minlp"}, sp.InputError, "loss='exact'"),
        ({"time_limit": -1}, sp.InputError, "time_limit"),
        ({"n_jobs": 0}, sp.InputError, "n_jobs"),
        ({"gap": "tight"}, sp.InputError, "gap"),
        ({"solver_options": {"no/such": 1}}, sp.InputError, "no/such"),
        ({"solver": "highs", "solver_options": {"no_such": 1}}, sp.InputError, "no_such"),
    ],
)
def test_bad_options_are_named(model, options, error, message):
    with pytest.raises(error, match=message):
        sp.solve(model, **options)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.points["fever"].setub(9), "rebuild"),
        (lambda m: m.points["fever"].fix(7), "rebuild"),
        (lambda m: m.points["fever"].fix(1.5, skip_validation=True), "at an integer"),
        (lambda m: m.loss.setlb(0.5), "above only"),
        (lambda m: m.add_component("floor", pyo.Constraint(expr=m.loss >= 0.5)), "floor bounds the loss from below"),
        (lambda m: m.add_component("bent", pyo.Constraint(expr=m.size * m.intercept <= 3)), "bent .* not linear"),
        (lambda m: m.max_size.add_component("cost", pyo.Expression(expr=m.points["rash"])), "could be negative"),
        (lambda m: m.add_component("second", pyo.Objective(expr=m.size)), "2 active objectives"),
        (lambda m: m.add_component("alone", Disjunct()), "alone is in no Disjunction"),
        (
            lambda m: m.add_component("both", Complementarity(expr=complements(m.size >= 0, m.intercept >= 0))),
            "both is a Complementarity",
        ),
        (lambda m: m.add_component("odd", sp.LazyConstraint(lambda card: "yes")), "odd returned 'yes'"),
    ],
)
def test_edits_that_would_void_a_proof_are_refused(model, edit, message):
    edit(model)
    with pytest.raises(sp.InputError, match=message):
        sp.solve(model)


def test_the_solution_is_left_in_an_otherwise_unchanged_model(model):
    model.logic = pyo.LogicalConstraint(expr=model.used["cough"].implies(model.used["noise1"]))
    model.choice = Disjunction(expr=[[model.points["fever"] >= 4], [model.points["fever"] == 0]])
    before = [(c.name, c.active) for c in model.component_objects()]
    result = sp.solve(model)
    assert [(c.name, c.active) for c in model.component_objects()] == before
    assert {j: p.value for j, p in model.points.items() if p.value} == result.scorecard.points
    assert {j for j, used in model.used.items() if used.value} == set(result.scorecard.points)
    assert model.choice.disjuncts[0].indicator_var.value == ("fever" in result.scorecard.points)
    assert pyo.value(model.objective) == pytest.approx(result.objective, abs=1e-12)
    assert set(result.blocks) == {"max_size", "logic", "choice"}


def test_a_fixed_boolean_is_honoured(model):
    model.used["noise2"].fix(True)
    assert "noise2" in sp.solve(model).scorecard.points


@pytest.mark.parametrize("factory", [riskslim_mip, slim_binary_ip])
def test_another_objective_gets_branch_and_bound_too(small, factory):
    data = sp.Dataset(*small)
    losses = [sp.solve(factory(data, constraints=[MaxSize(k)])).loss for k in (1, 2)]
    model = factory(data)
    model.objective.deactivate()
    model.smallest = pyo.Objective(expr=model.size)
    model.good_enough = pyo.Constraint(expr=model.loss <= np.mean(losses))
    result = sp.solve(model)
    assert (result.status, result.objective) == ("optimal", 2)
    assert result.loss <= np.mean(losses)
    assert "branch and bound" in result.route


def test_a_core_constraint_switched_off_takes_the_textbook_route(small, model):
    model.size_counts_the_selected.deactivate()
    result = sp.solve(model)
    assert "branch and bound" not in result.route
    assert result.loss == pytest.approx(sp.solve(riskslim_mip(sp.Dataset(*small))).loss)


@pytest.mark.parametrize("factory", [riskslim_mip, slim_ip])
def test_features_that_an_edit_frees_from_the_size_limit_are_searched(small, factory, without_starts):
    data = sp.Dataset(*small)
    model = factory(data, points=(-2, 2), intercept=(-3, -3), constraints=[MaxSize(0)])
    model.size_counts_the_selected.set_value(model.size == model.selected["noise1"])
    expected = sp.solve(factory(data, points=(-2, 2), intercept=(-3, -3), constraints=[Forbid("noise1")]))
    assert sp.solve(model).loss == pytest.approx(expected.loss)


def test_a_cost_on_the_model_itself_is_just_an_expression(model):
    expected = sp.solve(model).objective
    model.cost = pyo.Expression(expr=model.size)
    assert sp.solve(model).objective == expected


def test_a_constraint_with_huge_coefficients_is_not_taken_for_infeasible(model):
    model.budget = pyo.Constraint(expr=2e12 * model.selected["fever"] + 2e12 * model.selected["cough"] <= 3e12)
    assert len({"fever", "cough"} & set(sp.solve(model).scorecard.points)) == 1


def test_a_default_intercept_follows_the_users_bound_or_asks_for_a_range(model):
    model.intercept.setlb(90)
    assert sp.solve(model).scorecard.intercept == 90
    model.twin = pyo.Var()
    model.tied = pyo.Constraint(expr=model.twin == model.intercept)
    with pytest.raises(sp.InputError, match=r"intercept=\(low, high\)"):
        sp.solve(model)


def test_a_minlp_needs_its_loss_constraint(small):
    model = riskslim_mip(sp.Dataset(*small), loss="exact")
    model.loss_is_logistic.deactivate()
    with pytest.raises(sp.InputError, match="loss_is_logistic"):
        sp.solve(model, method="minlp")


def test_an_indicator_constraint_switched_off_frees_its_mistake(small):
    model = slim_binary_ip(sp.Dataset(*small), constraints=[MaxSize(1)])
    honest = sp.solve(model)
    model.flagged.on_only_above.deactivate()
    result = sp.solve(model)
    assert result.status == "optimal"
    assert result.objective < honest.objective <= result.loss + 1e-8


def test_a_prototype_far_outside_the_data_widens_the_default_intercept(small):
    data, far = sp.Dataset(*small), RiskRange({"fever": 100}, 0.4, 0.6)
    result = sp.solve(riskslim_mip(data, points={"fever": (1, 1)}, constraints=[far, MaxFPR(0.5)]))
    assert result.scorecard.risk(100) == pytest.approx(0.5)


def test_limits_that_no_card_meets_are_infeasible(small):
    with pytest.raises(sp.InfeasibleError) as caught:
        sp.solve(slim_binary_ip(sp.Dataset(*small), constraints=[MaxSize(3), MaxFPR(0.01), MinTPR(0.99)]))
    assert caught.value.blocks == ("max_fpr", "min_tpr")


def test_models_pickle_and_clone(small):
    model = slim_binary_ip(sp.Dataset(*small), constraints=[MaxSize(2), MaxFPR(0.1), EitherOr("fever", "cough")])
    result = sp.solve(model)
    for copy in (pickle.loads(pickle.dumps(model)), model.clone()):
        again = sp.solve(copy)
        assert (again.scorecard, again.route) == (result.scorecard, result.route)
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize("factory", [riskslim_mip, slim_binary_ip])
def test_the_proved_card_does_not_depend_on_the_threads(cancer_at_medians, factory):
    twins = sp.Dataset(np.tile(cancer_at_medians.X[:, 15:], 2), cancer_at_medians.y)
    cards = [sp.solve(factory(twins, constraints=[MaxSize(3)]), n_jobs=n).scorecard for n in (1, 2, 5)]
    assert cards[0] == cards[1] == cards[2]


@pytest.mark.parametrize(("solver", "method"), [("scip", "auto"), ("scip", "lcpa"), ("highs", "cpa")])
def test_ties_go_to_fewer_features(small, solver, method, without_starts):
    X, y = small
    data = sp.Dataset(X[["cough"]].assign(twin=X.cough, one=1, zero=0), y)
    assert len(sp.solve(riskslim_mip(data), solver, method).scorecard.points) == 1


def test_a_wide_gap_ends_early_and_says_so(hard):
    result = sp.solve(riskslim_mip(hard, constraints=[MaxSize(8)]), gap=0.6)
    assert result.status == "optimal"
    assert 0 < result.gap <= 0.6
    assert "by more than" in str(result)


STOPPABLE = [
    (riskslim_mip, "scip", "auto"),
    (riskslim_mip, "scip", "lcpa"),
    (riskslim_mip, "gurobi", "lcpa"),
    (riskslim_mip, "highs", "cpa"),
    (slim_ip, "scip", "auto"),
    (slim_ip, "highs", "mip"),
]


@pytest.mark.parametrize(("factory", "solver", "method"), STOPPABLE)
def test_the_time_limit_keeps_the_best_card(hard, factory, solver, method):
    result = sp.solve(factory(hard, constraints=[MaxSize(8)]), solver, method, time_limit=1.5)
    assert result.status == "time_limit"
    assert 0 <= result.lower_bound < result.objective
    assert [p.lower_bound for p in result.trace] == sorted(p.lower_bound for p in result.trace)
    assert result.trace[-1].objective == pytest.approx(result.objective)
    assert "could lower the loss by at most" in str(result)


@pytest.mark.parametrize(("factory", "solver", "method"), STOPPABLE)
def test_ctrl_c_keeps_the_best_card(hard, factory, solver, method, monkeypatch):
    report, calls = Search.report, []

    def press_while_searching(search, always=False):
        if set(search.steps) - {"start"} and search.best is not None and search.best.candidate[:-1].any():
            calls.append(search.steps[-1])
            if len(calls) == 4:
                os.kill(os.getpid(), signal.SIGINT)
        report(search, always)

    monkeypatch.setattr(Search, "report", press_while_searching)
    handler = signal.getsignal(signal.SIGINT)
    result = sp.solve(factory(hard, constraints=[MaxSize(8)]), solver, method, time_limit=None)
    assert result.status == "interrupted"
    assert result.scorecard.points
    assert signal.getsignal(signal.SIGINT) is handler


def test_no_card_in_time_is_its_own_error(model):
    model.never = sp.LazyConstraint(lambda card: False)
    with pytest.raises(sp.NoSolutionError, match="time_limit"):
        sp.solve(model, time_limit=0.3)


@pytest.mark.parametrize(("solver", "method"), [("scip", "lcpa"), ("gurobi", "lcpa"), ("highs", "cpa"), ("cbc", "cpa")])
def test_a_solve_is_silent_off_a_terminal(model, solver, method, capfd):
    sp.solve(model, verbose=False)
    sp.solve(model, solver, method)
    assert capfd.readouterr() == ("", "")


def test_progress_shows_on_a_terminal():
    script = "import slimpyomo as sp; sp.solve(sp.models.riskslim_mip(sp.Dataset([[0], [1], [1]], [0, 1, 0])))"
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    done = subprocess.run([sys.executable, "-c", script], stderr=terminal, stdout=subprocess.PIPE, env=environment)
    shown = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(terminal)
    assert (done.returncode, done.stdout) == (0, b"")
    assert all(word in shown for word in ("best loss", "bound", "gap 0.00%", "searched 100%"))

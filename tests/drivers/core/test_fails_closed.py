"""A solve gives a true certificate, or an error that names the cause."""

import logging
import subprocess
import sys

import numpy as np
import pyomo.environ as pyo
import pytest

import slimpyomo as sp
from slimpyomo.constraints import AtLeast, MaxSize, Require, Signs
from slimpyomo.models import riskslim_mip, slim_binary_ip
from slimpyomo.solvers.base import Outcome
from slimpyomo.solvers.registry import adapter
from slimpyomo.solvers.scip import Scip
from tests.oracles.scores import check, random_problem

ROUTES = [("scip", "auto"), ("scip", "lcpa"), ("gurobi", "lcpa"), ("highs", "cpa")]
every_route = pytest.mark.parametrize(("solver", "method"), ROUTES)


def test_no_false_certificate_for_the_empty_card(cancer_at_medians):
    result = sp.solve(riskslim_mip(cancer_at_medians, constraints=[MaxSize(5)]))
    assert (result.status, result.loss) == ("optimal", pytest.approx(0.161598, abs=1e-6))


@every_route
def test_a_required_noise_column_gets_points(small, solver, method):
    model = riskslim_mip(sp.Dataset(*small), constraints=[AtLeast(1, ["noise1", "noise2"])])
    assert {"noise1", "noise2"} & set(sp.solve(model, solver, method).scorecard.points)


@pytest.mark.parametrize("factory", [riskslim_mip, slim_binary_ip])
def test_a_weight_is_so_many_copies_of_its_row(small, factory):
    (X, y), copies = small, np.random.default_rng(1).integers(0, 3, 200)
    weighted = sp.solve(factory(sp.Dataset(X, y, sample_weight=copies), constraints=[MaxSize(3)]))
    repeated = sp.solve(factory(sp.Dataset(X.loc[X.index.repeat(copies)], y.repeat(copies)), constraints=[MaxSize(3)]))
    assert weighted.loss == pytest.approx(repeated.loss, abs=1e-12)
    assert weighted.scorecard.points == repeated.scorecard.points
    assert weighted.loss != pytest.approx(sp.solve(factory(sp.Dataset(X, y), constraints=[MaxSize(3)])).loss)


def test_absent_gurobi_names_the_free_solvers():
    script = """
import sys
class Without:
    def find_spec(self, name, *_):
        if name == "gurobipy":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Without())
import slimpyomo as sp
model = sp.models.riskslim_mip(sp.Dataset([[0], [1]], [0, 1]))
try:
    sp.solve(model, "gurobi")
except sp.SolverUnavailableError as error:
    print(error)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "'scip' and 'highs'" in output


@pytest.mark.parametrize("solver", ["gurobi"])
def test_a_model_past_the_licence_names_the_free_solvers(small, solver):
    if adapter(solver).probe().available().name == "FullLicense":
        pytest.skip("this licence has no size limit")
    model = riskslim_mip(sp.Dataset(*small))
    model.padding = pyo.Var(range(2500), within=pyo.Binary)
    with pytest.raises(sp.SolverUnavailableError, match="solver='scip' or solver='highs'"):
        sp.solve(model, solver, "lcpa")


@every_route
def test_infeasibility_names_only_the_blocks_in_conflict(small, solver, method):
    blocks = [Signs("fever"), Require(["fever"]), MaxSize(4), Require(["cough"]), MaxSize(1)]
    with pytest.raises(sp.InfeasibleError, match="'require', 'require_2', 'max_size_2'") as caught:
        sp.solve(riskslim_mip(sp.Dataset(*small), constraints=blocks), solver, method)
    assert caught.value.blocks == ("require", "require_2", "max_size_2")


def test_logging_and_a_long_solver_log_do_not_hang(cancer_at_medians, caplog, capfd):
    caplog.set_level(logging.INFO)
    model = riskslim_mip(cancer_at_medians, constraints=[MaxSize(1)])
    chatter = {"display/verblevel": 5, "display/freq": 1, "display/lpinfo": True}
    assert sp.solve(model, "scip", "lcpa", 30, n_jobs=2, solver_options=chatter).scorecard.points
    assert len(capfd.readouterr().out) > 70_000  # more than a pipe holds


@pytest.mark.parametrize("solver", ["scip", "gurobi"])
def test_presolve_keeps_what_lazy_cuts_need(solver, monkeypatch, without_starts):
    monkeypatch.setattr("slimpyomo.drivers.scores.logistic.cuts.LogisticCuts.initial", lambda *_: [])
    problem = random_problem(0, "binary")
    problem.X["f2"], problem.X["f3"], problem.scale = problem.X["f0"], 1.0, 1.0
    cards = problem.cards()
    objectives = problem.objectives(cards, problem.logistic_loss(cards))
    assert check(problem.build(riskslim_mip), cards, objectives, solver=solver, method="lcpa").cuts


@every_route
def test_a_plugin_that_raises_mid_solve_gives_no_result(small, solver, method, without_starts):
    seen = []

    def fragile(card):
        seen.append(card)
        if len(seen) == 2:
            raise ZeroDivisionError("in the plugin")
        return False

    model = riskslim_mip(sp.Dataset(*small))
    model.fragile = sp.LazyConstraint(fragile)
    with pytest.raises(ZeroDivisionError, match="in the plugin"):
        sp.solve(model, solver, method)
    assert model.intercept.value is None


@every_route
def test_a_rejected_card_stays_rejected(small, solver, method):
    model, banned = riskslim_mip(sp.Dataset(*small), constraints=[MaxSize(3)]), []
    model.ban = sp.LazyConstraint(lambda card: (card.points, card.intercept) not in banned)
    losses = []
    for _ in range(3):
        result = sp.solve(model, solver, method)
        assert (result.scorecard.points, result.scorecard.intercept) not in banned
        banned.append((result.scorecard.points, result.scorecard.intercept))
        losses.append(result.loss)
    assert losses == sorted(losses)


def test_nearly_integer_values_are_rounded(small, monkeypatch, request):
    expected = sp.solve(riskslim_mip(sp.Dataset(*small), constraints=[MaxSize(3)])).scorecard
    request.getfixturevalue("without_starts")
    run = Scip.run

    def sloppy(self, terms):
        outcome = run(self, terms)
        return outcome._replace(solutions=[values * (1 - 3e-8) for values in outcome.solutions])

    monkeypatch.setattr(Scip, "run", sloppy)
    assert sp.solve(riskslim_mip(sp.Dataset(*small), constraints=[MaxSize(3)]), "scip", "cpa").scorecard == expected


def test_a_bound_that_a_known_card_refutes_gives_no_result(small, monkeypatch):
    monkeypatch.setattr(Scip, "run", lambda *_: Outcome(True, [], np.inf))
    with pytest.raises(sp.VerificationError, match="verified card"):
        sp.solve(riskslim_mip(sp.Dataset(*small), constraints=[MaxSize(2)]), "scip", "lcpa")


def test_a_constraint_that_changes_behind_the_standard_form_fails_the_final_check(small):
    model = riskslim_mip(sp.Dataset(*small))
    model.most = pyo.Param(initialize=5, mutable=True)
    model.limit = pyo.Constraint(expr=model.size <= model.most)
    model.meddle = sp.LazyConstraint(lambda card: model.most.set_value(0))
    with pytest.raises(sp.VerificationError, match="limit"):
        sp.solve(model)

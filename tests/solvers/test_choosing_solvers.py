"""Solvers by name, by object and by registration; and what they may not do to the process."""

import gc
import os
import subprocess
import sys

import joblib
import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.contrib.solver.common.factory import SolverFactory as ModernFactory
from pyomo.repn.plugins.standard_form import LinearStandardFormCompiler
from scipy.optimize import LinearConstraint, milp
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_info, threadpool_limits

import slimpyomo as sp
from slimpyomo.constraints import MaxSize
from slimpyomo.models import riskslim_mip
from slimpyomo.solvers import Outcome, Run, Solver, registry
from tests.oracles.restrictions import DATA, FAMILIES, X, Y, assert_optimal
from tests.solvers.examples import market_split


def assert_solves(solver, family="risk", method="cpa"):
    assert_optimal(
        family, FAMILIES[family].build([MaxSize(2)]), method, lambda on: on("a") + on("b") + on("c") <= 2, solver
    )


class ScipyMilp(Solver):
    runs = 0

    def version(self):
        return "1"

    def run(self, run):
        type(self).runs += 1
        form = LinearStandardFormCompiler().write(self.model)
        whole, bounds = [v.is_integer() for v in form.columns], np.array([v.bounds for v in form.columns], float).T
        bounds = np.where(np.isnan(bounds), [[-np.inf], [np.inf]], bounds)
        found = milp(
            form.c.toarray()[0],
            integrality=whole,
            bounds=tuple(bounds),
            constraints=LinearConstraint(form.A, ub=form.rhs),
            options={"mip_rel_gap": run.gap},
        )
        if found.x is None:
            return Outcome(True, [], np.inf)
        values = pyo.ComponentMap(zip(form.columns, found.x, strict=True))
        return Outcome(True, [np.array([values[v] for v in self.variables])], found.mip_dual_bound + form.c_offset[0])


def test_a_registered_adapter_is_used(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    sp.register_solver("Mine", ScipyMilp)
    assert_solves("mine")
    assert ScipyMilp.runs > 0
    with pytest.raises(sp.SolverUnavailableError, match="Did you mean 'mine'"):
        assert_solves("mien")


@pytest.mark.parametrize(
    ("name", "given", "words"),
    [("SCIP", ScipyMilp, "built-in"), ("x", Solver, "no adapter"), ("x", dict, "no adapter"), (3, ScipyMilp, "text")],
)
def test_a_bad_registration_is_refused(name, given, words):
    with pytest.raises(sp.InputError, match=words):
        sp.register_solver(name, given)


@pytest.mark.parametrize(
    ("solver", "make", "method"),
    [
        ("highs", lambda: pyo.SolverFactory("highs"), "cpa"),
        ("highs", lambda: pyo.SolverFactory("appsi_highs"), "cpa"),
        ("highs", lambda: type("Mine", (type(ModernFactory("highs")),), {})(), "cpa"),
        ("highs", lambda: type("Mine", (type(pyo.SolverFactory("highs")),), {})(), "cpa"),
        ("scip", lambda: ModernFactory("scip_persistent"), "lcpa"),
        ("gurobi", lambda: pyo.SolverFactory("gurobi_persistent"), "lcpa"),
        ("gurobi", lambda: pyo.SolverFactory("gurobi_direct", manage_env=True), "cpa"),
        ("cbc", lambda: pyo.SolverFactory("cbc"), "cpa"),
        ("glpk", lambda: pyo.SolverFactory("glpk"), "cpa"),
    ],
)
def test_a_pyomo_solver_object_is_taken(solver, make, method, capfd):
    assert_solves(given := make(), method=method)
    assert_solves(given, "max-sum", "mip")
    assert not dict(getattr(given, "options", {}))
    assert capfd.readouterr() == ("", "")


def test_an_object_brings_its_options():
    given = pyo.SolverFactory("highs")
    given.options["no_such"] = 1
    with pytest.raises(sp.InputError, match="no_such"):
        assert_solves(given)


@pytest.mark.parametrize("name", ["mindtpy", "gdpopt", "gdpopt.loa", "multistart", "ipopt"])
def test_a_strategy_is_refused_by_name_or_as_an_object(name):
    for solver in (name, pyo.SolverFactory(name)):
        with pytest.raises(sp.InputError, match="is no MIP solver"):
            sp.solve(riskslim_mip(DATA), solver)


NAMED = [
    "scip",
    "highs",
    "gurobi",
    "gurobi_direct",
    "appsi_gurobi",
    "scip_direct",
    "cbc",
    "glpk",
    "cplex",
    "cplex_direct",
    "xpress",
]


@pytest.mark.parametrize("solver", NAMED)
def test_every_named_solver_keeps_the_time_and_the_gap_in_silence(solver, capfd):
    stopped = market_split(solver).run(Run(1.0, 0.0, lambda bound: False))
    assert not stopped.finished
    assert stopped.solutions
    assert stopped.bound <= 1000 + 1e-6
    outcome = market_split(solver).run(Run(60.0, 0.3, lambda bound: False))
    assert outcome.solutions
    assert outcome.bound <= 1000 + 1e-6
    assert outcome.finished
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("solver", NAMED)
def test_every_named_solver_gets_the_seed_and_one_thread(solver):
    found = market_split(solver, seed=7)
    found.run(run := Run(60.0, 0.3, lambda bound: False))
    if found.name == "scip":
        assert found.native.getParam("randomization/randomseedshift") == 7
    elif found.name == "highs":
        assert (found.native.getOptions().random_seed, found.native.getOptions().threads) == (7, 1)
    elif found.name == "gurobi":
        assert (found.native.Params.Seed, found.native.Params.Threads) == (7, 1)
    else:
        options = found._options_for(run)
        assert [value for name, value in options.items() if "seed" in name.lower()] == [8]
        assert options.get("threads", 1) <= 1


def test_highs_survives_a_fork_and_another_number_of_threads():
    script = """
import multiprocessing, highspy, slimpyomo as sp
from tests.oracles.restrictions import FAMILIES
def solve(**options):
    assert sp.solve(FAMILIES["risk"].build([]), "highs", "cpa", solver_options=options).status == "optimal"
solve(threads=4)
own = highspy.Highs()
own.setOptionValue("output_flag", False)
own.setOptionValue("threads", 3)
own.minimize(own.addIntegral(lb=1, ub=2))
assert own.getModelStatus() == highspy.HighsModelStatus.kOptimal
solve(threads=1)
child = multiprocessing.get_context("fork").Process(target=solve, daemon=True)
child.start()
child.join(100)
assert child.exitcode == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=200)


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("solver", "method"), [("scip", "auto"), ("scip", "cpa"), ("scip", "lcpa"), ("highs", "cpa")])
def test_blocks_with_integer_and_real_variables_print_nothing(cancer_at_medians, solver, method, seed, capfd):
    def mixed(block):
        m, weights = block.model(), np.random.default_rng(seed).uniform(0.5, 3, 3).tolist()
        block.whole, block.real = pyo.Var(range(3), within=pyo.Integers, bounds=(-9, 9)), pyo.Var(bounds=(0, 20))
        block.split = pyo.Constraint(
            expr=sum(m.points.values()) == pyo.sum_product(weights, block.whole, index=range(3)) + block.real
        )
        block.cost = pyo.Expression(expr=0.01 * block.real)

    data = sp.Dataset(cancer_at_medians.X[:, seed::6], cancer_at_medians.y)
    sp.solve(riskslim_mip(data, constraints=[MaxSize(2), mixed]), solver, method, time_limit=3, verbose=False)
    assert capfd.readouterr() == ("", "")


def test_scip_is_muted_but_its_callbacks_are_not(capfd):
    def report(bound):
        os.write(2, b"progress ")

    # Below 1e-10, SoPlex complains at once.
    market_split("scip", options={"numerics/lpfeastolfactor": 1e-3}).run(Run(0.3, 0.0, report))
    os.write(2, b"after")
    assert set(capfd.readouterr().err.split()) == {"progress", "after"}


def test_solves_on_threads_leave_the_process_as_it_was():
    streams = sys.stdout, sys.stderr
    with threadpool_limits(2, user_api="blas"), joblib.parallel_config(backend="threading"):
        before = threadpool_info()
        for estimator in (sp.RiskSLIMClassifier(2), sp.RuleSetClassifier(4, solver="highs")):
            assert cross_val_score(estimator, X, Y, cv=6, n_jobs=2, error_score="raise").min() > 0.5
        assert [pool for pool in threadpool_info() if pool in before] == before
    assert (gc.isenabled(), sys.stdout, sys.stderr) == (True, *streams)

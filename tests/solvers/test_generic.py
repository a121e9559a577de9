"""Solvers that are driven through Pyomo's `solve`: each keeps to the terms of a run, or is refused."""

import math
import re
import sys
from types import SimpleNamespace

import numpy as np
import pyomo.environ as pyo
import pytest

import slimpyomo as sp
from slimpyomo.constraints import MaxSize
from slimpyomo.models import riskslim_mip
from slimpyomo.solvers import Run, generic
from slimpyomo.solvers.generic import Generic
from slimpyomo.solvers.registry import adapter, find_solver
from tests.oracles.restrictions import DATA
from tests.solvers.examples import loaded, market_split, terms

every_solver = pytest.mark.parametrize("solver", ["cbc", "glpk", "cplex", "xpress"])


@pytest.mark.wide
@every_solver
@pytest.mark.parametrize("gap", [1e-6, 1e-3, 0.05])
def test_cpa_closes_the_gap_that_was_asked_for(cancer_at_medians, solver, gap):
    model = riskslim_mip(sp.Dataset(cancer_at_medians.X[:, 1::6], cancer_at_medians.y), constraints=[MaxSize(2)])
    best, result = sp.solve(model).objective, sp.solve(model, solver, "cpa", gap=gap)
    assert result.status == "optimal"
    assert result.lower_bound <= best <= result.objective + 1e-12
    assert result.objective - result.lower_bound <= gap * result.objective


@every_solver
def test_any_gap_is_taken(solver):
    assert loaded(solver)[1].run(terms(gap=1e9)).solutions


def test_the_appsi_names_mean_the_interfaces_that_keep_their_solution_in_silence():
    assert [adapter(name).name for name in ("appsi_cbc", "appsi_cplex")] == ["cbc", "cplex"]


@pytest.mark.parametrize("solver", ["cplex", "xpress"])
def test_a_python_package_gives_a_bound_when_stopped(solver):
    assert market_split(solver).run(Run(0.3, 0.0, lambda bound: False)).bound == pytest.approx(1000)


@pytest.mark.parametrize("solver", ["cplex", "xpress"])
def test_a_model_past_a_free_licence_is_refused(solver):
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(5001), within=pyo.Binary)
    model.objective, model.some = pyo.Objective(expr=sum(model.x.values())), pyo.Constraint(expr=model.x[0] >= 0.5)
    found = find_solver(solver)
    found.load(model, list(model.x.values()))
    with pytest.raises(sp.SolverUnavailableError, match="licence"):
        found.run(terms())


@pytest.mark.parametrize(
    ("solver", "options"),
    [
        ("cbc", {"maxNodes": 5}),
        ("cbc", {"allowableGap": 500}),
        ("cbc", {"ratioGap": 0.3}),
        ("glpk", {"mipgap": 0.3}),
        ("cplex", {"mip_limits_nodes": 5}),
        ("cplex", {"mip_tolerances_absmipgap": 500}),
        ("xpress", {"maxnode": 5}),
        ("xpress", {"mipabsstop": 500}),
    ],
)
def test_a_stop_by_the_users_own_option_keeps_the_solution_and_a_true_bound(solver, options):
    outcome = market_split(solver, options=options).run(terms())
    assert outcome.solutions
    assert outcome.bound <= 1000 + 1e-6


class Wrapper:
    """A user's own solver, which is HiGHS but for what `edit` does to the results."""

    def __init__(self, edit=lambda results: None):
        self.options, self.edit, self.limits = {}, edit, []

    def available(self, exception_flag=True):
        return True

    def version(self):
        return (1,)

    def solve(self, model, timelimit=None, **terms):
        self.limits.append(timelimit)
        results = pyo.SolverFactory("highs").solve(model, **terms)
        self.edit(results)
        return results


def test_a_users_own_solver_is_told_the_time_limit():
    assert sp.solve(riskslim_mip(DATA), given := Wrapper(), "cpa", time_limit=30, gap=1e-3).status == "optimal"
    assert 0 < min(given.limits) <= max(given.limits) <= 30


def test_no_gap_is_assumed_of_a_solver_that_reports_no_bound():
    silent = Wrapper(lambda results: setattr(results.problem, "lower_bound", None))
    assert sp.solve(riskslim_mip(DATA), silent, "cpa", gap=1e-3).status == "feasible"


def test_infeasible_is_not_believed_of_a_run_that_used_up_its_time(monkeypatch):
    def give_up(results):
        results.solver.termination_condition = pyo.TerminationCondition.infeasible

    monkeypatch.setattr(generic, "time", SimpleNamespace(perf_counter=iter([0, 1, 0, 31]).__next__))
    outcomes = [loaded(Wrapper(give_up))[1].run(terms(seconds=30)) for _ in range(2)]
    assert outcomes == [(True, [], math.inf), (False, [], -math.inf)]


@pytest.mark.parametrize("name", ["cuopt", "gams", "knitroampl", "sas"])
def test_a_solver_that_pyomo_tells_no_time_limit_runs_only_without_one(name, monkeypatch):
    monkeypatch.setattr(Generic, "version", lambda self: "1")
    with pytest.raises(sp.InputError, match="set time_limit=None"):
        sp.solve(riskslim_mip(DATA), name)
    assert sp.solve(riskslim_mip(DATA), name, time_limit=None).status == "optimal"


def test_mosek_is_given_the_terms_of_a_run_and_is_refused_without_a_licence(monkeypatch, tmp_path):
    mosek = pytest.importorskip("mosek")
    monkeypatch.setenv("MOSEKLM_LICENSE_FILE", str(tmp_path / "none.lic"))
    with pytest.raises(sp.SolverUnavailableError, match="no licence"):
        sp.solve(riskslim_mip(DATA), "mosek")
    model, given = loaded("highs")[0], pyo.SolverFactory("mosek")
    found = Generic("mosek", 7, {}, given)
    found.load(model, [model.x, model.y])
    with pytest.raises(sp.VerificationError, match="License"):
        found.run(terms(seconds=2.5, gap=0.01))
    real, whole = given._solver_model.getdouparam, given._solver_model.getintparam
    assert (real(mosek.dparam.optimizer_max_time), real(mosek.dparam.mio_tol_rel_gap)) == (2.5, 0.01)
    assert (whole(mosek.iparam.mio_seed), whole(mosek.iparam.num_threads)) == (8, 1)


# It stands in for BARON: it keeps its input, and writes the two files that Pyomo reads, with every variable at 1.
BARON = r"""
import re, shutil, sys
print("BARON version 25.1.1")
problem = open(shutil.copy(sys.argv[1], sys.argv[0] + ".bar")).read()
files = dict(re.findall(r'(ResName|TimName): "(.*)"', problem))
open(files["TimName"], "w").write("problem 1 2 1 2 0.5 1 STATUS 0 9 1 1 0.1 0.1")
names = sorted(set(re.findall(r"\bx\d+\b", problem)))
if "ResName" in files:
    lines = ["***", "", "", ">>> Objective value is: 1", "", "", *(f">>> {name} 1" for name in names), ""]
    open(files["ResName"], "w").write("\n".join([*lines, "", "", "The best solution found is:", "", "", *names, ""]))
"""


def mock_baron(folder, status):
    program = folder / "baron"
    program.write_text(f"#!{sys.executable}{BARON.replace('STATUS', status)}")
    program.chmod(0o755)
    given = pyo.SolverFactory("baron", executable=str(program))
    given._solver_info_cache[given.executable()] = (25, 1, 1), True
    return loaded(given)[1]


def test_baron_stops_itself_at_the_time_limit_and_keeps_its_solution(tmp_path):
    finished, solutions, bound = mock_baron(tmp_path, "4 4").run(terms(seconds=2.5, gap=0.01))
    options = dict(re.findall(r"(\w+): (.*);", (tmp_path / "baron.bar").read_text()))
    assert (options["MaxTime"], options["EpsR"], options["threads"]) == ("2.5", "0.01", "1")
    assert (finished, np.array(solutions).tolist(), bound) == (False, [[1, 1]], -math.inf)


def test_barons_bound_counts_and_its_licence_is_named(tmp_path):
    assert mock_baron(tmp_path, "1 1").run(terms()).bound == 0.5
    with pytest.raises(sp.SolverUnavailableError, match="licence"):
        mock_baron(tmp_path, "11 5").run(terms())

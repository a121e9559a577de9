"""Any other solver that Pyomo can drive, by its name or as an object. It gets the whole model anew on each run."""

import io
import logging
import math
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stderr
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyomo.environ as pyo
from pyomo.common.errors import ApplicationError
from pyomo.common.log import LoggingIntercept
from pyomo.contrib.appsi.base import Solver as AppsiSolver
from pyomo.contrib.solver.common.base import LegacySolverWrapper, SolverBase
from pyomo.solvers.plugins.solvers.CPLEX import CPLEXSHELL
from pyomo.solvers.plugins.solvers.direct_or_persistent_solver import DirectOrPersistentSolver
from pyomo.solvers.plugins.solvers.persistent_solver import PersistentSolver

from slimpyomo.errors import InputError, SolverUnavailableError, VerificationError
from slimpyomo.solvers.base import Outcome, Run, Solver, as_bound, as_values, in_pyomo
from slimpyomo.solvers.highs import on_new_thread
from slimpyomo.solvers.vendors import vendor_of

_MINLP_SOLVERS = ("appsi_maingo", "baron", "bonmin", "couenne", "gams", "gurobi_direct_minlp", "knitro")
_END = pyo.TerminationCondition
# Any other end may leave a solution: Pyomo has "other" for Xpress at its time limit, and "error" for a node limit.
_ENDS_WITHOUT_A_SOLUTION = (
    _END.infeasible,
    _END.infeasibleOrUnbounded,
    _END.unbounded,
    _END.intermediateNonInteger,
    _END.noSolution,
    _END.unknown,
)


class _Report(NamedTuple):
    """What an interface says of a run."""

    is_finished: bool
    is_loaded: bool  # whether a solution is now in the model
    bound: Any = None


class Generic(Solver):
    """Drives `given`, a Pyomo solver object, or else the solver that Pyomo knows by the name."""

    def __init__(self, name: str, seed: int, options: Mapping[str, Any], given: Any = None) -> None:
        super().__init__(name, seed, options)
        self.nonlinear, self._given, self._vendor = name.startswith(_MINLP_SOLVERS), given, vendor_of(name)

    def version(self) -> str | None:
        if self._given is None and self.name not in pyo.SolverFactory and not self.nonlinear:
            return None
        with _using_pyomo():
            solver = self._solver()
            if not (solver.available() if _is_modern(solver) else solver.available(exception_flag=False)):
                return None
            if self._vendor and not self._vendor.is_licensed():
                return None
            return ".".join(map(str, solver.version() or ("unknown",)))

    def check_time_limit(self, seconds: float | None) -> None:
        with _using_pyomo():
            if seconds not in (None, math.inf) and not self._vendor and not _hears_timelimit(self._solver()):
                raise InputError(
                    f"Pyomo cannot pass a time limit on to {self.name}. Use solver='scip'; or set time_limit=None "
                    "(in the command, --time-limit inf), and give the solver's own limit in solver_options."
                )

    def run(self, run: Run) -> Outcome:
        options, seconds, started = self._options_for(run), self._seconds_for(run), time.perf_counter()
        with _using_pyomo():
            solver = self._solver()
            solve = partial(self._run_modern if _is_modern(solver) else self._run_legacy, solver, seconds, options)
            try:
                report = on_new_thread(solve) if "highs" in self.name else solve()
            except SolverUnavailableError:
                raise
            except Exception as error:
                if isinstance(error, ApplicationError | subprocess.TimeoutExpired) and run.should_stop(-math.inf):
                    return Outcome(False, [], -math.inf)
                if self._vendor and self._vendor.is_past_licence(solver, error):
                    raise self._licence_error() from error
                raise VerificationError(f"{self.name} failed ({error}). Try solver='scip'.") from error
        if not report.is_loaded:
            # CBC and GLPK can call a model infeasible when their time runs out before the search begins.
            is_infeasible = report.is_finished and time.perf_counter() - started < seconds
            return Outcome(is_infeasible, [], math.inf if is_infeasible else -math.inf)
        values = as_values([variable.value or 0.0 for variable in self.variables])
        return Outcome(report.is_finished, [values], self._true_bound(solver, report, options))

    def _true_bound(self, solver: Any, report: _Report, options: Mapping[str, Any]) -> float:
        value, vendor = pyo.value(self.model.objective), self._vendor
        is_reported = isinstance(report.bound, int | float) and math.isfinite(as_bound(report.bound))
        if not report.is_finished:
            is_exact = vendor and vendor.has_bound_when_stopped and isinstance(solver, DirectOrPersistentSolver)
            is_mip = any(variable.is_integer() for variable in self.variables)  # a stopped LP reports where it stood
            return min(value, report.bound) if is_reported and is_exact and is_mip else -math.inf
        if vendor is None:
            return min(value, report.bound) if is_reported else -math.inf
        # Some interfaces report the solution's value as the bound, even if the solver stopped at its gap.
        return min(value - float(options[vendor.gap]) * abs(value), report.bound if is_reported else math.inf)

    def _solver(self) -> Any:
        solver = pyo.SolverFactory(self.name) if self._given is None else self._given
        if type(solver) is CPLEXSHELL and not solver.available(exception_flag=False):
            return pyo.SolverFactory("cplex_direct")  # pip installs the package without the program
        return solver

    def _seconds_for(self, run: Run) -> float:
        """Pyomo's `timelimit` may reach a program that takes whole seconds only."""
        if run.seconds == math.inf or _is_modern(self._given) or (self._vendor and self._vendor.seconds):
            return max(run.seconds, 0.01)
        return max(1, round(min(run.seconds, 1e9)))

    def _options_for(self, run: Run) -> dict[str, Any]:
        """The terms of the run under the solver's names, and then the user's options, which override them."""
        if (vendor := self._vendor) is None:
            return dict(self.options)
        terms = {vendor.gap: min(run.gap, 1.0)}  # CPLEX refuses a larger one
        if vendor.seed:
            terms[vendor.seed] = self.seed + 1  # CBC takes a seed of 0 to mean the time of day
        if vendor.seconds and run.seconds < math.inf:
            terms[vendor.seconds] = self._seconds_for(run)
        return {**vendor.settings, **terms, **self.options}

    def _run_legacy(self, solver: Any, seconds: float, options: dict[str, Any]) -> _Report:
        terms: dict[str, Any] = {"load_solutions": False, "options": options}
        if seconds < math.inf and not (self._vendor and self._vendor.seconds):
            terms["timelimit"] = seconds
        with _restoring_options(solver), _without_remarks(solver):
            if isinstance(solver, PersistentSolver):
                solver.set_instance(self.model)
            if self._vendor and self._vendor.gap_line:
                results = _solve_reading_log(partial(solver.solve, self.model, **terms), self._vendor.gap_line)
            else:
                results = solver.solve(self.model, **terms)
        end = results.solver.termination_condition
        if end == _END.licensingProblems:
            raise self._licence_error()
        if end in _ENDS_WITHOUT_A_SOLUTION:
            return _Report(end == _END.infeasible or (end == _END.infeasibleOrUnbounded and self._is_boxed()), False)
        if not results.solution or not (end == _END.optimal or results.solution(0).variable):
            return _Report(False, False)
        results.solver.status = pyo.SolverStatus.ok  # or Pyomo would refuse to load the solution of a stopped run
        self.model.solutions.load_from(results)
        return _Report(end == _END.optimal, True, results.problem.lower_bound)

    def _run_modern(self, solver: Any, seconds: float, options: dict[str, Any]) -> _Report:
        terms = {
            "load_solutions": False,
            "raise_exception_on_nonoptimal_result": False,
            "time_limit": None if seconds == math.inf else seconds,
            "threads": 1,
        }
        results = solver.solve(self.model, solver_options=options, **terms)
        end = results.termination_condition.name
        if end == "licensingProblems":
            raise self._licence_error()
        if results.incumbent_objective is None:
            return _Report(end == "provenInfeasible" or (end == "infeasibleOrUnbounded" and self._is_boxed()), False)
        results.solution_loader.load_vars()
        return _Report(end == "convergenceCriteriaSatisfied", True, results.objective_bound)

    def _is_boxed(self) -> bool:
        return all(variable.has_lb() and variable.has_ub() for variable in self.variables)

    def _licence_error(self) -> SolverUnavailableError:
        return SolverUnavailableError(
            f"The licence of {self.name} does not cover this model, most likely for its size. "
            "Use a free solver: solver='scip' or solver='highs'."
        )


def _is_modern(solver: Any) -> bool:
    """Say whether this is an interface from `pyomo.contrib.solver`, and not wrapped as a legacy one."""
    return isinstance(solver, SolverBase) and not isinstance(solver, LegacySolverWrapper)


def _hears_timelimit(solver: Any) -> bool:
    """Pyomo's older interfaces drop it, or kill the solver with its solution. A user's own class is trusted."""
    if isinstance(solver, SolverBase | AppsiSolver):
        return True
    return not any("solve" in vars(base) and base.__module__.startswith("pyomo.") for base in type(solver).__mro__)


def _solve_reading_log(solve: Any, gap_line: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "solver.log")
        results = solve(logfile=str(log))
        if results.solver.termination_condition == _END.feasible and gap_line in log.read_text(errors="replace"):
            results.solver.termination_condition = _END.optimal
    return results


@contextmanager
def _using_pyomo() -> Iterator[None]:
    with in_pyomo, LoggingIntercept(module="pyomo", level=logging.WARNING):
        yield


def _without_remarks(solver: Any) -> AbstractContextManager[Any]:
    """CPLEX's package writes some to standard error, whatever its options say."""
    return redirect_stderr(io.StringIO()) if isinstance(solver, DirectOrPersistentSolver) else nullcontext()


@contextmanager
def _restoring_options(solver: Any) -> Iterator[None]:
    """Some interfaces keep the options of a call, and the object may be the user's."""
    before = dict(solver.options)
    try:
        yield
    finally:
        for name in set(solver.options) - set(before):
            del solver.options[name]
        for name, value in before.items():
            solver.options[name] = value

"""Any other solver that Pyomo can drive, by its name or as an object. It gets the whole model anew on each run."""

import logging
import math
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import pyomo.environ as pyo
from pyomo.common.errors import ApplicationError
from pyomo.common.log import LoggingIntercept
from pyomo.contrib.solver.common.base import LegacySolverWrapper, SolverBase
from pyomo.solvers.plugins.solvers.persistent_solver import PersistentSolver

from slimpyomo.errors import VerificationError
from slimpyomo.solvers.base import Outcome, Run, Solver, as_values, in_pyomo
from slimpyomo.solvers.highs import on_new_thread

_MINLP_SOLVERS = ("appsi_maingo", "baron", "bonmin", "couenne", "gams", "gurobi_direct_minlp", "knitro")
_CUSTOMARY_GAP = 1e-4
_END = pyo.TerminationCondition
_ENDS_WITH_A_SOLUTION = (_END.optimal, _END.feasible, _END.maxTimeLimit)


class _Words(NamedTuple):
    """A solver's own names for the terms of a run. Without one for the time, Pyomo's `timelimit` sets it."""

    gap: str
    seed: str
    threads: str | None
    seconds: str | None = None


_WORDS = {
    "cbc": _Words("ratio", "randomCbcSeed", "threads"),
    "glpk": _Words("mipgap", "seed", None),
    "cplex": _Words("mip_tolerances_mipgap", "randomseed", "threads", "timelimit"),
    "xpress": _Words("miprelstop", "randomseed", "threads", "timelimit"),
    "gurobi": _Words("MIPGap", "Seed", "Threads", "TimeLimit"),
    "highs": _Words("mip_rel_gap", "random_seed", "threads", "time_limit"),
    "scip": _Words("limits/gap", "randomization/randomseedshift", None, "limits/time"),
}


class Generic(Solver):
    """Drives `given`, a Pyomo solver object, or else the solver that Pyomo knows by the name."""

    def __init__(self, name: str, seed: int, options: Mapping[str, Any], given: Any = None) -> None:
        super().__init__(name, seed, options)
        self.nonlinear, self._given = name.startswith(_MINLP_SOLVERS), given
        self._words = next((words for stem, words in _WORDS.items() if stem in name), None)

    def version(self) -> str | None:
        if self._given is None and self.name not in pyo.SolverFactory and not self.nonlinear:
            return None
        with in_pyomo, LoggingIntercept(module="pyomo", level=logging.WARNING):
            solver = self._solver()
            if not (solver.available() if _is_modern(solver) else solver.available(exception_flag=False)):
                return None
            return ".".join(map(str, solver.version() or ("unknown",)))

    def run(self, run: Run) -> Outcome:
        options = self._options_for(run)
        with in_pyomo, LoggingIntercept(module="pyomo", level=logging.WARNING):
            try:
                solver = self._solver()
                solve = partial(self._run_modern if _is_modern(solver) else self._run_legacy, solver, run, options)
                is_finished, is_loaded, bound = on_new_thread(solve) if "highs" in self.name else solve()
            except Exception as error:
                if isinstance(error, ApplicationError | subprocess.TimeoutExpired) and run.should_stop(-math.inf):
                    return Outcome(False, [], -math.inf)
                raise VerificationError(f"{self.name} failed ({error}). Try solver='scip'.") from error
        if not is_loaded:
            return Outcome(is_finished, [], math.inf if is_finished else -math.inf)
        values = as_values([variable.value or 0.0 for variable in self.variables])
        if not is_finished:  # the bound of a stopped run is parsed from a log, too roughly to certify
            return Outcome(False, [values], -math.inf)
        value, is_reported = pyo.value(self.model.objective), isinstance(bound, int | float) and math.isfinite(bound)
        # Some interfaces report the solution's value as the bound, even if the solver stopped at its gap.
        gap = float(options[self._words.gap]) if self._words else 0.0 if is_reported else _CUSTOMARY_GAP
        return Outcome(True, [values], min(value - gap * abs(value), bound if is_reported else math.inf))

    def _solver(self) -> Any:
        return pyo.SolverFactory(self.name) if self._given is None else self._given

    def _options_for(self, run: Run) -> dict[str, Any]:
        """The terms of the run under the solver's names, and then the user's options, which override them."""
        if self._words is None:
            return dict(self.options)
        threads = 0 if "cbc" in self.name else 1  # CBC counts the threads beside its own
        seconds = None if run.seconds == math.inf else max(run.seconds, 0.01)
        # CBC takes a seed of 0 to mean the time of day.
        terms = zip(self._words, (run.gap, self.seed + 1, threads, seconds), strict=True)
        return {word: term for word, term in terms if word and term is not None} | self.options

    def _run_legacy(self, solver: Any, run: Run, options: dict[str, Any]) -> tuple[bool, bool, Any]:
        """Return whether the search ended, whether a solution is in the model, and the bound as reported."""
        has_limit = run.seconds == math.inf or (self._words and self._words.seconds)
        limit = {} if has_limit else {"timelimit": max(1, round(run.seconds))}
        if isinstance(solver, PersistentSolver):
            solver.set_instance(self.model)
        with _restoring_options(solver):
            results = solver.solve(self.model, load_solutions=False, options=options, **limit)
        end = results.solver.termination_condition
        if not results.solution or end not in _ENDS_WITH_A_SOLUTION:
            return end == _END.infeasible, False, None
        self.model.solutions.load_from(results)
        return end == _END.optimal, True, results.problem.lower_bound

    def _run_modern(self, solver: Any, run: Run, options: dict[str, Any]) -> tuple[bool, bool, Any]:
        limit = None if run.seconds == math.inf else run.seconds
        terms = {
            "load_solutions": False,
            "raise_exception_on_nonoptimal_result": False,
            "time_limit": limit,
            "threads": 1,
        }
        results = solver.solve(self.model, solver_options=options, **terms)
        end = results.termination_condition.name
        if results.incumbent_objective is None:
            return end == "provenInfeasible", False, None
        results.solution_loader.load_vars()
        return end == "convergenceCriteriaSatisfied", True, results.objective_bound


def _is_modern(solver: Any) -> bool:
    """Say whether this is an interface from `pyomo.contrib.solver`, and not wrapped as a legacy one."""
    return isinstance(solver, SolverBase) and not isinstance(solver, LegacySolverWrapper)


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

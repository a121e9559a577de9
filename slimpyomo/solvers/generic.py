"""Any other solver that Pyomo can drive. It gets the whole model anew on each run."""

import logging
import math
import subprocess
from collections.abc import Mapping
from typing import Any

import pyomo.environ as pyo
from pyomo.common.errors import ApplicationError
from pyomo.common.log import LoggingIntercept

from slimpyomo.errors import VerificationError
from slimpyomo.solvers.base import Outcome, Run, Solver, as_values

_MINLP_SOLVERS = (
    "appsi_maingo",
    "baron",
    "bonmin",
    "couenne",
    "gams",
    "gurobi_direct_minlp",
    "knitro",
    "mindtpy",
)
_CUSTOMARY_GAP = 1e-4
_END = pyo.TerminationCondition


class Generic(Solver):
    def __init__(self, name: str, seed: int, options: Mapping[str, Any]) -> None:
        super().__init__(name, seed, options)
        self.nonlinear = name.startswith(_MINLP_SOLVERS)

    def version(self) -> str | None:
        if self.name not in pyo.SolverFactory and not self.nonlinear:
            return None
        with LoggingIntercept(module="pyomo", level=logging.WARNING):
            solver = pyo.SolverFactory(self.name)
            if not solver.available(exception_flag=False):
                return None
            return ".".join(map(str, solver.version() or ("unknown",)))

    def run(self, run: Run) -> Outcome:
        solver = pyo.SolverFactory(self.name)
        solver.options.update(self.options)
        limit = {} if run.seconds == math.inf else {"timelimit": max(1, round(run.seconds))}
        with LoggingIntercept(module="pyomo", level=logging.WARNING):
            try:
                results = solver.solve(self.model, load_solutions=False, **limit)
            except (ApplicationError, subprocess.TimeoutExpired) as error:
                if run.should_stop(-math.inf):
                    return Outcome(False, [], -math.inf)
                raise VerificationError(f"{self.name} failed ({error}). Try solver='scip'.") from error
            end = results.solver.termination_condition
            if end == _END.infeasible:
                return Outcome(True, [], math.inf)
            if not results.solution or end not in (_END.optimal, _END.feasible, _END.maxTimeLimit):
                return Outcome(False, [], -math.inf)
            self.model.solutions.load_from(results)
        values = as_values([variable.value or 0.0 for variable in self.variables])
        if end != _END.optimal:  # the bound of a stopped run is parsed from a log, too roughly to certify
            return Outcome(False, [values], -math.inf)
        value, bound = pyo.value(self.model.objective), results.problem.lower_bound
        if not isinstance(bound, int | float) or not math.isfinite(bound):
            bound = value - _CUSTOMARY_GAP * abs(value)
        return Outcome(True, [values], min(value, bound))

"""`pyo.SolverFactory("slimpyomo")`: `solve` behind Pyomo's usual interface, with Pyomo's usual results."""

import inspect
import math
import sys
import time
from collections.abc import Mapping
from contextlib import nullcontext, redirect_stderr
from importlib.metadata import version
from typing import Any, Self

import pyomo.environ as pyo
from pyomo.common.collections import Bunch
from pyomo.opt import Solution, SolutionStatus, SolverResults, SolverStatus, TerminationCondition

from slimpyomo.drivers.result import Certified
from slimpyomo.drivers.solve import solve
from slimpyomo.errors import InfeasibleError, InputError, NoSolutionError, suggest
from slimpyomo.models.parts.formulation import ALL_BLOCKS
from slimpyomo.models.parts.variables import keeping_variables

_OPTIONS = [name for name in inspect.signature(solve).parameters if name != "model"]
_ENDINGS = {
    "optimal": (SolverStatus.ok, TerminationCondition.optimal),
    "feasible": (SolverStatus.ok, TerminationCondition.feasible),
    "time_limit": (SolverStatus.aborted, TerminationCondition.maxTimeLimit),
    "interrupted": (SolverStatus.aborted, TerminationCondition.userInterrupt),
    "no_solution": (SolverStatus.warning, TerminationCondition.noSolution),
    "infeasible": (SolverStatus.warning, TerminationCondition.infeasible),
}


class Results(SolverResults):
    """Pyomo's results. `result` is what `slimpyomo.solve` returned, with the card, or None if there is no card."""

    result: Any = None


class PyomoSolver:
    """Its `options` are the arguments of `slimpyomo.solve`."""

    name = "slimpyomo"

    def __init__(self, options: Mapping[str, Any] | None = None, **others: Any) -> None:
        self.options = Bunch(**{**(options or {}), **others})

    def solve(
        self,
        model: pyo.ConcreteModel,
        *,
        tee: bool = False,
        load_solutions: bool = True,
        timelimit: float | None = None,
        options: Mapping[str, Any] | None = None,
        symbolic_solver_labels: bool = False,
        keepfiles: bool = False,
    ) -> Results:
        """A model without a solution is reported in the results, as Pyomo does. There are no labels or files."""
        settings = {"verbose": tee, **self.options, **(options or {})}
        if timelimit is not None:
            settings["time_limit"] = timelimit
        for name in settings.keys() - _OPTIONS:
            raise InputError(f"The solver 'slimpyomo' has no option {name!r}. {suggest(name, _OPTIONS)}")
        results, began = Results(), time.perf_counter()
        results.solver.name = self.name
        with keeping_variables(model, only_on_error=load_solutions):
            try:
                with redirect_stderr(sys.stdout) if tee else nullcontext():
                    result = solve(model, **settings)
            except (InfeasibleError, NoSolutionError) as error:
                status, summary = "infeasible" if isinstance(error, InfeasibleError) else "no_solution", str(error)
            else:
                status, summary = result.status, str(result)
                _describe(results, model, result)
                if not load_solutions:
                    results.solution.insert(_solution(model, result))
        results.solver.status, results.solver.termination_condition = _ENDINGS[status]
        results.solver.message = summary if results.result is None else results.result.route
        results.solver.wallclock_time = time.perf_counter() - began
        if tee:
            print(summary)
        return results

    def set_options(self, text: str) -> None:
        """Take "name=value" pairs of text, as Pyomo passes the solver of "slimpyomo:gurobi"."""
        self.options.update(dict(pair.split("=", 1) for pair in text.split()))

    def available(self, exception_flag: bool = True) -> bool:
        return True

    def license_is_valid(self) -> bool:
        return True

    def warm_start_capable(self) -> bool:
        """A card to start from is the option `start`."""
        return False

    def version(self) -> tuple[int, ...]:
        return tuple(int(part) for part in version("slimpyomo").split(".") if part.isdigit())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        pass


def _describe(results: Results, model: pyo.ConcreteModel, result: Any) -> None:
    """A loss result states a maximized objective negated, and a heavy set states it as it is."""
    (objective,) = model.component_data_objects(pyo.Objective, active=True)
    if hasattr(result, "lower_bound"):
        ends = [int(objective.sense) * end for end in (result.objective, result.lower_bound)]
    else:
        ends = [result.objective, result.bound]
    results.problem.name, results.problem.sense = model.name, objective.sense
    results.problem.lower_bound, results.problem.upper_bound = sorted(ends)
    results.__dict__["result"] = result  # Pyomo takes any other attribute for a section of its own


def _solution(model: pyo.ConcreteModel, result: Certified) -> Solution:
    """Return the variables' values, as `model.solutions.load_from` takes them."""
    solution = Solution()
    solution.status = SolutionStatus.optimal if result.status == "optimal" else SolutionStatus.feasible
    solution.gap, solution._cuid = result.gap, False
    for variable in model.component_data_objects(pyo.Var, descend_into=ALL_BLOCKS):
        if variable.value is not None and not math.isnan(variable.value):
            solution.variable[variable.name] = {"Value": variable.value}
    return solution

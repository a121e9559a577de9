"""HiGHS. It takes no lazy cuts, so those are added between solves."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import highspy

from slimpyomo.errors import VerificationError
from slimpyomo.solvers.base import Outcome, Run, as_values, unbounded_error
from slimpyomo.solvers.persistent import CallbackGuard, PersistentSolver

_STATUS = highspy.HighsModelStatus
_STOPPED = (_STATUS.kTimeLimit, _STATUS.kInterrupt, _STATUS.kIterationLimit, _STATUS.kSolutionLimit)
# With a good start in hand, these only cost time.
_PROVING_ONLY = {
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_allow_restart": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_pscost_minreliable": 0,
}


def new_highs() -> highspy.Highs:
    return _tamed(highspy.Highs())


def _tamed(highs: highspy.Highs) -> highspy.Highs:
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", 1)
    return highs


def on_new_thread(work: Callable[[], Any]) -> Any:
    """HiGHS keeps one pool of workers for each thread that calls it.

    That pool refuses another number of workers, and is dead in a forked child. On a thread of its own, a run leaves
    none behind, and touches none of the user's.
    """
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()


def run_highs(highs: highspy.Highs) -> Any:
    """Run HiGHS, and return its status."""
    on_new_thread(highs.run)
    if highs.getModelStatus() == _STATUS.kUnboundedOrInfeasible:
        highs.setOptionValue("presolve", "off")
        on_new_thread(highs.run)
    if highs.getModelStatus() in (_STATUS.kUnbounded, _STATUS.kUnboundedOrInfeasible):
        raise unbounded_error()
    return highs.getModelStatus()


class Highs(PersistentSolver):
    interface_name = "highs"

    def check_options(self) -> None:
        self._apply_options(new_highs())

    def native_variables(self) -> list[Any]:
        return [self.interface._pyomo_var_to_solver_var_map[id(variable)] for variable in self.variables]

    def load(self, model: Any, variables: list[Any]) -> None:
        super().load(model, variables)
        _tamed(self.native)

    def run(self, run: Run) -> Outcome:
        self.update()
        highs, columns = self.native, self.native_variables()
        settings = {
            "random_seed": self.seed,
            "time_limit": float(run.seconds),
            "mip_rel_gap": float(run.gap),
            "mip_abs_gap": 0.0,
            "mip_feasibility_tolerance": 1e-8,
        }
        for key, value in (settings | (_PROVING_ONLY if run.start is not None else {})).items():
            highs.setOptionValue(key, value)
        self._apply_options(highs)
        if run.start is not None:
            highs.setSolution(len(columns), columns, run.start)
        guard, found = CallbackGuard(lambda: None), []

        def watch(event: Any) -> None:
            event.interrupt(guard.call(run.should_stop, event.data_out.mip_dual_bound, fallback=True))

        highs.cbMipInterrupt.subscribe(watch)
        highs.cbMipSolution.subscribe(lambda event: found.append(as_values(event.data_out.mip_solution)[columns]))
        try:
            status = run_highs(highs)
        finally:
            highs.cbMipInterrupt.clear()
            highs.cbMipSolution.clear()
        guard.raise_stored()
        if status == _STATUS.kInfeasible:
            return Outcome(True, [], math.inf)
        if status != _STATUS.kOptimal and status not in _STOPPED:
            raise VerificationError(f"HiGHS failed ({highs.modelStatusToString(status)}). Try solver='scip'.")
        if highs.getSolution().value_valid:
            found.append(as_values(highs.getSolution().col_value)[columns])
        is_optimal, is_mip = status == _STATUS.kOptimal, any(variable.is_integer() for variable in self.variables)
        bound = highs.getInfo().mip_dual_bound if is_mip else highs.getObjectiveValue() if is_optimal else -math.inf
        return Outcome(is_optimal, found[::-1], bound)

    def _apply_options(self, highs: Any) -> None:
        for key, value in self.options.items():
            with self.naming_option(key, TypeError, ValueError):
                if highs.setOptionValue(key, value) == highspy.HighsStatus.kError:
                    raise ValueError(key)

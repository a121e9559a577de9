"""HiGHS. It takes no lazy cuts, so those are added between solves."""

import math
from typing import Any

import highspy

from slimpyomo.errors import VerificationError
from slimpyomo.solvers.base import CallbackGuard, Outcome, PersistentSolver, Run, as_values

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


class Highs(PersistentSolver):
    interface_name = "highs"

    def check_options(self) -> None:
        highs = highspy.Highs()
        highs.setOptionValue("output_flag", False)
        self._apply_options(highs)

    def native_variables(self) -> list[Any]:
        return [self.interface._pyomo_var_to_solver_var_map[id(variable)] for variable in self.variables]

    def load(self, model: Any, variables: list[Any]) -> None:
        super().load(model, variables)
        self.native.setOptionValue("output_flag", False)

    def run(self, run: Run) -> Outcome:
        self.interface.update()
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
            highs.run()
        finally:
            highs.cbMipInterrupt.clear()
            highs.cbMipSolution.clear()
        guard.raise_stored()
        status = highs.getModelStatus()
        if status == _STATUS.kInfeasible:
            return Outcome(True, [], math.inf)
        if status != _STATUS.kOptimal and status not in _STOPPED:
            raise VerificationError(f"HiGHS failed ({highs.modelStatusToString(status)}). Try solver='scip'.")
        if highs.getSolution().value_valid:
            found.append(as_values(highs.getSolution().col_value)[columns])
        return Outcome(status == _STATUS.kOptimal, found[::-1], highs.getInfo().mip_dual_bound)

    def _apply_options(self, highs: Any) -> None:
        for key, value in self.options.items():
            with self.naming_option(key, TypeError, ValueError):
                if highs.setOptionValue(key, value) == highspy.HighsStatus.kError:
                    raise ValueError(key)

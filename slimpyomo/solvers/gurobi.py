"""Gurobi, through `gurobi_persistent`. gurobipy is optional, so it is imported on use."""

import math
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyomo.common.dependencies import attempt_import

from slimpyomo.errors import SolverUnavailableError, VerificationError
from slimpyomo.solvers.base import FEASIBILITY_TOLERANCE, Outcome, Row, Run, as_bound, as_values, unbounded_error
from slimpyomo.solvers.persistent import CallbackGuard, PersistentSolver

gurobipy, _ = attempt_import("gurobipy")

_LICENCE_ERRORS = (10009, 10010)


class Gurobi(PersistentSolver):
    interface_name = "gurobi_persistent"
    lazy_cuts = True

    def probe(self) -> Any:
        interface = super().probe()
        interface._register_env_client()  # Pyomo releases the licence on deletion, though only loading takes it
        return interface

    def check_options(self) -> None:
        if self.options:
            with gurobipy.Env(empty=True) as environment:
                self._apply_options(environment)

    def run(self, run: Run) -> Outcome:
        self.update()
        model, self.columns = self.native, self.native_variables()
        lazy = int(run.separator is not None)
        settings = {
            "OutputFlag": 0,
            "Threads": 1,
            "Seed": self.seed,
            "TimeLimit": min(run.seconds, 1e20),
            "MIPGap": run.gap,
            "FeasibilityTol": FEASIBILITY_TOLERANCE,
            "IntFeasTol": FEASIBILITY_TOLERANCE,
            "LazyConstraints": lazy,
            "PreCrush": lazy,
        }
        for key, value in settings.items():
            model.setParam(key, value)
        self._apply_options(model)
        if run.start is not None:
            model.setAttr("Start", self.columns, run.start.tolist())
        guard, self._was_stopped = CallbackGuard(model.terminate), False
        with _naming_failures():
            model.optimize(lambda _, where: guard.call(self._callback, run, where))
        guard.raise_stored()
        self.nodes = int(getattr(model, "NodeCount", 0))
        if model.Status == gurobipy.GRB.INTERRUPTED and not self._was_stopped:
            signal.raise_signal(signal.SIGINT)  # Gurobi took a Ctrl-C for itself
        if model.Status == gurobipy.GRB.UNBOUNDED or (model.Status == gurobipy.GRB.INF_OR_UNBD and self._can_fall()):
            raise unbounded_error()
        if model.Status in (gurobipy.GRB.INF_OR_UNBD, gurobipy.GRB.INFEASIBLE):
            return Outcome(True, [], math.inf)
        solutions = [as_values(model.getAttr("X", self.columns))] if model.SolCount else []
        return Outcome(model.Status == gurobipy.GRB.OPTIMAL, solutions, as_bound(getattr(model, "ObjBound", -1e20)))

    def _can_fall(self) -> bool:
        """Say whether the LP relaxation is unbounded, where presolve could not tell that from infeasible."""
        with self.native.relax() as relaxed:
            relaxed.setParam("DualReductions", 0)
            relaxed.optimize()
            return bool(relaxed.Status == gurobipy.GRB.UNBOUNDED)

    def _apply_options(self, target: Any) -> None:
        for key, value in self.options.items():
            with self.naming_option(key, gurobipy.GurobiError, AttributeError, TypeError, ValueError):
                target.setParam(key, value)

    def _callback(self, run: Run, where: int) -> None:
        model, event = self.native, gurobipy.GRB.Callback
        if where == event.MIP:
            self.nodes = int(model.cbGet(event.MIP_NODCNT))
        if run.should_stop(as_bound(model.cbGet(event.MIP_OBJBND)) if where == event.MIP else -math.inf):
            self._was_stopped = True
            model.terminate()
        if run.separator is None:
            return
        if where == event.MIPSOL:
            for cut in run.separator.cuts_at_incumbent(as_values(model.cbGetSolution(self.columns))):
                model.cbLazy(self._inequality(cut))
        elif where == event.MIPNODE and model.cbGet(event.MIPNODE_STATUS) == gurobipy.GRB.OPTIMAL:
            for cut in run.separator.cuts_at_fraction(as_values(model.cbGetNodeRel(self.columns))):
                model.cbLazy(self._inequality(cut))
            if (values := run.separator.proposal()) is not None:
                model.cbSetSolution(self.columns, values.tolist())

    def _inequality(self, cut: Row) -> Any:
        return gurobipy.LinExpr(cut.coefficients.tolist(), [self.columns[k] for k in cut.columns]) >= cut.lower


@contextmanager
def _naming_failures() -> Iterator[None]:
    try:
        yield
    except gurobipy.GurobiError as error:
        if error.errno in _LICENCE_ERRORS:
            raise SolverUnavailableError(
                "Gurobi's licence does not cover this model, most likely for its size. "
                "Use a free solver: solver='scip' or solver='highs'."
            ) from error
        raise VerificationError(f"Gurobi failed ({error}). Try solver='scip'.") from error

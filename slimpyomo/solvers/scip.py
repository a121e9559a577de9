"""SCIP, through `scip_persistent`. Lazy cuts come from a native constraint handler."""

from collections.abc import Callable
from functools import cache
from typing import Any

import pyscipopt
from pyscipopt import SCIP_EVENTTYPE, SCIP_HEURTIMING, SCIP_PARAMSETTING, SCIP_RESULT, SCIP_STAGE

from slimpyomo.errors import VerificationError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.process import muted_stderr
from slimpyomo.solvers.base import FEASIBILITY_TOLERANCE, Outcome, Row, Run, Separator, as_bound, as_values
from slimpyomo.solvers.persistent import CallbackGuard, PersistentSolver

# Symmetry handling, splitting into components and restarts all assume that SCIP sees every constraint.
_LAZY_SETTINGS = {
    "misc/usesymmetry": 0,
    "constraints/components/maxprerounds": 0,
    "constraints/components/propfreq": -1,
    "presolving/maxrestarts": 0,
    "estimation/restarts/restartpolicy": "n",
}
_MOST_SOLUTIONS = 20


class Scip(PersistentSolver):
    interface_name = "scip_persistent"
    lazy_cuts = True
    nonlinear = True

    def version(self) -> str | None:
        return super().version() and _own_version()

    def check_options(self) -> None:
        if self.options:
            self._apply_options(pyscipopt.Model())

    def load(self, model: Any, variables: list[Any]) -> None:
        super().load(model, variables)
        self._watcher: _Watcher | None = None
        self._handler: _LazyRows | None = None

    def run(self, run: Run) -> Outcome:
        self.update()
        scip, self.columns = self.native, self.native_variables()
        self.terms, self.guard = run, _AudibleGuard(scip.interruptSolve)
        self._include_plugins(run.separator)
        scip.setParams(
            {
                "display/verblevel": 0,
                "misc/catchctrlc": False,
                "numerics/feastol": FEASIBILITY_TOLERANCE,
                "randomization/randomseedshift": self.seed,
                "limits/time": min(run.seconds, 1e20),
                "limits/gap": run.gap,
            }
        )
        self._apply_options(scip)
        if run.start is not None and run.separator is None:
            scip.addSol(self.solution_of(run.start, scip.createSol()))
        try:
            with muted_stderr:  # SoPlex complains there each time that SCIP retries an LP at a finer tolerance
                scip.optimize()
            solutions = [self.values_in(solution) for solution in scip.getSols()[:_MOST_SOLUTIONS]]
            self.nodes = scip.getNTotalNodes()
            finished = scip.getStatus() in ("optimal", "gaplimit", "infeasible")
            return Outcome(finished, solutions, as_bound(scip.getDualbound()))
        except Exception as error:
            raise VerificationError(f"SCIP failed ({error}). Rescale large features, or try another solver.") from error
        finally:
            scip.freeTransform()  # left to the garbage collector, this would call plugins that are half torn down
            self.guard.raise_stored()

    def values_in(self, solution: Any) -> Floats:
        value = self.native.getSolVal
        return as_values([value(solution, variable) for variable in self.columns])

    def solution_of(self, values: Floats, solution: Any) -> Any:
        """Fill a native solution, with the variable that Pyomo adds to carry the objective."""
        for variable, native, value in zip(self.variables, self.columns, values.tolist(), strict=True):
            variable.set_value(value, skip_validation=True)
            self.native.setSolVal(solution, native, value)
        self.native.setSolVal(solution, self.interface._obj_var, self.model.objective())
        return solution

    def _apply_options(self, scip: Any) -> None:
        for key, value in self.options.items():
            with self.naming_option(key, KeyError, LookupError, ValueError, TypeError):
                scip.setParam(key, value)

    def _include_plugins(self, separator: Separator | None) -> None:
        scip = self.native
        if self._watcher is None:
            self._watcher = _Watcher(self)
            scip.includeEventhdlr(self._watcher, "watcher", "reports the bound and stops on request")
        if separator is not None and self._handler is None:
            if separator.carries_the_objective:
                scip.setSeparating(SCIP_PARAMSETTING.OFF)
                scip.setHeuristics(SCIP_PARAMSETTING.OFF)
            scip.setParams(_LAZY_SETTINGS)
            self._handler = _LazyRows(self)
            last = -5_000_000
            scip.includeConshdlr(
                self._handler,
                "lazy_rows",
                "",
                enfopriority=last,
                chckpriority=last,
                sepafreq=1,
                needscons=False,
            )
            timing = SCIP_HEURTIMING.BEFORENODE | SCIP_HEURTIMING.AFTERLPNODE
            scip.includeHeur(_Proposals(self), "proposals", "", "P", timingmask=timing)


@cache
def _own_version() -> str:
    """Pyomo reports the version of PySCIPOpt."""
    return str(pyscipopt.Model().version())


class _AudibleGuard(CallbackGuard):
    """Progress and lazy rules may write to standard error."""

    def call(self, action: Callable[..., Any], *arguments: Any, fallback: Any = None) -> Any:
        with muted_stderr.lifted():
            return super().call(action, *arguments, fallback=fallback)


class _Watcher(pyscipopt.Eventhdlr):
    _EVENTS = (
        SCIP_EVENTTYPE.NODESOLVED | SCIP_EVENTTYPE.LPEVENT | SCIP_EVENTTYPE.PRESOLVEROUND | SCIP_EVENTTYPE.ROWADDEDLP
    )

    def __init__(self, solver: Scip) -> None:
        self.solver = solver

    def eventinit(self) -> None:
        self.model.catchEvent(self._EVENTS, self)

    def eventexec(self, event: Any) -> None:
        stage = self.model.getStage()
        if stage in (SCIP_STAGE.PRESOLVING, SCIP_STAGE.SOLVING):
            bound = as_bound(self.model.getDualbound() if stage == SCIP_STAGE.SOLVING else -1e20)
            self.solver.nodes = self.model.getNTotalNodes()
            if self.solver.guard.call(self.solver.terms.should_stop, bound):
                self.model.interruptSolve()


class _LazyRows(pyscipopt.Conshdlr):
    def __init__(self, solver: Scip) -> None:
        self.solver = solver

    @property
    def separator(self) -> Separator:
        assert self.solver.terms.separator is not None
        return self.solver.terms.separator

    def conslock(self, constraint: Any, locktype: Any, down: int, up: int) -> None:
        """Keep presolve from fixing a variable in a direction that a missing constraint would forbid."""
        for column in self.separator.involved:
            self.model.addVarLocksType(self._transformed(column), locktype, down + up, down + up)
        for column in self.separator.may_rise_freely:
            self.model.addVarLocksType(self._transformed(column), locktype, down, up)

    def conscheck(self, constraints: Any, solution: Any, *_: Any) -> dict[str, Any]:
        cuts = self.solver.guard.call(self.separator.cuts_at_incumbent, self.solver.values_in(solution), fallback=True)
        return {"result": SCIP_RESULT.INFEASIBLE if cuts else SCIP_RESULT.FEASIBLE}

    def consenfolp(self, *_: Any) -> dict[str, Any]:
        return {"result": self.solver.guard.call(self._enforce, fallback=SCIP_RESULT.CUTOFF)}

    def consenfops(self, *_: Any) -> dict[str, Any]:
        """Where the LP has failed, a cut would not move the solution, so SCIP is told to branch."""
        return self.conscheck(None, None)

    def conssepalp(self, *_: Any) -> dict[str, Any]:
        return {"result": self.solver.guard.call(self._separate, fallback=SCIP_RESULT.DIDNOTRUN)}

    def _enforce(self) -> Any:
        cuts = self.separator.cuts_at_incumbent(self.solver.values_in(None))
        for cut in cuts:
            self.model.addCons(pyscipopt.quicksum(c * variable for variable, c in self._terms(cut)) >= cut.lower)
        return SCIP_RESULT.CONSADDED if cuts else SCIP_RESULT.FEASIBLE

    def _separate(self) -> Any:
        result = SCIP_RESULT.DIDNOTFIND
        for cut in self.separator.cuts_at_fraction(self.solver.values_in(None)):
            row = self.model.createEmptyRowUnspec(lhs=cut.lower, rhs=None, local=False, removable=True)
            self.model.cacheRowExtensions(row)
            for variable, coefficient in self._terms(cut):
                self.model.addVarToRow(row, variable, coefficient)
            self.model.flushRowExtensions(row)
            empty = self.model.addCut(row, forcecut=True)
            self.model.addPoolCut(row)
            self.model.releaseRow(row)
            if empty:
                return SCIP_RESULT.CUTOFF
            result = SCIP_RESULT.SEPARATED
        return result

    def _terms(self, cut: Row) -> list[tuple[Any, float]]:
        return list(zip(map(self._transformed, cut.columns.tolist()), cut.coefficients.tolist(), strict=True))

    def _transformed(self, column: int) -> Any:
        return self.model.getTransformedVar(self.solver.columns[column])


class _Proposals(pyscipopt.Heur):
    def __init__(self, solver: Scip) -> None:
        self.solver = solver

    def heurexec(self, *_: Any) -> dict[str, Any]:
        return {"result": SCIP_RESULT.FOUNDSOL if self.solver.guard.call(self._propose) else SCIP_RESULT.DIDNOTFIND}

    def _propose(self) -> bool:
        assert self.solver.terms.separator is not None
        values = self.solver.terms.separator.proposal()
        if values is None:
            return False
        return bool(
            self.model.trySol(self.solver.solution_of(values, self.model.createOrigSol(self)), printreason=False)
        )

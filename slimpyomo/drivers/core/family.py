"""The steps of every solve: read, search, and then verify or explain."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import joblib
import pyomo.environ as pyo

from slimpyomo.data.checks import integer, number
from slimpyomo.data.column_options import as_names
from slimpyomo.drivers.core.checkpoint import Checkpoint
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.conflict import explain_conflict
from slimpyomo.drivers.core.control import Control
from slimpyomo.drivers.core.progress import progress_display
from slimpyomo.drivers.core.search import IMPROVEMENTS, Search, Settings
from slimpyomo.drivers.core.solution_pool import Wanted
from slimpyomo.drivers.core.standard_form import StandardForm
from slimpyomo.errors import InputError, list_some
from slimpyomo.kernels.process import one_blas_thread, paused_collector
from slimpyomo.kernels.warm_up import warm_up
from slimpyomo.linear.linearize import Linearized
from slimpyomo.models.parts.variables import keeping_variables
from slimpyomo.solvers.base import Solver

_LEAST_SECONDS_A_BLOCK = 5.0


class Family(NamedTuple):
    """What differs between scores, rule sets, regions and a user's own models."""

    kernels: str  # the folder of compiled code that it needs
    read: Callable[[Linearized], StandardForm]
    search: type[Search]
    run: Callable[[Any, Solver, str], None]  # takes the search, the solver and the method
    certify: Callable[[Any], Any]  # verifies the search's best, and returns the result
    noun: str
    limits: str  # what the factory was given
    verifying: float = 0.0  # the time to leave for it, as a multiple of the time taken to read the model
    can_resume: bool = True  # which it cannot if its loss is code, as nothing could tell whether that has changed

    def solve(
        self,
        model: pyo.ConcreteModel,
        solver: Solver,
        method: str,
        settings: Settings,
        time_limit: float | None,
        verbose: bool | None,
        control: Control | None = None,
    ) -> Any:
        """Only a solve with a `control` can be resumed. For a filled pool, see `_certify_pool`."""

        def run(search: Search) -> Search:
            if search.bound < math.inf:
                self.run(search, solver, method)
            return search

        def is_infeasible(seconds: float, standard_form: StandardForm) -> bool | None:
            try:
                search = run(
                    self.search(standard_form, settings._replace(gap=math.inf, wanted=Wanted()), clock.share(seconds))
                )
            except InputError:  # without a block, a variable or the objective may lose its bounds
                return False
            return True if search.bound == math.inf else False if search.best is not None else None

        solver.check_time_limit(time_limit)
        warm_up(self.kernels, silent=self.kernels == "tree" or (verbose is not None and not verbose))
        with running(time_limit) as clock, ExitStack() as stack:
            with paused_collector:
                standard_form = self.read(Linearized(model))
                # Lazy rules see trial cards in the variables. After a failure, none must be mistaken for a solution.
                stack.enter_context(keeping_variables(model, only_on_error=True))
            clock.time_limit -= min(
                self.verifying * clock.elapsed * min(settings.wanted.most, 10), clock.time_limit / 2
            )
            with progress_display(verbose) as show:
                search = self.search(standard_form, settings, clock, show)
                with (control or Control()).over(search):
                    run(search)
                if search.solution_pool.is_searched:
                    with paused_collector:
                        return self._certify_pool(search)
                if search.best is not None:
                    with paused_collector:
                        checkpoint = Checkpoint.of(search) if control and self.can_resume else None
                        return replace(self.certify(search), _checkpoint=checkpoint)
            if search.bound == math.inf:
                # Without its size limit, a model can take far longer to settle than the answer is worth.
                seconds = max(_LEAST_SECONDS_A_BLOCK, 3 * clock.elapsed)
                raise explain_conflict(standard_form, partial(is_infeasible, seconds), self.noun, self.limits)
            raise clock.no_solution(f"a {self.noun} that the model allows")

    def _certify_pool(self, search: Search) -> tuple[list[Any], bool]:
        """Return the members' results, and whether none is missing. The best is left in the model.

        A member's bound holds for all the solutions whose set is no earlier member's.
        """
        pool, trace, bound, results = search.solution_pool, search.trace, search.bound, []
        for member in reversed(pool.members):
            search.best, search.trace = member, list(trace)
            search.bound = max(bound, min(pool.bound, search.just_below(member.objective)))
            results.append(self.certify(search))
        return results[::-1], pool.is_full or pool.bound >= pool.ceiling


def read_settings(
    time_limit: float | None, n_jobs: int | None, seed: int, gap: float, improvements: Iterable[str] | None = None
) -> Settings:
    if time_limit is not None and time_limit != math.inf:
        number(time_limit, "time_limit", low=0)
    switches = IMPROVEMENTS if improvements is None else as_names(improvements)
    for name in (name for name in switches if name not in IMPROVEMENTS):
        raise InputError(f"There is no improvement {name!r}. List any of {list_some(IMPROVEMENTS)}, or none.")
    gap, seed = number(gap, "gap", 0, 1), integer(seed, "seed", 0, 2**30)
    return Settings(gap, seed, _threads(n_jobs), improvements=frozenset(switches))


@contextmanager
def running(time_limit: float | None) -> Iterator[Clock]:
    """Start the clock, catch Ctrl-C, and keep BLAS to one thread."""
    clock = Clock(time_limit)
    with clock.catching_interrupts(), one_blas_thread:
        yield clock


def _threads(n_jobs: int | None) -> int:
    if n_jobs is None:
        return int(joblib.cpu_count())
    if integer(n_jobs, "n_jobs") == 0:
        raise InputError("n_jobs cannot be 0. Give a number of threads, or -1 for all cores.")
    return int(n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs))

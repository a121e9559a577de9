"""The state of one solve: the best candidate, the bound, and their history."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.feasibility import Completion, FeasibilityCheck
from slimpyomo.drivers.core.solution_pool import SolutionPool, Wanted
from slimpyomo.drivers.result import ABSOLUTE_GAP, TracePoint
from slimpyomo.errors import VerificationError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.solvers.base import Row

DEFAULT_GAP = 1e-6
IMPROVEMENTS = ("polishing", "rounding", "chained_updates", "initialization")  # of the cutting-plane algorithms


class Settings(NamedTuple):
    gap: float
    seed: int
    threads: int
    shards: int | None = None
    improvements: frozenset[str] = frozenset(IMPROVEMENTS)
    wanted: Wanted = Wanted()


class Search:
    """The incumbent and the lower bound, which every algorithm of a solve shares.

    A candidate becomes the incumbent, `best`, only once it has passed the feasibility check.
    """

    resolution = ABSOLUTE_GAP  # objectives that are closer than this are equal
    step = 0.0  # every objective is a multiple of this, unless it is 0

    def __init__(
        self,
        standard_form: Any,
        settings: Settings,
        clock: Clock,
        show: Callable[[TracePoint], None] = lambda point: None,
    ) -> None:
        self.standard_form, self.settings, self.clock = standard_form, settings, clock
        self.feasibility = FeasibilityCheck(standard_form)
        self.best: Completion | None = None
        self.bound = -math.inf  # infinite once it is proved that there is no candidate
        self.bound_source = ""
        self.searched = 0.0
        self.is_tie_open = False  # a second loss has yet to be proved least
        self.steps: list[str] = []
        self.solver: str | None = None  # the first that has been called
        self.nodes = 0  # of that solver
        self.tangents: list[tuple[Floats, Row]] = []  # each with the point that it touches
        self.trace: list[TracePoint] = []
        self.on_report: Callable[[], None] = lambda: None
        self.solution_pool = SolutionPool(settings.wanted, np.zeros(0, np.int64))  # a family may tell sets apart
        self._show, self._shown_at = show, -math.inf

    @property
    def objective(self) -> float:
        return math.inf if self.best is None else self.best.objective

    @property
    def gap_to_close(self) -> float:
        return self.settings.gap

    @property
    def cutoff(self) -> float:
        """The objective below which a candidate is still worth finding."""
        if self.best is None or self.settings.gap == math.inf:
            return math.inf if self.best is None else -math.inf
        return self.just_below(self.objective)

    def just_below(self, objective: float) -> float:
        """Return the value that a candidate must beat, to count as better than one with this objective."""
        return objective - max(self.resolution / 2, 0.999 * self.gap_to_close * abs(objective))

    @property
    def is_proved(self) -> bool:
        return self.is_enough(self.bound)

    @property
    def is_over(self) -> bool:
        return self.is_proved or self.clock.expired

    def overtime(self) -> AbstractContextManager[None]:
        """Return the context in which to look for a first candidate."""
        return self.clock.overtime() if self.best is None else nullcontext()

    def is_enough(self, bound: float) -> bool:
        """Say whether nothing at this bound or above is worth finding."""
        bound = self.rounded(bound)
        return bound >= self.cutoff or (self.best is not None and self.gap_at(bound) <= self.gap_to_close)

    def gap_at(self, bound: float) -> float:
        if self.objective - bound <= self.resolution:
            return 0.0
        return (self.objective - bound) / abs(self.objective) if self.objective not in (0, math.inf) else math.inf

    def rounded(self, bound: float) -> float:
        return self.step * math.ceil(bound / self.step - 1e-6) if self.step and math.isfinite(bound) else bound

    def complete(self, candidate: Any) -> Completion | None:
        return self.feasibility.complete(candidate)

    def is_better(self, completion: Completion) -> bool:
        return completion.objective < self.objective - 1e-4 * self.resolution

    def offer(self, candidate: Any) -> bool:
        """Check a candidate, and return whether it is the new incumbent."""
        completion = self.complete(candidate)
        if completion is not None:
            self.solution_pool.add(completion)
        if completion is None or not self.is_better(completion):
            return False
        self.best = completion
        self.raise_bound(self.bound)
        self.report(always=True)
        return True

    def raise_bound(self, bound: float, bound_source: str = "") -> None:
        """Take a lower bound on every candidate's objective. Raise an error if the incumbent refutes it."""
        if (bound := self.rounded(bound)) > self.bound:
            self.bound, self.bound_source = bound, bound_source or self.bound_source
        if self.bound > self.objective + DEFAULT_GAP * abs(self.objective) + self.resolution:
            raise VerificationError(
                f"A bound of {self.bound:.9g} was claimed, but a verified card attains {self.objective:.9g}. "
                "Rescale very large features, weights or constraints, or try another solver."
            )
        self.report()

    def open_work(self) -> Any:
        """Return what a later search of this model needs, beside the best and the bound, in order to go on."""
        return None

    def take_up(self, work: Any) -> None:
        """Go on with an earlier search's `open_work`."""

    def note_step(self, step: str, solver: str | None = None) -> None:
        self.solver = self.solver or solver
        if step not in self.steps:
            self.steps.append(step)

    def trace_point(self) -> TracePoint:
        loss, bound = math.inf if self.best is None else self.best.loss, min(self.bound, self.objective)
        work = self.searched, self.nodes, len(self.tangents) + len(self.feasibility.lazy_cuts)
        return TracePoint(self.clock.elapsed, loss, self.objective, bound, self.gap_at(bound), *work)

    def report(self, always: bool = False) -> None:
        self.on_report()
        if always or self.clock.elapsed >= self._shown_at + 0.1:
            point = self.trace_point()
            if not self.trace or point[1:] != self.trace[-1][1:]:
                self.trace.append(point)
            self._shown_at = point.seconds
            self._show(point)

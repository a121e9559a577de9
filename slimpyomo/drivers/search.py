"""The state of one solve: the best card, the bound, and their history."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from slimpyomo.drivers.clock import Clock
from slimpyomo.drivers.judge import Completion, Judge
from slimpyomo.drivers.result import TracePoint, relative_gap
from slimpyomo.drivers.snapshot import Snapshot
from slimpyomo.errors import VerificationError
from slimpyomo.kernels.jit import Floats
from slimpyomo.kernels.propagation import HIGH, LOW, Rows, propagate
from slimpyomo.kernels.table import Table
from slimpyomo.solvers.base import Row
from slimpyomo.solvers.matrix import minimize

DEFAULT_GAP = 1e-6
_TIE_WIDTH = 5e-10


class Settings(NamedTuple):
    gap: float
    seed: int
    threads: int


class Search:
    """Every route improves one of these. A card counts only once the judge has accepted it."""

    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        clock: Clock,
        show: Callable[[TracePoint], None] = lambda point: None,
    ) -> None:
        self.snapshot, self.settings, self.clock = snapshot, settings, clock
        self.judge = Judge(snapshot)
        self.best: Completion | None = None
        self.bound = -math.inf  # infinite once it is proved that there is no card
        self.searched = 0.0
        self.steps: list[str] = []
        self.loss_cuts: list[tuple[Floats, Row]] = []
        self.trace: list[TracePoint] = []
        self._show, self._shown_at = show, -math.inf
        self.root, self.layout = snapshot.box.copy(), snapshot.layout
        feasible = propagate(self.judge.rows, self.root) and self._derive_limits()
        self.raise_bound(self.least_objective(self.root) if feasible else math.inf)
        self.least_costs = self.bound - snapshot.cost[snapshot.layout.loss] * self.root[LOW, snapshot.layout.loss]

    @cached_property
    def table(self) -> Table:
        rows, whole = self.snapshot.data.merged, self.snapshot.data.sample_weight.sum()
        return Table.build(rows.X.T, rows.positive / whole, rows.negative / whole)

    @property
    def objective(self) -> float:
        return math.inf if self.best is None else self.best.objective

    @property
    def gap_to_close(self) -> float:
        """The default gap is searched to zero, so that the price of a feature can break ties."""
        return self.settings.gap if self.settings.gap > DEFAULT_GAP else 0.0

    @property
    def cutoff(self) -> float:
        """The objective below which a card is still worth finding."""
        if self.best is None:
            return math.inf
        if self.settings.gap == math.inf:
            return -math.inf
        return self.objective - max(_TIE_WIDTH, 0.999 * self.gap_to_close * abs(self.objective))

    @property
    def is_over(self) -> bool:
        return self.bound >= self.cutoff or self.clock.expired

    def rows_to_beat(self) -> Rows:
        return self.judge.rows.with_objective(self.cutoff - self.snapshot.offset)

    def least_objective(self, boxes: Floats) -> float:
        """Return the least objective over a box, or over a stack of them."""
        cost, priced = self.snapshot.cost, np.flatnonzero(self.snapshot.cost)
        corners = boxes[..., np.where(cost[priced] > 0, LOW, HIGH), priced]
        return float((corners @ cost[priced]).min() + self.snapshot.offset)

    def offer(self, points: Floats) -> bool:
        """Show whole points and an intercept to the judge, and return whether they are the new best card."""
        loss = self.judge.loss(points)
        if self.snapshot.cost[self.snapshot.layout.loss] * loss + self.least_costs >= self.objective:
            return False
        completion = self.judge.complete(points, loss)
        if completion is None or completion.objective >= self.objective - 1e-13:
            return False
        self.best = completion
        self.raise_bound(self.bound)
        self.report(always=True)
        return True

    def find_any_card(self) -> None:
        """If heuristics found nothing, ask a MIP for a card that meets the rows, or for proof that none does."""
        if self.best is None and not self.is_over:
            judge, integer = self.judge, self.snapshot.integer
            values, bound = minimize(
                np.zeros(len(integer)), judge.matrix, judge.sides, self.root, integer, self.clock.remaining
            )
            if values is not None:
                self.offer(values[self.snapshot.card_columns])
            elif bound == math.inf:
                self.raise_bound(bound)

    def raise_bound(self, bound: float) -> None:
        """Take a lower bound on every card's objective. One that a known card refutes ends the solve."""
        self.bound = max(self.bound, bound)
        if self.best is not None and self.bound > self.objective + DEFAULT_GAP * abs(self.objective) + 1e-9:
            raise VerificationError(
                f"A bound of {self.bound:.9g} was claimed, but a verified card attains {self.objective:.9g}. "
                "Rescale very large features or rows, or try another solver."
            )
        self.report()

    def note_step(self, step: str) -> None:
        if step not in self.steps:
            self.steps.append(step)

    def report(self, always: bool = False) -> None:
        seconds = self.clock.elapsed
        if always or seconds >= self._shown_at + 0.1:
            loss = math.inf if self.best is None else self.best.loss
            bound = min(self.bound, self.objective)
            point = TracePoint(seconds, loss, self.objective, bound, relative_gap(self.objective, bound), self.searched)
            if not self.trace or point[1:] != self.trace[-1][1:]:
                self.trace.append(point)
            self._shown_at = seconds
            self._show(point)

    def _derive_limits(self) -> bool:
        """Let the LP relaxation say how many features and sources the rows allow. False if it allows nothing."""
        layout, judge = self.snapshot.layout, self.judge
        most = []
        for columns in (layout.size, slice(layout.asked, layout.asked + layout.sources)):
            count = np.zeros(len(self.snapshot.cost))
            count[columns] = 1.0
            bound = minimize(-count, judge.matrix, judge.sides, self.root, np.zeros(len(count), bool)).bound
            if bound == math.inf:
                return False
            most.append(math.floor(min(-bound + 1e-4, self.root[HIGH, columns].sum())))
        self.root[HIGH, layout.size] = most[0]
        self.layout = layout._replace(most_sources=most[1] if most[1] < most[0] else layout.sources)
        return propagate(judge.rows, self.root)

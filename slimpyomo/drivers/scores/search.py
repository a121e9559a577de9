"""The state of one solve: the best card, the bound, and their history."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.judge import Completion, Judge, with_cuts
from slimpyomo.drivers.result import TracePoint, relative_gap
from slimpyomo.drivers.scores.snapshot import Snapshot
from slimpyomo.errors import VerificationError
from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.logistic.strips import sorted_into_runs
from slimpyomo.kernels.tree.propagation import HIGH, LOW, Rows, propagate
from slimpyomo.kernels.tree.table import Table
from slimpyomo.solvers.base import Row

DEFAULT_GAP = 1e-6
_TIE_WIDTH = 5e-10


class Settings(NamedTuple):
    gap: float
    seed: int
    threads: int
    shards: int | None = None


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
        self._ordered: Rows | None = None
        self.best: Completion | None = None
        self.bound = -math.inf  # infinite once it is proved that there is no card
        self.searched = 0.0
        self.aspiration = math.inf  # for a while, look only for cards below this
        self.is_smallest = False  # proved: no card with fewer features has as low an objective
        self.is_tie_open = False  # a second loss has yet to be proved least
        self.steps: list[str] = []
        self.loss_cuts: list[tuple[Floats, Row]] = []
        self.trace: list[TracePoint] = []
        self._show, self._shown_at = show, -math.inf
        self.root, self.layout = snapshot.box[:, : snapshot.width].copy(), snapshot.layout
        # The objective is at least this, plus its terms in the variables of `root`.
        self.offset = snapshot.offset + float(np.minimum(snapshot.cost[snapshot.width :], 0).sum())
        feasible = propagate(self.rows, self.root) and self._derive_limits()
        self.raise_bound(self.least_objective(self.root) if feasible else math.inf)
        self.least_costs = self.bound - snapshot.cost[snapshot.layout.loss] * self.root[LOW, snapshot.layout.loss]

    @cached_property
    def table(self) -> Table:
        """The distinct rows. For the 0-1 loss they keep the data's order, which the indicators follow."""
        rows, whole = self.snapshot.data.merged, self.snapshot.data.sample_weight.sum()
        table = Table.build(rows.X.T, rows.positive / whole, rows.negative / whole)
        return sorted_into_runs(table) if self.snapshot.formulation.kind == "risk" else table

    @property
    def rows(self) -> Rows:
        """The rows over the variables of `root`."""
        return self._ordered or self.judge.plain.rows

    def order_twins(self, earlier_twin: Ints) -> None:
        """Search only among the cards that select a feature together with its earlier twin. No cut may follow."""
        plain, first = self.judge.plain, self.layout.selected
        pairs = [np.array([j, k]) for k, j in enumerate(earlier_twin) if j >= 0]
        if rows := [Row(first + pair, np.array([1.0, -1.0]), 0.0) for pair in pairs]:
            self._ordered = Rows.build(plain.rows.cost, *with_cuts(plain.matrix, plain.sides, rows), plain.rows.integer)
            self.layout = self.layout._replace(earlier_twin=earlier_twin)

    @property
    def objective(self) -> float:
        return math.inf if self.best is None else self.best.objective

    @property
    def gap_to_close(self) -> float:
        """For a risk score the default gap is searched to zero, so that the price of a feature breaks ties."""
        breaks_ties = self.snapshot.formulation.kind == "risk" and self.settings.gap <= DEFAULT_GAP
        return 0.0 if breaks_ties else self.settings.gap

    @property
    def cutoff(self) -> float:
        """The objective below which a card is still worth finding."""
        if self.best is None:
            return self.aspiration
        if self.settings.gap == math.inf:
            return -math.inf
        return min(self.aspiration, self.objective - max(_TIE_WIDTH, 0.999 * self.gap_to_close * abs(self.objective)))

    @property
    def is_over(self) -> bool:
        return self.bound >= self.cutoff or self.clock.expired

    def most_features(self, box: Floats) -> int:
        """Return the most non-zero points in a box. In an edited model, `size` may no longer count them."""
        return int(box[HIGH, self.layout.size]) if self.snapshot.is_standard else self.layout.intercept

    def box_of_subset(self, selected: Flags) -> Floats | None:
        """Return the box of the cards that use just these features, or None if the rows allow none."""
        box = self.root.copy()
        box[:, self.layout.selected : self.layout.size] = selected
        return box if propagate(self.rows, box) else None

    def rows_to_beat(self) -> Rows:
        return self.rows.with_objective(self.cutoff - self.offset)

    def least_objective(self, boxes: Floats) -> float:
        """Return the least objective over a box, or over a stack of them."""
        cost, priced = self.rows.cost, np.flatnonzero(self.rows.cost)
        corners = boxes[..., np.where(cost[priced] > 0, LOW, HIGH), priced]
        return float((corners @ cost[priced]).min() + self.offset)

    def offer(self, points: Floats) -> bool:
        """Show whole points and an intercept to the judge, and return whether they are the new best card."""
        if self.judge.has_rejected(points):
            return False
        weight = self.snapshot.cost[self.snapshot.layout.loss] * self.snapshot.loss_is_true
        if weight and weight * self.judge.loss(points) + self.least_costs >= self.objective:
            return False
        completion = self.judge.complete(points)
        if completion is None or completion.objective >= self.objective - 1e-13:
            return False
        self.best = completion
        self.raise_bound(self.bound)
        self.report(always=True)
        return True

    def find_any_card(self) -> None:
        """If heuristics found nothing, ask a MIP for a card that meets the plain rows, or for proof that none does."""
        if self.best is None and not self.is_over:
            values, bound = self.judge.plain.minimize(0 * self.rows.cost, self.root, True, self.clock.remaining)
            if values is not None:
                self.offer(values[self.snapshot.card_columns])
            elif bound == math.inf:
                self.raise_bound(bound)

    def in_parallel(self, work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """Run a kernel on each item, on all threads, and halt the kernels when time runs out."""
        halt = self.table.halt
        with ThreadPoolExecutor(self.settings.threads) as pool:
            try:
                futures = [pool.submit(work, item) for item in items]
                while wait(futures, timeout=0.1).not_done:
                    halt[0] = self.clock.expired
                    self.report()
            except BaseException:
                halt[0] = True
                raise
        return [future.result() for future in futures]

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
        layout, most = self.layout, []
        for columns in (slice(layout.size, layout.size + 1), slice(layout.asked, layout.asked + layout.sources)):
            count = np.zeros(self.root.shape[1])
            count[columns] = 1.0
            bound = self.judge.plain.minimize(-count, self.root, whole=False).bound
            if bound == math.inf:
                return False
            most.append(math.floor(min(-bound + 1e-4, self.root[HIGH, columns].sum())))
        self.root[HIGH, layout.size] = most[0]
        self.layout = layout._replace(most_sources=most[1] if most[1] < most[0] else layout.sources)
        return propagate(self.rows, self.root)

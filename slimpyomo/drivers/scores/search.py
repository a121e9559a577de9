"""The search for a score: its box, its constraints, and its threads."""

import copy
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import numpy as np

from slimpyomo.drivers.core.feasibility import FeasibilityCheck
from slimpyomo.drivers.core.search import DEFAULT_GAP, Search
from slimpyomo.drivers.core.solution_pool import SolutionPool
from slimpyomo.drivers.scores.probing import implied_constraints
from slimpyomo.drivers.scores.standard_form import ScoreStandardForm
from slimpyomo.errors import SlimPyomoError
from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.tree.propagation import HIGH, LOW, Constraints, propagate, restrict
from slimpyomo.kernels.tree.table import Table
from slimpyomo.solvers.base import Row
from slimpyomo.solvers.program import Program

_MOST_FEATURES_FOR_ANY_LP = (
    1000  # beyond, it takes a second, and only a block's constraint on several variables is worth that
)


class ScoreSearch(Search):
    """`root` is the box of all cards, over the variables before the indicators."""

    standard_form: ScoreStandardForm

    def __init__(self, standard_form: ScoreStandardForm, *terms: Any) -> None:
        super().__init__(standard_form, *terms)
        self.loss = standard_form.loss
        self.layout = standard_form.layout._replace(corners=standard_form.corners)
        self.trial_cutoff = math.inf  # for a while, look only for cards below this
        self.is_smallest = False  # proved: no card with fewer features has as low an objective
        self.root = standard_form.box[:, : standard_form.width].copy()
        # The objective is at least this, plus its terms in the variables of `root`.
        self.offset = standard_form.offset + float(np.minimum(standard_form.cost[standard_form.width :], 0).sum())
        self.resolution *= min(1.0, float(np.abs(standard_form.cost).max()) or 1.0)
        self.saved_trees: dict[str, Any] = {}  # an earlier search's, by name
        self.finished_stages: set[str] = set()  # by this search, or by one that it resumes
        self.tree_savers: dict[str, Callable[[], Any]] = {}
        self.fallback_reason = ""  # why branch and bound has left the whole model to the solver
        self._derived: list[Row] = []
        self._relaxation: tuple[Program | None, Program] = None, standard_form
        self._plain: tuple[Program | None, Program] = None, standard_form
        layout, wanted = self.layout, self.settings.wanted
        asked = layout.asked + np.arange(layout.raw_columns)
        self.solution_pool = SolutionPool(
            wanted, asked if wanted.by == "sources" else np.arange(layout.selected, layout.size)
        )
        self.note_step("start")
        feasible = propagate(self.constraints, self.root) and self._derive_constraints() and self._derive_limits()
        self.raise_bound(self.least_objective(self.root) if feasible else math.inf)
        self.least_costs = (
            self.bound - standard_form.cost[standard_form.layout.loss] * self.root[LOW, standard_form.layout.loss]
        )
        self.obstacle = standard_form.obstacle_to_branch_and_bound(self.root)

    def open_work(self) -> Any:
        return self.saved_trees | {name: save() for name, save in self.tree_savers.items()}, self.finished_stages

    def take_up(self, work: Any) -> None:
        self.saved_trees, self.finished_stages = dict(work[0]), set(work[1])

    def once(self, stage: str, work: Callable[[], Any]) -> None:
        """Do a stage of the search, unless an earlier search has finished it. One that is cut short is done again."""
        if stage not in self.finished_stages:
            work()
            if not self.is_over:
                self.finished_stages.add(stage)

    def within(self, box: Floats, cutoff: float) -> "ScoreSearch":
        """Return a search of a part of the root, with an incumbent and a bound of its own. It fills the same pool."""
        part = copy.copy(self)
        part.root, part.trial_cutoff, part.best, part.searched = box, cutoff, None, 0.0
        part.bound, part.settings = self.least_objective(box), self.settings._replace(shards=None)
        part.saved_trees, part.tree_savers, part.finished_stages, part.trace = {}, {}, set(), []
        part.tangents, part.on_report, part._show = [], self.report, lambda point: None
        return part

    @property
    def loss_weight(self) -> float:
        return float(self.standard_form.cost[self.layout.loss])

    def in_units_of_loss(self, objective: float) -> float:
        """Restate an objective as heuristics weigh cards. Where it does not hold the loss, any loss may beat it."""
        return (objective - self.offset) / self.loss_weight if self.loss_weight > 0 else math.inf

    @property
    def table(self) -> Table:
        return self.loss.table

    @property
    def plain(self) -> Program:
        """A relaxation of the model and its lazy cuts: without the indicators, and the constraints that hold any."""
        whole, width = self.feasibility.program, self.standard_form.width
        if width < len(whole.cost) and self._plain[0] is not whole:
            kept = np.flatnonzero(np.diff(whole.matrix[:, width:].indptr) == 0)
            constraints = whole.matrix[kept][:, :width], whole.sides[:, kept]
            plain = Program(whole.cost[:width], self.offset, *constraints, whole.box[:, :width], whole.integer[:width])
            self._plain = whole, plain
        return self._plain[1] if width < len(whole.cost) else whole

    @property
    def relaxation(self) -> Program:
        """`plain`, with the constraints that the search has derived."""
        if self._relaxation[0] is not self.plain:
            self._relaxation = self.plain, self.plain.with_cuts(self._derived) if self._derived else self.plain
        return self._relaxation[1]

    @property
    def constraints(self) -> Constraints:
        """The constraints over the variables of `root`."""
        return self.relaxation.constraints

    def _derive(self, constraints: list[Row]) -> None:
        self._derived += constraints
        self._relaxation = None, self.standard_form

    def order_twins(self, earlier_twin: Ints) -> None:
        """Break symmetry: allow a feature only together with its earlier twin. No cut may be added after this."""
        first = self.layout.selected
        pairs = [np.array([j, k]) for k, j in enumerate(earlier_twin) if j >= 0]
        if constraints := [Row(first + pair, np.array([1.0, -1.0]), 0.0) for pair in pairs]:
            self._derive(constraints)
            self.layout = self.layout._replace(earlier_twin=earlier_twin)

    @property
    def gap_to_close(self) -> float:
        return 0.0 if self.loss.is_searched_to_zero and self.settings.gap <= DEFAULT_GAP else self.settings.gap

    @property
    def cutoff(self) -> float:
        return min(self.trial_cutoff, super().cutoff)

    def most_features(self, box: Floats) -> int:
        """Return the most non-zero points in a box. In an edited model, `size` may no longer count them."""
        return self.layout.intercept if self.standard_form.edited_constraints else int(box[HIGH, self.layout.size])

    def box_of_subset(self, selected: Flags) -> Floats | None:
        """Return the box of the cards that use just these features, or None if the constraints allow none."""
        box = self.root.copy()
        box[:, self.layout.selected : self.layout.size] = selected
        return box if propagate(self.constraints, box) else None

    def most_loss(self) -> float:
        """Return the loss from which on a card is refused, or cannot beat the cutoff."""
        by_objective = (self.cutoff - self.least_costs) / self.loss_weight if self.loss_weight > 0 else math.inf
        return min(by_objective, float(self.root[HIGH, self.layout.loss]) + 1e-6)

    def least_objective(self, boxes: Floats) -> float:
        """Return the least objective over a box, or over a stack of them."""
        cost, priced = self.constraints.cost, np.flatnonzero(self.constraints.cost)
        corners = boxes[..., np.where(cost[priced] > 0, LOW, HIGH), priced]
        return float((corners @ cost[priced]).min() + self.offset)

    def offer(self, candidate: Floats) -> bool:
        """Skip the feasibility check for a card that was rejected before, or whose loss alone is too high."""
        weight = self.standard_form.cost[self.standard_form.layout.loss] * self.standard_form.loss_is_true
        ceiling = max(self.objective, self.solution_pool.ceiling)
        if self.feasibility.has_rejected(candidate) or (
            weight and weight * self.loss.value(candidate) + self.least_costs >= ceiling
        ):
            return False
        return super().offer(candidate)

    def blocks_against(self, candidate: Floats) -> list[str]:
        """Return the blocks without any one of which a card would be the best; if there are none, all of them."""

        def is_against(block: str) -> bool:
            with suppress(SlimPyomoError):  # without its constraints, a block's cost may have no bound
                completion = FeasibilityCheck(self.standard_form.without([block])).complete(candidate)
                return completion is not None and self.is_better(completion)
            return True

        return list(filter(is_against, self.standard_form.blocks)) or self.standard_form.blocks

    def bound_loss(self) -> None:
        """Bound the loss by the scores that each row can reach with the allowed number of features."""
        if self.standard_form.loss_is_true and not self.is_over:
            least, greatest = self.loss.bounds(
                self.root[:, self.standard_form.card_columns], self.most_features(self.root)
            )
            possible = restrict(self.constraints, self.root, self.standard_form.layout.loss, least, greatest)
            self.raise_bound(self.least_objective(self.root) if possible else math.inf)

    def find_any_card(self) -> None:
        """If heuristics found nothing, solve `plain` as a feasibility MIP, for a card or a proof that there is none."""
        if self.best is None and not self.is_over:
            values, bound = self.plain.minimize(0 * self.constraints.cost, self.root, True, self.clock.remaining)
            if values is not None:
                self.offer(values[self.standard_form.card_columns])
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

    def _derive_constraints(self) -> bool:
        """Add the constraints that probing finds. False if the root then allows nothing."""
        if constraints := implied_constraints(
            self.constraints, self.root, self.layout, self.standard_form.is_of_a_block[: self.root.shape[1]]
        ):
            self._derive(constraints)
        return not constraints or propagate(self.constraints, self.root)

    def _derive_limits(self) -> bool:
        """Bound the number of features and of raw columns by the LP relaxation. False if that is infeasible."""
        layout, most = self.layout, []
        is_tying = np.diff(self.standard_form.matrix.indptr)[self.standard_form.block_constraints] > 1
        needs_lp = is_tying.any() or layout.intercept <= _MOST_FEATURES_FOR_ANY_LP
        counted = [slice(layout.size, layout.size + 1)]
        if layout.raw_columns < layout.intercept:  # or else the two numbers are the same
            counted.append(slice(layout.asked, layout.asked + layout.raw_columns))
        for columns in counted:
            count = np.zeros(self.root.shape[1])
            count[columns] = 1.0
            bound = self.relaxation.minimize(-count, self.root, integer=False).bound if needs_lp else -math.inf
            if bound == math.inf:
                return False
            most.append(math.floor(min(-bound + 1e-4, self.root[HIGH, columns].sum())))
        self.root[HIGH, layout.size] = most[0]
        self.layout = layout._replace(most_raw_columns=most[-1] if most[-1] < most[0] else layout.raw_columns)
        return propagate(self.constraints, self.root)

"""Branch and bound: the compiled tree, run in slices on all cores or in shards.

Work goes out in rounds. What a round holds, and the order in which its results are read, depend on neither
the clock nor the number of threads or shards, so the proved card does not either.
"""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from slimpyomo.drivers.scores.saved_tree import SavedTree
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.drivers.scores.shards import packed, run_in_shards
from slimpyomo.drivers.scores.slices import Round, Tree
from slimpyomo.errors import list_some
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.nodes import NOTES, SHARE
from slimpyomo.kernels.tree.propagation import HIGH, LOW, propagate
from slimpyomo.solvers.program import Program

# Hands a box to the solver, and returns whether the solver left nothing in it that beats the cutoff.
Finish = Callable[[Floats], bool]

# Effort is counted in units of about 10 ms. A round is an eighth of all before it: first its slices grow longer,
# which spreads the cost of starting one, and then more numerous, which keeps a cluster busy.
_UNIT_NANOSECONDS, _ROUND_SHARE = 1e7, 1 / 8
_USUAL_WIDTH, _LONGEST_SLICE, _GREATEST_WIDTH = 16, 25, 4096
_NANOSECONDS_A_NUMBER = 10.0  # of the table, for the few nodes that even the shortest slice should take
_MOST_CARDS_A_SLICE, _FULL_ENOUGH = 16, 0.9
_FRONTIER_BYTES = 100e6
_MISSES_BEFORE_SOLVER = 40
_SLICES_BEFORE_POLISHING = 4
_MOST_SOLVER_CALLS = 40


class _Task(NamedTuple):
    bound: float
    age: int
    share: float
    nodes: Floats


def probe(search: ScoreSearch, tree: Tree, boxes: list[Floats], effort: float) -> None:
    """Look for good cards in some boxes, on this machine. It leaves the search's bound alone."""
    frontier = Frontier(search, tree, boxes, shards=None)
    while frontier.is_open and frontier.effort < effort:
        frontier.run_round()


class Frontier:
    """The open nodes, in stacks that are searched in best-bound order."""

    def __init__(
        self,
        search: ScoreSearch,
        tree: Tree,
        boxes: list[Floats],
        shards: int | None,
        finish: Finish | None = None,
        polish: Finish | None = None,
    ) -> None:
        """`finish` gets the subsets whose cards keep proving infeasible, and `polish` those that take long."""
        self.search, self.tree, self.shards, self.finish, self.polish = search, tree, shards, finish, polish
        self.width, self.stacks_a_slice, self.cards_a_slice = 2, 1, 1
        self.effort, self.shortest = 0.0, max(1.0, _NANOSECONDS_A_NUMBER * tree.table.columns.size / _UNIT_NANOSECONDS)
        self.slices: Counter[bytes] = Counter()
        self.tasks: list[_Task] = []
        self.ages, self.bytes = itertools.count(), 0
        self.misses: Counter[bytes] = Counter()
        self.finished_subsets: set[bytes] = set()
        self.gave_up = False
        self.selected = slice(search.layout.selected, search.layout.size)
        self._counted: tuple[Program | None, Program] = None, search.relaxation
        for box in boxes:
            node = np.vstack([self.program.box, np.zeros(len(self.program.cost))])
            node[:NOTES, : box.shape[1]], node[NOTES, SHARE] = box, 1.0
            if propagate(self.program.constraints, node):
                self._push(node[None])

    @property
    def program(self) -> Program:
        """The search's relaxation, with the tree's counts."""
        relaxation, count_constraints = self.search.relaxation, self.tree.count_constraints
        if self._counted[0] is not relaxation:
            self._counted = (
                relaxation,
                relaxation if count_constraints is None else relaxation.with_counts(count_constraints),
            )
        return self._counted[1]

    @cached_property
    def _packed_tree(self) -> bytes:
        return packed(self.tree)

    @property
    def cutoff(self) -> float:
        return self.search.cutoff

    def go_on(self, name: str) -> Self:
        """Resume from the nodes that an earlier solve saved under this name, if still valid, and save under it too."""
        saved: SavedTree | None = self.search.saved_trees.get(name)
        if saved is not None and saved.holds_for(self.search, self.tree, self.cutoff):
            self.tasks, self.bytes, self.effort, self.width = [], 0, saved.effort, _USUAL_WIDTH
            for nodes in saved.stacks(len(self.program.cost)):
                self._queue(nodes)
            self._note_share()
        self.search.tree_savers[name] = partial(self._saved, self.search.trial_cutoff)
        return self

    def _saved(self, trial_cutoff: float) -> SavedTree:
        stacks = [task.nodes for task in sorted(self.tasks, key=lambda task: -task.age)]
        return SavedTree.of(self.search, self.tree, min(self.cutoff, trial_cutoff), stacks, self.effort)

    @property
    def is_open(self) -> bool:
        """False once the tree or the time is used up, or the solver is better off with the whole model."""
        return bool(self.tasks) and not self.search.is_over and not self.gave_up

    def run(self, effort: float = np.inf, rejections: float = np.inf) -> None:
        """Search the whole model for about so much effort, or until lazy rules have rejected so many cards."""
        search, end = self.search, self.effort + effort
        search.note_step("branch and bound")
        while self.is_open and self.effort < end and len(search.feasibility.rejected) < rejections:
            self.run_round()
            self._note_share()
            search.raise_bound(min(self.tasks[0].bound if self.tasks else np.inf, search.cutoff))

    def _note_share(self) -> None:
        if self.search.trial_cutoff == np.inf:  # a tree under a trial ceiling says nothing of the whole proof
            self.search.searched = max(self.search.searched, 1 - sum(task.share for task in self.tasks))

    def run_to_the_end(self) -> None:
        """Also settle a search whose boxes were all refused at once."""
        self.run()
        if not self.tasks:
            self.search.raise_bound(self.search.cutoff)

    def run_round(self) -> None:
        search, before = self.search, self.search.objective
        batch = self._next_batch()
        length = max(self.shortest, min(_ROUND_SHARE * self.effort / _USUAL_WIDTH, _LONGEST_SLICE))
        constraints = self.program.constraints.with_objective(self.cutoff - search.offset)
        work = Round(self.tree, constraints, length * _UNIT_NANOSECONDS, self.cards_a_slice)
        if self.shards:
            results = run_in_shards(search, work, batch, self.shards, self._packed_tree)
        else:
            results = search.in_parallel(work.run, batch)
        for nodes, cards, _ in results:
            if not cards and len(nodes):
                self._note_effort(nodes[-1])
            self._push(np.concatenate([nodes, *(card[None] for card in cards if not self._settle(card))]))
        if any(result.cards for result in results):  # while the feasibility check refuses them, a slice gathers several
            self.cards_a_slice = 1 if search.objective < before else min(2 * self.cards_a_slice, _MOST_CARDS_A_SLICE)
        spent = sum(np.clip(result.nanoseconds / _UNIT_NANOSECONDS, self.shortest, length) for result in results)
        self.effort += spent
        # Slices that end early make a round short, and its shards uneven. Each then gets more stacks.
        is_slack = spent < _FULL_ENOUGH * length * len(batch) and len(self.tasks) > self.width * self.stacks_a_slice
        self.stacks_a_slice = 2 * self.stacks_a_slice if is_slack else max(1, 2 * self.stacks_a_slice // 3)
        widest = max(_USUAL_WIDTH, int(_ROUND_SHARE * self.effort / max(length, _LONGEST_SLICE)))
        self.width = min(4 * self.width, widest, _GREATEST_WIDTH)

    def _next_batch(self) -> list[Floats]:
        """Deal the best stacks out to the slices. A slice has its best on top."""
        stacks = [
            heapq.heappop(self.tasks).nodes for _ in range(min(self.width * self.stacks_a_slice, len(self.tasks)))
        ]
        self.bytes -= sum(nodes.nbytes for nodes in stacks)
        batch = [np.concatenate(stacks[k :: self.width][::-1]) for k in range(min(self.width, len(stacks)))]
        if self.finished_subsets:
            return [nodes[[self._subset(node) not in self.finished_subsets for node in nodes]] for nodes in batch]
        return batch

    def _settle(self, card: Floats) -> bool:
        """Offer a leaf to the search, unless time is up. A subset whose leaves keep failing goes to the solver.

        A card that a lazy rule rejects does not count: the solver, too, could only exclude it and go on.
        """
        search, subset, points = self.search, self._subset(card), card[LOW, self.search.standard_form.card_columns]
        if subset in self.finished_subsets:
            return True
        if search.clock.expired and search.best is not None:
            return False
        if not search.offer(points) and not search.feasibility.has_rejected(points):
            self.misses[subset] += 1
        plain = search.plain is search.feasibility.program
        if self.misses[subset] == _MISSES_BEFORE_SOLVER * (1 if plain else 8) and self.finish and not self.gave_up:
            self._hand_over(card, self.finish)
            too_many = plain and len(self.finished_subsets) > _MOST_SOLVER_CALLS
            self.gave_up = too_many or subset not in self.finished_subsets
            if self.gave_up and not search.is_over:
                search.fallback_reason = (
                    f"its bounds could not see the effect of {list_some(search.blocks_against(points))}"
                )
        return True

    def _note_effort(self, node: Floats) -> None:
        if self.polish is not None and (node[LOW, self.selected] == node[HIGH, self.selected]).all():
            self.slices[self._subset(node)] += 1
            if self.slices[self._subset(node)] == _SLICES_BEFORE_POLISHING:
                self._hand_over(node, self.polish)

    def _hand_over(self, node: Floats, finish: Finish) -> None:
        box = self.search.box_of_subset(node[LOW, self.selected] > 0)
        if box is None or finish(box):
            self.finished_subsets.add(self._subset(node))

    def _subset(self, node: Floats) -> bytes:
        return (node[: HIGH + 1, self.selected] > 0).tobytes()

    def _push(self, nodes: Floats) -> None:
        """Queue a stack, split by share while memory allows, so that threads have work and the bound rises."""
        parts = [nodes]
        if len(nodes) > 1 and self.bytes < _FRONTIER_BYTES:
            shares = nodes[:, NOTES, SHARE].cumsum()
            count = _USUAL_WIDTH if len(self.tasks) < _USUAL_WIDTH else 1 + self.stacks_a_slice
            ends = np.searchsorted(shares, shares[-1] * np.arange(1, count) / count) + 1
            parts = np.split(nodes, np.minimum(ends, len(nodes) - 1))
        for part in reversed(parts):
            if len(part):
                self._queue(part)

    def _queue(self, nodes: Floats) -> None:
        bound = self.search.least_objective(nodes)
        heapq.heappush(self.tasks, _Task(bound, -next(self.ages), nodes[:, NOTES, SHARE].sum(), nodes.copy()))
        self.bytes += nodes.nbytes

"""Screening: the compiled tree, run in slices on all cores.

Work goes out in rounds. What a round holds, and the order in which its results are read, depend on neither
the clock nor the number of threads, so the proved card does not either.
"""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from slimpyomo.drivers.search import Search
from slimpyomo.kernels.jit import Floats
from slimpyomo.kernels.nodes import MOST_SURVIVORS, NOTES, SHARE
from slimpyomo.kernels.propagation import HIGH, LOW, Rows, propagate

# (rows, stack, height, budget) -> (height, whether stack[height] is a card)
Explore = Callable[[Rows, Floats, int, float], tuple[int, bool]]
# Hands a box to the solver, and returns whether the solver left nothing in it that beats the cutoff.
Finish = Callable[[Floats], bool]

_SLICE_NANOSECONDS = 1e7
_MOST_SLICES_A_ROUND = 32
_MOST_CARDS_A_SLICE = 16
_FRONTIER_BYTES = 100e6
_MISSES_BEFORE_SOLVER = 40
_SLICES_BEFORE_POLISHING = 4
_MOST_SOLVER_CALLS = 40


class _Task(NamedTuple):
    bound: float
    age: int
    share: float
    nodes: Floats


class Frontier:
    """The open nodes, in stacks that are searched in best-bound order."""

    def __init__(self, search: Search, explore: Explore, finish: Finish | None, polish: Finish | None = None) -> None:
        """`finish` gets the subsets whose cards the judge keeps refusing, and `polish` those that take long."""
        self.search, self.explore, self.finish, self.polish = search, explore, finish, polish
        self.width = self.cards_a_slice = 1
        self.slices: Counter[bytes] = Counter()
        self.tasks: list[_Task] = []
        self.ages, self.bytes = itertools.count(), 0
        self.misses: Counter[bytes] = Counter()
        self.finished_subsets: set[bytes] = set()
        self.gave_up = False
        self.selected = slice(search.layout.selected, search.layout.size)
        self._plant(search.root)

    def probe(self, boxes: list[Floats], slices: int) -> None:
        """Look for good cards in some boxes, apart from the tree, whose bound this leaves alone."""
        scout = Frontier(self.search, self.explore, finish=lambda box: True)
        scout.tasks.clear()
        for box in boxes:
            scout._plant(box)
        while scout.is_open and slices > 0:
            slices -= scout._run_round()

    def _plant(self, box: Floats) -> None:
        notes = np.zeros(box.shape[1])
        notes[SHARE] = 1.0
        self._push(np.vstack([box, notes])[None])

    @property
    def is_open(self) -> bool:
        """False once the tree or the time is used up, or the solver is better off with the whole model."""
        return bool(self.tasks) and not self.search.is_over and not self.gave_up

    def run(self, slices: float = np.inf, rejections: float = np.inf) -> None:
        """Search for about so many slices of 10 ms, or until lazy rules have rejected so many cards."""
        search = self.search
        search.note_step("screening")
        while self.is_open and slices > 0 and len(search.judge.rejected) < rejections:
            slices -= self._run_round()
            search.searched = max(search.searched, 1 - sum(task.share for task in self.tasks))
            search.raise_bound(min(self.tasks[0].bound if self.tasks else np.inf, search.cutoff))

    def _run_round(self) -> int:
        batch = [heapq.heappop(self.tasks).nodes for _ in range(min(self.width, len(self.tasks)))]
        self.bytes -= sum(nodes.nbytes for nodes in batch)
        self.width = min(2 * self.width, _MOST_SLICES_A_ROUND)
        search, before = self.search, self.search.objective
        results = search.in_parallel(partial(self._run_slice, search.rows_to_beat()), batch)
        for nodes, cards in results:
            if not cards and len(nodes):
                self._note_effort(nodes[-1])
            self._push(np.concatenate([nodes, *(card[None] for card in cards if not self._settle(card))]))
        if any(cards for _, cards in results):
            self.cards_a_slice = 1 if search.objective < before else min(2 * self.cards_a_slice, _MOST_CARDS_A_SLICE)
        return len(batch)

    def _run_slice(self, rows: Rows, nodes: Floats) -> tuple[Floats, list[Floats]]:
        """Return the nodes that are left, and the cards found. While the judge refuses them, gather several."""
        if self.finished_subsets:
            nodes = nodes[[self._subset(node) not in self.finished_subsets for node in nodes]]
        stack = np.empty((len(nodes) + 2 * MOST_SURVIVORS, *nodes.shape[1:]))
        stack[: len(nodes)] = nodes
        height, cards = len(nodes), list[Floats]()
        while height and len(cards) < self.cards_a_slice:
            height, found = self.explore(rows, stack, height, _SLICE_NANOSECONDS)
            if not found:
                break
            cards.append(stack[height].copy())
        return stack[:height].copy(), cards

    def _settle(self, card: Floats) -> bool:
        """Put a leaf before the judge, unless time is up. A subset whose leaves keep failing goes to the solver.

        A card that a lazy rule rejects does not count: the solver, too, could only exclude it and go on.
        """
        search, subset, points = self.search, self._subset(card), card[LOW, self.search.snapshot.card_columns]
        if subset in self.finished_subsets:
            return True
        if search.clock.expired and search.best is not None:
            return False
        if not search.offer(points) and not search.judge.has_rejected(points):
            self.misses[subset] += 1
        plain = search.judge.plain is search.judge.whole
        if self.misses[subset] == _MISSES_BEFORE_SOLVER * (1 if plain else 8) and self.finish and not self.gave_up:
            self._hand_over(card, self.finish)
            too_many = plain and len(self.finished_subsets) > _MOST_SOLVER_CALLS
            self.gave_up = too_many or subset not in self.finished_subsets
        return True

    def _note_effort(self, node: Floats) -> None:
        if self.polish is not None and (node[LOW, self.selected] == node[HIGH, self.selected]).all():
            self.slices[self._subset(node)] += 1
            if self.slices[self._subset(node)] == _SLICES_BEFORE_POLISHING:
                self._hand_over(node, self.polish)

    def _hand_over(self, node: Floats, finish: Finish) -> None:
        box = self.search.root.copy()
        box[:, self.selected] = node[LOW, self.selected]
        if not propagate(self.search.rows, box) or finish(box):
            self.finished_subsets.add(self._subset(node))

    def _subset(self, node: Floats) -> bytes:
        return (node[: HIGH + 1, self.selected] > 0).tobytes()

    def _push(self, nodes: Floats) -> None:
        """Queue a stack, halved by share while memory allows, so that threads have work and the bound rises."""
        shares = nodes[:, NOTES, SHARE].cumsum()
        middle = len(nodes)
        if len(nodes) > 1 and self.bytes < _FRONTIER_BYTES:
            middle = min(int(np.searchsorted(shares, shares[-1] / 2)) + 1, len(nodes) - 1)
        for part in (nodes[middle:], nodes[:middle]):
            if len(part):
                bound = self.search.least_objective(part)
                heapq.heappush(self.tasks, _Task(bound, -next(self.ages), part[:, NOTES, SHARE].sum(), part.copy()))
                self.bytes += part.nbytes

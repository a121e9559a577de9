"""Screening: the compiled tree, run in slices on all cores.

Work goes out in rounds. What a round holds, and the order in which its results are read, depend on neither
the clock nor the number of threads, so the proved card does not either.
"""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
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
_FRONTIER_BYTES = 100e6
_MISSES_BEFORE_SOLVER = 40
_MOST_SOLVER_CALLS = 40


class _Task(NamedTuple):
    bound: float
    age: int
    share: float
    nodes: Floats


class Frontier:
    """The open nodes, in stacks that are searched in best-bound order."""

    def __init__(self, search: Search, explore: Explore, finish: Finish) -> None:
        self.search, self.explore, self.finish = search, explore, finish
        self.tasks: list[_Task] = []
        self.ages, self.bytes = itertools.count(), 0
        self.misses: Counter[bytes] = Counter()
        self.finished_subsets: set[bytes] = set()
        self.gave_up = False
        self.selected = slice(search.layout.selected, search.layout.size)
        notes = np.zeros(search.root.shape[1])
        notes[SHARE] = 1.0
        self._push(np.vstack([search.root, notes])[None])

    def run(self) -> None:
        """Search until the tree or the time is used up, or the solver is better off with the whole model."""
        search, width = self.search, 1
        with ThreadPoolExecutor(search.settings.threads) as pool:
            try:
                while self.tasks and not search.is_over and not self.gave_up:
                    self._run_round(pool, width)
                    width = min(2 * width, _MOST_SLICES_A_ROUND)
                    search.searched = max(search.searched, 1 - sum(task.share for task in self.tasks))
                    search.raise_bound(min(self.tasks[0].bound if self.tasks else np.inf, search.cutoff))
            except BaseException:
                search.table.halt[0] = True
                raise

    def _run_round(self, pool: ThreadPoolExecutor, width: int) -> None:
        search, rows = self.search, self.search.rows_to_beat()
        batch = [heapq.heappop(self.tasks).nodes for _ in range(min(width, len(self.tasks)))]
        self.bytes -= sum(nodes.nbytes for nodes in batch)
        slices = [pool.submit(self._run_slice, rows, nodes) for nodes in batch]
        while wait(slices, timeout=0.1).not_done:
            search.table.halt[0] = search.clock.expired
            search.report()
        for done in slices:
            nodes, card = done.result()
            if card is not None and not self._settle(card):
                nodes = np.concatenate([nodes, card[None]])
            self._push(nodes)

    def _run_slice(self, rows: Rows, nodes: Floats) -> tuple[Floats, Floats | None]:
        stack = np.empty((len(nodes) + 2 * MOST_SURVIVORS, *nodes.shape[1:]))
        stack[: len(nodes)] = nodes
        height, found = self.explore(rows, stack, len(nodes), _SLICE_NANOSECONDS)
        return stack[:height].copy(), stack[height].copy() if found else None

    def _settle(self, card: Floats) -> bool:
        """Put a leaf before the judge. A subset whose leaves keep failing there goes to the solver."""
        search, subset = self.search, self._subset(card)
        if subset in self.finished_subsets:
            return True
        if search.clock.expired and search.best is not None:
            return False
        if not search.offer(card[LOW, search.snapshot.card_columns]):
            self.misses[subset] += 1
        if self.misses[subset] == _MISSES_BEFORE_SOLVER and not self.gave_up:
            box = search.root.copy()
            box[:, self.selected] = card[LOW, self.selected]
            if not propagate(search.judge.rows, box) or self.finish(box):
                self.finished_subsets.add(subset)
            self.gave_up = subset not in self.finished_subsets or len(self.finished_subsets) > _MOST_SOLVER_CALLS
        return True

    def _subset(self, node: Floats) -> bytes:
        return (node[: HIGH + 1, self.selected] > 0).tobytes()

    def _push(self, nodes: Floats) -> None:
        """Queue a stack, halved by share while memory allows, so that threads have work and the bound rises."""
        if self.finished_subsets:
            nodes = nodes[[self._subset(node) not in self.finished_subsets for node in nodes]]
        shares = nodes[:, NOTES, SHARE].cumsum()
        middle = len(nodes)
        if len(nodes) > 1 and self.bytes < _FRONTIER_BYTES:
            middle = min(int(np.searchsorted(shares, shares[-1] / 2)) + 1, len(nodes) - 1)
        for part in (nodes[middle:], nodes[:middle]):
            if len(part):
                bound = self.search.least_objective(part)
                heapq.heappush(self.tasks, _Task(bound, -next(self.ages), part[:, NOTES, SHARE].sum(), part.copy()))
                self.bytes += part.nbytes

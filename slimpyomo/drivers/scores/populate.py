"""Filling the solution pool by one branch and bound.

The tree prunes at the pool's ceiling, and only has to discover sets. Each set that it reaches gets a short search of
its own, which prunes at that set's best card, and is then dropped from the tree.
"""

import math
from collections.abc import Callable
from itertools import combinations

import numpy as np

from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.scores.branch_and_bound import Frontier
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.drivers.scores.slices import Tree
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import HIGH, LOW, propagate

Step = Callable[[ScoreSearch], object]
_NEARBY_EFFORT = 40  # for each card that is wanted


def fill_solution_pool(search: ScoreSearch, tree: Tree, start: Step, prove: Step) -> None:
    """`start` looks for good cards in a part of the search, and `prove` searches a part to its end.

    The search must not have ordered its twins, since that hides sets.
    """
    pool = search.solution_pool
    pool.is_searched = True
    search.note_step("branch and bound")
    _start_without_each(search, start, search.clock.share(search.clock.remaining / 2))
    solved: set[bytes] = set()
    if search.most_features(search.root) <= 10:  # first the neighbours of the best, which bring the ceiling down
        nearby = _PoolFrontier(search, tree, _boxes_around_best(search), prove, solved)
        nearby.run(_NEARBY_EFFORT * min(pool.wanted.most, 100))
    whole = _PoolFrontier(search, tree, [search.root], prove, solved)
    while whole.is_open:
        whole.run(1)
        pool.bound = min(whole.tasks[0].bound if whole.tasks else math.inf, whole.cutoff)
        search.searched = max(search.searched, 1 - sum(task.share for task in whole.tasks))
        search.raise_bound(min(pool.bound, search.cutoff))
    if not whole.tasks:
        pool.bound = whole.cutoff
        search.raise_bound(min(pool.bound, search.cutoff))


def _on_the_best(search: ScoreSearch) -> np.ndarray:
    columns = search.solution_pool.columns
    return columns[:0] if search.best is None else columns[search.best.values[columns] > 0.5]


def _start_without_each(search: ScoreSearch, start: Step, clock: Clock) -> None:
    """Look for a good card without each part of the best one, so that even an unproved pool shows what that costs."""
    for column in _on_the_best(search).tolist():
        box = search.root.copy()
        box[HIGH, column] = 0.0
        if not clock.expired and propagate(search.constraints, box):
            part = search.within(box, math.inf)
            part.clock = clock
            start(part)
            if part.best is not None:
                search.offer(part.best.candidate)


def _boxes_around_best(search: ScoreSearch) -> list[Floats]:
    on, boxes = _on_the_best(search), []
    for kept in combinations(on, max(len(on) - 1, 0)):
        boxes.append(box := search.root.copy())
        box[LOW, list(kept)] = 1.0
    return boxes


class _PoolFrontier(Frontier):
    def __init__(self, search: ScoreSearch, tree: Tree, boxes: list[Floats], prove: Step, solved: set[bytes]) -> None:
        super().__init__(search, tree, boxes, search.settings.shards)
        self.pool, self.prove, self.finished_subsets = search.solution_pool, prove, solved

    @property
    def cutoff(self) -> float:
        pool = self.pool
        return self.search.just_below(pool.ceiling) if pool.is_full else pool.ceiling

    @property
    def is_open(self) -> bool:
        return bool(self.tasks) and not self.search.clock.expired and not self.gave_up

    def run(self, effort: float = np.inf, rejections: float = np.inf) -> None:
        end = self.effort + effort
        while self.is_open and self.effort < end:
            self.run_round()

    def _subset(self, node: Floats) -> bytes:
        return self.pool.set_of(node[LOW]) + self.pool.set_of(node[HIGH])

    def _settle(self, card: Floats) -> bool:
        """A leaf whose set cannot be finished stays in the tree, and so holds the bound down."""
        search, pool, points = self.search, self.pool, card[LOW, self.search.standard_form.card_columns]
        if self._subset(card) in self.finished_subsets:
            return True
        if search.clock.expired:
            return False
        box = search.root.copy()
        box[:, pool.columns] = card[LOW, pool.columns]
        propagate(search.constraints, box)  # which cannot fail, since the leaf is in it
        part = search.within(box, self.cutoff)
        part.offer(points)
        if (known := pool.member_on(pool.set_of(card[LOW]))) is not None:
            part.offer(known.candidate)
        self.prove(part)
        if part.best is not None:
            search.offer(part.best.candidate)
        search.solver = search.solver or part.solver
        if part.is_proved:
            self.finished_subsets.add(self._subset(card))
        self.gave_up |= not part.is_proved
        return part.is_proved

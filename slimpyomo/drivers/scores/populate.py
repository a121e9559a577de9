"""Filling the solution pool: one branch and bound lists the best cards for a whole series of solves."""

import math

import numpy as np

from slimpyomo.drivers.core.feasibility import Completion
from slimpyomo.drivers.core.solution_pool import SolutionPool
from slimpyomo.drivers.scores.branch_and_bound import Frontier
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.drivers.scores.slices import Tree
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import LOW

_FIRST_MARGIN = 0.05  # of the best objective: the ceiling until enough sets are known
_MOST_CARDS = 300  # to keep, and to see refused


def fill_solution_pool(search: ScoreSearch, tree: Tree, solution_pool: SolutionPool) -> None:
    """List every card below a ceiling, and raise the search's bound by it.

    It takes at most half of the time left, so that the rest can still prove this one solve. Call it before
    `order_twins`, whose symmetry breaking would hide cards that a later solve needs.
    """
    frontier, clock = _PoolFrontier(search, tree, solution_pool), search.clock.share(search.clock.remaining / 2)
    search.note_step("branch and bound")
    while frontier.tasks and not clock.expired and frontier.refused < _MOST_CARDS:
        frontier.run_round()
    ceiling = min(frontier.ceiling, frontier.tasks[0].bound if frontier.tasks else math.inf)
    if ceiling > solution_pool.ceiling:
        solution_pool.ceiling, solution_pool.candidates = ceiling, [found.candidate for found in frontier.found]
    search.raise_bound(min(ceiling, search.cutoff))


class _PoolFrontier(Frontier):
    """A tree that prunes at `ceiling` and not at the incumbent, and keeps the cards that it finds.

    The ceiling falls once enough distinct sets are known. It never rises, so no card below its last value was pruned.
    """

    def __init__(self, search: ScoreSearch, tree: Tree, solution_pool: SolutionPool) -> None:
        super().__init__(search, tree, [search.root], search.settings.shards)
        layout, self.wanted = search.layout, solution_pool.wanted
        self.compared_columns = (
            self.selected if solution_pool.by == "features" else slice(layout.asked, layout.asked + layout.raw_columns)
        )
        margin = search.objective + _FIRST_MARGIN * abs(search.objective)
        self.ceiling = min(solution_pool.limit, margin) + 2 * search.resolution
        self.found: list[Completion] = []
        self.refused = 0

    @property
    def cutoff(self) -> float:
        return self.ceiling

    def _settle(self, card: Floats) -> bool:
        completion = self.search.complete(card[LOW, self.search.standard_form.card_columns])
        if completion is None or completion.objective >= self.ceiling:
            self.refused += 1
            return True
        self.search.offer(completion.candidate)
        self.found = sorted([*self.found, completion], key=lambda found: found.objective)
        firsts = np.unique(
            [found.values[self.compared_columns] > 0.5 for found in self.found], axis=0, return_index=True
        )[1]
        if len(firsts) >= self.wanted:
            self.ceiling = min(self.ceiling, self.found[np.sort(firsts)[int(self.wanted) - 1]].objective)
        if len(self.found) > _MOST_CARDS:
            self.ceiling = min(self.ceiling, self.found.pop().objective)
        return True

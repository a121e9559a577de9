"""One pass over the tree for a whole series of solves: it lists all cards up to the best of several sets."""

import math

import numpy as np

from slimpyomo.drivers.core.judge import Completion
from slimpyomo.drivers.core.shortlist import Shortlist
from slimpyomo.drivers.scores.screening import Frontier
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.drivers.scores.slices import Tree
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import LOW

_FIRST_MARGIN = 0.05  # of the best objective: the ceiling until enough sets are known
_MOST_CARDS = 300  # to keep, and to see refused


def fill_shortlist(search: ScoreSearch, tree: Tree, shortlist: Shortlist) -> None:
    """Survey for half of the time at most, so that the rest can prove this solve alone. Twins must not be ordered."""
    survey, clock = _Survey(search, tree, shortlist), search.clock.share(search.clock.remaining / 2)
    search.note_step("screening")
    while survey.tasks and not clock.expired and survey.refused < _MOST_CARDS:
        survey.run_round()
    ceiling = min(survey.ceiling, survey.tasks[0].bound if survey.tasks else math.inf)
    if ceiling > shortlist.ceiling:
        shortlist.ceiling, shortlist.candidates = ceiling, [found.candidate for found in survey.found]
    search.raise_bound(min(ceiling, search.cutoff))


class _Survey(Frontier):
    """Its ceiling only falls, so no card below the last one is ever pruned."""

    def __init__(self, search: ScoreSearch, tree: Tree, shortlist: Shortlist) -> None:
        super().__init__(search, tree, [search.root], search.settings.shards)
        layout, self.wanted = search.layout, shortlist.wanted
        self.told_by = (
            self.selected if shortlist.by == "features" else slice(layout.asked, layout.asked + layout.sources)
        )
        margin = search.objective + _FIRST_MARGIN * abs(search.objective)
        self.ceiling = min(shortlist.limit, margin) + 2 * search.resolution
        self.found: list[Completion] = []
        self.refused = 0

    @property
    def cutoff(self) -> float:
        return self.ceiling

    def _settle(self, card: Floats) -> bool:
        completion = self.search.complete(card[LOW, self.search.reading.card_columns])
        if completion is None or completion.objective >= self.ceiling:
            self.refused += 1
            return True
        self.search.offer(completion.candidate)
        self.found = sorted([*self.found, completion], key=lambda found: found.objective)
        firsts = np.unique([found.values[self.told_by] > 0.5 for found in self.found], axis=0, return_index=True)[1]
        if len(firsts) >= self.wanted:
            self.ceiling = min(self.ceiling, self.found[np.sort(firsts)[int(self.wanted) - 1]].objective)
        if len(self.found) > _MOST_CARDS:
            self.ceiling = min(self.ceiling, self.found.pop().objective)
        return True

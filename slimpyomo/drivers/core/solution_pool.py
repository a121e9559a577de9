"""The solution pool: what one solve of a series passes to the next, which is start cards and a lower bound."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from slimpyomo.cards.card import Card
from slimpyomo.drivers.core.search import Search
from slimpyomo.errors import InputError


@dataclass
class SolutionPool:
    """Known solutions of a model that is solved again and again, as by `alternatives`.

    `candidates` holds every feasible solution with an objective below `ceiling`. Adding constraints only removes
    solutions, so that stays true from solve to solve. The optimum is then in the pool, or is at least `ceiling`. After
    any other change to the model, only `cards` may be used.
    """

    cards: list[Card] = field(default_factory=list)  # warm starts; one with a feature that the model lacks is skipped
    candidates: list[Any] = field(default_factory=list)
    ceiling: float = -math.inf
    # The rest of the series wants this many solutions, which differ in `by`, with objectives up to `limit`.
    wanted: float = 0
    by: str = "features"
    limit: float = math.inf

    def hand_to(self, search: Search) -> None:
        """Offer the known solutions to a search, and give it the bound that `ceiling` proves."""
        search.solution_pool = self
        if search.bound == math.inf:
            return
        for card in self.cards:
            with suppress(InputError):
                self.candidates.append(search.standard_form.candidate_of(card))
        for candidate in self.candidates:
            if candidate is not None:
                search.offer(candidate)
        search.raise_bound(min(self.ceiling, search.cutoff), "an earlier solve")

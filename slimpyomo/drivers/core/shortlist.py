"""What a solve is told by the earlier ones in a series: cards to try, and how good any other can be."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from slimpyomo.cards.card import Card
from slimpyomo.drivers.core.search import Search
from slimpyomo.errors import InputError


@dataclass
class Shortlist:
    """While the model only gains rows, `candidates` has all that it allows with an objective below `ceiling`."""

    cards: list[Card] = field(default_factory=list)  # worth a try, if the model has their lines
    candidates: list[Any] = field(default_factory=list)
    ceiling: float = -math.inf
    # What the rest of the series will ask for: so many sets of features or sources, up to this objective.
    wanted: float = 0
    by: str = "features"
    limit: float = math.inf

    def hand_to(self, search: Search) -> None:
        search.shortlist = self
        if search.bound == math.inf:
            return
        for card in self.cards:
            with suppress(InputError):
                self.candidates.append(search.reading.candidate_of(card))
        for candidate in self.candidates:
            if candidate is not None:
                search.offer(candidate)
        search.raise_bound(min(self.ceiling, search.cutoff), "an earlier solve")

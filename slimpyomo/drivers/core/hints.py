"""What the package itself tells a solve: solutions to try first, and how many it wants.

A solution that the model does not allow is skipped without a word.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from slimpyomo.cards.card import Card
from slimpyomo.drivers.core.search import Search
from slimpyomo.drivers.core.solution_pool import Wanted
from slimpyomo.errors import InputError


class Hints(NamedTuple):
    cards: Sequence[Card] = ()
    candidates: Sequence[Any] = ()
    wanted: Wanted = Wanted()  # if that is several, a search that can will return its whole pool

    def hand_to(self, search: Search) -> None:
        candidates = list(self.candidates)
        for card in self.cards:
            with suppress(InputError):
                candidates.append(search.standard_form.candidate_of(card))
        for candidate in candidates:
            if candidate is not None and search.bound < float("inf"):
                search.offer(candidate)

"""The outcome of a card that was fitted under a modeler's own loss, which alone knew it."""

from dataclasses import dataclass
from typing import Any, NoReturn

from slimpyomo.errors import InputError
from slimpyomo.outcomes.base import Outcome


@dataclass(frozen=True)
class Unstated(Outcome):
    measures = ()
    has_events = False

    @property
    def direction(self) -> str:
        return "a higher score"

    def refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            "This card was fitted under a loss of your own, so it has totals, but no labels and no risks. "
            "Use its total, and measure it by your loss."
        )

    trials = happened = count_in_words = notes_on = refuse

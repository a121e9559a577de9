"""The hook for constraints that are checked at incumbents."""

from collections.abc import Callable
from typing import Any

from pyomo.core.base.block import ScalarBlock

from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.errors import InputError


class LazyConstraint(ScalarBlock):
    """A constraint that is too large or too odd to write as rows: ``block.check = LazyConstraint(rule)``.

    ``rule(card)`` sees every card before it may become the best one, while the model's variables hold that
    card's values. It returns

    - ``True``, ``None`` or an empty list to accept the card;
    - ``False`` to reject this card, and no other;
    - a linear inequality in the model's variables, or several. They must hold for every card that the rule
      would accept, and they reject the card if it violates one.

    The rule must give the same answer whenever it sees the same card.
    """

    def __init__(self, rule: Callable[[Scorecard], Any]) -> None:
        if not callable(rule):
            raise InputError(f"LazyConstraint needs a function of a card, not {rule!r}.")
        super().__init__()
        self.check = rule
        self.is_lazy_constraint = True  # which stays when Pyomo moves the contents of a returned block to a plain one


def is_lazy(block: Any) -> bool:
    return isinstance(block, LazyConstraint) or "is_lazy_constraint" in vars(block)

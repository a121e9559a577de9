"""What `solve` returns for a rule set."""

from dataclasses import dataclass

from slimpyomo.cards import layout
from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.drivers.result import EDITED, SCOPE, LossResult


@dataclass(frozen=True, repr=False, kw_only=True)
class RuleResult(LossResult):
    """A verified rule set and its certificate. The attributes are those of `Result`, with `rule_set` for the card.

    `loss` is the model's own: 0-1 or Hamming. `notes` says which, and which rules `lower_bound` covers.
    """

    rule_set: RuleSet

    def __repr__(self) -> str:
        return self._summary(self.rule_set)

    def _sections(self) -> list[layout.Section]:
        if not self.rule_set.bands:
            return [*self.rule_set.sections(), EDITED]
        return [*self.rule_set.sections(), self._certificate("rule set"), *self.notes, SCOPE]

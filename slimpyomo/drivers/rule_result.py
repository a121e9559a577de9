"""What `solve` returns for a rule set."""

from dataclasses import dataclass

from slimpyomo.cards import layout
from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.drivers.result import SCOPE, TracePoint, certificate

_VERDICTS = {
    "optimal": "no rule set that the model allows has a lower objective",
    "feasible": "the search stopped improving, but a better rule set may exist",
    "time_limit": "time ran out, so a better rule set may exist",
    "interrupted": "the search was interrupted, so a better rule set may exist",
}


@dataclass(frozen=True, repr=False)
class RuleResult:
    """A verified rule set and its certificate. The attributes are those of `Result`, with `rule_set` for the card.

    `loss` is the model's own: 0-1 or Hamming. `notes` says which, and which rules `lower_bound` covers.
    """

    rule_set: RuleSet
    status: str
    loss: float
    objective: float
    lower_bound: float
    gap: float
    notes: tuple[str, ...]
    route: str
    seconds: float
    blocks: tuple[str, ...]
    trace: tuple[TracePoint, ...]

    def __str__(self) -> str:
        return layout.as_text(self._sections())

    def __repr__(self) -> str:
        return f"<RuleResult: {self.status}, loss {self.loss:.6f}, gap {self.gap:.2%}, {self.rule_set!r}>"

    def _repr_html_(self) -> str:
        return layout.as_html(self._sections())

    def _sections(self) -> list[layout.Section]:
        verdict = _VERDICTS[self.status]
        if self.status == "optimal" and self.gap > 1e-6:
            verdict = f"no rule set that the model allows beats it by more than {self.gap:.2%}"
        return [*self.rule_set.sections(), certificate(self, verdict), *self.notes, SCOPE]

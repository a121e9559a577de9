"""What `solve` returns for a rule set."""

from dataclasses import dataclass

from slimpyomo.cards import layout
from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.drivers.result import EDITED, SCOPE, LossResult


@dataclass(frozen=True, repr=False, kw_only=True)
class RuleResult(LossResult):
    """A verified rule set and its certificate.

    Attributes
    ----------
    rule_set : RuleSet
        The best that was found.
    loss : float
        The model's own: 0-1 or Hamming.
    notes : tuple of str
        They say which loss that is, and which rules `lower_bound` covers.
    status, objective, lower_bound, gap, route, solver, seconds, blocks, trace, edit_cost
        As in `Result`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> result = sp.RuleSetClassifier(max_complexity=3).fit(X[["bmi", "s5"]], y > 200).result_
    >>> result.status, result.rule_set.complexity, round(result.loss, 3)
    ('optimal', 3, 0.188)
    """

    rule_set: RuleSet

    def __repr__(self) -> str:
        return self._summary(self.rule_set)

    def _sections(self) -> list[layout.Section]:
        if not self.rule_set.bands:
            return [*self.rule_set.sections(), EDITED]
        return [*self.rule_set.sections(), self._certificate("rule set"), *self.notes, SCOPE]

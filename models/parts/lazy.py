"""The hook for constraints that are checked at incumbents."""

from collections.abc import Callable
from typing import Any

from pyomo.core.base.block import ScalarBlock

from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.errors import InputError


class LazyConstraint(ScalarBlock):
    """A constraint that is too large or too odd to write as constraints: ``block.check = LazyConstraint(rule)``.

    Parameters
    ----------
    rule : callable
        It sees every card before that may become the best one, while the model's variables hold the card's values.
        It must give the same answer whenever it sees the same card, and returns

        - ``True``, ``None`` or an empty list to accept the card;
        - ``False`` to reject this card, and no other;
        - a linear inequality in the model's variables, or several. They must hold for every card that the rule
          would accept, and they reject the card if it violates one.
    reads_risks : bool
        Whether the rule may read a card's intercept, risks or predictions. If so, an estimator fixes the scale.
    doc : str, optional
        A description, as for any Pyomo component.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.constraints import MaxSize
    >>> from slimpyomo.models import riskslim_mip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = riskslim_mip(sp.Dataset(X > X.median(), y > 140), constraints=[MaxSize(2)])
    >>> model.distinct = sp.LazyConstraint(lambda card: len(set(card.points.values())) == len(card.points))
    >>> sp.solve(model).scorecard.points
    {'bmi': 1, 's5': 2}
    """

    def __init__(self, rule: Callable[[Scorecard], Any], *, reads_risks: bool = True, doc: str | None = None) -> None:
        if not callable(rule):
            raise InputError(f"LazyConstraint needs a function of a card, not {rule!r}.")
        super().__init__(doc=doc)
        self.check, self.reads_risks = rule, reads_risks
        self.is_lazy_constraint = True  # which stays when Pyomo moves the contents of a returned block to a plain one


def is_lazy(block: Any) -> bool:
    return isinstance(block, LazyConstraint) or "is_lazy_constraint" in vars(block)

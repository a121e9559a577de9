"""A rule set from a raw table."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin

from slimpyomo.data.binarizer import Binarizer
from slimpyomo.errors import InputError
from slimpyomo.estimators.base import CardEstimator
from slimpyomo.estimators.proposing import Lines
from slimpyomo.estimators.recipe import Recipe
from slimpyomo.models import rule_set_hamming_ip, rule_set_ip

_FACTORIES = {"0-1": rule_set_ip, "hamming": rule_set_hamming_ip}


@dataclass(eq=False, repr=False)
class RuleSetClassifier(CardEstimator, ClassifierMixin, BaseEstimator):
    """Boolean rules with few weighted errors, on the conditions of a raw table. It gives no probabilities.

    Parameters
    ----------
    max_complexity : int
        The most rules plus conditions.
    max_conditions, form, c0, positive_weight
        As in `rule_set_ip`.
    loss : {"0-1", "hamming"}
        Whether a row that several rules get wrong counts once, or once for each.
    binarizer : Binarizer, optional
        By default, numbers are cut near their deciles: ``Binarizer(9, strategy="quantile")``.
        Every condition is also offered as its opposite.
    constraints, positive, solver, method, time_limit, n_jobs, verbose
        As in `RiskScoreClassifier`.

    Attributes
    ----------
    rule_set_ : RuleSet
        It predicts from raw rows by itself.
    complexity_ : int
    result_ : RuleResult
        Its status is "feasible" when the search ends by itself without a proof.
    binarizer_, classes_
        As in `RiskScoreClassifier`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> rules = sp.RuleSetClassifier(max_complexity=3).fit(X[["bmi", "s5"]], y > 200).rule_set_
    >>> rules.rule_table()["rule"].tolist()
    ['bmi >= 26.9 AND s5 >= 4.92']
    """

    _default_binarizer = Binarizer(9, strategy="quantile")

    max_complexity: int = 20
    _: KW_ONLY
    max_conditions: int | None = None
    form: str = "dnf"
    loss: str = "0-1"
    c0: float = 0.0
    positive_weight: float | str = 1.0
    binarizer: Binarizer | None = None
    positive: Any = None

    def _recipe(self, outcome: Any) -> Recipe:
        if self.loss not in list(_FACTORIES):
            raise InputError(f"loss must be '0-1' or 'hamming', not {self.loss!r}.")
        terms = {
            name: getattr(self, name) for name in ("max_complexity", "max_conditions", "form", "c0", "positive_weight")
        }
        proposer = Lines(self.binarizer, self._default_binarizer, complements=True)
        return Recipe(proposer, _FACTORIES[self.loss], terms)

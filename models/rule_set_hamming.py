r"""The rule set with the least Hamming loss (Dash, 2023): a mistake counts once for every rule that makes it.

    minimize    loss + c0 * complexity
    subject to  loss = sum_u (missed_u * (1 - covered_u) + wrong_u * hits_u)
                hits_u = the number of chosen rules that cover row u

The rest is as in `rule_set.py`.
"""

from collections.abc import Iterable
from typing import Any

import pyomo.environ as pyo

from slimpyomo.data.checks import number
from slimpyomo.data.dataset import Dataset
from slimpyomo.models.parts.blocks import BlockRule, finish
from slimpyomo.models.parts.rule_master import RuleMaster, add_rule_counts
from slimpyomo.models.parts.rule_pool import state_rules
from slimpyomo.models.parts.selection import add_selection


def rule_set_hamming_ip(
    data: Dataset,
    *,
    max_complexity: int = 20,
    max_conditions: int | None = None,
    form: str = "dnf",
    c0: float = 0.0,
    positive_weight: float | str = 1.0,
    rules: Iterable[Iterable[str]] | None = None,
    constraints: Iterable[BlockRule] | None = (),
) -> pyo.ConcreteModel:
    """Build the model of the rule set with the least Hamming loss, whose LP bound is far tighter than the 0-1 loss's.

    That loss counts a negative row once for each rule that covers it.

    Parameters
    ----------
    data, max_complexity, max_conditions, form, c0, positive_weight, rules, constraints
        As in `rule_set_ip`.

    Returns
    -------
    ConcreteModel
        As from `rule_set_ip`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.models import rule_set_hamming_ip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> data = sp.Dataset(X > X.median(), y > 140)
    >>> result = sp.solve(rule_set_hamming_ip(data, max_complexity=6))
    >>> result.status, round(result.loss, 3)
    ('optimal', 0.271)
    """
    master = RuleMaster(data, form, positive_weight, max_complexity, max_conditions, rules)
    master.charge(once=-master.missed, each=master.wrong, is_hamming=True)

    model = pyo.ConcreteModel("Rule set, Hamming loss")
    add_selection(model, data)  # a feature is selected when some chosen rule has it
    add_rule_counts(model, master)
    model.loss = pyo.Var(within=pyo.NonNegativeReals, doc="The weighted mean Hamming loss.")
    state_rules(model, master.given_rules)  # `chosen`, and the constraints that tie the counts and the loss to it

    @model.Objective(doc="The loss, plus the price of complexity.")
    def objective(m: Any) -> Any:
        return m.loss + number(c0, "c0", low=0) * m.complexity

    return finish(model, master, constraints)

r"""The rule set with the fewest mistakes (Dash, 2023).

    minimize    loss + c0 * complexity
    subject to  loss = sum_u (missed_u * (1 - covered_u) + wrong_u * covered_u)
                covered_u = 1 exactly when some chosen rule covers row u
                complexity = sum_k (1 + conditions of rule k) * chosen_k <= max_complexity

Row u costs missed_u if it is left out, and wrong_u if it is covered. A CNF is the same problem with the conditions
negated and the classes swapped.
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


def rule_set_ip(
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
    """Build the model of the rule set that makes the fewest mistakes.

    Parameters
    ----------
    data : Dataset
        Its features are the conditions, and hold 0 or 1. Negations must be features of their own.
    max_complexity : int
        The most rules plus conditions.
    max_conditions : int, optional
        The most conditions in one rule.
    form : {"dnf", "cnf"}
        An OR of ANDs, or an AND of ORs.
    c0 : float
        The price of a unit of complexity, in mean loss.
    positive_weight : float or "balanced"
        The cost w+ of a false negative, between 0 and 2. A false positive costs 2 - w+.
    rules : list of lists of feature names, optional
        The only candidates. By default every rule is one, and `solve` generates those that it needs.
    constraints : list of block rules
        Each is attached as a block named after it.

    Returns
    -------
    ConcreteModel
        Blocks can read its `selected`, `complexity`, `rule_count`, `longest` and `loss`. Its card is a `RuleSet`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo.models import rule_set_ip
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> data = sp.Dataset(X > X.median(), y > 200)
    >>> result = sp.solve(rule_set_ip(data, max_complexity=4))
    >>> result.status, result.rule_set.rule_table()["rule"].tolist()
    ('optimal', ['bmi AND bp AND s5'])
    """
    master = RuleMaster(data, form, positive_weight, max_complexity, max_conditions, rules)
    master.charge(once=master.wrong - master.missed, each=0 * master.wrong)

    model = pyo.ConcreteModel("Rule set, 0-1 loss")
    add_selection(model, data)  # a feature is selected when some chosen rule has it
    add_rule_counts(model, master)
    model.loss = pyo.Var(within=pyo.NonNegativeReals, doc="The weighted share of rows that are predicted wrongly.")
    state_rules(model, master.given_rules)  # `chosen`, and the constraints that tie the counts and the loss to it

    @model.Objective(doc="The loss, plus the price of complexity.")
    def objective(m: Any) -> Any:
        return m.loss + number(c0, "c0", low=0) * m.complexity

    return finish(model, master, constraints)

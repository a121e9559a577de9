"""Check the best rule set against the data and the Pyomo model, and only then build the result."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from slimpyomo.drivers.core.verify import certificate, require, verify
from slimpyomo.drivers.rules.choice import set_pool_values
from slimpyomo.drivers.rules.result import RuleResult
from slimpyomo.drivers.rules.search import RuleSearch
from slimpyomo.drivers.rules.standard_form import COMPLEXITY, LOSS
from slimpyomo.models.parts.rule_pool import state_rules
from slimpyomo.models.parts.zero_one import describe_errors


def certify_rules(search: RuleSearch) -> RuleResult:
    search.offer(search.as_printed(search.best_rules))
    standard_form, best = search.standard_form, search.best
    assert best is not None
    master, data, linearized = standard_form.master, standard_form.data, standard_form.linearized
    rows, is_dnf, card = data.merged, master.form == "dnf", standard_form.card(best.candidate)
    hits = sum(((rows.X[:, rule] == is_dnf).all(axis=1) for rule in best.candidate), np.zeros(len(rows.X)))
    lines = pd.DataFrame(rows.X, columns=list(data.features), copy=False)
    flagged = replace(card, cuts={}).total(lines) > card.boundary
    require(bool((flagged == ((hits > 0) == is_dnf)).all()), "its predictions")
    loss = master.loss(data, hits)
    require(math.isclose(loss, best.values[LOSS], rel_tol=1e-12, abs_tol=1e-12), "the loss")

    for model in {id(model): model for model in (linearized.original, linearized.model)}.values():
        if master.generates_rules:
            state_rules(model, best.candidate)
        set_pool_values(model, best.candidate)
    verify(search, best.values)
    errors = describe_errors(data, float(rows.positive @ ~flagged), float(rows.negative @ flagged))
    shared = certificate(search, loss, (errors, _scope(search)))
    is_tie = shared["status"] != "optimal" and loss == 0 and not standard_form.cost[COMPLEXITY + 1 :].any()
    open_tie = "less complexity" if is_tie else ""
    return RuleResult(**shared, rule_set=card._counted_by_column(data), _open_tie=open_tie)


def _scope(search: RuleSearch) -> str:
    standard_form, master = search.standard_form, search.standard_form.master
    loss = (
        "Hamming loss, which counts a mistake once for every rule that makes it," if master.is_hamming else "0-1 loss"
    )
    rules = "rules" if master.generates_rules else f"the {len(standard_form.linearized.model.pool.rules):,} given rules"
    conditions = "conditions" if standard_form.longest > 1 else "condition"
    return (
        f"The bound covers the {loss} of {rules} with up to {standard_form.longest} {conditions} "
        f"each, at a complexity of up to {standard_form.most_complex}. It comes from {search.bound_source}."
    )

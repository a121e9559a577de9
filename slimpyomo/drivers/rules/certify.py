"""Check the best rule set against the data and the Pyomo model, and only then build the result."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from slimpyomo.drivers.core.verify import certificate, require, verify
from slimpyomo.drivers.rules.choice import set_pool_values
from slimpyomo.drivers.rules.reading import COMPLEXITY, LOSS
from slimpyomo.drivers.rules.result import RuleResult
from slimpyomo.drivers.rules.search import RuleSearch
from slimpyomo.models.parts.rule_pool import state_rules
from slimpyomo.models.parts.zero_one import describe_errors


def certify_rules(search: RuleSearch) -> RuleResult:
    search.offer(search.as_printed(search.best_rules))
    reading, best = search.reading, search.best
    assert best is not None
    master, data, source = reading.master, reading.data, reading.source
    rows, is_dnf, card = data.merged, master.form == "dnf", reading.card(best.candidate)
    hits = sum(((rows.X[:, rule] == is_dnf).all(axis=1) for rule in best.candidate), np.zeros(len(rows.X)))
    lines = pd.DataFrame(rows.X, columns=list(data.features), copy=False)
    flagged = replace(card, cuts={}).total(lines) > card.boundary
    require(bool((flagged == ((hits > 0) == is_dnf)).all()), "its predictions")
    loss = master.loss(data, hits)
    require(math.isclose(loss, best.values[LOSS], rel_tol=1e-12, abs_tol=1e-12), "the loss")

    for model in {id(model): model for model in (source.original, source.model)}.values():
        if master.generates_rules:
            state_rules(model, best.candidate)
        set_pool_values(model, best.candidate)
    verify(search, best.values)
    errors = describe_errors(data, float(rows.positive @ ~flagged), float(rows.negative @ flagged))
    shared = certificate(search, loss, (errors, _scope(search)))
    is_tie = shared["status"] != "optimal" and loss == 0 and not reading.cost[COMPLEXITY + 1 :].any()
    return RuleResult(**shared, rule_set=card._counted_by_column(data), _open_tie="less complexity" * bool(is_tie))


def _scope(search: RuleSearch) -> str:
    reading, master = search.reading, search.reading.master
    loss = (
        "Hamming loss, which counts a mistake once for every rule that makes it," if master.is_hamming else "0-1 loss"
    )
    rules = "rules" if master.generates_rules else f"the {len(reading.source.model.pool.rules):,} given rules"
    return (
        f"The bound covers the {loss} of {rules} with up to {reading.longest} condition{'s' * (reading.longest > 1)} "
        f"each, at a complexity of up to {reading.most_complex}. It comes from {search.bound_source}."
    )

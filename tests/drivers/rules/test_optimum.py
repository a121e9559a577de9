"""Rule sets against enumeration."""

import numpy as np
import pyomo.environ as pyo
import pytest

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo.drivers.rules.search import RuleSearch
from slimpyomo.models import rule_set_hamming_ip, rule_set_ip
from tests.oracles.rules import all_rule_sets, all_rules, conditions, loss, noisy_labels

MASTERS = {"zero_one": rule_set_ip, "hamming": rule_set_hamming_ip}
GROUPS = np.arange(40) % 2


@pytest.fixture
def without_local_search(monkeypatch):
    """It finds the optimum of a small problem at once, which would hide a bound that is too high."""
    monkeypatch.setattr("slimpyomo.drivers.rules.local_search.LocalSearch.run", lambda *_, **__: None)


@pytest.fixture
def bounds(monkeypatch):
    """Every bound that a solve claims, with its source."""
    claimed, original = [], RuleSearch.raise_bound

    def record(search, bound, source=""):
        claimed.append((bound, source))
        original(search, bound, source)

    monkeypatch.setattr(RuleSearch, "raise_bound", record)
    return claimed


def problem(seed):
    X = conditions(seed, columns=6)
    weights = [np.ones(40), np.random.default_rng(seed).uniform(0.2, 3, 40)][seed % 2]
    y = noisy_labels(X, seed)
    return X, y, weights, sp.Dataset(X, y, sample_weight=weights)


@pytest.mark.parametrize("master", MASTERS)
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("step", ["enumeration", "column generation"])
@pytest.mark.wide
def test_generated_rules_reach_the_optimum(master, seed, step, without_local_search, bounds, monkeypatch):
    if step != "enumeration":
        monkeypatch.setattr("slimpyomo.drivers.rules.routes.is_small", lambda search: False)
    X, y, weights, data = problem(seed)
    form, c0, most = ("dnf", "dnf", "cnf")[seed % 3], 0.01 * (seed % 4 == 3), 4 + seed % 4
    best = min(
        loss(hits, y, weights, master == "hamming", form) + c0 * sum(1 + len(rule) for rule in rules)
        for rules, hits in all_rule_sets(X, 3, most, form)
    )
    model = MASTERS[master](data, max_complexity=most, max_conditions=3, form=form, c0=c0)
    result = sp.solve(model, "highs" if seed % 5 == 0 else "scip", n_jobs=1)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(best) == pyo.value(model.objective)
    assert result.rule_set.complexity == model.complexity.value <= most
    assert ("enumeration" in result.route) == (step == "enumeration")
    assert max(bound for bound, _ in bounds) <= best + 1e-9
    if master == "zero_one":
        assert result.loss == pytest.approx(weights @ (result.rule_set.predict(X) != y) / weights.sum())


@pytest.mark.parametrize("master", MASTERS)
@pytest.mark.parametrize("solver", ["scip", "highs", "gurobi", "cbc"])
def test_master_over_all_rules(master, solver):
    X, y, weights, data = problem(3)
    best = min(loss(hits, y, weights, master == "hamming") for _, hits in all_rule_sets(X, 2, 6))
    model = MASTERS[master](data, max_complexity=6, rules=all_rules(X, 2))
    result = sp.solve(model, solver, "mip")
    assert result.loss == pytest.approx(best)
    assert result.lower_bound == pytest.approx(best, rel=2e-4)


@pytest.mark.parametrize("master", MASTERS)
def test_a_master_with_given_rules_is_a_whole_pyomo_model(master):
    X, y, weights, data = problem(5)
    model = MASTERS[master](data, max_complexity=7, rules=all_rules(X, 2))
    pyo.SolverFactory("highs").solve(model)
    assert model.loss.value == pytest.approx(
        min(loss(hits, y, weights, master == "hamming") for _, hits in all_rule_sets(X, 2, 7))
    )


@pytest.mark.parametrize("method", ["auto", "cg"])
@pytest.mark.parametrize("master", MASTERS)
def test_scip_gives_no_duals_yet_the_bound_is_valid(method, master, without_local_search, bounds, monkeypatch):
    """PySCIPOpt #136."""
    monkeypatch.setattr("slimpyomo.drivers.rules.routes.is_small", lambda search: False)
    X, y, weights, data = problem(4)
    best = min(loss(hits, y, weights, master == "hamming") for _, hits in all_rule_sets(X, 3, 5))
    result = sp.solve(MASTERS[master](data, max_complexity=5, max_conditions=3), "scip", method, n_jobs=1)
    from_pricing = [bound for bound, source in bounds if "pricing" in source]
    assert 0 < max(from_pricing) <= best + 1e-9 <= result.loss + 2e-9
    assert ("Hamming" if master == "hamming" else "0-1") in result.notes[-1]
    assert "up to 3 conditions" in result.notes[-1]


def gap(values, among):
    return abs(values[among & (GROUPS == 0)].mean() - values[among & (GROUPS == 1)].mean())


def flag_first_row(block):
    block.row = pyo.Constraint(expr=sp.predictions(block)[0] == 1)


def a_needs_f(block):
    m = block.model()
    block.logic = pyo.LogicalConstraint(expr=m.used["b"].implies(m.used["f"]))


def no_pairs(block):
    block.check = sp.LazyConstraint(lambda card: ("a", "b") not in [tuple(dict(rule)) for rule in card.rules])


def uses(rules):
    return {name for rule in rules for name in rule}


# Each test is of the rules, the predictions and the labels.
BLOCKS = {
    "fpr": (c.MaxFPR(0.1), lambda r, p, y: p[~y].mean() <= 0.1),
    "tpr": (c.MinTPR(0.9), lambda r, p, y: p[y].mean() >= 0.9),
    "precision": (c.MinPrecision(0.85), lambda r, p, y: (p & y).sum() >= 0.85 * p.sum() and 0 < p.mean() < 1),
    "opportunity": (c.EqualOpportunity(GROUPS, 0.03), lambda r, p, y: gap(p, y) <= 0.03),
    "odds": (c.EqualizedOdds(GROUPS, 0.08), lambda r, p, y: max(gap(p, y), gap(p, ~y)) <= 0.08),
    "rules": (c.MaxRules(1), lambda r, p, y: len(r) <= 1),
    "conditions": (c.MaxConditions(1), lambda r, p, y: all(len(rule) == 1 for rule in r)),
    "forbid": (c.Forbid(["b", "c"]), lambda r, p, y: not uses(r) & {"b", "c"}),
    "require": (c.Require("f"), lambda r, p, y: "f" in uses(r)),
    "size": (c.MaxSize(2), lambda r, p, y: len(uses(r)) <= 2),
    "either": (c.EitherOr(["a", "b"], ["c", "d"]), lambda r, p, y: not (uses(r) & {"a", "b"} and uses(r) & {"c", "d"})),
    "own_rows": (flag_first_row, lambda r, p, y: p[0]),
    "logic": (a_needs_f, lambda r, p, y: "b" not in uses(r) or "f" in uses(r)),
    "lazy": (no_pairs, lambda r, p, y: ("a", "b") not in r),
}


@pytest.mark.parametrize("name", BLOCKS)
@pytest.mark.parametrize(("master", "form", "seed"), [("zero_one", "cnf", 0), ("hamming", "dnf", 2)])
@pytest.mark.wide
def test_blocks_equal_enumeration(name, master, form, seed, without_local_search, bounds):
    (X, y, weights, data), (block, allows) = problem(seed), BLOCKS[name]
    losses = [
        loss(hits, y, weights, master == "hamming", form)
        for rules, hits in all_rule_sets(X, 2, 6, form)
        if allows(rules, (hits > 0) == (form == "dnf"), y)
        and not (name == "odds" and master == "hamming" and gap(hits, y == (form == "cnf")) > 0.08)
    ]
    model = MASTERS[master](data, max_complexity=6, max_conditions=2, form=form, constraints=[block])
    if not losses:
        with pytest.raises(sp.InfeasibleError):
            sp.solve(model, n_jobs=1)
        return
    result = sp.solve(model, n_jobs=1)
    assert (result.status, result.loss) == ("optimal", pytest.approx(min(losses)))
    assert allows([tuple(dict(rule)) for rule in result.rule_set.rules], result.rule_set.predict(X), y)
    assert max(bound for bound, _ in bounds) <= min(losses) + 1e-9


@pytest.mark.parametrize("name", ["fpr", "tpr", "opportunity", "odds", "rules", "forbid", "require", "size", "either"])
def test_local_search_alone_follows_the_blocks(name, monkeypatch):
    monkeypatch.setattr("slimpyomo.drivers.rules.routes._prove", lambda *_: True)
    monkeypatch.setattr("slimpyomo.drivers.rules.routes._ROUNDS_A_SECOND", 2)
    (X, y, weights, data), (block, allows) = problem(0), BLOCKS[name]
    best = min(loss(hits, y, weights, False) for rules, hits in all_rule_sets(X, 2, 6) if allows(rules, hits > 0, y))
    result = sp.solve(rule_set_ip(data, max_complexity=6, max_conditions=2, constraints=[block]), n_jobs=1)
    assert result.loss == pytest.approx(best)
    assert "IP" not in result.route


def test_prices_are_paid():
    X, y, weights, data = problem(1)
    best = min(loss(hits, y, weights, False) + 0.2 * ("b" in uses(rules)) for rules, hits in all_rule_sets(X, 2, 7))
    result = sp.solve(rule_set_ip(data, max_complexity=7, max_conditions=2, constraints=[c.Prices({"b": 0.2})]))
    assert (result.status, result.objective) == ("optimal", pytest.approx(best))


@pytest.mark.parametrize("master", MASTERS)
@pytest.mark.parametrize("seed", [0, 2, 4])
def test_a_soft_limit_with_an_unbounded_slack(master, seed, without_local_search, bounds):
    X, y, weights, data = problem(seed)

    def few_alarms(block):
        block.excess = pyo.Var(within=pyo.NonNegativeReals)
        block.limit = pyo.Constraint(expr=sum(sp.predictions(block)[~y]) <= 1 + block.excess)
        block.cost = pyo.Expression(expr=0.01 * block.excess)

    best = min(
        loss(hits, y, weights, master == "hamming") + 0.01 * max(0, (hits[~y] > 0).sum() - 1)
        for _, hits in all_rule_sets(X, 2, 6)
    )
    result = sp.solve(MASTERS[master](data, max_complexity=6, max_conditions=2, constraints=[few_alarms]), n_jobs=1)
    assert (result.status, result.objective) == ("optimal", pytest.approx(best))
    assert all(bound <= best + 1e-9 for bound, _ in bounds)

"""Pricing and heavy sets against enumeration, and the questions about fitted models."""

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import slimpyomo as sp
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.rules import pricing
from slimpyomo.estimators.diagnose import where_different, where_varied, where_wrong
from slimpyomo.estimators.heavy import heavy_set
from slimpyomo.kernels.rules.conditions import Conditions
from slimpyomo.kernels.rules.conjunctions import PricingProblem
from slimpyomo.models import max_average_ip, max_sum_ip, pricing_ip
from tests.oracles.rules import all_rules, conditions, inside


@pytest.fixture
def without_the_beam(monkeypatch):
    monkeypatch.setattr("slimpyomo.drivers.regions.search.by_extension", lambda *_: [])


def weights_of(seed, rows):
    """Of both signs, all positive, all negative, or tiny, by turns."""
    values = np.random.default_rng(seed).normal(size=rows)
    return [values, np.abs(values), -np.abs(values), 1e-7 * values][seed % 4]


CASES = [("auto", seed, 90, 10) for seed in range(12)] + [("mip", seed, 14, 4) for seed in range(4)]


@pytest.mark.wide
@pytest.mark.parametrize(("method", "seed", "rows", "columns"), CASES)
def test_pricing(method, seed, rows, columns, without_the_beam):
    X, costs, longest = conditions(seed, rows, columns), weights_of(seed, rows), 1 + seed % 5
    price = 0.3 * np.abs(costs).mean() * (seed % 3)
    best = min(costs[inside(X, rule)].sum() + price * (1 + len(rule)) for rule in all_rules(X, longest))
    model = pricing_ip(X, costs, price=price, max_conditions=longest)
    result = sp.solve(model, method=method, n_jobs=1)
    assert result.status == "optimal"
    assert [result.objective, result.bound, pyo.value(model.objective)] == pytest.approx([best] * 3, rel=1e-9)


@pytest.mark.parametrize(("factory", "measure"), [(max_sum_ip, np.sum), (max_average_ip, np.mean)], ids=["sum", "mean"])
@pytest.mark.parametrize(("method", "seed", "rows", "columns"), CASES)
@pytest.mark.wide
def test_heavy_sets(factory, measure, method, seed, rows, columns, without_the_beam):
    X, weights = conditions(seed, rows, columns), weights_of(seed, rows)
    least, most = [(1, rows), (rows // 6, rows // 3), (rows // 5, rows)][seed % 3]
    regions = [weights[inside(X, rule)] for rule in all_rules(X, 3)]
    best = max(measure(region) for region in regions if least <= len(region) <= most)
    model = factory(X, weights, min_size=least, max_size=most)
    result = sp.solve(model, "highs" if seed % 2 else "scip", method, n_jobs=1)
    assert result.status == "optimal"
    found = measure(weights[result.contains(X)])
    assert [result.objective, result.bound, found, pyo.value(model.objective)] == pytest.approx([best] * 4, rel=1e-9)
    assert least <= result.size == result.contains(X).sum() <= most


@pytest.mark.parametrize("threads", [1, 3])
def test_the_search_lists_every_rule_above_a_floor_across_slices(threads, monkeypatch):
    monkeypatch.setattr(pricing, "_WORK_IN_A_SLICE", 1000)
    X, gain = conditions(1, 300, 12), weights_of(0, 300)
    table = Conditions.build(X.to_numpy(bool))
    problem = PricingProblem(gain, np.ones(300), table.everyone, np.arange(12), 3, 0.5, 1.0)
    found = pricing.exactly(table, problem, -1.0, 400, Clock(None), threads)
    wanted = {rule for rule in all_rules(X, 3) if gain[inside(X, rule)].sum() - 0.5 * len(rule) > -1}
    assert found.is_complete
    assert {tuple(X.columns[list(rule)]) for _, rule in found.rules} == wanted
    assert not pricing.exactly(table, problem, -1.0, len(wanted) - 1, Clock(None), threads, True).is_complete


def test_an_edited_model_goes_to_the_solver():
    X, weights = conditions(0, 30), weights_of(0, 30)
    model = max_sum_ip(X, weights)
    banned = sp.solve(model).conditions[0]
    best = max(weights[inside(X, rule)].sum() for rule in all_rules(X, 3) if banned not in rule)
    model.ban = pyo.Constraint(expr=model.selected[banned] == 0)
    assert sp.solve(model).objective == pytest.approx(best)
    model.ban.deactivate()
    model.selected[banned].fix(0)
    assert sp.solve(model).objective == pytest.approx(best)


def test_a_fixed_boolean_binds_a_region():
    X, weights = conditions(0, 30), weights_of(0, 30)
    model = max_sum_ip(X, weights)
    banned = sp.solve(model).conditions[0]
    model.uses = pyo.BooleanVar()
    model.uses.associate_binary_var(model.selected[banned])
    model.uses.fix(False)
    best = max(weights[inside(X, rule)].sum() for rule in all_rules(X, 3) if banned not in rule)
    assert sp.solve(model).objective == pytest.approx(best)


def test_a_reversed_objective_is_refused():
    model = max_sum_ip(conditions(0, 30), weights_of(0, 30))
    model.objective.sense = pyo.minimize
    with pytest.raises(sp.InputError, match="negate the weights"):
        sp.solve(model)


@pytest.fixture(scope="module")
def people():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"age": random.integers(20, 80, 2000), "dose": random.normal(size=2000).round(2)})
    X["site"] = random.choice(["north", "south", "east"], 2000)
    return X, ((X.age >= X.age.quantile(0.7)) & (X.site == "south")).to_numpy()


def overlap(region, X, planted):
    return (region.contains(X) & planted).sum() / (region.contains(X) | planted).sum()


def test_a_planted_region_of_high_error_is_found(people):
    X, planted = people
    y = np.where((X.dose > 0) ^ (planted & (np.arange(2000) % 5 > 0)), "ill", "well")
    model = LogisticRegression().fit(X[["dose"]], y)
    region = where_wrong(lambda table: model.predict(table[["dose"]]), X, y, min_size=0.09, max_conditions=2, n_jobs=1)
    assert overlap(region, X, planted) > 0.9
    assert region.average == pytest.approx((model.predict(X[["dose"]]) != y)[region.contains(X)].mean())
    assert str(region).splitlines()[0] == f"Region: {region.conditions[0]} AND site = south"


def test_regression_errors_differences_and_spread(people):
    X, planted = people
    numbers, options = X.assign(site=(X.site == "south") * 1), {"min_size": 0.09, "max_conditions": 2, "n_jobs": 1}
    y = X.dose + 8 * planted * np.random.default_rng(1).choice([-1, 1], 2000)
    line = LinearRegression().fit(numbers, y)
    wrong = where_wrong(line, numbers, y, power=2, **options)
    assert wrong.average == pytest.approx(((line.predict(numbers) - y) ** 2)[wrong.contains(numbers)].mean())
    for region in (wrong, where_different(line, y, numbers, **options), where_varied(y, numbers, **options)):
        assert overlap(region, numbers, planted) > 0.9


def test_classifiers_are_compared_by_probability(people):
    X = people[0][["age", "dose"]]
    first, second = (LogisticRegression().fit(X, X.dose + slope * (X.age - 50) > 0) for slope in (0, 0.05))
    region = where_different(first, second, X, max_conditions=2, n_jobs=1)
    squares = (first.predict_proba(X) - second.predict_proba(X))[:, 1] ** 2
    assert region.average == pytest.approx(squares[region.contains(X)].mean())


def test_no_time_still_gives_a_region_and_a_true_bound(people):
    X, weights = people[0], weights_of(0, 2000)
    hurried, proved = (heavy_set(X, weights, time_limit=limit, n_jobs=1) for limit in (0, None))
    assert (hurried.status, proved.status) == ("time_limit", "optimal")
    assert hurried.objective <= proved.objective <= hurried.bound


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"objective": "median"}, sp.InputError, "'sum' or 'average'"),
        ({"min_size": 50, "max_size": 10}, sp.InputError, "Lower min_size"),
        ({"max_size": 2.5}, sp.InputError, "share"),
        ({"max_conditions": 0}, sp.InputError, "max_conditions"),
        ({"weights": [1, 2]}, sp.InputError, "2 values"),
        ({"weights": np.full(2000, np.nan)}, sp.InputError, "missing"),
        ({"max_conditions": 1, "max_size": 3}, sp.InfeasibleError, "1 to 3 rows"),
    ],
)
def test_bad_input(people, options, error, words):
    with pytest.raises(error, match=words):
        heavy_set(people[0], **{"weights": np.ones(2000)} | options)


def test_labels_that_are_spelt_differently_are_refused(people):
    with pytest.raises(sp.InputError, match="Spell the labels alike"):
        where_wrong(["yes"] * 2000, people[0], people[1])

"""What a user of rule models relies on, beyond the optimum."""

import pickle
import signal
from itertools import count

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.rules import local_search
from slimpyomo.drivers.rules.standard_form import RuleStandardForm
from slimpyomo.models import riskslim_mip, rule_set_hamming_ip, rule_set_ip
from tests.data.public import public_file
from tests.oracles.rules import conditions, noisy_labels

X = conditions(0, 200)
PLANTED = sp.Dataset(X, X.a | (X.b & X.c))
NOISY = sp.Dataset(X, noisy_labels(X, 0))


def named(result):
    return sorted(sorted(name for name, _ in rule) for rule in result.rule_set.rules)


@pytest.mark.parametrize("factory", [rule_set_ip, rule_set_hamming_ip])
def test_a_plain_frame_gives_the_planted_rules(factory):
    """AIX360 #124."""
    result = sp.solve(factory(PLANTED), n_jobs=1)
    assert (named(result), result.loss, result.status) == ([["a"], ["b", "c"]], 0, "optimal")
    assert "b AND c" in str(result)


def test_the_same_function_as_a_cnf():
    assert named(sp.solve(rule_set_ip(PLANTED, form="cnf"), n_jobs=1)) == [["a", "b"], ["a", "c"]]


def test_hamming_loss_counts_each_rule_that_covers_a_negative():
    table = pd.DataFrame([[1, 0]] * 3 + [[0, 1]] * 3 + [[1, 1]], columns=["a", "b"])
    data = sp.Dataset(table, [1] * 6 + [0])
    losses = [sp.solve(factory(data)).loss for factory in (rule_set_ip, rule_set_hamming_ip)]
    assert losses == pytest.approx([1 / 7, 2 / 7])


def assert_fair(table, y, groups, factory, block, tolerance, gap):
    def spreads(blocks):
        result = sp.solve(factory(data, max_complexity=6, max_conditions=2, constraints=blocks), gap=gap, n_jobs=1)
        rates = pd.Series(result.rule_set.predict(lines), y.index).groupby([y, groups]).mean().unstack()
        assert result.loss < min(y.mean(), 1 - y.mean()) - 0.02
        return (rates.max(axis=1) - rates.min(axis=1)).loc[[1] if block is c.EqualOpportunity else [0, 1]].max()

    lines = sp.Binarizer(9, strategy="quantile", complements=True).fit_transform(table)
    data = sp.Dataset(lines, y)
    assert spreads([block(groups, tolerance)]) <= tolerance + 1e-9 < spreads([])


FAIRNESS = [(rule_set_ip, c.EqualOpportunity), (rule_set_hamming_ip, c.EqualizedOdds)]


@pytest.mark.parametrize(("factory", "block"), FAIRNESS)
def test_fairness_holds_on_simulated_rows(factory, block):
    random = np.random.default_rng(0)
    groups = pd.Series(random.integers(0, 2, 800))
    table = pd.DataFrame({"skewed": random.integers(0, 3, 800) + groups, "even": random.integers(0, 4, 800)})
    y = (table.skewed + table.even + random.logistic(size=800) > 3) * 1
    assert_fair(table, y, groups, factory, block, 0.06, gap=1e-6)


@pytest.mark.parametrize(("factory", "block"), FAIRNESS)
def test_fairness_holds_on_compas(factory, block):
    table = pd.read_csv(public_file("raw/compas.csv")).query("race in ['African-American', 'Caucasian']")
    y, race = table.pop("two_year_recid"), table.pop("race")
    assert_fair(table, y, race, factory, block, 0.025, gap=1)


@pytest.mark.parametrize("status", ["time_limit", "interrupted"])
def test_a_stop_returns_the_best_rule_set_so_far(status, monkeypatch):
    walk, calls = local_search.walk, count()

    def stop_in_the_fifth_round(*arguments):
        if next(calls) == 4:
            if status == "interrupted":
                signal.raise_signal(signal.SIGINT)
            else:
                monkeypatch.setattr(Clock, "elapsed", 1e6)
        return walk(*arguments)

    monkeypatch.setattr(local_search, "walk", stop_in_the_fifth_round)
    table = conditions(1, 500, 20)
    y = noisy_labels(table, 1)
    result = sp.solve(rule_set_ip(sp.Dataset(table, y)), time_limit=1000, n_jobs=1)
    assert (result.status, next(calls)) == (status, 5)
    assert result.lower_bound < result.loss == pytest.approx((result.rule_set.predict(table) != y).mean())
    assert result.loss < 0.9 * result.trace[0].loss
    assert result.trace[-1][:2] == (result.seconds, pytest.approx(result.loss))


def test_no_time_and_no_rule_set():
    assert sp.solve(rule_set_ip(NOISY), time_limit=0).rule_set.rules == ()
    with pytest.raises(sp.NoSolutionError, match="ran out of time"):
        sp.solve(rule_set_ip(NOISY, constraints=[c.MinTPR(0.5)]), time_limit=0)


def test_sampled_rows_propose_rules_but_give_no_bound(monkeypatch):
    options = {"max_complexity": 7, "max_conditions": 2}
    best = sp.solve(rule_set_hamming_ip(NOISY, **options), n_jobs=1)
    monkeypatch.setattr("slimpyomo.drivers.rules.column_generation._MOST_SAMPLED_ROWS", 4)
    monkeypatch.setattr(local_search.LocalSearch, "run", lambda *_, **__: None)
    sampled = sp.solve(rule_set_hamming_ip(NOISY, **options), n_jobs=1)
    assert (sampled.status, sampled.loss) == ("optimal", pytest.approx(best.loss))


def test_a_model_can_be_edited_pickled_and_solved_again():
    model = rule_set_ip(PLANTED, max_complexity=6)
    assert named(sp.solve(model)) == [["a"], ["b", "c"]]
    assert sorted(model.pool.conditions) == [("a",), ("b", "c")]
    model.tpr = pyo.Block(rule=c.MinTPR(0.5))
    model.selected["a"].fix(0)
    assert "a" not in sp.solve(model).rule_set.features
    model.selected["a"].unfix()
    assert named(sp.solve(pickle.loads(pickle.dumps(model.clone())))) == [["a"], ["b", "c"]]


def test_a_given_rule_can_be_forced():
    model = rule_set_ip(PLANTED, max_complexity=5, rules=[["a"], ["b", "c"], ["d", "e"]])
    model.pool.chosen[2].fix(1)
    assert named(sp.solve(model)) == [["a"], ["d", "e"]]


def test_a_conflict_names_its_blocks():
    blocks = [c.MaxRules(2), c.MinTPR(0.95), c.MaxFPR(0.01)]
    with pytest.raises(sp.InfeasibleError) as caught:
        sp.solve(rule_set_ip(NOISY, max_complexity=6, constraints=blocks), n_jobs=1)
    assert caught.value.blocks == ("min_tpr", "max_fpr")


def test_a_misread_constraint_yields_no_result(monkeypatch):
    read = RuleStandardForm.read
    monkeypatch.setattr(RuleStandardForm, "read", lambda *a, **k: read(*a, **k).without(["forbid"]))
    with pytest.raises(sp.VerificationError, match="forbid"):
        sp.solve(rule_set_ip(PLANTED, constraints=[c.Forbid("a")]))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"max_complexity": 1}, "too small for any rule"),
        ({"max_complexity": 2, "rules": [["a", "b"]]}, "too small for any of these rules"),
        ({"rules": [["a", "z"]]}, "unknown feature 'z'"),
        ({"form": "xor"}, "'dnf' or 'cnf'"),
        ({"constraints": [c.Signs("a")]}, "a rule set has none"),
        ({"constraints": [c.MaxPointsPerSource(1)]}, "a rule set has none"),
        ({"constraints": [c.FixedPrediction({"a": 1}, 1)]}, "a rule set has none"),
        ({"constraints": [c.RiskRange({"a": 1}, 0.5)]}, "Only a risk score"),
        ({"constraints": [c.MaxFPR(0.1, threshold=0.3)]}, "Only a risk score"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(sp.InputError, match=words):
        sp.solve(rule_set_ip(PLANTED, **options))


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda m: m.complexity.setub(30), "rebuild the model"),
        (lambda m: m.pool.deactivate(), "switched off"),
        (lambda m: m.add_component("floor", pyo.Constraint(expr=m.loss >= 0.1)), "from above only"),
        (lambda m: m.pool.chosen[0].fix(0), "solve rewrites it"),
    ],
    ids=["widened", "core", "floor", "pool"],
)
def test_edits_that_would_void_the_proof(edit, words):
    model = rule_set_ip(PLANTED, max_complexity=5)
    sp.solve(model)
    edit(model)
    with pytest.raises(sp.InputError, match=words):
        sp.solve(model)


def test_the_wrong_kind_of_data_or_model():
    with pytest.raises(sp.InputError, match="Binarizer"):
        rule_set_ip(sp.Dataset(2 * X, X.a))
    with pytest.raises(sp.InputError, match="for rule sets"):
        riskslim_mip(PLANTED, constraints=[c.MaxRules(2)])

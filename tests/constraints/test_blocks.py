"""Built-in blocks as objects, and their complaints. What they allow is checked by brute force with the drivers."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo.models import riskslim_mip, slim_binary_ip
from tests.oracles.scores import Rule, check, random_problem


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda y: c.AtMost(1, ["feverr"]), "Did you mean 'fever'"),
        (lambda y: c.Signs(negative="Cough"), "Did you mean 'cough'"),
        (lambda y: c.MaxSize(-1), "at least 0"),
        (lambda y: c.MaxSize(2.5), "an integer"),
        (lambda y: c.AtLeast(1, []), "no names"),
        (lambda y: c.Prices({"fever": -1}), "price of 'fever'"),
        (lambda y: c.MissingDataPrice({"fever": 999}), "between 0 and 200"),
        (lambda y: c.FixedPrediction({"fever": 1}, "ill"), "not a label"),
        (lambda y: c.FixedPrediction({"fevers": 1}, True), "Did you mean 'fever'"),
        (lambda y: c.RiskRange({}, 0.6, 0.4), "empty"),
        (lambda y: c.RiskRange({}, 0.1, 0.4), "Only a risk score"),
        (lambda y: c.MaxFPR(20), "between 0 and 1"),
        (lambda y: c.MaxFPR(0.2, threshold=0.3), "Only a risk score"),
        (lambda y: c.DisparateImpact("sex", 0.8), "column name"),
        (lambda y: c.DisparateImpact(["a", "b"], 0.8), "2 values, but there are 200 rows"),
        (lambda y: c.DisparateImpact([None, *"ab" * 99, "a"], 0.8), "no label in row 0"),
        (lambda y: c.DisparateImpact(pd.Categorical([*"ab" * 100], [*"abc"]), 0.8), "group 'c' is empty"),
        (lambda y: c.EqualOpportunity(np.where(y, "a", "b"), 0.1), "group 'b' has no positives"),
        (lambda y: c.EqualizedOdds(np.where(y & (y.index < 50), "a", "b"), 0.1), "group 'a' has no negatives"),
    ],
)
def test_a_bad_block_is_named_before_any_solving(small, make, message):
    with pytest.raises(sp.InputError, match=message):
        slim_binary_ip(sp.Dataset(*small), constraints=[make(small[1])])


@pytest.mark.parametrize(
    ("block", "text"),
    [
        (c.MaxSize(3), "MaxSize(k=3)"),
        (c.AtMost(1, ["a", "b", "a"]), "AtMost(n=1, features=('a', 'b'))"),
        (c.Implies("a", "b"), "Implies(feature='a', features=('b',))"),
        (c.MaxFPR(0.2), "MaxFPR(rate=0.2, threshold=None)"),
        (c.EqualizedOdds(np.arange(900) % 2, 0.1), "EqualizedOdds(groups=<900 rows>, tolerance=0.1, threshold=None)"),
    ],
)
def test_blocks_print_well_and_survive_copying(block, text):
    assert repr(block) == repr(clone(block, safe=False)) == repr(pickle.loads(pickle.dumps(block))) == text


@pytest.mark.parametrize("seed", range(6))
def test_a_risk_range_equals_brute_force(seed):
    problem = random_problem(seed)

    def in_range(cards):
        return abs(1 / (1 + np.exp(-problem.scale * cards.scores[:, 3])) - 0.8) <= 0.1

    problem.rules, cards = [Rule(c.RiskRange(problem.X.iloc[3], 0.7, 0.9), in_range)], problem.cards()
    model = problem.build(riskslim_mip, scale=problem.scale)
    check(model, cards, problem.objectives(cards, problem.logistic_loss(cards)))


def test_fairness_holds_between_every_two_of_three_groups(small):
    X, y = small
    groups = np.where(X.cough == 1, np.where(X.index % 3, "a", "b"), np.where(X.index % 3, "c", "b"))
    rates = []
    for blocks in ([], [c.DisparateImpact(groups, 0.8)]):
        card = sp.solve(slim_binary_ip(sp.Dataset(X, y), constraints=[c.MaxSize(3), *blocks])).scorecard
        rates.append(pd.Series(card.predict(X)).groupby(groups).mean())
    assert rates[0].min() < 0.8 * rates[0].max()
    assert rates[1].min() >= 0.8 * rates[1].max() > 0


def test_a_rate_is_inclusive():
    data = sp.Dataset([[1]] * 13 + [[0]] * 7, [1] * 10 + [0] * 10)
    flagged = [sp.solve(slim_binary_ip(data, constraints=[c.MaxFPR(rate)])).loss for rate in (0.3, 0.3 - 1e-7)]
    assert flagged == pytest.approx([3 / 20, 10 / 20])

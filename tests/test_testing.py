from functools import partial

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

import slimpyomo as sp
from slimpyomo.constraints import MaxFPR, MaxSize, Prices
from slimpyomo.models import slim_binary_ip
from slimpyomo.testing import check_block

NAMES = ["a", "b"]


def a_needs_b(card):
    return "a" not in card.points or "b" in card.points


def test_a_right_block_passes_with_its_counts():
    def block(block):
        block.rule = pyo.LogicalConstraint(expr=block.model().used["a"].implies(block.model().used["b"]))

    assert check_block(block, a_needs_b, NAMES) == (125, 125 - 4 * 5)


def test_a_reversed_row_is_named_with_the_smallest_card():
    def reversed_rule(block):
        block.harmless = pyo.Constraint(expr=block.model().size <= 2)
        block.needs = pyo.Constraint(expr=block.model().selected["b"] <= block.model().selected["a"])

    with pytest.raises(AssertionError) as caught:
        check_block(reversed_rule, lambda card: True, NAMES)
    assert str(caught.value).splitlines() == [
        "The block refuses a card that it should allow:",
        "  points {'b': 1}, intercept 0",
        "It is refused by reversed_rule.needs:",
        "  selected[b]  <=  selected[a]",
        "It is wrong on 20 of 125 cards, of which this is the smallest.",
    ]


def test_a_block_that_forgets_negative_points_is_caught():
    def positive_only(block):
        block.needs = pyo.Constraint(expr=block.model().points["a"] <= 2 * block.model().selected["b"])

    with pytest.raises(AssertionError, match=r"should refuse:\n  points \{'a': -1\}"):
        check_block(positive_only, a_needs_b, NAMES)


def test_a_lazy_cut_that_removes_good_cards_is_caught():
    def greedy(block):
        m = block.model()
        block.check = sp.LazyConstraint(lambda card: a_needs_b(card) or [m.selected["a"] <= 0])

    with pytest.raises(AssertionError, match=r"(?s)should allow.*lazy rule"):
        check_block(greedy, a_needs_b, NAMES)


def test_costs_are_compared():
    assert (
        check_block(Prices({"a": 0.1}), lambda card: True, NAMES, cost=lambda card: 0.1 * ("a" in card.points)).allowed
        == 125
    )
    with pytest.raises(AssertionError, match=r"charges 0\.1 for a card that should cost 0:"):
        check_block(Prices({"a": 0.1}), lambda card: True, NAMES)


def test_a_block_on_predictions_with_another_factory():
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (30, 2)), columns=NAMES)
    y = np.arange(30) % 3 == 0
    check = partial(
        check_block, data=sp.Dataset(X, y), factory=partial(slim_binary_ip, points={-1, 0, 2}, intercept=(-1, 1))
    )
    assert check(MaxFPR(0.3), lambda card: card.predict(X)[~y].mean() <= 0.3).tried == 27
    with pytest.raises(AssertionError, match="should allow"):
        check(MaxFPR(0.3), lambda card: card.predict(X)[~y].mean() <= 0.9)


@pytest.mark.parametrize(
    ("allows", "names", "message"),
    [
        (lambda card: True, NAMES, "shows nothing"),
        (lambda card: None, NAMES, "True or False"),
        (bool, list("abcdefgh"), "too many"),
    ],
)
def test_a_check_that_would_show_nothing_is_refused(allows, names, message):
    with pytest.raises(sp.InputError, match=message):
        check_block(MaxSize(2), allows, names)

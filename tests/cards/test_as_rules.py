"""The printed forms of 0-1 cards, and their Boolean rules."""

import itertools

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from slimpyomo.cards.as_rules import boolean_rules


@pytest.mark.parametrize("seed", range(20))
def test_rules_predict_like_the_card_and_have_nothing_to_spare(seed):
    random = np.random.default_rng(seed)
    card = sp.Scorecard(
        dict(zip("abcde", random.integers(-4, 5, 5), strict=True)), random.integers(-6, 5), kind="score"
    )
    X = pd.DataFrame(itertools.product((0, 1), repeat=5), columns=list("abcde"))

    def fires(rule):
        return np.all([np.ones(32, bool), *(X[item] == holds for item, holds in rule)], axis=0)

    rules, positive = boolean_rules(card).rules, card.predict(X) == 1
    assert (np.any([np.zeros(32, bool), *map(fires, rules)], axis=0) == positive).all()
    for rule in rules:
        assert all(
            (fires(shorter) & ~positive).any()
            for shorter in itertools.combinations(rule, max(len(rule) - 1, 0))
            if rule
        )


def test_rules_read_as_a_sentence():
    card = sp.Scorecard({"male": 2, "hypertension": -2}, -1, kind="score", classes=("well", "ill"))
    assert "IF  male AND NOT (hypertension)" in str(boolean_rules(card))


def test_rules_refuse_measured_items():
    with pytest.raises(sp.InputError, match="'age'"):
        boolean_rules(sp.Scorecard({"age": 1}, -50, numeric=("age",)))


@pytest.mark.parametrize(
    ("kind", "points", "intercept", "words"),
    [
        ("score", {"a": 2, "b": -1}, -1, "Predict 'ill' if the total is above 1."),
        ("checklist", {"a": 1, "b": 1, "c": 1}, -1, "Predict 'ill' if at least 2 of these 3 hold:"),
        ("checklist", {}, 0, "Always predict 'well'."),
        ("any", {"a": 1, "b": 1}, 0, "Predict 'ill' if any of these holds:"),
        ("list", {"a": 2, "b": -4}, 0, "if b 'well' else if a 'ill' else 'well'"),
    ],
)
def test_each_kind_prints_in_its_own_form(kind, points, intercept, words):
    assert words in " ".join(str(sp.Scorecard(points, intercept, kind=kind, classes=("well", "ill"))).split())

"""The list of threshold functions, and the sweeps that price a rate limit."""

import itertools

import numpy as np
import pytest

from slimpyomo.constraints import MaxFPR, MaxSize, MinTPR
from slimpyomo.kernels.zero_one.functions import _ENDS, threshold_functions
from slimpyomo.models import slim_binary_ip
from tests.oracles.scores import Rule, check, random_problem


def test_there_are_as_many_as_muroga_counted():
    assert np.diff(_ENDS).tolist() == [2, 4, 14, 104, 1882, 94572]
    assert len(threshold_functions()) == _ENDS[-1]


@pytest.mark.parametrize("count", range(1, 6))
def test_the_predictions_of_any_score_are_listed(count):
    corners = np.array(list(itertools.product([0, 1], repeat=count)))
    cards = np.random.default_rng(count).normal(size=(20_000, count + 1))
    functions = (cards[:, 1:] @ corners.T > cards[:, :1]) @ (1 << np.arange(len(corners)))
    assert np.isin(functions, threshold_functions()[_ENDS[count] : _ENDS[count + 1]]).all()


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.wide
def test_many_binary_features_under_a_rate_limit_that_a_card_just_meets(seed, without_starts):
    problem = random_problem(seed, "binary", features=8, rows=90)
    problem.values, problem.intercepts = dict.fromkeys(problem.values, frozenset({-1, 0, 1})), range(-2, 3)
    cards, most, among = problem.cards(), 2 + seed % 4, problem.weights * (problem.y == seed % 2)
    wrong = ((cards.scores > 0) != problem.y) @ among / among.sum()
    limit = float(wrong[np.abs(wrong - 0.1).argmin()])
    block = MinTPR(1 - limit) if seed % 2 else MaxFPR(limit)
    problem.rules = [Rule(MaxSize(most), lambda k: k.size <= most), Rule(block, lambda _: wrong <= limit + 1e-12)]
    weight = 0.05 if seed % 2 else 1.95
    model = problem.build(slim_binary_ip, positive_weight=weight)
    check(model, cards, problem.objectives(cards, problem.error_loss(cards, weight)))

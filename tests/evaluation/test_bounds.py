"""Each bound against a direct count, and the printed statements that fail."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

import slimpyomo as sp
from slimpyomo.evaluation import bounds


def grid(*limits):
    return np.array(list(itertools.product(*(range(-limit, limit + 1) for limit in limits))))


@pytest.mark.parametrize(("features", "points", "intercept"), [(0, 3, 4), (1, 6, 0), (2, 6, 9), (3, 4, 2), (4, 1, 5)])
@pytest.mark.parametrize("size", [None, 0, 2])
def test_cards_are_counted_exactly(features, points, intercept, size):
    cards = grid(*[points] * features, intercept)
    cards = cards[np.count_nonzero(cards[:, :-1], axis=1) <= (features if size is None else size)]
    assert bounds.count_cards(features, points, intercept, max_size=size) == len(cards)
    coprime = (np.gcd.reduce(np.abs(cards), axis=1) <= 1).sum()
    assert bounds.count_cards(features, points, intercept, max_size=size, coprime=True) == coprime


def test_the_gap_covers_the_luckiest_of_many_coin_flippers():
    def chance_of_exceeding(gap, cards, rows=200):
        return 1 - stats.binom.sf(math.ceil(rows * (0.5 - gap)) - 1, rows, 0.5) ** cards

    for cards in (1, 100, 10**6):
        gap = bounds.generalization_gap(cards, 200)
        assert chance_of_exceeding(gap, cards) <= 0.05 < chance_of_exceeding(0.6 * gap, cards)
    assert bounds.generalization_gap(10**400, 10**4, 0.1) == pytest.approx(math.sqrt(401 * math.log(10) / 2e4))


def test_farey_points_are_too_few_for_theorem_3_25():
    """At level 1 there is one Farey point in any dimension. But with a feature a row, a card fits any labels."""
    rows, training_error, true_error = 20, 0.0, 0.49  # of coin-flip labels, on 20 of 1,000 equally likely features
    assert training_error + bounds.generalization_gap(1, rows) < true_error
    assert training_error + bounds.generalization_gap(bounds.count_cards(1000, 1, 0, coprime=True), rows) > true_error


@pytest.mark.parametrize("c0", [0.02, 0.1, 0.25, 0.6])
def test_no_optimal_card_has_more_features(c0):
    X, y = np.eye(5)[[0, 1, 2, 3, 4, 4, 4, 4]], np.arange(8) < 4
    cards = grid(*[1] * 6)
    sizes = np.count_nonzero(cards[:, :-1], axis=1)
    objective = ((cards[:, :-1] @ X.T + cards[:, -1:] > 0) != y).mean(axis=1) + c0 * sizes
    assert sizes[objective <= objective.min() + 1e-12].max() <= bounds.most_features(c0, 0.5)
    assert (bounds.most_features(0.1, 0.3), bounds.most_features(0.3)) == (3, 3)


def functions_within(features, points, intercept):
    corners, cards = np.array(list(itertools.product((0, 1), repeat=features))), grid(*[points] * features, intercept)
    return len(np.unique((cards[:, :-1] @ corners.T + cards[:, -1:] > 0) @ 2 ** np.arange(len(corners))))


@pytest.mark.parametrize(("features", "threshold_functions"), [(1, 4), (2, 14), (3, 104), (4, 1882)])
def test_the_lossless_range_gives_every_threshold_function_and_no_less_would(features, threshold_functions):
    points, intercept = bounds.lossless_range(features)
    assert functions_within(features, points, intercept) == threshold_functions
    assert functions_within(features, points + 2, intercept + 8) == threshold_functions
    assert functions_within(features, points - 1, intercept) < threshold_functions


@pytest.mark.parametrize("changed", [0, 1, 10])
def test_rounding_within_the_range_keeps_predictions(changed):
    for seed in range(50):
        random = np.random.default_rng(seed)
        X, b = random.normal(size=(40, 3)) * random.exponential(size=(40, 1)), random.normal(size=4)
        whole = np.round(bounds.rounding_range(X, b[:3], b[3], changed=changed) * b / np.linalg.norm(b))
        assert (np.sign(X @ whole[:3] + whole[3]) != np.sign(X @ b[:3] + b[3])).sum() <= changed


def test_corollary_3_28_must_count_the_row_at_the_margin():
    X, b = np.array([[100, 101], [100, 102], [1, 0]]), np.array([101.5, -100])

    def can_match(limit):
        return (np.sign(grid(limit, limit) @ X.T) == np.sign(X @ b)).all(axis=1).any()

    as_printed = math.floor(np.linalg.norm(X[2]) * math.sqrt(2) / (2 * 50 / np.linalg.norm(b))) + 1
    assert not can_match(as_printed)
    assert can_match(bounds.rounding_range(X, b))


@pytest.mark.parametrize("rows", [2, 7, 60])
def test_the_subsample_gap_holds_for_every_table_of_zeros_and_ones(rows):
    sampled, ones = np.meshgrid(np.arange(1, rows + 1), np.arange(rows + 1))
    for delta in (0.5, 0.05):
        gaps = np.array([bounds.subsample_gap(1, rows, m, 1.0, delta) for m in sampled[0]])

        def chance(gaps):
            return stats.hypergeom.cdf(np.ceil(sampled * (ones / rows - gaps) - 1e-9) - 1, rows, ones, sampled).max()

        assert chance(gaps) <= delta
        assert rows < 60 or chance(gaps / 3) > delta
        assert gaps[-1] == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bounds.generalization_gap(10, 100, 1), "delta"),
        (lambda: bounds.subsample_gap(10, 100, 101, 1), "sampled"),
        (lambda: bounds.most_features(0), "c0"),
        (lambda: bounds.rounding_range([[1, 1], [2, 1]], [1, -1]), "on the boundary"),
        (lambda: bounds.rounding_range([[1, 1]], [1]), "1 coefficients for 2"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(sp.InputError, match=message):
        call()

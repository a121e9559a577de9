import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import slimpyomo as sp
from slimpyomo.evaluation import evaluate, published_card, round_logistic, rounding_baselines
from slimpyomo.evaluation.penalized import PenalizedLogistic

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(1.0 * (RANDOM.random((400, 6)) < 0.4), columns=list("abcdef")).assign(f=RANDOM.integers(0, 4, 400))
Y = RANDOM.random(400) < expit(X @ [2.4, -1.6, 1.4, 0.6, 0, 0.4] - 1.5)
WEIGHTS = RANDOM.integers(0, 3, 400)
DATA = sp.Dataset(X, Y, sample_weight=WEIGHTS)


def loss(vector):
    return np.average(np.logaddexp(0, np.where(Y, -1, 1) * (X.to_numpy() @ vector[:-1] + vector[-1])), weights=WEIGHTS)


def vector_of(card):
    return card.scale * np.array([*(card.points.get(name, 0) for name in X), card.intercept])


@pytest.mark.parametrize(("ratio", "limit"), [(0, 5), (0.5, 5), (1, 5), (1, 1)])
def test_the_regression_meets_its_optimality_conditions(ratio, limit):
    share = WEIGHTS / WEIGHTS.sum()
    spread = np.sqrt(share @ (X - share @ X) ** 2).to_numpy()
    (fit,) = PenalizedLogistic(*DATA.merged[:3], limit).path(ratio, [0.02])

    def objective(vector):
        b = vector[:-1] * spread
        return loss(vector) + 0.02 * (ratio * np.abs(b).sum() + (1 - ratio) * b @ b / 2)

    assert np.abs(fit[:-1]).max() <= limit + 1e-12
    for moved in (*(fit + 0.002 * np.eye(7)), *(fit - 0.002 * np.eye(7))):
        assert np.abs(moved[:-1]).max() > limit or objective(moved) > objective(fit)


def test_a_slight_penalty_gives_the_plain_regression():
    plain = LogisticRegression(C=1e9, tol=1e-9).fit(X, Y, WEIGHTS)
    card = rounding_baselines(DATA, max_size=6, cv=None, l1_ratios=[1])["logistic"]
    assert card.predict_proba(X) == pytest.approx(plain.predict_proba(X), abs=2e-3)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_coarse_path_does_not_step_over_the_size(size):
    assert len(rounding_baselines(DATA, max_size=size, cv=None, penalties=3)["logistic"].points) == size


def test_naive_and_rescaled_rounding():
    real = {"a": 7.2, "b": -1.6, "c": 0.4}
    assert vector_of(round_logistic(DATA, real, -2.7)).tolist() == [5, -2, 0, 0, 0, 0, -3]
    small = [0.4, -0.25, 0.1, 0, 0, 0]
    assert vector_of(round_logistic(DATA, small, -0.3, rounding="rescaled")).tolist() == [5, -3, 1, 0, 0, 0, -4]


@pytest.mark.parametrize("seed", range(5))
def test_sequential_rounding_and_polishing_follow_their_definitions(seed):
    real = np.random.default_rng(seed).normal(size=7) * [1, 1, 1, 1, 0, 1, 1]
    expected, left = real.copy(), set(np.flatnonzero(real))
    while left:
        moves = [(j, np.where(np.arange(7) == j, way(expected), expected)) for j in left for way in (np.floor, np.ceil)]
        j, expected = min(moves, key=lambda move: loss(move[1]))
        left.remove(j)
    assert vector_of(round_logistic(DATA, real[:-1], real[-1], rounding="sequential")).tolist() == expected.tolist()

    polished = vector_of(round_logistic(DATA, real[:-1], real[-1], rounding="sequential", polish=True))
    assert not polished[:-1][expected[:-1] == 0].any()
    for j, value in itertools.product([*np.flatnonzero(expected[:-1]), 6], range(-5, 6)):
        assert loss(np.where(np.arange(7) == j, value, polished)) >= loss(polished) - 1e-12


def test_baselines_obey_the_limits_and_cannot_beat_the_proved_card():
    cards = rounding_baselines(DATA, max_size=3, max_points=2, cv=None, penalties=12)
    best = sp.solve(sp.models.riskslim_mip(DATA, points=(-2, 2), constraints=[sp.constraints.MaxSize(3)]), n_jobs=1)
    losses = {name: log_loss(Y, card.predict_proba(X), sample_weight=WEIGHTS) for name, card in cards.items()}
    assert len(cards) == 7
    for name, card in cards.items():
        assert 0 < len(card.points) <= 3
        assert np.abs(vector_of(card)[:-1]).max() <= 2
        assert name == "logistic" or best.loss - 1e-9 <= losses[name]
        assert losses.get(f"{name}+polish", 0) <= losses[name] + 1e-12


def test_folds_choose_by_held_out_auc():
    train, test = np.arange(200), np.arange(200, 400)
    whole, part = (PenalizedLogistic(*rows.merged[:3], 5) for rows in (sp.Dataset(X, Y), sp.Dataset(X[:200], Y[:200])))
    penalties = whole.penalties(1, 12, 6)
    fits = list(zip(whole.path(1, penalties), part.path(1, penalties), strict=True))
    aucs = [roc_auc_score(Y[200:], X[200:] @ fit[:-1]) for _, fit in fits]
    card = rounding_baselines(sp.Dataset(X, Y), max_size=6, cv=[(train, test)], l1_ratios=[1], penalties=12)["logistic"]
    chosen = np.argmin([np.abs(vector_of(card) - fit).max() for fit, _ in fits])
    assert aucs[chosen] == pytest.approx(max(aucs), abs=1e-9)
    assert aucs[-1] < max(aucs)  # the least training loss would have chosen the last


PATIENTS = pd.DataFrame({"age": [64, 65, 74.9, 75], "sex": ["M", "f", "M", "F"], "diabetes": [1, 0, 0, 1]})
LINES = {"65 <= age < 75": 1, "age\u226575": 2, "sex = F": 1, "diabetes": 1}


def test_a_published_card_reads_raw_rows():
    card = published_card(LINES, above=1, classes=("no", "yes"))
    assert card.total(PATIENTS).tolist() == [1, 2, 1, 4]
    assert evaluate(card, PATIENTS, ["no", "yes", "yes", "yes"]).metrics().loc["error", "estimate"] == 0.25
    assert published_card(LINES, intercept=-4, scale=0.5).predict_proba(PATIENTS)[:, 1] == pytest.approx(
        expit([-1.5, -1, -1.5, 0])
    )
    gaps = published_card({"age > 60": 1, "age is missing": 2}, above=0, missing="zero")
    assert gaps.total(pd.DataFrame({"age": [None, 61]})).tolist() == [2, 1]


def test_a_misspelt_category_is_pointed_out():
    rows = pd.DataFrame({"smoking": ["never", "Current", None, "former"]})
    with pytest.warns(UserWarning, match="No row has the category in 'smoking = curent'. Did you mean 'Current'"):
        evaluate(published_card({"smoking = curent": 1}, above=0, missing="zero"), rows, [0, 1, 0, 1])


def test_a_risk_table_becomes_a_curve():
    card = published_card(LINES, risks={0: 0.119, 1: 0.269, 2: 0.5, 3: 0.731})
    assert (card.scale, card.intercept) == pytest.approx((1, -2), abs=0.01)
    with pytest.raises(sp.InputError, match="the nearest is up to"):
        published_card(LINES, risks={0: 0.01, 1: 0.4, 2: 0.45})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: published_card(LINES), "one way"),
        (lambda: published_card(LINES, above=1, scale=2), "one way"),
        (lambda: published_card({"age => 5": 1}, above=1), "Cannot read"),
        (lambda: published_card({"age >= old": 1}, above=1), "Compare with a number"),
        (lambda: published_card({"75 <= age < 65": 1}, above=1), "lower number"),
        (lambda: published_card(LINES, risks={0: 0.5, 1: 0.2}), "must rise"),
        (lambda: round_logistic(DATA, [1, 2], 0), "2 coefficients for 6"),
        (lambda: round_logistic(DATA, {"aa": 1}, 0), "Did you mean 'a'"),
        (lambda: round_logistic(DATA, {}, 0, rounding="up"), "no rounding 'up'"),
        (lambda: rounding_baselines(X), "Wrap it"),
        (lambda: rounding_baselines(DATA, max_size=2, l1_ratios=[0], penalties=2), "Add 1 to l1_ratios"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(sp.InputError, match=message):
        call()

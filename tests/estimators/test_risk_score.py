"""What RiskScoreClassifier chooses, and that its last step is a proof under the user's blocks."""

import itertools
from functools import partial

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo.estimators.forward_selection import ForwardSelector
from tests.data.patients import patients

X, y = patients()


def simulated(log_odds, rows=400, columns=6, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, columns)).round(2)).add_prefix("x")
    return table, random.random(rows) < expit(log_odds(table))


def test_forward_selection_is_a_ridge_fit_on_the_planted_lines():
    lines = (np.random.default_rng(0).random((12, 800)) < 0.4).astype(np.float32)
    events = np.random.default_rng(1).logistic(size=800) < 2 * lines[3] - 2 * lines[7]
    selection = ForwardSelector(lines, events * 1.0, ~events * 1.0, 2.0, np.full(12, -1)).select(2)
    fit = LogisticRegression(C=0.5, tol=1e-9).fit(lines[list(selection.lines)].T.astype(float), events)
    assert sorted(selection.lines) == [3, 7]
    assert selection.coefficients == pytest.approx(np.r_[fit.intercept_, fit.coef_[0]], abs=1e-3)


def test_the_card_is_the_best_on_the_lines_offered():
    table = X[["sex", "smoking"]]
    fitted = sp.RiskScoreClassifier(2, points=(-2, 2), constraints=[c.Forbid("smoking = current")]).fit(table, y)
    lines, best = fitted.binarizer_.transform(table).drop(columns="smoking = current"), np.inf
    for points in itertools.product(range(-2, 3), repeat=lines.shape[1]):
        if 0 < np.count_nonzero(points) <= 2:
            totals = (lines.to_numpy(float) @ points / np.linalg.norm(points))[:, None]
            fit = LogisticRegression(C=1 / fitted.ridge_, tol=1e-10).fit(totals, y)
            best = min(
                best, log_loss(y, fit.predict_proba(totals)) + fitted.ridge_ * fit.coef_[0, 0] ** 2 / (2 * len(y))
            )
    assert (fitted.result_.status, fitted.result_.objective) == ("optimal", pytest.approx(best, abs=1e-7))
    assert f"a ridge of {fitted.ridge_:g}" in str(fitted.result_)


def test_weak_effects_are_shrunk_more_and_a_given_ridge_is_kept():
    weak, strong = (sp.RiskScoreClassifier(3).fit(*simulated(lambda t, k=k: k * t.x0)).ridge_ for k in (0.2, 6))
    assert weak > 5 * strong
    assert sp.RiskScoreClassifier(2, ridge=3).fit(X, y).ridge_ == 3
    with pytest.raises(sp.InputError, match="'auto'"):
        sp.RiskScoreClassifier(ridge="cv").fit(X, y)


def test_it_beats_the_plain_estimator_on_new_rows():
    losses = np.zeros(2)
    for seed in range(6):
        table, events = simulated(lambda t: 0.8 * t.x0 - 0.6 * t.x1 + 0.4 * t.x2, 4150, 8, seed)
        for k, make in enumerate((sp.RiskScoreClassifier, partial(sp.RiskSLIMClassifier, ridge=0))):
            losses[k] += log_loss(events[150:], make(4).fit(table[:150], events[:150]).predict_proba(table[150:]))
    assert losses[0] < 0.95 * losses[1]


@pytest.mark.parametrize("weight", [1e-3, 2500.5])
def test_the_choices_depend_on_neither_the_order_of_rows_nor_the_unit_of_survey_weights(weight):
    first, order = sp.RiskScoreClassifier(4).fit(X, y), np.random.default_rng(0).permutation(len(X))
    assert sp.RiskScoreClassifier(4, n_jobs=1).fit(X.iloc[order], y.iloc[order]).scorecard_ == first.scorecard_
    scaled = sp.RiskScoreClassifier(4).fit(X, y, sample_weight=np.full(len(X), weight))
    assert (scaled.scorecard_.points, scaled.ridge_) == (
        first.scorecard_.points,
        pytest.approx(first.ridge_ * weight, rel=0.06),
    )


def _reads_risks(block):
    block.check = sp.LazyConstraint(lambda card: card.risk(0) < 0.2)


@pytest.mark.parametrize(
    ("block", "holds"),
    [
        (c.MaxFPR(0.02, threshold=0.5), lambda f: (f.predict(X)[y == "no"] == "yes").mean() <= 0.02),
        (c.RiskRange({"age": 30}, 0.3, 1), lambda f: f.scorecard_.risk(sum(f.scorecard_.offsets.values())) >= 0.3),
        (lambda b: b.model().intercept >= 0, lambda f: f.scorecard_.intercept >= 0),
        (_reads_risks, lambda f: f.scorecard_.risk(0) < 0.2),
    ],
)
def test_a_block_that_needs_a_fixed_scale_gets_a_good_one(block, holds):
    fitted = sp.RiskScoreClassifier(3, constraints=[block]).fit(X, y)
    assert holds(fitted)
    assert f"a point is worth {fitted.scorecard_.scale:g}" in str(fitted.result_)
    assert fitted.result_.status == "optimal"


def test_a_chosen_scale_loses_little():
    free, fixed = (
        sp.RiskScoreClassifier(4, constraints=blocks).fit(X, y).result_
        for blocks in ([], [c.MaxFPR(1.0, threshold=0.5)])
    )
    assert free.objective <= fixed.objective < 1.02 * free.objective


def turns(card):
    return any(
        a * b < 0 and card.cuts[j].column == card.cuts[k].column
        for (j, a), (k, b) in itertools.combinations(card.points.items(), 2)
    )


def test_a_column_turns_only_where_the_rows_call_for_it():
    tables = [simulated(lambda t: 0.4 * t.x0, 200, 2, seed) for seed in range(8)]
    plain = sp.RiskSLIMClassifier(scale="free", ridge=0, binarizer=sp.Binarizer(9, strategy="quantile"))
    assert sum(turns(plain.fit(*table).scorecard_) for table in tables) >= 4
    assert sum(turns(sp.RiskScoreClassifier().fit(*table).scorecard_) for table in tables) == 0
    assert turns(sp.RiskScoreClassifier(2).fit(*simulated(lambda t: 1.5 * t.x0**2 - 1.5)).scorecard_)


def test_the_users_blocks_may_force_a_turn():
    def up_and_down(block):
        first, second = [j for j in block.model().FEATURES if j.startswith("x0")][:2]
        block.rows = pyo.ConstraintList(rule=[block.model().points[first] >= 1, block.model().points[second] <= -1])

    assert turns(sp.RiskScoreClassifier(2, constraints=[up_and_down]).fit(*simulated(lambda t: t.x0)).scorecard_)


def test_a_line_needs_rows_behind_it_and_a_grade_is_a_threshold():
    table = X.assign(rare=np.arange(len(X)) < 4, grade=2 + (X.age >= 60))
    with pytest.warns(UserWarning, match="'rare' .no line has enough rows"):
        lines = sp.RiskScoreClassifier().fit(table, y).binarizer_.transform(table)
    assert lines.sum().between(10, len(X) - 10).all()
    assert "grade >= 3" in lines


def test_thinning_keeps_what_blocks_name_and_what_would_replace_it():
    table, events = simulated(lambda t: 2 * t.x0 + 0.7 * t.x1, columns=60)
    blocks = [c.Forbid("x0"), c.Require("x59")]
    fitted = sp.RiskScoreClassifier(4, constraints=blocks, time_limit=3, verbose=False)
    model = fitted.build_model(table, events)
    assert 100 < len(model.FEATURES) < 300
    assert [len(model.data.features_of(name)) >= 9 for name in ("x0", "x59")] == [True, True]
    assert len(model.data.features_of("x1")) >= 5
    assert len(fitted.set_params(constraints=[c.MaxSources(3)]).build_model(table, events).SOURCES) == 60

"""Ordered categories, special codes, rare outcomes, and scikit-learn's less common calls."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

import slimpyomo as sp
from slimpyomo import evaluation as ev
from slimpyomo.constraints import Forbid, Require, Signs
from tests.data.patients import patients

GRADES = [f"{letter}{step}" for letter in "GFEDCBA" for step in range(1, 6)]
RISK_SCORES = [sp.RiskSLIMClassifier, sp.RiskScoreClassifier]


def graded(log_odds, rows=3000):
    random = np.random.default_rng(0)
    rank = random.integers(35, size=rows)
    return (
        pd.DataFrame({"grade": pd.Categorical.from_codes(rank, GRADES, ordered=True)}),
        rank,
        random.logistic(size=rows) < log_odds(rank),
    )


@pytest.mark.parametrize("make", [*RISK_SCORES, sp.SLIMClassifier, sp.ChecklistClassifier, sp.RuleSetClassifier])
def test_ordered_categories_get_thresholds_in_their_own_words(make):
    X, rank, y = graded(lambda rank: (rank - 17) / 8)
    fitted = make(n_jobs=1).fit(X, y)
    assert all(cut.is_threshold and cut.value in GRADES for cut in fitted.binarizer_.cuts_.values())
    assert roc_auc_score(y, fitted.decision_function(X)) > roc_auc_score(y, rank) - (
        0.02 if make in RISK_SCORES else 0.08
    )
    declared = sp.Binarizer(**fitted._default_binarizer.get_params() | {"ordered": {"grade": GRADES}})
    assert make(n_jobs=1, binarizer=declared).fit(X.astype(str), y).score(X, y) == pytest.approx(
        fitted.score(X, y), abs=0.01
    )


@pytest.mark.parametrize("make", RISK_SCORES)
def test_signs_are_monotone_on_ordered_categories(make):
    X, _, y = graded(lambda rank: abs(rank - 15) / 4 - 2)
    every = pd.DataFrame({"grade": GRADES})
    assert (np.diff(make().fit(X, y).scorecard_.total(every)) < 0).any()
    assert (np.diff(make(constraints=[Signs(positive="grade")]).fit(X, y).scorecard_.total(every)) >= 0).all()


def test_blocks_and_own_cuts_name_levels_and_groups():
    X, _, y = graded(lambda rank: (rank - 17) / 8, 400)
    X["state"] = np.resize(["NY", "NJ", "CT", "PA"], 400)
    card = sp.RiskSLIMClassifier(constraints=[Require(["grade>=d3", "state in {nj, NY}"])]).fit(X, y).scorecard_
    assert {"grade >= D3", "state in {NJ, NY}"} <= set(card.points)
    own = {"grade": ["C1", sp.Cut("grade", "<", "F2")], "state": [["NY", "NJ"], "CT"]}
    assert list(sp.Binarizer(cuts=own).fit(X).cuts_) == ["grade >= C1", "grade < F2", "state in {NJ, NY}", "state = CT"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ordered": {"x": ["a", "b"]}}, "has 'c' in row 2, outside its order"),
        ({"ordered": {"x": "abc"}}, "list of its levels"),
        ({"ordered": {"x": ["a", "A", "b", "c"]}}, "repeat"),
        ({"ordered": {"x": list("abc")}, "keep": ["x >= d"]}, "names no level"),
        ({"special": {"z": 9}}, "not a column"),
        ({"keep": ["x >= b"]}, "ordered="),
        ({"group_categories": True}, "two labels"),
    ],
)
def test_a_bad_declaration_is_explained(options, words):
    with pytest.raises(sp.InputError, match=words):
        sp.Binarizer(**options).fit(pd.DataFrame({"x": list("abc") * 5}))


@pytest.mark.parametrize("make", RISK_SCORES)
@pytest.mark.parametrize("code", [999, "not asked"])
def test_a_special_code_has_its_own_free_line(make, code):
    random = np.random.default_rng(0)
    income, unasked = random.integers(1, 990, 2000), random.random(2000) < 0.2
    y = random.logistic(size=2000) < np.where(unasked, -3, income / 200 - 1)
    X = pd.DataFrame({"income": pd.Series(income, dtype=object).mask(unasked, code).infer_objects()})
    card = make(binarizer=sp.Binarizer(special={"income": [code]}), constraints=[Signs("income")]).fit(X, y).scorecard_
    low, high, coded = card.total(pd.DataFrame({"income": [1, 959, code]}))
    assert coded - low == card.points[f"income = {code}"] < 0 < high - low


def test_declared_codes_that_are_equal_as_numbers_stay_apart():
    X = pd.DataFrame({"code": ["12.1", "12.10", "7"] * 10})
    lines = sp.Binarizer(categorical=["code"]).fit_transform(X)
    assert lines.head(3).to_dict("list") == {"code = 12.1": [1, 0, 0], "code = 12.10": [0, 1, 0], "code = 7": [0, 0, 1]}
    card = sp.SLIMClassifier(binarizer=sp.Binarizer(categorical=["code"]), constraints=[Forbid("code = 12.1")]).fit(
        X, X.code == "12.10"
    )
    assert list(card.scorecard_.points) == ["code = 12.10"]


def test_a_column_that_is_mostly_one_value_is_cut_among_the_others():
    X = pd.DataFrame({"visits": np.repeat([0, 1, 2], [900, 70, 30])})
    assert sp.RuleSetClassifier().fit(X, X.visits == 2).rule_set_.features == ("visits >= 2",)
    gains = pd.DataFrame({"gain": np.r_[np.zeros(9200), np.linspace(100, 20_000, 800)]})
    assert sum(cut.value > 2000 for cut in sp.Binarizer(9, strategy="quantile").fit(gains).cuts_.values()) >= 6


@pytest.mark.parametrize("strategy", ["outcome", "balanced"])
def test_a_rare_outcome_gets_cuts_in_the_tail(strategy):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=20_000)})
    y = random.logistic(size=20_000) < 4 * X.x - 12
    assert min((X.x >= cut.value).mean() for cut in sp.Binarizer(5, strategy=strategy).fit(X, y).cuts_.values()) < 0.01


def test_groups_follow_the_outcome_and_not_noise():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "purpose": random.choice(["car", "repairs", "tv", "boat", "house"], 900),
            "state": random.integers(30, size=900).astype(str),
        }
    )
    y = random.logistic(size=900) < 2 * X.purpose.isin(["car", "repairs"]) - 1
    groups = [
        line for line in sp.Binarizer(1, group_categories=True, categorical=["state"]).fit(X, y).cuts_ if " in " in line
    ]
    assert groups == ["purpose in {car, repairs}"]


@pytest.mark.parametrize("kind", [sp.RiskSLIMClassifier, sp.RiskScoreClassifier])
def test_a_line_without_events_is_shrunken(kind):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"late": np.arange(9857) < 59, "other": random.random(9857) < 0.5})
    y = ~X.late & (random.random(9857) < 0.03 + 0.04 * X.other)
    assert kind().fit(X, y).predict_proba(X)[:, 1].min() > 0.005


@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
@pytest.mark.parametrize("positive", [0, 1])
def test_cross_val_predict_agrees_with_a_loop(positive, method):
    X, y = patients()
    y = np.where(y == "yes", positive, 1 - positive)
    estimator, folds = sp.RiskSLIMClassifier(2, positive=positive, constraints=[Signs("age")], n_jobs=1), KFold(3)
    by_hand = [getattr(sklearn.clone(estimator).fit(X.iloc[a], y[a]), method)(X.iloc[b]) for a, b in folds.split(X)]
    found = cross_val_predict(make_pipeline(estimator), X, y, cv=folds, method=method)
    assert found == pytest.approx(np.concatenate(by_hand))


@pytest.mark.parametrize("positive", ["a", "b"])
def test_predict_is_the_argmax_at_even_odds(positive):
    X = pd.DataFrame({"x": [0] * 20 + [1] * 20})
    fitted = sp.RiskSLIMClassifier(positive=positive).fit(X, ["a", "b"] * 10 + ["a"] * 18 + ["b"] * 2)
    assert fitted.predict_proba(X)[0] == pytest.approx([0.5, 0.5], abs=1e-15)
    assert fitted.classes_[fitted.predict_proba(X).argmax(axis=1)].tolist() == fitted.predict(X).tolist()


def test_weights_reach_a_pipeline_under_metadata_routing():
    (X, y), pipeline = patients(), make_pipeline(FunctionTransformer(), sp.RiskSLIMClassifier(2, n_jobs=1))
    options = {"cv": 2, "sample_weight": 1 + 5 * (X.sex == "F"), "n_jobs": 1}
    with sklearn.config_context(enable_metadata_routing=True):
        routed = ev.cross_validate(pipeline, X, y, **options)
    assert routed.cards == ev.cross_validate(pipeline, X, y, **options).cards


def test_feature_names_follow_scikit_learn():
    estimator_checks.check_transformer_get_feature_names_out("Binarizer", sp.Binarizer())
    estimator_checks.check_transformer_get_feature_names_out_pandas("Binarizer", sp.Binarizer())
    fitted = sp.Binarizer(1).fit(np.column_stack([np.arange(20), np.arange(20) % 2]))
    assert fitted.get_feature_names_out(["age", "smoker"]).tolist() == ["age >= 10", "smoker"]


@pytest.mark.parametrize("make", RISK_SCORES)
def test_a_row_without_weight_needs_no_label(make):
    X, y = patients()
    weights, unlabelled = np.arange(len(X)) >= 5, y.mask(np.arange(len(X)) < 5)
    fitted = make(3).fit(X, unlabelled, sample_weight=weights)
    assert fitted.scorecard_ == make(3).fit(X[5:], y[5:]).scorecard_
    assert ev.evaluate(fitted, X, unlabelled, sample_weight=weights).metrics().notna().any().all()


def test_one_row_as_a_dict_or_a_series():
    X, y = patients()
    fitted = sp.RiskScoreClassifier().fit(X, y)
    for row in (X.iloc[7], X.iloc[7].to_dict()):
        assert fitted.predict_proba(row).tolist() == fitted.predict_proba(X)[[7]].tolist()
        assert fitted.scorecard_.predict(row).tolist() == [fitted.predict(X)[7]]
        assert len(fitted.scorecard_.reasons(row)) == 1

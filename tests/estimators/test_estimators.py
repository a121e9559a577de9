import pickle
from itertools import combinations

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import slimpyomo as sp
from slimpyomo.constraints import DisparateImpact, Forbid
from tests.data.patients import patients

ESTIMATORS = [sp.RiskSLIMClassifier, sp.SLIMClassifier, sp.ChecklistClassifier]
TUNED = [sp.RiskScoreClassifier, sp.OrdinalScoreClassifier]
X, y = patients()


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [make(2, n_jobs=1) for make in (*ESTIMATORS, sp.RuleSetClassifier, *TUNED)],
    expected_failed_checks=lambda estimator: (
        {"check_classifiers_classes": "text has no order"} if hasattr(estimator, "grades") else {}
    ),
)
@pytest.mark.wide
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


@pytest.mark.parametrize("make", ESTIMATORS)
def test_grid_search_over_a_pipeline_then_pickle(make):
    estimator = make(constraints=[Forbid("sex")], binarizer=sp.Binarizer(), n_jobs=1)
    pipeline = make_pipeline(FunctionTransformer(), estimator)
    step = pipeline.steps[-1][0]
    grid = {f"{step}__max_size": [0, 3], f"{step}__binarizer__max_cuts": [1]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="roc_auc", error_score="raise").fit(X, y)
    assert search.best_params_[f"{step}__max_size"] == 3
    assert search.best_score_ > 0.7
    copy = pickle.loads(pickle.dumps(search.best_estimator_))
    assert copy.predict(X).tolist() == search.predict(X).tolist()
    assert copy[-1].result_.status == "optimal"
    assert "sex" not in copy[-1].scorecard_.inputs
    assert clone(estimator).constraints == [Forbid("sex")]


@pytest.mark.parametrize("make", ESTIMATORS)
def test_the_first_label_can_be_the_positive_one(make):
    model = make(2, positive="no", n_jobs=1).fit(X, y)
    assert model.scorecard_.classes == ("yes", "no")
    assert model.classes_.tolist() == ["no", "yes"]
    assert model.classes_[(model.decision_function(X) > 0).astype(int)].tolist() == model.predict(X).tolist()
    assert roc_auc_score(y, model.decision_function(X)) > 0.7
    if hasattr(model, "predict_proba"):
        assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.7


def test_the_checklist_has_the_fewest_errors_of_any_on_its_lines():
    model = sp.ChecklistClassifier(2, positive="no", n_jobs=1).fit(X, y)
    lines = model.binarizer_.transform(X)
    fewest = min(
        ((lines[list(items)].sum(axis=1) >= needed) != (y == "no")).sum()
        for size in (1, 2)
        for items in combinations(lines, size)
        for needed in range(1, size + 1)
    )
    assert (model.predict(X) != y).sum() == fewest
    assert "age < 60" in lines


@pytest.mark.parametrize("make", ESTIMATORS[1:])
def test_a_heavier_positive_class_is_missed_less(make):
    light, heavy = (make(2, positive_weight=weight, n_jobs=1).fit(X, y).predict(X) for weight in (0.2, 1.8))
    assert (heavy[y == "yes"] == "no").sum() < (light[y == "yes"] == "no").sum()


@pytest.mark.parametrize("make", ESTIMATORS)
def test_a_group_column_follows_the_rows_through_folds_and_stays_off_the_card(make):
    table = X.assign(band=np.where(X.age >= 55, "old", "young"))

    def parity(model, rows):
        rates = (table.iloc[rows].assign(flag=model.predict(table.iloc[rows]) == "yes")).groupby("band").flag.mean()
        return rates.min() - 0.8 * rates.max()

    assert parity(make(2, n_jobs=1).fit(table, y), table.index) < 0
    estimator = make(2, constraints=[DisparateImpact("band", 0.8)], n_jobs=1)
    folds = cross_validate(estimator, table, y, cv=2, return_estimator=True, return_indices=True, error_score="raise")
    for model, rows in zip(folds["estimator"], folds["indices"]["train"], strict=True):
        assert parity(model, rows) >= -1e-9
        assert "band" not in model.binarizer_.sources_.values()
        assert len(model.predict(X)) == len(X)
    with pytest.raises(sp.InputError, match="A block names 'band', which is not a column"):
        estimator.fit(X, y)


def test_an_unproved_fit_warns_with_its_gap():
    random = np.random.default_rng(0)
    noise = random.normal(size=(300, 60))
    with pytest.warns(ConvergenceWarning) as caught:
        model = sp.RiskSLIMClassifier(8, time_limit=0.5, n_jobs=1).fit(noise, random.random(300) < 0.5)
    assert model.result_.gap > 0
    assert f"gap of {model.result_.gap:.2%}" in str(caught.pop(ConvergenceWarning).message)


def test_a_row_without_weight_may_hold_anything():
    model = sp.RiskSLIMClassifier(2, n_jobs=1)
    card = model.fit(X.assign(age=X.age.mask(X.index == 0)), y, sample_weight=X.index > 0).scorecard_
    assert card == model.fit(X[1:], y[1:]).scorecard_


@pytest.mark.parametrize("make", ESTIMATORS[1:])
def test_too_many_distinct_rows_are_refused_before_a_model_is_built(make):
    bits = np.arange(200_001)[:, None] >> np.arange(18) & 1
    with pytest.raises(sp.InputError, match="200,001 distinct rows"):
        make().fit(bits, bits[:, 0])


def test_fit_leaves_its_inputs_alone():
    table, binarizer = X.copy(), sp.Binarizer()
    sp.RiskSLIMClassifier(2, constraints=[Forbid("age")], binarizer=binarizer, n_jobs=1).fit(table, y)
    assert table.equals(X)
    assert vars(binarizer) == vars(sp.Binarizer())


@pytest.mark.parametrize(
    ("estimator", "method", "solver"),
    [
        (sp.RiskScoreClassifier, "lcpa", "scip"),
        (sp.RiskScoreClassifier, "cpa", "highs"),
        (sp.RiskSLIMClassifier, "minlp", "scip"),
        (sp.SLIMClassifier, "mip", "highs"),
    ],
)
def test_a_textbook_method_runs_on_the_named_solver(small, estimator, method, solver):
    fitted = estimator(2, method=method, solver=solver).fit(*small)
    by_default = sp.solve(fitted.build_model(*small))
    assert (fitted.result_.status, fitted.result_.solver) == ("optimal", solver)
    assert f"{method} on {solver}" in fitted.result_.route
    assert fitted.result_.objective == pytest.approx(by_default.objective, rel=1e-5)
    assert (by_default.solver, "none was needed" in str(by_default)) == (None, True)

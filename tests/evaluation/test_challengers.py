"""A card beside a classifier, or beside a column of risks or scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.svm import LinearSVC

import slimpyomo as sp
from slimpyomo import evaluation as ev
from tests.data.cohorts import TRUE_SURVIVAL, cohort

random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(600, 3)), columns=["a", "b", "c"])
y = pd.Series(np.where(X @ [2, 1, 1] + random.logistic(size=600) > 0, "bad", "good"))
CARD = sp.Scorecard({"a": 1}, 0, classes=("good", "bad"), numeric=["a"])
FULL = LogisticRegression().fit(X, y)
RISKS = FULL.predict_proba(X)[:, 0]
AUC_LOST = roc_auc_score(y == "bad", X.a) - roc_auc_score(y == "bad", RISKS)


@pytest.mark.parametrize("other", [FULL, RISKS, "risk"], ids=["classifier", "array", "column"])
def test_risks_are_compared_as_scikit_learn_measures_them(other):
    found = ev.compare(CARD, other, X.assign(risk=RISKS), y)
    briers = [brier_score_loss(y == "bad", risks) for risks in (CARD.predict_proba(X)[:, 1], RISKS)]
    assert found.loc[["auc", "brier"], "estimate"].tolist() == pytest.approx([AUC_LOST, briers[0] - briers[1]])
    assert found.at["auc", "high"] < 0


@pytest.mark.parametrize("scores", [10 * RISKS, 700 - 300 * RISKS], ids=["rising", "a credit score"])
def test_a_score_only_ranks(scores):
    found = ev.compare(CARD, scores, X, y)
    assert (set(found.index), found.at["auc", "estimate"]) == ({"auc", "gini", "ks"}, pytest.approx(AUC_LOST))
    assert ("higher is safer" in str(ev.evaluate(CARD, X, y).against(scores))) == (scores.min() > 100)


def test_a_classifier_without_risks_is_read_towards_the_positive_label():
    assert ev.compare(CARD, LinearSVC().fit(X, y), X, y).at["auc", "estimate"] == pytest.approx(AUC_LOST, abs=0.01)


def test_rows_that_the_challenger_lacks_count_for_neither():
    gappy = np.where(np.arange(600) < 100, np.nan, RISKS)
    pd.testing.assert_frame_equal(ev.compare(CARD, gappy, X, y), ev.compare(CARD, RISKS[100:], X[100:], y[100:]))


def test_the_plots_draw_them_beside_the_card():
    tested = ev.evaluate(CARD, X, y).against({"full": FULL, "index": 10 * RISKS})

    def legend(plot):
        return [text.get_text().partition(":")[0] for text in plot(tested).get_legend().get_texts()]

    assert legend(ev.plot_roc) == ["Card", "full", "index"]
    assert legend(ev.plot_reliability) == ["Card", "full"]
    assert legend(ev.plot_decision_curve)[:3] == ["Card", "full", "index, calibrated here"]


def test_a_survival_card_is_set_against_a_score():
    rows, outcome = cohort(500)[:2]
    found = ev.compare(TRUE_SURVIVAL, 3 * TRUE_SURVIVAL.total(rows), rows, outcome)
    assert found.loc[["concordance", "auc"], "estimate"].tolist() == pytest.approx([0, 0])


def test_a_cross_validation_refuses_a_model_that_saw_its_rows():
    folds = ev.cross_validate(sp.RiskScoreClassifier(1, positive="bad"), X, y, cv=2)
    with pytest.raises(sp.InputError, match="cross_val_predict"):
        folds.against(FULL)
    assert "Difference" in str(folds.against(RISKS))


@pytest.mark.parametrize(("other", "words"), [("risc", "not a column"), (RISKS[:9], "600"), (["x"] * 600, "number")])
def test_a_bad_challenger_is_named(other, words):
    with pytest.raises(sp.InputError, match=words):
        ev.compare(CARD, other, X, y)

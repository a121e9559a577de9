import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo import evaluation as ev
from tests.data.cohorts import GRADES, clinic, cohort, graded

X, y = clinic(600)
CUTS = sp.Binarizer(cuts={"age": [62], "dose": [5]})


@pytest.fixture(scope="module")
def estimator():
    blocks = [c.Forbid("site"), c.Signs(negative=["dose"])]
    return sp.RiskSLIMClassifier(3, points=(-3, 3), ridge=0, constraints=blocks, binarizer=CUTS, n_jobs=1).fit(X, y)


def least_loss(lines, ranges):
    points = np.array(list(itertools.product(*ranges, range(-4, 5))))
    scores = points @ np.vstack([*lines, np.ones(len(y))])
    return np.logaddexp(0, np.where(y == "yes", -scores, scores)).mean(axis=1).min()


def test_the_card_is_the_best_that_keeps_the_edits_and_says_their_cost(estimator):
    result = sp.refit(estimator, X, y, cuts={"age>=62": 45}, points={"smoking": 3}, drop="dose")
    card = result.scorecard
    assert (result.status, set(card.points), card.points["smoking = current"]) == (
        "optimal",
        {"age >= 45", "smoking = current"},
        3,
    )
    best = least_loss([X.age >= 45, X.smoking == "current"], [[-3, -2, -1, 1, 2, 3], [3]])
    assert result.loss == pytest.approx(best) == log_loss(y, card.predict_proba(X))
    assert result.edit_cost == pytest.approx(best - estimator.result_.loss)
    assert f"({result.edit_cost:+.6f})" in str(result)
    assert card.counts["age"].bands["45 or more"][0] == (X.age >= 45).sum()


def test_no_edit_gives_the_same_card(estimator):
    for model in (estimator, estimator.scorecard_):
        result = sp.refit(model, X, y)
        assert (result.scorecard, result.edit_cost) == (estimator.scorecard_, 0)


def test_blocks_are_honoured_or_asked_for(estimator):
    for edit, block in [({"add": "site = north", "drop": "age"}, "forbid"), ({"points": {"dose": 2}}, "signs")]:
        with pytest.raises(sp.InfeasibleError, match=block):
            sp.refit(estimator, X, y, **edit)
    assert len(sp.refit(estimator, X, y, add="40 <= age < 50").scorecard.points) == 3
    with pytest.raises(sp.InputError, match="only the names of its blocks"):
        sp.refit(estimator.result_, X, y)
    card = sp.refit(estimator.scorecard_.credit_scale(), X, y, constraints=c.DecisionPoint(0.9, 0.2)).scorecard
    assert card.flag(X)[y == "yes"].mean() >= 0.9
    assert card.credit.base == 600


@pytest.mark.parametrize(
    ("make", "target"),
    [
        (lambda **k: sp.RiskScoreClassifier(3, **k), y),
        (lambda **k: sp.SLIMClassifier(2, positive_weight=1.2, **k), y),
        (lambda **k: sp.ChecklistClassifier(2, **k), y),
        (lambda **k: sp.RuleSetClassifier(4, **k), y),
        (lambda **k: sp.SurvivalScore(2, **k), cohort(600)[1]),
        (lambda **k: sp.OrdinalScoreClassifier(2, grades=GRADES, **k), graded(600)[1]),
    ],
)
def test_every_kind_of_card_can_have_a_cut_rounded(make, target):
    before = make(binarizer=CUTS, n_jobs=1).fit(X, target)
    result = sp.refit(before, X, target, cuts={"age >= 62": "age >= 60"})
    anew = make(binarizer=sp.Binarizer(cuts={"age": [60], "dose": [5]}), n_jobs=1)
    anew.set_params(constraints=[c.Forbid([column for column in X if column not in before._card.inputs])])
    anew.set_params(**{"ridge": before.ridge_} if hasattr(before, "ridge_") else {}).fit(X, target)
    assert result.loss == pytest.approx(anew.result_.loss)
    assert result.edit_cost == pytest.approx(result.loss - before.result_.loss)
    assert result.edit_cost < 0


def test_a_questionnaire_stays_one():
    answers = pd.DataFrame({"sleep": X.age // 20 - 1, "mood": X.dose // 3})
    scale = sp.LikertClassifier(1, n_jobs=1).fit(answers, y).scorecard_
    card = sp.refit(scale, answers, y, points={"sleep >= 2": 1}, add="sleep >= 1").scorecard
    assert "Question" in str(card)
    assert min(card.points.values()) == card.points["sleep>=2"] == 1


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"drop": "agee"}, "no line or column 'agee'"),
        ({"add": "weight >= 3"}, "no column 'weight'"),
        ({"points": {"age": 1.5}}, "an integer"),
        ({"cuts": [60]}, "must be a mapping"),
        ({"rigde": 1}, "no option 'rigde'"),
    ],
)
def test_a_bad_edit_is_named(estimator, edit, message):
    with pytest.raises(sp.InputError, match=message):
        sp.refit(estimator, X, y, **edit)


def _wavy():
    """The risk rises with the dose, but for a dip that a free fit would follow."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"dose": random.integers(0, 100, 800), "age": random.integers(20, 90, 800)})
    table["smokes"] = random.integers(0, 2, 800)
    log_odds = table.dose / 30 - 0.9 * table.dose.between(40, 45) + 1.5 * table.smokes + table.age / 40 - 3.8
    return table, log_odds + random.logistic(size=800) > 0


@pytest.mark.parametrize("given", ["estimator", "result"])
def test_a_refit_keeps_a_column_monotone(given):
    table, y = _wavy()
    fitted, add = sp.RiskScoreClassifier(6).fit(table, y), ["dose >= 41", "dose >= 45"]

    def steps(model):
        card = sp.refit(model, table, y, add=add).scorecard
        return [points for line, points in card.points.items() if line.startswith("dose")]

    assert min(steps(fitted.scorecard_)) < 0
    assert min(steps(fitted if given == "estimator" else fitted.result_)) > 0


@pytest.mark.parametrize("given", ["estimator", "card"])
def test_a_column_is_added_with_its_best_thresholds(given):
    table, y = _wavy()
    without = sp.RiskScoreClassifier(4, constraints=[sp.constraints.MaxSources(2)]).fit(table, y)
    assert "age" not in without.scorecard_.inputs
    without.constraints = ()
    card = sp.refit(without if given == "estimator" else without.scorecard_, table, y, add=["age"]).scorecard
    assert card.numeric == ()
    assert any(cut.column == "age" and cut.test == ">=" for cut in card.cuts.values())
    auc = [ev.evaluate(one, table, y).metrics()["estimate"]["auc"] for one in (without, card)]
    assert auc[1] > auc[0] - 0.005


def test_a_refit_says_what_it_has_proved(tmp_path):
    table, y = _wavy()
    result = sp.refit(ev.published_card({"age >= 80": 1}, intercept=-1), table, y)
    ev.write_report(tmp_path / "report.html", result)
    for text in (str(result), (tmp_path / "report.html").read_text()):
        assert "optimal on these lines: its points are proved best" in text
        assert "no card that the model allows" not in text


def test_a_result_needs_all_of_its_blocks_again():
    table, y = _wavy()
    blocks = [sp.constraints.Forbid("age"), sp.constraints.MinTPR(0.9)]
    result = sp.RiskScoreClassifier(3, constraints=blocks).fit(table, y).result_
    with pytest.raises(sp.InputError, match="'min_tpr'"):
        sp.refit(result, table, y, constraints=blocks[:1])
    assert sp.refit(result, table, y, constraints=blocks).scorecard.predict(table)[y].mean() >= 0.9

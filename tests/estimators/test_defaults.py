"""Defaults that would give a wrong or a misleading card are changed, or the input is refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import cross_val_predict

import slimpyomo as sp
from slimpyomo.cli import main

_random = np.random.default_rng(0)
X = pd.DataFrame(_random.integers(0, 2, (300, 2)), columns=["a", "b"]).assign(rare=np.arange(300) < 8)
Y = ((X.a + X.b - 1 + _random.logistic(size=300) > 0) | X.rare).astype(int).rename("y")
DAYS = pd.Series(_random.integers(1, 100, 300), name="days")


@pytest.mark.parametrize("kind", [sp.RiskSLIMClassifier, sp.LikertClassifier])
def test_a_separating_line_is_shrunk_unless_the_ridge_is_0(kind):
    def points(**options):
        card = kind(3, **options).fit(X.astype(int), Y).scorecard_
        return sum(value for line, value in card.points.items() if line.startswith("rare"))

    assert 0 <= points() <= 2
    assert points(ridge=0) == 5


def test_the_default_ridge_does_not_depend_on_the_unit_of_the_weights():
    plain, tiny = (sp.RiskSLIMClassifier(3).fit(X, Y, np.full(300, weight)) for weight in (1, 1 / 300))
    assert plain.scorecard_.points == tiny.scorecard_.points != {}


def test_the_command_fits_the_recommended_estimator(tmp_path):
    X.join(Y).to_csv(path := tmp_path / "table.csv", index=False)
    assert main(["fit", str(path), "--target", "y", "--out", str(tmp_path / "card.json")]) == 0
    assert sp.load(tmp_path / "card.json") == sp.RiskScoreClassifier().fit(X, Y).scorecard_


@pytest.mark.parametrize("labels", [("LIVING", "DECEASED"), ("alive", "dead"), (1, 2)])
def test_the_label_of_an_event_is_never_guessed(labels):
    y = pd.concat([Y.map(dict(enumerate(labels))), DAYS], axis=1)
    with pytest.raises(sp.InputError, match="positive="):
        sp.SurvivalScore(2).fit(X, y)
    assert sp.SurvivalScore(2, positive=labels[1]).fit(X, y).scorecard_.points["a"] > 0


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("no", "Yes"), ("N", "Y"), ("false", "TRUE")])
def test_labels_that_say_yes_need_no_positive(labels):
    y = Y.map(dict(enumerate(labels)))
    assert sp.SurvivalScore(2).fit(X, pd.concat([y, DAYS], axis=1)).scorecard_.classes == labels
    assert sp.RiskScoreClassifier(2).fit(X, y).scorecard_.credit_scale().classes == labels


def test_a_credit_scale_needs_to_be_told_the_bad_label(tmp_path, capsys):
    y = Y.map({0: "Good", 1: "Bad"})
    sp.RiskScoreClassifier(2).fit(X, y).scorecard_.save(tmp_path / "guessed.json")
    with pytest.raises(sp.InputError, match=r"'Bad' or 'Good'.*positive="):
        sp.load(tmp_path / "guessed.json").credit_scale()
    assert sp.RiskScoreClassifier(2, positive="Good").fit(X, y).scorecard_.credit_scale().credit
    X.join(y).to_csv(path := tmp_path / "loans.csv", index=False)
    command = ["fit", str(path), "--target", "y", "--credit", "600", "50", "20"]
    assert main(command) == 2
    assert "--positive" in capsys.readouterr().err
    assert main([*command, "--positive", "bad"]) == 0


def test_a_tool_that_recodes_y_gets_one_clear_error():
    y, estimator = Y.map({0: "good", 1: "bad"}), sp.RiskScoreClassifier(2, positive="bad")
    with pytest.raises(sp.InputError, match="code y as 0 and 1"):
        cross_val_predict(estimator, X, y, method="predict_proba")
    with pytest.raises(sp.InputError, match="code y as 0 and 1"):
        VotingClassifier([("card", estimator)]).fit(X, y)
    with pytest.raises(sp.InputError, match="code y as 0, 1, 2"):
        cross_val_predict(sp.OrdinalScoreClassifier(2, grades=["good", "bad"]), X, y, method="predict_proba")


def test_a_rule_set_that_ends_unproved_by_itself_warns():
    table = np.random.default_rng(1).integers(0, 2, (120, 13))
    with pytest.warns(sp.UnprovedWarning, match=r"ended \(feasible\)"):
        sp.RuleSetClassifier(10, time_limit=None).fit(table[:, 1:], table[:, 0])


@pytest.mark.parametrize("code", [9, 7, -9])
def test_a_code_among_the_answers_earns_no_points(code):
    answers = pd.DataFrame({"sleep": np.where(X.rare, code, 2 * X.a + X.b)})
    with pytest.raises(sp.InputError, match=f"answer {code} in row 0"):
        sp.LikertClassifier().fit(answers, Y)
    assert sp.LikertClassifier(skipped="drop").fit(answers.replace(code, np.nan), Y).scorecard_.inputs == ("sleep",)

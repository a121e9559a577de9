"""An outcome and its estimator, written here, work in the whole package."""

import sqlite3
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import slimpyomo as sp
from slimpyomo import evaluation as ev
from slimpyomo.data.trials import Trials
from slimpyomo.outcomes.grades import Grades


@dataclass(frozen=True)
class Attempts(Grades):
    """The number of attempts up to a success, where each fails with the same chance."""

    kind, model_name = "attempts", "Score for attempts"

    @property
    def strata(self):
        return ("any attempt",)

    def trials(self, row, target):
        return Trials.of_rows(*super().trials(row, target).by_row(row.max() + 1))

    def formulas(self, scale, intercepts):
        return super().formulas(scale, [intercepts[0]] * (len(self.classes) - 1))


class AttemptsScore(sp.OrdinalScoreClassifier):
    def _outcome(self, y, weights):
        return Attempts.learn(y, weights, self.grades)


random = np.random.default_rng(0)
X = pd.DataFrame({"age": random.integers(20, 45, 500), "smokes": random.integers(0, 2, 500)})
y = np.minimum(random.geometric(expit(0.5 - 1.5 * (X.age >= 35) - X.smokes)), 4)


@pytest.fixture(scope="module")
def fitted():
    return AttemptsScore(2, ridge=0, n_jobs=1).fit(X, y)


def test_its_card_is_the_logistic_fit_to_all_attempts(fitted):
    card = fitted.scorecard_
    attempts = [
        (total, k < last) for total, last in zip(card.total(X), y, strict=True) for k in range(1, min(last, 3) + 1)
    ]
    totals, failed = zip(*attempts, strict=True)
    fit = LogisticRegression(C=1e9, tol=1e-9).fit(np.reshape(totals, (-1, 1)), failed)
    assert (fitted.result_.status, set(card.inputs)) == ("optimal", {"age", "smokes"})
    assert fitted.predict_proba(X)[:, 0] == pytest.approx(fit.predict_proba(card.total(X)[:, None])[:, 0], abs=1e-5)


def test_it_is_saved_exported_measured_and_refitted(fitted, tmp_path):
    fitted.scorecard_.save(tmp_path / "card.json")
    card, database = sp.load(tmp_path / "card.json"), sqlite3.connect(":memory:")
    assert card == fitted.scorecard_
    X.to_sql("data", database)
    scored = pd.read_sql(card.to_sql(), database)
    database.close()
    assert scored["card_probability_1"].to_numpy() == pytest.approx(fitted.predict_proba(X)[:, 0])
    held_out = ev.cross_validate(fitted, X, y, cv=2)
    assert held_out.metrics().loc["concordance", "estimate"] > 0.6
    ev.write_report(tmp_path / "report.html", fitted, X, y, held_out=held_out)
    assert "Concordance" in (tmp_path / "report.html").read_text()
    assert sp.refit(fitted, X, y, drop="smokes").scorecard.kind == "attempts"

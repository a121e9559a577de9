"""A tall table has its lines chosen on a sample, which must lose nothing rare."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import slimpyomo as sp
from slimpyomo.constraints import MaxSize


@pytest.fixture
def tall(monkeypatch):
    monkeypatch.setattr("slimpyomo.estimators.sampling.SAMPLE_ROWS", 1000)
    monkeypatch.setattr("slimpyomo.estimators.sampling._ROWS_OF_A_CLASS", 200)
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(20_000, 3)), columns=list("abc")).assign(
        ward=random.choice(list("xyz"), 20_000)
    )
    y = 2 * X.a - X.b + (X.ward == "x") + random.logistic(size=20_000) > 1
    X.loc[7, "a"], X.loc[9, "ward"] = np.nan, "w"
    return X, y


@pytest.mark.filterwarnings("error::slimpyomo.CategoryWarning")
@pytest.mark.parametrize("settings", [{}, {"max_columns": 3, "max_bins": 4, "time_limit": 5}])
def test_the_card_is_of_all_the_rows_and_as_good(tall, settings, monkeypatch):
    X, y = tall
    sampled = sp.RiskScoreClassifier(**settings).fit(X, y)
    assert sampled.result_.loss == pytest.approx(log_loss(y, sampled.predict_proba(X)))
    assert sum(band.rows for band in sampled.scorecard_.bands) == len(X)
    monkeypatch.undo()
    assert sampled.result_.loss < 1.015 * sp.RiskScoreClassifier(**settings).fit(X, y).result_.loss


def test_a_block_with_data_for_each_row_sees_all_the_rows(tall):
    X, y = tall
    marks, seen = np.arange(len(X)), []

    def block(b):
        seen.append(len(b.model().data) - len(marks))
        return MaxSize(2)

    assert len(sp.RiskScoreClassifier(constraints=[block]).fit(X, y).scorecard_.points) == 2
    assert set(seen) == {0}

"""Cards with several intercepts, or with a decision total."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

import slimpyomo as sp
from tests.data.cohorts import DECIDING, GRADES, TRUE_GRADES, TRUE_SURVIVAL, cohort

X = cohort(60)[0]
SAVED = {"survival": TRUE_SURVIVAL, "grades": TRUE_GRADES, "strata": DECIDING}


def test_probabilities_follow_from_the_printed_formula():
    total = TRUE_SURVIVAL.total(X)
    assert TRUE_SURVIVAL.risk_by(X, 2.5) == pytest.approx(1 - expit(0.7 * (3 - total)) * expit(0.7 * (2 - total)))
    first, second = expit(0.7 * (total + 0.5)), expit(0.7 * (total - 1.5))
    expected = np.column_stack([1 - first, first * (1 - second), first * second])
    assert TRUE_GRADES.predict_proba(X) == pytest.approx(expected)
    assert "exp(-0.7 * (total + b))" in str(TRUE_GRADES)
    assert "0.5, -1.5" in str(TRUE_GRADES)
    assert DECIDING.predict_proba(X, X.site)[:, 1] == pytest.approx((X.site == "north") * expit(total - 0.5))


@pytest.mark.parametrize("name", SAVED)
def test_a_file_of_version_2_loads_and_is_written_again(name, tmp_path):
    assert sp.load(Path(__file__).parent / "formats" / f"version-2-{name}.json") == SAVED[name]
    SAVED[name].save(tmp_path / "card.json")
    assert sp.load(tmp_path / "card.json") == SAVED[name]
    assert json.loads((tmp_path / "card.json").read_text(), parse_constant=pytest.fail)["version"] > 1


@pytest.mark.parametrize(
    "edit", [{"intercepts": [1, 2]}, {"horizons": [4, 1, 2]}, {"observed": [[2, 0, 0]]}, {"intercepts": [1, 2, "x"]}]
)
def test_a_damaged_file_is_refused(edit, tmp_path):
    TRUE_SURVIVAL.save(path := tmp_path / "card.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | edit))
    with pytest.raises(sp.InputError, match="damaged"):
        sp.load(path)


def test_sql_says_what_the_card_says(score_in_sql):
    card = replace(TRUE_SURVIVAL, intercepts=(-np.inf, -2, np.inf))
    scored = score_in_sql(card, X)
    for horizon in card.horizons:
        assert scored[f"card_risk_by_{horizon}"].to_numpy() == pytest.approx(card.risk_by(X, horizon))
    card = replace(TRUE_GRADES, classes=("it's mild", *GRADES[1:]))
    scored = score_in_sql(card, X)
    assert scored.filter(like="card_probability").to_numpy() == pytest.approx(card.predict_proba(X))
    assert scored["card_prediction"].tolist() == card.predict(X).tolist()
    assert len(set(card.predict(X))) == 3
    assert score_in_sql(DECIDING, X)["card_flag"].tolist() == DECIDING.flag(X).tolist()
    assert score_in_sql(card, X.assign(age=np.nan)).filter(like="card_").isna().all().all()

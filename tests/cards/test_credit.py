"""A lender's scale, and the reasons for a refusal."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from slimpyomo.evaluation import published_card
from tests.evaluation.examples import TRUE_CARD, clinic

X, y = clinic(200)


def test_the_score_is_the_base_at_the_odds_and_doubling_them_adds_the_pdo():
    good_to_bad = np.array([25, 50, 100, 400])
    card = sp.Scorecard({"x": 1}, -3, scale=0.5, numeric=("x",)).credit_scale(base=600, odds=50, pdo=20)
    rows = pd.DataFrame({"x": 3 - 2 * np.log(good_to_bad)})
    assert card.predict_proba(rows)[:, 1] == pytest.approx(1 / (1 + good_to_bad))
    assert card.score(rows) == pytest.approx([580, 600, 620, 660])


def test_the_scale_is_printed_and_saved(tmp_path):
    card = TRUE_CARD.credit_scale(600, 1, 20 * np.log(2))
    assert "Credit score = 620.00 - 20 * total" in str(card)
    assert "| 60 or more | +2 | -40.0 |" in card.to_markdown()
    card.save(tmp_path / "card.json")
    assert sp.load(tmp_path / "card.json") == card != TRUE_CARD


def test_a_file_with_a_scale_a_range_and_counts_loads_whole():
    card = sp.load(Path(__file__).parent / "formats" / "version-2-credit.json")
    assert (card.credit.pdo, card.points, sum(band.rows for band in card.bands)) == (
        20,
        {"40 <= age < 70": 1, "dose": -1},
        200,
    )
    assert card.counts["dose"].edges == tuple(np.unique(np.sort(X.dose)[19:180:20]))


def test_what_has_no_odds_has_no_scale():
    for call, message in [
        (lambda: replace(TRUE_CARD, kind="score").credit_scale(), "recalibrate"),
        (lambda: TRUE_CARD.credit_scale(odds=0), "odds must be above 0"),
        (lambda: TRUE_CARD.rules().reasons(X, by="column"), "its reasons are its rules"),
        (lambda: TRUE_CARD.score(X), "no credit scale"),
        (lambda: TRUE_CARD.reasons(X, by="item"), "'line' or 'column'"),
    ]:
        with pytest.raises(sp.InputError, match=message):
            call()


def test_a_column_is_one_reason_with_its_points_above_its_best_band():
    lines = {"debt >= 10": 5, "debt >= 20": 4, "home in {rent, other}": 6, "income >= 90": -2, "income is missing": 1}
    card = published_card(lines | {"insured": -1}, intercept=-5)
    rows = pd.DataFrame(
        {"debt": [25, 15, 0], "home": ["Rent", "own", "own"], "income": [50, None, 95], "insured": [1, 0, 1]}
    )
    reasons = card.reasons(rows, by="column")
    assert reasons.filter(like="reason").fillna("").to_numpy().tolist() == [
        ["debt is 20 or more", "home is other, rent", "income is under 90"],
        ["debt is 10 to under 20", "income is missing", "insured is no"],
        ["", "", ""],
    ]
    assert reasons.filter(like="points")[:2].to_numpy().tolist() == [[9, 6, 2], [5, 3, 1]]
    assert reasons["column_1"][0] == "debt"
    assert card.reasons(rows, by="line")["points_1"][0] == 6


def test_a_band_that_nobody_was_in_is_not_the_best():
    card = published_card({"age < 60": 1, "age >= 60": 3}, intercept=-2, classes=("no", "yes"), missing="zero")
    reasons = sp.recalibrate(card, X, y).reasons(X, top=1, by="column")
    assert reasons["points_1"].fillna(0).tolist() == (2 * (X.age >= 60)).tolist()


def test_reasons_take_the_lenders_codes_and_wording(tmp_path):
    lines = [sp.Cut("income", "<", 50, if_missing="zero"), sp.Cut("income", "missing"), sp.Cut("late", ">=", 2)]
    card = sp.Scorecard(dict(zip(map(str, lines), (3, 5, 4), strict=True)), 0, cuts={str(cut): cut for cut in lines})
    codes = {"income": ("I1", "Income is too low"), "income is missing": ("I2", "Income is not proved"), "late": 7}
    card.with_reasons(codes).save(tmp_path / "card.json")
    reasons = sp.load(tmp_path / "card.json").reasons(pd.DataFrame({"income": [20, None], "late": [3, 0]}), 2)
    assert reasons.filter(regex="^(code|reason)").fillna("").to_numpy().tolist() == [
        ["late is 2 or more", "7", "Income is too low", "I1"],
        ["Income is not proved", "I2", "", ""],
    ]
    with pytest.raises(sp.InputError, match="no reason code for 'late'"):
        card.with_reasons({"income": "I1"})
    with pytest.raises(sp.InputError, match="Did you mean 'income is missing'"):
        card.with_reasons(codes | {"income is misssing": "I3"})

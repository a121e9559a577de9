import math
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from slimpyomo.cards.bands import count_totals
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.cuts import Cut
from tests.cards.examples import AWKWARD_NAMES, card_of_kind

CARD = sp.Scorecard({"a": 2, "b": -3}, -1, classes=("no", "yes"), columns=("a", "unused", "b"))
ROWS = pd.DataFrame({"a": [0, 1, 1, 3], "unused": 9, "b": [0, 0, 1, 1]}, index=list("wxyz"))


def counted(card, X, y, weights=None):
    data = sp.Dataset(X, y, sample_weight=weights)
    totals = card.total(pd.DataFrame(data.merged.X, columns=data.features))
    return replace(card, bands=count_totals(data, totals, -card.intercept))


@pytest.mark.parametrize(("intercept", "scale"), [(-4, 1), (3, 1), (0, 0.35), (-2.5, 2)])
def test_adding_up_the_printed_card_gives_predict_proba(intercept, scale):
    card = replace(CARD, intercept=intercept, scale=scale)
    points = {name: int(value) for name, value in re.findall(r"^ +(\w+) +([+-]\d+)$", str(card), re.MULTILINE)}
    (formula,) = re.findall(r"Risk = (.*)", str(card))
    totals = ROWS[list(points)] @ pd.Series(points)
    by_hand = [eval(formula, {"exp": math.exp, "total": total}) for total in totals]
    assert card.predict_proba(ROWS)[:, 1] == pytest.approx(by_hand)
    assert card.predict_proba(ROWS).sum(axis=1) == pytest.approx(1)


def test_the_risk_table_covers_the_totals_that_occur():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(1, 11, (300, 2)), columns=["a", "b"])
    y, weights = random.integers(2, size=300), random.integers(3, size=300)
    rows = pd.DataFrame({"total": 2 * X["a"] - 3 * X["b"], "weight": weights, "positive": weights * y})
    by_total = rows[weights > 0].groupby("total")
    table = counted(CARD, X, y, weights).risk_table().set_index("total")
    assert list(table.index) == list(by_total.groups)
    assert list(table["rows"]) == list(by_total.size())
    assert list(table["observed"]) == pytest.approx(list(by_total["positive"].sum() / by_total["weight"].sum()))
    assert list(table["risk"]) == pytest.approx([1 / (1 + math.exp(1 - total)) for total in table.index])


def test_pooled_totals_keep_every_row_and_never_straddle_the_decision():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 2)), columns=["a", "b"])
    table = counted(CARD, X, X["a"] > 0).risk_table()
    assert len(table) <= 1000
    assert table["rows"].sum() == 3000
    assert table["rows"][table["total"] > 1].sum() == (CARD.predict(X) == "yes").sum()


def test_only_a_risk_score_has_risks_in_its_table():
    assert [kind for kind in Scorecard.KINDS if "risk" in card_of_kind(kind).risk_table()] == ["risk"]


@pytest.mark.parametrize("classes", [("no", "yes"), ("yes", "no"), (-1, 1), (False, True), (0, "ill")])
def test_labels_come_back_as_given(classes, tmp_path):
    replace(CARD, classes=classes).save(tmp_path / "card.json")
    card = sp.load(tmp_path / "card.json")
    assert repr(card.predict(ROWS).tolist()) == repr([classes[0], classes[1], classes[0], classes[1]])
    assert f"for {classes[1]!r}" in str(card)


def test_a_total_on_the_boundary_is_negative():
    assert CARD.predict(pd.DataFrame({"a": [2, 2.001], "b": 1})).tolist() == ["no", "yes"]


def test_columns_are_found_by_name_and_arrays_by_position():
    for X in (ROWS, ROWS.iloc[:, ::-1], ROWS.drop(columns="unused").assign(extra="text"), ROWS.to_numpy()):
        assert CARD.total(X).tolist() == [0, 2, -1, 3]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (ROWS.drop(columns="b"), "needs the column 'b'"),
        (ROWS.to_numpy()[:, :2], "has 2 columns, but the card expects 3"),
        (ROWS.assign(a=[0, 1, None, 1]), "'a' has a missing value .* row 'y'"),
    ],
)
def test_unusable_rows_are_named(X, message):
    with pytest.raises(sp.InputError, match=message):
        CARD.predict(X)


def test_extreme_totals_do_not_overflow():
    with np.errstate(over="raise"):
        assert CARD.risk([-1e6, 1e6]).tolist() == [0, 1]


def test_names_stay_text_in_a_notebook():
    page = ElementTree.fromstring(card_of_kind("risk", AWKWARD_NAMES)._repr_html_().replace("<br>", "<br/>"))
    assert set(AWKWARD_NAMES) <= {cell.text for cell in page.iter("td")}
    assert not [*page.iter("script"), *page.iter("img")]


def test_reasons_are_the_largest_additions():
    cut = Cut("age", "<", 40)
    points = {"smokes": 1, "visits": 2, "age < 40": -3, "savings": -1}
    card = sp.Scorecard(points, 0, cuts={"age < 40": cut}, numeric=("visits", "savings"))
    rows = pd.DataFrame({"smokes": [1, 1, 0], "visits": [2, 0, 0], "age": [50, 30, 30], "savings": 0}, index=[7, 7, 2])
    expected = {
        "reason_1": ["visits", "smokes", None],
        "points_1": [4.0, 1, None],
        "reason_2": ["not (age < 40)", None, None],
        "points_2": [3.0, None, None],
    }
    pd.testing.assert_frame_equal(card.reasons(rows, top=2, by="line"), pd.DataFrame(expected, index=rows.index))
    assert card.reasons(rows, top=6, by="line").iloc[0].dropna().tolist() == [
        "visits",
        4,
        "not (age < 40)",
        3,
        "smokes",
        1,
    ]


def test_the_reason_of_a_decision_list_is_the_entry_that_decides():
    card = sp.Scorecard({"last": 1, "first": 4, "second": -2}, 0, kind="list")
    rows = pd.DataFrame({"first": [1, 0, 0], "second": [1, 1, 0], "last": 1})
    reasons = card.reasons(rows, top=2, by="line")[["reason_1", "reason_2"]].fillna("")
    assert reasons.to_numpy().tolist() == [["first", ""], ["", ""], ["last", ""]]


def test_a_card_can_be_stated_as_rules():
    assert CARD.rules().rules == ((("b", False), ("a", True)),)


def test_an_empty_card_has_no_reasons():
    assert sp.Scorecard({}, 1).reasons(ROWS, by="line").isna().to_numpy().tolist() == [[True] * 6] * 4


@pytest.mark.parametrize(
    ("scale", "intercept"), [(0.100049999, -2.34565001), (31.4159265, 0.31415926), (1.234e-4, -7e3)]
)
def test_the_printed_formula_of_a_real_scale_is_short_and_close(scale, intercept):
    card = Scorecard({"a": 1}, intercept, scale=scale)
    formula = str(card).rpartition("Risk = ")[2]
    totals = np.linspace(-8, 8, 200) / scale - intercept
    assert eval(formula, {"exp": np.exp, "total": totals}) == pytest.approx(card.risk(totals), abs=2e-4)
    assert len(formula) <= 46

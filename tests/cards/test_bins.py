"""Cards on raw columns print as bands, and the new cuts mean the same in Python, in SQL and in a saved file."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from tests.cards.examples import EVERY_CUT, NEW_CUTS, rows_for_every_cut, rows_for_new_cuts
from tests.data.patients import patients
from tests.evaluation.examples import clinic

VERSION_2 = Path(__file__).parent / "formats" / "version-2.json"


def table_of(card):
    return [[cell for cell in row if cell] for row in card.sections()[1].rows]


def test_the_new_cuts_score_as_stated_in_python_sql_and_a_file(score_in_sql, tmp_path):
    rows, totals = rows_for_new_cuts(300)
    assert NEW_CUTS.total(rows).tolist() == totals.tolist()
    assert score_in_sql(NEW_CUTS, rows)["card_total"].tolist() == totals.tolist()
    NEW_CUTS.save(tmp_path / "card.json")
    assert sp.load(tmp_path / "card.json") == sp.load(VERSION_2) == NEW_CUTS


@pytest.mark.parametrize(("column", "value"), [("grade", "middling"), ("rank", 4), ("income", "lots"), ("grade", None)])
def test_a_value_that_python_refuses_is_null_in_sql(score_in_sql, column, value):
    rows = rows_for_new_cuts(1)[0].assign(**{column: [value]})
    with pytest.raises(sp.InputError, match=column):
        NEW_CUTS.total(rows)
    assert score_in_sql(NEW_CUTS, rows)["card_total"].isna().all()


def test_every_sort_of_band():
    assert table_of(NEW_CUTS) == [
        ["rank", "3 to 2", "0"], ["1", "+1024"],
        ["ward", "3, 12", "+512"], ["any other", "0"],
        ["purpose", "tv", "0"], ["car", "+128"], ["any other", "+256"], ["o'clock, repairs", "+384"], ["missing", "0"],
        ["income", "under 100", "+80"], ["100 to under 500", "+64"], ["500 or more", "+72"],
        ["code 999", "+96"], ["code refused", "0"], ["missing", "0"],
        ["grade", "low", "+2"], ["<mid", "0"], ["High to top", "+1"], ["code unknown", "+4"],
    ]  # fmt: skip
    assert "There is no total if rank or ward or grade is missing." in str(NEW_CUTS)


def test_rows_and_events_stand_behind_each_band():
    X, y = patients(600)
    X.loc[::10, "age"] = np.nan
    blocks = [sp.constraints.KeepFeatures(["age >= 50", "age >= 70"])]
    card = sp.RiskSLIMClassifier(constraints=blocks).fit(X, y).scorecard_
    low, high = card.points["age >= 50"], card.points["age >= 70"]
    bands = {
        "under 50": (X.age < 50, 0),
        "50 to 69": (X.age.between(50, 69), low),
        "70 or more": (X.age >= 70, low + high),
        "missing": (X.age.isna(), 0),
    }
    expected = [
        [label, f"{points:+d}" if points else "0", str(rows.sum()), str((y[rows] == "yes").sum())]
        for label, (rows, points) in bands.items()
    ]
    assert [row[-4:] for row in table_of(card)] == expected
    moved = replace(card, cuts=card.cuts | {"age >= 50": replace(card.cuts["age >= 50"], value=40)})
    assert table_of(moved)[0] == ["age", "under 40", "0"]


def test_no_garbled_line_and_no_certain_risk():
    cuts = {"size = <=20": sp.Cut("size", "=", "<=20", known=("<=20", ">20"))}
    card = sp.Scorecard({"size = <=20": -30}, 0, cuts=cuts, bands=[(-30, -30, 5, 5, 0), (30, 30, 5, 5, 5)])
    shown = [
        str(card),
        str(replace(card, kind="checklist", points={"size = <=20": 1})),
        str(sp.RuleSet([list(cuts)], cuts=cuts)),
    ]
    assert not any(re.search(r"= <=|total \+ 0|(?<![\d.])(100|0)\.0%", text) for text in shown)
    assert "<0.1%" in shown[0]
    assert ">99.9%" in shown[0]


def test_a_score_without_items_says_what_it_predicts():
    X = pd.DataFrame({"x": [0, 1] * 6})
    assert "Always predict 'well'" in str(sp.SLIMClassifier(0).fit(X, ["well"] * 9 + ["ill"] * 3).scorecard_)


def test_the_table_of_bins_agrees_with_pandas():
    X, y = clinic(600)
    weights = np.arange(600) % 3 + 0.5
    binarizer = sp.Binarizer(cuts={"age": [50, 65]})
    card = sp.RiskSLIMClassifier(2, binarizer=binarizer, scale="free").fit(X[["age"]], y, weights).scorecard_
    rows = pd.DataFrame({"event": weights * (y == "yes"), "other": weights * (y != "yes"), "rows": 1})
    sums = rows.groupby(pd.cut(X.age, [0, 50, 65, 200], right=False), observed=True).sum()
    shares, bins = sums / sums.sum(), card.bins()
    assert bins["bin"].tolist() == ["under 50", "50 to 64", "65 or more"]
    assert bins["points"].tolist() == card.total(pd.DataFrame({"age": [49, 50, 65]})).tolist()
    assert bins["rows"].tolist() == sums["rows"].tolist()
    assert bins["rate"].tolist() == pytest.approx((sums.event / (sums.event + sums.other)).tolist())
    assert bins["woe"].tolist() == pytest.approx(np.log(shares.other / shares.event).tolist())
    assert bins["iv"].sum() == pytest.approx((shares.other - shares.event) @ np.log(shares.other / shares.event))


def test_contributions_add_up_to_the_total_and_are_the_points_of_bins():
    rows = rows_for_every_cut(200).set_axis(range(1000, 1200))
    added, bins = EVERY_CUT.contributions(rows), EVERY_CUT.bins()
    assert (tuple(added), added.index.tolist()) == (EVERY_CUT.inputs, rows.index.tolist())
    assert added.sum(axis=1).tolist() == EVERY_CUT.total(rows).tolist()
    for column, points in bins.dropna(subset="points").groupby("column")["points"]:
        assert set(added[column]) <= set(points)

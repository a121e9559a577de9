"""A lender's cutoff, approval rates, monitoring by period, and the report that holds them."""

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from slimpyomo import evaluation as ev
from slimpyomo.constraints import AtMost, Forbid
from tests.data.applicants import applicants

(X, y), (NEW, NEW_Y) = applicants(1500), applicants(1000, seed=1)
SEX = np.where(NEW["income"] + np.arange(1000) % 40 < 70, "f", "m")


@pytest.fixture(scope="module")
def lender():
    blocks = [Forbid("temp"), AtMost(2, ["income", "debt", "job"])]
    return sp.RiskScoreClassifier(3, credit=(600, 50, 20), positive="bad", constraints=blocks).fit(X, y)


@pytest.fixture(scope="module")
def cutoff(lender):
    return float(np.median(lender.scorecard_.score(X)))


@pytest.mark.parametrize("above", [0, 0.5])
def test_a_cutoff_approves_from_that_score_up(lender, cutoff, above, tmp_path):
    card = lender.scorecard_.with_cutoff(cutoff + above)
    assert card.flag(NEW).tolist() == (card.score(NEW) < cutoff + above).tolist()
    card.save(tmp_path / "card.json")
    assert sp.load(tmp_path / "card.json").cutoff == np.ceil(cutoff + above)
    assert f"approve at a score of {card.cutoff:g} or more" in str(card)


def test_a_cutoff_beyond_all_scores_is_refused(lender):
    with pytest.raises(sp.InputError, match="approve no row"):
        lender.scorecard_.with_cutoff(900)


def test_the_tables_count_what_they_say(lender, cutoff):
    tested = ev.evaluate(lender.scorecard_.with_cutoff(cutoff), NEW, NEW_Y, groups=SEX)
    approved, is_bad = lender.scorecard_.score(NEW) >= cutoff, (NEW_Y == "bad").to_numpy()
    expected = [approved.mean(), is_bad[approved].mean(), 1 - approved[is_bad].mean()]
    assert ev.cutoff_table(tested).loc[cutoff].tolist() == pytest.approx(expected)
    rates, table = pd.Series(approved).groupby(SEX).mean(), ev.approvals(tested)
    assert table["impact_ratio"].tolist() == pytest.approx((rates / rates.max()).tolist())
    assert table.at["f", "low"] < table.at["f", "impact_ratio"] < table.at["f", "high"] < 1


def test_drift_by_period_is_that_of_each_period_alone(lender):
    months = np.array(["Nov", "Dec", "Jan"]).repeat([400, 300, 300])
    rows = NEW.assign(month=months, income=NEW["income"] * np.where(months == "Jan", 12, 1))
    table = ev.drift(lender, rows, by="month")
    assert table.index.unique("month").tolist() == ["Nov", "Dec", "Jan"]
    pd.testing.assert_frame_equal(table.loc["Jan"], ev.drift(lender, rows[months == "Jan"]))
    assert table["level"].xs("income", level=1).tolist() == ["stable", "stable", "large"]
    assert [text.get_text() for text in ev.plot_drift(table).get_legend().get_texts()] == ["total", "income"]


def test_the_report_fits_a_lender(open_report, lender, cutoff):
    tested = ev.evaluate(lender, NEW, NEW_Y, groups=SEX).against({"bureau": 700 + NEW["income"].fillna(50)})
    held_out = {"Folds": ev.cross_validate(lender, X, y, cv=2), "Test": tested}
    words = {"labels": {"income": "Net <b>pay</b>"}, "units": {"income": "k€"}}
    page = open_report(lender, X, y, held_out=held_out, cutoff=cutoff, **words)
    text = page.inner_text("body")
    for part in ("Characteristic analysis", "Gains by score", "bureau", "Population stability", "Adverse impact ratio"):
        assert part in text
    assert "optimal" in page.inner_text("#certificate")
    assert "At most 2 of these features are on the card. The features: Net <b>pay</b> (k€), debt, job." in text
    assert text.count(f"At the cutoff of {cutoff:g}") == 3
    assert "TRIPOD" not in text
    assert page.get_by_label("Net <b>pay</b> (k€)").count() == 1


def test_striking_out_a_column_shows_the_best_card_left(open_report, lender):
    page, model = open_report(lender, X, y, runners_up=2), lender.build_model(X, y)
    grid = page.locator("#near-equal")
    assert grid.locator("h4:visible").count() == 0
    for column in lender.scorecard_.inputs:
        model.asked[column].fix(0)
        cost = sp.solve(model).objective / lender.result_.objective - 1
        model.asked[column].unfix()
        grid.get_by_label(column, exact=True).check()
        assert grid.locator("h4:visible").inner_text().endswith(f"the best that is left, at a cost of {cost:+.2%}")
        grid.get_by_label(column, exact=True).uncheck()
    for box in grid.get_by_role("checkbox").all():
        box.check()
    assert (grid.locator("h4:visible").count(), page.is_visible("#none-left")) == (0, True)

"""What a validation study reports, against other implementations and against the truth of a simulation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy import stats
from sklearn.metrics import roc_auc_score
from sksurv.nonparametric import kaplan_meier_estimator
from statsmodels.stats.proportion import proportion_confint

import slimpyomo as sp
from slimpyomo import evaluation as ev
from tests.data.cohorts import TRUE_GRADES, TRUE_SURVIVAL, cohort
from tests.evaluation.examples import TRUE_CARD, clinic, small_estimator

X, y = clinic(500)
ILL = (y == "yes").to_numpy()
TOO_LOW = replace(TRUE_CARD, intercept=-1.6, scale=0.8)
RIVAL = ev.published_card({"age >= 55": 2, "dose >= 5": -1}, intercept=-0.5, classes=("no", "yes"))


def test_the_measures_are_those_of_other_libraries():
    found, risk = ev.evaluate(TOO_LOW, X, y).metrics(), TOO_LOW.predict_proba(X)[:, 1]
    offset = np.log(risk / (1 - risk))
    fit = sm.GLM(1.0 * ILL, np.ones(500), sm.families.Binomial(), offset=offset).fit(cov_type="HC0")
    assert found.loc["calibration_intercept"].tolist() == pytest.approx([fit.params[0], *fit.conf_int()[0]], abs=1e-6)
    assert found["estimate"]["observed_expected"] == pytest.approx(ILL.sum() / risk.sum())
    assert found["estimate"]["ks"] == pytest.approx(stats.ks_2samp(risk[ILL], risk[~ILL], method="asymp").statistic)
    assert found["estimate"]["gini"] == pytest.approx(stats.somersd(ILL, risk).statistic)


def test_observed_over_expected_at_a_horizon_is_kaplan_meier_over_the_mean_risk():
    rows, outcome = cohort(500)
    times, free = kaplan_meier_estimator(outcome.died == 1, outcome.years)
    found = ev.evaluate(TRUE_SURVIVAL, rows, outcome).metrics()["estimate"]["observed_expected"]
    assert found == pytest.approx((1 - free[times <= 4][-1]) / TRUE_SURVIVAL.risk_by(rows).mean())


def test_the_observed_risk_of_a_total_is_its_own_kaplan_meier():
    card = sp.recalibrate(TRUE_SURVIVAL, *cohort(300))
    table = ev.evaluate(card, *cohort(300)).calibration_table()
    assert table["observed"].to_numpy() == pytest.approx(card.risk_table()["observed_by_4"].to_numpy())


def test_tables_by_total_have_wilsons_intervals():
    evaluation, total = ev.evaluate(TOO_LOW, X, y), TOO_LOW.total(X)
    for line in evaluation.calibration_table().itertuples():
        rows = ILL[total == line.total]
        assert (line.rows, line.risk, line.observed) == pytest.approx(
            (len(rows), TOO_LOW.risk(line.total), rows.mean())
        )
        assert (line.low, line.high) == pytest.approx(proportion_confint(rows.sum(), len(rows), method="wilson"))
    table = ev.threshold_table(evaluation, level=0.9)
    pd.testing.assert_frame_equal(
        table.drop(columns="risk"), ev.threshold_table(sp.recalibrate(TOO_LOW, X, y), level=0.9).drop(columns="risk")
    )
    flagged = total >= table["total"][2]
    for name, right in {
        "sensitivity": flagged[ILL],
        "specificity": ~flagged[~ILL],
        "ppv": ILL[flagged],
        "npv": ~ILL[~flagged],
    }.items():
        expected = proportion_confint(right.sum(), len(right), alpha=0.1, method="wilson")
        assert (table[f"{name}_low"][2], table[f"{name}_high"][2]) == pytest.approx(expected)


def test_the_difference_in_auc_is_delongs():
    totals = [card.total(X) for card in (TOO_LOW, RIVAL)]
    first, second = (np.sign(total[ILL, None] - total[~ILL]) / 2 for total in totals)
    variance = sum((first - second).mean(axis).var() / (first.shape[1 - axis]) for axis in (0, 1))
    difference, reach = roc_auc_score(ILL, totals[0]) - roc_auc_score(ILL, totals[1]), 1.959964 * np.sqrt(variance)
    found = ev.compare(TOO_LOW, RIVAL, X, y)
    assert found.loc["auc"].tolist() == pytest.approx([difference, difference - reach, difference + reach])
    each = [ev.evaluate(card, X, y).metrics()["estimate"] for card in (TOO_LOW, RIVAL)]
    assert found["estimate"].to_dict() == pytest.approx((each[0] - each[1]).to_dict())
    assert "slope" not in ev.compare(TOO_LOW, replace(RIVAL, kind="score"), X, y).index


def test_only_like_cards_are_compared():
    rows, outcome = cohort(200)
    with pytest.raises(sp.InputError, match="different outcomes"):
        ev.compare(TOO_LOW, replace(RIVAL, classes=("yes", "no")), X, y)
    with pytest.raises(sp.InputError, match="share no horizon"):
        ev.compare(TRUE_SURVIVAL, replace(TRUE_SURVIVAL, horizons=(0.5, 2, 3)), rows, outcome)
    same_until = ev.compare(TRUE_SURVIVAL, replace(TRUE_SURVIVAL, horizons=(1, 2.5, 6)), rows, outcome)
    assert same_until.drop("cal").abs().max().max() < 1e-9


def test_intervals_cover_at_about_their_level():
    def figures(rows, labels):
        return pd.concat(
            {"one": ev.evaluate(TOO_LOW, rows, labels).metrics(), "paired": ev.compare(TOO_LOW, RIVAL, rows, labels)}
        )

    truth = figures(*clinic(200_000))["estimate"]
    tables = [figures(*clinic(1500, seed)) for seed in range(1, 101)]
    covered = pd.concat([(table["low"] <= truth) & (truth <= table["high"]) for table in tables], axis=1).mean(axis=1)
    assert covered.min() >= 0.88
    assert 0.93 < covered.drop("cal", level=1).mean() < 0.97


def test_stability_counts_the_folds_choices_and_spans_their_risks():
    held_out = ev.cross_validate(small_estimator(scale="free"), X[:200], y[:200], cv=4)
    stability, cards = held_out.stability(), held_out.cards
    assert stability.lines["share"].to_dict() == {
        line: np.mean([line in other.points for other in cards]) for card in cards for line in card.points
    }
    assert stability.columns["share"].to_dict() == {
        column: np.mean([column in other.inputs for other in cards]) for card in cards for column in card.inputs
    }
    moves = np.ptp([card.predict_proba(X[:200])[:, 1] for card in cards], axis=0)
    assert stability.risks["range"].to_numpy() == pytest.approx(moves)
    assert f"by {100 * moves.max():.1f} at most" in str(stability)
    with pytest.raises(sp.InputError, match="cross_validate"):
        ev.evaluate(TRUE_CARD, X, y).stability()


def test_plots_draw_several_under_their_names():
    named = {"$here$": ev.evaluate(TOO_LOW, X, y), "_there": ev.evaluate(RIVAL, *clinic(300, 1))}
    for plot in (ev.plot_roc, ev.plot_reliability, ev.plot_decision_curve):
        ax = plot(named, Figure().subplots())
        assert [text.get_text().strip().partition(":")[0] for text in ax.get_legend().get_texts()][:2] == list(named)
    alone, both = (ev.plot_roc(source, Figure().subplots()) for source in (named["_there"], named))
    assert both.lines[-1].get_xydata() == pytest.approx(alone.lines[-1].get_xydata())


def psi(before, after):
    before, after = (pd.Series(values).value_counts(normalize=True) for values in (before, after))
    return stats.entropy(before, after[before.index]) + stats.entropy(after[before.index], before)


def test_drift_is_the_symmetric_divergence_of_the_bands():
    card, new = sp.recalibrate(TRUE_CARD, X, y), clinic(700, 1)[0].query("age > 52")
    table = ev.drift(card, new)
    assert table["psi"].to_dict() == pytest.approx(
        {"total": psi(card.total(X), card.total(new))}
        | {cut.column: psi(cut(X[cut.column]), cut(new[cut.column])) for cut in card.cuts.values()}
    )
    assert table["alarm"].tolist() == [True, True, False, False]
    assert table["risk_shift"]["total"] == pytest.approx(card.risk(card.total(new)).mean() - ILL.mean())
    assert table["points_shift"]["total"] == pytest.approx(table["points_shift"].drop("total").sum())
    bars = ev.plot_drift(table, Figure().subplots(), column="age").patches
    assert [bar.get_width() for bar in bars][1::2] == pytest.approx([(X.age >= 60).mean(), (new.age >= 60).mean()])
    assert [bar.get_width() for bar in ev.plot_drift(table, Figure().subplots()).patches] == table["psi"].tolist()


def test_without_drift_p_values_are_even():
    found = [ev.drift(sp.recalibrate(TRUE_CARD, *clinic(400, k)), clinic(300, 99 + k)[0])["p_value"] for k in range(50)]
    assert stats.kstest(np.ravel(found), "uniform").pvalue > 0.01


def test_new_gaps_are_drift_and_no_error():
    table = ev.drift(sp.recalibrate(TRUE_CARD, X, y), X.assign(dose=X.dose.mask(X.site == "north")))
    assert table["alarm"].to_dict() == {"total": True, "age": False, "smoking": False, "dose": True}
    assert table.attrs["counts"]["total"]["no total"] == {"training": 0, "new": (X.site == "north").sum()}


def test_every_kind_of_card_holds_the_counts_for_drift():
    numbers = pd.DataFrame({"decades": X.age // 10, "smokes": 1 * (X.smoking == "current")})
    for model, rows, moved in [
        (sp.solve(sp.models.riskslim_mip(sp.Dataset(numbers, y), scale=0.5)), numbers, "decades"),
        (sp.solve(sp.models.likert_minlp(sp.Dataset(numbers, y))), numbers, "decades"),
        (sp.RuleSetClassifier(4, binarizer=sp.Binarizer(1), n_jobs=1).fit(X, y), X, "age"),
        (sp.recalibrate(TRUE_SURVIVAL, *cohort(500)), X, "age"),
        (sp.recalibrate(TRUE_GRADES, X, y.map({"no": "mild", "yes": "severe"})), X, "age"),
    ]:
        assert ev.drift(model, rows)["psi"].tolist() == [0] * len(ev.drift(model, rows))
        assert ev.drift(model, rows.assign(**{moved: rows[moved].max()}))["alarm"][moved]

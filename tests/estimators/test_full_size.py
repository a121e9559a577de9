import pickle
import sqlite3
from itertools import pairwise

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo import evaluation as ev
from slimpyomo.estimators import thinning
from slimpyomo.models import riskslim_mip
from tests.data.applicants import applicants
from tests.oracles.bins import assert_keeps_the_rules, bins_in

X, y = applicants()
RULES = {"max_columns": 5, "max_bins": 4, "min_bin_share": 0.05, "time_limit": 6}
KEPT = {"columns": 5, "bins": 4, "share": 0.05}
TRUE_SHAPES = {"income": "decreasing", "debt": "increasing", "grade": "increasing", "temp": "valley"}


@pytest.fixture(scope="module")
def score():
    return sp.RiskScoreClassifier(**RULES, positive="bad").fit(X, y)


@pytest.fixture(scope="module")
def lender():
    return sp.RiskScoreClassifier(**RULES, credit=(600, 50, 20), missing="neutral", positive="bad").fit(X, y)


def test_it_finds_the_columns_and_their_shapes(score):
    card = score.scorecard_
    assert_keeps_the_rules(card, X, **KEPT, shapes=TRUE_SHAPES)
    assert set(card.inputs) == {*TRUE_SHAPES, "job"}
    assert len(card.points) > 10
    temp = card.bins().query("column == 'temp'")["points"].tolist()
    assert temp[0] > 0 < temp[-1]
    assert {cut.column for cut in score.binarizer_.cuts_.values()} == set(X)


def test_its_certificate_is_that_of_the_card(score):
    result = score.result_
    assert result.loss == pytest.approx(log_loss(y == "bad", score.predict_proba(X)[:, 0]))
    assert result.lower_bound <= result.objective
    assert result.gap <= 0.0025
    assert (result.status == "optimal") == (result.gap <= 1e-6)


def test_on_new_rows_it_beats_five_lines_and_comes_near_boosting(score):
    new, truth = applicants(20_000, seed=1)
    boosted = HistGradientBoostingClassifier(max_depth=2, random_state=0).fit(X.astype({"job": "category"}), y)
    loss = log_loss(truth, score.predict_proba(new))
    assert loss < 0.95 * log_loss(truth, sp.RiskScoreClassifier().fit(X, y).predict_proba(new))
    assert loss < 1.03 * log_loss(truth, boosted.predict_proba(new.astype({"job": "category"})))


@pytest.mark.wide
@pytest.mark.parametrize("settings", [{"max_size": 3}, RULES])
@pytest.mark.parametrize("kind", ["risk", "survival", "ordinal"])
def test_each_column_starts_at_zero_and_keeps_the_rules(kind, settings):
    random, is_bad = np.random.default_rng(0), (y == "bad").to_numpy()
    estimator, outcome = {
        "risk": (sp.RiskScoreClassifier, is_bad),
        "survival": (sp.SurvivalScore, pd.DataFrame({"bad": is_bad, "days": random.integers(1, 99, len(y))})),
        "ordinal": (sp.OrdinalScoreClassifier, is_bad + (random.random(len(y)) < X["temp"].gt(38) / 2 + 0.2) * 1),
    }[kind]
    weights = random.uniform(0.5, 2, len(y))
    card = estimator(**settings, shapes={"temp": "increasing"}).fit(X, outcome, weights).scorecard_
    assert_keeps_the_rules(card, X, weights, shapes={"temp": "increasing"}, **(KEPT if settings is RULES else {}))
    assert (card.contributions(X).min() == 0).all()
    assert (card.bins().groupby("column")["points"].min() == 0).all()
    assert min(card.points.values()) < 0
    assert {band.low for band in card.bands} <= set(card.total(X))
    with sqlite3.connect(":memory:") as database:
        X.astype({"grade": str}).to_sql("data", database)
        assert pd.read_sql(card.to_sql(), database)["card_total"].tolist() == card.total(X).tolist()


def test_the_same_rules_as_blocks_give_as_good_a_card(score):
    blocks = [c.MaxSources(5), c.MaxBins(4), c.MinBinShare(0.05)]
    other = sp.RiskScoreClassifier(None, constraints=blocks, positive="bad", time_limit=6).fit(X, y)
    assert_keeps_the_rules(other.scorecard_, X, **KEPT)
    assert other.result_.loss < 1.005 * score.result_.loss


def test_a_modelers_own_block_on_bins_gets_a_good_card(score):
    def wide_bins(block):
        m = block.model()
        block.apart = pyo.ConstraintList()
        for column in ("income", "debt", "temp"):
            lines = [line for line in m.data.features_of(column) if ">=" in line]
            for first in range(len(lines) - 2):
                block.apart.add(sum(m.selected[line] for line in lines[first : first + 3]) <= 1)

    binarizer = sp.Binarizer(15, strategy="quantile").fit(X)
    data = sp.Dataset(binarizer.transform(X), y == "bad", sources=binarizer.sources_)
    model = riskslim_mip(data, scale="free", ridge=5, points=(-10, 10), constraints=[c.MaxSources(5), wide_bins])
    first = []
    sp.solve(model, callback=lambda progress: progress.card and (first.append(progress.loss) or True))
    assert first[0] < score.result_.loss


def test_rules_that_want_more_are_met():
    blocks = [c.MinSources(7), c.Require("luck >= 0.5")]
    card = sp.RiskScoreClassifier(**RULES | {"max_columns": 7}, constraints=blocks).fit(X, y).scorecard_
    assert len(card.inputs) == 7
    assert "luck >= 0.5" in card.points
    assert_keeps_the_rules(card, X, bins=4, share=0.05)


def test_lines_are_limited_if_the_user_says_so():
    assert len(sp.RiskScoreClassifier(6, **RULES).fit(X, y).scorecard_.points) == 6


def test_one_shape_serves_all_ordered_columns():
    card = sp.RiskScoreClassifier(**RULES, shapes="monotone").fit(X, y).scorecard_
    assert_keeps_the_rules(card, X, **KEPT, shapes=dict.fromkeys(TRUE_SHAPES, "monotone"))


def test_a_shape_that_is_given_lifts_the_one_that_was_found():
    def shapes_with(**settings):
        return sp.RiskScoreClassifier(**RULES, **settings).build_model(X, y).monotone.rises

    assert "debt" in shapes_with()
    assert "debt" not in shapes_with(shapes={"debt": "any"})
    assert "debt" not in shapes_with(constraints=[c.Shape("debt", "valley")])


def test_weight_two_is_the_row_twice():
    weights, estimator = 1 + np.arange(900) % 2, sp.RiskScoreClassifier(**RULES | {"max_columns": 3})
    rows = np.repeat(np.arange(900), weights)
    first, second = estimator.build_model(X[:900], y[:900], weights), estimator.build_model(X.iloc[rows], y.iloc[rows])
    assert list(first.FEATURES) == list(second.FEATURES)


def test_a_tall_table_is_thinned_on_a_sample(monkeypatch, score):
    monkeypatch.setattr(thinning, "_MOST_CELLS", 120_000)
    monkeypatch.setattr(thinning, "_FEWEST_ROWS", 1000)
    sampled = sp.RiskScoreClassifier(**RULES, positive="bad").fit(X, y)
    assert_keeps_the_rules(sampled.scorecard_, X, **KEPT)
    assert score.result_.loss != sampled.result_.loss < 1.02 * score.result_.loss


def test_a_column_without_a_line_on_offer_is_named():
    noise = pd.DataFrame(np.random.default_rng(0).random((len(X), 60))).add_prefix("noise")
    score = sp.RiskScoreClassifier().fit(X.join(noise), y)
    left_out = [name for name in (*X, *noise) if name not in score.binarizer_.sources_.values()]
    assert any(f"leaves out {len(left_out)} columns" in note and left_out[0] in note for note in score.result_.notes)


@pytest.mark.parametrize("seed", range(4))
def test_no_learnt_lines_can_make_a_bin_of_a_few_rows(seed):
    few, labels = applicants(130, seed)
    lines = sp.RiskScoreClassifier(2).fit(few, labels).binarizer_
    met = lines.transform(few)
    for column in set(lines.sources_.values()):
        own = [line for line, source in lines.sources_.items() if source == column]
        assert met[own][few[column].notna()].value_counts().min() >= 10


def test_credit_points_are_integers_everywhere(lender, tmp_path):
    card = lender.scorecard_
    assert_keeps_the_rules(card, X, **KEPT)
    scores, risks = card.score(X), card.risk(card.total(X))
    assert (scores % 1 == 0).all()
    assert np.abs(scores - (600 + 20 * np.log2((1 - risks) / risks / 50))).max() <= 0.5
    assert f"Credit score = {scores[0] + card.total(X)[0]:.0f} - total" in str(lender.result_)
    with sqlite3.connect(":memory:") as database:
        X.astype({"grade": str}).to_sql("data", database)
        assert pd.read_sql(card.to_sql(), database)["card_score"].tolist() == scores.tolist()
    card.save(tmp_path / "card.json")
    for copy in (sp.load(tmp_path / "card.json"), pickle.loads(pickle.dumps(card))):
        assert copy == card
        assert str(copy) == str(card)


def test_a_credit_scale_costs_nothing_and_suits_a_small_card_too(lender, score):
    assert lender.result_.loss < 1.001 * score.result_.loss
    small, free = (sp.RiskScoreClassifier(3, positive="bad", credit=one).fit(X, y) for one in ((600, 50, 20), None))
    assert small.result_.status == "optimal"
    assert small.result_.objective < 1.0005 * free.result_.objective


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_bin_share": 0.6}, "more than half"),
        ({"max_bins": 1}, "max_bins"),
        ({"max_columns": 0}, "max_columns"),
        ({"shapes": {"job": "increasing"}}, "no order"),
        ({"shapes": {"job": "increasing"}, "max_columns": None}, "no order"),
        ({"shapes": {"tmp": "valley"}}, "Did you mean 'temp'"),
        ({"shapes": {"temp": "u"}}, "Choose from"),
        ({"shapes": ["temp"]}, "must map"),
        ({"constraints": [c.MinSources(8)]}, "only 7 give"),
        ({"missing": "mean"}, "missing must be"),
        ({"credit": (600, 50), "positive": "bad"}, "base, odds, pdo"),
        ({"credit": (600, 50, 20), "positive": "bad", "scale": 1}, "Leave scale out"),
        ({"credit": (600, 50, 20)}, "which label"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(sp.InputError, match=message):
        sp.RiskScoreClassifier(**RULES | settings).fit(X, y)


def test_conflicting_rules_are_named():
    with pytest.raises(sp.InfeasibleError) as error:
        sp.RiskScoreClassifier(**RULES, constraints=[c.MinSources(6)]).fit(X, y)
    assert set(error.value.blocks) == {"max_sources", "min_sources"}


def test_a_decision_total_is_on_the_printed_scale():
    card = sp.RiskScoreClassifier(**RULES, positive="bad", constraints=[c.MinTPR(0.9)]).fit(X, y).scorecard_
    assert np.array_equal(card.flag(X), card.total(X) >= card.decision_total)
    assert 0.9 <= card.flag(X)[y == "bad"].mean() < 0.97


def test_a_lazy_rule_sees_the_totals_that_the_card_will_print():
    def at_most_eight(block):
        block.rule = sp.LazyConstraint(lambda card: bool(card.total(X).max() <= 8), reads_risks=False)

    assert sp.RiskScoreClassifier(3, positive="bad").fit(X, y).scorecard_.total(X).max() > 8
    card = sp.RiskScoreClassifier(3, positive="bad", constraints=[at_most_eight]).fit(X, y).scorecard_
    assert card.total(X).max() <= 8
    assert card.offsets


def labels_of(card, column):
    return card.bins().query("column == @column and kind == 'value'")["bin"].tolist()


def test_a_refit_takes_all_the_thresholds_of_a_column(score):
    edited = sp.refit(score, X, y, cuts={"debt": [15, 30, 45], "grade": ["C"]}, time_limit=6)
    assert labels_of(edited.scorecard, "debt") == ["under 15", "15 to under 30", "30 to under 45", "45 or more"]
    assert labels_of(edited.scorecard, "grade") == ["E to D", "C to A"]
    assert_keeps_the_rules(edited.scorecard, X, **KEPT, shapes=TRUE_SHAPES)
    assert edited.edit_cost > 0
    assert (edited.scorecard.contributions(X).min() == 0).all()
    gap, middle = edited.scorecard.contributions(X.head(2).assign(debt=[np.nan, 30]))["debt"]
    assert abs(gap - middle) < edited.scorecard.contributions(X)["debt"].max() / 2


@pytest.mark.parametrize(("cuts", "block"), [([30, 31], "min_bin_share"), ([10, 20, 30, 40], "max_bins")])
def test_an_edit_cannot_break_a_rule_of_the_fit(score, cuts, block):
    with pytest.raises(sp.InfeasibleError) as error:
        sp.refit(score, X, y, cuts={"debt": cuts}, time_limit=6)
    assert block in error.value.blocks


@pytest.mark.parametrize(("fitted", "points"), [("score", 3), ("lender", 15)])
def test_a_refit_sets_the_points_of_one_bin(request, fitted, points):
    model = request.getfixturevalue(fitted)
    lowest = labels_of(model.scorecard_, "income")[0]
    card = sp.refit(model, X, y, points={"income": {lowest: points}, "debt": {"missing": 1}}, time_limit=4).scorecard
    assert card.contributions(X.head(1).assign(income=1, debt=np.nan))[["income", "debt"]].iloc[0].tolist() == [
        points,
        1,
    ]
    assert_keeps_the_rules(card, X, **KEPT, shapes=TRUE_SHAPES)
    assert card.credit == model.scorecard_.credit


def test_a_refit_merges_bins(score):
    before = labels_of(score.scorecard_, "income")
    merge = {"income": before[1:3], "debt": ["missing", labels_of(score.scorecard_, "debt")[-1]]}
    card = sp.refit(score, X, y, merge=merge, time_limit=4).scorecard
    assert len(labels_of(card, "income")) == len(before) - 1
    assert labels_of(card, "income")[0] == before[0]
    assert card.contributions(X.head(2).assign(debt=[np.nan, 99]))["debt"].nunique() == 1
    with pytest.raises(sp.InputError, match="not neighbours"):
        sp.refit(score, X, y, merge={"income": [before[0], before[2]]})
    with pytest.raises(sp.InputError, match="has no bin 'low'"):
        sp.refit(score, X, y, merge={"income": ["low", "high"]})


def test_the_plots_show_every_bin(score):
    bins, ax = score.scorecard_.bins(), ev.plot_card(score)
    ax.figure.canvas.draw()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert len(boxes) == len(bins)
    assert not any(a.overlaps(b) for a, b in pairwise(boxes))
    ax, own = ev.plot_bins(score, "debt"), bins[bins["column"] == "debt"]
    assert [bar.get_width() for bar in ax.patches] == own["rows"].tolist()
    assert np.concatenate([line.get_xdata() for line in ax.figure.axes[1].lines]).tolist() == own["rate"].tolist()
    assert ax.get_yticklabels()[-1].get_text() == f"missing (+{own['points'].iloc[-1]:.0f})"
    assert len(ev.plot_bins(score).figure.axes) == 2 * 5


def test_the_oracle_tells_bins_apart():
    values = pd.Series([1.0, 2, 3, 4, np.nan])
    assert [part.tolist() for part in bins_in(values, [1, 0, 0, 1, 5], np.ones(5))] == [[1, 0, 1], [1, 2, 1]]
    assert bins_in(values.astype(str).where(values.notna()), [1, 0, 0, 1, 5], np.ones(5))[1].tolist() == [2, 2]

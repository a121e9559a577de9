import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import slimpyomo as sp
from slimpyomo.cards.layout import percent_risk
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.constraints import AtMost
from slimpyomo.data.raw import RawColumn
from slimpyomo.evaluation import bootstrap_optimism, cross_validate, evaluate, write_report
from slimpyomo.models import riskslim_mip
from tests.cards.examples import AWKWARD_NAMES, EVERY_CUT, NEW_CUTS, card_of_kind, rows_for_every_cut, rows_for_new_cuts
from tests.data.cohorts import DECIDING, TRUE_GRADES, TRUE_SURVIVAL, cohort, graded
from tests.evaluation.examples import TRUE_CARD, clinic, small_estimator

X, y = clinic(300)

# Does to each labelled input what a person would, and reads the answer.
_FILL_IN = """cases => cases.map(values => {
  for (const label of document.querySelectorAll("#calculator label")) {
    const input = label.control;
    input.value = values[label.textContent][input.tagName === "INPUT" ? "typed" : "bin"];
    input.dispatchEvent(new Event("input", {bubbles: true}));
  }
  return ["#total", "#risk", "#prediction, #decision"].map(ids => document.querySelector(ids)?.textContent);
})"""


def table_in(page, selector):
    lines = page.locator(f"{selector} tbody tr").evaluate_all(
        "rows => rows.map(r => [...r.cells].map(c => c.innerText))"
    )
    return {first: rest for first, *rest in lines}


def answers_of(card, rows):
    """For each row and column: the place of its bin in the calculator's list, and its value or that bin's label."""
    columns = {}
    for name, column in card._columns.items():
        values = RawColumn(name, rows[name])
        places = [column.bins.index(column.all_bins[k]) for k in column.place(values)]
        numbers = np.where(np.arange(len(rows)) % 4 < 3 + column.is_number, values.readable_numbers, np.nan).tolist()
        typed = [column.bins[k].label if np.isnan(x) else repr(x) for k, x in zip(places, numbers, strict=True)]
        columns[name] = [{"bin": k, "typed": text} for k, text in zip(places, typed, strict=True)]
    return pd.DataFrame(columns).to_dict("records")


def assert_calculator_agrees(page, card, rows):
    totals, risks, predictions = zip(*page.evaluate(_FILL_IN, answers_of(card, rows)), strict=True)
    assert list(map(float, totals)) == card.total(rows).tolist()
    if card.kind != "risk":
        assert (list(predictions), set(risks)) == (list(map(str, card.predict(rows))), {None})
        return
    assert list(risks) == list(map(percent_risk, card.predict_proba(rows)[:, 1]))
    if stated := re.search(r"This report flags a total of (\S+) or more", page.inner_text("body")):
        assert list(predictions) == ["Flag" if total >= float(stated[1]) else "No flag" for total in card.total(rows)]
    else:
        assert list(predictions) == list(map(str, card.predict(rows)))


def test_the_calculator_agrees_with_predict_on_every_row(open_report):
    assert_calculator_agrees(open_report(EVERY_CUT), EVERY_CUT, rows_for_every_cut(500))


@pytest.mark.parametrize("kind", Scorecard.KINDS)
def test_every_kind_of_card_has_a_report_in_which_names_stay_text(open_report, kind):
    card, random = replace(card_of_kind(kind, AWKWARD_NAMES), classes=AWKWARD_NAMES[:2]), np.random.default_rng(0)
    rows = pd.DataFrame(random.integers(2, size=(90, len(AWKWARD_NAMES))), columns=AWKWARD_NAMES)
    rows["text"], labels = random.choice(AWKWARD_NAMES[:3], 90), random.choice(card.classes, 90)
    held_out = evaluate(card, rows[60:], labels[60:], groups="text")
    page = open_report(card, rows[:60], labels[:60], held_out=held_out, title="</title><script>alert(1)</script>")
    assert_calculator_agrees(page, card, rows)
    assert page.title() == page.inner_text("h1") == "</title><script>alert(1)</script>"
    for section in ("#card", "#calculator", "#data"):
        assert all(name in page.inner_text(section) for name in AWKWARD_NAMES)
    assert page.locator("script").count() == 2
    assert page.locator("img").count() == (3 if kind == "risk" else 2)


@pytest.mark.parametrize("kind", sp.RuleSet.KINDS)
def test_a_rule_set_has_a_calculator_that_names_the_deciding_rules(open_report, kind):
    rules = [["age >= 40", ("age > 62.5", False)], ["dose < 0.3", "ward = 3"], ["=1+1", ("<script> = 7", False)]]
    card, rows = sp.RuleSet(rules, kind=kind, cuts=EVERY_CUT.cuts, classes=EVERY_CUT.classes), rows_for_every_cut(100)
    page = open_report(card)
    cases = answers_of(card, rows)
    assert [answer[2] for answer in page.evaluate(_FILL_IN, cases)] == list(map(str, card.predict(rows)))
    covered = card.covers(rows)
    last = np.flatnonzero(covered.iloc[:, -1])[-1]
    page.evaluate(_FILL_IN, [cases[last]])
    assert [rule in page.inner_text("#remark") for rule in covered] == covered.iloc[last].tolist()


def test_the_calculator_agrees_on_orders_codes_and_groups(open_report):
    assert_calculator_agrees(open_report(NEW_CUTS), NEW_CUTS, rows_for_new_cuts(300)[0])


def test_a_column_is_one_question_and_none_is_answered_beforehand(open_report):
    cuts = {str(cut): cut for cut in (sp.Cut("age", ">=", 40), sp.Cut("age", "<", 60))}
    page = open_report(sp.RuleSet([list(cuts)], cuts=cuts))
    assert page.locator("option").all_text_contents() == ["under 40", "40 to under 60", "60 or more"]
    assert page.inner_text("#prediction") == ""
    for typed, shown in (("40 to under 60", "1"), ("60", "0"), ("59.9", "1"), ("59,9", ""), ("missing", "")):
        page.get_by_label("age").fill(typed)
        assert page.inner_text("#prediction") == shown


def test_an_empty_number_gives_no_answer(open_report):
    page = open_report(sp.Scorecard({"visits": 2}, -1, numeric=("visits",)))
    assert page.inner_text("#risk") == page.inner_text("#prediction") == ""
    page.get_by_label("visits").fill("0.5")
    assert (page.inner_text("#total"), page.inner_text("#risk")) == ("1", "50.0%")
    page.get_by_role("button", name="Clear").click()
    page.wait_for_selector("#risk:empty", state="attached")
    assert "Answer every item" in page.inner_text("#remark")


def test_a_fitted_estimator_is_reported_in_full(open_report, tmp_path):
    rows = X.assign(age=X["age"].mask(X["dose"] == 9), name=[f"person {k}" for k in range(300)])
    estimator = small_estimator(constraints=[AtMost(1, ["age", "site"])], binarizer=sp.Binarizer(exclude=["name"]))
    held_out = cross_validate(estimator, rows, y, cv=3, subgroups="site")
    page = open_report(estimator.fit(rows, y), rows, y, held_out=held_out)
    assert_calculator_agrees(page, estimator.scorecard_, rows)
    assert table_in(page, "#certificate")["Lower bound"] == [f"{estimator.result_.lower_bound:.6f}"]
    assert "At most 1 of these features are on the card. The features: age, site." in page.inner_text("#certificate")
    assert table_in(page, "#held-out")["AUC"][0] == f"{held_out.metrics().loc['auc', 'estimate']:.3f}"
    data, gaps = table_in(page, "#data"), rows["age"].isna()
    assert data["age"][3].startswith(f"{rows['age'][y == 'yes'].median():g} (")
    assert data["age"][4] == f"{gaps.sum()} ({gaps.mean():.1%})"
    assert data["site"][2] == f"{(rows['site'][y == 'no'] == data['site'][1]).mean():.1%}"
    assert data["name"] == ["", "(300 values)", "100.0%", "100.0%", "0"]
    lowest = held_out.predictions["risk"].min()
    assert table_in(page, "#held-out")[f"{lowest:.1%}"][:3] == ["100.0%", "100.0%", "0.0%"]
    assert "person " not in page.content()
    assert page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth > 0)") == [True] * 4

    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    if shutil.which("pdftotext"):
        printed = subprocess.run(["pdftotext", "-", "-"], input=page.pdf(), capture_output=True, check=True).stdout
        assert all(text.encode() in printed for text in [*estimator.scorecard_.inputs, "or more", "optimal", "Missing"])


def test_a_result_on_numbers_gets_fields_for_them(open_report):
    rows = pd.DataFrame({"decades": X["age"] // 10, "smokes": X["smoking"] == "current"})
    result = sp.solve(riskslim_mip(sp.Dataset(rows, y), scale=0.5), n_jobs=1, verbose=False)
    page = open_report(result)
    assert [page.get_by_label(name).evaluate("input => input.type") for name in rows] == ["text", "select-one"]
    assert_calculator_agrees(page, result.scorecard, rows)


def test_a_report_says_what_it_lacks(open_report):
    page = open_report(sp.Scorecard({}, 1))
    assert "holds no certificate" in page.inner_text("#certificate")
    assert "None was measured" in page.inner_text("#held-out")
    assert "was not given" in page.inner_text("#data")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": X}, "both X and y"),
        ({"held_out": X}, "cannot be a DataFrame"),
        ({"held_out": evaluate(replace(TRUE_CARD, intercept=3), X, y)}, "another card"),
        ({"X": X, "y": y, "held_out": evaluate(TRUE_CARD, X, y)}, "scores the training rows"),
    ],
)
def test_misleading_input_is_refused(tmp_path, options, message):
    with pytest.raises(sp.InputError, match=message):
        write_report(tmp_path / "report.html", TRUE_CARD, **options)
    assert not list(tmp_path.iterdir())


def test_a_fitted_scale_and_intercept_reach_the_calculator(open_report):
    estimator = small_estimator(scale="free").fit(X, y)
    assert estimator.scorecard_.intercept % 1
    assert_calculator_agrees(open_report(estimator, X, y), estimator.scorecard_, X)
    assert ((estimator.decision_function(X) > 0) == (estimator.predict(X) == "yes")).all()


def test_a_questionnaire_keeps_its_questions_in_order(open_report):
    cuts = {f"{q}>={k}": sp.Cut(q, ">=", k, scale=(0, 1, 2)) for q in ("sleep", "mood") for k in (1, 2)}
    card = Scorecard(dict(zip(cuts, [1, 4, 2, 3], strict=True)), -5, cuts=cuts)
    assert open_report(card).locator("#calculator .name").all_text_contents() == ["sleep", "mood"]


def test_codes_are_counted_and_not_averaged(open_report):
    card = Scorecard({"ward = 7": 1}, 0, cuts={"ward = 7": sp.Cut("ward", "=", 7, known=(3, 6, 7))})
    summary = open_report(card, pd.DataFrame({"ward": [3, 6, 7, 7] * 10}), [0, 0, 1, 1] * 10).inner_text("#data")
    assert "median" not in summary
    assert "50.0%" in summary


def test_the_calculator_gives_each_stage_and_the_decision(open_report):
    fill_in = _FILL_IN.replace('"#total", "#risk"', '"#stage-0", "#stage-1", "#stage-2"')
    rows = X[:20]
    cases = answers_of(TRUE_CARD, rows)
    risks = np.column_stack([TRUE_SURVIVAL.risk_by(rows, horizon) for horizon in TRUE_SURVIVAL.horizons])
    for card, make, shares in [(TRUE_SURVIVAL, cohort, risks), (TRUE_GRADES, graded, TRUE_GRADES.predict_proba(rows))]:
        held_out = evaluate(card, *make(200, 1))
        page = open_report(card, *make(200), held_out=held_out)
        assert [shown[:3] for shown in page.evaluate(fill_in, cases)] == [list(map(percent_risk, s)) for s in shares]
        assert table_in(page, "#held-out")["Concordance"][0] == f"{held_out.metrics()['estimate']['concordance']:.3f}"
    page = open_report(DECIDING, X, y)
    assert [shown[3] == "Flag" for shown in page.evaluate(fill_in, cases)] == DECIDING.flag(rows).tolist()
    assert table_in(page, "#training")["Sensitivity"][0] == f"{DECIDING.flag(X)[y == 'yes'].mean():.3f}"


def test_one_report_holds_folds_the_bootstrap_and_named_cohorts(open_report):
    estimator, (new, labels) = small_estimator().fit(X, y), clinic(250, 1)
    new["age"] -= 10
    recalibrated = sp.recalibrate(estimator, new, labels)
    held_out = {
        "Internal": cross_validate(estimator, X, y, cv=2),
        "Bootstrap": bootstrap_optimism(estimator, X, y, resamples=3),
        "<b>Leiden</b>": evaluate(estimator, new, labels),
        "Recalibrated": evaluate(recalibrated, new, labels),
    }
    page = open_report(estimator, X, y, held_out=held_out, runners_up=2)
    assert page.locator("#held-out h3").all_text_contents() == list(held_out)
    overview = table_in(page, "#held-out .grid >> nth=0 >>")["Observed / expected"]
    assert [cell[:5] for cell in overview[1:]] == [
        f"{(labels == 'yes').sum() / estimator.predict_proba(new)[:, 1].sum():.3f}",
        "1.000",
    ]
    text = page.inner_text("#held-out")
    assert (text.count("Characteristics"), text.count("fitted to these same rows"), text.count("Stability")) == (
        1,
        1,
        1,
    )
    assert f"{new['age'][labels == 'yes'].median():g} (" in text
    assert f"{held_out['Bootstrap']['corrected']['auc']:.3f}" in text
    second = sp.alternatives(estimator.build_model(X, y), 2, by="sources")[1]
    assert table_in(page, "#near-equal")["Cost"][1] == f"{second.objective / estimator.result_.objective - 1:+.2%}"


def test_a_rare_outcome_is_flagged_from_its_mean_risk(open_report):
    rows = clinic(3000)[0]
    labels = np.where(np.random.default_rng(1).random(3000) < 0.12 * TRUE_CARD.predict_proba(rows)[:, 1], "yes", "no")
    card = sp.recalibrate(TRUE_CARD, rows, labels).credit_scale()
    page, total = open_report(card, rows, labels), card.total(rows)
    least = total[card.risk(total) >= (labels == "yes").mean()].min()
    assert f"a total of {least:g} or more" in page.inner_text("#training")
    assert table_in(page, "#training")["Sensitivity"][0] == f"{(total >= least)[labels == 'yes'].mean():.3f}" > "0.5"
    page.evaluate(_FILL_IN, answers_of(card, rows[:1]))
    assert page.inner_text("#score") == f"{card.score(rows)[0]:.1f}"


def test_a_pipeline_is_named_and_its_gaps_are_counted_raw(open_report):
    rows = X[["dose", "age"]].assign(age=X["age"].mask(X["site"] == "north"))
    page = open_report(make_pipeline(SimpleImputer(strategy="median"), small_estimator()).fit(rows, y), rows, y)
    age = table_in(page, "#data")["age"]
    assert (age[0], age[-1].split()[0]) == ("yes", str(rows["age"].isna().sum()))
    assert all(text in page.inner_text("#card") for text in ("SimpleImputer(strategy='median')", "x1 is age"))

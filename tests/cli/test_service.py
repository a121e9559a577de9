"""A card in service, by the command."""

import io
from pathlib import Path

import pandas as pd
import pytest

import slimpyomo as sp
from slimpyomo import evaluation as ev
from slimpyomo.evaluation.headline import with_headline
from tests.data.cohorts import TRUE_CARD, TRUE_SURVIVAL, clinic, cohort

X, y = clinic(400)
NEW, LABELS = clinic(300, 1)
FIT = ["fit", "old.csv", "--target", "ill", "--max-size", "2", "--jobs", "1", "--out", "card.json"]


@pytest.fixture(autouse=True)
def files(run):
    X.assign(ill=y).to_csv("old.csv", index=False)
    NEW.assign(Ill=LABELS.str.upper()).to_csv("new.csv", index=False, sep=";")
    TRUE_CARD.save("true.json")


def test_fit_tests_recalibrates_and_reports(run):
    options = ["--test", "new.csv", "--recalibrate", "new.json", "--report", "r.html", "--folds", "2"]
    printed = run(*FIT, *options, "--bootstrap", "2", "--credit", "600", "50", "20").out
    card, report = sp.load("card.json"), Path("r.html").read_text()
    assert str(with_headline(ev.evaluate(card, NEW, LABELS))) in printed
    assert sp.load("new.json") == sp.recalibrate(card, NEW, LABELS)
    for text in (
        "Cross-validation",
        "Bootstrap",
        "new.csv, recalibrated",
        "Near-equal cards",
        "optimal",
        "Credit score",
    ):
        assert text in report
    scored = pd.read_csv(io.StringIO(run("predict", "card.json", "new.csv", "--reasons", "1", "--by", "column").out))
    assert scored["card_score"].to_numpy() == pytest.approx(card.score(NEW))
    assert scored["card_reason_1"].dropna().tolist() == card.reasons(NEW, by="column")["reason_1"].dropna().tolist()
    run("export", "card.json", "--out", "card.pmml")
    assert Path("card.pmml").read_text() == card.to_pmml()


def test_evaluate_compares_and_recalibrate_saves(run):
    run(
        "recalibrate",
        "true.json",
        "new.csv",
        "--target",
        "ill",
        "--intercept-only",
        "--out",
        "new.json",
        "--report",
        "r.html",
    )
    assert sp.load("new.json").intercept == sp.recalibrate(TRUE_CARD, NEW, LABELS, intercept_only=True).intercept
    printed = run(
        "evaluate", "new.json", "old.csv", "--groups", "site", "--against", "true.json", "--report", "e.html"
    ).out
    assert str(with_headline(ev.evaluate(sp.load("new.json"), X, y, groups="site"))) in printed
    assert f"{ev.compare(sp.load('new.json'), TRUE_CARD, X, y)['estimate']['calibration_intercept']:.3f} (" in printed
    rows, outcome = cohort(200)
    rows.join(outcome).to_csv("times.csv", index=False)
    TRUE_SURVIVAL.save("survival.json")
    assert (
        run("evaluate", "survival.json", "times.csv", "--target", "died").out
        == f"{ev.evaluate(TRUE_SURVIVAL, rows, outcome)}\n"
    )


def test_drift_raises_an_alarm(run):
    sp.recalibrate(TRUE_CARD, X, y).save("card.json")
    assert "ALARM" not in run("drift", "card.json", "new.csv", "--strict").out
    NEW.assign(age=NEW.age * 12).to_csv("months.csv", index=False)
    assert "ALARM" in run("drift", "card.json", "months.csv", "--plot", "drift.svg").out
    assert "<svg" in Path("drift.svg").read_text()
    run("drift", "card.json", "months.csv", "--strict", code=6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate", "true.json", "new.csv"], "--target"),
        (["evaluate", "true.json", "new.csv", "--target", "site"], "but the card knows 'no', 'yes'"),
        (["evaluate", "true.json", "new.csv", "--target", "ill", "--time", "age"], "for a survival card"),
        (["recalibrate", "true.json", "new.csv", "--out", "true.json"], "would replace"),
        (["drift", "true.json", "new.csv"], "no counts"),
        ([*FIT, "--test", "absent.csv"], "not a file"),
        ([*FIT, "--recalibrate", "new.json"], "one file in --test"),
        ([*FIT, "--model", "slim", "--credit", "600", "50", "20"], "risk score"),
    ],
)
def test_a_mistake_is_named(run, arguments, message):
    assert message in run(*arguments, code=2).err
    assert not Path("card.json").exists()

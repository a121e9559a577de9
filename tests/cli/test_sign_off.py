"""A lender's job and a clinician's, each from a file in one command."""

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from tests.data.applicants import applicants
from tests.estimators.test_competing_events import patients


@pytest.fixture
def loans(tmp_path):
    X, y = applicants(900)
    table = X.assign(status=y, bureau=600 + X["income"].fillna(50), sex=np.resize(["f", "m"], 900))
    table = table.assign(customer=np.arange(900) // 3, year=np.resize([2024, 2024, 2025], 900))
    table.to_csv(tmp_path / "loans.csv", index=False)
    words = [f'[{name}]\nlabel = "The {name}"\ncode = "R{k}"\nreason = "Bad {name}"\n' for k, name in enumerate(X)]
    (tmp_path / "words.toml").write_text("".join(words))
    return table


def test_a_lenders_job(run, loans, tmp_path):
    options = "--target status --positive bad --max-size 3 --credit 600 50 20 --cutoff 520 --wording words.toml"
    checks = "--against bureau --subgroups sex --groups customer --hold-out year 2025 --folds 2 --time-limit 12"
    out = run(*f"fit loans.csv {options} {checks} --out card.json --report report.html".split()).out
    card, report = sp.load("card.json"), (tmp_path / "report.html").read_text()
    assert (card.cutoff, sum(band.rows for band in card.bands)) == (520, 600)
    assert not {"bureau", "sex", "customer", "year"} & set(card.columns)
    assert all(part in out for part in ("year = 2025", "Adverse impact ratio", "bureau", "in 300 groups"))
    assert all(part in report for part in ("The income", "Bad income", "Near-equal cards", "optimal", "in 300 groups"))

    run("predict", "card.json", "loans.csv", "--reasons", "1", "--cutoff", "530", "--out", "scored.csv")
    scored = pd.read_csv("scored.csv")
    assert scored["card_flag"].tolist() == (scored["card_score"] < 530).tolist()
    assert scored["card_code_1"].dropna().tolist() == card.reasons(loans)["code_1"].dropna().tolist()
    assert "card_code_2" in run("export", "card.json", "--format", "sql", "--reasons", "2").out
    assert "bureau" in run("evaluate", "card.json", "loans.csv", "--against", "bureau", "--together", "customer").out
    out = run("drift", "card.json", "loans.csv", "--by", "year", "--plot", "drift.svg").out
    assert (out.count("stable"), "2025" in out) == (2, True)


def test_a_cutoff_that_cannot_be_met_loses_no_card(run, loans):
    options = ["--target", "status", "--positive", "bad", "--max-size", "1", "--credit", "600", "50", "20"]
    assert "approve every row" in run("fit", "loans.csv", *options, "--cutoff", "9", "--out", "c.json", code=2).err
    assert sp.load("c.json").cutoff is None


def test_a_third_status_competes(run, tmp_path):
    pd.concat(patients(600)[:2], axis=1).to_csv("cohort.csv", index=False)
    command = ["fit", "cohort.csv", "--target", "status", "--time", "years", "--positive", "relapse", "--max-size", "1"]
    assert "--censored" in run(*command, code=2).err
    run(*command, "--censored", "ALIVE", "--out", "card.json", "--report", "report.html", "--folds", "2")
    assert "with a competing one" in run("evaluate", "card.json", "cohort.csv").out
    assert "Aalen-Johansen curves" in (tmp_path / "report.html").read_text()

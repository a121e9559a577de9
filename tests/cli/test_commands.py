import csv
import io
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from tests.data.applicants import applicants
from tests.data.cohorts import GRADES, cohort, graded
from tests.data.patients import patients
from tests.data.public import public_file
from tests.oracles.bins import assert_keeps_the_rules

FIT = ["fit", "t.csv", "--target", "sick", "--max-size", "3", "--jobs", "1", "--out", "card.json"]
X, y = patients()


def test_fit_prints_and_saves_the_card_that_the_estimator_finds(run):
    output = run(*FIT)
    expected = sp.RiskScoreClassifier(3, n_jobs=1).fit(X, y).result_
    assert sp.load("card.json") == expected.scorecard
    assert output.out == f"{expected}\n"
    assert "Searched" in output.err


def test_the_risk_model_is_riskslim(run):
    assert run(*FIT, "--model", "risk").out == f"{sp.RiskSLIMClassifier(3, n_jobs=1).fit(X, y).result_}\n"


@pytest.mark.parametrize("model", ["auto", "risk", "slim"])
def test_orders_codes_and_groups_from_fit_to_predict(run, model):
    stage = pd.cut(X.age, [0, 40, 60, 99], labels=["early", "mid", "late"]).astype(str)
    table = X.drop(columns=["age", "smoking"]).assign(stage=stage, income=X.income.mask(X.smoking == "current", 999))
    table.join(y).to_csv("t.csv", index=False)
    run(
        *FIT,
        "--model",
        model,
        "--ordered",
        "Stage",
        "early",
        "mid",
        "late",
        "--special",
        "income",
        "999",
        "--group-categories",
    )
    card = sp.load("card.json")
    assert {"stage >= late", "income = 999"} <= set(card.points)
    assert (
        pd.read_csv(io.StringIO(run("predict", "card.json", "t.csv").out))["card_total"].tolist()
        == card.total(table).tolist()
    )


def test_column_options(run):
    table = X.assign(w=np.arange(len(X)) % 3, sick=np.where(y == "yes", 1, 2), stage=(X.age >= 60) * 2 + X.age % 2)
    table.to_csv("t.csv", index=False)
    options = ["--positive", "1", "--weight", "W", "--ignore", "age", "--categorical", "stage", "--missing", "zero"]
    run(*FIT, "--model", "risk", *options)
    binarizer = sp.Binarizer(categorical=["stage"], missing="zero")
    expected = sp.RiskSLIMClassifier(3, positive=1, binarizer=binarizer, n_jobs=1)
    expected.fit(table.drop(columns=["w", "sick", "age"]), table.sick, table.w)
    assert sp.load("card.json") == expected.scorecard_


def test_predict_keeps_the_rows_their_order_and_their_text(run):
    run(*FIT)
    new = patients(40, seed=1)[0].assign(code=[f"{k:03}" for k in range(40, 0, -1)], card_total="mine").iloc[:, ::-1]
    new.rename(columns={"age": "AGE "}).to_csv("new.csv", index=False)
    table = pd.read_csv(
        io.StringIO(run("predict", "card.json", "new.csv", "--reasons", "1", "--by", "line").out), dtype={"code": str}
    )
    card = sp.load("card.json")
    assert table.code.tolist() == new.code.tolist()
    assert set(table.card_total) == {"mine"}
    assert table.card_card_risk.tolist() == pytest.approx(card.predict_proba(new)[:, 1])
    assert table.card_card_prediction.tolist() == card.predict(new).tolist()
    assert set(table.card_card_reason_1.dropna()) <= set(card.points)


def test_formulas_stay_text_in_the_output(run):
    cells = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", "x\r=1", "-2.5", 'a"; --', "<script>"]
    sp.Scorecard({"=1+1": 1}, 0, classes=("no", "=yes")).save("card.json")
    pd.DataFrame({"=1+1": 1, "note": cells}).to_parquet("new.parquet")
    run("predict", "card.json", "new.parquet", "--out", "out.csv")
    with open("out.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[0] == "'=1+1"
    assert [row[1] for row in rows] == [*(f"'{cell}" for cell in cells[:5]), "x\n=1", *cells[6:]]
    assert {row[-1] for row in rows} == {"'=yes"}


def test_a_failed_run_names_the_row_and_leaves_the_old_output(run):
    run(*FIT)
    Path("out.csv").write_text("old")
    X.assign(age=X.age.mask(X.index == 5)).to_csv("new.csv", index=False)
    error = run("predict", "card.json", "new.csv", "--out", "out.csv", code=2).err
    assert "'age' has a missing value (NaN) in row 7" in error
    assert Path("out.csv").read_text() == "old"


def test_blocks_and_cuts_from_toml(run):
    Path("rules.toml").write_text(
        '[Binarizer]\ncuts = {age = [50]}\n[[Require]]\nfeatures = ["income"]\n[[Require]]\nfeatures = "age"\n'
    )
    assert "require, require_2" in run(*FIT, "--constraints", "rules.toml").out
    card = sp.load("card.json")
    assert "age >= 50" in card.points
    assert "income" in card.inputs


@pytest.mark.parametrize(("model", "kind"), [("slim", "score"), ("checklist", "checklist")])
def test_other_models_under_rate_and_fairness_limits(run, model, kind):
    Path("rules.toml").write_text('[MaxFPR]\nrate = 0.05\n[EqualOpportunity]\ngroups = "sex"\ntolerance = 0.5\n')
    run(*FIT, "--model", model, "--max-size", "2", "--positive-weight", "balanced", "--constraints", "rules.toml")
    table = pd.read_csv(io.StringIO(run("predict", "card.json", "t.csv").out))
    assert (table.card_prediction[y == "no"] == "yes").mean() <= 0.05 < (table.card_prediction == "yes").mean()
    assert "card_risk" not in table
    assert sp.load("card.json").kind == kind
    assert "sex" not in sp.load("card.json").inputs


def test_a_third_party_block_is_found_by_its_entry_point(run, tmp_path, monkeypatch):
    (tmp_path / "clinic_rules.py").write_text(
        "import pyomo.environ as pyo\n"
        "def never_ask(block, column):\n"
        "    block.row = pyo.Constraint(expr=block.model().asked[column] == 0)\n"
    )
    (info := tmp_path / "clinic_rules-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: clinic-rules\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[slimpyomo.blocks]\nNeverAsk = clinic_rules:never_ask\n")
    monkeypatch.syspath_prepend(tmp_path)
    Path("rules.toml").write_text('[NeverAsk]\ncolumn = "age"\n')
    assert "never_ask" in run(*FIT, "--constraints", "rules.toml").out
    assert "age" not in sp.load("card.json").inputs


@pytest.mark.parametrize(
    ("arguments", "toml", "code", "message"),
    [
        (["--target", "sikc"], "", 2, "Did you mean 'sick'"),
        (["--target", "smoking"], "", 2, "must hold two labels"),
        (["--target", "bmi"], "", 2, "is missing in"),
        (["--positive", "maybe"], "", 2, "Choose from"),
        (["--weight", "sex"], "", 2, "should hold numbers"),
        (["--positive-weight", "1"], "", 2, "--model slim"),
        (["--time-limit", "-1"], "", 2, "--time-limit"),
        (["--out", "t.csv"], "", 2, "would replace"),
        (["--out", "nowhere/card.json"], "", 2, "folder"),
        (["--solver", "nonesuch"], "", 5, "scip"),
        ([], "[MaxSise]\nk = 1", 2, "Did you mean 'MaxSize'"),
        ([], "[MaxSize]\nsize = 1", 2, "It takes k"),
        ([], "MaxSize = 1", 2, "table of arguments"),
        ([], "[MaxSize", 2, "not valid TOML"),
        ([], "[MinSize]\nk = 4", 3, "min_size"),
    ],
)
def test_a_mistake_gets_a_message_and_its_exit_code(run, arguments, toml, code, message):
    Path("rules.toml").write_text(toml)
    output = run(*FIT, "--constraints", "rules.toml", *arguments, code=code)
    assert message in output.err
    assert not output.out
    assert not Path("card.json").exists()


def test_exported_sql_agrees_with_predict(run):
    run(*FIT)
    database = sqlite3.connect(":memory:")
    X.to_sql("visits", database)
    totals = pd.read_sql(run("export", "card.json", "--format", "sql", "--table", "visits").out, database).card_total
    database.close()
    assert totals.tolist() == pd.read_csv(io.StringIO(run("predict", "card.json", "t.csv").out)).card_total.tolist()
    run("export", "card.json", "--out", "card.tex")
    assert Path("card.tex").read_text().strip() == sp.load("card.json").to_latex().strip()


def test_the_report_has_held_out_figures(run):
    run(*FIT, "--report", "r.html", "--folds", "2")
    page = Path("r.html").read_text(encoding="utf-8")
    assert "smoking = current" in page
    assert "2-fold" in page


@pytest.mark.parametrize(("limit", "folds", "for_the_card"), [("60", "2", 45), ("6", "5", 3), ("60", "0", 60)])
def test_the_folds_come_out_of_the_time_limit(run, monkeypatch, limit, folds, for_the_card):
    def stop(estimator, *_, **__):
        limits.append(estimator.time_limit)
        raise sp.NoSolutionError("stopped")

    limits = []
    monkeypatch.setattr(sp.RiskScoreClassifier, "fit", stop)
    run(*FIT, "--report", "r.html", "--folds", folds, "--time-limit", limit, code=4)
    assert limits == [for_the_card]


def test_a_closed_pipe_is_no_error_message(run):
    sp.Scorecard({"age": 1}, 0).save("card.json")
    patients(20_000)[0].to_csv("big.csv")
    command = [
        sys.executable,
        "-m",
        "slimpyomo",
        "predict",
        str(Path("card.json").resolve()),
        str(Path("big.csv").resolve()),
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=Path(__file__).parents[2]
    ) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize(
    ("name", "target"), [("compas", "two_year_recid"), ("pima", "diabetes"), ("heart_cleveland", "disease")]
)
def test_five_items_are_proved_on_real_tables(run, name, target):
    assert "optimal:" in run("fit", str(public_file(f"raw/{name}.csv")), "--target", target, "--jobs", "1").out


def test_a_rule_set_is_fitted_saved_applied_and_exported(run):
    Path("blocks.toml").write_text('[Binarizer]\nexclude = ["sex"]')
    options = ["--model", "rules", "--max-complexity", "3", "--form", "cnf", "--constraints", "blocks.toml"]
    printed = run("fit", "t.csv", "--target", "sick", "--jobs", "1", "--out", "card.json", *options).out
    binarizer = sp.Binarizer(9, strategy="quantile", exclude=["sex"])
    card = sp.RuleSetClassifier(3, form="cnf", binarizer=binarizer, n_jobs=1).fit(X, y).rule_set_
    assert sp.load("card.json") == card
    assert printed.startswith(run("export", "card.json").out)
    assert run("export", "card.json", "--format", "sql").out == card.to_sql()
    table = pd.read_csv(io.StringIO(run("predict", "card.json", "t.csv", "--reasons", "1").out))
    assert table.card_prediction.tolist() == card.predict(X).tolist()
    assert table.card_reason_1.notna().tolist() == (table.card_prediction == "no").tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "rules"], "use --max-complexity"),
        (["--form", "cnf"], "--form is for --model rules"),
        (["--model", "slim", "--scale", "2"], "--scale is for --model auto, risk or likert"),
        (["--model", "checklist", "--points", "0", "2"], "--points is for --model auto"),
        (["--model", "risk", "--scale", "big"], "scale must be"),
    ],
)
def test_an_option_of_another_model_is_refused(run, options, message):
    assert message in " ".join(run(*FIT, *options, code=2).err.split())


def test_points_keep_to_their_range(run):
    run(*FIT, "--points", "-1", "1")
    assert sp.load("card.json").points == sp.RiskScoreClassifier(3, points=(-1, 1)).fit(X, y).scorecard_.points


@pytest.mark.parametrize("scale", [0.5, "free"])
def test_the_scale_reaches_the_card(run, scale):
    run(*FIT, "--model", "risk", "--scale", str(scale))
    assert sp.load("card.json") == sp.RiskSLIMClassifier(3, scale=scale, n_jobs=1).fit(X, y).scorecard_


def test_times_from_fit_to_predict(run):
    table, outcome = cohort(400)
    table.join(outcome.replace({"died": {1: "Died", 0: "alive"}})).to_csv("t.csv", index=False, sep=";", decimal=",")
    fit = ["fit", "t.csv", "--target", "died", "--positive", "died", "--max-size", "2", "--time", "Years", "--horizons"]
    assert "Risk by 2.5" in run(*fit, "1", "2.5", "--out", "card.json", "--report", "r.html", "--folds", "2").out
    scored = pd.read_csv(io.StringIO(run("predict", "card.json", "t.csv").out))
    expected = sp.SurvivalScore(2, horizons=[1, 2.5]).fit(table, outcome).risk_by(table)
    assert scored["card_risk_by_2.5"].to_numpy() == pytest.approx(expected)
    assert "Concordance" in Path("r.html").read_text()
    assert "past the last follow-up" in run(*fit, "365", code=2).err


def test_grades_from_fit_to_predict(run):
    table, stage = graded(400)
    table.join(stage).to_csv("t.csv", index=False)
    fit = ["fit", "t.csv", "--target", "stage", "--max-size", "2", "--out", "card.json"]
    assert "--model ordinal" in run(*fit, code=2).err
    assert "--grades" in run(*fit, "--model", "ordinal", code=2).err
    run(*fit, "--grades", *GRADES)
    scored = pd.read_csv(io.StringIO(run("predict", "card.json", "t.csv").out))
    expected = sp.OrdinalScoreClassifier(2, grades=GRADES).fit(table, stage)
    assert scored.filter(like="card_probability").to_numpy() == pytest.approx(expected.predict_proba(table))


def test_a_decision_point_from_fit_to_predict(run):
    Path("c.toml").write_text("[DecisionPoint]\nmin_sensitivity = 0.9\nmin_specificity = 0.2")
    assert "Decision: flag a row" in run(*FIT, "--model", "auto", "--constraints", "c.toml").out
    flagged = pd.read_csv(io.StringIO(run("predict", "card.json", "t.csv").out))["card_flag"]
    assert 0.9 <= flagged[(y == sp.load("card.json").classes[1]).to_numpy()].mean() > flagged.mean()


def test_a_lenders_card_takes_one_command(run):
    loans, status = applicants(1500)
    loans.assign(income=loans["income"].mask(loans.index < 90, -9)).join(status).to_csv("loans.csv", index=False)
    rules = [
        "--max-columns",
        "4",
        "--max-bins",
        "3",
        "--min-bin-share",
        "0.1",
        "--shapes",
        "Temp",
        "debt",
        "increasing",
    ]
    gaps = ["--special-codes", "-9", "-8", "--missing", "neutral"]
    target = ["--target", "status", "--positive", "bad", "--credit", "600", "50", "20"]
    printed = run("fit", "loans.csv", *target, *rules, *gaps, "--time-limit", "8", "--out", "card.json").out
    card, shapes = sp.load("card.json"), {"temp": "increasing", "debt": "increasing"}
    assert_keeps_the_rules(card, loans[90:], columns=4, bins=3, share=0.09, shapes=shapes)
    assert "code -9" in printed
    scored = pd.read_csv(io.StringIO(run("predict", "card.json", "loans.csv").out))
    assert scored["card_score"].dtype == int
    assert f"Credit score = {(scored['card_score'] + scored['card_total']).unique().item()} - total" in printed
    assert "stands alone" in run("fit", "loans.csv", *target, *rules, "--shapes", "peak", code=2).err
    assert "is for --model auto" in run("fit", "loans.csv", *target[:2], *rules[:2], "--model", "slim", code=2).err

"""The Likert model, from raw answers to its printed grid."""

import itertools
import sqlite3

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

import slimpyomo as sp
from slimpyomo.cli import main
from slimpyomo.constraints import Forbid, GroupCalibration, MaxPointsPerSource
from slimpyomo.evaluation import threshold_table
from slimpyomo.models import likert_minlp, riskslim_mip
from tests.data.public import public_file

WORDS = ["never", "sometimes", "often"]


def survey(seed, rows=60):
    """Three questions with 3, 2 and 3 levels. Low answers to the last go with the outcome."""
    random = np.random.default_rng(seed)
    trait = random.normal(size=rows)
    answers = pd.DataFrame(
        {
            "sleep": np.digitize(trait + random.normal(size=rows), [-0.5, 0.7]),
            "worry": 1 + (trait + random.normal(size=rows) > 0),
            "joy": np.digitize(-trait + random.normal(size=rows), [-0.5, 0.7]),
        }
    )
    return answers, 3 * trait + random.logistic(size=rows) > 1, random.uniform(0.2, 3, rows)


def in_words(answers):
    return answers.assign(sleep=pd.Categorical.from_codes(answers.sleep, WORDS, ordered=True))


def least_objective(answers, y, weights, reverse, most, cap, price):
    """Try every table of points by answer that starts at 0 and moves in steps of 0 to 2."""
    tables = []
    for name, column in answers.items():
        rank = (column.max() - column if name in reverse else column - column.min()).to_numpy()
        steps = itertools.product(range(3), repeat=rank.max())
        tables.append([np.cumsum([0, *step])[rank] for step in steps if sum(step) <= cap])
    best = np.inf
    for chosen in itertools.product(*tables):
        if (asked := sum(points.any() for points in chosen)) <= most:
            scores = sum(chosen)[:, None] + np.arange(-14, 5)
            losses = weights @ np.logaddexp(0, np.where(y[:, None], -scores, scores)) / weights.sum()
            best = min(best, losses.min() + price * asked)
    return best


@pytest.mark.wide
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("method", ["auto", "lcpa", "minlp"])
def test_equals_brute_force(method, seed, request):
    if seed % 2:
        request.getfixturevalue("without_starts")
    answers, y, weights = survey(seed, 20 if method == "minlp" else 60)
    reverse, most, cap, price = (
        ["joy"] if seed % 4 > 0 else [],
        1 + seed % 3,
        [4, 4, 4, 2][seed % 4],
        [0.0, 0.03][seed % 5 == 0],
    )
    model = likert_minlp(
        sp.Dataset(answers, y, sample_weight=weights),
        points=(0, 2),
        c0=price,
        max_questions=most,
        reverse=reverse,
        constraints=[MaxPointsPerSource(cap)],
        loss="exact" if method == "minlp" else "cuts",
    )
    result = sp.solve(model, method=method)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(least_objective(answers, y, weights, reverse, most, cap, price), rel=1e-6)
    risk = result.scorecard.predict_proba(answers)[:, 1]
    assert result.loss == pytest.approx(np.average(-np.log(np.where(y, risk, 1 - risk)), weights=weights))


def test_steps_are_named_after_the_raw_answers():
    answers, y, _ = survey(0)
    model = likert_minlp(sp.Dataset(in_words(answers), y), reverse="joy")
    assert list(model.FEATURES) == ["sleep>=sometimes", "sleep>=often", "worry>=2", "joy<=1", "joy<=0"]
    assert list(model.SOURCES) == ["sleep", "worry", "joy"]
    with pytest.raises(sp.InputError, match="ordered text"):
        riskslim_mip(sp.Dataset(in_words(answers), y))


def test_the_printed_grid_the_saved_card_and_its_sql_all_give_the_totals(tmp_path):
    answers, y, _ = survey(1, 400)
    answers = in_words(answers)
    card = sp.solve(likert_minlp(sp.Dataset(answers, y), reverse=["joy"])).scorecard
    totals = np.zeros(len(answers))
    for grid in str(card).split("\n\n"):
        header, *lines = (line.split() for line in grid.splitlines())
        for question, *points in lines[1:] if header[0] == "Question" else []:
            totals += answers[question].astype(str).map(dict(zip(header[1:], map(int, points), strict=True)))
    card.save(tmp_path / "card.json")
    assert set(card.inputs) == set(answers)
    assert sp.load(tmp_path / "card.json") == card
    assert card.total(answers).tolist() == totals.tolist()
    assert any(line.split()[:1] == ["Risk"] and "50.0%" in line for line in str(card).splitlines())
    with sqlite3.connect(":memory:") as database:
        odd = pd.DataFrame({"sleep": ["always", "never", None], "worry": [1, 3, 1], "joy": 0})
        pd.concat([answers.astype({"sleep": str}), odd]).to_sql("data", database)
        from_sql = pd.read_sql(card.to_sql(), database)["card_total"]
    assert from_sql[:-3].tolist() == totals.tolist()
    assert from_sql[-3:].isna().all()


@pytest.mark.parametrize(
    ("answer", "options"), [(2.5, {}), (99, {}), (7, {"levels": {"sleep": range(3)}}), (np.nan, {})]
)
def test_an_answer_outside_the_scale_names_its_question_and_row(answer, options):
    answers, y, _ = survey(0)
    answers.index = [f"r{k}" for k in answers.index]
    odd = answers.astype(float)
    odd.loc["r7", "sleep"] = answer
    with pytest.raises(sp.InputError, match=r"'sleep'.*row 'r7'"):
        likert_minlp(sp.Dataset(odd, y), **options)
    with pytest.raises(sp.InputError, match=r"'sleep'.*row 'r7'"):
        sp.LikertClassifier(**options).fit(odd, y)
    with pytest.raises(sp.InputError, match=r"'sleep'.*row 'r7'"):
        sp.LikertClassifier(**options).fit(answers, y).predict(odd)


@pytest.mark.parametrize(
    ("options", "message"), [({"reverse": ["joi"]}, "Did you mean 'joy'"), ({"points": (-1, 1)}, "use reverse")]
)
def test_bad_options_are_named(options, message):
    with pytest.raises(sp.InputError, match=message):
        likert_minlp(sp.Dataset(*survey(0)[:2]), **options)


def test_the_policies_for_skipped_answers():
    answers, y, _ = survey(2, 200)
    skips = answers.assign(sleep=answers.sleep.mask(answers.index % 5 == 0))
    complete = skips.sleep.notna()
    zero, dropping = (sp.LikertClassifier(skipped=policy).fit(skips, y) for policy in ("zero", "drop"))
    assert zero.scorecard_.points == sp.LikertClassifier().fit(skips.fillna(0), y).scorecard_.points
    assert (zero.predict_proba(skips) == zero.predict_proba(skips.fillna(0))).all()
    assert "A skipped question earns 0." in str(zero.scorecard_)
    assert dropping.result_.loss == pytest.approx(sp.LikertClassifier().fit(skips[complete], y[complete]).result_.loss)
    with pytest.raises(sp.InputError, match="skipped"):
        dropping.predict(skips)


def test_the_estimator_takes_blocks_and_groups_through_cross_validation():
    answers, y, _ = survey(3, 300)
    X = answers.assign(site=np.arange(300) % 2)
    estimator = sp.LikertClassifier(2, constraints=[Forbid("worry"), GroupCalibration("site", 0.1)], reverse=["joy"])
    assert cross_val_score(estimator, X, y, cv=3, scoring="roc_auc").min() > 0.7
    assert set(estimator.fit(X, y).scorecard_.inputs) == {"sleep", "joy"}
    assert len(threshold_table(estimator)) > 2


def test_the_command_fits_reports_and_predicts(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    answers, y, weights = survey(4, 200)
    answers = answers.apply(lambda column: column.map(dict(enumerate(WORDS))))
    answers.assign(ill=y, w=weights).to_csv("survey.csv", index=False)
    fit = "fit survey.csv --target ill --weight w --model likert --max-size 2 --reverse joy --out card.json"
    assert main([*fit.split(), "--report", "report.html", "--levels", *WORDS]) == 0
    assert "Question  never  sometimes  often" in capsys.readouterr().out
    expected = sp.LikertClassifier(2, reverse=["joy"], levels=WORDS).fit(answers, y, weights)
    assert sp.load("card.json").points == expected.scorecard_.points
    assert "At most 2 questions" in (tmp_path / "report.html").read_text()
    assert main(["predict", "card.json", "survey.csv"]) == 0
    assert main(fit.split()) == 2
    assert "declare the question's levels" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "most", "optimum"), [("nhanes_phq9", 4, 0.30521831), ("help_cesd", 6, 0.27034772)])
def test_known_optima_of_public_questionnaires(name, most, optimum):
    table = pd.read_csv(public_file(f"likert/{name}.csv")).dropna()
    weights = table.pop("survey_weight") if "survey_weight" in table else None
    result = sp.LikertClassifier(most, ridge=0).fit(table.iloc[:, 1:], table.iloc[:, 0], weights).result_
    assert (result.status, result.loss) == ("optimal", pytest.approx(optimum, abs=1e-8))

import itertools
import pickle
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import slimpyomo as sp
from slimpyomo import evaluation as ev
from slimpyomo.constraints import EqualOpportunity, Forbid, Require
from tests.data.patients import patients

X, y = patients()
BITS = pd.DataFrame(list(itertools.product((0, 1), repeat=4)) * 2, columns=list("abcd"))


def small(complexity=3, **options):
    return sp.RuleSetClassifier(complexity, n_jobs=1, **options)


def rules_of(model):
    return {frozenset(name for name, _ in rule) for rule in model.rule_set_.rules}


def test_a_plain_frame_of_zeros_and_ones_gives_its_two_rules():
    """AIX360 #124."""
    labels = BITS.a | BITS.b & BITS.c
    model = sp.RuleSetClassifier(n_jobs=1).fit(BITS, labels)
    assert model.rule_set_.rule_table()["rule"].tolist() == ["a = 1", "b = 1 AND c = 1"]
    assert (model.complexity_, model.score(BITS, labels)) == (5, 1)


@pytest.mark.parametrize("sex", ["F", "M"])
def test_a_rule_names_its_category(sex):
    """AIX360 #142."""
    table = BITS.assign(sex=np.where(BITS.d, "F", "M")).drop(columns="d")
    assert f"IF  sex = {sex} " in str(small().fit(table, table.sex == sex).rule_set_)


@pytest.mark.parametrize("loss", ["0-1", "hamming"])
def test_a_cnf_with_a_negation(loss):
    labels = np.where((BITS.a | BITS.b) & (BITS.c | 1 - BITS.d), "in", "out")
    model = small(6, form="cnf", loss=loss, positive="in").fit(BITS, labels)
    assert rules_of(model) == {frozenset({"a = 1", "b = 1"}), frozenset({"c = 1", "d = 0"})}
    assert model.predict(BITS).tolist() == labels.tolist()
    assert model.classes_[(model.decision_function(BITS) > 0).astype(int)].tolist() == labels.tolist()


def test_deciles_give_a_range():
    ages = pd.DataFrame({"age": np.arange(200) / 2})
    model = pickle.loads(pickle.dumps(small().fit(ages, ages.age.between(30, 69.9))))
    assert len(model.binarizer_.cuts_) == 18
    assert model.rule_set_.rule_table().values.tolist() == [["30 <= age < 70", 80, 0.4, 1]]


def test_one_rule_has_the_least_weighted_error_of_any():
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    model = small().fit(X, y, sample_weight=weights)
    lines = model.binarizer_.transform(X).to_numpy(bool).T
    least = min(((a & b) != (y == "yes")) @ weights for a, b in itertools.combinations_with_replacement(lines, 2))
    assert (model.predict(X) != y) @ weights == least
    assert model.result_.loss == pytest.approx(least / weights.sum())


def test_a_group_column_is_held_fair_and_stays_off_the_card():
    table = X.assign(band=np.where(X.age >= 55, "old", "young"))

    def spread(model):
        return np.ptp(table.assign(flag=model.predict(table) == "yes")[y == "yes"].groupby("band").flag.mean())

    terms = {"binarizer": sp.Binarizer(2), "positive_weight": "balanced"}
    fair = small(constraints=[EqualOpportunity("band", 0.1)], **terms).fit(table, y)
    assert spread(fair) <= 0.1 + 1e-9 < spread(small(**terms).fit(X, y))
    assert fair.rule_set_.rules
    assert "band" not in fair.binarizer_.sources_.values()


def test_blocks_name_raw_columns():
    assert "age" in small().fit(X, y).rule_set_.inputs
    assert "age" not in small(constraints=[Forbid("age")]).fit(X, y).rule_set_.inputs
    with (
        pytest.warns(UserWarning, match="Dropped"),
        pytest.raises(sp.InfeasibleError, match="'k' cannot be on the card"),
    ):
        small(constraints=[Require("k")]).fit(BITS.assign(k=1), BITS.a)


def test_a_rule_can_ask_that_a_value_is_not_missing(tmp_path):
    rows = pd.DataFrame({"dose": np.tile([1.0, 2.0, 3.0, np.nan], 10)})
    given = rows.dose.notna().astype(int)
    small(complexity=2).fit(rows, given).rule_set_.save(tmp_path / "rules.json")
    rules = sp.load(tmp_path / "rules.json")
    assert rules.features == ("dose is not missing",)
    assert rules.predict(rows).tolist() == given.tolist()
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("data", database)
        assert pd.read_sql(rules.to_sql(), database).card_prediction.tolist() == given.tolist()


@pytest.mark.parametrize(("options", "message"), [({"complexity": 1}, "too small"), ({"loss": "l2"}, "'hamming'")])
def test_bad_settings_are_named(options, message):
    with pytest.raises(sp.InputError, match=message):
        small(**options).fit(X, y)


@pytest.mark.parametrize("form", ["dnf", "cnf"])
def test_cross_validation_and_the_report(form, tmp_path):
    model, halves = small(form=form, binarizer=sp.Binarizer(2)), np.array_split(np.arange(len(X)), 2)
    held_out = ev.cross_validate(model, X, y, cv=[halves, halves[::-1]])
    wrong = [model.fit(X.iloc[a], y.iloc[a]).predict(X.iloc[b]) != y.iloc[b] for a, b in (halves, halves[::-1])]
    assert held_out.metrics().loc["error", "estimate"] == pytest.approx(np.concatenate(wrong).mean())
    ev.write_report(tmp_path / "report.html", model.fit(X, y), X, y, held_out=held_out)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("Precision", "Lower bound", "At most 3 rules and conditions"))
    widths = [bar.get_width() for bar in ev.plot_card(model.result_, Figure().subplots()).patches]
    assert sum(widths) == pytest.approx(model.rule_set_.covers(X).to_numpy().mean(axis=0).sum())


def test_the_complexity_path_and_its_plot():
    path = ev.complexity_path(small(), BITS, BITS.a | BITS.b & BITS.c, [5, 2, 9])
    assert path["complexity"].tolist() == [5, 2, 5]
    training = ev.plot_complexity_path(path, Figure().subplots()).lines[0]
    assert training.get_xydata().tolist() == [[2, 14 / 16], [5, 1], [9, 1]]

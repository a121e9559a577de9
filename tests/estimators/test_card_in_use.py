"""From a raw table to a card in use: what is printed is what is predicted."""

import re
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from slimpyomo.models import riskslim_mip
from tests.data.patients import patients


def fit(X, y, sample_weight=None, **settings):
    return sp.RiskSLIMClassifier(4, n_jobs=1, **settings).fit(X, y, sample_weight)


@pytest.fixture(scope="module")
def model():
    return fit(*patients())


def is_in_band(raw, band):
    if band in ("missing", "any value"):
        return raw.isna() == (band == "missing")
    if match := re.fullmatch(r"(?:(\S+) to )?under (\S+)", band):
        return raw.between(float(match[1] or "-inf"), float(match[2]), inclusive="left")
    if match := re.fullmatch(r"(\S+) (?:or more|to (\S+))", band):
        return raw.between(float(match[1]), float(match[2] or "inf"))
    return raw.isin(band.split(", "))


def add_up_by_hand(printed, X):
    """Return each row's risk from the printed text alone."""
    total, column = np.zeros(len(X)), None
    for item, band, points in re.findall(r"^  (\w*) +(\S.*?) +([+-]\d+|0) +\d+ +\d+$", printed, re.MULTILINE):
        column = item or column
        total += int(points) * is_in_band(X[column], band)
    intercept = int(re.search(r"exp\(-\(total (. \d+)\)", printed)[1].replace(" ", ""))
    return 1 / (1 + np.exp(-(total + intercept)))


def test_adding_up_the_printed_card_gives_predict_proba(model):
    X = patients(seed=1)[0]
    assert model.scorecard_.intercept < 0
    assert model.predict_proba(X)[:, 1] == pytest.approx(add_up_by_hand(str(model.scorecard_), X))


def test_the_risk_table_covers_the_totals_that_occur():
    X = pd.DataFrame(np.random.default_rng(0).integers(1, 11, (200, 3)), columns=list("abc"))
    y = X.a + X.b + np.random.default_rng(1).normal(0, 2, 200) > 11
    for card in (fit(X, y).scorecard_, sp.solve(riskslim_mip(sp.Dataset(X, y)), n_jobs=1).scorecard):
        expected = y.groupby(card.total(X)).agg(["size", "mean"]).reset_index()
        assert card.risk_table()[["total", "rows", "observed"]].to_numpy() == pytest.approx(expected.to_numpy())


def test_small_columns_do_not_vanish():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"small": random.normal(0.001, 0.0002, 300), "large": random.normal(500, 50, 300)})
    assert "small >= 0.001" in fit(X, X.small >= 0.001).scorecard_.points
    assert "large >= 500" in fit(X, X.large >= 500).scorecard_.points


def test_columns_are_found_by_name(model):
    X = patients()[0]
    for predictor in (model, model.scorecard_):
        for same in (X[X.columns[::-1]], X.assign(extra=1), X.to_numpy(), X.to_numpy().tolist()):
            assert predictor.predict_proba(same).tolist() == model.predict_proba(X).tolist()
        with pytest.raises(sp.InputError, match="'age'"):
            predictor.predict(X.drop(columns="age"))


@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), (-1, 1), (False, True)])
def test_the_same_labels_come_back(model, no, yes):
    X, y = patients()
    other = fit(X, y.map({"no": no, "yes": yes}))
    predicted = other.predict(X).tolist()
    assert predicted == [yes if label == "yes" else no for label in model.predict(X)]
    assert {type(label) for label in predicted} == {type(yes)}
    assert f"for sick = {yes!r}" in str(other.scorecard_)


def test_an_unforeseen_gap_is_an_error_unless_a_policy_was_chosen(model):
    X, y = patients()
    gapped = X.assign(age=X.age.mask(X.index == 7))
    with pytest.raises(sp.InputError, match=r"'age'.* row 7"):
        model.predict(gapped)
    card = fit(X, y, binarizer=sp.Binarizer(missing="zero")).scorecard_
    assert card.total(gapped).tolist() == card.total(gapped.fillna({"age": 0})).tolist()


def test_category_case_is_ignored_and_a_new_category_warns():
    X, y = patients()
    card = fit(X.assign(smoking=X.smoking + " "), y).scorecard_
    assert "smoking = current" in card.points
    with warnings.catch_warnings(action="error"):
        assert card.total(X.assign(smoking=X.smoking.str.title())).tolist() == card.total(X).tolist()
    with pytest.warns(UserWarning, match="'vapes'"):
        card.total(X.assign(smoking="vapes"))


@pytest.mark.parametrize(
    "dtype", [bool, "boolean", "Int64", "Float64", "category", object, str, np.float32, "Sparse[float]"]
)
def test_the_dtype_does_not_change_the_card(dtype):
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (100, 3)), columns=list("abc"))
    y = X.a | (X.b & X.c)
    card = fit(X.astype(dtype), y).scorecard_
    assert card == fit(X, y).scorecard_
    assert set(card.points) == {"a", "b", "c"}
    assert card.predict(X).tolist() == y.tolist()


def test_a_half_empty_weighted_column_gets_a_missing_line_that_matches_prediction():
    X, y = patients()
    X["bmi"] = np.where(X.index % 2, np.nan, 20 + X.index % 7)
    y = y.mask((X.index % 2 == 1) & (X.index % 5 > 0), "yes")
    weights = np.random.default_rng(0).uniform(0.5, 3, len(X))
    model = fit(X, y, weights)
    risk = add_up_by_hand(str(model.scorecard_), X)
    assert "bmi is missing" in model.scorecard_.points
    assert model.predict_proba(X)[:, 1] == pytest.approx(risk)
    assert model.result_.loss == pytest.approx(
        np.average(-np.log(np.where(y == "yes", risk, 1 - risk)), weights=weights)
    )


def test_a_line_names_its_category(model):
    assert "sex = F" in model.scorecard_.points


def test_a_saved_card_predicts_alike_from_raw_rows_without_a_solver(tmp_path):
    X, y = patients()
    model = fit(X, y, scale=0.5)
    model.scorecard_.save(tmp_path / "card.json")
    X.to_csv(tmp_path / "rows.csv")
    script = """
import sys, pandas, slimpyomo
print(*slimpyomo.load(sys.argv[1] + "/card.json").predict_proba(pandas.read_csv(sys.argv[1] + "/rows.csv"))[:, 1])
assert not {"pyomo", "numba", "pyscipopt", "highspy", "sklearn"} & set(sys.modules)
"""
    output = subprocess.run([sys.executable, "-c", script, tmp_path], check=True, capture_output=True).stdout
    assert list(map(float, output.split())) == model.predict_proba(X)[:, 1].tolist()

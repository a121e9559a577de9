"""Blocks that speak of raw columns."""

import warnings

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

import slimpyomo as sp
from slimpyomo import constraints as blocks
from tests.data.patients import patients

X, y = patients()


def fit(*constraints, table=X, size=3, **settings):
    return sp.RiskSLIMClassifier(size, constraints=constraints, n_jobs=1, **settings).fit(table, y).scorecard_


def no_age(block):
    block.absent = pyo.Constraint(expr=block.model().asked["age"] == 0)


@pytest.mark.parametrize(
    ("block", "holds"),
    [
        (blocks.Forbid("age"), lambda used: "age" not in used),
        (no_age, lambda used: "age" not in used),
        (blocks.Require(["income"]), lambda used: "income" in used),
        (blocks.AtMost(1, ["age", "smoking"]), lambda used: not {"age", "smoking"} <= used),
        (blocks.Implies("age", ["income"]), lambda used: "age" not in used or "income" in used),
        (blocks.EitherOr("age", "smoking"), lambda used: not {"age", "smoking"} <= used),
        (blocks.MaxSources(2), lambda used: len(used) <= 2),
        (blocks.MaxCutsPerSource(0, ["age"]), lambda used: "age" not in used),
        (blocks.Prices({"age": 1}), lambda used: "age" not in used),
        (blocks.MissingDataPrice({"age": 290}), lambda used: "age" not in used),
    ],
)
def test_a_block_on_columns_changes_the_card(block, holds):
    assert not holds(set(fit().inputs))
    assert holds(set(fit(block).inputs))


def test_a_named_line_is_offered_however_it_is_spelt():
    card = fit(blocks.Require(["age>=65", "sex = m"]), points={"age>=65": (2, 2)})
    assert card.points["age >= 65"] == 2
    assert card.points["sex = M"] < 0


def test_the_sign_of_a_column_is_that_of_a_rise_in_it():
    both_ways = sp.Binarizer(complements=True)
    card = fit(
        blocks.Signs(negative=["age", "sex"]), binarizer=sp.Binarizer(complements=True, ordered={"sex": ["M", "F"]})
    )
    assert (card.total(X.assign(age=X.age + 30, sex="F")) <= card.total(X)).all()
    assert fit(blocks.Signs(positive="age"), blocks.Require("age < 60"), binarizer=both_ways).points["age < 60"] < 0


def test_the_sign_of_a_column_leaves_its_missing_line_free():
    assert fit(blocks.Signs(negative="bmi"), blocks.Require("bmi is missing"), size=1).points["bmi is missing"] > 0


def test_prototype_rows_take_raw_values():
    young = {"age": 25, "sex": "m", "smoking": "Never", "bmi": 22.5, "income": 1000}
    row = pd.DataFrame([young])
    assert fit().predict_proba(row)[0, 1] < 0.2
    assert fit(blocks.FixedPrediction(young, "yes")).predict(row)[0] == "yes"
    assert 0.2 <= fit(blocks.RiskRange(row.iloc[0].tolist(), 0.2, 0.4)).predict_proba(row)[0, 1] <= 0.4
    with pytest.raises(sp.InputError, match="Did you mean 'age'"):
        fit(blocks.RiskRange({"agee": 25}, 0.2))


@pytest.mark.filterwarnings("ignore:Dropped")
def test_a_dropped_column_can_be_forbidden_but_not_required():
    table = X.assign(site="A")
    assert fit(blocks.Forbid("site"), table=table).points == fit().points
    with pytest.raises(sp.InfeasibleError, match="'site' cannot be on the card: it is constant"):
        fit(blocks.Require("site"), table=table)


def test_a_duplicate_stands_in_for_a_forbidden_column():
    assert "months" in fit(blocks.Forbid("age"), table=X.assign(months=12 * X.age)).inputs


def test_a_mistyped_column_is_named():
    with pytest.raises(sp.InputError, match="Did you mean 'smoking'"):
        fit(blocks.Forbid("smokng"))
    with pytest.warns(UserWarning, match="Did you mean 'current'"):
        fit(blocks.Forbid("smoking = curent"))


def test_an_array_names_its_columns_by_position():
    card = fit(blocks.Forbid("x0"), table=X.to_numpy())
    assert np.array_equal(card.total(X.to_numpy()), fit(blocks.Forbid("age")).total(X))


@pytest.mark.filterwarnings("ignore:Dropped")
def test_a_function_may_read_a_dropped_column():
    table = X.assign(age=50)
    assert fit(no_age, table=table).points == fit(no_age).points
    assert fit(no_age, table=table, binarizer=sp.Binarizer(keep=["age"])).points == fit(no_age).points


def test_signs_refuse_categories_without_an_order():
    table = pd.DataFrame({"smoke": np.repeat(["smoker", "nonsmoker"], 100)})
    sick = np.arange(200) % 100 < np.repeat([80, 20], 100)
    score = sp.RiskSLIMClassifier(1, constraints=[blocks.Signs(positive="smoke")], n_jobs=1)
    with pytest.raises(sp.InputError, match="no order"):
        score.fit(table, sick)
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert score.fit(table.replace({"smoker": "yes", "nonsmoker": "no"}), sick).scorecard_.points["smoke = yes"] > 0
        score.set_params(binarizer=sp.Binarizer(ordered={"smoke": ["nonsmoker", "smoker"]})).fit(table, sick)
    assert score.scorecard_.points["smoke >= smoker"] > 0

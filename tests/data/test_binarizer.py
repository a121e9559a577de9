import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import slimpyomo as sp
from slimpyomo.data.thresholds import roundest
from tests.data.patients import patients


def lines(X, y=None, **settings):
    return list(sp.Binarizer(**settings).fit(pd.DataFrame(X), y).cuts_)


@pytest.mark.filterwarnings("ignore::slimpyomo.TableWarning")
@parametrize_with_checks([sp.Binarizer()])
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


def test_each_line_means_what_its_name_says():
    X, y = patients()
    binarizer = sp.Binarizer(complements=True).fit(X, y)
    table = binarizer.transform(X)
    assert {"age >= 60", "age < 60", "sex = F", "sex = M", "smoking != never", "bmi is missing"} <= set(table)
    assert set(table.dtypes) == {np.dtype(np.uint8)}
    assert (table.pop("bmi is not missing") == X.bmi.notna()).all()
    for name in table:
        column, test, value = name.split()
        value = repr(value) if value.isalpha() else value
        expected = X[column].isna() if test == "is" else X.eval(f"{column} {'==' if test == '=' else test} {value}")
        assert table[name].tolist() == expected.tolist(), name
        assert binarizer.sources_[name] == column


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(36.2, 41, 40), (-3, 2, 0), (0.00123, 0.00161, 0.0015), (0.1, 0.3, 0.3), (-7.31, -7.22, -7.3), (5, 6, 6)],
)
def test_the_roundest_number_in_a_gap(low, high, expected):
    assert roundest(np.array([low]), np.array([high]))[0] == [expected]


def test_quantile_cuts_are_short_and_near_the_quartiles_at_any_scale():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"tiny": random.lognormal(-7, 1, 2000), "large": random.normal(500, 80, 2000)})
    binarizer = sp.Binarizer().fit(X)
    assert binarizer.transform(X).mean().tolist() == pytest.approx([0.75, 0.5, 0.25] * 2, abs=0.03)
    assert all(cut.value == float(f"{cut.value:.2g}") for cut in binarizer.cuts_.values())


def test_outcome_cuts_find_a_sharp_boundary_that_is_not_round():
    x = np.tile(np.arange(100), 3)
    assert lines({"x": x}, x >= 47) == ["x >= 47"]


def test_counts_with_gaps_get_whole_cuts():
    counts = np.repeat([0, 1, 3, 8, np.nan], 20)
    assert lines({"n": counts}) == ["n >= 1", "n >= 3", "n >= 8", "n is missing"]


def test_two_values_make_one_line():
    X = {"sex": list("FMMFMM"), "ill": ["no", "Yes", "no", "no", "yes", "Yes"], "a": [0, 0, 0, 1, 1, 0]}
    assert lines(X) == ["sex = F", "ill = Yes", "a"]


def test_rare_categories_get_no_line_but_are_known():
    X = pd.DataFrame({"job": ["a"] * 100 + ["b"] * 99 + ["c"]})
    with warnings.catch_warnings(action="error"):
        table = sp.Binarizer().fit_transform(X)
    assert table.sum().to_dict() == {"job = a": 100, "job = b": 99}


def test_your_own_cuts_codes_and_exclusions():
    X = patients()[0].assign(stage=np.arange(300) % 3)
    own = {"age": [40, 65], "smoking": "Never", "bmi": [sp.Cut("bmi", "<", 18.5)]}
    assert lines(X, cuts=own, categorical="stage", exclude=["income"], keep=["sex = m"]) == [
        *["age >= 40", "age >= 65", "sex = F", "sex = M", "smoking = never", "bmi < 18.5", "bmi is missing"],
        *["stage = 0", "stage = 1", "stage = 2"],
    ]


def test_useless_columns_are_dropped_with_a_reason_unless_kept():
    X, y = patients()
    days = pd.date_range("2024-01-01", periods=len(X))
    useless = {
        "site": ("A", "constant"),
        "blank": (None, "empty"),
        "months": (X.age * 12, "repeats 'age'"),
        "gender": (X.sex.map({"F": "female", "M": "male"}), "repeats 'sex'"),
        "row": (np.arange(len(X)), "identifier"),
        "patient_id": (np.arange(len(X)) // 2 * 977, "identifier"),
        "name": ([f"P{k}" for k in range(len(X))], "identifier"),
        "seen": (days, "dates"),
        "born": (days.strftime("%d/%m/%Y"), "dates"),
        "pay": (X.income.map("${:,}".format), "plain numbers"),
    }
    wide = X.assign(**{name: values for name, (values, _) in useless.items()})
    with pytest.warns(sp.TableWarning, match="Dropped 'site'.*'pay'"):
        binarizer = sp.Binarizer().fit(wide, y)
    assert list(binarizer.cuts_) == lines(X, y)
    assert all(reason in binarizer.dropped_[name] for name, (_, reason) in useless.items())
    kept = sp.Binarizer(keep=["months", "row"]).fit(wide[["age", "months", "row"]], y)
    assert set(kept.sources_.values()) == {"age", "months", "row"}


def test_numbers_stored_as_text_give_the_same_lines():
    X, y = patients()
    assert lines(X.map(lambda value: f" {value}"), y) == lines(X, y)


def test_stray_text_among_numbers_is_named():
    with pytest.raises(sp.InputError, match=r"'crp'.*'<5' in row 30"):
        lines({"crp": [*range(30), "<5"]})
    with pytest.raises(sp.InputError, match=r"'grade' holds numbers, but also 'refused', first in row 4.*special"):
        lines({"grade": [1, 2, 3, 4, "refused"]})
    assert "grade >= 2" in lines({"grade": [1, 2, 3, 4, "refused"]}, special={"grade": "refused"})
    assert "grade = 2" in lines({"grade": [1, 2, 3, 4, "refused"]}, categorical="grade")


@pytest.mark.parametrize("slip", ["São Paulo.", "São\xa0Paulo", "São  Paulo", "Sa\u0303o Paulo"])
def test_two_spellings_of_a_category_need_a_decision(slip):
    X = {"city": ["São Paulo", "Rome", slip]}
    with pytest.raises(sp.InputError, match=r"'city' has .* in row 2, which looks like.*categorical"):
        lines(X)
    assert len(lines(X, categorical="city")) == 3


@pytest.mark.parametrize("strategy", ["outcome", "quantile"])
def test_a_weight_is_that_many_copies_of_the_row(strategy):
    X, y = patients()
    weights = np.random.default_rng(1).integers(0, 4, len(X)) * (1 + 3 * (X.age > 70))
    copies = X.index.repeat(weights)
    weighted = sp.Binarizer(strategy=strategy).fit(X, y, weights).cuts_
    assert weighted == sp.Binarizer(strategy=strategy).fit(X.loc[copies], y[copies]).cuts_
    assert weighted != sp.Binarizer(strategy=strategy).fit(X, y).cuts_


def test_it_feeds_any_model_in_a_pipeline():
    X, y = patients()
    pipeline = make_pipeline(sp.Binarizer(), LogisticRegression()).set_output(transform="pandas").fit(X, y)
    assert pipeline.score(*patients(seed=1)) > 0.75


@pytest.mark.parametrize(
    ("X", "settings", "message"),
    [
        (np.eye(3, 2001), {}, "2,001 columns, and the limit is 2,000"),
        (np.random.default_rng(0).random((200, 60)), {"max_cuts": 100}, "more than 5,000 lines"),
        ({"code": ["z"] * 500 + [f"c{k}" for k in range(10_001)] * 2}, {}, "10,002 categories"),
        ({"a": [1, 1]}, {}, "No column gives a line.*constant"),
        ({"age": [1, 2]}, {"exclude": ["agee"]}, "Did you mean 'age'"),
        ({"age": [1, 2]}, {"strategy": "outcome"}, "needs a y"),
        ({"age": [1, 2]}, {"missing": "mean"}, "'error', 'neutral' or 'zero'"),
        ({"age": [1, 2]}, {"cuts": {"age": ["old"]}}, "holds numbers"),
    ],
)
def test_bad_input_and_tables_past_the_limits_are_refused(X, settings, message):
    with pytest.raises(sp.InputError, match=message):
        lines(X, **settings)

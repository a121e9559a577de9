import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp

X = pd.DataFrame({"age": [1, 0, 1, 1], "smoker": [0, 1, 0, 1]}, index=list("abcd"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [1, 1, 1, 1]}, "only one class"),
        ({"y": [0, 1, 2, 1]}, "3 classes"),
        ({"y": [0, 1, None, 1]}, "missing label in row 2"),
        ({"y": [0, 1]}, "2 values, but there are 4 rows"),
        ({"X": X.assign(age=[1, np.nan, 0, 1])}, r"'age' has a missing value \(NaN\) in row 'b'"),
        ({"X": X.assign(age=pd.array([1, 0, None, 1]))}, "'age' has a missing value"),
        ({"X": X.assign(age=[1, 0, np.inf, 1])}, "infinite value in row 'c'"),
        ({"X": X.assign(smoker=[0, 1, "yes", 1])}, "'smoker' holds the text 'yes' in row 'c'"),
        ({"X": X.set_axis(["age", "age"], axis=1)}, "More than one column is named 'age'"),
        ({"X": [1, 2, 3, 4]}, "1 dimensions"),
        ({"X": X[[]]}, "0 columns"),
        ({"sample_weight": [1, -1, 1, 1]}, "negative in row 1"),
        ({"sample_weight": [1, 0, 1, 0]}, "one class"),
        ({"positive": "yes"}, "not a label"),
        ({"sources": {"smokr": "habits"}}, "Did you mean 'smoker'"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(sp.InputError, match=message):
        sp.Dataset(**({"X": X, "y": [0, 1, 0, 1]} | arguments))


@pytest.mark.parametrize("labels", [("no", "yes"), (-1, 1), (False, True), (2.5, 10.0)])
def test_the_larger_label_is_positive_unless_another_is_named(labels):
    y = [labels[1], labels[0], labels[0], labels[1]]
    assert sp.Dataset(X, y).classes == labels
    assert sp.Dataset(X, y).y.tolist() == [True, False, False, True]
    assert sp.Dataset(X, y, positive=labels[0]).y.tolist() == [False, True, True, False]


def test_duplicate_rows_merge_without_losing_anything():
    random = np.random.default_rng(0)
    rows = random.integers(0, 3, (30, 70))[random.integers(30, size=500)] * 0.5
    y, weights = random.random(500) < 0.4, random.random(500)
    data = sp.Dataset(rows, y, sample_weight=weights)
    assert len(data.merged.X) == len(np.unique(rows, axis=0))
    assert (rows == data.X).all()
    assert data.merged.positive @ data.merged.X == pytest.approx((weights * y) @ rows)
    assert data.merged.negative @ data.merged.X == pytest.approx((weights * ~y) @ rows)


def test_later_changes_to_the_input_do_not_reach_the_dataset():
    rows, weights = np.eye(2), np.ones(2)
    data = sp.Dataset(rows, [0, 1], sample_weight=weights)
    rows[:], weights[:] = 7, 7
    assert (data.X.tolist(), data.sample_weight.tolist()) == ([[1, 0], [0, 1]], [1, 1])

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from slimpyomo import Cut


@pytest.mark.parametrize(
    ("cut", "values", "expected"),
    [
        (Cut("x", ">=", 2), [1, 2, 3], [0, 1, 1]),
        (Cut("x", "<", 2), [" 1 ", "2.0", "1e1", True, "FALSE"], [1, 0, 0, 1, 1]),
        (Cut("x", "<", 2, "zero"), [1, None, "", "N/A", np.nan, pd.NA], [1, 0, 0, 0, 0, 0]),
        (Cut("x", "=", "current"), ["Current", " CURRENT ", "never"], [1, 1, 0]),
        (Cut("x", "!=", "a", "zero"), ["A", "b", None], [0, 1, 0]),
        (Cut("x", "=", "3"), [3, 3.0, "3", "3+"], [1, 1, 1, 0]),
        (Cut("x", "missing"), [0, "none", " ", "?", None], [0, 0, 1, 1, 1]),
        (Cut("x", ">=", 0.7), np.array([0.6, 0.7], np.float32), [0, 1]),
        (Cut("x", ">=", 0.1), np.array([0.05, 0.1], np.float16), [0, 1]),
        (Cut("x", ">=", 0.7), pd.array([0.6, 0.7], "Float32"), [0, 1]),
        (Cut("x", ">=", 0.7), pd.array([0.6, 0.7], "float32[pyarrow]"), [0, 1]),
        (Cut("x", ">=", 0.7), pd.Categorical(np.array([0.6, 0.7], np.float32)), [0, 1]),
        (Cut("x", ">=", 0.7, "zero"), ["NA", np.float32(0.7)], [0, 1]),
    ],
)
def test_a_cut_reads_raw_values_and_survives_json(cut, values, expected):
    assert cut(pd.Series(values)).tolist() == expected
    assert Cut(**json.loads(json.dumps(asdict(cut)))) == cut


@pytest.mark.parametrize("value", [None, "", "12 kg", "1,5", "1_000", np.inf])
def test_an_unreadable_value_is_named_by_column_and_row(value):
    with pytest.raises(sp.InputError, match=r"'age'.* row 'b'"):
        Cut("age", ">=", 40)(pd.Series([50, value], index=["a", "b"]))


def test_a_new_category_warns_and_matches_nothing():
    with pytest.warns(sp.CategoryWarning, match=r"'smoking'.*row 1: 'vape'"):
        assert Cut("smoking", "=", "a", known=("a", "b"))(pd.Series(["A", "vape", "B "])).tolist() == [1, 0, 0]


def test_a_code_that_has_lost_its_zeros_is_refused():
    with pytest.raises(sp.InputError, match=r"number 42 in row 1, where training had the code '042'"):
        Cut("dx", "=", "042", known=("042", "7"))(pd.Series([7, 42]))


@pytest.mark.parametrize(
    "fields",
    [
        ("x", "~", 1),
        ("x", "in", "a"),
        ("x", "in", []),
        ("x", ">=", None),
        ("x", "missing", 1),
        (3, ">=", 1),
        ("x", "=", "a", "skip"),
    ],
)
def test_a_malformed_cut_is_refused(fields):
    with pytest.raises(sp.InputError):
        Cut(*fields)

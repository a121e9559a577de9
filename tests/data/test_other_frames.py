"""Tables as other libraries and other programs' readers hand them over."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import slimpyomo as sp
from slimpyomo import evaluation as ev
from tests.data.cohorts import cohort
from tests.data.patients import patients

pytestmark = pytest.mark.filterwarnings("ignore::slimpyomo.TableWarning")

X, y = patients(200)
X = X.assign(
    dose=np.resize(np.float32([0.6, 0.7, 0.8]), 200),
    seen=pd.date_range("2024-01-01", periods=200),
    stage=pd.Categorical(np.resize(["low", "mid", "mid", "high"], 200), ["low", "mid", "high"], ordered=True),
)
WEIGHTS = pd.Series(1.0 + np.arange(200) % 3)
CARD = sp.Scorecard(
    {"dose": 1, "sex": 2},
    -1,
    classes=("no", "yes"),
    cuts={"dose": sp.Cut("dose", ">=", 0.7), "sex": sp.Cut("sex", "=", "F")},
)
TOTALS = ((np.arange(200) % 3 > 0) + 2 * (X.sex == "F")).tolist()


def in_polars(data):
    converted = pl.from_pandas(data)
    if "stage" in getattr(data, "columns", ()):
        return converted.with_columns(pl.col("stage").cast(pl.String).cast(pl.Enum(["low", "mid", "high"])))
    return converted


def in_arrow(data, kind=pa.Table):
    return kind.from_pandas(data) if data.ndim == 2 else pa.chunked_array([pa.array(data)])


each_library = pytest.mark.parametrize(
    "convert",
    [in_polars, in_arrow, lambda data: in_arrow(data, pa.RecordBatch), lambda data: data.convert_dtypes()],
    ids=["polars", "arrow", "batch", "nullable"],
)


@each_library
def test_the_lines_are_those_of_pandas(convert):
    expected, found = sp.Binarizer().fit(X, y, WEIGHTS), sp.Binarizer().fit(convert(X), convert(y), convert(WEIGHTS))
    assert found.cuts_ == expected.cuts_
    assert "stage >= mid" in found.cuts_
    assert "dates" in found.dropped_["seen"]
    assert found.feature_names_in_.tolist() == X.columns.tolist()
    assert found.transform(convert(X)).equals(expected.transform(X))


@each_library
def test_fitting_predicting_and_evaluating_go_as_in_pandas(convert):
    assert CARD.total(convert(X)).tolist() == TOTALS
    expected = sp.RiskSLIMClassifier(2, n_jobs=1).fit(X, y, WEIGHTS)
    found = sp.RiskSLIMClassifier(2, n_jobs=1).fit(convert(X), convert(y), convert(WEIGHTS))
    assert (found.scorecard_.points, found.scorecard_.bands) == (expected.scorecard_.points, expected.scorecard_.bands)
    assert found.predict(convert(X.iloc[:, ::-1])).tolist() == expected.predict(X).tolist()
    measured = ev.evaluate(CARD, convert(X), convert(y), sample_weight=convert(WEIGHTS), groups=convert(X.smoking))
    assert measured.predictions["total"].tolist() == TOTALS
    assert measured.predictions["group"].tolist() == X.smoking.tolist()
    assert measured.predictions["weight"].tolist() == WEIGHTS.tolist()


@each_library
def test_a_dataset_takes_an_event_and_its_time(convert):
    outcome = cohort(200)[1]
    data = sp.Dataset(convert(X[["age", "income"]]), convert(outcome))
    assert (data.features, data.outcome) == (("age", "income"), outcome.columns[0])
    assert data.time.tolist() == outcome.iloc[:, 1].tolist()


def test_polars_comes_out_when_it_is_asked_for():
    lines = sp.Binarizer().set_output(transform="polars").fit_transform(in_polars(X))
    assert lines["sex = F"].to_list() == (X.sex == "F").tolist()


def test_a_query_is_refused():
    with pytest.raises(sp.InputError, match="collect"):
        CARD.total(in_polars(X).lazy())


def test_a_single_row_keeps_its_float32():
    assert CARD.total(pd.Series({"dose": np.float32(0.7), "sex": "M"})).tolist() == [1]


@pytest.mark.parametrize("dtype", [object, "category"])
def test_bytes_are_refused_wherever_they_are_read(dtype):
    sex, labels = (column.str.encode("ascii").astype(dtype) for column in (X.sex, y))
    for call in (
        lambda: sp.Binarizer().fit(X.assign(sex=sex)),
        lambda: CARD.total(X.assign(sex=sex)),
        lambda: sp.RiskSLIMClassifier().fit(X, labels),
        lambda: sp.Dataset(X[["age"]], y.to_numpy().astype("S3")),
        lambda: ev.evaluate(CARD, X, y, groups=sex),
    ):
        with pytest.raises(sp.InputError, match=r"holds bytes.*decode"):
            call()
    assert CARD.total(X.assign(photo=sex)).tolist() == TOTALS


@pytest.mark.parametrize("ages", [[*range(18, 46)], [18, 30, 45], [*map(str, range(18, 46))]])
def test_a_label_among_ordered_numbers_is_no_step_of_their_scale(ages):
    values = [*ages, "Refused"]
    as_objects, from_stata = (
        pd.DataFrame({"age": column})
        for column in (pd.Series(values * 3, dtype=object), pd.Categorical(values * 3, values, ordered=True))
    )
    with pytest.raises(sp.InputError, match="Refused") as expected:
        sp.Binarizer().fit(as_objects)
    with pytest.raises(sp.InputError) as found:
        sp.Binarizer().fit(from_stata)
    assert str(found.value) == str(expected.value)
    with pytest.raises(sp.InputError, match="holds the text"):
        sp.Dataset(from_stata, np.arange(len(from_stata)) % 2)
    lines = sp.Binarizer(special={"age": "Refused"}).fit_transform(from_stata)
    assert lines.iloc[-1][lambda met: met > 0].index.tolist() == ["age = Refused"]


def test_ordered_text_that_starts_with_numbers_keeps_its_order():
    levels = [*map(str, range(12)), "12+"]
    binarizer = sp.Binarizer().fit(pd.DataFrame({"visits": pd.Categorical(levels, levels, ordered=True)}))
    assert {cut.order for cut in binarizer.cuts_.values()} == {tuple(levels)}


def test_a_name_may_repeat_unless_it_is_used():
    twice = pd.concat([X, X.age.rename("Complete?"), X.income.rename("Complete?")], axis=1)
    assert CARD.total(twice).tolist() == ev.evaluate(CARD, twice, y).predictions["total"].tolist() == TOTALS
    fitted = sp.RiskScoreClassifier(2, binarizer=sp.Binarizer(exclude="Complete?"), n_jobs=1).fit(twice, y)
    assert fitted.predict(twice).tolist() == fitted.predict(X).tolist()
    for call in (
        lambda: sp.Binarizer().fit(pd.concat([X, (X.age % 2).rename("sex")], axis=1)),
        lambda: sp.Binarizer().fit(X).transform(pd.concat([X, X.sex], axis=1)),
        lambda: CARD.total(pd.concat([X, X.sex], axis=1)),
        lambda: CARD.total(pa.table([[1], [2]], names=["sex", "sex"])),
        lambda: sp.LikertClassifier().fit(pd.concat([X.age % 3, X.age % 2], axis=1), y),
        lambda: sp.Dataset(X[["age", "age"]], y),
    ):
        with pytest.raises(sp.InputError, match="More than one column"):
            call()


@pytest.mark.parametrize("codes", [["042", "7", "8"], [2**60, 2**60 + 1, 2**60 + 2]])
def test_codes_keep_their_spelling(codes):
    table = pd.DataFrame({"dx": codes})
    assert {*sp.Binarizer(categorical="dx").fit(table).cuts_} == {f"dx = {code}" for code in codes}


def test_a_line_on_text_tells_codes_apart():
    lines = sp.Binarizer(cuts={"dx": ["042"]}).fit_transform(pd.DataFrame({"dx": ["042", "0042", "7"]}))
    assert lines.to_dict("list") == {"dx = 042": [1, 0, 0]}

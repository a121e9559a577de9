import io
import sqlite3
from contextlib import closing
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.cuts import Cut
from tests.cards.examples import (
    AWKWARD_NAMES,
    EVERY_CUT,
    assert_same_reasons,
    card_of_kind,
    cards_with_reasons,
    of_cuts,
    rows_for_every_cut,
)


def assert_agrees(scored, card, rows):
    assert list(scored.columns[-rows.shape[1] :]) == list(rows.columns)
    assert scored["card_total"].tolist() == card.total(rows).tolist()
    assert scored["card_prediction"].tolist() == card.predict(rows).tolist()
    if card.kind == "risk":
        assert scored["card_risk"].to_numpy() == pytest.approx(card.predict_proba(rows)[:, 1], rel=1e-12, abs=1e-300)
    else:
        assert "card_risk" not in scored


def test_sql_agrees_with_predict_on_every_row(score_in_sql):
    rows = rows_for_every_cut(1000)
    assert_agrees(score_in_sql(EVERY_CUT, rows, table='my "table"; --'), EVERY_CUT, rows)


@pytest.mark.parametrize("kind", Scorecard.KINDS)
def test_names_stay_names(score_in_sql, kind):
    names = [*AWKWARD_NAMES, "select", "spaces", "line\nbreak"]
    card, rows = card_of_kind(kind, names), pd.DataFrame(np.random.default_rng(0).integers(2, size=(50, 11)))
    rows.columns = names
    assert_agrees(score_in_sql(card, rows), card, rows)


@pytest.mark.parametrize("if_missing", ["error", "zero"])
@pytest.mark.parametrize("value", [12, "twelve"])
def test_a_row_is_null_exactly_where_predict_refuses_it(score_in_sql, if_missing, value):
    card = of_cuts(Cut("x", "!=", value, if_missing))
    texts = [
        None,
        "",
        " N/A",
        "nan",
        "12",
        " +1.2E1 ",
        "12.",
        ".5",
        "TRUE",
        "false",
        "12 kg",
        "1,2",
        "0x0C",
        "inf",
        "-",
    ]
    rows = pd.DataFrame({"x": [*texts, "e", ".", "1e", "Twelve"]})

    def total(row):
        try:
            return card.total(rows.loc[[row]])[0]
        except sp.InputError:
            return np.nan

    expected, scored = np.array([total(row) for row in rows.index]), score_in_sql(card, rows)
    np.testing.assert_array_equal(scored["card_total"], expected)
    for output in ("card_risk", "card_prediction"):
        assert scored[output].isna().tolist() == np.isnan(expected).tolist()


def test_a_number_that_is_missing_or_infinite_is_never_scored(score_in_sql):
    scored = score_in_sql(sp.Scorecard({"x": 2}, 0), pd.DataFrame({"x": [np.nan, np.inf, -np.inf, 1.5]}))
    np.testing.assert_array_equal(scored["card_total"], [np.nan, np.nan, np.nan, 3])


def test_categories_match_in_any_script(score_in_sql):
    words = ["Москва", "Straße", "ÅS", "東京", "é?", "a%_\\"]
    card = of_cuts(*(Cut("x", "=", word) for word in words))
    rows = pd.DataFrame({"x": [*words, *map(str.upper, words), *map(str.lower, words), "éa", "ab_\\", "Моск"]})
    assert_agrees(score_in_sql(card, rows), card, rows)


def test_letters_whose_case_is_irregular_match(score_in_sql):
    words = ["İzmir", "ΟΔΟΣ"]
    card, rows = of_cuts(*(Cut("x", "=", word) for word in words)), pd.DataFrame({"x": [*words, "İZMIR", "Οδος"]})
    assert score_in_sql(card, rows)["card_total"].tolist() == [1, 2, 1, 2]


def test_a_table_may_name_its_schema():
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE data AS SELECT 1 AS x")
        assert pd.read_sql(sp.Scorecard({"x": 2}, 0).to_sql(("main", "data")), database)["card_total"].tolist() == [2]


@pytest.mark.parametrize(
    ("encoding", "codec"),
    [
        ("LATIN1", "latin-1"),
        ("WIN1252", "cp1252"),
        ("KOI8R", "koi8-r"),
        ("EUC_JP", "shift-jis"),
        ("SQL_ASCII", "utf-8"),
        ("UTF8", "utf-8"),
    ],
)
def test_postgresql_agrees_in_any_encoding_and_without_a_locale(psql, encoding, codec):
    words = ["Voilà", "Éteint (*)", "a\xa0b", "a b", "wait…", "wait", "Москва", "東京", "c:\\é", "c:\\e"]
    card = of_cuts(*(Cut("x", "=", word, "zero") for word in words), Cut("x", "missing"), Cut("y", ">=", 2))
    padded = [f"{space}{word}{space}" for word in [*words, "NA"] for space in ("", "\t", "\xa0", "\x85", "\u3000")]
    texts = [*padded, *map(str.upper, words), "wait\\302\\240"]
    rows = pd.DataFrame({"x": [text for text in texts if text.encode(codec, "ignore").decode(codec) == text], "y": 2})
    values = ", ".join(f"('{text}', 2)" for text in rows["x"])
    psql(f"CREATE DATABASE \"{encoding}\" ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    table = f"CREATE TABLE data (x text, y int); INSERT INTO data VALUES {values};\n"
    scored = pd.read_csv(io.StringIO(psql(table + card.to_sql(dialect="postgresql"), encoding)))
    assert scored["card_total"].tolist() == card.total(rows).tolist()


def test_a_category_that_is_stored_as_a_number_still_matches(score_in_sql):
    card, rows = of_cuts(Cut("x", "=", "3"), Cut("x", "=", "3.5")), pd.DataFrame({"x": [3.0, 3.5, 4.0]})
    assert score_in_sql(card, rows)["card_total"].tolist() == card.total(rows).tolist() == [1, 2, 0]


@pytest.mark.parametrize("points", [{}, {"x": 5}])
def test_empty_cards_and_extreme_totals(score_in_sql, points):
    card, rows = sp.Scorecard(points, 1, classes=(-1, 1)), pd.DataFrame({"x": [-1e6, 0, 1e6]})
    assert_agrees(score_in_sql(card, rows), card, rows)


def test_an_absent_column_is_an_error_in_sqlite():
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE data (other)")
        with pytest.raises(sqlite3.OperationalError, match=r"no such column: source\.x"):
            database.execute(of_cuts(Cut("x", "=", "a")).to_sql())


def test_an_old_total_in_the_table_is_not_mistaken_for_the_new_one():
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE data AS SELECT -9 AS card_total, 1 AS x")
        assert database.execute(sp.Scorecard({"x": 2}, 0, kind="score").to_sql()).fetchall() == [(1, 2, -9, 1)]


def test_bad_options_are_named():
    with pytest.raises(sp.InputError, match="Choose from 'sqlite'"):
        EVERY_CUT.to_sql(dialect="oracle")
    with pytest.raises(sp.InputError, match="table must be a name"):
        EVERY_CUT.to_sql("")


def test_long_names_and_an_old_total_get_in_nobodys_way(score_in_sql):
    names = [f"Over the last two weeks, how often have you been {word}" for word in ("bothered", "both tired", "BOTH")]
    names = [name.replace("Over", "Über") + "?" * 3 for name in names]
    rows = pd.DataFrame(np.random.default_rng(0).integers(3, size=(30, 4)), columns=[*names, "card_total"])
    card = of_cuts(*(Cut(name, ">=", 1) for name in names))
    assert score_in_sql(card, rows).iloc[:, 2].tolist() == card.total(rows).tolist()


def test_a_number_beyond_all_floats_fails_only_its_row(score_in_sql):
    rows = pd.DataFrame({"x": ["1e999", "-1e999", "1e99999999", "9" * 2000, "1e-999", "2", "1.7e308"]})
    np.testing.assert_array_equal(score_in_sql(of_cuts(Cut("x", ">", 0)), rows)["card_total"], [np.nan] * 4 + [0, 1, 1])


def test_an_exact_numeric_is_its_category(psql):
    card = of_cuts(*(Cut("x", "=", word) for word in ("3", "3.5", "30", "none")))
    table = "CREATE TEMPORARY TABLE data (x numeric(5, 2)); INSERT INTO data VALUES (3), (3.5), (30), (0.3);\n"
    totals = [line.split(",")[2] for line in psql(table + card.to_sql(dialect="postgresql")).splitlines()[1:]]
    rows = pd.DataFrame({"x": list(map(Decimal, ["3.00", "3.50", "30.00", "0.30"]))})
    assert list(map(int, totals)) == card.total(rows).tolist() == [1, 2, 4, 0]


@pytest.mark.parametrize("stored", ["float64", "float32", "text"])
def test_sqlite_agrees_at_and_beside_every_threshold(stored):
    random = np.random.default_rng(0)
    values = [0.7, 0.0255339, 1e-30, 3e30, 1 / 3, *(float(f"{x:.6g}") for x in 10 ** random.uniform(-9, 9, 40))]
    for value in values:
        card = of_cuts(*(Cut("x", test, value) for test in (">=", "<=", "=")), Cut("x", "(]", (-value, value)))
        at = np.array([value, -value], "float32" if stored == "float32" else "float64")
        beside = [] if stored == "text" else [np.nextafter(at, at * way) for way in (0, 2)]
        rows = pd.DataFrame({"x": np.concatenate([at, *beside])}).astype(str if stored == "text" else stored)
        with closing(sqlite3.connect(":memory:")) as database:
            rows.to_sql("data", database, index=False)
            assert pd.read_sql(card.to_sql(), database)["card_total"].tolist() == card.total(rows).tolist(), value


def test_a_learnt_threshold_never_splits_a_float32_from_its_decimal(score_in_sql):
    rows = pd.DataFrame({"x": np.repeat(np.float32([0.2, 0.7, 0.75]), 20).astype(float)})
    card = of_cuts(*sp.Binarizer().fit(rows, rows.x > 0.72).cuts_.values())
    assert_agrees(score_in_sql(card, rows), card, rows)


@pytest.mark.parametrize("case", cards_with_reasons())
def test_the_reasons_are_those_of_python(score_in_sql, case):
    card, rows = cards_with_reasons()[case]
    assert_same_reasons(score_in_sql(card, rows, reasons=3), card, rows)

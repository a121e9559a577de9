import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.cuts import Cut
from tests.cards.examples import AWKWARD_NAMES, EVERY_CUT, card_of_kind, rows_for_every_cut


def of_cuts(*cuts):
    return sp.Scorecard({str(cut): 2**k for k, cut in enumerate(cuts)}, 0, cuts={str(cut): cut for cut in cuts})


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


def test_sqlite_follows_letters_whose_case_is_irregular():
    words = ["İzmir", "ΟΔΟΣ"]
    card, rows = of_cuts(*(Cut("x", "=", word) for word in words)), pd.DataFrame({"x": [*words, "İZMIR", "Οδος"]})
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("data", database, index=False)
        assert pd.read_sql(card.to_sql(("main", "data")), database)["card_total"].tolist() == [1, 2, 1, 2]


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

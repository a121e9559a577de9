"""What a release saved or pickled opens whole."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import slimpyomo as sp
from tests.promises import record

RELEASES = sorted(path.parent for path in record.HERE.glob("*/behaviour.json"))
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

each_example = pytest.mark.parametrize(
    ("release", "name", "then"),
    [
        pytest.param(release, name, entry, id=f"{release.name}-{name}")
        for release in RELEASES
        for name, entry in json.loads((release / "behaviour.json").read_text()).items()
    ],
)


def opened(release, name):
    return pickle.loads((release / f"{name}.pickle").read_bytes())


def test_both_releases_are_recorded():
    assert {release.name for release in RELEASES} >= {"730b0bc", "2d20232"}


@each_example
def test_a_pickle_opens_whole(release, name, then):
    if name == "decision":  # it used to predict by 50%, against its own block
        then = then | {"predict": ["ill" if flag else "well" for flag in then["flag"]]}
        then["decision_function"] = [opened(release, name).scorecard_.decision_total - 0.5 - t for t in then["total"]]
    for fitted in (opened(release, name), pickle.loads(pickle.dumps(opened(release, name)))):
        now = record.behaviour(fitted, record.table_for(name))
        if trace := now["result"].get("trace"):
            now["result"]["trace"] = trace.replace(", nodes=0, cuts=0", "")  # which it did not count
        assert now.pop("result").items() >= then["result"].items()
        for call in then.keys() - {"result"}:
            is_real = call in ("predict_proba", "risk_by", "score")
            assert now[call] == (list(map(pytest.approx, then[call])) if is_real else then[call]), call
        result = getattr(fitted, "result_", fitted)
        assert result.status in str(result)
        assert result.status in result._repr_html_()


@each_example
def test_a_saved_card_opens_whole(release, name, then, tmp_path):
    card = sp.load(release / f"{name}.card.json")
    assert card.total(record.table_for(name)).tolist() == then["total"]
    assert card == record.card_in(opened(release, name))
    card.save(tmp_path / "again.json")
    assert sp.load(tmp_path / "again.json") == card


@each_example
def test_an_opened_estimator_fits_as_it_did(release, name, then):
    estimator = opened(release, name)
    if not hasattr(estimator, "fit"):
        pytest.skip("a result is not fitted again")
    assert type(estimator).__name__ in repr(estimator)
    again = clone(estimator).fit(*record.training_rows(name))
    if list(again.binarizer_.cuts_) == list(estimator.binarizer_.cuts_):
        assert again.result_.objective == pytest.approx(estimator.result_.objective)
    else:  # a threshold that could make a bin of a few rows is no longer offered
        assert set(again.binarizer_.cuts_) < set(estimator.binarizer_.cuts_)
        assert again.result_.objective >= estimator.result_.objective - 1e-9


def test_pickled_blocks_and_evaluations_open_whole():
    then = opened(record.HERE / "2d20232", "others")
    now = record.other_objects()
    assert list(map(repr, then["blocks"])) == list(map(repr, now["blocks"]))
    X = record.patients()[0]
    assert then["binarizer"].transform(X).equals(now["binarizer"].transform(X))
    assert then["own-loss"].objective == pytest.approx(0.04)
    pd.testing.assert_frame_equal(then["evaluation"].metrics(), now["evaluation"].metrics(), rtol=1e-9)
    folds = then["cross-validation"]
    for k, rows in folds.predictions.groupby("fold"):
        assert rows["total"].tolist() == folds.cards[k].total(X.loc[rows.index]).tolist()
    assert folds.metrics().index.equals(now["cross-validation"].metrics().index)
    for name in ("evaluation", "cross-validation"):
        assert "AUC" in str(then[name])


def test_an_unfinished_search_opens():
    result = opened(record.HERE / "2d20232", "unfinished")
    assert "time ran out" in str(result)
    assert len(result.scorecard.total(np.ones((2, 40)))) == 2


def test_a_stored_decision_total_that_flags_nobody_still_opens(tmp_path):
    fields = json.loads((record.HERE / "2d20232" / "decision.card.json").read_text()) | {"decision_total": 520}
    (path := tmp_path / "card.json").write_text(json.dumps(fields))
    assert not sp.load(path).flag(record.patients()[0]).any()
    path.write_text(json.dumps(fields | {"version": 3}))
    with pytest.raises(sp.InputError, match="would flag no row"):
        sp.load(path)
